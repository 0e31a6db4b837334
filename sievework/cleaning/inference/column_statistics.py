"""The second pass: exact statistics of each column, in bounded memory."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from sievework.cleaning.features import NumberDistribution
from sievework.cleaning.inference.labels import LabelEncoding, select_labeled_rows
from sievework.cleaning.parsing.parsers import ColumnParser
from sievework.cleaning.parsing.value_counts import ValueCounts
from sievework.execution.executor import Batches, Rows, collect_partitions
from sievework.reading.raw_columns import RawColumns
from sievework.settings.cleaning import MAX_LEVELS
from sievework.utils.binning import select_distinct, sort_numbers

MAX_EXAMPLES = 4


@dataclass
class NumberStatistics:
    parser: ColumnParser
    value_count: int = 0  # non-missing values
    is_integer: bool = True
    extremes: np.ndarray = field(default_factory=lambda: np.empty(0))  # see `_select_extremes`
    unparsable_count: int = 0
    unparsable_examples: list[str] = field(default_factory=list)

    def add(self, values: pa.Array) -> None:
        numbers, unparsable = self.parser.parse_numeric(values)
        numbers = sort_numbers(numbers)
        distinct = select_distinct(numbers)
        examples = unparsable.unique().sort()[:MAX_EXAMPLES].to_pylist() if len(unparsable) else []
        is_integer = bool((distinct == np.rint(distinct)).all())
        extremes = _select_extremes(distinct)
        self.merge(NumberStatistics(self.parser, len(numbers), is_integer, extremes, len(unparsable), examples))

    def merge(self, other: NumberStatistics) -> None:
        self.value_count += other.value_count
        self.is_integer &= other.is_integer
        self.extremes = _select_extremes(np.union1d(self.extremes, other.extremes))
        self.unparsable_count += other.unparsable_count
        self.unparsable_examples = sorted({*self.unparsable_examples, *other.unparsable_examples})[:MAX_EXAMPLES]

    def estimate_distribution(self, sorted_values: np.ndarray, row_count: int) -> NumberDistribution:
        """`sorted_values` are the numbers of the sample."""
        if self.value_count > len(sorted_values):
            sorted_values = np.concatenate([self.extremes[:1], sorted_values, self.extremes[-1:]])
        levels = self.extremes if len(self.extremes) <= MAX_LEVELS else None
        return NumberDistribution(sorted_values, levels, self.is_integer, row_count - self.value_count)


@dataclass
class CategoryStatistics:
    parser: ColumnParser
    value_counts: ValueCounts

    def add(self, values: pa.Array) -> None:
        self.value_counts.add(self.parser.parse_categories(values))

    def merge(self, other: CategoryStatistics) -> None:
        self.value_counts.merge(other.value_counts)


type ColumnStatistics = NumberStatistics | CategoryStatistics


def compute_column_statistics(
    raw_rows: Rows, accumulators: Mapping[int, ColumnStatistics], label: LabelEncoding | None, column_count: int
) -> dict[int, ColumnStatistics]:
    """Fill a copy of the empty `accumulators`, which are keyed by column index, from the labelled rows."""

    def accumulate_partition(batches: Batches) -> dict[int, ColumnStatistics]:
        statistics = deepcopy(dict(accumulators))
        for batch in batches:
            columns = RawColumns(select_labeled_rows(batch, label)[0], column_count)
            for index, accumulator in statistics.items():
                accumulator.add(columns.get_values(index))
        return statistics

    merged, *others = collect_partitions(raw_rows, accumulate_partition)
    for other in others:
        for index, accumulator in merged.items():
            accumulator.merge(other[index])  # type: ignore[arg-type]
    return merged


def _select_extremes(sorted_distinct: np.ndarray) -> np.ndarray:
    """The MAX_LEVELS smallest values, and the maximum."""
    return np.append(sorted_distinct[:MAX_LEVELS], sorted_distinct[MAX_LEVELS:][-1:])
