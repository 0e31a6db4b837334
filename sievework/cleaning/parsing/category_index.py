"""Maps new spellings of a category to the one that the analyzed data had."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction

from sievework.cleaning.parsing.normalization import normalize_spelling
from sievework.errors import InputError
from sievework.utils.formatting import format_names
from sievework.utils.value_syntax import FALSE_WORDS, TRUE_WORDS

type Fold = Callable[[str], str]

_BOOLEANS = {"true": "1", "false": "0"}
_BOOLEANS_BY_WORD = dict.fromkeys(TRUE_WORDS, "true") | dict.fromkeys(FALSE_WORDS, "false")
_NUMBER = re.compile(r"-?\d{1,30}(\.\d{1,30})?(e[+-]?\d{1,2})?")


class CategoryIndex:
    """`known` maps each spelling in the analyzed data to its category."""

    def __init__(self, known: Mapping[str, str]) -> None:
        self._known = known
        self._indexes: dict[Fold, dict[str, set[str]]] = {}

    def find_category(self, value: str, folds: Iterable[Fold]) -> str | None:
        """`folds` are tried in order on an unknown `value`. None if it has no counterpart, or several."""
        if value in self._known:
            return self._known[value]
        for fold in folds:
            if candidates := self._get_index(fold).get(fold(value)):
                return next(iter(candidates)) if len(candidates) == 1 else None
        return None

    def _get_index(self, fold: Fold) -> dict[str, set[str]]:
        if fold not in self._indexes:
            index: dict[str, set[str]] = {}
            for spelling, category in self._known.items():
                index.setdefault(fold(spelling), set()).add(category)
            self._indexes[fold] = index
        return self._indexes[fold]


def resolve_setting_value(key: str, value: str, names: Sequence[str]) -> str:
    """The one of `names` that the setting `key` spells. True is 1 and 1.0."""
    match = CategoryIndex({name: name for name in names}).find_category(value, [fold_spelling, fold_number])
    if match is None:
        raise InputError(f"{key} must be one of {format_names(names)}, but it is {value!r}.")
    return match


def fold_spelling(value: str) -> str:
    return normalize_spelling(value).casefold()


def fold_integer(value: str) -> str:
    """Equal for 02139 and 2139, and for True and 1, as after an export. The versions 3.10 and 3.1 stay distinct."""
    key = fold_spelling(value)
    return key.lstrip("0") or "0" if key.isdecimal() else _BOOLEANS.get(key, key)


def fold_number(value: str) -> str:
    """For values of a numeric type, which has no trailing zeros and may be written with an exponent."""
    number = parse_code(value)
    return fold_spelling(value) if number is None else str(number)


def fold_boolean(value: str) -> str:
    """For values of a boolean type, which readers such as DuckDB's also make of yes and no, or of t and f."""
    key = fold_spelling(value)
    return _BOOLEANS_BY_WORD.get(key, key)


def parse_code(value: str) -> Fraction | None:
    """The number that a category is in a numeric or boolean column, or None."""
    key = fold_integer(value)
    return Fraction(key) if _NUMBER.fullmatch(key) else None
