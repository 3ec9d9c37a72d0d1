"""Decide whether a figure supports a claim, and choose the sentence that the outcome allows."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from scipy.special import ndtr, ndtri

from harness.analyses.claim_rules import UNSEEN_EVENTS, ClaimRule, Hypothesis, Outcome, can_test, run_test
from harness.analyses.keys import CURRENT, UNRATED_ITEMS, WHOLE, Name
from harness.analyses.rows import ROUNDED_Z_95, Row
from harness.report.context import ReportContext
from harness.report.gauge import Gauge
from harness.report.links import Link
from harness.report.units import worst_case
from harness.report.wording import count, joined, sentence
from harness.stats.multiple_comparisons import bonferroni
from harness.stats.sample_size import POWER, is_within_reach, size_to_settle

_MOST_TIMES_THE_RATERS = 5
_EXPECTED_BY_CHANCE = 0.25
"""A figure that passes its own test, but not the adjusted one, points somewhere only if fewer than this many of the
figures compared would look as extreme by chance."""


@dataclass(frozen=True)
class Claim:
    """One statement in the report, with its outcome (found, absent or cannot tell) and the figures behind it."""

    kind: ClaimRule
    outcome: Outcome
    rows: tuple[Row, ...]
    """What it rests on, the main figure first. Its chart and its table are drawn from these."""
    headline: str
    """One sentence that can stand alone."""
    detail: str = ""
    """Its figure and interval, and whatever qualifies it."""
    judge: Name = ""
    more: tuple[str, ...] = ()
    """Further checks, given in the claim's subsection but not on the first screen."""
    gauge: Gauge | None = None
    advice: str = ""
    """The next step, for a weakness that was found."""
    sign: int = 0
    """The direction of the effect that was found: 1 or -1, or 0 if it has none."""
    passes_screen_level: bool = False
    """Whether it was also found at the first screen's stricter significance level."""
    suggestive: bool = False
    """Whether its interval points to an effect that the stricter test leaves unsettled."""
    leads: bool = False
    """Whether it overturns what the other answers to its question would suggest, and so comes before them."""
    link: Link | None = None
    """A link to the items that `advice` says to read."""
    anchor: str = ""
    """Its own id in the page, if something links to it."""
    copied: str = ""
    """The sentence of `detail` that says that the ratings look copied, if there is one."""

    @property
    def text(self) -> str:
        return joined(self.headline, self.detail)

    @property
    def found(self) -> bool:
        return self.outcome is Outcome.FOUND

    def resting_on(self, *rows: Row | None) -> "Claim":
        """Return the claim with these rows first.

        They are the figures that it quotes, where it was decided on one derived from them.
        """
        return replace(self, rows=tuple(dict.fromkeys((*filter(None, rows), *self.rows))))


def details_without_repeats(claims: Iterable[Claim]) -> Iterator[tuple[Claim, str]]:
    """Yield each claim of one question with its detail. Only the first to rest on copied ratings says so."""
    said = set()
    for claim in claims:
        yield claim, claim.detail.replace(f" {claim.copied}", "") if claim.copied in said else claim.detail
        if claim.copied:
            said.add(claim.copied)


