"""Which judge should be shipped?"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from harness.analyses.claim_rules import BASELINE_AHEAD, BEST, PANEL, RECOMMENDATION, TRADE_OFF, Outcome
from harness.analyses.trust.choice import RECALL_CHANGE
from harness.analyses.trust.grades import Grade, Limit
from harness.analyses.trust.grading import OUT_OF_DATE, UngradedCause
from harness.memo import memoised
from harness.report.charts.canvas import Series
from harness.report.charts.forest import Forest, Line
from harness.report.claims import Claim, Decision, decide, observe
from harness.report.context import ReportContext
from harness.report.gauge import difference_gauge
from harness.report.subsection import Subsection, difference_axis, marks
from harness.report.topics.trust.cost import cheapest, costs_in_words
from harness.report.topics.trust.grade import grades_in_words
from harness.report.topics.trust.ranking import (
    Candidate,
    Lead,
    candidates,
    contenders,
    difference,
    grounds_of,
    headline_of,
    lead_in_words,
    lead_of,
    name_of,
    skill_margin,
    skill_name,
    standing_row,
)
from harness.report.topics.trust.rates import LabelRecall, rates
from harness.report.topics.trust.reservations import failing_slices, is_sounder, reservations, slices_in_words
from harness.report.units import NUMBER, PERCENT
from harness.report.wording import joined, judge_subject, listed, people

_MOST_NAMED = 4
_CAPS = (Limit.ORDER, Limit.PADDING, Limit.INJECTION, Limit.BASELINE)


class Recommendation(NamedTuple):
    """Which judge to ship on one criterion, and the claim that says so."""

    chosen: Candidate
    """The candidate to ship, or else the leading one. The rest of the first screen speaks of it."""
    claim: Claim | None = None
    """None where there is only one to choose from."""
    equals: tuple[Candidate, ...] = ()
    """The leader, and those that cannot be told apart from it."""
    rival: Candidate | None = None
    """In a trade-off, the one that catches more failures."""
    passed_over: tuple[Candidate, ...] = ()
    """Those that would be among the `equals`, but fail on a slice where one of those does not."""


def subsections(context: ReportContext) -> Iterator[Subsection]:
    if (advised := recommendation(context)) is None or advised.claim is None:
        return
    first, *others = candidates(context)
    leads = {name_of(context, other): lead_of(context, first, other) for other in others}
    lines = [Line(name, marks((Series(""), lead.size))) for name, lead in leads.items() if lead.row.defined]
    yield Subsection(
        "choice",
        "Which judge should you use?",
        Forest(lines, difference_axis(f"The lead of {name_of(context, first)}, in {skill_name(context)}", NUMBER)),
        f"Judges are ranked by grade, and then by {skill_name(context)} with {people(context, context.pool)}. Each "
        "is set against the first, on the items that both scored. An interval that crosses zero cannot tell "
        "them apart.",
        claims=[advised.claim, *_panels(context)],
    )


def baselines(context: ReportContext) -> Iterator[Subsection]:
    """Yield a claim for each baseline that matches people better than a real judge does."""
    judges = [one for one in contenders(context) if one == headline_of(context, one.judge)]
    pairs = list(product(filter(context.is_baseline, context.judges), judges))
    claims = []
    for name, judge in pairs:
        baseline = headline_of(context, name)
        lead = lead_of(context, baseline, judge)
        decision = decide(BASELINE_AHEAD, context, lead.row, side=lead.side, comparisons=len(pairs))
        if decision.found:
            better = f"matches {people(context, context.pool)} better than {judge.judge} does"
            figure = lead_in_words(context, judge, baseline)
            claims.append(
                decision.claim("", f"{judge_subject(context, name)} {better}.", figure=figure, judge=judge.judge)
            )
    yield Subsection("baselines", "Does a fixed rule do better?", claims=claims)


@memoised
def recommendation(context: ReportContext) -> Recommendation | None:
    """Recommend a candidate, or return None if no judge has a verdict on a rated item."""
    advised = _without_reservations(context)
    if advised and advised.claim and grounds_of(context, advised.chosen).grade:
        offered = (advised.chosen, *([advised.rival] if advised.rival else advised.equals))
        if doubts := dict.fromkeys(clause for one in offered for clause in reservations(context, one)):
            headline = f"{advised.claim.headline} But {'; and '.join(doubts)}."
            return advised._replace(claim=replace(advised.claim, headline=headline))
    return advised


def _without_reservations(context: ReportContext) -> Recommendation | None:
    ranked = [one for one in candidates(context) if context.verdicts(*one).scored.any()]
    if len(ranked) < 2:
        return Recommendation(ranked[0], equals=(ranked[0],)) if ranked else None
    first, *others = ranked
    if not grounds_of(context, first).ranked_as:
        return Recommendation(first, _none_fit(context, ranked), (first,))
    fit = [other for other in others if grounds_of(context, other).ranked_as]
    level = [first, *(other for other in fit if _cannot_tell_apart(context, first, other))]
    weaker = [one for one in level if any(is_sounder(context, other, one) for other in level)]
    leader, *rest = (one for one in level if one not in weaker)
    equals = [leader, *(other for other in rest if _cannot_tell_apart(context, leader, other))]
    advised = _trade_off(context, equals, [one for one in (first, *fit) if one != leader])
    if advised is None and len(equals) > 1:
        advised = _among_equals(context, equals)
    if advised is None:
        claim = _sounder(context, leader, weaker) if weaker else _best(context, first, others)
        return Recommendation(leader, claim, (leader,), passed_over=tuple(weaker))
    assert advised.claim
    if unnamed := [one for one in weaker if one != advised.rival]:
        names = listed([name_of(context, one) for one in unnamed])
        aside = f"Over all items {names} may do as well, but {_where_they_fail(context, unnamed)}."
        headline = joined(advised.claim.headline, aside)
        advised = advised._replace(claim=replace(advised.claim, headline=headline))
    return advised._replace(passed_over=tuple(weaker))


def _sounder(context: ReportContext, chosen: Candidate, weaker: list[Candidate]) -> Claim:
    """Recommend a candidate over those that are level with it over all items, but fail on a slice."""
    headline = (
        f"Use {name_of(context, chosen)}: over all items it cannot be told from "
        f"{listed([name_of(context, one) for one in weaker])}, but {_where_they_fail(context, weaker)}"
    )
    detail = joined(lead_in_words(context, chosen, weaker[0]), _grades(context, [chosen, *weaker]))
    return observe(RECOMMENDATION, [standing_row(context, chosen)], headline + _ending(context, chosen), detail)


def _where_they_fail(context: ReportContext, found: list[Candidate]) -> str:
    return listed(
        [f"{name_of(context, one)} fails within {slices_in_words(failing_slices(context, one))}" for one in found]
    )


def noun_for(found: list[Candidate]) -> str:
    judges = len({one.judge for one in found})
    return "judges" if judges == len(found) else "prompts" if judges == 1 else "judges and prompts"


def _ending(context: ReportContext, chosen: Candidate | None = None) -> str:
    """What every recommendation's sentence closes with."""
    words = " on this criterion" if context.criteria > 1 else ""
    if context.pairs:
        words += f", by the {context.pool} pool"
    grade = grounds_of(context, chosen).grade if chosen else None
    return (
        f"{words}, though {name_of(context, chosen)} is not fit to gate on."
        if chosen and grade is Grade.FAIR
        else f"{words}."
    )


