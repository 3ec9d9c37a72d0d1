"""The cell in which a row of a re-check sheet records its draw.

The earlier label and the inclusion probability would tell the rater what to answer, so they are packed into one
masked cell.
"""

import struct
from typing import NamedTuple

from harness.corpus.groups import GROUP_MARK
from harness.corpus.tables.masked_cells import digest, masked_cell, unmasked_cell
from harness.spelling import label_key

RECHECK = "recheck"
"""The name of the column."""

_PREFIX = "r"
_LAYOUT = struct.Struct(">4sHIIIIBII?4s4s4s")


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
        """The text of the cell."""
        return masked_cell(_PREFIX, _LAYOUT.pack(*self))


def decoded(cell: str) -> RowRecord | None:
    """The record in a cell, or None if the cell is damaged."""
    packed = unmasked_cell(_PREFIX, cell, _LAYOUT.size)
    return None if packed is None else RowRecord(*_LAYOUT.unpack(packed))


def name_digest(name: str) -> bytes:
    """A short digest of a name or a label, whatever its letter case."""
    return digest(label_key(name).encode(errors="replace"))


def item_digest(item: str) -> bytes:
    """A digest of an item's id that stays the same when a later group brings that id too, and it gains a suffix."""
    return name_digest(item.partition(GROUP_MARK)[0])
