import json
import pickle
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from sievework.complexity.api import measure_complexity
from sievework.complexity.measures.stratified_sample import StratifiedSample
from sievework.complexity.study.charts import draw_study_charts
from sievework.complexity.study.classifier_cache import get_classifier_scores
from sievework.complexity.study.classifiers import score_classifiers
from sievework.complexity.study.correlation import correlate_measures
from sievework.complexity.study.eligibility import find_ineligible_datasets
from sievework.errors import NotApplicable


@pytest.fixture(scope="module")
def results():
    noise, labels = np.random.default_rng(0).normal(size=(120, 2)), np.arange(120) % 2
    return {f"gap {gap}": measure_complexity(noise + gap * labels[:, None], labels) for gap in (0, 0.5, 1, 2, 4)}


@pytest.fixture(scope="module")
def samples(results):
    return {name: result.samples.proportional for name, result in results.items()}


@pytest.fixture(scope="module")
def scores(samples):
    return {name: score_classifiers(sample) for name, sample in samples.items()}


@pytest.fixture(scope="module")
def study(results, scores):
    return correlate_measures({name: result.summary | result.baselines for name, result in results.items()}, scores)


def test_scores_match_scikit_learns_own_cross_validation(samples, scores):
    sample = samples["gap 1"]
    labels = sample.labels
    probabilities = cross_val_predict(
        GaussianNB(), sample.points, labels, cv=PredefinedSplit(sample.folds.test_fold), method="predict_proba"
    )
    predicted, actual = probabilities.argmax(axis=1), scores["gap 1"]["naive_bayes"]
    assert actual["kappa"] == pytest.approx(cohen_kappa_score(labels, predicted))
    assert actual["auc"] == pytest.approx(roc_auc_score(labels, probabilities[:, 1]))
    assert actual["g_mean"] == pytest.approx(
        np.sqrt(predicted[labels == 1].mean() * (1 - predicted[labels == 0].mean()))
    )


def test_a_class_of_one_row_does_not_zero_the_scores(samples):
    sample = samples["gap 4"]
    scores = score_classifiers(StratifiedSample(sample.points, np.append(0, sample.labels[1:] + 1)))
    assert min(score for by_metric in scores.values() for score in by_metric.values()) > 0.9


def test_scores_are_finite_with_constant_training_rows():
    scores = score_classifiers(StratifiedSample(np.eye(20)[:, :1], np.arange(20) % 2))
    assert np.isfinite([list(by_metric.values()) for by_metric in scores.values()]).all()


def test_r_and_its_interval(study, results, scores):
    overlaps = [result.summary["overlap"] for result in results.values()]
    r = np.corrcoef(overlaps, [np.mean([by_metric["mcc"] for by_metric in scores[name].values()]) for name in results])[
        0, 1
    ]
    row = study.with_scores.set_index(["measure", "classifier", "metric"]).loc["overlap", "panel", "mcc"]
    assert r < -0.9
    assert [row["low"], row["r"], row["high"]] == pytest.approx(
        np.tanh(np.arctanh(r) + np.array([-1, 0, 1]) * 1.3859038)
    )
    assert "Across 5 data sets" in study.messages[0]


def test_a_constant_measure_has_a_note_in_place_of_r(study):
    rows = study.with_scores.query("measure == 'imbalance_ratio'")
    assert set(rows["note"]) == {"the same in every data set"}
    assert "imbalance_ratio" not in json.dumps(study.summary, allow_nan=False)


def test_each_plot_names_the_measures(study):
    assert ["ONB_avg" in ElementTree.fromstring(svg).itertext() for svg in draw_study_charts(study).values()] == [
        True
    ] * 3


def test_the_study_needs_three_data_sets_that_can_be_scored():
    counts = {"a": [5, 5], "b": [9, 9, 1], "tiny class": [90, 4], "many classes": [5] * 101}
    with pytest.raises(NotApplicable, match=r"at least 3 .* has 2"):
        find_ineligible_datasets(counts)
    assert find_ineligible_datasets(counts | {"c": [7, 7]}).keys() == {"tiny class", "many classes"}


def test_only_changed_samples_are_fitted_again(samples, scores, spark, tmp_path, caplog):
    assert get_classifier_scores(samples.items(), tmp_path, lambda: spark) == scores
    copies = pickle.loads(pickle.dumps(samples))
    assert get_classifier_scores(copies.items(), tmp_path, lambda: pytest.fail("Spark was started")) == scores
    copies["gap 4"] = replace(copies["gap 4"], labels=np.arange(120) % 2)
    with caplog.at_level("INFO", "sievework.complexity.study.classifier_cache"):
        assert get_classifier_scores(copies.items(), tmp_path, lambda: None)["gap 4"]["knn"]["kappa"] < 0.5
    assert caplog.messages[-1] == "Fitting the classifiers on gap 4"
