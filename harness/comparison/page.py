"""compare.html: what got worse, every figure that was searched, and the items that were broken and fixed."""

from typing import Any

from harness.analyses.agreement.correlation import CORRELATION
from harness.comparison.answers import claim_of, tally_sentences
from harness.comparison.changes import ComparedFigure, CriterionComparison
from harness.comparison.findings import Findings
from harness.comparison.items import BROKEN, FIXED
from harness.comparison.summary import KEY, tabled
from harness.report.charts import forest
from harness.report.charts.canvas import Series
from harness.report.charts.style import GREEN, MUTED, ORANGE
from harness.report.claims import Claim
from harness.report.layout import DrawnSubsection, arrange, chart_of
from harness.report.page_tables import PageTable
from harness.report.subsection import Subsection, difference_axis, marks
from harness.report.templating import document
from harness.report.units import SIGNED_NUMBER, SIGNED_POINTS, Unit
from harness.report.wording import joined
from harness.trials.cells import clip

_MOST_ITEMS = 200
_LONGEST_TEXT = 6000
_MOST_SLICES = 8
_SERIES = {"worse": Series("worse", ORANGE, "D"), "better": Series("better", GREEN, "s")}
_OTHER = Series("not settled", MUTED)
_TEXTS = {
    "history": "Earlier turns",
    "history_a": "Earlier turns, with response A",
    "history_b": "Earlier turns, with response B",
    "prompt": "Prompt",
    "response": "Response",
    "response_a": "Response A",
    "response_b": "Response B",
    "reply_a": "Reply in run A",
    "reply_b": "Reply in run B",
}


def comparison_html(findings: Findings) -> str:
    most = _MOST_ITEMS // len(findings.parts) // 2
    changes = (*findings.worse, *findings.better)
    on_first_screen = {claim.text for question in findings.questions for claim in question.claims}
    parts = []
    for part in findings.parts:
        claims = [claim_of(change) for change in changes if change.part.criterion == part.criterion]
        parts.append(_part(part, [claim for claim in claims if claim.text not in on_first_screen], most))
    names = findings.names_with_backticks
    return document("compare", summary=findings, runs=findings.names, names=names, parts=parts, texts=_TEXTS)


def _part(part: CriterionComparison, claims: list[Claim], most: int) -> dict[str, Any]:
    searched = [line for line in part.lines if line.worse]
    main = part.main_lines()
    correlations = [line for line in searched if line.row.metric is CORRELATION]
    shares = [line for line in searched if line.row.metric is not CORRELATION]
    subsections = (
        _subsection(part, "correlation", "the correlation", SIGNED_NUMBER, correlations, claims),
        _subsection(part, "shares", "each share", SIGNED_POINTS, shares, claims),
    )
    others = [line for line in searched if not any(line is one for one in main)]
    lists = {kind: part.items[part.items["change"] == kind] for kind in (BROKEN, FIXED)}
    return {
        "title": part.criterion or "The figures",
        "anchor": part.anchor,
        "tally": joined(*tally_sentences(part)),
        "main": _page_table(part, main, "The main figures"),
        "rest": _page_table(part, others, "The other figures that were searched"),
        "charts": [DrawnSubsection(one, chart_of(one), arrange(one.claims)) for one in subsections if one.drawing],
        "lists": {
            kind: (len(items), items.head(most).map(lambda text: clip(text, _LONGEST_TEXT)).to_dict("records"))
            for kind, items in lists.items()
            if len(items)
        },
    }


def _subsection(
    part: CriterionComparison, name: str, words: str, unit: Unit, lines: list[ComparedFigure], claims: list[Claim]
) -> Subsection:
    guide = "Each line is a 95% interval. Better or worse takes more than that, since many figures were searched."
    if len({line.row.slice for line in lines}) > 1 + _MOST_SLICES:
        guide += f" The {_MOST_SLICES} slices that moved furthest are drawn."
    axis = difference_axis("B minus A, in percentage points" if unit is SIGNED_POINTS else "B minus A", unit)
    return Subsection(
        f"{part.anchor}-{name}",
        f"How did {words} change?",
        forest.Forest(_lines(part, lines), axis),
        guide,
        claims=[claim for claim in claims if any(claim.rows[0] is line.row for line in lines)],
    )


def _page_table(part: CriterionComparison, lines: list[ComparedFigure], title: str) -> PageTable:
    header, rows = tabled(part, lines)
    numeric = [False] * (len(header) - 4) + [True] * 3 + [False]
    return PageTable(
        title, header, numeric, [[*row] for row in rows], f"Differences of shares are in percentage points. {KEY}"
    )


def _lines(part: CriterionComparison, lines: list[ComparedFigure]) -> list[forest.Line]:
    drawn_lines = []
    for judge in dict.fromkeys(line.judge for line in lines):
        own = [line for line in lines if line.judge == judge and (line.a or line.b)]
        slices = sorted(
            (line for line in own if line.row.slice),
            key=lambda line: (line.conclusion not in _SERIES, line.row.unreliable, -abs(line.row.estimate)),
        )
        drawn_lines += [
            forest.Line(part.figure_name(line.row), marks((_SERIES.get(line.conclusion, _OTHER), line.row)), judge)
            for line in (*(line for line in own if not line.row.slice), *slices[:_MOST_SLICES])
        ]
    return drawn_lines
