"""A file or directory at a local path, or at any URI that pyarrow can reach."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
from pyarrow import fs

from sievework.errors import InputError
from sievework.utils.uris import is_uri


@dataclass(frozen=True)
class StoragePath:
    uri: str  # in the form that Spark accepts
    filesystem: fs.FileSystem
    path: str

    @classmethod
    def parse(cls, location: str | Path) -> Self:
        if not is_uri(location := str(location)):
            return cls(f"file://{(path := Path(location).absolute())}", fs.LocalFileSystem(), str(path))
        try:
            # Hadoop names its S3 connectors s3a and s3n, and pyarrow names its own s3.
            filesystem, remote_path = fs.FileSystem.from_uri(re.sub("^s3[an]://", "s3://", location))
        except (ValueError, OSError) as error:
            raise InputError(f"{location} cannot be opened: {error}") from None
        if isinstance(filesystem, fs.LocalFileSystem):
            return cls.parse(remote_path)
        spark_uri = re.sub("^s3n?://", "s3a://", location).partition("?")[0]
        return cls(spark_uri.rstrip("/"), filesystem, remote_path.rstrip("/"))

    def __truediv__(self, name: str) -> Self:
        return type(self)(f"{self.uri}/{name}", self.filesystem, f"{self.path}/{name}")

    @property
    def glob_safe_uri(self) -> str:
        """Spark reads a path as a glob pattern."""
        return re.sub(r"[][{}*?\\]", r"\\\g<0>", self.uri)

    def list_children(self) -> list[str]:
        return [info.base_name for info in self.filesystem.get_file_info(fs.FileSelector(self.path, True))]

    def read_bytes(self) -> bytes | None:
        """None if the file does not exist."""
        with suppress(FileNotFoundError), self.filesystem.open_input_stream(self.path, compression=None) as stream:
            return stream.read()
        return None

    @contextmanager
    def replace(self) -> Iterator[pa.NativeFile]:
        """Write the file atomically: readers see the old content, or the new one if the block succeeds."""
        parent = self.path.rpartition("/")[0]
        temporary_path = f"{parent}/.{uuid.uuid4().hex}.tmp"
        self.filesystem.create_dir(parent)
        try:
            with self.filesystem.open_output_stream(temporary_path, compression=None) as stream:
                yield stream
            self.filesystem.move(temporary_path, self.path)
        except BaseException:
            with suppress(OSError):
                self.filesystem.delete_file(temporary_path)
            raise

    def write_bytes(self, content: bytes) -> None:
        with self.replace() as stream:
            stream.write(content)

    def create_directory(self) -> None:
        self.filesystem.create_dir(self.path)

    def delete(self) -> None:
        file_type = self.filesystem.get_file_info(self.path).type
        if file_type == fs.FileType.Directory:
            self.filesystem.delete_dir(self.path)
        elif file_type == fs.FileType.File:
            self.filesystem.delete_file(self.path)
