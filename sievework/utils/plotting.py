"""The look of every chart, and its SVG."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sievework.utils.process_state import isolate_process_state

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555", "#F0E442")

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users' names may hold dollar signs
    "svg.fonttype": "none",  # the browser sets the text, so any script shows
    "svg.hashsalt": "sievework",  # the same chart gives the same bytes
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@dataclass
class Chart:
    figure: Figure
    svg: str = ""  # set when the `create_chart` block ends


@contextmanager
def create_chart(width: float = 6.4, height: float = 3.6) -> Iterator[Chart]:
    """Draw on `.figure` inside the block, and read `.svg` after it. Sizes are in inches."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    with isolate_process_state(), matplotlib.rc_context():
        matplotlib.rcdefaults()  # the caller's style must not change a result
        matplotlib.rcParams.update(_STYLE | {"axes.prop_cycle": cycler(color=PALETTE)})
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        chart = Chart(Figure(figsize=(width, height), layout="constrained"))
        yield chart
        text = io.StringIO()
        chart.figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
        chart.svg = _NOT_XML.sub("\ufffd", text.getvalue())
