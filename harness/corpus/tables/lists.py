"""Expands ratings or verdicts that lie in lists inside an item's row to a row for each."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from harness.corpus.files.table import Table, starting_with
from harness.corpus.files.typed import table_of_records
from harness.corpus.tables.messages import parse_literal
from harness.spelling import column_key

LIST_NAME, LIST_POSITION = "its list", "its place"
"""The columns that say where an entry was. No user's column has a space in its key."""

# Under another name, such as `tags`, a list of bare values may be one rater's several ticks.
RATINGS_LIST_NAME = re.compile(
    r"(annotations|ratings|votes|scores|judge?ments|verdicts|grades|(annotator|rater|human)_labels)$"
)
ROWS_INSPECTED = 100
"""What a column's lists hold is decided from this many of them."""


def find_lists(table: Table) -> dict[str, list[str]]:
    """The columns that hold lists of ratings, each with its entries' fields. A bare entry is the field `label`."""
    found = {}
    for column in table.frame.columns:
        cells = starting_with(table[column], "[")
        filled = cells[cells.str.match(r"\s*\[\s*[^\s\]]")].head(ROWS_INSPECTED)
        try:
            entries = [entry for cell in filled for entry in _entries(cell) if entry is not None]
        except ValueError:
            continue
        fields = list(dict.fromkeys(column_key(key) for entry in entries for key in _fields(entry)))
        is_chat = {"role", "content"} <= set(fields) or {"from", "value"} <= set(fields)
        if entries and not is_chat and (isinstance(entries[0], dict) or RATINGS_LIST_NAME.search(column)):
            found[column] = fields
    return found


def explode_lists(table: Table, wanted: Collection[str], expected: Collection[str]) -> tuple[Table, list[str]]:
    """Expand the lists that hold a `wanted` column which the rows lack. A list's field `x` is also `LIST.x`.

    Returns the table, and the columns that came from the lists.
    """
    if any(name in table and starting_with(table[name], "[").empty for name in wanted):
        return table, []
    lists = find_lists(table)
    chosen = [
        column
        for column, fields in lists.items()
        if any(name == column or name.startswith(f"{column}_") or name in fields for name in wanted)
    ]
    chosen = chosen or [column for column in lists if RATINGS_LIST_NAME.search(column)]
    return explode(table, chosen, expected) if chosen else (table, [])


def explode(table: Table, columns: Sequence[str], expected: Collection[str] = ()) -> tuple[Table, list[str]]:
    """Expand the lists in `columns` to a row for each entry. Returns the table and the new columns.

    A row whose lists are empty stays, as one without a label.
    """
    found = table_of_records(table.name, _records(table, columns), table.unit)
    rest = table.frame.drop(columns=list(columns)).iloc[found.frame.index]
    new = {LIST_NAME: found["_list"], LIST_POSITION: found["_place"]}
    headers = dict(table.headers)
    for field in found.frame.columns.drop(["_list", "_place"]):
        cells = found[field]
        for column in columns:
            if field == "label" and column in expected:
                new[column] = cells.where(found["_list"] == column, "")
            if field in rest or f"{column}_{field}" in expected:
                new[f"{column}_{field}"] = cells.where(found["_list"] == column, "")
                headers[f"{column}_{field}"] = f"{table.header(column)}.{found.header(field)}"
        if field not in rest:
            new[field] = cells
            headers[field] = found.header(field)
    frame = pd.concat([rest, pd.DataFrame({name: cells.array for name, cells in new.items()}, rest.index)], axis=1)
    return replace(table, name=f"{table.name} (a row for each rating)", frame=frame, headers=headers), list(new)[2:]


def _records(table: Table, columns: Sequence[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    for position, cells in enumerate(zip(*(table[column].tolist() for column in columns), strict=True)):
        try:
            records = [
                _fields(entry) | {"_list": column, "_place": place}
                for column, cell in zip(columns, cells, strict=True)
                for place, entry in enumerate(_entries(cell))
            ]
        except ValueError:
            problem = f"{' and '.join(map(table.header, columns))} should be a list of ratings."
            rows = np.arange(len(table)) == position
            raise table.error(problem, rows, "Write it as JSON, with an entry for each.", columns) from None
        yield from ((position, record) for record in records or [{"_list": columns[0], "_place": 0}])


def _entries(cell: str) -> list[Any]:
    if not isinstance(entries := parse_literal(cell.strip() or "[]"), list):
        raise ValueError("not a list")
    return entries


def _fields(entry: Any) -> dict[str, Any]:
    if entry is None:
        return {}
    return entry if isinstance(entry, dict) else {"label": entry}
