"""A comparison on one screen, in the terminal or as Markdown for a pull request."""

from collections.abc import Iterator

from rich.console import Console
from rich.table import Column, Table

from harness.comparison.answers import tally_sentences
from harness.comparison.changes import ComparedFigure, CriterionComparison
from harness.comparison.findings import Findings
from harness.comparison.items import BROKEN, FIXED
from harness.escaping import markdown_text, one_line, terminal_text
from harness.report.markdown import alert_blocks, question_blocks, table
from harness.report.terminal import MAX_WIDTH, alert_grid, question_grid
from harness.report.wording import joined
from harness.trials.cells import clip

_HEADER = ["Judge", "Figure", "A", "B", "B − A (95% interval)", "Reading"]
KEY = (
    "“Worse” and “better” allow for every figure that was searched, and “maybe” marks an interval that excludes zero "
    "without passing that stricter test. “Higher” and “lower” go by the interval alone, on figures that were not "
    "searched."
)
_MOST_ITEMS = 5
_MOST_CHARACTERS = 60_000
"""A comment on GitHub holds 65,536 characters."""


def _cells(part: CriterionComparison, line: ComparedFigure) -> list[str]:
    row, (level, change) = line.row, line.units
    assert line.a is not None and line.b is not None
    judge = str(row.judge)
    if len(part.conditions(line.judge)) > 1:
        judge += f", {row.condition}"
    return [judge, part.figure_name(row), level(line.a), level(line.b), change.cell(row), line.conclusion]


def tabled(part: CriterionComparison, lines: list[ComparedFigure]) -> tuple[list[str], list[list[str]]]:
    """Return the header and rows of a table of figures. It has a column for the judge only if there are several."""
    judges = {(line.row.judge, line.row.condition) for line in part.lines if not line.row.probe}
    start = 1 if len(judges) == 1 else 0
    return _HEADER[start:], [_cells(part, line)[start:] for line in lines]


def print_comparison(console: Console, findings: Findings) -> None:
    (a, b) = findings.runs
    width = min(console.width, MAX_WIDTH)
    console.print(terminal_text(f"A: {a}\nB: {b}\n"))
    console.print(question_grid(findings.questions), width=width)
    if findings.items_left_out:
        console.print(terminal_text("\nThese figures are only of the items that both runs share."), width=width)
    for part in findings.parts:
        console.print()
        if part.criterion:
            console.print(terminal_text(one_line(part.criterion), "bold cyan"))
        columns = (Column(title, overflow="fold") for title in _HEADER[1:])
        figures = Table(*columns, box=None, header_style="dim")
        judge = ""
        for whose, *line in (_cells(part, line) for line in part.main_lines()):
            if whose != judge:
                figures.add_row(terminal_text(judge := whose, "bold"))
            figures.add_row(*map(terminal_text, line))
        console.print(figures)
    console.print()
    if (alerts := alert_grid(findings.warnings, findings.failed_gates)).row_count:
        console.print(alerts, width=width)
    if findings.gates:
        console.print(terminal_text(findings.gate_tally, "red" if findings.failed_gates else "green"))
    console.print(terminal_text(f"Report: {b / 'compare.html'}", "bold"), soft_wrap=True)
    console.print(terminal_text("Beside it are compare.md for a pull request, compare.csv and compare_items.csv."))


def comparison_markdown(findings: Findings) -> str:
    """Return compare.md, without those of the last criteria that would not fit in a comment on GitHub."""
    text = "\n\n".join(_opening(findings))
    room = _MOST_CHARACTERS
    details = ["\n\n".join(_details(part)) for part in findings.parts]
    kept = [one for place, one in enumerate(details) if len(text) + sum(map(len, details[: place + 1])) < room]
    rest = "the items" if kept == details else "the other criteria, the items"
    return "\n\n".join((text, *kept, f"{KEY} `compare.html` has {rest} and every slice.")) + "\n"


def _opening(findings: Findings) -> Iterator[str]:
    a, b = (markdown_text(name) for name in findings.names)
    yield f"## {b} (B) compared with {a} (A)"
    names = findings.names_with_backticks
    yield from alert_blocks(findings.failed_gates, findings.warnings, names)
    yield from question_blocks(findings.questions, names, "###")
    if findings.gates:
        yield findings.gate_tally


def _details(part: CriterionComparison) -> Iterator[str]:
    yield f"### {markdown_text(part.criterion) or 'The figures'}"
    yield markdown_text(joined(*tally_sentences(part)))
    header, rows = tabled(part, part.main_lines())
    alignment = ["---"] * (len(header) - 4) + ["---:"] * 3 + ["---"]
    yield table(header, alignment, ([*map(markdown_text, row)] for row in rows))
    if len(part.items):
        first = part.items.groupby("change").head(_MOST_ITEMS)
        columns = ["change", "judge", "item", "people", "a", "b"]
        items = ([markdown_text(clip(cell, 80)) for cell in row] for row in first[columns].to_numpy().tolist())
        yield f"<details><summary>The first items that were {BROKEN} or {FIXED}</summary>"
        yield table(["Change", "Judge", "Item", "People", "A", "B"], ["---"] * len(columns), items)
        yield "</details>"
