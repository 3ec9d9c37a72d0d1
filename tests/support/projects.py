"""A small project on disk, and the command line run on it."""

import json
import re

import pandas as pd
from typer.testing import CliRunner

from harness.analyses.rows import KEY
from harness.cli import app


def ratings_table(items=24):
    """The experts prefer the response that is "right"; the crowd prefers the long one, which is B on even items."""
    rows = []
    for item in range(items):
        right, long = "A" if item % 3 else "B", "A" if item % 2 else "B"
        texts = {
            f"response_{side.lower()}": ("right" if side == right else "wrong") + " and long" * (side == long)
            for side in "AB"
        }
        for pool, label in (("crowd", long), ("expert", right)):
            for rater in range(2):
                rating = {"pool": pool, "rater": f"{pool}{(item + rater) % 5}", "label": label}
                rows.append({"item": f"i{item:02}", **rating, "prompt": f"Question {item}?", **texts})
    return pd.DataFrame(rows)


def prefers_right(messages):
    """A judge of the default prompt, with no position bias."""
    return 1 if re.search(r"\[Response A\]\s*right", messages[-1]["content"]) else 5


def write_project(folder, table=None, **config):
    """JSON is YAML, so the config is written as that."""
    folder.mkdir(exist_ok=True)
    (ratings_table() if table is None else table).to_csv(folder / "ratings.csv", index=False)
    config = {"name": "t", "corpus": {"ratings": "ratings.csv"}, "bootstrap": {"replicates": 200}, **config}
    (folder / "judges.yaml").write_text(json.dumps(config))
    return folder / "judges.yaml"


def command(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def read_results(file):
    text = [*KEY, "note"]
    table = pd.read_csv(file, keep_default_na=False, na_values=[""], dtype=dict.fromkeys(text, "str"))
    return table.fillna(dict.fromkeys(text, ""))
