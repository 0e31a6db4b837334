"""The real web server and daemon, driven from a real browser."""

import json
import re
import signal

import dagster as dg
import numpy as np
import pytest
from playwright.sync_api import expect

from pipelines.deployment import Deployment
from pipelines.instance import open_instance
from sievework.report.snapshot import read_summary
from tests.findings.churn import generate_customers
from tests.support.pipeline import (
    find_free_port,
    is_alive,
    is_listening,
    list_descendants,
    start_cli,
    wait_until,
    write_table,
)

pytestmark = pytest.mark.system
expect.set_options(timeout=180_000)


@pytest.fixture(scope="module")
def deployment(tmp_path_factory):
    return Deployment.from_environment(tmp_path_factory.mktemp("ui") / "home").prepare()


@pytest.fixture(scope="module")
def instance(deployment):
    with open_instance(deployment) as opened:
        yield opened


@pytest.fixture(scope="module")
def page(browser, deployment, instance):
    port = find_free_port()
    with (deployment.home.root / "ui.log").open("w") as log:
        server = start_cli(deployment.home.root, "ui", "--port", port, output=log)
    try:
        wait_until(lambda: is_listening(port))
        page = browser.new_page(base_url=f"http://127.0.0.1:{port}", viewport={"width": 1600, "height": 1000})
        page.set_default_timeout(180_000)
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        yield page
        page.close()
    finally:
        started = list_descendants(server.pid)
        server.send_signal(signal.SIGTERM)
        server.wait()
        wait_until(lambda: not any(map(is_alive, started)), timeout=120)


def wait_for_runs(page, instance, count, **filters):
    def get_runs():
        return instance.get_runs(dg.RunsFilter(**filters))

    wait_until(lambda: len(get_runs()) >= count)
    page.goto("about:blank")  # a page of the UI polls the server, which slows the runs
    wait_until(lambda: all(run.is_finished for run in get_runs()), timeout=400)
    return get_runs()


def test_add_analyse_backfill_and_read_the_findings(page, deployment, instance, tmp_path):
    home = deployment.home
    write_table(tmp_path / "fruit.csv")

    page.goto("/locations/sievework/jobs/add_dataset/playground")
    expect(page.locator(".CodeMirror")).to_contain_text("source")
    config = {"ops": {"register": {"config": {"source": str(tmp_path / "fruit.csv"), "label": "outcome"}}}}
    page.locator(".CodeMirror").evaluate("(editor, text) => editor.CodeMirror.setValue(text)", json.dumps(config))
    page.get_by_role("button", name="Launch Run").click()
    (analysis,) = wait_for_runs(page, instance, 1, tags={"dagster/partition": "fruit"})
    assert analysis.is_success
    assert (home.results / "fruit" / "report.html").exists()

    page.goto("/assets/leading_findings?view=partitions&partition=fruit")
    expect(page.get_by_text("colour = red and shape = round").first).to_be_visible()
    page.goto("/assets/clean_dataset?view=checks&checkDetail=every_row_is_accounted_for")
    expect(page.get_by_text("This is a blocking asset check")).to_be_visible()
    expect(page.get_by_text("Of 400 rows read").first).to_be_visible()
    page.goto("/assets/dataset_report?view=partitions&partition=fruit")
    with page.expect_popup() as popup:
        page.get_by_role("link", name="/results/fruit/report.html").first.click()
    expect(popup.value.get_by_role("heading", name="fruit", exact=True)).to_be_visible()
    popup.value.close()
    (home.datasets / "no-label.yaml").write_text(f"source: {tmp_path / 'fruit.csv'}\n")
    page.goto(f"/runs/{analysis.run_id}")
    expect(page.get_by_text("Success").first).to_be_visible()
    page.goto("/asset-groups")
    expect(page.get_by_text("significance").first).to_be_visible()

    (refused,) = wait_for_runs(page, instance, 1, tags={"dagster/partition": "no-label"})
    page.goto(f"/runs/{refused.run_id}?logs=type%3ASTEP_FAILURE")
    expect(page.get_by_text("label: NAME").first).to_be_visible()

    page.goto("/assets/raw_dataset")
    page.get_by_role("button", name="Materialize…").click()
    page.get_by_role("dialog").get_by_text("All", exact=True).click()
    page.get_by_role("button", name=re.compile("Launch.*backfill", re.IGNORECASE)).click()
    (backfill,) = wait_until(instance.get_backfills)
    runs = wait_for_runs(page, instance, 2, tags={"dagster/backfill": backfill.backfill_id})
    assert {run.tags["dagster/partition"]: run.is_success for run in runs} == {"fruit": True, "no-label": False}


