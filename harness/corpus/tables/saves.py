"""Reads the files that a labelling page saves, of which one rater may have sent several."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness.corpus.files.table import Table, listed, map_distinct
from harness.corpus.tables.draws import SETTLED_LABEL, is_sheet
from harness.messages import public
from harness.spelling import label_key, name_key

PAGE, EDIT = "sheet_page", "sheet_edit"
"""The page's id, and when the row was last changed there: `t` and Unix time in milliseconds, which no spreadsheet
rewrites. The names are also in labelling/assets/file.js."""

_ANSWER = ["label", SETTLED_LABEL]
_TYPED = (*_ANSWER, "rater", "note", "pool")
_ROW = [PAGE, "rater", "item"]


def newest_answers(tables: Sequence[Table]) -> list[Table]:
    """Keep one row for each rater and item of a page: the one that was changed last, whichever file it is in."""
    saved = {place: _as_typed(table) for place, table in enumerate(tables) if PAGE in table and is_sheet(table)}
    if not saved:
        return list(tables)
    rows = pd.concat([_versions(table).assign(file=place) for place, table in saved.items()], ignore_index=True)
    rows["file_edit"] = rows.groupby("file")[EDIT].transform("max")
    ranked = rows[rows[PAGE] != ""].sort_values([EDIT, "answered", "file_edit"], kind="stable")
    newest = ranked.groupby(_ROW)[EDIT].transform("max")
    _refuse_ties(ranked[(ranked[EDIT] == newest) & ranked["answered"]], rows, saved)
    superseded = ranked.duplicated(_ROW, keep="last").reindex(rows.index, fill_value=False)
    reason = public("saved again from the same page")
    kept = {place: table.without(superseded[rows["file"] == place], reason) for place, table in saved.items()}
    return [kept.get(place, table) for place, table in enumerate(tables)]


def _as_typed(table: Table) -> Table:
    """Remove the apostrophe by which the page keeps a spreadsheet from running a text as a formula."""
    return table.assign(
        **{name: table[name].str.replace(r"^'(\s*[=+\-@])", r"\1", regex=True) for name in _TYPED if name in table}
    )


def _versions(table: Table) -> pd.DataFrame:
    rows = table.frame.reindex(columns=[*_ROW, EDIT, *_ANSWER], fill_value="").reset_index(drop=True)
    return rows.assign(
        rater=map_distinct(rows["rater"], name_key),
        answered=rows["label"] != "",
        **{name: map_distinct(rows[name], label_key) for name in _ANSWER},
        **{EDIT: pd.to_numeric(rows[EDIT].str.removeprefix("t"), errors="coerce").astype(float).fillna(0)},
    )


def _refuse_ties(newest: pd.DataFrame, rows: pd.DataFrame, saved: dict[int, Table]) -> None:
    """Stop where the newest versions of a row differ, since one was edited outside the page and nothing says which."""
    distinct = newest.drop_duplicates([*_ROW, *_ANSWER])
    tied = distinct[distinct.duplicated(_ROW, keep=False)]
    if len(tied):
        places = tied["file"].unique().tolist()
        raise saved[places[0]].error(
            f"one rater's answers differ in {listed(saved[place].short_name for place in places)}, which were edited "
            "after the page saved them.",
            np.isin(rows.index[rows["file"] == places[0]], tied.index),
            "Keep only the file, or the rows, that are right.",
            ["item", "rater", *_ANSWER],
        )
