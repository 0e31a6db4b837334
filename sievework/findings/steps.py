"""The step behind the asset `leading_findings`."""

from dataclasses import dataclass, replace

from sievework.cleaning.encoding.items import list_item_names
from sievework.cleaning.result import CleanDataset
from sievework.dataset import Dataset, Schema, Transactions
from sievework.findings.associations import Status
from sievework.findings.evaluation.plan import PLAN_FILE, EvaluationPlan
from sievework.findings.hypotheses import presentation as hypothesis_presentation
from sievework.findings.hypotheses.estimates import HypothesisTest
from sievework.findings.hypotheses.steps import evaluate_hypotheses
from sievework.findings.label_over_time import LabelOverTime, aggregate_label_over_time
from sievework.findings.matching.matcher import MATCHER_FILE, FindingMatcher
from sievework.findings.search import FindingList, search_findings
from sievework.findings.sentences import build_sentences
from sievework.findings.tables import ColumnAssociation
from sievework.settings import Settings
from sievework.step_result import Presentation


@dataclass(frozen=True)
class LeadingFindings(FindingList):
    matcher: FindingMatcher
    label_over_time: LabelOverTime | None
    hypotheses: tuple[HypothesisTest, ...]
    evaluation_plan: EvaluationPlan

    def list_sentences(self) -> list[str]:
        """The hypotheses, and then the findings."""
        is_confirmed = hypothesis_presentation.count_significant(self.hypotheses, self.search) > 0
        return [
            *hypothesis_presentation.list_hypothesis_sentences(self.hypotheses, self.search),
            *build_sentences(self.findings, self.search, has_significant_hypothesis=is_confirmed),
        ]

    def present(self) -> Presentation:
        presentation = super().present()
        series = self.label_over_time
        tables = {**presentation.tables, **({"label_over_time": series.table} if series else {})}
        summary = {**presentation.summary, "label_over_time": series.summary if series else None}
        if self.hypotheses:
            tables["hypothesis_tests"] = hypothesis_presentation.build_hypothesis_table(self.hypotheses, self.search)
            summary["hypotheses"] = hypothesis_presentation.summarize_hypotheses(self.hypotheses, self.search)
        return replace(
            presentation,
            tables=tables,
            summary=summary,
            messages=self.list_sentences(),
            files={
                MATCHER_FILE: self.matcher.model_dump_json(indent=2).encode(),
                PLAN_FILE: self.evaluation_plan.model_dump_json(indent=2).encode(),
            },
        )


def select_searched_data(clean_dataset: CleanDataset, transactions: Transactions) -> Dataset | Transactions:
    """A table's transactions have lost its numbers, and the features of baskets have only their frequent items."""
    return clean_dataset.dataset if clean_dataset.baskets is None else transactions


def find_leading_findings(
    clean_dataset: CleanDataset, transactions: Transactions, settings: Settings
) -> LeadingFindings:
    data = select_searched_data(clean_dataset, transactions)
    hypotheses = evaluate_hypotheses(data, clean_dataset, settings)  # first, since a mistake in one ends the run
    result = search_with_settings(data, settings)
    conditions = [finding.conditions for finding in result.findings]
    matcher = FindingMatcher.from_findings(conditions, clean_dataset, settings.cleaning)
    dropped_columns = [
        ColumnAssociation(column.name, Status.DROPPED, drop_reason=column.drop_reason)
        for column in clean_dataset.plan.columns
        if column.drop_reason
    ]
    class_name = result.search.classes[0] if result.search.target_type == "class" else None
    series = aggregate_label_over_time(clean_dataset, class_name)
    associations = (*result.associations, *dropped_columns)
    plan = EvaluationPlan.from_findings(result, matcher, clean_dataset, settings.cleaning)
    return LeadingFindings(result.findings, associations, result.search, matcher, series, hypotheses, plan)


def search_with_settings(data: Dataset | Transactions, settings: Settings) -> FindingList:
    excluded = set(settings.patterns.excluded)
    return search_findings(
        data,
        alpha=settings.significance.alpha,
        leading=settings.significance.leading,
        positive_class=settings.positive_class,
        adjust_for=settings.significance.adjust_for,
        excluded=find_item_columns(data.schema, excluded) if isinstance(data, Dataset) else excluded,
        max_conditions=settings.patterns.max_length,
        seed=settings.seed,
    )


def find_item_columns(schema: Schema, items: set[str]) -> set[str]:
    """Any other condition on an excluded item's column could restate the item, so the whole column is excluded."""
    columns = (feature.name for feature in schema.features for _ in feature.states)
    return {column for column, item in zip(columns, list_item_names(schema), strict=True) if item in items}
