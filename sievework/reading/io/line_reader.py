"""Reading the lines in any byte range of a UTF-8 file, independently of the preceding bytes."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.errors import InputError
from sievework.reading.io.files import InputFile

MAX_LINE_BYTES = 16 << 20
HEAD_BYTES = 4 << 20
_LINE_BREAK = re.compile(rb"\r{0,2}\n|\r")  # Python's csv module writes CR CR LF to a text-mode file on Windows
_STRIPPED_BYTES = b"\0\x1a\x1f"  # NUL pads fixed-width exports, 0x1a ends a DOS file, 0x1f is the tokenizer's sentinel


def read_lines(file: InputFile, start: int, stop: int) -> pa.StringArray:
    """The lines that begin at a byte offset in [start, stop), without their line breaks."""
    start, stop = _find_line_start(file, start), _find_line_start(file, stop)
    data = file.read(start, stop - start)
    if not data:
        return pa.array([], pa.string())
    byte_values = np.frombuffer(data, np.uint8)
    control_counts = np.bincount(byte_values[byte_values < 32], minlength=32)
    if control_counts[:9].sum() + control_counts[14:26].sum() > max(2, len(data) // 50):
        raise build_binary_data_error(file)
    if not data.isascii():
        try:
            data = unicodedata.normalize("NFC", data.decode().replace("\ufeff", "")).encode()
        except UnicodeDecodeError as error:
            raise build_encoding_error(file, f"UTF-8 near byte {start + error.start:,}") from None
    if control_counts[list(_STRIPPED_BYTES)].any():
        data = data.translate(None, _STRIPPED_BYTES)
    if control_counts[ord("\r")]:
        data = data.replace(b"\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return _split_lines(data)


def find_line_offset(file: InputFile, start: int, index: int) -> int:
    """The byte offset of line `index` of `read_lines(file, start, file.size)`."""
    start = _find_line_start(file, start)
    return start + [0, *(match.end() for match in _LINE_BREAK.finditer(file.read(start)))][index]


def _split_lines(data: bytes) -> pa.StringArray:
    """Several times faster than `pc.split_pattern`, which is not vectorized."""
    line_breaks = np.flatnonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n"))
    content = data.replace(b"\n", b"")
    offsets = np.concatenate([[0], line_breaks - np.arange(len(line_breaks)), [len(content)]]).astype(np.int32)
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(content))


def search_pattern(strings: pa.Array, pattern: str) -> np.ndarray:
    """A mask of the `strings` that contain a match of the RE2 `pattern`."""
    return pc.match_substring_regex(strings, pattern).to_numpy(zero_copy_only=False)


def _find_line_start(file: InputFile, offset: int) -> int:
    """The first offset at or after `offset` at which a line begins."""
    if not 0 < offset < file.size:
        return min(offset, file.size)
    for window_bytes in (1 << 16, MAX_LINE_BYTES):
        # Read two extra bytes, so that the window does not split a line break.
        line_break = _LINE_BREAK.search(file.read(offset - 1, window_bytes + 2))
        if line_break and line_break.start() < window_bytes:
            return offset - 1 + line_break.end()
        if offset + window_bytes >= file.size:
            return file.size
    if b"\0" in file.read(offset, 1024):
        raise build_binary_data_error(file)
    raise InputError(f"{file.name} has a line longer than the limit of {MAX_LINE_BYTES >> 20} MB.")


def build_binary_data_error(file: InputFile) -> InputError:
    return InputError(
        f"{file.name} holds binary data: it is not text, Parquet, a workbook or an archive. "
        "If it is text, specify its encoding with --set reading.encoding=NAME."
    )


def build_encoding_error(file: InputFile, encoding: str) -> InputError:
    return InputError(f"{file.name} is not valid {encoding}. Specify its encoding: --set reading.encoding=NAME.")
