"""The results directory over HTTP, read-only."""

from pathlib import Path, PurePath

from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

# Another Host header means that a foreign site's name was resolved to this machine (DNS rebinding).
_ALLOWED_HOSTS = ["127.0.0.1", "localhost"]
_HEADERS = {
    # Pages hold users' text. The sandbox denies them the origin of Dagster's API, which can launch runs.
    "Content-Security-Policy": "sandbox allow-scripts allow-downloads allow-modals",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class _ResultFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        if any(part.startswith(".") for part in PurePath(path).parts):  # results that are still being written
            raise HTTPException(404)
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def create_results_app(results_directory: Path) -> ASGIApp:
    """It serves GET and HEAD, and follows no path or symbolic link out of `results_directory`."""
    return TrustedHostMiddleware(_ResultFiles(directory=results_directory, html=True), _ALLOWED_HOSTS)
