"""What people said within one slice: labels, and agreement within and between pools."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from harness.analyses.figure import Figure, Measured
from harness.analyses.inference import ONE_CLUSTER
from harness.analyses.keys import Metric, Name, Pair, Slice
from harness.analyses.pools.coefficients import LABEL_SHARE, ONE_LABEL, SKEWED, SPANS, coefficient, is_skewed
from harness.analyses.pools.comparisons import compare, compared_pools
from harness.analyses.pools.systematic import DISAGREEMENT_SYSTEMATIC, split_disagreement
from harness.analyses.pools.within import ALPHA_WITHIN, RAW_AGREEMENT
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.agreement_coefficients import alpha, coincidences
from harness.stats.arrays import Bools, Floats, row_shares
from harness.stats.jackknife import Totals, jackknife_interval, leave_out
from harness.stats.statistic import SHARE, SIGNED, Span


class SliceData(NamedTuple):
    """A slice with the items and ratings that belong to it."""

    slice: Slice
    study: Study
    """For a slice of ratings, narrowed to them in each of `pools`; other pools stand whole."""
    items: Bools
    pools: tuple[str, ...]
    """The pools that have ratings in the slice."""

    def cuts(self, pools: Pair) -> bool:
        return any(pool in self.pools for pool in pools)


def people_figures(part: SliceData, p_values: dict[Name, float]) -> Iterator[Figure]:
    """Yield the slice's label shares and agreement coefficients, with jackknife intervals.

    `p_values` test its raw agreement against that elsewhere, and are keyed by the pool or pair of pools.
    """
    study = part.study
    totals = partial(leave_out, cluster=study.corpus.clusters)
    for pool in part.pools:
        weighted = study.aggregated_labels(pool, "per_rater") * study.sample.weight[:, None]
        shares = totals(weighted, part.items & study.corpus.by_pool[pool].rated)
        for label, values in zip(study.scale.labels, row_shares(shares.values).T, strict=True) if shares.rows else ():
            yield jackknifed(LABEL_SHARE, part, pool, shares, values, SHARE, subject=label)
    for pools in filter(part.cuts, compared_pools(study)):
        comparison = compare(study, pools)
        found = totals(_columns(study, pools), part.items & comparison.items)
        if not found.rows:
            continue
        figure = partial(
            jackknifed, part=part, pool=comparison.name, totals=found._replace(rows=round(found.values[0, 0]))
        )
        test = {"p": p_values.get(comparison.name), "family": "slices"}
        skewed = SKEWED if is_skewed(found.values[0]) else ""
        for metric, span in SPANS.items():
            more: dict[str, Any] = test if metric == RAW_AGREEMENT else {"note": skewed}
            yield figure(metric, values=coefficient(metric, found.values), span=span, **more)
        if pools[0] == pools[1]:
            pairs = totals(_coincidences(study, pools[0]), part.items & (study.corpus.by_pool[pools[0]].per_item > 1))
            values = alpha(pairs.values, ordinal=study.scale.kind == "ordinal")
            yield figure(ALPHA_WITHIN, totals=pairs, values=values, span=SIGNED, note=skewed)
        else:
            yield from _systematic(part, pools)


def _systematic(part: SliceData, pools: Pair) -> Iterator[Figure]:
    parts = split_disagreement(part.study, pools)
    columns = np.column_stack([np.ones(len(parts.items)), parts.systematic])
    found = leave_out(columns, part.items & parts.items, part.study.corpus.clusters)
    if found.rows and not parts.lone:
        values = found.values[:, 1] / np.where(found.values[:, 0] > 0.5, found.values[:, 0], np.nan)
        yield jackknifed(DISAGREEMENT_SYSTEMATIC, part, pools, found, values, SIGNED)


@memoised
def _columns(study: Study, pools: Pair) -> Floats:
    return compare(study, pools).columns


@memoised
def _coincidences(study: Study, pool: str) -> "sparse.csr_array[Any, Any]":
    return coincidences(study.corpus.by_pool[pool].counts)


def jackknifed(
    metric: Metric, part: SliceData, pool: Name, totals: Totals, values: Floats, span: Span, note: str = "", **more: Any
) -> Figure:
    """Make a figure with a jackknife interval. `values` holds the statistic on each row of `totals`."""
    value = Measured(float(values[0]), totals.rows, jackknife_interval(values, span) or ONE_CLUSTER, totals.clusters)
    return Figure(metric, value, pool=pool, slice=part.slice, note=note, if_undefined=ONE_LABEL, **more)
