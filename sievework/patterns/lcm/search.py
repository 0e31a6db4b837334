"""The depth-first search for frequent, closed and maximal patterns, as independent tasks.

A task is the subtrees under a range of the root's children. The concatenated output of the tasks is the same for every
split of that range. Raising `min_count` removes patterns from the output without reordering the others.
"""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sievework.patterns.data.itemsets import Patterns, to_offsets
from sievework.patterns.data.reduced_transactions import ReducedTransactions
from sievework.patterns.data.transaction_database import ItemRanking, PatternQuery, TransactionDatabase
from sievework.patterns.lcm import occurrence_lists
from sievework.patterns.lcm.bitset_blocks import HEADER, load_tidsets, plan_block
from sievework.patterns.lcm.expansion import LengthLimits, NodeChunk, PatternPath, count_patterns, expand_chunk
from sievework.patterns.lcm.nodes import KINDS, MAXIMAL, NODE, NodeBuffer, SearchConstraints
from sievework.patterns.lcm.occurrence_lists import OccurrenceFrame, search_occurrence_lists
from sievework.patterns.lcm.vertical_bitsets import HEADROOM, BitsetStack, push_bitset_frame, search_bitsets
from sievework.patterns.lcm.word_transactions import MAX_BITMASK_ITEMS, BitmaskStack, search_bitmasks

CHUNK_NODES = 16_384
_BITSET_CAPACITY = 1 << 21  # words for the children of occurrence lists; untouched memory pages cost nothing
_MIN_ROOT_DENSITY = 1 / 12


class MiningTask(NamedTuple):
    """The patterns whose first core item has a rank in [start, end). The task that starts at 0 outputs the root."""

    start: int
    end: int


class SearchResult(NamedTuple):
    """A finished search. Its nodes need far less memory than the frequent itemsets that they expand to."""

    ranking: ItemRanking
    query: PatternQuery
    chunks: list[NodeChunk]
    pattern_count: int

    @property
    def byte_count(self) -> int:
        return sum(chunk.nodes.nbytes + chunk.extensions.nbytes for chunk in self.chunks)

    def expand(self) -> Iterator[Patterns]:
        return expand_chunks(self.ranking, self.query, self.chunks)

    def select_part(self, part: int, part_count: int) -> SearchResult:
        """One of `part_count` consecutive, similar-sized ranges of the patterns. Other nodes only maintain the path."""
        chunks, offset, pattern_count = [], 0, 0
        for chunk in self.chunks:
            pattern_counts = count_patterns(chunk.nodes, get_length_limits(self.query), self.pattern_count)[0]
            offsets, nodes = offset + to_offsets(pattern_counts), chunk.nodes.copy()
            nodes["is_output"] &= offsets[:-1] * part_count // self.pattern_count == part
            chunks.append(chunk._replace(nodes=nodes))
            offset, pattern_count = offsets[-1], pattern_count + int(pattern_counts[nodes["is_output"]].sum())
        return SearchResult(self.ranking, self.query, chunks, pattern_count)


def get_length_limits(query: PatternQuery) -> LengthLimits:
    return LengthLimits(len(query.required), query.min_length, query.max_length, query.kind == "frequent")


def plan_tasks(database: TransactionDatabase, task_count: int) -> list[MiningTask]:
    """Between 1 and `task_count` tasks of roughly equal cost."""
    return split_ranks(database.ranking.estimate_costs(), task_count)


def split_ranks(costs: np.ndarray, task_count: int) -> list[MiningTask]:
    """Split the ranks into at most `task_count` ranges of roughly equal total cost."""
    boundaries = np.searchsorted(np.cumsum(costs) - costs / 2, costs.sum() * np.arange(1, task_count) / task_count)
    bounds = sorted({0, *boundaries.tolist(), len(costs)})
    return [MiningTask(start, end) for start, end in pairwise(bounds)] or [MiningTask(0, 0)]


def mine_task(database: TransactionDatabase, task: MiningTask | None = None) -> Iterator[Patterns]:
    """The patterns of `task`, or of all tasks, in depth-first order and one chunk of nodes at a time."""
    return expand_chunks(database.ranking, database.query, LcmSearch(database, task))


def expand_chunks(ranking: ItemRanking, query: PatternQuery, chunks: Iterable[NodeChunk]) -> Iterator[Patterns]:
    path = PatternPath.from_required(np.array(query.required), len(ranking.counts) + len(query.required))
    return (expand_chunk(chunk, ranking.item_of_rank, get_length_limits(query), path) for chunk in chunks)


def _should_use_bitsets(rows: ReducedTransactions, item_count: int) -> bool:
    """For each row, occurrence lists cost the square of its length, and bitsets the square of `item_count`."""
    return len(rows.ranks) >= _MIN_ROOT_DENSITY * item_count * len(rows.weights)


