"""A forest plot: estimates with their intervals, one to a line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.report.charts.canvas import LINE, Axis, Canvas, Series
from harness.report.charts.style import FAINT, GRID, INK, MUTED, PAPER, SMALL, WIDTH
from harness.report.charts.text_fitting import BOLD, fit, text_width, wrap

_MOST_MARKS = 72
_WIDEST_LABEL, _VALUE_WIDTH = 144, 46
_UNRELIABLE = "Dashed: too few independent items to trust the interval."
_TALL = 360
"""A chart that is taller repeats its scale at the foot."""


class Mark(NamedTuple):
    """One estimate in a forest plot."""

    series: Series
    estimate: float
    interval: tuple[float, float] | None = None
    null: float | None = None
    """A value to read it against, such as its permutation null, drawn as an upright stroke."""
    unreliable: bool = False
    """Its interval is dashed."""
    link: str = ""
    """The address of the items behind it."""
    covers_raters: bool = False
    """Whether its interval also allows for which raters were hired."""


class Line(NamedTuple):
    """One labelled row of a forest plot, under the heading `group`."""

    label: str
    marks: Sequence[Mark]
    group: str = ""


@dataclass(frozen=True)
class Forest:
    lines: Sequence[Line]
    axis: Axis
    null: str = ""
    """The legend's name for the upright strokes."""

    def __bool__(self) -> bool:
        return any(line.marks for line in self.lines)

    def draw(self, canvas: Canvas) -> None:
        lines, left_out = self._shown()
        marks = [mark for line in lines for mark in line.marks]
        labels = fit((line.label for line in lines), _WIDEST_LABEL, lines=4)
        left = max(text_width(part) for label in labels.values() for part in label) + 16
        values = [value for mark in marks for value in (mark.estimate, *(mark.interval or ()), mark.null)]
        ticks = self.axis.ticks([value for value in values if value is not None])
        x = self.axis.scale(ticks, left, WIDTH - _VALUE_WIDTH - 6)
        canvas.key = _key(marks)
        self._legend(canvas, marks)
        self._axis(canvas, ticks, x)
        group = ""
        for line in lines:
            if line.group != group:
                canvas.heading(group := line.group, [each.group for each in lines])
            self._line(canvas, line, labels[line.label], ticks, x)
        if canvas.y > _TALL:
            self._ticks(canvas, ticks, x)
        if any(mark.unreliable and mark.interval for mark in marks):
            canvas.note(_UNRELIABLE)
        if left_out:
            canvas.note(f"{left_out:,} more rows are not drawn.")

    def _shown(self) -> tuple[list[Line], int]:
        lines = [line for line in self.lines if line.marks]
        most = max(_MOST_MARKS // max(len(line.marks) for line in lines), 1)
        return lines[:most], len(lines[most:])

    def _legend(self, canvas: Canvas, marks: Sequence[Mark]) -> None:
        entries = [series for series in dict.fromkeys(mark.series for mark in marks) if series.name]
        if any(mark.null is not None for mark in marks):
            entries.append(Series(self.null, INK, "|"))
        canvas.legend(entries)

    def _axis(self, canvas: Canvas, ticks: Sequence[float], x: Callable[[float], float]) -> None:
        start, end = x(ticks[0]), x(ticks[-1])
        title = wrap(self.axis.title, WIDTH, SMALL)
        middle = (start + end) / 2
        half = max(text_width(line, SMALL) for line in title) / 2
        canvas.lines(max(min(middle, WIDTH - half), half), canvas.y + 6 * len(title), title, MUTED, "center", SMALL)
        canvas.y += 12 * len(title) + 3
        if self.axis.sides:
            sides = fit(self.axis.sides, WIDTH - middle - 22, SMALL * BOLD, 3)
            (below, *under), (above, *over) = (sides[side] for side in self.axis.sides)
            canvas.lines(middle - 6, canvas.y + 6 + 6 * len(under), [f"← {below}", *under], INK, "right", SMALL, True)
            canvas.lines(middle + 6, canvas.y + 6 + 6 * len(over), [f"{above} →", *over], INK, "left", SMALL, True)
            canvas.y += 12 * max(map(len, sides.values())) + 3
        self._ticks(canvas, ticks, x)
        canvas.line([start, end], [canvas.y] * 2, FAINT)

    def _ticks(self, canvas: Canvas, ticks: Sequence[float], x: Callable[[float], float]) -> None:
        for tick in ticks:
            canvas.text(x(tick), canvas.y + 7, self.axis.tick(tick), MUTED, "center", SMALL)
        canvas.y += LINE + 1

    def _line(
        self, canvas: Canvas, line: Line, label: list[str], ticks: Sequence[float], x: Callable[[float], float]
    ) -> None:
        height = max(len(line.marks), len(label)) * LINE + 9
        top = canvas.y
        bottom = canvas.y + height
        gap = float("nan")
        canvas.line([end for tick in ticks for end in (x(tick), x(tick), gap)], [top, bottom, gap] * len(ticks), GRID)
        if self.axis.reference is not None:
            canvas.line([x(self.axis.reference)] * 2, [top, bottom], MUTED)
        canvas.lines(0, top + height / 2, label)
        for index, mark in enumerate(line.marks):
            y = top + height / 2 + (index - (len(line.marks) - 1) / 2) * (LINE - 1.5)
            value = self.axis.show(mark.estimate)
            with canvas.link(mark.link, " ".join(filter(None, (line.group, line.label, mark.series.name, value)))):
                if mark.link:
                    canvas.box(0, y - LINE / 2, WIDTH, LINE, PAPER, 0)  # All of the line can be clicked.
                if mark.interval:
                    canvas.line(
                        [x(end) for end in mark.interval], [y, y], mark.series.colour, 1.8, dashed=mark.unreliable
                    )
                if mark.null is not None:
                    canvas.dots([x(mark.null)], [y], Series("", INK, "|"), 12)
                canvas.dots([x(mark.estimate)], [y], mark.series)
                canvas.text(WIDTH, y, value, mark.series.colour, "right", SMALL)
        canvas.y = bottom


def _key(marks: Sequence[Mark]) -> str:
    over_raters = [mark.covers_raters for mark in marks if mark.interval]
    if not over_raters:
        return ""
    key = "Each mark is an estimate, and its line a 95% interval"
    if all(over_raters):
        return f"{key} over raters and items."
    return f"{key}, some of them over raters and items." if any(over_raters) else f"{key}."
