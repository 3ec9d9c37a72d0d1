"""`harness run` on SummEval's four criteria, beside a run on one: CPU time and peak memory.

Usage: .venv/bin/python -m benchmarks.criteria [RUNS]

Of each, the run with the least CPU time counts. SummEval comes from HARNESS_DATA.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.whole_run import DATA, measure_checkout, write_inputs

CRITERIA = ["coherence", "consistency", "fluency", "relevance"]


def summeval(criteria: list[str], folder: Path) -> dict:
    corpus = {"name": "summeval", "path": str(DATA / "summeval/model_annotations.aligned.paired.jsonl.gz")}
    scores = {"backend": "recorded", "path": str(DATA / "summeval/judge_scores.csv")}
    asked = {"criteria": criteria} if criteria[1:] else {"corpus": corpus | {"aspect": criteria[0]}}
    return {"corpus": corpus, "judges": [{"name": name, **scores} for name in ("gpt-4o", "llama-31")]} | asked


def main(runs: int) -> None:
    with tempfile.TemporaryDirectory() as root:
        cases = [write_inputs(partial(summeval, CRITERIA[:size]), Path(root, str(size))) for size in (1, 4)]
        turns = [[measure_checkout(case, Path(f"{case}-{turn}")) for case in cases] for turn in range(runs)]
    one, four = map(min, zip(*turns, strict=True))
    print(f"One criterion: {one}\nFour criteria: {four}")
    print(f"That is {four.cpu / one.cpu:.2f} times the CPU time (target: 2.5 times, and 1 GB).")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
