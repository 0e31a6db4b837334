"""Prints docs/settings.md from the settings model."""

import json
from collections.abc import Iterator
from typing import Any

from sievework.settings import Settings

_INTRODUCTION = """# Settings

<!-- Written by `make reference-pages` from sievework/settings/ -->

Give a setting as `--set significance.alpha=0.01`, in the UI's `add_dataset` and `configure_dataset` jobs, or in
the data set's file, `datasets/NAME.yaml`. An unknown key or a value out of range is an error.

```yaml
version: 1
source: adult.data    # or a list of files; a relative path starts at the home directory
label: last
significance:
  alpha: 0.01
```

`--set` is saved in that file, so that schedules and `sievework run NAME` use it too. A later command that names
the source again, not the data set, starts afresh: it drops what `--set` saved (listed under `set_by_command`) and
keeps what you wrote by hand.
"""
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_TYPES = {"integer": "integer", "number": "number", "string": "text", "boolean": "true or false", "null": "unset"}


def render_settings_page() -> str:
    schema = Settings.model_json_schema()
    models = schema["$defs"]
    sections = {key: field for key, field in schema["properties"].items() if "$ref" in field}
    general = {key: field for key, field in schema["properties"].items() if key not in sections}
    tables = [("General", _render_rows("", general, models))]
    tables += [
        (key, _render_rows(f"{key}.", _resolve_reference(field, models)["properties"], models))
        for key, field in sections.items()
    ]
    header = "| Key | Values | Default | Meaning |\n|---|---|---|---|"
    return _INTRODUCTION + "".join("\n".join([f"\n## {title}\n", header, *rows, ""]) for title, rows in tables)


def _render_rows(prefix: str, fields: dict[str, Any], models: dict[str, Any]) -> Iterator[str]:
    for key, field in fields.items():
        default = field.get("default")
        default_text = "" if default in (None, [], {}) else f"`{json.dumps(default).strip(chr(34))}`"
        cells = (f"`{prefix}{key}`", _describe_values(field, models), default_text, field.get("description", ""))
        yield f"| {' | '.join(cell.replace('|', '&#124;') for cell in cells)} |"
        for part, placeholder in (("additionalProperties", ".NAME."), ("items", "[].")):
            if isinstance(inner := field.get(part), dict) and "properties" in (
                model := _resolve_reference(inner, models)
            ):
                yield from _render_rows(f"{prefix}{key}{placeholder}", model["properties"], models)


def _resolve_reference(field: dict[str, Any], models: dict[str, Any]) -> dict[str, Any]:
    return models[field["$ref"].rpartition("/")[2]] if "$ref" in field else field


def _describe_values(field: dict[str, Any], models: dict[str, Any]) -> str:
    field = _resolve_reference(field, models)
    bounds = " and ".join(f"{sign} {field[key]:,}".removesuffix(".0") for key, sign in _BOUNDS.items() if key in field)
    if "anyOf" in field:
        kinds = ", or ".join(
            _describe_values(member, models) for member in field["anyOf"] if member.get("type") != "null"
        )
    elif "enum" in field or "const" in field:
        kinds = ", ".join(f"`{choice}`" for choice in field.get("enum", [field.get("const")]))
    else:
        kinds = {**_TYPES, "array": "list", "object": "mapping"}.get(field.get("type", ""), "any")
    return f"{kinds} {bounds}".strip()


if __name__ == "__main__":
    print(render_settings_page(), end="")
