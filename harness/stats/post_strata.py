"""The shares of groups of items in the population, for labels that were picked by the verdict or by the label."""

import numpy as np
from scipy import special

from harness.stats.arrays import Bools, Floats, Ints, cross_count, row_shares

_BLOCKS, _LEVEL = 1000, 0.001
"""The most blocks into which clusters are put for a bootstrap, and the significance level of `explains_picking`."""
_FEWEST_BESIDE_A_CUT, _CLEAR_GAIN = 10, 15.0
"""A cut needs this many items on each side, and must lower the deviance by this much."""


def class_shares(
    classes: Ints, size: int, weights: Floats, clusters: Ints, replicates: int, generator: np.random.Generator
) -> tuple[Floats, Floats]:
    """Each class's weighted share, and its cluster bootstrap as replicates × classes.

    Many clusters are put into random blocks, which vary just as much and take less time.
    """
    cluster = np.unique(clusters, return_inverse=True)[1]
    block = (generator.permutation(cluster.max() + 1) % _BLOCKS)[cluster]
    totals = cross_count(block, classes, (block.max() + 1, size), weights)
    drawn = generator.standard_exponential((replicates, len(totals)), dtype=np.float32)
    return row_shares(totals.sum(axis=0)), row_shares((drawn @ totals.astype(np.float32)).astype(float))


def rogan_gladen(confusion: Floats, observed: Floats) -> Floats:
    """The labels' shares that would give the `observed` shares of verdicts (Rogan and Gladen, 1978).

    `confusion` counts labels × verdicts. With two of each, a label's share is (observed + specificity − 1) /
    (sensitivity + specificity − 1); with more, it is the least-squares solution that sums to 1. It is not clipped.
    Leading axes are replicates.
    """
    rates = row_shares(confusion)
    last = rates[..., -1, :]
    inverse = np.linalg.pinv(rates[..., :-1, :] - last[..., None, :])
    shares = np.einsum("...v,...vl->...l", observed - last, inverse)
    return np.concatenate([shares, 1 - shares.sum(axis=-1, keepdims=True)], axis=-1)


def selection_deviance(classes: Ints, picked: Bools) -> float:
    """Twice the negative log-likelihood of which items were picked, if each class has a rate of its own."""
    return float(_deviance(np.bincount(classes, picked), np.bincount(classes)).sum())


def explains_picking(classes: Ints, finer: Ints, picked: Bools) -> bool:
    """Whether the finer classes were picked at clearly different rates within the coarser, by a likelihood ratio."""
    degrees_of_freedom = len(np.unique(finer)) - len(np.unique(classes))
    gain = selection_deviance(classes, picked) - selection_deviance(finer, picked)
    return degrees_of_freedom > 0 and bool(special.chdtrc(degrees_of_freedom, max(gain, 0)) < _LEVEL)


def selection_cuts(score: Floats, picked: Bools, depth: int = 2) -> list[float]:
    """The scores from which items were picked at a clearly different rate than below, by binary segmentation."""
    values, rank = np.unique(score, return_inverse=True)
    hits, items = np.bincount(rank, picked).cumsum(), np.bincount(rank).cumsum()
    allowed = np.flatnonzero(np.minimum(items, len(score) - items) >= _FEWEST_BESIDE_A_CUT)
    if not depth or not len(allowed):
        return []
    deviance = _deviance(hits, items) + _deviance(hits[-1] - hits, items[-1] - items)
    best = allowed[deviance[allowed].argmin()]
    if deviance[-1] - deviance[best] < _CLEAR_GAIN:
        return []
    below, above = (selection_cuts(score[side], picked[side], depth - 1) for side in (rank <= best, rank > best))
    return [*below, float(values[best + 1]), *above]


def weights_by_score(score: Floats, picked: Bools) -> Floats:
    """How many items each picked one stands for, with the scores cut where the rate of picking changes. It is 1 for
    an item without a score."""
    known, weights = np.isfinite(score), np.ones(len(score))
    if picked[known].any():
        classes = np.digitize(score[known], selection_cuts(score[known], picked[known]))
        weights[known] = (np.bincount(classes) / np.maximum(np.bincount(classes, picked[known]), 1))[classes]
    return weights


def _deviance(hits: Floats | Ints, items: Floats | Ints) -> Floats:
    rate = hits / np.maximum(items, 1)
    deviance: Floats = -2 * (special.xlogy(hits, rate) + special.xlogy(items - hits, 1 - rate))
    return deviance
