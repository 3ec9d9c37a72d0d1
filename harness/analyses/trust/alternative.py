"""Could a judge stand in for one of the pool's raters? This applies the alternative-annotator test."""

from enum import StrEnum
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import special

from harness.analyses.figure import Figure, Measured, Outputs, Undefined
from harness.analyses.keys import Metric
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.agreement_coefficients import alpha, coincidences
from harness.stats.alternative import Contests, clustered_means
from harness.stats.arrays import MISSING, Floats, Ints
from harness.stats.statistic import Interval, Statistic
from harness.verdicts.by_item import Verdicts

ALT_WINNING_RATE = Metric("alt_winning_rate", "share", better="higher").means(
    "The alternative-annotator test: the share of the pool's raters whom the judge is shown to trail by less than "
    "`primary.allowance`, at matching the other raters. 0.5 passes, and `n` counts the raters. The variant `clustered` "
    "allows for clusters of items, and `constant` is the rate of the best constant answer. On pairs, "
    "`single_call` takes one order for each item."
)
ALT_ADVANTAGE = Metric("alt_advantage", "share", better="higher").means(
    "The chance that the judge matches the other raters at least as well as one rater does. The variant `constant` is "
    "that of the best constant answer, and `over_constant` the difference."
)
FEWEST_ITEMS, LEAST_ALPHA, PASS_MARK = 30, 0.4, 0.5


class StandInObstacle(StrEnum):
    """Why a judge is not shown to stand in for a rater."""

    NONE = ""
    ONE_RATING = "one_rating"
    FEW_SHARED = "few_shared_items"
    UNRELIABLE = "unreliable_pool"
    TRAILS = "trails_raters"
    UNPROVEN = "unproven"
    CONSTANT = "constant_as_good"


_UNTESTED = {
    StandInObstacle.ONE_RATING: "no item has two raters from this pool",
    StandInObstacle.FEW_SHARED: f"no rater shares {FEWEST_ITEMS} judged items with another",
}


class AlternativeTestResult(NamedTuple):
    """The test's figures, and the first obstacle to standing in. With no obstacle, the judge passes."""

    figures: list[Figure]
    bar: StandInObstacle


def analyse(study: Study) -> Outputs:
    for verdicts, pool in product(study.unprobed, study.corpus.pools):
        yield from alternative_test(study, verdicts, pool).figures


@memoised
def alternative_test(study: Study, verdicts: Verdicts, pool: str) -> AlternativeTestResult:
    """Run the test, and check too that the pool is reliable and that the judge beats a constant answer.

    It takes the labels as first given, since those are the work that the judge would take over.
    """
    study = study.as_first_labelled(pool)
    figure, ratings = partial(Figure, **verdicts.key, pool=pool), study.corpus.by_pool[pool]
    item, contests = _contests(study, verdicts, pool)
    if not len(item):
        bar = StandInObstacle.FEW_SHARED if ratings.others.any() else StandInObstacle.ONE_RATING
        return AlternativeTestResult(
            [figure(metric, Undefined(_UNTESTED[bar])) for metric in (ALT_WINNING_RATE, ALT_ADVANTAGE)], bar
        )
    if not ratings.raters:
        figure = partial(figure, note="without rater ids, all count as one typical rater")
    label, constant, cluster = verdicts.label[item], contests.best_constant(), study.corpus.clusters[item]
    raters, allowance = int(contests.rater.max()) + 1, study.settings.primary.allowance
    rates = {
        "": contests.winning_rate(label, allowance, item),
        "clustered": contests.winning_rate(label, allowance, cluster),
        "constant": contests.winning_rate(constant, allowance, item),
    }
    if study.scale.paired and not verdicts.one_order:
        # Items take the two orders in turn.
        one_call = verdicts.labels[0, item % 2, item]
        rates["single_call"] = contests.winning_rate(one_call, allowance, cluster)
    wins = {"": contests.wins(label)[0], "constant": contests.wins(constant)[0]}
    by_item = partial(np.bincount, item, minlength=len(study.corpus))
    # The estimator weighs each item itself. Scaled so, an item counts as about one.
    part = contests.shares / study.weighted.weights(verdicts.scored)[item]
    part /= by_item(part).max()
    lead = _mean(wins[""] - wins["constant"], contests.shares / raters, item, cluster)
    advantages: dict[str, Statistic | Measured] = {
        of: study.weighted.ratio(by_item(part * won), by_item(part), verdicts.scored) for of, won in wins.items()
    }
    figures = [
        *(figure(ALT_WINNING_RATE, Measured(rate, raters), variant=variant) for variant, rate in rates.items()),
        *(figure(ALT_ADVANTAGE, value, variant=of) for of, value in (advantages | {"over_constant": lead}).items()),
    ]
    bars = {
        StandInObstacle.TRAILS: np.mean(contests.trails(label) < allowance) < PASS_MARK,
        StandInObstacle.UNPROVEN: min(rate for variant, rate in rates.items() if variant != "constant") < PASS_MARK,
        StandInObstacle.UNRELIABLE: not _reliability(study, pool) >= LEAST_ALPHA,
        StandInObstacle.CONSTANT: not (isinstance(lead.interval, Interval) and lead.interval.low > 0),
    }
    return AlternativeTestResult(figures, next((bar for bar, holds in bars.items() if holds), StandInObstacle.NONE))


