"""Spark SQL that converts a user's column to the tree's input, as cleaning converted the analyzed one.

Spark rejects a cast that is invalid for a column's type even in a branch that is never taken, so most casts start from
the value's text.
"""

import re
from collections.abc import Mapping

from sievework.cleaning.inference.cleaning_plan import ColumnDecision
from sievework.cleaning.parsing.calendar import CATEGORY_NAMES, CalendarPart
from sievework.cleaning.parsing.category_index import fold_number, parse_code
from sievework.cleaning.parsing.dates import EPOCH_FORMATS, FORMATS_BY_DIGITS, MAX_SECONDS, SECONDS_PER_DAY
from sievework.cleaning.parsing.parsers import ColumnParser, parse_sentinels
from sievework.trees.binning import MAX_FLOAT, BinnedColumn, CategoricalColumn
from sievework.trees.mllib.number_sql import build_parsed_number_sql
from sievework.trees.mllib.sql_syntax import Aliases, build_lookup_sql, quote_literal
from sievework.utils.value_syntax import MISSING_MARKERS

_EPOCH = "TIMESTAMP_NTZ'1970-01-01 00:00:00'"
_ZONE_SUFFIX = r":\d\d(\.\d+)?\s*([A-Za-z]|[+-]\d)"
_CLOCK = r"^(\d+):(\d\d(?:\.\d+)?)(?::(\d\d(?:\.\d+)?))?$"
# For the items of baskets, which have no decision of their own, and the names of weekdays and months.
_DEFAULT_DECISION = ColumnDecision(
    name="", index=0, parser=ColumnParser(type="category", missing_markers=MISSING_MARKERS)
)


def build_input_sql(column: BinnedColumn, decisions: Mapping[str, ColumnDecision], aliases: Aliases) -> str:
    feature = column.feature
    decision = decisions.get(feature.source or feature.name, _DEFAULT_DECISION)
    quoted = (feature.source or feature.name).replace("`", "``")
    source = f"IDENTIFIER({quote_literal(f'`{quoted}`')})"
    if decision.parser.type in ("date", "timestamp"):
        source = _build_date_sql(source, decision.parser)
    if feature.source and (part := decisions[feature.name].parser.calendar_part):
        source = _build_calendar_sql(source, part, decision.parser)
        decision = _DEFAULT_DECISION
    if isinstance(column, CategoricalColumn):
        return _build_categorical_sql(column, source, decision)
    if feature.unit == "timestamp":
        number = _build_seconds_sql(source)
    elif feature.unit == "date":
        number = _build_days_sql(source)
    else:
        number = source if feature.source else build_number_sql(source, decision.parser, aliases)
    # The comparison fails for null, NaN and infinity, which all count as missing.
    return f"if(abs(double({number})) <= {MAX_FLOAT}D, double({number}), double('{column.missing_value}'))"


def build_number_sql(source: str, parser: ColumnParser, aliases: Aliases) -> str:
    """From its text, a FLOAT is 0.7 and not 0.699999988. Strings are parsed, unless training had only literals."""
    text = f"trim(string({source}))"
    number = f"try_cast({text} AS DOUBLE)"
    if not parser.try_fast_path:
        parsed = build_parsed_number_sql(_mask_placeholders(text, text, parser), parser, aliases)
        number = f"if(typeof({source}) = 'string', {parsed}, {number})"
    number = _mask_sentinels(number, parser)
    seconds = f"double(CAST(try_cast({text} AS INTERVAL DAY TO SECOND) AS DECIMAL(20, 6)))"
    if parser.seconds_per_unit:
        seconds = f"coalesce({_build_clock_sql(text, parser)}, {seconds}) / {parser.seconds_per_unit}"
    return f"coalesce({number}, {_build_boolean_sql(text)}, {seconds})"


def _mask_sentinels(number: str, parser: ColumnParser) -> str:
    sentinels = ", ".join(f"double('{sentinel}')" for sentinel in parse_sentinels(parser.missing_markers))
    return f"if({number} IN ({sentinels}), NULL, {number})" if sentinels else number


def _build_date_sql(source: str, parser: ColumnParser) -> str:
    """`source` with null for a placeholder such as 9999-12-31. If dates were numbers, it becomes ISO 8601 text."""
    text = f"trim(string({source}))"
    if parser.date_format in (*EPOCH_FORMATS, *FORMATS_BY_DIGITS.values()):
        number = f"try_cast(translate({text}, ',', '.') AS DOUBLE)"
        converted = _build_number_date_sql(_mask_sentinels(number, parser), parser.date_format)
        with_offset = f"date_format(try_cast({source} AS TIMESTAMP), 'yyyy-MM-dd HH:mm:ssXXX')"
        source = f"if(typeof({source}) = 'timestamp', {with_offset}, if({number} IS NULL, {text}, {converted}))"
    return _mask_placeholders(source, text, parser)


def _mask_placeholders(value: str, text: str, parser: ColumnParser) -> str:
    """`value`, or null if `text` is a missing marker. Those without a digit are unparsable anyway."""
    placeholders = ", ".join(quote_literal(marker) for marker in parser.missing_markers if re.search(r"\d", marker))
    return f"if(lower({text}) IN ({placeholders}), NULL, {value})" if placeholders else value


