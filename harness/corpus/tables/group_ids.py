"""Tells apart the items of different groups that have the same id, as two releases' answers to one test set do.

Under `by`, such an item's id becomes `ID@GROUP`. A row of ratings or verdicts that gives the plain id is placed by its
own column of that name, by what a labelling sheet records, or by the name of its file.
"""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from harness.config.root import Config
from harness.config.tables import paths_of
from harness.corpus.corpus import RATING_COLUMNS, Corpus
from harness.corpus.files.read import file_names
from harness.corpus.files.table import Column, Table, listed, map_distinct
from harness.corpus.groups import FILE, GROUP_MARK, cell_keys, column_of, given_ids
from harness.corpus.tables.checksums import CHECKSUM, group_digest, recorded_groups
from harness.corpus.tables.columns import CONVERSATIONS, ITEM_COLUMNS
from harness.corpus.tables.draws import is_sheet, own_ids
from harness.corpus.tables.ids import without_decimals
from harness.messages import segments_of

_Words = tuple[str | int, ...]


def with_group_ids(items: list[Table], ratings: list[Table], config: Config) -> tuple[list[Table], list[Table]]:
    """The tables with an id for each item of each group. Under `by: file`, the items get that column too."""
    by = config.group_column
    if by is None or not all("item" in table for table in (*items, *ratings)):
        return items, ratings
    tables, own = [*items, *ratings], items or _describing(ratings)
    places = [place for place, table in enumerate(tables) if table in own]
    if by == FILE and not any(FILE in table for table in own):
        for place, name in zip(places, _names_of_files(own, config), strict=False):
            tables[place] = tables[place].assign(**{FILE: name})
    stating = [tables[place] for place in places if by in tables[place]]
    if not stating or (by in RATING_COLUMNS and not items):
        return items, ratings
    cells = pd.concat([table.frame[["item", by]] for table in stating], ignore_index=True)
    repeated = RepeatedIds(cells["item"], cells[by], config)
    if len(repeated) and not any({"prompt", "cluster", *CONVERSATIONS} & set(table.frame) for table in tables):
        # Without prompts, the shared id is the only sign that two items answer the same one.
        for place in places:
            tables[place] = tables[place].assign(cluster=without_decimals(tables[place]["item"]))
    tables = [table if is_sheet(table) else repeated.placed(table) for table in tables]
    if sheets := [place for place, table in enumerate(tables) if is_sheet(table)]:
        # One look-up for all the sheets, since it hashes every id.
        known = pd.concat([*(tables[place]["item"] for place in places), repeated.ids.to_series()])
        ids = own_ids(pd.concat([tables[place]["item"] for place in sheets], keys=sheets), known)
        for place in (place for place in sheets if len(tables[place])):
            tables[place] = repeated.placed(tables[place].assign(item=ids.xs(place).array))
    return tables[: len(items)], tables[len(items) :]


def verdicts_with_group_ids(tables: list[Table], corpus: Corpus, config: Config) -> list[Table]:
    """A recorded judge's tables, with the ids that the corpus has for their items."""
    by = config.group_column
    if by is None or (column := column_of(corpus.items, by)) is None:
        return tables
    repeated = RepeatedIds(given_ids(corpus.items, by), corpus.items[column], config)
    return [repeated.placed(table) if "item" in table else table for table in tables]


