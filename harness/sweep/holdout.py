"""Chooses the part of the corpus that a run is about, and refuses a holdout that is too small to tell anything."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from harness.config.root import Config
from harness.corpus.corpus import Corpus
from harness.corpus.holdout import ids_in_part, part_of, places, split_keys
from harness.corpus.rounds import draws_of
from harness.corpus.scale import failing_labels
from harness.judges.judge import Judge, RecordedVerdicts
from harness.messages import public
from harness.stats.arrays import MISSING, Bools, row_shares
from harness.stats.statistic import FEW_CLUSTERS
from harness.store.shown import already_shown

FEWEST_FAILURES = 10
"""With fewer failures, even a perfect recall could be under 70%."""
_SHARES = [percent / 100 for percent in range(5, 85, 5)]
_TO_SPARE = 1.5
"""The advised number of labels is multiplied by this, since a random split may hold out fewer than its share."""


class _Size(NamedTuple):
    """How many clusters have a label, and how many failures those hold, counting at most one for each."""

    clusters: int
    failures: float | None

    @property
    def enough(self) -> bool:
        return self.clusters >= FEW_CLUSTERS and (self.failures is None or self.failures >= FEWEST_FAILURES)

    def __str__(self) -> str:
        items = f"{self.clusters:,} independent rated item{'' if self.clusters == 1 else 's'}"
        return items if self.failures is None else f"{items}, {int(self.failures):,} of them failures"


class _Labels:
    """The labels by which a judge will be graded. Those from the review queue do not count."""

    def __init__(self, corpus: Corpus, config: Config) -> None:
        wanted = config.primary.pool_among(corpus.pools)
        pool = next((one for one in (wanted, *corpus.pools) if draws_of(corpus, one).rated.any()), wanted)
        self.rated, self._clusters = draws_of(corpus, pool).rated, corpus.clusters
        failure, shares = config.primary.failure, row_shares(corpus.by_pool[pool].counts)
        self._failing = None if failure is None else shares @ failing_labels(corpus.scale, failure)

    def size(self, items: Bools) -> _Size:
        counted = items & self.rated
        clusters = self._clusters[counted]
        if self._failing is None:
            return _Size(len(np.unique(clusters)), None)
        return _Size(len(np.unique(clusters)), np.minimum(np.bincount(clusters, self._failing[counted]), 1).sum())


def part_to_run(corpus: Corpus, config: Config) -> Corpus:
    """The tuning items or, for a final run, the held-out items that this folder has never shown."""
    if config.holdout is None:
        return corpus
    place = places(split_keys(corpus), config.sample.seed)
    held, shown = place < config.holdout, already_shown(config.run_folder, corpus)
    labels, clean = _Labels(corpus, config), held & ~shown
    warnings = []
    if spent := int((held & shown & corpus.rated).sum()):
        warnings.append(
            f"An earlier run already showed {spent:,} of the {(held & corpus.rated).sum():,} held-out rated items, or "
            "others of their clusters. Those cannot be a clean test, so the final figures leave them out."
        )
    # Before the first label, items are held out so that they stay unseen.
    if (config.final or corpus.rated.any()) and not labels.size(clean).enough:
        size, unseen = labels.size(clean), labels.size(~shown)
        share = next((one for one in _SHARES if labels.size((place < one) & ~shown).enough), None)
        failures = "" if size.failures is None else f", {FEWEST_FAILURES} of them failures"
        problem = f"leaves {size} for the final test, which takes at least {FEW_CLUSTERS}{failures}. " + _advice(
            size, unseen if unseen.clusters else labels.size(shown), config.holdout, share
        )
        if labels.size(labels.rated).clusters * 2 < labels.rated.sum():
            problem += " Items that share a cluster, or else a prompt, count as one."
        if config.final or not labels.size(held).enough:
            raise config.error("holdout", " ".join([f"{config.holdout:g} {problem}", *warnings]))
        warnings = [f"{warnings[0]} That {problem}"]
    kept = clean if config.final else ~held
    if not (kept & corpus.rated if corpus.rated.any() else kept).any():
        raise config.error("holdout", f"{config.holdout:g} leaves no item to tune on. Lower it.")
    part = part_of(corpus, kept, config)
    return replace(part, metadata=replace(part.metadata, warnings=(*part.metadata.warnings, *map(public, warnings))))


def _advice(size: _Size, like: _Size, holdout: float, share: float | None) -> str:
    """The share that would do, and how many more labels would, if their failures are as common as in `like`."""
    lacking = float(FEW_CLUSTERS - size.clusters)
    if size.failures is not None and like.clusters:
        lacking = max(lacking, (FEWEST_FAILURES - size.failures) * like.clusters / max(like.failures or 0, 1))
    more = f"about {10 * math.ceil(lacking * _TO_SPARE / holdout / 10):,} more items"
    return f"Set `holdout: {share:g}`, or label {more}." if share else f"Label {more}."


def judge_within(name: str, judge: Judge | RecordedVerdicts, part: Corpus, config: Config) -> Judge | RecordedVerdicts:
    """The judge without any recorded verdicts on the other part's items."""
    if config.holdout is None or not isinstance(judge, RecordedVerdicts):
        return judge
    rows = judge.rows[part.positions(judge.rows["item"]) != MISSING].reset_index(drop=True)
    if rows.empty and not judge.rows.empty:
        which = "held-out" if config.final else "tuning"
        raise config.error(f"judges ({name})", f"it has no verdict on the {which} items. Record it on all items.")
    unmatched = judge.unmatched
    if unmatched is not None:
        unmatched = unmatched[ids_in_part(unmatched["item"].tolist(), config)]
    return replace(judge, rows=rows, unmatched=unmatched)
