import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pyspark.ml import PipelineModel
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from sievework import InputError, compare_criteria
from sievework.cleaning.api import prepare
from sievework.execution.executor import Executor, distribute_table, to_spark_frame
from sievework.settings.trees import TreeSettings
from sievework.trees import binned_rows, scores, steps
from sievework.trees.charts import draw_comparison_charts
from sievework.trees.histogram import learner
from sievework.trees.scores import CRITERIA, NO_DIFFERENCE
from tests.trees.naive import generate_mixed_table, prepare_with_units


def test_accuracy_is_within_two_points_of_scikit_learn(data):
    table = pd.read_csv(data / "uci/magic04/magic04.data", header=None)
    label = table.pop(10)
    result = compare_criteria(table, label)
    for criterion in CRITERIA:
        peer = DecisionTreeClassifier(criterion=criterion, max_depth=8, random_state=0)
        expected = cross_val_score(peer, table, label, cv=PredefinedSplit(result.folds["fold"])).mean()
        assert result.summary[criterion] == pytest.approx(expected, abs=0.02)


def test_entropy_wins_on_letter_recognition(data):
    table = pd.read_csv(data / "uci/letter-recognition/letter-recognition.data", header=None)
    result = compare_criteria(table.drop(columns=0), table[0])
    assert result.summary["verdict"] == result.summary["chosen_criterion"] == "entropy"
    assert result.findings[0].startswith("Entropy grows the more accurate tree")


def test_feature_selection_does_not_leak_the_test_labels():
    """Feature selection on all rows would score about 70% here."""
    rng = np.random.default_rng(0)
    features, label = rng.integers(0, 2, (120, 2_000)), np.arange(120) % 2
    result = compare_criteria(features, label, depth=4, max_features=8)
    assert max(result.summary[criterion] for criterion in CRITERIA) < 0.6
    assert (result.summary["verdict"], result.summary["beats_majority"]) == (NO_DIFFERENCE, False)
    assert "the 8 of 2,000 features" in result.notes[0]


def serialize_result(result):
    tables = {name: table.to_pylist() for name, table in result.tables.items()}
    return json.dumps([result.summary, tables, result.folds["fold"].tolist()], allow_nan=False)


OPTIONS = {"depth": 3, "folds": 3, "max_features": 3}


@pytest.mark.system
def test_a_new_process_gives_the_same_results_without_a_jvm():
    script = (
        "from tests.trees.test_comparison import *; import pyspark;"
        "from sievework.trees.checks import check_criterion_comparison;"
        "result = compare_criteria(*generate_mixed_table(2_000, 3), **OPTIONS, seed=7); result.present();"
        "check_criterion_comparison(result, prepare(*generate_mixed_table(2_000, 3)));"
        "assert pyspark.SparkContext._gateway is None; print(serialize_result(result))"
    )
    other = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=Path(__file__).parents[2])
    expected = compare_criteria(*generate_mixed_table(2_000, 3), **OPTIONS, seed=7)
    assert other.stdout.decode().strip() == serialize_result(expected), other.stderr.decode()


@pytest.mark.parametrize(("max_collected_bytes", "has_units"), [(0, False), (0, True), (10**6, False)])
def test_distributed_rows_give_the_same_results(spark, monkeypatch, max_collected_bytes, has_units):
    frame, label = generate_mixed_table(2_000, 8)
    label = label.clip(max=2)
    dataset = prepare_with_units(frame, label, np.arange(2_000) % 301) if has_units else prepare(frame, label)
    expected = steps.compare_split_criteria(dataset, TreeSettings(**OPTIONS), 7, Executor())
    monkeypatch.setattr(steps, "collect_small_dataset", lambda dataset: dataset)
    monkeypatch.setattr(binned_rows, "MAX_COLLECTED_BYTES", max_collected_bytes)
    monkeypatch.setattr(learner, "MAX_COUNTS_PER_PASS", 3_000)
    rows = distribute_table(dataset.rows, spark)
    dataset = replace(dataset, rows=to_spark_frame(rows).repartition(3) if has_units else rows)
    result = steps.compare_split_criteria(dataset, TreeSettings(**OPTIONS), 7, Executor.from_spark(spark))
    assert serialize_result(result) == serialize_result(expected)
    assert np.array_equal(result.scores.trained, expected.scores.trained)


def test_subsamples_grow_to_the_full_comparison():
    result = compare_criteria(*generate_mixed_table(300, 3), depth=2, folds=3, subsamples=4, seed=8)
    curve = result.tables["criterion_by_size"].to_pandas()
    assert curve["fraction"].tolist() == [0.25, 0.5, 1]
    assert curve["rows"].tolist() == pytest.approx([50, 100, 200], rel=0.3)
    assert curve["entropy"].iloc[-1] == result.summary["entropy"]
    assert result.summary["gain_per_doubling"] == pytest.approx(np.diff(curve["difference"]).mean())
    assert "Training rows" in draw_comparison_charts(result.tables, result.summary)["tree_size_curve"]
    assert "were skipped" in result.notes[0]


