"""Converting a sheet of an xlsx, xls or ods workbook to CSV, so that it is read like any other table."""

import csv
import datetime
import io
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from sievework.errors import InputError
from sievework.reading.io.archives import ExpansionLimit, is_zip, open_archive
from sievework.reading.io.files import InputFile
from sievework.reading.io.merged_cells import fill_merged_rows, read_merged_ranges

MAX_CELLS = 100_000_000
_MAX_SPARSE_CELLS = 2_000_000  # a larger sheet needs a value in one of every _MAX_SPARSITY cells
_MAX_SPARSITY = 100
_ISOLATION_GAP = 10  # the empty rows or columns that separate an isolated cell from the table
_MIN_CELL_BYTES = 10  # of XML; a sheet with fewer per cell of its declared range is mostly empty
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>(?!</)')
_XLS_MAGIC = b"\xd0\xcf\x11\xe0"
_WORKBOOK_MEMBERS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


type IsolatedCells = dict[str, list[bytes]]  # by archive member: references such as CL1048576


def is_workbook(file: InputFile, magic: bytes) -> bool:
    if not is_zip(magic):
        return magic.startswith(_XLS_MAGIC)
    with open_archive(file) as stream, zipfile.ZipFile(stream) as archive:
        return not _WORKBOOK_MEMBERS.isdisjoint(archive.namelist())


def write_sheet_as_csv(
    file: InputFile, sheet_name: str | None, isolated_cells: IsolatedCells, output_path: Path
) -> None:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with _remove_cells(file, isolated_cells) if isolated_cells else file.open() as stream:
            workbook = CalamineWorkbook.from_filelike(stream)
        metadata = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        ranges_by_sheet = read_merged_ranges(file)
        is_needed = ranges_by_sheet is None
        sheets = {sheet.name: workbook.get_sheet_by_name(sheet.name, load_merged_cells=is_needed) for sheet in metadata}
    except BaseException as error:  # a Rust panic in calamine does not derive from Exception
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
        raise InputError(f"{file.name} is truncated, corrupt or encrypted, or is not a workbook: {error}") from None
    sheet = _select_sheet(
        sheets, sheet_name, {sheet.name for sheet in metadata if sheet.visible == SheetVisibleEnum.Visible}, file
    )
    ranges = sheet.merged_cell_ranges if ranges_by_sheet is None else ranges_by_sheet.get(sheet.name, [])
    rows = fill_merged_rows(([*map(_format_cell, row)] for row in sheet.iter_rows()), ranges, sheet.start[1])
    with output_path.open("w", encoding="utf-8", newline="") as output:
        csv.writer(output, lineterminator="\n").writerows(rows)


def _select_sheet(sheets: dict[str, Any], sheet_name: str | None, visible_names: set[str], file: InputFile) -> Any:
    by_name_or_position = {str(position): sheet for position, sheet in enumerate(sheets.values(), 1)} | sheets
    if sheet_name is not None and sheet_name not in by_name_or_position:
        raise InputError(f"{file.name} has no sheet {sheet_name!r}. Its sheets are: {', '.join(sheets)}.")
    candidates = sheets if sheet_name is None else {sheet_name: by_name_or_position[sheet_name]}
    tables = [name for name, sheet in candidates.items() if sheet.height > 1 and sheet.width > 1]
    tables = [name for name in tables if name in visible_names] or tables
    if not tables:
        raise InputError(f"{file.name} has no table of at least two rows and two columns in {', '.join(candidates)}.")
    if len(tables) > 1:
        raise InputError(f"{file.name} has several tables: {', '.join(tables)}. Choose with --set reading.sheet=NAME.")
    return candidates[tables[0]]


def find_isolated_cells(file: InputFile, limit: ExpansionLimit) -> IsolatedCells:
    """The few cells far outside the tables of an xlsx file. Calamine would allocate every cell in between."""
    if not is_zip(file.read(0, 4)):
        return {}
    isolated_cells = {}
    with open_archive(file) as stream, zipfile.ZipFile(stream) as archive:
        limit.add_bytes(sum(member.file_size for member in archive.infolist()))
        for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            last_cell = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', archive.open(name).read(4096))
            max_area = min(MAX_CELLS, archive.getinfo(name).file_size / _MIN_CELL_BYTES)
            if not last_cell or _parse_column_letters(last_cell[1]) * int(last_cell[2]) > max_area:
                isolated_cells[name] = _select_isolated_cells(_FILLED_CELL.findall(archive.read(name)), file)
    return {name: references for name, references in isolated_cells.items() if references}


def _select_isolated_cells(cells: list[tuple[bytes, bytes]], file: InputFile) -> list[bytes]:
    if not cells:
        return []
    positions = np.array([(_parse_column_letters(letters), int(row)) for letters, row in cells])
    is_isolated, max_count = np.zeros(len(cells), bool), min(max(5, len(cells) // 100), len(cells) // 4)
    for coordinates in positions.T:
        last = np.sort(coordinates)[-max_count - 1 :]
        if len(gaps := np.flatnonzero(np.diff(last) > _ISOLATION_GAP)):
            is_isolated |= coordinates > last[gaps[0]]
    retained = positions[~is_isolated]
    max_area = min(MAX_CELLS, max(_MAX_SPARSE_CELLS, _MAX_SPARSITY * len(retained)))
    if np.prod(np.ptp(retained, axis=0) + 1) > max_area:
        raise InputError(
            f"A sheet of {file.name} has {len(cells):,} values and extends to cell {b''.join(cells[-1]).decode()}, "
            f"past the limit of {max_area:,} cells. Clear the cells outside the table, or save the table as CSV."
        )
    return [b"".join(cells[index]) for index in np.flatnonzero(is_isolated)]


def _remove_cells(file: InputFile, isolated_cells: IsolatedCells) -> io.BytesIO:
    output = io.BytesIO()
    with file.open() as stream, zipfile.ZipFile(stream) as archive, zipfile.ZipFile(output, "w") as copy:
        for name in archive.namelist():
            content = archive.read(name)
            if references := b"|".join(isolated_cells.get(name, ())):
                cell = rb'<((?:\w+:)?c)\s[^>]*?\br="(?:%b)".*?</\1>|<(?:\w+:)?dimension [^>]*/>' % references
                content = re.sub(cell, b"", content, flags=re.DOTALL)
            copy.writestr(name, content)
    output.seek(0)
    return output


def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**exponent for exponent, letter in enumerate(reversed(letters)))


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    return cell.isoformat(" ") if isinstance(cell, datetime.datetime) else str(cell)
