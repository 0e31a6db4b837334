"""Data too large for the sample: exact counts, and the same results however the rows are split."""

from collections import Counter

import numpy as np
import pytest

from sievework.cleaning.clean import clean_rows
from sievework.cleaning.inference.sampling import sample_raw_rows
from sievework.execution.executor import collect_table
from sievework.reading.schema import SourceColumn, SourceLayout
from sievework.settings.cleaning import CleaningSettings
from tests.cleaning.helpers import build_raw_rows, build_raw_table

ROW_COUNT = 3_000
SETTINGS = CleaningSettings(max_categories=5)


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr("sievework.cleaning.inference.sampling.MAX_SAMPLE_ROWS", 300)


def generate_table():
    rng = np.random.default_rng(0)
    columns = {
        "id": range(ROW_COUNT),
        "a.b": [*rng.normal(size=ROW_COUNT - 2), "oops", "1000"],
        "A.b": ["0"] * (ROW_COUNT - 1) + ["1"],
        "`city`": [f"c{rank}" for rank in rng.zipf(1.5, ROW_COUNT)],
        "row": ["common"] * (ROW_COUNT - 2) + ["rare", "NULL"],
        "day": np.datetime64("2020-01-01") + rng.integers(0, 400, ROW_COUNT),
        "text": rng.choice(["long " * 60 + "a", "long " * 60 + "b"], ROW_COUNT),
    }
    return build_raw_table(columns, [*rng.choice(["x", "y"], ROW_COUNT - 1), "z"])


def generate_baskets():
    rng = np.random.default_rng(0)
    rows = [[str(item) for item in rng.zipf(1.5, rng.integers(5))] for _ in range(ROW_COUNT)]
    return build_raw_rows(rows, rng.choice(["x", "y", None], ROW_COUNT)), SourceLayout(
        kind="baskets", label=SourceColumn(name="class")
    )


def test_values_outside_the_sample_are_counted():
    cleaned = clean_rows(*generate_table(), ROW_COUNT, SETTINGS)
    identifier, number, flag, city, word, _, text = cleaned.plan.columns
    assert len(sample_raw_rows(generate_table()[0], ROW_COUNT, 7).rows) < 400
    assert identifier.drop_reason == "identifier"
    assert (number.unparsable_count, number.feature.states[-1][-5:]) == (1, "1000]")
    assert flag.feature.states == ("0", "1")
    assert city.feature.states == ("c1", "c2", "c3", "c4", "(other)")
    assert (word.feature.states, word.missing_count) == (("common", "rare"), 1)
    assert [state[-1] for state in text.feature.states] == ["a", "b"]
    assert cleaned.dataset.schema.classes == ("x", "y", "z")
    assert cleaned.item_counts["`city` = c2"] == Counter(cleaned.typed_rows["`city`"].to_pylist())["c2"]
    assert cleaned.typed_rows.column_names[:2] == ["row (2)", "a.b"]


@pytest.mark.parametrize(("generate", "settings"), [(generate_table, SETTINGS), (generate_baskets, CleaningSettings())])
def test_spark_gives_the_same_results_on_shuffled_partitions(generate, settings, spark):
    raw, layout = generate()
    local = clean_rows(raw, layout, ROW_COUNT, settings)
    shuffled = spark.createDataFrame(raw).repartition(3).localCheckpoint()
    distributed = clean_rows(shuffled, layout, ROW_COUNT, settings)
    assert (distributed.plan, distributed.item_counts, distributed.duplicate_row_count) == (
        local.plan,
        local.item_counts,
        local.duplicate_row_count,
    )
    assert distributed.dataset.schema == local.dataset.schema
    assert (
        collect_table(distributed.typed_rows).sort_by(local.typed_rows.column_names[0]).to_pydict()
        == local.typed_rows.to_pydict()
    )
    encoded = [
        collect_table(result.dataset.rows).sort_by("row")["values"].to_pylist() for result in (local, distributed)
    ]
    np.testing.assert_array_equal(*encoded)


def test_duplicates_are_estimated_above_the_limit(monkeypatch):
    raw, layout = build_raw_table({"x": np.arange(ROW_COUNT) // 2 + 0.5})
    assert clean_rows(raw, layout, ROW_COUNT, SETTINGS).duplicate_row_count == ROW_COUNT // 2
    monkeypatch.setattr("sievework.cleaning.encoding.item_counts.MAX_ROW_HASHES", ROW_COUNT // 3)
    assert clean_rows(raw, layout, ROW_COUNT, SETTINGS).duplicate_row_count == pytest.approx(ROW_COUNT // 2, rel=0.15)
