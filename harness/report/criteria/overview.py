"""The first screen of a run with several criteria: the same questions, answered across them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from harness.analyses import claim_rules as rules
from harness.gates import GateOutcome
from harness.report import questions
from harness.report.claims import Claim
from harness.report.context import ReportContext
from harness.report.criteria import disagreement
from harness.report.criteria.choice import choose, other_grades, worst_first
from harness.report.criteria.grid import anchor, grid
from harness.report.links import Link
from harness.report.next_step import MEND, NOTHING, link_for, next_step, step_for_alarms, with_gates, with_routine
from harness.report.questions import Answer, Question
from harness.report.scorecard import Scorecard
from harness.report.sections import ReportSection
from harness.report.spending import spending
from harness.report.subsection import Subsection
from harness.report.summary import Summary, all_answers, failed_gates, gate_warnings, items_to_review
from harness.report.topics.groups.answer import GROUPS
from harness.report.topics.history import since_last_version
from harness.report.topics.periods import alarms
from harness.report.topics.trust.choice import recommendation
from harness.report.topics.trust.grade import is_qualified
from harness.report.topics.trust.ranking import Candidate, candidates
from harness.report.wording import across_criteria, count, item_noun, joined, listed, pairs_from_rankings


def overview(
    audits: Mapping[str, ReportContext], summaries: Mapping[str, Summary], gates: Sequence[GateOutcome]
) -> tuple[Summary, list[Claim]]:
    """Return the first screen over all the criteria, and the criteria's own claims that it repeats."""
    chosen, advice = choose(audits)
    names = worst_first(audits, chosen)
    asked = {name: _questions_on(audits[name], summaries[name], chosen) for name in names}
    across = [disagreement.subsection(audits)] if len(audits) > 1 else []
    opening = {}
    if advice:
        across.insert(0, Subsection("overall-choice", "Which judge is best over all the criteria?", claims=[advice]))
        opening[questions.SHIP] = [Answer(advice, "overall-choice")]
    if chosen is None:
        opening[questions.RATERS_AGREE] = [
            Answer(one, "criteria") for subsection in across for one in subsection.claims[:1]
        ]
    screen, repeated = [], []
    for title in questions.IN_ORDER:
        merged = list(_merged(audits, {name: some.get(title, ()) for name, some in asked.items()}, chosen))
        if title in (questions.OVER_TIME, GROUPS):
            merged.sort(key=lambda one: (not one[0].leads, not one[0].found))
        repeated += [original for original, _ in merged]
        if answers := [*opening.get(title, ()), *(answer for _, answer in merged)]:
            screen.append(Question(title, answers))
    urgent = step_for_alarms(screen) or (advice.advice if advice else "")
    step, link = (urgent, None) if urgent else _next_step(audits, asked, chosen)
    warnings = across_criteria({name: summary.warnings for name, summary in summaries.items()})
    first = next(iter(audits.values()))
    first_screen = Summary(
        name=next(iter(summaries.values())).name,
        scope=joined(_scope(audits), pairs_from_rankings(first), first.which_items),
        failed_gates=failed_gates(gates),
        warnings=[*gate_warnings(gates), *warnings],
        questions=[*screen, Question(questions.NEXT, step=with_routine(with_gates(step, gates), screen), link=link)],
        sections=[(ReportSection("", []), across)],
        scorecard=Scorecard([], [], [], ""),
        gates=gates,
        to_review=items_to_review([*audits.values()]),
        cost=spending(*(one.results for one in audits.values())),
        since_last_version=since_last_version(audits),
        grid=grid({name: audits[name] for name in names}, chosen),
    )
    return first_screen, repeated


def _judged(context: ReportContext, chosen: Candidate | None) -> Candidate | None:
    return chosen if chosen in candidates(context) else None


def _questions_on(context: ReportContext, summary: Summary, chosen: Candidate | None) -> dict[str, Sequence[Answer]]:
    """One criterion's answers about the judge that was chosen over them all, without its own recommendation."""
    own = recommendation(context)
    answers = [one for one in all_answers(summary.sections) if not (own and one.claim is own.claim)]
    asked = questions.answered(context, answers, _judged(context, chosen))
    return {question.title: question.answers for question in asked}


