"""Each rating beside the other ratings of the same item. Every check of a rater starts from this."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.arrays import MISSING, Bools, Floats, Numbers, one_hot, row_shares
from harness.stats.outliers import FEWEST_UNITS, GroupedRows, Spread, spread

FEWEST_RATINGS = 10
"""A rater with fewer is described, but not tested."""


class RaterCheck(NamedTuple):
    """A test of one way in which a rater might stand out."""

    p: Floats
    """For each rater of the pool; NaN where untested."""
    weight: float
    """Its weight in the weighted Bonferroni adjustment over a rater's checks."""
    reason: Callable[[int], str]
    glaring: Bools | None = None
    """The raters of whom it is worth saying even where no test can single them out."""


@dataclass
class Traits:
    """What was measured of a pool's raters: columns for the table of raters, and tests."""

    columns: dict[str, Numbers] = field(default_factory=dict)
    checks: list[RaterCheck] = field(default_factory=list)


class Peers:
    """A pool's ratings, each with what other raters gave the same item. Get one with `peers_of`, which is memoised."""

    def __init__(self, study: Study, pool: str) -> None:
        self.corpus, self.scale, self.ratings = study.corpus, study.scale, study.corpus.by_pool[pool]
        ratings = self.ratings
        self.given = one_hot(ratings.label, len(self.scale.labels))
        self.own = ratings.others
        """What the other raters of the pool gave the item."""
        self.foreign = (sum(other.counts for other in self.corpus.by_pool.values()) - ratings.counts)[ratings.item]
        """What the other pools gave it."""
        self.count: Floats = self.own.sum(axis=1) + self.foreign.sum(axis=1)
        self.shares = row_shares(self.own + self.foreign)
        self.named: Bools = ratings.rater != MISSING
        self.compared: Bools = self.named & (self.count > 0)

    def column(self, name: str) -> "pd.Series":
        return self.corpus.ratings[name].iloc[self.ratings.row]

    def by_rater(self, where: Bools) -> GroupedRows:
        ratings = self.ratings
        return GroupedRows(ratings.rater[where], len(ratings.raters), self.corpus.clusters[ratings.item[where]])

    @cached_property
    def raters(self) -> GroupedRows:
        """The `compared` ratings, by rater."""
        return self.by_rater(self.compared)

    @cached_property
    def agreement(self) -> Floats:
        """The share of the other raters who gave the same label."""
        return self.shares[np.arange(len(self.shares)), self.ratings.label]

    @cached_property
    def swapped(self) -> Bools:
        """Where the rater saw response B first."""
        if not self.scale.paired or "shown" not in self.corpus.ratings:
            return np.zeros(len(self.count), dtype=bool)
        return (self.column("shown") == "ba").to_numpy(bool)

    @cached_property
    def choices(self) -> tuple[str, ...]:
        """In words, the labels as the rater saw them."""
        if self.scale.paired:
            return ("the response shown first", "a tie", "the response shown second")
        return tuple(f"'{label}'" for label in self.scale.labels)

    def as_shown(self, by_label: Floats) -> Floats:
        """Reorder ratings × labels so that, on pairs, the first column is the response that the rater saw first."""
        return np.where(self.swapped[:, None], by_label[:, ::-1], by_label)

    def levelled(self, values: Floats, where: Bools) -> Floats:
        """Adjust the values of the ratings `where` for whether they are compared with their own pool, another, or
        both."""
        company = np.asarray(self.own.any(axis=1) + 2 * self.foreign.any(axis=1))[where]
        means = np.bincount(company, values) / np.maximum(np.bincount(company), 1)
        levelled: Floats = values - means[company] + values.sum() / max(len(values), 1)
        return levelled


def p_of_means(
    raters: GroupedRows, values: Floats, min_deviation: float, test: Callable[[Floats, Floats, Spread], Floats]
) -> Floats:
    """Return each rater's p-value for a mean outside the others' spread, which is at least `min_deviation`."""
    p, tested = np.full(len(raters.sizes), np.nan), raters.sizes >= FEWEST_RATINGS
    if tested.sum() >= FEWEST_UNITS:
        mean, variance = raters.mean(values)[tested], raters.variance(values)[tested]
        p[tested] = test(mean, variance, spread(mean, variance, min_deviation))
    return p


def honest_limit(rest: Spread, least: float) -> Floats:
    """How far from the centre an honest rater can lie. It matters where too few raters show the spread well."""
    return np.maximum(least, 6 * rest.deviation)


@memoised
def peers_of(study: Study, pool: str) -> Peers:
    return Peers(study, pool)
