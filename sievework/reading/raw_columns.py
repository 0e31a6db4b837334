"""Access by column to the fields of a table's raw rows."""

import numpy as np
import pyarrow as pa

from sievework.utils.arrow_text import to_field_strings


class RawColumns:
    """The fields of a batch of raw rows, which are a list of strings or a struct of typed columns."""

    def __init__(self, rows: pa.RecordBatch, column_count: int) -> None:
        self._fields = rows["fields"]
        if not pa.types.is_struct(self._fields.type):
            self._fields = self._fields.flatten()
            self._offsets = np.arange(rows.num_rows) * column_count
            if len(self._fields) != rows.num_rows * column_count:
                raise RuntimeError(f"The raw rows do not all have {column_count} fields.")

    def get_values(self, column_index: int) -> pa.Array:
        """Strings, or a frame's numbers, booleans or dictionary of strings. A ColumnParser accepts each."""
        if pa.types.is_struct(self._fields.type):
            return self._fields.field(column_index)
        return self._fields.take(self._offsets + column_index)

    def __getitem__(self, column_index: int) -> pa.Array:
        """The column as strings."""
        values = self.get_values(column_index)
        return values if values.type == pa.string() else to_field_strings(values)
