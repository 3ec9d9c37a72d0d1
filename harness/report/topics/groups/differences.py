"""The claim on the difference between two groups, and on what the judge alone makes of it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from harness.analyses.agreement.labels import RECALL
from harness.analyses.claim_rules import GROUP_GAP, VERDICT_MARGIN, Outcome
from harness.analyses.correction.sides import AGAINST
from harness.analyses.keys import Name, Pair
from harness.analyses.rows import ROUNDED_Z_95, Row
from harness.report.claims import Claim, Decision, decide
from harness.report.gauge import difference_gauge
from harness.report.topics.corrected_scores import gap_unit, range_with_lost, score_range, score_unit, whose_score
from harness.report.topics.groups.comparison import GroupComparison
from harness.report.units import PERCENT
from harness.report.wording import count, joined, listed
from harness.stats.sample_size import is_within_reach, labels_to_detect

LABEL_COMMAND = "`harness label --items {} --out FILE`"
ALL_STATED = 3
"""Up to this many pairs each get a sentence. Among more, only the clearest difference does."""
_A_LEAN = 0.005
"""Below this share of the scale, the judge's own difference favours neither group."""


def difference_claim(comparison: GroupComparison, pair: Pair) -> Claim:
    """The claim on two groups that both have a corrected score."""
    context, score = comparison.context, comparison.score(pair)
    gap, unit = score.corrected, gap_unit(context)
    decision, advice = _decided(comparison, pair)
    stated = statement(comparison, pair, decision.sign)
    backward = _backward_judges(comparison, pair, decision.sign) if decision.found else []
    headline = f"{stated}."
    if backward:
        headline = f"{stated}, and {listed(backward)} alone {'has' if len(backward) == 1 else 'have'} it backward."
        advice = (
            f"Do not compare by the verdicts of {listed(backward)} alone. Give each new group labels of "
            "its own with `harness label`, and go by the corrected difference."
        )
    claim = decision.claim(
        open_question(comparison, pair),
        headline,
        f"{comparison.name(pair.second, opening=True)} and {comparison.name(pair.first)} are within "
        f"{unit.amount(GROUP_GAP.margin * score_range(comparison.context)).lstrip('+')} of each other "
        f"on {comparison.measure}.",
        toward=f"{stated} by the estimate, but that is not settled.",
        figure=joined(
            corrected_difference(comparison, pair),
            *_by_judge_alone(comparison, pair, decision, backward[0] if backward else comparison.judge),
        ),
        rows=(score.judge, *(comparison.score(group).corrected for group in pair)),
        gauge=difference_gauge(gap, replace(unit, signed=not comparison.better), comparison.sides),
    )
    return replace(claim, advice=advice, leads=bool(backward))


def misjudges_a_difference(comparison: GroupComparison, judge: str) -> bool:
    """Whether the judge alone has a difference backward, or shows one that the labels contradict."""
    for pair in comparison.testable if judge in comparison.conditions else ():
        decision, own = _decided(comparison, pair)[0], comparison.score(pair, judge).judge
        if decision.found and judge in _backward_judges(comparison, pair, decision.sign):
            return True
        # Among more pairs, the labels would contradict one by chance.
        if len(comparison.testable) <= ALL_STATED and own.sign and not decision.found and _contradicts(decision, own):
            return True
    return False


def _contradicts(decision: Decision, own: Row) -> bool:
    """Whether the judge's own difference lies outside the interval of the corrected one."""
    interval = decision.row.interval
    assert interval
    return not interval.low <= own.estimate <= interval.high


def corrected_difference(comparison: GroupComparison, pair: Pair) -> str:
    """A sentence with the difference, its interval and the two scores."""
    context, gap = comparison.context, comparison.score(pair).corrected
    first, second = map(comparison.name, pair)
    ends = (score_unit(context)(comparison.score(group).corrected.estimate) for group in pair)
    levels = " and ".join(f"{end} for {name}" for end, name in zip(ends, (first, second), strict=True))
    shared = comparison.sizes(pair)["prompts"]
    paired = f", paired on {count(shared, 'shared prompt')}" if shared else ""
    return (
        f"Corrected, {second} minus {first} is {gap_unit(context).figure(gap)}{paired}: for "
        f"{whose_score(context, gap)}, {comparison.measure} is {levels}."
    )


def statement(comparison: GroupComparison, pair: Pair, sign: int) -> str:
    """Say that the second group's score is the higher (1) or the lower (-1), with no full stop."""
    first, second = map(comparison.name, pair)
    if comparison.better:
        word = "better" if sign == comparison.better else "worse"
        return f"{comparison.name(pair.second, opening=True)} is {word} than {first}"
    if comparison.whose_wins.startswith(AGAINST):
        often = "more often" if sign > 0 else "less often"
        return f"{comparison.name(pair.second, opening=True)} wins {often} than {first} {comparison.whose_wins}"
    return f"T{comparison.measure[1:]} is {'higher' if sign > 0 else 'lower'} for {second} than for {first}"


def open_question(comparison: GroupComparison, pair: Pair) -> str:
    first, second = map(comparison.name, pair)
    if comparison.better:
        return f"whether {second} is better or worse than {first}"
    return f"whether {comparison.measure} is higher for {second} or for {first}"


