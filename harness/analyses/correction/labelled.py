"""One pool's labels among the items that a judge saw, with the weights that its `Selection` gives them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.analyses.figure import Measured, Undefined
from harness.analyses.selection.judged import JudgedItems, as_items
from harness.analyses.study import Study
from harness.stats.arrays import MISSING, Floats, Ints
from harness.stats.correction import WeightedItems
from harness.stats.statistic import Interval, Span


class SkippedItems(NamedTuple):
    """What the labels of a set of items leave unknown."""

    weight: Floats
    """The weight of each of the items that raters skipped; 0 for the others."""
    unlisted: float
    """The total weight of the skipped items that are not among them."""
    unreached: float
    """The number of items outside the sampling frame, for which no label stands."""


@dataclass(frozen=True)
class LabelledItems:
    """One pool's labels, skips and weights among the items that a judge saw."""

    items: WeightedItems
    """Follows `JudgedItems.rows`. The items to which the question does not apply count as labelled."""
    item: Ints
    """For each of the pool's ratings, its place in `items`, or `MISSING` where it is not used."""
    skips: SkippedItems
    own_sheets: bool
    """Whether `harness label` drew all the labels that stand for other items."""


def labelled_items(study: Study, judged: JudgedItems, pool: str) -> LabelledItems:
    """The pool's labels among the judged items of a `study` of all items.

    The review queue's ratings are left out, since it picks by the verdict.
    """
    selection = study.selections[pool]
    draws, weight = selection.draws, selection.weight
    items = as_items(study, judged, weight * ~draws.skipped, selection.by_chance)
    if draws.drawn.all():
        # The corpus lists only what was drawn, so the judge's verdicts need the same weights as the labels.
        items = replace(items, stands_for=np.where(items.weight > 0, items.weight, 1) * items.stands_for)
    item = pd.Index(judged.rows).get_indexer(pd.Index(study.corpus.by_pool[pool].item))
    item = np.where(draws.reviewed | (np.append(items.weight, 0)[item] == 0), MISSING, item)
    scale = items.weight.sum() / max(weight[~draws.skipped].sum(), 1e-12) if selection.counts_skips else 0
    skipped = weight * draws.skipped * scale
    unlisted = selection.unlisted_weight * scale + np.delete(skipped, judged.rows).sum()
    own_sheets = bool(draws.by_sheet[selection.by_chance].all())
    skips = SkippedItems(skipped[judged.rows], float(unlisted), selection.unreached * items.stands_for.sum())
    return LabelledItems(items, item, skips, own_sheets)


def by_error_rates(study: Study, pool: str, credit: Floats, span: Span) -> Measured | Undefined:
    """The corrected score of items picked by their label: each label's mean credit, weighted by its true share."""
    found = study.selections[pool].true_shares
    assert found is not None
    rated = found.group != MISSING
    earned = (study.aggregated_labels(pool, "per_rater") @ credit)[rated]
    weight = study.selections[pool].weight[rated]
    means = np.bincount(found.group[rated], earned * weight) / np.bincount(found.group[rated], weight)
    # The labelled items are among all the items, so only the rest can still take any value.
    least, most = ((earned.sum() + (~rated).sum() * end) / len(rated) for end in span)
    estimate = float(np.clip(found.shares.estimate @ means, least, most))
    low, high = np.quantile(found.shares.draws @ means, (0.025, 0.975)).clip(least, most).tolist()
    if not 0 < high - low <= (span[1] - span[0]) / 2:
        return Undefined("the labelled items were picked by their label, and the verdicts do not pin the shares")
    clusters = len(np.unique(study.corpus.clusters[rated]))
    return Measured(estimate, int(rated.sum()), Interval(min(low, estimate), max(high, estimate)), clusters)
