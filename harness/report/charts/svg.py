"""A figure -> SVG that follows dark mode, is the same on every run, and works in a page or as a file."""

import io
import textwrap
from dataclasses import dataclass
from html import escape
from pathlib import Path
from xml.etree import ElementTree

import matplotlib as mpl
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from harness.escaping import one_line, printable
from harness.report.charts.style import DARK, INK, MUTED, PAPER, chart_style

_SVG, _XLINK = "{http://www.w3.org/2000/svg}", "{http://www.w3.org/1999/xlink}"
_FONTS = '-apple-system, BlinkMacSystemFont, "Segoe UI", Inter, Roboto, "Liberation Sans", Arial, sans-serif'
# Shapes keep their light colours as written, which is all that an editor or a converter reads.
_DARK_RULES = "".join(
    f'.chart [style*="{part}: {light}"]{{{part}:{dark}!important}}'
    for light, dark in DARK.items()
    for part in ("fill", "stroke")
)
CHART_CSS = (
    f".chart text{{font-family:{_FONTS}!important}}.chart{{stroke-linejoin:round}}"
    f"@media screen and (prefers-color-scheme:dark){{{_DARK_RULES}}}"
)
"""A page that holds inline charts includes this once."""
_MARGIN = 14


@dataclass(frozen=True)
class Svg:
    title: str
    width: float
    height: float
    shapes: str

    def inline(self) -> str:
        return (
            f'<svg class="chart" viewBox="0 0 {self.width:g} {self.height:g}" role="img" '
            f'aria-label="Chart: {escape(self.title)}">{self.shapes}</svg>'
        )

    def standalone(self, caption: str = "") -> str:
        """With its own background, title and caption."""
        heading = textwrap.wrap(self.title, int(self.width / 7.8))
        footing = textwrap.wrap(one_line(caption), int(self.width / 5.2))
        top = _MARGIN + 18 * len(heading) + 8
        width, height = self.width + 2 * _MARGIN, top + self.height + 13 * len(footing) + _MARGIN + 4
        return (
            f'<svg xmlns="{_SVG[1:-1]}" xmlns:xlink="{_XLINK[1:-1]}" class="chart" role="img" '
            f'width="{width:g}pt" height="{height:g}pt" viewBox="0 0 {width:g} {height:g}">'
            f"<title>{escape(self.title)}</title><style>{CHART_CSS}</style>"
            f'<rect width="100%" height="100%" style="fill: {PAPER}"/>'
            + _lines(heading, _MARGIN + 12, 18, f"font-size: 14px; font-weight: 700; fill: {INK}")
            + f'<g transform="translate({_MARGIN} {top})">{self.shapes}</g>'
            + _lines(footing, top + self.height + 14, 13, f"font-size: 10px; fill: {MUTED}")
            + "</svg>\n"
        )


def to_svg(figure: Figure, title: str) -> Svg:
    """matplotlib has no setting for any of this, and an SVG optimiser would hide the colours from dark mode."""
    title, written = one_line(title), io.StringIO()
    # The salt fixes the ids of markers, and keeps them apart from those of another chart in the same page.
    with chart_style(), mpl.rc_context({"svg.hashsalt": title}):
        FigureCanvasSVG(figure).print_svg(written)  # type: ignore[no-untyped-call]
    root = ElementTree.fromstring(printable(written.getvalue()))
    for element in root.iter():
        element.tag = element.tag.removeprefix(_SVG)
        if element.tag == "g":
            element.attrib.pop("id", None)
        if element.tag == "defs":
            # Each use of a marker repeats its colours, and only there can the rules for dark mode reach them.
            for marker in element.findall(f"{_SVG}path"):
                marker.attrib.pop("style", None)
        if link := element.attrib.pop(f"{_XLINK}href", None):
            element.set("xlink:href", link)
        element.text = element.text if element.tag == "text" else None
        element.tail = None
    parts = (part for part in root if part.tag != "metadata" and part.find("style") is None)
    width, height = figure.get_size_inches() * 72
    return Svg(title, width, height, "".join(ElementTree.tostring(part, "unicode") for part in parts))


def save_svg(figure: Figure, file: Path, title: str, caption: str = "") -> None:
    """The title, best a question, is drawn above the figure, and the caption below it."""
    file.write_text(to_svg(figure, title).standalone(caption), encoding="utf-8")


def _lines(lines: list[str], top: float, step: float, style: str) -> str:
    return "".join(
        f'<text x="{_MARGIN}" y="{top + step * index:g}" style="font-family: sans-serif; {style}">{escape(line)}</text>'
        for index, line in enumerate(lines)
    )
