import _thread
import asyncio
import re
import threading
import time

import pytest

from harness.errors import UnfinishedError
from harness.judges.http.rate_limits import ConcurrencyLimit
from harness.sweep.design import design_run
from harness.trials.exchange import Call, ChatMessage, Request
from tests.support.server import HANG, ChatServer, error, prompt_tokens, refusing_origin
from tests.support.sweeps import JSON_ONLY, config_of, swept

REQUEST = Request((ChatMessage("user", "Which?"),), tuple("12345"))


def item_of(body):
    return re.search(r"Question (\d+)", body["messages"][0]["content"])[1]


@pytest.fixture
def ready(tmp_path):
    """Makes a judge that is past preflight."""
    made = []

    def make(server, **settings):
        made.append(design_run(config_of(tmp_path, [server.judge(**settings)])).judges["served"])
        made[-1].preflight([REQUEST])
        return made[-1]

    yield make
    for judge in made:
        judge.close()


def calls(count):
    return (Call(f"{number:08x}", number, REQUEST) for number in range(count))


def test_the_whole_concurrency_is_used_even_with_few_items_and_never_passed(tmp_path):
    together = threading.Barrier(6, timeout=120)
    with ChatServer(lambda messages: together.wait() * 0 + 1) as server:
        assert swept(tmp_path, server.judge(concurrency=6, retries=0), items=2).causes == {"": 12}
    assert server.most_in_flight == 6


def test_calls_are_taken_lazily(ready):
    source, ahead = calls(40), []
    taken = []
    with ChatServer() as server:
        watched = (taken.append(call) or call for call in source)
        ready(server, concurrency=2).answer(watched, lambda call, reply: ahead.append(len(taken) - len(ahead)))
    assert len(ahead) == 40
    assert max(ahead) <= 3


def test_it_works_inside_a_running_event_loop(tmp_path):
    async def notebook():
        return swept(tmp_path, server.judge(), conditions=JSON_ONLY)

    with ChatServer() as server:
        assert asyncio.run(notebook()).causes == {"": 4}


def test_ctrl_c_does_not_wait_for_the_calls_in_flight(ready, ctrl_c):
    def hang(messages):
        _thread.interrupt_main()
        return HANG

    with ChatServer(hang) as server:
        judge, started = ready(server, concurrency=1), time.monotonic()
        with pytest.raises(KeyboardInterrupt):
            judge.answer(calls(5), lambda call, reply: None)
        assert time.monotonic() - started < 10
    assert len(server.calls) == 1


def test_a_full_disk_passes_through_and_ends_the_sending(ready):
    def deliver(call, reply):
        raise UnfinishedError("disk full")

    with ChatServer() as server, pytest.raises(UnfinishedError, match="disk full"):
        ready(server, concurrency=2).answer(calls(100), deliver)
    assert len(server.calls) <= 2


def test_an_item_stays_on_one_replica_and_all_replicas_get_work(tmp_path):
    with ChatServer() as one, ChatServer() as two:
        swept(tmp_path, one.judge(base_url=[one.url, two.url], concurrency=4), items=10)
    here, there = ({item_of(body) for body in server.calls} for server in (one, two))
    assert here and there and not here & there
    assert len(one.calls) + len(two.calls) == 60


@pytest.mark.parametrize("death", ["closes", "fails"])
def test_a_dead_replicas_work_moves_to_the_others(tmp_path, death):
    def die(body):
        if len(two.calls) == 3 and death == "closes":
            two.close()
        return len(two.calls) >= 3 and error(503, "Down")

    with ChatServer() as one, ChatServer(intercept=die) as two:
        run = swept(tmp_path, one.judge(base_url=[one.url, two.url], concurrency=2), items=10)
    assert (run.judge.stopped, run.causes) == ("", {"": 60})


def test_a_replica_that_is_dead_from_the_start_is_left_out_with_a_warning(tmp_path):
    with ChatServer() as live, refusing_origin() as dead:
        run = swept(tmp_path, live.judge(base_url=[f"{dead}/v1", live.url]))
    assert run.causes == {"": 12}
    assert f"{dead} was left out" in run.snapshot.manifest.warnings[-1]


def test_429s_bring_the_concurrency_down(ready):
    refused = []

    def two_at_a_time(messages):
        if server.in_flight > 2:
            refused.append(1)
            return error(429, "Busy")
        time.sleep(0.01)
        return 1

    with ChatServer(two_at_a_time) as server:
        ready(server, concurrency=32).answer(calls(64), lambda call, reply: None)
    assert len(server.calls) - len(refused) == 64
    assert len(refused) < 100


def test_the_window_halves_once_for_calls_that_went_out_together_and_grows_back():
    async def admitted(window):
        tasks = [asyncio.create_task(window.enter()) for _ in range(8)]
        await asyncio.sleep(0)
        count = sum(task.done() for task in tasks)
        for _ in tasks:
            window.leave()
        await asyncio.gather(*tasks)
        return count

    async def scenario():
        window, sent_at = ConcurrencyLimit(8), time.monotonic()
        for _ in range(8):
            window.narrow(sent_at, 0)
        narrowed = await admitted(window)
        for _ in range(100):
            window.widen()
        return narrowed, await admitted(window)

    assert asyncio.run(scenario()) == (4, 8)


@pytest.mark.parametrize("limit", ["requests_per_minute", "tokens_per_minute"])
def test_a_limit_a_minute_spaces_the_calls(ready, limit):
    tokens = prompt_tokens({"messages": [{"content": "Which?"}]}) + 1
    with ChatServer() as server:
        judge = ready(server, **{limit: 1800 * (tokens if limit.startswith("tokens") else 1)})
        started = time.monotonic()
        judge.answer(calls(10), lambda call, reply: None)
    assert time.monotonic() - started >= 9 / 30


def test_repeats_above_temperature_zero_each_have_their_own_seed(tmp_path):
    with ChatServer() as server:
        swept(tmp_path, server.judge(temperature=0.8), items=1, conditions=JSON_ONLY | {"repeats": 3})
    assert len({body["seed"] for body in server.calls}) == 6


def test_on_azure_the_output_token_limit_counts_against_the_rate_limit_even_if_unused(ready):
    with ChatServer() as server:
        url = f"{server.origin}/openai/deployments/m"
        judge = ready(server, base_url=url, max_tokens=5000, tokens_per_minute=60 * 5000 * 20)
        started = time.monotonic()
        judge.answer(calls(10), lambda call, reply: None)
    assert time.monotonic() - started >= 9 / 20
