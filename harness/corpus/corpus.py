"""The corpus: its items, a row for each rating, and a report of what was loaded."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from json.encoder import encode_basestring_ascii

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.corpus.families import prompt_families
from harness.corpus.scale import Scale
from harness.stats.arrays import MISSING, Bools, Floats, Ints, cross_count

TEXT_COLUMNS = ("history", "history_a", "history_b", "prompt", "response", "response_a", "response_b")
RATING_COLUMNS = ("item", "pool", "label", "rater", "batch", "time", "seconds")
ROUND, INCLUSION_PROBABILITY = "round", "inclusion_probability"
"""The columns of the ratings that record how an item was sampled for rating."""
DRAWN_BY, DRAWN_BY_LABEL_COMMAND, GUIDE_TAB = "drawn_by", "harness label", "Guide"
"""A labelling sheet is recognised by this column and this value in it. The guide is the tab without ratings."""
OVERRIDES = "overrides_verdict"
"""The column of the ratings that is `true` where a person gave the label by editing a verdict that they could see."""
REVIEWED = "review queue"
"""The name of the round of ratings whose items were chosen by the review queue."""
DISAGREEMENTS = 0
"""The stratum of a re-check that holds the labels with which a judge disagreed. The others each hold one label."""


@dataclass(frozen=True)
class LoadReport:
    """What became of the rows of one input. `read` is `used` plus everything in `left_out`."""

    source: str
    read: int
    used: int
    left_out: dict[str, int] = field(default_factory=dict)
    """The number of rows that were left out for each reason."""
    folder: str = ""
    """The name of the folder that holds the file."""


def source_names(reports: Sequence[LoadReport]) -> list[str]:
    """Name each input, with its folder if files of one name were read from several."""
    clash = len({(one.folder, one.source) for one in reports}) > len({one.source for one in reports})
    return [f"{one.folder}/{one.source}" if clash and one.folder else one.source for one in reports]


@dataclass(frozen=True)
class Round:
    """One round of labelling by one pool: the facts about it that its ratings do not show."""

    pool: str
    name: str
    """Its value in the ratings' column `round`."""
    skipped: dict[str, float | None] = field(default_factory=dict)
    """The items that raters passed over or could not judge, each with its inclusion probability, if recorded."""
    not_applicable: dict[str, float | None] = field(default_factory=dict)
    """The items to which the question does not apply, each with its inclusion probability, if recorded."""
    by_sheet: bool = False
    """Whether `harness label` drew it. The other fields are known for such rounds alone."""
    deleted: int = 0
    """How many rows before the last filled one are missing. They are skipped items too, but unknown ones."""
    items: int = 0
    """How many items the corpus had at the draw, or 0 where the sheet does not say."""
    added: float = 0
    """A lower bound on how many items have joined the corpus since the draw, estimated from the sheet's checksums."""
    candidates: float = 0
    """How many items it was drawn from, estimated from its rows' inclusion probabilities."""
    added_to_groups: dict[str, float] = field(default_factory=dict)
    """Under `by`, for each group that it was drawn from and that has grown since: the share of its items that are new.
    """
    unfinished: int = 0
    """How many of a sheet's items are unrated because a rater stopped before them."""


@dataclass(frozen=True)
class RecheckedLabel:
    """One rating that was drawn for a re-check, and what became of it."""

    item: str
    rater: str
    """Who gave the first label, or "" without an id."""
    first: str
    blind: str
    settled: str
    """The label that takes the place of the first, or "" if the row was skipped."""
    settled_by: str
    stratum: int
    inclusion_probability: float
    """Its probability of being among the rows of the sheet that were reached."""


@dataclass(frozen=True)
class Recheck:
    """One re-check of some of a pool's labels. `Corpus.ratings` has the settled ones."""

    pool: str
    round: int
    rater: str
    """Whose labels it was drawn from, or "" for the whole pool's."""
    labels: tuple[RecheckedLabel, ...]
    """The rows of its sheet, up to the last that was answered."""
    agreements: int
    """How many agreements the whole sheet had."""
    deleted: int
    """How many rows before the last answered one are missing."""
    candidates: int
    """How many labels it was drawn from."""


@dataclass(frozen=True)
class EditedLabel:
    """A rating that had another label in an earlier run in this folder."""

    pool: str
    item: str
    rater: str
    first: str
    after_recheck: int
    """The round of the pool's last re-check before the edit, or 0."""


