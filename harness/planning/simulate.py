"""Simulated comparisons of two systems, and the p and power that they give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from harness.config.plan import Metric
from harness.planning.metrics import LabelCounts, SystemScorer
from harness.planning.schemes import Labels, Sampler
from harness.stats.arrays import Floats, Ints

_RATINGS_A_CHUNK = 300_000
_LEVELS = 2**16
"""The number of values that a uniform random number takes, as a 16-bit integer."""


@dataclass(frozen=True)
class Experiment:
    """Every design with this many ratings an item. The smaller ones are the first items of the largest."""

    raters: int
    sizes: Ints
    """Numbers of items, ascending."""
    labels: int
    epsilons: Sequence[float]
    metrics: Sequence[Metric]


class PowerEstimate(NamedTuple):
    """The expected p-value and the power of each design, as epsilons × metrics × sizes."""

    p: Floats
    power: Floats


class _System:
    """Ratings, with the random numbers that decide which of them an effect replaces, and by what."""

    def __init__(self, ratings: Labels, labels: int, generator: np.random.Generator) -> None:
        self._ratings, self._labels = ratings, labels
        self._uniform = generator.integers(_LEVELS, size=ratings.shape, dtype=np.uint16)
        # Bytes wrap around, so adding this gives the random label. It is several times faster than a select.
        self._change = generator.integers(labels, size=ratings.shape, dtype=np.uint16).astype(np.uint8) - ratings

    def tally(self, epsilon: float) -> LabelCounts:
        return LabelCounts(self._ratings + self._change * (self._uniform < round(epsilon * _LEVELS)), self._labels)


def advantages(experiment: Experiment, sampler: Sampler, studies: int, generator: np.random.Generator) -> Floats:
    """Simulate by how much system A beats system B: (null, alternative) × epsilons × metrics × studies × sizes."""
    raters, labels, size = experiment.raters, experiment.labels, int(experiment.sizes[-1])
    scorer = SystemScorer(experiment.metrics, raters, labels, experiment.sizes)
    step, chunks = max(1, _RATINGS_A_CHUNK // (size * max(raters, labels))), []
    for start in range(0, studies, step):
        drawn = sampler.items(min(step, studies - start), size, generator)
        gold = LabelCounts(sampler.ratings(drawn, raters, generator), labels)
        a, b = (_System(sampler.ratings(drawn, raters, generator), labels, generator) for _ in "AB")
        untouched = a.tally(0)
        null = [scorer.advantage(gold, a.tally(epsilon / 2), b.tally(epsilon / 2)) for epsilon in experiment.epsilons]
        chunks.append([null, [scorer.advantage(gold, untouched, b.tally(epsilon)) for epsilon in experiment.epsilons]])
    return np.concatenate(chunks, axis=3)


def estimate_power(advantage: Floats) -> PowerEstimate:
    """Estimate p and power from what `advantages` gives.

    p is the share of pairs of studies in which the null's advantage is at least the alternative's. Power is the share
    of the alternative's studies that lie above the null's 95th percentile.
    """
    null, alternative = np.moveaxis(advantage, 3, -1)
    null, studies = np.sort(null), null.shape[-1]
    p = np.empty(null.shape[:-1])
    for cell in np.ndindex(p.shape):
        p[cell] = (studies - np.searchsorted(null[cell], alternative[cell])).mean() / studies
    return PowerEstimate(p, (alternative > np.quantile(null, 0.95, axis=-1, keepdims=True)).mean(axis=-1))
