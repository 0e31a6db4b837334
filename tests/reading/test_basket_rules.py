"""Each rule that tells baskets from a table, or finds their title or IDs, on either side of its threshold."""

import pytest

from sievework.errors import InputError
from sievework.reading.delimited.tokenizer import WHITESPACE, Dialect
from sievework.reading.formats.basket_detection import LAYOUT_RULES, measure_layout
from sievework.reading.formats.baskets import detect_item_columns
from sievework.reading.io.staging import StagedFile
from sievework.reading.options import ReadOptions
from sievework.reading.rules import select_rule
from sievework.reading.settings import ReadingSettings
from tests.reading.helpers import parse_rows

EQUAL, RAGGED, VALUES = "equal lengths", "different lengths or one field", "values of a table"
VARIABLE, RAGGED_TABLE = "items at variable positions", "ragged table"


def get_rule_name(lines, label="none", delimiter=",", **side_files):
    staged = StagedFile(None, "text", **side_files)
    options = ReadOptions(label, None, ReadingSettings())
    return select_rule(
        LAYOUT_RULES, measure_layout(staged, Dialect(delimiter), parse_rows(lines, delimiter), options)
    ).name


def repeat_lines(**counts):
    """A first line, which is not measured, and each line `count` times. Each character of a keyword is one field."""
    lines = [",".join(name) for name, count in counts.items() for _ in range(count)]
    return [lines[0], *lines]


# For each threshold: lines on one side and the rule that decides them, then lines on the other side and their rule.
THRESHOLDS = {
    "every line is bracketed": (["[a,b]", "[b,a]"], "bracketed lists", ["a,b", "[b,a]", "a,b"], EQUAL),
    "regular lengths": (["3,1"] * 10 + ["3"], EQUAL, ["3,1"] * 9 + ["3"] * 2, RAGGED),
    "regular rows below names": (["x,z", *["3,1"] * 9, "3"], "header", ["x,z", *["3,1"] * 8, "3", "3"], RAGGED),
    "label among the names": (["x,class", "3,1", "3"], "header", ["x,kind", "3,1", "3"], RAGGED),
    "one column of numbers": (["x", "3", "1"], "header", ["x", "a", "b"], RAGGED),
    "two columns of words": (["x,z", "a,b", "a,b"], "header", ["x,b", "a,b", "a,b"], EQUAL),
    "share of decimals": (["3,1"] * 10 + ["3,1.5"], EQUAL, ["3,1"] * 9 + ["3,1.5"] * 2, VALUES),
    "share of gaps in ragged rows": (["3"] * 6 + ["3,,1"] * 5, RAGGED, ["3"] * 5 + ["3,,1"] * 5 + ["3,,1,2"], VALUES),
    "repeated values in ragged rows": (["3"] * 6 + ["3,3"] * 5, RAGGED, ["3"] * 5 + ["3,3"] * 6, VALUES),
    "rows for padded items": (["a,b,NA", *["a,b,NA", "b,a,c"] * 5], "padded items", ["a,b,NA", "b,a,c"] * 5, VARIABLE),
    "positions per item": (repeat_lines(abc=5, bac=5), VARIABLE, repeat_lines(abcd=5, bacd=5), EQUAL),
    "distinct items": (repeat_lines(ab=5, ba=4, aa=1), VARIABLE, repeat_lines(ab=4, ba=4, aa=2), VALUES),
    "share of words": (["a,b,1", "b,a,1"] * 6, VARIABLE, ["a,b,1,2", "b,a,1,2"] * 6, EQUAL),
    "padding": (["a,b,NA", "b,a,c"] * 6, "padded items", ["a,b,c", "b,a,c"] * 6, VARIABLE),
    "two variables": (repeat_lines(ab=5, abc=5), RAGGED_TABLE, repeat_lines(ab=5, a=5), RAGGED),
    "rows for variables": (repeat_lines(ab=5, abc=5), RAGGED_TABLE, repeat_lines(ab=5, abc=4), RAGGED),
    "count of a category": (repeat_lines(ab=4, ad=3, aec=3), RAGGED_TABLE, repeat_lines(ab=5, ad=2, aec=3), RAGGED),
    "category at one index": (repeat_lines(ab=7, abc=2, adb=1), RAGGED_TABLE, repeat_lines(ab=7, abb=3), VALUES),
    "numbers among words": (["1,2,a", "1,2,b,c"] * 6, RAGGED_TABLE, ["1,2", "1,2,b"] * 6, RAGGED),
    "short rows in the first half": (
        repeat_lines(a=5, ab=3, abc=2),
        RAGGED_TABLE,
        repeat_lines(a=6, ab=2, abc=2),
        RAGGED,
    ),
    "a column of lists": (["1,a|b", "2,b"] * 2, "columns", ["1,a", "2,b"] * 2, EQUAL),
}


