"""An on-disk cache of content hashes, and of extracted or converted files."""

import fcntl
import hashlib
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sievework.reading.io.files import InputFile
from sievework.utils.atomic_directory import replace_directory

VERSION = "v1"
RETENTION_SECONDS = 7 * 24 * 3600
MIN_AGE_SECONDS = 2  # a newer file could change again within the resolution of its timestamp
MAX_UNCACHED_HASH_BYTES = 1 << 20


def hash_values(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


@dataclass(frozen=True)
class FileCache:
    directory: Path

    def hash_file(self, file: InputFile) -> str:
        """Hash a local file's content, or a remote file's path, size and modification time."""
        if not file.is_local:
            return hash_values(file.path, file.size, file.filesystem.get_file_info(file.path).mtime_ns)
        status = Path(file.path).stat()
        if file.size <= MAX_UNCACHED_HASH_BYTES or time.time() - status.st_ctime < MIN_AGE_SECONDS:
            return _hash_content(file)
        key = hash_values(file.path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return self.get_or_create(key, lambda path: path.write_text(_hash_content(file))).read_text()

    def get_or_create(self, key: str, write: Callable[[Path], object]) -> Path:
        """The file or directory cached under `key`, whose base name is `key`. On a miss, `write` creates it."""
        entry_directory = self.directory / VERSION / key
        entry_directory.mkdir(parents=True, exist_ok=True)
        entry_directory.touch()
        with (entry_directory / "lock").open("w") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)  # runs of different data sets can share a source file
            if not (content_directory := entry_directory / "content").exists():
                self._evict_expired_entries()
                with replace_directory(content_directory) as temporary_directory:
                    write(temporary_directory / key)
        return content_directory / key

    def _evict_expired_entries(self) -> None:
        for entry_directory in (self.directory / VERSION).iterdir():
            with suppress(FileNotFoundError):
                if time.time() - entry_directory.stat().st_mtime > RETENTION_SECONDS:
                    shutil.rmtree(entry_directory)


def _hash_content(file: InputFile) -> str:
    with file.open() as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
