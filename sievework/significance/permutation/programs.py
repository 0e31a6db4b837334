"""The counting programs of a task, in groups of patterns whose tables fit in bounded memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sievework.patterns.data.itemsets import Patterns
from sievework.patterns.data.tidsets import get_max_rows
from sievework.significance.engine.compiler import compile_programs
from sievework.significance.engine.instructions import CountingProgram
from sievework.significance.engine.interpreter import count_class_supports
from sievework.significance.permutation.labeled_transactions import LabeledTransactions
from sievework.significance.permutation.partitioning import rank_items, split_by_size
from sievework.significance.permutation.tidset_counts import count_itemsets

_MAX_GROUP_BYTES = 1 << 26


class CompiledPatterns(NamedTuple):
    program: CountingProgram
    indices: np.ndarray  # int64: the patterns that it counts, in output order
    counts: np.ndarray  # int64 (patterns, strata), in the task's rows


def compile_family(
    data: LabeledTransactions, patterns: Patterns, indices: np.ndarray, output_bytes: int = 0
) -> Iterator[CompiledPatterns]:
    """Compile the patterns at the ascending `indices`. The caller needs `output_bytes` per pattern of a program."""
    item_ranks, stratum_count = rank_items(data.item_counts), data.margins.stratum_count
    byte_counts = np.full(len(indices), output_bytes)
    if stratum_count > 1:  # each pattern has its own counts by stratum, and its own bin table
        byte_counts += 16 * stratum_count + 10 * np.sqrt(patterns.counts[indices]).astype(np.int64)
    for group in split_by_size(byte_counts, _MAX_GROUP_BYTES):
        group_patterns = patterns if len(group) == patterns.size else patterns.take(indices[group])
        if stratum_count > 1:
            labels = np.zeros(len(group), np.int32)
            stratum_counts = count_itemsets(data, group_patterns, labels, get_max_rows(group_patterns)).counts
        for program in compile_programs(data.baskets, group_patterns, item_ranks):
            outputs = program.patterns
            if stratum_count == 1:
                counts = count_class_supports(program, np.ones(data.baskets.row_count, bool))[:, None]
            else:
                counts = stratum_counts[outputs]
            yield CompiledPatterns(program, indices[group[outputs]], counts)
