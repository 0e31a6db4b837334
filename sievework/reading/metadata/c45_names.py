"""Column names from a C4.5 or C5.0 .names file."""

import re
from collections.abc import Sequence

from sievework.reading.schema import SourceColumn
from sievework.utils.value_syntax import is_missing, is_numeric


def parse_c45_names(text: str, samples: Sequence[Sequence[str]]) -> tuple[SourceColumn, ...] | None:
    """The columns, if `text` declares them and they match `samples`, which holds some values of each column."""
    entries = _split_entries(text)
    declared = [re.fullmatch(r"((?:[^:\\]|\\.)+):(.*)", entry, re.DOTALL) for entry in entries[1:]]
    if not declared or not all(declared):
        return None
    attributes = [(_unescape_text(match[1]), match[2].strip()) for match in declared if match]
    label = ("class", entries[0])
    # The first entry is the target attribute's name in C5.0, and the list of classes in C4.5.
    orders = [attributes] if entries[0] in dict(attributes) else [[*attributes, label], [label, *attributes]]
    for order in orders:
        if len(order) == len(samples) and all(
            map(_is_in_domain, (domain for _, domain in order), samples, strict=False)
        ):
            return tuple(_build_column(name, domain) for name, domain in order)
    return None


def _split_entries(text: str) -> list[str]:
    """An entry ends at a line break, unless the line ends with a comma or a colon. A vertical bar starts a comment."""
    lines = (re.split(r"(?<!\\)\|", line)[0].strip() for line in text.splitlines())
    joined = re.sub(r"(?<=[,:])\n", " ", "\n".join(filter(None, lines)))
    return [entry.removesuffix(".").strip() for entry in joined.split("\n")]


def _unescape_text(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text).strip()


def _is_in_domain(domain: str, values: Sequence[str]) -> bool:
    observed = {_normalize_value(value) for value in set(values) if not is_missing(value)}
    if domain.lower() == "continuous":
        return not observed or is_numeric(values)
    if re.fullmatch(r"ignore|label|date|time|timestamp|symbolic|discrete \d+", domain.lower()):
        return True
    allowed = {_normalize_value(_unescape_text(value)) for value in domain.removeprefix("[ordered]").split(",")}
    return 2 * len(observed & allowed) >= len(observed)


def _normalize_value(value: str) -> str:
    return value.removesuffix(".").removesuffix(".0").lower()


def _build_column(name: str, domain: str) -> SourceColumn:
    match domain.lower():
        case "continuous":
            return SourceColumn(name=name, kind="number")
        case "ignore":
            return SourceColumn(name=name, role="other")
        case "label":
            return SourceColumn(name=name, role="id")
        case "date" | "time" | "timestamp":
            return SourceColumn(name=name)
    return SourceColumn(name=name, kind="category")
