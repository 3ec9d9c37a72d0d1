"""Guess how the rated items were chosen, from a recorded judge's verdicts on them and on the rest."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.corpus.groups import groups_in
from harness.judges.judge import RecordedVerdicts
from harness.stats.arrays import MISSING, Floats, Ints
from harness.stats.post_strata import explains_picking
from harness.store.trials import as_trials
from harness.sweep.design import Design
from harness.verdicts.table import read_replies

_NEARLY_EXACT = 0.04


class SelectionGuess(NamedTuple):
    """A guess at how the rated items were selected, with its reason."""

    labelled: str
    """The value for `sample.labelled`, or "" where the table does not show which."""
    reason: str


def guess_selection(design: Design) -> SelectionGuess | None:
    """Guess how the rated items were selected, or return None if the verdicts show no sign of selection.

    A design is proposed only where the data show it clearly: all items with one verdict are labelled, or the numbers of
    labelled items are equal.
    """
    corpus = design.corpus
    groups = groups_in(corpus, design.config.group_column, design.config.corpus.dates)
    found = []
    labels = sum((ratings.counts for ratings in corpus.by_pool.values()), np.zeros((len(corpus), 1)))
    by_label = np.bincount(labels[corpus.rated].argmax(axis=1))
    for judge in design.judges.values():
        if not isinstance(judge, RecordedVerdicts) or judge.members or judge.rows.empty:
            continue
        items, verdict = _verdicts(judge, design)
        rated = np.append(corpus.rated, False)[corpus.positions(items)]
        # Each group may have a share of labels of its own.
        group = np.append(groups.of_item, MISSING)[corpus.positions(items)] - MISSING if groups else 0 * verdict
        if not explains_picking(group, group * (verdict.max(initial=0) + 1) + verdict, rated):
            continue
        picked = np.bincount(verdict, rated)
        every = np.bincount(verdict)
        left = (1 - picked / np.maximum(every, 1))[every >= 0.1 * rated.sum()].min(initial=1)
        found += [
            (
                float(left),
                SelectionGuess("by_verdict", "all the items with one verdict have a label, and few of the rest"),
            ),
            (
                _imbalance(picked),
                SelectionGuess("by_verdict", "each verdict has as many labelled items, though one is rarer"),
            ),
            (
                _imbalance(by_label),
                SelectionGuess("by_label", "each label has as many items, though one verdict is rarer"),
            ),
        ]
    if not found:
        return None
    distance, guess = min(found, key=lambda one: one[0])
    return (
        guess if distance <= _NEARLY_EXACT else SelectionGuess("", "the rated items' verdicts differ from the rest's")
    )


def _verdicts(judge: RecordedVerdicts, design: Design) -> tuple["pd.Series[str]", Ints]:
    """The items that have a usable verdict, and the first one of each as a label. Scores are binned into quintiles."""
    scale = design.corpus.scale
    trials = as_trials(pd.concat([judge.rows, judge.unmatched]).drop_duplicates("item").assign(judge=""))
    trials = trials.reset_index(drop=True)
    read = read_replies(trials, {("", name): judge.parser for name in trials["condition"].unique()}, None, scale)
    verdict = scale.coarsen(read["code"].fillna(0).to_numpy(int) - 1)
    if read["score"].notna().any():
        verdict = np.ceil((read["score"].rank(pct=True) * 5).fillna(MISSING).to_numpy()).astype(int)
    return read["item"][verdict != MISSING], verdict[verdict != MISSING]


def _imbalance(counts: Floats | Ints) -> float:
    counts = counts[counts > 0]
    return float(np.ptp(counts) / counts.max()) if len(counts) > 1 else 1.0
