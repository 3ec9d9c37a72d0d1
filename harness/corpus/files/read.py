"""Find the files that a path names, and read each by its content, whatever its extension."""

import glob
import os
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa

from harness import limits
from harness.config.root import Config
from harness.config.tables import Location, TableOptions, paths_of
from harness.corpus.files.delimited import read_delimited
from harness.corpus.files.objects import named_in_templates
from harness.corpus.files.records import Records, looks_like_json, parse_records, read_json_table
from harness.corpus.files.table import Column, Table
from harness.corpus.files.typed import read_parquet, table_of_frame, too_large_unpacked
from harness.corpus.files.workbook import read_workbook
from harness.decoding import Decoded, decode, read_bytes
from harness.errors import InputError
from harness.messages import Message
from harness.spelling import column_key

FILE_COLUMN = "$file"
"""Under `columns`, this stands for a column that holds the name of each row's file."""
_ONE_RECORD = 1024**2
"""The size in bytes above which a JSON file is assumed to hold several records, so that it is not read twice."""
_TABLE_ENDINGS = {"csv", "tsv", "json", "jsonl", "ndjson", "parquet", "xlsx", "xlsm", "xls", "ods"}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TABLES = ContextVar[dict[Hashable, Any] | None]("tables", default=None)
_T = TypeVar("_T")


@contextmanager
def reading_once() -> Iterator[None]:
    """Inside this context each file is parsed only once, however many criteria and judges use it."""
    token = _TABLES.set({} if (known := _TABLES.get()) is None else known)
    try:
        yield
    finally:
        _TABLES.reset(token)


def read_once(key: Hashable, read: Callable[[], _T]) -> _T:
    """The result of `read()`, which is cached under `key` while `reading_once` is active."""
    if (known := _TABLES.get()) is None:
        return read()
    if key not in known:
        known[key] = read()
    found: _T = known[key]
    return found


@dataclass(frozen=True, eq=False)
class InputFile:
    """One file or DataFrame that is yet to be parsed, or the combined records of files that hold one record each."""

    content: Path | pd.DataFrame | Records
    name: str
    options: TableOptions
    """The section of the config that names the file."""
    expected: Collection[str] = ()
    """Column names by which its header can be told from a title, and its rows from what wraps them."""
    file_name: str = ""
    """The value of `FILE_COLUMN`."""
    objects: frozenset[str] = frozenset()
    """The columns whose nested objects stay whole."""

    def table(self) -> Table:
        """The file as a table of text, whether it is CSV, JSON, Parquet or a workbook."""
        return self._table

    @cached_property
    def _table(self) -> Table:
        if not isinstance(self.content, Path):
            return self._read()
        options = self.options
        key = (
            self.content,
            self.name,
            options.sheet,
            options.encoding,
            str(options.columns.get("reply")),
            frozenset(self.expected),
            self.objects,
        )
        table = read_once(key, self._read)
        return table.assign(**{FILE_COLUMN: self.file_name}) if FILE_COLUMN in self.expected else table

    def _read(self) -> Table:
        # A judge's reply may be an object.
        whole = [column_key(name) for name in self.options.columns.get("reply") or ["reply"]]
        whole += self.objects
        if isinstance(self.content, pd.DataFrame):
            return table_of_frame(self.name, self.content)
        if isinstance(self.content, Records):
            return self.content.table(whole=whole)
        data = read_bytes(self.content)
        if data.startswith(b"PAR1"):
            return read_parquet(data, self.name, whole)
        if data.startswith(_WORKBOOKS):
            return read_workbook(data, self.name, self.expected, self.options.sheet)
        decoded = self._decode(data)
        del data
        if looks_like_json(decoded.text) or _is_named_json(self.content):
            return read_json_table(decoded, self.name, self.expected, whole)
        return replace(read_delimited(decoded.text, self.name, self.expected), warnings=decoded.warnings)

    def records(self) -> Records:
        """The file's JSON records, for formats whose rows are nested."""
        if isinstance(self.content, Records):
            return self.content
        if isinstance(self.content, pd.DataFrame):
            decoded = Decoded(self.content.to_json(orient="records", date_format="iso"), ())
        else:
            decoded = self._decode(read_bytes(self.content))
        if not looks_like_json(decoded.text):
            raise InputError(f"{self.name}: this `format` is JSON, and the file is not. Export JSON, or remove it.")
        return parse_records(decoded, self.name, self.expected)

    def text(self) -> Decoded | None:
        """The file's text, for formats that are too large to parse at once; or None if it is no text file."""
        if not isinstance(self.content, Path) or (data := read_bytes(self.content)).startswith((b"PAR1", *_WORKBOOKS)):
            return None
        return self._decode(data)

    def _decode(self, data: bytes) -> Decoded:
        if data.startswith(b"version https://git-lfs"):
            raise InputError(f"{self.name}: this is a Git LFS pointer, not the data. Run `git lfs pull`.")
        decoded = decode(data, self.name, self.options.encoding)
        if not decoded.text or decoded.text.isspace():
            raise InputError(f"{self.name}: it is empty. Name the file that has the rows.")
        if "\0" in decoded.text[:4096].partition("\n")[0]:
            raise InputError(f"{self.name}: this is not a table. Save it as CSV, Excel, JSON or Parquet.")
        return decoded


