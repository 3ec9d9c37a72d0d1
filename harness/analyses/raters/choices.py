"""What a rater picks, against what others picked on the same items: labels, slots, length and severity."""

import numpy as np
from scipy import special

from harness.analyses.raters.peers import FEWEST_RATINGS, Peers, RaterCheck, Traits, honest_limit, p_of_means
from harness.stats.arrays import Bools, Floats
from harness.stats.outliers import FEWEST_UNITS, GroupedRows, log_odds, p_apart, p_count_above, spread

_MIN_RATER_EFFECT = 0.45
"""Honest raters are taken to differ by at least this much in the log odds of a choice."""
_MAX_RATER_EFFECT = 3.0
"""An honest rater's odds of a choice are taken to reach about twenty times the others'."""
_SMALLEST_EXCESS = 0.2
_NEARLY_ALWAYS = 0.95
_MIN_SCORE_EFFECT = 0.2
"""Honest raters are taken to differ by at least this many standard deviations of the pool's ratings."""


def label_habits(peers: Peers) -> Traits:
    """Test each rater for overusing a label or, on pairs, a slot."""
    raters, where, traits = peers.raters, peers.compared, Traits()
    for label, given, others in zip(peers.scale.labels, peers.given[where].T, peers.shares[where].T, strict=True):
        traits.columns |= {f"share {label}": raters.mean(given), f"others {label}": raters.mean(others)}
    given, others = peers.as_shown(peers.given)[where], peers.as_shown(peers.shares)[where]
    for choice, own, theirs in zip(peers.choices, given.T, others.T, strict=True):
        traits.checks.append(_overuse(peers, raters, where, own, theirs, choice, 1 / len(peers.choices)))
    if peers.scale.paired:
        traits.columns["slot_preference"] = raters.mean((given - others) @ [1, 0, -1])
    return traits


def severity(peers: Peers) -> Traits:
    """Test each rater for rating higher or lower than others do on the same items."""
    credit = peers.scale.credit
    if credit is None or peers.scale.paired:
        return Traits()
    gap = _score_gap(peers, credit)
    mean = peers.raters.mean(gap)

    def reason(rater: int) -> str:
        side = "higher" if mean[rater] > 0 else "lower"
        return f"rates {abs(mean[rater]):.1f} points {side} than others on the same items"

    p = _p_of_scores(peers, peers.levelled(gap, peers.compared), credit)
    return Traits({"score_shift": mean}, [RaterCheck(p, 1, reason)])


def length_habits(peers: Peers) -> Traits:
    """Test each rater for favouring long or short responses more than others do."""
    credit = peers.scale.credit
    if credit is None or not peers.corpus.has(*peers.scale.responses):
        return Traits()
    items, rated = peers.corpus.items, peers.ratings.item
    lengths = [np.asarray(items[name].str.len(), dtype=float)[rated] for name in peers.scale.responses]
    return _longer_of_two(peers, *lengths) if peers.scale.paired else _score_by_length(peers, lengths[0], credit)


def _longer_of_two(peers: Peers, a: Floats, b: Floats) -> Traits:
    where = peers.compared & (a != b)
    raters, rows, longer = peers.by_rater(where), np.flatnonzero(where), np.where(a > b, 0, 2)[where]
    checks, gaps = [], []
    for choice, label in (("the longer response", longer), ("the shorter response", 2 - longer)):
        own, theirs = peers.given[rows, label], peers.shares[rows, label]
        checks.append(_overuse(peers, raters, where, own, theirs, choice, 0.5))
        gaps.append(raters.mean(own - theirs))
    return Traits({"length_preference": gaps[0] - gaps[1]}, checks)


def _score_by_length(peers: Peers, length: Floats, credit: Floats) -> Traits:
    size = np.log1p(length)
    terms = peers.raters.slope_terms(_score_gap(peers, credit), size[peers.compared] / (size.std() or 1))
    slope = peers.raters.mean(terms)

    def reason(rater: int) -> str:
        side = "long" if slope[rater] > 0 else "short"
        return f"favours {side} responses, by {abs(slope[rater]):.1f} points a standard deviation more than others"

    return Traits({"length_preference": slope}, [RaterCheck(_p_of_scores(peers, terms, credit), 1, reason)])


def _score_gap(peers: Peers, credit: Floats) -> Floats:
    gap: Floats = (peers.given - peers.shares)[peers.compared] @ credit
    return gap


def _p_of_scores(peers: Peers, values: Floats, credit: Floats) -> Floats:
    unit = float(credit[peers.ratings.label].std()) or 1.0
    return p_of_means(
        peers.raters,
        values / unit,
        _MIN_SCORE_EFFECT,
        lambda mean, variance, rest: p_apart(mean, variance, rest, honest_limit(rest, 1.5)),
    )


def _overuse(
    peers: Peers, raters: GroupedRows, where: Bools, own: Floats, theirs: Floats, choice: str, weight: float
) -> RaterCheck:
    """Test each rater for making one choice far more often than others do on the same items.

    Only overuse is a reason: many honest raters never call a tie, or never use an end of the scale.
    """
    share, others = raters.mean(own), raters.mean(theirs)
    p, tested = np.full(len(share), np.nan), raters.sizes >= FEWEST_RATINGS
    if tested.sum() >= FEWEST_UNITS:
        gap = peers.levelled(own - theirs, where)
        trials, count = raters.sizes[tested], raters.total(own)[tested]
        expected = np.clip(count - raters.total(gap)[tested], 0, trials)
        binomial = np.sum((expected + 0.5) * (trials - expected + 0.5) / (trials + 1)) / trials.sum()
        dispersion = max(raters.noise(gap) / binomial, 0.5)
        base = log_odds(expected, trials)
        variance = dispersion * (1 / (count + 0.5) + 1 / (trials - count + 0.5))
        rest = spread(log_odds(count, trials) - base, variance, _MIN_RATER_EFFECT)
        rest = rest._replace(centre=rest.centre + base)
        p[tested] = p_count_above(count, trials, dispersion, rest, honest_limit(rest, _MAX_RATER_EFFECT))
        p[tested & (share - others < _SMALLEST_EXCESS)] = 1

    def reason(rater: int) -> str:
        count = f"{share[rater] * raters.sizes[rater]:,.0f} of {raters.sizes[rater]:,.0f}"
        return f"chose {choice} in {count} ratings, where others chose it {others[rater]:.0%} of the time"

    by_chance = special.bdtrc(raters.total(own) - 1, raters.sizes.astype(int), others)
    return RaterCheck(p, weight, reason, tested & (share >= _NEARLY_ALWAYS) & (by_chance < 0.01))
