"""Type inference and parsing of one column."""

import random
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest

from sievework.cleaning.parsing.dates import parse_dates
from sievework.errors import InputError
from sievework.reading.schema import SourceColumn
from tests.cleaning.helpers import clean_table, read_column

MEASUREMENTS = [f"{step * 1.5}" for step in range(40)]


@pytest.mark.parametrize(
    ("strings", "delimiter", "expected"),
    [
        ([".28", "1e3", "+2", "-0.5", "00202"], ",", [0.28, 1000, 2, -0.5, 202]),
        (["1,5", "2,25", "1,234", "1,5E+03"], ";", [1.5, 2.25, 1.234, 1500]),
        (["1.234,5", "1.234", "7"], ";", [1234.5, 1234, 7]),
        (["1,234.5", "1,234", "12,34,567"], ";", [1234.5, 1234, 1234567]),
        (["1,234", "987"], ",", [1234, 987]),
        (["1.234", "9.876"], "\t", [1.234, 9.876]),
        (["1 234,5", "2\u202f000", "1'000"], ";", [1234.5, 2000, 1000]),
        (["00202", "00000", "02000"], ",", [202, 0, 2000]),
        (["09", "10"], ",", [9, 10]),
        (["1", "inf", "-inf", "inf", "2"], ",", [1, None, None, None, 2]),
        (["12%", "7.5 %"], ",", [12, 7.5]),
        (["$1,200.50", "-$3", "($40)", "$−2"], ",", [1200.5, -3, -40, -2]),
        (["3,5 €", "10 €"], ";", [3.5, 10]),
        (["1", "?", "NA", "n/a", "NaN", "-", "#DIV/0!", None, "2"], ",", [1, *[None] * 7, 2]),
    ],
)
def test_number_formats(strings, delimiter, expected):
    values, decision = read_column(strings, delimiter)
    assert values == expected
    assert not decision.warnings


@pytest.mark.parametrize(("strings", "delimiter"), [(["1,234", "5,678"], "\t"), (["1.234", "5.678"], ";")])
def test_an_ambiguous_decimal_mark_requires_a_setting(strings, delimiter):
    with pytest.raises(InputError, match=rf"'x' is ambiguous: in '{strings[0]}'.*cleaning\.decimal"):
        read_column(strings, delimiter)
    mark = strings[0][1]
    assert read_column(strings, delimiter, decimal=mark)[0] == [1.234, 5.678]
    assert read_column(strings, delimiter, columns={"x": {"decimal": ".,".replace(mark, "")}})[0] == [1234, 5678]


def test_other_columns_resolve_an_ambiguous_decimal_mark():
    typed = clean_table(
        {"a": ["1.234", "5.678"], "b": ["1,234", "5,678"], "c": ["0,5", "1,25"]}, delimiter=";"
    ).typed_rows
    assert (typed["a"].to_pylist(), typed["b"].to_pylist()) == ([1234, 5678], [1.234, 5.678])


def test_numeric_workbook_cells_use_a_decimal_point():
    assert (
        clean_table({"a": ["1.234", "5.678"], "b": ["0,5", "1,25"]}, delimiter=None).typed_rows["a"][0].as_py() == 1.234
    )


@pytest.mark.parametrize("delimiter", [",", "\t", None])
def test_a_possible_thousands_point_requires_a_setting(delimiter):
    with pytest.raises(InputError, match="decimals or thousands"):
        read_column(["1.390", "950", "12.045"], delimiter)
    assert read_column(["1.390", "950", "12.045"], delimiter, columns={"x": {"decimal": ","}})[0] == [1390, 950, 12045]
    assert read_column(["1.390", "950.000", "0"], delimiter)[0] == [1.39, 950, 0]
    assert read_column(["1.391", "950", "12.045"], delimiter)[0] == [1.391, 950, 12.045]


def test_workbook_text_with_points_and_commas_requires_a_setting():
    with pytest.raises(InputError, match=r"cleaning\.columns\.a\.decimal"):
        clean_table({"a": ["1.390", "5.678"], "b": ["0,5", "1,25"]}, delimiter=None)


def test_mixed_marks_are_read_with_a_warning():
    values, decision = read_column(["1.5", "2.5", "3,5"])
    assert values == [1.5, 2.5, 3.5]
    assert "'3,5'" in decision.warnings[0]


