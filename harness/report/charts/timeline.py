"""Figures over periods, in panels that share their time axis."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from harness.report.charts.canvas import Axis, Canvas, Series
from harness.report.charts.style import FAINT, GOLD, GRID, INK, MUTED, SMALL, WIDTH
from harness.report.charts.text_fitting import BOLD, shorten, text_width, wrap

_LEFT, _RIGHT = 38.0, WIDTH - 4.0
_MOST_DOTS = 26
_WIDEST_NAME = 100


class Trace(NamedTuple):
    """A value for each period, which is NaN where there is none."""

    series: Series
    values: Sequence[float]
    intervals: Sequence[tuple[float, float]] = ()
    dashed: bool = False


class Level(NamedTuple):
    """A figure that was estimated over the periods from `start` until before `end`."""

    start: int
    end: int
    value: float


class Stretch(NamedTuple):
    """Periods that are shaded, from `start` until before `end`."""

    start: int
    end: int
    name: str
    alarm: bool = False


class Panel(NamedTuple):
    axis: Axis
    traces: Sequence[Trace]
    height: float
    levels: Sequence[Level] = ()
    stretches: Sequence[Stretch] = ()


@dataclass(frozen=True)
class Timeline:
    periods: Sequence[str]
    panels: Sequence[Panel]

    def __bool__(self) -> bool:
        values = (value for panel in self.panels for trace in panel.traces for value in trace.values)
        return len(self.periods) > 1 and any(map(math.isfinite, values))

    def draw(self, canvas: Canvas) -> None:
        for panel in self.panels:
            if any(math.isfinite(value) for trace in panel.traces for value in trace.values):
                self._panel(canvas, panel)
        self._names(canvas)

    def _x(self, place: float) -> float:
        """The position of a place on the time axis, on which the first period runs from 0 to 1."""
        return _LEFT + (_RIGHT - _LEFT) * place / len(self.periods)

    def _panel(self, canvas: Canvas, panel: Panel) -> None:
        canvas.y += 4
        canvas.paragraph(wrap(panel.axis.title, WIDTH, SMALL * BOLD), INK, SMALL, bold=True)
        if named := [trace.series for trace in panel.traces if trace.series.name]:
            canvas.legend(named)
            canvas.y -= 6
        ends = [end for trace in panel.traces for interval in trace.intervals for end in interval]
        values = [*ends, *(value for trace in panel.traces for value in trace.values)]
        ticks = panel.axis.ticks(values, 5 if panel.height > 100 else 2)
        top = canvas.y + (16 if panel.stretches else 6)
        bottom = top + panel.height
        y = panel.axis.scale(ticks, bottom, top)
        self._stretches(canvas, panel.stretches, top, bottom)
        for tick in ticks:
            canvas.line([_LEFT, _RIGHT], [y(tick)] * 2, FAINT if tick == ticks[0] else GRID)
            canvas.text(_LEFT - 5, y(tick), panel.axis.tick(tick), MUTED, "right", SMALL)
        for trace in panel.traces:
            self._intervals(canvas, trace, y)
        for trace in reversed(panel.traces):
            self._trace(canvas, trace, y)
        for level in panel.levels:
            canvas.line([self._x(level.start), self._x(level.end)], [y(level.value)] * 2, INK, 1.2)
        canvas.y = bottom + 8

    def _stretches(self, canvas: Canvas, stretches: Sequence[Stretch], top: float, bottom: float) -> None:
        """Shade each stretch, and name it above the panel. The latest come first, and keep their names in a clash."""
        free_until = _RIGHT
        for stretch in sorted(stretches, reverse=True):
            left, right = self._x(stretch.start), self._x(stretch.end)
            if stretch.alarm:
                canvas.box(left, top - 3, right - left, bottom - top + 3, GOLD, 0.16)
            canvas.line([left + 1, right - 1], [top - 3] * 2, GOLD if stretch.alarm else FAINT, 2)
            width = text_width(stretch.name, SMALL * BOLD)
            extra_shift = width / 2 if free_until < _RIGHT else 0
            if (start := min(left, free_until - width)) >= max(left - extra_shift - width, 0):
                colour = INK if stretch.alarm else MUTED
                canvas.text(start, top - 11, stretch.name, colour, size=SMALL, bold=stretch.alarm)
                free_until = start - 6

    def _intervals(self, canvas: Canvas, trace: Trace, y: Callable[[float], float]) -> None:
        step = (_RIGHT - _LEFT) / len(self.periods)
        width = min(step * 0.8, 10)
        for place, (low, high) in enumerate(trace.intervals):
            if math.isfinite(low + high):
                canvas.box(self._x(place + 0.5) - width / 2, y(high), width, y(low) - y(high), trace.series.colour, 0.2)

    def _trace(self, canvas: Canvas, trace: Trace, y: Callable[[float], float]) -> None:
        xs, ys = [self._x(place + 0.5) for place in range(len(self.periods))], list(map(y, trace.values))
        canvas.line(xs, ys, trace.series.colour, 1.4, trace.dashed)
        runs = [list(run) for _, run in groupby(range(len(ys)), key=lambda place: math.isfinite(ys[place]))]
        dotted = range(len(xs)) if len(xs) <= _MOST_DOTS else [run[0] for run in runs if len(run) == 1]
        canvas.dots([xs[place] for place in dotted], [ys[place] for place in dotted], trace.series, 4)

    def _names(self, canvas: Canvas) -> None:
        """Name the latest period, and as many evenly spaced earlier ones as fit."""
        names = [shorten(name, _WIDEST_NAME, SMALL) for name in self.periods]
        width = max(text_width(name, SMALL) for name in names)
        free_until = WIDTH + 8.0
        for place in range(len(names) - 1, -1, -math.ceil((1.5 * width + 8) * len(names) / (_RIGHT - _LEFT))):
            x = self._x(place + 0.5)
            middle = min(x, WIDTH - width / 2)
            if width / 2 <= middle <= free_until - 8 - width / 2:
                canvas.line([x, x], [canvas.y - 8, canvas.y - 4], FAINT)
                canvas.text(middle, canvas.y + 5, names[place], MUTED, "center", SMALL)
                free_until = middle - width / 2
        canvas.y += 14
