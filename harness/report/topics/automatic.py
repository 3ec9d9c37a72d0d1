"""Which items can a judge decide alone?"""

import math
from collections.abc import Iterator
from typing import Any

from harness.analyses.claim_rules import AUTOMATIC, Outcome
from harness.analyses.review.automatic import (
    ALL_ITEMS,
    AUTO_CURVE,
    AUTO_ERROR,
    AUTO_MISSED,
    AUTO_SHARE,
    AUTO_THRESHOLD,
    BEST_OF_JUDGES,
    CONSTANT,
    OVER_LIMIT,
    ROUTES,
    WEAK_SLICE,
)
from harness.analyses.rows import Row
from harness.analyses.selection.selection import JUDGE_ALL_ITEMS
from harness.corpus.scale import failing_labels
from harness.report.charts.canvas import Series, series_for
from harness.report.charts.curves import Curve, Curves
from harness.report.charts.style import MUTED, OTHERS
from harness.report.claims import Claim
from harness.report.context import ReportContext
from harness.report.subsection import Subsection, share_axis
from harness.report.topics.trust.reservations import signs_of_decline
from harness.report.units import FINE_PERCENT, PERCENT
from harness.report.wording import RULES, count, joined, listed, people, sentence, slice_name

_MOST_JUDGES = 3
_MANY_FAILURES, _MOST_FAILURES = 0.25, 0.5
"""Shares of the failures that pass unseen. A headline warns if their upper bound reaches the first, and opens with
them if their estimate reaches the second."""


def subsections(context: ReportContext) -> Iterator[Subsection]:
    if (max_error := context.results.manifest.settings.primary.max_error) is None:
        return
    shares = context.index.every(AUTO_SHARE, pool=context.pool)
    yield Subsection(
        "automatic",
        "How many items can a judge decide alone?",
        curves(context),
        "Each line is the error rate on the labelled items as a judge takes more of them, the surest first. Its mark "
        "is the threshold to deploy, which lies where the upper bound on that rate is still under the limit.",
        claims=[_claim(context, share, max_error, len(shares)) for share in shares],
    )


def curves(context: ReportContext) -> Curves:
    """The chart of the error rate against the share automated. It is empty in a run without `primary.max_error`."""
    lines = []
    max_error = context.results.manifest.settings.primary.max_error or 0
    shares = sorted(context.index.all(AUTO_SHARE, pool=context.pool), key=lambda row: -row.estimate)
    drawn = [row for row in shares if len(context.index.table(AUTO_CURVE, **_key(row)))][:_MOST_JUDGES]
    for share, series in zip(drawn, series_for([str(row.judge) for row in drawn], OTHERS).values(), strict=True):
        points = context.index.table(AUTO_CURVE, **_key(share))
        lines.append(Curve(series._replace(marker="_"), points["share"].tolist(), points["error"].tolist()))
        if error := context.index.one(AUTO_ERROR, **_key(share)):
            lines.append(Curve(series._replace(name=""), [share.estimate], [error.estimate], "points"))
    if lines:
        lines.append(Curve(Series("the limit", MUTED, "_"), [0, 1], [max_error] * 2, "dashes"))
    across, up = share_axis("Share of items decided automatically", 1), share_axis("Wrong automatic decisions")
    return Curves(lines, across, up)


def _key(row: Row) -> dict[str, Any]:
    return {"judge": row.judge, "pool": row.pool, "condition": row.condition}


