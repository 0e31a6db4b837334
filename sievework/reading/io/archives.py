"""Decompression and archive extraction, within a limit on the expanded size."""

import bz2
import errno
import gzip
import io
import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import IO, Any

from sievework.errors import InputError
from sievework.reading.io.files import InputFile
from sievework.settings.reading import ReadingSettings

MIN_EXPANSION_LIMIT_BYTES = 512 << 20
MAX_MEMBERS = 10_000
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes], Any], None]] = {
    rb"\x1f\x8b": lambda stream, output: shutil.copyfileobj(gzip.open(stream), output),  # noqa: SIM115
    rb"BZh[1-9]1AY": lambda stream, output: shutil.copyfileobj(bz2.open(stream), output),  # noqa: SIM115
    rb"\xfd7zXZ": lambda stream, output: shutil.copyfileobj(lzma.open(stream), output),  # noqa: SIM115
    rb"\x1f\x9d": lambda stream, output: import_module("ncompress").decompress(stream, output),  # .Z
}
# zipfile raises RuntimeError for a password, and the decompressors an OSError without errno for corrupt data.
_FORMAT_ERRORS = (zlib.error, lzma.LZMAError, zipfile.error, tarfile.TarError, EOFError, RuntimeError, OverflowError)
_INPUT_ERRNOS = (None, errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG)


class ExpansionLimit:
    """Counts the bytes that one source file expands to, over all levels of nesting."""

    def __init__(self, file: InputFile, settings: ReadingSettings) -> None:
        ratio_limit = max(MIN_EXPANSION_LIMIT_BYTES, file.size * settings.max_expansion)
        self.file_name, self._byte_count = file.name, 0
        self._max_bytes = min(ratio_limit, int(settings.max_gigabytes * 1e9))

    def add_bytes(self, byte_count: int) -> None:
        self._byte_count += byte_count
        if self._byte_count > self._max_bytes:
            raise InputError(
                f"{self.file_name} expands past the limit of {self._max_bytes / 1e6:,.0f} MB. If you trust it, "
                "extract it yourself, or raise reading.max_expansion and reading.max_gigabytes."
            )

    def add_members(self, member_sizes: Sequence[int]) -> None:
        """Declared sizes are sufficient: zipfile and tarfile stop reading a member at its declared size."""
        self.validate_member_count(len(member_sizes))
        self.add_bytes(sum(member_sizes))

    def validate_member_count(self, member_count: int) -> None:
        if member_count > MAX_MEMBERS:
            raise InputError(f"{self.file_name} holds more than the limit of {MAX_MEMBERS:,} files.")


class _LimitedWriter(io.BufferedWriter):
    def __init__(self, path: Path, limit: ExpansionLimit) -> None:
        super().__init__(io.FileIO(path, "w"))
        self._limit = limit

    def write(self, block: Any) -> int:
        self._limit.add_bytes(len(block))
        return super().write(block)


def is_compressed(magic: bytes) -> bool:
    return any(re.match(pattern, magic) for pattern in _DECOMPRESSORS)


def is_zip(magic: bytes) -> bool:
    return magic.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_tar(magic: bytes) -> bool:
    return magic[257:263] in (b"ustar\0", b"ustar ") and b"\0" in magic[:257]


def decompress_file(file: InputFile, limit: ExpansionLimit, output_path: Path) -> None:
    magic = file.read(0, 8)
    decompressor = next(function for pattern, function in _DECOMPRESSORS.items() if re.match(pattern, magic))
    with open_archive(file) as stream, _LimitedWriter(output_path, limit) as output:
        decompressor(stream, output)


def extract_archive(file: InputFile, limit: ExpansionLimit, output_directory: Path) -> None:
    """Extract the regular files of a zip or tar archive. Both libraries confine them to `output_directory`."""
    output_directory.mkdir()
    with open_archive(file) as stream:
        if is_zip(file.read(0, 4)):
            with zipfile.ZipFile(stream) as zip_file:
                zip_members = [member for member in zip_file.infolist() if not member.is_dir()]
                limit.add_members([member.file_size for member in zip_members])
                zip_file.extractall(output_directory, zip_members)
        else:
            with tarfile.open(fileobj=stream, mode="r:") as tar_file:
                tar_members = list(islice(filter(tarfile.TarInfo.isfile, tar_file), MAX_MEMBERS + 1))
                limit.add_members([member.size for member in tar_members])
                tar_file.extractall(output_directory, tar_members, filter="data")


@contextmanager
def open_archive(file: InputFile) -> Iterator[IO[bytes]]:
    """Open `file`, and raise an InputError for corrupt content. System errors, such as a full disk, propagate."""
    try:
        with file.open() as stream:
            yield stream
    except (*_FORMAT_ERRORS, ValueError, OSError) as error:
        if isinstance(error, InputError) or getattr(error, "errno", None) not in _INPUT_ERRNOS:
            raise
        raise InputError(f"{file.name} is truncated, corrupt or encrypted, and cannot be extracted: {error}") from None
