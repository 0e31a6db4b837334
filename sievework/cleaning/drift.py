"""The distance between a column's distribution and that of an earlier version."""

from typing import NamedTuple

import numpy as np

from sievework.dataset import EncodedBatch, Schema, format_number

PERCENTILES = np.linspace(0, 1, 101)[1:-1]


class ColumnProfile(NamedTuple):
    missing_fraction: float
    percentiles: list[float] | None = None  # of a numeric column
    frequencies: dict[str, float] | None = None  # of a categorical column, relative
    unit: str | None = None
    is_label: bool = False


type DataProfile = dict[str, ColumnProfile]  # by column name


def compute_profile(schema: Schema, sample: EncodedBatch) -> DataProfile:
    profile = {}
    for feature, values in zip(schema.features, sample.values.T, strict=True):
        present, column = np.sort(values[~np.isnan(values)]), ColumnProfile(feature.missing / schema.row_count)
        if len(present) and feature.kind == "number":
            column = column._replace(percentiles=_get_percentiles(present), unit=feature.unit)
        elif len(present):
            counts = np.bincount(feature.to_states(present).astype(int), minlength=len(feature.states))
            frequencies = counts / len(present)
            column = column._replace(frequencies=dict(zip(feature.states, frequencies.tolist(), strict=True)))
        profile[feature.name] = column
    if schema.label is not None:
        profile[schema.label] = _profile_label(schema, sample)
    return profile


def _profile_label(schema: Schema, sample: EncodedBatch) -> ColumnProfile:
    """A numeric target is profiled by its values: its classes are quantile bins, which hide a shift and get renamed."""
    if schema.target_type == "number":
        return ColumnProfile(0, _get_percentiles(np.sort(sample.target)), is_label=True)
    frequencies = np.array(schema.class_counts) / schema.row_count
    return ColumnProfile(0, None, dict(zip(schema.classes, frequencies.tolist(), strict=True)), is_label=True)


def _get_percentiles(sorted_values: np.ndarray) -> list[float]:
    return sorted_values[(PERCENTILES * len(sorted_values)).astype(int)].tolist()


def measure_drift(previous: DataProfile, current: DataProfile) -> dict[str, tuple[float, str]]:
    """For each column of either version, a distance from 0 to 1 and a description of the largest change.

    A column that is the label in only one version is omitted: that is a change of settings, and of its encoding.
    """
    old_labels, new_labels = ({name for name in profile if profile[name].is_label} for profile in (previous, current))
    previous, current = (
        {name: column for name, column in profile.items() if name not in old_labels ^ new_labels}
        for profile in (previous, current)
    )
    drift = dict.fromkeys(previous, (1.0, "is no longer analysed")) | dict.fromkeys(current, (1.0, "is new"))
    for name in previous.keys() & current.keys():
        old, new = previous[name], current[name]
        change = _format_change(old.missing_fraction, new.missing_fraction)
        missing = abs(new.missing_fraction - old.missing_fraction), f"is missing in {change}"
        if old.percentiles and new.percentiles:
            drift[name] = max(missing, _compute_kolmogorov_distance(old.percentiles, new.percentiles, new.unit))
        elif old.frequencies and new.frequencies:
            drift[name] = max(missing, _compute_total_variation(old.frequencies, new.frequencies))
        elif old.percentiles or old.frequencies or new.percentiles or new.frequencies:
            drift[name] = 1.0, "has changed its type"
        else:
            drift[name] = missing
    return drift


def _compute_kolmogorov_distance(old: list[float], new: list[float], unit: str | None) -> tuple[float, str]:
    points = np.union1d(old, new)
    old_cdf, new_cdf = (np.searchsorted(percentiles, points, "right") / len(percentiles) for percentiles in (old, new))
    index = np.abs(new_cdf - old_cdf).argmax()
    description = f"is at most {format_number(points[index], unit)} in {_format_change(old_cdf[index], new_cdf[index])}"
    return float(abs(new_cdf[index] - old_cdf[index])), description


def _compute_total_variation(old: dict[str, float], new: dict[str, float]) -> tuple[float, str]:
    differences = {value: abs(new.get(value, 0) - old.get(value, 0)) for value in sorted(old.keys() | new.keys())}
    value = max(differences, key=differences.__getitem__)
    return sum(differences.values()) / 2, f"is {value!r} in {_format_change(old.get(value, 0), new.get(value, 0))}"


def _format_change(old_fraction: float, new_fraction: float) -> str:
    return f"{new_fraction:.0%} of the rows, against {old_fraction:.0%} before"
