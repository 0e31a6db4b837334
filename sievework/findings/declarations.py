"""The steps of the stage `findings`."""

from functools import partial
from typing import TYPE_CHECKING

from sievework.settings import Settings
from sievework.step import CheckSpec, declare_step
from sievework.step_record import Checked

if TYPE_CHECKING:
    from sievework.cleaning.steps import CleanDataset, TransactionsResult
    from sievework.findings.monitoring.changes import FindingChanges, MonitoredRun
    from sievework.findings.steps import LeadingFindings
    from sievework.reading.steps import RawDataset


_SETTINGS = [
    "seed",
    "positive_class",
    "findings.hypotheses",
    *(f"cleaning.{key}" for key in ("merge_spellings", "columns", "missing", "count_column")),
    *(f"patterns.{key}" for key in ("excluded", "max_length")),
    *(f"significance.{key}" for key in ("alpha", "leading", "adjust_for")),
]


@declare_step(
    _SETTINGS,
    CheckSpec(
        "findings_match_a_recount",
        "error",
        "The findings' published conditions give their counts and means, and scipy gives their p-values.",
    ),
)
def leading_findings(
    clean_dataset: CleanDataset, transactions: TransactionsResult, settings: Settings
) -> Checked[LeadingFindings]:
    from sievework.findings import checks, steps

    result = steps.find_leading_findings(clean_dataset, transactions.transactions, settings)
    searched_data = steps.select_searched_data(clean_dataset, transactions.transactions)
    return result, partial(checks.check_findings, result, searched_data)


@declare_step(
    (),
    CheckSpec(
        "no_finding_is_gone",
        "warn",
        "No earlier finding has lost most of its effect on the rows that the source gained.",
    ),
)
def finding_changes(
    raw_dataset: RawDataset, leading_findings: LeadingFindings, monitored_run: MonitoredRun | None = None
) -> Checked[FindingChanges]:
    from sievework.findings.monitoring.changes import monitor_findings

    result = monitor_findings(raw_dataset, leading_findings.evaluation_plan, monitored_run)
    return result, result.check_findings
