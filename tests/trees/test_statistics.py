import json

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from sievework.trees.charts import draw_study_chart
from sievework.trees.scores import (
    NO_DIFFERENCE,
    FoldScores,
    SelectedScores,
    get_criterion_verdict,
    run_corrected_t_test,
    select_metric,
)
from sievework.trees.study import run_criterion_study


def test_the_corrected_test_widens_the_paired_t_test():
    differences = np.array([0.02, 0.01, 0.035, -0.005, 0.02])
    error = stats.sem(differences) * np.sqrt(1 + 5 * 200 / 800)
    result = run_corrected_t_test(differences, 1_000, 0.1)
    assert result.p_value == pytest.approx(2 * stats.t.sf(0.016 / error, 4))
    assert (result.low, result.high) == pytest.approx(stats.t.interval(0.9, 4, 0.016, error))


@pytest.mark.parametrize(
    ("difference", "expected"), [(0, NO_DIFFERENCE), (1 / 30, NO_DIFFERENCE), (0.5, "entropy"), (-1, "gini")]
)
def test_identical_differences_use_the_binomial_variance(difference, expected):
    result = run_corrected_t_test(np.full(5, difference), 150, 0.05)
    assert get_criterion_verdict(result.mean, result.p_value, 0.05) == expected
    assert result.low < result.high


@pytest.mark.parametrize("predicted_class_count", [1, 3, 4])
def test_measures_agree_with_scikit_learn(predicted_class_count):
    rng = np.random.default_rng(0)
    actual = rng.choice(4, 300, p=[0.5, 0.3, 0.18, 0.02])
    predictions = np.where(rng.random(300) < 0.6, actual, rng.integers(0, 4, 300)) % predicted_class_count
    tested, predicted, correct = (
        np.bincount(labels, minlength=4)[None] for labels in (actual, predictions, predictions[predictions == actual])
    )
    pooled = FoldScores(
        tested, tested, predicted[None, None], correct[None, None], np.ones(1), np.ones(1)
    ).compute_pooled_metrics()
    assert {name: value.item() for name, value in pooled.items()} == pytest.approx(
        {
            "balanced_accuracy": metrics.balanced_accuracy_score(actual, predictions),
            "macro_f1": metrics.f1_score(actual, predictions, average="macro"),
            "mcc": metrics.matthews_corrcoef(actual, predictions),
        }
    )


def test_fold_scores_average_to_the_pooled_balanced_accuracy():
    def compute_scores(tested, correct):
        counts = np.array(correct)[None, None]
        return FoldScores(np.array(tested), np.array(tested), counts, counts, np.ones(1), np.ones(1)).balanced_accuracy[
            0, 0
        ]

    assert compute_scores([[10, 2], [10, 2]], [[9, 1], [6, 2]]) == pytest.approx([0.7, 0.8])
    assert compute_scores([[10, 4], [30, 0]], [[9, 1], [21, 0]]).mean() == pytest.approx((30 / 40 + 1 / 4) / 2)


def create_selected_scores(actual, predictions, cluster):
    tested, correct = np.zeros((2, cluster.max() + 1, 2), int)
    np.add.at(tested, (cluster, actual), 1)
    np.add.at(correct, (cluster, actual), actual == predictions)
    return SelectedScores(metrics.confusion_matrix(actual, predictions), tested, correct)


def test_the_baseline_test_of_rows_is_the_sign_test():
    actual, predictions = np.repeat([0, 0, 1, 1], [50, 10, 18, 22]), np.repeat([0, 1, 0, 1], [50, 10, 18, 22])
    p_value = create_selected_scores(actual, predictions, np.zeros(100, int)).compute_baseline_p_value("accuracy")
    assert p_value == pytest.approx(stats.binomtest(22, 32, alternative="greater").pvalue)


def test_a_few_correct_units_of_a_rare_class_are_weak_evidence():
    """The observed variance alone would give a p-value far below the exact one."""
    actual, predictions = np.repeat([0, 0, 1], [24, 44, 12]), np.repeat([0, 1, 1], [24, 44, 12])
    scores = create_selected_scores(actual, predictions, np.arange(80))
    expected = stats.fisher_exact(scores.confusion, alternative="greater").pvalue
    assert scores.compute_baseline_p_value("balanced_accuracy") == pytest.approx(expected, rel=0.3)


def test_copies_within_a_cluster_add_no_evidence():
    actual, predictions = np.repeat([0, 0, 1, 1], [70, 20, 5, 5]), np.repeat([0, 1, 0, 1], [70, 20, 5, 5])
    rows = create_selected_scores(actual, predictions, np.zeros(100, int))
    copies = create_selected_scores(*(array.repeat(9) for array in (actual, predictions, np.arange(100))))
    p_value = rows.compute_baseline_p_value("balanced_accuracy")
    assert 0.01 < p_value < 0.1
    assert copies.compute_baseline_p_value("balanced_accuracy") == pytest.approx(p_value, rel=0.05)


@pytest.mark.parametrize(
    ("class_counts", "expected"),
    [([80, 20], "accuracy"), ([81, 20], "balanced_accuracy"), ([50, 50, 4], "accuracy"), ([4, 4, 4], "accuracy")],
)
def test_the_automatic_metric_follows_the_class_ratio(class_counts, expected):
    assert select_metric(class_counts, 5) == expected


def run_study(gains, rows=None, classes=None, slope=None):
    count = len(gains)
    sizes = zip(gains, rows or [100] * count, classes or [2] * count, strict=True)
    return run_criterion_study(
        {
            f"set {index:02}": {
                "difference": gain,
                "rows": row_count,
                "classes": class_count,
                "verdict": NO_DIFFERENCE,
                "gain_per_doubling": slope and slope * (index + 1),
            }
            for index, (gain, row_count, class_count) in enumerate(sizes)
        }
    )


GAINS = [0.001 * step for step in range(1, 9)]
ASCENDING, SHUFFLED = [2, 3, 4, 5, 6, 7, 8, 9], [500, 100, 800, 300, 600, 200, 700, 400]


def test_the_study_supports_the_claim_when_the_gain_follows_the_rows():
    result = run_study(GAINS, rows=ASCENDING)
    assert (result.summary["verdict"], result.summary["p_value"]) == ("entropy", 2 / 2**8)
    assert result.messages[-1].startswith("These results support")
    assert "Rows of the data set" in draw_study_chart(result.table)


def test_the_study_rejects_the_claim_when_the_gain_follows_the_classes():
    result = run_study(GAINS, rows=SHUFFLED, classes=ASCENDING)
    assert result.summary["classes_spearman"] == pytest.approx(1)
    assert result.messages[-1].startswith("These results do not support")


@pytest.mark.parametrize(("slope", "prefix"), [(0.01, "These results support"), (-0.01, "These results do not")])
def test_subsample_curves_test_the_claim_within_data_sets(slope, prefix):
    assert run_study(GAINS, rows=SHUFFLED, slope=slope).messages[-1].startswith(prefix)


def test_one_outlier_does_not_reverse_the_verdict():
    assert run_study([-0.001 * step for step in range(1, 15)] + [0.5]).summary["verdict"] == "gini"


@pytest.mark.parametrize("gains", [[], [0.1], [0.1] * 5, [0.0] * 8])
def test_a_study_without_evidence_says_so_in_strict_json(gains):
    result = run_study(gains)
    assert json.loads(json.dumps(result.summary, allow_nan=False))["verdict"] == NO_DIFFERENCE
    assert result.messages
