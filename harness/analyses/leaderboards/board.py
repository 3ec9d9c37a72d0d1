"""Which models each item sets against each other, one leaderboard of them, and two side by side."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from harness.analyses.figure import Measured, Undefined
from harness.analyses.rows import Margins
from harness.corpus.corpus import Corpus
from harness.stats.arrays import MISSING, Bools, Floats, Ints
from harness.stats.bradley_terry import strong_components
from harness.stats.estimator import Estimator
from harness.stats.rankings import chance_of_any_swap, compare, ranks
from harness.stats.statistic import SIGNED, Z_95, Span, Statistic

_DECIMALS = 10
# Replicates are summed in single precision, so equal scores differ in the seventh digit.
_REPLICATE_NOISE = 2e-6
MOST_MODELS = 300


@dataclass(frozen=True)
class Entrants:
    """The models on a leaderboard, and which of them wrote each response."""

    models: tuple[str, ...]
    sides: Ints
    """Sides × items: each response's model, or `MISSING` on an item that counts for no board."""
    credit: Floats
    """Sides × labels: what each label earns that response."""

    @cached_property
    def entered(self) -> Bools:
        entered: Bools = self.sides[0] != MISSING
        return entered

    @property
    def mirrored(self) -> Bools:
        """Pairs whose A is the alphabetically later model."""
        mirrored: Bools = self.sides[0] > self.sides[-1]
        return mirrored

    def plays(self, model: int) -> Bools:
        """Return the items that have a response from this model."""
        return np.asarray((self.sides[0] == model) | (self.sides[-1] == model))

    def side_of(self, model: int) -> Ints:
        """The side that the model is on in each item; 0 where it is on none."""
        return np.where(self.sides[-1] == model, len(self.sides) - 1, 0)


def entrants_of(corpus: Corpus) -> Entrants | Undefined:
    """Find the models that can be ranked, or say why there is no leaderboard.

    An item that lacks a model, or sets one against itself, says nothing about any model's place.
    """
    credit, columns = corpus.scale.credit, corpus.scale.models
    if credit is None:
        return Undefined("nominal labels have no order to score models by")
    if not corpus.has(*columns):
        return Undefined(f"the items have no {' and '.join(f'`{column}`' for column in columns)} column")
    names, sides = corpus.models[0], corpus.models[1].T
    entered = (sides != MISSING).all(axis=0)
    if corpus.scale.paired:
        entered &= sides[0] != sides[1]
    models = np.flatnonzero(np.bincount(sides[:, entered].ravel()))
    if not len(models):
        return Undefined("no item names two different models" if corpus.scale.paired else "no item names its model")
    if len(models) > MOST_MODELS:
        return Undefined(f"the items name {len(models):,} models, and a leaderboard takes {MOST_MODELS} at most")
    credits = np.stack([credit, credit[::-1]][: len(columns)])
    sides = np.ascontiguousarray(np.where(entered, models.searchsorted(sides), MISSING))
    return Entrants(tuple(names[model] for model in models), sides, credits)


class Leaderboard:
    """Each model's mean credit under `label_shares` (items × labels), on the items that are `scored` and in `where`."""

    def __init__(
        self, entrants: Entrants, estimator: Estimator, label_shares: Floats, scored: Bools, where: Bools
    ) -> None:
        self.entrants, self.estimator, self.scored = entrants, estimator, scored
        self.items = where & entrants.entered & (estimator.weights(scored) > 0)
        self.earned: Floats = entrants.credit @ label_shares.T
        """Sides × items."""
        self.span: Span = (float(entrants.credit.min()), float(entrants.credit.max()))
        self.tolerance = _REPLICATE_NOISE * max(map(abs, self.span))
        """Replicates that lie closer than this are tied."""
        self.scores = [
            estimator.mean(
                (self.earned * (entrants.sides == model)).sum(axis=0),
                scored,
                self.items & entrants.plays(model),
                self.span,
            )
            for model in range(len(entrants.models))
        ]
        self.estimates = rounded(np.array([score.estimate for score in self.scores]))
        self.present: Bools = np.isfinite(self.estimates)
        self.margins: list[Margins | None] = [None] * len(self.scores)
        """Those of each score, where the labels were re-checked. They must be set before `draws` is read."""
        self.memo: dict[Hashable, Any] = {}

    @cached_property
    def groups(self) -> list[Ints]:
        """The connected groups of models, the largest first.

        A win rate says nothing of the models in another group, which neither the model nor any of its opponents ever
        met.
        """
        present, sides = np.flatnonzero(self.present), self.entrants.sides[:, self.items]
        if len(sides) == 1:
            return [present]
        group = strong_components(sides.ravel(), sides[::-1].ravel(), len(self.present))[present]
        return sorted((present[group == each] for each in np.unique(group)), key=len, reverse=True)

    @cached_property
    def draws(self) -> Floats:
        """The bootstrap replicates of the scores, as models × replicates.

        A score's `margins` are added as normal noise, so that ranks and their correlations allow for them too.
        """
        draws = np.array([score.draws() for score in self.scores], dtype=np.float32)
        generator = np.random.default_rng(0)
        for own, margins in zip(draws, self.margins, strict=True):
            if margins:
                below, above = np.abs(margins.shifts + margins.errors) / Z_95
                noise = generator.standard_normal(len(own))
                own += noise * np.where(noise < 0, below, above)
        return draws


