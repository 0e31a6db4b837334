"""One table in many dialects, encodings and file formats."""

import pyarrow as pa
import pytest

from sievework.errors import InputError
from tests.reading.helpers import NAMES, ROWS, TYPED_ROWS, VARIANTS, build_parquet, build_workbook, format_table


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("label", ["kind", "last"])
def test_every_variant_gives_the_same_rows(read_source, write_file, variant, label):
    result = read_source(write_file(VARIANTS[variant]), label=label)
    assert (result.names, result.layout.label.name, result.rejected) == (NAMES[:3], "kind", [])
    assert result.table.to_pylist() == [
        {"row": index, "label": row[3], "fields": row[:3]} for index, row in enumerate(ROWS)
    ]


@pytest.mark.parametrize("delimiter", [";", "\t", " "])
def test_decimal_commas_are_not_delimiters(read_source, write_file, delimiter):
    rows = [[row[0].replace(".", ","), f"0,{row[2]}", row[3]] for row in ROWS]
    result = read_source(write_file(format_table(rows, delimiter)), label="3")
    assert (result.fields, result.layout.delimiter) == ([row[:2] for row in rows], delimiter)


@pytest.mark.parametrize("number_count", [1, 3])
def test_unquoted_decimal_commas_are_rejected(read_source, write_file, number_count):
    rows = [[row[0].replace(".", ",")] * number_count + [row[3]] for row in ROWS]
    with pytest.raises(InputError, match=r"Line 1 .* decimal commas"):
        read_source(write_file(format_table([[*"abc"[:number_count], "kind"], *rows])), label="last")


@pytest.mark.parametrize(
    ("text", "row_count"),
    [
        ("colour,size,class\nred,big,yes\nblue,small,no\ngreen,small,no\n", 3),
        ("colour,size,ripe\nred,big,yes\nblue,small,no\nred,small,no\nblue,big,yes\n", 4),
        ("red,big,yes\nblue,small,no\nred,small,no\nblue,big,yes\n", 4),
        ("a,b,c\n?,?,?\n1,2,x\n3,4,x\n", 3),
        ("?,?,x\n1,2,x\n3,4,y\n", 3),
        ("about 1,2,x\n" + "1,2,x\n3,4,y\n" * 10, 21),
        ("0,1,2,3\n" + "5.5,6.5,7.5,x\n2.5,3.5,4.5,y\n" * 15, 30),
        ("2019,2020,2021,won\n" + "5,6,8,x\n2,3,9,y\n" * 5, 10),
        ("400,410.5,420,won\n" + "0.5,0.6,0.1,x\n0.2,0.3,0.9,y\n" * 15, 30),
        ("tag,n,won\n" + "# 1,5,x\n% off,6,y\nplain,7,x\n" * 5 + "# plain,8,x\n# the end\n", 15),
        ("400,402,404,won\n" + "0.5,0.6,0.1,x\n0.2,0.3,0.9,y\n" * 5, 10),
        ("4000,3998,3990\n" + "0.5,0.6,0.1\n0.2,0.3,0.9\n" * 6, 12),
        ("2020,2019,land\n" + "5,6,x\n2,3,y\n" * 6, 12),
        ("9,8,7,z\n" + "5,6,4,x\n2,3,1,y\n" * 15, 31),
        ("-999,-999,x\n" + "5,6,x\n2,3,y\n" * 6, 13),
        ("a,,,won\n" + "5,6,4,x\n2,3,1,y\n" * 6, 12),
        ("0,1,2,3\n" + "0,1,3,3\n1,0,2,3\n" * 15, 30),
        ("inf,missing,x\n" + "1,2,x\n3,4,y\n" * 5, 11),
        ("statistic,n,won\nmode,1,0\nmedian,2,1\nmean,3,1\n", 3),
        ("1,2,3,4\n" + "1,2,8,4\n2,3,3,5\n" * 15, 31),
    ],
)
def test_header_detection_preserves_the_row_count(read_source, write_file, text, row_count):
    assert len(read_source(write_file(text), label="last").table) == row_count


def test_undecidable_header_requires_the_setting(read_source, write_file):
    path = write_file("ant,bee\ncat,dog\neel,fox\n")
    with pytest.raises(InputError, match=r"could be names or data.*reading.header"):
        read_source(path, label="2")
    assert read_source(path, label="2", header=True).labels == ["dog", "fox"]
    assert read_source(path, label="2", header=False).labels == ["bee", "dog", "fox"]


@pytest.mark.parametrize(
    "text",
    [
        "smoker,age,sick\n" + "smoker,61,sick\nnever,35,well\n" * 9,
        "age,10,5,20,won\n" + "61,5,30,7,x\n35,12,2,25,y\n" * 9,
        "A,B,C,D\n" + "A,C,G,T\nT,G,C,A\n" * 9,
        "Paris,chef,yes\n" + "Rome,vet,yes\nOslo,judge,no\n" * 9,
    ],
)
def test_ambiguous_first_row_requires_the_setting(read_source, write_file, text):
    with pytest.raises(InputError, match="could be names or data"):
        read_source(write_file(text), label="last")


def test_unnamed_row_numbers_are_an_identifier_in_any_order(read_source, write_file):
    rows = [[str(index * 37 % 50), *row] for index, row in enumerate(ROWS)]
    for name, role in (("", "id"), ("age", "feature")):
        assert (
            read_source(write_file(format_table([[name, *NAMES], *rows])), label="last").layout.columns[0].role == role
        )


