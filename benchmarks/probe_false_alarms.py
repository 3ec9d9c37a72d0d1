"""How often does a probe report a bias in a noisy judge that has none?

Usage: .venv/bin/python benchmarks/probe_false_alarms.py [JUDGES]
"""

import sys

from harness.trials.probes import PROBES
from tests.support.probing import false_alarms, graded_corpus, run


def main(judges: int) -> None:
    fair = run(lambda seen: seen.fair, graded_corpus(150), sample={"items": 120}, probes=list(PROBES), repeats=2)
    rows = false_alarms(fair, judges, seed=0)
    plain = rows[~rows["condition"].str.contains(":")]
    print("Judges with p < 0.05, before any adjustment:")
    print((plain["p"] < 0.05).groupby([plain["condition"], plain["metric"]], sort=False).mean().unstack().round(3))
    print("\nJudges with any finding, after Holm's adjustment over all probes and versions:")
    print((rows["p_adjusted"] < 0.05).groupby([rows["metric"], rows["judge"]]).any().groupby("metric").mean().round(3))
    print(f"\nOver {judges} judges, two standard errors of a 5% rate are {2 * (0.05 * 0.95 / judges) ** 0.5:.3f}.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
