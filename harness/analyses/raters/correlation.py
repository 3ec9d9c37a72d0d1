"""Do a rater's labels correlate with the other raters'? Those of someone who clicks at random do not."""

import numpy as np

from harness.analyses.raters.peers import Peers, RaterCheck, Traits, p_of_means
from harness.stats.arrays import Bools, Floats, row_shares
from harness.stats.outliers import GroupedRows, Spread, p_above

_MIN_RATER_EFFECT = 0.1
"""Honest raters are taken to differ by at least this share of the pool's correlation."""
_HONEST_SHORTFALL = 2 / 3
"""An honest rater's correlation may lie this share below the others', or further where they vary much."""
_SMALLEST_SHORTFALL = 1 / 3
"""A rater whose correlation is less than this share below the rest of the pool's is never flagged for it."""


def correlation_with_others(peers: Peers) -> Traits:
    """Test each rater for a correlation with the other raters that is far below the pool's."""
    raters, where = peers.raters, peers.compared
    traits = Traits(
        {"agreement_own_pool": _agreement(peers, peers.own), "agreement_other_pools": _agreement(peers, peers.foreign)}
    )
    if not where.any():
        return traits
    own, mutual, variety = _correlation_terms(peers)
    correlation, typical = raters.mean(own), float(own.mean())
    # Keeping to few labels lowers a correlation too. That is a habit, and is tested as one.
    within_reach = np.minimum(variety / (np.median(variety) or 1), 1)
    expected = (typical + _difficulty(own, mutual, peers.count[where] > 1)) * within_reach
    adjusted = typical + peers.levelled(own - expected, where)
    of_rest = (own.sum() - raters.total(own)) / np.maximum(len(own) - raters.sizes, 1)
    p = p_of_means(raters, -adjusted, max(_MIN_RATER_EFFECT * typical, 0.02), _p_shortfall)
    p[np.isfinite(p) & (correlation > (1 - _SMALLEST_SHORTFALL) * of_rest)] = 1

    def reason(rater: int) -> str:
        found = f"{round(correlation[rater], 2) + 0:.2f}, where the rest of the pool has {of_rest[rater]:.2f}"
        return f"follows the other raters poorly: a correlation of {found}"

    traits.columns["correlation_with_others"] = correlation
    traits.checks.append(RaterCheck(p, 2, reason))
    return traits


def _p_shortfall(negated: Floats, variance: Floats, rest: Spread) -> Floats:
    limit = np.maximum(-_HONEST_SHORTFALL * rest.centre, 4.5 * rest.deviation)
    return p_above(negated, variance, rest, limit)


def _agreement(peers: Peers, counts: Floats) -> Floats:
    where = peers.named & counts.any(axis=1)
    return peers.by_rater(where).mean((row_shares(counts) * peers.given).sum(axis=1)[where])


def _correlation_terms(peers: Peers) -> tuple[Floats, Floats, Floats]:
    """Terms whose means over a rater's ratings are their correlation with another rater, and that of two others;
    and the standard deviation of the rater's labels over that of the others'.

    A label is a point: its score on an ordinal scale, and otherwise a corner of its own.
    """
    raters, where, credit = peers.raters, peers.compared, peers.scale.credit
    points = np.eye(len(peers.scale.labels)) if credit is None or peers.scale.paired else credit[:, None]
    given, shares, count = peers.given[where], peers.shares[where], peers.count[where]
    own, others = _centred(raters, given @ points), _centred(raters, shares @ points)
    of_mean = (others**2).sum(axis=1)
    of_one = of_mean + shares @ (points**2).sum(axis=1) - ((shares @ points) ** 2).sum(axis=1)
    least = max(float(of_one.mean()) / 4, 1e-9)
    variance = raters.mean((own**2).sum(axis=1))[raters.group]
    their_variance = np.maximum(raters.mean(of_one), least)[raters.group]
    mutual = (count * of_mean - of_one) / np.maximum(count - 1, 1)
    terms = (own * others).sum(axis=1) / np.sqrt(np.maximum(variance, least) * their_variance)
    return terms, mutual / their_variance, np.sqrt(variance / their_variance)


def _centred(raters: GroupedRows, points: Floats) -> Floats:
    return np.column_stack([raters.centred(column) for column in points.T])


def _difficulty(own: Floats, mutual: Floats, known: Bools) -> Floats:
    """What each item adds to anyone's correlation, so that a rater who was given hard items is not blamed."""
    if not known.any() or (usual := mutual[known].mean()) <= 0:
        return np.zeros(len(own))
    return np.where(known, np.clip(own[known].mean() / usual, 0, 1) * (mutual - usual), 0)
