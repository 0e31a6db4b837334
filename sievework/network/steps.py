"""The steps behind the assets `superstructure` and `bayesian_network`."""

from dataclasses import dataclass, field, replace
from typing import Any

from sievework.cleaning.result import CleanDataset
from sievework.cleaning.value_parser import build_value_parsers
from sievework.dataset import Dataset, SamplingDesign, collect_small_dataset
from sievework.execution.executor import Executor, Rows, count_rows
from sievework.network.constraints import resolve_constraints
from sievework.network.encoding import NetworkEncoding, encode_state_rows
from sievework.network.learning import search_and_fit
from sievework.network.result import Network
from sievework.network.scoring.cache import ScoreCache
from sievework.network.scoring.design_effects import DesignEffects, estimate_design_effects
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
    design_effects: DesignEffects | None
    # The result of `load_weighted_rows`, which the next step reuses if it runs in this process. Not pickled.
    loaded_rows: tuple[WeightedRows, LocalRows] | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "loaded_rows": None}

    def present(self) -> Presentation:
        return Presentation(
            tables={"superstructure": self.superstructure.build_pair_table(self.variables)},
            summary={"candidate_pairs": int(self.superstructure.selected.sum()) // 2},
            metadata={"distinct_rows": self.distinct_row_count, "rule": f"Selects the pairs {self.rule_description}."},
        )


def compute_superstructure(
    dataset: Dataset, settings: NetworkSettings, seed: int, executor: Executor
) -> SuperstructureResult:
    """Merge equal rows, score every pair of variables, and select the pairs that the search starts from."""
    dataset = collect_small_dataset(dataset)
    variables = select_variables(dataset, settings, _describe_sampling(dataset.schema.design))
    resolve_constraints(variables, settings)  # rejects unknown names before any counting
    distinct = executor.persist(compute_distinct_rows(dataset, variables, seed, settings.broadcast_bytes))
    distinct_row_count = count_rows(distinct)
    rows, sample = load_weighted_rows(distinct, distinct_row_count, variables, settings.broadcast_bytes)
    design_effects = estimate_design_effects(dataset, variables, settings, seed)
    scorer = FamilyScorer(rows, settings, ScoreCache(), executor.spark, design_effects=design_effects)
    return SuperstructureResult(
        variables=variables,
        superstructure=find_superstructure(scorer, settings),
        rule_description=describe_rule(settings),
        distinct_rows=distinct,
        distinct_row_count=distinct_row_count,
        design_effects=design_effects,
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
    scorer = FamilyScorer(rows, settings, cache, executor.spark, arc_cost, superstructure.design_effects)
    constraints = resolve_constraints(variables, settings)
    return search_and_fit(
        SearchContext(scorer, sample, superstructure.superstructure, constraints, settings, seed), variables
    )


def prepare_queries(network: Network, clean_dataset: CleanDataset) -> Network:
    """`network` with the parsers of its evidence, and the rows that its answers are compared with."""
    dataset = collect_small_dataset(clean_dataset.dataset)
    variables = network.variables
    parsers = build_value_parsers(clean_dataset.plan)
    encoding = NetworkEncoding(
        variables=variables,
        parsers={name: parsers[name] for name in variables.names if name in parsers},
        design=dataset.schema.design,
    )
    return replace(network, encoding=encoding, rows=encode_state_rows(dataset, variables))


def _describe_sampling(design: SamplingDesign) -> list[str]:
    if design.warning:
        return [design.warning, "The network's score assumes independent rows, so its arcs may be spurious."]
    note = (
        "The network is learned from all rows. An arc needs more evidence the more its variables are correlated "
        f"within the {design.describe_units()}."
    )
    return [note] if design.cluster_fields else []
