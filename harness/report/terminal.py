"""The one-screen summary."""

from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.table import Column, Table
from rich.text import Text

from harness.escaping import one_line, terminal_text
from harness.report.claims import details_without_repeats
from harness.report.questions import Question
from harness.report.scorecard import Scorecard
from harness.report.summary import CriteriaGrid, Summary

MAX_WIDTH = 110
_WIDEST_CELL = 24
_TONES = {"good": "green", "mixed": "yellow", "poor": "red", "": ""}


def print_summary(console: Console, summary: Summary, folder: Path) -> None:
    width = min(console.width, MAX_WIDTH)
    console.print(Text.assemble(_line(summary.name, "bold"), ": ", _line(summary.scope)), width=width)
    for sentence in summary.since_last_version:
        console.print()
        console.print(_line(sentence, "bold"), width=width)
    for block in (
        question_grid(summary.questions),
        _grid(summary.grid),
        _scorecard(summary.scorecard, width),
        alert_grid(summary.warnings, summary.failed_gates),
    ):
        if block.row_count:
            console.print()
            console.print(block, width=width)
    console.print()
    if summary.interval_note:
        console.print(_line(summary.interval_note, "dim"), width=width)
    if summary.cost:
        console.print(_line(summary.cost), width=width)
    if summary.gates:
        console.print(terminal_text(summary.gate_tally, "red" if summary.failed_gates else "green"))
    if summary.to_review:
        queue = f"{summary.to_review} ranked for a second look: {folder / 'review.csv'}"
        console.print(terminal_text(queue), soft_wrap=True)
    console.print(terminal_text(f"Report: {folder / 'report.html'}", "bold"), soft_wrap=True)


def _grid(grid: CriteriaGrid | None) -> Table:
    """Lay out the criteria grid with a line for each cell, since a column for each judge would not fit."""
    table = Table.grid(*(Column(overflow="fold") for _ in range(3)), padding=(0, 2))
    for row in grid.rows if grid else ():
        assert grid
        for place, (column, cell) in enumerate(zip(grid.columns, row.cells, strict=True)):
            text = Text("; ").join([terminal_text(cell.words, _TONES[cell.tone]), *map(terminal_text, cell.figures)])
            table.add_row(
                _line(row.criterion if not place else "", "bold"),
                _line(column),
                text,
            )
    return table


def question_grid(questions: Sequence[Question]) -> Table:
    grid = _hanging()
    for number, question in enumerate(questions, 1):
        if number > 1:
            grid.add_row()
        grid.add_row(Text(f"{number}.", "cyan"), Text(question.title, "cyan"))
        for claim, detail in details_without_repeats(question.claims):
            grid.add_row("", Text.assemble(_line(claim.headline, "bold"), " ", _line(detail)))
        if question.step:
            grid.add_row("", _line(question.step, "bold"))
    return grid


def alert_grid(warnings: Sequence[str], failed_gates: Sequence[str]) -> Table:
    """Lay out the warnings and failed gates. They are printed last, since the end of the output stays in view."""
    grid = _hanging()
    for warning in warnings:
        grid.add_row(Text("Warning:", "yellow"), _line(warning))
    for gate in failed_gates:
        grid.add_row(Text("Gate failed:", "bold red"), _line(gate))
    return grid


def _line(text: str, style: str = "") -> Text:
    return terminal_text(one_line(text), style)


def _hanging() -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    return grid


def _scorecard(card: Scorecard, width: int) -> Table:
    """Lay out the scorecard under the headline rule alone, without intervals, and with as many columns as fit."""
    firsts = {column.title: column for column in reversed(card.columns)}
    columns = {"Judge": [_line(judge) for judge in card.judges]} | {
        one_line(column.title): [_line(cell.value, "bold" if cell.clear else "") for cell in column.cells]
        for column in card.columns
        if column is firsts[column.title]
    }
    widths = [
        min(max([*map(cell_len, title.split()), *(cell.cell_len for cell in cells)]), _WIDEST_CELL)
        for title, cells in columns.items()
    ]
    ends = [end for end in accumulate(needed + 1 for needed in widths) if end <= width + 1]
    spare = min((width + 1 - max(ends, default=0)) // max(len(ends), 1), 2)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0, header_style="")
    for title, needed in zip(columns, widths[: len(ends)], strict=False):
        side: JustifyMethod = "right" if table.columns else "left"
        table.add_column(terminal_text(title), justify=side, width=needed + spare, overflow="fold")
    for row in zip(*columns.values(), strict=True):
        table.add_row(*row[: len(ends)])
    return table
