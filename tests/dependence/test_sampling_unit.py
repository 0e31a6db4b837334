"""Which sampling unit cleaning decides on, and the rows that it then provides."""

import itertools
import uuid

import numpy as np
import pandas as pd
import pytest

from sievework.cleaning.clean import clean_rows
from sievework.cleaning.steps import build_transactions
from sievework.errors import InputError
from sievework.execution.executor import Executor, collect_table
from sievework.settings.cleaning import CleaningSettings
from tests.cleaning.helpers import build_raw_table, clean_baskets
from tests.dependence import generators
from tests.dependence.trials import EFFECT_CASES, FEW_GROUP_CASES, NOISE_CASES, clean_frame, run_trial


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def summarize_units(frame, settings=None):
    summary = clean_frame(frame, settings).present().summary
    return summary["sampling_unit"], summary["unit_count"]


@pytest.mark.parametrize(
    ("name", "format_key"),
    [
        ("patient_id", int),
        ("subject", "s{}".format),
        ("k", int),
        ("k", lambda key: key * 7919 + 10**7),
        ("k", "P-{:05}".format),
        ("k", lambda key: str(uuid.uuid5(uuid.NAMESPACE_OID, str(key)))),
    ],
)
def test_a_subject_key_defines_the_unit_and_is_no_feature(rng, name, format_key):
    frame = generators.generate_subjects(rng, is_equal=False).sample(frac=1, random_state=0, ignore_index=True)
    keys = frame.pop("patient_id").map(format_key)
    cleaned = clean_frame(frame.assign(**{name: keys}))
    dataset, summary = cleaned.dataset, cleaned.present().summary
    assert (summary["sampling_unit"], summary["unit_count"]) == ("group", 60)
    assert name not in summary["features"]
    assert cleaned.typed_rows[name].to_pylist() == keys.astype(str).tolist()
    np.testing.assert_array_equal(pd.factorize(dataset.rows["unit"].to_numpy())[0], pd.factorize(keys)[0])


def test_categories_and_measurements_are_no_keys(rng):
    codes, ages, scores = rng.integers(1, 41, (3, 2000))
    score = rng.normal(size=41)[codes] + ages / 10 + scores / 10
    columns = {"country": [f"C{code:02}" for code in codes], "age": ages, "k": scores}
    frame = generators.build_frame(rng.normal(size=(2000, 2)), score, **columns, product_id=rng.integers(50, size=2000))
    assert summarize_units(frame) == ("row", 2000)
    assert summarize_units(frame, {"dependence.group_column": "country"}) == ("group", 40)


def test_rows_without_a_key_are_separate_units(rng):
    frame = generators.generate_subjects(rng).astype({"patient_id": "Int64"})
    frame.loc[:9, "patient_id"] = None
    assert summarize_units(frame) == ("group", 59 + 10)


def test_units_do_not_depend_on_row_order(rng):
    frame = generators.generate_panel(rng).astype({"patient_id": "Int64"})
    frame.loc[:9, "patient_id"] = frame.loc[5:19, "date"] = None
    forward, backward = (clean_frame(rows).dataset.rows for rows in (frame, frame[::-1]))
    for name in ("unit", "time_block"):
        assert forward[name].to_pylist() == backward[name].to_pylist()[::-1]


def test_overrides(rng):
    subjects, series = generators.generate_subjects(rng), generators.generate_series(rng)
    ungrouped = clean_frame(subjects, {"dependence.group_column": "none"}).dataset
    assert (ungrouped.schema.features[0].name, ungrouped.schema.design.warning) == ("patient_id", None)
    assert not ungrouped.schema.design.cluster_fields
    assert summarize_units(series, {"dependence.time_column": "none"}) == ("row", 600)
    numbered = series.assign(date=series["date"].rank().astype(int)).rename(columns={"date": "position"})
    assert summarize_units(numbered, {"dependence.time_column": "position"}) == summarize_units(series)


@pytest.mark.parametrize(
    ("setting", "name", "message"),
    [
        ("group_column", "patient", "Did you mean 'patient_id'"),
        ("group_column", "y", "names the label"),
        ("time_column", "site", "not read as dates or numbers"),
    ],
)
def test_an_unusable_column_is_rejected(rng, setting, name, message):
    frame = generators.generate_subjects(rng).assign(site=["a", "b"] * 300)
    with pytest.raises(InputError, match=message):
        clean_frame(frame, {f"dependence.{setting}": name})


@pytest.mark.parametrize("level_count", [None, 4])
def test_copies_are_one_unit(rng, level_count):
    frame = generators.generate_copies(rng, level_count=level_count)
    distinct_count = len(frame.drop(columns="y").drop_duplicates())
    assert summarize_units(frame) == ("group", distinct_count)
    assert summarize_units(frame, {"dependence.group_column": "none"}) == ("row", len(frame))


def test_an_oversampled_rare_class_is_copies(rng):
    frame = generators.build_frame(rng.normal(size=(2000, 4)), 1.0 * (np.arange(2000) < 30))
    assert summarize_units(pd.concat([frame, frame[:30], frame[:30]], ignore_index=True)) == ("group", 2000)


