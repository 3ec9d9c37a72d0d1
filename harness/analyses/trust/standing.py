"""How far can each judge be trusted? It is decided here, and not in the report, so that a gate can bound it."""

from dataclasses import replace
from enum import IntEnum, StrEnum
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.analyses.figure import Figure, Measured, Outputs, Table, Undefined
from harness.analyses.keys import Metric, TableKind
from harness.analyses.rows import FEW_CLUSTERS, Row, rows_of
from harness.analyses.study import Study
from harness.analyses.trust import alternative, choice, totals
from harness.analyses.trust.alternative import Bar
from harness.analyses.verdicts import Verdicts
from harness.stats.arrays import Bools

STANDING = Metric("standing", "count", better="higher").means(
    "0: no better than chance. 1: useful, but its totals are biased. 2: useful, with no bias found. 3: it can stand in "
    "for a rater. Undefined where there is too little data."
)
STANDINGS = TableKind("standings", "Why each judge has its standing.")
USEFUL_LEVEL, BIAS_LEVEL = 0.005, 0.01
"""The chance that any judge is wrongly called useful, and that one is wrongly called biased. So a further judge in
the run never raises a standing, and never gets another through a gate."""
NEGLIGIBLE, SLIGHT = 0.1, 0.2
"""In kappa or correlation. A judge shown to be below the first is no better than chance, however many items there
are. One that could be above the second is never called so."""
FEWEST_RARE, _MOST_LOST, TOTALS_MARGIN = 5, 0.25, 0.05


class Standing(IntEnum):
    CHANCE = 0
    BIASED = 1
    USEFUL = 2
    STANDS_IN = 3


class Lack(StrEnum):
    """Why a judge has no standing."""

    NONE = ""
    ITEMS = "few_items"
    LABELS = "one_label"
    VERDICTS = "lost_verdicts"
    PRECISION = "wide_interval"


class Grounds(NamedTuple):
    """A row of `STANDINGS`."""

    judge: str
    condition: str
    pool: str
    lack: Lack = Lack.NONE
    biased: bool = False
    label: str = ""
    """The label whose total is furthest off."""
    bar: Bar = Bar.NONE


def analyse(study: Study) -> Outputs:
    table = []
    for verdicts, pool in product(study.unprobed, study.corpus.pools):
        value, grounds = _standing(study, verdicts, pool)
        yield Figure(STANDING, value, **verdicts.key, pool=pool)
        table.append(grounds)
    if table:
        yield Table(STANDINGS, pd.DataFrame(table, dtype=object))


def _standing(study: Study, verdicts: Verdicts, pool: str) -> tuple[Measured | Undefined, Grounds]:
    grounds = Grounds(**verdicts.key, pool=pool)
    if lacking := _lacking(study, verdicts, pool):
        return Undefined(lacking[1]), grounds._replace(lack=lacking[0])
    items = verdicts.scored & study.labelled(pool, "per_rater")
    skill, for_these = _both_ways(choice.skill_figure(study, verdicts, pool))
    judges = sum(judge.backend != "baseline" for judge in study.manifest.judges)
    # A judge whose verdict never varies has no correlation.
    high = skill.interval.high if skill.interval and np.ptp(verdicts.label[items]) else 0
    if high < NEGLIGIBLE or for_these.p_against(0, 1) > USEFUL_LEVEL / max(judges, 1):
        if high < SLIGHT:
            return Measured(Standing.CHANCE.value, int(items.sum())), grounds
        return Undefined("these items cannot tell it from chance"), grounds._replace(lack=Lack.PRECISION)
    figures = [one for one in study.once(totals.offsets, verdicts, pool) if one.subject or study.scale.graded]
    rows = [pair for pair in map(_both_ways, figures) if pair[0].interval]
    # With two labels, one's total gives the other's.
    level, offsets = BIAS_LEVEL / (len(rows) if len(rows) > 2 else 1), [row for row, _ in rows]
    found = [row for row, own in rows if _biased(row, own, _margin(study, row, items), level)]
    # Of two labels, each is as far off as the other.
    order = {
        row.subject: (round(abs(row.estimate), 9), row.subject == study.settings.primary.failure) for row in offsets
    }
    label = max((row.subject for row in found or offsets), key=order.__getitem__, default="")
    bar = study.once(alternative.alternative_test, verdicts, pool).bar
    standing = Standing.STANDS_IN if not bar else Standing.BIASED if found else Standing.USEFUL
    return Measured(standing.value, int(items.sum())), grounds._replace(biased=bool(found), label=str(label), bar=bar)


def _both_ways(figure: Figure) -> tuple[Row, Row]:
    """For raters like these, and for these raters. With a handful, the first can show next to nothing."""
    general, for_these = rows_of([figure, replace(figure, raters=None)])
    return general, for_these


def _lacking(study: Study, verdicts: Verdicts, pool: str) -> tuple[Lack, str] | None:
    said = study.said(pool, "per_rater")
    judged, lost = verdicts.scored @ said, verdicts.lost @ said
    shares = np.where(lost >= FEWEST_RARE, lost / np.maximum(judged + lost, 1), 0)
    if shares.max() > _MOST_LOST:
        label = study.scale.labels[shares.argmax()]
        return Lack.VERDICTS, f"it gave no verdict on {shares.max():.0%} of the items labelled “{label}”"
    if (clusters := study.weighted.clusters(verdicts.scored & said.any(axis=1))) < FEW_CLUSTERS:
        return Lack.ITEMS, f"that takes {FEW_CLUSTERS} independent items with a rating and a verdict, not {clusters}"
    if judged.sum() - judged.max() < FEWEST_RARE - 1e-9:
        label = study.scale.labels[judged.argmax()]
        return Lack.LABELS, f"fewer than {FEWEST_RARE} of its items are labelled anything but “{label}”"
    return None


def _margin(study: Study, row: Row, items: Bools) -> float:
    """Five points, or a twentieth of the scale, do not matter, unless they are much of a rare label's total."""
    if not row.subject:
        assert study.scale.credit is not None
        return TOTALS_MARGIN * float(np.ptp(study.scale.credit))
    said = study.said(str(row.pool), "per_rater")[:, study.scale.labels.index(str(row.subject))]
    share = float(np.average(said, weights=study.weighted.weights(items)))
    return min(TOTALS_MARGIN, share / 4, (1 - share) / 4)


def _biased(row: Row, for_these: Row, margin: float, level: float) -> bool:
    """Off from raters like these by what could matter, or from these raters by what does."""
    assert row.interval
    side = 1 if row.estimate > 0 else -1
    could_matter = max(map(abs, row.interval)) >= margin
    return (row.p_against(0) <= level and could_matter) or for_these.p_against(side * margin, side) <= level / 2
