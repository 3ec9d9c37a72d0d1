"""The share of prompt tokens that a real llama-server takes from its cache, on MT-Bench prompts in three formats,
beside one item's calls sent a format at a time. Run scripts/setup-llama first.

    python benchmarks/prompt_cache.py [ITEMS]

MT-Bench is read from the folder that HARNESS_DATA names, or else downloaded.
"""

import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.mt_bench import on_mt_bench
from harness.sweep.schedule import Schedule
from tests.support.engines import llama_server

THREADS = os.environ.get("OMP_NUM_THREADS") or os.cpu_count()


def measure(folder: Path, items: int, by_format: bool) -> str:
    # The server's spare cache in RAM would hold all of so small a sample, as it could not a real one.
    with llama_server(folder / "log", "--cache-ram", 0, context=8192, threads=THREADS) as url:
        settings = {"name": "j", "backend": "llama.cpp", "base_url": url, "model": "m", "concurrency": 1}
        design, replies = on_mt_bench(settings, sample={"items": items}), []
        with closing(design.judges["j"]) as judge:
            found = judge.preflight(Schedule(design, "", judge.declared()).examples())
            trials = list(Schedule(design, "", found))
            if by_format:
                trials.sort(key=lambda trial: trial.condition)
            judge.answer((trial.call for trial in trials), lambda call, reply: replies.append(reply))
    cached, prompt = sum(reply.cached_tokens for reply in replies), sum(reply.prompt_tokens for reply in replies)
    speed = prompt / sum(reply.seconds for reply in replies)
    return f"{cached / prompt:.1%} of {prompt:,} prompt tokens cached; {speed:,.0f} prompt tokens a second"


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 4
    with tempfile.TemporaryDirectory() as scratch:
        print("an item at a time (ours)  ", measure(Path(scratch), count, by_format=False), flush=True)
        print("a format at a time        ", measure(Path(scratch), 1, by_format=True))
