import pickle
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from sievework import find_significant
from sievework.cleaning.steps import TransactionsResult
from sievework.dataset import TRANSACTION_SCHEMA, SamplingDesign, Transactions
from sievework.errors import NotApplicable
from sievework.execution.executor import Executor
from sievework.settings import Settings
from sievework.settings.patterns import PatternSettings
from sievework.settings.significance import SignificanceSettings
from sievework.significance import declarations, steps
from sievework.significance.checks import check_permutation_null, check_significant_patterns
from sievework.stages import get_step
from sievework.step_runner import StepRunner

ITEM_NAMES = np.array(list("abcdefghi"))
CLASSES = np.array(["no", "yes"])


@pytest.fixture(scope="module")
def case():
    """Baskets and labels, and the same rows as `Transactions` in a shuffled order."""
    random = np.random.default_rng(0)
    matrix = random.random((400, len(ITEM_NAMES))) < np.linspace(0.4, 0.97, len(ITEM_NAMES))
    labels = (random.random(400) < np.where(matrix[:, 0] & matrix[:, 1], 0.9, 0.2)).astype(int)
    columns = {"row": range(400), "label": labels, "items": [row.nonzero()[0] for row in matrix]}
    rows = pa.table(columns, TRANSACTION_SCHEMA).take(random.permutation(400))
    class_counts = tuple(np.bincount(labels).tolist())
    transactions = Transactions(rows, 400, pa.array(ITEM_NAMES), matrix.sum(axis=0), "y", ("no", "yes"), class_counts)
    return [ITEM_NAMES[row].tolist() for row in matrix], CLASSES[labels], transactions


def copy_by_pickling(value):
    serialized = pickle.dumps(value)
    assert b"Baskets" not in serialized
    return pickle.loads(serialized)


def run_steps(case, min_count=5, **options):
    """As the assets do: every result is pickled, and a step sees only the settings in its data version."""
    settings = Settings.parse(patterns={"min_count": min_count}, significance=options)
    transactions = TransactionsResult(case[2], np.zeros(0, bool))
    runner = StepRunner(settings, Executor(), transactions=transactions, run_trial=True)
    plan = runner.arguments["work_plan"] = copy_by_pickling(runner.compute(declarations.work_plan))
    null = runner.arguments["permutation_null"] = copy_by_pickling(runner.compute(declarations.permutation_null))
    test_count = null.family_statistics.histograms.test_count
    result = runner.compute(declarations.significant_patterns)
    assert null.family_statistics.histograms.test_count == test_count
    return plan, null, copy_by_pickling(result)


@pytest.mark.parametrize("options", [{}, {"family": "representative"}, {"min_count": "testable"}])
def test_steps_equal_the_library_call(case, options):
    *_, result = run_steps(case, workers=3, **options)
    expected = find_significant(*case[:2], **{"min_count": 5} | options)
    assert expected.summary.items() <= result.summary.items()
    assert result.discoveries.to_pylist() == expected.table.to_dict("records")
    assert result.messages == expected.findings[-len(result.messages) :]


def test_results_present_their_tables_and_charts(case):
    plan, null, result = (step_result.present() for step_result in run_steps(case, workers=3))
    assert [*plan.charts, *null.charts, *result.charts] == ["work_plan", "task_times", "p_values"]
    assert list(result.tables) == ["significant_patterns", "corrections"]
    tasks = plan.tables["work_plan"].to_pandas()
    assert list(tasks) == ["plan", "task", "subtrees", "patterns", "estimated_seconds", "measured_seconds"]
    assert tasks.groupby("plan").patterns.sum().tolist() == [result.summary["patterns"]] * 2
    assert null.tables["permutation_null"].to_pandas().equals(find_significant(*case[:2], min_count=5).null)


def test_a_dependence_warning_withdraws_the_error_rate(case):
    *_, result = run_steps((*case[:2], replace(case[2], design=SamplingDesign(warning="Rows are dependent."))))
    assert not result.summary["is_error_rate_valid"]
    assert "No error rate is guaranteed" in result.messages[0]
    assert result.messages[1] == "Rows are dependent."
    assert "controlled" not in " ".join(result.messages)


def test_unlabeled_data_is_not_applicable(case):
    with pytest.raises(NotApplicable, match="no label"):
        steps.load_labeled_dataset(replace(case[2], label=None), 0)


def test_null_check_fails_on_a_biased_null(case):
    _, null, _ = run_steps(case)
    [spec] = get_step("permutation_null").checks
    assert check_permutation_null(null)[spec.name].passed
    null.family_statistics.histograms.null *= 2
    assert not check_permutation_null(null)[spec.name].passed


@pytest.mark.parametrize("column", ["count", "class_count", "log10_p"])
def test_recount_check_fails_on_a_corrupted_finding(case, column):
    *_, result = run_steps(case)
    [spec] = get_step("significant_patterns").checks
    assert check_significant_patterns(result, case[2])[spec.name].passed
    table = result.discoveries
    table = table.set_column(table.column_names.index(column), column, pc.add(table[column], 1))
    assert not check_significant_patterns(replace(result, discoveries=table), case[2])[spec.name].passed


def test_library_keywords_cover_the_settings_with_equal_defaults():
    for name, field in (PatternSettings.model_fields | SignificanceSettings.model_fields).items():
        assert name == "adjust_for" or find_significant.__kwdefaults__[name] == field.default