@pytest.mark.parametrize("first", ["% fat", "# of kids", "#"])
def test_name_can_start_with_a_comment_prefix(read_source, write_file, first):
    assert read_source(write_file(format_table([[first, *NAMES[1:]], *ROWS])), label="last").names[0] == first


def test_times_of_day_are_not_libsvm(read_source, write_file):
    assert read_source(write_file("1 10:05 a\n" * 2), label="last").fields[0] == ["1", "10:05"]
    assert read_source(write_file("1 10:05 11:30\n" * 2), label="1").fields[0] == ["10:05", "11:30"]


def test_special_names_are_preserved_and_duplicates_numbered(read_source, write_file):
    text = 'a.b,`c d`,"e,""f""",a.b,,a.b (2),<b>=1,class\n' + "1,2,3,4,5,6,7,x\n" * 3
    assert read_source(write_file(text)).names == ["a.b", "`c d`", 'e,"f"', "a.b (3)", "column 5", "a.b (2)", "<b>=1"]
    with pytest.raises(InputError, match=r"Columns 1, 4 .* position"):
        read_source(write_file(text), label="a.b")


def test_settings_override_detection(read_source, write_file):
    path = write_file("A survey, of sorts\n" + format_table(ROWS, ":"))
    result = read_source(path, label="d", delimiter=":", skip_lines=1, names="a,b,c,d")
    assert (result.names, result.fields[0]) == (["a", "b", "c"], ROWS[0][:3])
    with pytest.raises(InputError, match=r"2 names.* 4 columns"):
        read_source(path, delimiter=":", names="a,b")


def test_rejected_rows_have_their_line_and_reason(read_source, write_file):
    text = (
        format_table([NAMES, *ROWS])
        + '\n1,2\n1,"open,3,aaa\n'
        + format_table(ROWS)
        + "1,2,3,4,5\n"
        + format_table(ROWS)
    )
    result = read_source(write_file(text), label="last")
    assert [(row["line"], row["reason"], row["text"]) for row in result.rejected] == [
        (123, "4 fields expected, 2 found", "1,2"),
        (124, "a quote is never closed", '1,"open,3,aaa'),
        (245, "4 fields expected, 5 found", "1,2,3,4,5"),
    ]
    assert len(result.table) == 360
    with pytest.raises(InputError, match=r"3 of the 363 rows .* 0.5% .* Line 123"):
        read_source(write_file(text), label="last", max_rejected_share=0.005)


def test_rows_merged_by_unrelated_quotes_count_as_rejected(read_source, write_file):
    text = format_table() + '1,2,"x\n' + format_table(ROWS[:50]) + '1,2,3,5"\n'
    with pytest.raises(InputError, match="span 52 lines"):
        read_source(write_file(text), label="last")


def test_several_files_are_matched_by_column_name(read_source, write_file):
    reversed_path = write_file(format_table([row[::-1] for row in (NAMES, *ROWS)], ";"), "b.csv")
    result = read_source(
        write_file(format_table(ROWS), "bare.csv"), write_file(format_table()), reversed_path, label="kind"
    )
    assert (result.names, result.fields) == (NAMES[:3], [row[:3] for row in ROWS] * 3)
    with pytest.raises(InputError, match="different columns: city, town"):
        read_source(reversed_path, write_file(format_table().replace("town", "city")), label="kind")
    with pytest.raises(InputError, match=r"3 columns and b.csv has 4"):
        read_source(reversed_path, write_file(format_table([row[1:] for row in ROWS])), label="last")


def test_workbook_with_several_tables_requires_the_sheet(read_source, write_file):
    path = write_file(build_workbook(old=[NAMES, *TYPED_ROWS[:9]], new=[NAMES, *TYPED_ROWS]))
    with pytest.raises(InputError, match=r"old, new.*reading.sheet"):
        read_source(path, label="last")
    assert [len(read_source(path, label="last", sheet=sheet).table) for sheet in ("old", 2)] == [9, 120]


def test_spark_output_directory(read_source, write_file):
    for name in ("part-0.parquet", "part-1.parquet"):
        write_file(VARIANTS["parquet"], f"out/{name}")
    assert len(read_source(write_file("", "out/_SUCCESS").parent, label="kind").table) == 240


def test_parquet_with_a_list_column_is_baskets(read_source, write_file):
    table = pa.table({"items": [["a", "b"], None, ["c"]], "class": [1, 0, None]})
    result = read_source(write_file(build_parquet(table)))
    assert (result.layout.kind, result.fields, result.labels) == ("baskets", [["a", "b"], [], ["c"]], ["1", "0", None])


def test_label_must_be_given_or_declared(read_source, write_file):
    with pytest.raises(InputError, match=r"Candidates: column 4 \(kind\) with aaa, bbb"):
        read_source(write_file(format_table()))
    for unknown in ("knid", "0", "5"):
        with pytest.raises(InputError, match=f"no column '{unknown}'.*length, town, count, kind"):
            read_source(write_file(format_table()), label=unknown)
    with pytest.raises(InputError, match="does not say which column"):
        read_source(write_file(format_table().replace("kind", "class").replace("count", "target")))
    with pytest.raises(InputError, match="does not say which column"):
        read_source(write_file("x,y,kind\n1,2,a\n3,4,a\n"))
    assert read_source(write_file(format_table().replace("town", "Target"))).labels[0] == "Köln"
    assert read_source(write_file(format_table()), label="none").fields == ROWS
    labels = write_file("p\nq\n" * 60, "y.txt")
    assert read_source(write_file(format_table()), label=f"file:{labels}").labels[:3] == ["p", "q", "p"]
