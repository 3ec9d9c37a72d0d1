"""Draws the labels for a re-check: those that a judge disagrees with, and a random sample of the others."""

from typing import NamedTuple

import numpy as np

from harness.corpus.corpus import DISAGREEMENTS
from harness.stats.arrays import MISSING, Floats, Ints, Numbers

_USUAL_AGREEMENTS = 80
"""The fewest agreements that are drawn where the size of the sheet is not given."""
_FEWEST_OF_A_LABEL = 15


class RecheckDraw(NamedTuple):
    """The labels that were drawn. Each array has an entry for every one."""

    labels: Ints
    """Their places among the labels that could be drawn."""
    stratum: Ints
    """`DISAGREEMENTS`, or for an agreement its label's code plus 1."""
    stratum_size: Ints
    stratum_drawn: Ints


def draw_for_recheck(label: Ints, verdicts: Ints, weight: Floats, random: Floats, size: int | None) -> RecheckDraw:
    """Draw a stratified random sample of `size` labels, or else of all the disagreements and as many agreements.

    `verdicts` is judges × labels, `weight` is how many items each label stands for, and `random` has a random number
    for each, of which the lowest are drawn.
    """
    disagrees = ((verdicts != MISSING) & (verdicts != label)).any(axis=0)
    stratum = np.where(disagrees, DISAGREEMENTS, label + 1)
    sizes = np.bincount(stratum)
    disagreements, agreements = int(disagrees.sum()), int((~disagrees).sum())
    if size is None:
        size = disagreements + max(disagreements, _USUAL_AGREEMENTS)
    disagreements = min(disagreements, max(size // 2, size - agreements))
    wanted = np.append(disagreements, _allocated(size - disagreements, sizes[1:], np.bincount(stratum, weight)[1:]))
    order = np.argsort(random, kind="stable")
    drawn = np.concatenate([order[stratum[order] == number][:count] for number, count in enumerate(wanted)])
    return RecheckDraw(drawn, stratum[drawn], sizes[stratum[drawn]], wanted[stratum[drawn]])


def _allocated(total: int, sizes: Ints, weights: Numbers) -> Ints:
    """How many agreements to draw with each label: in proportion to the items that they stand for, but some of each.

    Every label that occurs gets one, even where that exceeds the total.
    """
    fewest = np.clip(total // max(2 * int(np.count_nonzero(sizes)), 1), 1, _FEWEST_OF_A_LABEL)
    counts: Ints = np.minimum(sizes, fewest)
    for _ in range(min(total, sizes.sum()) - counts.sum()):
        counts[np.where(counts < sizes, weights / (counts + 0.5), -1).argmax()] += 1
    return counts
