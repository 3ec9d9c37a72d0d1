"""Reads the records of a large export one at a time, with the pages that wrap them, and checks that no page is missing.

Parsed whole, the JSON of 50,000 traces would take gigabytes. So each record is converted as soon as it is parsed.
"""

import csv
import io
import json
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from harness.corpus.files.read import InputFile
from harness.corpus.files.records import Record, Records, invalid_json
from harness.corpus.files.table import Table, quoted
from harness.corpus.files.typed import too_deep
from harness.errors import InputError
from harness.messages import Message

_T = TypeVar("_T")
_SPACE = re.compile(r"\s*")
_GAP = re.compile(r"[\s,\ufeff]*")
_JSON_START = re.compile(r"\s*[{\[]")
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class ExportPage(Generic[_T]):
    """The converted records of one reply of an API, or those of a file that has nothing around them."""

    file: str
    records: list[_T]
    wrapper: Record | None = None
    """The object that holds the records, with such keys as the cursor of the next page."""
    warnings: tuple[Message, ...] = ()


@contextmanager
def checking(place: str, tool: str) -> Iterator[None]:
    """Inside this context, a record that does not fit its model is an `InputError` that names the place and field."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"])) or "the record"
        problem = "is missing" if first["type"] == "missing" else f"cannot be {quoted(str(first['input']))}"
        fix = "Export it again, and name only the files of that export."
        raise InputError(f"{place}: this is not as {tool} writes it: `{field}` {problem}. {fix}") from None
    except RecursionError:
        raise too_deep(place) from None


def read_pages(
    files: Sequence[InputFile], tool: str, path: Sequence[str], convert: Callable[[Record], _T]
) -> list[ExportPage[_T]]:
    """The pages in files of JSON, JSON Lines or tables. `path` is the keys that lead from a page to its records.

    A table's rows become records under its own headers, without their empty cells.
    """
    return [page for file in files for page in _PageReader(file.name, tool, path, convert).read(file)]


class _PageReader(Generic[_T]):
    """Reads one file, and counts its records for error messages."""

    def __init__(self, name: str, tool: str, path: Sequence[str], convert: Callable[[Record], _T]) -> None:
        self.name = name
        self.tool = tool
        self.path = path
        self.convert = convert
        self.count = 0

    def read(self, file: InputFile) -> list[ExportPage[_T]]:
        if isinstance(file.content, Records):
            return self._pages((record for _, record in file.content.numbered), file.content.warnings)
        decoded = file.text()
        if decoded and _JSON_START.match(decoded.text):
            return self._pages(self._values(decoded.text), decoded.warnings)
        table = file.table()
        if decoded:
            _check_last_row(decoded.text, table)
        headers = [table.header(column) for column in table.frame.columns]
        rows = zip(*(table[column].tolist() for column in table.frame.columns), strict=True)
        records = [
            self._converted(
                {key: cell for key, cell in zip(headers, row, strict=True) if cell}, f"{table.unit} {number}"
            )
            for number, row in zip(table.frame.index, rows, strict=True)
        ]
        return [ExportPage(self.name, records, warnings=table.warnings)]

    def _pages(self, values: Iterator[Any], warnings: tuple[Message, ...]) -> list[ExportPage[_T]]:
        pages = []
        bare: list[_T] = []
        for value in values:
            inner = value
            for key in self.path:
                inner = inner.get(key) if isinstance(inner, dict) else None
            if isinstance(inner, ExportPage):
                pages.append(ExportPage(self.name, inner.records, value))
            elif isinstance(inner, list):
                pages.append(ExportPage(self.name, list(map(self._converted, inner)), value))
                inner.clear()
            else:
                bare.append(self._converted(value))
        return [*pages, ExportPage(self.name, bare, warnings=warnings)]

    def _converted(self, record: Any, place: str = "") -> _T:
        self.count += 1
        place = f"{self.name}, {place or f'record {self.count}'}"
        if not isinstance(record, dict):
            raise InputError(f"{place}: {self.tool} writes an object here. Export it again.")
        with checking(place, self.tool):
            return self.convert(record)

    def _values(self, text: str) -> Iterator[Any]:
        """Yield the values at the top of the text, or the entries of those that are lists."""
        cursor = _Cursor(text, self.name)
        first = True
        while cursor.skip(_GAP):
            if cursor.skip() == "[":
                for _ in cursor.entries("]"):
                    yield cursor.value()
            else:
                # Walking an object key by key is slow, and only a file that is one object needs it.
                yield self._walk(cursor, self.path) if first else cursor.value()
            first = False

    def _walk(self, cursor: "_Cursor", path: Sequence[str]) -> Any:
        """The next value, with a `ExportPage` of converted records in place of the list at `path`."""
        if not path and cursor.skip() == "[":
            return ExportPage(self.name, [self._converted(cursor.value()) for _ in cursor.entries("]")])
        if not path or cursor.skip() != "{":
            return cursor.value()
        found = {}
        for _ in cursor.entries("}"):
            key = str(cursor.value())
            cursor.expect(":")
            found[key] = self._walk(cursor, path[1:]) if key == path[0] else cursor.value()
        return found


def _check_last_row(text: str, table: Table) -> None:
    """Refuse a CSV file that ends inside a row. The cells that are lost would read as a judge's failure."""
    if not text.endswith("\n"):
        (last,) = deque(csv.reader(io.StringIO(text), delimiter=table.delimiter), maxlen=1)
        if len(last) < len(table.frame.columns):
            raise table.error("the file is cut short in its last row. Export or copy it again.")


