"""Find the files that a path names, and read each by its content, whatever its extension."""

import glob
import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from harness import limits
from harness.config.root import Config
from harness.config.tables import TableOptions
from harness.corpus.files.delimited import read_delimited
from harness.corpus.files.records import Records, looks_like_json, parse_records, read_json_table
from harness.corpus.files.table import Table
from harness.corpus.files.typed import read_parquet, table_of_frame
from harness.corpus.files.workbook import read_workbook
from harness.decoding import Decoded, decode, read_bytes
from harness.errors import InputError

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True, eq=False)
class Source:
    """One file or DataFrame, not yet read."""

    content: Path | pd.DataFrame
    name: str
    options: TableOptions
    expected: Collection[str] = ()
    """Column names by which its header can be told from a title."""

    def table(self) -> Table:
        if isinstance(self.content, pd.DataFrame):
            return table_of_frame(self.name, self.content)
        data = read_bytes(self.content)
        if data.startswith(b"PAR1"):
            return read_parquet(data, self.name)
        if data.startswith(_WORKBOOKS):
            return read_workbook(data, self.name, self.expected, self.options.sheet)
        decoded = self._decode(data)
        del data
        if looks_like_json(decoded.text) or {".json", ".jsonl"} & set(self.content.suffixes[-2:]):
            return read_json_table(decoded, self.name)
        return replace(read_delimited(decoded.text, self.name, self.expected), warnings=decoded.warnings)

    def records(self) -> Records:
        """For formats whose rows are nested."""
        if isinstance(self.content, pd.DataFrame):
            decoded = Decoded(self.content.to_json(orient="records", date_format="iso"), ())
        else:
            decoded = self._decode(read_bytes(self.content))
        if not looks_like_json(decoded.text):
            raise InputError(f"{self.name}: this `format` is JSON, and the file is not. Export JSON, or remove it.")
        return parse_records(decoded, self.name)

    def _decode(self, data: bytes) -> Decoded:
        if data.startswith(b"version https://git-lfs"):
            raise InputError(f"{self.name}: this is a Git LFS pointer, not the data. Run `git lfs pull`.")
        decoded = decode(data, self.name, self.options.encoding)
        if not decoded.text or decoded.text.isspace():
            raise InputError(f"{self.name}: it is empty. Name the file that has the rows.")
        if "\0" in decoded.text[:4096].partition("\n")[0]:
            raise InputError(f"{self.name}: this is not a table. Save it as CSV, Excel, JSON or Parquet.")
        return decoded


def find_sources(
    config: Config, location: Path | pd.DataFrame, key: str, options: TableOptions, expected: Collection[str] = ()
) -> list[Source]:
    """`key` is where the config gives the `location`."""
    if isinstance(location, pd.DataFrame):
        return [Source(location, f"the DataFrame at {key}", options, expected)]
    paths = [config.locate(location)]
    if glob.has_magic(str(location)) and not paths[0].exists():
        folder, pattern = config.locate(""), os.path.expanduser(location)  # noqa: PTH111
        found = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
        # Excel keeps a lock file, ~$NAME, beside a workbook that is open.
        paths = [path for path in map(folder.joinpath, sorted(found)) if path.is_file() and path.name[:2] != "~$"]
        if not paths:
            raise config.error(key, f"no file matches '{location}'. A path is relative to the config's folder.")
    return [Source(path, str(path), options, expected) for path in paths]


def check_cells(table: Table) -> Table:
    """Hold each cell to the limit, and give texts the same line ends whatever file they came in."""
    changed = {}
    for column in table.frame.columns:
        cells = table[column]
        if (long := cells.str.len() > limits.TEXT_CHARACTERS).any():
            problem = f"a cell is past the limit of {limits.TEXT_CHARACTERS:,} characters."
            raise table.error(problem, long, "Shorten it.", [column])
        if cells.str.contains("\r", regex=False).any():
            changed[column] = cells.str.replace(r"\r\n?", "\n", regex=True)
    return table.assign(**changed)
