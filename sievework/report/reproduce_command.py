"""The settings of a run as a list, and the command that repeats it."""

import json
import shlex
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from sievework.settings import Settings
from sievework.settings.cleaning import ColumnSettings
from sievework.utils.uris import is_uri


def list_settings(settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Those that differ from their defaults come first."""
    defaults = dict(_flatten_settings(Settings().model_dump(mode="json")))
    rows = [
        {"key": key, "value": value, "changed": value != defaults.get(key)}
        for key, value in _flatten_settings(settings)
    ]
    return sorted(rows, key=lambda row: not row["changed"])


def build_command(provenance: Mapping[str, Any]) -> str:
    """The shell command for a file, and the Python call for a frame. It has only the settings that the user changed."""
    source = dict(provenance["source"])
    if str(source["label"]).startswith("file:"):
        source["label"] = f"file:{_remove_directory(source['label'].removeprefix('file:'))}"
    changed = {row["key"]: row["value"] for row in list_settings(provenance["settings"]) if row["changed"]}
    if not source["locations"]:
        options = {"label": source["label"], "format": source["format"]}
        options["settings"] = {key: json.loads(value) for key, value in changed.items()} or None
        arguments = [f"{key}={value!r}" for key, value in options.items() if value is not None]
        return f"sievework.analyze({', '.join(['data', *arguments])})"
    words = ["sievework", "run", *map(_remove_directory, source["locations"]), "--name", provenance["name"]]
    for option in ("label", "format"):
        words += [f"--{option}", source[option]] if source[option] is not None else []
    for key, value in changed.items():
        words += ["--set", f"{key}={value}"]
    return shlex.join(words)


def _remove_directory(location: str) -> str:
    """The report is sent to others, and a directory or a host may name a person or a customer."""
    name = PurePosixPath(location.partition("?")[0] if is_uri(location) else location).name
    return f"./{name}" if name.startswith("-") else name


def _flatten_settings(settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Values are JSON, which `--set` reads. A deeper mapping stays whole, as its keys are the user's own names."""
    for section, content in settings.items():
        values = {f"{section}.{key}": value for key, value in content.items()} if isinstance(content, dict) else {}
        for key, value in (values or {section: content}).items():
            if key == "cleaning.columns":
                value = {name: _drop_column_defaults(overrides) for name, overrides in value.items()}
            yield key, json.dumps(value, ensure_ascii=False)


def _drop_column_defaults(overrides: Mapping[str, Any]) -> dict[str, Any]:
    defaults = ColumnSettings().model_dump(mode="json")
    return {key: value for key, value in overrides.items() if value != defaults.get(key)}
