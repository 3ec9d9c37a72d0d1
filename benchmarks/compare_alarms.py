"""How often `harness compare` says that something got worse: where nothing changed, and where a loss is planted.

Usage: .venv/bin/python benchmarks/compare_alarms.py [RUNS]

The judge errs at random in both runs, so an unchanged one still changes many of its verdicts.
"""

import sys
from typing import Any, NamedTuple

import numpy as np

from harness.corpus.scale import PAIRWISE
from tests.support.compared import FIVE, answers, compared, findings, world


class Case(NamedTuple):
    design: dict[str, Any]
    slips: float = 0.15
    criteria: int = 1
    loss: float = 0
    """Added to the chance of a slip on the first criterion."""
    where: str = "all"


CASES = {
    "unchanged: 300 items, 30% failures, 4 slices": Case({}),
    "unchanged: 40 items": Case({"items": 40}, 0.25),
    "unchanged: 5% failures, 3% slips": Case({"shares": (0.95, 0.05)}, 0.03),
    "unchanged: 40 clusters of 8, five grades": Case(
        {"items": 320, "cluster_size": 8, "scale": FIVE, "shares": (0.05, 0.1, 0.15, 0.3, 0.4), "topics": 2}, 0.4
    ),
    "unchanged: pairs, 20 slices": Case({"scale": PAIRWISE, "shares": (0.4, 0.2, 0.4), "topics": 20}, 0.3),
    "unchanged: 4 criteria": Case({}, criteria=4),
    "10 points worse overall, 300 items": Case({}, loss=0.1),
    "10 points worse overall, 1,000 items": Case({"items": 1000}, loss=0.1),
    "30 points worse on failures": Case({}, loss=0.3, where="label"),
    "40 points worse on one slice": Case({}, loss=0.4, where="slice"),
}


def says_worse(case: Case, rng: np.random.Generator) -> bool:
    parts = {}
    for criterion in range(case.criteria):
        corpus, truth, topic = world(rng, **case.design)
        loss = case.loss * (criterion == 0) * {"all": 1, "label": truth == 1, "slice": topic == 0}[case.where]
        before, after = (answers(rng, corpus, truth, case.slips + more) for more in (0, loss))
        parts[f"c{criterion}"] = compared(corpus, before, after)
    return bool(findings(parts).worse)


def main(runs: int) -> None:
    for seed, (name, case) in enumerate(CASES.items()):
        rng, number = np.random.default_rng(seed), runs // 4 if case.loss else runs
        print(f"{name}: {sum(says_worse(case, rng) for _ in range(number))} of {number}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
