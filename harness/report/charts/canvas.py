"""A sheet on which charts are drawn from the top down, in points. It needs no Axes, which are slow to build."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D
from rich.cells import cell_len

from harness.escaping import one_line
from harness.report.charts.style import FONT_SIZE, GRID, INK, MARKERS, MUTED, PAPER, SERIES, WIDTH, new_figure
from harness.report.charts.svg import Svg, to_svg

LINE = 14.0
SMALL = 10.5
_LETTER = 0.54
"""The width of an average letter, as a share of the font's size."""


class Series(NamedTuple):
    name: str
    colour: str = INK
    marker: str = "o"
    hollow: bool = False


def series_for(names: Sequence[str], skip: int = 0) -> dict[str, Series]:
    """The first colours always stand for the pools, so other things `skip` them."""
    return {
        name: Series(name, SERIES[index % len(SERIES)], MARKERS[(index + index // len(SERIES)) % len(MARKERS)])
        for index, name in enumerate(names, skip)
    }


@dataclass(frozen=True)
class Axis:
    title: str
    show: Callable[[float], str]
    """Writes a value beside its mark."""
    tick: Callable[[float], str] = "{:g}".format
    includes: tuple[float, ...] = ()
    """Values that it spans, whatever the data."""
    reference: float | None = None
    sides: tuple[str, str] | None = None
    """What lies below and above the reference. With these, the reference is at the centre."""
    whole: bool = False

    def ticks(self, values: Sequence[float], most: int = 5) -> list[float]:
        spanned = [*values, *self.includes, *(() if self.reference is None else (self.reference,))]
        low, high = min(spanned), max(spanned)
        if self.sides and self.reference is not None:
            reach = max(self.reference - low, high - self.reference, 0.01)
            low, high = self.reference - reach, self.reference + reach
        bins, steps = (most - 1, [1, 2, 3, 4, 5, 10]) if self.sides else (most, [1, 2, 2.5, 5, 10])
        locator = MaxNLocator(bins, steps=steps, integer=self.whole)
        return [round(tick, 10) + 0.0 for tick in locator.tick_values(low, high if high > low else low + 0.1)]


def scale(ticks: Sequence[float], start: float, end: float) -> Callable[[float], float]:
    return lambda value: start + (value - ticks[0]) / (ticks[-1] - ticks[0]) * (end - start)


def text_width(text: str, size: float = FONT_SIZE) -> float:
    return cell_len(text) * size * _LETTER


def shorten(text: str, width: float, size: float = FONT_SIZE) -> str:
    """Cut in the middle, since names that share a beginning differ at the end."""
    text = one_line(text)
    if text_width(text, size) <= width:
        return text
    keep = max(int(len(text) * width / text_width(text, size)) - 1, 2)
    return f"{text[: (keep + 1) // 2]}…{text[len(text) - keep // 2 :]}"


def wrap(text: str, width: float, size: float = FONT_SIZE) -> list[str]:
    """On two lines at most."""
    first, *rest = textwrap.wrap(one_line(text), max(int(width / size / _LETTER), 4)) or [""]
    return [shorten(line, width, size) for line in (first, " ".join(rest)) if line]


class Canvas:
    def __init__(self) -> None:
        self.y = 0.0
        """How far down the drawing has come."""
        self._figure, self._downward = new_figure(1), Affine2D().scale(1, -1)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        colour: str = INK,
        align: Literal["left", "center", "right"] = "left",
        size: float = FONT_SIZE,
        bold: bool = False,
    ) -> None:
        """`y` is the middle of the line."""
        look = {"color": colour, "fontsize": size, "fontweight": "bold" if bold else "normal"}
        self._add(Text(x, y + size * 0.35, one_line(text), horizontalalignment=align, **look))  # type: ignore[arg-type]

    def lines(self, x: float, y: float, lines: Sequence[str], colour: str = INK, size: float = FONT_SIZE) -> None:
        """`y` is the middle of the block."""
        for index, line in enumerate(lines):
            self.text(x, y + (index - (len(lines) - 1) / 2) * (size + 1.5), line, colour, size=size)

    def line(
        self, xs: Sequence[float], ys: Sequence[float], colour: str = GRID, width: float = 1, dashed: bool = False
    ) -> None:
        self._add(
            Line2D(xs, ys, color=colour, linewidth=width, linestyle="--" if dashed else "-", solid_capstyle="butt")
        )

    def dots(self, xs: Sequence[float], ys: Sequence[float], series: Series, size: float = 6.5) -> None:
        face = PAPER if series.hollow else series.colour
        look = {"markersize": size, "markerfacecolor": face, "markeredgecolor": series.colour, "markeredgewidth": 1.3}
        self._add(Line2D(xs, ys, linestyle="", marker=series.marker, **look))  # type: ignore[arg-type]

    def area(self, corners: Sequence[tuple[float, float]], colour: str, opacity: float = 1) -> None:
        self._add(Polygon(corners, facecolor=colour, alpha=opacity, linewidth=0))

    def box(self, x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> None:
        self.area([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], colour, opacity)

    def heading(self, text: str) -> None:
        self.text(0, self.y + 11, shorten(text, WIDTH * 0.92), bold=True)
        self.y += 21

    def legend(self, entries: Sequence[Series]) -> None:
        x = 0.0
        for series in entries:
            name = shorten(series.name, WIDTH - 20, SMALL)
            width = text_width(name, SMALL) + 26
            if x and x + width > WIDTH + 12:
                x, self.y = 0.0, self.y + 16
            self.dots([x + 5], [self.y + 8], series)
            self.text(x + 14, self.y + 8, name, MUTED, size=SMALL)
            x += width
        self.y += 24 if entries else 0

    def finish(self, title: str) -> Svg:
        height = round(self.y + 4)
        self._figure.set_size_inches(WIDTH / 72, height / 72)
        self._downward.translate(0, height)
        return to_svg(self._figure, title)

    def _add(self, artist: Text | Line2D | Polygon) -> None:
        artist.set_transform(self._downward)
        artist.set_zorder(1)
        self._figure.add_artist(artist)
