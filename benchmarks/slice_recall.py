"""How often does the first screen name a slice on which the judge does badly, with and without one planted?

python -m benchmarks.slice_recall [AUDITS]
"""

import sys

import numpy as np

from tests.support.reports import results_of
from tests.support.trusted import rated, slipped
from tests.support.verdict_cases import FAILURE, screen, with_columns

ITEMS = 400
KINDS = {"poor_slice", "slice_recall"}
WORLDS = {
    # Failure rates in the slice and elsewhere, the judge's recalls likewise, and the rater's rate of slips.
    "the same recall everywhere": ((0.25, 0.25), (0.7, 0.7), 0),
    "the same recall, more failures in the slice": ((0.5, 0.15), (0.7, 0.7), 0),
    "the same recall, few failures in the slice, a careless rater": ((0.07, 0.4), (0.95, 0.95), 0.05),
    "35% caught in the slice, and 95% elsewhere": ((0.22, 0.22), (0.35, 0.95), 0),
    "60% caught in the slice, and 95% elsewhere": ((0.22, 0.22), (0.6, 0.95), 0),
}


def named(seed: int, failure_rates: tuple[float, float], recalls: tuple[float, float], slips: float) -> set[str]:
    """Simulate one audit, and return the kinds of claim about a slice that reach its first screen."""
    rng = np.random.default_rng(seed)
    topic = rng.integers(3, size=ITEMS)
    truth = (rng.random(ITEMS) < np.where(topic == 0, *failure_rates)).astype(int)
    judge = (rng.random(ITEMS) < np.where(truth, np.where(topic == 0, *recalls), 0.04)).astype(int)
    corpus, verdicts = rated(slipped(rng, truth, slips), j=judge)
    corpus = with_columns(corpus, topic=np.array(["billing", "returns", "login"])[topic])
    return {claim.kind.name for claim in screen(results_of(corpus, verdicts, **FAILURE)).findings} & KINDS


if __name__ == "__main__":
    audits = int(sys.argv[1]) if sys.argv[1:] else 100
    for name, world in WORLDS.items():
        found = [named(seed, *world) for seed in range(audits)]
        poor = sum("poor_slice" in kinds for kinds in found)
        print(f"{name}: named in {sum(map(bool, found))} of {audits}, and called poor in {poor}")
