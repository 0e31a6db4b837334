"""Which lines and cells of a file are a table's rows."""

import io
import random

import openpyxl
import pytest

from sievework.errors import InputError, MissingLabelError
from sievework.reading.delimited import scanners
from tests.reading.helpers import NAMES, ROWS, TYPED_ROWS, build_workbook, format_table

FIELDS = [row[:3] for row in ROWS]


def draw_rows(*columns, count=60):
    rng = random.Random(0)
    return [[rng.choice(values) for values in columns] for _ in range(count)]


@pytest.mark.parametrize(
    "trailer",
    [
        "\n\ncode,meaning,origin,note\naaa,Apple,Asia,fruit\nbbb,Bean,Peru,vegetable\n",
        ",,,\nLegend,,,\naaa,Apple,,\nbbb,Bean,,\n",
        "\ncode,meaning\naaa,Apple\nbbb,Bean\n",
        "\nwidth,city,total,sort\n" + format_table(ROWS[:9]),
        "Total,,595,\n\nMeasured by the field team in May",
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_lines_below_the_table_are_skipped_and_reported(read_source, write_file, monkeypatch, trailer, end):
    monkeypatch.setattr(scanners, "CHUNK_BYTES", 700)
    result = read_source(write_file((format_table() + trailer).replace("\n", end)), label="last")
    assert (result.names, result.fields, result.rejected) == (NAMES[:3], FIELDS, [])
    assert "reading.skip_footer" in result.layout.guesses[0]


def test_legend_of_a_sheet_can_be_wider_than_its_table(read_source, write_file):
    legend = [[], ["code", "meaning", "origin", "note", "checked"], ["aaa", "Apple", "Asia", "fruit", "May"]]
    assert read_source(write_file(build_workbook(data=[NAMES, *TYPED_ROWS, *legend])), label="last").fields == FIELDS


@pytest.mark.parametrize("separator", ["\n", "\n\n" + format_table([NAMES])])
def test_rows_after_an_empty_line_are_data(read_source, write_file, separator):
    new_class = [[*row[:3], "ccc"] for row in ROWS[:5]]
    result = read_source(write_file(format_table() + separator + format_table(new_class)), label="last")
    assert (len(result.table), result.layout.guesses) == (125, ())


def test_larger_second_table_requires_a_setting(read_source, write_file):
    second = format_table([["width", "city", "total", "sort"], *ROWS])
    path = write_file(format_table([NAMES, *ROWS[:20]]) + "\n" + second)
    with pytest.raises(InputError, match=r"second table from line 23.*skip_lines=22.*skip_footer=121"):
        read_source(path, label="last")
    assert read_source(path, label="last", skip_footer=121).fields == FIELDS[:20]
    assert read_source(path, label="last", skip_lines=22).fields == FIELDS
    assert len(read_source(path, label="last", skip_footer=0).table) == 141


@pytest.mark.parametrize(
    "header",
    [
        "length\ttown\tcount\tkind\ncontinuous\tstring\tdiscrete\tdiscrete\n\tmeta\t\tclass\n",
        "length\ttown\tcount\tkind\nc\ts\td\taaa bbb\n\ti\t\tc\n",
        "C#length\tmS#town\tD#count\tcD#kind\n",
    ],
)
def test_orange_header_declares_types_and_roles(read_source, write_file, header):
    result = read_source(write_file(header + format_table(ROWS, "\t")))
    assert (result.layout.label.name, result.fields) == ("kind", FIELDS)
    declared = [(column.kind, column.role) for column in result.layout.columns]
    assert declared == [("number", "feature"), (None, "other"), ("category", "feature")]


def test_orange_header_without_roles_or_with_weights(read_source, write_file):
    types, body = "\t".join(NAMES) + "\nc\td\tc\td\n", format_table(ROWS, "\t")
    assert read_source(write_file(f"{types}\n{body}"), label="kind").fields == FIELDS
    with pytest.raises(InputError, match=r"instance weights \(column 'count'\)"):
        read_source(write_file(f"{types}\t\tweight\tclass\n{body}"))


@pytest.mark.parametrize(
    "columns",
    [
        (("smoker", "non-smoker"), ("male", "female"), ("sick", "healthy")),
        (("milk", ""), ("jam", ""), ("tea", "")),
    ],
)
def test_columns_named_after_their_values_require_the_setting(read_source, write_file, columns):
    names, rows = [values[0] for values in columns], draw_rows(*columns)
    path = write_file(format_table([names, *rows]))
    with pytest.raises(InputError, match="could be names or data"):
        read_source(path, label="last")
    result = read_source(path, label="last", header=True)
    assert result.fields == [[field or None for field in row[:2]] for row in rows]


@pytest.mark.parametrize("header", [[], [["age", "sex", "town", "kids"]]])
@pytest.mark.parametrize("label", ["none", "2"])
def test_ragged_table_requires_a_setting(read_source, write_file, header, label):
    rows = draw_rows([str(age) for age in range(18, 80)], "fm", ("Oslo", "Rome"), "012")
    rows = [row[: (4, 2, 4, 3)[index % 4]] for index, row in enumerate(rows)]
    path = write_file(format_table(header + rows))
    with pytest.raises(
        InputError, match=r"2 fields in 15, 3 fields in 15, 4 fields in 3.*Line [23] has 2 fields.*pad_short_rows"
    ):
        read_source(path, label=label)
    assert read_source(path, label="none", pad_short_rows=True).fields == [[*row, None, None][:4] for row in rows]


@pytest.mark.parametrize("chunk_bytes", [5_000, 1 << 20])
def test_field_past_the_line_limit_is_rejected_by_name(read_source, write_file, monkeypatch, chunk_bytes):
    monkeypatch.setattr(scanners, "CHUNK_BYTES", chunk_bytes)
    text = format_table() + '1,"' + "1,Oslo,2,aaa\n" * 2_000 + '",2,aaa\n' + format_table(ROWS)
    with pytest.raises(InputError, match="Line 122: a quoted field spans 2,001 lines, past the limit of 1,000"):
        read_source(write_file(text), label="last")


def build_sheet(configure):
    workbook, stream = openpyxl.load_workbook(io.BytesIO(build_workbook(data=[NAMES, *TYPED_ROWS]))), io.BytesIO()
    configure(workbook)
    workbook.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize("reference", ["XFD1048576", "A900000", "ZZ5"])
def test_isolated_cell_is_ignored_and_reported(read_source, write_file, reference):
    path = write_file(build_sheet(lambda workbook: workbook["data"].__setitem__(reference, "x")))
    for _ in range(2):  # the second read is from the cache
        result = read_source(path, label="last")
        assert result.fields == FIELDS
        assert reference in result.layout.guesses[0]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_hidden_sheet_is_read_only_by_name(read_source, write_file, state):
    def add_hidden_sheet(workbook):
        sheet = workbook.create_sheet("lookup", 0)
        for row in [NAMES, *TYPED_ROWS[:9]]:
            sheet.append(row)
        sheet.sheet_state, workbook.active = state, 1

    path = write_file(build_sheet(add_hidden_sheet))
    assert [len(read_source(path, label="last", sheet=sheet).table) for sheet in (None, "lookup")] == [120, 9]


def test_missing_label_error_carries_the_candidates(read_source, write_file):
    with pytest.raises(MissingLabelError) as error:
        read_source(write_file(format_table()))
    assert error.value.candidates == ("kind", "count", "town")


def test_first_row_with_a_typo_is_not_a_second_header(read_source, write_file):
    rows = [["about 5", "jam"], *([str(index), "ab"[index % 2]] for index in range(40))]
    assert len(read_source(write_file(format_table([["count", "kind"], *rows])), label="last").table) == 41
