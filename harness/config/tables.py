"""How to read one table: the keys that ratings, items, raters and recorded verdicts share."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator

from harness.config.section import Section, Text

if TYPE_CHECKING:
    from pandas import DataFrame
else:
    DataFrame: TypeAlias = Any


def _is_frame(value: object) -> bool:
    """Whether a value is a DataFrame, found without importing pandas, so that config errors stay fast.

    A caller who holds a DataFrame has already imported pandas.
    """
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def _as_location(value: object) -> object:
    if _is_frame(value):
        return value
    if isinstance(value, list | tuple) and value and all(isinstance(one, str | Path) for one in value):
        return tuple(map(_as_location, value))
    if not isinstance(value, str | Path) or not str(value).strip():
        raise ValueError("give the path of a file")
    return Path(str(value).strip())


def paths_of(location: Path | tuple[Path, ...] | DataFrame) -> tuple[Path, ...]:
    """The paths that a `Location` lists. A DataFrame has none."""
    if isinstance(location, Path):
        return (location,)
    return location if isinstance(location, tuple) else ()


def _describe(location: Path | tuple[Path, ...] | DataFrame) -> str | list[str]:
    if isinstance(location, tuple):
        return list(map(str, location))
    return str(location) if isinstance(location, Path) else f"a DataFrame of {len(location):,} rows"


def _known_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ValueError(f"unknown encoding '{name}'. Use a name such as utf-8, cp1251 or shift_jis") from None
    return name


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def as_table(value: object) -> object:
    """Expand a bare path or DataFrame to `{path: ...}`."""
    return {"path": value} if isinstance(value, str | Path | list | tuple) or _is_frame(value) else value


Location = Annotated[
    Path | tuple[Path, ...] | DataFrame,
    PlainValidator(_as_location, json_schema_input_type=str),
    PlainSerializer(_describe),
]
"""A file, a glob, a folder, a list of them or, through the API, a DataFrame."""
Texts = Annotated[list[Text], BeforeValidator(_as_list), Field(min_length=1)]
"""One text, or a list of them."""


class TableOptions(Section):
    columns: dict[Text, Texts | None] = Field(default_factory=dict)
    """Maps the harness's column names to yours, as in `{label: winner}`. A list joins several columns into one id.
    `null` ignores a column of yours that happens to have that name."""
    where: dict[Text, Texts] = Field(default_factory=dict)
    """Use only the rows with these values, as in `{criterion: fluency}`. The others are counted as left out."""
    sheet: Text | None = None
    """The sheet of a workbook. Needed only where several could be meant."""
    encoding: Annotated[Text, AfterValidator(_known_encoding)] | None = None
    """The encoding of a text file. By default it is read as UTF-8 or UTF-16 or, failing that, as Windows-1252."""


class TableConfig(TableOptions):
    path: Location
    """The file, a glob, a folder of tables, or a list of them."""


class LabelOptions(TableOptions):
    labels: dict[Text, Text | None] = Field(default_factory=dict)
    """Maps your labels to the scale's, as in `{left: A, right: B}`. Map a label to `null` if it means that no answer
    was given."""
    codes: Literal["five_point"] | None = None
    """Set this to `five_point` if pairwise labels are numbers from 1 (A is clearly better) through 3 (a tie) to 5 (B is
    clearly better)."""
