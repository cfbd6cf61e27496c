"""The look of a printed figure. Shapes and lightness carry all that colour does."""

import textwrap
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from toklab.display.figures import CREATOR
from toklab.display.tables import LOSSY
from toklab.metrics.columns import LOSS_LIMIT

# Okabe and Ito's colours, which colour-blind readers can tell apart, without the pale yellow.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#000000", "#56b4e9", "#cc79a7", "#777777")
_SHAPES = "os^DvP<X>p*"

INK = "#1a1a1a"
FAINT = "#dddddd"
HATCHED: dict[str, Any] = {"facecolor": "white", "hatch": "//////", "hatchcolor": "#c4c4c4"}
FONT_SIZE = 7  # points
SMALL_FONT_SIZE = 6
CHARACTER_WIDTH = 0.055  # inches, on average
LINE_HEIGHT = 0.12  # inches
LOSES_TEXT = f"loses over {LOSS_LIMIT:.0%} of the text"
LOSS_KEY = f"{LOSSY} {LOSES_TEXT}"

_STYLE = {
    "font.size": FONT_SIZE,
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "grid.linewidth": 0.4,
    "hatch.linewidth": 0.4,
    "legend.frameon": False,
    "legend.handletextpad": 0.3,
    "legend.columnspacing": 1.0,
    "legend.labelspacing": 0.3,
    "legend.borderaxespad": 0,
    "xtick.major.width": 0.5,
    "ytick.major.width": 0.5,
    "xtick.minor.width": 0.4,
    "ytick.minor.width": 0.4,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.minor.size": 1.5,
    "ytick.minor.size": 1.5,
    "text.parse_math": False,  # a name with dollar signs is no formula
    "pdf.fonttype": 42,  # embedded TrueType; journals refuse Type 3
    "savefig.dpi": 400,
    "svg.fonttype": "path",
    "svg.hashsalt": "toklab",  # the same figure gives the same file
}
_METADATA = {
    "pdf": {"Creator": CREATOR, "CreationDate": None},
    "svg": {"Creator": CREATOR, "Date": None},
    "png": {"Software": CREATOR},
}
_lock = threading.RLock()  # matplotlib's settings are global


@contextmanager
def styled() -> Iterator[None]:
    """Draw in this style, whatever the user's own settings are, and leave those as they were."""
    with _lock, matplotlib.style.context(["default", _STYLE]):
        yield


class PaperFigure(Figure):
    """A figure that keeps its style, and its embedded fonts, when it is saved or shown later."""

    def __init__(self, width: float, height: float, *, laid_out: bool = True) -> None:
        super().__init__(
            figsize=(width, height), dpi=200, layout="constrained" if laid_out else None
        )
        FigureCanvasAgg(self)

    def draw(self, renderer: Any) -> None:
        with styled():
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        format = options.get("format") or Path(str(fname)).suffix[1:].lower()
        options.setdefault("metadata", _METADATA.get(format))
        with styled():
            super().savefig(fname, **options)

    def _repr_svg_(self) -> str:
        svg = StringIO()
        self.savefig(svg, format="svg")
        return svg.getvalue()


def wrapped(lines: Sequence[str], width: float) -> list[str]:
    """Sentences as lines that fit a figure of `width` inches."""
    return [part for line in lines for part in textwrap.wrap(line, int(width / CHARACTER_WIDTH))]


def marker(index: int, *, hollow: bool = False) -> dict[str, Any]:
    """How the tokenizer at `index` is drawn. A hollow marker is one that loses text."""
    colour = _COLOURS[index % len(_COLOURS)]
    return {
        "marker": _SHAPES[index % len(_SHAPES)],
        "markersize": 3.6,
        "markeredgewidth": 0.7,
        "color": colour,
        "markerfacecolor": "white" if hollow else colour,
        "linestyle": "none",
    }


def plain_ticks(axis: Axis, spec: str = "", *, decades: float | None = None) -> None:
    """Write ticks as 0.5, 20% or 50k. `decades` is the extent of a logarithmic axis."""
    if decades is not None:
        steps = (1,) if decades > 2.2 else (1, 2, 5) if decades > 0.9 else (1, 1.5, 2, 3, 5, 7)
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value, spec)))


def _tick(value: float, spec: str) -> str:
    if "%" in spec:
        return f"{100 * value:g}%"
    if value >= 1e6:
        return f"{value / 1e6:g}M"
    return f"{value / 1e3:g}k" if value >= 1e3 else f"{value:g}"