class Decision(NamedTuple):
    """The outcome of testing one figure, before it is put into words by `claim`."""

    context: ReportContext
    kind: ClaimRule
    row: Row
    outcome: Outcome
    sign: int
    """The side on which the estimate lies."""
    reason: str = ""
    """Why the outcome is "cannot tell", and what would settle it."""
    trusted: bool = True
    """Whether its figure may be quoted."""
    passes_screen_level: bool = False
    """Whether it was also found at the first screen's stricter significance level."""
    overturned: bool = False
    """Whether the items with no verdict could change the outcome."""
    excludes_null: bool = False
    """Whether it is unsettled although its interval excludes "no effect". No sentence may then deny the effect."""
    suggestive: bool = False
    """Whether its interval excludes "no effect" by more than the number of figures compared would readily explain."""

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
        toward: str = "",
        figure: str = "",
        judge: Name | None = None,
        rows: Sequence[Row | None] = (),
        more: Iterable[str] = (),
        gauge: Gauge | None = None,
        advice: str = "",
        link: Link | None = None,
    ) -> Claim:
        """Make the claim, with the wording that fits the outcome.

        `found` and `absent` are the headlines for those outcomes. Otherwise the headline is "These data cannot tell"
        followed by `question`, or `unclear` if that is given, or `toward` where an unsettled figure points one way.
        `figure` follows the headline in every case where it can be trusted.
        """
        row = self.row
        if self.found:
            headline = found
        elif self.absent:
            headline = absent
        elif self.suggestive and (toward or found):
            headline = toward or f"The data point toward this, but it is not settled: {found}"
        elif unclear and self.trusted and not self.excludes_null:
            headline = unclear
        elif row.defined and row.clusters < self.kind.fewest_clusters:
            headline = f"There is too little data to say {question}."
        else:
            headline = f"These data cannot tell {question}."
        warnings = (worst_case(row) if self.overturned else "", self.context.copied(row))
        return Claim(
            self.kind,
            self.outcome,
            (row, *filter(None, rows)),
            headline,
            joined(figure, self.reason, *warnings) if self.trusted else self.reason,
            row.judge if judge is None else judge,
            tuple(filter(None, more)) if self.trusted else (),
            gauge._replace(clear=self.outcome is not Outcome.CANNOT_TELL) if gauge and self.trusted else None,
            advice if self.found else "",
            self.sign if self.found else 0,
            self.passes_screen_level,
            self.suggestive,
            link=link,
            copied=self.context.copied(row) if self.trusted else "",
        )


def decide(
    rule: ClaimRule,
    context: ReportContext,
    row: Row,
    *,
    against: float = 0,
    side: int = 0,
    comparisons: int = 1,
    p: float | None = None,
    margin: float | None = None,
    items: int | None = None,
    obstacle: str = "",
) -> Decision:
    """Test whether a figure differs from `against`: on this `side` (1 or -1), or on either (0).

    `comparisons` is the number for the Bonferroni adjustment: the figures of this kind that the audit could have
    claimed, over judges, pairs, labels and whatever else was searched. It is multiplied here by the number of criteria.
    `p` replaces the p-value from the interval, and `items` the row's `n`. An `obstacle` is the topic's own reason why
    nothing can be told.
    """
    of_unrated = row.slice == UNRATED_ITEMS
    # Some figures count ratings or calls.
    items = min(items or row.n, len(context.results.whole_sample.stratum if of_unrated else context.corpus))
    comparisons *= context.criteria
    hypothesis = Hypothesis(against, side, comparisons, rule.margin if margin is None else margin, items)
    untrusted = Decision(context, rule, row, Outcome.CANNOT_TELL, hypothesis.direction(row), trusted=False)
    if not row.defined:
        return untrusted._replace(reason=sentence(obstacle or row.note))
    if not can_test(rule, row):
        return untrusted._replace(reason=_too_few(rule, row))
    if not rule.if_copied and (copied := context.copied(row)):
        return untrusted._replace(reason=f"{copied} That alone could make or hide such a finding.")
    decision = untrusted._replace(trusted=True)
    if obstacle:
        return decision._replace(reason=sentence(obstacle))
    result = run_test(rule, row, hypothesis, p)
    decision = decision._replace(outcome=result.outcome, overturned=result.overturned)
    if decision.found:
        return decision._replace(
            passes_screen_level=result.p <= bonferroni(rule.screen_level or rule.significance_level, comparisons)
        )
    if decision.absent:
        return decision
    if result.overturned:
        return decision._replace(reason="The items with no verdict could hide it.")
    return _unsettled(decision, hypothesis, result.p)


def describe(rule: ClaimRule, context: ReportContext, row: Row) -> Decision:
    """Decide on a figure that is only reported, not tested. It counts as found if its interval can be trusted."""
    return decide(rule, context, row, p=0, against=-math.inf, margin=0)._replace(sign=0)


def decide_from_p(rule: ClaimRule, context: ReportContext, row: Row, p: float, reason: str) -> Decision:
    """Decide a claim from a p-value that is already adjusted for multiple comparisons. It is never absent."""
    if not p <= bonferroni(rule.significance_level, context.criteria):
        return Decision(context, rule, row, Outcome.CANNOT_TELL, 0, reason, trusted=False)
    return Decision(
        context,
        rule,
        row,
        Outcome.FOUND,
        1,
        passes_screen_level=bool(p <= bonferroni(rule.screen_level, context.criteria)),
    )


