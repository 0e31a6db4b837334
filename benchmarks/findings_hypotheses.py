"""The error rate and the power of named hypotheses."""

import statistics
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.support.harness import Table
from sievework.cleaning.api import prepare
from sievework.findings.hypotheses.estimates import run_hypothesis_tests
from sievework.findings.hypotheses.parsing import SegmentParser
from sievework.findings.source import RowSource
from sievework.settings import Settings

HYPOTHESES = [f"x{index} {condition}" for index in range(5) for condition in (">= 0", "< -1")]
ROW_COUNT = 600


def generate_table(
    rng: np.random.Generator, shift: float, to_label: Callable[[np.ndarray], np.ndarray], subject_size: int = 1
) -> pd.DataFrame:
    """`shift` raises the label's score where x0 >= 0. A subject's rows have a correlation of 0.9 in every column."""
    subjects = np.arange(ROW_COUNT) // subject_size
    values = 0.95 * rng.normal(size=(ROW_COUNT, 6))[subjects] + 0.31 * rng.normal(size=(ROW_COUNT, 6))
    frame = pd.DataFrame(values[:, :5], columns=[f"x{index}" for index in range(5)])
    return frame.assign(patient_id=1000 + subjects, y=to_label(values[:, 5] + shift * (values[:, 0] >= 0)))


def list_rejections(frame: pd.DataFrame) -> list[bool]:
    dataset = prepare(frame, "y")
    source = RowSource.from_data(dataset)
    parser = SegmentParser(source.layout, {}, {})
    segments = {text: parser.parse_segment(text) for text in HYPOTHESES}
    return [test.q_value <= 0.05 for test in run_hypothesis_tests(segments, source, dataset.schema.classes, Settings())]


def bench_hypotheses(run_count: int = 200) -> Table:
    """Named hypotheses.

    Ten hypotheses on 600 rows, at α = 0.05. `any on noise` is the share of seeded runs with a rejection when none
    differs. `planted` is the share that rejects a segment whose score is shifted by `shift` standard deviations.
    """
    cases: dict[str, tuple[Callable[..., pd.DataFrame], float]] = {
        "two classes": (partial(generate_table, to_label=lambda score: score > 0.5), 0.4),
        "three classes": (partial(generate_table, to_label=lambda score: np.digitize(score, [-0.5, 0.5])), 0.4),
        "normal target": (partial(generate_table, to_label=np.asarray), 0.4),
        "log-normal target": (partial(generate_table, to_label=np.exp), 0.4),
        "two classes, 60 subjects": (partial(generate_table, to_label=lambda score: score > 0.5, subject_size=10), 1.2),
        "normal target, 60 subjects": (partial(generate_table, to_label=np.asarray, subject_size=10), 1.2),
    }
    rows = []
    for index, (name, (generate, shift)) in enumerate(cases.items()):
        generators = [np.random.default_rng([index, seed]) for seed in range(run_count)]
        false_share = statistics.fmean(any(list_rejections(generate(rng, 0))) for rng in generators)
        power = statistics.fmean(list_rejections(generate(rng, shift))[0] for rng in generators)
        rows.append({"case": name, "runs": run_count, "any on noise": false_share, "shift": shift, "planted": power})
    return Table(rows)
