"""Unique names for columns, categories and items."""

from collections.abc import Iterable


def deduplicate_names(names: Iterable[str]) -> list[str]:
    """Append " (2)", " (3)" and so on to repeated names. The first occurrence of every name is unchanged."""
    names = list(names)
    reserved = set(names)
    unique: dict[str, None] = {}
    for name in names:
        candidate = name
        suffix = 1
        while candidate in unique or (candidate != name and candidate in reserved):
            suffix += 1
            candidate = f"{name} ({suffix})"
        unique[candidate] = None
    return list(unique)
