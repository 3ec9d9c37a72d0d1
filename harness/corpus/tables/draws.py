"""Reads the columns that record how rated items were sampled. Labelling sheets have them, and any table may."""

import hashlib
import re
from collections.abc import Sequence

import pandas as pd

from harness.corpus.corpus import (
    DRAWN_BY,
    DRAWN_BY_LABEL_COMMAND,
    INCLUSION_PROBABILITY,
    RATING_COLUMNS,
    REVIEWED,
    ROUND,
)
from harness.corpus.files.table import Column, Table, is_in, listed, map_distinct
from harness.corpus.tables.checksums import CHECKSUM, DRAW
from harness.corpus.tables.columns import side_pairs
from harness.corpus.tables.ids import failed_join, without_decimals
from harness.corpus.tables.masked_cells import unmasked_probability
from harness.corpus.tables.mirrors import swap_sides
from harness.corpus.tables.recheck_record import RECHECK
from harness.spelling import label_key
from harness.stats.arrays import Bools

SWAPPED = "swapped"
POSITION = "sheet_row"
SHEET_RECORD = (ROUND, INCLUSION_PROBABILITY, SWAPPED, DRAWN_BY, POSITION, DRAW, CHECKSUM)
"""The columns in which a sheet records its draw."""
SETTLED_LABEL = "settled_label"
"""The column of a re-check sheet for the label that a rater settles on. Where it is blank, the blind `label` stands."""
REVEALED = ("earlier_label", "judge_verdict", "judge_explanation")
"""The columns that a re-check shows once the rater has given a blind label."""

_OPAQUE_PREFIX = "item-"
_REVIEW_COLUMNS = ("rank", "worth", "reason")
# A spreadsheet saves a truth value in its user's language.
_TRUE = "true 1 yes y t wahr vrai verdadero vero verdadeiro waar sant sand tosi prawda pravda igaz doğru истина"
_FALSE = "false 0 no n f falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis yanliş ложь"
_TRUTHS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)


def is_sheet(table: Table) -> bool:
    """Whether the table is a labelling sheet that `harness label` wrote."""
    return DRAWN_BY in table and bool((table[DRAWN_BY].str.strip() == DRAWN_BY_LABEL_COMMAND).any())


def is_recheck(table: Table) -> bool:
    """Whether the table is a sheet that `harness label --recheck` wrote."""
    return is_sheet(table) and INCLUSION_PROBABILITY not in table and (RECHECK in table or SETTLED_LABEL in table)


def is_opaque(item: str) -> bool:
    return re.fullmatch(rf"{_OPAQUE_PREFIX}[0-9a-f]{{16}}", item) is not None


def opaque_id(item: str) -> str:
    """An opaque stand-in for an id that a rater must not see, or that a spreadsheet would rewrite."""
    return _OPAQUE_PREFIX + hashlib.sha256(item.encode()).hexdigest()[:16]


def records_draws(table: Table) -> bool:
    """Whether the table says how its items were chosen. If not, a column such as `round` may be the user's own."""
    has_probabilities = INCLUSION_PROBABILITY in table and bool(
        parse_probabilities(table[INCLUSION_PROBABILITY]).notna().any()
    )
    return has_probabilities or is_sheet(table) or all(column in table for column in _REVIEW_COLUMNS)


def read_draws(table: Table, paired: bool, has_items: bool) -> Table:
    """Check a table's rounds and inclusion probabilities, and restore the labels of pairs that were shown swapped."""
    if is_sheet(table):
        required = [INCLUSION_PROBABILITY, SWAPPED] if paired else [INCLUSION_PROBABILITY]
        if lost := [column for column in required if column not in table]:
            raise table.error(f"this sheet has lost its column {listed(lost)}. Restore it from the sheet as written.")
        kept = (*RATING_COLUMNS, "shown", ROUND, INCLUSION_PROBABILITY, SWAPPED, DRAWN_BY)
        notes = ("note", "comment")
        table = table.with_frame(table.frame[[c for c in table.frame.columns if c in kept or c.startswith(notes)]])
    if all(column in table for column in _REVIEW_COLUMNS):
        # A judge's explanations are neither the reviewer's notes nor facts about the items.
        explained = [c.replace("verdict", "explanation", 1) for c in table.frame.columns if c.startswith("verdict")]
        table = table.with_frame(table.frame.drop(columns=explained, errors="ignore")).assign(**{ROUND: REVIEWED})
    if ROUND in table:
        table = table.assign(**{ROUND: without_decimals(table[ROUND])})
    if INCLUSION_PROBABILITY in table:
        table = table.assign(**{INCLUSION_PROBABILITY: _inclusion_probabilities(table)})
    if SWAPPED not in table:
        return table
    frame = _unswapped(table, has_items) if paired else table.frame
    return table.with_frame(frame.drop(columns=SWAPPED))


