"""Detecting that stored files have changed since they were written, without reading large ones."""

import zlib
from collections.abc import Collection, Mapping, Sequence

from pyarrow import fs

from sievework.execution.executor import is_small
from sievework.utils.storage_path import StoragePath

# Relative path → size, modification time and, if the files are small in total, CRC-32.
type FileManifest = Mapping[str, Sequence[int | None]]


def build_file_manifest(root: StoragePath, paths: Collection[str]) -> FileManifest:
    infos = _get_file_infos(root, paths)
    has_checksums = is_small(sum(info.size for info in infos))
    return {
        path: (info.size, info.mtime_ns, _compute_checksum(root / path) if has_checksums else None)
        for path, info in zip(paths, infos, strict=True)
    }


def are_files_intact(root: StoragePath, manifest: FileManifest) -> bool:
    """A file with another modification time is intact only if its checksum matches, as after `cp -r`."""
    return all(
        info.size == size
        and (info.mtime_ns == mtime_ns or (checksum is not None and _compute_checksum(root / path) == checksum))
        for (path, (size, mtime_ns, checksum)), info in zip(
            manifest.items(), _get_file_infos(root, manifest), strict=True
        )
    )


def _get_file_infos(root: StoragePath, paths: Collection[str]) -> list[fs.FileInfo]:
    return root.filesystem.get_file_info([(root / path).path for path in paths])


def _compute_checksum(file: StoragePath) -> int:
    return zlib.crc32(file.read_bytes() or b"")
