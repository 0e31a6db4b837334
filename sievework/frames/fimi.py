"""A fast reader of the FIMI format: one basket per line, as non-negative integers separated by spaces."""

import codecs
import os
from pathlib import Path

import numpy as np
import pyarrow as pa

from sievework.errors import InputError
from sievework.frames.item_lists import ItemLists, encode_integers
from sievework.kernels.intrinsics import int64
from sievework.kernels.jit import njit
from sievework.utils.uris import is_uri

_MAX_DIGITS = 18
_ZERO, _SPACE, _TAB, _RETURN, _NEWLINE = b"0 \t\r\n"


class NotFimiError(InputError):
    """The file exists, and is in another format."""


def read_fimi(path: str | os.PathLike[str]) -> ItemLists:
    """An empty line is an empty basket. Compression is detected from the file suffix."""
    if Path(path).is_dir() or is_uri(os.fspath(path)):
        raise NotFimiError(f"{path} is not a local file.")
    try:
        with pa.input_stream(os.fspath(path)) as stream:
            text = stream.read().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error}") from None
    if not text:
        raise InputError(f"{path} is empty: a FIMI file needs at least one basket")
    offsets, values, invalid_line = _parse_fimi(np.frombuffer(text if text.endswith(b"\n") else text + b"\n", np.uint8))
    if invalid_line:
        # A later invalid line is a damaged FIMI file, not another format.
        raise (NotFimiError if invalid_line == 1 else InputError)(
            f"line {invalid_line} of {path} is not space-separated integers of at most {_MAX_DIGITS} digits. "
            "To read it in another format, pass format='table' or use sievework.analyze."
        )
    return encode_integers(offsets, values)


@njit
def _parse_fimi(text: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The offsets, the items, and the number of the first invalid line or 0. `text` must end with a newline."""
    line_count = 0
    for position in range(len(text)):
        line_count += text[position] == _NEWLINE
    offsets, values = np.zeros(line_count + 1, np.int64), np.empty(len(text) // 2 + 1, np.int64)
    line = value_count = value = digit_count = 0
    for position in range(len(text)):
        byte = int64(text[position])
        is_digit = int64((byte >= _ZERO) & (byte <= _ZERO + 9))
        values[np.uint64(value_count)] = value
        value_count += (digit_count > 0) & (1 - is_digit)
        value, digit_count = (10 * value + byte - _ZERO) & -is_digit, (digit_count + 1) & -is_digit
        if (digit_count > _MAX_DIGITS) | (not is_digit | (byte == _SPACE)):
            if byte == _NEWLINE:
                line += 1
                offsets[line] = value_count
            elif byte != _TAB and (byte != _RETURN or text[position + 1] != _NEWLINE):
                return offsets, values, line + 1
    return offsets, values[:value_count], 0
