"""Tells copied rows from the natural repeats of discrete data.

A row that repeats by chance is a probable row, so rows that differ from it in one value occur too, however skewed or
correlated the columns are. A row that repeats although it has no such neighbour was copied.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.dataset import Schema
from sievework.dependence.units import UNIT_FIELD, to_unit_ids
from sievework.execution.executor import (
    Batches,
    Rows,
    collect_partitions,
    get_arrow_schema,
    map_partitions,
)
from sievework.utils import arrow_lists
from sievework.utils.hashing import hash_integers

MIN_COPIED_ROWS = 10  # distinct rows
MIN_COPY_FRACTION, MIN_CLASS_COPY_FRACTION = 0.1, 0.3  # redundant rows, of all isolated rows and of one class's
MIN_ISOLATED_FRACTION = 0.1
MIN_LABEL_AGREEMENT = 0.75  # Cohen's kappa among identical rows
MAX_PROBES, MAX_PROBE_VALUES = 3_000, 500_000
FILTER_BITS = 19  # of the bitmap that excludes most hashes before they are sorted


@dataclass(frozen=True)
class RowHashes:
    """An additive hash of each row's non-zero values or items, and the term of each such value."""

    totals: np.ndarray
    terms: np.ndarray
    term_rows: np.ndarray

    @classmethod
    def from_batch(cls, batch: pa.RecordBatch) -> RowHashes:
        """`batch` holds encoded rows or transactions."""
        lists = batch["items" if "items" in batch.column_names else "values"]
        values, term_rows = lists.flatten().to_numpy(), arrow_lists.get_parent_indices(lists)
        if "values" in batch.column_names:
            # Without zeros, a change of a one-hot encoded category is the change of one term.
            is_term = values != 0
            bits = np.where(np.isnan(values), np.nan, values)[is_term].view(np.uint64)
            values = hash_integers(bits, 2) + arrow_lists.get_positions(lists)[is_term].astype(np.uint64)
            term_rows = term_rows[is_term]
        terms = hash_integers(values, 3)
        totals = np.zeros(batch.num_rows, np.uint64)
        np.add.at(totals, term_rows, terms)
        return cls(totals, terms, term_rows)

    def list_variants(self) -> tuple[np.ndarray, np.ndarray]:
        """The hash of each row, whole and without each of its terms, and the row's index. Neighbours share one."""
        variants = np.concatenate([self.totals, self.totals[self.term_rows] - self.terms])
        return variants, np.concatenate([np.arange(len(self.totals)), self.term_rows])


def append_copy_units(rows: Rows) -> Rows:
    """Add the column `unit`. It ignores the label, so that the unit sample preserves every conditional rate."""

    def convert_batches(batches: Batches) -> Batches:
        for batch in batches:
            yield batch.append_column(UNIT_FIELD, pa.array(to_unit_ids(RowHashes.from_batch(batch).totals)))

    return map_partitions(rows, convert_batches, get_arrow_schema(rows).append(UNIT_FIELD))


def detect_copies(rows: Rows, sample: pa.Table, schema: Schema, duplicate_count: int) -> bool:
    """Whether `rows`, which are encoded rows or transactions, hold enough copies to invalidate a test.

    Probe rows from `sample` are compared with all rows in one pass, which is skipped if duplicates are rare.
    """
    class_counts = np.array(schema.class_counts or [schema.row_count])
    smallest_count = class_counts[class_counts >= 2 * MIN_COPIED_ROWS].min(initial=schema.row_count)
    min_duplicate_count = min(MIN_COPY_FRACTION * schema.row_count, MIN_CLASS_COPY_FRACTION * smallest_count)
    if duplicate_count < max(min_duplicate_count, MIN_COPIED_ROWS) or not sample.num_rows:
        return False
    probes = _select_probes(sample, len(class_counts))
    probe_hashes, labels = RowHashes.from_batch(probes), np.maximum(probes["label"].to_numpy(), 0)
    compare = partial(_compare_with_probes, probes=probe_hashes, probe_labels=probes["label"].to_numpy())
    equal_counts, agreeing_counts, neighbour_counts = np.sum(collect_partitions(rows, compare), axis=0)
    is_isolated = neighbour_counts == 0
    is_copied = is_isolated & (agreeing_counts > 1)
    weights = class_counts[labels] / np.bincount(labels)[labels]

    def compute_mean(values: np.ndarray, mask: np.ndarray) -> float:
        return float(np.average(values[mask], weights=weights[mask]))

    def has_copies(mask: np.ndarray, min_fraction: float) -> bool:
        if len(np.unique(probe_hashes.totals[mask & is_copied])) < MIN_COPIED_ROWS:
            return False
        is_repeated = mask & is_isolated & (equal_counts > 1)
        agreement = compute_mean((agreeing_counts - 1) / np.maximum(equal_counts - 1, 1), is_repeated)
        chance = compute_mean(class_counts[labels] / schema.row_count, is_repeated)
        return (
            compute_mean(is_isolated, mask) >= MIN_ISOLATED_FRACTION
            and compute_mean(1 - 1 / np.maximum(agreeing_counts, 1), mask & is_isolated) >= min_fraction
            and agreement - chance >= MIN_LABEL_AGREEMENT * (1 - chance)
        )

    return has_copies(np.ones(len(labels), bool), MIN_COPY_FRACTION) or any(
        has_copies(labels == index, MIN_CLASS_COPY_FRACTION) for index in np.unique(labels)
    )


def _select_probes(sample: pa.Table, class_count: int) -> pa.RecordBatch:
    """The same number of random rows of each class, so that an oversampled rare class is seen."""
    row_length = max(pc.sum(pc.list_value_length(sample.column(2))).as_py() / sample.num_rows, 1)
    limit = max(min(MAX_PROBES, MAX_PROBE_VALUES / row_length) // class_count, 1)
    labels = sample["label"].to_numpy()
    order = np.argsort(hash_integers(sample["row"].to_numpy(), 4))
    order = order[np.argsort(labels[order].astype(np.int16), kind="stable")]  # int16 gets a radix sort
    ranks = np.arange(len(order)) - labels[order].searchsorted(labels[order])
    return pa.concat_batches(sample.take(order[ranks < limit]).to_batches())


def _compare_with_probes(batches: Batches, probes: RowHashes, probe_labels: np.ndarray) -> np.ndarray:
    """For each probe, the counts of equal rows, of equal rows with its label, and of matches with other rows."""
    probe_variants, variant_probes = probes.list_variants()
    probe_keys = probes.totals + hash_integers(probe_labels, 5)
    counts = np.zeros((3, len(probe_labels)), np.int64)
    for batch in batches:
        hashes = RowHashes.from_batch(batch)
        equal_counts = _count_matches(probes.totals, hashes.totals)
        counts[0] += equal_counts
        counts[1] += _count_matches(probe_keys, hashes.totals + hash_integers(batch["label"].to_numpy(), 5))
        # An equal row matches each of the probe's variants once.
        other_counts = _count_matches(probe_variants, hashes.list_variants()[0]) - equal_counts[variant_probes]
        counts[2] += np.bincount(variant_probes, other_counts, len(probe_labels)).astype(np.int64)
    return counts


def _count_matches(queries: np.ndarray, values: np.ndarray) -> np.ndarray:
    is_candidate = np.zeros(2**FILTER_BITS, bool)
    is_candidate[_get_filter_slots(queries)] = True
    values = np.sort(values.compress(is_candidate.take(_get_filter_slots(values))))
    return values.searchsorted(queries, "right") - values.searchsorted(queries)


def _get_filter_slots(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> np.uint64(64 - FILTER_BITS)).view(np.int64)
