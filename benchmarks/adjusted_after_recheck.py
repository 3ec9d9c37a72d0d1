"""Are the figures behind a grade too kind after a re-check, where two simulated raters shared a few items?

    python -m benchmarks.adjusted_after_recheck [--runs 200]

A re-checked rater settles every row on the truth. The truth for a figure is the judge's against the true labels. A cell
gives the bias in points, how often the whole 95% interval lies above the truth, and its mean width in points.
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.label_designs import reported
from harness.analyses.rows import Row
from harness.analyses.trust import skill
from tests.support.designs import figure_of, true_figures
from tests.support.rechecks import SharedErrors, analysed, corpus_of, rechecked, settled_sheet

ITEMS, ANNS, SHARED = 200, 120, 30
WORLD = SharedErrors(failures=0.27, subtle=0, slips=0.08, recall=0.76, false_alarms=0.07)
RECHECKED = {"Nobody": 0, "One rater": 1, "Both raters": 2}
FIGURES = {"adjusted_skill": "judge_kappa", "relative_recall": "recall"}


def run(seed: int) -> Iterator[list[Row]]:
    table = WORLD.items(ITEMS, seed)
    bobs = table[ANNS - SHARED :].assign(rater="bob", first=table["bob"])
    first = corpus_of(table, pd.concat([table[:ANNS].assign(rater="ann"), bobs]))
    sheets = [settled_sheet(first, table, seed=f"{seed}{rater}", rater=rater) for rater in ("ann", "bob")]
    for raters in RECHECKED.values():
        results = analysed(rechecked(first, *sheets[:raters]) if raters else first, table, [reported(skill)])
        yield [figure_of(results, metric) for metric in FIGURES]


def cell(truth: float, rows: tuple[Row, ...]) -> str:
    estimate, low, high = np.transpose([(row.estimate, row.low, row.high) for row in rows])
    return f"{100 * (estimate - truth).mean():+.1f}, {(low > truth).mean():.1%}, {100 * (high - low).mean():.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    truths = true_figures(WORLD.cells())
    print(f"| Re-checked | {' | '.join(FIGURES)} |\n|{'---|' * (1 + len(FIGURES))}")
    for name, runs in zip(RECHECKED, zip(*map(run, range(parser.parse_args().runs)), strict=True), strict=True):
        of_figures = zip(FIGURES.values(), zip(*runs, strict=True), strict=True)
        print(f"| {' | '.join([name, *(cell(truths[own], rows) for own, rows in of_figures)])} |")


if __name__ == "__main__":
    main()
