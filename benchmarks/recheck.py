"""Bias and coverage after a re-check, where a simulated rater slips and shares some errors with the judge.

    python -m benchmarks.recheck [--runs 100] [--only WORD]

Each run simulates new traffic, draws a re-check sheet as `harness label --recheck` does, settles every row on the
truth, and reads the sheet back. The truth is the simulation's own value. A cell gives the bias in points, how often the
95% interval covers the truth, and its mean width in points.

The baseline uses the same answers, but simply replaces the labels.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.label_designs import reported
from harness.analyses.agreement import labels
from harness.analyses.correction import corrected
from harness.analyses.keys import Pair
from harness.corpus.corpus import Corpus
from tests.support.designs import figure_of, so_many_of_each, true_figures
from tests.support.rechecks import SharedErrors, analysed, corpus_of, rechecked, settled_sheet

ITEMS, LABELS = 1200, 300
COLUMNS = ("Recall", "Precision", "Corrected share", "Of one model", "Between models")


def at_random(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    return table.sample(LABELS, random_state=seed)


def by_verdict(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    return so_many_of_each(table, "verdict", LABELS // 2, seed)


def by_label(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    return so_many_of_each(table, "first", LABELS // 2, seed)


def with_probabilities(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    table = table.assign(inclusion_probability=np.where(table["verdict"] == "fail", 0.6, 0.17))
    return table[np.random.default_rng([seed, 1]).random(len(table)) < table["inclusion_probability"]]


def by_two_raters(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    labelled = at_random(table, seed)
    return pd.concat([labelled.assign(rater="ann"), labelled.assign(rater="bob", first=labelled["bob"])])


class Scenario(NamedTuple):
    world: SharedErrors = SharedErrors()
    size: int | None = None
    stop: int | None = None
    """The row at which the rater stops."""
    judge: str = "verdict"
    """The judge that is scored. The first re-check is always drawn for `verdict`."""
    rounds: int = 1
    pick: Callable[[pd.DataFrame, int], pd.DataFrame] = at_random
    stated: str = "random"
    by: bool = False
    baseline: bool = False
    times: int = 1
    """It gets this many times the usual number of runs."""


SCENARIOS = {
    "The usual sheet": Scenario(baseline=True, times=4),
    "60 rows, and few shared errors": Scenario(SharedErrors(subtle=0.08), size=60, baseline=True, times=2),
    "The rater stops at row 50": Scenario(stop=50),
    "Releases, under `by`": Scenario(by=True),
    "Two raters": Scenario(pick=by_two_raters),
    "A targeted draw": Scenario(pick=with_probabilities),
    "Labels picked `by_verdict`": Scenario(pick=by_verdict, stated="by_verdict"),
    "Labels picked `by_label`": Scenario(pick=by_label, stated="by_label"),
    "A later judge": Scenario(judge="later"),
    "A later judge, re-checked again": Scenario(judge="later", rounds=2),
}


def corpora(scenario: Scenario, table: pd.DataFrame, seed: int, settings: Any) -> Iterator[tuple[str, Corpus]]:
    """The corpus that each method makes of one simulated re-check."""
    labelled = scenario.pick(table, seed)
    first = corpus_of(table, labelled)
    sheets = [
        settled_sheet(first, table, scenario.size, f"{seed}{rater}", rater=rater, **settings)[: scenario.stop]
        for rater in (labelled["rater"].unique() if "rater" in labelled else [None])
    ]
    if scenario.rounds > 1:
        sheets.append(settled_sheet(rechecked(first, *sheets), table, None, -seed - 1, scenario.judge, **settings))
    yield "`--recheck`", rechecked(first, *sheets)
    if scenario.baseline:
        replaced = labelled["first"].mask(labelled["item"].isin(sheets[0]["item"]), labelled["truth"])
        yield "Labels replaced", corpus_of(table, labelled.assign(first=replaced))


def measure(scenario: Scenario, runs: int) -> Iterator[list[str]]:
    analyses = [reported(analysis) for analysis in (labels, corrected)]
    truths = true_figures(scenario.world.cells(scenario.judge))
    del truths["judge_kappa"]
    settings = {"sample": {"from": "all", "labelled": scenario.stated}} | ({"by": "release"} if scenario.by else {})
    found: dict[str, list[Any]] = defaultdict(list)
    for seed in range(runs):
        table = scenario.world.items(ITEMS, seed)
        if scenario.by:
            table = table.rename(columns={"model": "release"})
        for method, corpus in corpora(scenario, table, seed, settings):
            results = analysed(corpus, table, analyses, scenario.judge, **settings)
            rows = [figure_of(results, metric) for metric in truths]
            parts = {row.slice[0][1]: row for row in results.rows if row.slice}
            rows += [parts["birch"], parts[Pair("alder", "birch")]]
            found[method].append([(row.estimate, row.low, row.high) for row in rows])
    for method, values in found.items():
        of_columns = zip([*truths.values(), scenario.world.failures, 0], np.transpose(values, (1, 2, 0)), strict=True)
        yield [method, *(cell(truth, *columns) for truth, columns in of_columns)]


def cell(truth: float, estimate: Any, low: Any, high: Any) -> str:
    if not (given := ~np.isnan(low)).any():
        return "–"
    covered = ((low <= truth) & (truth <= high))[given].mean()
    cell = f"{100 * (estimate - truth)[given].mean():+.1f}, {covered:.1%}, {100 * (high - low)[given].mean():.0f}"
    return cell if given.mean() > 0.95 else f"{cell} (of {given.sum()})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--only", default="", help="Only the scenarios whose name holds this.")
    options = parser.parse_args()
    print(f"| Scenario | Method | {' | '.join(COLUMNS)} |\n|{'---|' * (2 + len(COLUMNS))}")
    for name, scenario in SCENARIOS.items():
        if options.only in name:
            for cells in measure(scenario, options.runs * scenario.times):
                print(f"| {' | '.join([name, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
