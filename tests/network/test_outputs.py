import json
import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from sievework import learn_network
from sievework.network.output.charts import draw_convergence, draw_network
from sievework.network.output.exports import to_bif_identifiers
from sievework.network.output.layout import lay_out_graph
from tests.network import naive

NAMES = ['say "hi"', "<b>&amp;</b>", "年龄", "a b", "a_b", "A_B", "table", "12", "=$x$\\", "two\nlines"]


@pytest.fixture(scope="module")
def escaped_network():
    frame = naive.sample_random_network(10, 2_000, seed=1, arc_probability=0.35).replace(
        {"a": "<=50K", "b": ">50K", "c": "是", "d": "1.5"}
    )
    return learn_network(frame.set_axis(NAMES, axis=1))


def list_svg_texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_bif_identifiers_are_distinct_and_valid_ones_are_unchanged():
    assert to_bif_identifiers(NAMES) == [
        *("say_hi", "lt_b_gt_amp_lt_b_gt", "u5e74u9f84", "a_b_3", "a_b", "A_B_2", "_table", "_12", "x", "two_lines")
    ]
    states = ["-1", "1.5", "[17, 28)", "<=50K", "é", "?", "", "a", "A"]
    assert to_bif_identifiers(states, is_state=True) == ["-1", "_1.5", "_17_28", "le_50K", "e", "_", "__2", "a", "A"]


def test_bif_holds_the_users_names_and_the_fitted_tables(escaped_network):
    text, variables = escaped_network.to_bif(), escaped_network.variables
    originals = [json.loads(comment) for comment in re.findall("^  // (.*)$", text, re.MULTILINE)]
    assert [(original["name"], tuple(original["states"])) for original in originals] == list(
        zip(NAMES, variables.states, strict=True)
    )
    identifiers = dict(zip(NAMES, to_bif_identifiers(NAMES), strict=True))
    states = {
        name: dict(zip(state_names, to_bif_identifiers(state_names, is_state=True), strict=True))
        for name, state_names in zip(NAMES, variables.states, strict=True)
    }
    for row in escaped_network.probabilities.query("parents.str.len() > 1").itertuples():
        block = text.split(
            f"probability ( {identifiers[row.variable]} | {', '.join(map(identifiers.get, row.parents))} )"
        )[1]
        condition = ", ".join(
            states[parent][state] for parent, state in zip(row.parents, row.parent_states, strict=True)
        )
        numbers = block.split(f"({condition}) ")[1].split(";")[0].split(",")
        assert float(numbers[list(states[row.variable]).index(row.state)]) == pytest.approx(row.probability)


def test_dot_holds_the_users_names_and_the_equivalence_class(escaped_network):
    quoted = r'("(?:[^"\\]|\\.)*")'
    lines = re.findall(rf"^  {quoted} -> {quoted}( \[dir=none\])?;$", escaped_network.to_dot(), re.MULTILINE)
    parsed = [[json.loads(parent), json.loads(child), not undirected] for parent, child, undirected in lines]
    assert parsed == escaped_network.table[["parent", "child", "directed"]].to_numpy().tolist()
    assert 'label="<b>&amp;amp;</b>"' in escaped_network.to_dot()


def draw_learned_network(network):
    return draw_network(network.summary, network.arcs, network.variables.label)


def test_charts_show_names_as_text(escaped_network):
    svg = draw_learned_network(escaped_network).svg
    assert {'say "hi"', "<b>&amp;</b>", "年龄", "=$x$\\"} <= set(list_svg_texts(svg))
    assert svg == draw_learned_network(escaped_network)[0]
    assert "Gap to the final BIC with prior" in list_svg_texts(
        draw_convergence(escaped_network.summary, escaped_network.steps)
    )


def test_a_large_network_is_drawn_around_its_label():
    chain = pd.DataFrame(np.cumsum(np.random.default_rng(0).random((600, 80)) < 0.1, axis=1) % 2).add_prefix("x")
    svg, caption = draw_learned_network(learn_network(chain, chain.pop("x40"), algorithm="hill_climb"))
    assert caption[0] == "Only the 30 variables nearest to x40 are drawn, of 80."
    assert {"x39", "x40", "x41"} <= set(list_svg_texts(svg))
    assert sum(bool(re.fullmatch(r"x\d+", text)) for text in list_svg_texts(svg)) == 30


@pytest.mark.parametrize("seed", range(20))
def test_no_two_boxes_overlap_and_every_arc_runs_down(seed):
    rng = np.random.default_rng(seed)
    arcs = naive.generate_arcs(rng.integers(10, 60), rng, rng.uniform(0.04, 0.1))
    connected = sorted({end for arc in arcs for end in arc})
    arcs, widths = [(connected.index(a), connected.index(b)) for a, b in arcs], rng.uniform(0.2, 1.2, len(connected))
    layout = lay_out_graph(arcs, widths)
    assert set(layout.routes) == set(arcs)
    assert all(layout.centres[a][1] < layout.centres[b][1] for a, b in arcs)
    assert all(widths[a] / 2 <= x <= layout.width - widths[a] / 2 for a, (x, _) in layout.centres.items())
    for (a, (ax, ay)), (b, (bx, by)) in combinations(layout.centres.items(), 2):
        assert abs(ay - by) > 0.5 or abs(ax - bx) > (widths[a] + widths[b]) / 2


def test_a_drawing_with_omitted_arcs_shows_every_variable(frame, monkeypatch):
    monkeypatch.setattr("sievework.network.output.charts.MAX_DRAWN_ARCS", 13)
    network = learn_network(frame, score="aic")
    svg, caption = draw_learned_network(network)
    assert f"Only the 13 main arcs of {len(network.arcs)} are drawn." in caption
    assert set(network.table.parent) | set(network.table.child) <= set(list_svg_texts(svg))