def test_a_changed_setting_shows_as_unsynced_and_a_partial_run_is_published(page, deployment, instance):
    page.goto("/locations/sievework/sensors/new_data")
    page.get_by_role("switch").or_(page.get_by_role("checkbox")).first.dispatch_event("click")
    wait_until(lambda: any(not state.is_running for state in instance.all_instigator_state()))
    with (deployment.home.datasets / "fruit.yaml").open("a") as file:
        file.write("trees: {depth: 2}\n")
    page.goto("/locations/sievework/asset-groups/trees/lineage")
    expect(page.get_by_text("Unsynced").first).to_be_visible()

    page.goto("/assets/criterion_comparison?view=partitions&partition=fruit")
    page.get_by_role("button", name="Materialize…").click()
    page.get_by_role("button", name=re.compile("Launch.*run", re.IGNORECASE)).click()
    directory = deployment.home.results / "fruit"
    wait_until(lambda: read_summary(directory)["provenance"]["settings"]["trees"]["depth"] == 2, timeout=400)
    assert read_summary(directory)["trees"]["depth"] == 2
    assert (directory / "report.html").exists()

    page.goto("/locations/sievework/sensors/new_data")
    page.get_by_role("switch").or_(page.get_by_role("checkbox")).first.dispatch_event("click")
    wait_until(lambda: all(state.is_running for state in instance.all_instigator_state()))


def test_a_dropped_file_becomes_results_with_no_command(page, deployment):
    page.goto("about:blank")
    write_table(deployment.home.inbox / "dropped.csv", label="class")
    summary = deployment.home.results / "dropped" / "summary.json"
    wait_until(summary.exists, timeout=400)
    assert json.loads(summary.read_text())["significance"]["discoveries"] > 0
    wait_until((deployment.home.results / "_studies" / "summary.json").exists, timeout=400)


def test_rows_appended_to_an_inbox_file_fail_the_check_of_a_finding_that_is_gone(page, deployment, instance):
    rng = np.random.default_rng(0)
    source = deployment.home.inbox / "churn.csv"
    generate_customers(rng, 2000).rename(columns={"churn": "class"}).to_csv(source, index=False)
    wait_for_runs(page, instance, 1, tags={"dagster/partition": "churn"})
    generate_customers(rng, 1500, effect=0).to_csv(source, mode="a", header=False, index=False)
    assert all(run.is_success for run in wait_for_runs(page, instance, 2, tags={"dagster/partition": "churn"}))

    key = dg.AssetCheckKey(dg.AssetKey("finding_changes"), "no_finding_is_gone")
    (execution,) = instance.event_log_storage.get_asset_check_execution_history(key, limit=1)
    assert (execution.evaluation.passed, execution.evaluation.severity) == (False, dg.AssetCheckSeverity.WARN)
    page.goto("/assets/finding_changes?view=checks&checkDetail=no_finding_is_gone")
    expect(page.get_by_text("Gone: contract = monthly").first).to_be_visible()
    expect(page.get_by_text("Failed", exact=True).first).to_be_visible()
    page.goto("/assets/finding_changes?view=partitions&partition=churn")
    expect(page.get_by_text("on 1,500 new rows").first).to_be_visible()
    page.goto("/results/index.html")
    page.locator("#changes").get_by_role("link", name="churn").click()
    expect(page.get_by_role("alert")).to_contain_text("An earlier finding is gone")
    expect(page.locator("#changes").get_by_role("cell", name="gone").first).to_be_visible()
