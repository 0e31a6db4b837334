import pandas as pd

from sievework.complexity.api import measure_complexity


def test_the_pipeline_agrees_with_the_library(run_pipeline, data, read_keel):
    run = run_pipeline(data / "keel" / "pima.dat", "--only", "complexity")
    expected = measure_complexity(*read_keel("pima"))
    assert run.status == 0, run.output
    assert run.summary["complexity"] == expected.summary | expected.baselines
    pd.testing.assert_frame_equal(run.table("complexity_scores"), expected.table)
    assert run.checks["scores_are_in_range"].passed
    assert run.checks["every_row_is_sorted_once"].passed
    assert expected.findings[0] in " ".join(run.output.split())
