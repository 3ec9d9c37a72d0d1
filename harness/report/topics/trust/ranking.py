"""The judges in order of merit, by the primary pool."""

from typing import NamedTuple

from harness.analyses.agreement.changes import AGREEMENT_CHANGE
from harness.analyses.agreement.correlation import CORRELATION
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.keys import Metric, Pair, one_or_pair
from harness.analyses.rows import Row
from harness.analyses.trust.chance import JUDGE_KAPPA
from harness.analyses.trust.choice import CORRELATION_CHANGE, KAPPA_CHANGE
from harness.analyses.trust.standing import STANDINGS, Grounds, Lack
from harness.report.claims import AGREEMENT_MARGIN, CORRELATION_MARGIN
from harness.report.evidence import Evidence
from harness.report.units import FINE_PERCENT, NUMBER, POINTS, Unit


class Merit(NamedTuple):
    name: str
    level: Metric
    change: Metric
    rule: str
    variant: str
    unit: Unit
    change_unit: Unit
    margin: float


# On pairs it is one call that counts: with both orders combined, a flip would pass for a tie.
_OF_PAIRS = Merit(
    "agreement in one call",
    AGREEMENT,
    AGREEMENT_CHANGE,
    "per_rater",
    "single_call",
    FINE_PERCENT,
    POINTS,
    AGREEMENT_MARGIN,
)
_OF_GRADES = Merit("correlation", CORRELATION, CORRELATION_CHANGE, "", "", NUMBER, NUMBER, CORRELATION_MARGIN)
# On two balanced labels, this margin is 2.5 points of agreement.
_OF_CLASSES = Merit("kappa", JUDGE_KAPPA, KAPPA_CHANGE, "per_rater", "", NUMBER, NUMBER, 0.05)


class Lead(NamedTuple):
    """One judge's merit against another's, on the items that both scored."""

    row: Row
    side: int
    """The sign that the row has where the one is ahead."""

    @property
    def size(self) -> Row:
        return self.row.toward(self.side)


def merit_of(evidence: Evidence) -> Merit:
    return _OF_PAIRS if evidence.scale.paired else _OF_GRADES if evidence.scale.graded else _OF_CLASSES


def merit_row(evidence: Evidence, judge: str) -> Row:
    merit = merit_of(evidence)
    key = {"pool": evidence.pool, "rule": merit.rule, "variant": merit.variant}
    return evidence.row(merit.level, **evidence.headline(judge), **key)


def lead_of(evidence: Evidence, judge: str, over: str) -> Lead:
    merit, primary = merit_of(evidence), evidence.results.primary
    pair = Pair(*(one for one in primary if one in (judge, over)))
    key = {"condition": one_or_pair(*(primary[one] for one in pair)), "rule": merit.rule, "variant": merit.variant}
    return Lead(evidence.row(merit.change, judge=pair, pool=evidence.pool, **key), 1 if pair.second == judge else -1)


def grounds_of(evidence: Evidence, judge: str) -> Grounds:
    return Grounds(*evidence.table(STANDINGS, **evidence.headline(judge), pool=evidence.pool).iloc[0])


def ranked(evidence: Evidence) -> list[str]:
    """Every judge, the yardsticks last. One whose figure rests on too few items, or on those that it chose to answer,
    comes after the others."""

    def place(judge: str) -> tuple[bool, bool, float]:
        row = merit_row(evidence, judge)
        return evidence.is_baseline(judge), not _contends(evidence, judge), -row.estimate if row.defined else 1

    return sorted(evidence.judges, key=place) if evidence.pools else evidence.judges


def contenders(evidence: Evidence) -> list[str]:
    return [judge for judge in evidence.once(ranked) if not evidence.is_baseline(judge) and _contends(evidence, judge)]


def leader(evidence: Evidence) -> str:
    """The judge that the first screen is about, or "" where no real one has a verdict."""
    real = (judge for judge in evidence.once(ranked) if not evidence.is_baseline(judge))
    return next((judge for judge in real if evidence.verdicts(**evidence.headline(judge)).scored.any()), "")


def _contends(evidence: Evidence, judge: str) -> bool:
    return merit_row(evidence, judge).defined and grounds_of(evidence, judge).lack not in (Lack.ITEMS, Lack.VERDICTS)
