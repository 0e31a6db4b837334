"""Decides whether the label is a number, and if so bins it into ordered classes."""

import re
from functools import partial

import numpy as np
import pyarrow as pa

from sievework.cleaning.bins import format_bin_names
from sievework.cleaning.inference.column_values import StringColumn
from sievework.cleaning.inference.identifiers import MIN_ROWS
from sievework.cleaning.inference.labels import MAX_UNCHECKED_CLASSES, LabelEncoding, validate_classes
from sievework.cleaning.inference.parser_inference import infer_parsers
from sievework.cleaning.inference.sampling import RawSample
from sievework.cleaning.parsing.parsers import ColumnParser
from sievework.dataset import format_number
from sievework.errors import InputError
from sievework.execution.executor import Batches, Rows, collect_partitions
from sievework.reading.schema import SourceLayout
from sievework.settings.cleaning import CleaningSettings
from sievework.utils.arrow_text import match_pattern
from sievework.utils.binning import compute_quantile_edges, select_distinct
from sievework.utils.column_names import is_identifier_name, is_measurement_name, normalize_name
from sievework.utils.formatting import format_count

CLASS_NAME = re.compile(r"(.* )?(class|category|code|type|cluster|species|digit|letter|topic|zip)")
_NINES = 10.0 ** np.arange(2, 11) - 1
_CODES = np.concatenate([_NINES, _NINES - 1, _NINES - 2, (_NINES + 0.9).round(1), (_NINES + 0.99).round(2)])
SENTINELS = np.concatenate([_CODES, -_CODES, [-1, -9, -999.25, -(2**15), 2**31 - 1, -(2**31)]])
HEAVY_TAIL_RATIO = 4
MAX_NINES_SHARE = 0.3  # if more values end in 9, as prices do, 999 is one of them
MIN_SMOOTHNESS = 0.5  # the lag-1 autocorrelation of the counts of consecutive integers


def infer_numeric_target(
    raw_rows: Rows, layout: SourceLayout, sample: RawSample, settings: CleaningSettings
) -> LabelEncoding | None:
    """The encoding of a numeric label, or None for classes. Large data costs one pass, which counts the bins."""
    assert layout.label
    name, strings, overrides = layout.label.name, sample.rows["label"], settings.get_overrides(layout.label.name)
    is_forced = overrides.type == "number" or bool(overrides.edges or overrides.bins)
    if overrides.type == "category" or not (is_forced or len(strings.unique()) > settings.max_levels):
        return None
    (inferred,) = infer_parsers(
        layout.model_copy(update={"columns": (layout.label,)}), [StringColumn.from_strings(strings)], settings
    )
    parser = inferred.parser
    numbers = parser.parse_numeric(strings).numbers if parser.type == "number" else np.empty(0)
    numbers = np.sort(numbers[~np.isnan(numbers)])
    sentinels = _find_sentinels(numbers) if overrides.missing is None else np.empty(0)
    markers = tuple(f"{sentinel:.15g}" for sentinel in sentinels)
    parser = parser.model_copy(update={"missing_markers": parser.missing_markers + markers})
    numbers = numbers[~np.isin(numbers, sentinels)]
    if is_forced and not len(numbers):
        raise InputError(f"cleaning.columns.{name} sets type=number, bins or edges, but the label has no numbers.")
    if not (is_forced or (len(numbers) and _is_measurement(name, strings, numbers))):
        return None

    is_integer = bool((numbers == np.rint(numbers)).all())
    edges = np.array(overrides.edges or compute_quantile_edges(numbers, overrides.bins or settings.bins, is_integer))
    rows = pa.table(sample.rows) if sample.is_complete else raw_rows
    results = collect_partitions(rows, partial(_count_bins, parser=parser, edges=edges))
    counts, extremes, unparsable_counts, fraction_counts = zip(*results, strict=True)
    bin_counts, is_integer = np.sum(counts, axis=0), not sum(fraction_counts)
    edges = edges[np.flatnonzero(bin_counts)[1:] - 1]  # an empty bin joins the bin below it
    has_integer_edges = is_integer and bool((edges == np.rint(edges)).all())
    sorted_extremes = np.sort(np.concatenate(extremes))
    classes = format_bin_names(edges.tolist(), sorted_extremes, has_integer_edges, format_number)
    validate_classes(name, classes, settings.max_classes)
    notes = [
        f"It is a numeric target. Findings are shifts of its mean, and the other stages use {len(classes)} ranges "
        f"of it, cut at {'the given edges' if overrides.edges else 'quantiles'}. "
        f"cleaning.columns.{name}.type=category makes each value a class.",
        *inferred.warnings,
    ]
    if markers:
        notes.append(
            f"Read as missing: {', '.join(markers)}, far outside the other values, as a code for no value is. "
            f"If these are real values, set cleaning.columns.{name}.missing=NA."
        )
    if unparsable_count := sum(unparsable_counts):
        notes.append(f"Read as missing: {format_count(unparsable_count, 'value')} not parsable as a number.")
    return LabelEncoding(
        name=name,
        class_counts=dict(zip(classes, bin_counts[bin_counts > 0].tolist(), strict=True)),
        variants={},
        notes=tuple(notes),
        parser=parser,
        edges=tuple(edges.tolist()),
        is_integer=is_integer and bool(np.abs(sorted_extremes).max() <= 2**53),
    )


