"""How many items, and which split share, would detect a lean?

No judge has run, so one is assumed. On some items it guesses by the labels' frequencies. On the others it gives
one pool's majority, and it picks the second pool just often enough to have the lean in question. The lean's
variance then follows in closed form.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from harness.analyses.claim_rules import LEANS
from harness.analyses.figure import Undefined
from harness.analyses.rater_terms import rater_term, to_mean_credit
from harness.analyses.study import Study, labelled_by_both
from harness.corpus.sample import REST, SPLIT, quotas
from harness.stats.arrays import Bools, Floats, row_shares

SIZES = (50, 100, 200, 300, 500, 750, 1000, 1500, 2500, 5000, 10000, 25000)
SPLIT_SHARES = (0.2, 0.4, 0.6, 0.8)
_LEAST_SPLIT = 5
# A judge that never guessed would side with one pool on every split item, which overstates the variance.
_GUESSING = 0.3
_ROUND_SIZES = [*range(50, 100), *(digits * 10**zeros for zeros in range(1, 5) for digits in range(10, 100))]


@dataclass(frozen=True)
class LeanPlan:
    """The power to detect a lean of this size, by the number of items and the share of split items among them."""

    lean: float
    pools: tuple[str, str]
    rule: str
    items: int
    """The number of items that a sample can be drawn from. A larger sample needs more labelling."""
    split: int
    table: pd.DataFrame
    """`items`, `split_share`, `split_items`, `power` (for these raters) and `rater_power` (for raters like these)."""
    rater_variance: float | Undefined
    significance_level: float
    """The significance level of the test."""

    @property
    def most_rater_power(self) -> float | None:
        """The power for raters like these that an unlimited number of items would give."""
        if isinstance(self.rater_variance, Undefined):
            return None
        return power_of(self.lean, self.rater_variance, self.significance_level)


class _Variance(NamedTuple):
    """The parts of the variance of a lean that is estimated from a stratified sample."""

    sizes: list[int]
    """The number of items in each stratum."""
    within: Floats
    """Each stratum's squared share of the corpus, times the variance of an item in it."""
    of_corpus: float
    """What is left however many are judged: chance in the strata's sizes, and covariance within clusters."""

    def of_sample(self, items: int, split_share: float) -> tuple[int, float]:
        """Return the split items drawn, and the lean's variance. A sample beyond the corpus's size is a larger corpus,
        judged whole.
        """
        growth = max(1.0, items / sum(self.sizes))
        drawn = np.array(quotas([*self.sizes, 0], items, split_share)[:2]) * growth
        return round(drawn[SPLIT]), float(self.within @ (1 / np.maximum(drawn, 1))) + self.of_corpus / growth


def plan_lean(
    study: Study, lean: float, power: float, significance_level: float = LEANS.significance_level
) -> LeanPlan | Undefined:
    """Compute the power to detect this lean between the first two pools, or say why it cannot be planned for."""
    if study.scale.measure == "correlation":
        return Undefined("on an ordinal scale, findings rest on correlations and not on the lean")
    pools, rule = study.corpus.pool_pairs[0], study.rule
    counted = labelled_by_both(study, pools, rule)
    sizes = [int((study.sample.stratum == stratum).sum()) for stratum in (SPLIT, REST)]
    if not counted.any():
        return Undefined(f"no item has a label from both {pools[0]} and {pools[1]}")
    if sizes[SPLIT] < _LEAST_SPLIT:
        return Undefined(f"the pools split on {sizes[SPLIT]} of the items, too few to plan from")
    first, second = (study.aggregated_labels(pool, rule, pools) for pool in pools)
    gain = (second - first) * counted[:, None]
    copies = [_copy_of(study, pool) for pool in pools]
    least, most = (float((copy * gain).sum() / counted.sum()) for copy in copies)
    if least == most or not least <= lean <= most:
        return Undefined(
            f"judges that copy {pools[0]} and {pools[1]} would have leans of {least:+.3f} and {most:+.3f}. "
            "Set `plan.lean` between them"
        )
    variance = _variance(study, _assumed_judge(copies, gain / counted.sum(), lean), gain, counted, sizes)
    of_raters = _of_raters(study, pools, copies, counted)
    table = _table(study, lean, power, significance_level, variance, of_raters)
    return LeanPlan(lean, pools, rule, sum(sizes), sizes[SPLIT], table, of_raters, significance_level)


