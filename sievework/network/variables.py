"""The variables of a network: a data set's features in their discrete states, and its label."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Final

import numpy as np
from scipy.special import entr

from sievework.base_model import Model
from sievework.cleaning.features import OTHER
from sievework.dataset import Dataset, EncodedBatch, Feature, Schema, iterate_encoded_batches
from sievework.errors import InputError, NotApplicable
from sievework.execution.executor import Batches, collect_partitions
from sievework.settings.network import NetworkSettings
from sievework.utils.association import count_by_state_and_class, score_association
from sievework.utils.formatting import format_list, format_names


class NetworkVariables(Model):
    features: tuple[Feature, ...]  # one for each variable; the label is the last
    columns: tuple[int, ...]  # indices into the schema's features, for every variable but the label
    unscreened_count: int  # the number of variables before feature selection
    label: str | None = None
    notes: tuple[str, ...] = ()  # sentences on the rows used, dropped features and merged states

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def states(self) -> tuple[tuple[str, ...], ...]:
        return tuple(feature.state_names for feature in self.features)

    @property
    def arity(self) -> np.ndarray:
        return np.array([len(states) for states in self.states], np.int64)

    @property
    def state_dtype(self) -> np.dtype:
        return np.min_scalar_type(self.arity.max() - 1)

    def get_index(self, name: object) -> int:
        """The index of the variable `name`, which may be a number as in the user's DataFrame."""
        if str(name) not in self.names:
            raise InputError(f"{name!r} is not a variable of the network, which has {format_names(self.names)}.")
        return self.names.index(str(name))

    def encode(self, schema: Schema, batch: EncodedBatch) -> np.ndarray:
        """The states of `batch`, as (rows, variables)."""
        feature_count = len(self.columns)
        values = batch.values if feature_count == len(schema.features) else batch.values[:, self.columns]
        selected_schema = schema.model_copy(update={"features": self.features[:feature_count]})
        states = np.empty((len(batch.row), len(self.names)), self.state_dtype)
        states[:, :feature_count] = selected_schema.to_states(values)
        states[:, feature_count:] = batch.label[:, None]
        return states


def select_variables(
    dataset: Dataset, settings: NetworkSettings, sampling_notes: Sequence[str] = ()
) -> NetworkVariables:
    schema = dataset.schema
    columns = [column for column, feature in enumerate(schema.features) if feature.state_count > 1]
    is_labeled = schema.label is not None
    unscreened_count, notes = len(columns) + is_labeled, list(sampling_notes)
    if unscreened_count < 2:
        raise NotApplicable(f"A network needs at least two columns that vary, and this data has {unscreened_count}.")
    if unscreened_count > settings.max_variables:
        count = settings.max_variables - is_labeled
        criterion = f"the strongest association with {schema.label}" if is_labeled else "the highest entropy"
        notes.append(
            f"Of {len(columns):,} features, the network has the {count:,} with {criterion} (network.max_variables)."
        )
        columns = _select_features(dataset, columns, settings, count)
    features = [schema.features[column] for column in columns]
    if merged := [feature.name for feature in features if OTHER in feature.states]:
        notes.append(f"The rarest values of {format_list(merged)} count as one state, {OTHER}.")
    if schema.label is not None:
        kind: Final = "number" if schema.target_type == "number" else "category"
        features.append(Feature(name=schema.label, kind=kind, states=schema.classes, edges=schema.class_edges))
    return NetworkVariables(
        features=tuple(features),
        columns=tuple(columns),
        unscreened_count=unscreened_count,
        label=schema.label,
        notes=tuple(notes),
    )


def _select_features(dataset: Dataset, columns: list[int], settings: NetworkSettings, count: int) -> list[int]:
    """Select `count` features: those named in constraints, then the most informative."""
    schema = dataset.schema
    partition_tables = collect_partitions(dataset.rows, partial(_count_by_class, schema))
    tables = [np.sum(feature_tables, axis=0) for feature_tables in zip(*partition_tables, strict=True)]
    constrained = {name for arc in settings.required + settings.forbidden for name in arc}
    score_feature = score_association if schema.label is not None else lambda counts: entr(counts / counts.sum()).sum()
    ranked = sorted(
        columns, key=lambda column: (schema.features[column].name not in constrained, -score_feature(tables[column]))
    )
    return sorted(ranked[:count])


def _count_by_class(schema: Schema, batches: Batches) -> list[np.ndarray]:
    """For each feature, its (states, classes) contingency table."""
    class_count = max(len(schema.classes), 1)
    tables = [np.zeros((feature.state_count, class_count), np.int64) for feature in schema.features]
    for batch in iterate_encoded_batches(batches, len(tables)):
        label = np.maximum(batch.label, 0)
        for table, states in zip(tables, schema.to_states(batch.values).T, strict=True):
            table += count_by_state_and_class(states, label, *table.shape)
    return tables
