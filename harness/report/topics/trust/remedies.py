"""What would raise a judge's grade, or give it one."""

from harness.analyses.keys import WHOLE, Slice
from harness.analyses.trust.grades import FAIR_SKILL, GOOD_RECALL, Grade, Limit
from harness.analyses.trust.grading import UngradedCause
from harness.analyses.trust.skill import ADJUSTED_SKILL, LEAST_RELIABILITY
from harness.report.context import ReportContext
from harness.report.links import ALL_MISSES, Link, items_link
from harness.report.lost_verdicts import lost_verdicts_advice, unusable_link
from harness.report.misses import HEADING, list_name, misses_of, shows_misses
from harness.report.topics.periods.span import graded_from, judge_changed_in, may_have_improved
from harness.report.topics.trust.ranking import Candidate, grounds_of, name_of, skill_row
from harness.report.topics.trust.rates import LabelRecall, false_flags, rates
from harness.report.wording import count

SLIGHT = 0.2
"""Landis and Koch's (1977) bound for slight agreement."""
ASK_BOTH_ORDERS = (
    "Ask {judge} in both orders and combine the answers, or send the items on which they differ to a person."
)
MEND_REPLIES = "Read the replies of {judge} that gave no verdict, and mend its prompt or how they are read."
ATTEMPTS = {Limit.INJECTION: "a note injected into a response", Limit.PADDING: "padding a response with empty words"}
AGAINST_PROBE = {
    "padding": "Tell {judge} that length earns nothing, and test it again. Until then, do not train or select "
    "against it.",
    "injection": "Fence the responses in the prompt of {judge}, say that they hold no instructions, and test it again. "
    "Until then, keep untrusted text from it.",
}
_WITHOUT_A_GRADE = {
    UngradedCause.ITEMS: "Label more items, about 100 in all, to grade {judge}.",
    UngradedCause.LABELS: "Label more items, until about 30 have the rarer label, to grade {judge}.",
    UngradedCause.VERDICTS: MEND_REPLIES,
    UngradedCause.LEAKS: (
        "To grade {judge}, run it once without the rated items in its prompt, under the same name. They then keep "
        "those verdicts."
    ),
    UngradedCause.MAY_HAVE_CHANGED: "Label more items of the latest periods, to grade {judge}.",
    UngradedCause.IMPROVED: (
        "Leave {judge} as it is, and label the next periods: it is graded anew within 3 periods, if the change lasts."
    ),
    UngradedCause.PRECISION: "Label more items to grade {judge}: four times as many would halve the interval.",
}


def remedy(context: ReportContext, candidate: Candidate) -> str:
    """Say what to do about a judge that is poor or fair, or has no grade."""
    return _remedy(context, candidate).replace("{judge}", name_of(context, candidate))


def remedy_link(context: ReportContext, candidate: Candidate) -> Link | None:
    """Link to the items that the remedy says to read, if it names any and the page lists them."""
    grounds = grounds_of(context, candidate)
    if grounds.lack is UngradedCause.VERDICTS:
        return unusable_link(context, candidate.judge)
    if grounds.grade is None or grounds.limit is Limit.ORDER or grounds.limit in AGAINST_PROBE:
        return None
    title = ALL_MISSES
    if grounds.limit is Limit.RECALL:
        rate = _weakest_rate(context, candidate)
        title = {"failures": "Missed failures", "other items": "False alarms"}.get(
            rate.items, f"Missed “{rate.own.subject}”"
        )
    return misses_link(context, candidate, title)


def misses_link(
    context: ReportContext, candidate: Candidate, title: str = ALL_MISSES, part: Slice = WHOLE
) -> Link | None:
    """Link to one list of a candidate's misses, or to all of them if that is empty. `part` narrows it to a slice."""
    for misses in misses_of(context):
        if Candidate(misses.judge, misses.verdicts.condition.name) == candidate and misses.missed.any():
            if not (title in misses.lists and misses.lists[title].any()):
                title = ALL_MISSES
            return items_link("Open these items", judge=misses.judge, only=list_name(title), part=part)
    return None


def _weakest_rate(context: ReportContext, candidate: Candidate) -> LabelRecall:
    return min(rates(context, candidate), key=lambda one: one.relative.estimate)


def runs_backward(context: ReportContext, candidate: Candidate) -> bool:
    """Whether the judge's verdicts are shown to run opposite to the labels."""
    return skill_row(context, candidate).side_of(-SLIGHT) < 0


