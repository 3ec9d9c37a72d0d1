"""The items that every judge sees: a seeded draw, stratified toward those on which the pools split."""

import hashlib
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from harness.config.settings import SampleConfig
from harness.corpus.corpus import Corpus
from harness.corpus.overlap import escalations
from harness.corpus.rounds import draws_of
from harness.corpus.rules import majority_rule, shared_items, split_items
from harness.stats.arrays import MISSING, Bools, Floats, Ints
from harness.stats.statistic import FEW_CLUSTERS

SPLIT = 0
REST = 1
ONE_POOL = 2
UNRATED = 3
STRATA = (
    "items on which the pools split",
    "items on which the pools do not split",
    "items that one pool rated",
    "items that nobody rated",
)
_UNRATED_SUBSAMPLE = 200
"""How many unrated items get every condition, where any do, unless `conditions.items` says otherwise."""


class Role(IntEnum):
    """Whether an item of the sample has human ratings."""

    RATED = 0
    UNRATED = 1


@dataclass(frozen=True)
class Sample:
    """The items that the judges see. Each array has an entry for every item of the corpus."""

    stratum: Ints
    """An index into `STRATA`, or `MISSING` for an item that could not have been drawn."""
    drawn: Bools
    subsample: Bools
    """The part of `drawn` on which conditions other than the primary one run.

    It has unrated items only if too few items are rated to measure anything on them.
    """
    turn: Ints
    """Each item's rank in the random order of the calls, which keeps an unfinished run a random sample."""
    weight: Floats = field(default_factory=lambda: np.empty(0))
    """How many items a rated item stands for, relative to the others. By default, all weigh 1."""

    def __post_init__(self) -> None:
        if not len(self.weight):
            object.__setattr__(self, "weight", np.ones(len(self.stratum)))

    @property
    def role(self) -> Ints:
        return np.where(self.stratum == UNRATED, Role.UNRATED, Role.RATED)

    def in_turn(self) -> Ints:
        """The indices of the drawn items, in the order in which they are sent to the judges."""
        order = np.argsort(self.turn)
        return order[self.drawn[order]]

    def subset(self, items: Bools) -> "Sample":
        turn = np.argsort(np.argsort(self.turn[items]))
        return Sample(self.stratum[items], self.drawn[items], self.subsample[items], turn, self.weight[items])


def draw_sample(
    corpus: Corpus, config: SampleConfig, rule: str | None, subsample: int | None = None, pool: str | None = None
) -> Sample:
    """Draw the stratified sample, and within it the `subsample` for conditions other than the primary one.

    A majority `rule` sets the strata in place of the scale's default. The weights are those of `pool`.
    """
    stratum = _strata(corpus, majority_rule(corpus, rule), config.source)
    # Ranking by a hash of the id makes a larger sample contain a smaller one, whose calls are then reused.
    hashes = [hashlib.sha256(f"{config.seed}:{item}".encode()).digest() for item in corpus.items["item"].tolist()]
    turn = np.argsort(np.argsort(hashes))
    if config.takes_unrated:
        drawn = _rated_first(corpus.rated, turn, config.items or len(corpus))
    else:
        drawn = _take(stratum, turn, config.items, config.split_share)
    within = _take(np.where(drawn, stratum, MISSING), turn, subsample, config.split_share)
    if config.takes_unrated and _too_few_rated(corpus, drawn):
        unrated = np.flatnonzero(drawn & ~corpus.rated)
        within[unrated[np.argsort(turn[unrated])[: subsample or _UNRATED_SUBSAMPLE]]] = True
    return Sample(stratum, drawn, within, turn, _recorded_weights(corpus, pool))


def _too_few_rated(corpus: Corpus, drawn: Bools) -> bool:
    """Whether no item is rated, or too few for any claim while the unrated ones would be enough."""
    rated, unrated = (len(np.unique(corpus.clusters[drawn & side])) for side in (corpus.rated, ~corpus.rated))
    return not rated or rated < FEW_CLUSTERS <= unrated


def _recorded_weights(corpus: Corpus, pool: str | None) -> Floats:
    """Each item's weight from its recorded inclusion probability. The analyses refine these with the verdicts."""
    if pool is None:
        return np.ones(len(corpus))
    draws = draws_of(corpus, pool)
    return np.where(draws.rated, draws.weights(draws.drawn), 1)


def stratum_names(corpus: Corpus) -> tuple[str, ...]:
    return STRATA if len(corpus.pools) > 1 else ("rated items",) * UNRATED + STRATA[UNRATED:]


def _strata(corpus: Corpus, rule: str, source: str) -> Ints:
    shared = shared_items(corpus)
    stratum = np.select([shared, ~corpus.rated & (source == "all")], [REST, UNRATED], MISSING)
    if len(corpus.pools) > 1:
        stratum[split_items(corpus, corpus.pools[0], corpus.pools[1], rule)] = SPLIT
    if source != "both" or not shared.any() or _shares_only_hard_items(corpus):
        stratum[corpus.rated & ~shared] = ONE_POOL
    return stratum


def _shares_only_hard_items(corpus: Corpus) -> bool:
    """Whether the items that the pools share were chosen by disagreement or by the review queue.

    Such items alone say little of how good a judge is.
    """
    if len(corpus.pools) < 2:
        return False
    return bool(escalations(corpus)) or any(draws_of(corpus, pool).only_reviewed for pool in corpus.pools)


def _rated_first(rated: Bools, turn: Ints, size: int) -> Bools:
    """Take `size` items, the rated ones first, since a label is of no use without a verdict beside it.

    If the sample is too small for all rated items, half of it is unrated.
    """
    unrated = size - rated.sum() if size > rated.sum() else min(size // 2, len(rated) - rated.sum())
    taken = np.zeros(len(rated), dtype=bool)
    for items, quota in ((np.flatnonzero(rated), size - unrated), (np.flatnonzero(~rated), unrated)):
        taken[items[np.argsort(turn[items])[:quota]]] = True
    return taken


def _take(stratum: Ints, turn: Ints, size: int | None, split_share: float) -> Bools:
    members = [np.flatnonzero(stratum == index) for index in (SPLIT, REST, ONE_POOL)]
    taken = np.zeros(len(stratum), dtype=bool)
    for items, quota in zip(members, quotas([len(items) for items in members], size, split_share), strict=True):
        taken[items[np.argsort(turn[items])[:quota]]] = True
    return taken


def quotas(sizes: list[int], total: int | None, split_share: float) -> list[int]:
    """How many items to draw from each stratum, given their sizes and the total.

    A stratum that is too small is taken whole, and the others make up the rest. The last two strata share their part in
    proportion to their sizes.
    """
    if total is None or total >= sum(sizes):
        return sizes
    split, others = _divide(total, split_share, sizes[SPLIT], sizes[REST] + sizes[ONE_POOL])
    rest_share = sizes[REST] / max(sizes[REST] + sizes[ONE_POOL], 1)
    return [split, *_divide(others, rest_share, sizes[REST], sizes[ONE_POOL])]


def _divide(total: int, share: float, first_size: int, second_size: int) -> tuple[int, int]:
    wanted = min(max(round(total * share), 1), total - 1) if total > 1 else total
    first = min(max(wanted, total - second_size), first_size)
    return first, total - first