@pytest.mark.parametrize("threshold", THRESHOLDS)
def test_rule_on_either_side_of_a_threshold(threshold):
    lines, rule_name, other_lines, other_rule_name = THRESHOLDS[threshold]
    assert (get_rule_name(lines), get_rule_name(other_lines)) == (rule_name, other_rule_name)


def test_fimi_lines_are_strictly_ascending():
    assert get_rule_name(["1 2", "9 10"], delimiter=WHITESPACE) == "FIMI"
    assert get_rule_name(["1 2", "10 9"], delimiter=WHITESPACE) == EQUAL
    assert get_rule_name(["1,2", "9,10"]) == EQUAL


def test_label_and_side_files_decide_lines_of_equal_length():
    lines = ["3,1", "2,1"]
    assert get_rule_name(lines, label=None) == "no label"
    assert get_rule_name(lines, label=None, label_file="a.labels") == "label file"
    assert get_rule_name(lines, label=None, label_file="a.labels", names_file="a.names") == "columns"


@pytest.mark.parametrize(
    ("lines", "has_header"),
    [(["a,b", "1,0"], True), (["a", "x|y", "y"], None), (["1,0,1", "0,0,1"], False), (["1,0", "0,1"], None)],
)
def test_minimum_count_of_flag_columns(lines, has_header):
    assert detect_item_columns(parse_rows(lines), None) is has_header


@pytest.fixture
def read_baskets(read_source, write_file):
    def read_baskets(lines):
        try:
            return read_source(write_file("\n".join(lines) + "\n"), format="baskets", delimiter=",").fields
        except InputError as error:
            assert "could be a title or a basket" in str(error)  # noqa: PT017
            return None

    return read_baskets


BASKETS = ["jam,tea", "tea"] * 25
RARE = [f"rare {index}" for index in range(20)]


@pytest.mark.parametrize(("single_count", "first_basket"), [(2, ["a", "b"]), (3, ["a,b"])])
def test_quoted_lines_are_lists_if_most_have_a_comma(read_baskets, single_count, first_basket):
    assert read_baskets(['"a,b"'] * 3 + ["c"] * single_count)[0] == first_basket


@pytest.mark.parametrize(("title_count", "row_count"), [(5, 50), (6, 57)])
def test_maximum_title_lines(read_baskets, title_count, row_count):
    assert len(read_baskets([*RARE[:title_count], "", *BASKETS])) == row_count


@pytest.mark.parametrize(("rare_count", "is_ambiguous"), [(1, True), (2, False)])
def test_rare_first_line_is_a_basket_if_others_are_rare(read_baskets, rare_count, is_ambiguous):
    assert (read_baskets(["March", *BASKETS, *RARE[:rare_count]]) is None) == is_ambiguous


@pytest.mark.parametrize(("rare_count", "first_basket"), [(12, ["jam", "tea"]), (13, ["March"])])
def test_empty_line_marks_a_title_among_more_rare_lines(read_baskets, rare_count, first_basket):
    assert read_baskets(["March", "", *BASKETS, *RARE[:rare_count]])[0] == first_basket


@pytest.mark.parametrize(
    ("baskets", "has_ids"),
    [
        (["a,b,c"] * 11, True),
        (["a,b,c"] * 10, False),
        (["a,b"] * 11, False),
        (["a,b,c,98,99"] * 11, True),
        (["a,b,98,99"] * 11, False),
    ],
)
def test_basket_ids_need_enough_rows_and_words(read_baskets, baskets, has_ids):
    assert ("T0" not in read_baskets([f"T{index},{items}" for index, items in enumerate(baskets)])[0]) == has_ids


@pytest.mark.parametrize(
    ("last_line", "basket"), [("jam,None,None", ["jam"]), ("jam,tea,None", ["jam", "tea", "None"])]
)
def test_none_is_padding_if_it_repeats(read_baskets, last_line, basket):
    assert read_baskets(["jam,tea,oats", last_line])[-1] == basket


@pytest.mark.parametrize(("comment_count", "row_count"), [(4, 4), (5, 9)])
def test_comments_are_skipped_above_baskets_of_numbers(read_baskets, comment_count, row_count):
    assert len(read_baskets([*["@note"] * comment_count, *["1,2"] * 4])) == row_count
