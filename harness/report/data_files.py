"""The results as files that programs and spreadsheets read."""

import json
from pathlib import Path
from typing import TextIO

import pandas as pd

from harness.analyses.results import Results

_FORMULA = r"^(?=\s*[=+\-@]|[\t\r])(?![+-]?\d+(?:\.\d+)?$)"
_BESIDE_THE_REPORT = ("review",)


def write_csv(table: pd.DataFrame, file: Path | TextIO) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = {
        name: column.astype(object).replace(_FORMULA, "'", regex=True)
        for name, column in table.items()
        if pd.api.types.is_string_dtype(column.dtype) or isinstance(column.dtype, pd.CategoricalDtype)
    }
    header = pd.Series(table.columns, dtype=object).replace(_FORMULA, "'", regex=True).tolist()
    safe = table.copy()
    for name, column in text.items():
        safe[name] = column
    safe.to_csv(file, index=False, header=header, lineterminator="\r\n")


def write_data_files(results: Results, folder: Path) -> None:
    write_csv(results.figures, folder / "results.csv")
    rows = results.figures.astype(object).where(results.figures.notna(), None).to_dict("records")
    lines = ",\n".join(json.dumps(row, allow_nan=False) for row in rows)
    (folder / "results.json").write_text(f"[\n{lines}\n]\n", encoding="utf-8")
    results.all_verdicts.to_parquet(folder / "verdicts.parquet", index=False, compression="zstd")
    tables = folder / "tables"
    tables.mkdir(exist_ok=True)
    for name, table in results.tables.items():
        write_csv(table, (folder if name in _BESIDE_THE_REPORT else tables) / f"{name}.csv")
