"""The results and pages that `sievework ui` serves."""

import http.client
import re
import socket
import threading

import dagster as dg
import pytest
import uvicorn

from assets.support.options import DATASETS
from pipelines.ui.server import create_app
from resources.storage.metadata import to_metadata


@pytest.fixture
def address(deployment, client):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        app = create_app(client.workspace, deployment.home.results)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield listener.getsockname()
        server.should_exit = True
        thread.join()


@pytest.fixture
def send_request(address):
    def send(path, method="GET", **headers):
        connection = http.client.HTTPConnection(*address, timeout=60)
        connection.request(method, path, headers=headers)
        with connection.getresponse() as response:
            return response.status, response.read().decode(), response.headers

    return send


def test_only_the_results_are_served_read_only_and_to_local_host_names(send_request, deployment):
    results = deployment.home.results
    for path in ("index.html", "类/report.html", ".fruit.tmp/report.html"):
        (results / path).parent.mkdir(exist_ok=True)
        (results / path).write_text(path)
    (results / "link").symlink_to(deployment.home.dagster)

    status, body, headers = send_request("/results/%E7%B1%BB/report.html")
    assert (status, body) == (200, "类/report.html")
    assert headers["Content-Security-Policy"].startswith("sandbox")
    assert send_request("/results/", Host="localhost:8000")[:2] == (200, "index.html")  # an SSH tunnel's local port
    assert send_request("/results")[2]["Location"] == "/results/"
    assert send_request("/server_info")[0] == 200

    assert send_request("/results/index.html", Host="other.example")[0] == 400
    assert send_request("/results/index.html", "DELETE")[0] == 405
    for path in (
        "../dagster/dagster.yaml",
        "%2e%2e/dagster/dagster.yaml",
        "link/dagster.yaml",
        ".fruit.tmp/report.html",
    ):
        assert send_request(f"/results/{path}")[0] == 404, path


@pytest.mark.system
def test_a_sentence_beside_a_wide_preview_wraps_on_the_partitions_tab(address, client, browser):
    preview = [{f"column_{index}": "value" for index in range(30)}]
    metadata = to_metadata({"message 1": "A long sentence. " * 20, "preview": preview})
    client.instance.add_dynamic_partitions(DATASETS.name, ["fruit"])
    client.instance.report_runless_asset_event(dg.AssetMaterialization("leading_findings", None, metadata, "fruit"))
    with browser.new_page(viewport={"width": 1400, "height": 900}) as page:
        page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        page.goto(f"http://127.0.0.1:{address[1]}/assets/leading_findings?view=partitions&partition=fruit")
        box = page.get_by_text("A long sentence.").first.bounding_box(timeout=120_000)
    assert box["x"] + box["width"] <= 1400
