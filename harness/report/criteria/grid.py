"""Judges by criteria, with the people's own agreement beside them."""

from collections.abc import Iterator, Mapping

from harness.analyses.pools.within import ALPHA_WITHIN
from harness.analyses.trust.grades import Grade
from harness.analyses.trust.grading import OUT_OF_DATE, UngradedCause
from harness.report.context import ReportContext
from harness.report.summary import CriteriaGrid, GridCell, GridRow, Tone
from harness.report.topics.trust.grade import grade_anchor, grade_in_words
from harness.report.topics.trust.ranking import (
    Candidate,
    adjusted_skill_row,
    candidates,
    grounds_of,
    headline_of,
    name_of,
    skill_name,
    skill_row,
)
from harness.report.topics.trust.rates import rates
from harness.report.topics.trust.reservations import failing_slices, slices_in_words
from harness.report.units import NUMBER, PERCENT
from harness.report.wording import joined, judge_label, listed
from harness.spelling import slug

_TONES: dict[Grade | None, Tone] = {None: "", Grade.POOR: "poor", Grade.FAIR: "mixed"}


def anchor(criterion: str, name: object = "top") -> str:
    """Return the page's id for an element in this criterion's chapter."""
    return f"{slug(criterion)}--{name}"


def grid(audits: Mapping[str, ReportContext], chosen: Candidate | None) -> CriteriaGrid:
    """Build the table of criteria by judges. The chosen judge has the first column, under the chosen prompt."""
    first = next(iter(audits.values()))
    judges = sorted(first.records, key=lambda judge: (first.is_baseline(judge), not chosen or judge != chosen.judge))
    people = not judges or any(one.index.one(ALPHA_WITHIN, pool=one.pool) for one in audits.values())
    rows = []
    for name, context in audits.items():
        cells = [_judge(context, judge, chosen) for judge in judges]
        if people:
            cells.append(_people(context))
        rows.append(GridRow(name, anchor(name), [cell._replace(anchor=anchor(name, cell.anchor)) for cell in cells]))
    pools = listed(list(dict.fromkeys(one.pool for one in audits.values())))
    key = joined(
        f"All by the {pools} pool's ratings." if any(len(one.pools) > 1 for one in audits.values()) else "",
        "For each coefficient, 0 is chance and 1 is perfect. Brackets hold 95% intervals.",
    )
    names = [
        name_of(first, chosen) if chosen and judge == chosen.judge else judge_label(first, judge) for judge in judges
    ]
    columns = [*names, "Raters with each other"] if people else names
    return CriteriaGrid("Judges by criteria" if judges else "Criteria", columns, rows, key)


def _judge(context: ReportContext, judge: str, chosen: Candidate | None) -> GridCell:
    if not context.has_ratings:
        return GridCell("No ratings yet", (), "top")
    if judge not in context.judges:
        return GridCell("No verdicts", (), "about")
    candidate = headline_of(context, judge)
    if chosen and chosen.judge == judge and chosen in candidates(context):
        candidate = chosen
    figures = tuple(_figures(context, candidate))
    if context.is_baseline(judge):
        return GridCell("Not graded", figures, "scorecard")
    grounds = grounds_of(context, candidate)
    home = grade_anchor(context, candidate) if context.verdicts(*candidate).scored.any() else "scorecard"
    if grounds.lack in OUT_OF_DATE:
        figures = ("has got worse" if grounds.lack is UngradedCause.CHANGED else "may have got worse",)
    elif grounds.lack is UngradedCause.IMPROVED:
        figures = ("has just improved",)
    if slices := failing_slices(context, candidate):
        figures += (f"fails within {slices_in_words(slices)}",)
    if grounds.biased and grounds.grade:
        figures += ("totals biased",)
    return GridCell(grade_in_words(grounds).capitalize(), figures, home, _TONES.get(grounds.grade, "good"))


def _figures(context: ReportContext, candidate: Candidate) -> Iterator[str]:
    for rate in rates(context, candidate):
        if rate.items == "failures":
            yield (
                f"catches {PERCENT.cell(rate.own)} of {f'only {rate.own.n:,} ' if rate.own.unreliable else ''}failures"
            )
    if (skill := skill_row(context, candidate)).defined:
        yield f"{skill_name(context)} {NUMBER.cell(skill)}"
    adjusted = adjusted_skill_row(context, candidate)
    if adjusted and abs(adjusted.estimate - skill.estimate) >= 0.005:
        yield f"adjusted for raters {NUMBER(adjusted.estimate)}"


def _people(context: ReportContext) -> GridCell:
    if alpha := context.index.one(ALPHA_WITHIN, pool=context.pool):
        return GridCell(f"Alpha {NUMBER.cell(alpha)}", (), "within")
    return GridCell("Not measured", (), "input")
