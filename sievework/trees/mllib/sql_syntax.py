"""Literals, lookups and aliases in Spark SQL."""

import re
from collections.abc import Mapping


def quote_literal(text: str) -> str:
    """Escape all but letters, digits and spaces, since Spark expands ${...} and __THIS__ even inside quotes."""
    return "'" + re.sub("[^A-Za-z0-9 ]", lambda match: f"\\U{ord(match[0]):08x}", text) + "'"


def build_lookup_sql(values: Mapping[str, object], key: str) -> str:
    """The keys and values of `values` are SQL literals."""
    entries = ", ".join(f"{literal}, {value}" for literal, value in values.items())
    return f"try_element_at(map({entries}), {key})"


class Aliases:
    """The temporary columns of one SELECT. Each is computed once, and later expressions may read it."""

    def __init__(self) -> None:
        self._expressions: dict[str, str] = {}

    def add(self, expression: str) -> str:
        """The name of a new column that holds `expression`."""
        name = f"tree_temporary_{len(self._expressions)}"
        self._expressions[name] = expression
        return name

    def build_select_sql(self, outputs: Mapping[str, str], table: str) -> str:
        """The columns of `table`, and `outputs` by name."""
        columns = ", ".join(f"{expression} AS {name}" for name, expression in {**self._expressions, **outputs}.items())
        select = f"SELECT *, {columns} FROM {table}"
        return f"SELECT * EXCEPT ({', '.join(self._expressions)}) FROM ({select})" if self._expressions else select
