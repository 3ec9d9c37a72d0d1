"""Reads labelling sheets that people have pasted together, split up, or given a second rater's columns."""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from harness.corpus.corpus import DRAWN_BY, INCLUSION_PROBABILITY, RATING_COLUMNS, ROUND
from harness.corpus.files.table import Column, Table, listed
from harness.corpus.scale import Scale
from harness.corpus.tables.checksums import DRAW
from harness.corpus.tables.columns import STANDARD_COLUMNS
from harness.corpus.tables.draws import REVEALED, SETTLED_LABEL, SHEET_RECORD, is_sheet, parse_probabilities
from harness.corpus.tables.ids import without_decimals
from harness.messages import public
from harness.spelling import label_key

CONTINUED = "continued"
"""Ends the name of a column that holds the rest of a text which is too long for one cell."""

_FURTHER_LABEL = re.compile(r"label(_?\(?\d+\)?)")
_NO_LABELS = re.compile(rf"note.*|.*(confiden|difficult|{CONTINUED}).*")


def with_further_raters(sheet: Table, scale: Scale, of_items: Collection[str]) -> Table:
    """Make a row for each label in the columns `label`, `label 2`, `label 3`… Labels in any other column are an error.

    `of_items` are the columns that describe the items, some of which the sheet shows.
    """
    sheet = sheet.without(sheet[DRAWN_BY] == DRAWN_BY, public("the header of a pasted sheet"))
    further = {column: found[1] for column in sheet.frame.columns if (found := _FURTHER_LABEL.fullmatch(column))}
    raters = {column: f"rater{number}" for column, number in further.items()}
    ours = {*STANDARD_COLUMNS, *SHEET_RECORD, *REVEALED, SETTLED_LABEL, *of_items, *further, *raters.values()}
    if unread := [sheet.header(c) for c in sheet.frame.columns if c not in ours and _holds_labels(sheet, c, scale)]:
        raise sheet.error(
            f"it has labels in {listed(unread)}, which would not be read.",
            fix="Name a second rater's columns `label 2` and `rater 2`, and a third's `label 3` and `rater 3`. "
            "If these are no ratings, begin the column's name with `note`.",
        )
    if not further or "label" not in sheet:
        return sheet
    first = sheet.frame.drop(columns=[*further, *raters.values()], errors="ignore")
    shared = first.assign(**{column: "" for column in RATING_COLUMNS[4:] if column in first})
    others = [
        shared.assign(label=sheet[column], rater=sheet.frame.get(rater, sheet.header(column)))[sheet[column] != ""]
        for column, rater in raters.items()
    ]
    return sheet.with_frame(pd.concat([first, *others]).fillna("").sort_index(kind="stable"))


def _holds_labels(sheet: Table, column: str, scale: Scale) -> bool:
    cells = sheet[column][sheet[column] != ""]
    on_scale = cells.map(label_key).isin([label_key(label) for label in scale.labels])
    return not _NO_LABELS.fullmatch(column) and 2 * int(on_scale.sum()) > len(cells)


def with_own_rounds(tables: Sequence[Table]) -> list[Table]:
    """Renumber different sheets that have the same round, as when they were handed out together: 1, 1.1, 1.2…

    The parts of one sheet stay one round, whichever files they are in.
    """
    draws = dict[str, list[set[str]]]()
    numbered = list(tables)
    for place, table in enumerate(tables):
        if not (is_sheet(table) and ROUND in table and INCLUSION_PROBABILITY in table):
            continue
        rows = table.frame.reindex(columns=["item", ROUND, INCLUSION_PROBABILITY, DRAW], fill_value="").reset_index(
            drop=True
        )
        rows[ROUND] = without_decimals(rows[ROUND])
        rows[INCLUSION_PROBABILITY] = parse_probabilities(rows[INCLUSION_PROBABILITY]).map(
            lambda probability: f"{probability:.3g}", na_action="ignore"
        )
        rounds = rows[ROUND].copy()
        for (number, _), part in rows.dropna().groupby([ROUND, _sheet_of_row(rows)], sort=False):
            marks = set(part[DRAW]) - {""} or set(part[INCLUSION_PROBABILITY])
            known = draws.setdefault(str(number), [])
            same = next((index for index, one in enumerate(known) if one & marks), len(known))
            if same == len(known):
                known.append(marks)
            rounds[part.index] = f"{number}.{same}" if same else str(number)
        numbered[place] = table.assign(**{ROUND: rounds.array})
    return numbered


def _sheet_of_row(rows: pd.DataFrame) -> Column:
    """A key for the sheet that each row came from: the sheet's id, or else its inclusion probability.

    The probability is used only if the rows with each value imply the same population size, as whole sheets do.
    """
    unnamed = rows[rows[DRAW] == ""].dropna()
    sizes = (
        unnamed.drop_duplicates(["item", ROUND, INCLUSION_PROBABILITY]).groupby([ROUND, INCLUSION_PROBABILITY]).size()
    )
    implied = sizes / sizes.index.get_level_values(INCLUSION_PROBABILITY).astype(float)
    whole = implied.groupby(ROUND).min() > 0.99 * implied.groupby(ROUND).max()
    apart = rows[ROUND].isin(whole.index[whole]) & (rows[DRAW] == "")
    return rows[DRAW].mask(apart, rows[INCLUSION_PROBABILITY].astype("str"))
