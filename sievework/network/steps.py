"""The steps behind the assets `superstructure` and `bayesian_network`."""

from dataclasses import dataclass, field
from typing import Any

from sievework.dataset import Dataset, collect_small_dataset
from sievework.execution.executor import Executor, Rows, count_rows, get_spark
from sievework.network.constraints import resolve_constraints
from sievework.network.learning import search_and_fit
from sievework.network.result import Network
from sievework.network.scoring.cache import ScoreCache
from sievework.network.scoring.scorer import FamilyScorer
from sievework.network.scoring.scores import compute_arc_cost
from sievework.network.scoring.weighted_rows import (
    LocalRows,
    WeightedRows,
    compute_distinct_rows,
    load_weighted_rows,
)
from sievework.network.search.base import SearchContext
from sievework.network.superstructure import Superstructure, describe_rule, find_superstructure
from sievework.network.variables import NetworkVariables, select_variables
from sievework.settings.network import NetworkSettings
from sievework.step_result import Presentation, StepResult


@dataclass(frozen=True)
class SuperstructureResult(StepResult):
    variables: NetworkVariables
    superstructure: Superstructure
    rule_description: str
    distinct_rows: Rows  # DISTINCT_SCHEMA, persisted
    distinct_row_count: int
    row_count: int
    # The result of `load_weighted_rows`, which the next step reuses if it runs in this process. Not pickled.
    loaded_rows: tuple[WeightedRows, LocalRows] | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "loaded_rows": None}

    def present(self) -> Presentation:
        return Presentation(
            tables={"superstructure": self.superstructure.build_pair_table(self.variables, self.row_count)},
            summary={"candidate_pairs": int(self.superstructure.selected.sum()) // 2},
            metadata={"distinct_rows": self.distinct_row_count, "rule": f"Selects the pairs {self.rule_description}."},
        )


def compute_superstructure(
    dataset: Dataset, settings: NetworkSettings, seed: int, executor: Executor
) -> SuperstructureResult:
    """Merge equal rows, score every pair of variables, and select the pairs that the search starts from."""
    independent = collect_small_dataset(dataset.independent)
    variables = select_variables(independent, settings, _describe_sampling(dataset))
    resolve_constraints(variables, settings)  # rejects unknown names before any counting
    distinct = executor.persist(compute_distinct_rows(independent, variables, seed, settings.broadcast_bytes))
    distinct_row_count = count_rows(distinct)
    rows, sample = load_weighted_rows(distinct, distinct_row_count, variables, settings.broadcast_bytes)
    return SuperstructureResult(
        variables=variables,
        superstructure=find_superstructure(FamilyScorer(rows, settings, ScoreCache(), executor.spark), settings),
        rule_description=describe_rule(settings),
        distinct_rows=distinct,
        distinct_row_count=distinct_row_count,
        row_count=rows.row_count,
        loaded_rows=(rows, sample),
    )


def learn_bayesian_network(
    superstructure: SuperstructureResult, settings: NetworkSettings, seed: int, cache: ScoreCache, executor: Executor
) -> Network:
    """Search for the structure with the highest score, and fit its probability tables."""
    variables = superstructure.variables
    rows, sample = superstructure.loaded_rows or load_weighted_rows(
        superstructure.distinct_rows, superstructure.distinct_row_count, variables, settings.broadcast_bytes
    )
    arc_cost = settings.structure_prior * compute_arc_cost(variables.unscreened_count, rows.row_count)
    scorer = FamilyScorer(rows, settings, cache, executor.spark, arc_cost)
    constraints = resolve_constraints(variables, settings)
    return search_and_fit(
        SearchContext(scorer, sample, superstructure.superstructure, constraints, settings, seed), variables
    )


def _describe_sampling(dataset: Dataset) -> list[str]:
    if warning := dataset.schema.design.warning:
        return [warning, "The network's score assumes independent rows, so its arcs may be spurious."]
    if dataset.unit_sample is None:
        return []
    unit = dataset.schema.design.unit.replace("_", " ")
    return [f"The network is learned from one row of each {unit} ({dataset.unit_sample.schema.row_count:,} rows)."]


def learn_from_dataset(dataset: Dataset, settings: NetworkSettings, seed: int, cache: ScoreCache) -> Network:
    """Both steps on a data set that was built by hand, where its rows are."""
    executor = Executor.from_spark(get_spark(dataset.rows))
    superstructure = compute_superstructure(dataset, settings, seed, executor)
    return learn_bayesian_network(superstructure, settings, seed, cache, executor)
