"""Column names from the attribute list of a free-text UCI .names file, if it matches the data unambiguously."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sievework.reading.schema import SourceColumn
from sievework.utils.value_syntax import is_missing, is_numeric

MAX_CLASSES = 30
_SECTION = re.compile(r"(\d+)\. *(?:for each )?attribute (?:information|values|description)", re.IGNORECASE)
_NUMBERED = re.compile(r"\s*(?:-- |Att\w+ )?(\d{1,4})(?:[.):]| -)\s+(\S.*)")
_UNNUMBERED = re.compile(r"\s+([A-Za-z][\w-]*)(?::\s+|\s\s+)(\S.*)")
_EQUATION = re.compile(r"(?:^|[,;(:])\s*+([^\s,;:=()][^,;:=()]{0,40}+)=([^,;=()]{1,40}+)(?=$|[,;)])")
_CODE_LINE = re.compile(r"\n[ \t]*(\w+) *:(.+(?:\n[^:\n]+$)*)", re.MULTILINE)
_CLASS_NAME = re.compile(r"\bclass", re.IGNORECASE)


class _Attribute(NamedTuple):
    name: str
    text: str  # its description

    @property
    def words(self) -> set[str]:
        return set(re.split(r"[\s,;:=(){}\[\]]+|\.(?!\w)", self.text.lower()))


def parse_uci_names(text: str, samples: Sequence[Sequence[str]]) -> tuple[SourceColumn, ...] | None:
    """The columns, if exactly one alignment of the list matches `samples`, which holds some values of each column."""
    section = _find_section(text)
    numbered = _parse_numbered_list(section)
    entries = numbered or [_Attribute(*match.groups()) for match in map(_UNNUMBERED.fullmatch, section) if match]
    names = [entry.name for entry in entries]
    if len(names) < 2 or len(set(names)) < len(names) or not all(0 < len(name) <= 60 for name in names):
        return None
    scored = []
    for alignment in _list_alignments(entries, samples):
        score = _score_alignment(alignment, samples)
        # An unnumbered list may be any indented text, so half of its entries must be confirmed by the values.
        if score is not None and (numbered or 2 * score >= len(entries)):
            scored.append((score, alignment))
    scored.sort(key=lambda candidate: -candidate[0])
    if not scored or (len(scored) > 1 and scored[0][0] < scored[1][0] + 2):
        return None
    return tuple(map(_build_column, scored[0][1], samples, strict=False))


def _find_section(text: str) -> list[str]:
    """The lines under the heading of the attribute list, up to the next heading."""
    lines = [line.rstrip() for line in text.splitlines()]
    for start, line in enumerate(lines):
        if heading := _SECTION.match(line):
            next_heading = re.compile(
                rf"(?i)\d+\. *(?:missing|class distr|cost matrix)|{int(heading[1][:4]) + 1}\. .*:$"
            )
            stop = next((index for index in range(start + 1, len(lines)) if next_heading.match(lines[index])), None)
            return lines[start + 1 : stop]
    return []


def _parse_numbered_list(lines: Sequence[str]) -> list[_Attribute]:
    """The items numbered 1, 2, 3 …, each with the lines that continue it. Any other numbering gives no items."""
    items: list[list[str]] = []
    for line in lines:
        match = _NUMBERED.fullmatch(line)
        if match and int(match[1]) != len(items) + 1:
            return []
        if match:
            items.append([match[2]])
        elif items:
            items[-1].append(line)
    return [_parse_entry(item) for item in items]


def _parse_entry(lines: list[str]) -> _Attribute:
    if cross_reference := re.match(r"#\d+ +\((\w+)\)", lines[0]):
        return _Attribute(cross_reference[1], "")
    if re.fullmatch(r"\(\w+\)", lines[0]) and len(lines) > 1:  # Statlog's files give the type, then the name
        return _Attribute(lines[1].strip(), "\n".join([lines[0], *lines[2:]]))
    name = re.split(r":|\t|  | \(| \{| --? | = ", lines[0], maxsplit=1)[0]
    return _Attribute(name.strip(" ."), " ".join(lines)[len(name) :])


def _list_alignments(entries: list[_Attribute], samples: Sequence[Sequence[str]]) -> list[list[_Attribute]]:
    """The possible alignments with the columns. A list that is one entry short omits the first or last column."""
    if len(entries) == len(samples):
        return [entries]
    if len(entries) != len(samples) - 1 or any(_CLASS_NAME.search(entry.name) for entry in entries):
        return []
    label = _Attribute("class", "")
    is_class_like = [len(set(column)) <= min(MAX_CLASSES, len(column) / 2) for column in (samples[0], samples[-1])]
    # The omitted column may be an identifier rather than the class.
    is_id_like = len(set(samples[0])) == len(samples[0]) and not any("." in value for value in samples[0])
    has_unlisted_id = is_id_like and not re.search(r"(?i)name|\bid\b", entries[0].name)
    class_first = [[label, *entries]] if is_class_like[0] else []
    return class_first + ([[*entries, label]] if is_class_like[1] and not has_unlisted_id else [])


def _score_alignment(alignment: Sequence[_Attribute], samples: Sequence[Sequence[str]]) -> int | None:
    """The number of columns that confirm their entries, or None if a column contradicts its entry."""
    score = 0
    words = [entry.words for entry in alignment]
    for entry, entry_words, column in zip(alignment, words, samples, strict=True):
        observed = {value.lower() for value in set(column) if not is_missing(value)}
        is_declared_numeric = bool(entry_words & {"continuous", "integer", "real", "numeric", "numerical"})
        matches_an_entry = len(observed) > 1 and any(observed <= other_words for other_words in words)
        if is_numeric(column):
            if _CLASS_NAME.match(entry.name) and len(observed) > max(MAX_CLASSES, len(column) / 2):
                return None
            score += is_declared_numeric or (len(observed) > 1 and observed <= entry_words)
        elif observed and 2 * len(observed & entry_words) > len(observed):
            score += 1
        elif (observed and is_declared_numeric) or (entry.text and matches_an_entry):
            return None
    return score


def _build_column(entry: _Attribute, column: Sequence[str]) -> SourceColumn:
    """The column has value names if pairs such as foul=f, f=foul or f: foul cover every observed value."""
    matches = _CODE_LINE.findall(entry.text) or _EQUATION.findall(entry.text)
    pairs = [(left.strip(), " ".join(right.split())) for left, right in matches]
    observed = {value for value in set(column) if not is_missing(value)}
    for meanings in (dict(pairs), {right: left for left, right in pairs}):
        if observed and observed <= meanings.keys() and len(set(meanings.values())) == len(pairs):
            value_names = {code: meaning for code, meaning in meanings.items() if not is_missing(code)}
            return SourceColumn(name=entry.name, kind="category", value_names=value_names)
    return SourceColumn(name=entry.name)