def own_difference(comparison: GroupComparison, pair: Pair, judge: Name) -> str:
    """The judge's uncorrected difference and scores, or "" if it has none."""
    context, own = comparison.context, comparison.score(pair, judge).judge
    if not own.defined:
        return ""
    before, after = (score_unit(context)(comparison.score(group, judge).judge.estimate) for group in pair)
    unit = gap_unit(context)
    return f"{unit.amount(own.estimate)}{range_with_lost(own, unit)}, from {before} to {after}"


def _decided(comparison: GroupComparison, pair: Pair) -> tuple[Decision, str]:
    """The decision, with the reason why it is open, and the step that would settle it."""
    context, gap = comparison.context, comparison.score(pair).corrected
    comparisons = len(comparison.testable) * comparison.subjects
    tested = comparisons * context.criteria
    decision = decide(
        GROUP_GAP,
        context,
        gap,
        comparisons=comparisons,
        # A lone comparison goes by the interval that is printed beside it.
        p=float(not gap.sign) if tested == 1 else None,
        # A small difference that is shown is reported: two points may be twice as many failures.
        margin=0 if gap.sign else GROUP_GAP.margin * score_range(comparison.context),
    )
    if decision.outcome is not Outcome.CANNOT_TELL or not decision.trusted:
        return decision, ""
    stricter = f"A finding takes a stricter test, since {tested:,} differences were compared."
    reason, advice = _to_settle(comparison, pair, tested)
    return decision._replace(reason=joined(stricter if decision.excludes_null else "", reason)), advice


def _to_settle(comparison: GroupComparison, pair: Pair, tested: int) -> tuple[str, str]:
    """How many labels would detect a difference of the estimate's size, or of 5 points; and the step to get them."""
    score, sides = comparison.score(pair), [comparison.score(group).corrected for group in pair]
    if comparison.context.results.selections[comparison.pool].skips:
        return "The interval allows for any labels that the skipped rows could have had.", ""
    gap, shares = score.corrected, np.array([_variance(side.for_these_raters()) for side in sides])
    # Where the groups share no rater, the difference has no interval for these raters alone.
    own = min(_variance(gap.for_these_raters()), float(shares.sum())) if gap.covers_raters else _variance(gap)
    size = max(abs(gap.estimate), VERDICT_MARGIN * score_range(comparison.context))
    # More labels shrink neither the part that is due to the raters nor that due to which items there are.
    fixed = max(_variance(gap) - own, 0) + min(_variance(score.judge), own / 2)
    labels = np.array([side.n for side in sides])
    variances = max(_variance(gap) - fixed, 0) * shares / shares.sum()
    needed = labels_to_detect(size, GROUP_GAP.significance_level / tested, fixed, variances, labels)
    amount = gap_unit(comparison.context).amount(size).lstrip("+")
    items = [comparison.sizes(group)["items"] for group in pair]
    if needed is None or needed > min(items):
        more = "raters" if own < 0.75 * _variance(gap) else "items"
        return f"To detect a difference of {amount} would take more {more}, as well as more labels.", ""
    if not is_within_reach(needed, int(labels.min())):
        return f"To detect a difference of {amount} would take far more labels.", ""
    if not (more_labels := int((needed - labels).clip(min=0).sum())):
        return "", ""
    command = LABEL_COMMAND.format(more_labels)
    advice = f"If a difference of {amount} would matter, have people label {more_labels:,} more items: {command}."
    reason = f"To detect a difference of {amount} would take about {needed:,} labels on each."
    return reason, advice if len(comparison.groups) == 2 else ""


def _variance(row: Row) -> float:
    return ((row.interval.high - row.interval.low) / (2 * ROUNDED_Z_95)) ** 2 if row.interval else 0


def _backward_judges(comparison: GroupComparison, pair: Pair, sign: int) -> list[str]:
    """The judges whose own difference has the other sign, the furthest from the truth first."""
    own = {judge: comparison.score(pair, judge).judge.estimate * sign for judge in comparison.conditions}
    backward = (judge for judge, gap in own.items() if gap <= -_A_LEAN * score_range(comparison.context))
    return [str(judge) for judge in sorted(backward, key=own.__getitem__) if judge in comparison.context.real_judges]


def _by_judge_alone(comparison: GroupComparison, pair: Pair, decision: Decision, judge: Name) -> Iterator[str]:
    """Sentences on the judge's own difference and, where the labels contradict it, on why."""
    if not (said := own_difference(comparison, pair, judge)):
        return
    own = comparison.score(pair, judge).judge
    contradicted = _contradicts(decision, own)
    remark = ""
    if own.sign and not decision.found:
        remark = ", which the labels contradict" if contradicted else ", but it may err differently on each"
    yield f"By {judge} alone it is {said}{remark}."
    if contradicted:
        yield _recalls(comparison, pair, judge)


def _recalls(comparison: GroupComparison, pair: Pair, judge: Name) -> str:
    """A sentence on the share of each group's failures that the judge catches, or "" unless the two lie far apart."""
    context = comparison.context
    if not context.failure or context.scale.credit is not None:
        return ""
    one, other = (context.index.row(RECALL, **comparison.score(group, judge).key, rule=context.rule) for group in pair)
    if not (one.interval and other.interval) or max(one.low, other.low) < min(one.high, other.high):
        return ""
    first, second = map(comparison.name, pair)
    return f"It catches {PERCENT(one.estimate)} of the failures in {first}, and {PERCENT(other.estimate)} in {second}."
