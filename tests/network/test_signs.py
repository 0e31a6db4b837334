import numpy as np
import pandas as pd
import pytest

from sievework import learn_network

RNG = np.random.default_rng(0)
X, Z, NOISE = RNG.normal(size=(3, 4_000))
IS_FLIPPED = RNG.random(4_000) < 0.1


@pytest.mark.parametrize(
    ("parent", "child", "sign", "association"),
    [
        (X, X + NOISE, "positive", "b is higher with higher a"),
        (np.where(NOISE > 1, np.nan, X), Z - X, "negative", "b is lower with higher a"),
        (np.where(X > 0, "M", "F"), X + NOISE, "positive", "b is higher with a = M"),
        (X, np.where(X > NOISE, "no", "yes"), "negative", "b = yes is less likely with higher a"),
        (X, X**2 + NOISE, "mixed", None),
        (np.array(list("pqr"))[np.digitize(X, [-1, 1])], X + NOISE, None, None),
    ],
)
def test_the_sign_of_one_arc(parent, child, sign, association):
    (arc,) = learn_network(pd.DataFrame({"a": parent, "b": child}), forbidden=[("b", "a")]).arcs
    assert (arc["sign"], arc["association"]) == (sign, association)


def test_the_sign_is_conditional_on_the_other_parents():
    confounder = Z > 0
    exposure = confounder ^ (RNG.random(4_000) < 0.2)
    frame = pd.DataFrame({"exposure": exposure, "confounder": confounder, "y": NOISE + 3 * confounder - exposure > 1})
    assert frame.exposure.corr(frame.y) > 0.2
    table = learn_network(frame, required=[("exposure", "y"), ("confounder", "y")]).table.query("child == 'y'")
    assert dict(zip(table.parent, table.sign, strict=True)) == {"exposure": "negative", "confounder": "positive"}


def test_an_interaction_has_mixed_signs():
    frame = pd.DataFrame({"a": X > 0, "b": Z > 0, "c": (X > 0) ^ (Z > 0) ^ IS_FLIPPED})
    network = learn_network(frame)
    assert network.table.sign.tolist() == ["mixed", "mixed"]
    assert network.findings[0].endswith("has no consistent sign.")


def test_substitutes_are_described_and_drawn_as_negative():
    frame = pd.DataFrame({"tea": np.where(X > 0, "present", "absent"), "noise": NOISE})
    coffee = pd.Series(np.where((X > 0) ^ IS_FLIPPED, "absent", "present"), name="coffee")
    network = learn_network(frame, coffee, forbidden=[("coffee", "tea")])
    assert (
        "negative association between tea and coffee (coffee = present is less likely with tea = present)"
        in network.findings[0]
    )
    assert network.findings[1] == (
        "In this model of the binned data, the Markov blanket of coffee is tea. "
        "Other variables may still help to predict coffee."
    )
    assert "stroke-dasharray" in network.present().charts["network"]
