"""Normalised keys of names, labels, columns and texts, by which two spellings of the same thing compare equal."""

import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Iterable

_NUMBER = re.compile(r"([+-]?)0*(\d+)(?:[.,](\d*?)0*)?", re.ASCII)
_INVISIBLE, _NO_BREAK_SPACES = "\ufeff\u200b\u200e\u200f\u2060", "\u00a0\u2007\u202f"


def name_key(name: str) -> str:
    """A name normalised for comparison: without letter case, stray spaces or differences in how accents are
    composed."""
    plain = name if name.isascii() else _replace_each(unicodedata.normalize("NFKC", name), _INVISIBLE, "")
    return " ".join(plain.casefold().split())


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """One spelling for each `name_key`, sorted by key: as it was typed or, if typed in several ways, in lower case."""
    spellings = defaultdict(set)
    for name in names:
        spellings[name_key(name)].add(" ".join(name.split()))
    return {key: min(found) if len(found) == 1 else key for key, found in sorted(spellings.items())}


def label_key(label: str) -> str:
    """A label normalised as by `name_key`. In addition, `4`, `4.0` and `4,0` are one number."""
    key = name_key(label).replace("−", "-").replace("’", "'")
    if number := _NUMBER.fullmatch(key):
        return number[1].strip("+") + number[2] + (f".{number[3]}" if number[3] else "")
    return key


def column_key(header: str) -> str:
    """The name by which a column is known: `Response A` is `response_a`."""
    return re.sub(r"[ .-]+", "_", name_key(header))


def slug(name: str) -> str:
    """A name made safe for a folder or an anchor. Names that differ by `column_key` get different slugs."""
    key = column_key(name)
    plain = "-".join(re.findall(r"[a-z0-9]+", key[:40]))
    return plain if plain.replace("-", "_") == key else f"{plain or 'c'}-{zlib.crc32(key.encode(errors='replace')):08x}"


def text_key(text: str) -> str:
    """A text as it looks: without outer spaces and invisible marks, and with ordinary spaces for no-break ones."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize(
        "NFC", _replace_each(_replace_each(text, _INVISIBLE, ""), _NO_BREAK_SPACES, " ")
    ).strip()


def _replace_each(text: str, characters: str, replacement: str) -> str:
    for character in characters:
        text = text.replace(character, replacement)
    return text
