"""Merges what the rows of all tables say about each item into one row for each item."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.corpus.files.table import ROWS_SHOWN, Column, Table, map_distinct, quoted
from harness.corpus.scale import Scale
from harness.corpus.tables.chat import unfold_chats
from harness.corpus.tables.columns import ITEM_COLUMNS, missing_column, side_pairs
from harness.corpus.tables.mirrors import swap_sides
from harness.errors import InputError
from harness.spelling import name_key, one_spelling, text_key
from harness.stats.arrays import Bools, Ints


class GatheredItems(NamedTuple):
    """The table of items, and the orientations in which pairs were stated."""

    frame: pd.DataFrame
    two_ways: Bools
    """For each item, whether its rows give it in both orientations."""
    flipped: Bools
    """For each rating, whether its row has the sides the other way round than `frame`."""


def gather_items(listed: Sequence[Table], ratings: Sequence[Table], scale: Scale, merge: bool) -> GatheredItems:
    """Collect each item's columns from all tables, and refuse rows that disagree about an item.

    `listed` are item tables, whose orientation counts first.
    """
    tables = [*listed, *ratings]
    version_of_row = []
    parts: list[pd.DataFrame] = []
    for index, table in enumerate(tables):
        columns = [c for c in table.frame.columns if index < len(listed) or c == "item" or c in ITEM_COLUMNS]
        versions, codes = _versions(table, columns)
        version_of_row.append(codes + sum(map(len, parts)))
        parts.append(unfold_chats(versions, scale).frame)
        _check_sides(table, parts[-1].columns, scale)
    origins = pd.concat(parts, keys=range(len(parts))).index
    frame = _same_models(_same_histories(pd.concat(parts, ignore_index=True).fillna("")), scale)
    item_of_row, ids = pd.factorize(frame["item"])
    flipped = np.zeros(len(frame), dtype=bool)
    if scale.paired and (sides := [column for pair in side_pairs(frame.columns) for column in pair]):
        compared = (given := _stating(frame[sides])) & _is_repeated(item_of_row, given)
        flipped[compared] = _against_the_fullest(frame.loc[compared, ["item", *sides]].reset_index(drop=True))
    frame = swap_sides(frame, flipped & merge)
    items = pd.DataFrame({"item": ids})
    for columns in _facts(frame):
        given = _stating(frame[columns])
        repeated = frame.loc[given & _is_repeated(item_of_row, given), ["item", *columns]]
        trimmed = repeated.assign(**{c: _comparable(repeated[c]) for c in columns}).drop_duplicates()
        if (clash := trimmed["item"].duplicated(keep=False)).any():
            raise _disagreement(trimmed[clash], origins, tables, mirrored=not merge and bool(flipped.any()))
        # Each item takes its first row that states these columns, or else its first row, where they are empty.
        order = np.argsort(~given, kind="stable")
        first = order[np.unique(item_of_row[order], return_index=True)[1]]
        rows = slice(len(ids)) if np.array_equal(first, np.arange(len(ids))) else first  # A slice copies no text.
        items = items.assign(**{column: frame[column].array[rows] for column in columns})
    two_ways = np.bincount(item_of_row, flipped, len(ids)) > 0
    return GatheredItems(items, two_ways, flipped[np.concatenate(version_of_row[len(listed) :])])


def _stating(cells: pd.DataFrame) -> Bools:
    return np.asarray(np.any([(column != "").to_numpy() for _, column in cells.items()], axis=0))


def _is_repeated(item_of_row: Ints, counted: Bools) -> Bools:
    """For each row, whether its item has several of the `counted` rows. Only those need to be compared."""
    return np.asarray(np.bincount(item_of_row, counted)[item_of_row] > 1)


def _comparable(cells: Column) -> Column:
    """Texts without their invisible differences, which arise when a text is pasted from one tool to another."""
    return cells.str.strip() if cells.str.isascii().all() else map_distinct(cells, text_key)


def _versions(table: Table, columns: list[str]) -> tuple[Table, Ints]:
    """The distinct rows of these columns, and each row's index among them, so that work is done once an item."""
    if len(table["item"].unique()) == len(table):
        return table.with_frame(table.frame[columns]), np.arange(len(table))
    codes = table.frame.groupby(columns, sort=False).ngroup().to_numpy()
    return table.with_frame(table.frame[columns].iloc[np.unique(codes, return_index=True)[1]]), codes


