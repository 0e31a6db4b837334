"""Numbers and text as the pages show them. Each function is a filter and a global of the templates."""

import math

from sievework.utils.formatting import format_percent

_MAX_TEXT_LENGTH = 600


def format_integer(number: float) -> str:
    return f"{number:,.0f}"


def format_points(difference: float) -> str:
    return f"{100 * difference:+.2f}".replace("-", "−") if difference else "0"


def format_decimal(number: float) -> str:
    """Two decimals, or more where those would show nothing and fewer where they would not matter."""
    if math.isinf(number):
        text = "∞"
    elif abs(number) >= 100:
        text = format_integer(abs(number))
    else:
        text = f"{abs(number):#.2g}" if 0 < abs(number) < 0.1 else f"{abs(number):.2f}"
    return f"−{text}" if number < 0 else text


def format_mean(number: float, digit_count: int = 5) -> str:
    """With `digit_count` significant digits, but without rounding the integer part."""
    if 10 ** (digit_count - 1) <= abs(number) < 1e15:
        return format_integer(number).replace("-", "−")
    return f"{number:,.{digit_count}g}".replace("-", "−")


def format_share(fraction: float) -> str:
    return f"{fraction:.0%}" if 0.01 <= fraction <= 0.99 or fraction == 1 else format_percent(fraction)


def format_ratio(ratio: float) -> str:
    """With enough decimals to differ from 1."""
    decimal_count = -math.floor(math.log10(abs(ratio - 1) or 1))
    return f"{ratio:,.{0 if ratio >= 10 else min(max(decimal_count, 1), 6)}f}×"


def format_probability(value: float) -> str:
    """Near and under the smallest float, only a bound can be given."""
    return format_log10(math.log10(value)) if value >= 1e-300 else "< 1e−300"


def format_log10(logarithm: float) -> str:
    if logarithm >= -4:
        return f"{10**logarithm:.2g}"
    mantissa, carry = f"{10 ** (logarithm % 1):.1e}".split("e")
    return f"{mantissa}e−{-math.floor(logarithm) - int(carry)}"


def format_boolean(answer: bool) -> str:
    return "yes" if answer else "no"


def truncate_middle(text: object) -> str:
    """Cut in the middle, because an item's value and a sentence's figures come last."""
    text, half = str(text), _MAX_TEXT_LENGTH // 2
    return text if len(text) <= _MAX_TEXT_LENGTH else f"{text[:half]} […] {text[-half:]}"
