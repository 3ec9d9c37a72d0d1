"""The groups of items that the config's `by` names, such as releases or weeks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness import limits
from harness.config.root import Config
from harness.corpus.corpus import RATING_COLUMNS, TEXT_COLUMNS, Corpus
from harness.corpus.files.table import Column, listed, map_distinct
from harness.corpus.periods import named_values
from harness.corpus.tables.ids import without_decimals
from harness.errors import InputError, suggest
from harness.spelling import column_key, name_key
from harness.stats.arrays import MISSING, Ints

FILE = "file"
"""Under `by: file`, the items get a column of this name, unless they have one."""
GROUP_MARK = "@"
"""Joins an id that items of several groups have to each one's group."""


@dataclass(frozen=True, eq=False)
class Groups:
    """A corpus's items, divided by one column."""

    column: str
    names: list[str]
    """In time order for periods, and otherwise in alphabetical order, with numbers by their size."""
    of_item: Ints
    """For each item, an index into `names`, or `MISSING` where its cell is blank."""
    periods: bool

    @cached_property
    def sizes(self) -> Ints:
        """The number of items in each group."""
        return np.bincount(self.of_item[self.of_item != MISSING], minlength=len(self.names))

    def split(self, items: Ints) -> list[Ints]:
        """For each group, the places in `items` (positions in the corpus) of those that belong to it."""
        group = self.of_item[items]
        order = np.argsort(group, kind="stable")
        return [*np.split(order, np.searchsorted(group[order], np.arange(len(self.names))))[1:]]


def column_of(items: pd.DataFrame, by: str) -> str | None:
    """The items' column that `by` means. An item's own `time` or `batch` is kept as `item_time` or `item_batch`."""
    return next((name for name in (by, f"item_{by}") if name in items), None)


def cell_keys(cells: Column) -> Column:
    """The cells of the column `by`, in one spelling."""
    return map_distinct(without_decimals(cells), name_key)


def given_ids(items: pd.DataFrame, by: str | None) -> Column:
    """The items' ids as the user's tables have them, without the group that was added to any repeated one."""
    ids = items["item"]
    if by is None or (column := column_of(items, by)) is None or not ids.str.contains(GROUP_MARK, regex=False).any():
        return ids
    pairs = zip(ids.tolist(), cell_keys(items[column]).tolist(), strict=True)
    return pd.Series([item.removesuffix(GROUP_MARK + key) for item, key in pairs], index=ids.index, dtype="str")


def groups_in(corpus: Corpus, by: str | None, dates: str | None) -> Groups | None:
    """The corpus's groups, or None without `by`. `dates` is the config's key of that name."""
    if by is None or (column := column_of(corpus.items, by)) is None:
        return None
    codes, distinct = pd.factorize(corpus.items[column])
    values = pd.Series(distinct, dtype="str")
    found = named_values(values[values != ""], by, dates)
    of_value = pd.Index(found.names).get_indexer(pd.Index(found.of_value.reindex(values.index, fill_value="")))
    return Groups(by, found.names, of_value[codes], found.periods)


def checked_groups(corpus: Corpus, config: Config) -> Groups | None:
    """The groups of a corpus that has just been read, or an error that says why `by` gives none."""
    if config.by is None:
        return None
    by, items = column_key(config.by), corpus.items
    if by == "model":
        if corpus.models[0]:
            return None
        raise config.error("by", "the items name no models. Map their column with `columns`, or name another.")
    if by in ("item", *TEXT_COLUMNS):
        raise config.error("by", f"'{config.by}' is an item's id or text. Name a column such as its release or week.")
    if by in corpus.ratings and column_of(items, by) is None:
        fix = "Give it in `corpus.items`, with one value for each item."
        if by in RATING_COLUMNS:
            fix = f"If it is the item's, rename it, as in `columns: {{period: {config.by}}}` with `by: period`."
        raise config.error("by", f"'{config.by}' describes the ratings, and not the items. {fix}")
    if (column := column_of(items, by)) is None:
        known = [name for name in items.columns if name not in ("item", "cluster", *TEXT_COLUMNS)]
        hint = suggest(config.by, known) if known else "They have only ids and texts."
        fix = "To compare the files that they came from, write `by: file`."
        if by == FILE:
            fix = "Nor does each come from a file of several items."
        raise config.error("by", f"the items have no column '{config.by}'. {hint} {fix}")
    if (items[column] == "").all():
        raise config.error("by", f"the column '{config.by}' is empty. Fill it in, or remove `by`.")
    try:
        groups = groups_in(corpus, by, config.corpus.dates)
    except InputError as error:
        raise config.error("by", str(error)) from None
    assert groups
    if len(groups.names) > limits.GROUPS:
        problem = f"'{config.by}' has {len(groups.names):,} values, such as {listed(groups.names[:2])}"
        raise config.error("by", f"{problem}, and the limit is {limits.GROUPS:,}. Name a column with fewer.")
    return groups
