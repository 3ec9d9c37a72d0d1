"""Matches each recorded verdict to its item, and finds whether the row has the item's sides swapped."""

import numpy as np
import pandas as pd

from harness.corpus.corpus import Corpus
from harness.corpus.files.table import Column, Table, is_in, listed, map_distinct, quoted
from harness.corpus.tables.columns import VERDICT_COLUMNS, missing_column, side_pairs
from harness.corpus.tables.ids import look_alike, without_decimals
from harness.corpus.tables.mirrors import MergedCorpus, swap_sides
from harness.errors import InputError
from harness.spelling import name_key, text_key

_MODELS = {"model", "model_a", "model_b"}
# Two responses may differ in their spacing alone, so they are not among these.
_LOOSELY = dict.fromkeys(_MODELS, name_key) | {"prompt": lambda text: " ".join(text_key(text).split())}


class ItemKeys:
    """The corpus's side of the join. It is prepared once, since a judge's verdicts may come in many files."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.known = _known_ids(corpus)
        self._views: dict[tuple[str, ...], pd.DataFrame] = {}

    def views(self, keys: list[str]) -> pd.DataFrame:
        """Each item's `keys`, in both orientations if they tell its sides."""
        if tuple(keys) not in self._views:
            known = self.known
            views = _comparable(known[keys]).assign(ITEM=known["ITEM"], FLIPPED=known["FLIPPED"], CROSSED=False)
            if side_pairs(keys):
                mirrored = swap_sides(views, np.ones(len(views), dtype=bool))
                views = pd.concat([views, mirrored.assign(FLIPPED=~views["FLIPPED"], CROSSED=True)])
            self._views[tuple(keys)] = views.drop_duplicates([*keys, "ITEM"])
        return self._views[tuple(keys)]


def match_items(table: Table, items: ItemKeys) -> pd.DataFrame:
    """A row for each match: the table's `row` by position, the `item`, whether the row is `flipped` against the
    item, and whether the row's own columns showed that (`crossed`).

    Where mirrored pairs are separate items, one row is about both.
    """
    table, rows, views, keys = _sides_of_join(table, items)
    if "item" in keys:
        views = views[is_in(views["item"], rows["item"])]
    found = _join(rows, views, keys)
    if (vague := found.duplicated(["ROW", "CROSSED"], keep=False)).any():
        problem = (
            f"{listed(map(table.header, keys))} fit more than one item, such as {listed(found['ITEM'][vague], 2)}."
        )
        faulty = np.isin(np.arange(len(table)), found["ROW"][vague])
        raise table.error(problem, faulty, "Add an `item` column with the corpus's ids.", keys)
    return found[["ROW", "ITEM", "FLIPPED", "CROSSED"]].rename(columns=str.lower)


def other_ids(table: Table, items: ItemKeys) -> Column:
    """For each row, by position, an id for its item that no item of the corpus has, or else "".

    Rows that say which side is which get none, since without the item they cannot be put in one orientation.
    """
    table, rows, _, keys = _sides_of_join(table, items)
    if side_pairs(keys) or "score_b" in table:
        return pd.Series("", index=rows.index, dtype="str")
    ids = table["item"].reset_index(drop=True) if "item" in keys else pd.util.hash_pandas_object(rows).astype("str")
    return ids.mask(is_in(ids, items.corpus.items["item"]), "")


def _sides_of_join(table: Table, items: ItemKeys) -> tuple[Table, pd.DataFrame, pd.DataFrame, list[str]]:
    """The table, its rows' keys, each item's keys in both orientations, and the key columns."""
    table = _with_question(table, items.known)
    keys = _keys(table, items.known)
    rows, views = _comparable(table.frame[keys]).reset_index(drop=True), items.views(keys)
    as_given = views[~views["CROSSED"]] if side_pairs(keys) else views
    for key in keys:
        rows[key] = _as_known(rows[key], as_given[key])
    return table, rows, views, keys


def _comparable(keys: pd.DataFrame) -> pd.DataFrame:
    return keys.assign(**{c: map_distinct(keys[c], _LOOSELY.get(c, text_key)) for c in keys.columns})


