"""SPMF's sequence and utility databases, read as baskets of their items."""

import pyarrow as pa

from sievework.errors import InputError
from sievework.reading.delimited.scanners import BasketScanner
from sievework.reading.delimited.tokenizer import WHITESPACE, Dialect
from sievework.reading.io.files import InputFile
from sievework.reading.io.line_reader import search_pattern
from sievework.reading.records import FileDescription

_DIALECT = Dialect(WHITESPACE, comment_pattern=r"^\s*[#%@]")
_ANNOTATION = r"\[-?[\d.]+\]|\(-?[\d.]+\)"  # an item's utility or value
_SEQUENCE = rf"^\s*(?:(?:<\d+>|\d+(?:{_ANNOTATION})?|-1)\s+)*(?:-1\s+-2|\d+\s+-2)(?:\s+SUtility:.*)?\s*$"
_UTILITIES = r"^\s*\d+(?: +\d+)* *:-?[\d.]+: *-?[\d.]+(?: +-?[\d.]+)*\s*$"
_MINED_PATTERN = r"\d\s+#(?:SUP|UTIL): ?\d"


def describe_file(file: InputFile, lines: pa.StringArray) -> FileDescription | None:
    """None if `lines`, the first lines of the file, are not in one of these formats."""
    records = _DIALECT.join_records(lines[:1000]).strings
    if not len(records := records.filter(search_pattern(records, r"\S"))):
        return None
    if search_pattern(records, _MINED_PATTERN).all():
        raise InputError(f"{file.name} is SPMF output: patterns with #SUP or #UTIL. Provide the transactions.")
    if search_pattern(records, _SEQUENCE).mean() > 0.9 and search_pattern(records, r"\s-1\s").any():
        kind, ignored = "sequence", "the order of its itemsets"
        strip_pattern = rf"<\d+>|{_ANNOTATION}|-[12]\b|SUtility:.*"
    elif search_pattern(records, _UTILITIES).all() and _has_utility_per_item(records.to_pylist()):
        kind, ignored, strip_pattern = "utility", "its utilities", ":.*"
    else:
        return None
    guess = f"{file.name} is an SPMF {kind} database. Each line was read as one basket, without {ignored}."
    return FileDescription(file, BasketScanner(_DIALECT, 0, 1, strip_pattern), (), has_items=True, guesses=(guess,))


def _has_utility_per_item(records: list[str]) -> bool:
    """Distinguishes `1 2:9:4 5` from a table that has a time of day."""
    lengths = {tuple(len(part.split()) for part in record.split(":")[::2]) for record in records}
    return lengths != {(1, 1)} and all(item_count == utility_count for item_count, utility_count in lengths)
