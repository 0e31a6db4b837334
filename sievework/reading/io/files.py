"""Input files by path or URI, and the lookup of their .names and .labels side files."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

from sievework.errors import InputError
from sievework.utils.storage_path import StoragePath
from sievework.utils.uris import is_uri

_COMPRESSION_SUFFIX = re.compile(r"\.(gz|gzip|bz2|xz|z)$", re.IGNORECASE)


@dataclass(frozen=True)
class InputFile:
    filesystem: fs.FileSystem
    path: str
    name: str  # for messages
    size: int  # in bytes
    is_directory: bool = False
    is_shared: bool = False  # given as a URI, so every worker of a cluster can open it

    @classmethod
    def from_location(cls, location: str | Path, name: str | None = None) -> InputFile:
        if re.match(r"(https?|ftp)://", location := str(location), re.IGNORECASE):
            raise InputError(f"{location} is a web address, which Spark cannot read. Download the file, or use uci:ID.")
        with _convert_io_errors(location):
            storage = StoragePath.parse(location)
            info = storage.filesystem.get_file_info(storage.path)
        if info.type == fs.FileType.NotFound:
            raise InputError(f"The file {location} does not exist.")
        if info.type == fs.FileType.Unknown:
            raise InputError(f"{location} is a pipe or a device. Save the data in a file first.")
        name, is_directory = name or posixpath.basename(storage.path), info.type == fs.FileType.Directory
        return cls(storage.filesystem, storage.path, name, info.size or 0, is_directory, is_uri(location))

    @property
    def is_local(self) -> bool:
        return isinstance(self.filesystem, fs.LocalFileSystem)

    @property
    def stem(self) -> str:
        return posixpath.splitext(_COMPRESSION_SUFFIX.sub("", posixpath.basename(self.path)))[0]

    def open(self) -> pa.NativeFile:
        with _convert_io_errors(self.name):
            return self.filesystem.open_input_file(self.path)

    def read(self, offset: int = 0, length: int | None = None) -> bytes:
        with self.open() as stream:
            stream.seek(min(offset, self.size))
            return stream.read(self.size if length is None else length)

    def validate_size(self, max_gigabytes: float) -> None:
        if self.size > max_gigabytes * 1e9:
            raise InputError(
                f"{self.name} has {self.size / 1e9:,.3g} GB, past the limit of {max_gigabytes:g} GB. "
                "Raise reading.max_gigabytes to read it."
            )

    def list_members(self) -> list[InputFile]:
        """The files in this directory, recursively, named by their relative paths."""
        return self._list_files(self.path, recursive=True)

    def find_label_file(self) -> InputFile | None:
        expected_name = f"{self.stem}.labels".lower()
        return next((file for file in self._list_siblings() if file.name.lower() == expected_name), None)

    def find_names_file(self, *, is_archive_member: bool = False) -> InputFile | None:
        """adult.names for adult.test, poker-hand.names for poker-hand-testing.data, or one named after the directory.

        An archive holds one data set, so its only .names file matches whatever its name.
        """
        stem, directory_name = self.stem.lower(), posixpath.basename(posixpath.dirname(self.path)).lower()
        candidates = [file for file in self._list_siblings() if file.name.lower().endswith((".names", ".doc"))]
        candidates.sort(key=lambda file: (file.name.lower().endswith(".doc"), -len(file.stem)))
        matches = [file for file in candidates if re.match(re.escape(file.stem.lower()) + "([._-]|$)", stem)]
        matches += [file for file in candidates if file.stem.lower() == directory_name.replace("+", "-")]
        return next(iter(matches), candidates[0] if is_archive_member and len(candidates) == 1 else None)

    def _list_siblings(self) -> list[InputFile]:
        files = self._list_files(posixpath.dirname(self.path), recursive=False)
        return [file for file in files if file.path != self.path]

    def _list_files(self, directory: str, *, recursive: bool) -> list[InputFile]:
        with _convert_io_errors(directory):
            infos = self.filesystem.get_file_info(fs.FileSelector(directory, recursive=recursive))
        sizes = {info.path: info.size for info in infos if info.is_file}
        return [
            InputFile(self.filesystem, path, posixpath.relpath(path, directory), size, is_shared=self.is_shared)
            for path, size in sorted(sizes.items())
        ]


@contextmanager
def _convert_io_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, pa.ArrowException) as error:
        raise InputError(f"{name} cannot be opened: {error}") from None
