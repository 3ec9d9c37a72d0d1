"""Tables as the page shows them: values written out, and long ones cut."""

import numbers
import re
import textwrap
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness.analyses.keys import Metric, TableKind, spelt
from harness.analyses.leaderboards import rankings
from harness.analyses.results import Results, metrics
from harness.analyses.review.automatic import ROUTES
from harness.analyses.review.queue import REVIEW_TABLE
from harness.analyses.rows import KEY
from harness.report.links import Link, item_link

MOST_ROWS, _MOST_DRAWN = 40, 600
_OF_BOARDS = {one for one in vars(rankings).values() if isinstance(one, Metric | TableKind)}
_LONGEST_CELL = 300
_FIGURE = re.compile(r"(?:[+−]?\d[\d,.e−]*%?(?: \(.*\))?|–)?")
_Columns = dict[str, NDArray[np.object_]]


@dataclass(frozen=True)
class PageTable:
    """A table whose cells are written out for the page."""

    title: str
    header: list[str]
    numeric: list[bool]
    rows: list[list[str | Link]]
    note: str = ""
    left_out: str = ""

    @cached_property
    def letters(self) -> int:
        """About how many characters wide the table is."""
        texts = ([cell.text if isinstance(cell, Link) else cell for cell in row] for row in self.rows)
        columns = zip(self.header, zip(*texts, strict=True), strict=False)
        return sum(2 + min(max(map(len, (*name.split(), *cells))), 40) for name, cells in columns)

    @property
    def breadth(self) -> str:
        """The CSS marker of its width: `broad` is too wide for a phone, and `vast` for paper too.

        There, each row becomes a block.
        """
        if self.letters > 130:
            return "broad vast"
        return "broad" if self.letters > 42 else ""


def page_table(title: str, table: pd.DataFrame, note: str = "", file: str = "", most: int = MOST_ROWS) -> PageTable:
    """Write out a data frame for the page. It is cut to `most` rows if the whole of it is in `file`.

    Columns that are empty throughout are left out. A cell may be a `Link`, and those of the column `item` become one.
    """
    return _page_table(title, _columns(table.head(most) if file else table), len(table), note, file)


def _page_table(title: str, shown: _Columns, rows: int, note: str, file: str) -> PageTable:
    columns = {name: [_write(value) for value in column] for name, column in shown.items()}
    if "item" in columns:
        columns["item"] = [item_link(str(item)) for item in shown["item"]]
    size = max(map(len, shown.values()), default=rows)
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    return PageTable(
        title,
        list(columns),
        [name != "item" and _figures(cells) for name, cells in columns.items()],
        [list(row) for row in zip(*columns.values(), strict=True)],
        note,
        f"The first {size} of {rows:,} rows. All are in {file}." if size < rows else "",
    )


def _figures(cells: list[str | Link]) -> bool:
    return all(_FIGURE.fullmatch(cell.text if isinstance(cell, Link) else cell) for cell in cells)


def excerpt(table: pd.DataFrame, title: str, columns: list[str], kind: TableKind) -> PageTable | None:
    """Return the first rows of one of the run's tables, or None if it is empty."""
    return (
        page_table(title, spelt(table.filter(columns)), file=f"tables/{kind.name}.csv", most=6) if len(table) else None
    )


def metric_tables(results: Results) -> dict[str, PageTable]:
    """Return a table of each metric's rows in results.csv, by the metric's name."""
    known = metrics()
    columns = _columns(results.figures.drop(columns=KEY[0]))
    return {
        str(name): _backing(results, known[str(name)], {column: cells[rows] for column, cells in columns.items()})
        for name, rows in results.figures.groupby("metric", sort=False).indices.items()
    }


def result_tables(results: Results) -> dict[str, PageTable]:
    """Return each of the run's tables by name, except review.csv and the routes.

    The first has a subsection of its own, and repeats the items' texts and attributes. The second is for programs.
    """
    return {
        kind.name: _backing(results, kind, _columns(results.tables[kind.name]))
        for kind, table in results.typed_tables.items()
        if len(table) and kind not in (REVIEW_TABLE, ROUTES) and not (results.manifest.final and "item" in table)
    }


def _columns(table: pd.DataFrame) -> _Columns:
    """Convert a frame to plain arrays, since pandas is slow on the hundred or so small tables of a report."""
    return {str(name): column.to_numpy(object) for name, column in table.items()}


def _backing(results: Results, kind: Metric | TableKind, table: _Columns) -> PageTable:
    """Build the table of figures behind a chart.

    The rows that the chart draws come first, and are not cut: the main estimates, under the chart's rule.
    """
    title, file = (kind.name, "results.csv") if isinstance(kind, Metric) else (f"tables/{kind.name}.csv",) * 2
    blank = np.full(len(next(iter(table.values()))), "", object)
    part, variant, rules = (table.get(name, blank) for name in ("slice", "variant", "rule"))
    rule = results.corpus.scale.board_rule(results.rule) if kind in _OF_BOARDS else results.rule
    rank = (part != "") * 4 + (variant != "") * 2 + ((rules != "") & (rules != rule) & (rule in rules))
    drawn = int((rank == 0).sum()) if table.keys() & {"judge", "rule"} else 0
    shown = np.argsort(rank, kind="stable")[: min(max(drawn, MOST_ROWS), _MOST_DRAWN)]
    return _page_table(title, {name: cells[shown] for name, cells in table.items()}, len(rank), kind.meaning, file)


def _write(value: object) -> str | Link:
    if isinstance(value, Link):
        return value
    if isinstance(value, str):
        return (
            value
            if len(value) <= _LONGEST_CELL
            else textwrap.shorten(value[: 2 * _LONGEST_CELL], _LONGEST_CELL, placeholder="…")
        )
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, numbers.Real):
        number = float(value)
        whole = number.is_integer() or abs(number) >= 1000
        return (
            f"{number + 0.0:,.0f}" if whole else f"{number:.3f}" if abs(number) >= 0.001 else f"{number:.1g}"
        ).replace("-", "−")
    return str(value)
