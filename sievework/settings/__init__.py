"""The one typed model behind a data set's YAML file, `--set` and the UI."""

from typing import Literal

from pydantic import Field

from sievework.base_model import Model
from sievework.settings.cleaning import CheckSettings, CleaningSettings
from sievework.settings.complexity import ComplexitySettings
from sievework.settings.dependence import DependenceSettings
from sievework.settings.findings import FindingSettings, ValueText
from sievework.settings.network import NetworkSettings
from sievework.settings.patterns import PatternSettings, RuleSettings
from sievework.settings.reading import ReadingSettings
from sievework.settings.significance import SignificanceSettings
from sievework.settings.trees import TreeSettings


class Source(Model):
    """Where a data set is, and which part of it is the label."""

    locations: tuple[str, ...] = Field(min_length=1)  # absolute paths, URIs or one uci:ID; read as one data set
    label: str | None = None
    format: Literal["table", "baskets", "long"] | None = None


class Settings(Model):
    seed: int = Field(
        0, ge=0, le=2**31 - 1, description="Seed of the analyses' random choices. Cleaning does not depend on it."
    )
    positive_class: ValueText | None = Field(
        None,
        description="The class of interest, whose findings are listed first. By default the rarer of two. "
        "For a numeric target, `high` or `low`.",
    )
    reading: ReadingSettings = ReadingSettings()
    cleaning: CleaningSettings = CleaningSettings()
    dependence: DependenceSettings = DependenceSettings()
    checks: CheckSettings = CheckSettings()
    patterns: PatternSettings = PatternSettings()
    rules: RuleSettings = RuleSettings()
    significance: SignificanceSettings = SignificanceSettings()
    findings: FindingSettings = FindingSettings()
    complexity: ComplexitySettings = ComplexitySettings()
    trees: TreeSettings = TreeSettings()
    network: NetworkSettings = NetworkSettings()
