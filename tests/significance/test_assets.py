import numpy as np
import pytest

from sievework import find_significant, load_results


@pytest.fixture(scope="module")
def source(data):
    return data / "transactions/tictactoe/tictactoe.derived.dat"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


def test_assets_equal_the_library_and_a_new_alpha_reuses_the_null(run_pipeline, source, home):
    options = "--only", "significance", "--set", "patterns.min_count=10", "--set", "patterns.tolerance=0"
    run = run_pipeline(source, *options, home=home)
    assert run.status == 0, run.output
    summary, table, versions = run.summary["significance"], run.table("significant_patterns"), run.summary["provenance"]
    assert summary["tested"] == 10_717
    assert [summary["by_method"][method] for method in ("bh", "by", "holm", "bonferroni")] == [2580, 1038, 410, 410]
    assert sum(summary["by_class"].values()) == summary["discoveries"] == len(table)
    assert run.checks["null_matches_hypergeometric_expectation"].passed
    assert run.checks["discoveries_match_a_recount"].passed
    assert run.checks["findings_match_a_recount"].passed
    findings, baskets = run.table("leading_findings"), [line.split() for line in source.read_text().splitlines()]
    assert findings.sentence[0] in run.output
    assert load_results(run.directory.name, home).match_findings(baskets).sum().tolist() == findings["count"].tolist()
    assert run.table("work_plan").groupby("plan").patterns.sum().tolist() == [10_717, 10_717]
    assert all((run.directory / f"{chart}.svg").exists() for chart in ("p_values", "work_plan", "task_times"))

    in_process = find_significant(source, source.with_suffix(".labels"), min_count=10, tolerance=0)
    assert in_process.summary.items() <= summary.items()
    assert np.array_equal(in_process.table.q_value, table.q_value)

    rerun = run_pipeline(source, *options, "--set", "significance.alpha=0.01", home=home)
    before, after = versions["data_versions"], rerun.summary["provenance"]["data_versions"]
    changed = {asset for asset in before if before[asset] != after[asset]}
    assert changed == {"significant_patterns", "leading_findings", "finding_changes", "contrast_findings"}
    assert 0 < rerun.summary["significance"]["discoveries"] < summary["discoveries"]