class LcmSearch:
    """The nodes of one task, in chunks. `min_count` may be raised between chunks."""

    def __init__(self, database: TransactionDatabase, task: MiningTask | None = None) -> None:
        self.min_count = database.min_count
        self._rows, self._ranking, self._query = database.rows, database.ranking, database.query
        self._item_count = len(self._ranking.counts)
        self._task = task or MiningTask(0, self._item_count)
        self._out = NodeBuffer.allocate(CHUNK_NODES, self._item_count)

    def __iter__(self) -> Iterator[NodeChunk]:
        if self._ranking.basket_count < self.min_count:
            return
        universal_count = self._ranking.universal_count
        is_output = self._task.start == 0 and (self._constraints.kind != MAXIMAL or universal_count == self._item_count)
        root = np.array([(self._ranking.basket_count, 0, universal_count, -1, universal_count, is_output)], NODE)
        yield NodeChunk(root, np.arange(universal_count, dtype=np.int32))

        cores = np.arange(max(self._task.start, universal_count), self._task.end, dtype=np.int32)
        if not len(cores):
            return
        if self._item_count <= MAX_BITMASK_ITEMS and self._query.kind != "maximal":
            yield from self._search_bitmasks(cores, universal_count)
        elif _should_use_bitsets(self._rows, self._item_count):
            yield from self._search_bitsets(cores, universal_count)
        else:
            yield from self._search_occurrence_lists(cores, universal_count)
        yield self._flush_buffer()

    @property
    def _constraints(self) -> SearchConstraints:
        max_length = self._query.max_length - len(self._query.required)
        return SearchConstraints(KINDS[self._query.kind], self.min_count, max_length)

    def _flush_buffer(self) -> NodeChunk:
        buffer, self._out = self._out, NodeBuffer.allocate(CHUNK_NODES, self._item_count)
        used = buffer.used[0]
        return NodeChunk(buffer.nodes[: used["nodes"]], buffer.extensions[: used["extensions"]].copy())

    def _search_bitmasks(self, cores: np.ndarray, length: int) -> Iterator[NodeChunk]:
        rows, stack = self._rows, BitmaskStack.allocate(len(self._rows.weights), len(self._rows.ranks))
        all_rows = np.arange(len(rows.weights), dtype=np.int32)
        all_ranks = np.arange(self._item_count, dtype=np.int32)
        end = occurrence_lists.load_masks(rows, all_rows, all_ranks, np.zeros(self._item_count, np.int64), stack)
        active_items, pending = (1 << self._item_count) - (1 << length), (2 << int(cores[-1])) - (1 << int(cores[0]))
        stack.frames[0], stack.height[0] = (0, end, active_items, pending, 0, length), 1
        while not search_bitmasks(stack, self._constraints, self._out):
            yield self._flush_buffer()

    def _search_bitsets(self, cores: np.ndarray, length: int) -> Iterator[NodeChunk]:
        all_rows = np.arange(len(self._rows.weights), dtype=np.int32)
        active, layout = np.arange(length, self._item_count, dtype=np.int32), plan_block(self._rows.weights, all_rows)
        stack = BitsetStack.allocate(self._item_count, 2 * HEADROOM * (len(active) + 1) * layout.stride)
        load_tidsets(self._rows, all_rows, active, layout, np.zeros(self._item_count, np.int64), stack.records)
        candidate_count = int(cores[-1]) + 1 - length
        push_bitset_frame(stack, self._constraints, 0, layout.stride, len(active), candidate_count, 0, length)
        stack.frames["next_candidate"][0] += layout.stride * (int(cores[0]) - length)
        while not search_bitsets(stack, self._constraints, self._out):
            stack = stack.grow()
            yield self._flush_buffer()

    def _search_occurrence_lists(self, cores: np.ndarray, length: int) -> Iterator[NodeChunk]:
        scratch = occurrence_lists.RankBuffers.allocate(self._item_count)
        masks = BitmaskStack.allocate(len(self._rows.weights), len(self._rows.ranks))
        bitsets = BitsetStack.allocate(self._item_count, _BITSET_CAPACITY + (HEADER + 1) * (self._item_count + 1))
        delivery = occurrence_lists.deliver_occurrences(self._rows, cores, scratch.by_rank)
        path, constraints = [OccurrenceFrame(self._rows, cores, *delivery, 0, length)], self._constraints
        while path:
            frame = path[-1]
            status, length, active_count = search_occurrence_lists(
                frame, scratch, masks, bitsets, constraints, self._out
            )
            if status == occurrence_lists.FINISHED:
                path.pop()
            elif status == occurrence_lists.SUSPENDED:
                bitsets = bitsets.grow()
                yield self._flush_buffer()
                constraints = self._constraints
            else:
                rows, cores, delivery = occurrence_lists.project_child(frame, scratch, active_count, constraints)
                path.append(OccurrenceFrame(ReducedTransactions(*rows), cores, *delivery, frame.depth + 1, length))
