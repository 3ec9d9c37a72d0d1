"""A slice of ratings against the rest: the other ratings of the pools that it cuts.

It speaks of a kind of rater, so each test allows for who was hired as well as for the items.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from harness.analyses.figure import Figure, Undefined
from harness.analyses.keys import Metric, Pair
from harness.analyses.pools.comparisons import compare, compared_pools
from harness.analyses.rater_terms import Contributions, rater_term
from harness.analyses.slices.groups import AgreementTest
from harness.analyses.slices.of_pools import SliceData, jackknifed
from harness.analyses.study import Study
from harness.stats.arrays import Bools, Floats, one_hot, row_shares
from harness.stats.jackknife import leave_out
from harness.stats.statistic import SIGNED, t_critical_value


def agreement_tests(whole: Study, part: SliceData, rest: Study) -> Iterator[AgreementTest]:
    """Test the slice's raw agreement against the rest's, wherever each side has rater ids, three raters and two
    clusters.
    """
    for pools in filter(part.cuts, compared_pools(whole)):
        everyone, inside, outside = (compare(study, pools) for study in (whole, part.study, rest))
        columns = np.column_stack([side.columns[:, :2] for side in (inside, outside)])
        totals = leave_out(columns, inside.items | outside.items, whole.corpus.clusters).values
        if totals[:, ::2].min() < 0.25:
            continue
        cut = [pool for pool in part.pools if pool in pools]
        raters = np.array(
            [min(_raters_worth(side, pool, compare(side, pools).items) for pool in cut) for side in (part.study, rest)]
        )
        if raters.min() < 2.5 or not all(whole.corpus.by_pool[pool].has_ids for pool in cut):
            continue
        # Against their own side's mean, raters look more alike than they are, and more so where they meet each other.
        unshrunk = raters / (raters - 1)
        if pools[0] == pools[1]:
            unshrunk *= ((raters - 1) / (raters - 2)) ** 2
        of_sides = np.array([_rater_variance(side, pools, cut) for side in (part.study, rest)]) * unshrunk
        # A side without a poor rater looks both good and uniform, so each side takes the larger spread.
        of_raters = (of_sides * raters).max() * (1 / raters).sum()
        shares = totals[:, 1::2] / totals[:, ::2]
        clusters = [whole.plain.clusters(side.items) for side in (inside, outside)]
        test = _difference(shares @ [1, -1], of_raters, min(*clusters, *raters))
        overall, items = float(np.average(everyone.agreement, weights=everyone.pairs)), int(inside.items.sum())
        yield AgreementTest(part.slice, inside.name, shares[0, 0], shares[0, 1], overall, items, clusters[0], *test)


def _rater_variance(side: Study, pools: Pair, cut: list[str]) -> float:
    """Estimate the variance that rater effects add to raw agreement. Each rating gets the whole of what its pairs
    add."""
    parts = {}
    for pool in cut:
        ratings = side.corpus.by_pool[pool]
        other = pools.second if pool == pools.first else pools.first
        partners = ratings.others if other == pool else side.corpus.by_pool[other].counts[ratings.item]
        pairs, agreeing = partners.sum(axis=1), partners[np.arange(len(partners)), ratings.label]
        departures = agreeing - pairs * agreeing.sum() / pairs.sum()
        parts[pool] = Contributions(departures / compare(side, pools).pairs.sum(), pairs > 0)
    term = rater_term(side, parts)
    return 0.0 if isinstance(term, Undefined) else term.variance


def label_shifts(metric: Metric, whole: Study, part: SliceData, rest: Study) -> Iterator[Figure]:
    """Yield the slice's share of each label minus that of the pool's other raters, on the items that both sides
    rated."""
    for pool in part.pools:
        inside, outside = part.study.corpus.by_pool[pool], rest.corpus.by_pool[pool]
        both = inside.rated & outside.rated
        if not both.any():
            continue
        gaps = row_shares(inside.counts) - row_shares(outside.counts)
        found = leave_out(np.column_stack([np.ones(len(both)), gaps]), both, whole.corpus.clusters)
        shifts = found.values[:, 1:] / np.where(found.values[:, :1] > 0.5, found.values[:, :1], np.nan)
        fewest = min(_raters_worth(side, pool, both) for side in (part.study, rest))
        for label, values, parts in zip(
            whole.scale.labels, shifts.T, _shift_parts(whole, part, pool, both, shifts[0]), strict=True
        ):
            term, p = rater_term(whole, {pool: parts}), None
            if not isinstance(term, Undefined) and found.clusters >= 2 and fewest >= 1.5:
                p, _ = _difference(values, term.variance * fewest / (fewest - 1), fewest)
            note = "" if p is not None else "not tested: that takes rater ids, two raters a side and two clusters"
            yield jackknifed(metric, part, pool, found, values, SIGNED, subject=label, p=p, family="slices", note=note)


def _shift_parts(whole: Study, part: SliceData, pool: str, both: Bools, shifts: Floats) -> Iterator[Contributions]:
    """Each rating's departure from its item, once the slice's own shift is allowed for."""
    everyone, inside = whole.corpus.by_pool[pool], part.study.corpus.by_pool[pool]
    within, item = np.isin(everyone.row, inside.row, kind="table"), everyone.item
    inner, size = inside.per_item[item], everyone.per_item[item]
    weight = np.where(within, 1, -1) * both[item] / np.where(within, inner, size - inner) / both.sum()
    departures = one_hot(everyone.label, len(shifts)) - row_shares(everyone.counts)[item]
    departures -= (within - inner / size)[:, None] * shifts
    # A rating is part of its item's mean, which hides that share of its departure.
    unshrunk = weight * np.sqrt(size / np.maximum(size - 1, 1))
    return (Contributions(unshrunk * column, both[item]) for column in departures.T)


def _raters_worth(side: Study, pool: str, items: Bools) -> float:
    """Return the effective number of raters behind this side's ratings of these items."""
    ratings = side.corpus.by_pool[pool]
    load = np.bincount(ratings.rater[items[ratings.item]] + 1)[1:]
    return float(load.sum() ** 2 / max(load @ load, 1))


def _difference(values: Floats, of_raters: float, fewest: float) -> tuple[float, float]:
    """Return a difference's p-value by Student's t, and half its interval, from the jackknife's `values`.

    A rater variance of zero is itself an estimate, so the `fewest` raters or clusters on a side always bound the
    degrees of freedom.
    """
    blocks = len(values) - 1
    standard_error = max((blocks - 1) * float(values[1:].var()) + of_raters, 1e-12) ** 0.5
    degrees_of_freedom = min(blocks, fewest) - 1
    p = float(2 * special.stdtr(degrees_of_freedom, -abs(values[0]) / standard_error))
    return p, float(t_critical_value(degrees_of_freedom) * standard_error)
