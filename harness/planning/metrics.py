"""The eight ways to score a system against gold ratings, for many simulated studies at once."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import special

from harness.config.plan import Metric
from harness.planning.schemes import Labels
from harness.stats.arrays import Floats, Ints, Numbers

ON_PLURALITIES: tuple[Metric, ...] = ("accuracy", "precision", "recall", "f1")


class LabelCounts:
    """How many of one set of raters gave each label to each item."""

    def __init__(self, ratings: Labels, labels: int) -> None:
        self.counts = np.stack([(ratings == label).sum(axis=0, dtype=np.int16) for label in range(labels)])
        """Labels × studies × items."""

    @cached_property
    def leads(self) -> Numbers:
        """Shaped as `counts`: whether the label is the plurality. A tie goes to the first."""
        leads: Numbers = self.counts == self.counts.max(axis=0)
        taken = leads[0].copy()
        for label in leads[1:]:
            label &= ~taken
            taken |= label
        return leads


class SystemScorer:
    """Scores the first n items of each study, for each n in `sizes` (ascending; the last is all of them)."""

    def __init__(self, metrics: Sequence[Metric], raters: int, labels: int, sizes: Ints) -> None:
        self._metrics, self._raters, self._sizes = metrics, raters, sizes
        # Both divergences are sums over labels of a function of two counts, so they are looked up.
        gold, system = np.indices((raters + 1, raters + 1)).reshape(2, -1)
        middle = (gold + system) / 2
        jensen_shannon = (special.rel_entr(gold, middle) + special.rel_entr(system, middle)) / (2 * raters)
        # Half a rating on each label keeps the divergence finite where the system lacks a label.
        smoothed = special.rel_entr(gold + 0.5, system + 0.5) / (raters + labels / 2)
        self._terms = {"kl": smoothed, "jsd": np.maximum(jensen_shannon, 0)}

    def advantage(self, gold: LabelCounts, first: LabelCounts, second: LabelCounts) -> Floats:
        """Metrics × studies × sizes: how much better the first system does than the second."""
        (one, one_error), (other, other_error) = self._scores(gold, first), self._scores(gold, second)
        differences = {metric: one[metric] - other[metric] for metric in one}
        differences["wins"] = self._sums(np.sign(other_error - one_error)) / self._sizes
        # Differences that are equal on paper must tie, whatever the order of their sums.
        return np.stack([differences[metric] for metric in self._metrics]).round(10)

    def _scores(self, gold: LabelCounts, system: LabelCounts) -> tuple[dict[Metric, Floats], Ints]:
        """Return the system's scores, signed so that more is better, and each item's absolute error in ratings."""
        error = np.abs(gold.counts - system.counts).sum(axis=0, dtype=np.int16)
        scores: dict[Metric, Floats] = {"mae": -self._sums(error) / (self._sizes * self._raters * len(gold.counts))}
        if {"kl", "jsd"} & {*self._metrics}:
            cells = gold.counts.astype(np.intp) * (self._raters + 1) + system.counts
            scores["kl"] = -self._sums(self._terms["kl"].take(cells).sum(axis=0)) / self._sizes
            scores["jsd"] = -self._sums(np.sqrt(self._terms["jsd"].take(cells).sum(axis=0))) / self._sizes
        if {*ON_PLURALITIES} & {*self._metrics}:
            scores |= self._on_pluralities(gold, system)
        return scores, error

    def _on_pluralities(self, gold: LabelCounts, system: LabelCounts) -> dict[Metric, Floats]:
        """Macro averages over the labels that gold or the system uses; 0 / 0 counts as 0."""
        hits, true, predicted = map(self._sums, (gold.leads & system.leads, gold.leads, system.leads))
        used = np.count_nonzero(true + predicted, axis=0)
        return {
            "accuracy": hits.sum(axis=0) / self._sizes,
            "precision": (hits / np.maximum(predicted, 1)).sum(axis=0) / used,
            "recall": (hits / np.maximum(true, 1)).sum(axis=0) / used,
            "f1": (2 * hits / np.maximum(true + predicted, 1)).sum(axis=0) / used,
        }

    def _sums(self, values: Numbers) -> Floats:
        sums: Floats = np.add.reduceat(values, np.append(0, self._sizes[:-1]), axis=-1, dtype=float).cumsum(axis=-1)
        return sums
