"""Progress of a long run, on standard error: a bar in a terminal, and an occasional line in a log."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.live import Live
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    Task,
    TextColumn,
    TimeRemainingColumn,
)
from rich.text import Text

from harness.escaping import one_line, terminal_text

SECONDS_BETWEEN_LINES = 60.0
SECONDS_BEFORE_SHOWN, SECONDS_BEFORE_LOGGED = 1.5, 10.0


def announce(text: str) -> None:
    """Print one line of status on standard error."""
    Console(stderr=True).print(terminal_text(one_line(text), "dim"), soft_wrap=True)


@contextmanager
def progress_bar(title: str, total: int, unit: str) -> Iterator[Callable[[], None]]:
    """Show the progress of `total` steps, and yield the function that advances it by one."""
    console = Console(stderr=True)
    show = _bar if console.is_interactive or console.is_jupyter else _lines
    yield from show(one_line(title), total, unit)


@contextmanager
def working(title: str) -> Iterator[Callable[[str], None]]:
    """Show a step of unknown length once it has taken a while. Yields a function that sets the detail shown."""
    console = Console(stderr=True)
    started = time.monotonic()
    finished = threading.Event()
    status = title

    def line() -> str:
        return f"{status} ({timedelta(seconds=round(time.monotonic() - started))})"

    def tell(detail: str) -> None:
        nonlocal status
        status = f"{title}: {detail}"

    def log() -> None:
        wait = SECONDS_BEFORE_LOGGED
        while not finished.wait(wait):
            announce(line())
            wait = min(2 * wait, SECONDS_BETWEEN_LINES)

    def show() -> None:
        if not finished.wait(SECONDS_BEFORE_SHOWN):
            with Live(console=console, transient=True, get_renderable=lambda: Text(line(), "dim")):
                finished.wait()

    watcher = threading.Thread(target=show if console.is_interactive else log, daemon=True)
    watcher.start()
    try:
        yield tell
    finally:
        finished.set()
        watcher.join()


class _Rate(ProgressColumn):
    def render(self, task: Task) -> Text:
        return Text(_rate(task.completed, task.elapsed or 0, task.fields["unit"]))


def _rate(done: float, seconds: float, unit: str) -> str:
    rate = done / seconds if seconds else 0.0
    return f"{rate * 60:.1f} {unit}/min" if 0 < rate < 1 else f"{rate:.1f} {unit}/s"


def _bar(title: str, total: int, unit: str) -> Iterator[Callable[[], None]]:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        _Rate(),
        TimeRemainingColumn(elapsed_when_finished=True),
    )
    # A local model answers a batch at a time, so the estimate has to look back over several batches.
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=2, speed_estimate_period=600) as bar:
        task = bar.add_task(title, total=total, unit=unit)
        yield lambda: bar.advance(task)


def _lines(title: str, total: int, unit: str) -> Iterator[Callable[[], None]]:
    done = 0
    started = written = time.monotonic()

    def advance() -> None:
        nonlocal done, written
        done += 1
        if (now := time.monotonic()) - written >= SECONDS_BETWEEN_LINES or done == total:
            written, took = now, now - started
            left = timedelta(seconds=round(took * (total - done) / done))
            ending = f"{left} left" if done < total else f"done in {timedelta(seconds=round(took))}"
            announce(f"{title}: {done:,} of {total:,} {unit}, {_rate(done, took, unit)}, {ending}")

    yield advance
