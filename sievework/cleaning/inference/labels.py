"""The classes of the label column."""

from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa

from sievework.base_model import Model
from sievework.cleaning.features import sort_naturally
from sievework.cleaning.parsing.normalization import (
    describe_variants,
    find_variants,
    merge_variant_counts,
    select_missing_markers,
)
from sievework.cleaning.parsing.parsers import ColumnParser
from sievework.cleaning.parsing.value_counts import StringLookup, ValueCounts, to_string_array
from sievework.errors import InputError
from sievework.reading.schema import SourceColumn
from sievework.settings.cleaning import CleaningSettings
from sievework.utils.arrow_text import match_pattern
from sievework.utils.formatting import quote_examples

MAX_UNCHECKED_CLASSES = 20  # a label with more is tested for being continuous or an identifier


class LabelEncoding(Model):
    name: str
    class_counts: dict[str, int]  # by class name, in the order of the class indices
    variants: dict[str, str]  # spelling variant → class name
    notes: tuple[str, ...]
    parser: ColumnParser | None = None  # of a numeric target, whose classes are its bins
    edges: tuple[float, ...] = ()  # of a numeric target, as `Feature.edges`
    is_integer: bool = False  # of a numeric target, as `ColumnDecision.is_integer`

    def bin_targets(self, targets: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges, targets, side="right").astype(np.int32)


def infer_label_encoding(column: SourceColumn, value_counts: ValueCounts, settings: CleaningSettings) -> LabelEncoding:
    name = column.name
    if value_counts.overflowed:
        raise InputError(
            f"The label {name!r} has too many classes: more than {value_counts.limit:,} different values. "
            "Choose another label, or group its values."
        )
    markers = select_missing_markers(column, value_counts.counts, settings)
    counts = {value: count for value, count in value_counts.counts.items() if value.lower() not in markers}
    variants = find_variants(column, counts, settings)
    counts = merge_variant_counts(counts, variants)
    validate_classes(name, counts, settings.max_classes)
    if settings.get_overrides(name).type != "category" and _is_continuous_or_unique(counts):
        remedy = f"set cleaning.columns.{name}.type=category if these are classes"
        raise _build_class_count_error(name, counts, remedy)
    counts = {value: counts[value] for value in sort_naturally(counts)}
    return LabelEncoding(name=name, class_counts=counts, variants=variants, notes=tuple(describe_variants(variants)))


def select_labeled_rows(rows: pa.RecordBatch, label: LabelEncoding | None) -> tuple[pa.RecordBatch, np.ndarray]:
    """The rows that have a class, and their class indices. If `label` is None, all rows, with index -1."""
    if label is None:
        return rows, np.full(rows.num_rows, -1, np.int32)
    if label.parser:
        targets = label.parser.parse_numeric(rows["label"]).numbers
        is_labeled = ~np.isnan(targets)
        return rows if is_labeled.all() else rows.filter(is_labeled), label.bin_targets(targets[is_labeled])
    index_by_value = {name: index for index, name in enumerate(label.class_counts)}
    index_by_value |= {variant: index_by_value[name] for variant, name in label.variants.items()}
    indices = StringLookup(index_by_value, pa.int32())(rows["label"])
    return rows.filter(indices.is_valid()) if indices.null_count else rows, indices.drop_null().to_numpy()


def validate_classes(name: str, classes: Collection[str], max_classes: int) -> None:
    """Raise InputError unless there are 2 to `max_classes` classes."""
    if not classes:
        raise InputError(f"The label {name!r} has no values. Choose another label.")
    if len(classes) == 1:
        raise InputError(
            f"The label {name!r} has a single class, {quote_examples(classes)}, and at least two are needed. "
            "Choose another label, or none."
        )
    if len(classes) > max_classes:
        raise _build_class_count_error(name, classes, f"raise cleaning.max_classes from {max_classes:,}")


def _is_continuous_or_unique(counts: Mapping[str, int]) -> bool:
    fraction_count = int(match_pattern(to_string_array(counts), r"[+-]?\d*[.,]\d*[1-9]\d*").sum())
    is_mostly_unique = 2 * len(counts) > sum(counts.values())
    return len(counts) > MAX_UNCHECKED_CLASSES and (is_mostly_unique or 2 * fraction_count > len(counts))


def _build_class_count_error(name: str, classes: Collection[str], remedy: str) -> InputError:
    return InputError(
        f"The label {name!r} has too many classes: {len(classes):,} different values "
        f"({quote_examples(sorted(classes))}). It may be continuous or an identifier. "
        f"Choose another label, or {remedy}."
    )
