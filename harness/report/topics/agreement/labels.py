"""Which labels does each judge miss?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from harness.analyses.agreement.labels import CONFUSION, PRECISION, RECALL
from harness.analyses.claim_rules import MISSES, RECALLS, REFUSALS
from harness.analyses.replies.unusable import REFUSAL_SHARE
from harness.analyses.rows import Row
from harness.memo import memoised
from harness.report.charts.forest import Forest, Line, Mark
from harness.report.charts.heatmaps import MOST_HEATMAPS, Heatmap, Heatmaps
from harness.report.claims import Claim, Decision, decide, describe
from harness.report.context import ReportContext
from harness.report.gauge import share_gauge
from harness.report.links import items_link
from harness.report.subsection import Subsection, marks, pool_series, share_axis
from harness.report.topics.trust.ranking import headline_of, ranked
from harness.report.topics.trust.rates import FEWEST_INDEPENDENT, quotable, unsettled
from harness.report.topics.trust.remedies import raters_unchecked
from harness.report.units import PERCENT
from harness.report.wording import count, joined, listed, manner, people
from harness.stats.arrays import Floats

_MOST_LABELS = 3
_MAY_BE_MISLABELLED = "Without second ratings, some of those may be the rater's own mistakes."
_FLIPS = " Here the two orders are combined, so a pair whose winner flips with the order counts as a tie."


def subsections(context: ReportContext) -> Iterator[Subsection]:
    judges = [judge for judge in ranked(context) if not context.is_baseline(judge)]
    flips = _FLIPS if context.scale.paired else ""
    claims = [claim for judge in judges for of in (_recall, _refusals) for claim in of(context, judge)]
    labels = Subsection(
        "labels",
        f"Which labels does {'each' if len(judges) > 1 else 'the'} judge miss?",
        None if context.scale.graded else _chart(context, judges),
        "Of the items to which people gave each label, the share to which the judge gave it too. This is its recall: "
        "for a failure, the true positive rate, and for a pass, the true negative rate." + flips,
        claims=claims,
    )
    if context.scale.paired:  # A label is then only a position, so its recall says little.
        labels = replace(labels, on_page="without chart")
    elif _scorecard_has_recalls(context) and all(claim.kind.name == RECALLS.name for claim in claims):
        labels = replace(labels, on_page="never")
    yield labels
    pool = context.pool
    heatmaps = [
        Heatmap(
            f"{judge} and {pool}" if context.pairs else judge,
            pool if context.pairs else "people",
            "judge",
            cross_table(context, cells, "pool_label", "verdict"),
            partial(_items, context, judge, pool),
        )
        for judge in judges
        if len(cells := context.index.table(CONFUSION, **context.headline(judge), pool=pool, rule=context.rule))
    ]
    yield Subsection(
        "confusion",
        "What does the judge say when the people say otherwise?",
        Heatmaps(heatmaps, context.scale.labels),
        f"Rows are people's label{manner(context, context.rule)}, and columns the judge's verdict. Each confusion "
        "matrix adds up to 100%, and its diagonal to the agreement."
        + flips
        + (" Further judges are in tables/confusion.csv." if len(heatmaps) > MOST_HEATMAPS else ""),
    )


def _scorecard_has_recalls(context: ReportContext) -> bool:
    most = _MOST_LABELS if context.failure is None else 2
    return not context.pairs and len(context.scale.labels) <= most


def recalls(context: ReportContext, judge: str, **key: str) -> list[Row]:
    return [quotable(row) for row in context.index.all(RECALL, **context.headline(judge), rule=context.rule, **key)]


@memoised
def missed_label(context: ReportContext, judge: str) -> Decision | None:
    """Return the finding that the judge misses most items of a label, or None.

    The failure is preferred, and then the label of which it misses the most items. A rare label's ratings may be mostly
    slips, so the judge must miss most of what the majority labelled so too.
    """
    rows = recalls(context, judge) if context.scale.categorical else []
    decisions = (
        decide(MISSES, context, row, against=0.5, side=-1, comparisons=len(rows) * len(context.real_judges))
        for row in rows
        if context.index.row(RECALL, **_key(row) | {"rule": context.majority}).estimate < 0.5
    )
    return max(
        (one for one in decisions if one.found and not one.overturned),
        key=lambda one: (
            one.passes_screen_level,
            one.row.subject == context.failure,
            one.row.n * (1 - one.row.estimate),
        ),
        default=None,
    )


def _recall(context: ReportContext, judge: str) -> Iterator[Claim]:
    missed = missed_label(context, judge)
    rows = recalls(context, judge, pool=str(missed.row.pool) if missed else context.pool)
    # On pairs a label is only a position, and with both orders combined a flip would pass for a tie.
    if not context.scale.categorical or not rows:
        return
    first = missed.row.subject if missed else ""
    many = len(rows) > _MOST_LABELS
    rows.sort(key=lambda row: (row.subject != first, row.subject != context.failure, row.estimate if many else 0))
    row = rows[0]
    whom = people(context, str(row.pool))
    each = [_in_words(context, one) for one in rows]
    shown = _MOST_LABELS if not context.pairs else 1
    figure = joined(f"Recall of {'; of '.join(each[:shown])}.", _precision(context, row) if not context.pairs else "")
    more = [f"Recall of {words}." for words in each[shown:]]
    failures = "failures" if row.subject == context.failure else ""
    by = f", by {whom}'s labels" if context.pairs else ""
    if context.rule != "per_rater":  # The grade and the scorecard count every rating.
        by += manner(context, context.rule)
    if missed:
        items = failures + by if failures else f"of the items that {whom} labelled “{row.subject}”"
        yield missed.claim(
            "",
            f"{judge} misses most {items}.",
            figure=joined(
                figure, _MAY_BE_MISLABELLED if raters_unchecked(context, headline_of(context, judge)) else ""
            ),
            rows=rows[1:],
            more=more,
            gauge=share_gauge(row),
        )
        return
    # A rare label is named too, however few its items: the common ones alone would flatter the judge.
    quoted = rows[:1] if failures else rows[:_MOST_LABELS]
    names = (f"{'the few ' if one.unreliable else ''}{failures or f'“{one.subject}”'}" for one in quoted)
    shares = [f"{unsettled(one) or PERCENT(one.estimate)} of {name}" for one, name in zip(quoted, names, strict=True)]
    main = min(quoted, key=lambda one: one.unreliable)
    kind = replace(RECALLS, fewest_clusters=FEWEST_INDEPENDENT) if main.n <= main.clusters else RECALLS
    claim = describe(kind, context, main).claim(
        f"what share of {failures or 'each label'} {judge} {'catches' if failures else 'finds'}",
        f"{judge} {'catches' if failures else 'finds'} {listed(shares)}{by}"
        f"{', counting those with no verdict' if any(map(unsettled, quoted)) else ''}.",
        rows=[one for one in rows if one is not main],
        more=more,
        gauge=share_gauge(row) if failures and not unsettled(row) else None,
    )
    # The counts are facts, however few.
    yield replace(claim, detail=joined(figure, claim.detail))


def _in_words(context: ReportContext, row: Row) -> str:
    counts = _counts(context, row)
    judged = " with a verdict" if row.worst else ""
    if row.unreliable:
        return f"“{row.subject}”: {counts or 'unknown, with only ' + count(row.n, 'item')}{judged}"
    if not counts:
        return f"“{row.subject}”: {PERCENT.figure(row, judged and f'of those{judged}')}"
    return f"“{row.subject}”: {counts}{judged}, or {PERCENT.figure(row)}"


def _counts(context: ReportContext, row: Row) -> str:
    """Write a recall as "N of M" items or ratings.

    Return "" where the share is weighted, and no count would give it.
    """
    cells = context.index.table(CONFUSION, judge=row.judge, condition=row.condition, pool=row.pool, rule=row.rule)
    if cells.empty:
        return ""
    items = cells[cells["pool_label"] == row.subject]
    index = context.scale.labels.index(str(row.subject))
    ratings = context.corpus.by_pool[str(row.pool)]
    verdicts = context.verdicts(row.judge, row.condition)
    found = items["items"].iloc[index]
    total = items["items"].sum()
    noun = ""
    if row.rule == "per_rater" and ratings.overlaps:
        found, total = (ratings.counts[where, index].sum() for where in (verdicts.label == index, verdicts.scored))
        noun = " ratings"
    return f"{found:,.0f} of {total:,.0f}{noun}" if abs(found / total - row.estimate) < 1e-3 else ""


def _key(row: Row) -> dict[str, object]:
    return {part: getattr(row, part) for part in ("judge", "condition", "pool", "rule", "subject")}


def _precision(context: ReportContext, recall: Row) -> str:
    row = context.index.one(PRECISION, **_key(recall))
    if not row or row.unreliable or row.subject != context.failure:
        return ""
    return f"Of the items that it flags, {PERCENT(row.estimate)} are failures."


def _refusals(context: ReportContext, judge: str) -> Iterator[Claim]:
    rows = context.index.all(REFUSAL_SHARE, **context.headline(judge), rule=context.rule)
    if rows := [row for row in rows if row.estimate and not row.unreliable]:
        row = max(rows, key=lambda row: row.estimate)
        yield describe(REFUSALS, context, row).claim(
            "",
            f"{judge} refuses {PERCENT(row.estimate)} of the calls on items that {people(context, str(row.pool))} "
            f"labelled “{row.subject}”.",
            figure=f"The 95% interval is {PERCENT.interval(row)}. Refused calls are left out of its agreement.",
        )


def cross_table(context: ReportContext, cells: pd.DataFrame, down: str, across: str) -> Floats:
    """Pivot a table of shares into a matrix of label by label."""
    shares = {
        (row, column): share for row, column, share in zip(cells[down], cells[across], cells["share"], strict=True)
    }
    return np.array([[shares[row, column] for column in context.scale.labels] for row in context.scale.labels])


def _items(context: ReportContext, judge: str, pool: str, label: str, verdict: str = "") -> str:
    if context.results.manifest.final:
        return ""
    return items_link("", pool=pool, label=label, judge=judge, verdict=verdict, rule=context.rule).address


def _chart(context: ReportContext, judges: list[str]) -> Forest:
    series = pool_series(context)

    def mark(judge: str, row: Row) -> Mark:
        (drawn,) = marks((series[str(row.pool)], row))
        return drawn._replace(link=_items(context, judge, str(row.pool), str(row.subject)))

    lines = [
        Line(
            label,
            [mark(judge, row) for row in recalls(context, judge, subject=label)],
            judge if len(judges) > 1 else "",
        )
        for judge in judges
        for label in context.scale.labels
    ]
    return Forest(lines, share_axis("Share of the label that the judge finds", 1))
