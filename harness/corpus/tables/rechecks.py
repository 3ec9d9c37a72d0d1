"""Reads re-check sheets: each settled label takes the place of the earlier one, which the corpus's metadata keeps."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.config.corpus import RatingOptions
from harness.corpus.corpus import Corpus, Recheck, RecheckedLabel
from harness.corpus.files.table import Column, Table, listed, map_distinct
from harness.corpus.scale import Scale
from harness.corpus.tables.draws import SETTLED_LABEL, SWAPPED, is_opaque, own_ids, shown_swapped
from harness.corpus.tables.ids import without_decimals
from harness.corpus.tables.mirrors import swap_sides
from harness.corpus.tables.pools import ONLY_POOL
from harness.corpus.tables.ratings import BLANK, LABELLED, RESPONSE, read_responses
from harness.corpus.tables.recheck_record import RECHECK, RowRecord, decoded, item_digest, name_digest
from harness.errors import InputError
from harness.messages import public
from harness.spelling import name_key
from harness.stats.arrays import MISSING

_BLIND = "blind_label"
_RESTORE = "Restore the column from the sheet as written."


def read_answers(sheet: Table, options: RatingOptions, scale: Scale, labels: Mapping[str, str | None]) -> Table:
    """A re-check sheet's rows, with the settled label as `label`, its `RESPONSE`, and the blind label beside it."""
    if lost := [column for column in (RECHECK, *([SWAPPED] if scale.paired else [])) if column not in sheet]:
        raise sheet.error(f"this re-check sheet has lost its column {listed(lost)}. {_RESTORE}")
    blind = settled = read_responses(sheet, options, scale, labels)
    if SETTLED_LABEL in sheet:
        answers = sheet[SETTLED_LABEL].mask(sheet[SETTLED_LABEL] == "", sheet["label"])
        named = replace(sheet, headers={**sheet.headers, "label": sheet.header(SETTLED_LABEL)})
        settled = read_responses(named.assign(label=answers), options, scale, labels)
    rows = settled.assign(**{_BLIND: blind["label"].array})
    # A row that somebody added below the others, such as a total, was never drawn.
    return rows.without((rows[RECHECK] == "") & (rows[RESPONSE] == BLANK), public(BLANK))


def with_rechecks(corpus: Corpus, sheets: Sequence[Table], aliases: pd.DataFrame | None = None) -> Corpus:
    """The corpus with its settled labels, and with a record of each re-check.

    `sheets` are from `read_answers`. `aliases` gives, for each id of a mirrored pair, the `item` that it became and
    whether its sides were `flipped`.
    """
    rows = pd.concat([_rows(sheet, corpus, aliases) for sheet in sheets], ignore_index=True)
    rows = rows.assign(rating=_ratings_meant(rows, corpus))
    draws = [part for _, part in rows.groupby(["pool", "sheet"]) if part["answered"].any()]
    found = sorted((_recheck(part, corpus) for part in draws), key=lambda one: (one.round, len(one.labels)))
    labels = corpus.ratings["label"].copy()
    for one in found:
        settled = [label for label in one.labels if label.settled]
        labels.iloc[corpus.rating_rows(one.pool, settled)] = [label.settled for label in settled]
    reports = (sheet.without(sheet[RESPONSE] != LABELLED, public(BLANK)).load_report for sheet in sheets)
    metadata = replace(corpus.metadata, rechecks=tuple(found), accounts=(*corpus.metadata.accounts, *reports))
    return replace(corpus, metadata=metadata, ratings=corpus.ratings.assign(label=labels))


def _rows(sheet: Table, corpus: Corpus, aliases: pd.DataFrame | None) -> pd.DataFrame:
    """A sheet's rows with their records, and with the ids and the sides that the corpus has."""
    known = corpus.items["item"] if aliases is None else aliases.index.to_series()
    ids = own_ids(sheet["item"], known)
    ids = ids.where(ids.isin(known), without_decimals(ids))
    rated = corpus.items["item"][corpus.rated]
    if len(sheet) and not (ids if aliases is None else ids.map(aliases["item"])).isin(rated).any():
        raise sheet.error("it re-checks labels that are not in `corpus.ratings`. List the files of those labels too.")
    found = list(map(decoded, sheet[RECHECK]))
    # An opaque id that is still there is that of an item which has left the corpus.
    damaged = [
        not one or not (one.item == item_digest(item) or is_opaque(item)) for one, item in zip(found, ids, strict=True)
    ]
    if any(damaged):
        problem = f"on some rows, `item` or `{RECHECK}` is damaged, or has come from another row."
        raise sheet.error(problem, np.array(damaged), _RESTORE, ["item", RECHECK])
    rows = pd.DataFrame(found, columns=RowRecord._fields).assign(
        item=ids.array,
        pool=_pools(sheet, corpus).array,
        settled=sheet["label"].array,
        blind=sheet[_BLIND].array,
        settled_by=sheet["rater"].array if "rater" in sheet else "",
        answered=(sheet[RESPONSE] != BLANK).to_numpy(),
        place=[f"{sheet.name}, {sheet.unit} {number}" for number in sheet.frame.index],
    )
    by_digest = {name_digest(label): label for label in corpus.scale.labels}
    rows["first"] = [by_digest.get(digest, "") for digest in rows["earlier_label"]]
    if (unknown := rows["first"] == "").any():
        fix = "Restore the scale, or take this sheet out of `corpus.ratings`."
        raise sheet.error("it was drawn when the scale had other labels.", unknown, fix, ["item"])
    if corpus.scale.paired:
        swapped = shown_swapped(sheet)
        if aliases is not None:
            swapped = swapped ^ ids.isin(aliases.index[aliases["flipped"]]).to_numpy()
            rows["item"] = rows["item"].map(aliases["item"]).fillna(rows["item"])
        for column in ("first", "blind", "settled"):
            rows[column] = swap_sides(rows[column].to_frame("label"), swapped)["label"]
    return rows[rows["pool"] != ""]


