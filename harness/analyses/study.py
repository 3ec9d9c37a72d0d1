"""What every analysis is given: the corpus, the verdicts, and estimators that share one set of weights."""

import zlib
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from harness.analyses.keys import Pair
from harness.analyses.selection.decide import escalated, select_for_each_pool, why_not_comparable
from harness.analyses.selection.graded_periods import NO_LABELS_SINCE, NO_VERDICTS_SINCE, in_periods
from harness.analyses.selection.selection import Selection, Withheld, Withholding
from harness.corpus import rules
from harness.corpus.corpus import INCLUSION_PROBABILITY, Corpus
from harness.corpus.sample import Role
from harness.memo import memoised
from harness.stats.arrays import MISSING, Bools, Floats, Ints, Numbers
from harness.stats.estimator import Estimator, PostStrata
from harness.stats.statistic import Interval
from harness.stats.weights import ClusterWeights
from harness.store.folder import Snapshot
from harness.verdicts.by_item import Verdicts, gather

_NO_TRIALS = pd.DataFrame()


class Study:
    """The input of every analysis: a run's corpus, sample and verdicts, with its estimators.

    Every per-item array follows `corpus`. A new study has all of a run's items; most analyses get its `rated` subset.
    """

    def __init__(self, snapshot: Snapshot, verdicts: pd.DataFrame) -> None:
        self.manifest, self.corpus, self.sample = snapshot.manifest, snapshot.corpus, snapshot.sample
        self.settings, self.scale = snapshot.manifest.settings, snapshot.corpus.scale
        self.verdict_rows = verdicts
        self.population = self
        """The study of all items, of which this one is a subset."""
        self.with_all_periods = self
        """This study with the verdicts that `rated` leaves out because they come before the graded periods."""
        self.graded_selections: dict[str, Selection] = {}
        """Where periods are left out, each pool's selection as it holds for the rest."""
        self.post_strata: PostStrata | None = None
        self.pairs = [Pair(*pools) for pools in self.corpus.pool_pairs]
        self.memo: dict[Hashable, Any] = {}

    def subset(
        self,
        *,
        items: Bools | None = None,
        ratings: Bools | None = None,
        verdicts: Verdicts | None = None,
        strata: Ints | None = None,
    ) -> "Study":
        """The study of some of the items, of some of the ratings, or of one judge's verdicts under one condition.

        `ratings` follows the rows of `corpus.ratings`, and leaves only the primary conditions and the main rules.
        `strata` replace the sample's, and leave out the items where they are `MISSING`. A subset with the same items
        shares this study's bootstrap weights, so their figures can be subtracted.
        """
        corpus, sample, rows = self.corpus, self.sample, self.verdict_rows
        if strata is not None:
            sample = replace(sample, stratum=strata)
        if ratings is not None:
            corpus = corpus.with_ratings(ratings)
        if items is not None:
            rows = rows[items[corpus.positions(rows["item"])]].reset_index(drop=True) if len(rows) else rows
            corpus, sample = corpus.with_items(items), sample.subset(items)
        part = Study(Snapshot(self.manifest, corpus, sample, _NO_TRIALS), rows)
        part.population, part.graded_selections = self.population, self.graded_selections
        if items is not None:
            return part
        part.weights, part.post_strata = self.weights, self.post_strata
        part.plain, part.representative = self.plain, self.representative
        if strata is None:
            part.weighted = self.weighted
        part.verdicts = self.verdicts if verdicts is None else [verdicts]
        if ratings is not None:
            part.rules, part.verdicts = self.main_rules, list(part.primary.values())
        elif strata is None:
            part.memo = self.memo
        return part

    def with_verdicts(self, verdicts: list[Verdicts]) -> "Study":
        """The study with other verdicts. It has the same bootstrap weights, and none of this one's memoised results."""
        part = self.subset(strata=self.sample.stratum)
        part.verdicts = verdicts
        return part

    @memoised
    def as_first_labelled(self, pool: str) -> "Study":
        """The study with the labels and the weights that this pool had before any re-check, for comparing its raters.

        A re-check corrects one rater at a time, so on the settled labels they seem to split where they share an error.
        """
        if not (second_phase := self.selections[pool].second_phase):
            return self
        from harness.analyses.selection.rechecked import with_first_labels

        weight = second_phase.first_weight[self.population.corpus.positions(self.corpus.items["item"])]
        sample = replace(self.sample, weight=self._normalised(weight, pool))
        first = Study(Snapshot(self.manifest, with_first_labels(self.corpus), sample, _NO_TRIALS), self.verdict_rows)
        first.population, first.weights, first.post_strata = self.population, self.weights, self.post_strata
        return first

    @cached_property
    def rated(self) -> "Study":
        """The items that people rated, weighted by how the graded pool's were chosen.

        Items from before the first graded period are outside the judges' sample.
        """
        return self._weighted_as(self.graded_pool) if self.corpus.pools else self

    @cached_property
    def unrated(self) -> "Study":
        """The items that nobody rated, as a study with no pools.

        It leaves out a judge whose scores have no threshold yet, since that has neither given nor lost a verdict.
        """
        part = self.subset(items=self.sample.role == Role.UNRATED)
        part.corpus = Corpus(replace(part.corpus.metadata, pools=()), part.corpus.items, part.corpus.ratings)
        part.pairs = []
        rows = part.verdict_rows
        waiting = rows.loc[rows["cause"] == "no_threshold", "judge"].unique()
        part.verdict_rows = rows[~rows["judge"].isin(waiting)].reset_index(drop=True)
        return part

    def weighted_for(self, pool: str) -> "Study":
        """The rated items with this pool's weights: `rated` itself, unless the pool's items were chosen otherwise."""
        return self.population._for_pool(pool)

    @memoised
    def _for_pool(self, pool: str) -> "Study":
        own, items = self.selections[pool], self.corpus.by_pool[pool].rated
        if pool == self.graded_pool or not items.any():
            return self.rated
        weights = self._weights_of(pool)[items], self._weights_of(self.graded_pool)[items]
        alike = np.allclose(weights[0] * weights[1].sum(), weights[1] * weights[0].sum()) and weights[1].any()
        return self.rated if alike and not (own.post_strata or self.rated.post_strata) else self._weighted_as(pool)

    def _weights_of(self, pool: str) -> Floats:
        return self._normalised(self.selections[pool].weight, pool)

    def _normalised(self, weight: Floats, pool: str) -> Floats:
        """Return item weights with a mean of 1 over the pool's items. Those that only other pools rated weigh 1."""
        items = self.corpus.by_pool[pool].rated
        if not weight[items].any() or not np.ptp(weight[items]):
            return np.ones(len(weight))
        return np.where(items, weight / weight[items].mean(), 1)

    def _weighted_as(self, pool: str) -> "Study":
        rated, weight = self.sample.role == Role.RATED, self._weights_of(pool)
        post_strata = self.selections[pool].post_strata
        if rated.all() and (weight == 1).all() and INCLUSION_PROBABILITY not in self.corpus.ratings:
            return self._in_graded_periods(self, rated)
        part = self.subset(items=rated)
        part.sample = replace(part.sample, weight=weight[rated])
        part.post_strata = post_strata and PostStrata(post_strata.group[rated], post_strata.factors)
        return self._in_graded_periods(part, rated)

    def _in_graded_periods(self, part: "Study", items: Bools) -> "Study":
        """Take the periods on which judges are not measured out of the sample of `part`, which has these items."""
        if self.settings.group_column is None or self.verdict_rows.empty:
            return part
        from harness.analyses.periods.monitoring import in_graded_periods

        if (graded := in_graded_periods(self)).all():
            return part
        kept, sample, rows = graded[items], part.sample, part.verdict_rows
        selections = {pool: in_periods(self, one, graded) for pool, one in self.selections.items()}
        if (of_kept := kept[part.corpus.positions(rows["item"])]).any():
            stratum = np.where(kept, sample.stratum, MISSING)
            sample = replace(sample, stratum=stratum, drawn=sample.drawn & kept, subsample=sample.subsample & kept)
            rows = rows[of_kept].reset_index(drop=True)
        else:
            # A study with no verdicts would have no judges, of which to say why they have no figures.
            why = NO_VERDICTS_SINCE if kept.any() else NO_LABELS_SINCE
            selections = {pool: replace(one, withholding=why, warnings=()) for pool, one in selections.items()}
        since = Study(Snapshot(self.manifest, part.corpus, sample, _NO_TRIALS), rows)
        since.population, since.with_all_periods, since.post_strata = self, part, part.post_strata
        since.graded_selections = selections
        return since

    @cached_property
    def weights(self) -> ClusterWeights:
        return ClusterWeights(self.corpus.clusters, self.settings.bootstrap.replicates, self.settings.bootstrap.seed)

    @cached_property
    def weighted(self) -> Estimator:
        """The estimator for figures about judges. It weights the judged items up to the rated, and those to all."""
        return Estimator(self.weights, self.sample.stratum, self.sample.weight, self.post_strata)

    @cached_property
    def representative(self) -> Estimator:
        """The estimator for figures about people that should describe all items, such as the share of a label."""
        if self.post_strata is None and (self.sample.weight == 1).all():
            return self.plain
        return Estimator(self.weights, np.zeros(len(self.corpus), dtype=int), self.sample.weight, self.post_strata)

    @cached_property
    def plain(self) -> Estimator:
        """The unweighted estimator, for figures about the rated items as they were drawn."""
        return Estimator(self.weights, np.zeros(len(self.corpus), dtype=int))

    @cached_property
    def selections(self) -> dict[str, Selection]:
        """How each pool's items were chosen. Their arrays follow the `population`."""
        if self.population is not self:
            return self.graded_selections or self.population.selections
        return select_for_each_pool(self)

    @cached_property
    def disputed(self) -> dict[Pair, str]:
        """The pairs of pools that share mostly items on which one of them split, with the reason in words."""
        found = {frozenset(one[:2]): why_not_comparable(one).reason for one in escalated(self.population)}
        return {pair: found[frozenset(pair)] for pair in self.pairs if frozenset(pair) in found}

    @cached_property
    def graded_pool(self) -> str:
        """The pool against which judges are graded and chosen: the primary one, unless it was only sent the items
        that another pool or the review queue found hard, which would make a good judge look worse."""
        if not self.corpus.pools:
            return ""
        pool = self.settings.primary.pool_among(self.corpus.pools)
        selection = self.selections[pool]
        if selection.withholding.what is Withheld.NOTHING:
            return pool
        instead = [one.first for one in escalated(self.population) if one.second == pool]
        if selection.draws.only_reviewed:
            instead += [other for other, its in self.selections.items() if its.draws.rated.any()]
        return instead[0] if instead else pool

    def withheld(self, judge: str, pool: str) -> Withholding:
        """Which figures of this judge against this pool cannot be given, and why."""
        return self.selections[pool].withheld(judge)

    @cached_property
    def rules(self) -> tuple[str, ...]:
        return rules.rules_for(self.corpus)

    @cached_property
    def rule(self) -> str:
        """The aggregation rule of the headline figures.

        The default is `per_rater`, since a majority removes noise only from a pool with several ratings an item, and so
        invents a lean.
        """
        return self.settings.primary.rule or "per_rater"

    @cached_property
    def majority(self) -> str:
        """The majority rule for figures that need one label for each item."""
        return rules.majority_rule(self.corpus, self.rule)

    @cached_property
    def main_rules(self) -> tuple[str, ...]:
        return rules.main_rules(self.corpus, self.rule)

    @cached_property
    def verdicts(self) -> list[Verdicts]:
        """The verdicts of every judge under every condition that ran, probed ones included, in config order."""
        if self.verdict_rows.empty:
            return []
        groups = self.verdict_rows.groupby(["judge", "condition"], sort=False).indices
        return [
            gather(judge.name, condition, self.verdict_rows.iloc[groups[judge.name, condition.name]], self.corpus)
            for judge in self.manifest.judges
            for condition in judge.conditions
            if (judge.name, condition.name) in groups
        ]

    @cached_property
    def unprobed(self) -> list[Verdicts]:
        return [verdicts for verdicts in self.verdicts if not verdicts.condition.base]

    @cached_property
    def formats(self) -> dict[str, list[Verdicts]]:
        """`unprobed`, by judge."""
        formats: dict[str, list[Verdicts]] = {}
        for verdicts in self.unprobed:
            formats.setdefault(verdicts.judge, []).append(verdicts)
        return formats

    @cached_property
    def primary(self) -> dict[str, Verdicts]:
        """Each judge's headline verdicts: under the primary condition if it ran that, or else under its first."""
        wanted = self.settings.primary.condition
        return {
            judge: next((verdicts for verdicts in formats if verdicts.condition.name == wanted), formats[0])
            for judge, formats in self.formats.items()
        }

    def rules_of(self, verdicts: Verdicts) -> tuple[str, ...]:
        """Return the rules under which these verdicts are scored.

        None applies where one response was shown twice, since such a verdict says nothing about the item.
        """
        if verdicts.condition.identical:
            return ()
        return self.main_rules if verdicts.condition.base else self.rules

    def aggregated_labels(self, pool: str, rule: str, compared_pools: Sequence[str] = ()) -> Floats:
        """Items × labels, as `corpus.rules.aggregated_labels` gives them."""
        return self._pool_labels(pool, rule, compared_pools)[0]

    def labelled(self, pool: str, rule: str, compared_pools: Sequence[str] = ()) -> Bools:
        """Return the items on which the pool has a label under this rule."""
        return self._pool_labels(pool, rule, compared_pools)[1]

    def _pool_labels(self, pool: str, rule: str, compared_pools: Sequence[str]) -> tuple[Floats, Bools]:
        return _pool_labels(self, pool, rule, tuple(compared_pools) if rule == "unanimous" else ())

    def generator(self, purpose: str) -> np.random.Generator:
        """Return a generator seeded by the run and the purpose, so that no analysis moves another's random numbers."""
        return np.random.default_rng([self.settings.bootstrap.seed, zlib.crc32(purpose.encode())])


