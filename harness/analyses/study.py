"""What every analysis is given: the corpus, the verdicts, and estimators that share one set of weights."""

import zlib
from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from harness.analyses.keys import Pair
from harness.analyses.verdicts import Verdicts, gather
from harness.corpus import rules
from harness.corpus.corpus import CHANCE, ROUND, Corpus, PoolRatings
from harness.stats.arrays import Bools, Floats, Ints, Numbers, cross_count
from harness.stats.estimator import Estimator
from harness.stats.statistic import Interval
from harness.stats.weights import ClusterWeights
from harness.store.folder import Snapshot

T = TypeVar("T")


class Study:
    def __init__(self, snapshot: Snapshot, verdicts: pd.DataFrame) -> None:
        self.whole, self.all_rows = snapshot, verdicts
        """With the items that nobody rated. Everything else here is of the rated items alone."""
        if snapshot.manifest.settings.sample.source == "all" and "item" in verdicts:
            snapshot, verdicts = _rated_part(snapshot, verdicts)
        self.manifest, self.corpus, self.sample = snapshot.manifest, snapshot.corpus, snapshot.sample
        self.settings, self.scale = snapshot.manifest.settings, snapshot.corpus.scale
        self.verdict_rows = verdicts
        bootstrap = self.settings.bootstrap
        self.weights = ClusterWeights(self.corpus.clusters, bootstrap.replicates, bootstrap.seed)
        self.weighted = Estimator(self.weights, self.sample.stratum)
        """For figures about judges: weighs the sample back to the corpus."""
        self.plain = Estimator(self.weights, np.zeros(len(self.corpus), dtype=int))
        """For figures about people, which use every item, and for the sample as drawn."""
        self.pairs = [Pair(*pools) for pools in self.corpus.pool_pairs]
        self._worked_out: dict[Hashable, Any] = {}

    def once(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """`function(self, *arguments)`, worked out the first time that any analysis asks for it."""
        if (function, arguments) not in self._worked_out:
            self._worked_out[function, arguments] = function(self, *arguments)
        result: T = self._worked_out[function, arguments]
        return result

    @cached_property
    def rules(self) -> tuple[str, ...]:
        return rules.rules_for(self.corpus)

    @cached_property
    def rule(self) -> str:
        """The rule of the headline figures. A majority removes noise only from a pool with several ratings an item,
        and so invents a lean."""
        return self.settings.primary.rule or "per_rater"

    @cached_property
    def majority(self) -> str:
        return rules.majority_rule(self.corpus, self.rule)

    @cached_property
    def main_rules(self) -> tuple[str, ...]:
        return rules.main_rules(self.corpus, self.rule)

    @cached_property
    def verdicts(self) -> list[Verdicts]:
        """For every judge and condition that ran, probed ones included, in config order."""
        groups = self.verdict_rows.groupby(["judge", "condition"], sort=False).indices
        return [
            gather(judge.name, condition, self.verdict_rows.iloc[groups[judge.name, condition.name]], self.corpus)
            for judge in self.manifest.judges
            for condition in judge.conditions
            if (judge.name, condition.name) in groups
        ]

    @cached_property
    def verdicts_on_all(self) -> list[Verdicts]:
        """Over the `whole` corpus: the primary verdicts, and any others that reach unrated items."""
        rows, corpus = self.all_rows, self.whole.corpus
        groups, unrated = (
            rows.groupby(["judge", "condition"], sort=False).indices,
            ~corpus.rated[corpus.positions(rows["item"])],
        )
        primary = {(judge, verdicts.condition.name) for judge, verdicts in self.primary.items()}
        return [
            gather(judge.name, condition, rows.iloc[groups[key]], corpus)
            for judge in self.manifest.judges
            for condition in judge.conditions
            if (key := (judge.name, condition.name)) in primary or (key in groups and unrated[groups[key]].any())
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

    def narrowed_to(self, verdicts: Verdicts) -> "Study":
        """The same corpus and weights, with these verdicts alone."""
        narrowed = copy(self)
        narrowed.verdicts = narrowed.unprobed = [verdicts]
        narrowed.formats, narrowed.primary = {verdicts.judge: [verdicts]}, {verdicts.judge: verdicts}
        return narrowed

    def rules_of(self, verdicts: Verdicts) -> tuple[str, ...]:
        """No rule applies where one response was shown twice: such a verdict says nothing about the item."""
        if verdicts.condition.identical:
            return ()
        return self.main_rules if verdicts.condition.base else self.rules

    def said(self, pool: str, rule: str, among: Sequence[str] = ()) -> Floats:
        """Items × labels, as `corpus.rules.said` gives them."""
        return self._pool_labels(pool, rule, among)[0]

    def labelled(self, pool: str, rule: str, among: Sequence[str] = ()) -> Bools:
        """The items on which the pool said something under this rule."""
        return self._pool_labels(pool, rule, among)[1]

    def _pool_labels(self, pool: str, rule: str, among: Sequence[str]) -> tuple[Floats, Bools]:
        return self.once(_pool_labels, pool, rule, tuple(among) if rule == "unanimous" else ())

    def generator(self, purpose: str) -> np.random.Generator:
        """Seeded by the run and the purpose, so that no analysis moves another's random numbers."""
        return np.random.default_rng([self.settings.bootstrap.seed, zlib.crc32(purpose.encode())])


def _rated_part(snapshot: Snapshot, verdicts: pd.DataFrame) -> tuple[Snapshot, pd.DataFrame]:
    whole = snapshot.corpus
    ratings = whole.ratings.drop(columns=[ROUND, CHANCE], errors="ignore")
    corpus = Corpus(whole.about, whole.items[whole.rated].reset_index(drop=True), ratings)
    rows = verdicts[whole.rated[whole.positions(verdicts["item"])]].reset_index(drop=True)
    return replace(snapshot, corpus=corpus, sample=snapshot.sample.among(whole.rated)), rows


def _pool_labels(study: Study, pool: str, rule: str, among: Sequence[str]) -> tuple[Floats, Bools]:
    said = rules.said(study.corpus, pool, rule, among)
    return said, np.asarray(said.any(axis=1))


def matches(study: Study, label: Ints, pool: str, rule: str) -> Floats:
    """1 or 0 under a majority rule, and the share of the pool's ratings under `per_rater`.

    It means something only where the item has a verdict and `study.labelled` holds.
    """
    found: Floats = study.said(pool, rule, (pool,))[np.arange(len(label)), label]
    return found


def worst_case(study: Study, verdicts: Verdicts, earns: Floats, counts: Numbers) -> Interval | None:
    """The range of Σ earns / Σ counts over all verdicts that the lost items could have had; None if none counts.

    `earns` is items × labels.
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


class Narrowed(Study):
    """`kept` follows the rows of `corpus.ratings`. The sample, the weights and the headline rule stay the whole
    study's, so figures are comparable with its own. Only primary conditions and the main rules remain."""

    def __init__(self, study: Study, kept: Bools) -> None:
        vars(self).update(vars(study))
        self._worked_out = {}
        self.corpus = copy(study.corpus)
        vars(self.corpus)["by_pool"] = {pool: _part(ratings, kept) for pool, ratings in study.corpus.by_pool.items()}
        self.rule, self.rules, self.primary = study.rule, study.main_rules, study.primary
        self.verdicts = list(study.primary.values())


def _part(ratings: PoolRatings, kept: Bools) -> PoolRatings:
    keep = kept[ratings.row]
    if keep.all():
        return ratings
    item, label = ratings.item[keep], ratings.label[keep]
    counts = cross_count(item, label, (len(ratings.counts), ratings.counts.shape[1]))
    return PoolRatings(ratings.row[keep], item, label, ratings.rater[keep], ratings.raters, counts)
