"""Can each judge be trusted? The analysis gives the grade, so that a gate and a sentence cannot differ."""

from collections.abc import Iterator
from dataclasses import replace

from harness.report.charts.canvas import Axis, Series
from harness.report.charts.forest import Forest, Line
from harness.report.claims import Claim
from harness.report.context import ReportContext
from harness.report.subsection import Subsection, marks
from harness.report.topics.trust.grade import grade_claim
from harness.report.topics.trust.ranking import (
    Candidate,
    candidates,
    headline_of,
    name_of,
    skill_name,
    skill_row,
)
from harness.report.topics.trust.remedies import misses_link
from harness.report.topics.trust.totals import totals_claims
from harness.report.topics.trust.weak_slices import weak_slices
from harness.report.units import NUMBER
from harness.report.wording import judge_label, people, sentence


def subsections(context: ReportContext) -> Iterator[Subsection]:
    names = {one: name_of(context, one) for one in candidates(context)}
    judged = [one for one in names if context.verdicts(*one).scored.any()]
    for judge in filter(context.is_baseline, context.judges):
        names[headline_of(context, judge)] = judge_label(context, judge)
    rows = {name: row for one, name in names.items() if (row := skill_row(context, one)).defined}
    title = sentence(f"{skill_name(context)} with {people(context, context.pool)}")[:-1]
    yield Subsection(
        "standing",
        "Can each judge be trusted?" if len(judged) > 1 else "Can the judge be trusted?",
        Forest(
            [Line(name, marks((Series(""), row))) for name, row in rows.items()],
            Axis(title, NUMBER, NUMBER.tick, (0, 1), reference=0),
        ),
        "At 1 the judge is perfect, and at 0 it does no better than guessing with the same habits.",
        claims=[claim for one in judged for claim in (grade_claim(context, one), *_weak_slices(context, one))],
    )
    claims = [claim for one in judged for claim in totals_claims(context, one)]
    yield Subsection("totals", "Would the judge report the same totals as people?", claims=claims, on_page="if found")


def _weak_slices(context: ReportContext, candidate: Candidate) -> Iterator[Claim]:
    """Yield the claims on the slices on which the candidate does badly, each with a link to its misses there."""
    for claim in weak_slices(context, candidate):
        part = claim.rows[0].slice
        yield replace(claim, link=misses_link(context, candidate, part=part)) if context.can_list(part) else claim
