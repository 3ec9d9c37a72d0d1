"""Joins checked tables of ratings, items and raters into a `Corpus`."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from harness.config.root import Config
from harness.corpus.corpus import (
    DRAWN_BY,
    INCLUSION_PROBABILITY,
    OVERRIDES,
    RATING_COLUMNS,
    ROUND,
    Corpus,
    CorpusMetadata,
    assemble,
)
from harness.corpus.files.table import Table, is_in, listed
from harness.corpus.first_period import check_baseline
from harness.corpus.groups import checked_groups
from harness.corpus.scale import ORDERS
from harness.corpus.tables.columns import ITEM_COLUMNS, require_filled
from harness.corpus.tables.corrections import refuse_corrections
from harness.corpus.tables.draws import is_sheet, read_draws, records_draws, with_own_ids
from harness.corpus.tables.ids import failed_join, restore_whole_ids
from harness.corpus.tables.input_warnings import input_warnings
from harness.corpus.tables.items import gather_items
from harness.corpus.tables.mirrors import MergedCorpus, find_mirrors, swap_sides
from harness.corpus.tables.pools import ONLY_POOL, join_raters, settle_pools
from harness.corpus.tables.rechecks import with_rechecks
from harness.corpus.tables.responses import check_sheet_texts, rounds_of
from harness.errors import InputError
from harness.messages import public

_OF_A_RATING = (*RATING_COLUMNS, "shown")
_NONE = Table("", pd.DataFrame(columns=["item", "pool", "label"], dtype="str"))


@dataclass(frozen=True)
class Inputs:
    """The tables from which a corpus is built. `metadata` has no pools or load reports yet."""

    metadata: CorpusMetadata
    ratings: list[Table]
    """Tables of ratings that have passed `check_ratings`."""
    items: list[Table] = field(default_factory=list)
    raters: Table | None = None
    raters_set_pool: bool = False
    merge: bool = False
    """Whether to look for pairs that were rated in both orientations."""
    keyed_by_models: bool = False
    """Whether the item id is joined from columns that include both models."""
    unlabelled: list[Table] = field(default_factory=list)
    """The rows of `ratings` that have no label, and so only describe their items."""
    responses: list[Table] = field(default_factory=list)
    """For each of `ratings`, as `read_responses` gives them: all rows of a sheet, and the non-responses of a table."""
    rechecks: list[Table] = field(default_factory=list)
    """The re-check sheets, as `read_answers` gives them."""


def build_corpus(inputs: Inputs, config: Config) -> Corpus:
    """Assign pools, join the ratings to their items and raters, merge mirrored pairs, and collect the warnings."""
    everything = config.sample.takes_unrated
    sheets = any(map(is_sheet, inputs.ratings))
    drawn = everything or any(map(records_draws, inputs.ratings))
    tables, rater_tables = _with_raters(inputs)
    unlabelled = inputs.unlabelled if (everything or sheets) and not inputs.items else []
    if any(map(len, tables)):
        tables, pools = settle_pools(_with_draws(tables, inputs, everything), config)
    elif everything and any(map(len, (*inputs.items, *unlabelled))):
        pools = tuple(config.pools or [config.primary.pool or config.corpus.pool or ONLY_POOL])
    else:
        raise _no_ratings(tables, config)
    given = len(tables)
    tables, item_tables = _with_items([*tables, *unlabelled], inputs.items, everything)
    merge = inputs.merge and inputs.metadata.scale.paired
    stated = [table for table in tables if len(table)] or [_NONE]
    items, two_ways, flipped = gather_items(item_tables, stated, inputs.metadata.scale, merge)
    if inputs.metadata.scale.paired and not flipped.any():
        _refuse_unused_order(stated)
    ratings = _stack(stated)
    tables = tables[:given]
    had_shown = "shown" in ratings
    ratings = swap_sides(ratings if had_shown else ratings.assign(shown="ab"), flipped)
    if sheets:
        ratings = ratings.drop(columns=DRAWN_BY, errors="ignore")
    if drawn and INCLUSION_PROBABILITY not in ratings:
        ratings = ratings.assign(**{INCLUSION_PROBABILITY: ""})
    kept = {name for table in rater_tables for name in table.frame.columns} | (
        {ROUND, INCLUSION_PROBABILITY} if drawn else set()
    )
    items, ratings = _lift_attributes(items, ratings, kept | {OVERRIDES})
    check_sheet_texts([*inputs.responses, *inputs.rechecks], items)
    mirrors = find_mirrors(items, two_ways, inputs.keyed_by_models) if merge else None
    aliases = mirrors.aliases if mirrors and mirrors.aliases["merged"].any() else None
    if aliases is not None:
        items, ratings = _merge(items, ratings, aliases)
    elif not had_shown:
        ratings = ratings.drop(columns="shown")
    ratings = ratings[ratings["label"] != ""] if unlabelled else ratings
    items = items if everything or not unlabelled else items[is_in(items["item"], ratings["item"])]
    read = [*tables, *item_tables, *rater_tables]
    warnings = [*inputs.metadata.warnings, *(warning for table in read for warning in table.warnings)]
    if config.corpus.name is None:
        refuse_corrections(ratings, config)
        warnings += [*input_warnings(items, ratings), *(mirrors.warnings if mirrors else ())]
    accounts = tuple(table.load_report for table in read)
    metadata = replace(inputs.metadata, pools=pools, accounts=accounts, warnings=tuple(dict.fromkeys(warnings)))
    corpus = assemble(metadata, items, ratings)
    groups = checked_groups(corpus, config)
    check_baseline(groups, config)
    rounds = rounds_of(inputs.responses, tables, corpus, None if aliases is None else aliases["item"], groups)
    corpus = replace(corpus, metadata=replace(corpus.metadata, rounds=rounds))
    if inputs.rechecks:
        corpus = with_rechecks(corpus, inputs.rechecks, aliases)
    if aliases is None:
        return corpus
    return MergedCorpus(corpus.metadata, corpus.items, corpus.ratings, aliases[["item", "flipped"]])


def _refuse_unused_order(tables: list[Table]) -> None:
    """Refuse a column `order` in the ratings, whose meaning is unclear.

    If raters saw half of the pairs reversed and the labels are as they gave them, half of those are backward.
    """
    for table in tables:
        if "order" in table and "shown" not in table and set(table["order"].str.lower()) - {""} == set(ORDERS):
            raise table.error(
                "it has a column `order`, which does not say whether a label is as the rater saw the pair.",
                fix="If a label of A always means the item's response A, "
                f"{table.setting('columns', {'shown': table.header('order')})}\n"
                "If it means the response that was shown first, put `model_a` and `model_b`, or both responses, on "
                "each row as the rater saw them.",
            )


def _no_ratings(tables: list[Table], config: Config) -> InputError:
    if not tables:
        return config.error(
            "corpus", "it has no ratings. Name them as `ratings` or, to judge unrated items, add `sample: {from: all}`."
        )
    reasons = listed(f"{reason} ({count:,})" for table in tables for reason, count in table.left_out.items())
    found = f"Every row was left out: {reasons}." if reasons else "There is no row below the header."
    if config.criterion:
        return config.error(
            "criteria", f"there are no ratings of '{config.criterion.name}'. {found} Add some, or remove it."
        )
    return InputError(f"{listed(table.name for table in tables)}: no ratings. {found} Check the file and `columns`.")


def _with_raters(inputs: Inputs) -> tuple[list[Table], list[Table]]:
    if inputs.raters is None:
        return restore_whole_ids(inputs.ratings, "rater"), []
    *tables, raters = restore_whole_ids([*inputs.ratings, inputs.raters], "rater")
    tables = [join_raters(table, raters, inputs.raters_set_pool) for table in tables]
    seen = pd.concat([table["rater"] for table in tables]).unique()
    return tables, [raters.without(~raters["rater"].isin(seen), public("no ratings"))]


def _with_draws(tables: list[Table], inputs: Inputs, everything: bool) -> list[Table]:
    paired = inputs.metadata.scale.paired
    listed_apart = bool(inputs.items)
    tables = [read_draws(t, paired, listed_apart) if len(t) and (everything or records_draws(t)) else t for t in tables]
    if not any("pool" in table for table in tables):
        return tables
    # Any other sheet names its pool, and a table without a rating needs none.
    return [t.assign(pool=ONLY_POOL) if "pool" not in t and (is_sheet(t) or not len(t)) else t for t in tables]


def _with_items(ratings: list[Table], items: list[Table], everything: bool) -> tuple[list[Table], list[Table]]:
    for table in items:
        require_filled(table, "item")
    tables = restore_whole_ids(restore_whole_ids([*ratings, *items], "item"), "cluster")
    ratings, items = tables[: len(ratings)], tables[len(ratings) :]
    ratings = with_own_ids(ratings, items or ratings)
    if not items:
        return ratings, items
    known = pd.concat([table["item"] for table in items])
    for table in ratings:
        if not is_in(table["item"], known).all():
            raise failed_join(table, "item", known, listed(table.name for table in items))
    # An item table's own `label` or `time` is no rating, and would be taken for one by whatever slices by it.
    items = [t.with_frame(t.frame.rename(columns={name: f"item_{name}" for name in _OF_A_RATING[1:]})) for t in items]
    if everything:
        return ratings, items
    rated = pd.concat([table["item"] for table in ratings])
    return ratings, [table.without(~is_in(table["item"], rated), public("no ratings")) for table in items]


def _stack(tables: list[Table]) -> pd.DataFrame:
    """The ratings of all tables. A column that one table lacks is NaN there, which is not the same as empty."""
    frames = [table.frame.drop(columns=list(ITEM_COLUMNS), errors="ignore") for table in tables]
    return pd.concat(frames, ignore_index=True)


def _merge(items: pd.DataFrame, ratings: pd.DataFrame, aliases: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    of_rating = aliases.iloc[aliases.index.get_indexer(pd.Index(ratings["item"]))]
    ratings = swap_sides(ratings, of_rating["flipped"].to_numpy()).assign(item=of_rating["item"].array)
    items = swap_sides(items, aliases["flipped"].to_numpy()).assign(item=aliases["item"].array)
    own_first = np.argsort(items["item"].to_numpy() != aliases.index, kind="stable")
    return items.iloc[own_first].drop_duplicates("item"), ratings


def _lift_attributes(items: pd.DataFrame, ratings: pd.DataFrame, kept: set[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Move to the items each column of the ratings that never varies within an item, except those in `kept`."""
    for column in [name for name in ratings.columns if name not in (*_OF_A_RATING, *kept)]:
        stated = ratings[["item", column]].dropna().drop_duplicates()
        filled = stated[stated[column] != ""]
        # Filled in once for each item, as people do, it is still the item's.
        values = filled if filled["item"].nunique() == stated["item"].nunique() else stated
        if filled.empty or values["item"].is_unique:
            ratings = ratings.drop(columns=column)
            if column not in items and not filled.empty:
                items = items.assign(**{column: items["item"].map(values.set_index("item")[column]).fillna("")})
    texts = [column for column in ratings.columns if column not in ("time", "seconds")]
    return items, ratings.fillna(dict.fromkeys(texts, ""))
