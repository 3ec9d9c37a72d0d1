"""A judge's true positive and true negative rates, in words."""

from typing import NamedTuple

import numpy as np

from harness.analyses.agreement.labels import PRECISION, RECALL
from harness.analyses.claim_rules import VERDICT_MARGIN
from harness.analyses.rows import Row
from harness.analyses.trust.expected import EXPECTED
from harness.analyses.trust.skill import RELATIVE_RECALL
from harness.report.context import ReportContext
from harness.report.topics.trust.ranking import Candidate
from harness.report.units import PERCENT
from harness.report.wording import count, joined, listed
from harness.stats.statistic import FEW_CLUSTERS

FEWEST_INDEPENDENT = 5
_WIDE_INTERVAL = 0.1


class LabelRecall(NamedTuple):
    """The recall of a label, or of one side of the failure's cut."""

    own: Row
    relative: Row
    raters: Row | None
    """The recall that a second rater reaches, if that is known."""
    expected: Row | None
    items: str
    """What it is a share of, such as "failures"."""
    name: str
    """Such as "true positive rate". It is empty if the user has named no failure."""

    @property
    def graded_on(self) -> Row:
        return self.expected or self.own

    @property
    def graded_relative(self) -> float:
        """The recall that is graded, relative to a second rater's."""
        return self.graded_on.estimate * self.relative.estimate / self.own.estimate if self.own.estimate else 0

    @property
    def verb(self) -> str:
        """What a judge does to these items when it gets them right."""
        return {"failures": "catches", "other items": "clears"}.get(self.items, "finds")


def quotable(row: Row) -> Row:
    """Mark a share's interval as trustworthy if it rests on a few independent items or more.

    Such an interval is at least as wide as Wilson's, which holds on fewer items than other intervals do.
    """
    if FEWEST_INDEPENDENT <= row.n <= row.clusters:
        return row._replace(clusters=max(row.clusters, FEW_CLUSTERS))
    return row


def unsettled(row: Row) -> str:
    """Write the range of a recall if the items with no verdict leave it open, and otherwise return ""."""
    return " to ".join(map(PERCENT, row.worst)) if row.worst and np.ptp(row.worst) > VERDICT_MARGIN else ""


def rates(context: ReportContext, candidate: Candidate) -> list[LabelRecall]:
    """Return the recalls that the grade checks, the failure's first."""
    found = []
    key = {**candidate.key, "pool": context.pool}
    for relative in context.index.every(RELATIVE_RECALL, **key):
        of_label = {**key, "subject": relative.subject}
        own = context.index.row(RECALL, **of_label, rule="per_rater", variant=_variant(context))
        items = f"items labelled “{relative.subject}”"
        name = ""
        if relative.subject == context.failure:
            items, name = "failures", "true positive rate"
        elif context.failure is not None:
            items, name = "other items", "true negative rate"
        raters = context.index.one(RELATIVE_RECALL, **of_label, variant="between_raters")
        expected = context.index.one(RECALL, **of_label, rule="per_rater", variant=EXPECTED)
        if own.defined:
            found.append(LabelRecall(quotable(own), relative, raters, expected, items, name))
    return found


def false_flags(context: ReportContext, candidate: Candidate, rate: LabelRecall) -> Row | None:
    """Of the items to which the judge gives the rate's label, the share to which the pool gives another."""
    key = {**candidate.key, "pool": context.pool, "subject": rate.own.subject, "variant": _variant(context)}
    precision = context.index.one(PRECISION, **key, rule="per_rater")
    return quotable(precision).complement() if precision else None


def rates_in_words(context: ReportContext, candidate: Candidate) -> str:
    if not (found := rates(context, candidate)):
        return ""
    flags = false_flags(context, candidate, found[0]) if found[0].items == "failures" else None
    theirs = [PERCENT(rate.raters.estimate) for rate in found if rate.raters]
    return joined(
        f"A failure is a rating of “{context.failure}” or worse." if context.scale.graded else "",
        f"It {', and '.join(_in_words(context, rate) for rate in found)}.",
        f"A second rater would score {listed(theirs)}." if len(theirs) == len(found) else "",
        _false_flags_in_words(flags, "not confirmed by a rater" if theirs else "false") if flags else "",
    )


def _false_flags_in_words(flags: Row, false: str) -> str:
    if flags.unreliable or flags.interval is None or not flags.estimate:
        return ""
    if flags.interval.high - flags.interval.low > _WIDE_INTERVAL:
        return f"Of its flags, {PERCENT.figure(flags, f'are {false}')}."
    return f"Of its flags, {PERCENT(flags.estimate)} are {false}."


def _variant(context: ReportContext) -> str:
    return "cut" if context.scale.graded else ""


def _in_words(context: ReportContext, rate: LabelRecall) -> str:
    row = rate.own
    verb = rate.verb
    if open_range := unsettled(row):
        return f"{verb} {open_range} of the {rate.items}, counting those with no verdict"
    name = rate.name or "recall"
    hits = row.estimate * row.n
    too_few = ""
    if row.few_clusters and row.clusters < row.n:
        too_few = f" (on only {count(row.clusters, 'independent prompt')}, too few for an interval)"
    if not context.corpus.by_pool[context.pool].overlaps and abs(hits - round(hits)) < 1e-6:
        return f"{verb} {hits:,.0f} of {row.n:,} {rate.items}, a {name} of {PERCENT.figure(row)}{too_few}"
    items = f"of the {rate.items}, its {rate.name}" if rate.name else f"of the {rate.items}"
    return f"{verb} {PERCENT.figure(row, items)}{too_few}"
