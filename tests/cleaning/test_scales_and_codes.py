"""Parsing keeps one scale in a column, keeps distinct codes distinct, and does not depend on the row order."""

import random
from datetime import date, timedelta

import pyarrow as pa
import pytest

from sievework.cleaning.parsing.numbers import match_numbers
from sievework.cleaning.steps import clean_raw_dataset
from sievework.errors import InputError
from sievework.execution.executor import Executor
from sievework.reading.api import open_source
from sievework.reading.schema import SourceColumn, describe_field
from sievework.reading.steps import read_raw_dataset
from sievework.settings import Source
from sievework.settings.cleaning import CheckSettings, CleaningSettings
from sievework.settings.reading import ReadingSettings
from sievework.utils.value_syntax import is_number
from tests.cleaning.helpers import clean_baskets, clean_table, read_column

STEPS = range(1, 41)
DATES = [date(2020, 1, 13) + timedelta(17 * step) for step in STEPS]


def alternate_formats(first, second):
    return [(first if step % 2 else second)(step) for step in STEPS]


@pytest.mark.parametrize(
    ("strings", "expected"),
    [
        *(
            ([f"{step}.5{unit}" for step in STEPS], [step + 0.5 for step in STEPS])
            for unit in (" kg", "cm", " °C", " kmpl", " m²")
        ),
        ([f"{step} bhp" for step in STEPS], list(STEPS)),
        (["1 day", *(f"{step} days" for step in STEPS[1:])], list(STEPS)),
        (["1 season", *(f"{step} seasons" for step in STEPS[1:])], list(STEPS)),
        ([*(f"{step} kg" for step in STEPS), "500 g"], [*STEPS, 0.5]),
        (alternate_formats("{} kg".format, str), list(STEPS)),
        (["1.2K", "3M", *map(str, STEPS)], [1200, 3e6, *STEPS]),
        (["$1.2M", "$300K", "$5"], [1.2e6, 3e5, 5]),
        (alternate_formats("{}%".format, lambda step: str(step / 100)), list(STEPS)),
        (alternate_formats("{}%".format, str), list(STEPS)),
        ([f"{step // 2:02}:{step % 2 * 30:02}" for step in STEPS], [step / 2 for step in STEPS]),
        ([f"{hour % 12 or 12}:15 {'AP'[hour // 12]}M" for hour in range(24)], [hour + 0.25 for hour in range(24)]),
        ([f"0:{step:02}:30" for step in STEPS], [step + 0.5 for step in STEPS]),
        ([*(f"{step}:30" for step in STEPS), "1:02:00"], [*(step + 0.5 for step in STEPS), 62]),
        (alternate_formats("{}h 30m".format, "PT{}H30M".format), [step + 0.5 for step in STEPS]),
        ([f"{step} days 12:00:00" for step in STEPS] + ["-1 days +18:00:00"], [step + 0.5 for step in STEPS] + [-0.25]),
    ],
)
def test_quantities_are_numbers_in_one_scale(strings, expected):
    assert read_column(strings)[0] == expected


@pytest.mark.parametrize(
    "strings",
    [
        alternate_formats("${}".format, "€{}".format),
        alternate_formats("{} °C".format, "{} °F".format),
        alternate_formats("{} kg".format, lambda step: str(1000 * step)),
        alternate_formats(lambda step: f"{step / 50}%", lambda step: str(step / 50)),
    ],
)
def test_scales_that_cannot_be_converted_require_a_setting(strings):
    with pytest.raises(InputError, match=r"'x' is ambiguous.*different scales.*type=number"):
        read_column(strings)
    assert read_column(strings, columns={"x": {"type": "number"}})[1].unparsable_count == 20


@pytest.mark.parametrize(("unitless", "expected"), [("same", 0.04), ("fraction", 4)])
def test_the_scale_of_plain_numbers_can_be_set(unitless, expected):
    strings = alternate_formats(lambda step: f"{step / 50}%", lambda step: str(step / 50))
    assert read_column(strings, columns={"x": {"unitless": unitless}})[0][:2] == [0.02, expected]


def test_a_rare_foreign_unit_is_missing_and_reported():
    values, decision = read_column([*(f"${step}" for step in STEPS), "€5"])
    assert (values[-1], "'€5'" in decision.warnings[0]) == (None, True)


