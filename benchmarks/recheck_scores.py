"""The coverage of each model's or group's corrected score after a re-check, and that of their differences.

    python -m benchmarks.recheck_scores [--runs 100] [--only WORD]

The worlds are those of `recheck_metrics`, with 300 of 1,200 items labelled. All the errors that rater and judge share
lie in one model. A cell gives the bias, the coverage and the interval's mean width.
"""

import argparse
from collections import defaultdict
from unittest import mock

import numpy as np

from benchmarks.recheck_metrics import LABELS, MODELS, WORLDS, Simulated, World, rechecked, simulated, study_of
from harness.analyses import results
from harness.analyses.correction import corrected
from harness.analyses.rows import Row

ITEMS, POPULATION, FOOLING = 1200, 400_000, "birch"
SCENARIOS = {
    f"{name}, {models} {'groups' if by else 'models'}": (WORLDS[name]._replace(models=models), by)
    for name, by in (("Pass or fail", None), ("Pass or fail", "release"), ("Pairs", None), ("Ratings", None))
    for models in (4, 8)
}
COLUMNS = ("The model with the errors", "Its differences", "The other models", "Their differences")


def true_scores(world: World) -> dict[str, float]:
    """Each model's share of failures, mean rating or win rate."""
    data, credit = simulated(world, POPULATION, 10**6), world.scale.credit
    earned = data.truth if credit is None else credit[data.truth]
    sides = {"model_a": earned, "model_b": 1 - earned} if world.scale.paired else {"model": earned}
    return {
        name: float(np.concatenate([own[data.items[side] == name] for side, own in sides.items()]).mean())
        for name in MODELS[: world.models].tolist()
    }


def corrected_rows(world: World, data: Simulated, seed: int, by: str | None = None) -> list[Row]:
    """The corrected figures of the models or groups, and their differences."""
    data = data._replace(first=data.first[:, :LABELS])
    if by:
        data = data._replace(items=data.items.rename(columns={"model": by}))
    settings = {"sample": {"from": "all"}, "by": by}
    study = study_of(rechecked(world, data, seed, **settings), data, **settings)
    with mock.patch.object(results, "ANALYSES", [corrected]):
        rows = results.analyse_study(study).rows
    return [row for row in rows if row.interval and not row.variant and row.subject != "pass" and names_of(row)]


def names_of(row: Row) -> tuple[str, ...]:
    name = row.slice[0][1] if row.slice else row.subject
    return tuple(row.sides or ([name] if name in MODELS.tolist() else []))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--only", default="", help="Only the worlds whose name holds this.")
    options = parser.parse_args()
    print(f"| World | {' | '.join(COLUMNS)} |\n" + "|---" * 5 + "|")
    for name, (world, by) in SCENARIOS.items():
        if options.only not in name:
            continue
        truths, found = true_scores(world), defaultdict(list)
        for seed in range(options.runs):
            for row in corrected_rows(world, simulated(world, ITEMS, seed), seed, by):
                *first, last = names = names_of(row)
                truth = truths[last] - sum(truths[one] for one in first)
                error = (row.estimate - truth) * (-1 if FOOLING in first else 1)
                column = COLUMNS[len(first) + (0 if FOOLING in names else 2)]
                found[column].append((error, row.low <= truth <= row.high, row.high - row.low))
        cells = ("{:+.3f}, {:.1%}, {:.2f}".format(*np.mean(found[column], axis=0)) for column in COLUMNS)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