def _merged(
    audits: Mapping[str, ReportContext], answers: Mapping[str, Sequence[Answer]], chosen: Candidate | None
) -> Iterator[tuple[Claim, Answer]]:
    """Yield each claim as its criterion made it, and as the overview words it.

    Claims that say the same of several criteria are merged into the worst criterion's. A grade that holds only in
    part keeps its own sentence.
    """
    alike: dict[object, dict[str, Answer]] = {}
    for name, some in answers.items():
        for answer in some:
            key = _merge_key(name, answer.claim)
            if key is rules.GRADE and chosen and is_qualified(audits[name], chosen):
                key = key, answer.claim.headline
            alike.setdefault(key, {})[name] = answer
    for key, group in alike.items():
        (name, (claim, place)), *others = group.items()
        names = [other for other, _ in others]
        detail = claim.detail
        where = name
        if key is rules.GRADE and chosen:
            detail = joined(detail, other_grades(audits, chosen, names))
        elif names and all(other.claim.headline == claim.headline for _, other in others):
            where = listed([name, *names])
            detail = f"On {name}: {detail}"
        elif names:
            detail = joined(detail, f"The same is found on {listed(names)}, with other figures.")
        merged = replace(claim, headline=f"{where}: {claim.headline}", detail=detail, anchor="")
        if claim.advice and claim.kind in alarms.KINDS:
            merged = replace(merged, advice=f"{listed([name, *names])}: {claim.advice}")
        yield claim, Answer(merged, anchor(name, place))


def _merge_key(criterion: str, claim: Claim) -> object:
    """Return a key that two criteria's claims share if one sentence can stand for both. Some kinds never merge."""
    row = claim.rows[0]
    if claim.kind is rules.GRADE:
        return claim.kind
    own = criterion if claim.kind in (rules.TRUE_SCORE, rules.MODEL_GAP, rules.GROUP_GAP, rules.AUTOMATIC) else ""
    return own, claim.kind, claim.judge, re.sub(r"[\d.,]", "", claim.headline), row.pool, row.condition


def _next_step(
    audits: Mapping[str, ReportContext], asked: Mapping[str, Mapping[str, Sequence[Answer]]], chosen: Candidate | None
) -> tuple[str, Link | None]:
    """Return the next step of the worst criterion that calls for one, and the link to its items."""
    steps = {
        name: next_step(audits[name], [Question(*one) for one in some.items()], _judged(audits[name], chosen))
        for name, some in asked.items()
    }
    name = min(steps, key=lambda name: (steps[name].startswith(NOTHING), not steps[name].startswith(MEND)))
    link = link_for(steps[name], [answer.claim for answers in asked[name].values() for answer in answers])
    if link:
        link = Link(f"{link.text} on {name}", f"#{anchor(name, link.address.removeprefix('#'))}")
    return steps[name] if len(set(steps.values())) == 1 else f"{name}: {steps[name]}", link


def _scope(audits: Mapping[str, ReportContext]) -> str:
    first = next(iter(audits.values()))
    pools = list(dict.fromkeys(pool for one in audits.values() for pool in one.pools))
    criteria = count(len(audits), "criterion", "criteria")
    baselines = sum(map(first.is_baseline, first.records))
    kinds = ((len(first.records) - baselines, "judge"), (baselines, "baseline"))
    judges = listed([count(number, noun) for number, noun in kinds if number])
    if not any(one.has_ratings for one in audits.values()):
        return f"{count(len(first.results.whole_sample.stratum), 'item')} on {criteria}, none of them rated yet."
    sizes = sorted({int(one.results.sample.drawn.sum()) if judges else len(one.corpus) for one in audits.values()})
    items = (f"{sizes[0]:,} to " if len(sizes) > 1 else "") + count(sizes[-1], f"rated {item_noun(first)}")
    people = f"{count(len(pools), 'pool')} of raters ({listed(pools)})" if len(pools) > 1 else "people's ratings"
    who = f"{judges} compared with {people}" if judges else people[0].upper() + people[1:]
    return f"{who} on {criteria}, with {items}{' each' if len(audits) > 1 else ''}."
