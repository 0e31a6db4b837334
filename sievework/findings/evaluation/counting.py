"""One pass over new rows that parses them as the analyzed data was parsed, and counts each finding's segment."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.cleaning.encoding.rows import convert_to_floats
from sievework.cleaning.encoding.stratified_items import MAX_SAMPLE_ROWS
from sievework.dataset import SamplingDesign
from sievework.dependence.units import assign_key_units, to_unit_ids
from sievework.execution.executor import Batches, collect_partitions
from sievework.execution.reduction import reduce_partitions
from sievework.findings.conditions import Operator
from sievework.findings.counting import FindingCounts, SegmentCounter
from sievework.findings.evaluation.plan import EvaluationPlan
from sievework.findings.evaluation.sources import LabeledRows, find_columns
from sievework.findings.evaluation.value_hashes import hash_fields
from sievework.findings.matching.columns import MatchedColumn, ValueCounts
from sievework.findings.matching.matcher import CountsByColumn, resolve_names
from sievework.findings.selectors import Selector
from sievework.findings.source import ColumnBatch, ColumnLayout
from sievework.reading.raw_columns import RawColumns
from sievework.reading.schema import SourceLayout
from sievework.utils.hashing import hash_strings, is_sampled
from sievework.utils.strata import Stratification, build_stratification

_MAX_BLOCK_INDEX = 2**38


@dataclass(frozen=True)
class NewRowCounts:
    findings: list[FindingCounts]  # empty if no row has a usable label
    values: CountsByColumn
    labeled_count: int
    unknown_label_count: int  # neither missing, nor a number or class as in the analyzed data

    def __add__(self, other: NewRowCounts) -> NewRowCounts:
        findings = self.findings or other.findings
        if self.findings and other.findings:
            findings = list(map(add, self.findings, other.findings, strict=True))
        values = {name: self.values.get(name, ValueCounts()) + counts for name, counts in other.values.items()}
        return NewRowCounts(
            findings,
            self.values | values,
            self.labeled_count + other.labeled_count,
            self.unknown_label_count + other.unknown_label_count,
        )


def count_new_rows(new_rows: LabeledRows, plan: EvaluationPlan) -> NewRowCounts:
    """With `adjust_for`, an earlier pass samples the adjusted columns."""
    is_table = new_rows.layout.kind == "table"
    indices = resolve_names(plan.list_required_columns(), new_rows.names) if is_table else {}
    decoder = _RowDecoder(plan, new_rows.layout, indices, find_columns(plan.units.copied_names or (), new_rows.names))
    design = SamplingDesign(
        unit_count=new_rows.row_count,  # an upper bound
        cluster_fields=("unit",) * plan.units.has_groups + ("time_block",) * bool(plan.units.time),
        time_block_count=int(bool(plan.units.time)),
    )
    first_column = len(decoder.is_adjusted_numeric)
    segments = [
        (plan.get_outcome(finding), (Selector(column, Operator.AT_LEAST, (1,), 0),))
        for column, finding in enumerate(plan.findings, first_column)
    ]
    counter = SegmentCounter(ColumnLayout((), None, design), _stratify(new_rows, decoder), segments, ())
    return reduce_partitions(new_rows.rows, partial(_count_partition, decoder, counter), add)


def _parse_labels(strings: pa.Array, label: MatchedColumn, layout: SourceLayout) -> tuple[np.ndarray, int]:
    """Each row's class index or target, or NaN; and the number of those NaNs that are not missing labels."""
    if label.parser.type == "number":
        numbers, counts = label.parse_values(strings, bool(layout.label and layout.label.has_typed_numbers))
        return convert_to_floats(numbers), counts.unparsable
    # An export writes the class 1 as 1.0 once a label is missing, so every label is read as if it were typed.
    classes, counts = label.parse_values(strings, is_typed=True)
    return convert_to_floats(pc.index_in(classes, pa.array(label.categories))), counts.unknown


