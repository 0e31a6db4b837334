import numpy as np
import pandas as pd
import pytest

from sievework.cleaning.api import prepare
from sievework.complexity.api import measure_complexity
from sievework.complexity.measures.run_counts import merge_range_summaries, pack_labels, summarize_range
from sievework.complexity.passes import run_passes
from sievework.complexity.steps import score_complexity
from sievework.dataset import Dataset
from sievework.settings.complexity import ComplexitySettings
from tests.complexity import naive

DMOI = [f"dmoi_{scope}_{metric}" for scope in ("global", "local") for metric in ("euclidean", "mahalanobis")]
# The four DMOI measures, then ONB_avg. They come from a separate numpy implementation, not from the paper.
REFERENCE = {
    "pima": (0.4786, 0.4489, 0.4564, 0.4525, 0.42),
    "haberman": (0.5037, 0.5373, 0.4805, 0.5061, 0.52),
    "wisconsin": (0.0890, 0.1126, 0.0986, 0.1194, 0.07),
    "glass0": (0.4458, 0.4564, 0.4383, 0.4199, 0.28),
    "yeast1": (0.5038, 0.4857, 0.4956, 0.4898, 0.42),
    "page-blocks0": (0.3159, 0.3050, 0.3174, 0.3171, 0.16),
}


def build_sorted_keys(distances, labels):
    return np.sort(pack_labels(distances.astype(float).view(np.uint64), labels))


def distribute_dataset(dataset, spark, partition_count):
    return Dataset(dataset.schema, spark.createDataFrame(dataset.rows).repartition(partition_count))


@pytest.mark.parametrize("name", REFERENCE)
def test_reference_values(read_keel, name):
    result = measure_complexity(*read_keel(name))
    assert [result.summary[measure] for measure in DMOI] == pytest.approx(REFERENCE[name][:4], abs=1e-4)
    assert result.baselines["onb_avg"] == pytest.approx(REFERENCE[name][4], abs=0.05)


@pytest.mark.parametrize(("name", "partition_count"), [("pima", 1), ("page-blocks0", 2), ("haberman", 7)])
def test_spark_gives_the_same_table(read_keel, spark, name, partition_count, monkeypatch):
    monkeypatch.setattr("sievework.complexity.steps.collect_small_dataset", lambda dataset: dataset)
    dataset = prepare(*read_keel(name))
    local, distributed = (
        score_complexity(variant, ComplexitySettings(), 0)
        for variant in (dataset, distribute_dataset(dataset, spark, partition_count))
    )
    assert distributed.table.equals(local.table)


def test_ties_that_cross_ranges_and_partitions_on_spark(generate_mixed_data, spark):
    frame, labels = generate_mixed_data(600)
    dataset = prepare(frame.assign(town=(np.arange(600) ** 0.4).astype(int).astype(str)), labels)
    settings = ComplexitySettings(sample_rows=200, max_columns=12)
    single_range = run_passes(dataset, settings, 0)
    many_ranges = run_passes(distribute_dataset(dataset, spark, 3), settings, 0, rows_per_range=20)
    np.testing.assert_allclose(many_ranges.run_counts, single_range.run_counts, rtol=1e-12)
    np.testing.assert_array_equal(many_ranges.samples.balanced.points, single_range.samples.balanced.points)
    assert (many_ranges.sorted_row_counts == dataset.schema.class_counts).all()


@pytest.mark.parametrize("seed", range(10))
def test_runs_are_the_mean_over_all_orders_of_tied_rows(seed):
    rng = np.random.default_rng(seed)
    distances, labels = rng.integers(5, size=8), rng.integers(3, size=8)
    runs, _ = merge_range_summaries([summarize_range(build_sorted_keys(distances, labels), 3)])
    np.testing.assert_allclose(runs, naive.count_runs_over_permutations(distances, labels, 3))


@pytest.mark.parametrize("seed", range(30))
def test_run_counts_are_invariant_to_range_boundaries(seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(90) % 3)
    distances = rng.integers(rng.choice([1, 4, 30, 500]), size=90) * (1 + rng.normal(size=90) * 1e-11)
    ranges = np.split(build_sorted_keys(distances**2, labels), np.sort(rng.integers(91, size=rng.integers(15))))
    runs, row_counts = merge_range_summaries([summarize_range(keys, 3) for keys in ranges])
    np.testing.assert_allclose(runs / row_counts, naive.compute_runs_per_row(distances, labels))


def add_dependent_features(frame):
    return frame.assign(twice=2 * frame["count"] + 1, warm=np.where(frame["colour"] == "green", "no", "yes"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("change", [pd.DataFrame.copy, add_dependent_features], ids=["plain", "singular"])
def test_each_class_matches_the_definition(generate_mixed_data, seed, change):
    frame, labels = generate_mixed_data(150, seed)
    table = measure_complexity(change(frame), labels).table
    for measure, by_class in naive.compute_dmoi(change(frame), labels).items():
        np.testing.assert_allclose(table[measure], [by_class.mean(), *by_class], atol=1e-8, err_msg=measure)


def test_rows_at_one_distance_score_chance_even_when_sorted_by_class(read_keel):
    features, labels = read_keel("car-vgood")
    order = np.argsort(labels.to_numpy(), kind="stable")
    summary = measure_complexity(features.iloc[order], labels.iloc[order]).summary
    assert [summary[measure] for measure in DMOI] == pytest.approx([0.5] * 4, abs=0.001)


@pytest.mark.parametrize("row_count", [300, 3_000], ids=["whole", "sampled"])
@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.sample(frac=1, random_state=1),
        lambda frame: frame.assign(size=frame["size"] * 1234.5),
        lambda frame: frame.assign(size=frame["size"] * -1e-200, count=frame["count"] * 1e200),
        lambda frame: frame.assign(constant=7.0, word="same"),
        lambda frame: frame.assign(constant_or_missing=np.where(frame["flag"] == "yes", 3.0, np.nan)),
    ],
    ids=["shuffled", "rescaled", "extreme units", "constant", "constant once filled"],
)
def test_scores_are_invariant_to_order_units_and_constant_columns(generate_mixed_data, row_count, change):
    frame, labels = generate_mixed_data(row_count)
    changed = change(frame)
    expected = measure_complexity(frame, labels, sample_rows=500).table
    assert measure_complexity(changed, labels[changed.index], sample_rows=500).table.equals(expected)