def _check_sides(table: Table, found: pd.Index, scale: Scale) -> None:
    for one, other in (scale.responses, scale.models) if scale.paired else ():
        if (one in found) != (other in found):
            raise missing_column(table, other if one in found else one)


def _same_histories(frame: pd.DataFrame) -> pd.DataFrame:
    """Give every row a history for each side, if any table has those."""
    if not {"history", "history_a", "history_b"} <= set(frame.columns):
        return frame
    sides = {side: frame[side].where(frame[side] != "", frame["history"]) for side in ("history_a", "history_b")}
    return frame.assign(**sides).drop(columns="history")


def _same_models(frame: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """Give each model one spelling, so that `GPT-4` and `gpt-4` are one row of a leaderboard."""
    columns = [column for column in scale.models if column in frame]
    names = one_spelling(name for column in columns for name in frame[column].unique())
    return frame.assign(**{c: map_distinct(frame[c], lambda name: names[name_key(name)]) for c in columns})


def _facts(frame: pd.DataFrame) -> list[list[str]]:
    """The groups of columns that are compared together: each pair of sides, and each other column alone.

    An empty cell states nothing. But two sides are stated together, since one response may really be empty.
    """
    pairs = side_pairs(frame.columns)
    paired = {column for pair in pairs for column in pair}
    return [*([column] for column in frame.columns if column not in {"item", *paired}), *map(list, pairs)]


def _against_the_fullest(frame: pd.DataFrame) -> Bools:
    """For each row, whether it matches its item's most complete row only with the sides exchanged."""
    pairs = side_pairs(frame.columns)
    if frame.empty:
        return np.zeros(0, dtype=bool)
    sides = frame[[column for pair in pairs for column in pair]].apply(_comparable)
    fullest = (sides != "").sum(axis=1).groupby(frame["item"]).transform("idxmax")
    model = sides.iloc[fullest.to_numpy()].reset_index(drop=True)
    straight = np.ones(len(frame), dtype=bool)
    crossed = np.ones(len(frame), dtype=bool)
    for a, b in pairs:
        silent = ((sides[a] == "") & (sides[b] == "")) | ((model[a] == "") & (model[b] == ""))
        straight &= silent | ((sides[a] == model[a]) & (sides[b] == model[b]))
        crossed &= silent | ((sides[a] == model[b]) & (sides[b] == model[a]))
    return np.asarray(crossed & ~straight)


def _disagreement(clash: pd.DataFrame, origins: pd.Index, tables: Sequence[Table], mirrored: bool) -> InputError:
    item = clash["item"].iloc[0]
    rows = clash[clash["item"] == item].head(ROWS_SHOWN)
    column = next(column for column in rows.columns if rows[column].nunique() > 1)
    texts = rows[column].tolist()
    differ_at = next(at for at in range(len(max(texts, key=len))) if len({text[at : at + 1] for text in texts}) > 1)
    start = max(differ_at - 20, 0)
    lines = [f"The rows of item {quoted(item)} disagree about its {column}:"]
    for (index, number), text in zip(origins[rows.index], texts, strict=True):
        table = tables[index]
        lines.append(f"  {table.name}, {table.unit} {number}: {quoted(('…' if start else '') + text[start:], 60)}")
    if (others := clash["item"].nunique() - 1) > 0:
        lines.append(f"  and likewise for {others:,} more")
    if mirrored:
        lines.append("To merge a pair that was rated in both orientations, remove `merge_mirrored: false`.")
    joined = tables[-1].setting("columns", {"item": [tables[-1].header("item"), "ANOTHER_COLUMN"]})
    return InputError("\n".join([*lines, f"Make them agree. If they are different items that share an id, {joined}"]))
