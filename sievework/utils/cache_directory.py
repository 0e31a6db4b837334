"""The directory for compiled kernels and other files that all of a user's processes share."""

import os
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs


@cache
def find_cache_directory() -> Path | None:
    """The user's cache directory or, as on YARN and in containers without a writable home, one under TMPDIR."""
    with suppress(OSError, RuntimeError):
        if os.access(directory := platformdirs.user_cache_path("sievework", ensure_exists=True), os.W_OK):
            return directory
    with suppress(OSError):
        (directory := Path(tempfile.gettempdir(), f"sievework-{os.getuid()}")).mkdir(0o700, exist_ok=True)
        # It will hold executable code, so another user must not have created it or be able to write to it.
        status = directory.lstat()
        if status.st_uid == os.getuid() and not status.st_mode & 0o022:
            return directory
    return None


@cache
def get_cache_directory() -> Path:
    """As `find_cache_directory`, and otherwise a new temporary directory."""
    return find_cache_directory() or Path(tempfile.mkdtemp(prefix="sievework-"))
