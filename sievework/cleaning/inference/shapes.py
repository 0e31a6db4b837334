"""The forms in which a column's numbers or dates are written, such as `$1,111.11` and `11/11/1111`."""

import numpy as np
import pyarrow.compute as pc

from sievework.cleaning.inference.column_values import ColumnValues, StringColumn
from sievework.cleaning.parsing.dates import is_date_like
from sievework.cleaning.parsing.parsers import ColumnParser

MAX_SHAPES = 200


def list_shapes(sample: ColumnValues, parser: ColumnParser) -> tuple[str, ...]:
    """The distinct values with every digit replaced by 1. Categories and plain numbers have none."""
    if parser.type == "category" or parser.try_fast_path or not isinstance(sample, StringColumn):
        return ()
    values = sample.select_present(parser.missing_markers)[0]
    shapes = pc.replace_substring_regex(values, r"\d", "1").unique()
    is_valid = ~np.isnan(parser.parse_numeric(shapes).numbers) if parser.type == "number" else is_date_like(shapes)
    return tuple(sorted(shapes.filter(is_valid).to_pylist())[:MAX_SHAPES])
