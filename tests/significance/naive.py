"""Naive reference implementations of the kernels, and random inputs to compare them on."""

from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
from scipy.stats import fisher_exact

from sievework.dataset import SamplingDesign, Transactions
from sievework.patterns.data.itemsets import Baskets, Patterns, to_offsets
from sievework.significance.engine.simd_counters import LANES
from sievework.significance.permutation.label_permutations import PermutationOptions
from sievework.significance.permutation.labeled_transactions import LabeledTransactions
from sievework.significance.permutation.runner import create_permuter


def build_transactions(matrix, labels, strata=None):
    """From a boolean matrix of rows by items."""
    baskets = Baskets(to_offsets(matrix.sum(axis=1)), matrix.nonzero()[1].astype(np.int32), matrix.shape[1])
    return LabeledTransactions.from_labels(baskets, labels, labels.max() + 1, strata)


def build_stored_transactions(matrix, labels, strata=None):
    """As the asset `transactions` has them, with the items i0, i1, ... and the classes c0, c1, ..."""
    data = build_transactions(matrix, labels.astype(int), strata)
    columns = {"row": data.row_ids, "label": data.labels, "items": data.baskets.to_arrow()["items"]}
    rows = pa.table(columns if strata is None else columns | {"stratum": data.strata})
    item_names, class_counts = pa.array(f"i{item}" for item in range(matrix.shape[1])), data.margins.class_counts
    classes = tuple(f"c{label}" for label in range(len(class_counts)))
    arguments = len(matrix), item_names, matrix.sum(axis=0), "y", classes, tuple(class_counts.tolist())
    return Transactions(rows, *arguments, stratum_count=data.margins.stratum_count)


def add_units(transactions, groups=None, time_blocks=None):
    """`transactions` with the sampling design of each row's group, time block, or both."""
    columns = dict(zip(("unit", "time_block"), (ids for ids in (groups, time_blocks) if ids is not None), strict=False))
    design = SamplingDesign(
        unit="time_block" if groups is None else "group",
        unit_count=len(np.unique(columns["unit"])),
        cluster_fields=tuple(columns),
        time_block_count=0 if time_blocks is None else int(time_blocks.max()) + 1,
    )
    rows = pa.table(dict(zip(transactions.rows.column_names, transactions.rows.columns, strict=True)) | columns)
    return replace(transactions, rows=rows, design=design)


def to_baskets(matrix):
    return [row.nonzero()[0].tolist() for row in matrix]


def build_patterns(sets, matrix):
    counts = [matrix[:, list(items)].all(axis=1).sum() for items in sets]
    flat = [item for items in sets for item in sorted(items)]
    return Patterns(to_offsets(np.array([len(items) for items in sets])), np.array(flat, np.int32), np.array(counts))


def generate_case(seed, row_count, item_count, density, class_count, max_length):
    """Data with many repeated rows, and distinct subsets of its rows as patterns."""
    random = np.random.default_rng(seed)
    matrix = (random.random((row_count // 2, item_count)) < density)[random.integers(row_count // 2, size=row_count)]
    sets = set()
    for row in matrix[random.integers(row_count, size=300)]:
        if row.any():
            ranked = random.permutation(row.nonzero()[0]) if random.random() < 0.5 else row.nonzero()[0]
            sets.add(tuple(sorted(ranked[: random.integers(1, max_length + 1)].tolist())))
    return matrix, random.permutation(np.arange(row_count) ** 2 // 7 % class_count), sorted(sets)


def permute_indicators(data, label, seed, permutations):
    """The permutations' indicators of one class, as (rows, permutations)."""
    permuter = create_permuter(data, PermutationOptions(permutations, seed))
    batches = np.array([permuter.permute_indicator(label, batch).copy() for batch in range(-(-permutations // LANES))])
    return np.hstack(np.unpackbits(batches.view(np.uint8), axis=2, bitorder="little"))[:, :permutations].astype(int)


@cache
def compute_p_value(row_count, class_size, count, class_support):
    return fisher_exact(
        [
            [class_support, count - class_support],
            [class_size - class_support, row_count - count - class_size + class_support],
        ]
    ).pvalue


def compute_p_values(occurrences, in_class):
    """From (patterns, rows) and (rows, labelings), the p-values as (patterns, labelings)."""
    counts = occurrences.sum(axis=1, keepdims=True)
    return np.vectorize(compute_p_value)(
        len(in_class), in_class[:, 0].sum(), counts, occurrences.astype(int) @ in_class
    )
