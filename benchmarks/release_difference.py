"""Does the corrected difference between two releases cover the truth, where the judge errs differently on each?

Each trial simulates two releases and labels a random few items of each. The tables go through the loader, the analysis
and the report's claim. For speed, one audit holds many trials as separate groups, since a group's figures rest on its
own items alone. The baselines are the judge alone, and Rogan and Gladen's correction with error rates that are pooled
over both releases. Two models share a slope, so each of their trials is an analysis of its own. Prints the tables in
docs/benchmarks.md.

Usage: .venv/bin/python benchmarks/release_difference.py [TRIALS]
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from harness.analyses.correction import corrected
from harness.analyses.correction.estimates import LABELS_ALONE
from harness.analyses.keys import Pair
from harness.report.context import ReportContext
from harness.report.topics.groups.comparison import comparison_of
from harness.report.topics.groups.differences import difference_claim
from tests.support import rechecks
from tests.support.production import analysed

TRIALS_AN_AUDIT = 50
CUTS = np.array([-1.2, -0.4, 0.4, 1.2])


class Release(NamedTuple):
    failures: float
    recall: float
    false_alarms: float
    labels: int = 100
    items: int = 400


class RatedRelease(NamedTuple):
    """On a scale of 1 to 5. `quality` and the judge's `leniency` are in standard deviations."""

    quality: float
    leniency: float
    labels: int = 100
    items: int = 400


class Case(NamedTuple):
    a: Release | RatedRelease
    b: Release | RatedRelease
    paired: bool = False
    answers_a_prompt: int = 1


A, WORSE, SAME = Release(0.2, 0.9, 0.08), Release(0.35, 0.4, 0.02), Release(0.2, 0.5, 0.02)
CASES = {
    "B worse, unpaired": Case(A, WORSE),
    "B worse, paired": Case(A, WORSE, paired=True),
    "B worse, 25 labels each": Case(A._replace(labels=25, items=150), WORSE._replace(labels=25, items=150)),
    "B worse, lopsided": Case(A._replace(labels=300, items=600), WORSE._replace(labels=25, items=150), paired=True),
    "B worse, rare failures": Case(Release(0.03, 0.9, 0.02), Release(0.08, 0.4, 0.01)),
    "B worse, the judge errs alike": Case(A, A._replace(failures=0.35)),
    "No difference, unpaired": Case(A, SAME),
    "No difference, paired, 4 answers a prompt": Case(A, SAME, paired=True, answers_a_prompt=4),
    "No difference, lopsided": Case(A._replace(labels=300, items=600), SAME._replace(labels=25, items=150)),
    "No difference, a good judge, 40 labels on B": Case(A, Release(0.2, 0.8, 0.02, labels=40, items=800)),
    "No difference, ratings, paired": Case(RatedRelease(0.5, -0.2), RatedRelease(0.5, 0.4), paired=True),
    "B worse, a good judge, 40 labels on B": Case(A, Release(0.35, 0.8, 0.02, labels=40, items=800)),
}
OF_MODELS = {
    "Models, no difference, lopsided": Case(Release(0.35, 0.9, 0.02, labels=300), Release(0.35, 0.85, 0.02, labels=40)),
    "Models, B worse, 25 labels each": CASES["B worse, 25 labels each"],
}


def true_score(release: Release | RatedRelease) -> float:
    return release.failures if isinstance(release, Release) else 1 + float(ndtr(release.quality - CUTS).sum())


def trial(case: Case, number: int, generator: np.random.Generator) -> Iterator[pd.DataFrame]:
    """The two releases' items. A prompt's hardness makes 64% of the variance of an answer's quality."""
    hardness = generator.normal(size=(2, max(case.a.items, case.b.items)))
    for side, release in enumerate(case[:2]):
        rows, source, group = np.arange(release.items), 0 if case.paired else side, 2 * number + side
        prompt = rows // case.answers_a_prompt
        quality = 0.8 * hardness[source, prompt] + 0.6 * generator.normal(size=len(rows))
        if isinstance(release, Release):
            fails = quality < ndtri(release.failures)
            flagged = generator.random(len(rows)) < np.where(fails, release.recall, release.false_alarms)
            truth, verdict = (np.where(one, "fail", "pass") for one in (fails, flagged))
        else:
            seen = quality + release.leniency + generator.normal(0, 0.5, len(rows))
            truth, verdict = (1 + np.digitize(one + release.quality, CUTS) for one in (quality, seen))
        ids = {"item": group * 10_000 + rows, "cluster": (2 * number + source) * 10_000 + prompt, "release": group}
        labelled = generator.permutation(rows) < release.labels
        yield pd.DataFrame(ids | {"truth": truth, "verdict": verdict, "labelled": labelled})