def input_files(
    config: Config, location: Location, key: str, options: TableOptions, expected: Collection[str] = ()
) -> list[InputFile]:
    """The files at a path or glob, or the DataFrame, that the config gives under `key`. Finding none is an error."""
    if isinstance(location, pd.DataFrame):
        return [InputFile(location, f"the DataFrame at {key}", options, expected)]
    paths: list[Path] = []
    for one in paths_of(location):
        if not (found := tables_at(one, config.locate(""))):
            raise config.error(key, f"no file matches '{one}'. A path is relative to the config's folder.")
        paths += found
    objects, name = named_in_templates(config), str(config.locate(paths_of(location)[0]))
    return [replace(file, objects=objects) for file in _inputs(list(dict.fromkeys(paths)), name, options, expected)]


def tables_at(location: Path, folder: Path) -> list[Path]:
    """The files that a path or glob names or, for a folder, the tables that lie directly in it."""
    paths = matching_files(location, folder)
    if len(paths) != 1 or not paths[0].is_dir():
        return paths
    inside = matching_files(Path("*"), paths[0])
    return [path for path in inside if Path(path.name.lower().removesuffix(".gz")).suffix[1:] in _TABLE_ENDINGS]


def awaits_files(location: Location, folder: Path) -> bool:
    """Whether a location is a folder with no table yet, or a glob in such a folder, as before the first sheet."""
    return isinstance(location, Path) and (folder / location).parent.is_dir() and not tables_at(location, folder)


def matching_files(location: Path, folder: Path) -> list[Path]:
    """The one file that a path names, whether or not it exists; or those that a glob matches."""
    pattern = os.path.expanduser(location)  # noqa: PTH111
    if not glob.has_magic(pattern) or (folder / pattern).exists():
        return [folder / pattern]
    found = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    # Excel keeps a lock file, ~$NAME, beside a workbook that is open.
    return [path for path in map(folder.joinpath, sorted(found)) if path.is_file() and path.name[:2] != "~$"]


def input_files_at(location: Path, folder: Path, options: TableOptions, expected: Collection[str]) -> list[InputFile]:
    """The files at a path or glob. Several files that each hold one JSON record become the rows of one input."""
    return _inputs(matching_files(location, folder), str(folder / location), options, expected)


def _inputs(paths: list[Path], name: str, options: TableOptions, expected: Collection[str]) -> list[InputFile]:
    files = [InputFile(path, str(path), options, expected, stem) for path, stem in file_names(paths).items()]
    if len(paths) < 2 or not all(_is_named_json(path) and path.stat().st_size < _ONE_RECORD for path in paths):
        return files
    if sum(path.stat().st_size for path in paths) > limits.FILE_BYTES:
        raise too_large_unpacked(name)
    rows = []
    warnings = list[Message]()
    top = os.path.commonpath(paths)
    for path, file in zip(paths, files, strict=True):
        records = file.records()
        if records.unit != "line" or len(records.numbered) != 1:
            return files
        rows.append((str(path.relative_to(top)), records.numbered[0][1]))
        warnings += records.warnings
    return [InputFile(Records(name, "file", rows, tuple(warnings[:1])), name, options, expected)]


def file_names(paths: list[Path]) -> dict[Path, str]:
    """Each file's name without its extension. Files of the same name are told apart by their folders."""
    stems = {path: Path(path.name.removesuffix(".gz")).stem for path in paths}
    distinct = len(set(stems.values()))
    if distinct == len(paths):
        return stems
    folders = {path: path.parent.relative_to(os.path.commonpath(paths)) for path in paths}
    return {path: (folders[path] if distinct == 1 else folders[path] / stems[path]).as_posix() for path in paths}


def _is_named_json(path: Path) -> bool:
    return bool({".json", ".jsonl"} & set(path.suffixes[-2:]))


def check_cells(table: Table) -> Table:
    """Refuse a cell that is past the size limit, and normalise the line ends in all cells."""
    changed = {}
    for column in table.frame.columns:
        cells = table[column]
        if (long := cells.str.len() > limits.TEXT_CHARACTERS).any():
            problem = f"a cell is past the limit of {limits.TEXT_CHARACTERS:,} characters."
            raise table.error(problem, long, "Shorten it.", [column])
        if _has_carriage_return(cells):
            changed[column] = cells.str.replace(r"\r\n?", "\n", regex=True)
    return table.assign(**changed)


def _has_carriage_return(cells: Column) -> bool:
    """Search all the cells' bytes at once, which may be more than the cells use."""
    chunks = pa.chunked_array(pa.array(cells, pa.large_string())).chunks
    return any(b"\r" in bytes(chunk.buffers()[2] or b"") for chunk in chunks)
