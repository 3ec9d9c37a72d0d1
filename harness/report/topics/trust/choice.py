"""Which judge should be shipped?"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from harness.report.charts.canvas import Series
from harness.report.charts.forest import Forest, Line
from harness.report.claims import Claim, Decision, Kind, Weights
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit, difference_axis, marks
from harness.report.gauge import difference_gauge
from harness.report.topics.trust.ranking import Lead, contenders, lead_of, merit_of
from harness.report.topics.trust.standing import standing_of
from harness.report.wording import joined, judge_subject, listed, people

BEST = Kind("best_judge", level=0.035, screen_level=0.035)
"""The leader must be ahead of every other. Tested on both sides, that holds its level however many there are."""
BEHIND = Kind("judge_behind", screen_level=0.01)
_BESIDE_A_LEAN = {BEST: replace(BEST, screen_level=0.005), BEHIND: replace(BEHIND, screen_level=0.001)}
PANEL, YARDSTICK = Kind("panel", level=0.05, screen_level=0), Kind("yardstick_ahead")


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    judges, merit = contenders(evidence), merit_of(evidence)
    leads = {other: lead_of(evidence, judges[0], other) for other in judges[1:]}
    lines = [Line(other, marks((Series(""), lead.size))) for other, lead in leads.items() if lead.row.defined]
    yield Exhibit(
        "choice",
        "Which judge should you use?",
        Forest(lines, difference_axis(f"The lead of {''.join(judges[:1])}, in {merit.name}", merit.change_unit)),
        f"Each judge against the one with the highest {merit.name}, by {people(evidence, evidence.pool)}, on the items "
        "that both scored. An interval that crosses zero cannot tell the two apart.",
        claims=[*_best(evidence, judges, leads), *_panels(evidence, judges), *_yardsticks(evidence, judges)],
    )


def _decide(evidence: Evidence, kind: Kind, lead: Lead, among: int = 1) -> Decision:
    kind = _BESIDE_A_LEAN.get(kind, kind) if evidence.pairs else kind
    return kind.decide(evidence, lead.row, among=among, margin=merit_of(evidence).margin)


def _ahead(decision: Decision, lead: Lead) -> bool:
    return decision.found and decision.sign == lead.side


def lead_in_words(evidence: Evidence, judge: str, other: str) -> str:
    merit, size = merit_of(evidence), lead_of(evidence, judge, other).size
    side, size = ("trails", size.toward(-1)) if size.estimate < 0 else ("leads", size)
    return f"In {merit.name}, {judge} {side} {other} by {merit.change_unit.figure(size)}."


def _best(evidence: Evidence, judges: list[str], leads: dict[str, Lead]) -> Iterator[Claim]:
    if not leads:
        return
    first, merit, by = judges[0], merit_of(evidence), f", by the {evidence.pool} pool" * bool(evidence.pairs)
    alone = {other: _decide(evidence, BEST, lead) for other, lead in leads.items()}
    jointly = {other: _decide(evidence, BEHIND, lead, math.comb(len(judges), 2)) for other, lead in leads.items()}
    level = [other for other, lead in leads.items() if not (_ahead(jointly[other], lead) and jointly[other].sure)]
    open_ = [other for other, lead in leads.items() if not _ahead(alone[other], lead)]
    # The one that speaks for them all: "best" and "equal" must hold against each.
    if open_:
        decisions = {other: (alone if other in open_ else jointly)[other] for other in level}
        rival = min(level, key=lambda other: (decisions[other].absent, other not in open_))
    else:
        decisions, rival = alone, min(leads, key=lambda other: alone[other].sure)
    decision, behind = decisions[rival], [other for other in leads if open_ and other not in level]
    if open_ and decision.found:
        decision = BEST.decide(
            evidence, decision.row, obstacle="the judges scored different items, or several are close"
        )
    useful = bool(standing_of(evidence, first))
    names, weight = listed([first, *level]), useful * (88 if evidence.pairs else 95)
    yield decision.claim(
        f"which of {names} is the best{by}",
        f"{first} is the {'best' if len(leads) > 1 else 'better'} of the {len(judges)} judges{by}"
        f"{', but it is not shown to be useful' * (not useful)}.",
        f"{names} are equally good{by}, to within {merit.change_unit.amount(merit.margin)} in {merit.name}.",
        unclear=f"{names} cannot be told apart{by}.",
        figure=joined(
            lead_in_words(evidence, first, rival),
            f"{listed(behind)} {'are' if len(behind) > 1 else 'is'} behind." * bool(behind),
        ),
        weights=Weights(weight, weight, weight * (not evidence.pairs)),
        judge=first,
        rows=[lead.row for other, lead in leads.items() if other != rival],
        gauge=difference_gauge(leads[rival].size, merit.change_unit) if decision.trusted else None,
    )


def _panels(evidence: Evidence, judges: list[str]) -> Iterator[Claim]:
    panels = {judge: [one for one in judges if one in evidence.records[judge].members] for judge in judges}
    merit, among = merit_of(evidence), sum(map(len, panels.values()))
    for panel, (best, *_) in ((panel, members) for panel, members in panels.items() if members):
        lead = lead_of(evidence, panel, best)
        decision = _decide(evidence, PANEL, lead, among)
        yield decision.claim(
            f"whether the panel {panel} is better than its best member, {best}",
            f"The panel {panel} is {'better' if _ahead(decision, lead) else 'worse'} than its best member, {best}.",
            f"The panel {panel} is within {merit.change_unit.amount(merit.margin)} of its best member, {best}.",
            figure=lead_in_words(evidence, panel, best),
            judge=panel,
            advice=f"Use {best} alone, in place of the panel {panel}." * (not _ahead(decision, lead)),
        )


def _yardsticks(evidence: Evidence, judges: list[str]) -> Iterator[Claim]:
    pairs = list(product(filter(evidence.is_baseline, evidence.judges), judges))
    for yardstick, judge in pairs:
        lead = lead_of(evidence, yardstick, judge)
        decision = YARDSTICK.decide(evidence, lead.row, side=lead.side, among=len(pairs))
        if decision.found:
            whom = people(evidence, evidence.pool)
            yield decision.claim(
                "",
                f"{judge_subject(evidence, yardstick)} matches {whom} better than {judge} does.",
                figure=lead_in_words(evidence, judge, yardstick),
                weights=Weights(60 + 10 * abs(lead.row.estimate)),
                judge=judge,
                gauge=difference_gauge(lead.size, merit_of(evidence).change_unit),
            )
