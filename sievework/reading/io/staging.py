"""Staging: converting source files to files that tasks can read in chunks, which are UTF-8 text or Parquet."""

import codecs
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Literal
from urllib.parse import unquote

from sievework.errors import InputError
from sievework.reading.io import archives, encodings, workbook
from sievework.reading.io.archives import ExpansionLimit
from sievework.reading.io.cache import FileCache, hash_values
from sievework.reading.io.files import InputFile
from sievework.reading.io.locations import is_side_file
from sievework.settings.reading import ReadingSettings
from sievework.utils.formatting import format_names

MAX_NESTING_DEPTH = 4
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.z")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class StagedFile:
    file: InputFile
    format: Literal["text", "sheet", "parquet"]  # a sheet is staged as CSV
    guesses: tuple[str, ...] = ()  # messages that the user should verify
    is_member: bool = False  # selected from an archive or a directory
    names_file: InputFile | None = None
    label_file: InputFile | None = None
    dataset_name: str | None = None  # of the directory or archive, if the file is one of its part files
    partition: tuple[tuple[str, str], ...] = ()  # the keys and values in the directory names of a part file


@dataclass(frozen=True)
class Stager:
    settings: ReadingSettings
    cache: FileCache

    def stage_files(self, files: Sequence[InputFile]) -> list[StagedFile]:
        """Stage each file, or the selected members if it is an archive or a directory."""
        staged_files: list[StagedFile] = []
        for file in files:
            limit = ExpansionLimit(file, self.settings)
            members = self._list_members(file, limit, depth=0)
            selected = [file] if members is None else _select_members(members, self.settings.member, file)
            if members is not None and not self.settings.member and _are_part_files(selected):
                staged_files += [
                    replace(self._convert_file(part, limit), dataset_name=file.name, partition=_parse_partition(part))
                    for part in selected
                    if self._decompress_file(part, limit).size
                ]
                continue
            for member in selected:
                staged = replace(self._convert_file(member, limit), is_member=members is not None)
                names_file = member.find_names_file(is_archive_member=members is not None and not file.is_directory)
                staged_files.append(replace(staged, names_file=names_file, label_file=member.find_label_file()))
        if not staged_files:
            raise InputError(f"{files[0].name} is empty: its part files have no rows.")
        return staged_files

    def stage_label_file(self, file: InputFile) -> InputFile:
        return self._transcode_file(file, encodings.detect_encoding(file))

    def _list_members(self, file: InputFile, limit: ExpansionLimit, depth: int) -> list[InputFile] | None:
        """The files in an archive or a directory, including those of nested archives. None for any other file."""
        if file.is_directory:
            return file.list_members()
        archive = self._decompress_file(file, limit)
        magic = archive.read(0, 512)
        if not (archives.is_zip(magic) or archives.is_tar(magic)) or workbook.is_workbook(archive, magic):
            return None
        if depth >= MAX_NESTING_DEPTH:
            raise InputError(f"{limit.file_name} has archives nested more than {MAX_NESTING_DEPTH} deep.")
        members = []
        directory = self._derive_file(archive, "members", partial(archives.extract_archive, archive, limit))
        for member in directory.list_members():
            is_archive = member.name.lower().endswith(_ARCHIVE_SUFFIXES) and not _is_ignored(member)
            if is_archive and (nested_members := self._list_members(member, limit, depth + 1)) is not None:
                members += [replace(nested, name=f"{member.name}/{nested.name}") for nested in nested_members]
            else:
                members.append(member)
            limit.validate_member_count(len(members))
        return members

    def _convert_file(self, file: InputFile, limit: ExpansionLimit) -> StagedFile:
        file = self._decompress_file(file, limit)
        magic = file.read(0, 512)
        if not magic:
            raise InputError(f"{file.name} is empty.")
        if magic.startswith(b"PAR1") and not magic[4:5].isalnum() and magic[4:5] not in b",;\t |_":
            return StagedFile(file, "parquet")
        if workbook.is_workbook(file, magic):
            isolated_cells = workbook.find_isolated_cells(file, limit)
            write = partial(workbook.write_sheet_as_csv, file, self.settings.sheet, isolated_cells)
            references = format_names([cell.decode() for cells in isolated_cells.values() for cell in cells], 5)
            guesses = (f"Cells of {file.name} far outside the table were ignored: {references}.",) if references else ()
            return StagedFile(self._derive_file(file, ("sheet", self.settings.sheet), write), "sheet", guesses)
        encoding = self.settings.encoding or encodings.detect_encoding(file)
        is_guess = self.settings.encoding is None and not encoding.startswith("utf")
        guesses = (encodings.format_encoding_guess(file, encoding),) if is_guess else ()
        return StagedFile(self._transcode_file(file, encoding), "text", guesses)

    def _decompress_file(self, file: InputFile, limit: ExpansionLimit) -> InputFile:
        file.validate_size(self.settings.max_gigabytes)
        if not archives.is_compressed(file.read(0, 8)):
            return file
        return self._derive_file(file, "decompressed", partial(archives.decompress_file, file, limit))

    def _transcode_file(self, file: InputFile, encoding: str) -> InputFile:
        if codecs.lookup(encoding).name in ("utf-8", "utf-8-sig"):
            return file
        return self._derive_file(file, ("transcoded", encoding), partial(encodings.transcode_to_utf8, file, encoding))

    def _derive_file(self, file: InputFile, operation: object, write: Callable[[Path], None]) -> InputFile:
        """The cached result of applying `operation` to `file`. On a miss, `write` creates it."""
        key = hash_values(
            self.cache.hash_file(file), operation, self.settings.max_gigabytes, self.settings.max_expansion
        )
        return InputFile.from_location(self.cache.get_or_create(key, write), file.name)


