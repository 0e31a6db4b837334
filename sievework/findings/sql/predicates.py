"""Each finding as a predicate that selects the rows of `match_findings`. Users' text is only ever a tree's leaf."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from sqlglot import exp

from sievework.cleaning.parsing.calendar import CATEGORY_NAMES
from sievework.findings.conditions import ITEMS_COLUMN, Condition, Operator
from sievework.findings.matching.float32 import round_to_float32
from sievework.findings.matching.matcher import FindingMatcher
from sievework.findings.sql.categories import RawCategories, build_equality
from sievework.findings.sql.dialects import Dialect, build_column, build_number, cast_to_text, replace_null
from sievework.findings.sql.values import RawColumn

_NEGATIONS = (Operator.NOT_EQUAL, Operator.NOT_IN)
_MAX_FINITE_NUMBER = 1e308
_LIMITATION_COMMENT = "SQL cannot repeat the cleaning of this column: it must hold the values of clean_dataset"


@dataclass(frozen=True)
class SqlTranslator:
    matcher: FindingMatcher
    dialect: Dialect
    items_column: str | None = ITEMS_COLUMN  # None if baskets have a column for each item

    def list_predicates(self) -> list[str]:
        return [self.dialect.render(self._build_predicate(conditions)) for conditions in self.matcher.findings]

    def render_query(self, table_name: str) -> str:
        """Selects the table with a boolean column for each finding."""
        predicates = map(self._build_predicate, self.matcher.findings)
        columns = map(exp.alias_, predicates, self.matcher.output_names, strict=True)
        query = exp.select(exp.Star(), *columns).from_(exp.Table(this=exp.Identifier(this=table_name, quoted=True)))
        return f"{self.dialect.render(query, pretty=True)};\n"

    def list_warnings(self) -> list[str]:
        warnings = (
            f"SQL cannot repeat the cleaning of column {column.column.source_name!r}: {column.limitation}. The "
            "predicates need that column converted, as it is in the table clean_dataset."
            for column in self._columns.values()
            if column.limitation
        )
        return list(dict.fromkeys(warnings))  # a date and its calendar features give the same one

    @cached_property
    def _columns(self) -> dict[str, RawColumn]:
        return {column.name: RawColumn(column, self.dialect) for column in self.matcher.columns}

    def _build_predicate(self, conditions: Sequence[Condition]) -> exp.Expr:
        """It is never NULL, so its negation selects all other rows."""
        tests = []
        for name, group in groupby(conditions, attrgetter("column")):
            column_tests = self._build_tests(self._columns[name], list(group))
            if self._columns[name].limitation:
                column_tests[-1].add_comments([_LIMITATION_COMMENT])
            tests += column_tests
        return replace_null(exp.and_(*tests))

    def _build_tests(self, column: RawColumn, conditions: Sequence[Condition]) -> list[exp.Expr]:
        if self.matcher.kind == "baskets":
            return [self._build_item_test(column, condition) for condition in conditions]
        if column.parser.type == "category" and not column.is_temporal:
            categories = RawCategories(column.column, self.dialect, column.reference)
            return [_build_category_test(categories, condition) for condition in conditions]
        if column.is_temporal:
            return [self._build_time_test(column, condition) for condition in conditions]
        return _build_number_tests(column, conditions)

    def _build_item_test(self, column: RawColumn, condition: Condition) -> exp.Expr:
        if self.items_column is None:
            value = build_column(str(condition.value))
            count = self.dialect.try_cast(cast_to_text(value), exp.DType.DOUBLE)
            has_item = (count > 0).or_(_match_boolean(value, True))
        else:
            element = exp.to_identifier("basket_item")
            categories = RawCategories(column.column, self.dialect, exp.Column(this=element))
            is_item = exp.Lambda(
                this=categories.build_membership(condition.list_values()), expressions=[element], colon=True
            )
            has_item = exp.ArraySize(this=exp.ArrayFilter(this=build_column(self.items_column), expression=is_item)) > 0
        return has_item if condition.operator == Operator.CONTAINS else replace_null(has_item).not_()

    def _build_time_test(self, column: RawColumn, condition: Condition) -> exp.Expr:
        if condition.operator in (Operator.MISSING, Operator.NOT_MISSING):
            return _apply_presence(column.build_instant().is_(exp.null()).not_(), condition)
        if not (part := column.parser.calendar_part):
            return _compare_values(column.build_instant(), condition, [column.build_time_literal(str(condition.value))])
        field = self.dialect.weekday_field if part == "weekday" else part.upper()
        if part == "hour":
            numbers = list(map(float, condition.list_values()))
        else:
            names = CATEGORY_NAMES[part]
            offset = self.dialect.monday_number - 1 if part == "weekday" else 0
            numbers = sorted((names.index(name) + offset) % len(names) + 1 for name in condition.list_values())
        value = exp.Extract(this=exp.var(field), expression=column.build_wall_clock())
        return _compare_values(value, condition, list(map(build_number, numbers)))


def _build_category_test(categories: RawCategories, condition: Condition) -> exp.Expr:
    if condition.operator in (Operator.MISSING, Operator.NOT_MISSING):
        return _apply_presence(categories.build_presence(), condition)
    is_member = categories.build_membership(condition.list_values())
    return is_member.not_().and_(categories.build_presence()) if condition.operator in _NEGATIONS else is_member


def _build_number_tests(column: RawColumn, conditions: Sequence[Condition]) -> list[exp.Expr]:
    number = column.build_number()
    # NaN and infinity are missing values, but most engines order them.
    is_finite = exp.Abs(this=number) <= build_number(_MAX_FINITE_NUMBER)
    tests = []
    for condition in conditions:
        if condition.operator in (Operator.MISSING, Operator.NOT_MISSING):
            return [_apply_presence(is_finite, condition)]
        value = float(str(condition.value))
        test = _compare_values(number, condition, [build_number(value)])
        if condition.operator == Operator.EQUAL and column.column.is_binary:
            return [test.or_(_match_boolean(column.reference, bool(value)))]
        if value in column.column.float32_thresholds:
            rounded = build_number(round_to_float32(value))
            is_lower_bound = condition.operator == Operator.AT_LEAST
            test = test.or_(number.eq(rounded)) if is_lower_bound else test.and_(number.neq(rounded))
        tests.append(test)
    return tests if len(tests) > 1 else [*tests, is_finite]


def _compare_values(value: exp.Expr, condition: Condition, operands: Sequence[exp.Expr]) -> exp.Expr:
    if condition.operator == Operator.AT_LEAST:
        return value >= operands[0]
    if condition.operator == Operator.LESS_THAN:
        return value < operands[0]
    is_member = build_equality(value, operands)
    return is_member.not_() if condition.operator in _NEGATIONS else is_member


def _apply_presence(is_present: exp.Expr, condition: Condition) -> exp.Expr:
    return is_present if condition.operator == Operator.NOT_MISSING else replace_null(is_present).not_()


def _match_boolean(value: exp.Expr, expected: bool) -> exp.Expr:
    return exp.Lower(this=cast_to_text(value)).eq(str(expected).lower())
