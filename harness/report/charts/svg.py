"""A finished chart, as SVG that follows dark mode and works in a page or as a file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape

from harness.escaping import isolated
from harness.report.charts.style import DARK, INK, MUTED, PAPER
from harness.report.charts.text_fitting import BOLD, wrap

_FONTS = "-apple-system, BlinkMacSystemFont, 'Segoe UI', Inter, Roboto, 'Liberation Sans', Arial, sans-serif"
# Shapes keep their light colours as written, which is all that an editor or a converter reads.
_DARK_RULES = "".join(
    f'.chart [{part}="{light}"]{{{part}:{dark}}}' for light, dark in DARK.items() for part in ("fill", "stroke")
)
CHART_CSS = f"@media screen and (prefers-color-scheme:dark){{{_DARK_RULES}}}"
"""A page that holds inline charts includes this once."""
_MARGIN, _GUTTER = 14, 24
_LINK = re.compile("<a [^>]*>|</a>")


@dataclass(frozen=True)
class Svg:
    title: str
    width: float
    height: float
    shapes: str
    key: str = ""
    """What its marks mean."""

    @property
    def has_links(self) -> bool:
        return bool(_LINK.search(self.shapes))

    def inline(self) -> str:
        # A screen reader does not look inside an image, and so would miss its links.
        role = "group" if self.has_links else "img"
        return (
            f'<svg class="chart" viewBox="0 0 {self.width:g} {self.height:g}" role="{role}" '
            f'aria-label="Chart: {escape(self.title)}">{self.shapes}</svg>'
        )

    def standalone(self, *caption: str) -> str:
        """Return the chart as a file, with a background, its title and a caption.

        Links are removed, since they work only in the page.
        """
        heading = wrap(self.title, self.width, 14 * BOLD)
        footing = [line for paragraph in (self.key, *caption) if paragraph for line in _caption(paragraph, self.width)]
        top = _MARGIN + 18 * len(heading) + 8
        width = self.width + 2 * _MARGIN
        height = top + self.height + 12 * len(footing) + _MARGIN + 4
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" font-family="{_FONTS}" '
            f'width="{width:g}pt" height="{height:g}pt" viewBox="0 0 {width:g} {height:g}">'
            f"<title>{escape(self.title)}</title><style>{CHART_CSS}</style>"
            f'<rect width="100%" height="100%" fill="{PAPER}"/>'
            + _lines(heading, _MARGIN + 12, 18, f'font-size="14" font-weight="700" fill="{INK}"')
            + f'<g transform="translate({_MARGIN} {top})">{_LINK.sub("", self.shapes)}</g>'
            + _lines(footing, top + self.height + 14, 12, f'font-size="9" fill="{MUTED}"')
            + "</svg>\n"
        )


def tile(panels: Sequence[Svg], columns: int) -> Svg:
    """Arrange charts of one size in a grid, under the title of the first."""
    across = panels[0].width + _GUTTER
    down = panels[0].height + _GUTTER / 2
    shapes = "".join(
        f'<g transform="translate({place % columns * across:g} {place // columns * down:g})">{panel.shapes}</g>'
        for place, panel in enumerate(panels)
    )
    return Svg(panels[0].title, min(columns, len(panels)) * across - _GUTTER, -(-len(panels) // columns) * down, shapes)


@lru_cache(maxsize=32)
def _caption(paragraph: str, width: float) -> list[str]:
    """Wrap a paragraph of a caption. Most are the same under each chart of a run."""
    return wrap(paragraph, width, 9)


def _lines(lines: list[str], top: float, step: float, look: str) -> str:
    return "".join(
        f'<text x="{_MARGIN}" y="{top + step * index:g}" {look}>{escape(isolated(line))} </text>'
        for index, line in enumerate(lines)
    )
