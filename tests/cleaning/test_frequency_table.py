import itertools

import pandas as pd
import pyarrow as pa
import pytest

import sievework
from sievework.cleaning import frequency_table
from sievework.cleaning.clean import clean_rows
from sievework.errors import InputError
from sievework.execution.executor import collect_table, distribute_table
from sievework.settings.cleaning import CleaningSettings
from tests.cleaning.helpers import build_raw_table, clean_table

TABLE = pd.DataFrame(itertools.product(["basic", "plus"], "ABCDEF", ["no", "yes"]), columns=["plan", "region", "churn"])
TABLE["count"] = [0, *(30 + index + 40 * (index < 12) * (index % 2) for index in range(1, 24))]
CASES = TABLE.loc[TABLE.index.repeat(TABLE["count"])].drop(columns="count").reset_index(drop=True)
COLUMNS = TABLE.drop(columns="churn").to_dict("list")


def test_each_row_counts_as_independent_cases():
    counted = sievework.analyze(TABLE, "churn", stages=["findings"], settings={"cleaning.count_column": "count"})
    expected = sievework.analyze(CASES, "churn", stages=["findings"], settings={"dependence.group_column": "none"})
    dataset = counted.summary["dataset"]
    assert (dataset["rows"], dataset["sampling_unit"], dataset["duplicate_rows"]) == (len(CASES), "row", 0)
    assert "plan" in counted.tables["leading_findings"]["sentence"][0]
    pd.testing.assert_frame_equal(counted.tables["leading_findings"], expected.tables["leading_findings"])


@pytest.mark.parametrize("is_distributed", [False, True])
def test_cases_do_not_depend_on_the_batches(request, monkeypatch, is_distributed):
    monkeypatch.setattr(frequency_table, "BATCH_ROWS", 100)
    rows, layout = build_raw_table(COLUMNS, TABLE["churn"])
    rows = pa.Table.from_batches(rows.to_batches(5)[::-1])
    rows = distribute_table(rows, request.getfixturevalue("spark")) if is_distributed else rows
    cleaned = clean_rows(rows, layout, len(TABLE), CleaningSettings(count_column="count"))
    typed = collect_table(cleaned.typed_rows).sort_by("row")
    assert typed["row"].to_pylist() == list(range(len(CASES)))
    assert [typed[name].to_pylist() for name in ("region", "class")] == [list(CASES["region"]), list(CASES["churn"])]


def test_frequency_table_requires_the_setting():
    with pytest.raises(InputError, match=r"frequency table.*cleaning.count_column=count.*count_column=none"):
        clean_table(COLUMNS, TABLE["churn"])
    assert len(clean_table(COLUMNS, TABLE["churn"], count_column="none").dataset.schema.features) == 3


@pytest.mark.parametrize(
    "columns",
    [
        COLUMNS | {"region": ["A"] * 24},  # combinations repeat
        COLUMNS | {"region": list(range(12)) * 2, "plan": [0] * 12 + [1] * 12},  # the features alone are a key
        COLUMNS | {"region": [index // 2 + 0.5 for index in range(24)]},
        COLUMNS | {"count": [count / 4 for count in COLUMNS["count"]]},
        {"plan": COLUMNS["plan"], "region": COLUMNS["region"], "score": COLUMNS["count"]},
    ],
)
def test_other_tables_are_not_refused(columns):
    assert clean_table(columns, TABLE["churn"]).dataset.schema.row_count == 24


@pytest.mark.parametrize(
    ("count", "message"), [(-1, "whole numbers"), (0.5, "'0.5'"), (None, "whole"), ("few", "'few'"), (1e12, "limit")]
)
def test_invalid_count_is_refused(count, message):
    with pytest.raises(InputError, match=message):
        clean_table(COLUMNS | {"count": [count, *COLUMNS["count"][1:]]}, TABLE["churn"], count_column="count")


def test_unknown_count_column_is_refused():
    with pytest.raises(InputError, match="names 'class', but the columns other than the label are 'plan'"):
        clean_table(COLUMNS, TABLE["churn"], count_column="class")
