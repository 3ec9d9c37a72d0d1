"""A whole run on many judged items with 500 labels, beside the same run on the labelled items alone.

Usage: .venv/bin/python benchmarks/corrected_scale.py [ITEMS]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from tests.support.production import SCALES, labels_of, traffic

LABELS, FILLER = 500, " and some more words of simulated text" * 8


def write_files(folder: Path, kind: str, size: int) -> None:
    table = traffic(kind, size)
    texts = table.filter(regex="prompt|response") + FILLER
    table.assign(**texts).drop(columns=["truth", "verdict"]).to_json(
        folder / "items.jsonl", orient="records", lines=True
    )
    labels_of(table.sample(LABELS, random_state=0), rater=np.arange(LABELS) % 5).to_csv(
        folder / "labels.csv", index=False
    )
    verdicts = table[["item", "verdict"]].rename(columns={"verdict": "label"}).assign(order="ab")
    if kind == "pairwise":
        verdicts = pd.concat(
            [verdicts, verdicts.assign(order="ba", label=verdicts["label"].replace({"A": "B", "B": "A"}))]
        )
    verdicts.to_csv(folder / "verdicts.csv", index=False)


def run(folder: Path, kind: str, source: str) -> str:
    config = {
        "name": source,
        "corpus": {"scale": SCALES[kind], "items": "items.jsonl", "ratings": "labels.csv"},
        "sample": {"from": source},
        "judges": [{"name": "judge", "backend": "recorded", "path": "verdicts.csv"}],
    }
    (folder / "judges.yaml").write_text(json.dumps(config))
    started = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", "harness", "run", folder / "judges.yaml"], stdout=subprocess.DEVNULL
    )
    _, status, used = os.wait4(child.pid, 0)
    if status:
        sys.exit("The run failed.")
    seconds = f"{time.perf_counter() - started:.1f} s, {used.ru_utime + used.ru_stime:.1f} s of CPU"
    return f"{seconds}, {used.ru_maxrss / 1e3:,.0f} MB"


def main(size: int) -> None:
    for kind in SCALES:
        with tempfile.TemporaryDirectory() as name:
            # In a process of its own, since a child's peak memory starts at its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_files, Path(name), kind, size).result()
            megabytes = (Path(name) / "items.jsonl").stat().st_size / 1e6
            print(f"{kind}, {size:,} items in {megabytes:.0f} MB")
            print(f"  from: all   {run(Path(name), kind, 'all')}")
            print(f"  rated only  {run(Path(name), kind, 'any')}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)
