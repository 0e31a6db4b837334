"""Our scores and files, as other tools read them."""

import json
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.support.harness import DATA, MISSING, Table, create_temporary_directory, import_peer
from sievework import learn_network
from sievework.network.output.exports import to_bif_identifiers
from sievework.network.result import Network
from tests.support.network_samples import NetworkSample

SPECIAL_NAMES = ['say "hi"', "<b>&amp;</b>", "年龄", "a b", "a_b", "A_B", "table", "12", "=1+1\\", "x: y;}//", "1e5"]
SPECIAL_STATES = {"a": "<=50K", "b": "[1.5, 2)", "c": "是", "d": "-1"}


def bench_agreement() -> Table:
    """Agreement with pgmpy and pyAgrum

    On 5,000 rows of alarm. For the files, names and states hold quotes, HTML, keywords and Chinese text. The difference
    is the largest in any probability, or the number of arcs that differ.
    Neither tool reads DOT itself, so that file is read with pydot, which pyAgrum draws through.
    """
    with create_temporary_directory() as directory:
        frame = NetworkSample(DATA, "alarm", 5_000, directory).frame
        renamed = (
            frame.astype(str).replace(SPECIAL_STATES).rename(columns=dict(zip(frame, SPECIAL_NAMES, strict=False)))
        )
        network, path = learn_network(renamed), directory / "network.bif"
        path.write_text(network.to_bif(), encoding="utf-8")
        checks = [
            ("BDeu, against pgmpy's", "pgmpy.structure_score", lambda module: compare_bdeu(module.BDeu, frame)),
            ("BIF, read by pgmpy", "pgmpy.readwrite", lambda module: compare_with_pgmpy(module, path, network)),
            ("200 queries, against pgmpy's", "pgmpy", lambda _: compare_queries(network, path)),
            ("BIF, read by pyAgrum", "pyagrum", lambda module: compare_with_pyagrum(module, path, network)),
            ("DOT, read by pydot", "pydot", lambda module: count_differing_arcs(module, network)),
        ]
        return Table(
            [
                {"check": title, "difference": f"{check(module):.1g}" if (module := import_peer(name)) else MISSING}
                for title, name, check in checks
            ]
        )


def compare_bdeu(bdeu: Any, frame: pd.DataFrame) -> float:
    summary, peer_scorer = (
        learn_network(frame, score="bdeu", prior_size=10).summary,
        bdeu(frame, equivalent_sample_size=10),
    )
    families = {name: tuple(parent for parent, child in summary["arcs"] if child == name) for name in frame}
    return abs(summary["value"] - sum(peer_scorer.local_score(name, parents) for name, parents in families.items()))


def list_probabilities(network: Network) -> list[tuple[str, dict[str, str], float]]:
    """Each fitted probability, with its variable and its cell as BIF identifiers."""
    names, states = network.variables.names, network.variables.states
    identifiers = {
        (name, state): (name_id, state_id)
        for name, name_id, state_names in zip(names, to_bif_identifiers(names), states, strict=True)
        for state, state_id in zip(state_names, to_bif_identifiers(state_names, is_state=True), strict=True)
    }
    return [
        (
            identifiers[row.variable, row.state][0],
            dict(map(identifiers.get, [(row.variable, row.state), *zip(row.parents, row.parent_states, strict=True)])),
            row.probability,
        )
        for row in network.probabilities.itertuples()
    ]


def compare_with_pgmpy(readwrite: ModuleType, path: Path, network: Network) -> float:
    model = readwrite.BIFReader(str(path)).get_model()
    model.check_model()
    return max(
        abs(model.get_cpds(name).get_value(**cell) - probability)
        for name, cell, probability in list_probabilities(network)
    )


def compare_queries(network: Network, path: Path) -> float:
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader

    inference, rng = VariableElimination(BIFReader(str(path)).get_model()), np.random.default_rng(0)
    names, states, differences = network.variables.names, network.variables.states, []
    name_ids, state_ids = to_bif_identifiers(names), [to_bif_identifiers(own, is_state=True) for own in states]
    for _ in range(200):
        target, *observed = rng.permutation(len(names))[: rng.integers(1, 12)]
        evidence = {variable: rng.integers(len(states[variable])) for variable in observed}
        ours = network.query(names[target], {names[key]: states[key][state] for key, state in evidence.items()})
        peer_evidence = {name_ids[key]: state_ids[key][state] for key, state in evidence.items()}
        differences.append(
            abs(ours - inference.query([name_ids[target]], peer_evidence, show_progress=False).values).max()
        )
    return max(differences)


def compare_with_pyagrum(pyagrum: ModuleType, path: Path, network: Network) -> float:
    model = pyagrum.loadBN(str(path))
    return max(abs(model.cpt(name)[cell] - probability) for name, cell, probability in list_probabilities(network))


def count_differing_arcs(pydot: ModuleType, network: Network) -> int:
    (graph,) = pydot.graph_from_dot_data(network.to_dot())
    parsed_arcs = {(json.loads(edge.get_source()), json.loads(edge.get_destination())) for edge in graph.get_edges()}
    return len(parsed_arcs ^ set(map(tuple, network.summary["arcs"])))
