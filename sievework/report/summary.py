"""summary.json, from the records of the steps."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

from sievework.report.snapshot import FORMAT
from sievework.stages import ASSET_STAGES, STAGES, STUDY_STAGES, get_section, get_step
from sievework.step_record import StepRecord
from sievework.version import __version__


def build_summary(records: Mapping[str, StepRecord], provenance: Mapping[str, Any]) -> dict[str, Any]:
    """A section for each stage that ran. `records` is by asset, each asset after its inputs."""
    stages = ASSET_STAGES | STUDY_STAGES
    sections: dict[str, Any] = {}
    messages: dict[str, list[str]] = {}
    skipped: dict[str, str] = {}
    seconds: dict[str, float] = {}
    for asset in sorted(records, key=lambda asset: list(STAGES).index(stages[asset])):
        record = records[asset]
        stage = get_section(stages[asset])
        seconds[stage] = round(seconds.get(stage, 0) + record.seconds, 3)
        if record.skip_reason:
            skipped.setdefault(stage, record.skip_reason)
        if record.presentation.summary:
            sections.setdefault("dataset" if stage == "clean" else stage, {}).update(record.presentation.summary)
        if sentences := list(record.presentation.messages):
            # An analysis stage's last asset holds its answer, which is listed first. Cleaning is listed in order.
            earlier = messages.get(stage, [])
            messages[stage] = earlier + sentences if stage == "clean" else sentences + earlier
    checks = [
        {"asset": asset, "check": spec.name, "severity": spec.severity}
        | {"passed": check.passed, "description": check.description}
        for asset, record in records.items()
        for spec in get_step(asset).checks
        if (check := record.checks.get(spec.name))
    ]
    by_stage = {"findings": messages, "skipped": skipped, "seconds": seconds}
    return {"format": FORMAT, **sections, **by_stage, "checks": checks, "provenance": dict(provenance)}


@cache
def get_software_versions() -> dict[str, str]:
    libraries = (
        "dagster",
        "pyspark",
        "great-expectations",
        "numba",
        "numpy",
        "pandas",
        "pyarrow",
        "scikit-learn",
        "scipy",
    )
    return {"sievework": __version__} | {library: version(library) for library in libraries}
