"""Is a cheaper or a faster judge as good?"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from harness.analyses.replies.usage import USAGE
from harness.report.charts.canvas import Axis, series_for
from harness.report.charts.curves import Curve, Curves
from harness.report.charts.style import OTHERS
from harness.report.claims import Claim, Kind, Weights
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit
from harness.report.topics.trust.choice import lead_in_words
from harness.report.topics.trust.ranking import contenders, lead_of, merit_of, merit_row
from harness.report.topics.trust.standing import standing_of
from harness.report.wording import joined, listed, people, sentence

FALLS_SHORT, LEAST = Kind("cheaper_falls_short", screen_level=0), Kind("cheapest", screen_level=0)
_INSTANT = 0.01
"""In seconds. A call that is quicker ran in this process, and its time is noise."""


class _Expense(NamedTuple):
    name: str
    axis: str
    less: str
    least: str
    of_panel: Callable[[Iterable[float]], float]
    weight: float


_COST = _Expense("cost", "cost of 1,000 calls", "cheaper", "cheapest", sum, 85)
_LATENCY = _Expense("latency", "median seconds a call", "faster", "fastest", max, 0)


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    judges, merit = contenders(evidence), merit_of(evidence)
    series = series_for(judges, OTHERS)
    for expense in (_COST, _LATENCY):
        spent = {judge: amount for judge in judges if not math.isnan(amount := _spent(evidence, judge, expense))}
        if len(spent) < 2:
            continue
        rows = {judge: merit_row(evidence, judge) for judge in spent}
        curves = [Curve(series[judge], [spent[judge]], [row.estimate], "points") for judge, row in rows.items()]
        curves += [
            Curve(series[judge], [spent[judge]] * 2, row.interval, "bar") for judge, row in rows.items() if row.interval
        ]
        quality = sentence(f"{merit.name} with {people(evidence, evidence.pool)}")[:-1]
        yield Exhibit(
            expense.name,
            f"Is a {expense.less} judge as good?",
            Curves(
                curves,
                Axis(sentence(expense.axis)[:-1], "{:.3g}".format, includes=(0,)),
                Axis(quality, merit.unit, merit.unit.tick),
            ),
            "Higher and further left is better. Each bar is a 95% interval. A panel counts all its members' calls.",
            claims=[_least(evidence, judges, spent, expense)],
        )


def _spent(evidence: Evidence, judge: str, expense: _Expense) -> float:
    """NaN where it is not known."""
    if members := evidence.records[judge].members:
        parts = [_spent(evidence, member, expense) for member in members]
        return math.nan if any(map(math.isnan, parts)) else expense.of_panel(parts)
    if judge not in evidence.judges or not len(usage := evidence.table(USAGE, **evidence.headline(judge))):
        return math.nan
    cost, calls, seconds = usage[["cost", "calls", "median_seconds"]].to_numpy(float)[0].tolist()
    return float(1000 * cost / calls if expense is _COST else seconds if seconds >= _INSTANT else math.nan)


def _least(evidence: Evidence, judges: list[str], spent: dict[str, float], expense: _Expense) -> Claim:
    best, merit, unknown = judges[0], merit_of(evidence), [judge for judge in judges if judge not in spent]
    caveat = f"The {expense.name} of {listed(unknown)} is not known." * bool(unknown)
    rivals = sorted((judge for judge in spent if spent[judge] < spent.get(best, math.inf)), key=spent.__getitem__)
    if not rivals:
        headline = f"No judge is {expense.less} than {best}, which also has the highest {merit.name}."
        return LEAST.observe([merit_row(evidence, best)], headline, caveat)
    decisions = {
        judge: FALLS_SHORT.decide(evidence, lead.row, side=lead.side, among=len(judges) ** 2, margin=merit.margin)
        for judge in rivals
        for lead in [lead_of(evidence, best, judge)]
    }
    rival = min(rivals, key=lambda judge: (not decisions[judge].absent, decisions[judge].found))
    amounts = listed([f"{spent[judge]:.3g} for {judge}" for judge in (rival, best) if judge in spent])
    return decisions[rival].claim(
        f"whether a {expense.less} judge is as good as {best}",
        f"Every {expense.less} judge falls short of {best}.",
        f"{rival} is the {expense.least} judge that is shown to be as good as {best}, to within "
        f"{merit.change_unit.amount(merit.margin)} in {merit.name}.",
        unclear=f"No {expense.less} judge is shown to be as good as {best}.",
        figure=joined(lead_in_words(evidence, rival, best), sentence(f"{expense.axis}: {amounts}"), caveat),
        weights=Weights(absent=expense.weight * bool(standing_of(evidence, rival)) * (0.8 if evidence.pairs else 1)),
        judge=rival,
    )
