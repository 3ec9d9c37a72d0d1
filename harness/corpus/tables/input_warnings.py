"""Warnings about ratings that can be read, but may not mean what the user thinks."""

import re
from collections.abc import Iterator
from itertools import chain

import pandas as pd

from harness.corpus.files.table import Column, map_distinct, quoted
from harness.corpus.tables.columns import ITEM_COLUMNS
from harness.messages import private, public
from harness.spelling import label_key, name_key
from harness.stats.statistic import FEW_CLUSTERS

_PLACEHOLDERS = {"na", "n/a", "nan", "null", "none", "-", "?", "total", "sum", "average", "mean", "median"}
_MODELS = ("model", "model_a", "model_b")


def input_warnings(items: pd.DataFrame, ratings: pd.DataFrame) -> list[str]:
    """Warnings about look-alike ids and names, placeholders, shared prompts and repeated ratings."""
    names = {
        "item": items["item"],
        "cluster": _distinct(items, "cluster"),
        "model": _distinct(items, *_MODELS),
        "pool": _distinct(ratings, "pool"),
        "rater": _distinct(ratings, "rater"),
    }
    found = (_split_ids(items), _split_names(names), _placeholders(names), _shared_prompts(items))
    return list(chain(*found, _repeated_work(ratings)))


def _distinct(frame: pd.DataFrame, *columns: str) -> Column:
    return pd.Series(sorted({name for c in columns if c in frame for name in frame[c].unique().tolist()}), dtype="str")


def _split_ids(items: pd.DataFrame) -> Iterator[str]:
    """Warn of look-alike ids that no text tells apart. If they are one item, the overlap between pools is lost."""
    keys = map_distinct(items["item"], label_key)
    alike = items[keys.duplicated(keep=False)]
    content = alike[[column for column in ITEM_COLUMNS if column in alike]]
    told_apart = (content.mask(content == "").groupby(keys).nunique() > 1).any(axis=1)
    if doubtful := sorted(set(keys[alike.index]) - set(told_apart.index[told_apart])):
        one, other = sorted(items["item"][keys == doubtful[0]])[:2]
        yield (
            public("Some item ids look alike")
            + private(f", such as {quoted(one)} and {quoted(other)}", instead="")
            + public(f" ({len(doubtful):,} in all). They count as different items; if they are not, spell them alike.")
        )


def _shared_prompts(items: pd.DataFrame) -> Iterator[str]:
    """Warn if shared prompts leave few clusters. Without `cluster`, items with one prompt form one cluster."""
    if "cluster" in items or "prompt" not in items or len(items) < FEW_CLUSTERS:
        return
    sizes = items["prompt"][items["prompt"] != ""].value_counts()
    clusters = len(sizes) + len(items) - sizes.sum()
    if len(sizes) and (2 * sizes.max() > len(items) or clusters < min(FEW_CLUSTERS, len(items) / 5)):
        yield (
            public(
                f"Items with the same prompt count as one cluster, so these {len(items):,} count as only "
                f"{clusters:,}; the largest has {sizes.max():,}. If the prompt is just an instruction that they "
                "share, add this under `corpus`: `columns: {cluster: item}`. If some are related in another way, "
                "map `cluster` to that column."
            )
        )


def _split_names(names: dict[str, Column]) -> Iterator[str]:
    for kind, key in (("rater", label_key), ("pool", _stem), ("model", _stem)):
        keys = map_distinct(names[kind], key)
        if (alike := keys.duplicated(keep=False)).any():
            one, other = names[kind][keys == keys[alike].min()].iloc[:2]
            both = f"{quoted(one)} and {quoted(other)}"
            names_shown = private(both, instead="Two ids that look alike") if kind == "rater" else public(both)
            yield names_shown + public(f" count as two {kind}s. If they are one, spell them alike.")


def _stem(name: str) -> str:
    """A name without its case, punctuation and plural ending, so that `Non-experts.` matches `non expert`."""
    return re.sub(r"[\s.,;_-]", "", name_key(name)).removesuffix("s")


def _placeholders(names: dict[str, Column]) -> Iterator[str]:
    """Warn of names that look like missing values.

    `NA` may be someone's initials or a region, so it is not taken for an empty cell.
    """
    for kind, found in names.items():
        if len(odd := found[found.str.lower().isin(_PLACEHOLDERS)]):
            name = private(quoted(odd.min()), instead="A name that looks like a missing value")
            yield name + public(f" counts as one {kind}. If it is none, empty those cells or delete their rows.")


def _repeated_work(ratings: pd.DataFrame) -> Iterator[str]:
    if "rater" not in ratings:
        return
    keys = [column for column in ("item", "pool", "rater", "shown") if column in ratings]
    again = ratings["item"][ratings.duplicated(keys) & (ratings["rater"] != "")]
    if len(again):
        yield (
            public(f"Some ratings ({len(again):,}) are of an item that their rater had already rated")
            + private(f", such as {quoted(again.min())}", instead="")
            + public(
                ". All of them count. If they are copies, remove them; if they answer different questions, choose "
                "one with `where:`; if they are corrections, remove them and use `harness label --recheck`."
            )
        )
