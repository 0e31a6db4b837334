"""Each header rule and each row vote, on either side of its threshold."""

import pytest

from sievework.reading.delimited.header import HEADER_RULES, measure_header
from sievework.reading.delimited.row_votes import RowClassifier
from sievework.reading.rules import select_rule
from tests.reading.helpers import parse_rows

DATA, NAMES, SPLIT = "only data", "rows of names", "split votes"
OWN_VALUES = "columns named after their values"


def get_rule_name(lines):
    rows = parse_rows(lines)
    return select_rule(HEADER_RULES, measure_header(rows, len(rows[-1].fields), ())).name


def generate_lines(count, *lines):
    """`count` lines that cycle through `lines`, with `{}` replaced by the line's index."""
    return [lines[index % len(lines)].replace("{}", str(index)) for index in range(count)]


NUMBERS = generate_lines(12, "5,6,4,x", "2,3,1,y")
OWN = ("smoker,male", "never,female")
WORDS = generate_lines(12, "a,b,c,d,e", "f,g,h,i,j")

# For each threshold: lines on one side and the rule that decides them, then lines on the other side and their rule.
THRESHOLDS = {
    "names outvote values": (["a,b,x", *["5,6,x"] * 9], NAMES, ["a,x", *["5,x"] * 9], SPLIT),
    "names among numbers": (["a,b,4,7", *generate_lines(12, "5,6,4,8")], SPLIT, ["a,6,4,7", *["5,6,4,8"] * 12], DATA),
    "vote ratio of words": (["k,l,m,,e", *WORDS], SPLIT, ["k,l,m,n,e", *WORDS], NAMES),
    "most columns named": (["a,b,,won", *NUMBERS], NAMES, ["a,,,won", *NUMBERS], "mostly empty names"),
    "several sparse names": (["a,,,won", *NUMBERS], "mostly empty names", ["a,,,", *NUMBERS], DATA),
    "sparse names are adjacent": (["a,,,won", *NUMBERS], "mostly empty names", ["a,,,won", "", *NUMBERS], DATA),
    "sparse names are no comment": (["a,,,won", *NUMBERS], "mostly empty names", ["#a,,,won", *NUMBERS], DATA),
    "one name short": (["k,l,m,n", *WORDS], NAMES, ["k,l,m", *WORDS], "mostly empty names"),
    "a value vote": (["ant,bee", "cat,dog", "eel,fox"], "no value votes", ["ant,bee", "cat,dog", "cat,dog"], NAMES),
    "rows for own values": (generate_lines(10, *OWN), OWN_VALUES, generate_lines(9, *OWN), DATA),
    "length of own values": (
        generate_lines(12, "ill,man", "b,c"),
        OWN_VALUES,
        generate_lines(12, "il,ma", "b,c"),
        DATA,
    ),
    "own values are binary": (generate_lines(12, *OWN), OWN_VALUES, generate_lines(12, *OWN, "former,male"), DATA),
    "share of singletons": (
        ["name,kind", *generate_lines(10, "n{},k{}"), *["x,y"] * 9],
        NAMES,
        ["name,kind", *generate_lines(11, "n{},k{}"), *["x,y"] * 8],
        DATA,
    ),
    "two copies of the header": (["a,b,c,d", *NUMBERS] * 2, NAMES, ["a,b,c,d", *NUMBERS[:4] * 2] * 3, DATA),
    "two copies in few rows": (["a,b", *["5,6"] * 2] * 2, NAMES, ["a,b", "5,6"] * 2, DATA),
    "share of header copies": (["a,b", *["x,y"] * 9] * 5, NAMES, ["a,b", *["x,y"] * 8] * 5, DATA),
    "outlier distance": (
        [
            "21,22,16.5",
            *["5,6,1", "2,3,3.5"] * 6,
        ],
        DATA,
        ["23,22,16.5", *["5,6,1", "2,3,3.5"] * 6],
        NAMES,
    ),
    "outlier ranges": (["23,22,17", *["5,6,1", "2,3,3"] * 6], NAMES, ["20,19,13", *["5,6,1", "2,3,3"] * 6], DATA),
    "rows for outliers": (["99,90,80", *["5,6,1"] * 10], NAMES, ["99,90,80", *["5,6,1"] * 9], DATA),
    "three monotonic numbers": (["99,90,80", *["5,6,1"] * 10], NAMES, ["99,90", *["5,6"] * 10], DATA),
    "pandas' names": (["0,1,2,3", *["0,1,3,3"] * 9], NAMES, ["0,1,2", *["0,1,3"] * 9], DATA),
    "first position": (["1,2,3,won", *["1,5,3,x"] * 9], NAMES, ["2,3,4,won", *["2,5,4,x"] * 9], DATA),
    "first year": (
        ["1900,1901,1902,won", *["1900,1,2,x"] * 9],
        NAMES,
        ["1899,1900,1901,won", *["1899,1,2,x"] * 9],
        DATA,
    ),
    "last year": (
        ["2100,2101,2102,won", *["2100,1,2,x"] * 9],
        NAMES,
        ["2101,2102,2103,won", *["2101,1,2,x"] * 9],
        DATA,
    ),
    "names beside positions": (["1,2,3,a,b", *["1,5,3,x,y"] * 9], NAMES, ["1,2,3,a,b,c", *["1,5,3,x,y,z"] * 9], SPLIT),
    "rows for uniqueness": (["1,2,3", *["5,6,7"] * 20], NAMES, ["1,2,3", *["5,6,7"] * 19], DATA),
    "share of unique numbers": (["1,2,3,4", *["5,6,7,4"] * 20], NAMES, ["1,2,3,4", *["5,6,3,4"] * 20], DATA),
    "equal steps": (["0.1,0.2,0.3,won", *["5,6,7,x"] * 9], NAMES, ["0.1,0.2,0.4,won", *["5,6,7,x"] * 9], DATA),
    "leading rows": (
        [*["title"] * 59, "a,b,c,d", *NUMBERS],
        NAMES,
        [*["title"] * 60, "a,b,c,d", *NUMBERS],
        "no value votes",
    ),
}


@pytest.mark.parametrize("threshold", THRESHOLDS)
def test_rule_on_either_side_of_a_threshold(threshold):
    lines, rule_name, other_lines, other_rule_name = THRESHOLDS[threshold]
    assert (get_rule_name(lines), get_rule_name(other_lines)) == (rule_name, other_rule_name)


@pytest.mark.parametrize(
    ("text_count", "number_count", "is_numeric"), [(5, 6, True), (6, 6, False), (2, 2, True), (3, 2, False)]
)
def test_leading_rows_do_not_decide_the_column_type(text_count, number_count, is_numeric):
    rows = parse_rows([*generate_lines(text_count, "name{}"), *["5"] * number_count])
    assert RowClassifier(rows, 1, ()).count_votes(rows[-1]).number_count == is_numeric
