"""Reading and cleaning: growth with the rows, the cost of the checks, and library calls."""

import itertools
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.support.harness import (
    Table,
    create_temporary_directory,
    get_peak_megabytes,
    pin_to_one_core,
    run_isolated,
    time_call,
)
from sievework.cleaning.api import prepare
from sievework.cleaning.checks.suite import check_clean_dataset
from sievework.cleaning.steps import CleanDataset, clean_raw_dataset
from sievework.execution.executor import Executor, count_rows, write_parquet
from sievework.execution.session import start_session
from sievework.reading.api import open_source
from sievework.reading.steps import RawDataset, read_raw_dataset
from sievework.settings import Source
from sievework.settings.cleaning import CheckSettings, CleaningSettings
from sievework.settings.reading import ReadingSettings
from sievework.utils.storage_path import StoragePath

ROW_COUNTS = (500_000, 5_000_000)
CHUNK_ROWS = 100_000
NUMBERS = ["height", "weight", "income", "age", "visits", "gain"]
CATEGORIES = ["sex", "job", "region", "city"]


def bench_ten_times_the_rows() -> Table:
    """Reading and cleaning a CSV file on Spark with a 2 GB driver

    The file has an id, six numbers, four categories (one with thousands of values), missing values and a label. The
    time runs from the file to the stored raw, encoded and typed tables, in a session warmed up on a small file.
    The peer is Spark's own route on the smaller file: `read.csv` with `inferSchema`, then MLlib's
    `QuantileDiscretizer`, `Imputer` and `StringIndexer`, and Parquet. It is told the columns' roles, and
    stores one table where Sievework stores three.
    """
    rows = []
    for row_count in ROW_COUNTS:
        (seconds, jvm_memory, peer_seconds), memory = run_isolated(
            _measure_cleaning, row_count, row_count == ROW_COUNTS[0]
        )
        rows.append(
            {"rows": row_count, "seconds": seconds, "Python driver, peak MB": memory, "JVM, peak MB": jvm_memory}
            | {"Spark ML, seconds": peer_seconds or "", "times faster": peer_seconds / seconds if peer_seconds else ""}
        )
    return Table(rows, f"Ten times the rows take {rows[1]['seconds'] / rows[0]['seconds']:.1f} times as long.")


def bench_checks() -> Table:
    """The built-in checks

    All ten checks on 2,000 stored rows, the faster of two runs, with Great Expectations already imported.
    """
    spark, rows = start_session(small=True), []
    for columns in (20, 2_000):
        with create_temporary_directory() as directory:
            values = np.random.default_rng(0).normal(size=(2_000, columns)).round(3)
            frame = pd.DataFrame(values).add_prefix("x").assign(label=["a", "b"] * 1_000)
            frame.to_csv(directory / "table.csv", index=False)
            datasets = _read_and_clean(directory / "table.csv", spark)
            rows.append({"columns": columns, "seconds": time_call(partial(_run_checks, *datasets, spark), 2)[0]})
    return Table(rows)


def bench_prepare() -> Table:
    """Encoding a pandas frame for a library call, on one core

    The peer is scikit-learn: `KBinsDiscretizer` and `SimpleImputer` fitted to the numbers, and `OrdinalEncoder` applied
    to the categories.
    """
    pin_to_one_core()
    rng, rows = np.random.default_rng(0), []
    for row_count, columns, kind in ((10_000, 10, "number"), (1_000_000, 10, "number"), (5_000, 37, "category")):
        frame = pd.DataFrame(rng.normal(size=(row_count, columns)))
        if kind == "category":
            frame = frame.apply(partial(pd.cut, bins=3, labels=["low", "middle", "high"]))
        seconds, peer_seconds = (time_call(partial(function, frame), 3)[0] for function in (prepare, _run_scikit_learn))
        rows.append(
            {"table": f"{row_count:,} × {columns}, {kind}", "ms": 1e3 * seconds, "scikit-learn, ms": 1e3 * peer_seconds}
            | {"times faster": peer_seconds / seconds}
        )
    return Table(rows)


