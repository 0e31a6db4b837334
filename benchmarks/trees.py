"""Gini against entropy: speed and accuracy beside scikit-learn and MLlib, memory, error rates, and the study."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import DataFrame, SparkSession
from sklearn import model_selection, tree

from benchmarks.support.harness import Table, compute_geometric_mean, pin_to_one_core, run_isolated, time_call
from benchmarks.support.tree_data import UCI, generate_dependent_table, generate_table, read_uci
from sievework import compare_criteria
from sievework.cleaning.api import prepare
from sievework.dataset import Dataset
from sievework.execution.executor import Executor
from sievework.execution.session import start_session
from sievework.settings.trees import TreeSettings
from sievework.trees.scores import CRITERIA, NO_DIFFERENCE
from sievework.trees.steps import compare_split_criteria
from sievework.trees.study import run_criterion_study

DEFAULTS = TreeSettings()


def bench_scikit_learn() -> Table:
    """Against scikit-learn

    5 stratified folds, both criteria and depth 8 on one core, from the same pandas frame; the best of three calls. Ours
    is `compare_criteria` with its defaults. The step is that call after cleaning: folds, binning, every depth and the
    selected tree, without type inference and the detection of dependent rows. The peer is `cross_val_score` of
    `DecisionTreeClassifier`, with categories as integer codes, which is faster than one-hot columns. The table has the
    sets of 10,000 rows or more, and the smaller set with the lowest ratio.
    """
    pin_to_one_core()
    values, label = generate_table(100_000)
    tables = {name: read_uci(name) for name in UCI} | {"generated": (pd.DataFrame(values), pd.Series(label))}
    rows: list[dict[str, Any]] = []
    for name, table in tables.items():
        seconds, _ = time_call(partial(_summarize_comparison, *table), 3)
        peer_seconds, _ = time_call(partial(_cross_validate_with_scikit_learn, *table), 3 if name in UCI else 1)
        step_seconds, _ = time_call(partial(_summarize_step, prepare(*table)), 3)
        times = {"ms": 1e3 * seconds, "step ms": 1e3 * step_seconds, "peer ms": 1e3 * peer_seconds}
        ratios = {"times faster": peer_seconds / seconds, "step times faster": peer_seconds / step_seconds}
        rows.append({"data": name, "rows": len(table[1]), **times, **ratios})
    large = sorted((row for row in rows if row["rows"] >= 10_000), key=lambda row: row["rows"])
    small = sorted((row for row in rows if row["rows"] < 10_000), key=lambda row: row["times faster"])
    conclusions = (
        f"{subject} is {compute_geometric_mean(row[key] for row in large)} times faster by geometric mean from "
        f"10,000 rows, and its lowest ratio on the {len(small)} smaller sets is {min(row[key] for row in small):.1f}."
        for subject, key in (("The call", "times faster"), ("The step", "step times faster"))
    )
    return Table([small[0], *large], " ".join(conclusions))


def bench_memory() -> Table:
    """Peak memory

    A new process generates normal features and a noise label, which gives the largest trees, and then calls
    `compare_criteria` and builds every table, chart and the saved model. The first row is the cost of the imports.
    """
    shapes = [(100, 4, 2, 8), (20_000, 20, 500, 8), (20_000, 20, 500, 30), (2_000, 2_000, 2, 30), (200_000, 14, 2, 30)]
    names = "rows", "features", "classes", "depth"
    return Table(
        [dict(zip(names, shape, strict=True)) | {"MB": run_isolated(_present_noise, *shape)[1]} for shape in shapes]
    )


def bench_dependent_rows() -> Table:
    """Noise labels on dependent rows

    100 seeds of each design, with default settings, so cleaning finds the sampling unit. The label is
    independent of the features. Scores are means of the selected tree's and the baseline's `metric`, in percent.
    """
    rows = []
    for design in ("equal subjects", "unequal subjects", "copies", "time series"):
        for prevalence in (0.5, 0.15):
            tables = (generate_dependent_table(design, prevalence, seed) for seed in range(100))
            runs = pd.DataFrame(compare_criteria(table, "y").summary for table in tables)
            scores = {
                name: 100 * np.mean([run[f"{prefix}_{run['metric']}"] for run in runs.to_dict("records")])
                for name, prefix in (("tree", "chosen"), ("baseline", "majority"))
            }
            rates = {"% beats baseline": runs["beats_majority"], "% with a verdict": runs["verdict"] != NO_DIFFERENCE}
            rates_percent = {name: 100 * is_claimed.mean() for name, is_claimed in rates.items()}
            rows.append({"design": design, "prevalence": prevalence, **scores, **rates_percent})
    return Table(rows)


def bench_cross_validator_on_adult() -> Table:
    """Against MLlib's CrossValidator, on adult

    Both criteria, depths 1 to 8 and the same 5 folds, after a first run of both. Ours uses one core. The peer has
    parallelism 2, and its input is indexed, assembled and cached before the clock starts; ours starts from pandas.
    Both get as many bins as the widest category has values, which the peer requires.
    """
    return Table([_time_against_cross_validator("adult", *read_uci("adult"))])


def bench_accuracy() -> Table:
    """Accuracy beside scikit-learn's trees

    Depth 8 on the same folds without class weights, in percent. scikit-learn tries every threshold, and ours 31.
    """
    rows = []
    for name in ("magic04", "spambase", "letter-recognition", "shuttle", "skin"):
        features, label = read_uci(name)
        result = compare_criteria(features, label, metric="accuracy")
        folds = model_selection.PredefinedSplit(result.folds["fold"])
        row = {"data": name}
        for criterion in CRITERIA:
            peer = tree.DecisionTreeClassifier(criterion=criterion, max_depth=DEFAULTS.depth, random_state=0)
            row[criterion] = 100 * result.summary[criterion]
            row[f"scikit-learn {criterion}"] = (
                100 * model_selection.cross_val_score(peer, features, label, cv=folds).mean()
            )
        rows.append(row | {"verdict": result.summary["verdict"]})
    gap = max(abs(row[criterion] - row[f"scikit-learn {criterion}"]) for row in rows for criterion in CRITERIA)
    return Table(rows, f"The largest gap is {gap:.2f} points.")


def bench_noise() -> Table:
    """Verdicts on noise

    The features of spambase with a random label, a new label and new folds for each of 100 seeds.
    """
    features, _ = read_uci("spambase")
    rows = []
    for prevalence in (0.4, 0.05):
        labels = np.random.default_rng(0).random((100, len(features))) < prevalence
        runs = pd.DataFrame(compare_criteria(features, label, seed=seed).summary for seed, label in enumerate(labels))
        counts = {
            "with a verdict": (runs["verdict"] != NO_DIFFERENCE).sum(),
            "beats baseline": runs["beats_majority"].sum(),
        }
        rows.append(
            {"prevalence": prevalence, "metric": runs["metric"][0]}
            | {name: int(count) for name, count in counts.items()}
        )
    return Table(rows)


def bench_study() -> Table:
    """The study on UCI data sets

    `metric=accuracy`, and subsamples of a quarter and a half of the training rows. Accuracies are in percent. The
    difference is entropy minus gini, in points, and the last column is its slope as the training rows double.
    """
    study = run_criterion_study(
        {name: compare_criteria(*read_uci(name), subsamples=2, metric="accuracy").summary for name in UCI}
    )
    table = study.table.drop_columns(["depth", "metric"]).to_pandas()
    table[[*CRITERIA, "difference", "gain_per_doubling"]] *= 100
    return Table(table.to_dict("records"), " ".join(study.messages))


def _summarize_comparison(features: pd.DataFrame, label: pd.Series) -> dict[str, Any]:
    return compare_criteria(features, label).summary


def _summarize_step(dataset: Dataset) -> dict[str, Any]:
    return compare_split_criteria(dataset, DEFAULTS, 0, Executor()).summary


def _cross_validate_with_scikit_learn(features: pd.DataFrame, label: pd.Series) -> None:
    numbers = features.apply(lambda column: column if column.dtype.kind in "iufb" else column.factorize()[0])
    values, classes = numbers.to_numpy(np.float32), label.factorize()[0]
    folds = model_selection.StratifiedKFold(DEFAULTS.folds, shuffle=True, random_state=0)
    for criterion in CRITERIA:
        estimator = tree.DecisionTreeClassifier(criterion=criterion, max_depth=DEFAULTS.depth, random_state=0)
        model_selection.cross_val_score(estimator, values, classes, cv=folds)


def _present_noise(row_count: int, feature_count: int, class_count: int, depth: int) -> None:
    rng = np.random.default_rng(0)
    label = np.char.add("class ", rng.integers(0, class_count, row_count).astype(str))
    compare_criteria(rng.normal(size=(row_count, feature_count)), label, depth=depth).present()


def _time_against_cross_validator(name: str, features: pd.DataFrame, label: pd.Series) -> dict[str, Any]:
    spark = start_session()
    bins = max([DEFAULTS.bins, *(features[column].nunique(dropna=False) for column in features.select_dtypes(object))])
    folds = compare_criteria(features, label, bins=bins).folds["fold"]
    assembled = _assemble_features(spark, features, label, folds)
    _create_cross_validator(bins, [2]).fit(assembled)
    seconds, result = time_call(lambda: compare_criteria(features, label, bins=bins))
    peer_seconds, model = time_call(
        lambda: _create_cross_validator(bins, list(range(1, DEFAULTS.depth + 1))).fit(assembled)
    )
    return {
        "data": name,
        "rows": len(label),
        "seconds": seconds,
        "peer seconds": peer_seconds,
        "times faster": peer_seconds / seconds,
        "best accuracy": result.table["accuracy"].max(),
        "peer's best accuracy": max(model.avgMetrics),
    }


def _assemble_features(spark: SparkSession, features: pd.DataFrame, label: pd.Series, folds: pd.Series) -> DataFrame:
    categories = list(features.select_dtypes(object))
    table = features.fillna("?").assign(label=label.factorize()[0].astype(float), fold=folds)
    rows = spark.createDataFrame(pa.Table.from_pandas(table))
    if categories:
        indexer = StringIndexer(inputCols=categories, outputCols=[f"{name} index" for name in categories])
        rows = indexer.fit(rows).transform(rows)
    inputs = [f"{name} index" if name in categories else name for name in features]
    rows = VectorAssembler(inputCols=inputs, outputCol="features").transform(rows).select("features", "label", "fold")
    # The shuffle keeps the driver's copy of the rows out of the peer's tasks.
    rows = rows.repartition(spark.sparkContext.defaultParallelism).cache()
    rows.count()
    return rows


def _create_cross_validator(bins: int, depths: list[int]) -> CrossValidator:
    estimator = DecisionTreeClassifier(maxBins=bins, seed=0)
    grid = ParamGridBuilder().addGrid(estimator.impurity, list(CRITERIA)).addGrid(estimator.maxDepth, depths).build()
    return CrossValidator(
        estimator=estimator,
        estimatorParamMaps=grid,
        evaluator=MulticlassClassificationEvaluator(metricName="accuracy"),
        numFolds=DEFAULTS.folds,
        foldCol="fold",
        parallelism=2,
    )