def _grades(context: ReportContext, found: list[Candidate]) -> str:
    return f"{grades_in_words({name_of(context, one): grounds_of(context, one) for one in found})}."


def _none_fit(context: ReportContext, ranked: list[Candidate]) -> Claim:
    grounds = [grounds_of(context, one) for one in ranked]
    rows = [standing_row(context, one) for one in ranked]
    group = f"{len(ranked)} {noun_for(ranked)}"
    if grounds[0].grade is None and grounds[0].lack not in OUT_OF_DATE:
        lack = (
            "These labels cannot"
            if grounds[0].lack is UngradedCause.NONRANDOM_LABELS
            else "There is too little data to"
        )
        headline = f"{lack} say which of the {group} to ship{_ending(context)}"
        return replace(observe(RECOMMENDATION, rows, headline), outcome=Outcome.CANNOT_TELL)
    shown = "is" if all(one.highest is Grade.POOR for one in grounds) else "is shown to be"
    headline = f"{'Neither' if len(ranked) == 2 else 'None'} of the {group} {shown} fit to ship{_ending(context)}"
    nearest = "" if grounds[0].lack in OUT_OF_DATE else f"{name_of(context, ranked[0])} comes nearest."
    return observe(RECOMMENDATION, rows, headline, joined(_grades(context, ranked), nearest))


