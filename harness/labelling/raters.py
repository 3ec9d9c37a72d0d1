"""Divides a sheet among several raters, with some items given to two of them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd

from harness.corpus.tables.draws import POSITION
from harness.corpus.tables.responses import PART, part_name
from harness.errors import InputError
from harness.labelling.sheet import LabellingSheet
from harness.spelling import name_key
from harness.stats.arrays import Bools

USUAL_OVERLAP = 0.2


def check_raters(raters: Sequence[str], overlap: float | None, items: int) -> None:
    """Refuse values of `--raters` and `--overlap` by which a sheet of so many items cannot be divided."""
    if overlap is not None and len(raters) < 2:
        raise InputError("--overlap is the share of the items that two raters get. Name them, as in --raters ana,ben.")
    if overlap is not None and not 0 <= overlap <= 1:
        raise InputError(f"--overlap {overlap:g}: give a share from 0 to 1, such as {USUAL_OVERLAP}.")
    words = [name_key(file_word(rater)) for rater in raters]
    for rater, word in zip(raters, words, strict=True):
        if not word.strip("-") or not rater.isprintable():
            raise InputError(f"--raters: {rater!r} is no name. Separate the names with commas, as in ana,ben.")
        if words.count(word) > 1:
            raise InputError(f"--raters: {rater!r} and another name would have the same file. Make them differ.")
    if len(raters) > items:
        raise InputError(f"--items {items}: that is fewer than the {len(raters)} raters. Ask for more.")


def file_word(name: str) -> str:
    """A name as part of a file's name. The page does the same to a name that a rater types."""
    return re.sub(r"\W+", "-", name)


def divided(sheet: LabellingSheet, raters: Sequence[str], overlap: float) -> list[LabellingSheet]:
    """A sheet for each rater. The share `overlap` of the items goes to two raters, and each of the rest to one.

    Who gets an item depends only on its place in the sheet's random order. So the top of each rater's sheet is a random
    sample, and so are the sheets together, wherever each rater stops and whichever sheets come back.
    """
    if len(raters) == 1:
        return [replace(sheet, rater=raters[0])]
    item, distinct = pd.factorize(sheet.items)
    criteria = pd.Series(sheet.criteria)
    drawn = criteria.map(criteria.value_counts())
    sheets = []
    for number, (rater, gets) in enumerate(zip(raters, _assigned(len(distinct), len(raters), overlap), strict=True), 1):
        rows = gets[item]
        own = {
            POSITION: criteria[rows].groupby(criteria[rows]).cumcount() + 1,
            PART: [part_name(number, size) for size in drawn[rows]],
        }
        sheets.append(
            replace(
                sheet,
                items=sheet.items[rows].reset_index(drop=True),
                record=sheet.record[rows].assign(**own).reset_index(drop=True),
                texts=sheet.texts[rows].reset_index(drop=True),
                rater=rater,
            )
        )
    return sheets


def _assigned(items: int, raters: int, overlap: float) -> Bools:
    """Which rater gets which item, with shape (raters, items).

    The shared items are evenly spaced from the first on, and the sheets grow at one pace. So two raters meet a shared
    item at about the same row, and the overlap holds among those who stop early.
    """
    count = max(round(items * overlap), 1) if overlap else 0
    shared = {place * items // count for place in range(count)}
    pairs = cycle(_pairs(raters))
    gets = np.zeros((raters, items), dtype=bool)
    lengths = np.zeros(raters, dtype=int)
    for item in range(items):
        chosen = next(pairs) if item in shared else [int(lengths.argmin())]
        gets[chosen, item] = True
        lengths[chosen] += 1
    return gets


def _pairs(raters: int) -> Iterator[list[int]]:
    """Every pair of raters, in the order of a round-robin tournament, in which all have a turn before any has two."""
    seats = list(range(raters + raters % 2))
    for _ in seats[1:]:
        facing = zip(seats[: len(seats) // 2], reversed(seats), strict=False)
        yield from (list(pair) for pair in facing if raters not in pair)
        seats.insert(1, seats.pop())
