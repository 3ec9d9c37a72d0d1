"""Simulated weeks of production traffic, in which the product's quality or the judge may change."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from harness.analyses.claim_rules import JUDGE_ALARM
from harness.analyses.periods.watched import watched_figures
from harness.corpus.scale import PAIRWISE, Scale
from harness.stats.arrays import one_hot
from harness.stats.periods.series import PeriodItems
from tests.support import production

SCALES = {
    "nominal": Scale("nominal", ("pass", "fail")),
    "ordinal": Scale("ordinal", tuple("12345")),
    "pairwise": PAIRWISE,
}
FAILURES = {"nominal": "fail", "ordinal": "2", "pairwise": "B"}


class Drawn(NamedTuple):
    """An entry for each item. `truth` and `verdict` index the scale's labels, and `chance` is 0 without a label."""

    week: np.ndarray
    cluster: np.ndarray
    truth: np.ndarray
    verdict: np.ndarray
    chance: np.ndarray


@dataclass(frozen=True)
class Weeks:
    """A world. `items`, `labels` and the three rates are each one number, or one for each week.

    A failure is “fail”, a rating of 1 or 2, or a win for B. The judge puts an item on the wrong side of that line at
    its two error rates, and on a scale or on pairs it is also noisy within each side.
    """

    weeks: int = 52
    items: object = 1000
    labels: object = 30
    failures: object = 0.2
    recall: object = 0.9
    false_alarms: object = 0.05
    weekly_sd: float = 0.02
    recall_sd: float = 0
    kind: str = "nominal"
    flagged_odds: float = 1
    """How much likelier a flagged item is to be labelled."""
    cluster_size: int = 1
    """Items of a cluster have correlated outcomes and errors, and are labelled together."""
    names: tuple = field(default=(), kw_only=True)

    def changed(self, start=8, end=None, **values):
        """The world in which these values hold from the week `start`, counted from 0, until before `end`."""
        during = (np.arange(self.weeks) >= start) & (np.arange(self.weeks) < (end or self.weeks))
        return replace(self, **{name: np.where(during, new, getattr(self, name)) for name, new in values.items()})

    def draw(self, generator):
        def weekly(values):
            return np.broadcast_to(values, self.weeks)

        def uniform():
            if self.cluster_size == 1:
                return generator.random(len(week))
            shared = generator.normal(size=cluster[-1] + 1)[cluster]
            return special.ndtr((shared + generator.normal(size=len(week))) / np.sqrt(2))

        sizes = weekly(self.items)
        week = np.repeat(np.arange(self.weeks), sizes)
        cluster = np.arange(len(week)) // self.cluster_size
        failed = uniform() < (weekly(self.failures) + generator.normal(0, self.weekly_sd, self.weeks))[week]
        recall = weekly(self.recall) + generator.normal(0, self.recall_sd, self.weeks)
        flagged = uniform() < np.where(failed, recall[week], weekly(self.false_alarms)[week])
        # A systematic sample of clusters. Their order within a week is already random.
        priority = np.where(flagged, self.flagged_odds, 1.0)
        chance = np.minimum(priority * (weekly(self.labels) / np.bincount(week, priority))[week], 1)
        ends = np.cumsum(chance[:: self.cluster_size]) + generator.random()
        picked = np.diff(np.floor(ends), prepend=0) > 0
        return Drawn(week, cluster, *self._labels(generator, failed, flagged), chance * picked[cluster])

    def _labels(self, generator, failed, flagged):
        if self.kind == "nominal":
            return failed.astype(int), flagged.astype(int)
        place = generator.random(len(failed))
        seen = np.where(generator.random(len(failed)) < 0.4, generator.random(len(failed)), place)
        if self.kind == "pairwise":
            return tuple(np.where(bad, 2, at > 0.75) for bad, at in ((failed, place), (flagged, seen)))
        sides = ((failed, place), (flagged, seen))
        return tuple(np.where(bad, at > 0.4, 2 + (at > 0.2) + (at > 0.6)) for bad, at in sides)

    def monitor(self, drawn):
        """The product's alarms on a draw."""
        size = len(SCALES[self.kind].labels)
        weight = np.divide(1, drawn.chance, out=np.zeros(len(drawn.week)), where=drawn.chance > 0)
        labels = (one_hot(one, size) for one in (drawn.truth, drawn.verdict))
        items = PeriodItems(drawn.week, self.weeks, drawn.cluster, np.ones(len(weight)), weight, *labels, weight >= 0)
        figures = watched_figures(SCALES[self.kind], FAILURES[self.kind])
        return figures.monitor(items, JUDGE_ALARM.significance_level)

    def table(self, drawn):
        """A row for each item, with its `truth`, its `verdict` and its `chance`."""
        labels = np.array(SCALES[self.kind].labels)
        names = np.array(self.names or [f"2026-W{week:02}" for week in range(1, self.weeks + 1)])
        number = pd.Series(np.arange(len(drawn.week))).astype(str).str.zfill(6)
        sides = ("response_a", "response_b") if self.kind == "pairwise" else ("response",)
        table = pd.DataFrame({"item": "q" + number, "week": names[drawn.week], "prompt": "Ticket " + number})
        table = table.assign(**{side: f"The {side} to " + number for side in sides})
        if self.cluster_size > 1:
            table["cluster"] = drawn.cluster
        return table.assign(truth=labels[drawn.truth], verdict=labels[drawn.verdict], chance=drawn.chance)

    def settings(self, seed=0, **more):
        """A config for the API, with `by: week` and the judge's verdicts recorded."""
        table = self.table(self.draw(np.random.default_rng(seed)))
        ratings = production.labels_of(table[table["chance"] > 0])
        more = {"by": "week", "primary": {"failure": FAILURES[self.kind]}} | more
        return production.settings(self.kind, table.drop(columns="chance"), ratings if len(ratings) else None, **more)


def _walk_table():
    world = Weeks(9, items=500, recall=0.94).changed(8, recall=0.3)
    return world.table(world.draw(np.random.default_rng(0)))


def _save_week(week, rows):
    rows[["item", "prompt", "response", "verdict"]].to_csv(f"weeks/{week}.csv", index=False)


def eight_weeks():
    """The files of the walk-through in docs/monitoring.md, in the current folder."""
    for folder in ("weeks", "labels"):
        Path(folder).mkdir()
    for week, rows in list(_walk_table().groupby("week"))[:8]:
        _save_week(week, rows)
        production.labels_of(rows[rows["chance"] > 0]).to_csv(f"labels/{week}.csv", index=False)


def ninth_week():
    _save_week(*list(_walk_table().groupby("week"))[8])


def fill_in():
    sheet = pd.read_csv("labels/2026-W09.csv", dtype=str, keep_default_na=False)
    sheet["label"] = sheet["item"].map(_walk_table().set_index("item")["truth"])
    sheet.to_csv("labels/2026-W09.csv", index=False)
