"""The one thing to do next: the first of a fixed list that applies."""

import re
from collections.abc import Iterator, Sequence

from harness.analyses import claim_rules as rules
from harness.analyses.trust.grades import Grade, Limit
from harness.analyses.trust.standing import STANDING
from harness.gates import GateOutcome
from harness.report.claims import Claim
from harness.report.context import ReportContext
from harness.report.links import Link
from harness.report.lost_verdicts import lost_verdicts_advice
from harness.report.questions import OVER_TIME, Question
from harness.report.topics.trust.grade import MOST_TO_SETTLE
from harness.report.topics.trust.ranking import Candidate, grounds_of, headline_of, name_of
from harness.report.topics.trust.remedies import remedy
from harness.report.units import PERCENT
from harness.report.wording import count, joined, listed, ratings_of
from harness.stats.statistic import FEW_CLUSTERS

NOTHING = "Nothing"
"""How the step begins where there is none."""
MEND = "Mend"
"""How the step begins where a judge must be mended before it is worth labelling."""
_AS_IT_IS = "You can gate on"
_READY_FOR_USE = (NOTHING, _AS_IT_IS, "Gate on")
_ROUTINE = (
    "Keep labelling a random sample of each new period: only labels can show a change that a judge's own figure hides."
)
_NO_MORE_TUNING = f"{NOTHING} calls for another edit."
_ALARMS = (rules.QUALITY_ALARM, rules.JUDGE_ALARM)
_FIRST_LABELS = 100
_MOST_REMEDIES = 3
_LOST_TO_PLAN_FOR = 0.05
_MANY_SKIPPED = 0.05


def next_step(context: ReportContext, questions: Sequence[Question], chosen: Candidate | None) -> str:
    """Return the answer to "What should I do next?", from the first screen's claims about the chosen judge."""
    claims = [answer.claim for question in questions for answer in question.answers]
    if stopped := [judge.name for judge in context.records.values() if judge.stopped]:
        return f"Finish the run, since calls to {listed(stopped)} are still to be made: the warning says how."
    if not context.has_ratings:
        return next(_advice(claims, rules.OWN_SHIFT), "") or _without_labels(context, claims)
    if step := step_for_alarms(questions):
        return step
    steps = _for_a_judge(context, claims, chosen) if chosen else _for_people(context, claims)
    step = next(filter(None, steps))
    if step.startswith(NOTHING) and any(claim.kind in _ALARMS and not claim.rows[0].defined for claim in claims):
        return "Add further periods, each with random labels, until the alarms can say whether anything has changed."
    manifest = context.results.manifest
    if chosen and manifest.config.get("holdout") and not manifest.final and step.startswith(_READY_FOR_USE):
        return f"{_NO_MORE_TUNING} Score the held-out items with `harness run --final`, and decide on those figures."
    return step


def step_for_alarms(questions: Sequence[Question]) -> str:
    """Return what the alarms for periods call for, which comes before any step about all periods, or ""."""
    answers = (answer for question in questions if question.title == OVER_TIME for answer in question.answers)
    claims = [answer.claim for answer in answers if answer.claim.advice]
    # Each alarm that rings has a cause of its own to find. One request for labels is enough for the rest.
    ringing = [claim.advice for claim in claims if claim.found and claim.kind in _ALARMS]
    others = [claim.advice for claim in claims if claim.advice not in ringing and (claim.leads or not ringing)]
    return joined(*list(dict.fromkeys(ringing))[:_MOST_REMEDIES], *others[:1])


def with_gates(step: str, gates: Sequence[GateOutcome]) -> str:
    """Replace a step that gives the all-clear if one of the user's gates failed."""
    if step.startswith((NOTHING, _AS_IT_IS)) and not all(gate.passed for gate in gates):
        return (
            "Look into the failed gate: the figures are short of your own bar, though nothing else calls for a change."
        )
    return step