def _build_number_date_sql(number: str, date_format: str) -> str:
    if date_format in EPOCH_FORMATS:
        unit_seconds, epoch = EPOCH_FORMATS[date_format]
        seconds = f"rint(({number} - {epoch}) * {unit_seconds}D)"
        timestamp = f"timestampadd(SECOND, bigint({seconds}), {_EPOCH})"
        return f"if({number} >= 0 AND {seconds} < {MAX_SECONDS}, string({timestamp}), NULL)"
    digit_count = next(count for count, value in FORMATS_BY_DIGITS.items() if value == date_format)
    digits = f"string(try_cast({number} AS BIGINT))"
    padded = f"concat({digits}, '{'01000000'[digit_count - 6 :]}')"  # the first day of a month, and midnight
    timestamp = f"regexp_replace({padded}, '(....)(..)(..)(..)(..)(..)', '$1-$2-$3 $4:$5:$6')"
    return f"if(length({digits}) = {digit_count}, {timestamp}, NULL)"


def _build_clock_sql(text: str, parser: ColumnParser) -> str:
    """The seconds of 08:15 or 26:10:05."""
    first, second, third = (
        f"try_cast(regexp_extract({text}, {quote_literal(_CLOCK)}, {group}) AS DOUBLE)" for group in (1, 2, 3)
    )
    seconds = f"({first} * 3600 + {second} * 60)"
    return f"coalesce({seconds} + {third}, {seconds} / {60 if parser.short_clock == 'm:ss' else 1})"


def _build_boolean_sql(text: str) -> str:
    return build_lookup_sql({"'false'": 0, "'true'": 1}, f"lower({text})")


def _build_seconds_sql(source: str) -> str:
    """Seconds since 1970, whatever the session's time zone. A value without a zone is in UTC."""
    naive = f"timestampdiff(SECOND, {_EPOCH}, try_cast(string({source}) AS TIMESTAMP_NTZ))"
    return f"if({_build_has_zone_sql(source)}, unix_seconds(try_cast({source} AS TIMESTAMP)), {naive})"


def _build_has_zone_sql(source: str) -> str:
    return f"typeof({source}) = 'timestamp' OR string({source}) RLIKE {quote_literal(_ZONE_SUFFIX)}"


def _build_days_sql(source: str) -> str:
    """A date that is stored as a TIMESTAMP is midnight either in UTC or in the session's time zone."""
    seconds = _build_seconds_sql(source)
    local_days = f"unix_date(try_cast(string({source}) AS DATE))"
    return f"if({seconds} % {SECONDS_PER_DAY} = 0, {seconds} DIV {SECONDS_PER_DAY}, {local_days})"


def _build_calendar_sql(source: str, part: CalendarPart, parser: ColumnParser) -> str:
    """The hour, or the name of the weekday or month, by the wall clock. `parser` is that of the date column."""
    wall_clock = f"try_cast(string({source}) AS TIMESTAMP_NTZ)"
    if parser.type == "date" and not parser.time_zone:
        wall_clock = f"date_from_unix_date(int({_build_days_sql(source)}))"
    elif parser.time_zone:
        in_utc = f"timestampadd(SECOND, unix_seconds(try_cast({source} AS TIMESTAMP)), {_EPOCH})"
        converted = f"convert_timezone('UTC', {quote_literal(parser.time_zone)}, {in_utc})"
        wall_clock = f"if({_build_has_zone_sql(source)}, {converted}, {wall_clock})"
    if part == "hour":
        return f"hour({wall_clock})"
    names = ", ".join(map(quote_literal, CATEGORY_NAMES[part]))
    date = f"date({wall_clock})"
    return f"get(array({names}), {f'weekday({date})' if part == 'weekday' else f'month({date}) - 1'})"


def _build_categorical_sql(column: CategoricalColumn, source: str, decision: ColumnDecision) -> str:
    """Match the value exactly; or else ignoring case, whitespace and a trailing ".0"; or else as a number."""
    *codes, missing, unknown = column.codes.tolist()
    state_codes = dict(zip(column.feature.states, codes, strict=True))
    exact_codes = {raw: state_codes[state] for raw, state in decision.replacements.items() if state in state_codes}
    state_keys = set(map(fold_number, state_codes))
    exact_codes |= {rare: codes[-1] for rare in column.feature.rare_categories if fold_number(rare) in state_keys}
    exact_codes |= state_codes
    normalized_codes = dict.fromkeys(("", *decision.parser.missing_markers), missing)
    numeric_codes: dict[float, set[int]] = {}
    for spelling, code in exact_codes.items():
        normalized_codes[re.sub(r"\.0+$", "", " ".join(spelling.lower().split()))] = code
        if (number := parse_code(spelling)) is not None and abs(number) < 2**53:
            numeric_codes.setdefault(float(number), set()).add(code)

    text = f"string({source})"
    normalized = rf"regexp_replace(trim(regexp_replace(lower(coalesce({text}, '')), '\\s+', ' ')), '[.]0+$', '')"
    lookups = [
        build_lookup_sql({quote_literal(spelling): code for spelling, code in spellings.items()}, key)
        for spellings, key in ((exact_codes, text), (normalized_codes, normalized))
    ]
    if unambiguous := {f"{number!r}D": min(group) for number, group in numeric_codes.items() if len(group) == 1}:
        is_code = f"typeof({source}) != 'string' OR {normalized} RLIKE '^[0-9]+$'"  # as text, 3.1 is not 3.10
        key = f"coalesce({_build_boolean_sql(normalized)}, if({is_code}, try_cast({text} AS DOUBLE), NULL))"
        lookups.append(build_lookup_sql(unambiguous, key))
    return f"double(coalesce({', '.join(lookups)}, {unknown}))"
