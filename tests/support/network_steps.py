from sievework.execution.executor import Executor, get_spark
from sievework.network.steps import compute_superstructure, learn_bayesian_network


def learn_from_dataset(dataset, settings, seed, cache):
    """Both steps, on a data set that is already clean, where its rows are."""
    executor = Executor.from_spark(get_spark(dataset.rows))
    superstructure = compute_superstructure(dataset, settings, seed, executor)
    return learn_bayesian_network(superstructure, settings, seed, cache, executor)
