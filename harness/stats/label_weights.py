"""The weights of labels that were drawn in rounds, with known inclusion probabilities."""

import numpy as np

from harness.stats.arrays import MISSING, Floats, Ints

_UNEQUAL_RATIO = 1.5


def label_weights(inclusion_probability: Floats, round_: Ints, corpus: float) -> Floats:
    """What each label weighs, with a mean of 1. Rounds are numbered in their order, from 0.

    A round is drawn from what the earlier ones left, so it speaks for those items, and earlier labels speak for
    themselves. The rounds are then blended so that equal inclusion probabilities give equal weights, as in Farquhar,
    Gal and Rainforth's (2021) LURE. A label whose round is `MISSING` was picked by hand, and weighs one item.
    """
    weight, drawn = np.ones(len(inclusion_probability)), round_ != MISSING
    left, later = corpus - len(inclusion_probability), 0.0
    if left < 0.5:
        return weight
    even = 1 + left / max(drawn.sum(), 1)
    for number in np.unique(round_[drawn])[::-1]:
        rows = round_ == number
        left += rows.sum()
        weight[rows] = later + (even - later) / inclusion_probability[rows] / (1 / inclusion_probability[rows]).mean()
        later += (even - later) * rows.sum() / left
    return weight / float(weight.mean())


def stratified_weights(inclusion_probability: Floats, round_: Ints, stratum: Ints, sizes: Floats) -> Floats:
    """`label_weights` within each stratum, scaled so that a stratum's labels stand for its items, with a mean of 1.

    So a round that covers only some strata, or that was drawn before the others existed, speaks for its own alone.
    """
    weight = np.ones(len(inclusion_probability))
    for number in np.unique(stratum[round_ != MISSING]):
        rows = stratum == number
        size = float(sizes[number])
        weight[rows] = label_weights(inclusion_probability[rows], round_[rows], size) * size / rows.sum()
    return weight / float(weight.mean())


def unequal(weights: Floats) -> bool:
    """Whether these positive weights differ enough that a few of the items could decide an estimate."""
    return len(weights) > 0 and bool(weights.max() > _UNEQUAL_RATIO * weights.min())


def weight_classes(weights: Floats) -> Ints:
    """Group positive weights that lie within a factor of two. Class 0 has the heaviest."""
    classes: Ints = np.unique(np.floor(np.log2(weights.max() / weights)), return_inverse=True)[1]
    return classes
