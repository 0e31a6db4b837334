"""Prints docs/api.md from the docstrings of the public calls."""

import inspect
import re
import textwrap
from annotationlib import Format
from collections.abc import Callable
from typing import Any

import sievework
from sievework.cleaning.api import prepare
from sievework.network.result import Network
from sievework.patterns.results import PatternResult
from sievework.reading.api import Reader, open_source
from sievework.report.results import Results
from sievework.trees.results import CriterionComparison

_INTRODUCTION = """# API reference

<!-- Written by `make reference-pages` from the docstrings. -->

Invalid data or arguments raise `sievework.InputError`. [The library](library.md) explains the accepted inputs.
A parameter that several calls share is described at the first.
"""
_ENTRY = re.compile(r"^(\S.*)\n((?:    .*\n?)+)", re.MULTILINE)

type _Entry = tuple[str, str]  # the head, such as "seed : int", and the description


def render_api_page() -> str:
    functions = {f"sievework.{name}": getattr(sievework, name) for name in sievework.__all__ if name.islower()}
    for owner in (Results, PatternResult, CriterionComparison, Network):
        methods = inspect.getmembers(owner, inspect.isfunction)
        functions |= {
            f"{owner.__name__}.{name}": method
            for name, method in methods
            if "Returns\n" in (method.__doc__ or "") or "Parameters\n" in (method.__doc__ or "")
        }
    functions |= {
        "sievework.cleaning.api.prepare": prepare,
        "sievework.reading.api.open_source": open_source,
        "Reader.read": Reader.read,
    }
    first_callers: dict[_Entry, str] = {}
    sections = [_render_function(name, function, first_callers) for name, function in functions.items()]
    return _INTRODUCTION + "".join(sections)


def _render_function(name: str, function: Callable[..., Any], first_callers: dict[_Entry, str]) -> str:
    summary, *sections = re.split(r"^(\w+)\n-+\n", inspect.getdoc(function) or "", flags=re.MULTILINE)
    parts = [f"## `{name}`", f"```text\n{_format_signature(function)}\n```", summary.strip()]
    for title, text in zip(sections[::2], sections[1::2], strict=True):
        entries = [(head, " ".join(description.split())) for head, description in _ENTRY.findall(text)]
        if title == "Parameters":
            parts += _render_parameters(name, entries, first_callers)
        elif title == "Examples":
            parts.append(f"```pycon\n{text.strip().replace('  # doctest: +SKIP', '')}\n```")
        else:
            parts += [f"**{title}** `{head}`. {description}" for head, description in entries]
    return "\n" + "\n\n".join(parts) + "\n"


def _render_parameters(name: str, entries: list[_Entry], first_callers: dict[_Entry, str]) -> list[str]:
    """A table of the entries that are not yet in `first_callers`, which gains them, and references for the others."""
    rows = []
    shared_parameters: dict[str, list[str]] = {}
    for head, description in entries:
        parameter, _, type_name = head.partition(" : ")
        first_caller = first_callers.setdefault((head, description), name)
        if first_caller == name:
            rows.append(f"| `{parameter}` | {type_name} | {description} |")
        else:
            shared_parameters.setdefault(first_caller, []).append(f"`{parameter}`")
    tables = ["\n".join(["| Parameter | Type | Meaning |", "|---|---|---|", *rows])] if rows else []
    return tables + [f"As for `{caller}`: {', '.join(names)}." for caller, names in shared_parameters.items()]


def _format_signature(function: Callable[..., Any]) -> str:
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return textwrap.fill(f"{function.__name__}{inspect.Signature(parameters)}", 110, subsequent_indent="    ")


if __name__ == "__main__":
    print(render_api_page(), end="")
