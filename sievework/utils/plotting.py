"""The look of every chart, and its SVG."""

import io
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from sievework.utils.process_state import isolate_process_state

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555", "#F0E442")

_CHARACTER_WIDTH = 0.0087  # inches for each point of the font size
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users' names may hold dollar signs
    "svg.fonttype": "none",  # the browser sets the text, so any script shows
    "svg.hashsalt": "sievework",  # the same chart gives the same bytes
    "font.size": 10,
    "axes.titley": 1.0,  # an automatic position would measure every tick label again
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


class Margins(NamedTuple):
    """The inches around a chart's axes. The defaults fit a title or one row of a legend, and both axis labels."""

    left: float = 0.85
    right: float = 0.15
    top: float = 0.4
    bottom: float = 0.55


@dataclass
class Chart:
    figure: Figure
    svg: str = ""  # set when the `create_chart` block ends


@contextmanager
def create_chart(width: float = 6.4, height: float = 3.6, margins: Margins | None = None) -> Iterator[Chart]:
    """Draw on `.figure` inside the block, and read `.svg` after it. Sizes are in inches.

    Without `margins` the layout is automatic, which takes over twice as long.
    """
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    with isolate_process_state(), matplotlib.rc_context():
        matplotlib.rcdefaults()  # the caller's style must not change a result
        matplotlib.rcParams.update(_STYLE | {"axes.prop_cycle": cycler(color=PALETTE)})
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        chart = Chart(Figure(figsize=(width, height), layout=None if margins else "constrained"))
        if margins:
            chart.figure.subplots_adjust(
                left=margins.left / width,
                right=1 - margins.right / width,
                top=1 - margins.top / height,
                bottom=margins.bottom / height,
            )
        yield chart
        text = io.StringIO()
        chart.figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        chart.svg = _NOT_XML.sub("\ufffd", text.getvalue())


def estimate_text_width(texts: Iterable[str], font_size: float) -> float:
    """The inches of the widest line in `texts`. The browser chooses the font, so no measurement would be exact."""
    lines = (line for text in texts for line in text.split("\n"))
    return font_size * _CHARACTER_WIDTH * max(sum(map(_estimate_relative_width, line)) for line in lines)


def _estimate_relative_width(character: str) -> float:
    return 1.65 if unicodedata.east_asian_width(character) in "WF" else 1.15 if character.isupper() else 0.95
