"""Decides whether the label is a number, and if so bins it into ordered classes."""

import re
from functools import partial

import numpy as np
import pyarrow as pa

from sievework.cleaning.bins import format_bin_names
from sievework.cleaning.inference.column_values import StringColumn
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
from sievework.utils.binning import compute_quantile_edges
from sievework.utils.column_names import QUANTITIES, is_identifier_name, normalize_name
from sievework.utils.formatting import format_count

CLASS_NAME = re.compile(r"(.* )?(class|category|code|type|cluster|species|digit|letter|topic|zip)")
MEASUREMENT_WORDS = QUANTITIES | {"price", "cost", "amount", "count", "score", "days", "years", "duration", "quantity"}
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
        f"It is a numeric target. Findings are shifts of its mean, and the other stages use {len(classes)} ordered "
        f"classes, cut at {'the given edges' if overrides.edges else 'quantiles'}. "
        f"cleaning.columns.{name}.type=category makes each value a class.",
        *inferred.warnings,
    ]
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


def _is_measurement(name: str, strings: pa.Array, sorted_numbers: np.ndarray) -> bool:
    """Whether the numbers are quantities, and not class codes or identifiers."""
    levels, counts = np.unique(sorted_numbers, return_counts=True)
    is_mostly_unique, words = 2 * len(levels) > len(sorted_numbers), normalize_name(name)
    if len(levels) <= MAX_UNCHECKED_CLASSES and not is_mostly_unique:
        return False
    has_unit = match_pattern(strings.drop_null().unique()[:1000], r"[\d.+-]+").mean() < 0.5
    if has_unit or (levels != np.rint(levels)).any() or not MEASUREMENT_WORDS.isdisjoint(words.split()):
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
