"""Merged cells, and headers of several rows."""

import io
import zipfile

import openpyxl
import pandas as pd
import pytest

from tests.reading.helpers import build_ods, format_table

HEADER = [["site", "before", None, "after", None, "outcome"], [None, "pulse", "weight", "pulse", "weight", None]]
NAMES = ["site", "before pulse", "before weight", "after pulse", "after weight"]
ROWS = [
    ["ns"[index // 15], 60 + index, 90 - index, 70 + index % 7, 80 + index % 5, "ab"[index % 2]] for index in range(30)
]
FIELDS = [[str(value) for value in row[:-1]] for row in ROWS]


def build_merged_sheet(rows, ranges, offset=0):
    workbook = openpyxl.Workbook()
    for row in [*[[]] * offset, *rows]:
        workbook.active.append([None] * offset + row)
    for reference in ranges:
        cell_range = openpyxl.worksheet.cell_range.CellRange(reference)
        cell_range.shift(offset, offset)
        workbook.active.merge_cells(cell_range.coord)
    workbook.save(stream := io.BytesIO())
    return stream.getvalue()


def format_rows(rows):
    return format_table([["" if value is None else str(value) for value in row] for row in rows])


@pytest.mark.parametrize("offset", [0, 2])
def test_merged_title_header_and_rows(read_source, write_file, offset):
    ranges = ["A1:F1", "A2:A3", "B2:C2", "D2:E2", "F2:F3", "A4:A18", "A19:A33"]
    result = read_source(write_file(build_merged_sheet([["Trial"], *HEADER, *ROWS], ranges, offset)), label="outcome")
    assert (result.names, result.fields) == (NAMES, FIELDS)


def test_unmerged_empty_cells_stay_missing(read_source, write_file):
    rows = [["site", "size", "class"], ["n", 1, "a"], [None, 2, "b"], [None, 3, "a"], ["s", 4, "b"]]
    result = read_source(write_file(build_merged_sheet(rows, ["A2:A3"])))
    assert [fields[0] for fields in result.fields] == ["n", "n", None, "s"]


def test_merged_rows_of_an_ods_file(read_source, write_file):
    content = build_ods([["size", "site", "class"], [1, "north", "a"], [2, "", "b"], [3, "south", "a"]])
    with zipfile.ZipFile(io.BytesIO(content)) as archive, zipfile.ZipFile(path := write_file(b""), "w") as copy:
        for name in archive.namelist():
            text = archive.read(name).decode()
            copy.writestr(name, text.replace("><text:p>north", ' table:number-rows-spanned="2"><text:p>north'))
    assert [fields[1] for fields in read_source(path).fields] == ["north", "north", "south"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (HEADER, NAMES),
        ([["Trial"], [], *HEADER], NAMES),
        ([["", "before", "", "after", "", ""], ["site", "pulse", "weight", "pulse", "weight", "outcome"]], NAMES),
        ([["site", "before", "before", "after", "after", "outcome"], HEADER[1]], NAMES),
        (
            [HEADER[0], ["", 2019, 2020, 2019, 2020, ""]],
            ["site", "before 2019", "before 2020", "after 2019", "after 2020"],
        ),
        ([["site", "day", "", "", "", "outcome"], ["", *"pqrs", ""]], ["site", *"pqrs"]),
        (
            [["site", "a", "b", "BP", "", "outcome"], ["", "", "", "sys", "dia", ""]],
            ["site", "a", "b", "BP sys", "BP dia"],
        ),
        (
            [["site", "left", "", "", "", "outcome"], ["", "before", "", "after", "", ""], HEADER[1]],
            ["site", *(f"left {name}" for name in NAMES[1:])],
        ),
    ],
)
@pytest.mark.parametrize("label", ["outcome", "last"])
def test_header_rows_are_combined(read_source, write_file, header, names, label):
    result = read_source(write_file(format_rows([*header, *ROWS])), label=label)
    assert (result.names, result.layout.label.name, result.fields) == (names, "outcome", FIELDS)


def test_header_rows_above_words(read_source, write_file):
    rows = [["Q1", "", "Q2", "", "class"], ["home", "work", "home", "work", ""], *[[*"abab", "p"], [*"baba", "q"]] * 9]
    result = read_source(write_file(format_rows(rows)))
    assert (result.names, len(result.table)) == (["Q1 home", "Q1 work", "Q2 home", "Q2 work"], 18)


def test_first_row_with_a_missing_value_is_no_header(read_source, write_file):
    rows = [["size", "", "class"], [1, 2, ""], *[[3, 4, "a"], [5, 6, ""]] * 9]
    assert len(read_source(write_file(format_rows(rows))).table) == 19


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_pandas_multiindex_columns(read_source, tmp_path, suffix):
    columns = pd.MultiIndex.from_tuples([("site", ""), *map(str.split, NAMES[1:]), ("outcome", "")])
    frame = pd.DataFrame(ROWS, columns=columns)
    (frame.to_csv if suffix == "csv" else frame.to_excel)(path := tmp_path / f"data.{suffix}")
    result = read_source(path, label="outcome")
    assert (result.names[1:], [fields[1:] for fields in result.fields]) == (NAMES, FIELDS)
