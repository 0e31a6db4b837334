"""Contrasts: false segments, and recovery beside wise-pizza and EconML."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

from benchmarks.support.harness import DATA, MISSING, Table, import_peer, time_call
from sievework.findings.conditions import match_conditions
from tests.contrast.trials import (
    SEGMENTS,
    UNIFORM_CASES,
    generate_experiment,
    generate_periods,
    run_contrast,
)

NULL_RUNS = 200
PLANTED_RUNS = 50
PEER_RUNS = 5
MIN_JACCARD = 0.9
PLANTED_CASES = {
    **{name: (partial(generate_experiment, row_count=8000), select) for name, select in SEGMENTS.items()},
    "one category, mix differs": (generate_periods, SEGMENTS["one category"]),
}


def bench_false_segments() -> Table:
    """False segments.

    The share of 200 seeded runs with a segment, where the difference is constant and up to four of six columns predict
    the label, with an interaction. The level is 5%. The last column is the share of the 95% intervals that contain the
    mean of all 200 differences. The generators are in `tests/contrast/trials.py`.
    """
    rows = []
    for case, generate in UNIFORM_CASES.items():
        contrasts = [run_contrast(generate(np.random.default_rng(1000 + seed))) for seed in range(NULL_RUNS)]
        mean = statistics.fmean(contrast.overall.difference for contrast in contrasts)
        intervals = [contrast.interval for contrast in contrasts]
        row = {"case": case, "runs with a segment": statistics.fmean(bool(contrast.findings) for contrast in contrasts)}
        rows.append(row | {"coverage": statistics.fmean(low <= mean <= high for low, high in intervals)})
    return Table(rows)


def find_segments(frame: pd.DataFrame) -> list[np.ndarray]:
    findings = run_contrast(frame).findings
    table = pa.Table.from_pandas(frame)
    return [match_conditions(table, finding.segment.wording.conditions) for finding in findings]


def find_wise_pizza_segments(frame: pd.DataFrame) -> list[np.ndarray]:
    dimensions = frame.drop(columns=["side", "y"])
    for name in dimensions.select_dtypes("number"):
        dimensions[name] = pd.qcut(dimensions[name], 6, labels=list("abcdef"))
    dimensions = dimensions.astype(str).astype(object)
    names = list(dimensions)
    rows = dimensions.assign(total=frame["y"] * 1.0, size=1.0)
    sides = (rows[frame["side"] == side].groupby(names, as_index=False).sum() for side in ("control", "test"))
    fit = (
        import_peer("wise_pizza")
        .explain_changes_in_average(
            *sides, names, "total", "size", max_segments=3, how="split_fits", cluster_values=True
        )
        .s2
    )
    clusters = {name: values.split("@@") for name, values in fit.cluster_names.items()}
    return [
        np.all(
            [dimensions[name].isin(clusters.get(value, [value])) for name, value in entry["segment"].items()], axis=0
        )
        for entry in fit.segments
    ]


def _encode_columns(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    columns = pd.get_dummies(frame.drop(columns=["side", "y"])).to_numpy(float)
    return columns, (frame["side"] == "test").to_numpy(float), frame["y"].to_numpy(float)


def _list_tree_segments(tree: object, columns: np.ndarray) -> list[np.ndarray]:
    """Every union of leaves but the empty and the complete one."""
    leaves = tree.apply(columns)
    ids = np.unique(leaves)
    return [np.isin(leaves, subset) for size in range(1, len(ids)) for subset in combinations(ids, size)]


def find_causal_tree_segments(frame: pd.DataFrame) -> list[np.ndarray]:
    columns, sides, labels = _encode_columns(frame)
    options = {"max_samples": 1.0, "honest": False, "inference": False, "max_depth": 2, "min_samples_leaf": 100}
    forest = (
        import_peer("econml.grf")
        .CausalForest(1, criterion="het", n_jobs=1, random_state=0, **options)
        .fit(columns, sides, labels)
    )
    return _list_tree_segments(forest.estimators_[0], columns)


def find_interpreted_forest_segments(frame: pd.DataFrame) -> list[np.ndarray]:
    columns, sides, labels = _encode_columns(frame)
    models = {"model_y": GradientBoostingRegressor(), "model_t": GradientBoostingClassifier()}
    forest = import_peer("econml.dml").CausalForestDML(**models, discrete_treatment=True, random_state=0)
    forest.fit(labels, sides, X=columns)
    interpreter = import_peer("econml.cate_interpreter").SingleTreeCateInterpreter(max_depth=2, min_samples_leaf=100)
    return _list_tree_segments(interpreter.interpret(forest, columns).tree_model_, columns)


def compute_best_jaccard(segments: list[np.ndarray], planted: pd.Series) -> float:
    return max(((segment & planted).sum() / (segment | planted).sum() for segment in segments), default=0.0)


def bench_recovery() -> Table:
    """Recovery.

    8,000 rows have an extra difference of 20 points in about a third of them. A run recovers it if its first segment
    has a Jaccard index of at least 0.9 with it; each case has 50 runs. In the real flights of July and August, a share
    of August's become late for each of the five largest pairs of carrier and airport, which must be the first segment.
    """
    rows = []
    for case, (generate, select) in PLANTED_CASES.items():
        frames = [generate(np.random.default_rng(1000 + seed), select_rows=select) for seed in range(PLANTED_RUNS)]
        found = list(map(find_segments, frames))
        scores = [compute_best_jaccard(one[:1], select(frame)) for one, frame in zip(found, frames, strict=True)]
        further = statistics.fmean(len(segments) > 1 for segments in found)
        rows.append(
            {
                "case": case,
                "recovered": statistics.fmean(score >= MIN_JACCARD for score in scores),
                "runs with a further segment": further,
            }
        )
    for share in (0.2, 0.3):
        rows.append(
            {"case": f"flights, {share:.0%} become late", "recovered": statistics.fmean(plant_in_flights(share))}
        )
    return Table(rows)


def plant_in_flights(share: float) -> Iterator[bool]:
    """Whether each planted carrier and airport is the first segment."""
    flights = pd.read_csv(DATA / "field" / "flights.csv.gz")
    flights = flights.assign(side=pd.to_datetime(flights["departure"]).dt.month_name(), y=flights["late"] == "yes")
    flights = flights[flights["side"].isin(["July", "August"])].drop(columns="late")
    is_added = (flights["side"] == "August") & (np.random.default_rng(0).random(len(flights)) < share)
    for carrier, origin in flights[["carrier", "origin"]].value_counts().index[:5]:
        is_planted = (flights["carrier"] == carrier) & (flights["origin"] == origin)
        findings = run_contrast(flights.assign(y=flights["y"] | (is_planted & is_added))).findings
        yield bool(findings) and findings[0].segment.name == f"carrier = {carrier} and origin = {origin}"


def bench_peers() -> Table:
    """Beside wise-pizza and EconML.

    The five planted cases above, and five runs each; and five runs with a constant difference. Sievework is judged by
    its first segment, and its time includes cleaning. wise-pizza is judged by the best of up to three segments of the
    change in the average, with clusters of values, and gets numbers as sextiles. A tree has depth 2, and is judged by
    the best union of its leaves: one is a causal tree, and the other summarizes `CausalForestDML`.
    """
    methods: dict[str, tuple[str, Callable[[pd.DataFrame], list[np.ndarray]]]] = {
        "Sievework": ("sievework", lambda frame: find_segments(frame)[:1]),
        "wise-pizza": ("wise_pizza", find_wise_pizza_segments),
        "EconML, causal tree": ("econml", find_causal_tree_segments),
        "EconML, forest and tree": ("econml", find_interpreted_forest_segments),
    }
    planted = [
        (generate(np.random.default_rng(2000 + seed), select_rows=select), select)
        for generate, select in PLANTED_CASES.values()
        for seed in range(PEER_RUNS)
    ]
    uniform = [generate_experiment(np.random.default_rng(2000 + seed), 8000) for seed in range(PEER_RUNS)]
    rows = []
    for method, (module, find) in methods.items():
        if import_peer(module) is None:
            rows.append({"method": method, "recovered": MISSING})
            continue
        false_share = statistics.fmean(bool(find(frame)) for frame in uniform)  # also the warm-up
        runs = [(*time_call(partial(find, frame)), select(frame)) for frame, select in planted]
        scores = [compute_best_jaccard(segments, expected) for _, segments, expected in runs]
        seconds = statistics.median(run_seconds for run_seconds, *_ in runs)
        rows.append(
            {
                "method": method,
                "recovered": statistics.fmean(score >= MIN_JACCARD for score in scores),
                "mean Jaccard": statistics.fmean(scores),
                "uniform runs with a segment": false_share,
                "seconds": seconds,
                "time ratio": seconds / rows[0]["seconds"] if rows else 1.0,
            }
        )
    return Table(rows)
