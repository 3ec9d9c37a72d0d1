"""Would the judge report the same totals as people? That is a fact of its own, and no part of the grade."""

from collections.abc import Iterator

from harness.analyses.agreement.labels import CONFUSION
from harness.analyses.claim_rules import BIASED_TOTALS, Outcome
from harness.analyses.rows import Row
from harness.analyses.trust.totals import LABEL_OFFSET, OFFSET
from harness.report.claims import Claim
from harness.report.context import ReportContext
from harness.report.gauge import difference_gauge
from harness.report.topics.trust.ranking import Candidate, grounds_of, name_of
from harness.report.units import NUMBER, PERCENT, SIGNED_NUMBER
from harness.report.wording import joined, people


def totals_claims(context: ReportContext, candidate: Candidate) -> Iterator[Claim]:
    """Claim whether the judge's totals are biased.

    There is no claim for a judge whose thresholds were fitted to give the pool's totals.
    """
    grounds = grounds_of(context, candidate)
    scale = context.scale
    key = {**candidate.key, "pool": context.pool, "variant": "single_call" if scale.paired else ""}
    row = context.index.one(OFFSET if scale.graded else LABEL_OFFSET, **key, subject=grounds.label)
    if grounds.grade is None or row is None or row.unreliable or row.interval is None:
        return
    if context.verdicts(*candidate).own_scale and not scale.paired:
        return
    who = name_of(context, candidate)
    whom = people(context, context.pool)
    unit, signed = (NUMBER, SIGNED_NUMBER) if scale.graded else (context.points, context.signed_points)
    if scale.graded:
        tilt = f"rates {'higher' if row.estimate > 0 else 'lower'} than {whom}"
    else:
        tilt = f"says “{row.subject}” {'more' if row.estimate > 0 else 'less'} often than {whom}"
    suggestive = grounds.totals is Outcome.CANNOT_TELL and row.sign != 0
    doubt = ""
    if grounds.biased:
        headline = f"{who} {tilt}, so its own totals are biased: correct them with labels before you report them."
    elif grounds.totals is Outcome.ABSENT:
        totals, those = ("mean rating of {} is", "that") if scale.graded else ("totals of {} are", "those")
        headline = f"The {totals.format(who)} within {unit.amount(grounds.totals_margin)} of {those} of {whom}."
    elif suggestive:
        headline = f"The data point toward a bias in the totals, but it is not settled: {who} {tilt}."
        doubt = "A finding takes a stricter test than the 95% interval, since the report makes many."
    else:
        headline = f"These data cannot tell whether the totals of {who} are biased."
        doubt = f"A bias of up to {unit.amount(max(map(abs, row.interval)))} could have been missed."
    # A handful of raters can leave the interval for others like them open.
    quoted = row
    these = ""
    if grounds.biased and not row.sign:
        quoted = row.for_these_raters()
        these = "for these raters"
    yield Claim(
        BIASED_TOTALS,
        grounds.totals,
        (row,),
        headline,
        joined(f"{_totals(context, candidate, row)} {signed.figure(quoted, these)}.", doubt),
        candidate.judge,
        gauge=difference_gauge(quoted, signed)._replace(clear=grounds.totals is not Outcome.CANNOT_TELL),
        advice=_how_to_correct(context, who) if grounds.biased else "",
        sign=(1 if row.estimate > 0 else -1) if grounds.biased else 0,
        passes_screen_level=grounds.biased,
        suggestive=suggestive,
    )


def _totals(context: ReportContext, candidate: Candidate, offset: Row) -> str:
    """Return the start of a sentence on the two totals, which the offset then completes."""
    whom = people(context, context.pool)
    if not offset.subject:
        return f"Its mean rating differs from that of {whom} by"
    cells = context.index.table(CONFUSION, **candidate.key, pool=offset.pool, rule="per_rater")
    theirs = cells["share"][cells["pool_label"] == offset.subject].sum()
    whole = "calls" if context.scale.paired else "them" if context.has_unrated else "items"
    own = f"{PERCENT(round(theirs + offset.estimate, 9))} of {whole}"
    # The true score gives the judge's total on all items, which is another figure.
    it = "Going by the labelled items, it" if context.has_unrated else "It"
    return f"{it} says “{offset.subject}” on {own}, and {whom} on {PERCENT(theirs)}:"


def _how_to_correct(context: ReportContext, who: str) -> str:
    if context.has_unrated:
        return f"Report the corrected score, and not the figure that {who} gives alone."
    return (
        f"Before you report a score from {who}, correct it with your labels: add the unrated items and its verdicts on "
        "them, and set `sample: {from: all}`."
    )
