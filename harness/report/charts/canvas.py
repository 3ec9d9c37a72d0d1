"""The drawing surface, axes and series that all charts use. Lengths are in points, and y runs downward."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape
from typing import Literal, NamedTuple

from harness.escaping import isolated, one_line
from harness.report.charts.style import FONT_SIZE, GRID, INK, MARKERS, MUTED, PAPER, POOLS, SMALL, WIDTH
from harness.report.charts.svg import Svg
from harness.report.charts.text_fitting import BOLD, fit, text_width, wrap

LINE = 14.0
_ANCHORS = {"left": "", "center": ' text-anchor="middle"', "right": ' text-anchor="end"'}
_OUTLINES = {
    "o": "M-1 0A1 1 0 0 0 1 0A1 1 0 0 0-1 0Z",
    "s": "M-.9-.9H.9V.9H-.9Z",
    "D": "M0-1.2L1.2 0L0 1.2L-1.2 0Z",
    "^": "M0-1.1L1.1 .9H-1.1Z",
    "v": "M0 1.1L1.1-.9H-1.1Z",
    "P": "M-.2-1H.2V-.2H1V.2H.2V1H-.2V.2H-1V-.2H-.2Z",
    "X": "M-1-1L1 1M1-1L-1 1",
    "|": "M0-1V1",
    "_": "M-1.5 0H1.5",
}


class Series(NamedTuple):
    """How one set of marks looks, and its name in the legend."""

    name: str
    colour: str = INK
    marker: str = "o"
    hollow: bool = False


def series_for(names: Sequence[str], colours: Sequence[str] = POOLS) -> dict[str, Series]:
    """Give each name a colour and a marker. The default colours are for pools; pass `OTHERS` for anything else."""
    return {
        name: Series(name, colours[index % len(colours)], MARKERS[index % len(MARKERS)])
        for index, name in enumerate(names)
    }


@dataclass(frozen=True)
class Axis:
    """An axis's title, number formats and range."""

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
    """Whether its ticks are whole numbers."""
    logarithmic: bool = False

    def ticks(self, values: Sequence[float], most: int = 5) -> list[float]:
        """Return round tick values that span the data, in about `most` steps."""
        spanned = [*values, *self.includes, *(() if self.reference is None else (self.reference,))]
        low, high = (end(filter(math.isfinite, spanned), default=0) for end in (min, max))
        if self.logarithmic:
            return _ratio_ticks(low, high)
        if self.sides and self.reference is not None:
            reach = max(self.reference - low, high - self.reference, 0.01)
            step = self._step(reach / (most // 2), (1, 2, 3, 4, 5, 10))
            return [self.reference + tick for tick in _multiples(step, -reach, reach)]
        high = high if high - low > 1e-9 else low + 0.1
        return _multiples(self._step((high - low) / most, (1, 2, 2.5, 5, 10)), low, high)

    def scale(self, ticks: Sequence[float], start: float, end: float) -> Callable[[float], float]:
        """Return the function that maps a value to its position between `start` and `end`."""
        along: Callable[[float], float] = math.log if self.logarithmic else float
        first, last = along(ticks[0]), along(ticks[-1])
        return lambda value: start + (along(value) - first) / (last - first) * (end - start)

    def _step(self, least: float, round_numbers: Sequence[float]) -> float:
        if self.whole:
            least = max(least, 1)
        steps: Iterator[float] = (number * 10.0 ** math.floor(math.log10(least)) for number in round_numbers)
        return next(step for step in steps if step >= least * (1 - 1e-9) and (step.is_integer() or not self.whole))


def _multiples(step: float, low: float, high: float) -> list[float]:
    first = math.floor(low / step + 1e-9)
    last = math.ceil(high / step - 1e-9)
    return [round(index * step, 10) + 0.0 for index in range(first, max(last, first + 1) + 1)]


def _ratio_ticks(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 2)
    ticks = [number * 10.0**power for power in powers for number in ((1,) if high / low > 30 else (1, 2, 5))]
    first = max(tick for tick in ticks if tick <= low)
    last = min(tick for tick in ticks if tick >= high and tick > first)
    return [tick for tick in ticks if first <= tick <= last]


class Canvas:
    """Collects SVG shapes, from the top of a chart down."""

    def __init__(self) -> None:
        self.y = 0.0
        """How far down the drawing has come."""
        self.key = ""
        """What the marks mean, for the caption."""
        self._shapes: list[str] = []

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
        """Draw one line of text, whose vertical middle is at `y`."""
        look = f'font-size="{size:g}" fill="{colour}"' + _ANCHORS[align]
        if bold:
            look += ' font-weight="700"'
        self._shapes.append(
            f'<text x="{x:.1f}" y="{y + size * 0.35:.1f}" {look}>{escape(isolated(one_line(text)))}</text>'
        )

    def lines(
        self,
        x: float,
        y: float,
        lines: Sequence[str],
        colour: str = INK,
        align: Literal["left", "center", "right"] = "left",
        size: float = FONT_SIZE,
        bold: bool = False,
    ) -> None:
        """Draw several lines of text, as a block whose vertical middle is at `y`."""
        for index, line in enumerate(lines):
            self.text(x, y + (index - (len(lines) - 1) / 2) * (size + 1.5), line, colour, align, size, bold)

    def line(
        self, xs: Sequence[float], ys: Sequence[float], colour: str = GRID, width: float = 1, dashed: bool = False
    ) -> None:
        look = f'fill="none" stroke="{colour}" stroke-width="{width:g}"'
        if dashed:
            look += ' stroke-dasharray="5 3"'
        self._shapes.append(f'<path d="{_path(xs, ys)}" {look}/>')

    def dots(self, xs: Sequence[float], ys: Sequence[float], series: Series, size: float = 6.5) -> None:
        radius = size / 2
        face = PAPER if series.hollow else series.colour
        shapes = "".join(
            f'<path transform="translate({x:.1f} {y:.1f})scale({radius:g})" d="{_OUTLINES[series.marker]}"/>'
            for x, y in zip(xs, ys, strict=True)
            if math.isfinite(x + y)
        )
        self._shapes.append(f'<g fill="{face}" stroke="{series.colour}" stroke-width="{1.3 / radius:.2f}">{shapes}</g>')

    def box(self, x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> None:
        place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
        self._shapes.append(f'<rect {place} fill="{colour}" fill-opacity="{opacity:.2f}"/>')

    @contextmanager
    def link(self, address: str, name: str) -> Iterator[None]:
        """Make whatever is drawn inside the `with` block a link to this address, unless the address is empty."""
        if address:
            self._shapes.append(f'<a href="{escape(address)}" aria-label="{escape(one_line(name))}">')
        yield
        if address:
            self._shapes.append("</a>")

    def paragraph(self, lines: Sequence[str], colour: str = INK, size: float = FONT_SIZE, bold: bool = False) -> None:
        height = len(lines) * (size + 1.5)
        self.lines(0, self.y + height / 2, lines, colour, size=size, bold=bold)
        self.y += height + 3

    def heading(self, text: str, others: Sequence[str] = ()) -> None:
        """Draw a bold heading, shortened so that it can still be told from the `others`."""
        self.y += 5
        self.paragraph(fit([text, *others], WIDTH, FONT_SIZE * BOLD, 3)[text], bold=True)

    def note(self, text: str) -> None:
        if text:
            self.y += 5
            self.paragraph(wrap(text, WIDTH, SMALL), MUTED, SMALL)

    def legend(self, entries: Sequence[Series]) -> None:
        x = 0.0
        names = fit((series.name for series in entries), WIDTH - 14, SMALL, 2)
        for series in entries:
            lines = names[series.name]
            width = text_width(lines[0], SMALL) + 24 if len(lines) == 1 else WIDTH + 10
            if x and x + width > WIDTH + 10:
                x = 0.0
                self.y = self.y + 16
            self.dots([x + 5], [self.y + 8], series)
            self.lines(x + 14, self.y + 2 + 6 * len(lines), lines, MUTED, size=SMALL)
            x, self.y = x + width, self.y + 12 * (len(lines) - 1)
        self.y += 24 if entries else 0

    def finish(self, title: str) -> Svg:
        return Svg(one_line(title), WIDTH, round(self.y + 4), "".join(self._shapes), self.key)


def _path(xs: Sequence[float], ys: Sequence[float]) -> str:
    """Return the SVG path through the points. A point that is not a number leaves a gap."""
    steps = []
    pen = "M"
    for x, y in zip(xs, ys, strict=True):
        known = math.isfinite(x + y)
        if known:
            steps.append(f"{pen}{x:.1f} {y:.1f}")
        pen = "L" if known else "M"
    return "".join(steps)
