"""The corrections applied to a family's statistics, and their section of summary.json."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sievework.dataset import Transactions
from sievework.settings.patterns import PatternSettings
from sievework.settings.significance import Method, SignificanceSettings
from sievework.significance.permutation.family_statistics import FamilyStatistics
from sievework.significance.permutation.labeled_transactions import TestedRows
from sievework.statistics import corrections
from sievework.statistics.p_values import PValueHistograms
from sievework.statistics.threshold_tables import BIN_COUNT, THRESHOLDS


@dataclass(frozen=True)
class MultipleTestingResult:
    data: TestedRows
    statistics: FamilyStatistics
    min_count: int
    pattern_settings: PatternSettings
    settings: SignificanceSettings
    transactions: Transactions

    @property
    def dependence_warning(self) -> str | None:
        return self.transactions.design.warning

    @property
    def is_clustered(self) -> bool:
        """Whether the tests took their uncertainty from sampling units, without permutations."""
        return bool(self.transactions.design.cluster_fields)

    @property
    def unit_count(self) -> int:
        return self.transactions.design.unit_count if self.is_clustered else self.transactions.row_count

    @cached_property
    def decisions(self) -> dict[Method, corrections.CorrectionDecision]:
        return corrections.compute_decisions(self.statistics.p_values, self.data.margins, self.settings.alpha)

    @property
    def decision(self) -> corrections.CorrectionDecision:
        return self.decisions[corrections.resolve_method(self.settings.method, self.statistics.histograms)]

    def build_summary(self) -> dict[str, Any]:
        is_compressed = self.pattern_settings.tolerance and self.pattern_settings.min_count != "testable"
        return {
            "method": self.decision.method,
            "alpha": self.settings.alpha,
            "permutations": self.statistics.histograms.permutations,
            "family": self.settings.family if is_compressed else "closed",
            "min_count": self.min_count,
            "tested_rows": self.data.margins.row_count,
            "units": self.unit_count,
            "strata": int(np.count_nonzero(self.data.margins.stratum_sizes)),
            "is_error_rate_valid": not self.dependence_warning,
            "patterns": self.statistics.family_size,
            "tested": self.statistics.histograms.test_count,
            "threshold": self.decision.threshold,
            "estimated_fdr": self.decision.estimated_fdr,
            "discoveries": self.decision.discoveries,
            "by_method": {method: decision.discoveries for method, decision in self.decisions.items()},
        }

    def list_corrections(self) -> list[dict[str, Any]]:
        """Return the rows of the table `corrections`, one per method."""
        return [
            {
                "method": method,
                "controls": "family-wise error rate"
                if method in corrections.FAMILY_WISE_METHODS
                else "false discovery rate",
                "threshold": decision.threshold,
                "discoveries": decision.discoveries,
                "estimated_fdr": decision.estimated_fdr,
            }
            for method, decision in self.decisions.items()
        ]


def compute_null_curve(histograms: PValueHistograms) -> dict[str, np.ndarray]:
    """Count the p-values up to each threshold, under the observed and the permuted labels."""
    null_counts, dispersion = np.zeros(histograms.permutations), np.full((BIN_COUNT, 2), np.nan)
    for bin_index in range(BIN_COUNT if histograms.permutations else 0):
        null_counts += histograms.null[bin_index]
        dispersion[bin_index] = null_counts.std(), corrections.compute_v95(null_counts)
    return {
        "threshold": THRESHOLDS,
        "observed": histograms.observed[:BIN_COUNT].cumsum(),
        "null_mean": histograms.compute_null_mean(),
        "null_deviation": dispersion[:, 0],
        "null_95": dispersion[:, 1],
        # Rounded to float32, because the last digits of this sum depend on the order of the tasks.
        "null_expected": histograms.expected[:BIN_COUNT].cumsum().astype(np.float32).astype(float),
    }
