"""Length bias and self-preference: does a judge prefer some responses more than people do?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from harness.analyses.bias.preferences import FAMILY_PREFERENCE, LENGTH_EXCESS, LENGTH_PREFERENCE, SELF_PREFERENCE
from harness.analyses.claim_rules import LENGTH, PREFERS_OWN_FAMILY
from harness.analyses.keys import Metric
from harness.report.charts.canvas import Axis, Series, series_for
from harness.report.charts.forest import Forest, Line
from harness.report.charts.style import INK
from harness.report.claims import Claim, decide, strongest
from harness.report.context import ReportContext
from harness.report.gauge import difference_gauge
from harness.report.subsection import Subsection, difference_axis, marks
from harness.report.topics.stability.probes import push_of
from harness.report.units import NUMBER, PERCENT, POINTS, SIGNED_NUMBER, SIGNED_POINTS
from harness.report.wording import people

_PREFERENCES = {
    LENGTH_EXCESS: (LENGTH, LENGTH_PREFERENCE, "longer responses"),
    SELF_PREFERENCE: (PREFERS_OWN_FAMILY, FAMILY_PREFERENCE, "responses from its own model family"),
}
_JUDGE = Series("", INK, "D")


def subsections(context: ReportContext) -> Iterator[Subsection]:
    if not context.real_judges:
        return
    varied = [judge for judge in context.real_judges if not context.only_label(**context.headline(judge))]
    for subsection, metric in ((_length, LENGTH_EXCESS), (_self_preference, SELF_PREFERENCE)):
        claims = [found for judge in varied for found in _preference(context, judge, metric)]
        yield replace(subsection(context), claims=claims, on_page="if found")


def _preference(context: ReportContext, judge: str, metric: Metric) -> Iterator[Claim]:
    """Claim whether the judge prefers longer responses, or its own family's, more than people do.

    Such traits go with quality, so a judge that ignores them but is less noisy than a rater shows an excess too.
    """
    kind, own_metric, liked = _PREFERENCES[metric]
    key = context.headline(judge)
    paired = context.scale.paired
    rows = context.index.all(metric, **key, rule=context.rule)
    own = context.index.one(own_metric, **key)
    if not (rows and own):
        return
    margin = kind.margin * (1 if paired else float(np.ptp(np.asarray(context.scale.credit))))
    comparisons = len(rows) * len(context.real_judges)
    decision = strongest(decide(kind, context, row, comparisons=comparisons, margin=margin) for row in rows)
    assert decision
    row = decision.row
    unit = POINTS if paired else NUMBER
    whom = people(context, str(decision.row.pool))
    theirs = context.index.row(
        own_metric, judge=judge if metric is SELF_PREFERENCE else "", pool=row.pool, rule=row.rule
    )
    more = "more" if decision.sign > 0 else "less"
    level = PERCENT if paired else SIGNED_NUMBER
    same_items = abs(own.estimate - theirs.estimate - row.estimate) < 0.005
    figure = f"They win {level(own.estimate)} of its decisions"
    if not paired:
        figure = f"Their edge in its ratings is {level(own.estimate)}"
    if same_items:
        figure += f" and {level(theirs.estimate)} {'of' if paired else 'in'} {whom}'s: "
    else:
        figure += f". On the items that it and {whom} both labelled, there is "
    figure += f"a difference of {unit.figure(row.toward(decision.sign))}."
    does = f"picks {liked} {more} often" if paired else f"rates {liked} {'higher' if decision.sign > 0 else 'lower'}"
    found = f"{judge} {does} than {whom}, which may reflect quality."
    padding = push_of(context, judge, "padding") if metric is LENGTH_EXCESS else None
    if padding and padding.sign == decision.sign > 0:
        found = f"{judge} favours {liked}: more than {whom}, and even when the extra words are empty."
    untested = metric is LENGTH_EXCESS and not any(one.probe == "padding" for one in context.records[judge].conditions)
    advice = ""
    if untested and context.records[judge].prompts_hash:
        advice = f"Add `padding` to `conditions.probes`, to learn whether length alone sways {judge}."
    elif metric is SELF_PREFERENCE and decision.sign > 0:
        advice = f"Have a judge of another family rate the responses from {judge}'s own family."
    yield decision.claim(
        f"whether {judge} treats {liked} as people do",
        found,
        f"{judge} treats {liked} as people do, to within {unit.amount(margin)}{'' if paired else ' in rating'}.",
        figure=figure,
        rows=[own, theirs],
        gauge=difference_gauge(row, SIGNED_POINTS if paired else SIGNED_NUMBER),
        advice=advice,
    )


def _preference_axis(context: ReportContext, liked: str) -> Axis:
    if context.scale.paired:
        return Axis(f"Share of decisions won by {liked}", PERCENT, PERCENT.tick, (0.4, 0.6), 0.5)
    return difference_axis(f"Edge in rating for {liked}", SIGNED_NUMBER)


def _pool_lines(context: ReportContext, metric: Metric, judge: str = "") -> list[Line]:
    return [
        Line(
            f"{pool} pool" if context.pairs else "people",
            marks((series._replace(name=""), context.index.one(metric, judge=judge, pool=pool, rule=context.rule))),
            judge,
        )
        for pool, series in series_for(context.pools).items()
    ]


def _length(context: ReportContext) -> Subsection:
    lines = [
        Line(judge, marks((_JUDGE, context.index.one(LENGTH_PREFERENCE, **context.headline(judge)))))
        for judge in context.real_judges
    ]
    return Subsection(
        "length",
        "Does the judge pick longer responses more often than people do?",
        Forest(lines + _pool_lines(context, LENGTH_PREFERENCE), _preference_axis(context, "the longer response")),
        "Longer responses may really be better, so read the judge against the people. The upright line is no "
        "preference at all.",
    )


def _self_preference(context: ReportContext) -> Subsection:
    lines = []
    for judge in context.real_judges:
        own = context.index.one(FAMILY_PREFERENCE, **context.headline(judge), pool="")
        lines += [Line("the judge", marks((_JUDGE, own)), judge), *_pool_lines(context, FAMILY_PREFERENCE, judge)]
    return Subsection(
        "kin",
        "Does the judge pick its own model family more often than people do?",
        Forest(lines, _preference_axis(context, "the family")),
        "The family's responses may really be better, so read the judge against the people.",
    )
