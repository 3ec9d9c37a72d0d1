"""Whether the recall is flattered once the graded periods have moved past a judge's recovery or improvement.

The labels that date the move are also those on which the judge is then measured.

Usage: .venv/bin/python benchmarks/repaired_judge.py [--runs N]
"""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.support.weeks import Weeks

RECALL = 0.85
CHANGE = 8


def worlds(since: int, labels: int) -> dict[str, Weeks]:
    usual = Weeks(CHANGE + since, items=400, labels=labels, recall=RECALL)
    return {
        "Improved from 35%": usual.changed(0, CHANGE, recall=0.35),
        "Improved from 60%": usual.changed(0, CHANGE, recall=0.6),
        "Recovered from 35%": usual.changed(CHANGE - 4, CHANGE, recall=0.35),
    }


def errors_after_a_move(world: Weeks, runs: int) -> list[float]:
    """For each run in which the graded periods move, the recall on their labels minus the true one."""
    generator, errors = np.random.default_rng(2026), []
    for _ in range(runs):
        drawn = world.draw(generator)
        if first := world.monitor(drawn).judge_baseline:
            errors.append(
                drawn.verdict[(drawn.week >= first) & (drawn.chance > 0) & (drawn.truth == 1)].mean() - RECALL
            )
    return errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    runs = parser.parse_args().runs
    print("| Judge | Labels a week | Weeks since | Runs that moved | Mean error, points |")
    for labels in (30, 60):
        for since in (4, 6, 10):
            for name, world in worlds(since, labels).items():
                errors = errors_after_a_move(world, runs)
                mean = f"{100 * np.mean(errors):+.1f}" if errors else ""
                print(f"| {name} | {labels} | {since} | {len(errors)} of {runs} | {mean} |", flush=True)


if __name__ == "__main__":
    main()
