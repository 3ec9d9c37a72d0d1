import itertools
import time
from types import SimpleNamespace

import pytest

from harness import progress
from tests.support.server import ChatServer, error
from tests.support.sweeps import swept


@pytest.fixture(autouse=True)
def plain_output(monkeypatch):
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)


def test_a_log_gets_a_line_a_minute_with_the_rate_and_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=itertools.count(0, 30).__next__))
    with progress.progress_bar("[red]j\x1b", 5, "calls") as advance:
        for _ in range(5):
            advance()
    assert capsys.readouterr().err.splitlines() == [
        "[red]j\ufffd: 2 of 5 calls, 2.0 calls/min, 0:01:30 left",
        "[red]j\ufffd: 4 of 5 calls, 2.0 calls/min, 0:00:30 left",
        "[red]j\ufffd: 5 of 5 calls, 2.0 calls/min, done in 0:02:30",
    ]


def test_a_terminal_gets_a_bar_and_its_cursor_back_after_ctrl_c(monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    with pytest.raises(KeyboardInterrupt), progress.progress_bar("[red]j", 5, "calls") as advance:
        advance()
        raise KeyboardInterrupt
    shown = capsys.readouterr().err
    assert "[red]j" in shown and "1/5" in shown and shown.endswith("\x1b[?25h")


def test_a_judge_that_stops_and_a_format_that_is_not_run_are_told_before_the_sweep_goes_on(tmp_path, capsys):
    with ChatServer(intercept=lambda body: error(401, "Bad key")) as first, ChatServer(honours={"schema"}) as second:
        swept(tmp_path, [first.judge("first"), second.judge("second")], items=1)
    told = capsys.readouterr().err
    assert told.index("Bad key") < told.index("second: prefill is not run") < told.index("second: 4 of 4 calls")


@pytest.mark.parametrize("terminal", [False, True])
def test_a_step_shows_how_far_it_is_only_once_it_has_taken_a_while(terminal, monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(terminal)))
    with progress.working("Quick"):
        pass
    assert capsys.readouterr().err == ""
    for name in ("SECONDS_BEFORE_SHOWN", "SECONDS_BEFORE_LOGGED"):
        monkeypatch.setattr(progress, name, 0.01)
    shown = ""
    with progress.working("Slow") as tell:
        tell("step 2 of 3")
        for _ in range(2000):
            if "Slow: step 2 of 3 (0:00:" in (shown := shown + capsys.readouterr().err):
                break
            time.sleep(0.01)
    assert "Slow: step 2 of 3 (0:00:" in shown
