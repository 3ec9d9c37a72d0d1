"""How often the two alarms for periods ring, falsely and rightly, in simulated years of weekly looks.

Usage: .venv/bin/python benchmarks/alarms.py [--years N] [--other-years N]

Unless a row says otherwise, a week has 1,000 judged items and 30 random labels, 20% of the items fail (with a standard
deviation of 2 points between weeks), and the judge has a recall of 90% and 5% false alarms. A change begins in week 9.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness.stats.periods.monitor import Monitor, OwnShift
from tests.support.weeks import Drawn, Weeks

USUAL = Weeks()
START = 8
WORSE_QUALITY, WORSE_JUDGE = {"failures": 0.35}, {"recall": 0.3}
BOTH = {"failures": 0.45, "recall": 0.42}
"""Two changes that leave the judge's own figure where it was."""
MAIN_WORLDS = {
    "The usual world": USUAL,
    "Weeks vary by 5 points": Weeks(weekly_sd=0.05),
    "Weeks vary by 5 points, 200 labels": Weeks(weekly_sd=0.05, labels=200),
    "Weeks vary by 10 points around 40%, 200 labels": Weeks(failures=0.4, weekly_sd=0.1, labels=200),
}
OTHER_WORLDS = {
    "10 labels a week": Weeks(labels=10),
    "200 labels a week": Weeks(labels=200),
    "100 items a week": Weeks(items=100),
    "Labels every other week": Weeks(labels=np.arange(52) % 2 * 60),
    "3% failures": Weeks(failures=0.03, false_alarms=0.01, weekly_sd=0.005),
    "Recall varies by 3 points, 200 labels": Weeks(recall_sd=0.03, labels=200),
    "A weak judge: recall 60%, 20% false alarms": Weeks(recall=0.6, false_alarms=0.2),
    "Flagged items labelled 4 times as often": Weeks(flagged_odds=4),
    "Clusters of 5": Weeks(cluster_size=5),
    "A 1–5 scale": Weeks(kind="ordinal"),
    "Pairs": Weeks(kind="pairwise"),
}


def rang(world: Weeks, years: int) -> np.ndarray:
    """Years × alarms (quality, judge) × weeks: whether the alarm rang at that week's look."""
    generator = np.random.default_rng(2026)
    monitors = (world.monitor(world.draw(generator)) for _ in range(years))
    return np.array([[np.any([one.rang for one in alarm], axis=0) for alarm in (m.quality, m.judge)] for m in monitors])


def finding(monitor: Monitor) -> str:
    """What the first screen says has changed: "judge", "quality", "unexplained", "maybe" or ""."""
    if any(one.ringing for one in monitor.judge):
        return "judge"
    shift = monitor.unexplained
    if any(one.ringing for one in monitor.quality) or (shift and shift.labels_agree):
        return "quality"
    if shift:
        return "unexplained"
    moves = ((watch.worse, watch.moved) for watch in (*monitor.quality, *monitor.judge))
    return "maybe" if any(move and worse * move.z >= 0 for worse, move in moves) else ""


def with_more_labels(drawn: Drawn, shift: OwnShift, generator: np.random.Generator) -> Drawn:
    chance, since = drawn.chance.copy(), drawn.week >= shift.start
    for periods, labels in ((since, shift.more_labels), (~since, shift.more_baseline_labels)):
        chance[generator.permutation(np.flatnonzero(periods & (chance == 0)))[:labels]] = chance.max()
    return drawn._replace(chance=chance)


def first_week(change: dict, cause: str, years: int) -> tuple:
    """What the look after a change's first week says, and whether the labels that it asks for find the cause."""
    world, generator = replace(USUAL, weeks=START + 1).changed(START, **change), np.random.default_rng(2026)
    said, no_grade, asked, settled = [], [], [], []
    for _ in range(years):
        monitor = world.monitor(drawn := world.draw(generator))
        said.append(finding(monitor))
        no_grade.append(said[-1] == "judge" or monitor.judge_in_doubt)
        if said[-1] == "unexplained" and cause:
            asked.append(monitor.unexplained.more_labels + monitor.unexplained.more_baseline_labels)
            settled.append(finding(world.monitor(with_more_labels(drawn, monitor.unexplained, generator))) == cause)
    shares = (said.count(one) / years for one in ("quality", "judge", "unexplained", "maybe"))
    return *shares, np.mean(no_grade), *((f"{np.median(asked):.0f}", np.mean(settled)) if asked else ("", ""))


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=1000)
    parser.add_argument("--other-years", type=int, default=400)
    options = parser.parse_args()
    row("Change", "Own alarm within 1 week", "2 weeks", "4 weeks", "Rings in week 52", "Other alarm, ever")
    varying = replace(USUAL, weekly_sd=0.05)
    for own, change, world in ((0, WORSE_QUALITY, USUAL), (1, WORSE_JUDGE, USUAL), (0, WORSE_QUALITY, varying)):
        found = rang(world.changed(START, **change), options.years)
        within = (found[:, own, START : START + weeks].any(axis=1).mean() for weeks in (1, 2, 4))
        row(
            change | {"weekly_sd": world.weekly_sd},
            *within,
            found[:, own, -1].mean(),
            found[:, 1 - own].any(axis=1).mean(),
        )
    print()
    row("After week 9", "Quality", "The judge", "Unexplained", "May be", "No grade", "Labels asked for", "They find it")
    for change, cause in ((WORSE_QUALITY, "quality"), (WORSE_JUDGE, "judge"), (BOTH, ""), ({}, "")):
        row(change or "No change", *first_week(change, cause, options.years))
    print()
    row("Change that ends after week 16", "Rings in week 16", "18", "20", "24")
    for own, change in enumerate((WORSE_QUALITY, WORSE_JUDGE)):
        found = rang(replace(USUAL, weeks=24).changed(START, 16, **change), options.other_years)
        row(change, *found[:, own, [15, 17, 19, 23]].mean(axis=0))
    print()
    row("Nothing changes", "Years with a quality alarm", "Years with a judge alarm")
    for worlds, years in ((MAIN_WORLDS, options.years), (OTHER_WORLDS, options.other_years)):
        for name, world in worlds.items():
            row(name, *rang(world, years).any(axis=2).mean(axis=0))


if __name__ == "__main__":
    main()
