"""Tables of dependent and of independent rows. The label `y` is noise unless an effect is given."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

FIRST_DAY = np.datetime64("2020-01-01")


def build_frame(features, score, prevalence=0.5, **first_columns):
    """`y` is the class of the highest scores, or with `prevalence=None` the score itself."""
    names = [f"x{index}" for index in range(features.shape[1])]
    frame = pd.DataFrame(first_columns | dict(zip(names, features.round(2).T, strict=True)))
    if prevalence is None:
        return frame.assign(y=score.round(4))
    return frame.assign(y=np.where(score > np.quantile(score, 1 - prevalence), "ill", "well"))


def generate_subjects(
    rng, subject_count=60, size=10, is_equal=True, between=0.0, within=0.0, spread=0.3, prevalence=0.5
):
    """Subjects with a level in each feature and in the label. The effects are those of x0's level and deviation."""
    sizes = np.full(subject_count, size) if is_equal else rng.geometric(1 / size, subject_count)
    subjects = np.repeat(np.arange(subject_count), sizes)
    levels, deviations = rng.normal(size=(subject_count, 5)), rng.normal(size=(len(subjects), 5))
    score = (rng.normal(size=subject_count) + between * levels[:, 0])[subjects] + within * deviations[:, 0]
    return build_frame(levels[subjects] + spread * deviations, score, prevalence, patient_id=1001 + subjects)


def generate_copies(rng, distinct_count=200, level_count=None, prevalence=0.5):
    """One to five copies of each row. With `level_count`, 8 discrete features in place of 5 continuous ones."""
    features = (
        rng.integers(level_count, size=(distinct_count, 8)) if level_count else rng.normal(size=(distinct_count, 5))
    )
    originals = rng.permutation(np.repeat(np.arange(distinct_count), rng.integers(1, 6, distinct_count)))
    return build_frame(features[originals], rng.normal(size=distinct_count)[originals], prevalence)


def generate_autoregression(rng, length, column_count, coefficient):
    noise = rng.normal(size=(length + 200, column_count))
    series = lfilter([1], [1, -coefficient], noise, axis=0)[200:]
    return series / series.std(axis=0)


def generate_series(rng, day_count=600, coefficient=0.95, rows_per_day=1, effect=0.0, prevalence=0.5):
    """AR(1) features and label by day, shuffled. Several rows of one day each have noise of their own."""
    days = rng.permutation(np.repeat(np.arange(day_count), rows_per_day))
    series = generate_autoregression(rng, day_count, 5, coefficient)[days]
    series += (rows_per_day > 1) * 0.5 * rng.normal(size=series.shape)
    return build_frame(series[:, :4], series[:, 4] + effect * series[:, 0], prevalence, date=FIRST_DAY + days)


def generate_panel(rng, subject_count=300, visit_count=3, day_count=400, prevalence=0.5):
    """Each feature and the label are the sum of a subject's level and a slow series that all subjects share."""
    subjects = np.repeat(np.arange(subject_count), visit_count)
    days = rng.integers(day_count, size=len(subjects))
    values = rng.normal(size=(subject_count, 5))[subjects] + 2 * generate_autoregression(rng, day_count, 5, 0.9)[days]
    return build_frame(values[:, :4], values[:, 4], prevalence, patient_id=subjects, date=FIRST_DAY + days)


def generate_treated_subjects(
    rng, effect=0.0, subject_count=60, size=10, is_equal=True, noise=0.0, slope_spread=0.0, prevalence=0.5
):
    """Subjects whose rows are treated at random. The treatment shifts the score by `effect`, on average."""
    sizes = np.full(subject_count, size) if is_equal else rng.geometric(1 / size, subject_count)
    subjects = np.repeat(np.arange(subject_count), sizes)
    features = rng.normal(size=(subject_count, 5))[subjects] + 0.3 * rng.normal(size=(len(subjects), 5))
    is_treated = rng.random(len(subjects)) < 0.5
    slopes = effect + slope_spread * rng.normal(size=subject_count)
    score = rng.normal(size=subject_count)[subjects] + noise * rng.normal(size=len(subjects))
    score += slopes[subjects] * (is_treated - 0.5)
    return build_frame(features, score, prevalence, patient_id=1001 + subjects, treated=is_treated)


def generate_treated_series(rng, effect=0.0, day_count=600, coefficient=0.95, prevalence=0.5):
    """AR(1) features and score by day. Days are treated at random, which shifts the score by `effect`."""
    series = generate_autoregression(rng, day_count, 6, coefficient)
    is_treated = rng.random(day_count) < 0.5
    score = series[:, 5] + effect * is_treated
    return build_frame(series[:, :5], score, prevalence, date=FIRST_DAY + np.arange(day_count), treated=is_treated)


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