def test_distinct_measurements_with_many_typos_are_not_an_identifier():
    decision = read_column([*(f"{step}.5 kg" for step in STEPS), *(f"about {step}" for step in range(10))])[1]
    assert (decision.drop_reason, decision.unparsable_count) == (None, 10)


@pytest.mark.parametrize(
    "strings",
    [
        ["3.1", "3.10", "3.9"],
        ["1.9", "1.10", "1.11"],
        ["9007199254740992", "9007199254740993", "7"],
        ["-9007199254740992", "-9007199254740993"],
        ["3G", "4G", "5G"],
        ["1st", "2nd", "3rd"],
        ["08:00", "12:30"],
        ["2010-11", "2011-12"],
        [f"{step}{'ABC'[step % 3]}" for step in STEPS],
    ],
)
def test_distinct_codes_stay_distinct(strings):
    assert read_column(strings * 3)[0] == strings * 3


def test_trailing_zeros_are_significant_only_in_codes():
    assert read_column(["2.5", "2.50", "3.99"])[0] == [2.5, 2.5, 3.99]
    codes = ["250.0", "250.00", "250.1", "250.10", "401.9"]
    assert clean_table({"icd9": codes}).typed_rows["icd9"].to_pylist() == codes


def test_typed_numbers_have_a_decimal_point_and_exact_integers():
    declared = [describe_field(pa.field(name, pa.float64()), is_category=False) for name in "ab"]
    table = {"a": ["1.234", "950", "2.125"], "b": [2**53, 2**53 + 1, 0], "c": ["0,5", "1,25", "2,5"]}
    typed = clean_table(table, declared=declared).typed_rows
    assert (typed["a"].to_pylist(), len(typed["b"].unique())) == ([1.234, 950, 2.125], 3)


@pytest.mark.parametrize("placeholder", ["9999-12-31", "31/12/9999 23:59:59", "0001-01-01", "0000-00-00", "1900-01-01"])
@pytest.mark.parametrize("count", [1, 200])
def test_placeholder_dates_are_missing_and_reported(placeholder, count):
    values, decision = read_column([*DATES, *[placeholder] * count])
    assert values == [*DATES, *[None] * count]
    assert f"{count} placeholder date" in decision.warnings[0]


def test_an_epoch_among_nearby_dates_is_a_date():
    dates = [date(1970, 1, 1), date(1968, 3, 20), date(1975, 5, 30)]
    assert read_column(dates)[0] == dates


@pytest.mark.parametrize(
    ("name", "first", "last"),
    [("x", 1940, 2000), ("x", 1995, 2045), ("x", 2010, 2024), ("dob", 1922, 1960), ("x", 1925, 2005)],
)
def test_two_digit_years_form_one_span(name, first, last):
    dates = [date(year, 3, 25) for year in range(first, last + 1)]
    cleaned = clean_table({name: [f"{day:%d/%m/%y}" for day in dates]})
    assert cleaned.typed_rows[name].to_pylist() == dates
    assert f"{first} to {last}" in " ".join(cleaned.plan.columns[0].notes + cleaned.plan.columns[0].warnings)


def test_the_century_can_be_set():
    assert read_column(["25/03/40", "25/03/50"], columns={"x": {"first_year": 2000}})[0][0] == date(2040, 3, 25)