def _measure_cleaning(row_count: int, with_peer: bool) -> tuple[float, int, float | None]:
    spark = start_session(config={"spark.driver.memory": "2g"})
    with create_temporary_directory() as directory:
        small, large = (_write_csv(directory / name, count) for name, count in (("small", 5_000), ("large", row_count)))
        _read_and_clean(small, spark)
        seconds, (clean_dataset, _) = time_call(partial(_read_and_clean, large, spark))
        assert count_rows(clean_dataset.dataset.rows) == row_count
        memory = get_peak_megabytes(spark.sparkContext._gateway.proc.pid)
        peer_seconds = [time_call(partial(_run_spark_ml, file, spark))[0] for file in (small, large) if with_peer]
    spark.stop()
    return seconds, memory, peer_seconds[-1] if with_peer else None


def _write_csv(directory: Path, row_count: int) -> Path:
    directory.mkdir()
    rng, path = np.random.default_rng(0), directory / "table.csv"
    with path.open("wb") as file:
        for start in range(0, row_count, CHUNK_ROWS):
            count = min(CHUNK_ROWS, row_count - start)
            chunk = {
                "id": np.arange(start, start + count),
                "height": rng.normal(170, 9, count).round(1),
                "weight": pa.array(rng.normal(75, 12, count).round(3), mask=rng.random(count) < 0.05),
                "income": rng.lognormal(10, 1, count).round(2),
                "age": rng.integers(17, 90, count),
                "visits": rng.poisson(2, count),
                "gain": np.where(rng.random(count) < 0.9, 0, rng.integers(1, 99_999, count)),
                "sex": rng.choice(["female", "male"], count),
                "job": rng.choice(["clerk", "farmer", "nurse", "teacher", "?"], count),
                "region": rng.choice(["north", "east", "south", "west"], count),
                "city": np.char.add("city", rng.zipf(1.5, count).astype(str)),
                "label": rng.choice(["yes", "no"], count),
            }
            options = pyarrow.csv.WriteOptions(include_header=start == 0, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(chunk), file, options)
    return path


def _read_and_clean(file: Path, spark: Any) -> tuple[CleanDataset, RawDataset]:
    directories = (StoragePath.parse(file.with_name(f"rows{index}")) for index in itertools.count())
    executor = Executor(lambda: spark, lambda rows: write_parquet(rows, next(directories), lambda: spark))
    reader = open_source(Source(locations=(str(file),)), ReadingSettings(), file.with_name("cache"))
    raw_dataset = read_raw_dataset(reader, executor)
    return clean_raw_dataset(raw_dataset, CleaningSettings(), executor), raw_dataset


def _run_checks(clean_dataset: CleanDataset, raw_dataset: RawDataset, spark: Any) -> None:
    results = check_clean_dataset(clean_dataset, raw_dataset, None, CheckSettings(), Executor.from_spark(spark))
    assert all(result.passed for result in results.values())


def _run_spark_ml(file: Path, spark: Any) -> None:
    from pyspark.ml import Pipeline
    from pyspark.ml.feature import Imputer, QuantileDiscretizer, StringIndexer

    def build_column_options(names: list[str], suffix: str) -> dict[str, Any]:
        return {"inputCols": names, "outputCols": [f"{name}_{suffix}" for name in names]}

    frame = spark.read.csv(str(file), header=True, inferSchema=True, nullValue="?")
    stages: list[Any] = [
        QuantileDiscretizer(numBuckets=4, handleInvalid="keep", **build_column_options(NUMBERS, "bin")),
        Imputer(strategy="median", **build_column_options(NUMBERS, "filled")),
        StringIndexer(handleInvalid="keep", **build_column_options([*CATEGORIES, "label"], "index")),
    ]
    Pipeline(stages=stages).fit(frame).transform(frame).write.parquet(str(file.with_name("peer")))


def _run_scikit_learn(frame: pd.DataFrame) -> Any:
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import KBinsDiscretizer, OrdinalEncoder

    if frame.dtypes.iloc[0] == "category":
        return OrdinalEncoder().fit_transform(frame)
    bins = KBinsDiscretizer(4, encode="ordinal", quantile_method="averaged_inverted_cdf")
    return bins.fit(frame), SimpleImputer(strategy="median").fit(frame)
