"""Reading: against Spark's own CSV reader, and as the rows grow."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.support.harness import Table, create_temporary_directory, run_isolated, time_call
from sievework.reading.api import open_source
from sievework.settings import Source
from sievework.settings.reading import ReadingSettings

TALL_ROW_COUNT = 5_000_000


def _write_table(path: Path, row_count: int, column_count: int, quoting: str = "none") -> None:
    """Alternating numbers and words, and a label."""
    rng, words = np.random.default_rng(0), pa.array([f"kind-{number}" for number in range(12)])
    block_rows = min(row_count, 50_000)
    columns = {
        f"c{column}": words.take(rng.integers(12, size=block_rows)) if column % 2 else rng.random(block_rows).round(4)
        for column in range(column_count - 1)
    }
    table = pa.table({**columns, "class": rng.integers(2, size=block_rows)})
    options = pyarrow.csv.WriteOptions(quoting_style=quoting)
    with pyarrow.csv.CSVWriter(path, table.schema, write_options=options) as writer:
        for _ in range(row_count // block_rows):
            writer.write(table)


def _write_baskets(path: Path, row_count: int) -> None:
    rng, block_rows = np.random.default_rng(0), min(row_count, 50_000)
    lines = (" ".join(map(str, np.unique(rng.integers(1000, size=size)))) for size in 1 + rng.poisson(9, block_rows))
    path.write_text(("\n".join(lines) + "\n") * (row_count // block_rows))


def _measure_file(path: Path, with_peer: bool) -> dict[str, Any]:
    from pyspark.sql import DataFrame, functions

    from sievework.execution.executor import Rows, to_spark_frame, write_parquet
    from sievework.execution.session import start_session
    from sievework.utils.storage_path import StoragePath

    spark = start_session()

    def read_with_sievework(file: Path) -> Rows:
        reader = open_source(Source(locations=(str(file),)), ReadingSettings(), path.parent / "cache")
        return reader.read_partitions(spark).rows

    def read_with_spark(file: Path) -> DataFrame:
        frame = spark.read.csv(str(file), header=True, ignoreLeadingWhiteSpace=True, ignoreTrailingWhiteSpace=True)
        return frame.select(functions.array(*frame.columns).alias("fields"))

    def store_rows(rows: Rows) -> int:
        return write_parquet(rows, StoragePath.parse(tempfile.mkdtemp(dir=path.parent)), lambda: spark).num_rows

    def discard_rows(rows: Rows) -> None:
        to_spark_frame(rows).write.format("noop").mode("overwrite").save()

    def time_read(reader: Callable[[Path], Rows], sink: Callable[[Rows], Any]) -> tuple[float, Any]:
        sink(reader(warm_up_path))
        return time_call(lambda: sink(reader(path)))

    _write_table(warm_up_path := path.parent / "warm-up.csv", 50_000, 15)
    (store_seconds, row_count), (discard_seconds, _) = (
        time_read(read_with_sievework, store_rows),
        time_read(read_with_sievework, discard_rows),
    )
    row = {"rows": row_count, "MB": path.stat().st_size / 1e6}
    for name, sink, seconds in (("stored", store_rows, store_seconds), ("in the JVM", discard_rows, discard_seconds)):
        peer_seconds = time_read(read_with_spark, sink)[0] if with_peer else None
        row |= {
            f"{name}, s": seconds,
            f"{name}, Spark's s": peer_seconds,
            f"{name}, times faster": peer_seconds and peer_seconds / seconds,
        }
    return row


def bench_reading() -> Table:
    """Reading on Spark

    Generated files are read into trimmed text on all cores with a 2 GB driver, after a warm-up. Sievework's time
    includes dialect and header detection, and a first pass that checks and numbers every line. Spark's CSV
    reader is told the dialect, and neither numbers rows nor handles line breaks in quotes. "Stored" ends in Parquet,
    as the raw_dataset asset does. "In the JVM" ends in Spark's own rows, which Sievework's stages do not need.
    Memory is the peak of the Python driver.
    """
    cases = {
        "15 columns, a tenth of the rows": lambda path: _write_table(path, TALL_ROW_COUNT // 10, 15),
        "15 columns": lambda path: _write_table(path, TALL_ROW_COUNT, 15),
        "15 columns, words in quotes": lambda path: _write_table(path, TALL_ROW_COUNT // 5, 15, "needed"),
        "2,000 columns": lambda path: _write_table(path, TALL_ROW_COUNT // 1000, 2000),
        "baskets": lambda path: _write_baskets(path, TALL_ROW_COUNT),
    }
    rows = []
    for name, write in cases.items():
        with create_temporary_directory() as directory:
            write(path := directory / "data.txt")
            row, memory = run_isolated(_measure_file, path, name != "baskets")
            rows.append({"file": name} | row | {"driver MB": memory})
    return Table(rows, f"Ten times the rows take {rows[1]['stored, s'] / rows[0]['stored, s']:.1f} times as long.")
