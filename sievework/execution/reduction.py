"""Merge the results of many partitions without bringing them all to the driver."""

import math
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import reduce

import pyarrow as pa

from sievework.execution.arrow_partitions import ArrowPartitions
from sievework.execution.executor import Batches, Rows, iterate_batches, map_partitions, to_spark_frame
from sievework.execution.task_errors import unwrap_task_errors

_MAX_FAN_IN = 16
_RESULT_SCHEMA = pa.schema([("result", pa.binary())])


@unwrap_task_errors()
def reduce_partitions[Result](
    rows: Rows, function: Callable[[Batches], Iterable[Result]], merge: Callable[[Result, Result], Result]
) -> Result:
    """Merge, in any order, the results that `function` yields for each partition. There must be at least one."""

    def merge_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[Result]:
        results = iter(function(iter(batches)))
        for first in results:
            yield reduce(merge, results, first)

    def pickle_results(batches: Batches) -> Batches:
        return (pa.record_batch([[pickle.dumps(result)]], _RESULT_SCHEMA) for result in merge_partition(batches))

    if isinstance(rows, pa.Table):
        return next(merge_partition(iterate_batches(rows)))
    if isinstance(rows, ArrowPartitions):
        readers = rows.spark.sparkContext.parallelize(rows.readers, len(rows.readers))
        results = readers.flatMap(lambda read: merge_partition(read()))
    else:
        pickles = to_spark_frame(map_partitions(rows, pickle_results, _RESULT_SCHEMA))
        results = pickles.rdd.map(lambda row: pickle.loads(row.result))
    return results.treeReduce(merge, max(math.ceil(math.log(results.getNumPartitions(), _MAX_FAN_IN)), 1))
