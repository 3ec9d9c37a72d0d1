"""Converts typed cells, from JSON, Parquet, a workbook or a DataFrame, to text. Lists become JSON text."""

import datetime
import io
import json
import pickle
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from harness import limits
from harness.corpus.files.grid import table_of_columns
from harness.corpus.files.table import Table
from harness.errors import InputError
from harness.spelling import column_key


def cell_text(value: object) -> str:
    """A value as the text of a cell: "" if it is missing, and a whole number without decimals."""
    if isinstance(value, str):
        # Half of a surrogate pair is legal in JSON, but cannot be stored as UTF-8.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list | tuple | dict | np.ndarray):
        return cell_text(_as_json(value))
    if value is None or value is pd.NA or value != value:
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 2**53:
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        return cell_text(value.total_seconds())
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


_as_json = json.JSONEncoder(ensure_ascii=False, default=_plain).encode


def table_of_records(
    name: str, records: Iterable[tuple[int | str, Mapping[str, Any]]], unit: str, whole: Collection[str] = ()
) -> Table:
    """A table from numbered records.

    A nested object is flattened to columns such as `meta.topic`. If `whole` names it, it is a column itself too.
    """
    numbers: list[int | str] = []
    columns: dict[str, list[str]] = {}
    for position, (number, record) in enumerate(records):
        numbers.append(number)
        for key, value in _flatten(record, name, whole):
            cells = columns.setdefault(key, [])
            if len(cells) > position:
                raise InputError(f"{name}, {unit} {number}: two fields are called '{key}'. Rename or remove one.")
            if len(cells) < position:
                _check_size(name, position, len(columns))
                cells.extend([""] * (position - len(cells)))
            cells.append(cell_text(value))
    _check_size(name, len(numbers), len(columns))
    filled = {key: cells + [""] * (len(numbers) - len(cells)) for key, cells in columns.items()}
    return table_of_columns(name, list(columns), pd.DataFrame(filled, index=numbers, dtype="str"), unit)


def _flatten(
    record: Mapping[str, Any], name: str, whole: Collection[str], path: tuple[str, ...] = ()
) -> Iterator[tuple[str, object]]:
    if len(path) > limits.NESTING:
        raise too_deep(name)
    for key, value in record.items():
        if isinstance(value, dict) and not {"role", "content"} <= value.keys():
            yield from _flatten(value, name, whole, (*path, key))
            if whole and column_key(dotted := ".".join((*path, key))) in whole:
                yield dotted, value
        else:
            yield ".".join((*path, key)) if path else key, value


def too_deep(name: str) -> InputError:
    """The error for a file that is nested past the limit."""
    return InputError(f"{name}: it is nested more than {limits.NESTING} levels deep, which is the limit. Flatten it.")


def _check_size(name: str, rows: int, columns: int) -> None:
    if columns > limits.COLUMNS or rows * columns > limits.CELLS:
        most = f"{limits.COLUMNS:,} columns or {limits.CELLS:,} cells"
        raise InputError(f"{name}: it has more than {most}, which are the limits. Split it, or make it long.")


def table_of_frame(name: str, frame: pd.DataFrame, unit: str = "row") -> Table:
    """A table from a DataFrame. The named levels of its index become columns."""
    _check_size(name, *frame.shape)
    if levels := [level for level in frame.index.names if level is not None and level not in frame.columns]:
        frame = frame.reset_index(levels)
    columns = {position: _column_text(cells) for position, (_, cells) in enumerate(frame.items())}
    body = pd.DataFrame(columns, index=pd.RangeIndex(1, len(frame) + 1))
    return table_of_columns(name, [cell_text(header) for header in frame.columns], body, unit)


def _column_text(cells: "pd.Series[Any]") -> Any:
    if cells.dtype == object:
        return pd.array([cell_text(value) for value in cells.tolist()], dtype="str")
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.type in (list, dict):
        # A conversation is repeated for each vote on it, and pickling tells equal ones far sooner than JSON does.
        nested = pa.array(cells).to_pylist()
        codes = pd.factorize(np.array([pickle.dumps(value) for value in nested], dtype=object))[0]
        distinct = np.unique(codes, return_index=True)[1]
        return pd.array([cell_text(nested[row]) for row in distinct], dtype="str").take(codes)
    if cells.dtype.kind == "M" or pd.api.types.is_string_dtype(cells.dtype):
        return cells.astype("str").where(cells.notna(), "").array
    codes, values = pd.factorize(cells)
    return pd.array([*map(cell_text, values.tolist()), ""], dtype="str").take(codes)


def read_parquet(data: bytes, name: str, whole: Collection[str]) -> Table:
    """Parse a Parquet file. Nested objects are flattened, and those named in `whole` are kept as columns too."""
    try:
        file = pq.ParquetFile(io.BytesIO(data))
        _check_size(name, file.metadata.num_rows, file.metadata.num_columns)
        table = pa.Table.from_batches(_batches(file, name), file.schema_arrow).combine_chunks()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{name}: the Parquet data is damaged or cut short ({error}). Copy it again.") from None
    kept: dict[str, pa.ChunkedArray] = {}
    while structs := [field.name for field in table.schema if pa.types.is_struct(field.type)]:
        kept |= {column: table[column] for column in structs if column_key(column) in whole}
        table = table.flatten()
    for column, cells in kept.items():
        table = table.append_column(column, cells)
    table = table.drop_columns([column for column in table.column_names if column.startswith("__index_level_")])
    return table_of_frame(name, table.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True))


def _batches(file: pq.ParquetFile, name: str) -> Iterator[pa.RecordBatch]:
    """Yield a Parquet file's rows in batches, up to the size limit.

    The size that a file states counts a repeated text once, so the rows are measured too.
    """
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    if sum(group.total_byte_size for group in groups) > limits.FILE_BYTES:
        raise too_large_unpacked(name)
    size = 0
    for batch in file.iter_batches(batch_size=1024):
        if (size := size + batch.nbytes) > limits.FILE_BYTES:
            raise too_large_unpacked(name)
        yield batch


def too_large_unpacked(name: str) -> InputError:
    """The error for a compressed file whose content is past the size limit."""
    return InputError(f"{name}: unpacked, it is past the limit of {limits.FILE_BYTES // 1024**2:,} MB. Split it.")
