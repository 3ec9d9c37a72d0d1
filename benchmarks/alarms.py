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

from tests.support.weeks import Weeks

USUAL = Weeks()
START = 8
WORSE_QUALITY, WORSE_JUDGE = {"failures": 0.35}, {"recall": 0.3}
OTHER_WORLDS = {
    "10 labels a week": Weeks(labels=10),
    "200 labels a week": Weeks(labels=200),
    "100 items a week": Weeks(items=100),
    "Labels every other week": Weeks(labels=np.arange(52) % 2 * 60),
    "3% failures": Weeks(failures=0.03, false_alarms=0.01, weekly_sd=0.005),
    "Weeks vary by 5 points, 200 labels": Weeks(weekly_sd=0.05, labels=200),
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


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=1000)
    parser.add_argument("--other-years", type=int, default=400)
    options = parser.parse_args()
    row("Change", "Own alarm within 1 week", "2 weeks", "4 weeks", "Rings in week 52", "Other alarm, ever")
    for own, change in enumerate((WORSE_QUALITY, WORSE_JUDGE)):
        found = rang(USUAL.changed(START, **change), options.years)
        within = (found[:, own, START : START + weeks].any(axis=1).mean() for weeks in (1, 2, 4))
        row(change, *within, found[:, own, -1].mean(), found[:, 1 - own].any(axis=1).mean())
    print()
    row("Change that ends after week 16", "Rings in week 16", "18", "20", "24")
    for own, change in enumerate((WORSE_QUALITY, WORSE_JUDGE)):
        found = rang(replace(USUAL, weeks=24).changed(START, 16, **change), options.other_years)
        row(change, *found[:, own, [15, 17, 19, 23]].mean(axis=0))
    print()
    row("Nothing changes", "Years with a quality alarm", "Years with a judge alarm")
    row("The usual world", *rang(USUAL, options.years).any(axis=2).mean(axis=0))
    for name, world in OTHER_WORLDS.items():
        row(name, *rang(world, options.other_years).any(axis=2).mean(axis=0))


if __name__ == "__main__":
    main()
