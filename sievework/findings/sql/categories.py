"""Tests of a raw column's categories in SQL, with the spellings and missing markers of `match_findings`."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from sqlglot import exp

from sievework.cleaning.parsing.category_index import parse_code
from sievework.findings.matching.columns import MatchedColumn
from sievework.findings.sql.dialects import Dialect, build_number, cast_to_text, replace_null

_SPACE = "[\\s\u00a0\u3000]"  # \s is ASCII in most engines
_FOLDED = rf"{_SPACE}+|\.{_SPACE}*$"
_TRIMMED = f"^{_SPACE}+|{_SPACE}+$"
_MAX_EXACT_CODE = 2**53


@dataclass(frozen=True)
class RawCategories:
    column: MatchedColumn
    dialect: Dialect
    value: exp.Expr  # the column, or an element of it

    def build_membership(self, categories: Collection[str]) -> exp.Expr:
        spellings = [spelling for spelling, category in self._categories.items() if category in categories]
        matches = self._match_spellings(spellings, self._is_folded)
        if codes := [self._codes[category] for category in categories if category in self._codes]:
            # A typed number has no spelling of its own: 02139 may be 2139, 2139.0 or 2.139E3.
            number = self.dialect.try_cast(cast_to_text(self.value), exp.DType.DOUBLE)
            return matches.or_(replace_null(build_equality(number, map(build_number, codes))))
        return matches

    def build_presence(self) -> exp.Expr:
        """NULL for a null."""
        return self._match_spellings(self._markers, self._is_folded, ignores_case=True).not_()

    @property
    def _markers(self) -> list[str]:
        return ["", *self.column.parser.missing_markers]

    @cached_property
    def _analyzed_spellings(self) -> dict[str, None]:
        return dict.fromkeys([*self.column.categories, *self.column.replacements])

    @cached_property
    def _categories(self) -> dict[str, str]:
        """By spelling: those of the analyzed data, and those of a typed boolean."""
        spellings = [*self._analyzed_spellings, "true", "false"]
        categories = self.column.parse_values(pa.array(spellings), is_typed=True)[0].to_pylist()
        known = set(self.column.categories)
        return {
            spelling: category for spelling, category in zip(spellings, categories, strict=True) if category in known
        }

    @cached_property
    def _codes(self) -> dict[str, float]:
        """By category: the number that it alone stands for."""
        codes = {
            (category, code)
            for spelling, category in self._categories.items()
            if spelling in self._analyzed_spellings and (code := parse_code(spelling)) is not None
        }
        counts = Counter(code for _, code in codes)
        return {
            category: float(code)
            for category, code in sorted(codes)
            if counts[code] == 1 and abs(code) < _MAX_EXACT_CODE
        }

    @cached_property
    def _is_folded(self) -> bool:
        """Whether case and white space can be ignored without confusing two categories, or one with a marker."""
        meanings = [*self._categories.items(), *((marker, None) for marker in self._markers)]
        keys = {(_normalize_text(spelling, True).lower(), category) for spelling, category in meanings}
        return self.column.merge_spellings and len(keys) == len(dict(keys))

    def _match_spellings(self, spellings: Iterable[str], is_folded: bool, ignores_case: bool = False) -> exp.Expr:
        text = self.dialect.replace_pattern(cast_to_text(self.value), _FOLDED if is_folded else _TRIMMED, " ")
        key = exp.Trim(this=text)
        literals = [_normalize_text(spelling, is_folded) for spelling in spellings]
        if not (is_folded or ignores_case):
            return build_equality(key, map(exp.convert, dict.fromkeys(literals)))
        # Beyond ASCII the engines' rules of case differ, so the engine converts both sides.
        lowered = (
            exp.convert(text.lower()) if text.isascii() else exp.Lower(this=exp.convert(text)) for text in literals
        )
        return build_equality(exp.Lower(this=key), dict.fromkeys(lowered))


def build_equality(value: exp.Expr, members: Iterable[exp.Expr]) -> exp.Expr:
    first, *others = members
    return value.isin(first, *others) if others else value.eq(first)


def _normalize_text(text: str, is_folded: bool) -> str:
    """What `_match_spellings` makes of a value in SQL."""
    return re.sub(_FOLDED if is_folded else _TRIMMED, " ", text, flags=re.ASCII).strip(" ")