def _claim(context: ReportContext, share: Row, max_error: float, judges: int) -> Claim:
    judge, key, limit = share.judge, _key(share), PERCENT.tick(max_error)
    threshold, error = (context.index.row(metric, **key) for metric in (AUTO_THRESHOLD, AUTO_ERROR))
    if not threshold.defined:
        return _without_threshold(context, share, max_error)
    missed = _worst_missed(context, key)
    constant = context.index.row(AUTO_ERROR, **key, variant=CONSTANT)
    headline, warning = _headline(context, share, missed, constant, max_error)
    if doubtful := _doubtful_group(context, key, max_error):
        headline = f"{headline[:-1]}; its errors may be over the limit where {doubtful.slice}."
        warning = joined(
            warning,
            f"There it errs on {FINE_PERCENT.figure(doubtful)}, which may be chance, so the rule still applies: label "
            "more of that group, or send it to people.",
        )
    if weak := _weak_slices(context, key):
        headline += f" All the items within {weak} go to a person, since it fails there."
    if doubts := signs_of_decline(context, str(judge)):
        headline += f" But {doubts[0]}."
    bound = limit if error.high >= max_error else _rounded_up(error.high)
    under = f" under “{share.condition}”" if len(context.formats(str(judge))) > 1 else ""
    detail = joined(
        warning,
        f"The rule{under}: {threshold.note}, and send the rest to a person.",
        _excepted(context, key),
        f"With 95% confidence, at most {bound} of those decisions are wrong; on the "
        f"{count(error.n, 'labelled item')} that the rule takes, {FINE_PERCENT(error.estimate)} were.",
        _missed_in_words(context, missed),
        _what_is_an_error(context, key),
        sentence(error.note),
        _among_judges(context, threshold, judges),
        *context.selection.warnings[-1:] if context.selection.of_earlier_items else (),
    )
    rows = (share, threshold, error, missed)
    return Claim(AUTOMATIC, Outcome.FOUND, rows, headline, detail, judge, more=tuple(_routed(context, str(judge))))


def _without_threshold(context: ReportContext, share: Row, max_error: float) -> Claim:
    judge, key, limit = share.judge, _key(share), PERCENT.tick(max_error)
    headline = f"Leave no item to {judge} alone: no threshold is shown to keep its errors within {limit}."
    overall, as_a_whole = context.index.one(AUTO_ERROR, **key, variant=ALL_ITEMS), ""
    if overall:
        as_a_whole = (
            f"It errs on {FINE_PERCENT(overall.estimate)} of all {count(overall.n, 'labelled item')}, and with 95% "
            f"confidence on at most {_rounded_up(overall.high)} of items like them"
        )
        if overall.low > max_error:
            as_a_whole += ". As a whole, it is over the limit."
        elif overall.high > max_error:
            as_a_whole += ". That does not show that it meets the limit as a whole."
        elif context.index.row(AUTO_ERROR, **key, variant=CONSTANT).estimate <= max_error:
            as_a_whole += ". That meets the limit, but so would giving every item the same verdict."
        elif weak := _weak_slices(context, key):
            as_a_whole += f". That meets the limit, but it fails within {weak}."
        elif context.selection.groups or context.selection.of_earlier_items:
            as_a_whole += ". That meets the limit, but says nothing of any one group, or of newer items."
        else:
            headline = f"{judge} meets the limit of {limit} as a whole, but gets no threshold, so no item is automated."
            as_a_whole += ". Before you accept all its verdicts, see how many of each label it misses."
    detail = joined(as_a_whole, sentence(share.note.removeprefix("withheld: ")), _what_is_an_error(context, key))
    return Claim(AUTOMATIC, Outcome.CANNOT_TELL, (share, *filter(None, [overall])), headline, detail, judge)


def _doubtful_group(context: ReportContext, key: dict[str, Any], max_error: float) -> Row | None:
    """Of the groups that the rule applies to and whose estimate is over the limit, the likeliest to be truly so."""
    rows = context.index.all(AUTO_ERROR, **key, slice=None)
    return max((row for row in rows if row.slice and row.estimate > max_error), key=lambda row: row.low, default=None)


def _worst_missed(context: ReportContext, key: dict[str, Any]) -> Row:
    """The share of the failures that pass or, with no failure named, that of the label which could fare worst."""
    rows = context.index.all(AUTO_MISSED, **key) or context.index.every(AUTO_MISSED, **key)
    return max(rows, key=lambda row: (row.estimate >= _MOST_FAILURES, row.high))


