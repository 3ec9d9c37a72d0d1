"""Which raters stand out from the honest spread of their pool?"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.analyses.figure import Caveat, Figure, Measured, Outputs, Table
from harness.analyses.keys import Metric, TableKind
from harness.analyses.raters.choices import label_habits, length_habits, severity
from harness.analyses.raters.correlation import correlation_with_others
from harness.analyses.raters.drift import rater_drift
from harness.analyses.raters.peers import FEWEST_RATINGS, RaterCheck, peers_of
from harness.analyses.raters.speed import speeding
from harness.analyses.study import Study
from harness.memo import memoised
from harness.messages import public
from harness.stats.arrays import Bools, Floats
from harness.stats.multiple_comparisons import FALSE_DISCOVERY_RATE, benjamini_hochberg
from harness.stats.outliers import FEWEST_UNITS

RATER_FLAG = Metric("rater_flag", "share").means(
    "A rater who stands out from the pool, at a false-discovery rate of 5% over all raters and reasons. The estimate "
    "is the rater's share of the pool's ratings, and the note gives the reasons."
)
FLAGGED_SHARE = Metric("flagged_share", "share", better="lower").means(
    "The share of a pool's ratings that come from flagged raters; n is the raters tested."
)
RATERS_TABLE = TableKind("raters", "Each rater's habits, and why any stands out, in order of concern.")
_TRAITS = (label_habits, severity, length_habits, correlation_with_others, speeding, rater_drift)


class Reasons(tuple[str, ...]):
    """Reasons in words, the strongest first."""

    def __str__(self) -> str:
        return "; ".join(self)


class _Pool(NamedTuple):
    """The rows of one pool's raters, and the checks that were run on them."""

    rows: pd.DataFrame
    checks: list[RaterCheck]
    p: Floats
    """Checks × raters, each already adjusted for the rater's other checks; NaN where untested."""


def analyse(study: Study) -> Outputs:
    table = rater_table(study)
    for pool, ratings in study.corpus.by_pool.items():
        of_pool = f" of {pool}" if study.pairs else ""
        if not ratings.raters:
            yield Caveat(public(f"The raters{of_pool} were not audited: their ratings have no rater ids."))
            continue
        rows = table[table["pool"] == pool]
        yield from _pool_figures(pool, of_pool, rows, len(ratings.row))
    if len(table):
        yield Table(RATERS_TABLE, _by_concern(table))
        if study.scale.credit is not None and not study.corpus.has(*study.scale.responses):
            yield Caveat(public("Raters' preference for length was not checked: the items have no response texts."))


def flagged_ratings(study: Study) -> Bools:
    """For each row of `corpus.ratings`, whether a flagged rater gave it."""
    table, flagged = rater_table(study), np.zeros(len(study.corpus.ratings), dtype=bool)
    for pool, ratings in study.corpus.by_pool.items():
        flagged[ratings.row] = np.append(table["flagged"][table["pool"] == pool], False)[ratings.rater]
    return flagged


@memoised
def rater_table(study: Study) -> pd.DataFrame:
    """A row for each rater, in the order of the pools and of their `raters`.

    A rater's p-value is the weighted Bonferroni one over their checks, and Benjamini–Hochberg runs over the raters
    of all pools. A reason is given if it would have had the rater flagged alone.
    """
    pools = [_measure(study, pool) for pool, ratings in study.corpus.by_pool.items() if ratings.raters]
    if not pools:
        return pd.DataFrame({"pool": [], "flagged": []}).astype({"flagged": bool})
    table = pd.concat([pool.rows for pool in pools], ignore_index=True)
    p = np.concatenate([np.fmin.reduce(pool.p) for pool in pools])
    tested, adjusted = np.isfinite(p), np.full(len(p), np.nan)
    adjusted[tested] = benjamini_hochberg(p[tested])
    flagged = adjusted <= FALSE_DISCOVERY_RATE
    cutoff = FALSE_DISCOVERY_RATE * flagged.sum() / max(tested.sum(), 1)
    reasons = [reason for pool in pools for reason in _reasons(pool, cutoff)]
    table = table.assign(p=p, p_adjusted=adjusted, flagged=flagged, reason=pd.Series(reasons))
    concerns = [concern for pool in pools for concern in _concerns(pool)]
    return table.join(pd.DataFrame(concerns, columns=["concern", "one_choice"]))