@pytest.mark.parametrize("date_format", ["%Y-%m", "%b %Y", "%a, %d %b %Y 00:00:00 GMT"])
def test_months_and_weekdays_are_dates(date_format):
    months = [date(2018 + step // 12, step % 12 + 1, 1) for step in STEPS]
    assert read_column([month.strftime(date_format) for month in months])[0] == months


@pytest.mark.parametrize(
    ("kind", "strings", "expected_type", "is_reported"),
    [
        ("category", [600 + 3 * (step % 150) for step in range(450)], "number", True),
        ("category", [step % 20 + 0.5 for step in range(450)], "number", True),
        ("category", [step % 30 for step in range(450)], "category", False),
        ("number", ["10-19", "20-29", "30"] * 9, "category", True),
    ],
)
def test_the_data_overrules_a_catalog(kind, strings, expected_type, is_reported):
    declared = [SourceColumn(name="x", kind=kind, is_from_catalog=True)]
    [decision] = clean_table({"x": strings}, declared=declared).plan.columns
    assert (decision.parser.type, "metadata" in "".join(decision.warnings)) == (expected_type, is_reported)


def test_arff_declarations_are_honoured(tmp_path):
    (path := tmp_path / "data.arff").write_text(
        "@relation r\n@attribute word {Polish,polish,'?'}\n@attribute note string\n@attribute day date \"MM/dd/yy\"\n"
        "@attribute stamp date \"yyyyMMdd'T'HH\"\n@attribute class {null,full}\n@data\n"
        "Polish,NA,01/02/20,20200102T00,null\npolish,x,03/04/21,20200103T00,full\n'?',?,?,?,null\n?,x,?,?,full\n"
    )
    raw = read_raw_dataset(open_source(Source(locations=[str(path)]), ReadingSettings(), tmp_path), Executor())
    assert clean_raw_dataset(raw, CleaningSettings(), Executor()).typed_rows.drop_columns("row").to_pydict() == {
        "word": ["Polish", "polish", "?", None],
        "note": ["NA", "x", None, "x"],
        "day": [date(2020, 1, 2), date(2021, 3, 4), None, None],
        "stamp": [date(2020, 1, 2), date(2020, 1, 3), None, None],
        "class": ["null", "full", "null", "full"],
    }


def test_missing_markers_are_not_items():
    baskets = [["jam", "nan"], ["NULL", "tea", "?"], ["-999"]]
    assert list(clean_baskets(baskets).item_counts) == ["-999", "jam", "tea"]
    assert list(clean_baskets(baskets, missing=-999).item_counts) == ["?", "NULL", "jam", "nan", "tea"]
    assert "NA" in clean_baskets([["EU", "NA"], ["AS"]]).item_counts


def test_reading_and_cleaning_agree_on_what_a_number_is():
    rng, fragments = random.Random(0), [*"0123456789" * 2, *".,-−+%$₹() '’", "000", "1e5"]
    strings = ["".join(rng.choices(fragments, k=rng.randint(1, 6))) for _ in range(5_000)]
    matches = match_numbers(pa.array(strings))
    assert ((matches.is_valid["."] | matches.is_valid[","]) & ~matches.is_marked).tolist() == list(
        map(is_number, strings)
    )
    assert [is_number(text) for text in ("12 EUR", "₹500", "1’234", "1.2.3")] == [True, True, True, False]


@pytest.mark.parametrize("seed", range(4))
def test_row_order_changes_no_role_or_type(seed):
    rng, row_count = random.Random(seed), 120
    generators = [
        lambda: list(range(row_count)),
        lambda: rng.sample(range(rng.choice([125, 200, 10**6])), row_count),
        lambda: [f"{rng.uniform(0, 99):.1f}{rng.choice([' kg', ' kg', ' lb'])}" for _ in range(row_count)],
        lambda: [rng.choice([f"{step % 90}%", step % 90 / 100]) for step in range(row_count)],
        lambda: [rng.choice([*DATES, "9999-12-31"]) for _ in range(row_count)],
        lambda: [f"{rng.randrange(24)}:{rng.randrange(60):02}" for _ in range(row_count)],
        lambda: rng.choices(["NA", "EU", "AS", "3.1", "3.10", "007", "7"][rng.randrange(5) :][:3], k=row_count),
        lambda: [f"P{rng.randrange(rng.choice([50, 5_000]))}" for _ in range(row_count)],
    ]
    names = [
        "column 1",
        *(f"{name} {index}" for index in range(15) for name in [rng.choice(["amount", "code", "dose"])]),
    ]
    columns = [generate() for generate in rng.sample(generators * 2, len(names))]

    def get_decisions(table):
        plan = clean_table(dict(zip(names, table, strict=True))).plan
        return [(column.drop_reason, column.parser, column.feature) for column in plan.columns]

    expected = get_decisions(columns)
    orders = [rng.sample(range(row_count), row_count), sorted(range(row_count), key=lambda row: str(columns[0][row]))]
    orders += [sorted(range(row_count), key=column.__getitem__) for column in columns if isinstance(column[0], int)]
    for order in orders:
        assert get_decisions([[column[row] for row in order] for column in columns]) == expected


@pytest.mark.parametrize(("stored", "severity"), [("critical", "blocking"), ("warning", "warn"), ("info", "warn")])
def test_the_stored_form_of_an_expectation_is_accepted(stored, severity):
    fields = {"type": "expect_column_to_exist", "kwargs": {"column": "a"}, "id": "5b1c", "meta": {}, "notes": "Ours"}
    [expectation] = CheckSettings.parse(expectations=[fields | {"severity": stored}]).expectations
    assert (expectation.severity, expectation.kwargs) == (severity, {"column": "a"})