class RepeatedIds:
    """The ids that items of several groups have."""

    def __init__(self, ids: Column, cells: Column, config: Config) -> None:
        self._by, self._folder = str(config.group_column), config.locate("")
        rows = pd.DataFrame({"id": without_decimals(ids), "key": cell_keys(cells)})
        rows = rows[(rows["id"] != "") & (rows["key"] != "")].drop_duplicates()
        self.ids = pd.Index(rows["id"][rows["id"].duplicated()].unique(), dtype=object)
        self._keys: list[str] = rows["key"].unique().tolist() if len(self.ids) else []

    def __len__(self) -> int:
        return len(self.ids)

    def placed(self, table: Table) -> Table:
        """The table with each repeated id written as `ID@GROUP`. It is an error if a row's group cannot be told."""
        if not len(self):
            return table
        ids = without_decimals(table["item"])
        if not (repeated := self.ids.get_indexer(pd.Index(ids)) >= 0).any():
            return table
        keys = cell_keys(table[self._by]) if self._by in table else pd.Series("", index=ids.index, dtype="str")
        if CHECKSUM in table:
            of_digest = {group_digest(self._by, key): key for key in self._keys}
            digests = recorded_groups(table[CHECKSUM])[0]
            keys = keys.where(keys != "", map_distinct(digests, lambda digest: of_digest.get(digest, "")))
        if self._by not in table and (keys == "").any():
            keys = keys.mask(keys == "", self._named_by(table))
        if (unplaced := repeated & (keys == "").to_numpy()).any():
            problem = (
                f"several groups of `by` have items with these ids ({listed(self._keys, 3)}), and the rows do not "
            )
            fix = (
                f"Give each row its group in a column `{self._by}`, or put each group's rows in a file named after it."
            )
            raise table.error(f"{problem}say which is meant.", unplaced, fix, ["item", self._by])
        return table.assign(item=table["item"].mask(repeated, ids + GROUP_MARK + keys))

    def _named_by(self, table: Table) -> str:
        """The one group whose name is in the path of the table's file, or "".

        The words that all groups' names share may be missing, so `verdicts_b.csv` goes with `release_b`.
        """
        if (path := _path(table)) is None:
            return ""
        words = _words(os.path.relpath(path.with_name(file_names([path])[path]), self._folder))
        names = {key: _words(key) for key in self._keys}
        for candidates in (names, _without_shared_words(names)):
            found = {key: name for key, name in candidates.items() if name and _holds(words, name)}
            # `release_a` is in the name of `release_a_fixed` too.
            found = {key: name for key, name in found.items() if sum(_holds(one, name) for one in found.values()) == 1}
            if found:
                return next(iter(found)) if len(found) == 1 else ""
        return ""


def _describing(ratings: Sequence[Table]) -> list[Table]:
    """The tables of ratings that list the items, where there is no table of items: not those with only labels."""
    tables = [table for table in ratings if not is_sheet(table)]
    return [
        table
        for table in tables
        if any(column in table for column in ITEM_COLUMNS) or ("label" in table and (table["label"] == "").any())
    ] or tables


def _path(table: Table) -> Path | None:
    path = Path(segments_of(table.name)[0].text)
    return path if os.path.isfile(path) else None  # noqa: PTH113


def _names_of_files(tables: Sequence[Table], config: Config) -> list[str]:
    """Each table's group under `by: file`, or nothing unless all come from files."""
    paths = [path for table in tables if (path := _path(table))]
    if len(paths) < len(tables):
        return []
    names = file_names(list(dict.fromkeys(paths)))
    sources = [config.corpus.items] if config.corpus.items else config.corpus.ratings or []
    # Under `weeks/*/items.jsonl`, the first week must have the name that it will keep when the second comes.
    patterns = (pattern for source in sources for pattern in paths_of(source.path))
    if len(names) == 1 and any(glob.has_magic(str(one.parent)) and not glob.has_magic(one.name) for one in patterns):
        return [path.parent.name for path in paths]
    return [names[path] for path in paths]


def _words(name: str) -> _Words:
    """A name's words and numbers, so that `Week-09` and `week9` are alike."""
    return tuple(int(one) if one.isdecimal() else one for one in re.findall(r"\d{1,30}|[^\W\d_]+", name.casefold()))


def _holds(words: _Words, part: _Words) -> bool:
    return any(words[start : start + len(part)] == part for start in range(len(words)))


def _without_shared_words(names: dict[str, _Words]) -> dict[str, _Words]:
    """The names without the words, other than numbers, that all of them begin or end with."""
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while all(names.values()) and len(shared := {name[end] for name in names.values()}) == 1:
            if isinstance(shared.pop(), int):
                break
            names = {key: name[rest] for key, name in names.items()}
    return names
