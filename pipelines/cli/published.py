"""What the commands that use a data set's results share."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from pipelines.deployment import Deployment
from resources.storage.publication import Publication
from sievework.errors import InputError
from sievework.settings import Settings
from sievework.settings.reading import ReadingSettings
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


def override_reading_settings(
    provenance: Mapping[str, Any], assignments: Sequence[str], command: str
) -> ReadingSettings:
    values = {"reading": provenance["settings"]["reading"]}
    for assignment in assignments:
        key, separator, value = assignment.partition("=")
        if not (separator and key.startswith("reading.")):
            raise InputError(f"{command} takes only settings of the form reading.KEY=VALUE, not {assignment!r}.")
        values[key] = value or None
    return Settings.from_dotted_keys(values).reading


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