def _pools(sheet: Table, corpus: Corpus) -> Column:
    """Each row's pool as the corpus spells it, or "" for one that `pools` leaves out."""
    pools = {name_key(pool): pool for pool in corpus.pools}
    pools[""] = corpus.pools[0] if len(pools) == 1 else pools.get(ONLY_POOL, "")
    named = sheet["pool"] if "pool" in sheet else pd.Series("", index=sheet.frame.index, dtype="str")
    if not pools[""] and (named == "").any():
        raise sheet.error(
            f"it does not say which pool's labels it re-checks. To say so, {sheet.setting('pool', 'NAME')}"
        )
    return map_distinct(named, lambda name: pools.get(name_key(name), ""))


def _ratings_meant(rows: pd.DataFrame, corpus: Corpus) -> list[int]:
    """For each row, the row of `corpus.ratings` that it re-checks, or `MISSING` if the item has lost its ratings."""
    ratings = corpus.ratings[corpus.ratings["item"].isin(rows["item"])]
    by_item: dict[tuple[str, str], dict[int, bytes]] = {}
    for number, pool, item, rater in ratings[["pool", "item", "rater"]].itertuples():
        by_item.setdefault((pool, item), {})[number] = name_digest(rater)
    meant = []
    for pool, item, rater, place in rows[["pool", "item", "rater", "place"]].itertuples(index=False):
        every = by_item.get((pool, item), {})
        own = [number for number, name in every.items() if name == rater] or list(every)
        if len(own) > 1:
            raise InputError(
                f"{place}: the item now has {len(own)} ratings that this row could be the re-check of. Restore the "
                "ratings as they were when the sheet was drawn, or give the added ones another rater's name."
            )
        meant.append(own[0] if own else MISSING)
    return meant


def _recheck(rows: pd.DataFrame, corpus: Corpus) -> Recheck:
    """The record of one draw, from all the files that hold its rows.

    The rows are in random order, so those up to the last answer are a smaller random sample. A row among them that has
    no answer keeps its earlier label, and still counts as drawn: people leave blank what they would not change.
    """
    settled = rows[rows["settled"] != ""].drop_duplicates(["position", "settled"])
    if len(twice := settled[settled.duplicated("position", keep=False)].sort_values("position", kind="stable")):
        one, other = twice["place"].iloc[:2]
        raise InputError(f"{one} and {other} settle the same label differently. Empty one of the two answers.")
    head, last = rows.iloc[0], int(rows["position"][rows["answered"]].max())
    best_first = rows.sort_values(["position", "settled", "blind", "settled_by"], ascending=[True, False, False, False])
    reached = best_first[best_first["position"] <= last].drop_duplicates("position")
    deleted = last - len(reached)
    # A row that is not among these was deleted, or lies beyond the last answer. Its stratum is not known.
    present = reached.groupby("stratum")["position"].transform("size")
    drawn = present + (reached["stratum_drawn"] - present) * deleted / max(head["rows"] - len(reached), 1)
    reached = reached.assign(probability=drawn / reached["stratum_size"])[reached["rating"] != MISSING]
    raters = corpus.ratings["rater"].iloc[reached["rating"].to_numpy()].tolist()
    fields = ["item", "first", "blind", "settled", "settled_by", "stratum", "probability"]
    labels = tuple(
        RecheckedLabel(item, rater, *rest)
        for rater, (item, *rest) in zip(raters, reached[fields].itertuples(index=False), strict=True)
    )
    rater = raters[0] if head["of_one_rater"] and raters else ""
    number, agreements, candidates = map(int, head[["round", "agreements", "candidates"]])
    return Recheck(head["pool"], number, rater, labels, agreements, deleted, candidates)
