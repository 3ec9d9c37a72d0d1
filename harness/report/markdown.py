"""summary.md, for a CI job's page."""

from collections.abc import Iterable, Iterator, Sequence

from harness.escaping import markdown_text, markdown_with_code, one_line
from harness.report.aliases import UNNAMED
from harness.report.claims import details_without_repeats
from harness.report.code_spans import around_code
from harness.report.contents import Report
from harness.report.questions import Question
from harness.report.scorecard import Cell, Scorecard
from harness.report.summary import GridCell, Summary, further_failures
from harness.report.wording import joined


def summary_markdown(report: Report) -> str:
    return "\n\n".join(_blocks(report.first_screen, report.names_with_backticks)) + "\n"


def markdown_sentence(text: str, names: Sequence[str]) -> str:
    """One of our sentences, with its config keys and commands as code. The user's `names` in it stay text."""
    return markdown_with_code(around_code(one_line(text), [one_line(name) for name in names]))


def _blocks(summary: Summary, names: Sequence[str]) -> Iterator[str]:
    yield "# Audit" if summary.name == UNNAMED else f"# Audit: {markdown_text(summary.name)}"
    yield markdown_text(summary.scope)
    yield from (f"**{markdown_sentence(sentence, names)}**" for sentence in summary.since_last_version)
    yield from alert_blocks(summary.failed_gates, summary.warnings, names)
    yield from question_blocks(summary.questions, names)
    if summary.interval_note:
        yield summary.interval_note
    if grid := summary.grid:
        yield f"## {grid.title}"
        rows = ([markdown_text(row.criterion), *map(_grid_cell, row.cells)] for row in grid.rows)
        yield table(["Criterion", *map(markdown_text, grid.columns)], ["---"] * (1 + len(grid.columns)), rows)
        yield markdown_text(grid.key)
    if summary.scorecard.columns:
        yield "## Scorecard"
        yield _scorecard(summary.scorecard)
        yield f"Brackets hold 95% intervals. {markdown_text(summary.scorecard.key)}".rstrip()
    if summary.gates:
        yield "## Gates"
        yield summary.gate_tally
        rows = (
            [
                "passed" if gate.passed else "**failed**",
                joined(markdown_text(f"{gate.gate}."), markdown_sentence(further_failures(gate), names)),
            ]
            for gate in summary.gates
        )
        yield table(["Result", "Gate"], ["---"] * 2, rows)
    yield "This summary names no rater or file and quotes no item. Numbers such as \\#1 stand for what it leaves out."
    yield "The charts, the items and the methods are in `report.html`, and every figure is in `results.csv`."
    if summary.to_review:
        yield f"`review.csv` ranks {summary.to_review} for a second look."


def alert_blocks(failed_gates: Iterable[str], warnings: Iterable[str], names: Sequence[str]) -> Iterator[str]:
    yield from (f"> **Gate failed:** {markdown_sentence(gate, names)}" for gate in failed_gates)
    yield from (f"> **Warning:** {markdown_sentence(warning, names)}" for warning in warnings)


def question_blocks(questions: Iterable[Question], names: Sequence[str], heading: str = "##") -> Iterator[str]:
    for question in questions:
        yield f"{heading} {question.title}"
        for claim, detail in details_without_repeats(question.claims):
            yield f"**{markdown_sentence(claim.headline, names)}** {markdown_sentence(detail, names)}".rstrip()
        if question.step:
            yield f"**{markdown_sentence(question.step, names)}**"


def _scorecard(card: Scorecard) -> str:
    titles = [column.heading for column in card.columns]
    rows = (
        [markdown_text(judge), *(_cell(column.cells[index]) for column in card.columns)]
        for index, judge in enumerate(card.judges)
    )
    return table(["Judge", *map(markdown_text, titles)], ["---", *["---:"] * len(titles)], rows)


def _grid_cell(cell: GridCell) -> str:
    return "; ".join((f"**{markdown_text(cell.words)}**", *map(markdown_text, cell.figures)))


def _cell(cell: Cell) -> str:
    value = f"**{markdown_text(cell.value)}**" if cell.clear else markdown_text(cell.value)
    return f"{value} ({cell.interval})" if cell.interval else value


def table(header: list[str], alignment: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, alignment, *rows))
