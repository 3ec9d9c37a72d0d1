"""Tables as the page shows them: values written out, and long ones cut."""

import numbers
import re
import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.analyses.keys import Metric, TableKind, spelt
from harness.analyses.leaderboards import rankings
from harness.analyses.results import Results, metrics
from harness.analyses.review.queue import REVIEW_TABLE
from harness.analyses.rows import KEY
from harness.report.links import Link, item_link

MOST_ROWS, _MOST_DRAWN = 40, 600
_OF_BOARDS = {one for one in vars(rankings).values() if isinstance(one, Metric | TableKind)}
_LONGEST_CELL = 300
_FIGURE = re.compile(r"(?:[+−]?\d[\d,.e−]*%?(?: \(.*\))?|–)?")


@dataclass(frozen=True)
class Sheet:
    title: str
    header: list[str]
    numeric: list[bool]
    rows: list[list[str | Link]]
    note: str = ""
    left_out: str = ""

    @property
    def breadth(self) -> str:
        """`broad` is too wide for a phone, and `vast` for paper too. There, each row becomes a block."""
        texts = ([cell.text if isinstance(cell, Link) else cell for cell in row] for row in self.rows)
        columns = zip(self.header, zip(*texts, strict=True), strict=False)
        letters = sum(2 + min(max(map(len, (*name.split(), *cells))), 40) for name, cells in columns)
        return "broad vast" if letters > 130 else "broad" * (letters > 42)


def sheet(title: str, table: pd.DataFrame, note: str = "", file: str = "", most: int = MOST_ROWS) -> Sheet:
    """A table that is also in a `file` is cut. Columns that are empty throughout are left out.

    A cell may be a `Link`, and those of the column `item` become one.
    """
    shown = table.head(most) if file else table
    columns = {name: [_write(value) for value in column.tolist()] for name, column in shown.items()}
    if "item" in columns:
        columns["item"] = [item_link(str(item)) for item in shown["item"]]
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    return Sheet(
        title,
        [str(name) for name in columns],
        [name != "item" and _figures(cells) for name, cells in columns.items()],
        [list(row) for row in zip(*columns.values(), strict=True)],
        note,
        f"The first {len(shown)} of {len(table):,} rows. All are in {file}." if len(shown) < len(table) else "",
    )


def _figures(cells: list[str | Link]) -> bool:
    return all(_FIGURE.fullmatch(cell.text if isinstance(cell, Link) else cell) for cell in cells)


def excerpt(table: pd.DataFrame, title: str, columns: list[str], kind: TableKind) -> Sheet | None:
    return sheet(title, spelt(table.filter(columns)), file=f"tables/{kind.name}.csv", most=6) if len(table) else None


def metric_sheets(results: Results) -> dict[str, Sheet]:
    known = metrics()
    return {
        str(name): _backing(results, known[str(name)], rows.drop(columns=KEY[0]))
        for name, rows in results.figures.groupby("metric", sort=False)
    }


def table_sheets(results: Results) -> dict[str, Sheet]:
    """review.csv has an exhibit of its own, and repeats the items' texts and attributes."""
    return {
        kind.name: _backing(results, kind, results.tables[kind.name])
        for kind, table in results.typed_tables.items()
        if len(table) and kind != REVIEW_TABLE
    }


def _backing(results: Results, kind: Metric | TableKind, table: pd.DataFrame) -> Sheet:
    """The rows that a chart draws come first, and are not cut: the main estimates, under the chart's rule."""
    title, file = (kind.name, "results.csv") if isinstance(kind, Metric) else (f"tables/{kind.name}.csv",) * 2
    key = table.reindex(columns=["slice", "variant", "rule"], fill_value="")
    rule = results.corpus.scale.board_rule(results.rule) if kind in _OF_BOARDS else results.rule
    other_rule = ~key["rule"].isin(["", rule]) & (rule in set(key["rule"]))
    rank = ((key["slice"] != "") * 4 + (key["variant"] != "") * 2 + other_rule).to_numpy()
    drawn = int((rank == 0).sum()) if table.columns.isin(["judge", "rule"]).any() else 0
    most = min(max(drawn, MOST_ROWS), _MOST_DRAWN)
    return sheet(title, table.iloc[np.argsort(rank, kind="stable")], kind.meaning, file, most)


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
