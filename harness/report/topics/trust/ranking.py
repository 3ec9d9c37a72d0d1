"""The judges and prompts in order of merit, as the analysis ranked them by the primary pool."""

from typing import NamedTuple

from harness.analyses.claim_rules import CORRELATION_MARGIN, VERDICT_MARGIN
from harness.analyses.keys import Metric, one_or_pair
from harness.analyses.rows import Row
from harness.analyses.trust.choice import skill_change
from harness.analyses.trust.expected import EXPECTED
from harness.analyses.trust.grading import UngradedCause
from harness.analyses.trust.skill import ADJUSTED_SKILL, skill_key
from harness.analyses.trust.standing import STANDING, STANDINGS, GradeDetails
from harness.memo import memoised
from harness.report.context import ReportContext
from harness.report.units import NUMBER


class Candidate(NamedTuple):
    """A judge under its headline condition, or under a prompt of the user's own."""

    judge: str
    condition: str

    @property
    def key(self) -> dict[str, str]:
        return self._asdict()


class Lead(NamedTuple):
    """One candidate's figure against another's, on the items that both scored."""

    row: Row
    side: int
    """The sign that the row has when the first candidate is ahead."""

    @property
    def size(self) -> Row:
        """The row, with its sign turned so that a lead is positive."""
        return self.row.toward(self.side)


def headline_of(context: ReportContext, judge: str) -> Candidate:
    return Candidate(judge, context.results.primary[judge])


def name_of(context: ReportContext, candidate: Candidate) -> str:
    """Name a candidate, with its prompt if its judge competes under several."""
    several = sum(other.judge == candidate.judge for other in candidates(context)) > 1
    return f"{candidate.judge} with “{candidate.condition}”" if several else candidate.judge


def skill_name(context: ReportContext) -> str:
    """Name the figure by which judges are ranked on this scale: kappa or correlation."""
    if context.scale.graded:
        return "correlation"
    return "kappa in single calls" if context.scale.paired else "kappa"


def skill_margin(context: ReportContext) -> float:
    """The largest difference in skill between two judges that would not matter.

    On two balanced labels, 0.05 in kappa is 2.5 points of agreement.
    """
    return CORRELATION_MARGIN if context.scale.graded else VERDICT_MARGIN


def skill_row(context: ReportContext, candidate: Candidate) -> Row:
    metric, rule, variant = skill_key(context.scale)
    return context.index.row(metric, **candidate.key, pool=context.pool, rule=rule, variant=variant)


def adjusted_skill_row(context: ReportContext, candidate: Candidate) -> Row | None:
    """The adjusted skill on which the grade rests: for the best of many, that which is expected on new items."""
    key = {**candidate.key, "pool": context.pool}
    return context.index.one(ADJUSTED_SKILL, **key, variant=EXPECTED) or context.index.one(ADJUSTED_SKILL, **key)


def standing_row(context: ReportContext, candidate: Candidate) -> Row:
    return context.index.row(STANDING, **candidate.key, pool=context.pool)


def lead_of(context: ReportContext, candidate: Candidate, over: Candidate) -> Lead:
    """Return one candidate's lead over another in kappa or correlation."""
    _, rule, variant = skill_key(context.scale)
    return difference(context, skill_change(context.scale), candidate, over, rule=rule, variant=variant)


def lead_in_words(context: ReportContext, candidate: Candidate, other: Candidate) -> str:
    size = lead_of(context, candidate, other).size
    side, size = ("trails", size.toward(-1)) if size.estimate < 0 else ("leads", size)
    who = name_of(context, candidate)
    whom = name_of(context, other)
    return f"In {skill_name(context)}, {who} {side} {whom} by {NUMBER.figure(size)}." if size.defined else ""


def difference(context: ReportContext, metric: Metric, candidate: Candidate, over: Candidate, **key: str) -> Lead:
    """Return one candidate's lead over another in this metric.

    The results hold each pair once, in config order, so both orders are looked up.
    """

    def row(first: Candidate, second: Candidate) -> Row:
        judge, condition = (one_or_pair(*names) for names in zip(first, second, strict=True))
        return context.index.row(metric, judge=judge, condition=condition, pool=context.pool, **key)

    forward = row(over, candidate)
    return Lead(forward, 1) if forward.defined else Lead(row(candidate, over), -1)


def grounds_of(context: ReportContext, candidate: Candidate) -> GradeDetails:
    """Return the candidate's grade and the reasons for it, from the table of standings."""
    return GradeDetails(*context.index.table(STANDINGS, **candidate.key, pool=context.pool).iloc[0])


@memoised
def candidates(context: ReportContext) -> list[Candidate]:
    """Return the judges and prompts that could be shipped, the best first."""
    table = context.index.table(STANDINGS, pool=context.pool)
    rows = [row for row in table.to_dict("records") if row["rank"] is not None]
    return [Candidate(row["judge"], row["condition"]) for row in sorted(rows, key=lambda row: row["rank"])]


def contenders(context: ReportContext) -> list[Candidate]:
    """Return the candidates whose figures can be compared.

    That leaves out any whose figures rest on too few items, on the items that it chose to answer, on picked ones, or
    on periods before it changed.
    """
    comparable = (UngradedCause.NONE, UngradedCause.LABELS, UngradedCause.PRECISION)
    return [one for one in candidates(context) if grounds_of(context, one).lack in comparable]


@memoised
def ranked(context: ReportContext) -> list[str]:
    """Return every judge's name, the best first and the baselines last."""
    return list(dict.fromkeys((*(one.judge for one in candidates(context)), *context.judges)))
