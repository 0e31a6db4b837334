"""The registered data sets: one YAML file each, in the home's datasets directory."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from resources.catalog.dataset_config import DatasetConfig
from resources.catalog.home_directory import HomeDirectory, sanitize_name, validate_name
from sievework.errors import InputError
from sievework.reading.io.locations import to_absolute_source
from sievework.settings import Source
from sievework.utils.storage_path import StoragePath
from sievework.utils.uris import remove_query


@dataclass(frozen=True)
class DatasetRequest:
    """A data set as a command or the UI names it."""

    sources: Sequence[str]  # paths, URIs or uci:ID, read as one data set; or one registered name
    name: str | None = None
    label: str | None = None
    format: str | None = None
    assignments: Sequence[str] = ()  # KEY=VALUE
    keep_existing: bool = False  # keep a registered data set's settings, and refuse to replace its source


@dataclass(frozen=True)
class Catalog:
    home: HomeDirectory

    def get_path(self, name: str) -> Path:
        return self.home.datasets / f"{validate_name(name)}.yaml"

    def list_names(self) -> list[str]:
        return sorted(path.stem for path in self.home.datasets.glob("[!.]*.yaml"))

    def require(self, names: Sequence[str]) -> None:
        for name in names:
            if not self.get_path(name).is_file():
                raise InputError(f"No data set is named {name}. Add it with `sievework add` or the add_dataset job.")

    def load(self, name: str) -> DatasetConfig:
        self.require([name])
        path = self.get_path(name)
        try:
            return DatasetConfig.parse(name, path.read_bytes(), self.home.root)
        except (InputError, PermissionError) as error:
            raise InputError(f"{path}: {error}") from None

    def read_text(self, name: str) -> bytes | None:
        return StoragePath.parse(self.get_path(name)).read_bytes()

    def save(self, config: DatasetConfig) -> None:
        if self.read_text(config.name) != (text := config.to_yaml().encode()):
            StoragePath.parse(self.get_path(config.name)).write_bytes(text)

    def delete(self, name: str) -> None:
        for path in (self.get_path(name), self.get_run_request_path(name), self.get_failure_path(name)):
            path.unlink(missing_ok=True)

    def get_run_request_path(self, name: str) -> Path:
        return self.home.work / "run_requests" / name

    def request_run(self, name: str) -> None:
        """Make the new_data sensor bring `name` up to date, even if none of its files has changed."""
        StoragePath.parse(self.get_run_request_path(name)).write_bytes(b"")

    def get_failure_path(self, name: str) -> Path:
        return self.home.work / "failures" / name

    def record_outcome(self, name: str, error: str | None) -> None:
        """Keep the `error` of a data set's last run, or None for a success, and show it in the index."""
        path = self.get_failure_path(name)
        if name not in self.list_names() or (error is None and not path.exists()):
            return
        if error is None:
            path.unlink(missing_ok=True)
        else:
            StoragePath.parse(path).write_bytes(error.encode(errors="replace"))
        self.write_index()

    def list_failures(self) -> dict[str, str]:
        """The reason for each data set whose last run failed, or that has no results."""
        failures = {}
        for name in self.list_names():
            if (error := StoragePath.parse(self.get_failure_path(name)).read_bytes()) is not None:
                failures[name] = error.decode(errors="replace")
            elif not (self.home.results / name).is_dir():
                failures[name] = "No run has finished yet."
        return failures

    def write_index(self) -> None:
        from sievework.report.index import write_index  # imports Jinja

        write_index(self.home.results, self.list_failures)

    def register(self, request: DatasetRequest, start: Path | None = None) -> DatasetConfig:
        """Resolve and save `request` under one lock, so that two new sources cannot choose the same name."""
        with self.home.get_lock("_catalog"):
            self.save(config := self.resolve(request, start))
        return config

    def reserve_name(self, request: DatasetRequest) -> str:
        """The name for `request`. A new data set is saved at once; a registered one is left unchanged."""
        with self.home.get_lock("_catalog"):
            if not self.get_path((config := self.resolve(request)).name).exists():
                self.save(config)
        return config.name

    def resolve(self, request: DatasetRequest, start: Path | None = None) -> DatasetConfig:
        """The configuration that `request` asks for, its relative paths taken from `start`. Nothing is saved."""
        source = to_absolute_source(Source.parse(locations=request.sources, label=request.label), start or Path.cwd())
        first = request.sources[0]
        if len(request.sources) == 1 and first in self.list_names() and not Path(first).is_file():
            registered = self.load(first)
            config = DatasetConfig(validate_name(request.name or first), registered.document, registered.home)
            return config.update(None, source.label, request.format, request.assignments)
        name = self._choose_name(source) if request.name is None else validate_name(request.name)
        config = self.load(name) if self.get_path(name).exists() else DatasetConfig(name, {}, self.home.root)
        if request.keep_existing and config.document and config.source.locations != source.locations:
            raise InputError(
                f"The data set {name} already reads {' + '.join(config.source.locations)}. Choose another `name`, "
                "or change its `source` with the configure_dataset job."
            )
        return config.update(
            source, source.label, request.format, request.assignments, keep_settings=request.keep_existing
        )

    def _choose_name(self, source: Source) -> str:
        """A name derived from the file, never that of a data set with another source."""
        existing_names = {name.casefold(): name for name in self.list_names()}  # some file systems ignore case
        return next(
            existing_names.get(name.casefold(), name)
            for name in _generate_names(source.locations[0])
            if name.casefold() not in existing_names
            or self.find_locations(existing_names[name.casefold()]) in (source.locations, None)
        )

    def has_source(self, location: str) -> bool:
        return any(location in (self.find_locations(name) or ()) for name in self.list_names())

    def find_locations(self, name: str) -> tuple[str, ...] | None:
        try:
            return self.load(name).source.locations
        except InputError:
            return None


def _generate_names(location: str) -> Iterator[str]:
    file = PurePosixPath(re.sub(r"\.(gz|bz2|xz|Z)$", "", remove_query(location)))
    stem = sanitize_name(file.stem)
    yield stem
    if file.suffix:
        yield sanitize_name(f"{file.stem}-{file.suffix[1:]}")
    yield from (f"{stem}-{number}" for number in itertools.count(2))
