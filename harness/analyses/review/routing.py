"""If people reviewed the verdicts most likely to be wrong, how fast would agreement rise?"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harness.analyses.figure import Caveat, Figure, Outputs, Table
from harness.analyses.keys import Metric, TableKind
from harness.analyses.raters.flags import Reasons
from harness.analyses.review.confidence import confidence_of, confidence_sources, differing, share_surer
from harness.analyses.rows import Margins
from harness.analyses.selection.recheck_margins import recheck_margins
from harness.analyses.study import Study, matches
from harness.memo import memoised
from harness.messages import public
from harness.spelling import name_key
from harness.stats.arrays import Bools, Floats, Ints, one_hot
from harness.stats.logistic import out_of_fold
from harness.stats.statistic import SIGNED, Statistic, percentile_interval
from harness.verdicts.by_item import Verdicts

REVIEW_GAIN = Metric("review_gain", "points", better="higher").means(
    "Agreement with the pool when people review the 20% of items on which the judge is likeliest to be wrong, minus "
    "that when they review a random 20%; cross-validated by cluster. The variant `with_other_pools` also routes by the "
    "other pools' ratings."
)
REVIEW_CURVE = TableKind("review_curve", "Agreement as more items go to people.")
HEADLINE_SHARE = 0.2
_SHARES = (0.0, 0.05, 0.1, HEADLINE_SHARE, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)
_FOLDS = 5
_FEWEST_ITEMS = 50
_FEWEST_CLUSTERS = 10


def reviewed_judges(study: Study) -> dict[str, Verdicts]:
    """Return the primary verdicts of the judges to review. A baseline counts only where there is no other judge."""
    baselines = study.manifest.baselines
    return {judge: verdicts for judge, verdicts in study.primary.items() if judge not in baselines} or study.primary


@memoised
def uncertainty_signals(study: Study, judge: str) -> dict[str, Floats]:
    """Return the signs that a verdict may be wrong, each from 0 to 1 for every item, keyed by a description."""
    verdicts = study.primary[judge]
    formats = [other.label for other in study.formats[judge] if other is not verdicts]
    judges = [other.label for other in reviewed_judges(study).values() if other is not verdicts]
    signs = {source.sign: source.doubt for source in reversed(confidence_sources(study, judge))}
    signs["changes with the format"] = differing(verdicts.label, formats)
    signs["differs from other judges"] = differing(verdicts.label, judges)
    return {words: values * verdicts.scored for words, values in signs.items()}


def firmness(verdicts: Verdicts) -> Floats:
    """Items × features: the verdict itself and, on pairs, whether it was "clearly better"."""
    picked = one_hot(verdicts.label, len(verdicts.scale.labels))
    if not verdicts.scale.paired:
        return picked
    return np.column_stack([picked, np.isin(verdicts.codes[0], (0, verdicts.scale.codes - 1)).mean(axis=0)])


class Risk(NamedTuple):
    """The cross-validated risk that a judge is wrong. Each array has an entry for every item."""

    probability: Floats
    """The probability that the verdict is not the pool's label, from a model that saw no label of the item's cluster.
    """
    fold: Ints
    wrong: Floats
    known: Bools
    """The items with a verdict and a label."""


def review_pool(study: Study) -> str:
    """Return the pool whose labels a review would give: the configured one, or else the graded pool."""
    pools, named = study.corpus.pools, study.settings.people.review_pool
    return {name_key(pool): pool for pool in pools}.get(name_key(named or ""), study.graded_pool)


def analyse(study: Study) -> Outputs:
    if not study.primary:
        yield Caveat(public("There is no review curve: it needs a judge's verdicts."))
    pool, points = review_pool(study), []
    for judge, verdicts in reviewed_judges(study).items():
        key: dict[str, Any] = {**verdicts.key, "pool": pool, "rule": study.majority}
        for variant in ("", "with_other_pools")[: len(study.corpus.pools)]:
            risk = estimate_risk(study, judge, bool(variant))
            if risk is None:
                needed = f"{_FEWEST_ITEMS} items in {_FEWEST_CLUSTERS} clusters with a verdict and a label from {pool}"
                yield Caveat(public(f"There is no review curve for {judge}: it needs {needed}."))
                continue
            for row, gain in _curve(study, risk, verdicts.scored):
                margins = _margins(study, risk, verdicts, row["share"])
                points.append(({**key, "variant": variant, **row}, gain, margins))
                if row["share"] == HEADLINE_SHARE:
                    yield Figure(REVIEW_GAIN, gain, **key, variant=variant, margins=margins, family=f"review {variant}")
    if points:
        rows = [row | _band(row, gain, own) | {"signs": _signs(study, row["judge"])} for row, gain, own in points]
        yield Table(REVIEW_CURVE, pd.DataFrame(rows))


def _signs(study: Study, judge: str) -> Reasons:
    """Return the uncertainty signals that the judge ever shows, and so that the routing can use."""
    return Reasons(words for words, values in uncertainty_signals(study, judge).items() if values.any())


@memoised
def estimate_risk(study: Study, judge: str, with_other_pools: bool) -> Risk | None:
    """Predict wrong verdicts by cross-validated logistic regression, or return None with too little to learn from."""
    verdicts, pool, clusters = study.primary[judge], review_pool(study), study.corpus.clusters
    known = verdicts.scored & study.labelled(pool, study.majority)
    if known.sum() < _FEWEST_ITEMS or len(np.unique(clusters[known])) < _FEWEST_CLUSTERS:
        return None
    features = [firmness(verdicts), *uncertainty_signals(study, judge).values()]
    if confidence := confidence_of(study, judge):
        features.append(share_surer(confidence.values))
    for other in study.corpus.pools if with_other_pools else ():
        if other != pool:
            shares = study.aggregated_labels(other, "per_rater")
            features += [shares.sum(axis=1), matches(study, verdicts.label, other, "per_rater"), shares.max(axis=1)]
    fold, wrong = folds(study, verdicts.scored), 1 - matches(study, verdicts.label, pool, study.majority)
    weights = study.weighted.weights(verdicts.scored) * known
    if len(np.unique(fold[known])) < 2:
        return None
    return Risk(out_of_fold(np.column_stack(features).astype(float), wrong, weights, fold), fold, wrong, known)


def folds(study: Study, scored: Bools) -> Ints:
    """Assign the clusters to folds in turn, the judged ones first, so that each fold has its part of those."""
    clusters = study.corpus.clusters
    unjudged = np.bincount(clusters, scored) == 0
    order = np.lexsort((study.generator("review folds").random(len(unjudged)), unjudged))
    fold: Ints = (np.argsort(order) % _FOLDS)[clusters]
    return fold


def routed_shares(risk: Risk, weights: Floats, share: float) -> Floats:
    """How much of each item goes to people: the riskiest `share` of each fold's weight, with equal risks alike.

    An item is ranked within its own fold, since the other folds' models were fitted to its label.
    """
    routed = np.zeros(len(weights))
    for fold in range(_FOLDS):
        items = np.flatnonzero((risk.fold == fold) & (weights > 0))
        level = np.unique(-risk.probability[items].round(12), return_inverse=True)[1]
        mass = np.bincount(level, weights[items])
        routed[items] = np.clip((share * mass.sum() - (mass.cumsum() - mass)) / mass, 0, 1)[level]
    return routed


def _curve(study: Study, risk: Risk, scored: Bools) -> Iterator[tuple[dict[str, float], Statistic]]:
    """Yield agreement at each share of items reviewed, and its gain over random review. A reviewed item always
    agrees."""
    weights = study.weighted.weights(scored) * risk.known
    missed = float(np.average(risk.wrong, weights=weights))
    for share in _SHARES:
        beyond_random = (routed_shares(risk, weights, share) - share) * (risk.wrong - missed)
        gain = study.weighted.mean(beyond_random.round(12), scored, risk.known, SIGNED)
        random = 1 - missed * (1 - share)
        yield {"share": share, "agreement": random + gain.estimate, "random": random, "gain": gain.estimate}, gain


def _margins(study: Study, risk: Risk, verdicts: Verdicts, share: float) -> Margins | None:
    """The gain's margins after a re-check, with the routing held as it is."""
    if not study.selections[review_pool(study)].second_phase:
        return None
    weights = study.weighted.weights(verdicts.scored) * risk.known
    beyond_random = routed_shares(risk, weights, share) - share
    wrong = 1 - one_hot(verdicts.label, len(study.scale.labels)) - np.average(risk.wrong, weights=weights)
    return recheck_margins(study, review_pool(study), study.majority, beyond_random[:, None] * wrong, weights)


def _band(row: dict[str, Any], gain: Statistic, margins: Margins | None) -> dict[str, float]:
    interval = percentile_interval(gain, gain.draws()) if 0 < row["share"] < 1 else None
    if interval and margins:
        interval = margins.around(interval, gain.estimate, SIGNED)
    low, high = interval or (0.0, 0.0)
    return {"gain_low": low, "gain_high": high, "items": gain.n}
