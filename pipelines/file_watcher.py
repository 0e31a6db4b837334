"""Detecting, from sizes and modification times alone, that files have changed and are stable again."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from resources.catalog.registry import Catalog
from sievework.errors import InputError
from sievework.reading.io.locations import is_side_file

# What browsers, editors and copying tools call a file that they are still writing.
_UNFINISHED_SUFFIXES = (".part", ".partial", ".crdownload", ".download", ".tmp", ".filepart", ".swp", "~")


@dataclass
class FileWatcher:
    """The signatures of watched files, kept in a sensor's cursor: as last `seen`, and as last `taken` for a run."""

    seen: dict[str, str] = field(default_factory=dict)
    taken: dict[str, str] = field(default_factory=dict)

    def poll(self, key: str, files: Iterable[Path]) -> bool:
        """True once for each version of `files`: at the first tick that finds them unchanged since the tick before."""
        signature = _hash_file_stats(files)
        is_stable, self.seen[key] = self.seen.get(key) == signature, signature
        if not is_stable or self.taken.get(key) == signature:
            return False
        self.taken[key] = signature
        return True

    def retain(self, keys: set[str]) -> None:
        self.seen = {key: signature for key, signature in self.seen.items() if key in keys}
        self.taken = {key: signature for key, signature in self.taken.items() if key in keys}


def list_inbox_files(catalog: Catalog) -> list[Path]:
    return sorted(
        file
        for file in catalog.home.inbox.iterdir()
        if file.is_file()
        and not (file.name.startswith((".", "~$")) or file.name.endswith(_UNFINISHED_SUFFIXES))
        and not is_side_file(file.name)
    )


def list_with_side_files(file: Path) -> list[Path]:
    stem = file.name.partition(".")[0]
    with suppress(OSError):
        return [file, *sorted(p for p in file.parent.iterdir() if p.name.startswith(stem) and is_side_file(p.name))]
    return [file]


def list_dataset_files(catalog: Catalog, name: str) -> list[Path]:
    """A data set's YAML file, and the local files that it names."""
    files = [catalog.home.datasets / f"{name}.yaml"]
    with suppress(InputError):
        source = catalog.load(name).source
        for location in (*source.locations, (source.label or "").removeprefix("file:")):
            files += list_with_side_files(Path(location)) if Path(location).is_absolute() else []
    return files


def _hash_file_stats(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with suppress(OSError):
            status = file.stat()
            digest.update(repr((str(file), status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()[:16]
