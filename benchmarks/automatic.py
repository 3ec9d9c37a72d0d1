"""How often the threshold for automatic decisions breaks its limit, and how much it automates.

Usage: .venv/bin/python benchmarks/automatic.py escalation|worlds|scores|groups|slices [RUNS]

escalation   resamples the clusters of three real judges' verdicts; needs the data folder (see CONTRIBUTING.md)
worlds       simulated populations, with clusters, unequal inclusion probabilities and tied confidences
scores       a judge's own scores, through the whole analysis, since their cut is fitted to labels too
groups       equal groups with error rates of their own, of which those that look too high go to people
slices       four topics, through the whole analysis; one on which the judge is found to fail goes to people

A run is broken if the error rate at its threshold, on the whole population, exceeds the limit. The target is at most
5%. The baseline is plain learn-then-test: the same candidates, three starts at 0.05 / 3 each, and Clopper and
Pearson's bound on the unweighted items.

For speed, the first two studies call the statistics directly. The first samples of each row are also read as tables by
the whole analysis, and the benchmark stops if that gives another threshold.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from harness.analyses.review import automatic
from harness.analyses.review.by_group import errors_by_group
from harness.corpus.groups import Groups
from harness.stats.arrays import Floats, Ints
from harness.stats.risk_control import SIGNIFICANCE_LEVEL, Labelled, assess_thresholds, error_bound
from tests.support import automation, production
from tests.support.studies import Found

ESCALATION = [
    ("gpt-4-turbo", 0.15),
    ("gpt-4-turbo", 0.2),
    ("gpt-3.5-turbo", 0.15),
    ("mistral-7b-instruct", 0.15),
    ("mistral-7b-instruct", 0.2),
]
GROUP_ERRORS = ([0.07] * 3, [0.07] * 10, [0.04, 0.04, 0.18], [0.04] * 9 + [0.25], [0.12] * 3, [0.12] * 10)
SLICE_WORLDS = {
    "none weak, well under": ((0.3, 0.88, 0.04), (0.3, 0.88, 0.04), 0.6),
    "none weak, just over": ((0.3, 0.79, 0.06), (0.3, 0.79, 0.06), 0),
    "none weak, crossing the limit": ((0.3, 0.72, 0.08), (0.3, 0.72, 0.08), 0.6),
    "one weak, the rest well under": ((0.3, 0.2, 0.04), (0.3, 0.88, 0.04), 0.6),
    "one weak, the rest just over": ((0.3, 0.2, 0.06), (0.3, 0.79, 0.06), 0),
    "one barely found, the rest just over": ((0.2, 0.4, 0), (0.3, 0.79, 0.06), 0),
    "one weak with few errors, the rest over": ((0.07, 0.1, 0), (0.3, 0.99, 0.146), 0),
}
"""The first topic's and the others' share of failures, recall and false alarm rate; and how far the errors rise above
their mean at the lowest confidence."""
LIMIT = 0.1
CLUSTERS = 200_000
SAMPLES_AS_TABLES = 5


class World(NamedTuple):
    error_rate: Callable[[Floats], Floats]
    """As a function of the confidence, which is uniform from 0 to 1."""
    labels: int = 500
    cluster_size: int = 1
    """The mean. Sizes are geometric, and clusters are labelled whole."""
    shared: float = 0
    """The share of the items whose confidence and luck are their cluster's."""
    odds: float = 1
    """How many times as often an easy cluster is drawn as a hard one. Above 1, only hard ones have errors."""
    hard: float = 0.5
    """Their share."""
    levels: int = 0
    """If set, the confidence takes only so many values."""


def rising(confidence: Floats) -> Floats:
    return 0.01 + 0.4 * (1 - confidence) ** 2


def just_over(confidence: Floats) -> Floats:
    """The hardest case: every threshold breaks the limit, and only just."""
    return np.full(len(confidence), LIMIT + 0.005)


DESIGNS = {
    "independent": {},
    "100 labels": {"labels": 100},
    "4 levels of confidence": {"levels": 4},
    "200 clusters of 5, 90% alike": {"cluster_size": 5, "shared": 0.9, "labels": 1000},
    "800 clusters of 3, 100% alike": {"cluster_size": 3, "shared": 1, "labels": 2400},
    "100 clusters of 10, 50% alike": {"cluster_size": 10, "shared": 0.5, "labels": 1000},
    "chances 1 to 5": {"odds": 5, "labels": 1000},
    "chances 1 to 20": {"odds": 20, "labels": 1000},
    "a hard eighth, drawn 1 to 10": {"odds": 10, "hard": 0.125, "labels": 1000},
    "clusters, chances and levels": {"cluster_size": 4, "shared": 0.8, "odds": 4, "levels": 10, "labels": 2000},
}


