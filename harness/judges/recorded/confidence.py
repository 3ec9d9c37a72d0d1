"""Reads the column `confidence` of a table of recorded verdicts."""

import numpy as np

from harness.corpus.files.table import Column, Table, listed, map_distinct
from harness.corpus.tables.labels import NO_VERDICT
from harness.corpus.tables.times import read_numbers
from harness.errors import InputError
from harness.spelling import column_key, label_key
from harness.trials.parsing.confidence import CONFIDENCE, WORDS, number_in, word_rank


def with_confidence_read(table: Table, needed: bool) -> Table:
    """The table with each confidence as a plain number, a percentage, a fraction, a known word, or empty.

    A column that cannot be read is an error if automatic decisions are `needed`, and is otherwise dropped.
    """
    if CONFIDENCE not in table:
        return table
    try:
        return table.assign(**{CONFIDENCE: _standard_spelling(table)})
    except InputError:
        if needed:
            raise
        return _without_confidence(table)


def without_raters_confidence(table: Table) -> Table:
    """A table of ratings without its `confidence`, if that seems to be the raters'.

    It does if it differs between the rows of one item, or if most of the judged items lack it. A column of another
    name, which the config maps to the judge's confidence, is always kept.
    """
    if CONFIDENCE not in table or "item" not in table or column_key(table.header(CONFIDENCE)) != CONFIDENCE:
        return table
    call = [name for name in ("item", "judge", "criterion", "order", "format", "repeat") if name in table]
    given = table.frame[table[CONFIDENCE] != ""].drop_duplicates([*call, CONFIDENCE])
    judged = table["item"][(table.frame.filter(["label", "reply"]) != "").any(axis=1)]
    is_raters = given.duplicated(call).any() or 2 * given["item"].nunique() < judged.nunique()
    return _without_confidence(table) if is_raters else table


def _without_confidence(table: Table) -> Table:
    return table.with_frame(table.frame.drop(columns=CONFIDENCE))


def _standard_spelling(table: Table) -> Column:
    cells = map_distinct(table[CONFIDENCE], _plain)
    words = cells.isin(WORDS)
    percent, fraction = cells.str.endswith("%"), cells.str.contains("/", regex=False)
    numeric = (cells != "") & ~words
    numbers = read_numbers(table, CONFIDENCE, cells[numeric & ~fraction].str.removesuffix("%")).reindex(cells.index)
    bare = numeric & ~percent & ~fraction
    if percent.any() and (numbers[bare] > 1).any():
        percent |= bare  # The sign was left off.
    numbers[fraction] = np.array([number_in(cell) for cell in cells[fraction]])
    ignore = f"To ignore the column, {table.setting('columns', {CONFIDENCE: None})}"
    if (bad := numeric & ~np.isfinite(numbers)).any():
        fix = f"Write a number, higher for surer, or one of: {listed(WORDS)}. Or leave the cell empty.\n{ignore}"
        raise table.error("some confidences cannot be read.", bad, fix, ["item", CONFIDENCE])
    if words.any() and numeric.any():
        fewer = words if words.sum() < numeric.sum() else numeric
        fix = f"Use one kind throughout, since nothing says how they compare.\n{ignore}"
        raise table.error("its confidences mix words and numbers.", fewer, fix, ["item", CONFIDENCE])
    plain = numbers.astype("str").str.removesuffix(".0")
    return plain.mask(percent, plain + "%").where(numeric & ~fraction, cells)


def _plain(cell: str) -> str:
    """A cell with a known word in our spelling, and with nothing for a word such as `n/a`."""
    if cell[:1].isdecimal():
        return cell
    if np.isfinite(rank := word_rank(cell)):
        return WORDS[int(rank) - 1]
    return "" if label_key(cell) in NO_VERDICT else cell.replace("−", "-")