@dataclass(frozen=True)
class CorpusMetadata:
    """The description of a corpus: everything but its tables of items and ratings."""

    title: str
    scale: Scale
    pools: tuple[str, ...]
    accounts: tuple[LoadReport, ...] = ()
    credit: str = ""
    """Who made and labelled it."""
    warnings: tuple[str, ...] = ()
    """What a reader of any figure must know, such as that the raters are simulated."""
    question: str = ""
    """The criterion that its raters were given."""
    choices: dict[str, str] = field(default_factory=dict)
    """What each label means."""
    rounds: tuple[Round, ...] = ()
    families: int = 0
    """How many families of templated prompts serve as clusters, where there is no `cluster` column."""
    declares_clusters: bool = False
    """Whether the items came with a `cluster` column."""
    rechecks: tuple[Recheck, ...] = ()
    """In the order in which they were drawn."""


@dataclass(frozen=True)
class PoolRatings:
    """One pool's ratings as parallel arrays, an entry for each rating."""

    row: Ints
    """Each rating's row in `Corpus.ratings`."""
    item: Ints
    label: Ints
    rater: Ints
    """An index into `raters`, or `MISSING` without an id. Equal ids in two pools are two raters."""
    raters: tuple[str, ...]
    counts: Floats
    """Items × labels: the number of ratings."""

    @cached_property
    def per_item(self) -> Floats:
        """The number of ratings of each item."""
        totals: Floats = self.counts.sum(axis=1)
        return totals

    @cached_property
    def rated(self) -> Bools:
        return self.per_item > 0

    @property
    def has_ids(self) -> bool:
        return bool((self.rater != MISSING).all())

    @property
    def overlaps(self) -> bool:
        """Whether the pool rated any item more than once."""
        return bool((self.per_item > 1).any())

    @cached_property
    def others(self) -> Floats:
        """Ratings × labels: how often the pool's other raters gave each label to the same item."""
        voter = np.where(self.rater == MISSING, len(self.raters) + np.arange(len(self.rater)), self.rater)
        _, ballot = np.unique(voter.astype(np.int64) * len(self.counts) + self.item, return_inverse=True)
        own = cross_count(ballot, self.label, (len(ballot), self.counts.shape[1]))
        others: Floats = self.counts[self.item] - own[ballot]
        return others

    def subset(self, kept: Bools) -> "PoolRatings":
        if kept.all():
            return self
        item, label = self.item[kept], self.label[kept]
        counts = cross_count(item, label, (len(self.counts), self.counts.shape[1]))
        return PoolRatings(self.row[kept], item, label, self.rater[kept], self.raters, counts)


