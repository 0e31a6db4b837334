"""A learned network, and the tables that describe it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sievework.execution.executor import Rows, is_local
from sievework.network.encoding import ENCODING_FILE, ROW_TABLE, NetworkEncoding
from sievework.network.fitted_network import FittedNetwork
from sievework.network.graph.equivalence import find_compelled_arcs
from sievework.network.graph.families import get_arcs, get_parents
from sievework.network.output.exports import to_bif, to_dot
from sievework.network.output.messages import list_messages
from sievework.network.output.signs import compute_sign, describe_sign
from sievework.network.search.base import SearchStep
from sievework.network.variables import NetworkVariables
from sievework.settings.network import NetworkSettings
from sievework.step_result import Presentation, StepResult

_STRING, _STRINGS, _FLOAT = pa.string(), pa.list_(pa.string()), pa.float64()
ARC_SCHEMA = pa.schema(
    {
        "parent": _STRING,
        "child": _STRING,
        "contribution": _FLOAT,  # the decrease in score if this arc is removed
        "directed": pa.bool_(),  # false if an equivalent network reverses it
        "required": pa.bool_(),
        "sign": _STRING,  # positive, negative or mixed; null unless both variables are binary or ordered
        "association": _STRING,  # the sign in words, naming the states to which it refers
        "strength": _FLOAT,  # the fraction of bootstrap resamples with an arc between the two
        "direction_strength": _FLOAT,  # the fraction of those in which it has this direction
    }
)
PROBABILITY_SCHEMA = pa.schema(
    {
        "variable": _STRING,
        "state": _STRING,
        "parents": _STRINGS,
        "parent_states": _STRINGS,
        "count": pa.int64(),
        "probability": _FLOAT,
    }
)
BLANKET_SCHEMA = pa.schema({"variable": _STRING, "role": _STRING})


@dataclass(frozen=True, eq=False, repr=False)
class Network(StepResult):
    variables: NetworkVariables
    settings: NetworkSettings
    families: np.ndarray
    value: float  # the network's score, without the structure prior
    arc_cost: float  # the structure prior's cost for each arc
    contributions: np.ndarray  # in the order of `get_arcs`
    counts: tuple[np.ndarray, ...]  # of each variable, from `FamilyScorer.count_tables`
    steps: tuple[SearchStep, ...]
    step_costs: tuple[float, ...]  # what each step's objective subtracts from its score
    converged: bool  # false if a limit on time or effort ended the search
    arc_frequencies: np.ndarray | None  # [child, parent], from the bootstrap
    notes: tuple[str, ...]
    encoding: NetworkEncoding | None = None  # these two are set by `prepare_queries`
    rows: Rows | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Distributed rows cannot be pickled."""
        return {**vars(self), "rows": self.rows if is_local(self.rows) else None}

    def __repr__(self) -> str:
        return f"Network({len(self.families)} variables, {len(self.arcs)} arcs, {self.settings.score}={self.value:.1f})"

    @cached_property
    def arcs(self) -> list[dict[str, Any]]:
        """The rows of `table`, the largest contribution first."""
        names, compelled, frequencies = self.variables.names, find_compelled_arcs(self.families), self.arc_frequencies
        features, arcs = self.variables.features, []
        for child, parent, contribution in zip(*get_arcs(self.families), self.contributions.tolist(), strict=True):
            strength = None if frequencies is None else float(frequencies[child, parent] + frequencies[parent, child])
            sign = compute_sign(features, self.families[child], self.counts[child], parent)
            arcs.append(
                {
                    "parent": names[parent],
                    "child": names[child],
                    "contribution": contribution,
                    "directed": bool(compelled[child, parent]),
                    "required": (names[parent], names[child]) in self.settings.required,
                    "sign": sign,
                    "association": describe_sign(features[parent], features[child], sign),
                    "strength": strength,
                    "direction_strength": frequencies[child, parent] / strength
                    if frequencies is not None and strength
                    else None,
                }
            )
        return sorted(arcs, key=lambda arc: -arc["contribution"])

    @cached_property
    def table(self) -> pd.DataFrame:
        return self._build_arc_table().to_pandas()

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        return self._build_probability_table().to_pandas()

    @cached_property
    def curve(self) -> pd.DataFrame:
        return self._build_curve_table().to_pandas()

    @cached_property
    def summary(self) -> dict[str, Any]:
        label = self.variables.label
        return {
            "algorithm": self.settings.algorithm,
            "score": self.settings.score,
            "value": self.value,
            "arc_cost": self.arc_cost,
            "arcs": [[arc["parent"], arc["child"]] for arc in self.arcs],
            "undirected_arcs": sum(not arc["directed"] for arc in self.arcs),
            "variables": len(self.families),
            "markov_blanket": None if label is None else list(self.markov_blanket(label)),
            "converged": self.converged,
            "notes": list(self.notes),
        }

    @property
    def findings(self) -> tuple[str, ...]:
        return list_messages(self.summary, self.arcs, self.variables.label)

    def query(self, variable: Any, evidence: Mapping[Any, Any] | pd.Series | None = None) -> pd.Series:
        """The distribution of `variable` given `evidence`, by exact inference on the tables in `probabilities`.

        Parameters
        ----------
        variable : str or int
            A column's name.
        evidence : mapping of name to value, optional
            Raw values of other variables, parsed as their columns were. A number or date is binned, None is the state
            "(missing)", and a list means any of its values.

        Returns
        -------
        pandas.Series
            Probabilities that sum to 1, indexed by the names of the variable's states. Its `table`, which it displays,
            adds the `rate` among the `count` rows that match the evidence, and whether the network `disagrees`.

        Raises
        ------
        InputError
            If a name or a value is unknown, `evidence` includes `variable`, or exact inference needs too much memory.

        Examples
        --------
        >>> from sievework import learn_network
        >>> network = learn_network({"rain": [0.0, 12.5] * 50, "grass": ["dry", "wet"] * 50})
        >>> network.query("grass", evidence={"rain": 20}).round(3).to_dict()
        {'dry': 0.005, 'wet': 0.995}
        """
        return self._fitted_network.query(variable, evidence)

    def markov_blanket(self, name: Any) -> dict[str, str]:
        """The members of the Markov blanket of variable `name`, with their roles: parent, child or co-parent."""
        return self._fitted_network.markov_blanket(name)

    def to_dot(self) -> str:
        return to_dot(self.variables, self.arcs)

    def to_bif(self) -> str:
        return to_bif(self.variables, self.families, self._posterior_means)

    def present(self) -> Presentation:
        from sievework.network.output.charts import draw_convergence, draw_network

        drawing = draw_network(self.summary, self.arcs, self.variables.label)
        return Presentation(
            tables={
                "bayesian_network": self._build_arc_table(),
                "markov_blanket": self._build_blanket_table(),
                "probability_tables": self._build_probability_table(),
                "network_convergence": self._build_curve_table(),
            }
            | ({} if self.rows is None else {ROW_TABLE: self.rows}),
            summary=self.summary,
            messages=self.findings,
            charts=({"network": drawing.svg} if drawing else {})
            | {"network_convergence": draw_convergence(self.summary, self.steps)},
            files={"network.bif": self.to_bif().encode(), "network.dot": self.to_dot().encode()}
            | ({ENCODING_FILE: self.encoding.model_dump_json().encode()} if self.encoding else {}),
            metadata={"arc_count": len(self.arcs)},
        )

    @property
    def _fitted_network(self) -> FittedNetwork:
        rows = self.rows
        load_rows = None if rows is None else lambda: rows
        return FittedNetwork(self.variables, self.families, self._posterior_means, self.encoding, load_rows)

    def _build_arc_table(self) -> pa.Table:
        return pa.Table.from_pylist(self.arcs, ARC_SCHEMA)

    def _build_blanket_table(self) -> pa.Table:
        roles = {} if self.variables.label is None else self.markov_blanket(self.variables.label)
        return pa.table([list(roles), list(roles.values())], BLANKET_SCHEMA)

    def _build_curve_table(self) -> pa.Table:
        phases, objectives = [step.phase for step in self.steps], [step.score for step in self.steps]
        scores = np.add(objectives, self.step_costs)
        return pa.table({"step": range(len(self.steps)), "phase": phases, "score": scores, "objective": objectives})

    def _build_probability_table(self) -> pa.Table:
        names, states, tables = self.variables.names, self.variables.states, []
        for child, (counts, probabilities) in enumerate(zip(self.counts, self._posterior_means, strict=True)):
            parents = get_parents(self.families[child])[::-1]  # the last varies slowest
            configuration, state = np.divmod(np.arange(counts.size), counts.shape[1])
            columns = [
                pa.repeat(names[child], counts.size),
                pa.array(states[child]).take(state),
                pa.repeat(pa.scalar([names[parent] for parent in parents], _STRINGS), counts.size),
                pa.array(product(*(states[parent] for parent in parents)), _STRINGS).take(configuration),
                counts.ravel(),
                probabilities.ravel(),
            ]
            tables.append(pa.table(columns, PROBABILITY_SCHEMA))
        return pa.concat_tables(tables).combine_chunks()

    @cached_property
    def _posterior_means(self) -> list[np.ndarray]:
        """Posterior means under the BDeu prior, so that every probability is defined and positive."""
        smoothed = [counts + self.settings.prior_size / counts.size for counts in self.counts]
        return [counts / counts.sum(1, keepdims=True) for counts in smoothed]
