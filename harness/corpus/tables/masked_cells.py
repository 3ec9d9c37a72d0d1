"""Cells of a sheet that cannot be read by eye, for what would tell a rater about an item. A CSV cannot hide a column.

A cell needs nothing but itself to be read back. It keeps a rater blind, and is no protection against one who sets out
to decode it.
"""

import hashlib
import struct

_DIGEST_BYTES = 4
_PROBABILITY_PREFIX = "p"
_PROBABILITY = struct.Struct(">4sd")


def masked_cell(prefix: str, packed: bytes) -> str:
    """The text of a cell. The `prefix` is a letter, so that no spreadsheet takes it for a number."""
    check = digest(packed)
    return prefix + (check + _masked(packed, check)).hex()


def unmasked_cell(prefix: str, cell: str, size: int) -> bytes | None:
    """The `size` bytes in a cell, or None if it is damaged or is no such cell."""
    try:
        data = bytes.fromhex(cell.strip().lower().removeprefix(prefix))
    except ValueError:
        return None
    check = data[:_DIGEST_BYTES]
    packed = _masked(data[_DIGEST_BYTES:], check)
    return packed if len(packed) == size and check == digest(packed) else None


def masked_probability(probability: float, item: str) -> str:
    """An inclusion probability as a cell. Items with the same probability get cells with nothing in common."""
    return masked_cell(_PROBABILITY_PREFIX, _PROBABILITY.pack(digest(item.encode(errors="replace")), probability))


def unmasked_probability(cell: str) -> float | None:
    packed = unmasked_cell(_PROBABILITY_PREFIX, cell, _PROBABILITY.size)
    return None if packed is None else _PROBABILITY.unpack(packed)[1]


def digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=_DIGEST_BYTES).digest()


def _masked(data: bytes, key: bytes) -> bytes:
    """The bytes with a mask laid over them, or taken off again."""
    return bytes(byte ^ mask for byte, mask in zip(data, hashlib.shake_128(key).digest(len(data)), strict=True))
