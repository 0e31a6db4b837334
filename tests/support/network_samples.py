"""Samples of published networks, and a scorer of learned ones. Neither shares code with the product."""

import gzip
import json
import math
import re
from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.csv

# BIC above the true network's: the best recorded of PyBNesian 0.5.1, bnlearn 5.1 (also with 20 restarts and with a
# longer tabu list), pyAgrum 3.3.1 and pgmpy 1.1.2. They apply only to the exact rows that `sample_states` draws.
BEST_PEER_BIC = {
    ("alarm", 5_000): 91,
    ("alarm", 100_000): -832,
    ("alarm", 1_000_000): -6_445,
    ("insurance", 20_000): 926,
    ("hepar2", 20_000): 3_795,
    ("win95pts", 20_000): -443,
    ("andes", 20_000): -1_211,
}

type Arcs = Sequence[Sequence[str]]  # pairs of parent and child


class Node(NamedTuple):
    parents: list[str]
    probabilities: np.ndarray  # one axis for each parent, then one for the node's own states


class NetworkSample:
    """Rows of a network in `data_directory`, as `frame` and as a CSV file at `path`."""

    def __init__(self, data_directory: Path, name: str, row_count: int, output_directory: Path) -> None:
        self.title = f"{name}, {row_count:,} rows"
        self.path = output_directory / f"{name}_{row_count}.csv"
        nodes = parse_bif(gzip.decompress((data_directory / "networks" / f"{name}.bif.gz").read_bytes()).decode())
        states = sample_states(nodes, row_count)
        # The declaration order is nearly topological, so it would reveal the directions of the arcs.
        shuffled = np.random.default_rng(1).permutation(list(nodes)).tolist()
        columns = {
            column: pd.Categorical.from_codes(states[column], list(ascii_lowercase)).remove_unused_categories()
            for column in shuffled
        }
        self.frame = pd.DataFrame({column: values for column, values in columns.items() if len(values.categories) > 1})
        options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
        pyarrow.csv.write_csv(pyarrow.table(self.frame), self.path, options)
        true_arcs = [(parent, child) for child in self.frame for parent in nodes[child].parents if parent in self.frame]
        self.path.with_suffix(".json").write_text(json.dumps(true_arcs))

    def score_arcs(self, arcs: Arcs) -> dict[str, float]:
        return score_sample_file(self.path, arcs)


def parse_bif(text: str) -> dict[str, Node]:
    """The nodes of a BIF file in the layout of the bnlearn repository, in declaration order."""
    states: dict[str, list[str]] = {}
    nodes: dict[str, Node] = {}
    for block in re.split(r"^\}", text, flags=re.MULTILINE):
        header, _, body = block.partition("{")
        keyword, *names = re.findall(r"[^\s(),|]+", header) or [""]
        if keyword == "variable":
            states[names[0]] = _split_values(body.partition("{")[2].partition("}")[0])
        elif keyword == "probability":
            child, *parents = names
            probabilities = np.empty([len(states[name]) for name in (*parents, child)])
            for entry in body.split(";")[:-1]:
                configuration, _, row = entry.strip().removeprefix("table").removeprefix("(").rpartition(")")
                index = tuple(
                    states[parent].index(state)
                    for parent, state in zip(parents, _split_values(configuration), strict=True)
                )
                probabilities[index] = _split_values(row)
            nodes[child] = Node(parents, probabilities / probabilities.sum(axis=-1, keepdims=True))
    return {name: nodes[name] for name in states}


def _split_values(text: str) -> list[str]:
    return text.replace(",", " ").split()


def sample_states(nodes: dict[str, Node], row_count: int) -> dict[str, np.ndarray]:
    """Ancestral sampling. It cycles through the nodes, and samples each one as soon as its parents are sampled."""
    rng = np.random.default_rng(0)
    states: dict[str, np.ndarray] = {}
    pending = list(nodes)
    while pending:
        name = pending.pop(0)
        parents, probabilities = nodes[name]
        if not states.keys() >= set(parents):
            pending.append(name)
            continue
        uniform = rng.random(row_count)
        configurations = tuple(states[parent] for parent in parents)
        states[name] = np.zeros(row_count, np.int8)
        for boundary in np.moveaxis(probabilities.cumsum(axis=-1), -1, 0)[:-1]:
            states[name] += uniform >= boundary[configurations]
    return states


def score_sample_file(path: Path, arcs: Arcs) -> dict[str, float]:
    """`bic`, `bic_minus_true`, and `shd`: the number of variable pairs on which the two CPDAGs differ."""
    frame = pyarrow.csv.read_csv(path).to_pandas(strings_to_categorical=True)
    true_arcs = json.loads(path.with_suffix(".json").read_text())
    bic = compute_bic(frame, arcs)
    differences = build_cpdag(arcs) ^ build_cpdag(true_arcs)
    return {
        "bic": bic,
        "bic_minus_true": round(bic - compute_bic(frame, true_arcs), 1),
        "shd": len(set(map(frozenset, differences))),
    }


def compute_bic(frame: pd.DataFrame, arcs: Arcs) -> float:
    """With natural logarithms. The columns of `frame` are categorical, and have only the observed states."""
    bic = 0.0
    for child in frame:
        parents = _list_parents(arcs, child)
        counts = frame.groupby([*parents, child], observed=True).size()
        totals = counts.groupby(parents, observed=True).transform("sum") if parents else len(frame)
        configuration_count = math.prod(len(frame[parent].cat.categories) for parent in parents)
        parameter_count = configuration_count * (len(frame[child].cat.categories) - 1)
        bic += (counts * np.log(counts / totals)).sum() - parameter_count * math.log(len(frame)) / 2
    return float(bic)


def build_cpdag(arcs: Arcs) -> set[tuple[str, str]]:
    """The equivalence class of a DAG, by Chickering's labeling (1995). A reversible arc appears in both directions."""
    parents = {name: set(_list_parents(arcs, name)) for arc in arcs for name in arc}
    order = list(TopologicalSorter(parents).static_order())
    compelled: dict[str, set[str]] = {name: set() for name in order}  # child → the parents whose arcs are compelled
    for child in filter(parents.get, order):
        last_parent = max(parents[child], key=order.index)
        has_unshielded_chain = not compelled[last_parent] <= parents[child]
        has_collider = bool(parents[child] - parents[last_parent] - {last_parent})
        compelled[child] = parents[child] if has_unshielded_chain or has_collider else compelled[last_parent]
    reversed_arcs = {(child, parent) for parent, child in arcs if parent not in compelled[child]}
    return {(parent, child) for parent, child in arcs} | reversed_arcs


def _list_parents(arcs: Iterable[Sequence[str]], child: str) -> list[str]:
    return [source for source, target in arcs if target == child]
