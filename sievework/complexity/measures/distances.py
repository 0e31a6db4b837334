"""Squared distances from the mean, in the full space and in each subspace that omits one feature."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sievework.kernels.jit import njit

RANK_TOLERANCE = 1e-10  # eigenvalues below this fraction of the largest count as zero
CACHE_CELLS = 2**16


class DistanceMetric(NamedTuple):
    """Omitting a feature subtracts a point's squared projections onto some orthonormal directions."""

    transform: np.ndarray | None  # the whitening matrix (rank, columns); None for the Euclidean metric
    directions: np.ndarray  # (directions, columns), or the columns' indices if the metric is Euclidean
    offsets: np.ndarray  # subspace s omits directions[offsets[s] : offsets[s + 1]]

    def compute_squared_distances(self, points: np.ndarray) -> np.ndarray:
        """Return shape (1 + subspaces, rows): the full space, then each subspace."""
        if self.transform is None:
            coordinates = np.ascontiguousarray(points.T)
            return _sum_squares(coordinates, coordinates[self.directions], self.offsets)
        return _sum_squares(self.transform @ points.T, self.directions @ points.T, self.offsets)

    def drop_subspaces(self) -> DistanceMetric:
        return DistanceMetric(self.transform, self.directions[:0].copy(), self.offsets[:1])


@njit
def _sum_squares(coordinates: np.ndarray, projections: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The arrays have one column for each row of the data, so that the inner loops vectorize."""
    row_count = coordinates.shape[1]
    distances = np.zeros((len(offsets), row_count))
    for axis in range(len(coordinates)):
        for row in range(row_count):
            distances[0, row] += coordinates[axis, row] ** 2
    for subspace in range(1, len(offsets)):
        for axis in range(offsets[subspace - 1], offsets[subspace]):
            for row in range(row_count):
                distances[subspace, row] += projections[axis, row] ** 2
        for row in range(row_count):  # rounding can make a zero slightly negative
            distances[subspace, row] = abs(distances[0, row] - distances[subspace, row])
    return distances


def create_euclidean_metric(groups: list[np.ndarray]) -> DistanceMetric:
    """`groups` holds, for each subspace, the column indices of the feature that it omits."""
    return DistanceMetric(None, np.concatenate([np.empty(0, int), *groups]), _compute_offsets(groups))


def create_mahalanobis_metric(covariance: np.ndarray, groups: list[np.ndarray]) -> DistanceMetric:
    """Equivalent to the pseudo-inverse of each subspace's covariance, but from one eigendecomposition."""
    deviation = np.sqrt(covariance.diagonal())
    variances, vectors = np.linalg.eigh(covariance / np.outer(deviation, deviation))
    is_spanned = variances > RANK_TOLERANCE * variances[-1]
    basis = vectors[:, is_spanned]
    whitening = basis / np.sqrt(variances[is_spanned])
    directions = [_find_exclusive_directions(basis[group], whitening[group]) for group in groups]
    transform = whitening.T / deviation
    stacked = np.concatenate([np.empty((0, len(transform))), *directions])
    return DistanceMetric(transform, stacked @ transform, _compute_offsets(directions))


def _find_exclusive_directions(basis: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """The whitened directions that only this feature spans. There are none if other features determine it.

    They come from the combinations of its columns that are orthogonal to the covariance's null space.
    """
    fraction_in_span, combinations = np.linalg.eigh(basis @ basis.T)
    return np.linalg.qr(whitening.T @ combinations[:, fraction_in_span > 1 - 1e-8]).Q.T


def _compute_offsets(groups: list[np.ndarray]) -> np.ndarray:
    return np.cumsum([0, *map(len, groups)])


def factor_squared_distances(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two matrices such that `sources[i] @ targets[j]` is the squared distance of rows i and j, in an arbitrary unit.

    The points are quantized to integers whose products are exact in float64, so ties are the same on every machine.
    """
    max_norm = np.sqrt(np.einsum("ij,ij->i", points, points).max()) or 1.0
    quantized = np.rint(points * (2**25 / max_norm))
    norms, ones = np.einsum("ij,ij->i", quantized, quantized), np.ones(len(quantized))
    return np.column_stack([-2 * quantized, norms, ones]), np.column_stack([quantized, ones, norms])


def iterate_row_chunks(row_count: int, right_factor: np.ndarray) -> Iterator[slice]:
    """Row slices whose product with `right_factor` is small enough for the cache, and large enough to be fast."""
    chunk_rows = max(CACHE_CELLS // right_factor.shape[1], len(right_factor) // 4, 1)
    return (slice(start, min(start + chunk_rows, row_count)) for start in range(0, row_count, chunk_rows))
