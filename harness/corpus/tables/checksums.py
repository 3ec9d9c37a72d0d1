"""Checksums by which a labelling sheet records the items at its draw, to detect later changes to the corpus."""

import hashlib
import re
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from harness.corpus.corpus import TEXT_COLUMNS
from harness.corpus.files.table import Column, Table
from harness.corpus.groups import cell_keys, column_of
from harness.spelling import text_key
from harness.stats.arrays import Ints

DRAW, CHECKSUM = "sheet_id", "sheet_checksum"
"""The id is the same on all rows of a sheet: a digest of the items drawn, and the number of items in the corpus.
A checksum has the hash of the item that followed this one in the order of hashes, and a digest of each of its texts.
Under `by`, it ends with a digest of the item's group and the number of items in that group, and the id counts the items
of the groups that were drawn from. That ending follows an `h`, and is masked by the rest of the checksum, so that the
rows of one group have nothing in common. In older sheets it follows a `g`, unmasked."""

_TEXTS = (*TEXT_COLUMNS, "context", "reference")
_DRAW = re.compile(r"d[0-9a-f]{8}-(\d{1,9})")
_CHECKSUM = re.compile(r"c([0-9a-f]{12})((?:-[0-9a-f]{6})*)(?:g([0-9a-f]{10})n(\d{1,9})|h([0-9a-f]{18}))?")
_LAST_HASH = 16**12 - 1
_ONCE_CUT = 31_000
"""Older sheets, which have no checksums, cut their texts near this length."""


def draw_name(drawn: Column, items: int) -> str:
    """The id of a sheet, from the ids of its items and the number of items in the corpus."""
    return f"d{_digest(' '.join(drawn), 4)}-{items}"


def items_at_draw(name: str) -> int:
    """The number of items that the corpus had at the draw, from a sheet's id; or 0 if it is not on record."""
    return int(found[1]) if (found := _DRAW.fullmatch(name)) else 0


def checksums(drawn: pd.DataFrame, all_ids: Column) -> list[str]:
    """A checksum for each drawn item. The items' sides must be as the user's tables have them."""
    hashes = np.append(np.sort(id_hashes(all_ids)), _LAST_HASH)
    following = hashes[np.searchsorted(hashes, id_hashes(drawn["item"]), side="right")].tolist()
    texts = map(_text_digests, drawn.filter(["item", *_TEXTS]).to_dict("records"))
    return ["-".join([f"c{hashed:012x}", *digests]) for hashed, digests in zip(following, texts, strict=True)]


def with_groups(sums: list[str], drawn: pd.DataFrame, by: str, sizes: Ints) -> list[str]:
    """The checksums with a record of each drawn item's group, and of its size."""
    rows = zip(sums, digests_of_groups(drawn, by), sizes, strict=True)
    return [f"{one}h{_masked(f'{group}{size:08x}', one)}" for one, group, size in rows]


def _masked(record: str, key: str) -> str:
    """Hexadecimal digits that look random without the key. Masking them again restores them."""
    return f"{int(record, 16) ^ int(_digest(key, len(record) // 2), 16):0{len(record)}x}"


def digests_of_groups(items: pd.DataFrame, by: str) -> list[str]:
    """A digest of each item's cell in the column `by`."""
    return [group_digest(by, key) for key in cell_keys(items[column_of(items, by)]).tolist()]


def group_digest(by: str, key: str) -> str:
    return _digest(f"{by} {key}", 5)


def recorded_groups(sums: Column) -> tuple[Column, Ints]:
    """The digest and the size of the group that each checksum records, or "" and 0."""
    found = [_recorded_group(one) for one in sums.fillna("").tolist()]
    return pd.Series([group for group, _ in found], sums.index, "str"), np.array([size for _, size in found], int)


def _recorded_group(checksum: str) -> tuple[str, int]:
    if (parts := _CHECKSUM.search(checksum)) is None:
        return "", 0
    if parts[5] is None:
        return parts[3] or "", int(parts[4] or 0)
    record = _masked(parts[5], f"c{parts[1]}{parts[2]}")
    return record[:10], int(record[10:], 16)


def added_per_item(sums: Column, own: Ints, hashes: Ints) -> float:
    """A lower bound on the number of items added to the corpus since the draw, as a share of those it had then.

    An item whose hash lies between a drawn item's and that of its recorded follower must be new. So this also sees
    items that took the place of others, which a count of the items cannot. `own` has the hashes of the drawn items,
    and `hashes` those of today's, in order.
    """
    following = sums.str.extract(_CHECKSUM)[0]
    own, following = own[following.notna()], following.dropna()
    if following.empty:
        return 0.0
    between = np.searchsorted(hashes, [int(hashed, 16) for hashed in following]) - np.searchsorted(hashes, own, "right")
    between = between.clip(min=0)
    return max(float(between.sum() - 2 * np.sqrt(between @ between)), 0.0) / len(between)


def check_texts(sheet: Table, items: pd.DataFrame) -> None:
    """Stop if an item's text is no longer the one that was labelled. `sheet` has the labelled rows of known items."""
    texts = items.set_index("item").filter(_TEXTS).loc[sheet["item"].tolist()]
    if texts.columns.empty:
        return
    pairs = zip(sheet.frame.to_dict("records"), texts.to_dict("records"), strict=True)
    has_changed = _differs_from_checksum if CHECKSUM in sheet else _differs_from_cells
    if (changed := np.array([has_changed(row, item) for row, item in pairs], dtype=bool)).any():
        cells = f"`{CHECKSUM}`" if CHECKSUM in sheet else "texts"
        raise sheet.error(
            "some items have another text now than when this sheet was drawn, so their labels are of the old text.",
            changed,
            "Restore the texts, and give new responses ids of their own; or remove the sheet, and draw another. "
            f"If the change cannot affect a label, empty the {cells} of those rows.",
            ["item", "label"],
        )


def _differs_from_checksum(row: Mapping[Hashable, str], item: Mapping[Hashable, str]) -> bool:
    found = _CHECKSUM.fullmatch(row[CHECKSUM])
    return found is not None and not set(found[2].split("-")[1:]) <= set(_text_digests(item))


def _differs_from_cells(row: Mapping[Hashable, str], item: Mapping[Hashable, str]) -> bool:
    """Whether an item's texts differ from those in a sheet's row.

    For a sheet without checksums. Spreadsheets rewrite numbers, formulas, spacing and whatever their encoding lacks, so
    only the plain letters are compared. A pair's sides may have been swapped.
    """
    for columns in (["prompt"], ["response"], ["response_a", "response_b"]):
        known = {_letters(item[column]) for column in columns if column in item}
        for cell in (row.get(column, "") for column in columns) if known - {""} else ():
            if _letters(cell) not in {"", *known} and len(cell) < _ONCE_CUT and not cell.startswith("#"):
                return True
    return False


def _letters(text: str) -> str:
    return re.sub(r"_x[0-9A-Fa-f]{4}_|[^A-Za-z]", "", text).lower()


def _text_digests(item: Mapping[Hashable, str]) -> list[str]:
    words = ((name, text_key(text).split()) for name, text in item.items() if name in _TEXTS)
    return [_digest(f"{name} {' '.join(text)}", 3) for name, text in words if text]


def id_hashes(ids: Column) -> Ints:
    return np.array([int(_digest(item, 6), 16) for item in ids.tolist()], dtype=np.int64)


def _digest(text: str, size: int) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=size).hexdigest()
