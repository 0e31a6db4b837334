"""evaluation.json: the findings' earlier effects, and how to read the label, strata and units of new rows."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from sievework.base_model import Model
from sievework.cleaning.inference.labels import LabelEncoding
from sievework.cleaning.parsing.normalization import select_missing_markers
from sievework.cleaning.parsing.parsers import ColumnParser
from sievework.cleaning.result import CleanDataset
from sievework.findings.conditions import ITEMS_COLUMN, Condition, Operator
from sievework.findings.effects import Effect
from sievework.findings.matching.columns import MatchedColumn
from sievework.findings.matching.matcher import FindingMatcher
from sievework.findings.outcomes import ClassOutcome, FindingOutcome, ShiftOutcome, Statistic
from sievework.findings.search import FindingList
from sievework.findings.segment_tests import Correlations
from sievework.findings.sentences import describe_class, format_finding
from sievework.reading.schema import SourceColumn
from sievework.settings.cleaning import CleaningSettings

PLAN_FILE = "evaluation.json"
FORMAT = 1


class PublishedFinding(Model):
    segment: str
    sentence: str
    class_name: str
    subject: str  # the class in words, such as "churn = yes"
    effect: Effect  # corrected for selection
    correlations: tuple[Correlations, ...]


class UnitColumns(Model):
    """The columns that define the sampling unit. With the defaults, rows are independent."""

    keys: tuple[MatchedColumn, ...] = ()
    copied_names: tuple[str, ...] | None = None  # rows that are equal in these columns, or equal baskets, are one unit
    time: MatchedColumn | None = None
    block_width: float = 1  # new rows lie beyond the analyzed time blocks, so they get blocks of the same median width

    @classmethod
    def from_dataset(cls, clean_dataset: CleanDataset) -> Self:
        plan, sampling = clean_dataset.plan, clean_dataset.plan.sampling
        columns = {
            column.name: MatchedColumn(name=column.name, parser=column.parser, replacements=column.replacements)
            for column in plan.published_columns
            if column.name in (*sampling.key_columns, sampling.time_column)
        }
        feature_names = tuple(column.name for column in plan.columns if column.feature)
        return cls(
            keys=tuple(columns[name] for name in sampling.key_columns),
            copied_names=feature_names if sampling.has_copies else None,
            time=None if sampling.time_column is None else columns[sampling.time_column],
            block_width=float(np.median(np.diff(sampling.block_edges))) if len(sampling.block_edges) > 1 else 1,
        )

    @property
    def has_groups(self) -> bool:
        return bool(self.keys) or self.copied_names is not None


class EvaluationPlan(Model):
    format: int = FORMAT
    findings: tuple[PublishedFinding, ...]
    matcher: FindingMatcher
    adjustment: FindingMatcher  # one condition on each column or item in `significance.adjust_for`
    label: MatchedColumn
    units: UnitColumns
    count_column: str | None
    statistic: Statistic
    center: float  # these two standardize a numeric target
    deviation: float
    alpha: float
    warning: str | None  # why no error rate is guaranteed

    @classmethod
    def from_findings(
        cls, result: FindingList, matcher: FindingMatcher, clean_dataset: CleanDataset, settings: CleaningSettings
    ) -> Self:
        search = result.search
        assert clean_dataset.plan.label
        findings = (
            PublishedFinding(
                segment=finding.segment_text,
                sentence=format_finding(finding, result.findings, search),
                class_name=finding.class_name,
                subject=describe_class(finding.class_name, search),
                effect=finding.effect,
                correlations=finding.correlations,
            )
            for finding in result.findings
        )
        return cls(
            findings=tuple(findings),
            matcher=matcher,
            adjustment=_build_adjustment(search.adjust_for, matcher, clean_dataset, settings),
            label=_build_label_column(clean_dataset.plan.label, settings),
            units=UnitColumns.from_dataset(clean_dataset),
            count_column=None if settings.count_column == "none" else settings.count_column,
            statistic=search.statistic,
            center=search.center or 0,
            deviation=next((finding.shift.deviation for finding in result.findings if finding.shift), 1),
            alpha=search.alpha,
            warning=search.warning,
        )

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        return cls.from_stored_json(content, PLAN_FILE, FORMAT)

    @property
    def is_numeric(self) -> bool:
        return self.label.parser.type == "number"

    def list_required_columns(self) -> list[str]:
        """Of a table, without the label."""
        columns = [*self.matcher.columns, *self.adjustment.columns, *self.units.keys, self.units.time]
        names = [column.source_name for column in columns if column]
        return list(dict.fromkeys([*names, *filter(None, [self.count_column])]))

    def get_outcome(self, finding: PublishedFinding) -> FindingOutcome:
        name = finding.class_name
        if not self.is_numeric:
            return ClassOutcome(name, self.label.categories.index(name))
        return ShiftOutcome(name, 1 if name == "high" else -1, self.statistic, self.center, self.deviation)


def _build_adjustment(
    adjust_for: Sequence[str], matcher: FindingMatcher, clean_dataset: CleanDataset, settings: CleaningSettings
) -> FindingMatcher:
    if not adjust_for:  # building a matcher reads every item's name
        return matcher.model_copy(update={"findings": (), "columns": ()})
    if matcher.kind == "table":
        conditions = [Condition(name, Operator.MISSING.value) for name in adjust_for]
    else:
        conditions = [Condition(ITEMS_COLUMN, Operator.CONTAINS.value, name) for name in adjust_for]
    return FindingMatcher.from_findings([(condition,) for condition in conditions], clean_dataset, settings)


def _build_label_column(label: LabelEncoding, settings: CleaningSettings) -> MatchedColumn:
    if label.parser:
        return MatchedColumn(name=label.name, parser=label.parser)
    classes = tuple(label.class_counts)
    markers = select_missing_markers(SourceColumn(name=label.name, categories=classes), classes, settings)
    parser = ColumnParser(type="category", missing_markers=markers)
    return MatchedColumn(name=label.name, parser=parser, replacements=label.variants, categories=classes)