def _to_catch(context: ReportContext, candidate: Candidate) -> list[LabelRecall]:
    """Return the candidate's recalls: the failure's first or, if the user has named none, the rarer label's."""
    return sorted(rates(context, candidate), key=lambda rate: (rate.items != "failures", rate.own.n))


def _catches_more(context: ReportContext, candidate: Candidate, over: Candidate, label: object) -> Lead:
    return difference(context, RECALL_CHANGE, candidate, over, rule="per_rater", subject=str(label))


def _trade_off(context: ReportContext, equals: list[Candidate], rivals: list[Candidate]) -> Recommendation | None:
    """Return a trade-off if a rival catches more failures than the leader, and otherwise None.

    The leader's side is taken by the cheapest of those that cannot be told from it.
    """
    first = equals[0]
    if not (to_catch := _to_catch(context, first)):
        return None
    # Any of them could have led, so any pair could have been the one compared.
    comparisons = math.comb(len(rivals) + 1, 2)
    for rival in rivals:
        lead = _catches_more(context, rival, first, to_catch[0].own.subject)
        decision = decide(TRADE_OFF, context, lead.row, side=lead.side, comparisons=comparisons)
        if not decision.found:
            continue
        alike = [one for one in equals if one != rival]
        chosen = cheapest(context, alike) or first
        own = _to_catch(context, chosen)
        theirs = _to_catch(context, rival)
        leader = name_of(context, chosen)
        other = name_of(context, rival)
        fewer_alarms = len(own) == len(theirs) == 2 and own[1].own.estimate > theirs[1].own.estimate
        merit = "raises fewer false alarms" if fewer_alarms else "does better otherwise"
        claim = decision.claim(
            "",
            f"There is no single winner: {other} catches more of the {own[0].items}, and {leader} {merit}"
            f"{_ending(context)}",
            figure=joined(
                _catch_rates(other, theirs),
                _catch_rates(leader, own),
                _grades(context, [chosen, rival]),
                f"{leader} cannot be told from {name_of(context, first)}, and costs less." if chosen != first else "",
            ),
            judge=chosen.judge,
            advice=f"Weigh a miss against a false alarm: choose {other} if misses cost you more, and else {leader}.",
        )
        return Recommendation(chosen, claim, tuple(alike), rival)
    return None


def _catch_rates(name: str, found: list[LabelRecall]) -> str:
    words = f"{name} catches {PERCENT.figure(found[0].own, f'of the {found[0].items}')}"
    if len(found) == 2:
        words += f", with false alarms on {PERCENT.figure(found[1].own.complement(), 'of the rest')}"
    return f"{words}."


def _cannot_tell_apart(context: ReportContext, first: Candidate, other: Candidate) -> bool:
    """Whether another candidate is level with the leader.

    It is if, even for these raters, the leader is ahead neither in skill nor on the failures, and the other has no
    weakness that costs it a grade.
    """
    own = grounds_of(context, first)
    theirs = grounds_of(context, other)
    assert own.ranked_as is not None and theirs.ranked_as is not None and theirs.highest is not None
    if theirs.ranked_as < min(own.ranked_as, Grade.GOOD) and (theirs.limit in _CAPS or theirs.highest < Grade.GOOD):
        return False
    leads = [lead_of(context, first, other)]
    leads += [_catches_more(context, first, other, rate.own.subject) for rate in _to_catch(context, first)[:1]]
    return all(lead.size.low <= 0 for lead in leads) and leads[0].size.high >= 0


def _decide_lead(context: ReportContext, first: Candidate, other: Candidate) -> Decision:
    """Test the leader's lead over one other candidate.

    The leader must be ahead of every other, so a two-sided test holds its significance level however many there are.
    """
    return decide(BEST, context, lead_of(context, first, other).row, margin=skill_margin(context))


