"""Numbers and users' names within a sentence."""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import islice


def format_count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


def format_percent(fraction: float) -> str:
    """Never 0% or 100% for a share that is neither."""
    if 0 < fraction < 0.0005:
        return "< 0.1%"
    return "> 99.9%" if 0.9995 <= fraction < 1 else f"{fraction:.1%}"


def create_rate_formatter(rates: Sequence[float], overall_rate: float) -> Callable[[float], str]:
    """With enough digits to distinguish every rate from the overall one, from 0% and from 100%."""
    gap = min(filter(None, (abs(rate - other) for rate in (*rates, overall_rate) for other in (0, 1, overall_rate))))
    decimals = max(1, -math.floor(math.log10(100 * gap)))
    return lambda value: f"{value:.{decimals}%}"


def create_mean_formatter(means: Sequence[float], overall_mean: float) -> Callable[[float], str]:
    """With at least three digits of the largest mean, and two of every difference from the overall one."""
    magnitude = max(map(abs, (*means, overall_mean))) or 1.0
    gap = min(filter(None, (magnitude / 10, *(abs(mean - overall_mean) for mean in means))))
    decimals = 1 - math.floor(math.log10(gap))
    if not 1e-4 <= magnitude < 1e15:
        return lambda value: f"{value:.{math.floor(math.log10(magnitude)) + decimals}e}"
    return lambda value: f"{value:,.{max(decimals, 0)}f}"


def format_list(words: Sequence[str], limit: int = 6, separator: str = ", ") -> str:
    return separator.join(words[:limit]) + (f" and {len(words) - limit:,} more" if len(words) > limit else "")


def truncate_text(text: str, limit: int = 80) -> str:
    """Text from a file, made short and safe to print."""
    parts = "".join(character if character.isprintable() else " " for character in text[:limit])
    return parts if len(text) <= limit else f"{parts}…"


def format_names(names: Sequence[str], limit: int = 30) -> str:
    """Names from a file, among which the user is to choose."""
    return format_list([truncate_text(name) for name in names], limit)


def quote_examples(examples: Collection[str], limit: int = 3) -> str:
    """In quotes and with escapes, so that blanks and invisible characters show."""
    parts = (repr(text if len(text) <= 40 else f"{text[:40]}…") for text in islice(examples, limit))
    return ", ".join(parts) + (", …" if len(examples) > limit else "")
