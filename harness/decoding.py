"""Reads a file's bytes, and decodes them to text."""

import gzip
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from harness import limits
from harness.errors import InputError, suggest
from harness.messages import Message, private, public

# Code pages cannot be told apart from a few accented names, so only the commonest is a candidate, and using it is
# reported. Valid UTF-8 is recognised by its structure, before any statistics.
_CANDIDATES = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_CHUNK = 1 << 24


class Decoded(NamedTuple):
    text: str
    warnings: tuple[Message, ...]


def read_bytes(path: Path, limit: int = limits.FILE_BYTES) -> bytes:
    """The content of a file, unpacked if it is gzipped."""
    too_large = InputError(f"{path}: it holds more than {limit // 1024**2:,} MB, which is the limit. Split it.")
    try:
        if path.stat().st_size > limit:
            raise too_large
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            chunks = []
            while chunk := stream.read(_CHUNK):
                chunks.append(chunk)
                if sum(map(len, chunks)) > limit:
                    raise too_large
            return b"".join(chunks)
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. {_nearest_file(path)}") from None
    except IsADirectoryError:
        raise InputError(f"{path}: this is a folder. Name a file in it.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path}: the gzip data is damaged or cut short. Copy or download it again.") from None
    except OSError as error:
        raise InputError(f"{path}: it cannot be read: {error.strerror}.") from None


def _nearest_file(path: Path) -> str:
    hint = suggest(path.name, (other.name for other in path.parent.glob("*") if other.is_file()))
    return hint if hint.endswith("?") else "Check the path; in a config, it is relative to the config's folder."


def _detect(data: bytes) -> str | None:
    with suppress(UnicodeError):
        if b"\0" not in data and data.decode():
            return "utf-8"
    import chardet  # Loading its models takes longer than reading most tables.

    return chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_CANDIDATES)["encoding"]


def decode(data: bytes, name: str, encoding: str | None = None) -> Decoded:
    """The text, with `\\n` for every kind of line end."""
    used = encoding or _detect(data)
    try:
        text = data.decode(used or "utf-8")
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        fix = "Save it as UTF-8, or name a table's encoding, as in `encoding: cp1251`."
        raise InputError(f"{name}, line {line}: this is not {used or 'utf-8'} text. {fix}") from None
    text = text.lstrip("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if encoding or not used or not used.endswith("1252") or text.isascii():
        return Decoded(text, ())
    word = re.findall(r"\w{0,12}[^\x00-\x7f]\w{0,12}", text)[0]
    warning = (
        private(Path(name).name, kind="file")
        + public(" is not Unicode, and was read as Windows-1252")
        + private(f", which gives '{word}'", instead="")
        + public(". If that is garbled, save the file as UTF-8 or set `encoding:`.")
    )
    return Decoded(text, (warning,))
