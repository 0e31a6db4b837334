"""Numbers and text as the pages show them. Each function is a filter and a global of the templates."""

import math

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