def test_copied_baskets_are_one_unit(rng):
    baskets = [[f"i{item}" for item in rng.choice(60, 6, replace=False)] for _ in range(100)]
    cleaned = clean_baskets(baskets * 3, list(rng.choice(["a", "b"], 100)) * 3)
    transactions = build_transactions(cleaned, False, Executor()).transactions
    assert (transactions.row_count, transactions.design.unit_count) == (300, 100)
    assert transactions.rows["unit"].to_pylist() == transactions.rows["unit"][:100].to_pylist() * 3


@pytest.mark.parametrize("is_one_hot", [False, True])
def test_natural_repeats_are_independent(rng, is_one_hot):
    frame = generators.generate_natural_repeats(rng)
    if is_one_hot:
        frame = pd.get_dummies(frame.drop(columns="y").astype(str)).assign(y=frame["y"])
    assert frame.duplicated().mean() > 0.5
    assert summarize_units(frame) == ("row", len(frame))


@pytest.mark.parametrize("rows_per_day", [1, 4])
def test_time_blocks_are_contiguous_and_numbered_in_time_order(rng, rows_per_day):
    frame = generators.generate_series(rng, 4000, 0.9, rows_per_day)
    dataset = clean_frame(frame).dataset
    blocks = pd.Series(dataset.rows["unit"].to_numpy()).groupby(frame["date"])
    assert (blocks.nunique() == 1).all()
    assert blocks.first().is_monotonic_increasing
    assert blocks.first().unique().tolist() == list(range(dataset.schema.design.unit_count))


@pytest.mark.parametrize("trend", [0, 3])
def test_independent_rows_with_a_date_are_not_blocked(rng, trend):
    frame = generators.generate_dated_rows(rng, 2000, trend).sort_values(["date", "y"], ignore_index=True)
    assert summarize_units(frame) == ("row", 2000)


def test_subjects_without_their_key_get_a_warning(rng):
    cleaned = clean_frame(generators.generate_subjects(rng).drop(columns="patient_id"))
    warning = build_transactions(cleaned, False, Executor()).transactions.design.warning
    assert "dependence.group_column" in warning
    assert warning in cleaned.present().messages


@pytest.mark.parametrize(
    ("path", "label_position"),
    [
        ("adult/adult.data", "last"),
        ("car/car.data", "last"),
        ("nursery/nursery.data", "last"),
        ("tic-tac-toe/tic-tac-toe.data", "last"),
        ("mushroom/agaricus-lepiota.data", "1"),
        ("spambase/spambase.data", "last"),
        ("ionosphere/ionosphere.data", "last"),
    ],
)
def test_public_data_is_independent(data, path, label_position):
    schema = clean_frame(data / "uci" / path, label=label_position).dataset.schema
    assert (schema.design.unit, schema.design.warning) == ("row", None)


@pytest.mark.parametrize("generate", [generators.generate_panel, generators.generate_copies])
def test_spark_assigns_the_same_units_as_the_driver(rng, generate, spark, monkeypatch):
    monkeypatch.setattr("sievework.cleaning.inference.sampling.MAX_SAMPLE_ROWS", 500)
    frame = generate(rng).astype(str)
    raw, layout = build_raw_table(frame.drop(columns="y").to_dict("list"), frame["y"])
    results = []
    for rows in (raw, spark.createDataFrame(raw).repartition(3).localCheckpoint()):
        cleaned = clean_rows(rows, layout, raw.num_rows, CleaningSettings())
        transactions = build_transactions(cleaned, False, Executor(), ["x0"]).transactions
        tables = [collect_table(rows).sort_by("row") for rows in (cleaned.dataset.rows, transactions.rows)]
        assert all(tables[0][name].equals(tables[1][name]) for name in transactions.design.cluster_fields)
        results.append([cleaned.plan, transactions.design, *(table.to_pydict() for table in tables)])
    assert results[0] == results[1]


@pytest.mark.system
def test_noise_labels_rarely_give_a_discovery():
    """Of 108 runs, a true rate of 5% exceeds 11 once in a hundred, and one of 20% stays within it less often."""
    label_options = [{}, {"prevalence": None}] * 3
    cases = itertools.product(NOISE_CASES.values(), label_options)
    trials = [run_trial(generate, seed, **options) for seed, (generate, options) in enumerate(cases)]
    assert len(trials) == 108
    assert sum(trial.has_discovery for trial in trials) <= 11
    assert sum(trial.has_headline for trial in trials) <= 11


def test_noise_labels_in_few_groups_rarely_give_a_discovery():
    cases = itertools.product(FEW_GROUP_CASES.values(), range(5))
    trials = [run_trial(generate, seed, {"dependence.group_column": "patient_id"}) for generate, seed in cases]
    assert sum(trial.has_discovery or trial.has_headline for trial in trials) <= 3


@pytest.mark.parametrize("generate", EFFECT_CASES.values(), ids=EFFECT_CASES)
def test_real_effects_are_found(generate):
    trial = run_trial(generate, 0)
    assert trial.has_discovery
    assert trial.has_headline
