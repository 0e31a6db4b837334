import numpy as np
import pandas as pd
from pyspark.ml import PipelineModel


def test_a_run_publishes_the_comparison_and_a_model_that_reads_the_users_file(run_pipeline, spark, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "sold on": np.datetime64("2021-01-01") + rng.integers(0, 30, 400),
            "shop.kind": rng.choice(["Kiosk", "market", "?"], 400),
        }
    )
    table["class"] = np.where((table["sold on"] > "2021-01-10") & (table["shop.kind"] != "?"), "busy", "quiet")
    table.to_csv(tmp_path / "sales.csv", index=False)
    run = run_pipeline(
        tmp_path / "sales.csv", "--only", "trees", "--set", "trees.depth=3", "--set", "dependence.time_column=none"
    )

    assert {key: run.summary["trees"][key] for key in ("gini", "entropy", "p_value", "verdict")} == {
        "gini": 1,
        "entropy": 1,
        "p_value": 1,
        "verdict": "no difference found",
    }
    assert len(run.table("criterion_comparison")) == 2 * 3
    assert (run.table("criterion_timing")["seconds"] > 0).all()
    assert set(run.table("tree_rules")["conditions"][0]) == {"sold on > 2021-01-10", "shop.kind ≠ (missing)"}
    assert run.checks["folds_are_disjoint_and_complete"].passed
    assert run.checks["tree_beats_majority_class"].passed
    rows = spark.read.csv(str(tmp_path / "sales.csv"), header=True)
    applied = PipelineModel.load(str(run.directory / "tree_model")).transform(rows)
    assert [row["predicted_class"] for row in applied.collect()] == table["class"].tolist()


def test_a_tree_on_noise_is_a_warning_and_not_a_failure(run_pipeline, tmp_path):
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.integers(0, 2, (200, 4)), columns=["a", "b", "c", "class"]).to_csv(
        tmp_path / "noise.csv", index=False
    )
    run = run_pipeline(tmp_path / "noise.csv", "--only", "trees", "--set", "trees.depth=2")
    assert run.status == 0
    assert not run.checks["tree_beats_majority_class"].passed
    assert "not significantly better" in run.checks["tree_beats_majority_class"].description
