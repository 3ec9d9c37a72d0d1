"""Reshapes a table of verdicts to a row for each call, however it nests them and whatever else it holds."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from harness.config.criteria import PLACEHOLDER
from harness.config.recorded_judges import RecordedConfig
from harness.config.root import Config
from harness.config.tables import Location, paths_of
from harness.corpus.files.read import read_once, tables_at
from harness.corpus.files.table import Column, Table, map_distinct
from harness.corpus.sources.criteria import (
    check_shared_labels,
    criterion_columns,
    filled_in,
    own_column,
    rows_about,
    varies,
)
from harness.corpus.tables.lists import LIST_POSITION, ROWS_INSPECTED, explode_lists
from harness.corpus.tables.messages import parse_literal
from harness.judges.recorded.scores import SIDES
from harness.messages import public
from harness.spelling import column_key, name_key
from harness.trials.parsing.thinking import is_parts

_ANSWERS = ("label", "reply")
_TRIAL_COLUMNS = ("judge", "order", "format", "repeat")


def one_row_a_call(table: Table, expected: Collection[str], settings: RecordedConfig, config: Config) -> Table:
    """Expand a plain table's lists of verdicts or replies to a row each.

    `settings` are as the config gives them, before a criterion's name is filled in.
    """
    settings, beside = filled_in(settings, config), is_beside_ratings(settings, config)
    answers = (*_ANSWERS, "score", *SIDES) if settings.scores else _ANSWERS
    named = {ours: names for ours in answers if (names := settings.columns.get(ours))}
    wanted = [column_key(names[0]) for names in named.values()] or answers
    own = [config.criterion.column] if config.criterion and not named else []
    if any(column in table and _holds_messages(table[column]) for column in wanted):
        fields: list[str] = []
    else:
        table, fields = explode_lists(table, [*wanted, *own], expected)
    if settings.orders == "listed" and (not fields or "order" in table):
        problem = "`orders: listed` is for a list of two verdicts in each row, and no column `order`."
        raise table.error(problem, fix=f"Remove it from the judge '{settings.name}'.")
    if settings.orders == "listed":
        table = _with_listed_orders(table)
    if fields:
        apart = {*_TRIAL_COLUMNS, "rater", "criterion", *map(column_key, settings.where)}.intersection(fields)
        told_apart = apart or settings.columns.keys() & _TRIAL_COLUMNS or settings.orders == "listed"
        if not told_apart and "repeat" not in table:
            table = table.assign(repeat=table[LIST_POSITION])
        if len(fields) == 1 and not named and fields[0] not in {*answers, *criterion_columns(config)}:
            table = table.assign(label=table[fields[0]])
    if (table.by_rater or "rater" in fields) and "judge" not in table:
        table = table.assign(judge=table["rater"])
    if (table.by_rater or fields) and not named and "reply" not in table and settings.verdicts:
        table = table.with_frame(table.frame.rename(columns={"label": "reply"}))
    if (named or settings.scores or settings.extracts) and "label" not in named and beside:
        # That `label` is a person's.
        table = table.with_frame(table.frame.drop(columns={"label"} - set(wanted if named else ()), errors="ignore"))
    return table


def _holds_messages(cells: Column) -> bool:
    """Whether a column's lists are the parts of one reply, such as thinking and text, and not several replies."""
    lists = cells[cells.str.match(r"\s*\[\s*\{")].head(ROWS_INSPECTED)
    return any(is_parts(parse_literal(cell)) for cell in lists)


def _with_listed_orders(table: Table) -> Table:
    if (further := ~table[LIST_POSITION].isin(["0", "1"])).any():
        problem = "under `orders: listed`, a list has one verdict for each order, and some have more."
        raise table.error(problem, further, "Give each entry an `order` and a `repeat` instead.")
    return table.assign(order=table[LIST_POSITION].map({"0": "ab", "1": "ba"}))


def about_criterion(table: Table, settings: RecordedConfig, config: Config) -> Table:
    """The rows or the column of a tidy table that are about the config's criterion, or its aspect of SummEval."""
    if config.corpus.aspect and "aspect" in table:
        return table.without(map_distinct(table["aspect"], name_key) != config.corpus.aspect, public("another aspect"))
    if (criterion := config.criterion) is None:
        return table
    if "criterion" in table:
        return rows_about(table, criterion, "criterion")
    picked = criterion.keys.extracts or criterion.keys.verdicts or PLACEHOLDER in f"{settings.field}{settings.pattern}"
    if varies(settings) or (picked and "reply" in table):
        return table
    # Beside the ratings, a criterion's own column is the people's.
    free = not is_beside_ratings(settings, config) and not settings.columns.keys() & {*_ANSWERS, "score"}
    columns = {one.name: own_column(one, table.frame.columns) for one in config.every_criterion} if free else {}
    if own := columns.get(criterion.name):
        return table.assign(label=table[own])
    if any(columns.values()) and not any(column in table for column in (*_ANSWERS, "score")):
        return table.without(np.ones(len(table), dtype=bool), public("another criterion"))
    check_shared_labels(table, config, free)
    return table


def is_beside_ratings(settings: RecordedConfig, config: Config) -> bool:
    """Whether the judge's verdicts are in the same file or DataFrame as the people's ratings."""

    own = _files_at(settings.path, config)
    return any(
        settings.path is ratings.path or not own.isdisjoint(_files_at(ratings.path, config))
        for ratings in config.corpus.ratings or ()
    )


def _files_at(location: Location | None, config: Config) -> frozenset[Path]:
    """The files that a location names, however it spells them."""
    paths, folder = paths_of(location) if location is not None else (), config.locate("")
    return read_once(
        ("files", folder, paths), lambda: frozenset(file.resolve() for one in paths for file in tables_at(one, folder))
    )


def once_an_item(table: Table) -> Table:
    """Keep one row for each verdict in a table of ratings, where it stands on each of an item's rows, or on one."""
    answers = [column for column in _ANSWERS if column in table]
    if "item" not in table or not answers:
        return table
    trial = [column for column in ("item", "model_a", "response_a", *_TRIAL_COLUMNS) if column in table]
    blank = (table.frame[answers] == "").all(axis=1)
    has_one = (~blank).groupby([table[column].to_numpy() for column in trial]).transform("any")
    return table.without(
        table.frame.duplicated([*trial, *answers]) | (blank & has_one), public("its item's verdict again")
    )
