"""Dagster's web server and daemon in this process, on 127.0.0.1. `dagster dev` could not serve the results too."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dagster as dg
import uvicorn
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import WorkspaceFileTarget
from dagster._daemon.controller import DagsterDaemonController, create_daemons_from_instance
from dagster_webserver.webserver import DagsterWebserver
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse
from starlette.routing import Mount, Route

from pipelines.definitions import create_io_manager
from pipelines.deployment import Deployment
from pipelines.instance import open_instance
from pipelines.ui.results_app import create_results_app
from pipelines.ui.sync_status import StatusWorkspace
from resources.catalog.registry import Catalog
from resources.storage.metadata import RESULTS_URL
from sievework.errors import InputError, ServiceError

HOST = "127.0.0.1"
_HEALTH_CHECK_SECONDS = 30
_SHUTDOWN_TIMEOUT_SECONDS = 3
# Dagster lets a wide preview or a long URI widen an asset's whole metadata table, so its sentences would not wrap.
_METADATA_STYLE = b"""<style>
table[class*=AssetEventMetadataEntriesTable] { table-layout: fixed }
table[class*=AssetEventMetadataEntriesTable] > * > tr > td { overflow-x: auto }
table[class*=AssetEventMetadataEntriesTable] > * > tr > td:first-child { width: 30%; overflow-wrap: anywhere }
</style>"""


class _Webserver(DagsterWebserver):
    def index_html_endpoint(self, request: Request) -> HTMLResponse:
        page = super().index_html_endpoint(request)
        del page.headers["Content-Length"]
        return HTMLResponse(page.body.replace(b"</head>", _METADATA_STYLE + b"</head>", 1), headers=page.headers)


def serve_ui(deployment: Deployment, port: int, echo: Callable[[str], None]) -> None:
    """Serve until SIGINT or SIGTERM."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(f"Port {port} cannot be used ({error.strerror}). Choose another with --port.") from None
    home = deployment.home
    echo(f"Dagster is starting at http://{HOST}:{port} for {home.root}. Ctrl-C stops it.")
    echo(f"The reports are at http://{HOST}:{port}{RESULTS_URL}/")
    os.environ.update(SIEVEWORK_HOME=str(home.root), DAGSTER_HOME=str(deployment.get_instance_directory()))
    os.chdir(home.dagster)  # a .env file in the working directory would override DAGSTER_HOME
    for number in (signal.SIGINT, signal.SIGTERM):  # a script's background job starts with SIGINT ignored
        signal.signal(number, signal.default_int_handler)
    logging.getLogger("dagster").addHandler(logging.lastResort or logging.StreamHandler())  # warnings and errors
    Catalog(home).write_index()
    with suppress(KeyboardInterrupt), listener, open_instance(deployment) as instance:
        target = WorkspaceFileTarget([str(Path(__file__).parents[1] / "workspace.yaml")])
        options = {"version": dg.__version__, "code_server_log_level": "WARNING"}
        with StatusWorkspace(create_io_manager(deployment), instance, target, **options) as workspace:
            app = create_app(workspace, home.results)
            config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS)
            server = uvicorn.Server(config)
            with run_daemon(workspace, server):
                server.run([listener])


def create_app(workspace: WorkspaceProcessContext, results_directory: Path) -> Starlette:
    app = _Webserver(workspace).create_asgi_app()
    redirect = Route(RESULTS_URL, RedirectResponse(f"{RESULTS_URL}/"))  # the index's links are relative to the slash
    app.router.routes[:0] = [redirect, Mount(RESULTS_URL, create_results_app(results_directory))]
    return app


@contextmanager
def run_daemon(workspace: WorkspaceProcessContext, server: uvicorn.Server) -> Iterator[None]:
    """Run the daemon's threads and monitor them. If one dies, stop `server` and raise ServiceError."""
    stop_event = threading.Event()
    errors: list[Exception] = []

    def monitor_health(controller: DagsterDaemonController) -> None:
        try:
            while not stop_event.wait(_HEALTH_CHECK_SECONDS):
                controller.check_daemon_threads()
                _reload_failed_locations(workspace, stop_event)
        except Exception as error:
            if not stop_event.is_set():
                errors.append(error)
                server.should_exit = True

    with ExitStack() as stack:
        daemons = [stack.enter_context(daemon) for daemon in create_daemons_from_instance(workspace.instance)]
        controller = stack.enter_context(DagsterDaemonController(workspace, daemons))
        stack.callback(stop_event.set)
        threading.Thread(target=monitor_health, args=(controller,), daemon=True).start()
        yield
    if errors:
        raise ServiceError(f"The daemon failed, so no sensor or schedule runs. Start `sievework ui` again. {errors[0]}")


def _reload_failed_locations(workspace: WorkspaceProcessContext, stop_event: threading.Event) -> None:
    """Restart the code server if its process has died."""
    workspace.refresh_workspace()
    for name, entry in workspace.get_current_workspace().code_location_entries.items():
        if entry.load_error and not stop_event.is_set():
            workspace.reload_code_location(name)
