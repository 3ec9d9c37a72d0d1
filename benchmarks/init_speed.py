"""Time for `harness init --from` on 100,000 labels in each shape, beside parsing the same file and no more.

    python benchmarks/init_speed.py [LABELS]

The command runs as a user runs it, so its time includes its imports and the trial of the config that it writes.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

RATERS = 10
PARSE = "import sys, json, pandas; f = sys.argv[1]; pandas.read_csv(f) if f.endswith('csv') else json.load(open(f))"


def contents(size: int) -> Iterator[tuple[str, str]]:
    rng = np.random.default_rng(0)
    labels = rng.integers(1, 6, (size // RATERS, RATERS)).tolist()
    by_rater = {f"r{r}": {f"doc{i}": row[r] for i, row in enumerate(labels)} for r in range(RATERS)}
    yield "by_rater.json", json.dumps(by_rater)
    lists = [{"id": i, "annotations": [{"fluency": label} for label in row]} for i, row in enumerate(labels)]
    yield "lists.json", json.dumps(lists)
    yield "long.csv", pd.DataFrame(by_rater).rename_axis("id").melt(ignore_index=False, var_name="annotator").to_csv()
    ids = pd.Series(range(size)).astype("str")
    human, judge = rng.choice(["pass", "fail"], (2, size))
    sheet = pd.DataFrame({"id": ids, "input": "Question " + ids, "output": "Answer " + ids, "human_label": human})
    yield "sheet.csv", sheet.assign(judge_label=judge).to_csv(index=False)
    replies = [json.dumps({"reason": f"Reason {i}", "verdict": verdict}) for i, verdict in enumerate(judge)]
    yield "replies.csv", sheet.assign(judge_reply=replies).to_csv(index=False)


def timed(*arguments: object) -> tuple[float, float, str]:
    """Wall seconds, CPU seconds, and what it printed."""
    started, cpu = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    printed = subprocess.check_output([sys.executable, *map(str, arguments)], text=True)
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu, printed


def main(size: int) -> None:
    print(f"{'':16}{'init wall s':>12}{'init CPU s':>12}{'parse CPU s':>13}")
    for name, content in contents(size):
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, name)).write_text(content)
            wall, cpu, printed = timed("-m", "harness", "init", folder, "--from", file)
            assert f"ratings by people ({size:,})" in printed, printed
            print(f"{name:16}{wall:>12.1f}{cpu:>12.1f}{timed('-c', PARSE, file)[1]:>13.1f}", flush=True)
    print("Target, for 100,000 labels: 10 s or less.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
