"""Which rows of a source its previous version lacked, from three hashes of each row.

A selection that depends on the label would bias the evaluation. So a corrected label makes no new row, and rows that
equal earlier ones by chance, as in a table of a few categories, are not subtracted from a replaced file.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import ndtr

from sievework.execution.executor import Batches, collect_table, map_partitions
from sievework.findings.evaluation.plan import EvaluationPlan
from sievework.findings.evaluation.sources import LabeledRows, find_columns
from sievework.findings.evaluation.value_hashes import hash_fields, hash_values
from sievework.statistics.effect_sizes import Z_95
from sievework.utils import arrow_lists
from sievework.utils.hashing import hash_integers

HASH_SCHEMA = pa.schema(
    [
        ("row", pa.int64()),
        ("fields", pa.int64()),  # all columns but the label
        ("used_fields", pa.int64()),  # the columns that the findings use
        ("label", pa.int64()),
    ]
)
MAX_REPEATED_SHARE = 0.1  # if more rows equal another row, equal fields are no evidence of the same record
MAX_REMOVED_SHARE = 0.1  # of the added rows; fewer removals cannot bias the difference of two multisets
MAX_CORRECTED_SHARE = 0.01  # of the retained rows; if more have another label, the data was labelled again
MIN_OVERLAP = 50  # consecutive rows; a shorter run may be equal by chance
_BASE = np.uint64(0x9E3779B97F4A7C15)


def hash_source(source: LabeledRows, names: Sequence[str], plan: EvaluationPlan) -> pa.Table:
    """The rows that have a label, in HASH_SCHEMA and in source order. `names` are the columns of `fields`."""
    used_names = sorted({column.source_name for column in plan.matcher.columns})
    indices = [find_columns(columns, source.names) for columns in (names, used_names)]
    column_count = len(source.names)

    def hash_batches(batches: Batches) -> Batches:
        for batch in batches:
            labeled = batch.filter(~_is_label_missing(batch["label"], plan))
            hashes = [*map(partial(hash_fields, labeled, column_count), indices), hash_values(labeled["label"])]
            yield pa.record_batch([labeled["row"], *(column.view(np.int64) for column in hashes)], HASH_SCHEMA)

    return collect_table(map_partitions(source.rows, hash_batches, HASH_SCHEMA)).sort_by("row")


def _is_label_missing(strings: pa.Array, plan: EvaluationPlan) -> np.ndarray:
    """Such a row is new once it gets its label."""
    return arrow_lists.to_mask(plan.label.parser.parse_categories(strings).is_null())


class NewRows(NamedTuple):
    mask: np.ndarray
    variance_inflation: float = 1  # over 1 if they may be only the difference of two independent samples


def find_new_rows(previous: pa.Table, current: pa.Table) -> NewRows:
    """The rows of `current` that `previous` lacked. Both come from `hash_source`."""
    retained = current.slice(0, len(previous))
    if retained["fields"].equals(previous["fields"]):
        corrected_count = int(np.sum(retained["label"].to_numpy() != previous["label"].to_numpy()))
        is_appended = np.arange(len(current)) >= len(previous)
        return NewRows(is_appended | _is_relabeled(is_appended, corrected_count))
    earlier, later = (_combine_with_label(hashes, "fields") for hashes in (previous, current))
    is_added = _subtract_multiset(later, earlier)
    added_count = int(is_added.sum())
    removed_count = len(previous) - (len(current) - added_count)
    previous_fields = previous["fields"].to_numpy()
    if pd.Series(previous_fields).duplicated(keep=False).mean() <= MAX_REPEATED_SHARE:
        if not removed_count:
            return NewRows(is_added)
        is_unseen = _subtract_multiset(current["fields"].to_numpy(), previous_fields)
        if _is_relabeled(is_unseen, added_count - int(is_unseen.sum())):
            return NewRows(np.ones(len(current), bool))
        is_outside = ~_find_overlap(previous, current)
        has_only_chance_matches = np.sum(is_outside & ~is_unseen) <= MAX_REPEATED_SHARE * is_outside.sum()
        return NewRows(is_outside if has_only_chance_matches else is_unseen)
    is_overlap = _find_overlap(previous, current)
    if removed_count > MAX_REMOVED_SHARE * added_count:
        has_only_removals = not (added_count or is_overlap.any()) and _has_retained_rows(later, earlier, 0)
        return NewRows(is_added if has_only_removals else ~is_overlap)
    if not added_count or is_overlap.any() or _has_retained_rows(earlier, later, removed_count):
        return NewRows(is_added)
    return NewRows(is_added, (len(previous) + len(current)) / added_count)


def _is_relabeled(is_unseen: np.ndarray, corrected_count: int) -> bool:
    unseen_count = int(is_unseen.sum())
    return corrected_count > max(unseen_count, MAX_CORRECTED_SHARE * (len(is_unseen) - unseen_count))


def _has_retained_rows(earlier: np.ndarray, later: np.ndarray, removed_count: int) -> bool:
    """Whether `later` lacks significantly fewer of the `earlier` hashes than an independent sample would."""
    totals = np.unique_counts(np.concatenate([earlier, later])).counts
    share = len(earlier) / (len(earlier) + len(later))
    # For each distinct row, the count in `earlier` minus that in `later` is about normal. Its positive part is removed.
    means = totals * (2 * share - 1)
    deviations = 2 * np.sqrt(totals * share * (1 - share))
    probabilities = ndtr(means / deviations)
    densities = np.exp(-((means / deviations) ** 2) / 2) / np.sqrt(2 * np.pi)
    removed_means = means * probabilities + deviations * densities
    removed_variances = (means - removed_means) * removed_means + deviations**2 * probabilities
    return bool(removed_count + Z_95 * np.sqrt(max(removed_variances.sum(), 0)) < removed_means.sum())


def _combine_with_label(hashes: pa.Table, column: str) -> np.ndarray:
    return hash_integers(hashes[column].to_numpy(), 0) + hashes["label"].to_numpy().view(np.uint64)


def _subtract_multiset(values: np.ndarray, subtracted: np.ndarray) -> np.ndarray:
    """A mask of the `values` that remain. Of equal ones, the last remain."""
    order = np.argsort(values, kind="stable")
    ordered, subtracted = values[order], np.sort(subtracted)
    occurrences = np.arange(len(ordered)) - ordered.searchsorted(ordered)
    is_remaining = np.empty(len(values), bool)
    is_remaining[order] = occurrences >= subtracted.searchsorted(ordered, "right") - subtracted.searchsorted(ordered)
    return is_remaining


def _find_overlap(previous: pa.Table, current: pa.Table) -> np.ndarray:
    """A mask of the rows that a sliding window retained, at its start or, if the newest rows come first, its end.

    It reads only the findings' columns, so it also works where another column was removed or rewritten.
    """
    earlier, later = (_combine_with_label(hashes, "used_fields") for hashes in (previous, current))
    prefix_length, suffix_length = _measure_overlap(earlier, later), _measure_overlap(later, earlier)
    is_retained = np.zeros(len(later), bool)
    if max(prefix_length, suffix_length) >= MIN_OVERLAP:
        is_retained[slice(prefix_length) if prefix_length >= suffix_length else slice(-suffix_length, None)] = True
    return is_retained


def _measure_overlap(first: np.ndarray, second: np.ndarray) -> int:
    """The length of the longest suffix of `first` that is a prefix of `second`, by polynomial hashes modulo 2**64."""
    length = min(len(first), len(second))
    powers = np.cumprod(np.full(length, _BASE))
    suffix_hashes = np.cumsum((first[len(first) - length :] * powers)[::-1]) * _BASE
    prefix_hashes = np.cumsum(second[:length] * powers) * powers[::-1]
    return int(np.flatnonzero(suffix_hashes == prefix_hashes).max(initial=-1)) + 1
