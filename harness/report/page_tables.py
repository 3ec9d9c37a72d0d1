"""Tables as the page shows them: values written out, and long ones cut."""

import numbers
import re
import textwrap
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from harness.analyses.keys import TableKind, spelt
from harness.escaping import Quotation
from harness.report.links import Link, item_link

MOST_ROWS = 40
_USERS_TEXT = re.compile("example|response(_[ab])?|its reply|the part that decided")
_LONGEST_CELL = 300
_FIGURE = re.compile(r"(?:[+−]?\d[\d,.e−]*%?(?: \(.*\))?|–)?")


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
    shown = table.head(most) if file else table
    columns = {str(name): [_write(value) for value in column.tolist()] for name, column in shown.items()}
    if "item" in columns:
        columns["item"] = [item_link(str(item)) for item in shown["item"]]
    for name in filter(_USERS_TEXT.fullmatch, columns):
        columns[name] = [Quotation(cell) for cell in columns[name]]
    size, rows = len(shown), len(table)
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