def _as_known(cells: Column, known: Column) -> Column:
    """The cells, with `7.0` written as `7`, or `7` as `7.0`, where the corpus has only that spelling."""
    if is_in(cells, known).all():
        return cells
    whole = without_decimals(cells)
    known = known[is_in(known, pd.concat([cells, whole, cells + ".0"]))]  # It may be much the longer.
    cells = cells.where(is_in(cells, known) | ~is_in(whole, known), whole)
    return cells.where(is_in(cells, known) | ~is_in(cells + ".0", known), cells + ".0")


def _known_ids(corpus: Corpus) -> pd.DataFrame:
    """Each item as the user's tables gave it, before any merge. Upper case keeps our columns apart from theirs."""
    if not isinstance(corpus, MergedCorpus):
        return corpus.items.assign(ITEM=corpus.items["item"], FLIPPED=False)
    flipped = corpus.aliases["flipped"].to_numpy()
    items = corpus.items.iloc[corpus.positions(corpus.aliases["item"])].reset_index(drop=True)
    return swap_sides(items, flipped).assign(ITEM=items["item"], FLIPPED=flipped, item=corpus.aliases.index)


def _with_question(table: Table, known: pd.DataFrame) -> Table:
    """Rename `question_id`, which other tools' logs use, to `item` or `cluster` if the corpus has no such column."""
    if "question_id" not in table or "question_id" in known or "item" in table or "cluster" in table:
        return table
    ours = "item" if table["question_id"].isin(known["item"]).any() else "cluster"
    return table.with_frame(table.frame.rename(columns={"question_id": ours}))


def _keys(table: Table, known: pd.DataFrame) -> list[str]:
    shared = [c for c in table.frame.columns if c in known and c not in VERDICT_COLUMNS and (table[c] != "").any()]
    sides = [pair for pair in side_pairs(shared) if pair[0] in ("model_a", "response_a")]
    if not sides and (unusable := [a for a, _ in side_pairs(table.frame.columns) if a in ("model_a", "response_a")]):
        problem = f"its rows say which side is which by {unusable[0]}, and the corpus has no such column."
        raise table.error(f"{problem} Add both sides' columns to the items, so that each verdict can be placed.")
    if "item" in table:
        # Models are enough to tell the sides, unless an item compares a model with itself.
        enough = ("model_a", "model_b") in sides and (known["model_a"] != known["model_b"]).all()
        return ["item", *(("model_a", "model_b") if enough else (column for pair in sides for column in pair))]
    if not set(shared) - _MODELS:
        raise missing_column(table, "item")
    return shared


def _join(rows: pd.DataFrame, views: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Join the rows to the items on `keys`. A row that names the model of only one side is matched on that side."""
    rows = rows.assign(ROW=np.arange(len(rows)))
    if "model_a" not in keys or "model_b" not in keys:
        return rows.merge(views, on=keys)
    blank = rows[["model_a", "model_b"]] == ""
    unnamed = np.select([blank["model_a"] & ~blank["model_b"], blank["model_b"] & ~blank["model_a"]], [1, 2], 0)
    parts: list[pd.DataFrame] = [
        rows[unnamed == index].merge(views, on=[key for key in keys if key != skipped])
        for index, skipped in enumerate(("", "model_a", "model_b"))
    ]
    return pd.concat(parts, ignore_index=True)


def no_match(table: Table, items: ItemKeys) -> InputError:
    """The error for a table of verdicts in which no row matches an item."""
    table, rows, views, keys = _sides_of_join(table, items)
    example = ", ".join(f"{key}={quoted(views[key].iloc[0])}" for key in keys)
    alike = next(filter(None, (look_alike(rows[key].unique(), views[key].unique()) for key in keys)), "")
    line = table.setting("columns", {"item": "YOUR_COLUMN"})
    fix = f"{alike}An item of the corpus has {example}. If the ids are in another column, {line}"
    return table.error("no row matches an item of the corpus.", np.ones(len(table), dtype=bool), fix, keys)
