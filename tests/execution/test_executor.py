"""The executor gives the same rows for an Arrow table, Arrow partitions and a Spark DataFrame."""

import numpy as np
import pyarrow as pa
import pytest

from sievework.errors import InputError
from sievework.execution import parquet_table
from sievework.execution.arrow_partitions import ArrowPartitions
from sievework.execution.executor import (
    Executor,
    coalesce_partitions,
    collect_partitions,
    collect_table,
    count_rows,
    distribute_table,
    generate_rows,
    map_partitions,
    select_columns,
    shuffle_rows,
    take_first_rows,
    write_parquet,
)
from sievework.utils.storage_path import StoragePath

TABLE = pa.table({"row": np.arange(1000), "fields": [[str(n)] * (n % 3) for n in range(1000)]})


def filter_odd_rows(batches):
    return (batch.filter(batch["row"].to_numpy() % 2 == 1) for batch in batches)


def count_batch_rows(batches):
    return sum(batch.num_rows for batch in batches)


@pytest.mark.parametrize("container", ["table", "partitions", "frame"])
def test_every_container_stores_and_returns_the_same_rows(spark, tmp_path, monkeypatch, container):
    monkeypatch.setattr(parquet_table, "VALUES_PER_PARTITION", (10, 100))
    rows = distribute_table(TABLE, None if container == "table" else spark)
    rows = map_partitions(rows.to_spark() if container == "frame" else rows, filter_odd_rows, TABLE.schema)
    assert isinstance(rows, ArrowPartitions) == (container == "partitions")
    stored = write_parquet(rows, StoragePath.parse(tmp_path / "a [b]"), lambda: spark)
    expected = TABLE.to_pylist()[1::2]
    for candidate in (rows, stored, Executor.from_spark(spark).persist(rows)):
        assert collect_table(candidate).to_pylist() == expected
        assert take_first_rows(candidate, 2, ["row"]).to_pylist() == [{"row": 1}, {"row": 3}]
        assert count_rows(candidate) == 500
    assert stored.to_spark().orderBy("row").toArrow().to_pylist() == expected
    assert sum(collect_partitions(select_columns(stored, ["row"]), count_batch_rows)) == 500


@pytest.mark.parametrize(("max_count", "expected"), [(1, [1000]), (2, [600, 400]), (9, [200] * 5)])
def test_coalescing_joins_adjacent_partitions(spark, max_count, expected):
    rows = generate_rows(lambda start: TABLE.slice(start, 200).to_batches(), range(0, 1000, 200), TABLE.schema, spark)
    coalesced = coalesce_partitions(rows, max_count)
    assert collect_partitions(coalesced, count_batch_rows) == expected
    assert collect_table(coalesced).to_pylist() == TABLE.to_pylist()


def test_a_shuffle_gives_each_task_its_rows_in_order(spark):
    table = pa.table({"task": np.array([2, 0, 2, 0, 2], np.int32), "key": [5, 4, 3, 2, 1]})
    shuffled = shuffle_rows(distribute_table(table, spark), 3, "key")
    keys = collect_partitions(shuffled, lambda batches: [key for batch in batches for key in batch["key"].to_pylist()])
    assert keys == [[2, 4], [], [1, 3, 5]]


def test_no_tasks_give_an_empty_typed_table(spark, tmp_path):
    stored = write_parquet(generate_rows(list, [], TABLE.schema, spark), StoragePath.parse(tmp_path), lambda: spark)
    assert (stored.schema, collect_partitions(stored, count_batch_rows)) == (TABLE.schema, [0])


def test_an_input_error_in_a_task_reaches_the_caller_as_itself(spark):
    def raise_input_error(batches):
        raise InputError("line 3 is invalid.\nCorrect it.")

    for rows in (distribute_table(TABLE, spark), spark.range(2)):
        with pytest.raises(InputError, match=r"\Aline 3 is invalid\.\nCorrect it\.\Z"):
            collect_partitions(rows, raise_input_error)
