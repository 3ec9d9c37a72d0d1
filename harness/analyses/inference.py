"""Turn the figures that analyses yield into rows: add intervals, p-values and Holm's adjustment."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from harness.analyses.figure import Figure, Measured, Undefined
from harness.analyses.keys import Metric
from harness.analyses.rows import KEY, ROUNDED_Z_95, UNCOUNTED, InferenceBasis, Margins, Row
from harness.stats.arrays import MISSING, variance
from harness.stats.multiple_comparisons import holm
from harness.stats.rater_variance import rater_interval
from harness.stats.statistic import FEW_CLUSTERS, Statistic, p_value, percentile_interval, t_critical_value

ONE_CLUSTER = Undefined("no interval: it rests on one cluster")
_FIGURES_A_BATCH = 500


def rows_of(figures: Iterable[Figure]) -> list[Row]:
    """Compute each figure's intervals and p-value, and apply Holm's adjustment within each family.

    Figures are taken a batch at a time: enough to share a matrix product, and too few to fill the memory.
    """
    figures = iter(figures)
    rows: list[Row] = []
    families: dict[tuple[Metric, str], list[int]] = {}
    while batch := list(islice(figures, _FIGURES_A_BATCH)):
        for figure in batch:
            # Rows hold plain Python numbers, so that comparing them gives plain booleans.
            plain = {part: one.item() if isinstance(one, np.generic) else one for part, one in _row(figure).items()}
            row = Row(**plain)
            rows.append(row)
            if figure.family and not math.isnan(row.p) and math.isnan(row.p_adjusted):
                families.setdefault((figure.metric, figure.family), []).append(len(rows) - 1)
    for members in families.values():
        for index, p in zip(members, holm(np.array([rows[index].p for index in members])).tolist(), strict=True):
            rows[index] = rows[index]._replace(p_adjusted=p)
    return rows


def row_of(figure: Figure) -> Row:
    return rows_of([figure])[0]


def _row(figure: Figure) -> dict[str, Any]:
    """Return the fields of the figure's `Row`, before any adjustment."""
    row: dict[str, Any] = {part: getattr(figure, part) for part in (*KEY, "probe", "worst", "margins")}
    row["basis"] = InferenceBasis(least_p=float(figure.least_p))
    value, lacks = figure.value, []
    if isinstance(value, Undefined):
        return row | {"note": value.reason}
    given = {"n": value.n, "estimate": value.estimate, "p": figure.p, "p_adjusted": figure.p_adjusted}
    if not math.isfinite(value.estimate):
        return row | {"n": MISSING if value.n is None else value.n, "note": figure.if_undefined}
    row |= {part: number for part, number in given.items() if number is not None}
    if isinstance(value, Statistic):
        lacks = _add_intervals(row, figure, value)
    elif isinstance(value.interval, Undefined):
        lacks = [value.interval.reason]
    elif value.interval:
        row |= value.interval._asdict()
        if isinstance(value.rater_interval, Undefined):
            lacks = [value.rater_interval.reason]
        elif value.rater_interval:
            row["rater_low"], row["rater_high"] = value.rater_interval
    clusters = UNCOUNTED if value.clusters is None else value.clusters
    notes = [figure.note]
    if clusters < FEW_CLUSTERS and (isinstance(value, Measured) or "low" in row):
        notes.append(f"few clusters ({clusters})")
    notes += lacks
    return row | {"clusters": clusters, "note": "; ".join(filter(None, notes))}


def _add_intervals(row: dict[str, Any], figure: Figure, statistic: Statistic) -> list[str]:
    """Add the bootstrap's intervals and p-value to `row`, and return the reason for any interval that is lacking."""
    draws = statistic.for_interval()
    interval = percentile_interval(statistic, draws)
    if interval is None:
        return [ONE_CLUSTER.reason if statistic.clusters < 2 else "no interval: nothing varies"]
    row |= interval._asdict()
    # A mean's replicates vary less than the mean itself does.
    critical_value = ROUNDED_Z_95 * math.sqrt((statistic.clusters - 1) / (statistic.clusters + 1))
    row["basis"] = row["basis"]._replace(critical_value=critical_value)
    if figure.family and figure.p is None:
        row["p"] = p_value(statistic.estimate, draws)
        if (sign_test := 2 * 0.5**statistic.clusters) > row["p"] and statistic.unanimous:
            row["p"] = sign_test
    if isinstance(figure.raters, Undefined):
        return [figure.raters.reason]
    if figure.raters is not None:
        row["rater_low"], row["rater_high"] = rater_interval(statistic, draws, interval, figure.raters)
        degrees_of_freedom = float(figure.raters.degrees_of_freedom(variance(draws, 1)))
        critical_value *= t_critical_value(degrees_of_freedom) / ROUNDED_Z_95
        row["basis"] = row["basis"]._replace(critical_value=critical_value, degrees_of_freedom=degrees_of_freedom)
    return []


def with_interval(name: str, statistic: Statistic | None, margins: Margins | None = None) -> dict[str, float]:
    """Return a table's cells `NAME`, `NAME_low` and `NAME_high`, each NaN where it is undefined."""
    estimate, interval = math.nan, None
    if statistic and math.isfinite(statistic.estimate):
        estimate, interval = statistic.estimate, percentile_interval(statistic, statistic.for_interval())
        if interval and margins:
            interval = margins.around(interval, estimate, statistic.span)
    low, high = interval or (math.nan, math.nan)
    return {name: estimate, f"{name}_low": low, f"{name}_high": high}