def _contests(study: Study, verdicts: Verdicts, pool: str) -> tuple[Ints, Contests]:
    """Return the item of each leave-one-out contest, and the contests.

    A rater who rated an item twice has one contest, at the mean of the two losses.

    Without rater ids, each rating has a contest, and all count as those of one typical rater.
    """
    ratings, weights = study.corpus.by_pool[pool], study.weighted.weights(verdicts.scored)
    distance = 1 - np.eye(len(study.scale.labels))
    if study.scale.kind == "ordinal" and (credit := study.scale.credit) is not None:
        distance = np.subtract.outer(credit, credit) ** 2
    who = ratings.rater if ratings.raters else np.arange(len(ratings.item))
    used = np.flatnonzero((who != MISSING) & (weights[ratings.item] > 0) & ratings.others.any(axis=1))
    ballots = who[used].astype(np.int64) * len(weights) + ratings.item[used]
    _, first, ballot = np.unique(ballots, return_index=True, return_inverse=True)
    losses = ratings.others[used] @ distance
    own = np.bincount(ballot, losses[np.arange(len(used)), ratings.label[used]]) / np.bincount(ballot)
    rater, item = np.maximum(ratings.rater[used[first]], 0), ratings.item[used[first]]
    kept = np.minimum(np.bincount(rater), len(np.unique(item)))[rater] >= FEWEST_ITEMS
    numbers, item = np.unique(rater[kept], return_inverse=True)[1], item[kept]
    weight = weights[item] / (1 if ratings.raters else ratings.per_item[item])
    return item, Contests(numbers, weight, losses[first[kept]], own[kept])


def _mean(values: Floats, shares: Floats, item: Ints, cluster: Ints) -> Measured:
    (mean,), (error,), (degrees_of_freedom,) = clustered_means(values, shares, np.zeros(len(item), dtype=int), cluster)
    half_width = float(special.stdtrit(degrees_of_freedom, 0.975) * error)
    interval = Interval(mean - half_width, mean + half_width) if degrees_of_freedom else None
    return Measured(float(mean), len(np.unique(item)), interval, int(degrees_of_freedom) + 1)


@memoised
def _reliability(study: Study, pool: str) -> float:
    """Return the pool's Krippendorff's alpha. The noisier the raters are, the easier one of them is to beat."""
    totals = coincidences(study.corpus.by_pool[pool].counts).sum(axis=0)
    return float(alpha(totals, study.scale.kind == "ordinal"))
