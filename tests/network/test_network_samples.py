"""The sampler and the scorer that the tests of known networks rely on."""

import numpy as np
import pytest

from tests.network import naive
from tests.support.network_samples import build_cpdag, compute_bic, parse_bif, sample_states

BIF = """network example {
}
variable wet {
  type discrete [ 3 ] { dry, damp, soaked };
}
variable rain {
  type discrete [ 2 ] { yes, no };
}
probability ( wet | rain ) {
  (no) 0.9, 0.1, 0.0;
  (yes) 0.1, 0.3, 0.6;
}
probability ( rain ) {
  table 0.25, 0.75;
}
"""


def test_samples_follow_the_probability_tables():
    states = sample_states(parse_bif(BIF), 50_000)
    joint = np.bincount(3 * states["rain"] + states["wet"], minlength=6) / 50_000
    assert joint == pytest.approx([0.025, 0.075, 0.15, 0.675, 0.075, 0], abs=0.006)


@pytest.mark.parametrize("seed", range(20))
def test_the_cpdag_has_the_arcs_of_every_equivalent_network(seed):
    arcs = naive.generate_arcs(6, np.random.default_rng(seed))
    reversible = set(arcs) - naive.find_compelled_arcs(6, arcs)
    assert build_cpdag(arcs) == {*arcs, *((child, parent) for parent, child in reversible)}


def test_bic_equals_the_naive_score():
    frame = naive.sample_random_network(4, 300, seed=0)
    arcs = [("v0", "v1"), ("v2", "v1"), ("v1", "v3")]
    assert compute_bic(frame.astype("category"), arcs) == pytest.approx(naive.score_network(frame, arcs))