def baseline(items: Labelled, limit: float) -> float:
    order = np.argsort(-items.confidence)
    thresholds = items.confidence[order][np.ceil(len(order) * np.arange(1, 21) / 20).astype(int) - 1]
    taken = (items.confidence >= thresholds[:, None]).sum(axis=1)
    errors = items.error[order].cumsum()[taken - 1]
    passes = special.betaincinv(errors + 1, taken - errors, 1 - SIGNIFICANCE_LEVEL / 3) <= limit
    reached = [thresholds[start:][np.logical_and.accumulate(passes[start:])] for start in (1, 5, 11)]
    return float(np.concatenate(reached).min(initial=np.inf))


def threshold_from_tables(sample: Labelled, limit: float) -> float:
    """The threshold that the analysis gives for the sample's items, labels and verdicts, or infinity."""
    numbers = np.arange(len(sample.error))
    table = pd.DataFrame(
        {
            "item": [f"t{number:05}" for number in numbers],
            "cluster": sample.cluster,
            "truth": np.where(numbers % 2, "pass", "fail"),
            "verdict": np.where((numbers + sample.error) % 2, "pass", "fail"),
            "confidence": sample.confidence,
        }
    )
    labels = production.labels_of(table, inclusion_probability=0.1 * sample.weight.min() / sample.weight)
    with tempfile.TemporaryDirectory() as folder:
        figures = automation.decided(Path(folder), table, labels, max_error=limit).figures
    return float(figures.query("metric == 'auto_threshold'")["estimate"].fillna(np.inf).iloc[0])


def measure(name: str, population: Labelled, samples: Iterator[Labelled], limit: float) -> None:
    order = np.argsort(-population.confidence)
    falling, errors = population.confidence[order], population.error[order].cumsum()

    def truth(threshold: float) -> tuple[float, float]:
        taken = int(np.searchsorted(-falling, -threshold, side="right"))
        return taken / len(order), errors[taken - 1] / taken if taken else 0

    rows = []
    for number, sample in enumerate(samples):
        candidates = assess_thresholds(sample, limit)
        safe = [one for one in candidates if one.safe]
        threshold = safe[-1].threshold if safe else np.inf
        if number < SAMPLES_AS_TABLES and (other := threshold_from_tables(sample, limit)) != threshold:
            sys.exit(f"{name}: the analysis gives a threshold of {other}, and the statistics {threshold}.")
        share, error = truth(threshold)
        bound = error_bound(safe[-1], len(candidates), limit) if safe else 1
        plain_share, plain_error = truth(baseline(sample, limit))
        rows.append((error > limit, error > bound, share, plain_error > limit, plain_share))
    print(f"{name:<44}" + "".join(f"{value:>12.1%}" for value in np.mean(rows, axis=0)), flush=True)


def resamples(population: Labelled, runs: int, clusters: int, chance: Floats) -> Iterator[Labelled]:
    """Draw whole clusters with replacement, with these relative chances. The population is sorted by cluster."""
    generator, sizes = np.random.default_rng(0), np.bincount(population.cluster)
    first = sizes.cumsum() - sizes
    for drawn in generator.choice(len(sizes), (runs, clusters), p=chance / chance.sum()):
        cluster: Ints = np.repeat(np.arange(clusters), sizes[drawn])
        within = np.arange(len(cluster)) - (sizes[drawn].cumsum() - sizes[drawn])[cluster]
        rows = first[drawn][cluster] + within
        yield Labelled(population.confidence[rows], population.error[rows], 1 / chance[drawn][cluster], cluster)


def escalation(runs: int) -> None:
    folder = Path(os.environ.get("HARNESS_DATA", "../shared/data")) / "escalation"
    table = pd.read_csv(folder / "verdicts.csv").merge(pd.read_csv(folder / "ratings.csv"), on="item")
    for judge, limit in ESCALATION:
        own = table[table["judge"] == judge].sort_values("cluster")
        cluster, wrong = pd.factorize(own["cluster"])[0], (own["label_x"] != own["label_y"]).to_numpy(float)
        population = Labelled(own["confidence"].to_numpy(), wrong, np.ones(len(own)), cluster)
        size = cluster.max() + 1
        measure(f"{judge}, {limit}", population, resamples(population, runs, size, np.ones(size)), limit)


