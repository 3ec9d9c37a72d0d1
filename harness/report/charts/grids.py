"""Tables of label against label, shaded by share: who said what when the other said what."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from harness.report.charts.canvas import Canvas, Series
from harness.report.charts.lettering import BOLD, fit, shorten, text_width
from harness.report.charts.style import FAINT, FONT_SIZE, GREEN, GRID, INK, MUTED, PURPLE, SMALL, WIDTH
from harness.stats.arrays import Floats

MOST_LABELS, MOST_GRIDS = 10, 6
_ROW, _GAP, _TEXT = 25.0, 18.0, 13.0
_KEY = (Series("the same label", GREEN, "s"), Series("another label", PURPLE, "s"))


class Grid(NamedTuple):
    title: str
    down: str
    across: str
    shares: Floats
    link: Callable[[str, str], str] | None = None
    """The address of a cell's items, from the labels of its row and its column."""


@dataclass(frozen=True)
class Grids:
    grids: Sequence[Grid]
    labels: Sequence[str]

    def __bool__(self) -> bool:
        return bool(self.grids) and len(self.labels) <= MOST_LABELS

    def draw(self, canvas: Canvas) -> None:
        canvas.legend(_KEY)
        narrow = len(self.labels) <= 3 and max(text_width(label, SMALL) for label in self.labels) < 40
        abreast = 2 if narrow and len(self.grids) > 1 else 1
        width, grids = (WIDTH - _GAP * (abreast - 1)) / abreast, self.grids[:MOST_GRIDS]
        titles = fit((grid.title for grid in self.grids), width, FONT_SIZE * BOLD, 4)
        for start in range(0, len(grids), abreast):
            row = grids[start : start + abreast]
            top = canvas.y + _TEXT * max(len(titles[grid.title]) for grid in row)
            for index, grid in enumerate(row):
                x, title = index * (width + _GAP), titles[grid.title]
                canvas.lines(x, top - _TEXT * len(title) / 2, title, bold=True)
                canvas.y = self._grid(canvas, grid, x, top, width) + 14

    def _grid(self, canvas: Canvas, grid: Grid, x: float, y: float, width: float) -> float:
        """Returns where it ends."""
        widest = max(text_width(text, SMALL) for text in (*self.labels, f"{grid.down} ↓"))
        margin = min(widest, width * 0.36) + 7
        cell = (width - margin) / len(self.labels)
        columns, rows = fit(self.labels, cell - 2, SMALL, 3), fit(self.labels, margin - 4, SMALL, 2)
        down = fit([f"{each.down} ↓" for each in self.grids], margin - 4, SMALL, 2)[f"{grid.down} ↓"]
        top = y + 22 + _TEXT * max(map(len, (down, *columns.values())))
        canvas.text(x + margin, y + 11, f"{shorten(grid.across, width - margin - 14, SMALL)} →", size=SMALL)
        canvas.lines(x, top - 3 - _TEXT * len(down) / 2, down, size=SMALL)
        for index, label in enumerate(self.labels):
            middle = top - 3 - _TEXT * len(columns[label]) / 2
            canvas.lines(x + margin + (index + 0.5) * cell, middle, columns[label], MUTED, "center", SMALL)
            canvas.lines(x, top + (index + 0.5) * _ROW, rows[label], MUTED, size=SMALL)
        for (row, column), share in np.ndenumerate(grid.shares):
            left, y, labels = x + margin + column * cell, top + row * _ROW, (self.labels[row], self.labels[column])
            some = share > 0
            colour = GRID if not some else GREEN if row == column else PURPLE
            words = "–" if not some else "<1%" if share < 0.005 else f"{share:.0%}"
            name = f"{grid.title}: {grid.down} {labels[0]}, {grid.across} {labels[1]}, {words}"
            with canvas.link(grid.link(*labels) if grid.link and some else "", name):
                canvas.box(left, y, cell - 1.5, _ROW - 1.5, colour, 0.1 + 0.5 * float(share) ** 0.6 if some else 0.35)
                canvas.text(left + cell / 2, y + _ROW / 2 - 1, words, INK if some else FAINT, "center", SMALL)
        return top + _ROW * len(self.labels)
