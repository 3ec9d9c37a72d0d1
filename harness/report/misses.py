"""Each judge's misses, by kind and with the surest first, for the item browser's view of them."""

from dataclasses import dataclass

import numpy as np

from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.claim_rules import WEAK_SLICE
from harness.analyses.history.tables import FIXED_BY_EDIT
from harness.analyses.stability.confidence import confidence_of
from harness.corpus.rules import majority
from harness.corpus.scale import failing_labels
from harness.memo import memoised
from harness.report.claims import decide
from harness.report.context import ReportContext
from harness.report.links import Link, items_link
from harness.report.topics.trust.ranking import headline_of, ranked
from harness.report.topics.trust.weak_slices import weak_slices
from harness.report.units import PERCENT
from harness.report.wording import count, joined, listed, slice_name
from harness.stats.arrays import Bools, Floats, Ints, row_shares
from harness.verdicts.by_item import Verdicts

HEADING = "Misses"
"""The view's name on the page. The first screen's next step quotes it, and the page makes that a link."""


@dataclass(frozen=True)
class Misses:
    """The items that one judge gets wrong under its headline condition, by the labels of the graded pool."""

    judge: str
    verdicts: Verdicts
    lists: dict[str, Bools]
    """The items in each of the browser's lists, by its title: each kind of miss, then what the last edit changed."""
    order: Ints
    """The items of all the lists, the surest first."""
    missed: Bools
    confidence: Floats
    """The judge's confidence in its verdict on each item, or NaN."""
    in_prompt: Bools
    """The items whose text stands in its prompt. Any verdict on them is that of another version."""


@dataclass(frozen=True)
class MissesOverview:
    """What the page says of one judge's misses, above the list."""

    judge: str
    tally: str
    links: list[Link]
    slices: str


def shows_misses(context: ReportContext) -> bool:
    """Whether the page has the view, which needs labels and a judge, and quotes items."""
    manifest = context.results.manifest
    shows_items = not (manifest.final or manifest.settings.report.redact)
    return context.has_ratings and bool(context.real_judges) and shows_items


@memoised
def misses_of(context: ReportContext) -> list[Misses]:
    """Return the misses of each judge, the best judge first. The list is empty if the page has no view of them."""
    if not shows_misses(context):
        return []
    return [_misses(context, judge) for judge in ranked(context) if not context.is_baseline(judge)]


def list_name(title: str) -> str:
    """The name by which the address of the item browser asks for a list."""
    return title.replace(" ", "-")


def _misses(context: ReportContext, judge: str) -> Misses:
    verdicts = context.verdicts(**context.headline(judge))
    counts = context.corpus.by_pool[context.pool].counts
    compared = verdicts.scored & counts.any(axis=1)
    kinds, against = _kinds(context, verdicts.label, counts)
    lists = {title: items & compared for title, items in kinds.items()}
    missed = np.any(list(lists.values()), axis=0)
    edited = context.index.table(FIXED_BY_EDIT, judge=judge)
    for change in ("fixed", "broken") if len(edited) else ():
        changed = edited["item"][edited["change"] == change]
        lists[f"{change.capitalize()} by the last edit"] = context.corpus.items["item"].isin(changed).to_numpy()
    confidence = _confidence(verdicts)
    flipped = verdicts.both_orders & ~verdicts.order_consistent
    distance = np.abs(_steps_above(verdicts.label, counts)) if context.scale.graded else np.zeros(len(counts))
    raters = counts.sum(axis=1)
    agreeing = np.where(missed, against, 1 - against)
    keys = (agreeing.round(9), raters > 1, distance.round(9), ~flipped, np.nan_to_num(confidence), raters)
    order = np.lexsort([-key.astype(float) for key in reversed(keys)])
    leaked = context.records[judge].leaked.get(verdicts.condition.name, ())
    in_prompt = context.corpus.items["item"].isin(leaked).to_numpy()
    listed_items = np.any(list(lists.values()), axis=0)
    return Misses(judge, verdicts, lists, order[listed_items[order]], missed, confidence, in_prompt)


