"""Samples of published networks, and the independent reference scorer that comes with the test data."""

import runpy
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow.csv

# BIC above the true network's: the best recorded of PyBNesian 0.5.1, bnlearn 5.1 (also with 20 restarts and with a
# longer tabu list), pyAgrum 3.3.1 and pgmpy 1.1.2.
BEST_PEER_BIC = {
    ("alarm", 5_000): 91,
    ("alarm", 100_000): -832,
    ("alarm", 1_000_000): -6_445,
    ("insurance", 20_000): 926,
    ("hepar2", 20_000): 3_795,
    ("win95pts", 20_000): -443,
    ("andes", 20_000): -1_211,
}


@cache
def load_reference_tool(data_directory: Path) -> dict[str, Any]:
    return runpy.run_path(str(data_directory.parent / "tools" / "networks.py"))


class NetworkSample:
    def __init__(self, data_directory: Path, name: str, row_count: int, output_directory: Path) -> None:
        self._tool = load_reference_tool(data_directory)
        self.title, self.path = f"{name}, {row_count:,} rows", output_directory / f"{name}_{row_count}.csv"
        self._tool["sample"](data_directory / "networks" / f"{name}.bif.gz", row_count, self.path)
        frame = pyarrow.csv.read_csv(self.path).to_pandas(strings_to_categorical=True)
        self.frame = frame.apply(lambda column: column.cat.reorder_categories(sorted(column.cat.categories)))

    def score_arcs(self, arcs: Sequence[Sequence[str]]) -> dict[str, Any]:
        """`bic`, `bic_minus_true`, and `shd` between the equivalence classes."""
        return self._tool["score"](self.path, arcs)
