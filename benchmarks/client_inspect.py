"""The baseline of `client.py cpu`: inspect-ai makes the same calls, with its logging off. It prints its CPU
seconds a call, and runs in an environment that has inspect-ai and openai.

    python benchmarks/client_inspect.py URL PROMPTS.json IN_FLIGHT
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ResponseSchema, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate

url, given, in_flight = sys.argv[1], json.loads(Path(sys.argv[2]).read_text()), int(sys.argv[3])


def cpu_seconds(prompts: list[str]) -> float:
    task = inspect_ai.Task([Sample(prompt, target="1") for prompt in prompts], solver=generate(), scorer=includes())
    with tempfile.TemporaryDirectory() as logs:
        started = time.process_time()
        (log,) = inspect_ai.eval(
            task,
            model=get_model("openai-api/loopback/m", base_url=url, api_key="none", memoize=False),
            response_schema=ResponseSchema(name="verdict", json_schema=given["schema"], strict=True),
            max_connections=in_flight,
            max_samples=in_flight,
            display="none",
            log_dir=logs,
            log_samples=False,
            log_realtime=False,
        )
    assert log.status == "success", log.error
    return time.process_time() - started


cpu_seconds(given["prompts"][:5])  # Its imports are lazy, and must not count.
print(cpu_seconds(given["prompts"]) / len(given["prompts"]))
