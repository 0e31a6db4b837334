"""The base of every settings model."""

import copy
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, Self, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from sievework.errors import InputError


class Model(BaseModel):
    """Frozen, and strict about keys: a misspelt setting is an error, never a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, /, **values: Any) -> Self:
        """Validate `values`, raising an InputError that names each bad key, its value and what is allowed."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError("; ".join(cls._describe_errors(error))) from None

    @classmethod
    def from_dotted_keys(cls, values: Mapping[str, Any]) -> Self:
        """As `parse`, from keys such as "significance.alpha". A section may also be given as a nested mapping."""
        if not isinstance(values, Mapping):
            raise InputError(f"settings must be a dict such as {{'seed': 1}}, not a {type(values).__name__}.")
        nested: dict[str, Any] = {}
        for key, value in values.items():
            set_nested(nested, str(key).split("."), copy.deepcopy(value))
        return cls.parse(**nested)

    @classmethod
    def from_stored_json(cls, content: bytes, file_name: str, expected_format: int) -> Self:
        """From a file among the results, whose key `format` is its version."""
        with suppress(ValueError, KeyError, TypeError):
            if (values := json.loads(content))["format"] == expected_format:
                return cls.model_validate(values)
        raise InputError(f"{file_name} is damaged or does not have format {expected_format}. Run the data set again.")

    def restrict_to(self, keys: Iterable[str]) -> Self:
        """A copy with only these fields or dotted keys. Reading any other raises AttributeError."""
        subkeys: dict[str, list[str]] = {}
        for key in keys:
            name, _, subkey = key.partition(".")
            subkeys.setdefault(name, []).append(subkey)
        restricted = self.model_copy()
        vars(restricted).clear()
        for name, names in subkeys.items():
            vars(restricted)[name] = getattr(self, name).restrict_to(names) if all(names) else getattr(self, name)
        return restricted

    @classmethod
    def _describe_errors(cls, error: ValidationError) -> Iterator[str]:
        # A value that fits no member of a union fails once for each: their messages are joined.
        constraints: dict[str, list[str]] = {}
        for detail in error.errors():
            key, known_keys = cls._locate_error(detail["loc"])
            message = detail["msg"].removeprefix("Value error, ")
            if detail["type"] == "extra_forbidden":
                yield f"unknown setting {key} ({_suggest_key(str(detail['loc'][-1]), known_keys)})"
            elif detail["type"] == "missing" or isinstance(detail["input"], dict):
                yield f"{key}: {message}" if key else message
            else:
                constraints.setdefault(f"{key} cannot be {detail['input']!r}", []).append(
                    message[0].lower() + message[1:]
                )
        for subject, messages in constraints.items():
            yield f"{subject}: {', or '.join(messages)}"

    @classmethod
    def _locate_error(cls, location: tuple[int | str, ...]) -> tuple[str, list[str]]:
        """The dotted key of an error, without pydantic's names for union members, and its sibling keys."""
        model: Any = cls
        for depth, part in enumerate(location):
            field = model.model_fields.get(part)
            annotation = field.annotation if field else None
            if not (isinstance(annotation, type) and issubclass(annotation, Model)):
                is_container = get_origin(annotation) in (dict, list, tuple)
                key = ".".join(map(str, location if is_container else location[: depth + 1]))
                return key, [] if is_container else list(model.model_fields)
            model = annotation
        return ".".join(map(str, location)), []


def _suggest_key(key: str, known_keys: list[str]) -> str:
    if matches := get_close_matches(key, known_keys, 1):
        return f"did you mean {matches[0]}?"
    return f"known here: {', '.join(known_keys)}" if known_keys else "see the settings page of the manual"


def reject_settings(settings: Model, section: str, target: str, allowed: Collection[str] = ()) -> None:
    """Raise InputError if a key of `section` that is not `allowed` differs from its default."""
    if keys := [key for key in settings.model_dump(exclude_defaults=True) if key not in allowed]:
        raise InputError(f"The setting {section}.{keys[0]} does not apply to {target}. Remove it.")


def set_nested(section: MutableMapping[str, Any], path: list[str], value: Any) -> None:
    for part in path[:-1]:
        if not isinstance(section.get(part), Mapping):
            section[part] = {}
        section = section[part]
    section[path[-1]] = value
