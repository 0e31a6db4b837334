"""Significant patterns, class overlap, tree criteria and Bayesian networks for labelled data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sievework.errors import InputError
from sievework.version import __version__ as __version__

if TYPE_CHECKING:
    from sievework.analysis.api import analyze
    from sievework.complexity.api import measure_complexity
    from sievework.network.api import learn_network
    from sievework.patterns.api import mine_patterns, mine_rules
    from sievework.report.results import load_results
    from sievework.significance.api import find_significant
    from sievework.trees.api import compare_criteria


__all__ = [
    "InputError",
    "analyze",
    "compare_criteria",
    "find_significant",
    "learn_network",
    "load_results",
    "measure_complexity",
    "mine_patterns",
    "mine_rules",
]

# Imported on first use, so that the command line and Spark's workers load only what they run.
_MODULES = {
    "analyze": "analysis.api",
    "compare_criteria": "trees.api",
    "find_significant": "significance.api",
    "learn_network": "network.api",
    "load_results": "report.results",
    "measure_complexity": "complexity.api",
    "mine_patterns": "patterns.api",
    "mine_rules": "patterns.api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'sievework' has no attribute {name!r}")
    return getattr(import_module(f"sievework.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