class _Cursor:
    """A position in a JSON text."""

    def __init__(self, text: str, name: str) -> None:
        self.text = text
        self.name = name
        self.position = 0

    def skip(self, gap: re.Pattern[str] = _SPACE) -> str:
        """Move past white space, and return the next character, or "" at the end."""
        if found := gap.match(self.text, self.position):
            self.position = found.end()
        return self.text[self.position : self.position + 1]

    def expect(self, mark: str) -> None:
        if self.skip() != mark:
            raise self._invalid(json.JSONDecodeError(f"Expecting '{mark}'", self.text, self.position))
        self.position += 1

    def entries(self, closing: str) -> Iterator[None]:
        """Stop before each entry of the list or object that opens here. The caller reads the entry."""
        self.position += 1
        while self.skip() != closing:
            yield
            if self.skip() != closing:
                self.expect(",")
        self.position += 1

    def value(self) -> Any:
        self.skip()
        try:
            value, self.position = _DECODER.raw_decode(self.text, self.position)
        except json.JSONDecodeError as error:
            raise self._invalid(error) from None
        except ValueError as error:
            raise InputError(f"{self.name}: {error}. Export it again.") from None
        except RecursionError:
            raise too_deep(self.name) from None
        return value

    def _invalid(self, error: json.JSONDecodeError) -> InputError:
        at_end = re.compile(r"[\w.+-]*\s*").fullmatch(self.text, error.pos)
        if at_end or error.msg.startswith("Unterminated string"):
            return InputError(f"{self.name}, line {error.lineno}: the file is cut short. Export or copy it again.")
        return invalid_json(error, self.name)


def records_of(pages: Sequence[ExportPage[_T]]) -> Iterator[_T]:
    """The records of all pages, in order."""
    return (record for page in pages for record in page.records)


def warnings_of(pages: Sequence[ExportPage[_T]]) -> tuple[Message, ...]:
    """The warnings from reading all pages."""
    return tuple(warning for page in pages for warning in page.warnings)


def missing_page(file: str, problem: str, fix: str) -> InputError:
    """The error for an export that lacks one of its pages."""
    return InputError(f"{file}: a page of this export is missing: {problem}. {fix}")


def check_last_page(pages: Sequence[ExportPage[_T]], cursor: Callable[[Record], object], fix: str) -> None:
    """Refuse the pages of one listing if each of them points to a further one."""
    wrapped = [(page.file, cursor(page.wrapper)) for page in pages if page.wrapper is not None]
    if wrapped and all(following for _, following in wrapped):
        raise missing_page(wrapped[-1][0], "every page that was given says that another follows", fix)


def check_page_numbers(files: Sequence[InputFile]) -> None:
    """Refuse files that are numbered as pages, such as `scores-page3.json`, if a number is skipped.

    An opaque cursor shows only whether the last page is there.
    """
    numbered: dict[tuple[Path, str, str], dict[int, str]] = defaultdict(dict)
    for file in files:
        path = Path(file.name)
        if found := re.fullmatch(r"(.*page[-_ ]?)(\d{1,6})(\D*)", path.name, re.IGNORECASE):
            numbered[path.parent, found[1], found[3].removesuffix(".gz")][int(found[2])] = file.name
    for names in numbered.values():
        for number, name in sorted(names.items()):
            if number > 1 and number - 1 not in names:
                fix = "Put all pages in one folder, and name the folder."
                raise missing_page(name, f"there is no page {number - 1} before this one", fix)
