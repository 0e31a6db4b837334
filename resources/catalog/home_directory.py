"""The home directory, and the names that may be used inside it."""

import errno
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from sievework.errors import InputError

MAX_NAME_LENGTH = 80


@dataclass(frozen=True)
class HomeDirectory:
    root: Path

    @property
    def datasets(self) -> Path:
        return self.root / "datasets"

    @property
    def inbox(self) -> Path:
        return self.root / "inbox"

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def dagster(self) -> Path:
        return self.root / "dagster"

    @property
    def work(self) -> Path:
        """Everything here can be computed again."""
        return self.root / "work"

    @property
    def cache(self) -> Path:
        return self.work / "cache"

    @property
    def spark_log(self) -> Path:
        return self.work / "spark.log"

    def create(self) -> None:
        """Create the missing directories, or raise an InputError if any cannot be written."""
        try:
            for directory in (self.datasets, self.inbox, self.results, self.dagster, self.work, self.cache):
                directory.mkdir(parents=True, exist_ok=True)
                if directory != self.inbox and not os.access(directory, os.W_OK, effective_ids=True):
                    raise PermissionError(errno.EACCES, f"{directory.name}/ is read-only")
        except OSError as error:
            if error.errno == errno.ENOSPC:
                raise
            raise InputError(
                f"{self.root} cannot be the home directory: {error.strerror}. Make it a writable directory, or "
                "choose another with --home or SIEVEWORK_HOME."
            ) from None

    def get_history_file(self, name: str) -> Path:
        """What monitoring compares the next version of `name` with. It cannot be computed again."""
        return self.root / "history" / f"{validate_name(name)}.parquet"

    def get_lock(self, name: str) -> FileLock:
        """Held while a run works on `name`. It is re-entrant, and the system frees it if the process dies."""
        return FileLock(self.work / "locks" / f"{quote(name, safe='')}.lock", is_singleton=True)


def validate_name(name: str) -> str:
    """`name`, if it is safe as a file name and a partition key."""
    is_valid = re.fullmatch(r"[^\W_][\w.+-]*", name) and ".." not in name
    if not is_valid or len(name.encode()) > MAX_NAME_LENGTH or name.lower() == "index.html":
        raise InputError(
            f"{name!r} cannot name a data set. A name matches [A-Za-z0-9][A-Za-z0-9_.+-]* (with letters of any "
            f"script), as in adult-2024, has at most {MAX_NAME_LENGTH} bytes, and is not index.html."
        )
    return name


def sanitize_name(text: str) -> str:
    """A valid name that resembles `text`."""
    name = re.sub(r"[^\w.+-]+|\.{2,}", "-", text).strip("-._+")
    return name.encode()[: MAX_NAME_LENGTH - 16].decode(errors="ignore").rstrip(".") or "data"
