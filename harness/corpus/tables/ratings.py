"""Turns one table of ratings into a row for each rating, with a label of the scale."""

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from harness.config.corpus import RatingOptions
from harness.corpus.corpus import INCLUSION_PROBABILITY, RATING_COLUMNS, ROUND
from harness.corpus.files.table import Table, is_in, listed, map_distinct
from harness.corpus.scale import ORDERS, Scale
from harness.corpus.tables.columns import STANDARD_COLUMNS, find_column, missing_column, require, require_filled
from harness.corpus.tables.draws import SWAPPED, is_sheet
from harness.corpus.tables.ids import refuse_mangled_ids
from harness.corpus.tables.labels import label_codes
from harness.corpus.tables.times import read_seconds, read_times
from harness.messages import private, public
from harness.spelling import column_key, label_key
from harness.stats.arrays import MISSING, Ints

RESPONSE = "its response"
"""The column that says which of the four kinds of response below a row holds. The last three are left out."""
LABELLED = "a label"
BLANK = "no label"
NOT_APPLICABLE = "not applicable"
NULL = "its label is mapped to null"


def check_ratings(table: Table, options: RatingOptions, scale: Scale, labels: Mapping[str, str | None]) -> Table:
    """The table's valid ratings, a row each.

    `labels` are the meanings that the table's format gives to labels of its own.
    """
    return ratings_among(read_responses(table, options, scale, labels), options)


def read_responses(table: Table, options: RatingOptions, scale: Scale, labels: Mapping[str, str | None]) -> Table:
    """A row for each cell in which a rater could answer, with its label of the scale or "", and its `RESPONSE`."""
    require(table, "item")
    if options.rater_columns:
        table = _warn_of_unread_raters(_wide_to_long(table, options.rater_columns))
    if "label" not in table:
        wide = table.setting("rater_columns", ["FIRST_RATER", "SECOND_RATER"])
        raise missing_column(table, "label", f"If each rater has a column, {wide}")
    blank = (table["label"] == "").to_numpy()
    inapplicable = map_distinct(table["label"], label_key).isin(list(map(label_key, options.not_applicable or ())))
    label = np.where(blank | inapplicable, MISSING, _named_winners(table, scale, [*labels, *options.labels]))
    rest = (label == MISSING) & ~blank & ~inapplicable.to_numpy()
    label[rest] = scale.coarsen(label_codes(table.with_frame(table.frame[rest]), scale, options, labels))
    response = np.select([blank, inapplicable, label == MISSING], [1, 2, 3], 0)
    responses = pd.array([LABELLED, BLANK, NOT_APPLICABLE, NULL], dtype="str").take(response)
    table = table.assign(label=pd.array([*scale.labels, ""], dtype="str").take(label), **{RESPONSE: responses})
    return table.assign(pool=options.pool) if options.pool else table


def ratings_among(responses: Table, options: RatingOptions) -> Table:
    """The responses that have a label, with their ids checked and their times and orders parsed."""
    table = responses
    for reason in (BLANK, NOT_APPLICABLE, NULL):
        words = "answered “cannot tell”, or the like" if reason == NULL and is_sheet(table) else reason
        table = table.without(table[RESPONSE] == reason, public(words))
    table = table.with_frame(table.frame.drop(columns=RESPONSE))
    require_filled(table, "item")
    refuse_mangled_ids(table)
    if "time" in table:
        table = table.assign(time=read_times(table, options.dates))
    if "seconds" in table:
        table = table.assign(seconds=read_seconds(table))
    if "shown" in table:
        table = table.assign(shown=table["shown"].str.lower())
        if (odd := ~table["shown"].isin(["", *ORDERS])).any():
            fix = f"Correct them or, to ignore the column, {table.setting('columns', {'shown': None})}"
            raise table.error("`shown` is the order that the rater saw: ab or ba.", odd, fix, ["shown"])
    return table


def unlabelled_rows(table: Table, ratings: Table) -> Table:
    """What a table says of the items on which `check_ratings` found no rating. A sheet's texts are not the items'."""
    of_a_rating = (*RATING_COLUMNS[1:], "shown", ROUND, INCLUSION_PROBABILITY, SWAPPED)
    columns = [column for column in ratings.frame.columns if column in table and column not in of_a_rating]
    rows = ~is_in(table["item"], ratings["item"]) & (table["item"] != "") & (not is_sheet(table))
    return table.with_frame(table.frame.loc[rows, columns].assign(label=""))


def _named_winners(table: Table, scale: Scale, mapped: list[str]) -> Ints:
    """The label of each row that names the model that won, unless that name has a meaning as a label."""
    if not (scale.paired and "model_a" in table and "model_b" in table):
        return np.full(len(table), MISSING)
    winner, a, b = (map_distinct(table[column], label_key) for column in ("label", "model_a", "model_b"))
    free = (a != b) & ~winner.isin([label_key(label) for label in (*scale.labels, *mapped)]) & ~winner.str.isdigit()
    return np.select([free & (winner == a), free & (winner == b)], [0, len(scale.labels) - 1], MISSING)


def _warn_of_unread_raters(table: Table) -> Table:
    """Warn of columns that hold labels but are not in `rater_columns`, so that no rater is silently lost."""
    labels = {label_key(label) for label in table["label"].unique()}
    found = {
        c: set(map(label_key, table[c].unique()[:200])) - {""} for c in table.frame.columns if c not in STANDARD_COLUMNS
    }
    enough = max(len(labels) / 2, 1)
    if missed := [table.header(c) for c, values in found.items() if len(values) > enough and values <= labels]:
        warning = (
            public("Some columns hold what could be labels, but are not among `rater_columns`: ")
            + private(listed(missed, len(missed)), instead=f"{len(missed):,} in all", kind="rater")
            + public(". If they are raters, add them.")
        )
        return replace(table, warnings=(*table.warnings, warning))
    return table


def _wide_to_long(table: Table, rater_columns: list[str] | dict[str, list[str]]) -> Table:
    """Reshape a wide table to a row for each filled cell. A row with none stays, and is counted as having no label."""
    by_pool = rater_columns if isinstance(rater_columns, dict) else {"": rater_columns}
    pools: dict[str, str] = {}
    for pool, patterns in by_pool.items():
        for column in (column for pattern in patterns for column in _matching(table, pattern)):
            if pools.setdefault(column, pool) != pool:
                both = listed([pools[column], pool])
                raise table.error(f"`rater_columns` puts '{table.header(column)}' in two pools: {both}. Keep one.")
    filled = (table.frame[list(pools)] != "").to_numpy(copy=True)
    filled[~filled.any(axis=1), 0] = True
    rows, columns = np.nonzero(filled)
    cells = pd.concat([table[column] for column in pools]).array.take(columns * len(table) + rows)
    raters = pd.array([table.header(column) for column in pools], dtype="str").take(columns)
    frame = table.frame.drop(columns=list(pools)).iloc[rows].assign(rater=raters, label=cells)
    if isinstance(rater_columns, dict):
        frame["pool"] = pd.array(list(pools.values()), dtype="str").take(columns)
    return replace(table, frame=frame, name=table.name + public(" (a row for each rating)"))


def _matching(table: Table, pattern: str) -> list[str]:
    key = column_key(pattern).replace("[", "[[]")
    found = [column for column in table.frame.columns if column not in STANDARD_COLUMNS and fnmatchcase(column, key)]
    return found or [find_column(table, pattern, "`rater_columns`")]
