"""What `export` and `apply` verify before they use a data set's results."""

from pathlib import PurePath

from pipelines.deployment import Deployment
from resources.storage.publication import Publication
from sievework.errors import InputError
from sievework.utils.formatting import format_names
from sievework.utils.storage_path import StoragePath


def validate_undamaged(deployment: Deployment, name: str, pattern: str) -> None:
    """Raise an InputError if a published file that matches the glob `pattern` is not as the run wrote it."""
    directory = deployment.home.results / name
    publication = Publication(directory, StoragePath.parse(deployment.storage) / name)
    if damaged := [path for path in publication.list_damaged_files() if PurePath(path).full_match(pattern)]:
        raise InputError(
            f"The results in {directory} are damaged: {format_names(damaged)} changed after they were published. "
            "Run the data set again."
        )


def list_status_warnings(deployment: Deployment, name: str) -> list[str]:
    """A warning unless the results are known to be those of the present source, settings and code."""
    from pipelines.definitions import create_io_manager  # these import Dagster, which `export` does not need
    from pipelines.status import get_status

    status = get_status(create_io_manager(deployment), name, quick=True)
    if status.is_published:
        return []
    return [
        f"Warning: the findings may not be current. Run `sievework run {name}`. Its status is: {status.description}"
    ]
