"""The leading findings of the input of `find_significant`, in the caller's own items and classes."""

from typing import Any

import pandas as pd

from sievework.cleaning.call_input import CallInput
from sievework.findings import declarations
from sievework.findings.conditions import Condition, Operator
from sievework.findings.estimates import LeadingFinding
from sievework.findings.tables import build_finding_table
from sievework.step_runner import StepRunner


def search_call_input(data: CallInput, runner: StepRunner) -> tuple[pd.DataFrame, list[str]]:
    """The table and the sentences."""
    result = runner.compute(declarations.leading_findings)
    item_by_name: dict[Any, Any] = dict(zip(data.clean_dataset.item_counts, data.items, strict=True))
    class_by_name = dict(zip(data.clean_dataset.dataset.schema.classes, data.classes, strict=True))

    def list_items(finding: LeadingFinding) -> list[Any]:
        present = {condition.value for condition in finding.conditions if condition.operator == Operator.CONTAINS}
        return [item_by_name.get(text, text) if text in present else text for text in finding.texts]

    def to_record(condition: Condition) -> dict[str, Any]:
        return condition._asdict() | {"value": item_by_name.get(condition.value, condition.value)}

    table = build_finding_table(result.findings, result.search).to_pandas()
    conjunctions = [finding.conditions for finding in result.findings]
    table["items"] = table["shortest"] = pd.Series(list(map(list_items, result.findings)), dtype=object)
    table["conditions"] = pd.Series([list(map(to_record, conditions)) for conditions in conjunctions], dtype=object)
    table["class"] = pd.Series([class_by_name.get(name, name) for name in table["class"]], dtype=object).infer_objects()
    return table, result.list_sentences()
