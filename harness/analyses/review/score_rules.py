"""Decisions from a judge's own scores: where to cut them, and the rule in words."""

import math

import numpy as np

from harness.analyses.review.decisions import decisions_of
from harness.analyses.study import Study
from harness.stats.arrays import MISSING, Bools, Floats, Ints, row_shares
from harness.stats.risk_control import rounded_down
from harness.stats.thresholds import fit_cuts
from harness.verdicts.by_item import Verdicts
from harness.verdicts.scores import rising_labels


def _rising_decisions(study: Study) -> Ints:
    """The decisions, from the one that low scores mean to the one that high scores mean."""
    decisions = decisions_of(study).of(rising_labels(study.scale, study.settings.primary.failure))
    return np.array(list(dict.fromkeys(decisions.tolist())))


def cuts_fitted_to(study: Study, scores: Floats, pool: str, weights: Floats) -> Floats:
    """The cuts between the decisions, fitted to the pool's labels with these weights. NaN without any label.

    Where the labels lack the highest or the lowest decision, its cut lies just beyond the scores.
    """
    shares = decisions_of(study).summed(row_shares(study.corpus.by_pool[pool].counts))[:, _rising_decisions(study)]
    masses = shares * weights[:, None]
    used = np.isfinite(scores) & masses.any(axis=1)
    lowest, highest = np.nanmin(scores), np.nanmax(scores)
    return fit_cuts(scores[used], masses[used]).clip(lowest, np.nextafter(highest, np.inf))


def decided_by(study: Study, scores: Floats, cuts: Floats) -> Ints:
    """Each item's decision under these cuts, or `MISSING`."""
    decision = _rising_decisions(study)[(scores[:, None] >= cuts).sum(axis=1)]
    return np.where(np.isnan(scores) | np.isnan(cuts).any(), MISSING, decision)


def rule_on_scores(study: Study, verdicts: Verdicts, decision: Ints, taken: Bools) -> str:
    """Word the ranges of scores that give the `taken` items their decisions, with scores as the judge writes them."""
    assert verdicts.scores is not None
    scores, rising = verdicts.scores, _rising_decisions(study).tolist()
    if verdicts.condition.reading.negate_scores:
        scores, rising = -scores, rising[::-1]
    clauses: list[str] = []
    for one in reversed(rising):
        if not len(own := scores[taken & (decision == one)]):
            continue
        low, high = _lower_end(float(own.min()), scores), -_lower_end(-float(own.max()), -scores)
        if one == rising[-1]:
            span = f"{low:.15g} or more"
        elif one == rising[0]:
            span = f"{high + 0.0:.15g} or less"
        else:
            span = f"{low:.15g}" if low == high else f"{low:.15g} to {high + 0.0:.15g}"
        clauses.append(f"{decisions_of(study).words[one]} at {'' if clauses else 'a score of '}{span}")
    return f"decide {', '.join(clauses)}"


def _lower_end(score: float, scores: Floats) -> float:
    """The score in few digits, rounded down without reaching any lower score."""
    return rounded_down(score, float(scores[scores < score].max(initial=-math.inf)))
