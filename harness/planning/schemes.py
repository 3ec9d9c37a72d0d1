"""The three ways to draw a simulated study from one pool's ratings."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.config.plan import Scheme
from harness.corpus.corpus import Corpus
from harness.stats.arrays import Ints

Labels = NDArray[np.uint8]
_LEAST_FILLED = 0.9
"""The least share of a fully crossed design's ratings that must exist for the gaps to be filled."""


class UnsupportedSchemeError(Exception):
    """The ratings cannot support a resampling scheme. The message says why."""


class PilotRatings(NamedTuple):
    """Parallel arrays, an entry for each rating, sorted by block, item and rater.

    Under S1 and S3, every rater of a block has one rating of each of its items.
    """

    block: Ints
    item: Ints
    rater: Ints
    label: Ints

    def of_raters(self, raters: Ints) -> "PilotRatings":
        kept = np.isin(self.rater, raters)
        return PilotRatings(*(column[kept] for column in self))


def source_for(scheme: Scheme, corpus: Corpus, pool: str, generator: np.random.Generator) -> tuple[PilotRatings, int]:
    """Arrange a pool's ratings for a scheme to draw from. Also return how many gaps in the design were filled."""
    ratings = corpus.by_pool[pool]
    source = PilotRatings(np.zeros_like(ratings.item), ratings.item, ratings.rater, ratings.label)
    if scheme == "S2":
        return source, 0
    if not ratings.has_ids:
        raise UnsupportedSchemeError(f"it draws whole raters, and {pool} lacks rater ids")
    if scheme == "S3":
        source = source._replace(block=_batches(corpus, pool))
    return _crossed(source, "of a batch " if scheme == "S3" else "", generator)


def _batches(corpus: Corpus, pool: str) -> Ints:
    if "batch" not in corpus.ratings:
        raise UnsupportedSchemeError("it draws batches, and the ratings have no `batch` column")
    names = corpus.ratings["batch"].iloc[corpus.by_pool[pool].row]
    if unnamed := int((names == "").sum()):
        raise UnsupportedSchemeError(f"it draws batches, and {unnamed:,} of {pool}'s ratings have no `batch`")
    batch: Ints = pd.factorize(names, sort=True)[0]
    if batch.max() == 0:
        raise UnsupportedSchemeError(f"it draws batches, and {pool} has only one")
    return batch


def _crossed(source: PilotRatings, scope: str, generator: np.random.Generator) -> tuple[PilotRatings, int]:
    """Make the design fully crossed. A rater's first rating of an item stands, and a gap takes another rating of it."""
    cell = ["block", "item", "rater"]
    given = pd.DataFrame(source._asdict()).drop_duplicates(cell)
    items, raters = (given[["block", part]].drop_duplicates() for part in ("item", "rater"))
    cells = int((items["block"].value_counts() * raters["block"].value_counts()).sum())
    if len(given) < _LEAST_FILLED * cells:
        raise UnsupportedSchemeError(
            f"it needs every rater {scope}to rate every item, and {len(given):,} of those {cells:,} ratings exist"
        )
    spare = given.sample(frac=1, random_state=generator).groupby(["block", "item"])["label"].first().rename("spare")
    full = items.merge(raters).merge(given, how="left").join(spare, on=["block", "item"]).sort_values(cell)
    full["label"] = full["label"].fillna(full["spare"])
    return PilotRatings(*(full[column].to_numpy(int) for column in PilotRatings._fields)), cells - len(given)


@dataclass(frozen=True)
class DrawnItems:
    """Studies × items: the items of each study, and the panel of raters that each item goes to."""

    items: Ints
    panels: Ints | None
    """None where every item has raters of its own."""


class Sampler:
    """Draws simulated studies from the pilot's ratings, under one scheme."""

    def __init__(self, scheme: Scheme, source: PilotRatings) -> None:
        self._scheme, self._labels = scheme, source.label.astype(np.uint8)
        changes = np.diff(source.block, prepend=-1) | np.diff(source.item, prepend=-1)
        self._first_rating = np.flatnonzero(changes).astype(np.int32)
        self._ratings = np.diff(self._first_rating, append=len(changes)).astype(np.float32)
        _, self._first_item, self._items = np.unique(
            source.block[self._first_rating], return_index=True, return_counts=True
        )

    def items(self, studies: int, size: int, generator: np.random.Generator) -> DrawnItems:
        """Draw the items of each study. The first n items of a study are a study of size n."""
        if self._scheme == "S3":
            return self._in_batches(studies, size, generator)
        items = generator.integers(len(self._ratings), size=(studies, size))
        return DrawnItems(items, np.arange(studies)[:, None] if self._scheme == "S1" else None)

    def ratings(self, drawn: DrawnItems, raters: int, generator: np.random.Generator) -> Labels:
        """Raters × studies × items, with replacement. A panel's rater is at the same place in each of its items."""
        if drawn.panels is None:
            places = generator.random((raters, *drawn.items.shape), dtype=np.float32)
        else:
            places = generator.random((raters, drawn.panels.max() + 1), dtype=np.float32)[:, drawn.panels]
        offsets = (places * self._ratings[drawn.items]).astype(np.int32, order="C")
        return self._labels.take(offsets + self._first_rating[drawn.items])

    def _in_batches(self, studies: int, size: int, generator: np.random.Generator) -> DrawnItems:
        """Each batch drawn brings as many items as it has, and the last is cut short."""
        batches = generator.integers(len(self._items), size=(studies, -(-size // self._items.min())))
        ends = np.minimum(self._items[batches].cumsum(axis=1), size)
        lengths = np.diff(ends, prepend=0).ravel()
        used = lengths > 0
        panels = np.repeat(np.arange(used.sum()), lengths[used]).reshape(studies, size)
        batch = batches.ravel()[used][panels]
        return DrawnItems(self._first_item[batch] + generator.integers(self._items[batch]), panels)