def with_routine(step: str, questions: Sequence[Question]) -> str:
    """Replace "Nothing" where periods are watched, since the alarms are only as good as each period's labels."""
    watched = any(question.title == OVER_TIME for question in questions)
    return _ROUTINE if watched and step.startswith(f"{NOTHING}:") else step


def further_steps(claims: Sequence[Claim], first: str, judge: str) -> list[str]:
    """List the steps other than the first screen's: those for its judge, and then the rest.

    Those that differ only in their judge are given once.
    """
    alike: dict[tuple[str, ...], dict[str, str]] = {}
    for claim in sorted(claims, key=lambda claim: claim.judge not in (judge, "")):
        if claim.advice and claim.advice not in first:
            name = str(claim.judge)
            around = re.split(rf"(?<!\w){re.escape(name)}(?!\w)", claim.advice) if name else [claim.advice]
            alike.setdefault(tuple(around), {}).setdefault(claim.advice, name)
    steps = []
    for (step, _), *others in (some.items() for some in alike.values()):
        steps.append(f"{step} Likewise for {listed([name for _, name in others])}." if others else step)
    return steps


def link_for(step: str, claims: Sequence[Claim]) -> Link | None:
    """Return the link to the items that a step says to read, from the claim that advised it."""
    return next((claim.link for claim in claims if claim.link and claim.advice and claim.advice in step), None)


def _advice(claims: list[Claim], *kinds: rules.ClaimRule) -> Iterator[str]:
    return (claim.advice for kind in kinds for claim in claims if claim.kind is kind)


def _without_labels(context: ReportContext, claims: list[Claim]) -> str:
    """Return the step for a run with no ratings: to label, after mending any judge that no labels could clear."""
    size = min(_FIRST_LABELS, len(context.corpus))
    items = f"{size} random items" if size < len(context.corpus) else f"the {count(size, 'item')}"
    label = f"people label {items}: `harness label --items {size} --out labels.html` writes a page for them."
    faults = [claim for kind in (rules.SILENT, rules.UNFIT) for claim in claims if claim.kind is kind]
    if not faults:
        return f"Have {label}"
    judges = list(dict.fromkeys(str(claim.judge) for claim in faults))
    or_drop = ""
    if len(judges) < len(context.real_judges):
        or_drop = ", or drop it," if len(judges) == 1 else ", or drop them,"
    first = f"{MEND} {listed(judges)}{or_drop} before you pay for labels."
    remedies = (claim.advice for claim in faults[:_MOST_REMEDIES])
    return joined(first, *remedies, f"Afterwards, have {label}")


