"""A table of text that records where it came from, and why any of its rows were left out."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.corpus.corpus import LoadReport
from harness.errors import InputError
from harness.messages import Message, private, segments_of

Column: TypeAlias = "pd.Series[str]"
Mask: TypeAlias = "pd.Series[bool] | np.ndarray[Any, np.dtype[np.bool_]]"

ROWS_SHOWN = 3


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of one input file as text, with what is needed to name a row or column in an error."""

    name: str
    frame: pd.DataFrame
    """All text, "" where empty. Columns go by their `column_key`, and the index is the row as its user sees it."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Each column's name as the file spells it."""
    unit: str = "row"
    """What the index counts: rows, lines, records or files."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    warnings: tuple[Message, ...] = ()
    delimiter: str = ""
    """The delimiter of a CSV file, which hints at the decimal mark of its numbers."""
    place: str = "the config"
    """Where this table's keys stand in the config, for advice in error messages."""
    by_rater: bool = False
    """Whether its `rater`, `item` and `label` are our names for the levels of `{rater: {item: label}}`."""

    def __contains__(self, column: str) -> bool:
        return column in self.frame

    def __getitem__(self, column: str) -> Column:
        return self.frame[column]

    def __len__(self) -> int:
        return len(self.frame)

    def header(self, column: str) -> str:
        """A column's name as the file spells it."""
        return self.headers.get(column, column)

    def with_frame(self, frame: pd.DataFrame) -> "Table":
        """A copy of this table with another frame."""
        return replace(self, frame=frame)

    def assign(self, **columns: Any) -> "Table":
        return self.with_frame(self.frame.assign(**columns))

    def without(self, rows: Mask, reason: str) -> "Table":
        """A copy without these rows, which are counted under `reason`. Rows are dropped only so, to count them all."""
        if not (count := int(rows.sum())):
            return self
        left_out = {**self.left_out, reason: self.left_out.get(reason, 0) + count}
        return replace(self, frame=self.frame[~np.asarray(rows)], left_out=left_out)

    @property
    def short_name(self) -> Message:
        """The table's name without the file's folder, for a warning."""
        path, *rest = segments_of(self.name)
        return private(re.split(r"[/\\]", path.text)[-1], kind="file") + Message(rest)

    @property
    def load_report(self) -> LoadReport:
        """How many of the table's rows were read, used and left out."""
        folder = "".join(re.split(r"[/\\]", segments_of(self.name)[0].text)[-2:-1])
        read = len(self) + sum(self.left_out.values())
        return LoadReport(self.short_name, read, len(self), dict(self.left_out), folder)

    def error(self, problem: str, rows: "Mask | None" = None, fix: str = "", show: Iterable[str] = ()) -> InputError:
        """An error that shows the first few `rows` at fault, with the columns `show` or else the first ones."""
        lines = [f"{self.name}: {problem}"]
        if rows is not None:
            faulty = self.frame[np.asarray(rows)]
            columns = [column for column in show if column in self] or list(self.frame.columns[:6])
            for number, row in faulty.head(ROWS_SHOWN).iterrows():
                cells = ", ".join(f"{self.header(column)}={quoted(str(row[column]))}" for column in columns)
                lines.append(f"  {self.unit} {number}: {cells}")
            if len(faulty) > ROWS_SHOWN:
                lines.append(f"  and {len(faulty) - ROWS_SHOWN:,} more")
        return InputError("\n".join([*lines, fix] if fix else lines))

    def setting(self, key: str, value: object) -> str:
        """The end of a sentence that gives the config line to add."""
        return f"add this to {self.place}:\n  {key}: {as_yaml(value)}"


def map_distinct(column: Column, change: Callable[[str], str]) -> Column:
    """`column.map(change)`, with one call for each distinct value."""
    codes, values = pd.factorize(column)
    changed = pd.array([change(value) for value in values.tolist()], dtype="str")
    return pd.Series(changed.take(codes), index=column.index)


def starting_with(cells: Column, *openings: str) -> Column:
    """The cells that start with one of these, after any white space. It is far quicker than a pattern."""
    return cells[cells.str.lstrip().str.startswith(openings)]


def is_in(cells: Column, known: Column) -> "pd.Series[bool]":
    """The same as `cells.isin(known)`, but fast where `known` is long."""
    found = pc.is_in(pa.array(cells, pa.large_string()), pa.array(known, pa.large_string()))
    return pd.Series(np.asarray(found), index=cells.index)


def quoted(text: str, width: int = 40) -> str:
    """A text in quotes for a message, cut to `width` characters."""
    return repr(text if len(text) <= width else text[: width - 1] + "…")


def listed(names: Iterable[str], most: int = 25) -> str:
    """Names joined by commas for a message, with a count of those beyond the first `most`."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def as_yaml(value: object) -> str:
    """A value as one line of YAML, quoted so that every text is read back as text."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{as_yaml(key)}: {as_yaml(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_yaml, value)) + "]"
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    text = str(value)
    plain = re.fullmatch(r"[^\W\d][\w./-]*( [\w./-]+)*|0|-?[1-9][0-9]*", text)
    if plain and text.lower() not in ("null", "true", "false"):
        return text
    return json.dumps(text, ensure_ascii=not text.isprintable())
