"""Peak memory of `harness run --wait` through each provider's batch stand-in, which this process serves.

python benchmarks/batch_memory.py [CALLS]
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from client import write_audit

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.batches import AnthropicBatchServer, OpenAIBatchServer

# A child's peak starts at its parent's, and the stand-in holds every call.
LAUNCHER = """import os, subprocess, sys
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(status, used.ru_maxrss, used.ru_utime + used.ru_stime)"""


def measure(kind: type, calls: int) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        kind(lambda turns: len(turns[-1]["content"]) % 5 + 1, polls=1) as server,
    ):
        config = write_audit(Path(folder), server.url, calls // 8, 1, formats=["json"], repeats=4)
        judge = server.judge(price={"input": 1, "output": 4})
        config.write_text(json.dumps(json.loads(config.read_text()) | {"judges": [judge]}))
        command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "harness", "run", config, "--wait"]
        status, peak, seconds = map(float, subprocess.check_output(command).split())
        sent = sum(len(job.lines) for job in server.jobs.values())
        assert (status, sent) == (0, calls), "the run failed, or sent a call twice"
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"{kind.__name__}: {calls:,} calls in {len(server.jobs)} batches, {megabytes:.0f} MiB, {seconds:.0f} s of CPU"
    )


if __name__ == "__main__":
    for kind in (OpenAIBatchServer, AnthropicBatchServer):
        for calls in (1000, int(sys.argv[1]) if sys.argv[1:] else 200_000):
            measure(kind, calls)
