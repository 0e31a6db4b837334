"""LIBSVM's `label index:value …`: baskets if every value is 0 or 1, and otherwise a table of numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.errors import InputError, MissingLabelError
from sievework.reading.delimited.scanners import CHUNK_BYTES, LineScanner, build_block
from sievework.reading.delimited.tokenizer import WHITESPACE, Dialect, Records, Rewrite
from sievework.reading.io.files import InputFile
from sievework.reading.io.line_reader import read_lines, search_pattern
from sievework.reading.options import ReadOptions
from sievework.reading.records import DerivedScanner, FileDescription, RecordBlock, Scanner, validate_column_count
from sievework.reading.schema import SourceColumn
from sievework.utils import arrow_lists
from sievework.utils.formatting import format_names

_DIALECT = Dialect(WHITESPACE, comment_pattern=r"^\s*(?:#|$)")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_RECORD = rf"^\s*[^\s:#]+(?:\s+qid:\d+)?(?:\s+\d{{1,9}}:{_NUMBER})*\s*(?:#.*)?$"
_LABEL_SET = r"^\s*\d+(?:,\d+)+(?:\s|$)"
# In a multi-label file a row may have no label. A comma then stands for the empty set.
_MULTI_LABEL_DIALECT = replace(_DIALECT, rewrites=(Rewrite(":", r"^\s+(\d+:)", r", \1"),))
_MAX_LABELS, _MAX_LABEL_SETS = 1_000, 1_000_000


def is_libsvm(lines: pa.StringArray) -> bool:
    records = _DIALECT.join_records(lines[:1000]).strings
    has_label_set = search_pattern(records, _LABEL_SET)
    if has_label_set.any():
        records = _MULTI_LABEL_DIALECT.join_records(lines[:1000]).strings
    has_comma = search_pattern(records, r"^\s*\S*[,;]") & ~has_label_set & ~search_pattern(records, "^, ")
    is_valid = search_pattern(records, _RECORD) & ~has_comma & ~search_pattern(records, r":0\d")
    return bool(len(records) and is_valid.mean() > 0.8 and search_pattern(records, r"\s\d+:").mean() > 0.2)


def describe_files(files: Sequence[InputFile], options: ReadOptions) -> list[FileDescription]:
    """The files share one index range, since a test file often lacks the last features of its training file."""
    min_index, max_index, is_binary, label_fields = 1, 0, True, set[str]()
    for file in files:
        for start in range(0, file.size, CHUNK_BYTES):
            lines = _MULTI_LABEL_DIALECT.join_records(read_lines(file, start, start + CHUNK_BYTES)).strings
            tokens = _split_tokens(lines.filter(search_pattern(lines, _RECORD)))
            _, indices, values = _parse_pairs(tokens)
            min_index, max_index = indices.min(initial=min_index), indices.max(initial=max_index)
            is_binary = is_binary and bool(np.isin(values.cast(pa.float64()).to_numpy(), (0, 1)).all())
            if len(label_fields) <= _MAX_LABEL_SETS:
                label_fields.update(arrow_lists.take_positions(tokens, [0]).unique().to_pylist())
    is_baskets = options.format == "baskets" or (options.format is None and bool(is_binary or options.label_items))
    features = []
    if not is_baskets:
        validate_column_count(max_index, files[0].name, "--format baskets reads its features as items.")
        features = [SourceColumn(name=f"feature {index}", kind="number") for index in range(min_index, max_index + 1)]
    libsvm_scanner = _LibsvmScanner(_DIALECT, 0, 1 + len(features), None if is_baskets else int(min_index))
    scanner: Scanner = libsvm_scanner
    targets = [SourceColumn(name="class")]
    if any(re.match(_LABEL_SET, field) for field in label_fields):
        labels = sorted({label for field in label_fields for label in field.split(",") if label.isdecimal()}, key=int)
        if len(labels) > _MAX_LABELS or len(label_fields) > _MAX_LABEL_SETS:
            raise InputError(
                f"{files[0].name} is multi-label LIBSVM past the limit of {_MAX_LABELS:,} labels or "
                f"{_MAX_LABEL_SETS:,} label sets. Rewrite it with one label per row."
            )
        scanner = DerivedScanner(
            replace(libsvm_scanner, dialect=_MULTI_LABEL_DIALECT), partial(_expand_label_sets, labels)
        )
        targets = [SourceColumn(name=f"label {label}") for label in labels]
        if options.label is None:
            names = [target.name for target in targets]
            raise MissingLabelError(
                f"{files[0].name} is multi-label LIBSVM, with the targets {format_names(names)}. "
                f"Choose one, as in --label {names[0]!r}.",
                names,
            )
    description = FileDescription(
        files[0],
        scanner,
        (*targets, *features),
        has_items=is_baskets,
        targets=tuple(range(len(targets))),
        delimiter=None if is_baskets else WHITESPACE,
        notes=("The LIBSVM rows were read as baskets of their nonzero features.",) if is_baskets else (),
    )
    return [replace(description, file=file) for file in files]


def _expand_label_sets(labels: list[str], fields: pa.ListArray) -> pa.ListArray:
    """Replace the first field, a set such as 1,3, with a 0 or 1 for each of `labels`."""
    label_sets = pc.split_pattern(arrow_lists.take_positions(fields, [0]), ",")
    codes = pc.index_in(label_sets.flatten(), pa.array(labels)).fill_null(-1).to_numpy()
    indicators = np.zeros((len(fields), len(labels)), np.int8)
    indicators[arrow_lists.get_parent_indices(label_sets)[codes >= 0], codes[codes >= 0]] = 1
    flags = arrow_lists.from_matrix(indicators).cast(pa.list_(pa.string()))
    return arrow_lists.concatenate_rows(flags, pc.list_slice(fields, 1))


@dataclass(frozen=True)
class _LibsvmScanner(LineScanner):
    min_index: int | None = None  # of a table's features; None for baskets

    def parse_records(self, records: Records) -> RecordBlock:
        is_valid = search_pattern(records.strings, _RECORD)
        tokens = _split_tokens(records.filter(is_valid).strings)
        fields = _to_items(tokens) if self.min_index is None else self._to_dense_rows(tokens, self.min_index)
        return build_block(records, fields, is_valid, lambda _: "not a label followed by index:value pairs")

    def _to_dense_rows(self, tokens: pa.ListArray, min_index: int) -> pa.ListArray:
        record_indices, feature_indices, values = _parse_pairs(tokens)
        dictionary = pa.concat_arrays([pa.array(["0"]), arrow_lists.take_positions(tokens, [0]), values])
        codes = np.zeros((len(tokens), self.column_count), np.int32)  # each field's index in `dictionary`
        codes[:, 0] = 1 + np.arange(len(tokens))
        codes[record_indices, feature_indices - min_index + 1] = 1 + len(tokens) + np.arange(len(values))
        return arrow_lists.from_lengths(np.full(len(tokens), self.column_count), dictionary.take(codes.ravel()))


def _to_items(tokens: pa.ListArray) -> pa.ListArray:
    """3:1 becomes the item 3, 3:0 is dropped, and 3:0.5 is unchanged."""
    is_pair = arrow_lists.get_positions(tokens) > 0
    _, indices, values = _parse_pairs(tokens)
    numbers = np.full(len(is_pair), np.nan)
    numbers[is_pair] = values.cast(pa.float64()).to_numpy()
    item_names = pa.array(indices[numbers[is_pair] == 1]).cast(pa.string())
    items = pc.replace_with_mask(tokens.flatten(), pa.array(numbers == 1), item_names)
    return arrow_lists.filter_values(arrow_lists.replace_values(tokens, items), numbers != 0)


def _split_tokens(records: pa.StringArray) -> pa.ListArray:
    stripped = pc.replace_substring_regex(records, r"\sqid:\d+|#.*", "")
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(stripped))


def _parse_pairs(tokens: pa.ListArray) -> tuple[np.ndarray, np.ndarray, pa.StringArray]:
    """The record index, feature index and value of each `index:value` pair."""
    is_pair = arrow_lists.get_positions(tokens) > 0
    pairs = pc.split_pattern(tokens.flatten().filter(is_pair), ":")
    feature_indices = arrow_lists.take_positions(pairs, [0]).cast(pa.int64()).to_numpy()
    return arrow_lists.get_parent_indices(tokens)[is_pair], feature_indices, arrow_lists.take_positions(pairs, [1])
