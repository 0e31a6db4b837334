"""The step of the stage `contrast`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from sievework.settings import Settings
from sievework.step import declare_step

if TYPE_CHECKING:
    from sievework.cleaning.steps import CleanDataset
    from sievework.contrast.steps import ContrastResult

_SETTINGS = [
    "seed",
    "positive_class",
    *(f"findings.{key}" for key in ("contrast", "baseline")),
    *(f"patterns.{key}" for key in ("excluded", "max_length")),
    *(f"significance.{key}" for key in ("alpha", "leading")),
]


@declare_step(_SETTINGS)
def contrast_findings(load_clean_dataset: Callable[[], CleanDataset], settings: Settings) -> ContrastResult:
    from sievework.contrast.search import search_contrast
    from sievework.contrast.steps import ContrastResult

    column = settings.findings.contrast
    return ContrastResult(None if column is None else search_contrast(load_clean_dataset(), column, settings))
