import math
import shlex

import pyarrow as pa
import pytest

from resources.catalog.dataset_config import DatasetConfig
from sievework.execution.executor import write_parquet
from sievework.report import filters, table_views
from sievework.report.reproduce_command import build_command
from sievework.settings import Settings, Source
from sievework.utils.formatting import format_percent
from sievework.utils.storage_path import StoragePath


@pytest.fixture
def stored(tmp_path):
    def store(**columns):
        return write_parquet(pa.table(columns), StoragePath.parse(tmp_path / "table"), None)

    return store


def test_a_weak_class_gets_its_turn_and_redundant_rows_wait(stored):
    table = stored(**{"class": list("aaaaaabb")}, redundant=[True, *[False] * 6, True], rank=range(8))
    listing = table_views.view_top_per_class(table, limit=4)
    assert ([row["rank"] for row in listing.rows], listing.total) == ([1, 2, 3, 6], 8)


def test_headline_rules_come_first_and_redundant_ones_last(stored):
    flags = {"headline": [False, False, False, True], "redundant": [True, False, False, False]}
    table = stored(**flags, q_value=[0.0, 0.02, 0.01, 0.03], rank=range(4))
    assert [row["rank"] for row in table_views.view_rules(table).rows] == [3, 2, 1, 0]


def test_a_listing_says_when_it_searched_only_a_part(stored, monkeypatch):
    monkeypatch.setattr(table_views, "ROWS_SEARCHED", 3)
    listing = table_views.view_frequent_patterns(stored(items=[["a"], *[["a", "b"]] * 3], count=[9, 2, 3, 8]))
    assert [row["count"] for row in listing.rows] == [3, 2]
    assert listing.description.endswith("among the first 3")


def test_a_wide_table_shows_the_columns_that_need_a_look(stored):
    roles = [*["feature"] * 1998, "dropped: constant", "label"]
    table = stored(column=range(2000), role=roles, notes=[""] * 2000, missing=[0] * 2000, unreadable=[0] * 2000)
    shown = [row["column"] for row in table_views.view_column_decisions(table).rows]
    assert shown == [*range(table_views.ROWS_SHOWN - 2), 1998, 1999]


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (format_percent, 0.99999, "> 99.9%"),
        (format_percent, 1, "100.0%"),
        (format_percent, 1e-5, "< 0.1%"),
        (filters.format_decimal, math.inf, "∞"),
        (filters.format_decimal, -0.00123, "−0.0012"),
        (filters.format_decimal, 12345.6, "12,346"),
        (filters.format_probability, 0.0, "< 1e−300"),
        (filters.format_probability, 0.0312, "0.031"),
        (filters.format_probability, 9.99e-8, "1.0e−7"),
        (filters.format_log10, -1234.5, "3.2e−1235"),
    ],
)
def test_a_number_never_looks_surer_than_it_is(show, value, text):
    assert show(value) == text


def provenance(source, settings):
    return {"name": "shop", "source": source.model_dump(mode="json"), "settings": settings.model_dump(mode="json")}


def test_the_command_gives_back_the_settings(tmp_path):
    awkward = 'it\'s "a" $(b); 中'
    settings = Settings.parse(seed=7, significance={"alpha": 1e-5}, network={"required": [[awkward, "b"]]})
    source = Source(locations=("/data/my file.csv",), label=awkward)
    words = shlex.split(build_command(provenance(source, settings)))
    assert words[:7] == ["sievework", "run", "/data/my file.csv", "--name", "shop", "--label", awkward]
    assert words[7::2] == ["--set"] * 3
    assert DatasetConfig("shop", {}, tmp_path).update(source, None, None, words[8::2]).settings == settings


def test_the_command_has_only_the_column_settings_that_the_user_gave():
    settings = Settings.from_dotted_keys({"cleaning.columns.duration.keep": False}).model_dump(mode="json")
    source = {"locations": ["/data/bank.csv"], "label": "y", "format": None}
    words = shlex.split(build_command({"name": "bank", "source": source, "settings": settings}))
    assert words[7:] == ["--set", 'cleaning.columns={"duration": {"keep": false}}']