def pooled_correction(a: pd.DataFrame, b: pd.DataFrame, flagged: float, variance: float) -> tuple[float, float]:
    """The judge's own difference over (recall − false alarms), with the delta method's 95% interval."""
    labelled = pd.concat([a, b]).query("labelled")
    rates = (labelled["verdict"] == "fail").groupby(labelled["truth"]).agg(["mean", "size"])
    slope = max(rates["mean"].get("fail", 1) - rates["mean"]["pass"], 0.01)
    of_slope = (rates["mean"] * (1 - rates["mean"]) / rates["size"]).sum()
    margin = 1.96 * np.sqrt(variance + (flagged / slope) ** 2 * of_slope) / slope
    return flagged / slope - margin, flagged / slope + margin


def outcomes(case: Case, generator: np.random.Generator) -> Iterator[dict[str, float]]:
    """What each trial of one audit gave."""
    trials = [list(trial(case, number, generator)) for number in range(TRIALS_AN_AUDIT)]
    table, rated = pd.concat([one for both in trials for one in both]), isinstance(case.a, RatedRelease)
    table = table.astype(dict.fromkeys(["item", "cluster", "release"], "str"))
    labels = table.loc[table.pop("labelled"), ["item", "truth"]].rename(columns={"truth": "label"})
    with tempfile.TemporaryDirectory() as folder:
        settings = {"by": "release", "primary": {"failure": 1 if rated else "fail"}}
        results = analysed(Path(folder), "ordinal" if rated else "nominal", table, labels, **settings)
    comparison, truth = comparison_of(ReportContext(results)), true_score(case.b) - true_score(case.a)
    assert comparison
    for number, (a, b) in enumerate(trials):
        pair = Pair(str(2 * number), str(2 * number + 1))
        two = replace(comparison, groups=list(pair), pairs=[pair])
        own, alone, gap = two.score(pair)[:3]
        headline = difference_claim(two, pair).headline if two.testable else ""
        found = {
            "covers": gap.low <= truth <= gap.high,
            "judge alone covers": own.low <= truth <= own.high,
            "says better": " is better than" in headline,
            "says worse": " is worse than" in headline,
            "judge alone says better": own.sign == two.better,
            "labels alone say worse": alone.sign == -two.better,
            "no answer": not headline,
            "width": gap.high - gap.low,
            "width by labels alone": alone.high - alone.low,
        }
        if not rated:
            low, high = pooled_correction(a, b, own.estimate, ((own.high - own.low) / 3.92) ** 2)
            found |= {"pooled covers": low <= truth <= high, "pooled says better": high < 0}
        yield found


def outcome_of_models(case: Case, generator: np.random.Generator) -> dict[str, float]:
    """What one trial gave where the releases are two values of `model`."""
    table = pd.concat(trial(case, 0, generator)).rename(columns={"release": "model"})
    table["item"] = table["response"] = table["item"].map("{:05}".format)
    results = rechecks.analysed(rechecks.corpus_of(table, table[table["labelled"]], "truth"), table, [corrected])
    rows = {row.variant: row for row in results.rows if row.sides and row.subject == "fail"}
    gap, alone, truth = rows[""], rows[LABELS_ALONE], true_score(case.b) - true_score(case.a)
    if not gap.defined:
        return {"no answer": True}
    return {
        "covers": gap.low <= truth <= gap.high,
        "too low": gap.high < truth,
        "too high": gap.low > truth,
        "no answer": False,
        "width": gap.high - gap.low,
        "width by labels alone": alone.high - alone.low,
    }


def main(trials: int = 500) -> None:
    rows = {}
    for seed, (name, case) in enumerate(CASES.items()):
        generator = np.random.default_rng(seed)
        found = [one for _ in range(max(trials // TRIALS_AN_AUDIT, 1)) for one in outcomes(case, generator)]
        rows[name] = 100 * pd.DataFrame(found).astype(float).mean()
    print(pd.DataFrame(rows).T.round(1).to_string())
    rows = {}
    for seed, (name, case) in enumerate(OF_MODELS.items(), len(CASES)):
        generator = np.random.default_rng(seed)
        rows[name] = 100 * pd.DataFrame(outcome_of_models(case, generator) for _ in found).astype(float).mean()
    print(pd.DataFrame(rows).T.round(1).to_string())
    print(f"In percent, and widths in hundredths. {len(found):,} trials a case, in {time.process_time():.0f} s of CPU.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
