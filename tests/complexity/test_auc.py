import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from sievework.complexity.api import measure_complexity
from sievework.complexity.measures.auc import AucEstimate, _compute_auc
from sievework.complexity.measures.stratified_sample import StratifiedSample
from sievework.complexity.steps import score_complexity
from sievework.complexity.verdict import choose_verdict
from sievework.settings.complexity import ComplexitySettings
from tests.trees.naive import prepare_with_units


@pytest.mark.parametrize("seed", range(3))
def test_the_weighted_auc_matches_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    is_positive, weights = rng.random(200) < 0.3, rng.random(200)
    scores = (rng.normal(size=200) + is_positive).round()
    expected = roc_auc_score(is_positive, scores, sample_weight=weights)
    assert _compute_auc(scores, is_positive, weights, np.zeros(200, int)) == pytest.approx(expected)


@pytest.mark.parametrize("minority_fraction", [0.5, 0.01])
def test_the_auc_of_two_gaussians(minority_fraction):
    labels = np.arange(20_000) < minority_fraction * 20_000
    features = np.random.default_rng(0).normal(size=(20_000, 3)) + np.outer(labels, [2, 0, 0])
    summary = measure_complexity(features, labels).summary
    assert summary["auc"] == pytest.approx(0.921, abs=0.03)
    assert summary["verdict"] == "moderate overlap"


def test_screening_finds_no_signal_in_wide_noise_and_keeps_a_real_one():
    features, labels = np.random.default_rng(0).normal(size=(300, 600)), np.arange(300) % 2
    summary = measure_complexity(features, labels).summary
    assert summary["auc"] == pytest.approx(0.5, abs=0.09)
    assert "48 most relevant of 600 columns" in summary["notes"][0]
    features[:, 555] += 8 * labels
    assert measure_complexity(features, labels).summary["auc"] > 0.99


def test_many_classes_are_sampled():
    labels = np.arange(6_000) % 300
    features = np.random.default_rng(0).normal(size=(6_000, 2)) + 10 * np.column_stack(np.divmod(labels, 20))
    summary = measure_complexity(features, labels).summary
    assert summary["auc"] > 0.95
    assert summary["notes"][0] == "The AUC averages 10 random classes of the 300."


def test_the_auc_ignores_row_order(generate_mixed_data):
    frame, labels = generate_mixed_data(900)
    forward, backward = (measure_complexity(frame[::step], labels[::step], sample_rows=300) for step in (1, -1))
    assert forward.summary == backward.summary


def test_overlap_is_available_without_scikit_learn(generate_mixed_data, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.ensemble", None)
    result = measure_complexity(*generate_mixed_data(100))
    assert result.overlap == result.scores["overlap"] == result.table["overlap"][0]
    with pytest.raises(ImportError):
        result.present()


def test_the_verdict_follows_the_better_evidence(data):
    frame = pd.read_csv(data / "uci" / "tic-tac-toe" / "tic-tac-toe.data", header=None)
    result = measure_complexity(frame.iloc[:, :-1], frame.iloc[:, -1])
    assert result.overlap > 0.1
    assert result.summary["verdict"] == "separable"
    assert result.findings[1].startswith("The verdict follows the AUC")


@pytest.mark.parametrize(
    ("overlap", "auc", "row_count", "expected", "explanation"),
    [
        (0.05, 0.7, 200, "separable", ""),
        (0.8, 0.96, 200, "little overlap", "follows the AUC"),
        (0.6, 0.85, 200, "moderate overlap", ""),
        (0.6, 0.85, 16, "too few units to tell", "not significantly better than chance on 16 independent rows"),
        (0.7, 0.5, 16, "too few units to tell", "These values"),
        (1.0, 0.7, 16, "too few units to tell", "These values"),
        (0.71, 0.69, 16, "close to chance", "ignores a value"),
        (0.0, None, 12, "separable", ""),
    ],
)
def test_the_verdict_counts_only_significant_evidence(overlap, auc, row_count, expected, explanation):
    sample = StratifiedSample(np.zeros((row_count, 1)), np.arange(row_count) % 2)
    verdict = choose_verdict(overlap, AucEstimate(auc, np.arange(2), []), sample)
    assert verdict.text == expected
    assert [explanation in sentence for sentence in verdict.explanations] == [True] * bool(explanation)


def test_repeated_subjects_with_a_noise_label_are_close_to_chance():
    rng, units = np.random.default_rng(0), np.repeat(np.arange(200), 8)
    features, labels = rng.normal(size=(200, 5))[units] + 0.05 * rng.normal(size=(1_600, 5)), units % 2
    assert measure_complexity(features, labels).summary["verdict"] == "separable"
    result = score_complexity(prepare_with_units(features, labels, units), ComplexitySettings(), 0)
    assert result.summary["verdict"] == "close to chance"
    assert result.summary["auc"] < 0.6
    assert result.baselines["n3"] > 0.35
    assert "hold out whole groups" in result.findings[-1]


def test_an_effect_within_subjects_is_found(spark, monkeypatch):
    units, labels = np.repeat(np.arange(60), 10), np.tile([0, 1, 1, 0, 2, 2, 0, 1, 2, 2], 60)
    labels[::20] = 1
    features = np.random.default_rng(0).normal(size=(600, 2)) + 6 * labels[:, None]
    dataset, settings = prepare_with_units(features, labels, units), ComplexitySettings(sample_rows=300)
    result = score_complexity(dataset, settings, 0)
    assert result.summary["auc"] > 0.99
    assert not result.table.isna().any(axis=None)
    monkeypatch.setattr("sievework.complexity.steps.collect_small_dataset", lambda dataset: dataset)
    distributed = replace(dataset, rows=spark.createDataFrame(dataset.rows).repartition(3))
    assert score_complexity(distributed, settings, 0).summary == result.summary