def test_a_typo_among_numbers_is_missing_and_reported():
    values, decision = read_column([*MEASUREMENTS, "1O.5"])
    assert (values[-2:], decision.unparsable_count, decision.feature.missing) == ([58.5, None], 1, 1)
    assert "'1O.5'" in decision.warnings[0]
    assert read_column([*MEASUREMENTS, "1O.5"], max_stray_share=0)[1].parser.type == "category"


def test_a_frequent_placeholder_among_numbers_is_missing():
    assert read_column(MEASUREMENTS + ["refused"] * 10)[1].unparsable_count == 10


@pytest.mark.parametrize("strings", [["2", "3", "4"] * 50 + ["5more"] * 3, ["none", "1", "2"] * 9])
def test_a_word_among_few_numbers_is_a_category(strings):
    assert read_column(strings)[0] == strings


def test_numbers_with_many_ranges_are_categories_with_a_warning():
    strings = MEASUREMENTS + ["0-0.5"] * 10
    assert "cleaning.columns.x.type=number" in read_column(strings)[1].warnings[0]
    assert read_column(strings, columns={"x": {"type": "number"}})[0][-1] is None


def test_long_digit_codes_keep_their_precision():
    strings = ["12345678901234567890", "12345678901234567891"] * 2
    assert read_column(strings)[0] == strings


def test_missing_markers_can_be_set():
    assert read_column(["1", "-999.0", "2"], missing=-999)[0] == [1, None, 2]
    assert read_column(["a", "unknown", "?"], columns={"x": {"missing": ["Unknown"]}})[0] == ["a", None, "?"]


@pytest.mark.parametrize(
    ("strings", "expected"),
    [
        (["EU", "NA", "AS"], ["EU", "NA", "AS"]),
        (["Cl", "Na", "Mg", "K"], ["Cl", "Na", "Mg", "K"]),
        (["EMEA", "NA", "APAC"], ["EMEA", "NA", "APAC"]),
        (["EU", "NA"], ["EU", "NA"]),
        (["01234", "00501", "10001"], ["01234", "00501", "10001"]),
        (["01", "001", "1"], ["01", "001", "1"]),
        (["M", "NA", "F"], ["M", None, "F"]),
        (["None", "Some", "unknown", "-"], ["None", "Some", "unknown", "-"]),
        (["Male", "male", "Male", "MALE", "New  York", "New York"], ["Male"] * 4 + ["New York"] * 2),
        (["y", "Y", "n", "N"], ["Y", "Y", "N", "N"]),
        (["aa", "Aa", "AA"], ["aa", "Aa", "AA"]),
        (["admin.", "chef"], ["admin.", "chef"]),
        (["cafe\u0301", "café", "tea"], ["café", "café", "tea"]),
    ],
)
def test_categories(strings, expected):
    assert read_column(strings)[0] == expected


def test_variant_merging_can_be_disabled():
    assert read_column(["Male", "male"], columns={"x": {"merge_spellings": False}})[0] == ["Male", "male"]


def test_rare_categories_are_grouped_in_states_but_not_in_typed_rows():
    strings = ["a"] * 20 + ["b"] * 10 + list("cdefghijklmnopqrstuvwxyz") * 2
    values, decision = read_column(strings, max_categories=3)
    assert (values, decision.feature.states) == (strings, ("a", "b", "(other)"))


def test_codes_are_replaced_by_declared_value_names():
    declared = [SourceColumn(name="odor", value_names={"a": "almond", "1": "none", "n": "none"})]
    cleaned = clean_table({"odor": ["a", "n", "1", "z"]}, declared=declared)
    assert list(cleaned.item_counts) == ["odor = almond", "odor = none", "odor = none (2)", "odor = z"]


@pytest.mark.parametrize(
    "strings",
    [
        ["2020-03-25", "2020/4/1"],
        ["25/03/2020", "01/04/2020"],
        ["3/25/20", "4/1/20"],
        ["25.03.2020", "01.04.20"],
        ["25-Mar-20", "April 1, 2020"],
        ["2020-03-25 00:00:00", "2020-04-01T00:00"],
    ],
)
def test_dates(strings):
    values, decision = read_column(strings)
    assert values == [date(2020, 3, 25), date(2020, 4, 1)]
    assert decision.feature.describe(1) == "x = 2020-04-01"


