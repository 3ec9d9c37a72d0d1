"""How far verdicts favour responses with some trait, beside how far each pool's labels do."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np

from harness.analyses.figure import Figure
from harness.analyses.keys import Metric
from harness.analyses.rater_terms import rater_term, to_mean_credit
from harness.analyses.selection.recheck_margins import recheck_margins
from harness.analyses.stability.probed import shift_span
from harness.analyses.study import Study
from harness.stats.arrays import Bools, Floats, Ints, one_hot
from harness.stats.statistic import SHARE, Statistic, combine
from harness.verdicts.by_item import Verdicts

NO_CREDIT = "nominal labels have no order, so none of them is a preference"


@dataclass(frozen=True)
class Trait:
    """A property that a response may have, such as being the longer, and the preference for it.

    On pairs, the preference is the share of wins that go to the response with the trait, so that a liking for ties does
    not count as fairness. On an ordinal scale, it is the mean rating with the trait minus that without.
    """

    study: Study
    sides: Ints
    """For each item, 1 or −1: on pairs, whether A or B alone has the trait; else whether the response has it or
    not. 0 leaves the item out."""
    if_undefined: str

    def of_judge(self, metric: Metric, verdicts: Verdicts) -> Figure:
        preference = self._preference(self._picked(verdicts), verdicts.scored)
        return Figure(metric, preference, **verdicts.key, if_undefined=self.if_undefined)

    def of_pools(self, metric: Metric, judge: str = "") -> Iterator[Figure]:
        """Yield each pool's preference, on all the items that the judges' sample stands for."""
        study, scored = self.study, self.study.sample.stratum >= 0
        for pool, rule in product(study.corpus.pools, study.main_rules):
            label_shares = study.aggregated_labels(pool, rule, (pool,))
            preference, linear = self._preference(label_shares, scored), self._linearised(label_shares, scored)
            yield self._figure(metric, preference, judge=judge, **self._against(pool, rule, *linear))

    def net(self, metric: Metric, verdicts: Verdicts) -> Iterator[Figure]:
        """The judge's preference minus each pool's, on the items that both labelled."""
        study = self.study
        for pool, rule in product(study.corpus.pools, study.main_rules):
            shared = (verdicts.scored & study.labelled(pool, rule, (pool,)))[:, None]
            picked, label_shares = (
                self._picked(verdicts) * shared,
                study.aggregated_labels(pool, rule, (pool,)) * shared,
            )
            net = self._preference(picked, verdicts.scored) - self._preference(label_shares, verdicts.scored)
            credit, weights = self._linearised(label_shares, verdicts.scored)
            against = self._against(pool, rule, -credit, weights)
            yield self._figure(metric, net, **verdicts.key, **against, family=f"{pool} {rule}")

    @property
    def _figure(self) -> Callable[..., Figure]:
        return partial(Figure, if_undefined=self.if_undefined)

    def _picked(self, verdicts: Verdicts) -> Floats:
        return one_hot(verdicts.label, len(self.study.scale.labels))

    @cached_property
    def _ratios(self) -> list[tuple[Floats, Floats]]:
        """The preference as one ratio, or a difference of two: what each label adds above and below, as items ×
        labels."""
        credit, sides = self.study.scale.credit, self.sides[:, None]
        assert credit is not None
        if self.study.scale.paired:
            toward = sides * (2 * credit - 1)
            return [((toward > 0) * 1.0, (toward != 0) * 1.0)]
        return [((sides == side) * credit, (sides == side) * np.ones_like(credit)) for side in (1, -1)]

    def _preference(self, shares: Floats, scored: Bools) -> Statistic:
        totals = [[np.einsum("il,il->i", shares, part) for part in ratio] for ratio in self._ratios]
        means = [self.study.weighted.ratio(above, below, scored, SHARE) for above, below in totals]
        return means[0] if len(means) == 1 else combine(np.subtract, *means, span=shift_span(self.study))

    def _against(self, pool: str, rule: str, credit: Floats, weights: Floats) -> dict[str, Any]:
        """The fields of a figure that moves as the weighted mean of what the pool's label earns."""
        raters = rater_term(self.study, {pool: to_mean_credit(self.study, pool, rule, credit, weights)})
        margins = recheck_margins(self.study, pool, rule, credit, weights)
        return {"pool": pool, "rule": rule, "raters": raters, "margins": margins}

    def _linearised(self, label_shares: Floats, scored: Bools) -> tuple[Floats, Floats]:
        """The preference's influence function, as items × labels, and the items' weights.

        A ratio moves as the mean of (numerator − ratio × denominator), over the mean denominator.
        """
        weights = self.study.weighted.weights(scored) * (label_shares.any(axis=1) & (self.sides != 0))
        mass, credit = label_shares * weights[:, None] / (weights.sum() or 1.0), np.zeros_like(label_shares)
        for sign, (above, below) in zip((1, -1), self._ratios, strict=False):
            size = float((mass * below).sum()) or 1.0
            credit += sign * (above - below * (mass * above).sum() / size) / size
        return credit, weights
