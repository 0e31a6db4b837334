"""Missing-value markers, and spelling variants of one category."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping

from sievework.cleaning.parsing.value_counts import select_most_frequent
from sievework.reading.schema import SourceColumn
from sievework.settings.cleaning import CleaningSettings
from sievework.utils.formatting import quote_examples
from sievework.utils.value_syntax import MISSING_MARKERS, fold_width, get_case_pattern, select_default_markers

CASE_INSENSITIVE_CODES = {"y", "n", "t", "f", "m", "no", "ok"}
DOTTED_CODE = re.compile(r"\d+\.\d*[1-9]0+")  # with 250.10 among the categories, 250.00 is not 250.0
INTEGER_PATTERN = re.compile(r"\+?(-?\d+)(?:\.0*|,00?)?")


def select_missing_markers(
    column: SourceColumn, values: Collection[str], settings: CleaningSettings
) -> tuple[str, ...]:
    """The lower-case markers of `column`, whose distinct values include `values`. A setting overrules the source."""
    override = settings.get_overrides(column.name).missing
    if override is not None or settings.missing != MISSING_MARKERS:
        return tuple(marker.lower() for marker in (settings.missing if override is None else override))
    declared = {category.lower() for category in column.categories}
    markers = select_default_markers(values) if column.has_missing_markers else ()
    return tuple(marker for marker in markers if marker not in declared) if declared else markers


def find_variants(column: SourceColumn, counts: Mapping[str, int], settings: CleaningSettings) -> dict[str, str]:
    """Map each variant in `column` to its canonical spelling. A declared value, or the only spelling, is unchanged."""
    name, declared = column.name, {*column.categories, *column.value_names}
    override = settings.get_overrides(name).merge_spellings
    if not settings.is_merging_spellings(name):
        return {}
    groups = _group_spellings(counts, fold_case=True)
    if override is None and _is_case_sensitive(groups, counts):
        groups = _group_spellings(counts, fold_case=False)
    variants = {}
    has_dotted_codes = bool(groups) and any(map(DOTTED_CODE.fullmatch, counts))
    for key, spellings in groups.items():
        if has_dotted_codes and INTEGER_PATTERN.fullmatch(key):
            continue
        candidates = [spelling for spelling in spellings if spelling in declared]
        regular = [spelling for spelling in spellings if len(spelling) == len(key) and fold_width(spelling) == spelling]
        candidates = candidates or regular or spellings
        [canonical] = select_most_frequent({spelling: counts[spelling] for spelling in candidates}, 1)
        variants.update(
            {spelling: canonical for spelling in spellings if spelling != canonical and spelling not in declared}
        )
    return dict(sorted(variants.items()))


def merge_variant_counts(counts: Mapping[str, int], variants: Mapping[str, str]) -> dict[str, int]:
    totals: dict[str, int] = defaultdict(int)
    for value, count in counts.items():
        totals[variants.get(value, value)] += count
    return dict(totals)


def describe_variants(variants: Mapping[str, str]) -> list[str]:
    pairs = [f"{quote_examples([variant])} as {quote_examples([variants[variant]])}" for variant in list(variants)[:3]]
    suffix = f", and {len(variants) - 3:,} more variants likewise" if len(variants) > 3 else ""
    return [f"Read {', '.join(pairs)}{suffix}."] if variants else []


def normalize_spelling(value: str) -> str:
    """The form that all spellings of a category share, apart from case."""
    key = " ".join(unicodedata.normalize("NFC", fold_width(value)).split())
    integer_match = INTEGER_PATTERN.fullmatch(key)
    return integer_match[1] if integer_match else key.removesuffix(".") or key


def _group_spellings(values: Collection[str], *, fold_case: bool) -> dict[str, list[str]]:
    """The groups of two or more `values` that have the same normalized form, keyed by that form."""
    groups = defaultdict(list)
    for value in values:
        key = normalize_spelling(value)
        groups[key.casefold() if fold_case else key].append(value)
    return {key: spellings for key, spellings in groups.items() if len(spellings) > 1}


def _is_case_sensitive(groups: Mapping[str, list[str]], counts: Mapping[str, int]) -> bool:
    """Whether the values that differ in case are short and all frequent, as the genotypes aa, Aa and AA are."""
    mixed_case = {key: group for key, group in groups.items() if len(set(map(get_case_pattern, group))) > 1}
    if mixed_case.keys() <= CASE_INSENSITIVE_CODES or any(len(key) > 2 for key in mixed_case):
        return False
    group_counts = [[counts[spelling] for spelling in group] for group in mixed_case.values()]
    return sum(map(sum, group_counts)) >= 1.25 * sum(map(max, group_counts))
