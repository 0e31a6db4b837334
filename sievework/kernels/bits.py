"""Bit counting for kernels, one instruction each. The result has the type of the argument."""

from typing import Any

from numba import extending
from numba.core import cgutils

# numba's annotations count the typing context among an intrinsic's arguments.
intrinsic: Any = extending.intrinsic


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@intrinsic
def count_trailing_zeros(_: Any, word: Any) -> Any:
    """The position of the lowest set bit, or the width of `word` if it has none."""
    return word(word), lambda context, builder, signature, values: builder.cttz(values[0], cgutils.false_bit)
