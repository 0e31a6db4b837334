"""Copying local files to the workers of a cluster, which may have no access to the driver's disk."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from sievework.reading.io.cache import FileCache, hash_values
from sievework.reading.io.files import InputFile

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class FileResolver:
    spark_names: Mapping[str, str] = field(default_factory=dict)  # path on the driver → name in SparkFiles

    def resolve_file(self, file: InputFile) -> InputFile:
        """The copy of `file` that the calling task can open."""
        if file.path not in self.spark_names:
            return file
        from pyspark import SparkFiles

        return InputFile.from_location(SparkFiles.get(self.spark_names[file.path]), file.name)


def distribute_files(files: Sequence[InputFile], cache: FileCache, spark: SparkSession | None) -> FileResolver:
    """Copy the files that were not given as URIs to each worker, unless Spark runs in local mode."""
    if spark is None or str(spark.sparkContext.master).partition("[")[0] == "local":
        return FileResolver()
    spark_names = {}
    for file in files:
        if not file.is_shared:
            # Spark identifies a file by its base name, so the copy is named after its content.
            key = hash_values(cache.hash_file(file), "distributed")
            spark.sparkContext.addFile(str(cache.get_or_create(key, partial(shutil.copyfile, file.path))))
            spark_names[file.path] = key
    return FileResolver(spark_names)
