"""The runner computes only what is asked for, and each step once."""

import numpy as np
import pytest

import sievework
from sievework.cleaning.steps import TransactionsResult
from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.significance import declarations
from sievework.stages import ASSET_STAGES
from sievework.step_runner import StepRunner
from tests.significance.naive import build_stored_transactions

FRAME = {"age": list(range(20, 80)) * 2, "id": range(120), "risk": (["low"] * 40 + ["high"] * 20) * 2}


@pytest.mark.parametrize(
    ("settings", "expected_assets"),
    [
        ({}, {"closed_patterns", "work_plan"}),
        ({"significance.workers": 2}, {"closed_patterns", "representative_patterns", "work_plan"}),
        ({"patterns.min_count": "testable"}, set()),
    ],
)
def test_compute_runs_only_the_inputs_that_are_read_and_no_check(settings, expected_assets, monkeypatch):
    monkeypatch.setattr("sievework.significance.checks.check_permutation_null", lambda *_: pytest.fail("checked"))
    matrix = np.random.default_rng(0).random((100, 4)) < 0.5
    transactions = TransactionsResult(build_stored_transactions(matrix, matrix[:, 0].astype(int)), np.zeros(4, bool))
    runner = StepRunner(Settings.from_dotted_keys(settings), Executor(), transactions=transactions)
    assert runner.compute(declarations.permutation_null) is runner.compute(declarations.permutation_null)
    assert runner.arguments.keys() & ASSET_STAGES.keys() == {"transactions", "permutation_null", *expected_assets}


def test_the_stage_findings_gives_the_findings_of_significance_without_mining(tmp_path):
    findings, significance = (sievework.analyze(FRAME, "risk", [stage]) for stage in ("findings", "significance"))
    assert findings.summary["significance"] == {
        "leading": significance.summary["significance"]["leading"],
        "label_over_time": None,
        "changes": None,
    }
    assert findings.tables["leading_findings"].sentence[0] in findings.summary["findings"]["significance"]
    assert "closed_patterns" in significance.tables.keys() - findings.tables.keys()
    assert "Leading findings" in findings.save_report(tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("workers", "expected_task_count"), [(1, 0), (2, 4)])
def test_work_plans_are_timed_only_for_several_workers(workers, expected_task_count):
    results = sievework.analyze(FRAME, "risk", ["significance"], {"significance.workers": workers})
    assert len(results.tables["work_plan"].measured_seconds) == expected_task_count
