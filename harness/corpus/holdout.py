"""Splits a corpus into the items on which a judge is tuned and those that are held out for a final test.

Unrated items are split too. Each part is then a random sample of the whole, in which every label has the inclusion
probability that it had before, and an item that is labelled later has never been shown if it is held out.
"""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.config.root import Config
from harness.corpus.corpus import Corpus, Recheck, Round
from harness.messages import without_quotes
from harness.stats.arrays import Bools, Floats


def split_keys(corpus: Corpus) -> list[str]:
    """What decides each item's part: its declared cluster, or else its prompt, or else its id.

    Inferred clusters are not used, since they change as items are added.
    """
    items = corpus.items.reindex(columns=["item", "cluster", "prompt"], fill_value="")
    # `assemble` gives these names to the clusters of the items whose own is blank.
    inferred = set(("item " + items["item"]).tolist()) if corpus.metadata.declares_clusters else set()
    keys = []
    for item, cluster, prompt in zip(*(column.tolist() for _, column in items.items()), strict=True):
        if corpus.metadata.declares_clusters and cluster not in inferred:
            keys.append(f"cluster:{cluster}")
        elif words := " ".join(prompt.split()):
            keys.append(f"prompt:{words}")
        else:
            keys.append(f"item:{item}")
    return keys


def places(keys: Iterable[str], seed: int) -> Floats:
    """A uniform number from 0 to 1 for each key, from its hash. Those below `holdout` are held out."""
    hashes = (hashlib.sha256(f"holdout:{seed}:{key}".encode(errors="replace")).digest() for key in keys)
    return np.array([int.from_bytes(one[:6]) / 2**48 for one in hashes], dtype=float)


def held_out(corpus: Corpus, config: Config) -> Bools:
    """For each item, whether it is held out."""
    if config.holdout is None:
        return np.zeros(len(corpus), dtype=bool)
    return places(split_keys(corpus), config.sample.seed) < config.holdout


def ids_in_part(ids: Iterable[str], config: Config) -> Bools:
    """For ids that the corpus lacks, whether each belongs to the part that this run is about."""
    below = places((f"item:{item}" for item in ids), config.sample.seed) < (config.holdout or 0)
    return below if config.final else ~below


def tuning_part(corpus: Corpus, config: Config) -> Corpus:
    """The corpus without its held-out items."""
    return corpus if config.holdout is None else part_of(corpus, ~held_out(corpus, config), config)


def part_of(corpus: Corpus, kept: Bools, config: Config) -> Corpus:
    """The kept items as a corpus of their own, as if each round of labelling had been drawn from them alone."""
    ratings = corpus.ratings[kept[corpus.positions(corpus.ratings["item"])]].reset_index(drop=True)
    rating_pools = {*ratings["pool"].unique(), config.primary.pool}
    metadata = replace(
        corpus.metadata,
        pools=tuple(pool for pool in corpus.pools if pool in rating_pools or ratings.empty),
        rounds=tuple(_round_within(one, corpus, kept, config) for one in corpus.metadata.rounds),
        rechecks=tuple(_recheck_within(one, corpus, kept) for one in corpus.metadata.rechecks),
        warnings=tuple(map(without_quotes, corpus.metadata.warnings)),
    )
    return Corpus(metadata, corpus.items[kept].reset_index(drop=True), ratings)


def _round_within(one: Round, corpus: Corpus, kept: Bools, config: Config) -> Round:
    """A round's record for the kept items. Counts of items that it cannot name shrink in proportion."""

    def within(items: dict[str, float | None]) -> dict[str, float | None]:
        rows = corpus.positions(pd.Series(list(items), dtype="str"))
        stays = np.where(rows >= 0, kept[rows], ids_in_part(items, config))
        return {item: items[item] for item, stay in zip(items, stays, strict=True) if stay}

    share = float(kept.mean())
    return replace(
        one,
        skipped=within(one.skipped),
        not_applicable=within(one.not_applicable),
        deleted=math.ceil(one.deleted * share),
        items=round(one.items * share),
        added=one.added * share,
        candidates=one.candidates * share,
    )


def _recheck_within(one: Recheck, corpus: Corpus, kept: Bools) -> Recheck:
    """A re-check's record for the kept items. It names others only if they were held out after it was drawn."""
    stays = kept[corpus.positions(pd.Series([label.item for label in one.labels], dtype="str"))]
    share = float(stays.mean()) if len(stays) else 0
    labels = tuple(label for label, stay in zip(one.labels, stays, strict=True) if stay)
    agreements, deleted, candidates = (round(count * share) for count in (one.agreements, one.deleted, one.candidates))
    return replace(one, labels=labels, agreements=agreements, deleted=deleted, candidates=candidates)
