"""A data set's configuration: its source and settings, and the YAML document that holds them."""

import copy
import io
import os
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML, YAMLError

from sievework.base_model import set_nested
from sievework.errors import InputError
from sievework.reading.io.locations import to_absolute_source
from sievework.settings import Settings, Source
from sievework.utils.storage_path import StoragePath
from sievework.utils.uris import validate_no_credentials

VERSION = 1
_COMMAND_SETTINGS_KEY = "set_by_command"
_EXTERNAL_SOURCE_KEY = "external_source"  # the source is in an inbox that was never this home's
_RESERVED_KEYS = ("version", "source", "label", "format", _COMMAND_SETTINGS_KEY, _EXTERNAL_SOURCE_KEY)


@dataclass(frozen=True)
class DatasetConfig:
    name: str
    document: MutableMapping[str, Any]  # keeps the user's comments and order
    home: Path  # relative paths start here

    @classmethod
    def parse(cls, name: str, text: str | bytes, home: Path) -> Self:
        try:
            document = YAML().load(text)
        except (YAMLError, ValueError, TypeError, RecursionError) as error:  # such as a date that does not exist
            raise InputError(f"it is not valid YAML. {error}") from None
        if not isinstance(document, MutableMapping) or not document.get("source"):
            raise InputError("it needs a line such as `source: PATH` or `source: uci:53`.")
        if document.get("version", VERSION) != VERSION:
            raise InputError(f"it has version {document['version']}, and this Sievework reads version {VERSION}.")
        if not isinstance(document.get(_COMMAND_SETTINGS_KEY) or {}, Mapping):
            raise InputError(
                f"{_COMMAND_SETTINGS_KEY} lists what --set saved, and can be deleted. Settings go at the top level."
            )
        config = cls(name, document, home).validate()
        locations = tuple(_relocate_inbox_file(location, name, home) for location in config.source.locations)
        if document.get(_EXTERNAL_SOURCE_KEY) or locations == config.source.locations:
            return config
        return config.update(Source(locations=locations), None, None, (), keep_settings=True)

    def validate(self) -> Self:
        _ = self.source, self.settings
        return self

    @cached_property
    def source(self) -> Source:
        source_value = self.document["source"]
        locations = list(source_value) if isinstance(source_value, list) else [source_value]
        source = Source.parse(locations=locations, label=self.document.get("label"), format=self.document.get("format"))
        for location in (*source.locations, (source.label or "").removeprefix("file:")):
            validate_no_credentials(location)
        return to_absolute_source(source, self.home)

    @cached_property
    def settings(self) -> Settings:
        # A section with nothing under it is null in YAML.
        values = {str(key): value for key, value in self.document.items() if value is not None}
        return Settings.parse(**{key: value for key, value in values.items() if key not in _RESERVED_KEYS})

    @property
    def has_only_source(self) -> bool:
        """Whether the document holds nothing that a user chose: no label, no setting, and a single location."""
        return self.document.keys() <= {"version", "source"} and len(self.source.locations) == 1

    def to_yaml(self) -> str:
        stream, yaml = io.StringIO(), YAML()
        yaml.width = 4096  # a folded path is hard to edit
        yaml.dump(self.document, stream)
        return stream.getvalue()

    def update(
        self,
        source: Source | None,
        label: str | None,
        format: str | None,
        assignments: Iterable[str],
        *,
        keep_settings: bool = False,
    ) -> Self:
        """The configuration after a command.

        Unless `keep_settings` is true, a command that gives `source` states all of its settings, so those that
        earlier commands `--set` are dropped. Settings that were written in the file by hand stay.
        """
        document = copy.deepcopy(self.document)
        document.setdefault("version", VERSION)
        command_settings = dict(document.pop(_COMMAND_SETTINGS_KEY, None) or {})
        if source:
            locations = [_to_home_relative(location, self.home) for location in source.locations]
            document["source"] = locations[0] if len(locations) == 1 else locations
            document.pop(_EXTERNAL_SOURCE_KEY, None)
            if any(map(_is_absolute_inbox_path, locations)):
                document[_EXTERNAL_SOURCE_KEY] = True
        if label and label.startswith("file:"):
            label = f"file:{_to_home_relative(label.removeprefix('file:'), self.home)}"
        if source and not keep_settings:
            for key, value in command_settings.items():
                _unset_nested(document, key.split("."), value)
            command_settings = {}
        document.update({key: value for key, value in (("label", label), ("format", format)) if value is not None})
        for key, value in _parse_assignments(assignments):
            set_nested(document, key.split("."), value)
            command_settings[key] = copy.deepcopy(value)
        if command_settings:
            document[_COMMAND_SETTINGS_KEY] = command_settings
        return type(self)(self.name, document, self.home).validate()

    def reset(self, keys: Iterable[str]) -> Self:
        """The configuration without `keys`, which are dotted settings, sections, `label` or `format`."""
        document = copy.deepcopy(self.document)
        for key in keys:
            try:
                value = reduce(getitem, key.split("."), self.document)
            except KeyError, TypeError:
                value = None
            if value is None or key in ("version", "source"):
                raise InputError(f"{key} cannot be reset: it is not an optional key that {self.name}.yaml sets.")
            _unset_nested(document, key.split("."), value)
            for saved_key in list(document.get(_COMMAND_SETTINGS_KEY) or ()):
                if f"{saved_key}.".startswith(f"{key}."):
                    del document[_COMMAND_SETTINGS_KEY][saved_key]
        return type(self)(self.name, document, self.home)


