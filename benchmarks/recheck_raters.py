"""Does a partial re-check of two raters make them seem worse, and so flatter the judge?

    python -m benchmarks.recheck_raters [--runs 100]

Two simulated raters label the same 300 items, and each settles a sheet of 80 rows on the truth. Raters and judge all
miss most of one model's failures. A line gives the means before and after the re-check.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.analyses.study import Study
from harness.analyses.trust import alternative, skill, slices
from harness.analyses.trust.grades import GOOD_RECALL
from tests.support.designs import figure_of
from tests.support.rechecks import SharedErrors, analysed, corpus_of, rechecked, settled_sheet, study_of

ITEMS, ROWS = 300, 80
WORLDS = {
    "A judge that shares the raters' errors": SharedErrors(
        0.4, subtle=0.3, slips=0.005, recall=0.97, false_alarms=0.02
    ),
    "A judge with many errors of its own": SharedErrors(0.4, subtle=0.3, slips=0.005, recall=0.85, false_alarms=0.1),
    "The same, and raters slip on 4%": SharedErrors(0.4, subtle=0.3, slips=0.04, recall=0.85, false_alarms=0.1),
}
COLUMNS = ("Raters' kappa", "`alt_advantage`", "Passes the stand-in test", "The weak model is excused by the raters")


def run(world: SharedErrors, seed: int) -> Iterator[tuple[float, ...]]:
    table = world.items(ITEMS, seed)
    first = corpus_of(table, pd.concat([table.assign(rater="ann"), table.assign(rater="bob", first=table["bob"])]))
    sheets = [settled_sheet(first, table, ROWS, f"{seed}{rater}", rater=rater) for rater in ("ann", "bob")]
    for corpus in (first, rechecked(first, *sheets)):
        found = analysed(corpus, table, [skill, alternative, slices], bootstrap={"replicates": 200})
        gap = {
            row.variant: row.estimate
            for row in found.rows
            if (row.metric, row.subject, str(row.slice)) == (slices.RECALL_GAP, "fail", "model=birch")
        }
        study = Study(*study_of(corpus, table)).rated
        yield (
            figure_of(found, "adjusted_skill", "between_raters").estimate,
            figure_of(found, "alt_advantage").estimate,
            alternative.alternative_test(study, study.verdicts[0], "people").bar is alternative.StandInObstacle.NONE,
            GOOD_RECALL * gap.get("between_raters", 1) <= gap.get("inside", 1) < GOOD_RECALL,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    print(f"| World | Labels | {' | '.join(COLUMNS)} |\n" + "|---" * 6 + "|")
    for name, world in WORLDS.items():
        means = np.mean([list(run(world, seed)) for seed in range(runs)], axis=0)
        for when, values in zip(("First", "Re-checked"), means, strict=True):
            print("| {} | {} | {:.2f} | {:.3f} | {:.0%} | {:.0%} |".format(name, when, *values), flush=True)


if __name__ == "__main__":
    main()
