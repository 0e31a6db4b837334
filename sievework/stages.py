"""The stages of a run, and the assets of each."""

from collections.abc import Iterable

from sievework.errors import InputError

STUDIES = "_studies"  # results across data sets are stored under this name, which no data set can have

# Stage → title, in the order in which results are shown.
STAGES = {
    "clean": "Data",
    "significance": "Patterns associated with the class",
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
    "closed_patterns": "patterns",
    "maximal_patterns": "patterns",
    "representative_patterns": "patterns",
    "frequent_itemsets": "rules",
    "association_rules": "rules",
    "work_plan": "significance",
    "permutation_null": "significance",
    "significant_patterns": "significance",
    "leading_findings": "significance",
    "complexity_scores": "complexity",
    "criterion_comparison": "trees",
    "superstructure": "network",
    "bayesian_network": "network",
    "dataset_report": "report",
}
STUDY_STAGES = {"complexity_study": "complexity", "criterion_study": "trees"}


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
