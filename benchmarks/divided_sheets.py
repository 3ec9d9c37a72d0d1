"""Bias and coverage where a sheet is divided between two simulated raters, one of whom may not finish.

    python -m benchmarks.divided_sheets [--runs 300] [--in-memory]

Each run writes the files of `harness label --items 200 --raters ana,ben`, fills them in, and reads them back. A cell
gives the bias in points, how often the 95% interval covers the truth, and its mean width in points.

`--in-memory` leaves out the files, and takes a run's usual number of bootstrap replicates. It is quick enough to
measure the two figures that rest on the shared items over thousands of runs.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.recheck import cell
from harness.analyses.correction import corrected
from harness.analyses.trust import skill
from harness.corpus.load import load_corpus
from harness.labelling.command import write_sheet
from tests.support.designs import figure_of
from tests.support.production import configured
from tests.support.rechecks import LABELS, analysed, corpus_of

ITEMS, DRAWN, SHARED = 1000, 200, 40
FAILURES, JUDGE_ERRORS, SLIPS = 0.3, 0.12, 0.06
FINISHED_BY_BEN = {"Both finish": 1, "One stops half-way": 0.5, "One returns nothing": 0}
FIGURES = {
    "Corrected share": ("corrected_share", ""),
    "Kappa between raters": ("adjusted_skill", "between_raters"),
    "Judge's skill": ("adjusted_skill", ""),
}


def share_of_failures(errors: float) -> float:
    return FAILURES * (1 - errors) + (1 - FAILURES) * errors


def kappa(errors: float, other_errors: float) -> float:
    """Between two who err independently at these rates."""
    one, other = share_of_failures(errors), share_of_failures(other_errors)
    return 1 - (errors + other_errors - 2 * errors * other_errors) / (one + other - 2 * one * other)


def true_values(has_overlap: bool) -> list[float]:
    """Without items that both rated, the judge's skill is not adjusted for the raters' slips."""
    between = kappa(SLIPS, SLIPS)
    return [share_of_failures(SLIPS), between, kappa(JUDGE_ERRORS, SLIPS) / (np.sqrt(between) if has_overlap else 1)]


def run(folder: Path, seed: int) -> list[list[tuple[float, float, float]]]:
    """Each figure's estimate and interval, in each scenario."""
    generator = np.random.default_rng(seed)
    ids = [f"q{number}" for number in range(ITEMS)]
    fails = pd.Series(generator.random(ITEMS) < FAILURES, ids)
    verdicts = LABELS[(fails ^ (generator.random(ITEMS) < JUDGE_ERRORS)) * 1]
    table = pd.DataFrame({"item": ids, "response": ids, "truth": "", "verdict": verdicts})
    write_sheet(configured(folder, "nominal", table), DRAWN, folder / f"s{seed}.csv", raters=["ana", "ben"])
    ana, ben = (
        sheet.assign(label=LABELS[(fails[sheet["item"]] ^ (generator.random(len(sheet)) < SLIPS)) * 1])
        for sheet in (pd.read_csv(folder / f"s{seed}-{rater}.csv") for rater in ("ana", "ben"))
    )
    ana.to_csv(folder / "ana.csv", index=False)
    found = []
    for share in FINISHED_BY_BEN.values():
        ben.assign(label=ben["label"].where(ben.index < share * len(ben))).to_csv(folder / "ben.csv", index=False)
        corpus = load_corpus(configured(folder, "nominal", table, ["ana.csv", "ben.csv"] if share else "ana.csv"))
        results = analysed(corpus, table.set_index("item").loc[corpus.items["item"]], [corrected, skill])
        rows = (figure_of(results, *figure) for figure in FIGURES.values())
        found.append([(row.estimate, row.low, row.high) for row in rows])
    return found


def run_in_memory(seed: int) -> list[tuple[float, float, float]]:
    """The raters' kappa and the judge's skill, where both raters finish."""
    generator = np.random.default_rng(seed)
    fails = generator.random(DRAWN) < FAILURES
    verdict, ana, ben = (
        LABELS[(fails ^ (generator.random(DRAWN) < rate)) * 1] for rate in (JUDGE_ERRORS, SLIPS, SLIPS)
    )
    table = pd.DataFrame({"item": [f"q{number:03}" for number in range(DRAWN)], "verdict": verdict})
    half = (DRAWN - SHARED) // 2
    labelled = pd.concat([table.assign(rater="ana", first=ana)[:-half], table.assign(rater="ben", first=ben)[half:]])
    results = analysed(corpus_of(table, labelled), table, [skill], sample={}, bootstrap={})
    rows = (figure_of(results, "adjusted_skill", variant) for variant in ("between_raters", ""))
    return [(row.estimate, row.low, row.high) for row in rows]


def in_memory(runs: int) -> None:
    values = np.transpose([run_in_memory(seed) for seed in range(runs)], (1, 2, 0))
    for name, truth, columns in zip(list(FIGURES)[1:], true_values(True)[1:], values, strict=True):
        print(
            f"{name}: {cell(truth, *columns)}; the interval lies above the truth in {np.mean(columns[1] > truth):.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--in-memory", action="store_true")
    options = parser.parse_args()
    if options.in_memory:
        in_memory(options.runs)
        return
    with tempfile.TemporaryDirectory() as folder:
        found = np.array([run(Path(folder), seed) for seed in range(options.runs)])
    print(f"| Scenario | {' | '.join(FIGURES)} |\n|{'---|' * (1 + len(FIGURES))}")
    for (name, share), values in zip(FINISHED_BY_BEN.items(), found.transpose(1, 2, 3, 0), strict=True):
        cells = (cell(truth, *columns) for truth, columns in zip(true_values(share > 0), values, strict=True))
        print(f"| {' | '.join([name, *cells])} |")


if __name__ == "__main__":
    main()
