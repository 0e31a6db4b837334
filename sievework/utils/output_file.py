"""Writing a file at a path that the user chose."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def create_output_file(path: Path, *, overwrite: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that appears at `path` only if the block succeeds. It keeps the permissions of one that it replaces.

    Without `overwrite`, raise FileExistsError if `path` exists when the block ends.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_name(f"{path.name[:50]}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with _open_unnamed(partial_path) as file:
            with suppress(FileNotFoundError):
                _copy_permissions(path.stat(), file.fileno())
            yield file
        if not overwrite:
            path.touch(exist_ok=False)  # atomic, so only one of several concurrent writers passes
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)


@contextmanager
def _open_unnamed(path: Path) -> Iterator[BinaryIO]:
    """A new file that is linked to `path` when the block succeeds, so that a killed process leaves nothing.

    Where O_TMPFILE is unsupported, as on macOS and NFS, the file has its name from the start.
    """
    try:
        descriptor = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
    except AttributeError, OSError:
        descriptor = None
    with path.open("xb") if descriptor is None else os.fdopen(descriptor, "wb") as file:
        yield file
        if descriptor is not None:
            file.flush()
            os.link(f"/proc/self/fd/{descriptor}", path, follow_symlinks=True)


def _copy_permissions(source: os.stat_result, descriptor: int) -> None:
    mode = stat.S_IMODE(source.st_mode)
    try:
        os.fchown(descriptor, -1, source.st_gid)
    except PermissionError:
        mode &= ~stat.S_IRWXG  # they were granted to another group
    os.fchmod(descriptor, mode)
