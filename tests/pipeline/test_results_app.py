"""The results that `sievework ui` serves."""

import http.client
import socket
import threading

import pytest
import uvicorn

from pipelines.ui.server import create_app
from tests.support.graphql import open_graphql_client


@pytest.fixture
def send_request(deployment):
    def send(path, method="GET", **headers):
        connection = http.client.HTTPConnection(*listener.getsockname(), timeout=60)
        connection.request(method, path, headers=headers)
        with connection.getresponse() as response:
            return response.status, response.read().decode(), response.headers

    with open_graphql_client(deployment) as client, socket.create_server(("127.0.0.1", 0)) as listener:
        app = create_app(client.workspace, deployment.home.results)
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        yield send
        server.should_exit = True
        thread.join()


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
