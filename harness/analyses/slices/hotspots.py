"""Where does disagreement cluster? A search of attributes, their pairs, and topics and words in the text."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harness.analyses.figure import Caveat, Figure, Measured, Outputs, Table, Undefined
from harness.analyses.keys import Metric, Pair, TableKind, having
from harness.analyses.pools.comparisons import compare, compared_pools, ratings_in_words
from harness.analyses.pools.systematic import split_disagreement
from harness.analyses.rows import SIGNIFICANCE_LEVEL
from harness.analyses.slices.groups import (
    MOST_CROSSED,
    AgreementTest,
    ItemGroups,
    attribute_groups,
    contrast_groups,
    crossed_groups,
    item_attributes,
)
from harness.analyses.slices.words import item_texts, text_groups, topic_attribute
from harness.analyses.study import Study
from harness.messages import public
from harness.stats.arrays import Bools, Ints
from harness.stats.multiple_comparisons import holm
from harness.stats.statistic import FEW_CLUSTERS

HOTSPOTS = Metric("hotspots", "count").means(
    "How many groups of items have more disagreement than chance explains. The probability of any false one in the "
    "whole search is 5%, and `n` is the number of tests made."
)
HOTSPOTS_TABLE = TableKind("hotspots", "Groups of items with more disagreement than chance allows.")
HOTSPOT_EXAMPLES = TableKind("hotspot_examples", "The most disputed items of each hotspot.")
_FEWEST_CLUSTERS = 5
_MOST_LISTED = 10
_EXAMPLES = 3
_EXAMPLE_LENGTH = 300
_COLUMNS = ["slice", "pool", "disagreement", "elsewhere", "systematic", "items", "clusters", "p_adjusted"]
_EXAMPLE_COLUMNS = ["slice", "pool", "item", "ratings", "example"]


class _Hotspot(NamedTuple):
    row: dict[Any, Any]
    pools: Pair
    items: Bools


def analyse(study: Study) -> Outputs:
    texts = item_texts(study.corpus)
    families = [attribute_groups(study), crossed_groups(study)]
    if len(item_attributes(study)) > MOST_CROSSED:
        yield Caveat(
            public(f"Only the first {MOST_CROSSED} item attributes were searched in pairs; `people.slices` picks them.")
        )
    if texts is None:
        yield Caveat(public("Topics were not searched for disagreement: the items have no text, or all have the same."))
    elif not study.manifest.final:  # A topic is named by its items' words.
        families += text_groups(texts, topic_attribute(study.corpus), study.generator("topics"))
    searched = [(groups, contrast_groups(study, groups, _FEWEST_CLUSTERS)) for groups in families]
    searched = [(groups, table) for groups, table in searched if len(table)]
    if not searched:
        yield Figure(HOTSPOTS, Undefined(f"no group of items has two raters in {_FEWEST_CLUSTERS} clusters"))
        return
    weak = [(groups, _weak(table, len(searched))) for groups, table in searched]
    spots = [spot for pools in compared_pools(study) for spot in _distinct(study, pools, weak)]
    spots.sort(key=lambda spot: spot.row["p_adjusted"])
    yield Figure(HOTSPOTS, Measured(len(spots), sum(len(table) for _, table in searched)))
    yield from (_test(spot.row).figure(spot.row["p_adjusted"], "hotspot") for spot in spots)
    if not spots:
        yield from _widest(pd.concat([table for _, table in searched], ignore_index=True))
    yield Table(HOTSPOTS_TABLE, pd.DataFrame([_described(study, spot) for spot in spots], columns=_COLUMNS))
    examples = [row for spot in spots for row in _examples(study, spot, texts)]
    yield Table(HOTSPOT_EXAMPLES, pd.DataFrame(examples, columns=[*_EXAMPLE_COLUMNS, *_rated(study, texts)]))


def _test(row: dict[Any, Any]) -> AgreementTest:
    return AgreementTest._make(row[name] for name in AgreementTest._fields)


def _widest(tests: pd.DataFrame) -> Iterator[Figure]:
    """Yield the group whose interval reaches lowest, among those large enough for a claim and among the rest."""
    lowest = tests["agreement"] - tests["elsewhere"] - tests["half_width"]
    for row in tests.loc[lowest.groupby(tests["clusters"] < FEW_CLUSTERS).idxmin()].to_dict("records"):
        yield _test(row).figure(variant="widest")


def _rated(study: Study, texts: "pd.Series[str] | None") -> list[str]:
    """The columns of the responses, unless the example is one."""
    return [name for name in study.scale.responses if study.corpus.has(name) and name != getattr(texts, "name", "")]


def _weak(tests: pd.DataFrame, families: int) -> pd.DataFrame:
    """Keep the groups with significantly less agreement, by Holm's method within a family and Bonferroni's across them.

    Each family has an equal part of the 5%, so that thousands of words do not drown a few attributes.
    """
    tests = tests.assign(p_adjusted=holm(tests["p"].to_numpy(float)) * families, group=tests.index)
    return tests[(tests["p_adjusted"] <= SIGNIFICANCE_LEVEL) & (tests["agreement"] < tests["elsewhere"])]


def _distinct(study: Study, pools: Pair, weak: list[tuple[ItemGroups, pd.DataFrame]]) -> Iterator[_Hotspot]:
    """The strongest findings. One is skipped if the items that it adds to those before it are unremarkable."""
    comparison, candidates = compare(study, pools), []
    for groups, table in weak:
        if len(own := having(table, pool=comparison.name)):
            members = groups.members.tocsc()
            candidates += [(row, members) for row in own.to_dict("records")]
    covered, listed = np.zeros(len(study.corpus), dtype=bool), 0
    for row, members in sorted(candidates, key=lambda candidate: candidate[0]["p_adjusted"]):
        items = np.zeros(len(covered), dtype=bool)
        items[members.indices[members.indptr[row["group"]] : members.indptr[row["group"] + 1]]] = True
        items &= comparison.items
        fresh, rest = items & ~covered, comparison.items & ~items & ~covered
        if fresh.sum() < items.sum() / 2 or not rest.any():
            continue
        outside, inside = (np.average(comparison.agreement, weights=comparison.pairs * part) for part in (rest, fresh))
        if outside - inside >= (row["elsewhere"] - row["agreement"]) / 2:
            yield _Hotspot(row, pools, items)
            covered, listed = covered | items, listed + 1
        if listed == _MOST_LISTED:
            return


def _described(study: Study, spot: _Hotspot) -> dict[str, Any]:
    row = spot.row | {"disagreement": 1 - spot.row["agreement"], "elsewhere": 1 - spot.row["elsewhere"]}
    if spot.pools[0] != spot.pools[1]:
        parts = split_disagreement(study, spot.pools)
        if not parts.lone and (known := spot.items & parts.items).any():
            row["systematic"] = parts.systematic[known].mean()
    return row


def _examples(study: Study, spot: _Hotspot, texts: "pd.Series[str] | None") -> Iterator[dict[str, Any]]:
    for item in _most_disputed(study, spot):
        yield {
            "slice": spot.row["slice"],
            "pool": spot.row["pool"],
            "item": study.corpus.items["item"].iloc[item],
            "ratings": "; ".join(
                f"{pool}: {ratings_in_words(study.corpus, pool, item)}" for pool in dict.fromkeys(spot.pools)
            ),
            "example": "" if texts is None else texts.iloc[item][:_EXAMPLE_LENGTH],
            **{name: study.corpus.items[name].iloc[item][:_EXAMPLE_LENGTH] for name in _rated(study, texts)},
        }


def _most_disputed(study: Study, spot: _Hotspot) -> Ints:
    """Return the hotspot's items with the least agreement, each from a different cluster."""
    items = np.flatnonzero(spot.items)
    items = items[np.argsort(compare(study, spot.pools).agreement[items], kind="stable")]
    first_of_cluster = np.unique(study.corpus.clusters[items], return_index=True)[1]
    chosen: Ints = items[np.sort(first_of_cluster)[:_EXAMPLES]]
    return chosen
