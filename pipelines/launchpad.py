"""The settings model as a Dagster config schema, so that the Launchpad completes, describes and checks its keys."""

import json
import re
from collections.abc import Iterator, Mapping
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import dagster as dg
from pydantic.fields import FieldInfo

from sievework.base_model import Model
from sievework.settings import Settings

_SCIENTIFIC_NOTATION = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")


def build_optional_field(config_type: Any, description: str) -> dg.Field:
    return dg.Field(dg.Noneable(config_type), is_required=False, description=description)


def build_dataset_schema() -> dict[str, dg.Field]:
    """The keys of a data set's YAML file other than `source`, and the list that `--set` corresponds to."""
    return {
        "label": build_optional_field(dg.Any, "A column name or position, last, item:ITEM, file:PATH or none."),
        "format": build_optional_field(str, "table, baskets or long, for a file that could be more than one."),
        "settings": build_optional_field([str], "Each as KEY=VALUE, such as significance.alpha=0.01."),
        **_build_fields(Settings, "settings"),
    }


def list_assignments(config: Mapping[str, Any]) -> list[str]:
    """The settings in `config`, each as KEY=VALUE."""
    values = {key: config[key] for key in Settings.model_fields if config.get(key) is not None}
    return [*(config.get("settings") or ()), *_format_assignments(Settings, values, "")]


def _build_fields(model: type[Model], prefix: str) -> dict[str, dg.Field]:
    fields = {}
    for key, field in model.model_fields.items():
        if section := _find_section_model(field):
            fields[key] = dg.Field(_build_fields(section, f"{prefix}_{key}"), is_required=False)
        else:
            default = "" if field.default in (None, (), {}) or field.default_factory else f" Default: {field.default}."
            config_type = _to_config_type(field.annotation, f"{prefix}_{key}")
            fields[key] = build_optional_field(config_type, f"{field.description or ''}{default}")
    return fields


def _to_config_type(annotation: Any, name: str) -> Any:
    """Mostly Any: Dagster's YAML reads a column named 1 as a number, and 1e-3 as text. The model validates them."""
    if get_origin(annotation) is Literal and all(isinstance(value, str) for value in get_args(annotation)):
        return dg.Enum(name, [dg.EnumValue(value) for value in get_args(annotation)])
    return bool if annotation in (bool, bool | NoneType) else dg.Any


def _format_assignments(model: type[Model], values: Mapping[str, Any], prefix: str) -> Iterator[str]:
    for key, value in values.items():
        if section := _find_section_model(model.model_fields[key]):
            yield from _format_assignments(section, value, f"{prefix}{key}.")
        elif _accepts_number(model.model_fields[key].annotation) and _SCIENTIFIC_NOTATION.fullmatch(str(value)):
            yield f"{prefix}{key}={float(value)}"
        else:
            yield f"{prefix}{key}={json.dumps(value, ensure_ascii=False)}"


def _accepts_number(annotation: Any) -> bool:
    return annotation in (int, float) or any(map(_accepts_number, get_args(annotation)))


def _find_section_model(field: FieldInfo) -> type[Model] | None:
    return field.annotation if isinstance(field.annotation, type) and issubclass(field.annotation, Model) else None
