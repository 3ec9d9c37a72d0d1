"""Each rating's contribution to a figure, which gives the rater variance and the interval for "raters like these"."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from harness.analyses.figure import Undefined
from harness.analyses.study import Study
from harness.corpus.corpus import PoolRatings
from harness.corpus.rules import majority
from harness.memo import memoised
from harness.stats.arrays import MISSING, Bools, Floats, Ints, one_hot, row_shares
from harness.stats.rater_variance import RaterVariance, blend, effective_raters, rater_variance


class Contributions(NamedTuple):
    """The centred contribution of each of a pool's ratings to a figure: its influence on the estimate."""

    values: Floats
    counted: Bools
    """The ratings that the figure rests on."""

    def __neg__(self) -> "Contributions":
        return Contributions(-self.values, self.counted)


class _Shares(NamedTuple):
    """The linear map from credit to contributions: before weighting, `of_credit @ credit.ravel() - of_centre *
    centre`."""

    of_credit: "sparse.csr_array[Any, Any]"
    of_centre: Floats


def to_mean_credit(study: Study, pool: str, rule: str, credit: Floats, weights: Floats) -> Contributions:
    """Return the contributions to the weighted mean of what the pool's label earns. `credit` is items × labels."""
    shares, weights = _shares(study, pool, rule), _normalised(weights)
    centre = (weights @ (study.aggregated_labels(pool, rule, (pool,)) * credit)).sum()
    own = weights[study.corpus.by_pool[pool].item]
    return Contributions(own * (shares.of_credit @ credit.ravel() - shares.of_centre * centre), own > 0)


def to_agreement(study: Study, label: Ints, pool: str, rule: str, weights: Floats) -> Contributions:
    """Return the contributions to the agreement between these verdicts and the pool."""
    return to_mean_credit(study, pool, rule, one_hot(label, len(study.scale.labels)), weights)


def to_item_mean(
    study: Study, pool: str, values: Floats, weights: Floats, without: Floats | None = None
) -> Contributions:
    """Return the contributions to the weighted mean of a per-item value. `without` is that value without each
    rating."""
    ratings, weights = study.corpus.by_pool[pool], _normalised(weights)
    centred = (values - weights @ values)[ratings.item]
    if without is not None:
        between, within = blend(ratings.per_item[ratings.item], ratings.rater)
        centred = between * centred + within * _pull(ratings, without)
    return Contributions(weights[ratings.item] * centred, weights[ratings.item] > 0)


def rater_term(
    study: Study, contributions: Mapping[str, Contributions], borrow: bool = False
) -> RaterVariance | Undefined:
    """Estimate the variance from which raters were hired, given the contributions of each pool behind the figure.

    With `borrow`, a pool of one rater is taken to vary as one of the other pool's does.
    """
    pools, lone = [], []
    for pool, (values, counted) in contributions.items():
        rater = study.corpus.by_pool[pool].rater
        if not counted.all():
            values, rater = values[counted], rater[counted]
        if len(rater) and rater.min() == MISSING:
            return Undefined(f"no rater interval: {pool} lacks rater ids")
        if not len(rater) or rater.min() == rater.max():
            lone.append(pool)
        else:
            pools.append((values, rater))
    if lone and not (borrow and pools):
        return Undefined(f"no rater interval: {lone[0]} has one rater")
    term = rater_variance(pools)
    return term._replace(variance=term.variance * (1 + effective_raters(pools[0][1]))) if lone else term


@memoised
def _shares(study: Study, pool: str, rule: str) -> _Shares:
    """Return how an item's contribution is divided among its ratings under this rule.

    Under `per_rater`, an item's ratings share its contribution. Under the other rules any one of them may have decided
    the label, so each gets the whole, blended with what leaving it out would change.
    """
    ratings, size = study.corpus.by_pool[pool], len(study.scale.labels)
    per_item, given = ratings.per_item[ratings.item], one_hot(ratings.label, size)
    of_credit: Floats
    of_centre: Floats
    without: Floats
    if rule == "per_rater":
        of_credit, of_centre = given / per_item[:, None], 1 / per_item
    elif rule == "unanimous":
        of_credit, of_centre = given, np.ones(len(given))
    else:
        rest = ratings.counts[ratings.item] - given
        if rule in ("plurality", "dawid_skene"):
            without = row_shares((rest == rest.max(axis=1, keepdims=True)).astype(float))
        else:
            without = one_hot(majority(rest, rule), size)
        of_centre, within = blend(per_item, ratings.rater)
        pull = np.column_stack([_pull(ratings, column) for column in without.T])
        of_credit = of_centre[:, None] * study.aggregated_labels(pool, rule)[ratings.item] + within[:, None] * pull
    rating, label = np.nonzero(of_credit)
    entries: Any = (of_credit[rating, label], (rating, ratings.item[rating] * size + label))
    return _Shares(sparse.csr_array(entries, shape=(len(given), ratings.counts.size)), of_centre)


def _pull(ratings: PoolRatings, without: Floats) -> Floats:
    """How much more the item's value falls without this rating than without a typical one of its ratings."""
    typical = np.bincount(ratings.item, without, minlength=len(ratings.counts)) / np.maximum(ratings.per_item, 1)
    pull: Floats = typical[ratings.item] - without
    return pull


def _normalised(weights: Floats) -> Floats:
    return weights / (weights.sum() or 1.0)
