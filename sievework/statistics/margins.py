"""The class counts of each stratum, on which every test conditions."""

from typing import NamedTuple

import numpy as np

from sievework.statistics import fisher, stratified


class ClassMargins(NamedTuple):
    counts: np.ndarray  # int64 (strata, classes). Without `adjust_for` there is one stratum

    @classmethod
    def from_labels(cls, labels: np.ndarray, strata: np.ndarray, stratum_count: int, class_count: int) -> ClassMargins:
        cells = strata.astype(np.int64) * class_count + labels
        return cls(np.bincount(cells, minlength=stratum_count * class_count).reshape(stratum_count, class_count))

    @property
    def row_count(self) -> int:
        return int(self.counts.sum())

    @property
    def class_counts(self) -> np.ndarray:
        return self.counts.sum(axis=0)

    @property
    def stratum_sizes(self) -> np.ndarray:
        return self.counts.sum(axis=1)

    @property
    def stratum_count(self) -> int:
        return len(self.counts)

    @property
    def tested_classes(self) -> list[int]:
        """Each class with rows is tested against the rest. With two classes both tests are equal, so only class 1."""
        return [1] if self.counts.shape[1] == 2 else np.flatnonzero(self.class_counts).tolist()

    def get_class_sizes(self, label: int) -> np.ndarray:
        """The rows of the class in each stratum."""
        return self.counts[:, label].copy()

    def compute_min_log_p(self, label: int, counts: np.ndarray, *, enriched_only: bool = False) -> np.ndarray:
        """Return a lower bound on the log p-value of a pattern with each of `counts`. It is exact in one stratum."""
        sizes, class_sizes = self.stratum_sizes, self.get_class_sizes(label)
        # A class is most depleted where the other classes together are most enriched.
        directions = [class_sizes] if enriched_only else [class_sizes, sizes - class_sizes]
        if self.stratum_count > 1:
            return np.min([stratified.bound_log_p(sizes, enriched, counts) for enriched in directions], axis=0)
        return np.min(
            [fisher.compute_log_p_values(sizes[0], size, counts, np.minimum(counts, size)) for (size,) in directions],
            axis=0,
        )