def _to_home_relative(location: str, home: Path) -> str:
    """A file in inbox/ or demo/ is saved by its relative path, so that a moved or copied home reads its own."""
    path = Path(location)
    is_inside = any(path.is_relative_to(home / directory) for directory in ("inbox", "demo"))
    return str(path.relative_to(home)) if is_inside else location


def _is_absolute_inbox_path(location: str) -> bool:
    return Path(location).is_absolute() and Path(location).parent.name == "inbox"


def _relocate_inbox_file(location: str, name: str, home: Path) -> str:
    """Releases before 0.3 saved an inbox file's absolute path, which after a move or copy is in the original home."""
    path = Path(location)
    if not (_is_absolute_inbox_path(location) and (home / "inbox" / path.name).exists()):
        return location
    original_home = path.parents[1]
    original_text = StoragePath.parse(original_home / "datasets" / f"{name}.yaml").read_bytes() or b""
    is_copied = os.fsencode(location) in original_text
    return str(home / "inbox" / path.name) if is_copied or not original_home.exists() else location


def _parse_assignments(assignments: Iterable[str]) -> Iterator[tuple[str, Any]]:
    for assignment in assignments:
        key, separator, text = (part.strip() for part in assignment.partition("="))
        if not (key and separator):
            raise InputError(f"A setting is given as KEY=VALUE, as in significance.alpha=0.01, not {assignment!r}.")
        if key.split(".")[0] in _RESERVED_KEYS:
            raise InputError(f"unknown setting {key}: the source, the label and the format are separate options.")
        try:
            value = YAML(typ="safe").load(text)
        except YAMLError, ValueError:
            value = text  # such as "?" or ","
        # YAML reads "#" as a comment, "|" as an empty block, and "?" or ":" as an empty pair.
        is_punctuation = len(text) == 1 and not text.isalnum()
        has_number_sign = isinstance(value, str) and text.startswith(f"{value} #")
        yield key, text if is_punctuation or has_number_sign else value


def _unset_nested(section: MutableMapping[str, Any], path: list[str], value: Any) -> None:
    """Remove a key that still has `value`, and the sections that this leaves empty."""
    head, *rest = path
    if rest and isinstance(section.get(head), MutableMapping):
        _unset_nested(section[head], rest, value)
        if not section[head]:
            del section[head]
    elif not rest and head in section and section[head] == value:
        del section[head]
