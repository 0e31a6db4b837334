"""Findings, rules and periods as bars against a baseline, which the templates draw as inline SVG."""

import math
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from sievework.utils.formatting import create_mean_formatter, create_rate_formatter

MAX_VISIBLE_BARS = 10  # divided among the classes, with at least one for each of MAX_VISIBLE_CLASSES
MAX_VISIBLE_CLASSES = 30
MAX_TICKS = 7
MAX_ZOOMED_RATE = 0.2
SPARSE_PERIOD_FRACTION = 0.2  # of the median period's rows

type Row = Mapping[str, Any]


class Scale(NamedTuple):
    """An axis. Rates are drawn from 0; means, whose 0 may be arbitrary, from the baseline."""

    low: float
    high: float
    is_rate: bool

    @classmethod
    def from_rates(cls, rates: Sequence[float]) -> Self:
        """From 0 to a round rate."""
        magnitude = 10.0 ** math.floor(math.log10(max(rates) or 1))
        limits = (factor * magnitude for factor in (1, 2, 3, 4, 5, 6, 8, 10))
        return cls(0, next(limit for limit in limits if limit >= max(rates)), is_rate=True)

    @classmethod
    def from_shares(cls, rates: Sequence[float]) -> Self:
        """From 0% to 100%, unless `rates` are too low to be visible on that scale."""
        return cls.from_rates(rates if max(rates) <= MAX_ZOOMED_RATE else [1])

    @classmethod
    def from_means(cls, means: Sequence[float]) -> Self:
        return cls(min(means), max(means), is_rate=False)

    def create_formatter(self, values: Sequence[float], baseline: float) -> Callable[[float], str]:
        return (create_rate_formatter if self.is_rate else create_mean_formatter)(values, baseline)

    def to_percent(self, value: float) -> float:
        if self.low == self.high:
            return 50
        # Halving keeps the differences finite.
        return round(100 * min(max((value / 2 - self.low / 2) / (self.high / 2 - self.low / 2), 0), 1), 2)


@dataclass(frozen=True)
class FindingBar:
    row: Row  # of `leading_findings`
    value: float
    depth: int  # the number of findings that it refines
    inherited_items: Sequence[str]  # the conditions of the finding that it refines
    is_visible: bool  # before the reader expands the list


@dataclass(frozen=True)
class ClassBars:
    name: str
    baseline: float
    scale: Scale
    bars: Sequence[FindingBar]
    format_value: Callable[[float], str]


class TimeBars(NamedTuple):
    scale: Scale
    periods: Sequence[Row]  # rows of `label_over_time`, with `value` and `is_sparse`
    tick_step: int
    lowest: Row
    highest: Row
    format_value: Callable[[float], str]


def group_findings(rows: Sequence[Row], statistic: str) -> list[ClassBars]:
    """A group for each class that has a finding. Within it, each refinement follows its parent."""
    key = "mean" if statistic == "mean" else "rate"
    indices_by_class: dict[str, list[int]] = {}
    for index, row in enumerate(rows):
        indices_by_class.setdefault(row["class"], []).append(index)
    groups: list[ClassBars] = []
    for name, indices in indices_by_class.items():
        baseline = rows[indices[0]]["baseline"]
        if statistic == "mean":  # high and low values share one axis
            scale = Scale.from_means([baseline, *(row[key] for row in rows)])
        else:
            scale = Scale.from_shares([baseline, *(rows[index][key] for index in indices)])
        visible_count = max(MAX_VISIBLE_BARS // len(indices_by_class), 1) if len(groups) < MAX_VISIBLE_CLASSES else 0
        bars = [
            FindingBar(
                row=rows[index],
                value=rows[index][key],
                depth=depth,
                inherited_items=rows[rows[index]["refines"]]["items"] if depth else (),
                is_visible=index in indices[:visible_count],
            )
            for index, depth in _iterate_depth_first(rows, indices)
        ]
        format_value = scale.create_formatter([bar.value for bar in bars], baseline)
        groups.append(ClassBars(name, baseline, scale, bars, format_value))
    return groups


def _iterate_depth_first(
    rows: Sequence[Row], indices: Sequence[int], parent: int | None = None, depth: int = 0
) -> Iterator[tuple[int, int]]:
    """Each index with its depth. A finding whose parent is of another class, so not in `indices`, is a root."""
    for index in indices:
        if (rows[index]["refines"] if rows[index]["refines"] in indices else None) == parent:
            yield index, depth
            yield from _iterate_depth_first(rows, indices, index, depth + 1)


def layout_periods(rows: Sequence[Row], baseline: float) -> TimeBars:
    """A period with few rows, such as a partial last week, is too noisy to set the scale or to be an extreme."""
    key = "rate" if "rate" in rows[0] else "mean"
    min_count = SPARSE_PERIOD_FRACTION * statistics.median(row["count"] for row in rows if row["count"])
    periods = [{**row, "value": row[key], "is_sparse": row["count"] < min_count} for row in rows]
    ranked = sorted((period for period in periods if not period["is_sparse"]), key=lambda period: period["value"])
    values = [baseline, ranked[0]["value"], ranked[-1]["value"]]
    scale = Scale.from_rates(values) if key == "rate" else Scale.from_means(values)
    tick_step = math.ceil(len(rows) / MAX_TICKS)
    return TimeBars(scale, periods, tick_step, ranked[0], ranked[-1], scale.create_formatter(values, baseline))
