"""What SQLGlot does not translate between the dialects, and the expressions that depend on it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from sievework.dataset import format_number
from sievework.errors import InputError

_MAX_DECIMAL_LENGTH = 15  # a longer literal without an exponent is a DECIMAL, which DuckDB may round to another double
_NUMBER = r"^\s*([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)\s*$"
_TIMESTAMP = r"^\s*(\d{4}-(0?[1-9]|1[0-2])-(0?[1-9]|[12]\d|3[01])([ T].*)?)$"


@dataclass(frozen=True)
class Dialect:
    name: str
    weekday_field: str = "ISODOW"
    monday_number: int = 1
    group_prefix: str = "\\"  # of a reference to a regular expression's group
    has_try_cast: bool = True
    casts_only_text: bool = False
    substitutes_variables: bool = False  # whether it expands ${NAME} even inside quotes
    date_add: type[exp.Func] = exp.DateAdd
    build_type_name: Callable[[exp.Expr], exp.Expr] = lambda value: exp.Typeof(this=value)

    def try_cast(self, value: exp.Expr, data_type: exp.DType) -> exp.Expr:
        """NULL if `value`, a column of any type or a text, is not a number or a timestamp."""
        if self.casts_only_text and isinstance(value, exp.Column):
            value = cast_to_text(value)
        if self.has_try_cast:
            return exp.TryCast(this=value, to=data_type.into_expr(), safe=True, requires_string=True)
        pattern = _NUMBER if data_type == exp.DType.DOUBLE else _TIMESTAMP
        return exp.cast(exp.Substring(this=value, start=exp.convert(pattern)), data_type)

    def replace_pattern(self, text: exp.Expr, pattern: str, replacement: str) -> exp.Expr:
        """`pattern` may use only what POSIX, RE2 and Java share. `replacement` refers to groups as Python does."""
        replacement = replacement.replace("\\", self.group_prefix)
        return exp.RegexpReplace(this=text, expression=exp.convert(pattern), replacement=exp.convert(replacement))

    def add_seconds(self, timestamp: exp.Expr, seconds: exp.Expr) -> exp.Expr:
        return self.date_add(this=timestamp, expression=exp.cast(seconds, exp.DType.BIGINT), unit=exp.var("SECOND"))

    def render(self, expression: exp.Expr, pretty: bool = False) -> str:
        if self.substitutes_variables:
            expression = expression.transform(_escape_variables)
        return expression.sql(self.name, pretty=pretty)


DIALECTS = (
    Dialect("duckdb"),
    Dialect(
        "postgres",
        has_try_cast=False,
        casts_only_text=True,
        build_type_name=lambda value: cast_to_text(exp.Anonymous(this="PG_TYPEOF", expressions=[value])),
    ),
    Dialect("spark", group_prefix="$", substitutes_variables=True),
    Dialect("bigquery", weekday_field="DAYOFWEEK", monday_number=2, date_add=exp.DatetimeAdd),
    Dialect(
        "snowflake",
        weekday_field="DAYOFWEEKISO",
        casts_only_text=True,
        build_type_name=lambda value: exp.Typeof(this=exp.cast(value, exp.DType.VARIANT)),
    ),
)


def get_dialect(name: str) -> Dialect:
    dialects = {dialect.name: dialect for dialect in DIALECTS}
    if name not in dialects:
        raise InputError(f"dialect must be one of {', '.join(dialects)}, but it is {name!r}.")
    return dialects[name]


def build_column(name: str) -> exp.Column:
    return exp.Column(this=exp.Identifier(this=name, quoted=True))


def build_number(number: float) -> exp.Expr:
    text = format_number(number)
    return exp.Literal.number(f"{text}e0" if len(text) > _MAX_DECIMAL_LENGTH and "e" not in text else text)


def cast_to_text(value: exp.Expr) -> exp.Expr:
    return exp.cast(value, exp.DType.TEXT)


def replace_null(test: exp.Expr) -> exp.Expr:
    return exp.Coalesce(this=test, expressions=[exp.false()])


def _escape_variables(node: exp.Expr) -> exp.Expr:
    if isinstance(node, exp.Identifier) and "${" in node.name:
        raise InputError(f"Spark SQL would expand the variable in the name {node.name!r}. Rename the column.")
    if not (node.is_string and "${" in node.name):
        return node
    return exp.Concat(expressions=[exp.convert(part) for part in re.split(r"(?<=\$)(?=\{)", node.name)])