def power_of(lean: float, variance: float, significance_level: float) -> float:
    """Return the power of a two-sided z-test of a lean whose estimate has this variance."""
    critical = special.ndtri(1 - significance_level / 2)
    shift = abs(lean) / variance**0.5 if variance else np.inf
    return float(special.ndtr(shift - critical) + special.ndtr(-shift - critical))


def _copy_of(study: Study, pool: str) -> Floats:
    """Items × labels: the pool's majority where it has one, or else an even chance among those that lead."""
    label_shares = study.aggregated_labels(pool, study.majority)
    label_shares = np.where(label_shares.any(axis=1, keepdims=True), label_shares, study.corpus.by_pool[pool].counts)
    return row_shares((label_shares == label_shares.max(axis=1, keepdims=True)) * 1.0)


def _assumed_judge(copies: list[Floats], gain: Floats, lean: float) -> Floats:
    """Items × labels: each verdict's probability. It guesses less where guessing would put the lean out of reach."""
    guess = row_shares((copies[0] + copies[1]).sum(axis=0))
    least, most, by_chance = (float((verdicts * gain).sum()) for verdicts in (*copies, guess))
    farthest = most if lean > by_chance else least
    guessing = min(_GUESSING, (farthest - lean) / (farthest - by_chance)) if farthest != by_chance else _GUESSING
    second = np.clip(((lean - guessing * by_chance) / (1 - guessing) - least) / (most - least), 0, 1)
    judge: Floats = guessing * guess + (1 - guessing) * ((1 - second) * copies[0] + second * copies[1])
    return judge


def _variance(study: Study, judge: Floats, gain: Floats, counted: Bools, sizes: list[int]) -> _Variance:
    """`judge` is the probability of each verdict on each item, and `gain` what it adds to the lean."""
    inside, total = np.isin(study.sample.stratum, (SPLIT, REST)), sum(sizes)
    stratum, shares = study.sample.stratum[inside], np.array(sizes) / total
    centred = (gain - (judge * gain).sum() / counted.sum()) * counted[:, None] * total / counted.sum()
    expected, squared = ((judge * centred**power).sum(axis=1)[inside] for power in (1, 2))
    mean, mean_square = (np.bincount(stratum, column, 2) / np.maximum(sizes, 1) for column in (expected, squared))
    by_cluster = np.bincount(study.corpus.clusters[inside], expected)
    covariance = max(0.0, float(by_cluster @ by_cluster - expected @ expected)) / total**2
    return _Variance(sizes, shares**2 * (mean_square - mean**2).clip(0), float(shares @ mean**2) / total + covariance)


def _of_raters(study: Study, pools: tuple[str, str], copies: list[Floats], counted: Bools) -> float | Undefined:
    """Estimate the variance from rater effects. Each pool's raters are scored against the other pool's labels, not
    their own.
    """
    against = zip(pools, copies[::-1], strict=True)
    parts = {pool: to_mean_credit(study, pool, study.rule, other, counted * 1.0) for pool, other in against}
    term = rater_term(study, parts)
    return term if isinstance(term, Undefined) else term.variance


def _table(
    study: Study,
    lean: float,
    power: float,
    significance_level: float,
    variance: _Variance,
    of_raters: float | Undefined,
) -> pd.DataFrame:
    """Tabulate power at the usual sizes, the config's, and the smallest round ones that reach the wanted power."""
    sample, added = study.settings.sample, np.nan if isinstance(of_raters, Undefined) else of_raters
    shares = sorted({*SPLIT_SHARES, sample.split_share})

    def smallest(extra: float) -> int:
        least = ((items, min(variance.of_sample(items, share)[1] for share in shares)) for items in _ROUND_SIZES)
        return next(
            (items for items, of_items in least if power_of(lean, of_items + extra, significance_level) >= power),
            SIZES[0],
        )

    rows = []
    for items in sorted({*SIZES, sum(variance.sizes), sample.items or SIZES[0], smallest(0), smallest(added)}):
        for share in shares:
            split, of_items = variance.of_sample(items, share)
            rows.append(
                (
                    items,
                    share,
                    split,
                    power_of(lean, of_items, significance_level),
                    power_of(lean, of_items + added, significance_level),
                )
            )
    return pd.DataFrame(rows, columns=["items", "split_share", "split_items", "power", "rater_power"]).round(4)
