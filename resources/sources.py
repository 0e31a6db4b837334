"""The resource through which assets, sensors and the command line reach a data set's source."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from dagster import ConfigurableResource, EnvVar

from resources.failures import replace_flags_with_fields
from sievework.errors import InputError
from sievework.execution.executor import is_small
from sievework.reading.io.cache import hash_values
from sievework.reading.io.files import InputFile
from sievework.reading.io.fingerprint import fingerprint_source
from sievework.reading.io.locations import parse_uci_id
from sievework.settings import Source
from sievework.settings.reading import ReadingSettings
from sievework.utils.storage_path import StoragePath

if TYPE_CHECKING:
    from resources.uci import UciClient
    from sievework.reading.api import Reader
    from sievework.reading.plan import SourceMetadata

UCI_ADDRESS = "https://archive.ics.uci.edu"

# The last result of `validate_source`, which the next `open` of the same content takes over.
_validated_readers: dict[str, Reader] = {}


class FingerprintUnknownError(Exception):
    """The fingerprint needs a download, or a pass over a large file."""


class SourceReader(ConfigurableResource):
    """Reads files, URIs and UCI data sets. `name`, the data set's, selects the directory for its unpacked copies."""

    cache_directory: str
    inbox_directory: str | None = None
    uci_address: str = UCI_ADDRESS

    def fingerprint(self, source: Source, settings: ReadingSettings, name: str = "", *, quick: bool = False) -> str:
        """A hash of the content that a read depends on, side files included. Cheap when repeated.

        With `quick`, it raises FingerprintUnknownError rather than download or hash a large file.
        """
        files, metadata = self._fetch(source, settings, quick)
        directory = self._get_directory(name)
        stats = [Path(path).stat() for path in _list_local_files(files)]
        if is_small(sum(stat.st_size for stat in stats)):
            return hash_values(fingerprint_source(files, settings, directory), metadata)
        signature = hash_values(files, metadata, [(stat.st_ino, stat.st_size, stat.st_ctime_ns) for stat in stats])
        last_result = StoragePath.parse(directory / "fingerprint")
        if quick:
            last_signature, _, fingerprint = (last_result.read_bytes() or b"").decode(errors="replace").partition(" ")
            if last_signature != signature:
                raise FingerprintUnknownError("its source has changed")
            return fingerprint
        fingerprint = hash_values(fingerprint_source(files, settings, directory), metadata)
        last_result.write_bytes(f"{signature} {fingerprint}".encode())
        return fingerprint

    def validate_source(self, source: Source, settings: ReadingSettings, name: str = "") -> None:
        """Raise the InputError that `open` would, and keep the reader, so that the source is planned only once."""
        key, reader = self._get_reader_key(source, settings, name), self.open(source, settings, name)
        _validated_readers.clear()
        _validated_readers[key] = reader

    def open(self, source: Source, settings: ReadingSettings, name: str = "") -> Reader:
        """Detect the source's format without Spark, or raise an InputError that says what is wrong with it."""
        from sievework.reading.api import open_source

        if _validated_readers and (
            reader := _validated_readers.pop(self._get_reader_key(source, settings, name), None)
        ):
            return reader
        files, metadata = self._fetch(source, settings)
        try:
            return open_source(files, settings, self._get_directory(name), metadata)
        except InputError as error:
            # A file in the inbox comes with no options. If only its label is unclear, the other stages can run.
            if source.label is None and self.is_in_inbox(source):
                with suppress(InputError):
                    return _add_label_warning(
                        self.open(source.model_copy(update={"label": "none"}), settings, name), error
                    )
            raise

    def is_in_inbox(self, source: Source) -> bool:
        return all(str(Path(location).parent) == self.inbox_directory for location in source.locations)

    def has_left_inbox(self, source: Source) -> bool:
        return self.is_in_inbox(source) and not all(Path(location).exists() for location in source.locations)

    def delete_cached_files(self, name: str, unused_locations: set[str]) -> None:
        """Delete the unpacked copies of data set `name`, and the downloads of `unused_locations`."""
        _validated_readers.clear()
        directories = [self._get_directory(name), Path(self.cache_directory, "reading")]  # older homes have the latter
        for location in unused_locations:
            with suppress(InputError):
                if (dataset_id := parse_uci_id(location)) is not None:
                    directories.append(self._create_uci_client(ReadingSettings()).get_directory(dataset_id))
        for directory in directories:
            shutil.rmtree(directory, ignore_errors=True)

    def _get_directory(self, name: str) -> Path:
        return Path(self.cache_directory, "sources", name)

    def _get_reader_key(self, source: Source, settings: ReadingSettings, name: str) -> str:
        return hash_values(self._get_directory(name), source, settings, self.fingerprint(source, settings, name))

    def _fetch(
        self, source: Source, settings: ReadingSettings, quick: bool = False
    ) -> tuple[Source, SourceMetadata | None]:
        dataset_ids = [dataset_id for dataset_id in map(parse_uci_id, source.locations) if dataset_id is not None]
        if not dataset_ids:
            return source, None
        if len(source.locations) > 1:
            raise InputError(f"uci:{dataset_ids[0]} is a whole data set, and cannot be joined with other sources.")
        client = self._create_uci_client(settings)
        if not (download := client.find_cached(dataset_ids[0]) if quick else client.fetch(dataset_ids[0])):
            raise FingerprintUnknownError("its source has not been downloaded")
        return source.model_copy(update={"locations": (str(download[0]),)}), download[1]

    def _create_uci_client(self, settings: ReadingSettings) -> UciClient:
        from resources.uci import UciClient

        # Outside a run, Dagster has not resolved the EnvVar.
        address = self.uci_address.get_value() if isinstance(self.uci_address, EnvVar) else self.uci_address
        return UciClient(address or UCI_ADDRESS, Path(self.cache_directory, "uci"), settings.max_gigabytes * 1e9)


def _list_local_files(source: Source) -> list[str]:
    """The files whose content is hashed. A remote file's fingerprint is its size and modification time."""
    label_files = [source.label.removeprefix("file:")] if source.label and source.label.startswith("file:") else []
    return [
        member.path
        for file in map(InputFile.from_location, (*source.locations, *label_files))
        if file.is_local
        for member in (
            file.list_members() if file.is_directory else (file, file.find_names_file(), file.find_label_file())
        )
        if member
    ]


def _add_label_warning(reader: Reader, error: InputError) -> Reader:
    warning = f"The stages that need a label were skipped. {replace_flags_with_fields(str(error))}"
    layout = reader.plan.layout.model_copy(update={"guesses": (warning, *reader.plan.layout.guesses)})
    return replace(reader, plan=replace(reader.plan, layout=layout))
