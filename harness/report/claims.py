"""The one place that decides what a sentence may assert or deny."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from scipy.special import ndtri

from harness.analyses.keys import Name
from harness.analyses.rows import FEW_CLUSTERS, Row
from harness.report.evidence import Evidence
from harness.report.gauge import Gauge
from harness.report.units import worst_case
from harness.report.wording import count, joined, sentence

VERDICT_MARGIN, AGREEMENT_MARGIN, SLICE_MARGIN, CORRELATION_MARGIN = 0.05, 0.02, 0.1, 0.1
"""What would not matter: in a lean, a pool gap or a change of verdict; in agreement; in a slice; in a correlation."""
_UNSEEN = 3
"""Events that a sample may lack by chance. No effect is called absent on fewer items than could hide them."""


class Outcome(StrEnum):
    FOUND = "found"
    ABSENT = "absent"
    CANNOT_TELL = "cannot_tell"


class Weights(NamedTuple):
    """How much each outcome matters, up to 100. At 0 it is said only beside its evidence."""

    found: float = 0
    absent: float = 0
    cannot_tell: float = 0


@dataclass(frozen=True)
class Claim:
    kind: "Kind"
    outcome: Outcome
    rows: tuple[Row, ...]
    """What it rests on, the main figure first. Its chart and its table are drawn from these."""
    headline: str
    """One sentence that can stand alone."""
    detail: str = ""
    """Its figure and interval, and whatever qualifies it."""
    weight: float = 0
    judge: Name = ""
    more: tuple[str, ...] = ()
    """Further checks, said only beside its evidence."""
    gauge: Gauge | None = None
    advice: str = ""
    """The next step, for a weakness that was found."""
    sign: int = 0
    """The side on which it was found."""

    @property
    def text(self) -> str:
        return joined(self.headline, self.detail)

    @property
    def found(self) -> bool:
        return self.outcome is Outcome.FOUND

    def resting_on(self, *rows: Row | None) -> "Claim":
        """With these first: the figures that it quotes, where it was decided on one derived from them."""
        return replace(self, rows=tuple(dict.fromkeys((*filter(None, rows), *self.rows))))


@dataclass(frozen=True)
class Kind:
    """Each level is the chance of any false claim of this kind in a run, over all that was searched."""

    name: str
    margin: float = 0
    """The largest effect that would not matter. At 0, nothing is ever called absent."""
    level: float = 0.01
    screen_level: float = 0.001
    """For the first screen. These add up over the kinds, and the questions fixed under `primary` get the most."""
    fewest_clusters: int = FEW_CLUSTERS
    if_copied: bool = True
    """Whether it may be made, with a warning, on ratings that look copied."""
    never_negative: bool = False
    """An estimate below zero is then chance, and rules out no more than an estimate of zero would."""
    beyond_margin: bool = False
    """Whether it is found only beyond the margin, on its `side`."""

    def decide(
        self,
        evidence: Evidence,
        row: Row,
        *,
        against: float = 0,
        side: int = 0,
        among: int = 1,
        p: float | None = None,
        margin: float | None = None,
        items: int | None = None,
        obstacle: str = "",
    ) -> "Decision":
        """Is the figure away from `against`: on this `side`, or on either?

        `among` counts the figures of this kind that the run could have claimed: judges, pairs, labels and whatever
        else was searched. `p` stands in for the interval's own, `items` for the row's `n`, and an `obstacle` is a
        reason of the topic's own why nothing can be told.
        """
        margin = self.margin if margin is None else margin
        sign = side or (1 if row.estimate > against else -1)
        untrusted = Decision(evidence, self, row, Outcome.CANNOT_TELL, sign, trusted=False)
        if not row.defined:
            return untrusted._replace(reason=sentence(obstacle or row.note))
        if row.interval is None or row.clusters < self.fewest_clusters:
            return untrusted._replace(reason=self._too_few(row))
        if not self.if_copied and (copied := evidence.copied(row)):
            return untrusted._replace(reason=f"{copied} That alone could make or hide such a finding.")
        unclear = untrusted._replace(trusted=True)
        if obstacle:
            return unclear._replace(reason=sentence(obstacle))
        # Some figures count ratings or calls.
        items, level = min(items or row.n, len(evidence.corpus) or row.n), self.level / among / evidence.criteria
        threshold = against + side * margin * self.beyond_margin
        p = row.p_against(threshold, side) if p is None else p
        lift = max(against - row.estimate, 0) * self.never_negative

        def within(ends: Iterable[float]) -> bool:
            return all((side * (end + lift - against) if side else abs(end - against)) < margin for end in ends)

        if within(row.interval) and items * margin > _UNSEEN:
            if within(row.worst or ()):
                return unclear._replace(outcome=Outcome.ABSENT)
            if p > level:
                return unclear._replace(reason="The items with no verdict could hide it.", overturned=True)
        if p <= level and (row.estimate - threshold) * sign > 0:
            overturned = row.worst is not None and row.worst.low <= against <= row.worst.high
            sure = p <= self.screen_level / among / evidence.criteria
            return unclear._replace(outcome=Outcome.FOUND, sure=sure, overturned=overturned)
        chance = "Among this many comparisons, one could look like this by chance." * (among > 1 and p <= self.level)
        return unclear._replace(
            reason=joined(chance, _to_settle(row, against - lift, threshold, side, margin, level, items))
        )

    def describe(self, evidence: Evidence, row: Row) -> "Decision":
        """For a figure that is reported, and not tested: it is found if its interval can be trusted."""
        return self.decide(evidence, row, p=0, against=-math.inf, margin=0)._replace(sign=0)

    def test(self, evidence: Evidence, row: Row, p: float, reason: str) -> "Decision":
        """For what has no interval, only a test that paid for its own search. It is never absent."""
        if not p <= self.level / evidence.criteria:
            return Decision(evidence, self, row, Outcome.CANNOT_TELL, 0, reason, trusted=False)
        return Decision(evidence, self, row, Outcome.FOUND, 1, sure=bool(p <= self.screen_level / evidence.criteria))

    def observe(
        self, rows: Sequence[Row], headline: str, detail: str = "", weight: float = 0, advice: str = ""
    ) -> Claim:
        """For a fact about this run itself, such as a count, which no other sample could bear on."""
        return Claim(self, Outcome.FOUND, tuple(rows), headline, detail, weight, rows[0].judge, advice=advice)

    def _too_few(self, row: Row) -> str:
        if row.clusters >= self.fewest_clusters:
            return "Nothing varies, so the figure has no interval."
        return f"It rests on {count(row.clusters, 'independent item')}, and that takes {self.fewest_clusters} or more."


class Decision(NamedTuple):
    evidence: Evidence
    kind: Kind
    row: Row
    outcome: Outcome
    sign: int
    """The side on which the estimate lies."""
    reason: str = ""
    """Why nothing can be told, and what would settle it."""
    trusted: bool = True
    """Whether its figure may be quoted."""
    sure: bool = False
    """Whether it was found at the first screen's level."""
    overturned: bool = False
    """Whether the items with no verdict could change the outcome."""

    @property
    def found(self) -> bool:
        return self.outcome is Outcome.FOUND

    @property
    def absent(self) -> bool:
        return self.outcome is Outcome.ABSENT

    def claim(
        self,
        question: str,
        found: str,
        absent: str = "",
        *,
        unclear: str = "",
        figure: str = "",
        weights: Weights = Weights(),  # noqa: B008
        judge: Name | None = None,
        rows: Sequence[Row | None] = (),
        more: Iterable[str] = (),
        gauge: Gauge | None = None,
        advice: str = "",
    ) -> Claim:
        """`question` follows "cannot tell", unless `unclear` words that, and `figure` follows whichever applies."""
        row, thin = self.row, self.row.defined and self.row.clusters < self.kind.fewest_clusters
        unclear = (
            unclear * self.trusted
            or f"{'There is too little data to say' if thin else 'These data cannot tell'} {question}."
        )
        headline, weight = {
            Outcome.FOUND: (found, weights.found * self.sure),
            Outcome.ABSENT: (absent, weights.absent),
            Outcome.CANNOT_TELL: (unclear, weights.cannot_tell),
        }[self.outcome]
        doubts = (worst_case(row) * self.overturned, self.evidence.copied(row))
        return Claim(
            self.kind,
            self.outcome,
            (row, *filter(None, rows)),
            headline,
            joined(figure, self.reason, *doubts) if self.trusted else self.reason,
            weight,
            row.judge if judge is None else judge,
            tuple(filter(None, more)) if self.trusted else (),
            gauge._replace(clear=self.outcome is not Outcome.CANNOT_TELL) if gauge and self.trusted else None,
            advice * self.found,
            self.sign * self.found,
        )