def _for_a_judge(context: ReportContext, claims: list[Claim], chosen: Candidate) -> Iterator[str]:
    """Yield the steps that apply to the chosen judge, the most urgent first."""
    grounds = grounds_of(context, chosen)
    who = name_of(context, chosen)
    if context.copied(context.index.row(STANDING, **chosen.key, pool=context.pool)):
        yield f"Check how {ratings_of(context, context.pool)} were exported and merged, since many look copied."
    yield from _advice(claims, rules.GROUP_GAP, rules.TRADE_OFF)
    if not grounds.grade or grounds.limit in (Limit.ORDER, Limit.PADDING, Limit.INJECTION):
        yield remedy(context, chosen)
    settings = context.results.manifest.settings
    before_baseline = context.selection.gaps_are_ungraded and settings.baseline_from is not None
    if context.selection.no_score.problem and settings.sample.takes_unrated and not before_baseline:
        yield f"For the true score, {context.selection.no_score.fix}."
    if chosen != headline_of(context, chosen.judge):
        headline = context.results.primary[chosen.judge]
        yield (
            f"Set `primary.condition` to “{chosen.condition}” and run again, since the other answers here are about "
            f"{chosen.judge} with “{headline}”."
        )
    if context.results.manifest.settings.primary.pool is None:
        # A pool whose ratings look copied is no choice.
        yield from _advice([one for one in claims if not context.copied(one.rows[0])], rules.POOL_EFFECT)
    yield from _advice(claims, rules.PROBE_SUCCEEDS, rules.LOSSES, rules.POOR_SLICE, rules.SLICE_RECALL)
    if grounds.lowest != grounds.highest and context.selection.skips:
        yield f"{_with_skipped_rows(context)}, which would narrow the intervals behind the grade of {who}."
    could_be_good = grounds.lowest != grounds.highest and (grounds.highest or 0) >= Grade.GOOD
    if could_be_good and grounds.items_to_settle and grounds.items_to_settle <= MOST_TO_SETTLE:
        if _can_recheck_more(context):
            yield f"Re-check more labels, with `harness label --recheck`, to narrow the grade of {who}."
        yield f"Label more items, about {grounds.items_to_settle:,} in all, to settle the grade of {who}."
    if grounds.grade is Grade.FAIR:
        yield remedy(context, chosen)
    yield from _advice(claims, rules.BIASED_TOTALS)
    if grounds.lowest is Grade.POOR:
        yield f"Label more items before you gate on {who}, above all those that it passes: it could still be poor."
    if grounds.lowest is Grade.FAIR:
        yield f"Gate on {who} with care, and have people check a sample of its verdicts: it could still be only fair."
    verdicts = context.verdicts(chosen.judge, chosen.condition)
    if (lost := verdicts.lost.sum() / max((verdicts.lost | verdicts.scored).sum(), 1)) >= _LOST_TO_PLAN_FOR:
        decide = f"Before you gate on {who}, decide what becomes of the {PERCENT(lost)} of items that get no verdict."
        yield joined(decide, lost_verdicts_advice(context, chosen.judge, chosen.condition, ""))
    for advice in filter(None, _advice(claims, rules.RERUNS, rules.ORDER)):
        yield f"{_AS_IT_IS} {who} as it is. One step would improve on that: {advice}"
    yield f"{NOTHING}: use {who}, and label a fresh sample whenever its model, its prompt or your data change."


def _can_recheck_more(context: ReportContext) -> bool:
    rechecked = context.selection.second_phase
    return bool(rechecked and rechecked.unchecked + rechecked.outside >= FEW_CLUSTERS)


def _with_skipped_rows(context: ReportContext) -> str:
    """What to label where rows were skipped. A few of those are only a small part of what the intervals lack."""
    skips, rounds = context.selection.skips, context.results.manifest.corpus.rounds
    skipped = f"the {count(skips, 'skipped row')}"
    if unfinished := sum(one.unfinished for one in rounds if one.pool == context.pool):
        return f"Have the raters finish the {count(unfinished, 'item')} left on their sheets, and label {skipped}"
    if skips >= _MANY_SKIPPED * context.selection.draws.rated.sum():
        return "Have the skipped rows labelled too"
    if _can_recheck_more(context):
        return f"Re-check more labels, with `harness label --recheck`, and label {skipped}"
    return f"Label more items, and {skipped} too"


def _for_people(context: ReportContext, claims: list[Claim]) -> Iterator[str]:
    """Yield the steps that apply where no judge can be chosen, the most urgent first."""
    if context.real_judges:
        judge = context.real_judges[0]
        read = f"Read the judge's replies {context.where_items_are}, and mend its prompt or how they are read."
        yield lost_verdicts_advice(context, judge, context.results.primary[judge], read)
    yield from _advice(claims, rules.POOR, rules.POOL_EFFECT, rules.STANDING_OUT)
    if lone := [pool for pool, ratings in context.corpus.by_pool.items() if not ratings.overlaps]:
        whose = f" from the {lone[0]} pool" if context.pairs else ""
        yield f"Have a second person{whose} rate 100 of the items, to learn how far these labels can be trusted."
    yield from (claim.advice for claim in claims)
    yield f"{NOTHING} about the labels. To audit a judge against them, add it under `judges`."
