"""Verification of a learned network from its arcs and the clean rows. It shares no code with the search."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from sievework.dataset import Dataset, Schema, iterate_encoded_batches
from sievework.execution.executor import Batches, collect_partitions
from sievework.settings.network import Arc, NetworkSettings


def list_violated_constraints(arcs: Sequence[Arc], settings: NetworkSettings) -> list[str]:
    present, parent_counts = set(arcs), Counter(child for _, child in arcs)
    return [
        *(f"the required arc {' → '.join(arc)} is missing" for arc in settings.required if arc not in present),
        *(f"the forbidden arc {' → '.join(arc)} is present" for arc in settings.forbidden if arc in present),
        *(f"{child} has {count} parents" for child, count in parent_counts.items() if count > settings.max_parents),
    ]


def recompute_score(dataset: Dataset, names: Sequence[str], arcs: Sequence[Arc], settings: NetworkSettings) -> float:
    families = [[*(parent for parent, child in arcs if child == name), name] for name in names]
    partition_tables = collect_partitions(dataset.rows, partial(_count_tables, dataset.schema, families))
    return sum(_score_table(np.sum(tables, axis=0), settings) for tables in zip(*partition_tables, strict=True))


def _count_tables(schema: Schema, families: list[list[str]], batches: Batches) -> list[np.ndarray]:
    arity = {feature.name: feature.state_count for feature in schema.features}
    if schema.label is not None:
        arity[schema.label] = len(schema.classes)
    tables = [np.zeros([arity[name] for name in family], np.int64) for family in families]
    for batch in iterate_encoded_batches(batches, len(schema.features)):
        columns = dict(zip(arity, [*schema.to_states(batch.values).T, batch.label], strict=False))
        for family, table in zip(families, tables, strict=True):
            cells = np.ravel_multi_index([columns[name] for name in family], table.shape)
            table += np.bincount(cells, minlength=table.size).reshape(table.shape)
    return tables


def _score_table(table: np.ndarray, settings: NetworkSettings) -> float:
    from scipy.special import gammaln, xlogy

    counts = table.reshape(-1, table.shape[-1])
    totals, state_count = counts.sum(1), counts.shape[1]
    if settings.score in ("bic", "aic"):
        penalty = math.log(totals.sum()) / 2 if settings.score == "bic" else 1
        likelihood = xlogy(counts, counts / np.maximum(totals, 1)[:, None]).sum()
        return float(likelihood - penalty * len(counts) * (state_count - 1))
    prior = settings.prior_size / counts.size if settings.score == "bdeu" else 1
    cell_terms = gammaln(counts + prior) - gammaln(prior)
    total_terms = gammaln(totals + prior * state_count) - gammaln(prior * state_count)
    return float(cell_terms.sum() - total_terms.sum())
