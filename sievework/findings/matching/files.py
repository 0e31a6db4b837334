"""Matches the records of a file, with or without the label, and writes them with a column for each finding."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sievework.cleaning.parsing.category_index import fold_spelling
from sievework.errors import InputError
from sievework.findings.conditions import ITEMS_COLUMN
from sievework.findings.matching.matcher import CountsByColumn, FindingMatcher
from sievework.reading.api import Reader, open_source
from sievework.reading.io.locations import to_absolute_source
from sievework.reading.options import ReadOptions
from sievework.reading.raw_columns import RawColumns
from sievework.settings import Source
from sievework.settings.reading import ReadingSettings
from sievework.utils.output_file import create_output_file
from sievework.utils.table_writers import write_csv
from sievework.utils.unique_names import deduplicate_names

_MIN_KNOWN_LABEL_SHARE = 0.9


@dataclass
class MatchCounts:
    matched: np.ndarray  # rows, by finding
    rows: int = 0
    rejected: int = 0  # malformed records, which are not written
    values: list[CountsByColumn] = field(default_factory=list)  # by batch


def match_file(
    matcher: FindingMatcher, source: Source, settings: ReadingSettings, output: Path, *, overwrite: bool
) -> MatchCounts:
    """Write `output` as Parquet if it has that extension, and otherwise as CSV.

    `source.label` and `source.format` are those of the analyzed data. The file need not have the label.
    """
    with tempfile.TemporaryDirectory() as cache_directory:
        reader, names = _open_file(matcher, to_absolute_source(source), settings, Path(cache_directory))
        batches, rejected_count = reader.stream_rows()
        counts = MatchCounts(np.zeros(len(matcher.findings), np.int64), rejected=rejected_count)
        has_label = reader.plan.selections[0].label_index is not None
        fields = [(name, pa.string()) for name in names] or [(ITEMS_COLUMN, pa.list_(pa.string()))]
        fields += [(matcher.label, pa.string())] * has_label + [(name, pa.bool_()) for name in matcher.output_names]
        *unique_names, row_name = deduplicate_names([*(name for name, _ in fields), "row"])
        schema = pa.schema([(row_name, pa.int64()), *zip(unique_names, (kind for _, kind in fields), strict=True)])
        positions = matcher.resolve_columns(names) if names else {}
        is_typed = reader.plan.layout.delimiter is None  # Parquet, a workbook or ARFF: the decimal mark is a point

        def match_batch(batch: pa.RecordBatch) -> pa.RecordBatch:
            if names:
                raw_columns = RawColumns(batch, len(names))
                columns = [raw_columns[index] for index in range(len(names))]
                used = {name: columns[index] for name, index in positions.items()}
                matches = matcher.match_table(used, _select_typed_numbers(used) if is_typed else ())
            else:
                columns, matches = [batch["fields"]], matcher.match_baskets(batch["fields"])
            counts.rows += len(batch)
            counts.matched += np.array([column.sum() for column in matches.columns], np.int64)
            counts.values.append(matches.value_counts)
            labels = [batch["label"]] * has_label
            return pa.record_batch([batch["row"], *columns, *labels, *matches.columns], schema=schema)

        _write_batches(map(match_batch, batches), schema, output, overwrite)
    return counts


def _select_typed_numbers(columns: dict[str, pa.Array]) -> list[str]:
    """A typed source may also hold numbers as text, with a decimal comma."""
    return [name for name, strings in columns.items() if not pc.any(pc.match_substring(strings, ",")).as_py()]


def _write_batches(batches: Iterator[pa.RecordBatch], schema: pa.Schema, output: Path, overwrite: bool) -> None:
    with create_output_file(output, overwrite=overwrite) as file:
        if output.suffix.lower() != ".parquet":
            write_csv(schema, batches, file, escape_numbers=False)
            return
        with pq.ParquetWriter(file, schema) as writer:
            for batch in batches:
                writer.write_batch(batch)


def _open_file(
    matcher: FindingMatcher, source: Source, settings: ReadingSettings, cache_directory: Path
) -> tuple[Reader, list[str]]:
    """The first reading that gives what the findings need, and the names of its columns. Baskets have none."""
    errors = []
    for attempt, attempt_settings in _list_readings(matcher, source, settings):
        try:
            reader = open_source(attempt, attempt_settings, cache_directory)
            if matcher.kind == "table":
                return reader, name_columns(matcher, reader)
            if attempt.label == "none" or reader.plan.long_format or _has_known_labels(matcher, reader):
                return reader, []
        except InputError as error:
            errors.append(error)
    raise errors[0 if matcher.kind == "table" else -1]


def _list_readings(
    matcher: FindingMatcher, source: Source, settings: ReadingSettings
) -> list[tuple[Source, ReadingSettings]]:
    options = ReadOptions(source.label, source.format, settings)
    source = source.model_copy(update={"format": "long" if options.is_long_format else matcher.kind})
    unlabeled = source.model_copy(update={"label": "none"})
    names = tuple(name for name in settings.names if name != matcher.label)
    readings = [(unlabeled, settings)]
    if names != settings.names:
        readings.append((unlabeled, settings.model_copy(update={"names": names})))
    labeled = [(source, settings)] if options.label_column or source.label is None else []
    if matcher.kind == "baskets":
        return [*labeled, *readings]
    # In a short file or one of only text, the header may go undetected.
    with_header = [(unlabeled, settings.model_copy(update={"header": True}))] if settings.header is None else []
    return [*readings, *labeled, *with_header]


def name_columns(matcher: FindingMatcher, reader: Reader) -> list[str]:
    """By the header; or, without one, by position among the analyzed data's columns."""
    description, columns = reader.plan.selections[0].description, reader.plan.layout.columns
    if any(description.names):
        matcher.resolve_columns(names := [column.name for column in columns])
        return names
    first_row = set(map(fold_spelling, description.sample[0])) if description.sample else set()
    is_header = bool(matcher.columns) and all(
        fold_spelling(column.source_name) in first_row for column in matcher.columns
    )
    if is_header or len(columns) != len(matcher.source_columns):
        raise InputError(
            f"{description.file.name} has {len(description.columns)} columns and no header, and the analyzed data had "
            f"{len(matcher.source_columns)} and a label. Name the columns with --set reading.names=NAME,NAME,..."
        )
    return list(matcher.source_columns)


def _has_known_labels(matcher: FindingMatcher, reader: Reader) -> bool:
    """Whether the field of a basket that held the label holds one of its classes here too."""
    classes = set(map(fold_spelling, matcher.classes))
    labels = next(reader.stream_rows()[0])["label"].to_pylist()
    known_count = sum(label is not None and fold_spelling(label) in classes for label in labels)
    return known_count >= _MIN_KNOWN_LABEL_SHARE * len(labels)