def test_times_are_in_utc():
    values, _ = read_column(["2020-03-25T10:00:30.5+02:00", "3/25/2020 8:00:30 AM", "2020-03-25 20:15Z"])
    assert values == [datetime(2020, 3, 25, *time, tzinfo=UTC) for time in ((8, 0, 30), (8, 0, 30), (20, 15))]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("date_format", ["%Y/%m/%d", "%d/%m/%y", "%m-%d-%Y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y"])
def test_parsed_dates_match_strptime(date_format, seed):
    rng = random.Random(seed)
    full_format = date_format + (" %H:%M", " %I:%M:%S %p", "T%H:%M:%S+0530")[seed]
    timestamps = [datetime(1969, 1, 1) + timedelta(seconds=rng.randrange(3 * 10**9)) for _ in range(200)]
    strings = [timestamp.strftime(full_format) for timestamp in timestamps]
    parsed = (datetime.strptime(string, full_format.replace("+0530", "%z")) for string in strings)
    expected = [timestamp.replace(tzinfo=timestamp.tzinfo or UTC).timestamp() for timestamp in parsed]
    for order in {"%d/": ["day_first"], "%m-": ["month_first"]}.get(date_format[:3], ["day_first", "month_first"]):
        assert parse_dates(pa.array(strings), order).tolist() == expected


@pytest.mark.parametrize(
    "iso", ["0001-01-01", "2020-02-29T05:06", "9999-12-31 23:59:59", "2021-02-29", "2020-01-01 05"]
)
def test_an_iso_date_is_parsed_alike_beside_other_formats(iso):
    alone, beside_other = (parse_dates(pa.array(strings), "day_first") for strings in ([iso], [iso, "1/2/2020"]))
    assert alone[0] == pytest.approx(beside_other[0], rel=0, abs=0, nan_ok=True)


def test_rows_that_are_encoded_in_parts_have_the_same_values(monkeypatch):
    table = {"size": MEASUREMENTS, "colour": ["red", "green", None, "blue"] * 10}
    expected = clean_table(table, "ab" * 20).dataset.rows
    monkeypatch.setattr("sievework.cleaning.encoding.rows.MAX_BATCH_VALUES", 14)
    rows = clean_table(table, "ab" * 20).dataset.rows
    assert len(rows.to_batches()) == 6
    np.testing.assert_equal(rows.to_pydict(), expected.to_pydict())


@pytest.mark.parametrize("invalid", ["03/25/2020", "2020-25-03", "31/02/2020", "32/01/20", "13/03/2020 13:00 PM"])
def test_a_date_that_is_invalid_in_the_column_order_is_missing_and_reported(invalid):
    values, decision = read_column([*(f"{day}/03/2020" for day in range(13, 31)), invalid])
    assert (values[0], values[-1], decision.unparsable_count) == (date(2020, 3, 13), None, 1)
    assert invalid in decision.warnings[0]


def test_an_ambiguous_date_order_requires_a_setting():
    strings = ["01/02/2020", "03/04/2020"]
    with pytest.raises(InputError, match=r"'01/02/2020'.*cleaning\.date_order"):
        read_column(strings)
    assert read_column(strings, date_order="month_first")[0][0] == date(2020, 1, 2)


def test_versions_and_ranges_are_not_dates():
    assert read_column(["1.2.10", "1.3.11", "10-14", "40-44"])[1].parser.type == "category"


def test_a_forced_type_that_matches_no_value_is_rejected():
    with pytest.raises(InputError, match="no value of the column is a number: 'a', 'b'"):
        read_column(["a", "b"], columns={"x": {"type": "number"}})


@pytest.mark.parametrize("seed", range(4))
def test_random_strings_are_parsed_or_raise_input_error(seed):
    rng = random.Random(seed)
    fragments = [*"0123456789" * 2, *".,-+eE%$() /:T'", "1e999", "nan", "inf", "2020-02-30", "12/12/99", "٣", "İ", "\n"]
    for _ in range(30):
        valid_strings = rng.choice([MEASUREMENTS, ["1,5", "2"] * 20, ["2020-01-13", "2021-05-06 10:00"] * 20, []])
        strings = valid_strings + [
            "".join(rng.choices(fragments, k=rng.randint(1, 4))) for _ in range(rng.choice([2, 40]))
        ]
        forced_type = rng.choice([None, "number", "date"])
        try:
            values, decision = read_column(strings, rng.choice(",;"), columns={"x": {"type": forced_type}})
        except InputError:
            continue
        assert values is None or values.count(None) == decision.feature.missing
