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
def store_table(tmp_path):
    def store(**columns):
        return write_parquet(pa.table(columns), StoragePath.parse(tmp_path / "table"), None)

    return store


def test_rows_are_selected_round_robin_by_class_with_redundant_rows_last(store_table):
    table = store_table(**{"class": list("aaaaaabb")}, redundant=[True, *[False] * 6, True], rank=range(8))
    view = table_views.view_top_per_class(table, limit=4)
    assert ([row["rank"] for row in view.rows], view.total) == ([1, 2, 3, 6], 8)


@pytest.mark.parametrize(
    "stored_flags",
    [{"redundant": [True, False, False, False]}, {"redundant": [False] * 4, "productive": [False, True, True, True]}],
)
def test_headline_rules_come_first_and_then_the_productive_ones(store_table, stored_flags):
    flags = stored_flags | {"headline": [False, False, False, True]}
    table = store_table(**flags, q_value=[0.0, 0.02, 0.01, 0.03], count=[1, 2, 3, 4], confidence=[0.1] * 4)
    assert [row["antecedent_count"] for row in table_views.view_rules(table).rows] == [40, 30, 20, 10]


def test_a_view_states_its_search_limit(store_table, monkeypatch):
    monkeypatch.setattr(table_views, "ROWS_SEARCHED", 3)
    view = table_views.view_frequent_patterns(store_table(items=[["a"], *[["a", "b"]] * 3], count=[9, 2, 3, 8]))
    assert [row["count"] for row in view.rows] == [3, 2]
    assert view.description.endswith("among the first 3")


def test_a_wide_table_shows_the_label_and_dropped_columns(store_table):
    roles = [*["feature"] * 1998, "dropped: constant", "label"]
    table = store_table(column=range(2000), role=roles, notes=[""] * 2000, missing=[0] * 2000, unreadable=[0] * 2000)
    displayed_columns = [row["column"] for row in table_views.view_column_decisions(table).rows]
    assert displayed_columns == [*range(table_views.ROWS_SHOWN - 2), 1998, 1999]


@pytest.mark.parametrize(
    ("formatter", "value", "text"),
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
def test_a_number_is_not_rounded_to_a_misleading_bound(formatter, value, text):
    assert formatter(value) == text


def build_provenance(source, settings):
    return {"name": "shop", "source": source.model_dump(mode="json"), "settings": settings.model_dump(mode="json")}


def test_the_command_reproduces_the_settings(tmp_path):
    special_name = 'it\'s "a" $(b); 中'
    settings = Settings.parse(seed=7, significance={"alpha": 1e-5}, network={"required": [[special_name, "b"]]})
    source = Source(locations=("/data/my file.csv",), label=special_name)
    words = shlex.split(build_command(build_provenance(source, settings)))
    assert words[:7] == ["sievework", "run", "my file.csv", "--name", "shop", "--label", special_name]
    assert words[7::2] == ["--set"] * 3
    assert DatasetConfig("shop", {}, tmp_path).update(source, None, None, words[8::2]).settings == settings


def test_the_command_has_only_the_column_settings_that_the_user_gave():
    settings = Settings.from_dotted_keys({"cleaning.columns.duration.keep": False}).model_dump(mode="json")
    source = {"locations": ["/data/bank.csv"], "label": "y", "format": None}
    words = shlex.split(build_command({"name": "bank", "source": source, "settings": settings}))
    assert words[7:] == ["--set", 'cleaning.columns={"duration": {"keep": false}}']


def test_the_command_names_files_without_their_directories():
    locations = ("/home/alice/-1.csv", "s3://customer/sales/2.csv?endpoint_override=http://host/x", "uci:53")
    source = Source(locations=locations, label="file:/home/alice/labels.txt")
    command = build_command(build_provenance(source, Settings()))
    assert command == "sievework run ./-1.csv 2.csv uci:53 --name shop --label file:labels.txt"
