from sievework.execution.executor import Executor
from sievework.network.steps import compute_superstructure, learn_bayesian_network


def learn_from_dataset(dataset, settings, seed, cache):
    """Both steps, in this process, on a data set that is already clean."""
    superstructure = compute_superstructure(dataset, settings, seed, Executor())
    return learn_bayesian_network(superstructure, settings, seed, cache, Executor())
