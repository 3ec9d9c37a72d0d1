import json
import random
import re
import sqlite3
from collections import defaultdict
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from harness.audit import check_audit
from harness.sweep.check import SIGNIFICANCE_LEVEL, least_change_seen, p_value
from tests.support.batches import OpenAIBatchServer
from tests.support.projects import command
from tests.support.server import ChatServer, is_preflight
from tests.support.sweeps import JSON_ONLY, config_of, prefers_good, settings_of, swept

ITEMS = 30


def stored(folder, server, **settings):
    swept(folder, server.judge(**settings), ITEMS, conditions=JSON_ONLY)


def check(folder, server, *flags, max_cost=None, **settings):
    config = settings_of(folder, [server.judge(**settings)], ITEMS, conditions=JSON_ONLY, max_cost=max_cost)
    (folder / "judges.yaml").write_text(json.dumps(config))
    done = command("check", folder / "judges.yaml", *flags)
    return done.exit_code, " ".join(done.output.split())


def kept(folder):
    with closing(sqlite3.connect(folder / "runs/audit/calls.sqlite")) as log:
        rows = [log.execute(f"SELECT * FROM {table}").fetchall() for table in ("replies", "preflights")]
    return rows, (folder / "runs/audit/manifest.json").read_bytes()


def simulated(dice, noise, changed, trials=300):
    """A judge whose answers stray at random `noise` of the time, and that has changed a share of its verdicts."""
    usual = np.repeat(dice.integers(5, size=(trials, 1)), 3, axis=1)
    usual[:, 1:] += dice.random((trials, 1)) < changed
    return np.where(dice.random(usual.shape) < noise, dice.integers(5, size=usual.shape), usual % 5)


def alarms(noise, changed, runs=300):
    dice = np.random.default_rng(0)
    return np.mean([p_value(simulated(dice, noise, changed)) <= SIGNIFICANCE_LEVEL for _ in range(runs)])


@pytest.mark.parametrize("noise", [0.01, 0.4])
def test_an_unchanged_judge_seldom_fails(noise):
    assert alarms(noise, 0) <= 0.02


def test_a_steady_judge_that_changed_a_tenth_of_its_verdicts_is_caught():
    assert alarms(0.01, 0.1, 100) >= 0.9


def test_five_changed_trials_are_the_fewest_that_show_a_change():
    assert [p_value(np.array([[0, 1, 1]] * count)) for count in (4, 5)] == pytest.approx([1 / 81, 1 / 243])


def test_a_judge_that_turned_noisier_has_changed_too():
    assert p_value(np.array([[0, 0, 1], [0, 1, 0]] * 10)) <= SIGNIFICANCE_LEVEL


@pytest.mark.parametrize("noise", [0, 0.2])
def test_the_change_that_is_said_to_be_noticed_is(noise):
    least = least_change_seen(simulated(np.random.default_rng(1), noise, 0))
    assert alarms(noise, least, 100) >= 0.8 > alarms(noise, least / 2, 100)


def test_an_unchanged_judge_passes_under_a_new_name_and_nothing_stored_is_touched(tmp_path):
    with ChatServer(prefers_good) as server:
        stored(tmp_path, server)
        before, server.model = kept(tmp_path), "m-2027"
        status, said = check(tmp_path, server, "--trials", 20)
    assert (status, len(server.calls), kept(tmp_path)) == (0, 2 * ITEMS + 40, before)
    assert "shows no change" in said and "name was m, and is now m-2027" in said
    assert "agreement with expert was 100.0%, and still is" in said


def test_a_changed_judge_fails_with_its_loss_of_agreement(tmp_path):
    def worse(messages):
        return 3 if re.search(r"Question 1\d", messages[-1]["content"]) else prefers_good(messages)

    with ChatServer(prefers_good) as server:
        stored(tmp_path, server)
        before, server.function = kept(tmp_path), worse
        status, said = check(tmp_path, server)
    assert (status, kept(tmp_path)) == (1, before)
    assert "On 60 trials, a new answer differs from the stored one 33.3% of the time" in said
    assert "expert was 100.0%, and is now 66.7% (−33.3 points, 95% interval −53." in said


def test_a_server_that_honours_seeds_gives_three_independent_answers(tmp_path):
    # Seeds are hashed from the server's port, which varies by run. So a seed names an answer and does not draw it.
    dice = random.Random(0)
    answers = defaultdict(lambda: dice.randint(1, 5))

    def sample(body):
        if not is_preflight(body):
            server.function = lambda messages: answers[body["seed"]]

    with ChatServer(intercept=sample) as server:
        stored(tmp_path, server, temperature=1, concurrency=1)
        assert [check(tmp_path, server, "--trials", 20, temperature=1, concurrency=1)[0] for _ in range(2)] == [0, 0]
    assert len({body["seed"] for body in server.calls}) == len(server.calls)


def test_it_obeys_max_cost_across_checks_and_is_then_unfinished(tmp_path):
    settings = {"price": {"input": 1000, "output": 0}, "batch": False}
    with OpenAIBatchServer(price=(1000, 0)) as server:
        stored(tmp_path, server, **settings)
        limit = server.bill + 5
        for _ in range(2):
            status, said = check(tmp_path, server, max_cost=limit, **settings)
            assert status == 3 and "not checked in full" in said and "Raise `max_cost`" in said
    assert limit - 3 < server.bill <= limit


def test_under_a_tight_cap_every_call_that_is_bought_is_compared(tmp_path):
    settings = {"price": {"input": 1000, "output": 0}, "batch": False}
    with OpenAIBatchServer(price=(1000, 0)) as server:
        stored(tmp_path, server, **settings)
        limit = server.bill + 6
        status, said = check(tmp_path, server, max_cost=limit, **settings)
    bought = len(server.calls) - 2 * ITEMS
    assert status == 3 and bought >= 20 and f"On {bought / 2:g} trials" in said and server.bill <= limit


def test_a_check_that_could_not_fail_is_refused(tmp_path):
    with ChatServer() as server:
        assert "holds no run" in check(tmp_path, server)[1]
        stored(tmp_path, server)
        for status, said in (check(tmp_path, server, model="other"), check(tmp_path, server, "--trials", 4)):
            assert status == 2 and "a check needs 5" in said
    assert len(server.calls) == 2 * ITEMS


def test_noisy_scores_that_never_repeat_are_checked_by_which_lies_apart(tmp_path):
    dice, shift = random.Random(0), [0]
    (tmp_path / "score.j2").write_text("Give a score.")
    conditions = {"formats": [{"name": "score", "template": "score.j2", "scores": True}]}
    judge = {"function": lambda messages: dice.gauss(shift[0], 1), "version": "1"}
    pd.DataFrame({"item": range(60), "label": [1, 2] * 30, "response": range(60)}).to_csv(tmp_path / "single.csv")
    settings = {"conditions": conditions, "corpus": {"ratings": "single.csv", "scale": {"ordinal": [1, 2]}}}
    swept(tmp_path, judge, **settings)
    for shift[0] in (0, 3):
        (found,) = check_audit(config_of(tmp_path, [judge], **settings), 300)
        assert found.changed == bool(shift[0])