def observe(rule: ClaimRule, rows: Sequence[Row], headline: str, detail: str = "", advice: str = "") -> Claim:
    """Make a claim of a fact about this run itself, such as a count, which needs no test."""
    return Claim(
        rule, Outcome.FOUND, tuple(rows), headline, detail, rows[0].judge, advice=advice, passes_screen_level=True
    )


def strongest(decisions: Iterable[Decision]) -> Decision | None:
    """Pick the decision that represents a set of tests.

    That is the largest one found, or else one that is open, since "absent" must hold for them all.
    """
    rank = {Outcome.FOUND: 2, Outcome.CANNOT_TELL: 1, Outcome.ABSENT: 0}
    return max(
        decisions,
        key=lambda one: (rank[one.outcome], one.passes_screen_level, one.trusted, abs(one.row.estimate)),
        default=None,
    )


def _too_few(rule: ClaimRule, row: Row) -> str:
    if row.clusters >= rule.fewest_clusters:
        return "Nothing varies, so the figure has no interval."
    return f"It rests on {count(row.clusters, 'independent item')}, and that takes {rule.fewest_clusters} or more."


def _unsettled(decision: Decision, hypothesis: Hypothesis, p: float) -> Decision:
    """Add the reason why a decision is open, and how many items would settle it."""
    row, comparisons = decision.row, hypothesis.comparisons
    to_settle = _to_settle(decision.kind, row, hypothesis)
    if row.side_of(hypothesis.threshold(decision.kind)) != decision.sign:
        return decision._replace(reason=to_settle)
    suggestive = p * comparisons <= _EXPECTED_BY_CHANCE
    if comparisons == 1:
        why = "A finding takes a stricter test than the 95% interval, since the report makes many."
    elif suggestive:
        why = f"A finding takes a stricter test than the 95% interval, since {comparisons:,} figures were compared."
    else:
        why = f"Among the {comparisons:,} figures compared, one could look like this by chance."
    return decision._replace(reason=joined(why, to_settle), excludes_null=True, suggestive=suggestive)


def _to_settle(rule: ClaimRule, row: Row, hypothesis: Hypothesis) -> str:
    """Say how many items would settle the claim, if the effect is as estimated.

    That is the number with 80% power to find the effect or to put it inside the margin.
    """
    assert row.interval
    against, side, comparisons, margin, items = hypothesis
    direction = hypothesis.direction(row)
    size = direction * (row.estimate - against)
    if rule.never_negative:
        size = max(size, 0)
    below = row.estimate - row.interval.low
    above = row.interval.high - row.estimate
    near, far = (below, above) if direction > 0 else (above, below)
    to_pass = direction * (row.estimate - hypothesis.threshold(rule))
    critical = float(ndtri(1 - bonferroni(rule.significance_level, comparisons) / (1 if side else 2)))

    def settles(shrinkage: float) -> bool:
        """Whether an interval this much narrower has that power. Bounds are in standard errors from the estimate."""
        inner, outer = (max(reach, 1e-9) / ROUNDED_Z_95 * shrinkage for reach in (near, far))
        found_above = critical - to_pass / inner
        absent = 0.0
        if items / shrinkage**2 * margin > UNSEEN_EVENTS:
            absent_above = -math.inf if side else ROUNDED_Z_95 - (margin + size) / inner
            absent = max(ndtr(min((margin - size) / outer - ROUNDED_Z_95, found_above)) - ndtr(absent_above), 0)
        return bool(ndtr(-found_above) + absent >= POWER)

    if (needed := size_to_settle(items, settles)) is None:
        return ""
    where = "" if row.slice in (WHOLE, UNRATED_ITEMS, CURRENT) else " in that slice"
    due_to_items = ((row.high - row.low) / (below + above)) ** 2
    return _advised_size(needed, items, where, needs_raters=due_to_items < 0.75)


def _advised_size(needed: int, items: int, where: str, needs_raters: bool) -> str:
    """Advise this many items, and raters in proportion if need be. A size that is out of reach gets no number."""
    if needs_raters and needed > _MOST_TIMES_THE_RATERS * items:
        return f"If the estimate held, it would take far more raters to settle it, and far more items{where} too."
    if not is_within_reach(needed, items):
        return f"If the estimate held, it would take far more items{where} than these {items:,} to settle it."
    raters = f", with {needed / items:.2g} times the raters," if needs_raters else ""
    more = f"{count(needed, 'item')}{where} in place of these {items:,}{raters}"
    return f"If the estimate held, about {more} would settle it."