def _is_ignored(member: InputFile) -> bool:
    return is_side_file(member.name) or any(part.startswith((".", "__MACOSX")) for part in member.name.split("/"))


def _parse_partition(member: InputFile) -> tuple[tuple[str, str], ...]:
    pairs = [directory.partition("=") for directory in member.name.split("/")[:-1] if "=" in directory]
    return tuple((unquote(key), "" if value == _NULL_PARTITION else unquote(value)) for key, _, value in pairs)


def _are_part_files(members: Sequence[InputFile]) -> bool:
    """Whether each is named `part-*` or is partitioned, and their directories differ only in partition values."""
    directories = {re.sub("=[^/]*", "=", member.name.rpartition("/")[0]) for member in members}
    is_partitioned = all(directory.endswith("=") for directory in directories)
    return len(directories) == 1 and (is_partitioned or all(member.stem.startswith("part-") for member in members))


def _select_members(members: list[InputFile], requested_names: Sequence[str], parent: InputFile) -> list[InputFile]:
    candidates = [member for member in members if member.size and not _is_ignored(member)]
    listing = format_names([member.name for member in candidates or members])
    if requested_names:
        return [_find_member(members, name, parent, listing) for name in requested_names]
    if not candidates:
        raise InputError(f"{parent.name} holds no data file" + (f", only: {listing}." if members else "."))
    if len(candidates) > 1 and not _are_part_files(candidates):
        raise InputError(f"{parent.name} holds several data files: {listing}. Choose with --set reading.member=NAME.")
    return candidates


def _find_member(members: list[InputFile], name: str, parent: InputFile, listing: str) -> InputFile:
    """The member whose path is `name`, or else ends with `name`. Windows archives may separate with backslashes."""
    suffix = PureWindowsPath(name).parts
    matches = [member for member in members if member.name == name]
    matches = matches or [member for member in members if PureWindowsPath(member.name).parts[-len(suffix) :] == suffix]
    if len(matches) != 1:
        raise InputError(f"{parent.name} has {len(matches) or 'no'} files named {name!r}. It holds: {listing}.")
    return matches[0]
