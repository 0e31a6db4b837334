"""The public entry point: open a source, then read it as rows of strings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from sievework.execution.executor import (
    Batches,
    Rows,
    broadcast_value,
    generate_rows,
    is_small,
    iterate_batches,
    map_partitions,
    to_spark_frame,
)
from sievework.reading.formats.long_format import describe_grouping, group_baskets
from sievework.reading.io.cache import FileCache
from sievework.reading.io.file_distribution import FileResolver, distribute_files
from sievework.reading.io.files import InputFile
from sievework.reading.io.staging import Stager
from sievework.reading.metadata.label_files import read_labels
from sievework.reading.options import ReadOptions
from sievework.reading.passes.record_counting import FileCounts, count_records, split_into_tasks
from sievework.reading.passes.row_reader import assign_labels, number_chunks, read_rows
from sievework.reading.plan import ReadPlan, SourceMetadata, build_read_plan
from sievework.reading.schema import RAW_SCHEMA, RecordCounts, SourceLayout
from sievework.settings import Source
from sievework.settings.reading import ReadingSettings
from sievework.utils.uris import validate_no_credentials

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class ReadResult:
    rows: Rows  # RAW_SCHEMA
    layout: SourceLayout
    record_counts: RecordCounts
    rejected_rows: pa.Table  # REJECTED_SCHEMA
    record_count: int  # in the files; more than `record_counts.read` if long format was grouped into baskets


@dataclass(frozen=True)
class Reader:
    """A source whose format and label are resolved. `open_source` creates it."""

    plan: ReadPlan
    cache: FileCache
    file_counts: Sequence[FileCounts] | None  # of a small source, which `open_source` has already validated

    def read(self, spark: SparkSession | None = None) -> ReadResult:
        """Read every record of the source.

        Parameters
        ----------
        spark : SparkSession, optional
            The session that runs the tasks. By default they run in this process.

        Returns
        -------
        ReadResult
            `rows` has the columns `row`, `label` and `fields`. It is a Spark DataFrame if `spark` is given, and
            otherwise an Arrow table. `layout` describes the columns, and `rejected_rows` lists malformed records.

        Examples
        --------
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     _ = (path := Path(directory, "fruit.csv")).write_text("weight,class\\n1.5,apple\\n0.2,plum\\n")
        ...     result = open_source(Source(locations=(str(path),)), ReadingSettings(), Path(directory, "cache")).read()
        >>> result.rows.to_pylist()[1]
        {'row': 1, 'label': 'plum', 'fields': ['0.2']}
        """
        result = self.read_partitions(spark)
        return result if spark is None else replace(result, rows=to_spark_frame(result.rows))

    def read_partitions(self, spark: SparkSession | None) -> ReadResult:
        """Like `read`, but distributed rows stay `ArrowPartitions` where possible, which bypass the JVM."""
        plan, layout = self.plan, self.plan.layout
        resolver = distribute_files(plan.files, self.cache, spark)
        file_counts = self.file_counts or count_records(plan, resolver, spark)
        record_counts, labels = _align_labels(plan, file_counts)
        tasks = split_into_tasks(number_chunks(file_counts, record_counts), spark)
        rows = generate_rows(partial(read_rows, plan, resolver), tasks, RAW_SCHEMA, spark)
        rejected_count, read_count = sum(counts.rejected_count for counts in file_counts), sum(record_counts)
        if plan.long_format:
            rows, basket_count, keyless_count = group_baskets(rows, plan.long_format, len(tasks))
            notes = describe_grouping(read_count, basket_count, keyless_count, plan.max_rejected_share)
            layout = layout.model_copy(update={"notes": (*layout.notes, *notes)})
            read_count = basket_count + rejected_count
            if plan.label_files:
                labels = read_labels(plan.label_files[0], basket_count, 0, "the data, grouped into baskets,")
        if labels is not None or plan.label_items:
            broadcast = None if labels is None else broadcast_value(labels, spark)
            rows = map_partitions(rows, partial(assign_labels, plan.label_items, broadcast), RAW_SCHEMA)
        rejected_rows = pa.concat_tables([counts.rejected_rows for counts in file_counts])
        totals = RecordCounts(read=read_count, rejected=rejected_count)
        return ReadResult(rows, layout, totals, rejected_rows, sum(record_counts))

    def stream_rows(self) -> tuple[Batches, int]:
        """The rows in this process, a batch at a time if the format allows it, and the count of rejected records."""
        plan = self.plan
        if plan.long_format or plan.label_files or plan.label_items:
            result = self.read_partitions(None)
            return iterate_batches(result.rows), result.record_counts.rejected
        file_counts = self.file_counts or count_records(plan, FileResolver(), None)
        batches = read_rows(plan, FileResolver(), number_chunks(file_counts, _align_labels(plan, file_counts)[0]))
        return batches, sum(counts.rejected_count for counts in file_counts)


def open_source(
    source: Source, settings: ReadingSettings, cache_directory: Path, metadata: SourceMetadata | None = None
) -> Reader:
    """Detect the format, columns and label of a source, without Spark.

    Parameters
    ----------
    source : Source
        The paths or URIs of the files, the label and, optionally, the format.
    settings : ReadingSettings
        Overrides for what is detected, such as `delimiter`, and the size limits.
    cache_directory : Path
        Where extracted and converted files are stored.
    metadata : SourceMetadata, optional
        Column roles, types and targets that a catalog such as UCI declares.

    Returns
    -------
    Reader
        Its `read` method returns the rows.

    Raises
    ------
    InputError
        If the source is missing, ambiguous or over a limit, or if a URI contains credentials. The records of a small
        source are validated here too, and those of a large one by `Reader.read`.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     _ = (path := Path(directory, "fruit.csv")).write_text("weight;class\\n1,5;apple\\n0,2;plum\\n")
    ...     reader = open_source(Source(locations=(str(path),)), ReadingSettings(), Path(directory, "cache"))
    ...     reader.read().layout.delimiter
    ';'
    """
    options, cache = ReadOptions(source.label, source.format, settings), FileCache(cache_directory)
    for location in (*source.locations, options.label_file or ""):
        validate_no_credentials(location)
    files = [InputFile.from_location(location) for location in source.locations]
    plan = build_read_plan(files, options, Stager(settings, cache), metadata)
    if not is_small(sum(file.size for file in plan.files)):
        return Reader(plan, cache, None)
    file_counts = count_records(plan, FileResolver(), None)
    _align_labels(plan, file_counts)
    return Reader(plan, cache, file_counts)


def _align_labels(plan: ReadPlan, file_counts: Sequence[FileCounts]) -> tuple[list[int], pa.DictionaryArray | None]:
    """Each file's record count, and the labels from label files. A trailing empty line counts if it has a label."""
    record_counts = [counts.record_count - counts.trailing_empty_count for counts in file_counts]
    if not plan.label_files or plan.long_format:
        return record_counts, None
    names, empty_counts = [file.name for file in plan.files], [counts.trailing_empty_count for counts in file_counts]
    if len(plan.label_files) < len(file_counts):
        labels = read_labels(plan.label_files[0], sum(record_counts), empty_counts[-1], " with ".join(names))
        return [*record_counts[:-1], len(labels) - sum(record_counts[:-1])], labels
    file_labels = list(map(read_labels, plan.label_files, record_counts, empty_counts, names, strict=True))
    return list(map(len, file_labels)), pa.chunked_array(file_labels).unify_dictionaries().combine_chunks()