def with_own_ids(tables: Sequence[Table], described: Sequence[Table]) -> list[Table]:
    """Replace the opaque ids in labelling sheets with the items' own ids.

    `described` are the tables that list the items.
    """
    described = [table for table in described if not is_sheet(table) and len(table)]
    if not described or not any(map(is_sheet, tables)):
        return list(tables)
    known = pd.concat([table["item"] for table in described]).drop_duplicates()
    read = [table.assign(item=own_ids(table["item"], known)) if is_sheet(table) else table for table in tables]
    for table in filter(is_sheet, read):
        if not is_in(table["item"], known).all():
            raise failed_join(table, "item", known, listed(table.name for table in described))
    return read


def own_ids(ids: Column, known: Column) -> Column:
    """The ids, with each opaque id replaced by the known id that it stands for."""
    own = {opaque_id(item): item for item in known.tolist()} if ids.str.startswith(_OPAQUE_PREFIX).any() else {}
    return map_distinct(ids, lambda item: own.get(item, item))


def parse_probabilities(cells: Column) -> "pd.Series[float]":
    """Parse probabilities: plain, with a decimal comma or a percent sign, or masked. Any other cell gives NaN."""
    text = cells.str.replace(",", ".").str.replace(r"\s", "", regex=True)
    probability = pd.to_numeric(text.str.removesuffix("%"), errors="coerce").astype(float)
    if (other := probability.isna() & (text.str.len() > 0)).any():
        probability = probability.mask(other, text.where(other, "").map(unmasked_probability).astype(float))
    return probability.mask(text.str.endswith("%"), probability / 100)


def _inclusion_probabilities(table: Table) -> Column:
    probability = parse_probabilities(table[INCLUSION_PROBABILITY])
    given = table[INCLUSION_PROBABILITY] != ""
    shown = ["item", ROUND, INCLUSION_PROBABILITY]
    if (bad := given & ~probability.between(0, 1, inclusive="right")).any():
        problem = f"`{INCLUSION_PROBABILITY}` is an item's chance of being drawn: above 0, and at most 1."
        fix = "Restore these cells from the sheet as written." if is_sheet(table) else "Correct these rows."
        raise table.error(problem, bad, fix, shown)
    rounds = table[ROUND] if ROUND in table else pd.Series("", index=probability.index)
    # By position, since the rows of a wide table share their numbers.
    in_round = rounds.to_numpy()
    of_item = [rounds.to_numpy(), table["item"].to_numpy()]
    probability = (
        probability.fillna(probability.groupby(of_item).transform("max"))
        if probability.index.is_unique
        else probability
    )
    if (lacking := probability.isna() & given.groupby(in_round).transform("any")).any():
        fix = f"Fill it in or, if these items were drawn in another way, give them a `{ROUND}` of their own."
        raise table.error(
            f"some rows of a round have no `{INCLUSION_PROBABILITY}`, and others do.", lacking, fix, shown
        )
    differ = probability.groupby(of_item).transform("max") > 1.05 * probability.groupby(of_item).transform("min")
    # Two sheets that were pasted together may both have drawn an item.
    if differ.any() and not is_sheet(table):
        raise table.error("an item has two chances in one round.", differ, "Make its rows agree.", shown)
    return probability.astype("str").fillna("")


def shown_swapped(table: Table) -> Bools:
    """For each row, whether the rater saw its pair the other way round."""
    truths = _TRUTHS if is_sheet(table) else _TRUTHS | {"": False}
    keys = map_distinct(table[SWAPPED], label_key)
    if (bad := ~keys.isin(list(truths))).any():
        problem = f"`{SWAPPED}` says whether the rater saw the pair the other way round: true or false."
        raise table.error(problem, bad, "Correct these rows.", ["item", SWAPPED])
    return keys.isin([key for key, truth in truths.items() if truth]).to_numpy()


def _unswapped(table: Table, has_items: bool) -> pd.DataFrame:
    swapped = shown_swapped(table)
    frame = table.frame.assign(label=swap_sides(table.frame[["label"]], swapped)["label"])
    if "shown" not in frame:
        frame["shown"] = pd.array(["ab", "ba"], dtype="str").take(swapped.astype(int))
    # The sides may be as they were shown, and would then turn the label a second time.
    return frame.drop(columns=[side for pair in side_pairs(frame.columns) for side in pair if has_items])
