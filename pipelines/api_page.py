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
"""
_ENTRY = re.compile(r"^(\S.*)\n((?:    .*\n?)+)", re.MULTILINE)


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
    return _INTRODUCTION + "".join(_render_function(name, function) for name, function in functions.items())


def _render_function(name: str, function: Callable[..., Any]) -> str:
    summary, *sections = re.split(r"^(\w+)\n-+\n", inspect.getdoc(function) or "", flags=re.MULTILINE)
    parts = [f"## `{name}`", f"```text\n{_format_signature(function)}\n```", summary.strip()]
    for title, text in zip(sections[::2], sections[1::2], strict=True):
        entries = [(head, " ".join(description.split())) for head, description in _ENTRY.findall(text)]
        if title == "Parameters":
            rows = (
                f"| `{head.partition(' : ')[0]}` | {head.partition(' : ')[2]} | {description} |"
                for head, description in entries
            )
            parts.append("\n".join(["| Parameter | Type | Meaning |", "|---|---|---|", *rows]))
        elif title == "Examples":
            parts.append(f"```pycon\n{text.strip().replace('  # doctest: +SKIP', '')}\n```")
        else:
            parts += [f"**{title}** `{head}`. {description}" for head, description in entries]
    return "\n" + "\n\n".join(parts) + "\n"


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
