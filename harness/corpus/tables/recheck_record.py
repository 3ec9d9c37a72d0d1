"""The cell in which a row of a re-check sheet records its draw.

The earlier label and the inclusion probability would tell the rater what to answer, and a CSV cannot hide a column. So
they are packed into one code that cannot be read by eye. It keeps a rater blind, and is no protection against one who
sets out to decode it.
"""

import hashlib
import struct
from typing import NamedTuple

from harness.corpus.groups import GROUP_MARK
from harness.spelling import label_key

RECHECK = "recheck"
"""The name of the column."""

_PREFIX = "r"
_LAYOUT = struct.Struct(">4sHIIIIBII?4s4s4s")
_DIGEST_BYTES = 4


class RowRecord(NamedTuple):
    """How one row of a re-check sheet was drawn."""

    sheet: bytes
    """A digest that is the same on all rows of one draw."""
    round: int
    position: int
    """The row's place on the sheet as written, from 1."""
    rows: int
    """How many rows the sheet has."""
    agreements: int
    """How many of those rows are agreements."""
    candidates: int
    """How many labels the sheet was drawn from."""
    stratum: int
    stratum_size: int
    stratum_drawn: int
    """The row's inclusion probability is `stratum_drawn` / `stratum_size`."""
    of_one_rater: bool
    """Whether the sheet was drawn from one rater's labels, and not from the whole pool's."""
    item: bytes
    rater: bytes
    earlier_label: bytes
    """Digests of the item's id in the user's tables, of its first rater's id, and of the label as the row shows it."""

    def encoded(self) -> str:
        """The text of the cell. It starts with a letter, so that no spreadsheet takes it for a number."""
        packed = _LAYOUT.pack(*self)
        check = _digest(packed)
        return _PREFIX + (check + _masked(packed, check)).hex()


def decoded(cell: str) -> RowRecord | None:
    """The record in a cell, or None if the cell is damaged."""
    try:
        data = bytes.fromhex(cell.strip().lower().removeprefix(_PREFIX))
    except ValueError:
        return None
    check = data[:_DIGEST_BYTES]
    packed = _masked(data[_DIGEST_BYTES:], check)
    if len(packed) != _LAYOUT.size or check != _digest(packed):
        return None
    return RowRecord(*_LAYOUT.unpack(packed))


def name_digest(name: str) -> bytes:
    """A short digest of a name or a label, whatever its letter case."""
    return _digest(label_key(name).encode(errors="replace"))


def item_digest(item: str) -> bytes:
    """A digest of an item's id that stays the same when a later group brings that id too, and it gains a suffix."""
    return name_digest(item.partition(GROUP_MARK)[0])


def _digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=_DIGEST_BYTES).digest()


def _masked(data: bytes, key: bytes) -> bytes:
    """The bytes with a mask laid over them, or taken off again."""
    return bytes(byte ^ mask for byte, mask in zip(data, hashlib.shake_128(key).digest(len(data)), strict=True))