@memoised
def _pool_labels(study: Study, pool: str, rule: str, compared_pools: Sequence[str]) -> tuple[Floats, Bools]:
    label_shares = rules.aggregated_labels(study.corpus, pool, rule, compared_pools)
    return label_shares, np.asarray(label_shares.any(axis=1))


def matches(study: Study, label: Ints, pool: str, rule: str) -> Floats:
    """Return each item's agreement of `label` with the pool: 1 or 0, or under `per_rater` the share of its ratings.

    It means something only where the item has a verdict and `study.labelled` holds.
    """
    found: Floats = study.aggregated_labels(pool, rule, (pool,))[np.arange(len(label)), label]
    return found


def worst_case(study: Study, verdicts: Verdicts, earns: Floats, counts: Numbers) -> Interval | None:
    """Return the lowest and highest Σ earns / Σ counts over all the verdicts that the lost items could have had.

    `earns` is items × labels. The result is None if no lost item adds to `counts`.
    """
    weights = study.weighted.weights(verdicts.scored | verdicts.lost)
    if not weights @ (counts * verdicts.lost) > 0:
        return None
    own = earns[np.arange(len(earns)), verdicts.label]
    low, high = (
        np.where(verdicts.lost, end, own) @ weights / (counts @ weights) for end in (earns.min(1), earns.max(1))
    )
    return Interval(float(low), float(high))


def labelled_by_both(study: Study, pools: tuple[str, str], rule: str) -> Bools:
    return study.labelled(pools[0], rule, pools) & study.labelled(pools[1], rule, pools)
