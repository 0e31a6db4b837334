"""Merged cells, which a workbook stores as one value and a range."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from xml.etree import ElementTree

from sievework.reading.io.archives import is_zip
from sievework.reading.io.files import InputFile

type CellRange = tuple[tuple[int, int], tuple[int, int]]  # the zero-based row and column of its first and last cell

_MAX_HEADER_ROWS = 4
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def fill_merged_rows(rows: Iterable[list[str]], ranges: Sequence[CellRange], first_column: int) -> Iterator[list[str]]:
    """Repeat each merged value in the rows below it, except in the header, whose rows are combined later."""
    ranges_by_row = defaultdict(list)
    for (top, left), (bottom, right) in ranges:
        ranges_by_row[top].append((left - first_column, right - left, bottom))
    fills: dict[int, tuple[str, int]] = {}  # by column: the value, and its last row
    header_end = None
    for index, row in enumerate(rows):
        starts = [start for start in ranges_by_row.get(index, ()) if 0 <= start[0] < len(row)]
        if header_end is None and (value_count := sum(map(bool, row))) > 1:
            is_full = 2 * (value_count + sum(extra_columns for _, extra_columns, _ in starts)) > len(row)
            bottoms = [bottom for _, _, bottom in starts if bottom < index + _MAX_HEADER_ROWS]
            header_end = max(bottoms, default=index) if is_full else None
        for column, (value, bottom) in fills.items():
            row[column] = value if index <= bottom else row[column]
        if header_end is not None:
            fills |= {column: (row[column], bottom) for column, _, bottom in starts if bottom > header_end}
        yield row


def read_merged_ranges(file: InputFile) -> dict[str, list[CellRange]] | None:
    """The ranges by sheet, or None if calamine must read them. It cannot for ods, and parses xlsx a second time."""
    if not is_zip(file.read(0, 4)):
        return None
    with file.open() as stream, zipfile.ZipFile(stream) as archive:
        if "content.xml" not in (names := archive.namelist()):
            sheets = [name for name in names if re.fullmatch(r"xl/worksheets/[^/]+", name)]
            return None if any(name.endswith(".bin") or b"mergeCell" in archive.read(name) for name in sheets) else {}
        content = archive.read("content.xml")
    if not re.search(rb'number-rows-spanned="(?!1")', content):
        return {}
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    return {table.get(f"{_TABLE}name", ""): list(_iterate_ods_ranges(table)) for table in tables}


def _iterate_ods_ranges(table: ElementTree.Element) -> Iterator[CellRange]:
    def get_count(element: ElementTree.Element, attribute: str) -> int:
        return int(element.get(f"{_TABLE}number-{attribute}", 1))

    top = 0
    for row in table.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            height, width = get_count(cell, "rows-spanned"), get_count(cell, "columns-spanned")
            if height * width > 1:
                yield (top, left), (top + height - 1, left + width - 1)
            left += get_count(cell, "columns-repeated")
        top += get_count(row, "rows-repeated")
