import random
import re
from contextlib import closing

import pytest

from harness.config.judge import Price
from harness.errors import InputError
from harness.store.calls import CallLog
from harness.sweep.cost_cap import Budget
from harness.sweep.costs import amount
from harness.sweep.design import design_run
from tests.support.server import RESET, ChatServer, Response, error, is_preflight, prompt_tokens
from tests.support.sweeps import JSON_ONLY, config_of, swept

PRICE = {"input": 1000, "output": 4000}


class Billing(ChatServer):
    """Charges for every reply up to its limit, and keeps the bill."""

    bill = 0

    def respond(self, body):
        response = super().respond(body)
        response.body["usage"]["completion_tokens"] = body["max_tokens"]
        with self._lock:
            self.bill += (prompt_tokens(body) * PRICE["input"] + body["max_tokens"] * PRICE["output"]) / 1e6
        return response


def test_cached_tokens_have_their_own_price():
    assert Price(input=2, output=10, cached_input=0.5).cost(3e6, 1e6, 1e5) == pytest.approx(5.5)
    assert Price(input=2, output=10).cost(3e6, 1e6, 1e5) == pytest.approx(7)


def test_a_small_cost_keeps_two_digits():
    assert list(map(amount, (0, 4e-8, 0.000529, 0.05, 0.5, 1234.5))) == [
        "0.00",
        "0.000000040",
        "0.00053",
        "0.050",
        "0.50",
        "1,234.50",
    ]


def test_max_cost_is_never_passed_and_raising_it_resumes(tmp_path):
    with Billing() as server:
        judge = server.judge(price=PRICE, concurrency=32)
        for _ in range(2):
            stopped = swept(tmp_path, judge, items=10, max_cost=5).judge.stopped
            next_call = float(re.search(r"the next could cost ([\d.]+), .* Raise `max_cost`", stopped)[1])
            assert 3 < 5 - next_call < server.bill + 0.005 and server.bill <= 5
        run = swept(tmp_path, judge, items=10, max_cost=50)
    assert (run.judge.stopped, run.causes, len(server.calls)) == ("", {"": 60}, 60)


def test_max_cost_covers_all_judges_and_those_that_the_config_no_longer_lists(tmp_path):
    with Billing() as server:
        swept(tmp_path, server.judge(price=PRICE, model="earlier"), items=3, max_cost=6)
        judges = [server.judge(name, price=PRICE, model=name) for name in ("one", "two")]
        run = swept(tmp_path, judges, items=3, max_cost=6)
    assert all(judge.stopped for judge in run.snapshot.manifest.judges)
    assert 5 < server.bill <= 6


def test_a_limit_of_zero_sends_not_even_a_capability_check_but_lets_a_free_judge_run(tmp_path):
    with Billing() as paid, ChatServer() as free:
        judges = [paid.judge(price=PRICE), free.judge("free", backend="llama.cpp")]
        run = swept(tmp_path, judges, max_cost=0, conditions=JSON_ONLY)
    assert "max_cost" in run.judge.stopped
    assert (paid.bill, len(free.calls)) == (0, 4)


def test_max_cost_with_a_hosted_judge_that_has_no_price_is_refused(tmp_path):
    judge = {"name": "j", "backend": "anthropic", "model": "m", "base_url": "http://127.0.0.1:1"}
    with pytest.raises(InputError, match="no `price`"):
        design_run(config_of(tmp_path, [judge], max_cost=5))


def test_max_cost_with_a_server_that_reports_no_usage_stops(tmp_path):
    uncounted = Response(200, {"choices": [{"message": {"content": "Cairo"}}]})
    with ChatServer(intercept=lambda body: uncounted) as server:
        run = swept(tmp_path, server.judge(price=PRICE), max_cost=5)
    assert "does not say how many tokens" in run.judge.stopped
    assert not server.calls


class Faulty(Billing):
    """It bills a call, and then half the time spoils its answer."""

    def __init__(self, spoil):
        self.spoil, self.dice = spoil, random.Random(0)
        super().__init__()

    def respond(self, body):
        response = super().respond(body)
        return self.spoil(response.body) if not is_preflight(body) and self.dice.random() < 0.5 else response


SPOILT = {
    "failed": lambda body: Response(200, body | {"choices": [{"finish_reason": "error"}]}),
    "failed under 500": lambda body: Response(500, {"error": "Oops", "usage": body["usage"]}),
    "filtered": lambda body: Response(200, {"error": {"code": "content_filter"}, "usage": body["usage"]}),
    "no usage": lambda body: Response(200, body | {"usage": None}),
    "half the usage": lambda body: Response(200, body | {"usage": {"prompt_tokens": body["usage"]["prompt_tokens"]}}),
    "zeros": lambda body: Response(200, body | {"usage": {"prompt_tokens": 0, "completion_tokens": 0}}),
    "reset": lambda body: RESET,
    "gateway": lambda body: error(504, "Timed out"),
}


@pytest.mark.parametrize("fault", SPOILT)
def test_what_is_billed_without_a_whole_answer_counts_against_max_cost_across_reruns(tmp_path, fault):
    with Faulty(SPOILT[fault]) as server:
        for _ in range(3):
            judge = server.judge(price=PRICE, max_tokens=200)
            run = swept(tmp_path, judge, items=20, max_cost=12, conditions=JSON_ONLY)
    spent = run.snapshot.manifest.spent
    assert "Raise `max_cost`" in run.judge.stopped
    assert 6 < server.bill <= spent.known + spent.possible + 1e-9 < 12.001
    assert bool(spent.possible) != fault.startswith("f")


def test_a_refusal_before_any_work_costs_nothing(tmp_path):
    refusals = iter([error(429, "Busy"), error(503, "Down"), error(500, "Oops"), error(400, "prompt is too long")])
    with Billing(intercept=lambda body: not is_preflight(body) and next(refusals, None)) as server:
        spent = swept(tmp_path, server.judge(price=PRICE), conditions=JSON_ONLY).snapshot.manifest.spent
    assert (spent.known, spent.possible) == (pytest.approx(server.bill), 0)


def test_a_call_is_in_the_ledger_before_it_arrives_so_that_a_kill_cannot_lose_it(tmp_path):
    seen = []

    def look(messages):
        with closing(CallLog(tmp_path / "runs/audit/calls.sqlite")) as log:
            seen.append(Budget(None, log, {}).spent.possible)
        return 1

    with Billing(look) as server:
        run = swept(tmp_path, server.judge(price=PRICE, concurrency=1), conditions=JSON_ONLY)
    assert min(seen) > run.judge.costs["json"] / 4 and run.snapshot.manifest.spent.possible == 0


def test_a_priced_function_stays_charged_at_its_worst_and_its_cost_is_guessed(tmp_path):
    asked = []
    judge = {
        "function": lambda messages: asked.append(len(messages[0]["content"])) or "1",
        "version": "1",
        "max_tokens": 8,
        "price": PRICE,
    }
    runs = [swept(tmp_path, judge, items=5, max_cost=3, conditions=JSON_ONLY) for _ in range(2)]
    assert runs[0].judge.received == len(asked) > 0 == runs[1].judge.received
    assert runs[1].judge.costs["json"] == pytest.approx(runs[1].snapshot.manifest.spent.known)
    assert runs[1].judge.costs["json"] == pytest.approx((sum(asked) / 4 + (24 + 4) * len(asked)) / 1000, rel=0.02)
