"""Does a judge prefer some responses more than people do?"""

from collections.abc import Iterator

from harness.analyses.bias.preferences import FAMILY_PREFERENCE, LENGTH_EXCESS, LENGTH_PREFERENCE, SELF_PREFERENCE
from harness.analyses.keys import Metric
from harness.report.charts.canvas import Axis, Series, series_for
from harness.report.charts.forest import Forest, Line
from harness.report.charts.style import INK
from harness.report.claims import Claim
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit, Finding, difference_axis, marks
from harness.report.gauge import difference_gauge
from harness.report.units import NUMBER, PERCENT, POINTS, SIGNED_NUMBER, SIGNED_POINTS
from harness.report.wording import joined, listed

_LIKINGS = {
    LENGTH_EXCESS: (LENGTH_PREFERENCE, "longer responses"),
    SELF_PREFERENCE: (FAMILY_PREFERENCE, "responses from its own model family"),
}
_JUDGE = Series("", INK, "D")


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    varied = [judge for judge in evidence.real_judges if not evidence.only_label(**evidence.headline(judge))]
    for exhibit, metric in ((_length, LENGTH_EXCESS), (_kin, SELF_PREFERENCE)) if evidence.real_judges else ():
        yield exhibit(evidence).answered(found for judge in varied for found in _liking(evidence, judge, metric))


def _liking(evidence: Evidence, judge: str, metric: Metric) -> Iterator[Claim]:
    (own_metric, liked), key = _LIKINGS[metric], evidence.headline(judge)
    rows, own = [row for row in evidence.all(metric, **key) if not row.shaky], evidence.one(own_metric, **key)
    if not (rows and own):
        return
    row, unit = max(rows, key=lambda row: (row.found, abs(row.estimate))), POINTS if evidence.scale.paired else NUMBER
    level = f"They win {PERCENT(own.estimate)} of its decisions." if evidence.scale.paired else ""
    if not row.found:
        reach = max(abs(end) for each in rows for end in each.interval or ())
        detail = joined(level, f"A difference of up to {unit.amount(reach)} could have been missed.")
        yield Finding(f"{judge} does not clearly favour {liked} more or less than people do.", detail, 0, judge)
        return
    more, size = "more" if row.sign > 0 else "less", row.toward(row.sign)
    if evidence.scale.paired:
        gap = f"That is {POINTS.figure(size, f'{more} than with that pool')}."
    else:
        gap = f"Their edge in rating is {NUMBER.figure(size, f'{more} than with that pool')}."
    others = [str(each.pool) for each in rows if not (each.found and each.sign == row.sign)]
    yield Finding(
        f"{judge} favours {liked} {more} than the {row.pool} pool does.",
        joined(level, gap, f"That does not clearly hold against the {listed(others)} raters." * bool(others)),
        (50 if row.sign > 0 else 35) - 8 * bool(others) + 10 * min(abs(row.estimate), 1),
        judge,
        gauge=difference_gauge(row, SIGNED_POINTS if evidence.scale.paired else SIGNED_NUMBER),
    )


def _liking_axis(evidence: Evidence, liked: str) -> Axis:
    if evidence.scale.paired:
        return Axis(f"Share of decisions won by {liked}", PERCENT, PERCENT.tick, (0.4, 0.6), 0.5)
    return difference_axis(f"Edge in rating for {liked}", SIGNED_NUMBER)


def _pool_lines(evidence: Evidence, metric: Metric, judge: str = "") -> list[Line]:
    return [
        Line(
            f"{pool} pool",
            marks((series._replace(name=""), evidence.one(metric, judge=judge, pool=pool, rule=evidence.rule))),
            judge,
        )
        for pool, series in series_for(evidence.pools).items()
    ]


def _length(evidence: Evidence) -> Exhibit:
    lines = [
        Line(judge, marks((_JUDGE, evidence.one(LENGTH_PREFERENCE, **evidence.headline(judge)))))
        for judge in evidence.real_judges
    ]
    return Exhibit(
        "length",
        "Does the judge like length more than people do?",
        Forest(lines + _pool_lines(evidence, LENGTH_PREFERENCE), _liking_axis(evidence, "the longer response")),
        "Longer responses may really be better, so read the judge against the pools. The upright line is no "
        "preference at all.",
    )


def _kin(evidence: Evidence) -> Exhibit:
    lines = []
    for judge in evidence.real_judges:
        own = evidence.one(FAMILY_PREFERENCE, **evidence.headline(judge), pool="")
        lines += [Line("the judge", marks((_JUDGE, own)), judge), *_pool_lines(evidence, FAMILY_PREFERENCE, judge)]
    return Exhibit(
        "kin",
        "Does the judge favour its own model family?",
        Forest(lines, _liking_axis(evidence, "the family")),
        "The family's responses may really be better, so read the judge against the pools.",
    )
