"""How often the 95% interval of the score with the slice `periods=current` holds the truth.

Usage: .venv/bin/python benchmarks/current_score.py [--runs N]

The data choose the current periods, which could bias their score. The truth is people's figure on all the items of the
periods that the report names. The last column takes that of the periods since the planted change in its place, which is
what a reader may understand by "current". The world is that of alarms.py, with 500 items a week.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness.analyses.correction.estimates import Correction, ScoreEstimate
from harness.analyses.correction.of_groups import score_since
from harness.analyses.periods.monitoring import first_current_period, watched_verdicts
from harness.analyses.study import Study
from tests.support import rechecks
from tests.support.weeks import Weeks

START = 8
TWELVE, NINE = Weeks(12, items=500), Weeks(9, items=500)
WORLDS = {
    "Nothing changes": (TWELVE, 0),
    "Nothing changes, and weeks vary by 5 points": (replace(TWELVE, weekly_sd=0.05), 0),
    "Failures rise to 35%, 1 week ago": (NINE.changed(START, failures=0.35), START),
    "Failures rise to 35%, 4 weeks ago": (TWELVE.changed(START, failures=0.35), START),
    "Failures rise to 28%, 4 weeks ago": (TWELVE.changed(START, failures=0.28), START),
    "Recall falls to 30%, 1 week ago": (NINE.changed(START, recall=0.3), 0),
    "Failures rise to 45% and recall falls to 42%, 4 weeks ago": (
        TWELVE.changed(START, failures=0.45, recall=0.42),
        START,
    ),
}
"""Each world, and the week since which its quality has been as it is now."""


def one_run(world: Weeks, since: int, seed: int) -> tuple[bool, bool, bool, bool]:
    """Whether there is a score, whether it leaves out some periods, and whether it covers each of the two truths."""
    drawn = world.draw(np.random.default_rng(seed))
    table = world.table(drawn).drop(columns="response").rename(columns={"week": "release"})
    corpus = rechecks.corpus_of(table, table[table["chance"] > 0], "truth")
    study = Study(*rechecks.study_of(corpus, table, by="release"))
    first = first_current_period(study, "people")
    correction = Correction(study, watched_verdicts(study)[0], "people", study.scale.labels.index("fail"))
    if first:
        score = score_since(correction, first)[1][""]
    else:
        score = correction.estimates(correction.predicted(correction.all_items()))[""]
    if not (isinstance(score, ScoreEstimate) and (interval := score.mean.interval())):
        return False, first > 0, False, False
    named, now = (interval.low <= drawn.truth[drawn.week >= week].mean() <= interval.high for week in (first, since))
    return True, first > 0, named, now


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    print("| World | Has a score | Leaves out earlier periods | Covers the periods named | Covers the present level |")
    for name, (world, since) in WORLDS.items():
        found = np.array([one_run(world, since, seed) for seed in range(runs)])
        shares = found[:, 0].mean(), *found[found[:, 0], 1:].mean(axis=0)
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in shares), "|", flush=True)


if __name__ == "__main__":
    main()
