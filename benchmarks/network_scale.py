"""Bayesian networks of many variables, and from many rows."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.support.harness import DATA, Table, create_temporary_directory, run_isolated, time_call
from sievework import learn_network
from sievework.cleaning.api import prepare
from sievework.dataset import ENCODED_SCHEMA, Dataset
from sievework.execution.executor import generate_rows, to_spark_frame
from sievework.network.scoring.cache import ScoreCache
from sievework.settings.network import NetworkSettings
from tests.support.network_samples import NetworkSample, score_sample_file
from tests.support.network_steps import learn_from_dataset

ROW_GROUP_SIZE = 250_000


def bench_scale() -> Table:
    """Many variables and many rows

    Default settings, unless the row says otherwise. The rows of alarm are read from Parquet by Spark, whose JVM has a
    2 GB heap. Memory is the Python driver's peak.
    """
    rows = []
    with create_temporary_directory() as directory:
        for name, row_count, cases in (
            ("pigs", 5_000, {"in process": None}),
            ("alarm", 500_000, {"on Spark": {}}),
            ("alarm", 5_000_000, {"on Spark": {}, "on Spark, rows kept partitioned": {"broadcast_megabytes": 0}}),
        ):
            path = run_isolated(write_sample, name, row_count, directory)[0]
            for case, settings in cases.items():
                run = (time_in_process, path) if settings is None else (time_on_spark, path, row_count, settings)
                (seconds, arcs), megabytes = run_isolated(*run)
                reference = run_isolated(score_sample_file, path, arcs)[0]
                row = {"sample": f"{name}, {row_count:,} rows", "where": case, "seconds": seconds, "MB": megabytes}
                rows.append(row | {"BIC": round(reference["bic_minus_true"]), "SHD": reference["shd"]})
    return Table(rows)


def write_sample(name: str, row_count: int, directory: Path) -> Path:
    sample = NetworkSample(DATA, name, row_count, directory)
    sample.frame.to_parquet(sample.path.with_suffix(".parquet"), row_group_size=ROW_GROUP_SIZE)
    return sample.path


def read_row_group(path: Path, group_index: int) -> Dataset:
    return prepare(pq.ParquetFile(path.with_suffix(".parquet")).read_row_group(group_index).to_pandas())


def encode_row_group(path: Path, group_index: int) -> Iterator[pa.RecordBatch]:
    for batch in read_row_group(path, group_index).rows.to_batches():
        row_ids = pa.array(batch["row"].to_numpy() + group_index * ROW_GROUP_SIZE)
        yield batch.set_column(0, ENCODED_SCHEMA.field("row"), row_ids)


def time_in_process(path: Path) -> tuple[float, list[list[str]]]:
    frame = pq.read_table(path.with_suffix(".parquet")).to_pandas()
    learn_network(frame.iloc[:500, :20])  # loads the kernels
    return time_call(lambda: learn_network(frame).summary["arcs"])


def time_on_spark(path: Path, row_count: int, settings: dict[str, Any]) -> tuple[float, list[list[str]]]:
    from sievework.execution.session import start_session

    spark, encoded = start_session(config={"spark.driver.memory": "2g"}), path.with_suffix(".encoded")
    if not encoded.exists():
        encoded_rows = generate_rows(
            partial(encode_row_group, path), range(row_count // ROW_GROUP_SIZE), ENCODED_SCHEMA, spark
        )
        to_spark_frame(encoded_rows).write.parquet(str(encoded))
    # Every state of alarm occurs in every row group, so one schema describes them all.
    schema = read_row_group(path, 0).schema.model_copy(update={"row_count": row_count})
    dataset, network_settings = Dataset(schema, spark.read.parquet(str(encoded))), NetworkSettings.parse(**settings)
    return time_call(lambda: learn_from_dataset(dataset, network_settings, 0, ScoreCache()).summary["arcs"])