def worlds(runs: int) -> None:
    for error_rate in (rising, just_over):
        for name, design in DESIGNS.items():
            world, generator = World(error_rate)._replace(**design), np.random.default_rng(1)  # type: ignore[arg-type]
            cluster = np.repeat(np.arange(CLUSTERS), generator.geometric(1 / world.cluster_size, CLUSTERS))
            own, common = generator.random((2, len(cluster))), generator.random((2, CLUSTERS))[:, cluster]
            confidence, luck = np.where(generator.random(len(cluster)) < world.shared, common, own)
            easy = (generator.random(CLUSTERS) > world.hard) & (world.odds > 1)
            wrong = (luck < world.error_rate(confidence) / (1 - easy.mean())) & ~easy[cluster]
            confidence = np.floor(confidence * world.levels) if world.levels else confidence
            population = Labelled(confidence, wrong * 1.0, np.ones(len(cluster)), cluster)
            samples = resamples(population, runs, world.labels // world.cluster_size, np.where(easy, world.odds, 1.0))
            measure(f"{error_rate.__name__}: {name}", population, samples, LIMIT)


def scores(runs: int) -> None:
    """Each run labels 400 of the same 3,000 items, and its routes are checked against the truth of the rest."""
    table = automation.traffic(3000)
    judges = [{"name": "j", "backend": "recorded", "path": table[["item", "score"]], "scores": True}]
    rows = []
    for seed in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            results = automation.decided(Path(folder), table.sample(frac=1, random_state=seed), 400, judges)
        routes = results.tables["routes"].merge(table, on="item", suffixes=("", "_then"))
        automatic = routes[routes["route"] == "automatic"]
        error = (automatic["verdict"] != automatic["truth"]).mean() if len(automatic) else 0
        bound = results.figures.query("metric == 'auto_error' and variant == ''")["high"].iloc[0]
        rows.append((error > LIMIT, error > bound, len(automatic) / len(routes)))
    print(f"{'scores from 1 to 10':<44}" + "".join(f"{value:>12.1%}" for value in np.mean(rows, axis=0)))


def groups(runs: int) -> None:
    """Each run has 600 labels. A group's error rate falls from 1.3 to 0.7 times its mean as the confidence rises."""
    generator = np.random.default_rng(0)
    for means in GROUP_ERRORS:
        rates, broken, sent = np.array(means), 0, []
        for _ in range(runs):
            group, confidence = generator.integers(len(rates), size=600), generator.random(600)
            wrong = generator.random(600) < rates[group] * (1.3 - 0.6 * confidence)
            sample = Labelled(confidence, wrong * 1.0, np.ones(600), np.arange(600))
            if safe := [one.threshold for one in assess_thresholds(sample, LIMIT) if one.safe]:
                taken, of_sample = confidence >= safe[-1], Groups("group", [], group, periods=False)
                sent.append(np.zeros(len(rates), dtype=bool))
                for one in errors_by_group(of_sample, group[taken], sample.where(taken), LIMIT):
                    sent[-1][one.group] = one.over_limit
                broken += rates[~sent[-1]].mean() * (1 - 0.3 * safe[-1]) > LIMIT
        shares = (
            f"{np.mean(sent, axis=0)[kind].mean():.1%}" if kind.any() else "" for kind in (rates < LIMIT, rates > LIMIT)
        )
        name = f"{len(rates)} groups, {rates.min():.1%} to {rates.max():.1%}"
        print(f"{name:<44}{broken / runs:>12.1%}" + "".join(f"{share:>12}" for share in shares))


def slices(runs: int) -> None:
    """Each run has 800 labels. The true error rate of its rule follows from the world's rates."""
    generator = np.random.default_rng(0)
    for name, (first, others, slope) in SLICE_WORLDS.items():
        rates = np.array([first, others, others, others])
        failures, recall, false_alarms = rates.T
        mean_error, rows = failures * (1 - recall) + (1 - failures) * false_alarms, []
        for _ in range(runs):
            topic, confidence = generator.integers(4, size=800), generator.random(800).round(3)
            failed = generator.random(800) < failures[topic]
            chance = np.where(failed, 1 - recall[topic], false_alarms[topic]) * (1 + slope * (1 - 2 * confidence))
            study = automation.by_topic(topic, failed, failed ^ (generator.random(800) < chance), confidence, LIMIT)
            found = Found(study, automatic)
            sent = found.figures.query("variant == 'weak_slice'")["slice"].tolist()
            kept = np.array([f"topic={one}" not in sent for one in range(4)])
            threshold, bound = found("auto_threshold")["estimate"], found("auto_error")["high"]
            error = share = 0
            if np.isfinite(threshold):
                error, share = mean_error[kept].mean() * (1 - slope * threshold), kept.mean() * (1 - threshold)
            rows.append((error > LIMIT, error > bound, share, not kept[0], not kept[1:].all()))
        print(f"{name:<44}" + "".join(f"{value:>12.1%}" for value in np.mean(rows, axis=0)), flush=True)


if __name__ == "__main__":
    study = {"escalation": escalation, "worlds": worlds, "scores": scores, "groups": groups, "slices": slices}[
        sys.argv[1]
    ]
    titles: tuple[str, ...] = ("broken", "over bound", "share", "base broken", "base share")
    if study is groups:
        titles = ("broken", "sound sent", "others sent")
    if study is slices:
        titles = ("broken", "over bound", "share", "first sent", "others sent")
    print(" " * 44 + "".join(f"{title:>12}" for title in titles))
    study(int(sys.argv[2]) if len(sys.argv) > 2 else 1000)
