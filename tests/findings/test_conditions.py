from datetime import date

import pyarrow as pa
import pytest

from sievework.errors import InputError
from sievework.findings.conditions import Condition, format_conditions, match_conditions

COLUMNS = pa.table(
    {
        "number": [1.0, 8.6, None, float("nan")],
        "integer": [1, 2, 3, None],
        "category": pa.array(["a", "b", None, "unseen"]).dictionary_encode(),
        "day": [date(2023, 12, 31), date(2024, 1, 1), None, date(9999, 12, 31)],
        "items": [["milk"], [], None, ["tea", "milk"]],
    }
)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (("number", ">=", "8.6"), [1]),
        (("number", "<", "8.6"), [0]),
        (("number", "is missing"), [2, 3]),
        (("number", "is not missing"), [0, 1]),
        (("integer", ">=", "1.5"), [1, 2]),
        (("category", "==", "a"), [0]),
        (("category", "!=", "a"), [1, 3]),
        (("category", "in", '["a", "b"]'), [0, 1]),
        (("category", "not in", '["a", "c"]'), [1, 3]),
        (("integer", "==", "1"), [0]),
        (("number", "==", "1"), [0]),
        (("day", ">=", "2024-01-01"), [1, 3]),
        (("items", "contains", "milk"), [0, 3]),
        (("items", "does not contain", "milk"), [1, 2]),
    ],
)
def test_condition_matches_expected_rows(condition, expected):
    stored = Condition(*condition)._asdict()
    assert match_conditions(COLUMNS, [stored]).nonzero()[0].tolist() == expected
    assert (match_conditions(COLUMNS.slice(1), [stored]).nonzero()[0] + 1).tolist() == [row for row in expected if row]


@pytest.mark.parametrize(
    ("condition", "message"),
    [(("age", ">=", "1"), "needs the column 'age'"), (("category", "<", "1"), "type"), (("number", "~"), "operator")],
)
def test_unusable_condition_raises_input_error(condition, message):
    with pytest.raises(InputError, match=message):
        match_conditions(COLUMNS, [Condition(*condition)])


def test_set_quotes_only_members_that_would_be_ambiguous():
    condition = Condition.from_categories("city", ["Bonn", "Paris, TX", "Köln"], is_negated=True)
    assert condition == ("city", "not in", '["Bonn", "Paris, TX", "Köln"]')
    assert condition.format_text() == 'city not in {Bonn, "Paris, TX", Köln}'


def test_two_thresholds_are_formatted_as_a_range():
    conditions = [Condition("age", ">=", "30"), Condition("age", "<", "60"), Condition("speed", "<", "1380")]
    assert format_conditions(conditions) == ["age in [30, 60)", "speed < 1380"]
