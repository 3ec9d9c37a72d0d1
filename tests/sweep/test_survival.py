"""The whole command, against a bad server and a worse client."""

import json
import random
import signal
import subprocess
import sys
import threading

from harness.audit import run_audit
from harness.config.loading import read_config
from tests.support.server import HANG, RESET, ChatServer, Response, error
from tests.support.sweeps import settings_of

ITEMS, CALLS, IN_FLIGHT = 30, 180, 16
FAULTS = [
    error(429, "Slow down", {"retry-after-ms": "20"}),
    error(503, "Overloaded"),
    RESET,
    HANG,
    Response(200, '{"choices": [{"message": {"cont'),
    error(200, "The provider went away", code=502),
]


def by_prompt(messages):
    weights = random.Random(messages[-1]["content"]).sample(range(1, 20), 5)
    return {code: weight / 100 for code, weight in enumerate(weights, 1)}


def write_config(folder, server):
    judge = server.judge(concurrency=IN_FLIGHT, timeout=1, retries=12)
    settings = settings_of(folder, [judge], ITEMS)
    (folder / "judges.yaml").write_text(json.dumps(settings))
    return folder / "judges.yaml"


def test_a_fifth_of_faults_and_two_kills_give_exactly_the_results_of_a_clean_run(tmp_path):
    with ChatServer(by_prompt) as server:
        clean = run_audit(read_config(write_config(tmp_path / "clean", server)))

    dice, injected, answered, counting = random.Random(0), [], [], threading.Lock()

    def inject(body):
        if dice.random() < 0.2:
            injected.append(FAULTS[len(injected) % len(FAULTS)])
            return injected[-1]
        return None

    def answer(messages):
        with counting:
            answered.append(messages)
            if len(answered) in (50, 120):
                client.kill()
        return by_prompt(messages)

    with ChatServer(answer, intercept=inject) as server:
        config = write_config(tmp_path / "faulty", server)
        for _ in range(2):
            with subprocess.Popen(
                [sys.executable, "-m", "harness", "run", config], stderr=subprocess.DEVNULL
            ) as client:
                assert client.wait() == -signal.SIGKILL
        faulty = run_audit(read_config(config))

    assert len(injected) > 30
    assert faulty.status == clean.status == 0
    assert (faulty.folder / "results.csv").read_bytes() == (clean.folder / "results.csv").read_bytes()
    assert CALLS <= len(answered) <= CALLS + 2 * IN_FLIGHT
