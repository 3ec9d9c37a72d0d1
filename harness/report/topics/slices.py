"""On which kinds of item, or of rater, do things differ?"""

from collections.abc import Iterator

from harness.analyses.keys import Name, Pair
from harness.analyses.pools.within import RAW_AGREEMENT
from harness.analyses.slices.differences import LABEL_SHIFT, WEAK_SLICES
from harness.analyses.slices.hotspots import HOTSPOT_EXAMPLES, HOTSPOTS, HOTSPOTS_TABLE
from harness.report.charts.canvas import Axis, Series
from harness.report.charts.forest import Forest, Line
from harness.report.charts.style import INK
from harness.report.claims import Claim
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit, Finding, marks
from harness.report.gauge import difference_gauge, share_gauge
from harness.report.sheets import excerpt
from harness.report.units import NUMBER, PERCENT, POINTS, SIGNED_POINTS
from harness.report.wording import count, listed, slice_name

_MOST_SLICES = 12


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    yield _slices(evidence).answered((*_weak_slices(evidence), *_rater_groups(evidence), *_slice_leans(evidence)))
    examples = excerpt(evidence.table(HOTSPOT_EXAMPLES), "Examples", ["slice", "example", "ratings"], HOTSPOT_EXAMPLES)
    yield Exhibit("hotspots", "Where does disagreement cluster?", sheet=examples).answered(_hotspots(evidence))


def _weak_slices(evidence: Evidence) -> Iterator[Claim]:
    weak = evidence.table(WEAK_SLICES).to_dict("records")
    if not weak and any(row.slice for row in evidence.all(RAW_AGREEMENT, slice=None)):
        yield Finding("No slice of the data has clearly lower agreement than the rest.", "")
    for worst in weak[:1]:
        row = evidence.one(RAW_AGREEMENT, pool=worst["pool"], slice=worst["slice"])
        interval = f" (95% interval {PERCENT.span(row)})" if row and row.interval else ""
        yield Finding(
            f"Overall agreement hides a weak spot: “{slice_name(worst['slice'])}”.",
            f"There, {_two_raters(worst['pool'])} agree {PERCENT(worst['agreement'])} of the time"
            f"{interval}, against {PERCENT(worst['elsewhere'])} elsewhere."
            + f" The tables list {count(len(weak) - 1, 'more such spot')}."
            * (len(weak) > 1),
            45 * bool(row and not row.shaky),
            gauge=share_gauge(row) if row else None,
        )


def _rater_groups(evidence: Evidence) -> Iterator[Claim]:
    found = [row for row in evidence.all(LABEL_SHIFT, slice=None) if row.found]
    for row in sorted(found, key=lambda row: -abs(row.estimate))[:1]:
        more = "more" if row.sign > 0 else "less"
        yield Finding(
            f"The {row.pool} raters with “{slice_name(row.slice)}” say “{row.subject}” {more} often than the others.",
            f"On the same items, they differ by {POINTS.figure(row.toward(row.sign))}.",
            53,
            gauge=difference_gauge(row, SIGNED_POINTS),
        )


def _two_raters(pool: Name) -> str:
    return f"{listed(pool)} raters" if isinstance(pool, Pair) else f"two {pool} raters"


def _slice_leans(evidence: Evidence) -> Iterator[Claim]:
    """Only those that the overall lean would not lead a reader to expect."""
    unit = NUMBER if evidence.scale.measure == "correlation" else POINTS
    for pair, overall, rows in evidence.leans(slice=None):
        unexpected = [row for row in rows if row.slice and row.found and row.sign != overall.sign]
        for row in sorted(unexpected, key=lambda row: -abs(row.estimate))[:1]:
            near, size = pair.favoured(row.sign).first, unit.figure(row.toward(row.sign))
            claim = f"On “{slice_name(row.slice)}”, {row.judge} leans to the {near} pool, as it does not overall."
            gauge = difference_gauge(row, unit, pair)
            yield Finding(claim, f"There the lean is {size}.", 52, row.judge, gauge=gauge)


def _hotspots(evidence: Evidence) -> Iterator[Claim]:
    for row in evidence.all(HOTSPOTS):
        groups = evidence.table(HOTSPOTS_TABLE).to_dict("records")
        if not groups:
            detail = f"The search made {count(row.n, 'comparison')}, and allowed for their number."
            yield Finding("No group of items has more disagreement than chance allows.", detail)
            continue
        first, names = groups[0], list(dict.fromkeys(f"“{slice_name(group['slice'])}”" for group in groups))
        yield Finding(
            f"Disagreement clusters in {listed(names, 3)}.",
            f"On {names[0]}, {_two_raters(first['pool'])} disagree {PERCENT(first['disagreement'])} of the "
            f"time, against {PERCENT(first['elsewhere'])} elsewhere. That is beyond chance, even among the "
            f"{count(row.n, 'comparison')} made.",
            36,
        )


def _slices(evidence: Evidence) -> Exhibit:
    weakest = [row["pool"] for row in evidence.table(WEAK_SLICES).head(1).to_dict("records")]
    names = [*weakest, *evidence.pairs[:1], *evidence.pools]
    pool, rows = next(
        ((name, rows) for name in names if len(rows := evidence.all(RAW_AGREEMENT, pool=name, slice=None)) > 1),
        ("", []),
    )
    sliced = sorted((row for row in rows if row.slice), key=lambda row: row.estimate)
    overall = evidence.one(RAW_AGREEMENT, pool=pool)
    lines = [Line(slice_name(row.slice), marks((Series("", INK), row))) for row in sliced[:_MOST_SLICES]]
    who = f"two {pool} raters" if pool in evidence.pools else "raters of different pools"
    return Exhibit(
        "slices",
        "Where do people agree least?",
        Forest(
            lines,
            Axis(f"How often {who} agree", PERCENT, PERCENT.tick, reference=overall.estimate if overall else None),
        ),
        (f"The {_MOST_SLICES} lowest of {len(sliced):,} slices of the data. " if len(sliced) > _MOST_SLICES else "")
        + "The upright line is all items together. Among many slices, some are low by chance, so trust only those "
        "that a finding names.",
    )
