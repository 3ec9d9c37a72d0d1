"""How often `harness compare` says that something got worse: where nothing changed, and where a loss is planted.

Usage: .venv/bin/python benchmarks/compare_alarms.py [RUNS]

The judge errs at random in both runs, so an unchanged one still changes many of its verdicts. Its two runs
could as well have come the other way round, so each pair of them counts twice: "better" is "worse" in reverse.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from harness.comparison.measure import Compared
from harness.corpus.scale import PAIRWISE
from tests.support.compared import FIVE, answers, compared, findings, world


class Case(NamedTuple):
    design: dict[str, Any]
    slips: float = 0.15
    loss: float = 0
    """Added to the chance of a slip."""
    where: str = "all"


CASES = {
    "unchanged: 300 items, 30% failures, 4 slices": Case({}),
    "unchanged: 40 items": Case({"items": 40}, 0.25),
    "unchanged: 5% failures, 3% slips": Case({"shares": (0.95, 0.05)}, 0.03),
    "unchanged: 40 clusters of 8, five grades": Case(
        {"items": 320, "cluster_size": 8, "scale": FIVE, "shares": (0.05, 0.1, 0.15, 0.3, 0.4), "topics": 2}, 0.4
    ),
    "unchanged: pairs, 20 slices": Case({"scale": PAIRWISE, "shares": (0.4, 0.2, 0.4), "topics": 20}, 0.3),
    "10 points worse overall, 300 items": Case({}, loss=0.1),
    "10 points worse overall, 1,000 items": Case({"items": 1000}, loss=0.1),
    "30 points worse on failures": Case({}, loss=0.3, where="label"),
    "40 points worse on one slice": Case({}, loss=0.4, where="slice"),
}


def comparisons(case: Case, seed: int) -> Iterator[Compared]:
    rng = np.random.default_rng(seed)
    while True:
        corpus, truth, topic = world(rng, **case.design)
        loss = case.loss * {"all": 1, "label": truth == 1, "slice": topic == 0}[case.where]
        yield compared(corpus, *(answers(rng, corpus, truth, case.slips + more) for more in (0, loss)))


def main(runs: int) -> None:
    """In rounds of 20, with the counts so far after each. The unchanged cases of a run are its five criteria."""
    streams = {name: comparisons(case, seed) for seed, (name, case) in enumerate(CASES.items())}
    alarms: defaultdict[str, list[bool]] = defaultdict(list)
    for run in range(1, runs + 1):
        parts = {name: next(streams[name]) for name, case in CASES.items() if not case.loss}
        for name, some in (
            {name: {"": part} for name, part in parts.items()} | {"unchanged: 5 criteria": parts}
        ).items():
            found = findings(some)
            alarms[name] += [bool(found.worse), bool(found.better)]
        for name in (name for name, case in CASES.items() if case.loss and run % 4 == 0):
            alarms[name].append(bool(findings(next(streams[name])).worse))
        if run % 20 == 0 or run == runs:
            print(*(f"{name}: {sum(said)} of {len(said)}" for name, said in alarms.items()), "", sep="\n", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
