"""The conversion of encoded values to states."""

import numpy as np
import pytest

from sievework.dataset import Feature, Schema


@pytest.mark.parametrize("edge_count", [0, 3, 32, 33, 300])
@pytest.mark.parametrize("missing_fraction", [0, 0.1])
def test_states_equal_the_naive_count_of_edges(edge_count, missing_fraction):
    rng, edges = np.random.default_rng(edge_count), tuple(range(edge_count))
    number = Feature(name="x", kind="number", states=tuple(map(str, range(edge_count + 1))), edges=edges)
    category = Feature(name="c", kind="category", states=tuple(map(str, range(300))))
    values = np.column_stack([rng.integers(-2, 2 * edge_count + 2, 9_000) / 2, rng.integers(300, size=9_000)])
    values[rng.random(values.shape) < missing_fraction] = np.nan
    expected = [
        [edge_count + 1 if np.isnan(x) else sum(edge <= x for edge in edges), 300 if np.isnan(code) else code]
        for x, code in values.tolist()
    ]
    assert Schema(row_count=len(values), features=(number, category)).to_states(values).tolist() == expected