@dataclass(frozen=True)
class _RowDecoder:
    """Converts raw rows to a `ColumnBatch` whose columns are the adjusted ones, and then a flag for each finding."""

    plan: EvaluationPlan
    layout: SourceLayout
    indices: Mapping[str, int]  # of the required columns
    copied_indices: list[int]

    @property
    def is_adjusted_numeric(self) -> list[bool]:
        if self.layout.kind == "baskets":
            return [False] * len(self.plan.adjustment.findings)
        return [column.parser.type != "category" for column in self.plan.adjustment.columns]

    def decode_rows(self, batch: pa.RecordBatch) -> tuple[ColumnBatch | None, NewRowCounts]:
        plan = self.plan
        labels, unknown_count = _parse_labels(batch["label"], plan.label, self.layout)
        batch = batch.filter(is_labeled := ~np.isnan(labels))
        labels = labels[is_labeled]
        if not (len(batch) and plan.findings):
            return None, NewRowCounts([], {}, len(batch), unknown_count)
        fields, typed_names = self._read_fields(batch)

        def parse_column(column: MatchedColumn) -> pa.Array:
            return column.parse_values(fields[column.source_name], column.source_name in typed_names)[0]

        if self.layout.kind == "table":
            matches = plan.matcher.match_table(fields, typed_names)
            adjusted = [_encode_values(parse_column(column)) for column in plan.adjustment.columns]
        else:
            matches = plan.matcher.match_baskets(batch["fields"])
            adjusted = plan.adjustment.match_baskets(batch["fields"]).columns if plan.adjustment.findings else []
        units = []
        if plan.units.keys:
            positions = batch["row"].to_numpy().astype(np.float64)[:, None]  # a row without a key is its own unit
            units.append(assign_key_units(list(map(parse_column, plan.units.keys)), positions))
        elif plan.units.copied_names is not None:
            units.append(to_unit_ids(hash_fields(batch, len(self.layout.columns), self.copied_indices)))
        if plan.units.time:
            blocks = np.nan_to_num(convert_to_floats(parse_column(plan.units.time)) // plan.units.block_width)
            units.append(blocks.clip(-_MAX_BLOCK_INDEX, _MAX_BLOCK_INDEX).astype(np.int64) + _MAX_BLOCK_INDEX)
        decoded = ColumnBatch(
            labels=(labels > plan.center if plan.is_numeric else labels).astype(np.int32),
            target=labels if plan.is_numeric else None,
            values=np.array([*adjusted, *matches.columns], np.float64).T,
            strata=None,
            units=tuple(units),
        )
        return decoded, NewRowCounts([], matches.value_counts, len(batch), unknown_count)

    def _read_fields(self, batch: pa.RecordBatch) -> tuple[dict[str, pa.Array], list[str]]:
        """The required columns as strings, and the names of those that were numbers or booleans."""
        if not self.indices:
            return {}, []
        columns = RawColumns(batch, len(self.layout.columns))
        typed_names = [
            name
            for name, index in self.indices.items()
            if self.layout.columns[index].has_typed_numbers or pa.types.is_boolean(columns.get_values(index).type)
        ]
        return {name: columns[index] for name, index in self.indices.items()}, typed_names


def _encode_values(values: pa.Array) -> np.ndarray:
    """Floats. A category's is a hash, so that one which the analyzed data lacked has a stratum too."""
    if not pa.types.is_string(values.type):
        return convert_to_floats(values)
    return (hash_strings(values) >> np.uint64(11)).astype(np.float64)


def _stratify(new_rows: LabeledRows, decoder: _RowDecoder) -> Stratification:
    """The analyzed data's strata would be too fine for fewer rows, and would lack new values."""
    is_numeric = dict(enumerate(decoder.is_adjusted_numeric))
    fraction = MAX_SAMPLE_ROWS / new_rows.row_count

    def collect_sample(batches: Batches) -> list[np.ndarray]:
        sampled = (batch.filter(is_sampled(batch["row"].to_numpy(), 0, fraction)) for batch in batches)
        decoded = (rows for rows, _ in map(decoder.decode_rows, sampled) if rows)
        return [np.column_stack([*map(rows.get_column, is_numeric), rows.labels]) for rows in decoded]

    partitions = collect_partitions(new_rows.rows, collect_sample) if is_numeric else []
    if not (parts := [part for partition in partitions for part in partition]):
        return Stratification((), (), (), None)
    *columns, labels = np.concatenate(parts).T
    return build_stratification(columns.__getitem__, labels.astype(np.int32), is_numeric)


def _count_partition(decoder: _RowDecoder, counter: SegmentCounter, batches: Batches) -> Iterator[NewRowCounts]:
    yield NewRowCounts([], {}, 0, 0)
    for rows, counts in map(decoder.decode_rows, batches):
        yield replace(counts, findings=counter.count_batch(rows)[0]) if rows else counts
