"""Files of one label per line."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.errors import InputError
from sievework.reading.delimited.tokenizer import Dialect
from sievework.reading.io.files import InputFile
from sievework.reading.io.line_reader import read_lines
from sievework.utils import arrow_lists

MAX_LABEL_FILE_BYTES = 256 << 20


def read_labels(file: InputFile, row_count: int, trailing_empty_count: int, data_name: str) -> pa.DictionaryArray:
    """Read `row_count` labels, and up to `trailing_empty_count` more for the empty baskets after those rows."""
    if file.size > MAX_LABEL_FILE_BYTES:
        raise InputError(f"{file.name} is past the limit of {MAX_LABEL_FILE_BYTES >> 20} MB for a label file.")
    labels = Dialect(",").unquote_fields(read_lines(file, 0, file.size))
    label_count = int(np.flatnonzero(arrow_lists.is_nonempty(labels)).max(initial=-1)) + 1
    if label_count > row_count + trailing_empty_count or len(labels) < row_count:
        raise InputError(
            f"{file.name} has {label_count:,} labels, but {data_name} has {row_count:,} rows. "
            "It needs one label per line, in the order of the rows, and no header."
        )
    return pc.dictionary_encode(labels[: max(label_count, row_count)])