def _concerns(pool: _Pool) -> Iterator[tuple[str, bool]]:
    """For each rater, what is most unusual about them if anything is, and whether that is nearly always one choice."""
    glaring = [(check, check.glaring) for check in pool.checks if check.glaring is not None]
    for rater, p in enumerate(np.nan_to_num(pool.p, nan=1).T):
        if habit := next((check for check, raters in glaring if raters[rater]), None):
            yield habit.reason(rater), True
        else:
            yield pool.checks[p.argmin()].reason(rater) if p.min() <= FALSE_DISCOVERY_RATE else "", False


def _by_concern(table: pd.DataFrame) -> pd.DataFrame:
    p = table["p"].fillna(2)
    p = p.mask(table["one_choice"], p.clip(upper=FALSE_DISCOVERY_RATE))
    return table.iloc[np.lexsort((p, ~table["flagged"]))].reset_index(drop=True)


def _measure(study: Study, pool: str) -> _Pool:
    peers = peers_of(study, pool)
    workload = np.bincount(peers.ratings.rater[peers.named])
    traits = [measure(peers) for measure in _TRAITS]
    rows = pd.DataFrame(
        {
            "pool": pool,
            "rater": peers.ratings.raters,
            "ratings": workload,
            "workload_share": workload / len(peers.named),
            "compared": peers.raters.sizes.astype(int),
            **{name: values for trait in traits for name, values in trait.columns.items()},
        }
    )
    checks = [check for trait in traits for check in trait.checks]
    p, weights = np.stack([check.p for check in checks]), np.array([[check.weight] for check in checks])
    return _Pool(rows, checks, np.minimum(1, p * (weights * np.isfinite(p)).sum(axis=0) / weights))


def _reasons(pool: _Pool, cutoff: float) -> list[Reasons]:
    reasons = [Reasons()] * len(pool.rows)
    for rater in np.flatnonzero((pool.p <= cutoff).any(axis=0)):
        p = pool.p[:, rater]
        reasons[rater] = Reasons(pool.checks[index].reason(int(rater)) for index in np.argsort(p) if p[index] <= cutoff)
    return reasons


def _pool_figures(pool: str, of_pool: str, rows: pd.DataFrame, ratings: int) -> Outputs:
    tested, flagged = int(rows["p"].notna().sum()), rows[rows["flagged"]].sort_values("p", kind="stable")
    if unnamed := ratings - rows["ratings"].sum():
        yield Caveat(public(f"{unnamed:,} of the {ratings:,} ratings{of_pool} have no rater id, and were not audited."))
    enough = f"{FEWEST_RATINGS} ratings of items that someone else rated too"
    if not tested:
        yield Caveat(
            public(f"No rater{of_pool} could be tested: that takes {FEWEST_UNITS} raters, each with {enough}.")
        )
        return
    untested = ""
    if tested < len(rows):
        untested = f"{len(rows) - tested:,} of {len(rows):,} raters have too few ratings to test"
    yield Figure(FLAGGED_SHARE, Measured(flagged["workload_share"].sum(), tested), pool=pool, note=untested)
    for row in flagged.to_dict("records"):
        yield Figure(
            RATER_FLAG,
            Measured(row["workload_share"], row["ratings"]),
            pool=pool,
            subject=row["rater"],
            p=row["p"],
            p_adjusted=row["p_adjusted"],
            note=str(row["reason"]),
        )
