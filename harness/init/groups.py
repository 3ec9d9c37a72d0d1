"""Guess whether the items come from several releases or weeks: by a column, or by a file for each."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from harness.config.sources import PLAIN_TABLE
from harness.corpus.files.table import Table, listed
from harness.corpus.groups import FILE, GROUP_MARK
from harness.corpus.tables.columns import CONVERSATIONS, TEXTS
from harness.init import names
from harness.init.guess import Guesses, guess_columns
from harness.init.tables import InitInput, InitInputs, holds_only_items, holds_verdicts, sorted_by_content
from harness.init.writing import as_a_glob
from harness.spelling import column_key

_COLUMN = re.compile(
    r"((app|product|prompt|bot|agent|system|iso)_?)?(release|version|build|week|month)(_?(id|name|tag|number|start))?"
)
_FILE_NAME = re.compile(
    r"(?<![a-z])((release|version|build|week|old|new|before|after|baseline|candidate)(?![a-z])|(v|w|wk)\d)|20\d\d-\d\d"
)
_NEW_ITEMS = 1.1
"""Groups together have at least this many times the distinct items of the largest. Rounds of rating have the same."""


class GroupGuess(NamedTuple):
    """A guess at `by`, with its reason, and the inputs to guess the rest of the config from."""

    by: str
    reason: str
    files: InitInputs


def guess_groups(found: Sequence[InitInput]) -> GroupGuess | None:
    """Guess `by`, or return None if nothing shows groups clearly."""
    if any(one.format != PLAIN_TABLE for one in found):
        return None
    return _by_column(found) or _by_file(found)


def _by_column(found: Sequence[InitInput]) -> GroupGuess | None:
    files = sorted_by_content(found)
    sources = [files.items] if files.items else files.ratings
    shared = (column for column in sources[0].table.frame.columns if all(column in one.table for one in sources))
    if (column := next(filter(_COLUMN.fullmatch, shared), None)) is None:
        return None
    cells = pd.concat([one.table[column] for one in sources])
    groups = names.spellings(cells)
    parts = [one.table.with_frame(rows) for one in sources for _, rows in one.table.frame.groupby(column)]
    if not 1 < len(groups) <= len(cells) / 2 or not _hold_other_items(parts):
        return None

    def apart(one: InitInput) -> InitInput:
        return _told_apart(one, one.table[column], column) if column in one.table else one

    files = InitInputs([*map(apart, files.ratings)], files.items, [*map(apart, files.verdicts)])
    return GroupGuess(sources[0].table.header(column), f"it holds {listed(groups, 3)}", files)


def _by_file(found: Sequence[InitInput]) -> GroupGuess | None:
    verdicts = [one for one in found if holds_verdicts(one) and not _has_texts(one)]
    sources = [one for one in found if one not in verdicts and _has_texts(one)]
    items = [one for one in sources if holds_only_items(one)]
    sources = items or sources
    stems = [one.file.file_name for one in sources]
    if len(stems) < 2 or not all(_FILE_NAME.search(stem.lower()) for stem in stems):
        return None
    if any(map(names.names_a_model, stems)) or not _hold_other_items([one.table for one in sources]):
        return None
    ratings = [_told_apart(one, one.file.file_name) for one in found if one not in (*items, *verdicts)]
    if not ratings or len(_as_one(items)) > 1:
        return None
    files = InitInputs(ratings, _as_one(items)[0] if items else None, _as_one(verdicts))
    return GroupGuess(FILE, f"a file each for {listed(stems, 3)}", files)


def _named(table: Table) -> Table:
    return guess_columns(table, Guesses())


def _has_texts(one: InitInput) -> bool:
    named = _named(one.table)
    return any(column in named for column in (*TEXTS, *CONVERSATIONS))


def _hold_other_items(tables: Sequence[Table]) -> bool:
    """Whether the tables differ in their ids or texts, and so are not the same items rated again."""
    frames = [_named(table).frame.filter(["item", *TEXTS, *CONVERSATIONS]).drop_duplicates() for table in tables]
    if frames[0].columns.empty:
        return False
    return len(pd.concat(frames).drop_duplicates()) >= _NEW_ITEMS * max(map(len, frames))


def _told_apart(one: InitInput, groups: "pd.Series[str] | str", column: str = "") -> InitInput:
    """The input as `by` reads it: each group's ids are its own, and the groups' column is no label or pool."""
    table = one.table.with_frame(one.table.frame.drop(columns=column, errors="ignore"))
    named = _named(table)
    if "item" in named and (ids := column_key(named.header("item"))) in table:
        table = table.assign(**{ids: table[ids] + GROUP_MARK + groups})
    return replace(one, table=table)


def _as_one(inputs: Sequence[InitInput]) -> list[InitInput]:
    """The first input under a glob for them all, if they are named after groups and one matches; or else all."""
    locations = as_a_glob([one.location for one in inputs])
    if len(locations) == 1 < len(inputs) and not any(names.names_a_model(one.file.file_name) for one in inputs):
        return [replace(inputs[0], location=locations[0])]
    return list(inputs)
