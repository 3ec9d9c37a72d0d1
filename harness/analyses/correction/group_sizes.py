"""What each group of `by` holds, and what the groups that are compared have in common."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from harness.analyses.correction.of_groups import compared_groups
from harness.analyses.correction.sides import scored_side
from harness.analyses.figure import Table
from harness.analyses.keys import Name, Pair, Slice, TableKind
from harness.analyses.study import Study
from harness.corpus.groups import Groups

GROUP_SIZES = TableKind(
    "groups",
    "Each group's items, independent prompts, labelled items and named raters. For a pair of groups, the prompts and "
    "raters that both have. On pairs of responses, `win_rate` says whose wins are the groups' score.",
)


def group_sizes(study: Study, groups: Groups) -> Table:
    """The table, in the groups' order. `study` is that of all items."""
    rows = pd.DataFrame(_rows(study, groups)).astype({"items": "Int64", "labels": "Int64"})
    if study.scale.paired:
        side = scored_side(study)
        rows["win_rate"] = side.words if side else "of response A"
    return Table(GROUP_SIZES, rows.assign(period=groups.periods))


def _rows(study: Study, groups: Groups) -> Iterator[dict[str, Any]]:
    corpus = study.corpus
    members = groups.split(np.arange(len(corpus)))
    prompts = [np.unique(corpus.clusters[items]) for items in members]
    pairs = compared_groups(groups)
    shared = [len(np.intersect1d(prompts[first], prompts[second], assume_unique=True)) for first, second in pairs]
    for pool in corpus.pools:
        ratings = corpus.ratings[corpus.ratings["pool"] == pool]
        names = ratings["rater"].to_numpy()
        raters = [set(names[rows]) - {""} for rows in groups.split(corpus.positions(ratings["item"]))]
        rated = corpus.by_pool[pool].rated
        for name, items, own, people in zip(groups.names, members, prompts, raters, strict=True):
            counts = {"items": len(items), "prompts": len(own), "labels": rated[items].sum(), "raters": len(people)}
            yield _key(groups, pool, name) | counts
        for (first, second), both in zip(pairs, shared, strict=True):
            pair = Pair(groups.names[first], groups.names[second])
            yield _key(groups, pool, pair) | {"prompts": both, "raters": len(raters[first] & raters[second])}


def _key(groups: Groups, pool: str, name: Name) -> dict[str, Any]:
    return {"pool": pool, "slice": Slice([(groups.column, name)])}
