"""The stages of a run, and the assets of each. A stage declares their steps in its `declarations` module."""

from collections.abc import Iterable
from importlib import import_module
from typing import TYPE_CHECKING

from sievework.errors import InputError, ServiceError

if TYPE_CHECKING:
    from sievework.step import Step

STUDIES = "_studies"  # results across data sets are stored under this name, which no data set can have

# Stage → title, in the order in which results are shown.
STAGES = {
    "clean": "Data",
    "contrast": "Contrast",
    "significance": "Patterns associated with the class",
    "findings": "Leading findings",
    "patterns": "Patterns",
    "rules": "Association rules",
    "complexity": "Class overlap",
    "trees": "Gini or entropy",
    "network": "Dependencies",
    "report": "Report",
}

# Asset → stage, each asset after its inputs.
ASSET_STAGES = {
    "raw_dataset": "clean",
    "clean_dataset": "clean",
    "transactions": "clean",
    "leading_findings": "findings",  # early, because it validates findings.hypotheses
    "finding_changes": "findings",
    "contrast_findings": "contrast",
    "closed_patterns": "patterns",
    "maximal_patterns": "patterns",
    "representative_patterns": "patterns",
    "frequent_itemsets": "rules",
    "association_rules": "rules",
    "work_plan": "significance",
    "permutation_null": "significance",
    "significant_patterns": "significance",
    "complexity_scores": "complexity",
    "criterion_comparison": "trees",
    "superstructure": "network",
    "bayesian_network": "network",
    "dataset_report": "report",
}
STUDY_STAGES = {"complexity_study": "complexity", "criterion_study": "trees"}
_PACKAGES = {"clean": "cleaning", "rules": "patterns"}  # where they differ from the stage's name
_SELECTED_WITH = {"findings": ("significance",), "contrast": ("significance", "findings")}


def get_section(stage: str) -> str:
    """The stage under which `stage` is listed in summary.json, the report and the UI."""
    return "significance" if stage == "findings" else stage


def get_declaring_module(stage: str) -> str:
    return f"sievework.{_PACKAGES.get(stage, stage)}.declarations"


def get_step(asset: str) -> Step:
    """Imported by name, so that no stage's code version includes another stage's source."""
    return getattr(import_module(get_declaring_module((ASSET_STAGES | STUDY_STAGES)[asset])), asset)


def list_inputs(asset: str) -> list[str]:
    if asset == "dataset_report":
        return [name for name in ASSET_STAGES if name != asset]
    return [name for name in get_step(asset).argument_names if name in ASSET_STAGES]


def list_assets(stages: Iterable[str]) -> list[str]:
    """The assets of `stages` and everything upstream, each after its inputs."""
    names = set(stages)
    required = {asset for asset, stage in ASSET_STAGES.items() if names & {stage, *_SELECTED_WITH.get(stage, ())}}
    for asset in reversed(ASSET_STAGES):
        required.update(list_inputs(asset) if asset in required else ())
    return [asset for asset in ASSET_STAGES if asset in required]


def get_check_error_type(asset: str) -> type[Exception]:
    """The checks of cleaning verify the data. Later ones verify our computations, so their failure is not bad input."""
    return InputError if ASSET_STAGES[asset] == "clean" else ServiceError


def parse_stages(stages: Iterable[str] | None) -> list[str]:
    """Validate stage names, given as an iterable or as one comma-separated string.

    No name selects every stage, and so does "report", which depends on all the others.
    """
    if isinstance(stages, str):
        stages = filter(None, map(str.strip, stages.split(",")))
    names = [] if stages is None else list(stages)
    if unknown := [name for name in names if name not in STAGES]:
        raise InputError(f"There is no stage {unknown[0]!r}. The stages are {', '.join(STAGES)}.")
    return list(STAGES) if not names or "report" in names else names