def strongest(decisions: Iterable[Decision]) -> Decision | None:
    """The one that speaks for a search: the largest that was found, or else one that is open, since "absent" must
    hold for them all."""
    rank = {Outcome.FOUND: 2, Outcome.CANNOT_TELL: 1, Outcome.ABSENT: 0}
    return max(
        decisions, key=lambda one: (rank[one.outcome], one.sure, one.trusted, abs(one.row.estimate)), default=None
    )


def _to_settle(row: Row, against: float, threshold: float, side: int, margin: float, level: float, items: int) -> str:
    """The data that would, with the same estimate, take the interval inside the margin or clear of `threshold`."""
    assert row.interval
    size = side * (row.estimate - against) if side else abs(row.estimate - against)
    below, above = row.estimate - row.interval.low, row.interval.high - row.estimate
    near, far = (below, above) if (side or row.estimate - against) > 0 else (above, below)
    clear = side * (row.estimate - threshold) if side else size
    to_find = near * ndtri(1 - level / (1 if side else 2)) / 1.96 / clear if clear > 0 else math.inf
    to_clear = max(far / (margin - size), math.sqrt(_UNSEEN / margin / items)) if size < margin > 0 else math.inf
    growth = max(min(to_find, to_clear) ** 2, 1.2)
    if growth > 100:
        return ""
    needed = float(f"{1.05 * items * growth:.2g}")
    of_items = ((row.high - row.low) / (below + above)) ** 2
    raters = f", with {float(f'{growth:.2g}'):g} times the raters," * (of_items < 0.75)
    more = f"{count(needed, 'item')}{' in that slice' * bool(row.slice)} in place of these {items:,}"
    return f"If the estimate held, about {more}{raters} would settle it."