@dataclass(frozen=True, eq=False)
class Corpus:
    """Items and their human ratings.

    Build one with `assemble`. Every per-item array in the harness follows the rows of `items`.
    """

    metadata: CorpusMetadata
    items: pd.DataFrame
    """Sorted by `item`, all text, "" where empty. Always `item` and `cluster`; where known, `prompt` (the
    last user turn), `history` or `history_a` and `history_b` (earlier turns), and the scale's response and
    model columns. Any other column is an attribute."""
    ratings: pd.DataFrame
    """Always `item`, `pool`, `label` and `rater` ("" without an id); where known, `batch`, `time` (UTC) and
    `seconds` (float). Any other column is an attribute of the rating or of its rater, as text."""

    @property
    def scale(self) -> Scale:
        return self.metadata.scale

    @property
    def pools(self) -> tuple[str, ...]:
        return self.metadata.pools

    @property
    def pool_pairs(self) -> list[tuple[str, str]]:
        return list(combinations(self.pools, 2))

    def __len__(self) -> int:
        return len(self.items)

    def has(self, *columns: str) -> bool:
        """Whether the items have all these columns."""
        return all(column in self.items for column in columns)

    @cached_property
    def rated(self) -> Bools:
        """For each item, whether any pool rated it."""
        return np.bincount(self.item_of_rating, minlength=len(self)) > 0

    @cached_property
    def json_texts(self) -> list[str]:
        """Each item's texts as JSON strings joined by commas, from which the store makes its digests."""
        columns = [map(encode_basestring_ascii, self.items[name].tolist()) for name in TEXT_COLUMNS if self.has(name)]
        return list(map(", ".join, zip(*columns, strict=True))) if columns else [""] * len(self)

    @cached_property
    def item_of_rating(self) -> Ints:
        """For each row of `ratings`, its item's row in `items`."""
        return self.positions(self.ratings["item"])

    def one_per_cluster(self, items: Bools) -> Ints:
        """The position of each cluster's first item among these, for a test that needs independent items."""
        positions = np.flatnonzero(items)
        return positions[np.unique(self.clusters[positions], return_index=True)[1]]

    def with_items(self, kept: Bools) -> "Corpus":
        """A corpus of the kept items and their ratings, without the record of how they were sampled from the others."""
        ratings = self.ratings[kept[self.item_of_rating]]
        if INCLUSION_PROBABILITY in ratings:
            ratings = ratings.drop(columns=[ROUND, INCLUSION_PROBABILITY], errors="ignore")
        return Corpus(self.metadata, self.items[kept].reset_index(drop=True), ratings.reset_index(drop=True))

    def with_ratings(self, kept: Bools) -> "Corpus":
        """A corpus with the same tables, whose `by_pool` counts only the kept rows of `ratings`."""
        part = copy(self)
        by_pool = {pool: ratings.subset(kept[ratings.row]) for pool, ratings in self.by_pool.items()}
        object.__setattr__(part, "by_pool", by_pool)
        return part

    def rated_by_both(self, pools: tuple[str, str]) -> Bools:
        return self.by_pool[pools[0]].rated & self.by_pool[pools[1]].rated

    def positions(self, items: "pd.Series[str]") -> Ints:
        """The row of each item id, or `MISSING`."""
        return _places(items, self.items["item"])

    def rating_rows(self, pool: str, labels: Sequence[RecheckedLabel | EditedLabel]) -> Ints:
        """The row in `ratings` of each of these labels of a pool, or `MISSING`."""
        own = self.ratings.iloc[self.by_pool[pool].row if labels else []]
        rows = dict(zip(zip(own["item"].tolist(), own["rater"].tolist(), strict=True), own.index, strict=True))
        return np.array([rows.get((label.item, label.rater), MISSING) for label in labels], dtype=int)

    @cached_property
    def clusters(self) -> Ints:
        """The index of each item's cluster."""
        return pd.factorize(self.items["cluster"], sort=True)[0]

    @cached_property
    def models(self) -> tuple[list[str], Ints]:
        """The models' names, and an items × sides array of indices into them, with `MISSING` where unknown."""
        sides = self.items.reindex(columns=list(self.scale.models), fill_value="").fillna("")
        names = pd.Index(sorted({name for _, side in sides.items() for name in side.unique()} - {""}), dtype="str")
        return names.tolist(), np.column_stack([names.get_indexer(pd.Index(side)) for _, side in sides.items()])

    @cached_property
    def by_pool(self) -> dict[str, PoolRatings]:
        return {pool: self._pool_ratings(pool) for pool in self.pools}

    def _pool_ratings(self, pool: str) -> PoolRatings:
        row = np.flatnonzero(self.ratings["pool"] == pool)
        ratings = self.ratings[["label", "rater"]].iloc[row]
        item, label = self.item_of_rating[row], _places(ratings["label"], pd.Series(self.scale.labels, dtype="str"))
        rater, raters = pd.factorize(ratings["rater"].mask(ratings["rater"] == ""), sort=True)
        counts = cross_count(item, label, (len(self), len(self.scale.labels)))
        return PoolRatings(row, item, label, rater, tuple(raters), counts)


def _places(texts: "pd.Series[str]", known: "pd.Series[str]") -> Ints:
    """Where each text first stands among the known ones, or `MISSING`. pandas would make a Python string of each."""
    found = pc.index_in(pa.array(texts, pa.large_string()), pa.array(known, pa.large_string()))
    return np.array(found.fill_null(MISSING), dtype=np.intp)


def assemble(metadata: CorpusMetadata, items: pd.DataFrame, ratings: pd.DataFrame) -> Corpus:
    """Make a corpus from checked tables, sorted so that results do not depend on the order of the input's rows.

    Without a `cluster`, items with the same prompt form one, and so do the variants of a templated prompt.
    """
    items = items.sort_values("item", ignore_index=True)
    cluster = items["item"]
    if "prompt" in items:
        # A rated item names its cluster, so that unrated ones change no figure about the rated.
        unrated = _places(items["item"], ratings["item"]) == MISSING
        rated_first = items[["item", "prompt"]].iloc[np.argsort(unrated, kind="stable")]
        prompt: Ints
        prompt, prompts = pd.factorize(rated_first["prompt"])
        if "cluster" not in items and (family := prompt_families(prompts.tolist())) is not None:
            prompt = family[prompt]
            metadata = replace(metadata, families=int((np.bincount(family) > 1).sum()))
        first_of_prompt = rated_first.groupby(prompt)["item"].transform("first").sort_index()
        cluster = first_of_prompt.where(items["prompt"] != "", cluster)
    if "cluster" in items:
        metadata = replace(metadata, declares_clusters=True)
        cluster = items["cluster"].where(items["cluster"] != "", "item " + cluster)
    ratings = ratings if "rater" in ratings else ratings.assign(rater="")
    order = [column for column in ("item", "pool", "rater", "time", "label") if column in ratings]
    return Corpus(metadata, items.assign(cluster=cluster), ratings.sort_values(order, ignore_index=True))
