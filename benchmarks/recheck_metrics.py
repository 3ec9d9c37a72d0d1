"""The coverage of every figure that depends on the labels, after a re-check.

    python -m benchmarks.recheck_metrics [--runs 100] [--only WORD] [--each]

Each run simulates 300 labelled items, draws a re-check sheet as `harness label --recheck` does, settles every row on
the truth, and runs every analysis. A figure's true value is what the same analysis gives on 20,000 items with their
true labels. Rater and judge share errors on one model's long responses, and the judge is sure of those verdicts.

A cell gives the coverage of a metric's worst figure, such as that of the model with the shared errors. With `--each`,
every figure gets a line. The baseline is the same run without the margins for what was not re-checked.

Raters' agreement with each other is perfect on the true labels, so its intervals are not meant to cover that. Nor are
those of `alt_advantage`, which sets the judge against the raters' first labels.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
from scipy import special

from harness.analyses import results
from harness.analyses.rows import Row
from harness.analyses.selection.widening import widened
from harness.analyses.study import Study
from harness.config.corpus import RatingOptions
from harness.config.loading import check_config
from harness.config.root import Config
from harness.corpus.corpus import Corpus, CorpusMetadata, assemble
from harness.corpus.files.table import Table
from harness.corpus.scale import PAIRWISE, Scale
from harness.corpus.tables.rechecks import read_answers, with_rechecks
from harness.labelling.recheck import candidates, recheck_sheet
from harness.trials.condition import Condition
from harness.trials.parsing import ReplyParser
from tests.support.designs import SCALE
from tests.support.studies import snapshot_of, verdict_rows

LABELS, POPULATION, SLIPS = 300, 20_000, 0.04
MODELS = np.array(["alder", "birch", "cedar", "elm", "fir", "hazel", "larch", "oak"])
QUALITY = np.array([0.3, 0.15, 0, -0.3, 0.2, 0.1, -0.1, -0.2])
RATINGS = Scale("ordinal", ("1", "2", "3", "4", "5"))


class World(NamedTuple):
    scale: Scale
    shared: float
    """The share of the items on which rater and judge make the same error."""
    rows: int | None = None
    raters: tuple[str, ...] = ("ann",)
    models: int = 4

    @property
    def config(self) -> Config:
        scale = "pairwise" if self.scale.paired else {self.scale.kind: list(self.scale.labels)}
        return check_config({"name": "test", "corpus": {"scale": scale, "ratings": "labels.csv"}}, Path("judges.yaml"))


WORLDS = {
    "Pass or fail": World(SCALE, 0.03, 60),
    "Pairs": World(PAIRWISE, 0.04, 80),
    "Ratings": World(RATINGS, 0.03, 120),
    "Two raters": World(SCALE, 0.03, 60, ("ann", "bob")),
}


class Simulated(NamedTuple):
    items: pd.DataFrame
    truth: Any
    first: Any
    """Raters × items."""
    verdicts: Any
    """Orders × items, as codes."""
    probabilities: Any
    score: Any


def simulated(world: World, size: int, seed: int) -> Simulated:
    random, scale = np.random.default_rng(seed), world.scale
    model, length = random.integers(world.models, size=size), random.integers(20, 200, size=(2, size))
    items = pd.DataFrame({"item": [f"q{number:05}" for number in range(size)]})
    items["topic"] = np.where(random.random(size) < 0.5, "billing", "travel")
    quality = QUALITY[model] + random.normal(size=size)
    if scale.paired:
        other = (model + random.integers(1, world.models, size=size)) % world.models
        items = items.assign(model_a=MODELS[model], model_b=MODELS[other])
        items = items.assign(response_a=["a" * n for n in length[0]], response_b=["b" * n for n in length[1]])
        quality -= QUALITY[other]
        side = (model == 1) * 1 - (other == 1)
        cuts, fools = [-0.2, 0.2], (side * quality < -0.2) & (side * (length[0] - length[1]) > 0)
    else:
        items = items.assign(model=MODELS[model], response=["a" * n for n in length[0]])
        cuts, side = [-1.2, -0.4, 0.4, 1.2] if scale.graded else [-0.4], np.ones(size)
        fools = (model == 1) & (quality < -0.4) & (length[0] > 100)
    fooled = fools & (random.random(size) < world.shared / fools.mean())

    def label(values: Any) -> Any:
        level = np.digitize(values, cuts)
        return level if scale.graded else len(cuts) - level

    seems = np.where(fooled, side * 2.0, quality)
    seen = seems + 0.35 * random.normal(size=(1 + scale.paired, size))
    slips = (random.random((len(world.raters), size)) < SLIPS) & ~fooled
    first = (label(seems) + slips * random.integers(1, len(scale.labels), size=slips.shape)) % len(scale.labels)
    code_of_label = np.array([list(scale.label_of_code).index(number) for number in range(len(scale.labels))])
    codes = code_of_label[label(seen)]
    sure = 0.5 + 0.5 * special.erf(np.abs(seen[..., None] - cuts).min(axis=-1) * 1.5)[..., None]
    probabilities = np.where(np.arange(scale.codes) == codes[..., None], sure, (1 - sure) / (scale.codes - 1))
    codes[:, random.random(size) < np.where(quality < 0, 0.05, 0.02)] = -1
    return Simulated(items, label(quality), first, codes, probabilities, seen.mean(axis=0))


def study_of(corpus: Corpus, data: Simulated, replicates: int = 500, **settings: Any) -> Study:
    rows = verdict_rows(corpus, data.verdicts, probabilities=data.probabilities)
    rows["cause"] = rows["cause"].replace("unreadable", "refused")
    primary = {"failure": "fail"} if corpus.scale == SCALE else {"failure": "2"} if corpus.scale.graded else {}
    if corpus.scale == SCALE:
        rows["score"] = np.where(rows["cause"] == "", data.score, np.nan)
    snapshot, rows = snapshot_of(corpus, rows, primary=primary, bootstrap={"replicates": replicates}, **settings)
    conditions = (Condition("json", ReplyParser(scores=corpus.scale == SCALE)),)
    judge = replace(snapshot.manifest.judges[0], family=("birch",), conditions=conditions)
    manifest = replace(snapshot.manifest, judges=(judge,))
    return Study(replace(snapshot, manifest=manifest, trials=rows.iloc[:0]), rows)


def corpus_of(world: World, data: Simulated, codes: Any) -> Corpus:
    """The corpus in which each rater gave these codes to the first items."""
    ratings = pd.concat(
        data.items[["item"]][: len(own)].assign(pool="people", rater=rater, label=np.array(world.scale.labels)[own])
        for rater, own in zip(world.raters, codes, strict=True)
    )
    metadata = CorpusMetadata("test", world.scale, ("people",))
    return assemble(metadata, data.items.astype("str"), ratings.reset_index(drop=True).astype("str"))


def rechecked(world: World, data: Simulated, seed: int, **settings: Any) -> Corpus:
    first, labels, sheets = corpus_of(world, data, data.first), np.array(world.scale.labels), []
    for rater in world.raters:
        among = candidates(world.config, first, study_of(first, data, **settings), "people", rater)
        assert among
        sheet, _ = recheck_sheet(among, world.rows, f"{seed}{rater}")
        rows = pd.concat([sheet.items.rename("item"), sheet.record, sheet.reveal], axis=1).reset_index(drop=True)
        truth = data.truth[first.positions(rows["item"])]
        rows["label"] = labels[np.where(rows["swapped"], len(labels) - 1 - truth, truth)]
        sheets.append(read_answers(Table("recheck.csv", rows.astype("str")), RatingOptions(), world.scale, {}))
    return with_rechecks(first, sheets)


def rows_of(study: Study) -> dict[Any, tuple[Row, Row]]:
    """Each figure that depends on the labels: without the margins of a re-check, and as it is reported."""
    plain = {}

    def recording(study: Study, row: Row) -> Row:
        plain[row.key] = row
        return widened(study, row)

    with mock.patch.object(results, "widened", recording):
        rows = results.analyse_study(study).rows
    return {row.key: (plain[row.key], row) for row in rows if row.pool and row.key in plain}


def measure(world: World, runs: int) -> Iterator[tuple[Any, ...]]:
    """For each figure: its true row, the runs that gave it, its bias, both coverages, and the interval's width."""
    population = simulated(world, POPULATION, 10**6)
    truths = rows_of(study_of(corpus_of(world, population, [population.truth] * len(world.raters)), population, 100))
    found = defaultdict(list)
    for seed in range(runs):
        data = simulated(world, LABELS, seed)
        for key, (plain, row) in rows_of(study_of(rechecked(world, data, seed), data)).items():
            if key in truths and (true := truths[key][1]).defined and plain.interval:
                covers = [one.low - 1e-6 <= true.estimate <= one.high + 1e-6 for one in (plain, row)]
                found[key].append([plain.estimate - true.estimate, *covers, row.high - row.low])
    for key, values in found.items():
        if len(values) >= runs / 2:
            yield (truths[key][1], len(values), *np.mean(values, axis=0).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--only", default="", help="Only the worlds whose name holds this.")
    parser.add_argument("--each", action="store_true", help="A line for each figure.")
    options = parser.parse_args()
    print("| World | Figure | Runs | Bias | Coverage without margins | Coverage | Width |\n" + "|---" * 7 + "|")
    for name, world in WORLDS.items():
        if options.only not in name:
            continue
        by_metric = defaultdict(list)
        for row, *values in measure(world, options.runs):
            words = " ".join(filter(None, map(str, (row.metric, row.rule, row.subject, row.slice, row.variant))))
            by_metric[
                row.key if options.each else (row.metric, bool(row.slice), row.variant == "between_raters")
            ].append((*values, words))
        for figures in by_metric.values():
            runs, bias, _, covered, width, words = min(figures, key=lambda one: (one[3], one[2]))
            after = "withheld | –" if np.isnan(width) else f"{covered:.1%} | {width:.2f}"
            before = min(one[2] for one in figures)
            print(f"| {name} | {words} | {runs} | {bias:+.3f} | {before:.1%} | {after} |", flush=True)


if __name__ == "__main__":
    main()
