"""A network's structure and probability tables, as queries need them. Published results hold it whole."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from sievework.dataset import Feature
from sievework.errors import InputError
from sievework.execution.executor import Rows, collect_table
from sievework.network.encoding import ENCODING_FILE, ROW_TABLE, NetworkEncoding
from sievework.network.graph.equivalence import find_markov_blanket
from sievework.network.graph.families import build_network
from sievework.network.inference.evidence import Observed, encode_evidence
from sievework.network.inference.observed_rates import estimate_observed_rates
from sievework.network.inference.query_result import QueryResult
from sievework.network.inference.variable_elimination import compute_posterior
from sievework.network.variables import NetworkVariables

_NAMES_ONLY = "An earlier release wrote these results, so evidence must name a state. Run the data set again for more."


@dataclass(frozen=True, eq=False, repr=False)
class FittedNetwork:
    variables: NetworkVariables
    families: np.ndarray
    tables: Sequence[np.ndarray]  # probabilities, in the layout of `FamilyScorer.count_tables`
    encoding: NetworkEncoding | None  # None in the results of releases before 0.3
    load_rows: Callable[[], Rows] | None  # the table ROW_TABLE

    @classmethod
    def from_results(cls, table_loaders: Mapping[str, Callable[[], Rows]], files: Mapping[str, bytes]) -> Self:
        cells = collect_table(table_loaders["probability_tables"]()).select(
            ["variable", "state", "parents", "probability"]
        )
        groups = dict(iter(cells.to_pandas().groupby("variable", sort=False)))
        states = {name: tuple(group["state"].unique()) for name, group in groups.items()}
        encoding = NetworkEncoding.from_json(files[ENCODING_FILE]) if ENCODING_FILE in files else None
        variables = encoding.variables if encoding else _build_categorical_variables(states)
        adjacency = np.array([np.isin(variables.names, groups[name]["parents"].iloc[0]) for name in variables.names])
        tables = [groups[name]["probability"].to_numpy().reshape(-1, len(states[name])) for name in variables.names]
        return cls(variables, build_network(adjacency), tables, encoding, table_loaders.get(ROW_TABLE))

    def __repr__(self) -> str:
        return f"FittedNetwork({len(self.families)} variables)"

    def query(self, variable: Any, evidence: Mapping[Any, Any] | pd.Series | None = None) -> QueryResult:
        """As `Network.query`."""
        target = self.variables.get_index(variable)
        parsers = self.encoding.parsers if self.encoding else {}
        try:
            observed = encode_evidence(self.variables, parsers, target, {} if evidence is None else evidence)
        except InputError as error:
            raise InputError(str(error) if self.encoding else f"{error} {_NAMES_ONLY}") from None
        posterior = compute_posterior(self.families, self.tables, target, observed)
        states = pd.Index(self.variables.states[target], name=self.variables.names[target])
        estimate_rates = partial(self._estimate_rates, target, observed) if self.load_rows else None
        return QueryResult(pd.Series(posterior, states, name="probability"), estimate_rates)

    def markov_blanket(self, name: Any) -> dict[str, str]:
        """The members of the Markov blanket of variable `name`, with their roles: parent, child or co-parent."""
        roles = find_markov_blanket(self.families, self.variables.get_index(name))
        return {self.variables.names[member]: role for member, role in roles.items()}

    def _estimate_rates(self, target: int, observed: Observed) -> pd.DataFrame:
        assert self.load_rows
        assert self.encoding
        state_count = len(self.variables.states[target])
        return estimate_observed_rates(self.load_rows(), self.encoding.design, target, state_count, observed)


def _build_categorical_variables(states: Mapping[str, tuple[str, ...]]) -> NetworkVariables:
    features = []
    for name, names in states.items():
        has_missing = names[-1] == "(missing)"
        features.append(
            Feature(name=name, kind="category", states=names[: len(names) - has_missing], missing=has_missing)
        )
    return NetworkVariables(features=tuple(features), columns=(), unscreened_count=len(features))