def rounded(scores: Floats) -> Floats:
    """Round scores, so that those that are equal on paper share a rank."""
    return scores.round(_DECIMALS)


PROJECTED_SIZES = (10, 20, 30, 50)


def pair_boards(first: Leaderboard, second: Leaderboard) -> "LeaderboardPair | Undefined":
    """Pair two leaderboards for comparison, or say why their rankings cannot be compared."""
    present = first.present & second.present
    if present.sum() < 2:
        return Undefined("fewer than two models are on both boards")
    if (groups := max(len(first.groups), len(second.groups))) > 1:
        return Undefined(
            f"the models fall into {groups} groups that were never compared, so they have no joint ranking"
        )
    if not (np.ptp(first.estimates[present]) and np.ptp(second.estimates[present])):
        return Undefined("one board gives every model the same score")
    return LeaderboardPair(first, second)


class LeaderboardPair:
    """Two leaderboards, compared on the models that both hold."""

    def __init__(self, first: Leaderboard, second: Leaderboard) -> None:
        self.present = first.present & second.present
        self.models = [first.entrants.models[model] for model in np.flatnonzero(self.present)]
        self.first, self.second = first.estimates[self.present], second.estimates[self.present]
        self.clusters = min(board.estimator.clusters(board.items) for board in (first, second))
        self._replicates = compare(first.draws[self.present], second.draws[self.present], first.tolerance)

    def tau(self) -> Statistic:
        estimate, draws = compare(self.first[:, None], self.second[:, None]).tau[0], self._replicates.tau
        return Statistic(float(estimate), lambda: draws, len(self.models), self.clusters, SIGNED)

    def models_displaced(self) -> Measured:
        return Measured(int((ranks(self.first) != ranks(self.second)).sum()), len(self.models))

    def displacement(self) -> Measured | Undefined:
        if self.clusters < 2:
            return Undefined("one cluster cannot be resampled")
        return Measured(self._replicates.any_swapped(), len(self.models), clusters=self.clusters)

    def adjacent_pairs(self) -> Iterator[dict[str, Any]]:
        """Neighbours on the first board, from the top down."""
        order = np.argsort(-self.first, kind="stable")
        for upper, lower in pairwise(order):
            yield {
                "upper": self.models[upper],
                "lower": self.models[lower],
                "gap_first": self.first[upper] - self.first[lower],
                "gap_second": self.second[upper] - self.second[lower],
                "displacement": self._replicates.swapped(upper, lower),
            }

    def measured_by_size(self, generator: np.random.Generator) -> Iterator[dict[str, Any]]:
        for size, share in self._replicates.any_swapped_by_size(generator).items():
            yield {"models": size, "displacement": share}

    def projected_by_size(self) -> Iterator[dict[str, Any]]:
        """Yield the probability of any swap on imagined longer leaderboards.

        The real size is included, so that the projection can be held against what was measured.
        """
        span, shift = float(np.ptp(self.first)), float(np.std(self.second - self.first, ddof=1))
        for size in sorted({len(self.models), *PROJECTED_SIZES}):
            yield {
                "models": size,
                "displacement": chance_of_any_swap(size, span, shift),
                "span": span,
                "shift_sd": shift,
                "note": "an illustration, not a measurement: evenly spaced models with independent Gaussian shifts",
            }
