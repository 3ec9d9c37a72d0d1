"""The results as files that programs and spreadsheets read."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from harness.analyses.results import Results
from harness.analyses.review.queue import REVIEW_TABLE

_FORMULA = re.compile(r"(?=\s*[=+\-@]|[\t\r])(?![+-]?\d+(?:\.\d+)?$)")


def write_csv(table: pd.DataFrame, file: Path | TextIO, encoding: str = "utf-8") -> None:
    """Write a table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.copy(deep=False)
    for name, column in table.items():
        if column.dtype.kind == "O" and (defused := _defused(cells := column.tolist())) is not cells:
            safe[name] = pd.Series(defused, table.index, object)
    header = _defused(table.columns.tolist())
    safe.to_csv(file, index=False, header=header, lineterminator="\r\n", encoding=encoding)


def _defused(cells: list[Any]) -> list[Any]:
    """Put an apostrophe before each cell that looks like a formula. If none does, return the same list object."""
    risky = {text for text in {cell for cell in cells if isinstance(cell, str)} if _FORMULA.match(text)}
    return [f"'{cell}" if isinstance(cell, str) and cell in risky else cell for cell in cells] if risky else cells


def by_criterion(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Stack the criteria's tables, with `criterion` as the last column. A run without criteria gets no such column."""
    if list(tables) == [""]:
        return tables[""]
    parts = [table.drop(columns="criterion", errors="ignore").assign(criterion=name) for name, table in tables.items()]
    whole = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    return whole[[*whole.columns.drop("criterion"), "criterion"]]


@dataclass(frozen=True)
class RunTables:
    """The tables of all a run's criteria together."""

    figures: pd.DataFrame
    verdicts: pd.DataFrame
    tables: dict[str, pd.DataFrame]


def data_of(audits: Sequence[Results]) -> RunTables:
    named = {results.manifest.criterion: results for results in audits}
    shown = [
        name for one in audits for name, table in one.tables.items() if not (one.manifest.final and "item" in table)
    ]
    return RunTables(
        by_criterion({name: results.figures for name, results in named.items()}),
        by_criterion({name: results.all_verdicts for name, results in named.items()}),
        {
            table: by_criterion({name: one.tables[table] for name, one in named.items() if table in one.tables})
            for table in dict.fromkeys(shown)
        },
    )


def write_data_files(data: RunTables, folder: Path) -> None:
    """Write results.csv, results.json, verdicts.parquet, review.csv and tables/."""
    write_csv(data.figures, folder / "results.csv")
    names = data.figures.columns.tolist()
    encode = json.JSONEncoder(allow_nan=False).encode
    rows = zip(*(column.astype(object).where(column.notna(), None) for _, column in data.figures.items()), strict=True)
    lines = ",\n".join(encode(dict(zip(names, row, strict=True))) for row in rows)
    (folder / "results.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")
    data.verdicts.to_parquet(folder / "verdicts.parquet", index=False, compression="zstd")
    tables = folder / "tables"
    tables.mkdir(exist_ok=True)
    for name, table in data.tables.items():
        if name == REVIEW_TABLE.name:
            # It is for people, and Excel takes a file without a byte-order mark for the local code page.
            write_csv(table, folder / f"{name}.csv", "utf-8-sig")
        else:
            write_csv(table, tables / f"{name}.csv")
