"""What the report finds against a judge that it offers, which the ranking over all items does not show."""

from harness.analyses.keys import Slice
from harness.analyses.trust.grades import FAIR_SKILL
from harness.analyses.trust.skill import ADJUSTED_SKILL
from harness.analyses.trust.slices import EARLIER_WEAK_SLICES, RECALL_GAP, WIDE_GAP
from harness.memo import memoised
from harness.report.context import ReportContext
from harness.report.topics.periods.span import judge_moved
from harness.report.topics.trust.ranking import Candidate, candidates, grounds_of, name_of
from harness.report.topics.trust.weak_slices import weak_slices
from harness.report.wording import listed, slice_name


@memoised
def failing_slices(context: ReportContext, candidate: Candidate) -> list[Slice]:
    """The slices on which the first screen would say not to rely on this candidate."""
    if not grounds_of(context, candidate).grade:
        return []
    claims = (claim for claim in weak_slices(context, candidate) if claim.passes_screen_level)
    earlier = context.index.table(EARLIER_WEAK_SLICES, **candidate.key).get("slice", ())
    return list(dict.fromkeys((*(row.slice for claim in claims for row in claim.rows), *earlier)))


def slices_in_words(slices: list[Slice]) -> str:
    return listed([f"“{slice_name(part)}”" for part in slices], 3)


def reservations(context: ReportContext, candidate: Candidate) -> list[str]:
    """Clauses that follow "but" in a recommendation of this candidate."""
    who, found = name_of(context, candidate), []
    if slices := failing_slices(context, candidate):
        found.append(f"do not rely on {who} within {slices_in_words(slices)}")
        rivals = (one for one in candidates(context) if one != candidate and _holds_up(context, one, slices))
        if rival := next(rivals, None):
            found[0] += f", where {name_of(context, rival)} shows no such weakness"
    return [*found, *signs_of_decline(context, candidate.judge)]


def signs_of_decline(context: ReportContext, judge: str) -> list[str]:
    """A clause if the judge may have got worse, short of an alarm."""
    if not (pools := [pool for pool in context.pools if judge_moved(context, judge, pool)]):
        return []
    whose = f"the {pools[0]} pool's" if context.pairs else "the"
    return [f"{whose} labels of the latest periods suggest that {judge} has got worse"]


def is_sounder(context: ReportContext, candidate: Candidate, than: Candidate) -> bool:
    """Whether the other fails wherever this candidate does, and also on a slice where this one does not.

    A weakness that merely falls short of its test is no merit, so the candidate's estimates there must show none.
    """
    own, theirs = (set(failing_slices(context, one)) for one in (candidate, than))
    if not own < theirs:
        return False
    gaps, skills = (
        [row for row in context.index.all(metric, **candidate.key, pool=context.pool, slice=None) if row.slice]
        for metric in (RECALL_GAP, ADJUSTED_SKILL)
    )
    doubtful = {row.slice for row in gaps if row.estimate <= -WIDE_GAP}
    doubtful |= {row.slice for row in skills if row.estimate < FAIR_SKILL}
    return bool(gaps or skills) and bool(theirs - own - doubtful)


def _holds_up(context: ReportContext, candidate: Candidate, slices: list[Slice]) -> bool:
    """Whether it is at least fair, and its recalls in these slices were measured and are near those elsewhere."""
    if not grounds_of(context, candidate).grade or set(slices) & set(failing_slices(context, candidate)):
        return False
    gaps = [context.index.all(RECALL_GAP, **candidate.key, pool=context.pool, slice=part) for part in slices]
    return all(rows and min(row.estimate for row in rows) > -WIDE_GAP / 2 for rows in gaps)