def _headline(context: ReportContext, share: Row, missed: Row, constant: Row, max_error: float) -> tuple[str, str]:
    """The headline, which gives the failures beside the share, and a warning where the limit is too loose."""
    judge, limit, items = share.judge, PERCENT.tick(max_error), f"{PERCENT(share.estimate)} of the items"
    verb, failures = ("pass", "the failures") if context.failure else ("misjudge", f"the “{missed.subject}” items")
    lets_through = f"would {verb} {PERCENT(missed.estimate)} of {failures}"
    if not missed.defined:
        return f"No labelled item is a failure, so nothing shows that {judge} would catch one.", (
            f"Its errors stay within {limit} on {items}, but label more of them before you rely on that."
        )
    if constant.estimate <= max_error:
        always = "passing everything" if context.failure else "giving every item the same verdict"
        return (
            f"A limit of {limit} is too loose here, since {always} would meet it: {judge} {lets_through}.",
            f"It would decide {items} alone, but {always} errs on only {FINE_PERCENT(constant.estimate)}, so set "
            "`primary.max_error` well below that.",
        )
    if missed.estimate >= _MOST_FAILURES:
        return (
            f"Left alone, {judge} {lets_through}, though its errors stay within {limit} on {items}.",
            "Lower `primary.max_error` if that is too many.",
        )
    can_decide = f"{judge} can decide {items} alone"
    if missed.high >= _MANY_FAILURES:
        return f"{can_decide}, but could {verb} up to {PERCENT(missed.high)} of {failures}.", ""
    if not context.failure:
        return f"{can_decide}, with at most {limit} of those decisions wrong.", ""
    return f"{can_decide}, and would pass at most {_rounded_up(missed.high)} of the failures.", ""


def _rounded_up(bound: float) -> str:
    return FINE_PERCENT(math.ceil(round(1000 * bound, 6)) / 1000)


def _excepted(context: ReportContext, key: dict[str, Any]) -> str:
    """The groups to which the rule does not apply."""
    rows = context.index.all(AUTO_ERROR, **key, slice=None, variant=OVER_LIMIT)
    if not rows:
        return ""
    worst = max(rows, key=lambda row: row.estimate)
    others = f" So do those of {count(len(rows) - 1, 'other group')}, listed in results.csv." if len(rows) > 1 else ""
    return f"All the items of {worst.slice} go to a person, since it errs on {PERCENT.figure(worst)} there.{others}"


def _weak_slices(context: ReportContext, key: dict[str, Any]) -> str:
    """Name every slice that the rule leaves out because the judge fails there, or return ""."""
    rows = context.index.every(AUTO_ERROR, **key, slice=None, variant=WEAK_SLICE)
    return listed([f"“{slice_name(row.slice)}”" for row in rows], len(rows)) if rows else ""


def _missed_in_words(context: ReportContext, missed: Row) -> str:
    if not missed.defined:
        return ""
    if context.failure:
        return f"Of the failures, {PERCENT.figure(missed, 'would pass with no person seeing them')}."
    return f"Of the items labelled “{missed.subject}”, {PERCENT.figure(missed, 'would get another verdict unseen')}."


def _what_is_an_error(context: ReportContext, key: dict[str, Any]) -> str:
    if not len(context.index.table(AUTO_CURVE, **key)):
        return ""
    whose = f"the label of {people(context, context.pool)}" if context.pairs else "people's label"
    if context.corpus.by_pool[context.pool].overlaps:
        whose += f", {RULES[context.rule].manner}"
    if context.scale.graded and context.failure:
        worse = " or worse" if failing_labels(context.scale, context.failure).sum() > 1 else ""
        return f"An error is a verdict that differs from {whose}, on whether the item is “{context.failure}”{worse}."
    return f"An error is a verdict that differs from {whose}."


def _among_judges(context: ReportContext, threshold: Row, judges: int) -> str:
    """How the guarantee holds for someone who picks the judge by these figures."""
    if judges < 2:
        return ""
    picking = f"pick among the {judges} judges by these labels"
    stricter, share = (
        context.index.row(metric, **_key(threshold), variant=BEST_OF_JUDGES) for metric in (AUTO_THRESHOLD, AUTO_SHARE)
    )
    if stricter.estimate == threshold.estimate:
        return f"The guarantee holds even if you {picking}."
    if not stricter.defined:
        return f"The guarantee is for a judge chosen beforehand: if you {picking}, it has no safe threshold."
    return f"If you {picking}, it takes a stricter rule, for {PERCENT(share.estimate)} of the items: {stricter.note}."


def _routed(context: ReportContext, judge: str) -> Iterator[str]:
    manifest, routes = context.results.manifest, context.index.table(ROUTES)
    if manifest.final:  # It lists no items.
        return
    if len(routes):
        routes = routes[routes["judge"] == judge]
        automatic = int((routes["route"] == "automatic").sum())
        yield f"`tables/routes.csv` routes {count(len(routes), 'unrated item')}, {automatic:,} of them automatically."
        if context.which_items:
            yield "Held-out items get no route."
    elif not manifest.settings.sample.takes_unrated:
        yield f"To route unrated items, {JUDGE_ALL_ITEMS}."
