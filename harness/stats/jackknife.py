"""The delete-a-group jackknife for functions of totals. Unlike the bootstrap, it needs no random replicates."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from harness.stats.arrays import Bools, Floats, Ints
from harness.stats.statistic import Interval, Span, t_critical_value, wilson_interval

_MOST_BLOCKS = 200


class Totals(NamedTuple):
    """Jackknife replicates of column totals, and the numbers of rows and clusters behind them."""

    values: Floats
    """The column totals, and then a row of them with each block of clusters left out."""
    rows: int
    clusters: int


def leave_out(matrix: "Floats | sparse.csr_array[Any, Any]", where: Bools, cluster: Ints) -> Totals:
    """Total the rows `where`, in full and with each block left out in turn (Quenouille, 1956; Tukey, 1958).

    Each cluster is a block. More than 200 clusters are spread over 200 blocks.
    """
    rows = np.flatnonzero(where)
    present = np.bincount(cluster[rows]) > 0
    block, clusters = (present.cumsum() - 1)[cluster[rows]] % _MOST_BLOCKS, int(present.sum())
    entries: Any = (np.ones(len(rows)), block, np.arange(len(rows) + 1))
    sums = sparse.csc_array(entries, shape=(min(clusters, _MOST_BLOCKS), len(rows))) @ matrix[rows]
    sums = sums.toarray() if sparse.issparse(sums) else sums
    whole = sums.sum(axis=0, keepdims=True)
    return Totals(np.concatenate([whole, whole - sums]), len(rows), clusters)


def jackknife_interval(values: Floats, span: Span) -> Interval | None:
    """Return a 95% interval from a statistic's values on the rows of `Totals.values`, or None with under two blocks.

    It is Wilson's (1927) interval at the sample size that the jackknife variance implies, with Student's t, so it stays
    inside `span` and has a width even where every cluster says the same.
    """
    estimate, rest = float(values[0]), values[1:][np.isfinite(values[1:])]
    if len(rest) < 2 or not math.isfinite(estimate):
        return None
    least, width = min(span[0], estimate), span[1] - min(span[0], estimate)
    share, variance = min((estimate - least) / width, 1.0), (len(rest) - 1) * float(rest.var()) / width**2
    varies = variance > 1e-14 and 1e-9 < share < 1 - 1e-9 and len(rest) == len(values) - 1
    size = share * (1 - share) / variance if varies else len(rest)
    return wilson_interval(estimate, (least, span[1]), size, t_critical_value(len(rest) - 1))
