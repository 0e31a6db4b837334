"""`parse_numbers` in Spark SQL, from the same patterns."""

from sievework.cleaning.parsing import numbers
from sievework.cleaning.parsing.parsers import ColumnParser
from sievework.trees.mllib.sql_syntax import Aliases, build_lookup_sql, quote_literal
from sievework.utils.value_syntax import (
    FULL_WIDTH_FORMS,
    OTHER_MARK,
    SPACES,
    DecimalMark,
    build_digits_pattern,
    fold_width,
)

_FULL_WIDTH = "".join(map(chr, FULL_WIDTH_FORMS))
_PARTS = quote_literal(numbers.NUMBER_PARTS.replace("(?P<", "(?<"))  # Java's syntax for a named group


def build_parsed_number_sql(text: str, parser: ColumnParser, aliases: Aliases) -> str:
    """The number that the string expression `text` holds, or null."""
    folded = aliases.add(f"translate({text}, {quote_literal(_FULL_WIDTH)}, {quote_literal(fold_width(_FULL_WIDTH))})")
    stripped = aliases.add(_build_stripped_sql(folded, parser))
    digits = aliases.add(f"regexp_replace({stripped}, {_PARTS}, {quote_literal('$1$3')})")
    factor = aliases.add(_build_factor_sql(stripped, parser))
    conversions = (_build_digits_sql(digits, mark) for mark in (parser.decimal, OTHER_MARK[parser.decimal]))
    number = aliases.add(f"coalesce({', '.join(conversions)}) * {factor}")
    above, below = (quote_literal(f"^{pattern}") for pattern in (numbers.ABOVE_LIMIT, numbers.BELOW_LIMIT))
    direction = aliases.add(f"int({folded} RLIKE {above}) - int({folded} RLIKE {below})")
    exponent = f"floor(log10(if({number} = 0, 1, abs({number})))) + 1 - {numbers.LIMIT_DIGITS}"
    formatted = f"format_string('%.{numbers.SCALED_DIGITS}g', {number} + {direction} * pow(10, {exponent}))"
    return aliases.add(f"if({factor} = 1 AND {direction} = 0, {number}, try_cast({formatted} AS DOUBLE))")


def _build_stripped_sql(text: str, parser: ColumnParser) -> str:
    """`text` without its markers, prefix and parentheses."""
    prefix_rewrites = numbers.list_prefix_rewrites(parser.prefix)
    rewrites = (*numbers.MARKER_REWRITES, *numbers.SIGN_REWRITES, *prefix_rewrites, numbers.ACCOUNTING_REWRITE)
    for pattern, replacement in rewrites:
        java_replacement = replacement.replace("\\", "$")
        text = f"regexp_replace({text}, {quote_literal(pattern)}, {quote_literal(java_replacement)})"
    return text


def _build_factor_sql(stripped: str, parser: ColumnParser) -> str:
    """The factor of the unit before or after the digits, or null for an unknown unit."""
    affixes = (f"btrim(regexp_extract({stripped}, {_PARTS}, {group}), {quote_literal(SPACES)})" for group in (2, 4))
    factors = numbers.normalize_units(parser.unit_factors)
    literals = {quote_literal(unit): f"{factor!r}D" for unit, factor in factors.items()}
    return build_lookup_sql(literals, f"concat({', '.join(affixes)})")


def _build_digits_sql(digits: str, mark: DecimalMark) -> str:
    """`digits` as a number with this decimal mark, or null."""
    pattern = quote_literal(f"^[+-]?{build_digits_pattern(mark)}$")
    literal = f"replace(regexp_replace({digits}, '[^0-9{mark}eE+-]', ''), ',', '.')"
    return f"if({digits} RLIKE {pattern}, try_cast({literal} AS DOUBLE), NULL)"
