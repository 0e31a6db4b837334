import numpy as np
import pandas as pd
import pytest

from sievework.dependence.time_blocks import MIN_BLOCKS
from tests.dependence import generators
from tests.dependence.trials import clean_frame


def plan_sampling(frame):
    return clean_frame(frame).plan.sampling


def generate_events(rng, compute_rates, row_count=4000):
    seconds = rng.integers(100 * 86_400, size=row_count)
    labels = rng.random(row_count) < compute_rates(seconds / 86_400)
    return pd.DataFrame({"time": pd.to_datetime(seconds, unit="s"), "x": rng.normal(size=row_count), "y": labels})


@pytest.mark.parametrize(
    "compute_rates",
    [lambda days: 0.02, lambda days: days / 120, lambda days: np.where(days < 37, 0.2, 0.7)],
    ids=["rare", "trend", "step"],
)
def test_trend_or_step_in_independent_rows_is_an_effect_of_time(compute_rates):
    plans = [plan_sampling(generate_events(np.random.default_rng(seed), compute_rates)) for seed in range(10)]
    assert sum(plan.time_column is not None for plan in plans) <= 1


def test_blocks_of_timestamps_are_whole_days_despite_a_daily_cycle():
    rng = np.random.default_rng(0)
    levels = generators.generate_autoregression(rng, 100, 1, 0.8)[:, 0]
    frame = generate_events(rng, lambda days: 0.5 + 0.1 * levels[days.astype(int)] + 0.3 * np.sin(2 * np.pi * days))
    edges = np.array(plan_sampling(frame).block_edges)
    assert MIN_BLOCKS - 1 <= len(edges) < 2 * MIN_BLOCKS
    assert not (edges % 86_400).any()


def test_shorter_memory_gets_more_blocks():
    frames = (generators.generate_series(np.random.default_rng(1), 3000, coefficient) for coefficient in (0.5, 0.99))
    short_count, long_count = (len(plan_sampling(frame).block_edges) + 1 for frame in frames)
    assert short_count >= 8 * MIN_BLOCKS
    assert long_count == MIN_BLOCKS


def test_rows_of_one_day_are_dependent_even_if_days_are_not():
    frame = generators.generate_series(np.random.default_rng(2), 100, coefficient=0, rows_per_day=10)
    assert plan_sampling(frame).time_column == "date"


@pytest.mark.parametrize(("series_count", "expected"), [(0, None), (1, "date")])
def test_one_autocorrelated_feature_is_enough(series_count, expected):
    rng = np.random.default_rng(5)
    features = np.hstack([generators.generate_autoregression(rng, 600, series_count, 0.95), rng.normal(size=(600, 5))])
    frame = generators.build_frame(features, rng.normal(size=600), date=generators.FIRST_DAY + np.arange(600))
    assert plan_sampling(frame).time_column == expected


def test_one_autocorrelated_feature_is_enough_without_a_label():
    rng = np.random.default_rng(5)
    features = np.hstack([generators.generate_autoregression(rng, 600, 1, 0.95), rng.normal(size=(600, 3))])
    frame = pd.DataFrame(features).add_prefix("x").assign(date=generators.FIRST_DAY + np.arange(600))
    assert clean_frame(frame, label=None).plan.sampling.time_column == "date"


def test_blocks_do_not_depend_on_the_order_of_rows():
    frame = generators.generate_series(np.random.default_rng(3), 200, 0.7, rows_per_day=4)
    assert plan_sampling(frame) == plan_sampling(frame.sort_values(["y", "date"], ignore_index=True))


def test_subjects_own_levels_are_no_autocorrelation_but_a_shared_series_is():
    rng = np.random.default_rng(4)
    frame = generators.generate_subjects(rng).assign(date=generators.FIRST_DAY + np.arange(600))
    assert plan_sampling(frame).time_column is None
    assert plan_sampling(generators.generate_panel(rng, subject_count=20, visit_count=100)).time_column == "date"
