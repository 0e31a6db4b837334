"""Filling the kernel cache by running the stages on generated data. As a program, it computes the named assets."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sievework.execution.executor import Executor
from sievework.frames.raw_rows import read_data
from sievework.settings import Settings
from sievework.stages import get_step
from sievework.step_runner import StepRunner


class Example(NamedTuple):
    description: str
    table: pa.Table  # with the column "label"
    settings: Mapping[str, Any] = {}


def generate_examples() -> Iterator[Example]:
    """The size of the data, the target's type and the sampling unit select kernels and their argument types."""
    yield Example("a small table", _generate_table(200, 3))
    yield Example("a large table", _generate_table(40_000, 2))
    table = _generate_table(600, 2)
    subjects = table.append_column("subject", pa.array(np.arange(600) // 5))
    yield Example("repeated subjects", subjects, {"dependence.group_column": "subject"})
    yield Example("strata", table, {"significance.adjust_for": ["category"]})
    yield Example("the genetic network search", table.select(range(8, 14)), {"network.algorithm": "ekga"})
    numeric_target = table.drop_columns("label").rename_columns({"x0": "label"})
    yield Example("a numeric target", numeric_target)
    baskets = np.random.default_rng(0).zipf(1.3, (3_000, 8)) % 500
    yield Example("baskets", pa.table({"items": baskets.tolist(), "label": (baskets == 2).any(axis=1)}))


def _generate_table(row_count: int, class_count: int) -> pa.Table:
    rng = np.random.default_rng(0)
    signal = rng.normal(size=row_count)
    numbers = {f"x{index}": (signal + rng.normal(size=row_count)).round(2) for index in range(12)}
    labels = signal.argsort().argsort() * class_count // row_count
    return pa.table({**numbers, "category": rng.choice(list("abcde"), row_count), "label": labels})


def _compute_assets(assets: Iterable[str]) -> None:
    """Without the checks, which would import Great Expectations."""
    table = next(generate_examples()).table
    settings = Settings()
    runner = StepRunner(
        settings, Executor(), read_source=lambda executor: read_data(table, "label", executor, None, settings.reading)
    )
    for asset in assets:
        runner.compute(get_step(asset))


if __name__ == "__main__":
    _compute_assets(sys.argv[1:])
