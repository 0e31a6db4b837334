"""Tables of dependent and of independent rows. The label `y` is noise unless an effect is given."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

FIRST_DAY = np.datetime64("2020-01-01")


def build_frame(features, score, **first_columns):
    names = [f"x{index}" for index in range(features.shape[1])]
    frame = pd.DataFrame(first_columns | dict(zip(names, features.round(2).T, strict=True)))
    return frame.assign(y=np.where(score > np.median(score), "ill", "well"))


def generate_subjects(rng, subject_count=60, size=10, is_equal=True, between=0.0, within=0.0, spread=0.3):
    """Subjects with a level in each feature and in the label. The effects are those of x0's level and deviation."""
    sizes = np.full(subject_count, size) if is_equal else rng.geometric(1 / size, subject_count)
    subjects = np.repeat(np.arange(subject_count), sizes)
    levels, deviations = rng.normal(size=(subject_count, 5)), rng.normal(size=(len(subjects), 5))
    score = (rng.normal(size=subject_count) + between * levels[:, 0])[subjects] + within * deviations[:, 0]
    return build_frame(levels[subjects] + spread * deviations, score, patient_id=1001 + subjects)


def generate_copies(rng, distinct_count=200, level_count=None):
    """One to five copies of each row. With `level_count`, 8 discrete features in place of 5 continuous ones."""
    features = (
        rng.integers(level_count, size=(distinct_count, 8)) if level_count else rng.normal(size=(distinct_count, 5))
    )
    originals = rng.permutation(np.repeat(np.arange(distinct_count), rng.integers(1, 6, distinct_count)))
    return build_frame(features[originals], rng.normal(size=distinct_count)[originals])


def generate_autoregression(rng, length, column_count, coefficient):
    noise = rng.normal(size=(length + 200, column_count))
    series = lfilter([1], [1, -coefficient], noise, axis=0)[200:]
    return series / series.std(axis=0)


def generate_series(rng, day_count=600, coefficient=0.95, rows_per_day=1, effect=0.0):
    """AR(1) features and label by day, shuffled. Several rows of one day each have noise of their own."""
    days = rng.permutation(np.repeat(np.arange(day_count), rows_per_day))
    series = generate_autoregression(rng, day_count, 5, coefficient)[days]
    series += (rows_per_day > 1) * 0.5 * rng.normal(size=series.shape)
    return build_frame(series[:, :4], series[:, 4] + effect * series[:, 0], date=FIRST_DAY + days)


def generate_panel(rng, subject_count=300, visit_count=3, day_count=400):
    """Each feature and the label are the sum of a subject's level and a slow series that all subjects share."""
    subjects = np.repeat(np.arange(subject_count), visit_count)
    days = rng.integers(day_count, size=len(subjects))
    values = rng.normal(size=(subject_count, 5))[subjects] + 2 * generate_autoregression(rng, day_count, 5, 0.9)[days]
    return build_frame(values[:, :4], values[:, 4], patient_id=subjects, date=FIRST_DAY + days)


def generate_dated_rows(rng, row_count=600, trend=0.0):
    """Independent rows with a date and its calendar columns. x0 has an effect, and the label may have a trend."""
    days, features = rng.integers(730, size=row_count), rng.normal(size=(row_count, 4))
    dates = pd.DatetimeIndex(FIRST_DAY + days)
    score = features[:, 0] + trend * days / 730 + rng.normal(size=row_count)
    return build_frame(features, score, date=dates, year=dates.year, month=dates.month)


def generate_natural_repeats(rng, row_count=3000, column_count=12, noise=0.05):
    """Independent rows of correlated flags: noisy copies of 30 prototypes, which determine the label."""
    prototypes = rng.integers(30, size=row_count)
    flags = (rng.random((30, column_count)) < 0.5)[prototypes] ^ (rng.random((row_count, column_count)) < noise)
    return build_frame(flags.astype(int), rng.normal(size=30)[prototypes])
