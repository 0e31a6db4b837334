"""Replacing a directory atomically."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replace_directory(directory: Path) -> Iterator[Path]:
    """Yield an empty directory that replaces `directory` if the block succeeds. The caller holds the lock."""
    temporary_directory = directory.with_name(f".{directory.name}.tmp")
    shutil.rmtree(temporary_directory, ignore_errors=True)
    temporary_directory.mkdir(parents=True)
    try:
        with suppress(OSError):  # `directory` is new, or its file system has no modes
            shutil.copymode(directory, temporary_directory)
        yield temporary_directory
        if not directory.exists():
            temporary_directory.rename(directory)
        elif not _exchange_directories(temporary_directory, directory):
            # File systems such as NFS cannot exchange: there `directory` is absent between these two moves.
            previous_directory = directory.with_name(f".{directory.name}.previous")
            shutil.rmtree(previous_directory, ignore_errors=True)
            directory.rename(previous_directory)
            temporary_directory.rename(directory)
            previous_directory.rename(temporary_directory)
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)


def _exchange_directories(first: Path, second: Path) -> bool:
    """Swap two directories in one system call, which Python does not wrap."""
    libc, rename_exchange, at_fdcwd = ctypes.CDLL(None), 2, -100
    first_path, second_path = os.fsencode(first), os.fsencode(second)
    if sys.platform == "darwin":
        return libc.renamex_np(first_path, second_path, rename_exchange) == 0
    return hasattr(libc, "renameat2") and (
        libc.renameat2(at_fdcwd, first_path, at_fdcwd, second_path, rename_exchange) == 0
    )
