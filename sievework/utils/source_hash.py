"""A hash of a module's source and of the library and source-reading code that it imports, without importing any."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

PROJECT_ROOT = Path(__file__).parents[2]

_IMPORT = re.compile(r"^\s*from (sievework[\w.]*|resources\.(?:sources|uci)) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def hash_import_closure(module: str) -> str:
    """Imports inside functions and under TYPE_CHECKING count too.

    A package's `__init__.py` does not, so importing `Settings` does not add every stage's section of it.
    """
    visited, pending = set(), [_find_module_file(module)]
    while pending:
        if (file := pending.pop()) not in visited:
            visited.add(file)
            pending += _list_imported_files(file)
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(visited))).hexdigest()[:16]


def _find_module_file(module: str) -> Path:
    return PROJECT_ROOT.joinpath(*module.split(".")).with_suffix(".py")


@cache
def _list_imported_files(file: Path) -> list[Path]:
    return [
        imported for imported in map(_find_module_file, _find_imports(file.read_text("utf-8"))) if imported.is_file()
    ]


def _find_imports(source: str) -> Iterator[str]:
    """In `from a import b`, either `a` or `a.b` is a module."""
    for package, names in _IMPORT.findall(source):
        yield package
        yield from (f"{package}.{name}" for name in re.findall(r"\w+", names))
