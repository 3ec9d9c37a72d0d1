import os
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from harness import interrupts
from harness.interrupts import deferred_interrupt
from tests.support.projects import ratings_table, write_project
from tests.support.server import ChatServer
from tests.support.sweeps import JSON_ONLY, swept

pytestmark = pytest.mark.usefixtures("ctrl_c")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_command_waits_for_the_calls_in_flight_and_buys_none_again(tmp_path, number):
    all_in_flight, released = threading.Event(), threading.Event()

    def answer(messages):
        if server.in_flight == 4:
            all_in_flight.set()
        released.wait(60)
        return 1

    with ChatServer(answer) as server:
        file = write_project(tmp_path, ratings_table(8), judges=[server.judge(concurrency=4)], conditions=JSON_ONLY)
        command = [sys.executable, "-m", "harness", "run", file]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            reached = all_in_flight.wait(120)
            process.send_signal(number)
            waits = any("Waiting for the calls in flight" in line for line in process.stderr)
            released.set()
            said = process.stderr.read()
        assert (reached, waits, process.returncode, len(server.calls)) == (True, True, 3, 4) and "Stopped." in said
        assert " 12 calls to make" in subprocess.run([*command, "--dry-run"], capture_output=True, text=True).stdout


def test_a_function_finishes_the_call_that_it_is_making(tmp_path):
    asked = []

    def answer(messages):
        asked.append(messages)
        if len(asked) == 2:
            os.kill(os.getpid(), signal.SIGINT)
        return "1"

    with pytest.raises(KeyboardInterrupt):
        swept(tmp_path, {"function": answer, "version": "1"}, conditions=JSON_ONLY)
    assert len(asked) == 2
    assert swept(tmp_path, {"function": answer, "version": "1"}, conditions=JSON_ONLY).causes == {"": 4}
    assert len(asked) == 4


@pytest.mark.parametrize(("pause", "finished"), [(0.05, True), (0.15, False)])
def test_a_second_signal_stops_at_once_unless_it_came_with_the_first(monkeypatch, pause, finished):
    monkeypatch.setattr(interrupts, "time", SimpleNamespace(monotonic=iter([0, pause]).__next__))
    steps = []
    with pytest.raises(KeyboardInterrupt), deferred_interrupt(lambda: steps.append("halted")):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
        steps.append("finished")
    assert steps == (["halted", "finished"] if finished else ["halted"])
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
