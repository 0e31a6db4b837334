"""Significance on partitioned rows, on a cluster whose executors are smaller than the data."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
from pyarrow import csv

from benchmarks.support.harness import Table, create_temporary_directory
from benchmarks.support.processes import measure_command

_ITEMS_PER_ROW = 20
_BATCH_ROWS = 100_000
_COMPARED_TABLES = ("significant_patterns", "corrections", "permutation_null")
_CLUSTER = {
    "SIEVEWORK_SPARK_MASTER": "local-cluster[2,1,1024]",
    "SIEVEWORK_SPARK_CONF": "spark.executor.memory=1g spark.driver.memory=768m",
    "SPARK_HOME": str(Path(pyspark.__file__).parent),
}


def bench_cluster(small_rows: int = 900_000, large_rows: int = 13_000_000) -> Table:
    """Partitioned rows on two executors of 1 GB.

    `sievework run --only significance` with default settings on Spark's `local-cluster`: a standalone master and two
    one-core executor processes. Each basket has 20 items. The smaller data set has two blocks, and runs by both routes.
    Memory is peak resident size; the largest JVM bounds the driver's.
    """
    with create_temporary_directory() as directory:
        source = _write_baskets(directory / "small.dat", small_rows)
        rows = [_run_route(source, small_rows, route) for route in ("broadcast", "partitioned")]
        is_identical = all(
            pq.read_table(_get_results(source, "broadcast") / f"{name}.parquet").equals(
                pq.read_table(_get_results(source, "partitioned") / f"{name}.parquet")
            )
            for name in _COMPARED_TABLES
        )
        if large_rows:
            rows.append(_run_route(_write_baskets(directory / "large.dat", large_rows), large_rows, "partitioned"))
    return Table(rows, f"The tables of the two routes {'are identical' if is_identical else 'DIFFER'}.")


def _run_route(source: Path, row_count: int, route: str) -> dict[str, Any]:
    results = _get_results(source, route)
    options = ("--set", f"patterns.broadcast_items={10**9 if route == 'broadcast' else 0}", "--only", "significance")
    usage = measure_command("run", source, "--name", "data", "--home", results.parents[1], *options, **_CLUSTER)
    summary = json.loads((results / "summary.json").read_text())["significance"]
    return {
        "rows": row_count,
        "items": row_count * _ITEMS_PER_ROW,
        "route": route,
        "tested": summary["tested"],
        "discoveries": summary["discoveries"],
        "seconds": usage.seconds,
        "driver Python MB": usage.python_mb,
        "largest JVM MB": usage.jvm_mb,
        "largest Python worker MB": usage.worker_mb,
    }


def _get_results(source: Path, route: str) -> Path:
    return source.with_name(f"{source.stem}-{route}") / "results" / "data"


def _write_baskets(path: Path, row_count: int) -> Path:
    """Write a FIMI file and its labels: independent columns of ten skewed values, with one planted pair."""
    random, options = np.random.default_rng(0), csv.WriteOptions(include_header=False, delimiter=" ")
    with path.open("wb") as baskets_file, path.with_suffix(".labels").open("wb") as labels_file:
        for start in range(0, row_count, _BATCH_ROWS):
            values = np.minimum(random.geometric(0.3, (_ITEMS_PER_ROW, min(_BATCH_ROWS, row_count - start))), 10) - 1
            labels = random.random(values.shape[1]) < np.where((values[0] == 1) & (values[1] == 1), 0.3, 0.2)
            items = {str(index): column + 10 * index for index, column in enumerate(values)}
            csv.write_csv(pa.table(items), baskets_file, options)
            csv.write_csv(pa.table({"label": labels.astype(int)}), labels_file, options)
    return path
