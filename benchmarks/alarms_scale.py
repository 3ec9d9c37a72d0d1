"""`harness run` on a year of weekly files, report included, beside the same files without `by`.

Usage: .venv/bin/python benchmarks/alarms_scale.py [--items N] [--keep FOLDER]
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from benchmarks.whole_run import measure_checkout, write_inputs
from tests.support.production import labels_of
from tests.support.weeks import Weeks


def weekly_files(items: int, by: str | None, folder: Path) -> dict:
    """52 weeks with 30 labels each. The judge's recall falls in week 41."""
    world = Weeks(items=items).changed(40, recall=0.3)
    for name in ("weeks", "labels"):
        (folder / name).mkdir()
    for week, rows in world.table(world.draw(np.random.default_rng(0))).groupby("week"):
        rows[["item", "prompt", "response", "verdict"]].to_csv(folder / f"weeks/{week}.csv", index=False)
        labels_of(rows[rows["chance"] > 0]).to_csv(folder / f"labels/{week}.csv", index=False)
    return {
        "corpus": {"scale": {"nominal": ["pass", "fail"]}, "items": "weeks/*.csv", "ratings": "labels/*.csv"},
        "by": by,
        "sample": {"from": "all"},
        "primary": {"failure": "fail"},
        "judges": [{"name": "judge", "backend": "recorded", "path": "weeks/*.csv", "columns": {"label": "verdict"}}],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=5000, help="judged items a week")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder for the inputs and the runs")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for name, by in {"by-week": "file", "without-by": None}.items():
            folder = (given.keep or Path(temporary)) / name
            inputs = write_inputs(partial(weekly_files, given.items, by), folder / "inputs")
            print(f"{name}: {measure_checkout(inputs, folder / 'run')}", flush=True)
    print("The target, by week, is 30 s and 1.5 GB.")


if __name__ == "__main__":
    main()