def test_a_thousand_categories_many_classes_and_a_tiny_class_complete():
    label = np.append(np.repeat(np.arange(149), 14), [149, 149])
    features = pd.DataFrame({"code": [f"c{row % 1_000}" for row in range(len(label))], "size": label + 0.5})
    result = compare_criteria(features, np.char.add("k", label.astype(str)), depth=3)
    assert result.summary["classes"] == 150
    # Each of 8 leaves predicts a class that has 12 of its 14 rows in training, and so 2 in the fold.
    assert result.summary["entropy"] == pytest.approx(8 * 2 / (len(label) / 5), abs=0.001)
    assert "in code: all but the 31 commonest were pooled" in result.notes[0]
    assert "in class k149:" in result.notes[1]
    assert result.table.notna().all(axis=None)


def test_too_many_counts_per_node_raise_an_input_error():
    features = np.random.default_rng(0).normal(size=(2_000, 40))
    with pytest.raises(InputError, match=r"Lower trees\.max_features"):
        compare_criteria(features, [f"k{row % 1_000}" for row in range(2_000)], bins=1_024, max_features=40)


def test_too_many_nodes_raise_an_input_error(monkeypatch):
    monkeypatch.setattr(learner, "MAX_NODES", 100)
    with pytest.raises(InputError, match=r"more than 100 nodes\. Lower trees\.depth"):
        compare_criteria(*generate_mixed_table(1_000, 3), depth=30)


def test_the_selected_depth_is_limited_by_the_size_of_the_saved_model(monkeypatch):
    monkeypatch.setattr(scores, "MAX_SELECTED_COUNTS", 8 * 8)
    result = compare_criteria({"x": np.arange(400) % 8}, np.arange(400) % 8, depth=3)
    assert result.summary["chosen_depth"] == 2
    assert "selected among depths 1 to 2" in result.notes[0]


def test_imbalanced_classes_are_weighted_and_compared_by_balanced_accuracy(data):
    table = pd.read_csv(data / "uci/bank-marketing/bank-full.csv", sep=";")
    label = table.pop("y")
    result, unweighted = (compare_criteria(table, label, metric=metric) for metric in ("auto", "accuracy"))
    summary, confusion = result.summary, result.confusion_matrix
    assert (summary["metric"], summary["beats_majority"]) == ("balanced_accuracy", True)
    assert summary["chosen_recall"]["yes"] > 0.75 > 0.5 > unweighted.summary["chosen_recall"]["yes"]
    assert summary["chosen_accuracy"] < summary["majority_accuracy"]
    assert summary["gini"] == result.table.set_index(["criterion", "depth"]).loc[("gini", 8), "accuracy"]
    assert summary["difference"] == pytest.approx(
        summary["entropy_balanced_accuracy"] - summary["gini_balanced_accuracy"]
    )
    assert confusion.sum(axis=1).to_dict() == label.value_counts().to_dict()
    assert summary["chosen_balanced_accuracy"] == pytest.approx(result.class_scores["recall"].mean())
    assert f"{confusion.loc['yes', 'yes'] / 5_289:.1%} for yes" in " ".join(result.findings)
    assert result.rules["count"].sum() == len(label)
    assert result.rules.query("`class` == 'yes'")["confidence"].min() < 0.5


def test_a_tree_without_a_split_still_has_a_rule_and_a_model(spark, tmp_path):
    result = compare_criteria({"x": [0, 1] * 20}, ["a"] * 36 + ["b"] * 4, depth=30, folds=2)
    assert (result.rules["class"].tolist(), len(result.importances)) == (["a"], 0)
    assert list(draw_comparison_charts(result.tables, result.summary)) == ["tree_depth_curve"]
    result.save_model(tmp_path / "model")
    assert PipelineModel.load(str(tmp_path / "model")).transform(spark.range(1)).first()["predicted_class"] == "a"


@pytest.mark.parametrize(
    ("features", "labels", "options", "message"),
    [
        (np.ones((20, 3)), [0, 1] * 10, {}, "constant"),
        (np.full((20, 3), np.nan), [0, 1] * 10, {}, "empty"),
        (np.eye(20), [0] * 20, {}, "single class"),
        (np.eye(20), None, {}, "need a label"),
        (np.eye(6), [0, 1] * 3, {}, "at least 10 rows, and there are 6"),
        (np.eye(20), [0, 1] * 10, {"depth": 31}, "depth.*30"),
        (np.eye(20), [0, 1] * 10, {"folds": 1}, "folds.*2"),
        (np.eye(20), [0, 1] * 10, {"metric": "f1"}, "metric.*balanced_accuracy"),
        (np.eye(20), [0, 1] * 10, {"seed": -1}, "seed"),
    ],
)
def test_bad_input_gets_a_clear_message(features, labels, options, message):
    with pytest.raises(InputError, match=message):
        compare_criteria(features, labels, **options)
