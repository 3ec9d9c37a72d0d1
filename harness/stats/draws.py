"""Drawing items for people to label, each with a known inclusion probability."""

import numpy as np

from harness.stats.arrays import MISSING, Floats, Ints

LABELS_A_MODEL = 20
"""The labels that a draw aims to give each model. With fewer, a score's interval fails on skewed labels."""
FEWEST_IN_A_GROUP = 5
"""With fewer labels, a group has no score of its own."""
_WIDEST_ODDS = 4.0
"""The most that one item's priority may exceed another's. Wider odds cost much where the judge is no guide."""


def priorities(classes: Ints, doubt: Floats) -> Floats:
    """Each item's priority in a targeted draw: higher for a rare verdict, and for the judge's doubt (0 to 1).

    A label is worth most where it is hardest to predict, and the best inclusion probabilities go with the error's
    standard deviation (Neyman's allocation). Before any label is in, these two are the signs of it.
    """
    counts = np.bincount(classes)
    priority: Floats = np.minimum(np.sqrt(counts.max() / counts[classes] * (1 + 3 * doubt)), _WIDEST_ODDS)
    return priority


def inclusion_probabilities(priority: Floats, models: Ints, size: int) -> Floats:
    """Each item's probability in a draw of `size`: by its priority, but high enough that each model gets labels.

    `models` is items × sides, with `MISSING` where unknown.
    """
    known = models != MISSING
    items = np.bincount(models[known])
    # At most half an even share, so that models of about one size keep equal chances.
    even = known.shape[1] * size / max(np.count_nonzero(items), 1)
    least = np.minimum(items, min(LABELS_A_MODEL, max(even / 2, min(even, 1))))
    probability = _scaled(priority, size)
    for _ in range(100):
        expected = np.bincount(models[known], np.broadcast_to(probability[:, None], models.shape)[known], len(items))
        if (expected >= least - 1e-9).all():
            break
        short = np.append(np.maximum(least / np.maximum(expected, 1e-300), 1), 1)
        priority = priority * short[models].max(axis=1)
        probability = _scaled(priority, size)
    return probability


def allocated(size: int, labels: Ints, room: Ints) -> Ints:
    """How many of `size` new labels each group gets: they go to the groups with the fewest, while those have `room`.

    Among equals, the later group comes first.
    """
    group = np.repeat(np.arange(len(labels)), np.minimum(room, size))
    reached = labels[group] + np.arange(len(group)) - np.searchsorted(group, group)
    return np.bincount(group[np.lexsort((-group, reached))[:size]], minlength=len(labels))


def draw(probability: Floats, models: Ints, generator: np.random.Generator) -> Ints:
    """A systematic sample with exactly these inclusion probabilities, whose sum is its size, in random order.

    It takes evenly spaced points along the items, laid out model by model, so no model is missed by bad luck.
    """
    items = np.append(np.bincount(models[models != MISSING], minlength=1), 0)
    rarity = np.argsort(np.argsort(items + generator.random(len(items))))
    order = np.lexsort((generator.random(len(probability)), *np.sort(rarity[models], axis=1).T[::-1]))
    ends = np.cumsum(probability[order])
    points = generator.random() + np.arange(round(ends[-1]))
    return generator.permutation(order[np.minimum(np.searchsorted(ends, points, side="right"), len(order) - 1)])


def _scaled(priority: Floats, size: int) -> Floats:
    """Probabilities in proportion to the priorities that sum to `size`, with none above 1."""
    probability: Floats = priority * size / priority.sum()
    certain = np.zeros(len(priority), dtype=bool)
    while (probability > 1 + 1e-12).any():
        certain |= probability >= 1
        probability = np.where(certain, 1, priority * (size - certain.sum()) / max(priority[~certain].sum(), 1e-300))
    return probability.clip(max=1)