def _among_equals(context: ReportContext, equals: list[Candidate]) -> Recommendation:
    first = equals[0]
    cheap = cheapest(context, equals)
    chosen = cheap or first
    names = listed([name_of(context, one) for one in equals])
    if len(equals) > _MOST_NAMED:
        names = f"{len(equals)} of the {noun_for(candidates(context))}"
    decisions = {other: _decide_lead(context, first, other) for other in equals[1:]}
    quoted = chosen if chosen != first else min(decisions, key=lambda other: decisions[other].absent)
    alike = all(decision.absent for decision in decisions.values())
    ground = f"{names} {'are about equally good' if alike else 'cannot be told apart'}"
    if cheap:
        headline = f"Use {name_of(context, cheap)}: {ground}, and it costs the least{_ending(context, cheap)}"
    else:
        headline = f"Use {name_of(context, first)}, or whichever costs less: {ground}{_ending(context, first)}"
    decision = decisions[quoted]
    lead = lead_of(context, first, quoted)
    # Among many that are alike, no amount of data need ever name a best.
    claim = decision._replace(reason="").claim(
        "",
        "",
        figure=joined(lead_in_words(context, first, quoted), costs_in_words(context, equals)),
        judge=chosen.judge,
        gauge=difference_gauge(lead.size, NUMBER)._replace(noun="lead") if decision.trusted else None,
    )
    outcome = Outcome.ABSENT if alike else Outcome.CANNOT_TELL
    return Recommendation(chosen, replace(claim, headline=headline, outcome=outcome), tuple(equals))


def _best(context: ReportContext, first: Candidate, others: list[Candidate]) -> Claim:
    who = name_of(context, first)
    group = f"{len(others) + 1} {noun_for([first, *others])}"
    rivals = [other for other in others if other in contenders(context)]
    grades = _grades(context, [first, *others])
    ending = _ending(context, first)
    if not rivals:
        headline = f"Use {who}: it is the only one of the {group} that could be graded{ending}"
        return observe(RECOMMENDATION, [standing_row(context, first)], headline, grades)
    nearest = min(rivals, key=lambda other: lead_of(context, first, other).size.low)
    decision = _decide_lead(context, first, nearest)
    lead = lead_of(context, first, nearest)
    detail = joined(lead_in_words(context, first, nearest), grades, _untested(context, first, rivals))
    best = "best" if len(others) > 1 else "better"
    if decision.found and decision.sign == lead.side:
        headline = f"Use {who}: it is the {best} of the {group}{ending}"
        return decision.claim("", headline, figure=detail, judge=first.judge, gauge=difference_gauge(lead.size, NUMBER))
    if grounds_of(context, nearest).ranked_as != grounds_of(context, first).ranked_as:
        headline = f"Use {who}: it has the {best} grade of the {group}{ending}"
        return observe(RECOMMENDATION, [standing_row(context, first), lead.row], headline, detail)
    headline = f"Use {who}: the data point toward it, but do not settle which of the {group} is {best}{ending}"
    if decision.absent:
        headline = f"Use {who}: it is ahead, if only slightly, among the {group}{ending}"
    return replace(decision.claim("", "", figure=detail, judge=first.judge), headline=headline)


def _untested(context: ReportContext, first: Candidate, rivals: list[Candidate]) -> str:
    """Add a caveat where a probe cost the leader a grade, and a rival keeps its own for not having been probed."""
    own = grounds_of(context, first)
    if own.grade == own.ranked_as or own.grade is None:
        return ""
    better = [one for one in rivals if (grounds_of(context, one).grade or 0) > own.grade]
    if not better:
        return ""
    return f"The ranking leaves out the “{own.limit}” probe, which not all of them ran."


def _panels(context: ReportContext) -> Iterator[Claim]:
    judges = [one for one in contenders(context) if one == headline_of(context, one.judge)]
    panels = {one: [other for other in judges if other.judge in context.records[one.judge].members] for one in judges}
    margin = skill_margin(context)
    comparisons = sum(map(len, panels.values()))
    for panel, (best, *_) in ((panel, members) for panel, members in panels.items() if members):
        lead = lead_of(context, panel, best)
        member = f"its best member, {best.judge}"
        decision = decide(PANEL, context, lead.row, comparisons=comparisons, margin=margin)
        ahead = decision.sign == lead.side
        yield decision.claim(
            f"whether the panel {panel.judge} is better than {member}",
            f"The panel {panel.judge} is {'better' if ahead else 'worse'} than {member}.",
            f"The panel {panel.judge} is within {NUMBER(margin)} of {member}.",
            figure=lead_in_words(context, panel, best),
            judge=panel.judge,
            advice="" if ahead else f"Use {best.judge} alone, in place of the panel {panel.judge}.",
        )
