"""Speed and scale of the complexity measures."""

from itertools import product

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.support.harness import MISSING, Table, import_peer, pin_to_one_core, run_isolated, time_call
from sievework.complexity.api import measure_complexity
from sievework.complexity.verdict import VERDICTS


def generate_blobs(
    row_count: int, column_count: int = 10, class_count: int = 2, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Normal classes of equal size, whose centres differ in the first ten columns."""
    rng, labels = np.random.default_rng(seed), np.arange(row_count, dtype=np.int32) % class_count
    features = rng.normal(size=(row_count, column_count))
    features[:, :10] += 0.5 * labels[:, None]
    return features, labels


def bench_against_pymfe() -> Table:
    """Against pymfe, on one core.

    `measure_complexity` on 10,000 rows of 10 numbers, from the array to the scores, beside pymfe's T1, which covers
    the classes with balls as ONB does. Overlap and the quadratic baselines use our default sample of 4,000 rows; DMOI
    and pymfe use every row.
    """
    pin_to_one_core()
    features, labels = generate_blobs(10_000)
    pymfe = import_peer("pymfe.complexity")
    calls = {
        "the four DMOI measures and overlap": lambda: measure_complexity(features, labels).scores,
        "with ONB_avg, N1, N3 and F1 too": lambda: measure_complexity(features, labels).table,
        "DMOI, overlap and the AUC": lambda: measure_complexity(features, labels).summary,
    }
    with threadpool_limits(1):
        our_seconds = {name: time_call(call, repeats=10)[0] for name, call in calls.items()}
        peer_seconds = (
            time_call(lambda: pymfe.MFEComplexity.ft_t1(features, labels), repeats=2)[0] if pymfe else MISSING
        )
    return Table(
        [
            {
                "measures": name,
                "seconds": seconds,
                "pymfe T1": peer_seconds,
                "ratio": peer_seconds / seconds if pymfe else MISSING,
            }
            for name, seconds in our_seconds.items()
        ]
    )


def bench_prevalence() -> Table:
    """Overlap at three prevalences.

    Two Gaussians whose means are two standard deviations apart (AUC 0.92), with the difference spread evenly over the
    informative columns. A cell is the mean overlap of ten samples.
    """
    rows = []
    for row_count, (column_count, informative_count) in product((2_000, 20_000), ((2, 1), (10, 1), (10, 10))):
        shift, means = 2 * (np.arange(column_count) < informative_count) / informative_count**0.5, {}
        for prevalence in (0.5, 0.1, 0.01):
            labels = np.arange(row_count) < prevalence * row_count
            samples = (np.random.default_rng(seed).normal(size=(row_count, column_count)) for seed in range(10))
            overlaps = [measure_complexity(noise + np.outer(labels, shift), labels).overlap for noise in samples]
            means[f"{prevalence:.0%}"] = round(float(np.mean(overlaps)), 2)
        shape = {"rows": row_count, "columns": column_count, "informative": informative_count}
        rows.append(shape | means | {"range": max(means.values()) - min(means.values())})
    return Table(rows, f"The largest range is {max(row['range'] for row in rows):.2f}.")


def bench_noise() -> Table:
    """Verdicts on noise.

    Five normal columns that are independent of the label, in 40 samples of each shape. A verdict is false unless it is
    "close to chance" or "too few units to tell".
    """
    rows = []
    for class_counts in ((8, 8), (30, 30), (20, 980), (15, 15, 15, 15)):
        labels = np.repeat(np.arange(len(class_counts)), class_counts)
        samples = (np.random.default_rng(seed).normal(size=(len(labels), 5)) for seed in range(40))
        summaries = pd.DataFrame([measure_complexity(features, labels).summary for features in samples])
        rows.append(
            {
                "class sizes": ", ".join(map(str, class_counts)),
                "lowest overlap": float(summaries.overlap.min()),
                "highest AUC": float(summaries.auc.max()),
                "false verdicts": int(summaries.verdict.isin(VERDICTS[:-1]).sum()),
            }
        )
    return Table(rows, f"False verdicts: {sum(row['false verdicts'] for row in rows)} of {40 * len(rows)}.")


def bench_shapes() -> Table:
    """Other shapes, in one process.

    Every measure but the AUC. Memory is the process's peak, with the input.
    """
    shapes = [
        (500_000, 10, 2, 0),
        (2_000, 2_000, 2, 0),
        (20_000, 2_000, 2, 0),
        (50_000, 40, 2, 100),
        (20_000, 16, 100, 0),
    ]
    rows = []
    for shape in shapes:
        seconds, megabytes = run_isolated(time_in_process, *shape)
        dimensions = dict(zip(("rows", "features", "classes", "values of each category"), shape, strict=True))
        rows.append({key: size or None for key, size in dimensions.items()} | {"seconds": seconds, "MB": megabytes})
    return Table(rows)


def time_in_process(row_count: int, column_count: int, class_count: int, category_count: int) -> float:
    features, labels = generate_blobs(row_count, column_count, class_count)
    frame = pd.DataFrame(features)
    if category_count:
        frame = frame.apply(lambda column: pd.qcut(column, category_count))
    time_call(lambda: measure_complexity(*generate_blobs(100)).table)  # loads the kernels
    return time_call(lambda: measure_complexity(frame, labels).table)[0]
