"""Numbers with signs, markers or full-width digits, and the sentinels of a numeric target."""

import random

import pyarrow as pa
import pytest

from sievework.cleaning.parsing.parsers import ColumnParser
from tests.cleaning.helpers import clean_table, read_column

NUMBERS = [step + 0.25 for step in range(1, 41)]


def to_full_width(text):
    return "".join(chr(ord(character) + 0xFEE0) for character in text)


@pytest.mark.parametrize("encoding", ["cp1250", "cp1251", "cp1252", "cp850", "cp874", "cp932", "mac-roman", "koi8-r"])
@pytest.mark.parametrize("sign", [b"\xa3", b"\x80", b"\xa5", b"\xc2\xa3", b"\xe2\x82\xac"])
def test_currency_sign_in_any_code_page(sign, encoding):
    prefix = sign.decode(encoding, "replace")
    assert read_column([f"{prefix}{number}" for number in NUMBERS])[0] == NUMBERS


@pytest.mark.parametrize(
    "template", ["Ł{}", "Rs. {}", "Rs.{}", "kr {}", "CAD {}", "Â£{}", "?{}", "{}‰", "{} minút", "{},-", "~{}"]
)
def test_integers_with_a_sign(template):
    assert read_column([template.format(step) for step in range(0, 120, 3)])[0] == list(range(0, 120, 3))


def test_unknown_prefix_of_amounts():
    values, decision = read_column([*(f"R {number}" for number in NUMBERS), "-R 5", "(R 6)", "7"])
    assert values == [*NUMBERS, -5, -6, 7]
    stored = ColumnParser.model_validate_json(decision.parser.model_dump_json())
    assert stored.parse_numeric(pa.array(["R8"])).numbers.tolist() == [8]


@pytest.mark.parametrize("template", ["P{}", "#{}", "Room {}", "К{}", "v1.{}", "SKU-{}", "B{}"])
def test_codes_with_a_prefix_stay_categories(template):
    strings = [template.format(step) for step in range(10, 40)] * 3
    assert read_column(strings)[0] == strings


@pytest.mark.parametrize("strings", [["0", "1", "2", "3+"], ["<5", "5", "6", ">6"], ["<=50K", ">50K"]])
def test_few_marked_values_stay_categories(strings):
    assert read_column(strings * 9)[0] == strings * 9


@pytest.mark.parametrize("unit", ["", " mg"])
def test_detection_limits_keep_their_rank(unit):
    strings = ["<0", "0", "<0.5", "< 1", "1.0", *map(str, NUMBERS), "50", ">50", ">50.5", "51"]
    values, decision = read_column([text + unit for text in strings] * 2)
    assert values[: len(strings)] == sorted(set(values))
    assert (decision.unparsable_count, values[3]) == (0, 0.999)


@pytest.mark.parametrize(
    ("text", "expected"),
    [*((text, 7) for text in ("≤7", ">=7", "≈ 7", "7*", "7+", "7†", "7 (e)", "7[1]", "'7")), ("7-", -7), ("–7", -7)],
)
def test_marked_number_among_plain_ones(text, expected):
    assert read_column([*NUMBERS, *[text] * 20])[0][-1] == expected


def test_stored_parser_reads_any_spelling_of_its_unit():
    strings = pa.array(["£5", "Ł5", "£５", "<£5"])
    for unit in "£Ј":
        parser = ColumnParser(type="number", missing_markers=(), unit_factors={unit: 1})
        assert parser.parse_numeric(strings).numbers.tolist() == [5, 5, 5, 4.999]


@pytest.mark.parametrize(
    "strings",
    [
        ["-1.5", "2", "30"],
        ["12%", "7%"],
        ["2020-03-25", "2021-01-02"],
        ["A1", "b2"],
        ["01234", "10001"],
        ["1", "N/A", "2"],
    ],
)
def test_full_width_forms_equal_ascii(strings):
    assert read_column([*strings, *map(to_full_width, strings * 2)])[0] == read_column(strings * 3)[0]


def clean_target(targets, **settings):
    return clean_table(
        {"x": [index % 2 for index in range(len(targets))]}, list(map(str, targets)), label_name="y", **settings
    )


def draw_numbers(low, high, digits=None):
    rng = random.Random(0)
    return [round(rng.uniform(low, high), digits) for _ in range(300)]


@pytest.mark.parametrize(
    ("targets", "sentinels"),
    [
        (draw_numbers(2000, 80_000), [-9999]),
        (draw_numbers(2000, 8000), [-1, "-9.0", 99999]),
        (draw_numbers(-20, 35, 1), [-999, 999.9]),
        (draw_numbers(18, 95), [998, 999]),
    ],
)
def test_sentinels_of_a_numeric_target_are_missing_and_reported(targets, sentinels):
    cleaned = clean_target([*targets, *sentinels * 20])
    assert cleaned.typed_rows["y"].to_pylist() == targets
    assert f"Read as missing: {min(map(float, sentinels)):g}" in " ".join(cleaned.present().messages)
    assert clean_target([*targets, *sentinels], columns={"y": {"missing": "NA"}}).unlabeled_row_count == 0


@pytest.mark.parametrize(
    "targets",
    [
        [*draw_numbers(-20, 35), -1, -9],
        [*draw_numbers(0, 50), -1],
        [*draw_numbers(0, 900), 999],
        [*draw_numbers(-5000, 5000), -999, 9999],
        [*range(19, 450, 10), 999],
        [*draw_numbers(1, 60), 150, 420, 999],
    ],
)
def test_real_values_are_not_sentinels(targets):
    assert clean_target(targets).unlabeled_row_count == 0
