"""Compare the histogram engine and the saved model with MLlib's public estimator and model."""

import numpy as np
import pandas as pd
import pytest
from pyspark.ml import PipelineModel
from pyspark.ml.linalg import Vectors

from sievework import InputError, compare_criteria
from sievework.trees.scores import CRITERIA, FoldScores
from tests.trees.naive import (
    encode_as_numbers,
    evaluate_condition,
    fit_estimator,
    generate_mixed_table,
    list_preorder_class_counts,
    list_preorder_nodes,
)

DEPTH = 4


@pytest.fixture(scope="module", params=[2, 3], ids=["2 classes", "3 weighted classes"])
def case(request):
    frame, label = generate_mixed_table(700, 2 if request.param == 2 else 8)
    label = label.clip(max=request.param - 1)
    return frame, label, compare_criteria(frame, label, depth=DEPTH, folds=3)


@pytest.mark.system
def test_the_depth_curve_equals_refitting_at_each_depth(case, spark):
    frame, label, result = case
    by_fold = result.tables["criterion_by_fold"].to_pandas().set_index(["criterion", "depth", "fold"])
    weights = result.selected_tree.class_weights
    for depth in range(1, DEPTH + 1):
        criterion, fold = CRITERIA[depth % 2], depth % 3
        in_fold = result.folds["fold"].to_numpy() == fold
        model = fit_estimator(spark, frame[~in_fold], label[~in_fold], criterion, depth, weights)
        predictions = [model.predict(Vectors.dense(row)) for row in encode_as_numbers(frame[in_fold]).to_numpy()]
        expected = [np.mean(predictions == label[in_fold]), (model.numNodes + 1) / 2]
        assert by_fold.loc[criterion, depth, fold].tolist() == expected


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_deep_tree_equals_the_estimators_tree_node_for_node(case, spark, criterion, monkeypatch):
    frame, label, _ = case
    monkeypatch.setattr(FoldScores, "select_criterion_and_depth", lambda *_: (criterion, 7))
    result = compare_criteria(frame, label, depth=7)
    selected = result.selected_tree
    model = fit_estimator(spark, frame, label, criterion, 7, selected.class_weights)
    weights = (selected.counts * selected.class_weights)[list_preorder_nodes(selected.tree)]
    assert len(weights) > 50
    assert weights.tolist() == list_preorder_class_counts(model)
    importances = result.importances.set_index("feature")["importance"].reindex(frame.columns, fill_value=0)
    assert importances.tolist() == pytest.approx(model.featureImportances.toArray())


@pytest.mark.system
def test_both_engines_give_the_same_tables(spark):
    frame, label = generate_mixed_table(900, 8)
    options = {"depth": 3, "folds": 2, "max_features": 3}
    result = compare_criteria(frame, label.clip(max=2), **options, engine="mllib", spark=spark)
    expected = compare_criteria(frame, label.clip(max=2), **options)
    assert result.summary == expected.summary | {"engine": "mllib", "metric": "balanced_accuracy"}
    assert result.tables == expected.tables
    assert np.array_equal(result.scores.trained, expected.scores.trained)
    assert min(result.training_seconds.values()) > 0


def test_mllib_rejects_more_categories_than_training_rows(spark):
    with pytest.raises(InputError, match=r"trees\.engine=histogram"):
        compare_criteria({"code": pd.Categorical(list("abcdefghab"))}, [0, 1] * 5, folds=2, engine="mllib", spark=spark)


@pytest.fixture(scope="module", params=[2, 3], ids=["2 classes", "3 weighted classes"])
def edge_case(request):
    """Missing values, timestamps, and more categories than bins, all associated with the label."""
    rng, row_count = np.random.default_rng(1), 3_000
    frame = pd.DataFrame(
        {
            "dose": np.where(rng.random(row_count) < 0.2, np.nan, rng.normal(size=row_count)),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 10**7, row_count), "s"),
            "ward": rng.choice(np.array(["a", "b", "c", None]), row_count),
            "town": np.char.add("t", rng.geometric(0.15, row_count).astype(str)),
        }
    )
    signal = 2 * frame["dose"].isna() + (frame["dose"] > 0.5) + (frame["seen"] > "2020-03-01")
    signal += frame["ward"].isin(["b", None]).astype(int) + frame["town"].isin(["t1", "t3"])
    label, metric = signal % request.param, "accuracy" if request.param == 2 else "balanced_accuracy"
    settings = {"cleaning.calendar_features": False}  # so that every condition names a column of the frame
    return frame, compare_criteria(frame, label, depth=7, bins=12, folds=2, metric=metric, settings=settings), signal


def test_rules_and_saved_model_agree_with_each_other_and_with_a_recount(edge_case, spark, tmp_path):
    frame, result, signal = edge_case
    label = (signal % result.summary["classes"]).astype(str)
    by_rules = pd.Series(None, frame.index, object)
    for rule in result.rules.to_dict("records"):
        matches = np.all([evaluate_condition(frame, condition) for condition in rule["conditions"]], axis=0)
        assert (matches.sum(), (label[matches] == rule["class"]).sum()) == (rule["count"], rule["class_count"])
        by_rules[matches] = rule["class"]
    assert set(result.importances["feature"]) == set(frame)
    result.save_model(tmp_path / "model")
    applied = PipelineModel.load(str(tmp_path / "model")).transform(spark.createDataFrame(frame))
    assert [row[0] for row in applied.select("predicted_class").collect()] == by_rules.tolist()
    with pytest.raises(InputError, match="already exists"):
        result.save_model(tmp_path / "model")


def test_the_outline_agrees_with_a_recount(edge_case):
    frame, result, _ = edge_case

    def list_terminals(node, rows):
        assert len(rows) == node["count"]
        subtrees = [
            list_terminals(child, rows[evaluate_condition(rows, child["condition"])])
            for child in node["children"] or ()
        ]
        return [terminal for branch in subtrees for terminal in branch] or [node["children"]]

    assert None in list_terminals(result.selected_tree.build_outline(1), frame)
    assert list_terminals(result.selected_tree.build_outline(7), frame) == [[]] * len(result.rules)


def test_the_saved_model_escapes_names_and_normalizes_values(spark, tmp_path):
    kind, size = "a.b `c` ${env:HOME} __THIS__", "'; -- 尺寸\\"
    values = ["it's", "${java:os.name}", "Dark Red", "7", "😀\n😀"]
    frame = pd.DataFrame({kind: np.repeat(values, [40, 20, 20, 20, 20]), size: [1.0, 1.0, 1.0, 9.0] * 30})
    label = np.where(frame[size] > 5, "<b>large</b>", frame[kind])
    compare_criteria(frame, label, depth=5, folds=2).save_model(tmp_path / "model")
    cases = [(value, "1", value) for value in values]
    cases += [(" dark  RED", "2", "Dark Red"), ("7.0", None, "7"), ("7", "?", "7"), ("7", "8.5", "<b>large</b>")]
    cases += [(None, "1", "it's"), ("never seen", "NaN", "it's")]
    rows = spark.createDataFrame(cases, [kind, size, "expected"])
    applied = PipelineModel.load(str(tmp_path / "model")).transform(rows).collect()
    assert [row["predicted_class"] for row in applied] == [row["expected"] for row in applied]
