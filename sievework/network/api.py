"""The public `learn_network` call."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pyspark.sql import SparkSession

from sievework.cleaning.call_input import load_table, parse_call_settings, select_arguments
from sievework.network import declarations
from sievework.network.result import Network
from sievework.settings.network import Algorithm, ScoreName


def learn_network(
    frame: Any,
    labels: Any = None,
    *,
    algorithm: Algorithm = "memetic",
    score: ScoreName = "bic",
    seed: int = 0,
    spark: SparkSession | None = None,
    redis_url: str | None = None,
    structure_prior: float = 1.0,
    prior_size: float = 1.0,
    max_parents: int = 8,
    required: Sequence[Sequence[str]] = (),
    forbidden: Sequence[Sequence[str]] = (),
    time_budget: float | None = None,
    bootstrap: int = 0,
    max_variables: int = 500,
    islands: int = 2,
    effort: int = 750_000,
    population: int = 100,
    generations: int = 200,
    patience: int | None = None,
    superstructure: bool = True,
    broadcast_megabytes: float = 256,
    settings: Mapping[str, Any] | None = None,
) -> Network:
    """Learn the structure and the probability tables of a Bayesian network over the columns of `frame`.

    Parameters
    ----------
    frame : pandas, polars, Arrow or Spark DataFrame, array of shape (rows, columns), or path
        The table. Its types are inferred as in the pipeline, and the result's notes name every dropped column.
    labels : str, sequence, pandas.Series or dict, optional
        The name of the label column, or one value for each row. A Series or a dict is matched by index.
    algorithm : {"memetic", "ekga", "dga", "hill_climb"}
        The structure search.
    score : {"bic", "bdeu", "aic", "k2"}
        The score that the search maximises.
    seed : int
        Seeds the search, the row sample and the bootstrap.
    spark : SparkSession, optional
        Runs the tasks on Spark. The result is the same without it.
    redis_url : str, optional
        A Redis server that caches family scores; by default SIEVEWORK_REDIS_URL. The result is the same without it.
    structure_prior : float
        The weight of a cost for each arc that grows with the number of variables. 0 maximises the plain score.
    prior_size : float
        BDeu's equivalent sample size. It also smooths the probability tables.
    max_parents : int
        The maximum number of parents of a variable, from 1 to 11.
    required, forbidden : sequence of (parent, child)
        Arcs that the network must have, and must not have.
    time_budget : float, optional
        Timeout of the search in seconds. After a timeout the result may not be reproducible.
    bootstrap : int
        The number of resamples from which arc strengths are estimated.
    max_variables : int
        Feature selection reduces a wider table to this many variables.
    islands : int
        The number of independent populations that `memetic` merges.
    effort : int
        The maximum number of candidate parent sets that a `memetic` population examines, summed over its generations.
    population : int
        The number of individuals in a generation of `ekga` or `dga`.
    generations : int
        The maximum number of generations.
    patience : int, optional
        Stop after this many generations without improvement. By default 4 for `memetic`, 30 for `dga`, and no limit
        for `ekga`.
    superstructure : bool
        Whether the search starts from the dependent pairs of variables, or from all pairs.
    broadcast_megabytes : float
        On Spark, distinct rows above this size stay partitioned and are counted by the executors.
    settings : dict, optional
        Any other settings, by the keys of `--set`, such as `{"dependence.group_column": "patient"}`.

    Returns
    -------
    Network
        With `table` (one row for each arc), `probabilities`, `curve`, `summary`, `findings`,
        `query(variable, evidence)`, `markov_blanket(name)`, `to_dot()` and `to_bif()`.

    Raises
    ------
    InputError
        If a setting is invalid, the constraints conflict or name an unknown variable, or fewer than two columns vary.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"rain": ["yes", "no"] * 50, "grass": ["wet", "dry"] * 50})
    >>> network = learn_network(frame, forbidden=[("grass", "rain")])
    >>> network.summary["arcs"]
    [['rain', 'grass']]
    >>> network.markov_blanket("grass")
    {'rain': 'parent'}
    """
    parsed = parse_call_settings(settings, select_arguments(locals(), "network") | {"seed": seed})
    data = load_table(frame, labels, spark, parsed)
    network: Network = data.create_runner(parsed, redis_url=redis_url).compute(declarations.bayesian_network)
    return replace(network, notes=(*data.messages, *network.notes))