def _find_sentinels(sorted_numbers: np.ndarray) -> np.ndarray:
    """The codes for no value, such as -9999, 999 or -1, that lie outside the range of the real values."""
    distinct = select_distinct(sorted_numbers)
    is_code = np.isin(distinct, SENTINELS)
    codes, others = distinct[is_code], distinct[~is_code]
    if len(others) < MIN_ROWS:
        return codes[:0]
    low, median, high = others[[0, len(others) // 2, -1]].tolist()
    # The maximum of a heavy tail, or its cap, is often twice the next value.
    upper_gap = (high - low) * (HEAVY_TAIL_RATIO if high - median > HEAVY_TAIL_RATIO * (median - low) else 1)
    is_distant = (low - codes > high - low) | (codes - high > upper_gap)
    if np.mean(np.floor(others) % 10 == 9) > MAX_NINES_SHARE:
        is_distant &= codes < 0
    # Among values that are never negative the sign is enough, unless -1 continues a scale of 0, 1, 2.
    is_scale = (codes == -1) & (low in (0, 1)) & (others == np.rint(others)).all()
    return codes[is_distant | ((codes < 0) & (low >= 0) & ~is_scale)]


def _is_measurement(name: str, strings: pa.Array, sorted_numbers: np.ndarray) -> bool:
    """Whether the numbers are quantities, and not class codes or identifiers."""
    levels, counts = np.unique(sorted_numbers, return_counts=True)
    is_mostly_unique, words = 2 * len(levels) > len(sorted_numbers), normalize_name(name)
    if len(levels) <= MAX_UNCHECKED_CLASSES and not is_mostly_unique:
        return False
    has_unit = match_pattern(strings.drop_null().unique()[:1000], r"[\d.+-]+").mean() < 0.5
    if has_unit or (levels != np.rint(levels)).any() or is_measurement_name(name):
        return True
    if is_identifier_name(name) or (CLASS_NAME.fullmatch(words) and not is_mostly_unique):
        return False
    if is_mostly_unique or levels[0] not in (0, 1) or len(levels) < 0.9 * (levels[-1] - levels[0] + 1):
        return True
    # Codes from 0 or 1 have unrelated frequencies, and a measurement has a smooth histogram.
    deviations = np.sqrt(counts) - np.sqrt(counts).mean()
    return bool(
        deviations[1:] @ deviations[:-1] > MIN_SMOOTHNESS * (deviations @ deviations) and deviations.var() > 0.5
    )


def _count_bins(batches: Batches, parser: ColumnParser, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray, int, int]:
    """The rows in each bin, the minimum and maximum, and the counts of unparsable and of fractional values."""
    counts, extremes, unparsable_count, fraction_count = np.zeros(len(edges) + 1, np.int64), np.empty(0), 0, 0
    for batch in batches:
        numbers, unparsable = parser.parse_numeric(batch["label"])
        unparsable_count += len(unparsable)
        if len(numbers := numbers[~np.isnan(numbers)]):
            counts += np.bincount(edges.searchsorted(numbers, "right"), minlength=len(counts))
            extremes = np.sort(np.append(extremes, [numbers.min(), numbers.max()]))[[0, -1]]
            fraction_count += int(np.count_nonzero(numbers != np.rint(numbers)))
    return counts, extremes, unparsable_count, fraction_count
