"""Monitoring across real runs, and `sievework evaluate`."""

import shutil

import numpy as np
import pandas as pd

from sievework import load_results
from tests.findings.churn import generate_customers
from tests.support.cli import invoke_cli


def test_an_alarm_outlasts_failed_and_partial_runs_until_the_data_set_is_removed(deployment, spark, tmp_path):
    home = deployment.home
    rng = np.random.default_rng(0)
    earlier = generate_customers(rng, 2000)
    removed = generate_customers(rng, 1500, effect=0)
    source = tmp_path / "churn.csv"

    def run(*options, only="findings"):
        return invoke_cli(home.root, "run", source, "--label", "churn", "--only", only, *options)

    def evaluate(frame, *options, **format_options):
        frame.to_csv(tmp_path / "new.csv", index=False, **format_options)
        return invoke_cli(home.root, "evaluate", "churn", tmp_path / "new.csv", *options)

    earlier.to_csv(source, index=False)
    first = run()
    assert first.checks["no_finding_is_gone"].passed
    assert first.table("finding_changes").empty
    evidence = load_results("churn", home.root).evaluate_findings(removed)["evidence"][0]
    for command in (
        evaluate(removed.iloc[:, ::-1], sep=";", decimal=","),
        evaluate(removed, "--label", "last", header=False),
        evaluate(removed.rename(columns={"churn": "left"}), "--label", "left"),
    ):
        assert command.output.startswith("gone "), command.output
        assert evidence in command.output
    unlabeled = evaluate(removed.drop(columns="churn"))
    assert unlabeled.status == 2
    assert "no column 'churn'" in unlabeled.output

    pd.concat([earlier, removed]).to_csv(source, index=False)
    assert run(only="clean").status == 0
    assert run("--set", "positive_class=unknown").status == 2
    shutil.rmtree(home.work / "store")
    alarm = run()
    assert alarm.status == 0
    assert not alarm.checks["no_finding_is_gone"].passed
    assert evidence in alarm.output
    assert alarm.summary["significance"]["changes"]["headline"] in (home.results / "index.html").read_text()
    assert alarm.summary["significance"]["changes"]["new_rows"] == len(removed)
    assert evidence in load_results("churn", home.root).render_page("report.html")
    expected = alarm.table("finding_changes")
    assert not run().checks["no_finding_is_gone"].passed

    changed = run("--set", "significance.alpha=0.01")
    assert changed.checks["no_finding_is_gone"].passed
    pd.testing.assert_frame_equal(changed.table("finding_changes"), expected)
    assert invoke_cli(home.root, "remove", "churn").status == 0
    assert not home.get_history_file("churn").exists()
