"""Simulated releases or weeks, each with its own failure rate and its own errors by the judge."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special


class Group(NamedTuple):
    failures: float = 0.2
    recall: float = 0.9
    false_alarms: float = 0.05
    size: int = 400


BACKWARD = {"a": Group(0.15, 0.95, 0.1, 1500), "b": Group(0.35, 0.35, 0.01, 1500)}
"""Release b fails more often, in ways that the judge misses, so the judge alone prefers it."""


def groups_of_items(groups, seed=0, shared=False, column="release"):
    """A table like `production.traffic`'s. With `shared`, the groups answer the same prompts, some of them hard."""
    generator = np.random.default_rng(seed)
    hardness, tables = generator.normal(size=max(group.size for group in groups.values())), []
    for place, (name, (failures, recall, false_alarms, size)) in enumerate(groups.items()):
        hard = hardness[:size] if shared else generator.normal(size=size)
        fails = 0.8 * hard + 0.6 * generator.normal(size=size) < special.ndtri(failures)
        flagged = generator.random(size) < np.where(fails, recall, false_alarms)
        numbers = np.arange(size) + place * 100_000
        table = {
            "item": [f"q{number:07}" for number in numbers],
            "prompt": [f"Task {number}" for number in (range(size) if shared else numbers)],
            # `production.rate` reads the label from this.
            "response": [
                f"{-1 - n / 1e7 if failed else 1 + n / 1e7:.7f}" for n, failed in zip(numbers, fails, strict=True)
            ],
            column: name,
            "truth": np.where(fails, "fail", "pass"),
            "verdict": np.where(flagged, "fail", "pass"),
        }
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)


def random_labels(table, sizes, seed=0, column="release"):
    """The true labels of a random `sizes[name]` items of each group."""
    rows = [table[table[column] == name].sample(size, random_state=seed) for name, size in sizes.items()]
    return pd.concat(rows)[["item", "truth"]].rename(columns={"truth": "label"})
