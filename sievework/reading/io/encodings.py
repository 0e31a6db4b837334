"""Encoding detection, and transcoding to UTF-8."""

import io
import re
import shutil
from pathlib import Path

from sievework.reading.io.files import InputFile
from sievework.reading.io.line_reader import build_binary_data_error, build_encoding_error
from sievework.utils.formatting import quote_examples

DETECTION_BYTES = 8 << 20
# Unicode, and the code pages that spreadsheets write on Windows, DOS and classic Mac OS.
_CANDIDATES = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{number}" for number in (*range(1250, 1258), 850, 874, 932, 949)),
    *("gb18030", "big5", "koi8-r", "mac-roman"),
]


def detect_encoding(file: InputFile) -> str:
    import chardet

    head = file.read(0, DETECTION_BYTES)
    detection = chardet.detect(head, max_bytes=DETECTION_BYTES, include_encodings=_CANDIDATES, compat_names=False)
    if detection["encoding"] is None:
        raise build_binary_data_error(file)
    return "utf-8" if detection["encoding"] == "ascii" else detection["encoding"]  # later bytes may be non-ASCII


def format_encoding_guess(file: InputFile, encoding: str) -> str:
    """The message for a detected code page, with decoded examples by which the user can verify it."""
    words = dict.fromkeys(re.findall(rb"[@-\xff]+", file.read(0, DETECTION_BYTES)))
    examples = quote_examples([word.decode(encoding, errors="replace") for word in words if not word.isascii()][:4])
    return f"{file.name} is not UTF-8, and was read as {encoding}: {examples}. If wrong, set reading.encoding."


def transcode_to_utf8(file: InputFile, encoding: str, output_path: Path) -> None:
    with file.open() as stream, output_path.open("w", encoding="utf-8", newline="") as output:
        try:
            shutil.copyfileobj(io.TextIOWrapper(stream, encoding, newline=""), output)
        except UnicodeError:
            raise build_encoding_error(file, encoding) from None
