"""How many tasks a Spark application can run at once."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Under dynamic allocation, plans assume at most this many executors. Spark's default maximum is unbounded.
MAX_ASSUMED_EXECUTORS = 64


def get_worker_count(spark: SparkSession | None) -> int:
    """How many tasks can run at once. It may shape a plan, never a result."""
    if spark is None:
        return 1
    registered_count = spark.sparkContext.defaultParallelism
    if str(spark.sparkContext.master).partition("[")[0] == "local":
        return registered_count
    get = dict(spark.sparkContext.getConf().getAll()).get
    if get("spark.dynamicAllocation.enabled", "").lower() != "true" or get("spark.default.parallelism"):
        return registered_count
    # defaultParallelism counts only the executors registered so far, and Spark adds more only for pending tasks.
    executor_count = min(int(get("spark.dynamicAllocation.maxExecutors") or 2**31), MAX_ASSUMED_EXECUTORS)
    core_count = executor_count * int(get("spark.executor.cores") or 1)
    core_count = min(core_count, int(get("spark.cores.max") or core_count))
    return max(registered_count, core_count // int(get("spark.task.cpus") or 1))
