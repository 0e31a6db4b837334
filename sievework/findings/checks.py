"""A recount of the leading findings that shares no counting code with the search."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from scipy.stats import hypergeom

from sievework.dataset import Dataset, Feature, Transactions, to_encoded_batch
from sievework.execution.executor import Batches, collect_partitions
from sievework.findings.conditions import ITEMS_COLUMN, match_conditions, to_typed_numbers
from sievework.findings.estimates import LeadingFinding
from sievework.findings.search import FindingList
from sievework.findings.source import get_description, get_numeric_target
from sievework.step_result import CheckResult, CheckResults
from sievework.utils import arrow_lists
from sievework.utils.formatting import format_count, format_list


def check_findings(result: FindingList, data: Dataset | Transactions) -> CheckResults:
    """Evaluate the published conditions on decoded rows. Test unstratified, independent rates with scipy."""
    findings, search = result.findings, result.search
    totals = np.zeros((len(findings), 4))
    if findings:
        recount = partial(
            _recount_partition,
            findings=findings,
            features=data.schema.features if isinstance(data, Dataset) else (),
            classes=get_description(data).classes,
            item_names=None if isinstance(data, Dataset) else data.item_names,
        )
        totals = sum(collect_partitions(data.rows, recount), totals)
    mismatches = []
    for number, (finding, finding_totals) in enumerate(zip(findings, totals, strict=True), 1):
        count, class_count, class_total, target_mean = finding_totals
        values: dict[str, tuple[float, float]] = {
            "count": (finding.count, count),
            "class_count": (finding.class_count, class_count),
        }
        if finding.shift:
            values["mean"] = finding.shift.mean, target_mean
        if search.statistic != "mean" and search.design.unit == "row" and not search.adjust_for:
            class_counts = np.arange(class_count, min(count, class_total) + 1)
            log_p = np.logaddexp.reduce(hypergeom.logpmf(class_counts, search.row_count, class_total, count))
            values["log10_p"] = finding.log10_p, log_p / math.log(10)
        mismatches += [
            f"finding {number} has {name} {reported:.10g}, but the recount gives {expected:.10g}"
            for name, (reported, expected) in values.items()
            if not math.isclose(reported, expected, rel_tol=0 if name.endswith("count") else 1e-6, abs_tol=1e-9)
        ]
    description = format_list(mismatches, separator="; ") or f"Recounted {format_count(len(findings), 'finding')}."
    return {"findings_match_a_recount": CheckResult(not mismatches, description, {"recounted": len(findings)})}


def _recount_partition(
    batches: Batches,
    findings: Sequence[LeadingFinding],
    features: Sequence[Feature],
    classes: Sequence[str],
    item_names: pa.Array | None,
) -> np.ndarray:
    """For each finding: its rows, those of them in its class, all rows in its class, and its part of the mean."""
    totals = np.zeros((len(findings), 4))
    used_names = {condition.column for finding in findings for condition in finding.conditions}
    for batch in batches:
        if item_names is None:
            values = to_encoded_batch(batch, len(features)).values
            columns = {
                feature.name: _decode_column(feature, values[:, index])
                for index, feature in enumerate(features)
                if feature.name in used_names
            }
        else:
            columns = {
                ITEMS_COLUMN: arrow_lists.replace_values(batch["items"], item_names.take(batch["items"].flatten()))
            }
        table, target = pa.table(columns), get_numeric_target(batch)
        for finding, finding_totals in zip(findings, totals, strict=True):
            mask = match_conditions(table, finding.conditions)
            if finding.shift and target is not None:
                is_in_class = (target > finding.shift.center) == (finding.class_name == "high")
                finding_totals[3] += (target[mask] / finding.count).sum()
            else:
                is_in_class = batch["label"].to_numpy() == classes.index(finding.class_name)
            finding_totals[:3] += mask.sum(), (mask & is_in_class).sum(), is_in_class.sum()
    return totals


def _decode_column(feature: Feature, values: np.ndarray) -> pa.Array:
    if feature.kind == "number":
        return to_typed_numbers(values, feature.unit)
    return pa.array(feature.categories, pa.string()).take(pa.array(values, from_pandas=True).cast(pa.int64()))
