"""Settings of network learning."""

from collections import Counter
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from typing import Literal, Self

from pydantic import Field, model_validator

from sievework.base_model import Model

Algorithm = Literal["memetic", "ekga", "dga", "hill_climb"]
ScoreName = Literal["bic", "bdeu", "aic", "k2"]
Arc = tuple[str, str]

MAX_PARENTS = 11


class NetworkSettings(Model):
    algorithm: Algorithm = Field("memetic", description="The structure search algorithm.")
    score: ScoreName = Field("bic", description="The score that the search maximises, with the structure prior.")
    structure_prior: float = Field(
        1.0,
        ge=0,
        le=100,
        description="The weight of the structure prior, a cost for each arc that grows with the number of variables. "
        "With 0, the search maximises the plain score.",
    )
    prior_size: float = Field(1.0, ge=1e-3, le=1e4, description="BDeu's equivalent sample size.")
    max_parents: int = Field(8, ge=1, le=MAX_PARENTS, description="The maximum number of parents of a variable.")
    required: tuple[Arc, ...] = Field((), description="Arcs that the network must have, each as [parent, child].")
    forbidden: tuple[Arc, ...] = Field((), description="Arcs that it must not have, each as [parent, child].")
    time_budget: float | None = Field(
        None,
        gt=0,
        le=1e6,
        description="Timeout of the search in seconds. The best network so far may not be reproducible.",
    )
    bootstrap: int = Field(0, ge=0, le=10_000, description="Bootstrap resamples for estimating arc strengths.")
    max_variables: int = Field(500, ge=2, le=2_000, description="Feature selection reduces a wider table to this.")
    islands: int = Field(2, ge=1, le=64, description="Independent populations that `memetic` merges.")
    effort: int = Field(
        750_000,
        ge=1,
        le=10**12,
        description="The maximum number of candidate parent sets that a `memetic` population examines, summed over "
        "its generations. It bounds the search on densely dependent data and, unlike `time_budget`, is deterministic.",
    )
    population: int = Field(100, ge=8, le=2_000, description="Individuals in a generation of `ekga` or `dga`.")
    generations: int = Field(200, ge=1, le=100_000, description="The maximum number of generations.")
    patience: int | None = Field(
        None,
        ge=1,
        le=100_000,
        description="Stop after this many generations without improvement. By default 30 for `dga`, 4 for `memetic`, "
        "and no limit for `ekga`.",
    )
    superstructure: bool = Field(True, description="Whether a search starts from the dependent pairs, or from all.")
    broadcast_megabytes: float = Field(
        256, ge=0, le=1_024, description="Distinct rows above this size stay partitioned on the Spark executors."
    )

    @property
    def broadcast_bytes(self) -> float:
        return self.broadcast_megabytes * 2**20

    @model_validator(mode="after")
    def _validate_constraints(self) -> Self:
        for arc in self.required:
            if arc in self.forbidden:
                raise ValueError(f"the arc {' → '.join(arc)} is both required and forbidden")
        if cycle := find_cycle(self.required):
            raise ValueError(f"the required arcs form a cycle, {' → '.join(cycle)}")
        for child, count in Counter(child for _, child in dict.fromkeys(self.required)).items():
            if count > self.max_parents:
                raise ValueError(f"{child} has {count} required parents, but max_parents is {self.max_parents}")
        return self


def find_cycle(arcs: Iterable[Arc]) -> list[str]:
    """The variables along a cycle, or an empty list if `arcs` are acyclic."""
    sorter = TopologicalSorter[str]()
    for parent, child in arcs:
        sorter.add(child, parent)
    try:
        sorter.prepare()
    except CycleError as error:
        return error.args[1]
    return []
