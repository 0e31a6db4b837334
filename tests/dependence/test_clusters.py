"""The warning about subjects without a key: each threshold from both sides, and the evidence against brute force."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sievework.dependence import clusters
from sievework.dependence.clusters import ClusterEvidence, NeighbourEvidence
from tests.dependence import generators
from tests.dependence.trials import clean_frame

SUBJECTS = ClusterEvidence(60, 30, within_kappa=1.0, nearest_kappa=0.0, adjacent_kappa=0.0)
DUPLICATES = NeighbourEvidence(kappa=1.0, distance=0.1, shuffled_distance=1.0)


def has_warning(frame):
    return clean_frame(frame).plan.sampling.warning is not None


@pytest.mark.parametrize(
    ("field", "accepted", "rejected"),
    [
        ("cluster_count", 24, 23),
        ("minority_cluster_count", 8, 7),
        ("within_kappa", 0.6, 0.59),
        ("nearest_kappa", 0.4, 0.41),
        ("adjacent_kappa", 0.12, 0.13),
    ],
)
def test_cluster_thresholds(field, accepted, rejected):
    assert SUBJECTS._replace(**{field: accepted}).indicates_subjects
    assert not SUBJECTS._replace(**{field: rejected}).indicates_subjects


@pytest.mark.parametrize(("field", "accepted", "rejected"), [("kappa", 0.4, 0.39), ("distance", 0.84, 0.85)])
def test_neighbour_thresholds(field, accepted, rejected):
    assert DUPLICATES._replace(**{field: accepted}).indicates_duplicates
    assert not DUPLICATES._replace(**{field: rejected}).indicates_duplicates


@pytest.mark.parametrize("stride", [1, 7])
def test_distances_equal_those_of_one_hot_encoding(stride):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(50, 2))
    codes = rng.integers(4, size=(50, 3))
    one_hot = np.hstack([numbers, np.eye(4)[codes].reshape(50, -1)])
    expected = cdist(one_hot, one_hot, "sqeuclidean") + np.diag(np.full(50, np.inf))
    actual = clusters._compute_distances(np.hstack([numbers, codes]), np.arange(5) < 2, stride)
    np.testing.assert_allclose(actual, expected[::stride])


@pytest.mark.parametrize(("subject_count", "size"), [(30, 20), (60, 10), (600, 5)])
def test_tight_subjects_without_their_key_get_the_warning(subject_count, size):
    frame = generators.generate_subjects(np.random.default_rng(0), subject_count, size, spread=0.05)
    assert has_warning(frame.drop(columns="patient_id"))


def test_separable_data_gets_no_warning():
    rng = np.random.default_rng(0)
    angles = rng.uniform(1, 19, 1000)
    labels = rng.integers(2, size=1000)
    points = rng.random((1000, 2)) * 8
    spirals = angles * np.array([np.cos(angles + np.pi * labels), np.sin(angles + np.pi * labels)])
    classes = rng.integers(30, size=1000)
    for features, label in [
        (spirals.T + rng.normal(0, 0.15, (1000, 2)), labels),
        (points, points.astype(int).sum(axis=1) % 2),
        (10 * rng.normal(size=(30, 5))[classes] + rng.normal(size=(1000, 5)), classes),
    ]:
        assert not has_warning(generators.build_frame(features, label).assign(y=[f"c{index}" for index in label]))