def _kinds(context: ReportContext, verdict: Ints, counts: Floats) -> tuple[dict[str, Bools], Floats]:
    """Return the items of each kind of miss, by its title, and the share of each item's raters against the verdict."""
    scale, shares = context.scale, row_shares(counts)
    if scale.graded and context.failure is not None:
        failing = failing_labels(scale, context.failure)
        against = (shares * (failing != failing[verdict, None])).sum(axis=1)
        wrong = against.round(9) > 0.5
        return {"Missed failures": wrong & ~failing[verdict], "False alarms": wrong & failing[verdict]}, against
    own = shares[np.arange(len(shares)), verdict]
    if scale.graded:
        above = _steps_above(verdict, counts).round(9)
        return {"Rated too high": above >= 1, "Rated too low": above <= -1}, 1 - own
    label = majority(counts, scale.majority)
    leading = shares == shares.max(axis=1, keepdims=True)
    wrong = (own < shares.max(axis=1)) & (verdict != label)
    if scale.paired:
        tie = scale.labels.index("tie")
        kinds = {
            "Picked the other response": (verdict != tie) & (label != tie),
            "Called a tie": verdict == tie,
            "Picked a side on a tie": label == tie,
        }
    elif context.failure is not None:
        failure = scale.labels.index(context.failure)
        kinds = {
            "Missed failures": leading[:, failure],
            "False alarms": verdict == failure,
            "Other wrong labels": ~leading[:, failure] & (verdict != failure),
        }
    else:
        kinds = {f"Missed “{name}”": shares.argmax(axis=1) == index for index, name in enumerate(scale.labels)}
    return {title: wrong & items for title, items in kinds.items()}, 1 - own


def _steps_above(verdict: Ints, counts: Floats) -> Floats:
    """How many steps of a rating scale each verdict lies above the item's mean rating."""
    steps: Floats = verdict - row_shares(counts) @ np.arange(counts.shape[1])
    return steps


def _confidence(verdicts: Verdicts) -> Floats:
    """The mean confidence of each item's calls. It is NaN where there is none, or the two orders differ."""
    if not (found := confidence_of(verdicts, primary=True)):
        return np.full(len(verdicts.label), np.nan)
    calls = np.isfinite(found.values).sum(axis=0)
    known = (calls > 0) & (verdicts.order_consistent | ~verdicts.both_orders)
    return np.where(known, np.nansum(found.values, axis=0) / np.maximum(calls, 1), np.nan)


def overviews(context: ReportContext) -> list[MissesOverview]:
    """Return, for each judge, its number of misses, a link to each list that has items, and its weak slices."""
    found = []
    for misses in misses_of(context):
        # It gives no share, which would mislead where the rated items were not drawn at random.
        wrong = int(misses.missed.sum())
        tally = f"gets {count(wrong, 'rated item')} wrong." if wrong else "has no verdict that counts as a miss."
        if pasted := int((misses.missed & misses.in_prompt).sum()):
            tally += f" Its prompt already holds {pasted:,} of them, whose verdicts come from a version without them."
        links = [
            items_link(f"{title} ({int(items.sum()):,})", judge=misses.judge, only=list_name(title))
            for title, items in misses.lists.items()
            if items.any()
        ]
        slices = _weak_slices(context, misses.judge) if misses.missed.any() else ""
        found.append(MissesOverview(misses.judge, tally, links, slices))
    return found


def _weak_slices(context: ReportContext, judge: str) -> str:
    """Name the slices on which the judge's agreement is shown to be below its overall agreement, or return "".

    A correlation is lower in any slice whose ratings vary less, so a rating scale takes the grade's own claims.
    """
    if context.measure.closeness is not AGREEMENT:
        claims = weak_slices(context, headline_of(context, judge))
        return joined(*(claim.text.removeprefix("But ") for claim in claims))
    key = {**context.headline(judge), "pool": context.pool, "rule": context.scale.majority}
    if not (overall := context.index.one(AGREEMENT, **key)):
        return ""
    rows = [row for row in context.index.all(AGREEMENT, **key, slice=None) if row.slice]
    comparisons = len(rows) * len(context.real_judges)
    decisions = (
        decide(WEAK_SLICE, context, row, against=overall.estimate, side=-1, comparisons=comparisons) for row in rows
    )
    weak = sorted((one.row for one in decisions if one.found), key=lambda row: row.estimate)
    if not weak:
        return "No slice is shown to hold more than its share of the misses." if rows else ""
    names = [f"“{slice_name(row.slice)}”" for row in weak]
    return (
        f"{listed(names, 4)} {'holds more than its' if len(weak) == 1 else 'hold more than their'} share of the "
        f"misses. On {names[0]} it is wrong on {PERCENT.figure(weak[0].complement(), 'of the items')}, against "
        f"{PERCENT(1 - overall.estimate)} overall."
    )
