"""Records non-response in each round of labelling: the items that were skipped, and those that did not apply."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.corpus.corpus import INCLUSION_PROBABILITY, ROUND, Corpus, Round
from harness.corpus.files.table import Column, Table, is_in, map_distinct
from harness.corpus.groups import Groups
from harness.corpus.tables.checksums import CHECKSUM, DRAW, check_texts, items_at_draw
from harness.corpus.tables.draws import POSITION, is_sheet, own_ids, parse_probabilities
from harness.corpus.tables.growth import Growth
from harness.corpus.tables.ids import without_decimals
from harness.corpus.tables.pools import ONLY_POOL
from harness.corpus.tables.ratings import BLANK, LABELLED, NOT_APPLICABLE, RESPONSE
from harness.spelling import name_key

PART = "sheet_part"
"""The column of a sheet that was divided among raters: whose part the row is in, and how many items all parts hold."""

_COLUMNS = ["item", "pool", ROUND, INCLUSION_PROBABILITY, RESPONSE, POSITION, DRAW, CHECKSUM, PART]


def part_name(rater: int, items: int) -> str:
    """The value of `PART` for the rater with this number, where the whole sheet has so many items."""
    return f"r{rater}-{items}"


def check_sheet_texts(responses: Sequence[Table], items: pd.DataFrame) -> None:
    """Refuse a labelling sheet whose labelled items have had their texts changed since the draw."""
    for table in filter(is_sheet, responses):
        table = table.assign(item=_known_ids(table, items["item"]))
        check_texts(
            table.with_frame(table.frame[(table[RESPONSE] == LABELLED) & is_in(table["item"], items["item"])]), items
        )


def rounds_of(
    responses: Sequence[Table], ratings: Sequence[Table], corpus: Corpus, merged: "Column | None", groups: Groups | None
) -> tuple[Round, ...]:
    """The record of each round of labelling by each pool.

    `responses` has a table for each of `ratings`, whose pools are settled. `merged` gives the item that each mirrored
    id became.
    """
    known = corpus.items["item"] if merged is None else merged.index.to_series()
    parts = [
        rows
        for given, rated in zip(responses, ratings, strict=False)
        if len(given)
        for rows in _by_pool(given.assign(item=_known_ids(given, known)), _pools_of(given, rated, corpus))
    ]
    if not parts:
        return ()
    rows = pd.concat(parts, ignore_index=True)
    if merged is not None:
        rows["item"] = rows["item"].map(merged).fillna(rows["item"])
    growth = Growth(corpus, groups)
    return tuple(_round(part, corpus, growth) for _, part in rows.groupby(["pool", ROUND, "by_sheet"]))


def _pools_of(responses: Table, ratings: Table, corpus: Corpus) -> list[str]:
    """The pools that answered in a table. A rater's sheet counts even if its every answer is "cannot tell"."""
    if len(ratings):
        return list(ratings["pool"].unique())
    if not is_sheet(responses) or (responses[RESPONSE] == BLANK).all():
        return []
    named = set(map(name_key, responses["pool"].unique())) if "pool" in responses else {ONLY_POOL}
    return [pool for pool in corpus.pools if name_key(pool) in named]


def _known_ids(table: Table, known: Column) -> Column:
    ids = own_ids(table["item"], known)
    return ids.where(is_in(ids, known), without_decimals(ids))


def _by_pool(table: Table, pools: list[str]) -> Iterator[pd.DataFrame]:
    """Yield each pool's rows. A row that names no pool counts for every pool that has ratings in its table."""
    rows = table.frame.reindex(columns=_COLUMNS, fill_value="").reset_index(drop=True)
    rows[ROUND], rows[INCLUSION_PROBABILITY] = (
        without_decimals(rows[ROUND]),
        parse_probabilities(rows[INCLUSION_PROBABILITY]),
    )
    rows["by_sheet"], rows[POSITION] = is_sheet(table), pd.to_numeric(rows[POSITION], errors="coerce")
    # Without positions, a blank row counts as passed over if it stands between two filled ones.
    filled = (rows[RESPONSE] != BLANK).groupby(rows[ROUND])
    rows["between"] = (filled.cumsum() > 0) & (filled.cumsum() < filled.transform("sum"))
    # A blank row with no inclusion probability, such as a total at the foot, was never drawn.
    rows = rows[(rows[RESPONSE] != BLANK) | rows[INCLUSION_PROBABILITY].notna()]
    named = map_distinct(rows["pool"], name_key)
    for pool in pools:
        yield rows[named.isin(["", name_key(pool)]) & (rows["item"] != "")].assign(pool=pool)


def _round(rows: pd.DataFrame, corpus: Corpus, growth: Growth) -> Round:
    pool, name, by_sheet = rows.iloc[0][["pool", ROUND, "by_sheet"]]
    rated = np.append(corpus.by_pool[pool].rated, False)[corpus.positions(rows["item"])]
    answered = (rows[RESPONSE] != BLANK).to_numpy()
    # Each rater of a divided sheet stops at a row of their own.
    last = rows[POSITION].where(answered).groupby(rows[PART]).transform("max")
    passed_over = (rows[POSITION] < last).where(rows[POSITION].notna(), rows["between"]) & bool(by_sheet)
    inapplicable = rows[~rated & (rows[RESPONSE] == NOT_APPLICABLE)]
    skipped = rows[~rated & (answered | passed_over) & ~is_in(rows["item"], inapplicable["item"])]
    found = Round(
        pool, name, skipped=_inclusion_probabilities(skipped), not_applicable=_inclusion_probabilities(inapplicable)
    )
    if not by_sheet:
        return found
    distinct = rows.drop_duplicates("item")
    items = max(map(items_at_draw, rows[DRAW].unique()))
    added, added_to_groups = growth.since(distinct, items)
    deleted = 0
    if rows[POSITION].notna().all():
        reached = rows[rows[POSITION] <= last].groupby(PART)[POSITION]
        deleted = int((reached.max() - reached.nunique()).clip(lower=0).sum())
    # The parts that came back stand for those that did not.
    drawn = rows[PART].drop_duplicates().str.extract(r"^r\d+-(\d{1,9})$")[0].dropna().map(int)
    returned = len(distinct) / max([len(distinct), *drawn])
    return replace(
        found,
        by_sheet=True,
        deleted=deleted,
        unfinished=rows["item"][~rated & ~is_in(rows["item"], rows["item"][answered | passed_over])].nunique(),
        items=items,
        added=added,
        added_to_groups=added_to_groups,
        candidates=float((1 / distinct[INCLUSION_PROBABILITY][distinct[INCLUSION_PROBABILITY] > 0]).sum()) / returned,
    )


def _inclusion_probabilities(rows: pd.DataFrame) -> dict[str, float | None]:
    pairs = zip(rows["item"].tolist(), rows[INCLUSION_PROBABILITY].tolist(), strict=True)
    return {item: probability if 0 < probability <= 1 else None for item, probability in pairs}