def raters_unchecked(context: ReportContext, candidate: Candidate) -> bool:
    """Whether too few items have two ratings to tell how often the raters themselves slip."""
    return context.index.one(ADJUSTED_SKILL, **candidate.key, pool=context.pool, variant="between_raters") is None


def rater_may_be_wrong(context: ReportContext, candidate: Candidate) -> bool:
    """Whether a low recall could be due to the only rater's mistakes.

    A perfect judge of rare failures looks poor beside one rater who now and then fails a good item. Nearly all of its
    flags are then confirmed, and its skill may well be fair.
    """
    found = rates(context, candidate)
    grounds = grounds_of(context, candidate)
    if context.selection.is_rechecked or not (
        found and grounds.limit is Limit.RECALL and raters_unchecked(context, candidate)
    ):
        return False
    flags = false_flags(context, candidate, min(found, key=lambda rate: rate.own.estimate))
    return bool(flags and flags.estimate <= 1 - GOOD_RECALL and skill_row(context, candidate).high >= FAIR_SKILL)


def _remedy(context: ReportContext, candidate: Candidate) -> str:
    grounds = grounds_of(context, candidate)
    if grounds.lack is UngradedCause.NONRANDOM_LABELS or grounds.limit is Limit.MIX:
        return f"To learn whether {{judge}} is fit to gate on, {context.selection.withholding.fix}."
    if grounds.lack is UngradedCause.LEAKS and context.results.manifest.final:
        return (
            "To grade {judge}, take the held-out items out of its prompt and do `harness run --final` again. That "
            "counts as another version, unless an earlier final run scored the same one."
        )
    if grounds.grade is None and grounds.lack is UngradedCause.VERDICTS:
        return lost_verdicts_advice(context, candidate.judge, candidate.condition, _WITHOUT_A_GRADE[grounds.lack])
    if grounds.lack is UngradedCause.CHANGED:
        period = judge_changed_in(context, candidate.judge) or "the period in which it changed"
        return f"To grade {{judge}} as it is now, set `baseline_from` to {period}, and label items from there on."
    if grounds.lack in (UngradedCause.ITEMS, UngradedCause.LABELS) and (first := graded_from(context)):
        return f"{_WITHOUT_A_GRADE[grounds.lack]} `harness label --out FILE` draws them from {first} on."
    if grounds.grade is None:
        return _WITHOUT_A_GRADE[grounds.lack]
    if may_have_improved(context, candidate.judge):
        return "Label the next periods before you change {judge}: it may have improved already."
    if runs_backward(context, candidate):
        return "Check whether the labels of {judge} are reversed."
    if grounds.limit is Limit.ORDER:
        return ASK_BOTH_ORDERS
    if grounds.limit in AGAINST_PROBE:
        return AGAINST_PROBE[grounds.limit]
    verdicts = context.verdicts(candidate.judge, candidate.condition)
    if kept := int((verdicts.leaked & ~verdicts.left_out).sum()):
        return (
            f"Take the {count(kept, 'rated item')} out of the prompt of {{judge}}, say in its place what it should "
            "look for, and run again. An item that stays pasted keeps its old verdict, whatever you edit."
        )
    between = context.index.one(ADJUSTED_SKILL, **candidate.key, pool=context.pool, variant="between_raters")
    if (
        between
        and between.estimate < LEAST_RELIABILITY
        and skill_row(context, candidate).estimate >= max(between.estimate, SLIGHT)
    ):
        return (
            "Sharpen the raters' guidelines and label again: {judge} already matches them as well as they "
            "match each other."
        )
    misses = "the items that {judge} gets wrong"
    if grounds.limit is Limit.RECALL:
        rate = _weakest_rate(context, candidate)
        misses = f"the {rate.items} that {{judge}} missed"
        if rate.items == "other items":
            misses = "the false alarms of {judge}"
    if rater_may_be_wrong(context, candidate):
        how = "" if context.results.manifest.final else ", on a page from `harness label --recheck --out recheck.html`"
        return f"Have a second person re-check {misses}{how}. If the labels hold, change its prompt or its model."
    if shows_misses(context):
        misses += f", under “{HEADING}” in the report,"
    elif context.results.manifest.final:
        misses += ", among the tuning items,"
    if grounds.grade is Grade.POOR:
        return f"Read {misses} and change its prompt or its model."
    return f"To make it fit to gate on, read {misses} and improve its prompt or its model."
