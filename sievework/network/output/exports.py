"""A network as DOT and as BIF text."""

import json
import re
import unicodedata
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from sievework.network.graph.families import get_parents
from sievework.network.variables import NetworkVariables

BIF_KEYWORDS = {"network", "variable", "probability", "property", "type", "discrete", "default", "table"}
SYMBOL_NAMES = {"<=": "le", ">=": "ge", "<": "lt", ">": "gt", "≤": "le", "≥": "ge", "+": "plus", "∞": "inf"}


def to_dot(variables: NetworkVariables, arcs: Sequence[dict[str, Any]]) -> str:
    """An arc whose direction the data does not determine has no arrowhead."""
    lines = ["digraph network {", "  node [shape=box, style=rounded];"]
    for name in variables.names:
        # Graphviz reads "&lt;" in a label as "<", so a name with an ampersand needs an escaped label.
        attributes = [f"label={_quote_string(name.replace('&', '&amp;'))}"] * ("&" in name)
        attributes += ["penwidth=3"] * (name == variables.label)
        lines.append(f"  {_quote_string(name)}{_format_attributes(attributes)};")
    for arc in arcs:
        attributes = [] if arc["directed"] or arc["required"] else ["dir=none"]
        lines.append(
            f"  {_quote_string(arc['parent'])} -> {_quote_string(arc['child'])}{_format_attributes(attributes)};"
        )
    return "\n".join([*lines, "}", ""])


def _quote_string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "\\r") + '"'


def _format_attributes(attributes: list[str]) -> str:
    return f" [{', '.join(attributes)}]" if attributes else ""


def to_bif(variables: NetworkVariables, families: np.ndarray, probabilities: Sequence[np.ndarray]) -> str:
    """A comment in each variable's block gives its name and states as the user wrote them, in JSON."""
    names = to_bif_identifiers(variables.names)
    states = [to_bif_identifiers(state_names, is_state=True) for state_names in variables.states]
    lines = ["network sievework {", "}"]
    for variable, name in enumerate(names):
        original = {"name": variables.names[variable], "states": variables.states[variable]}
        declaration = f"  type discrete [ {len(states[variable])} ] {{ {', '.join(states[variable])} }};"
        lines += [f"variable {name} {{", f"  // {json.dumps(original, ensure_ascii=False)}", declaration, "}"]
    for child, table in enumerate(probabilities):
        parents = get_parents(families[child])[::-1]  # the last varies slowest
        condition = " | " + ", ".join(names[parent] for parent in parents) if parents else ""
        lines.append(f"probability ( {names[child]}{condition} ) {{")
        for configuration, row in zip(product(*(states[parent] for parent in parents)), table.tolist(), strict=True):
            prefix = f"({', '.join(configuration)})" if parents else "table"
            lines.append(f"  {prefix} {', '.join(f'{probability:.10g}' for probability in row)};")
        lines.append("}")
    return "\n".join([*lines, ""])


def to_bif_identifiers(strings: Sequence[str], *, is_state: bool = False) -> list[str]:
    """Distinct identifiers that both pgmpy and pyAgrum accept. A valid identifier is unchanged.

    For states, an integer is valid too. Variable names must differ in more than case, which pgmpy ignores.
    """
    fold = str if is_state else str.lower
    identifiers = [text if is_state and re.fullmatch("-?[0-9]+", text) else _to_identifier(text) for text in strings]
    used: set[str] = set()
    for index in sorted(range(len(strings)), key=lambda index: identifiers[index] != strings[index]):
        base, suffix = identifiers[index], 1
        while fold(identifiers[index]) in used:
            suffix += 1
            identifiers[index] = f"{base}_{suffix}"
        used.add(fold(identifiers[index]))
    return identifiers


def _to_identifier(text: str) -> str:
    if not re.fullmatch("[A-Za-z0-9_.-]+", text):
        text = re.sub("|".join(map(re.escape, SYMBOL_NAMES)), lambda symbol: f" {SYMBOL_NAMES[symbol[0]]} ", text)
        text = "".join(map(_to_ascii, unicodedata.normalize("NFKD", text)))
        text = "_".join(re.findall("[A-Za-z0-9_.-]+", text))
    return text if re.match("[A-Za-z_]", text) and text.lower() not in BIF_KEYWORDS else f"_{text}"


def _to_ascii(character: str) -> str:
    if character.isascii():
        return character
    return "" if unicodedata.combining(character) else f"u{ord(character):04x}"
