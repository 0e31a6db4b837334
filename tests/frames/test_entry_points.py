"""Every entry point reads a frame, its CSV file and its Parquet file alike, and applies the same settings."""

import numpy as np
import pandas as pd
import pytest

import sievework
from sievework.cleaning.api import prepare

FORMS = ["frame", "csv", "parquet"]
MINING = {"patterns.min_count": 20, "significance.permutations": 100}
BASKETS = pd.DataFrame({"items": [["milk"], ["bread", "jam"]] * 20})
LONG_FORMAT = {"reading.basket_columns": "order", "reading.item_column": "product"}


def generate_table(copy_count):
    """`member` predicts the label. A copied row is repeated with its label."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "member": rng.random(200) < 0.5,
            "calls": rng.poisson(0.4, 200),
            "region": rng.choice(["north", "south", "west"], 200),
            "income": rng.normal(50, 10, 200).round(2),
            "height": rng.normal(170, 10, 200).round(2),
            "weight": rng.normal(70, 10, 200).round(2),
        }
    )
    frame["churned"] = rng.random(200) < np.where(frame.member, 0.8, 0.2)
    return frame.loc[frame.index.repeat(copy_count)].reset_index(drop=True)


def convert_frame(frame, form, directory):
    if form == "frame":
        return frame
    path = directory / f"{len(frame.columns)}-columns.{form}"
    getattr(frame, f"to_{form}")(path, index=False)
    return path


def list_rows(table, *columns):
    return sorted((sorted(items), *values) for items, *values in table[["items", *columns]].to_numpy().tolist())


def describe_results(results):
    dataset = results.summary["dataset"]
    return {
        "unit": (dataset["sampling_unit"], dataset["unit_count"]),
        "items": results.tables["items"]["name"].tolist(),
        "patterns": list_rows(results.tables["closed_patterns"], "count"),
        "discoveries": list_rows(results.tables["significant_patterns"], "class", "q_value"),
        "findings": results.tables["leading_findings"]["sentence"].tolist(),
    }


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("copy_count", "unit"), [(1, "row"), (4, "group")])
def test_entry_points_agree_on_items_sampling_unit_and_discoveries(form, copy_count, unit, tmp_path):
    frame = generate_table(copy_count)
    expected = describe_results(sievework.analyze(frame, "churned", ["significance"], MINING))
    assert expected["unit"] == (unit, 200)
    assert {"member = True", "calls = 0"} <= set(expected["items"])
    assert [["member = True"], "True"] in [list(row[:2]) for row in expected["discoveries"]]

    data = convert_frame(frame, form, tmp_path)
    assert describe_results(sievework.analyze(data, "churned", ["significance"], MINING)) == expected
    significant = sievework.find_significant(data, "churned", settings=MINING)
    assert list_rows(significant.table, "class", "q_value") == expected["discoveries"]
    assert significant.leading["sentence"].tolist() == expected["findings"]
    features = convert_frame(frame.drop(columns="churned"), form, tmp_path)
    patterns = sievework.mine_patterns(features, settings=MINING)
    assert list_rows(patterns.table, "count") == expected["patterns"]
    rules = sievework.mine_rules(features, settings=MINING)
    assert set(rules.table["antecedent"].explode()) <= set(expected["items"])
    schema = prepare(data, "churned").schema
    assert schema.design.unit == unit
    items = [feature.describe(state) for feature in schema.features for state in range(len(feature.states))]
    assert items == expected["items"]
    table_calls = (sievework.measure_complexity, sievework.compare_criteria, sievework.learn_network)
    for result in (significant, patterns, rules, *(call(data, "churned") for call in table_calls)):
        assert any("rows are copies" in message for message in result.findings) == (unit == "group")


@pytest.mark.parametrize("copy_count", [1, 4])
def test_the_assets_agree_with_analyze(run_pipeline, copy_count, tmp_path):
    frame = generate_table(copy_count)
    path = convert_frame(frame, "csv" if copy_count == 1 else "parquet", tmp_path)
    options = [option for key, value in MINING.items() for option in ("--set", f"{key}={value}")]
    run = run_pipeline(path, "--label", "churned", "--only", "significance", *options)
    assert run.status == 0, run.output
    published = sievework.load_results(run.directory.name, run.directory.parents[1])
    assert describe_results(published) == describe_results(
        sievework.analyze(frame, "churned", ["significance"], MINING)
    )


@pytest.mark.parametrize("form", ["lists", "fimi", "matrix"])
def test_copied_baskets_with_noise_labels_give_no_discovery(form, tmp_path):
    rng = np.random.default_rng(0)
    matrix = (rng.random((150, 30)) < 0.3).repeat(6, axis=0)
    labels = rng.integers(2, size=150).repeat(6)
    baskets = [row.nonzero()[0].tolist() for row in matrix]
    (path := tmp_path / "baskets.dat").write_text("".join(" ".join(map(str, basket)) + "\n" for basket in baskets))
    data = {"lists": baskets, "fimi": path, "matrix": matrix}[form]
    assert sievework.find_significant(data, labels, settings=MINING).summary["discoveries"] == 0
    unchecked = sievework.find_significant(data, labels, settings=MINING | {"dependence.group_column": "none"})
    assert unchecked.summary["discoveries"] > 100


@pytest.mark.parametrize("form", FORMS)
def test_a_matrix_is_detected_in_every_form(form, tmp_path):
    frame = pd.DataFrame({"calls": [0, 0, 2, 1] * 10, "children": [0, 3, 0, 1] * 10, "member": [True, False] * 20})
    patterns = sievework.mine_patterns(convert_frame(frame, form, tmp_path), 20).table
    assert list_rows(patterns, "count") == [(["calls"], 20), (["children"], 20), (["member"], 20)]
    with_age = convert_frame(frame.assign(age=[30, 40] * 20, rare=0, never=0), form, tmp_path)
    assert sievework.mine_patterns(with_age, 20).support("age = 30") == 20


@pytest.mark.parametrize("form", FORMS)
def test_long_format_settings_apply_to_every_form(form, tmp_path):
    orders = {order: ["tea", "milk"] if order % 2 else ["rice", "oats", "salt"] for order in range(40)}
    rows = [(order, item, int(item != "salt"), order % 2) for order, items in orders.items() for item in items]
    frame = pd.DataFrame(rows, columns=["order", "product", "quantity", "morning"]).sample(frac=1, random_state=0)
    data = convert_frame(frame, form, tmp_path)
    expected = [(["milk", "tea"], 20), (["oats", "rice"], 20)]
    assert list_rows(sievework.mine_patterns(data, settings=LONG_FORMAT).table, "count") == expected
    results = sievework.analyze(data, "morning", ["patterns"], LONG_FORMAT)
    assert list_rows(results.tables["closed_patterns"], "count") == expected
    assert results.summary["dataset"]["classes"] == {"0": 20, "1": 20}


def test_settings_reach_cleaning_in_every_single_stage_call():
    frame = generate_table(1)
    settings = {"cleaning.columns.region.keep": False}
    table_calls = (sievework.measure_complexity, sievework.compare_criteria, sievework.learn_network)
    results = [call(frame, "churned", settings=settings) for call in (sievework.find_significant, *table_calls)]
    results += [call(frame, settings=settings) for call in (sievework.mine_patterns, sievework.mine_rules)]
    assert all("Dropped 'region' (by setting)." in result.findings for result in results)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (generate_table(1), {"settings": {"reading.delimiter": ";"}}, "reading.delimiter does not apply"),
        (generate_table(1), {"settings": LONG_FORMAT, "format": "table"}, "reading.basket_columns does not apply"),
        (generate_table(1), {"settings": {"checks.max_drift": 0.5}}, "checks.max_drift does not apply"),
        ([["a"], ["a", "b"]], {"settings": {"reading.header": True}}, "reading.header does not apply"),
        ([["a"], ["a", "b"]], {"settings": {"cleaning.missing": "a"}}, "cleaning.missing does not apply"),
        ([["a"], ["a", "b"]], {"settings": {"cleaning.max_classes": 5}}, "cleaning.max_classes does not apply"),
        ([["a"], ["a", "b"]], {"settings": {"dependence.group_column": "a"}}, "not a column"),
        ([["a"], ["a", "b"]], {"settings": {"patterns.min_count": 2}, "min_count": 1}, "1 as an argument, but 2"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(data, options, message):
    with pytest.raises(sievework.InputError, match=message):
        sievework.mine_patterns(data, **options)


@pytest.mark.parametrize(
    ("form", "key", "value"),
    [
        ("csv", "sheet", "2"),
        ("csv", "member", "sales.csv"),
        ("csv", "quantity_column", "calls"),
        ("parquet", "delimiter", ";"),
        ("parquet", "header", True),
    ],
)
def test_a_setting_that_a_file_format_does_not_read_is_refused(form, key, value, tmp_path):
    with pytest.raises(sievework.InputError, match=f"reading.{key} does not apply"):
        prepare(convert_frame(generate_table(1), form, tmp_path), settings={f"reading.{key}": value})


@pytest.mark.parametrize(
    ("data", "key", "value"),
    [
        (BASKETS, "max_categories", 5),
        (BASKETS, "calendar_features", False),
        (BASKETS, "keep_common_items", True),
        (BASKETS, "bins", 5),
        (BASKETS, "max_levels", 5),
        (BASKETS, "max_classes", 5),
        (BASKETS, "decimal", ","),
        (BASKETS, "date_order", "day_first"),
        (BASKETS, "max_stray_share", 0.1),
        (generate_table(1), "basket_features", 5),
        (generate_table(1), "max_classes", 5),
    ],
)
def test_analyze_refuses_a_cleaning_setting_for_the_other_kind_of_data(data, key, value):
    with pytest.raises(sievework.InputError, match=f"cleaning.{key} does not apply"):
        sievework.analyze(data, stages=["clean"], settings={f"cleaning.{key}": value})


def test_compare_criteria_raises_max_categories_only_for_a_table_without_that_setting():
    settings = {"dependence.group_column": "none"}
    frame = pd.DataFrame({"code": [f"c{index % 120}" for index in range(480)]})
    for overrides, state_count in [({}, 120), ({"cleaning.max_categories": 100}, 100)]:
        result = sievework.compare_criteria(frame, ["a", "b"] * 240, folds=2, settings=settings | overrides)
        assert len(result.decisions["code"].feature.states) == state_count
    result = sievework.compare_criteria(BASKETS, ["a", "b"] * 20, folds=2, settings=settings)
    assert (result.rules["confidence"] == 1).all()
