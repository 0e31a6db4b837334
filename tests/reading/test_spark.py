"""Reading on Spark gives the same rows as reading locally."""

import pytest
from pyspark.sql import DataFrame

from sievework.errors import InputError
from sievework.execution.arrow_partitions import ArrowPartitions
from sievework.execution.executor import Executor
from sievework.reading import api
from sievework.reading.delimited import scanners
from sievework.reading.steps import read_raw_dataset
from sievework.settings import Source
from sievework.settings.reading import ReadingSettings
from tests.reading.helpers import format_table


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(api, "is_small", lambda _: False)
    monkeypatch.setattr(scanners, "CHUNK_BYTES", 400)


@pytest.mark.usefixtures("small_chunks")
def test_multiline_fields_and_a_malformed_row(read_source, write_file, spark):
    path = write_file(format_table().replace("San José", '"San\n\n\n\n\n\n\n\n\nJosé"') + "1,2\n")
    local, distributed = (read_source(path, label="last", spark=session) for session in (None, spark))
    assert (distributed.table.to_pylist(), distributed.rejected) == (local.table.to_pylist(), local.rejected)
    assert (len(distributed.table), distributed.rejected[0]["line"]) == (120, 482)


@pytest.mark.usefixtures("small_chunks")
def test_long_format_is_grouped_across_partitions(read_source, write_file, spark):
    options = {"basket_columns": "count", "item_column": "length", "label": "item:4.1"}
    local, distributed = (
        read_source(write_file(format_table()), spark=session, **options) for session in (None, spark)
    )
    assert (len(distributed.table), distributed.table.to_pylist()) == (11, local.table.to_pylist())


def test_decoding_error_on_a_worker_is_an_input_error(read_source, write_file, spark, monkeypatch):
    monkeypatch.setattr(api, "is_small", lambda _: False)
    path = write_file(b"a,class\n" + (b"1" * 40 + b",x\n") * 210_000 + b"2,\xe9\n")
    with pytest.raises(InputError, match=r"not valid UTF-8 near byte 9,030,010.*reading.encoding"):
        read_source(path, spark=spark)


def test_read_returns_a_dataframe_and_the_step_persists_arrow_partitions(write_file, spark, tmp_path):
    source = Source(locations=(str(write_file(format_table())),), label="last")
    reader = api.open_source(source, ReadingSettings(), tmp_path / ".cache")
    frame = reader.read(spark).rows
    assert isinstance(frame, DataFrame)
    assert frame.where("label = 'aaa'").count() == 60
    assert isinstance(read_raw_dataset(reader, Executor(lambda: spark, lambda rows: rows)).rows, ArrowPartitions)


@pytest.mark.parametrize(("output_format", "has_header"), [("parquet", False), ("csv", True), ("csv", False)])
def test_partitioned_directory_that_spark_wrote(read_source, tmp_path, spark, output_format, has_header):
    columns = ["id / 4 as size", "concat('say \"', id % 3, '\", twice') as note", "if(id < 9, 'a/b', 'c') as class"]
    frame = spark.range(0, 30, 1, 2).selectExpr(*columns)
    frame.write.partitionBy("class").save(str(tmp_path / "out"), output_format, header=has_header)
    result = read_source(tmp_path / "out", spark=spark)
    rows = [(float(size), note, label) for (size, note), label in zip(result.fields, result.labels, strict=True)]
    assert sorted(rows) == sorted(map(tuple, frame.collect()))
