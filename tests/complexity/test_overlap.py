import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from scipy.stats import f_oneway

from sievework.cleaning.api import prepare
from sievework.complexity.api import measure_complexity
from sievework.complexity.measures.distances import factor_squared_distances
from sievework.complexity.measures.overlap import _compute_votes
from sievework.complexity.steps import score_complexity
from sievework.dataset import Dataset
from sievework.settings.complexity import ComplexitySettings
from tests.complexity import naive

ratios = pytest.mark.parametrize("minority_fraction", [0.5, 0.1], ids=["1:1", "9:1"])
seeds = pytest.mark.parametrize("seed", range(3))


def generate_noise(seed, minority_fraction, dimensions, row_count=1_000):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(row_count, dimensions)), (np.arange(row_count) < minority_fraction * row_count).astype(int)


def compute_overlap(features, labels, **settings):
    return measure_complexity(features, labels, **settings).overlap


@ratios
@seeds
def test_symmetric_blobs_are_separable(seed, minority_fraction):
    features, labels = generate_noise(seed, minority_fraction, 2)
    features[:, 0] += 12 * labels - 6
    summary = measure_complexity(features, labels).summary
    assert summary["overlap"] < 0.1
    assert summary["verdict"] == "separable"
    if minority_fraction == 0.5:
        assert summary["dmoi_global_euclidean"] > 0.45  # DMOI's blind spot


@ratios
@seeds
def test_four_blobs_in_xor_are_separable(seed, minority_fraction):
    features, labels = generate_noise(seed, minority_fraction, 2)
    side = np.arange(len(labels)) % 2
    assert compute_overlap(features + 6 * np.column_stack([side, side ^ labels]), labels) < 0.1


@ratios
@seeds
@pytest.mark.parametrize("dimensions", [2, 50])
def test_noise_is_close_to_chance(seed, minority_fraction, dimensions):
    summary = measure_complexity(*generate_noise(seed, minority_fraction, dimensions)).summary
    assert summary["overlap"] > 0.9
    assert summary["verdict"] == "close to chance"


def test_wide_noise_scores_at_chance_unless_one_column_is_informative():
    features, labels = generate_noise(0, 0.5, 400, row_count=200)
    assert compute_overlap(features, labels) > 0.9
    features[:, 7] += 8 * labels
    assert compute_overlap(features, labels) < 0.1


@pytest.mark.parametrize("distinct", [2, 400])
def test_repeated_rows_with_noise_labels_are_close_to_chance_when_sampled(distinct):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(distinct, 2))[rng.integers(distinct, size=40_000)]
    assert compute_overlap(features, rng.random(40_000) < 0.2, sample_rows=1_000) > 0.9


def test_outliers_do_not_mask_an_informative_column():
    features, labels = generate_noise(0, 0.5, 5)
    features[:, 0] += 8 * labels
    features[:3, 0] = 999_999
    assert compute_overlap(features, labels) < 0.1


def test_overlap_decreases_with_class_separation():
    features, labels = generate_noise(0, 0.5, 3)
    scores = [compute_overlap(features + gap * labels[:, None], labels) for gap in (0, 0.5, 1, 2, 4)]
    assert scores == sorted(set(scores), reverse=True)


def test_a_rare_class_is_kept_in_the_sample_and_can_be_separable():
    features, labels = generate_noise(0, 0.0004, 2, row_count=20_000)
    result = measure_complexity(features + 12 * labels[:, None], labels, sample_rows=500)
    assert np.bincount(result.samples.proportional.labels).tolist() == [499, 8]
    assert np.bincount(result.samples.balanced.labels).tolist() == [492, 8]
    assert result.summary["overlap"] < 0.1
    assert "samples of up to 507 of the 20,000 rows" in result.findings[-1]


def test_an_estimated_median_does_not_change_the_sample():
    dataset = prepare(*generate_noise(0, 0.5, 2))

    def compute_table(fill):
        features = tuple(feature.model_copy(update={"fill": fill}) for feature in dataset.schema.features)
        estimated = Dataset(dataset.schema.model_copy(update={"features": features}), dataset.rows)
        return score_complexity(estimated, ComplexitySettings(sample_rows=300), 0).table

    assert compute_table(-0.2).equals(compute_table(0.2))


def test_the_seed_determines_the_sample():
    features, labels = generate_noise(0, 0.5, 2)
    first, repeated, other = (
        compute_overlap(features + labels[:, None], labels, seed=seed, sample_rows=300) for seed in (1, 1, 2)
    )
    assert first == repeated != other


@seeds
def test_votes_match_a_loop_over_the_groups(seed):
    points = np.random.default_rng(seed).normal(size=(400, 3))
    queries, own, rest = np.split(np.arange(400), [100, 161])  # two groups of 30 rows against seven
    sources, targets = factor_squared_distances(points)
    votes = _compute_votes(sources @ targets.T, queries, own, rest, jitter=np.zeros((100, 400)))
    groups = own[:60].reshape(2, 30), rest[:210].reshape(7, 30)
    np.testing.assert_allclose(votes, naive.compute_votes(cdist(points[queries], points), *groups))


@pytest.mark.parametrize("dimensions", [1, 2, 10])
def test_overlap_does_not_depend_on_prevalence(dimensions):
    scores = []
    for minority_fraction in (0.5, 0.1, 0.01):
        features, labels = generate_noise(0, minority_fraction, dimensions, row_count=20_000)
        scores.append(compute_overlap(features + 2 / dimensions**0.5 * labels[:, None], labels))
    assert np.ptp(scores) < 0.1
    assert scores[0] == pytest.approx(0.45, abs=0.1)  # twice the asymptotic nearest-neighbour error


@pytest.mark.parametrize("minority_fraction", [0.5, 0.05])
def test_tied_neighbours_are_chosen_at_random(minority_fraction):
    noise, labels = generate_noise(0, minority_fraction, 1, row_count=20_000)
    flag = labels[:, None] ^ (noise > 1.2816)  # wrong in 10% of each class
    assert compute_overlap(flag, labels) == pytest.approx(4 * 0.1 * 0.9, abs=0.06)


@seeds
def test_baselines_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, 120, p=(0.6, 0.3, 0.1))
    features = rng.normal(size=(120, 3)) * (1, 10, 100) + labels[:, None] * (2, 5, 0)
    result = measure_complexity(features, labels)
    sample = result.samples.proportional  # all the rows, in the order that breaks the greedy cover's ties
    points = sample.points
    sample_labels = sample.labels
    distances = cdist(*[points / np.ptp(points, axis=0)] * 2)
    edges = np.transpose(minimum_spanning_tree(distances).nonzero())
    fisher = f_oneway(*(features[labels == label] for label in range(3))).statistic * 2 / 117
    expected = {
        "onb_avg": np.mean([naive.compute_onb(distances, sample_labels == label) for label in range(3)]),
        "n1": len(np.unique(edges[sample_labels[edges[:, 0]] != sample_labels[edges[:, 1]]])) / 120,
        "n3": np.mean(sample_labels[distances.argsort(axis=1)[:, 1]] != sample_labels),
        "f1": 1 / (1 + fisher.max()),
        "imbalance_ratio": np.bincount(labels).max() / np.bincount(labels).min(),
    }
    assert result.baselines == pytest.approx(expected, abs=1e-8)
