import itertools
import threading
import time
from email.utils import formatdate

import httpx
import pytest

from harness import limits
from harness.errors import JudgeError
from harness.judges.http import caller
from harness.judges.http.faults import Rejected, Throttled, Transient, ending_or_raise
from harness.judges.http.workers import Workers
from tests.support.server import HANG, RESET, ChatServer, Response, error, is_preflight, refusing_origin
from tests.support.sweeps import JSON_ONLY, swept
from tests.support.timeouts import Timeouts

NON_ANSWERS = [
    RESET,
    HANG,
    error(500, "Oops"),
    Response(502, "<html>Bad gateway</html>"),
    Response(200, '{"choices": [{"mess'),
    Response(200, ""),
    Response(200, []),
    Response(200, {"choices": []}),
    Response(200, {"choices": [{"message": None}]}),
    Response(200, {"choices": [{"message": {"content": 5}}]}),
    Response(200, {"choices": [{"message": {"content": "5"}, "finish_reason": "error"}]}),
    Response(200, {"choices": [{"message": {"content": "5"}, "error": {"code": 502}}]}),
    error(200, "The provider went away", code=502),
]


def first(*responses):
    """A judge that gives these, and then code 1."""
    remaining = iter(responses)
    return lambda messages: next(remaining, 1)


def classify(status, body, headers=None):
    response = httpx.Response(status, json=body, headers=headers)
    return ending_or_raise(response, body, {"model", "messages", "top_p", "max_tokens"}, lambda text: text)


def test_what_is_not_an_answer_is_tried_again_and_never_stored(tmp_path, monkeypatch):
    timeouts, answers = Timeouts(monkeypatch), first(*NON_ANSWERS)

    def judge(messages):
        if (answer := answers(messages)) is HANG:
            timeouts.expire()
        return answer

    with ChatServer(judge) as server:
        run = swept(tmp_path, server.judge(timeout=1, retries=20, concurrency=1), items=1, conditions=JSON_ONLY)
    assert timeouts.expired == [1]
    assert run.verdicts["reply"].tolist() == ['{"p": "1"}'] * 2
    assert len(server.calls) == len(NON_ANSWERS) + 2


def test_log_probabilities_that_go_missing_in_the_sweep_are_asked_for_again(tmp_path):
    bare = Response(200, {"choices": [{"message": {"content": "5"}, "logprobs": None}]})
    with ChatServer(first(bare)) as server:
        assert swept(tmp_path, server.judge(), items=1, conditions={"formats": ["prefill"]}).causes == {"": 2}


def test_null_content_a_refusal_a_filter_and_a_long_prompt_each_have_their_own_cause(tmp_path):
    endings = first(
        None,
        Response(200, {"choices": [{"message": {"content": None, "refusal": "I cannot."}}]}),
        Response(200, {"choices": [{"finish_reason": "content_filter"}]}),
        error(400, "The prompt was filtered", code="content_filter"),
        error(400, "Too much", code="context_length_exceeded", param="messages"),
        Response(200, {"choices": [{"message": {"content": "<think>1 seems"}, "finish_reason": "length"}]}),
    )
    with ChatServer(endings) as server:
        run = swept(tmp_path, server.judge(), items=3, conditions=JSON_ONLY)
    assert run.causes == {"filtered": 2, "empty": 1, "refused": 1, "too_long": 1, "cut_off": 1}
    assert len(server.calls) == 6


def test_retry_after_is_waited_out_and_costs_no_retry(tmp_path):
    times = []

    def judge(messages):
        times.append(time.monotonic())
        return error(429, "Slow down", {"retry-after": "1"}) if len(times) == 1 else 1

    with ChatServer(judge) as server:
        run = swept(tmp_path, server.judge(concurrency=1, retries=0), items=1, conditions=JSON_ONLY)
    assert run.causes == {"": 2}
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("headers", "body", "wait"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, {}, 0.25),
        ({"retry-after": "nan"}, {}, 0),
        ({"retry-after": "soon"}, {}, 0),
        ({"retry-after": formatdate(0, usegmt=True)}, {}, 0),
        ({}, [{"error": {"message": "limit: 0.5", "details": [{"retryDelay": "36s"}]}}], 36),
    ],
)
def test_the_wait_is_read_in_every_documented_form(headers, body, wait):
    with pytest.raises(Throttled) as raised:
        classify(429, body, headers)
    assert raised.value.wait == wait


def test_a_retry_after_date_is_counted_from_now(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 5000)
    with pytest.raises(Throttled) as raised:
        classify(429, {}, {"retry-after": formatdate(5100, usegmt=True)})
    assert raised.value.wait == 100


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (429, {"error": {"type": "insufficient_quota"}}),
        (429, {"error": {"code": "project_spend_limit_exceeded"}}),
        (429, {"type": "error", "error": {"details": {"error_code": "enforced_spend_limit_reached"}}}),
        (429, [{"error": {"details": [{"violations": [{"quotaId": "RequestsPerDay"}]}, {"retryDelay": "3s"}]}}]),
        (429, {"error": {"message": "Quota exceeded, limit: 0"}}),
        (422, {"error": {"type": "budget_exceeded"}}),
        (400, {"error": {"message": "Your credit balance is too low"}}),
        (402, {"error": {"code": 402, "message": "Insufficient credits"}}),
        (200, {"error": {"code": 402, "message": "Insufficient credits"}}),
    ],
)
def test_a_spent_quota_is_not_mistaken_for_a_rate_limit(status, body):
    with pytest.raises(JudgeError, match="quota or credit is spent"):
        classify(status, body)


def test_a_call_that_is_alone_past_the_limit_a_minute_is_not_waited_for():
    with pytest.raises(Rejected):
        classify(429, {"error": {"message": "Request too large for m on tokens per min (TPM): Limit 30000"}})


def test_x_should_retry_overrides_the_status():
    with pytest.raises(Rejected):
        classify(500, {}, {"x-should-retry": "false"})
    with pytest.raises(Transient):
        classify(400, {}, {"x-should-retry": "true"})


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        (error(401, "Wrong key"), "`api_key_env`"),
        (error(404, "No such model"), "`model`"),
        (error(400, "top_p must be below 1"), "`extra_body.top_p`"),
        (error(429, "No credit", type="insufficient_quota"), "run again to resume"),
        (error(429, "Come back tomorrow", {"retry-after": "86400"}), "86,400 s"),
    ],
)
def test_a_fatal_error_stops_that_judge_at_once_while_the_other_finishes_and_a_rerun_resumes(tmp_path, fault, advice):
    with ChatServer(first(1, 1, fault)) as server, ChatServer() as other:
        judges = [server.judge(concurrency=1, extra_body={"top_p": 2}), other.judge("other")]
        run = swept(tmp_path, judges, items=3, conditions=JSON_ONLY)
        assert advice in run.judge.stopped
        assert (len(server.calls), len(other.calls)) == (3, 6)
        assert swept(tmp_path, judges, items=3, conditions=JSON_ONLY).causes == {"": 12}
    assert (len(server.calls), len(other.calls)) == (7, 6)


@pytest.mark.parametrize("fault", [error(500, "This prompt breaks me"), error(400, "This prompt breaks me")])
@pytest.mark.parametrize("concurrency", [1, 4])
def test_an_item_that_keeps_failing_does_not_take_the_others_with_it(tmp_path, fault, concurrency):
    with ChatServer(lambda messages: fault if "Question 1." in messages[0]["content"] else 1) as server:
        run = swept(tmp_path, server.judge(concurrency=concurrency, retries=2), items=4)
    assert run.causes == {"": 18, "unanswered": 6}
    assert "6 calls kept failing" in run.judge.stopped


def test_a_server_that_is_not_there_stops_the_judge_with_its_address(tmp_path):
    with refusing_origin() as origin:
        judge = {"name": "served", "backend": "openai", "base_url": f"{origin}/v1", "model": "m"}
        assert f"{origin} cannot be reached" in swept(tmp_path, judge).judge.stopped


@pytest.mark.parametrize("fault", [RESET, error(503, "Down"), error(429, "Busy")])
def test_a_server_that_dies_in_the_sweep_is_given_up_without_trying_every_call(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(caller, "THROTTLED_SILENCE", 0.05)
    with ChatServer(intercept=lambda body: len(server.calls) > 5 and fault) as server:
        run = swept(tmp_path, server.judge(concurrency=1, retries=2), items=40, conditions=JSON_ONLY)
    assert "Nothing else gets through" in run.judge.stopped
    assert run.causes == {"": 5, "unanswered": 75}


def test_a_server_that_answers_capability_checks_alone_is_given_up(tmp_path):
    with ChatServer(intercept=lambda body: not is_preflight(body) and error(500, "No")) as server:
        run = swept(tmp_path, server.judge(concurrency=1, retries=0), items=40, conditions=JSON_ONLY)
    assert "Every call is failing" in run.judge.stopped
    assert len(server.calls) < 20


def test_a_server_that_is_still_loading_is_waited_for(tmp_path):
    seen = itertools.count()
    with ChatServer(intercept=lambda body: next(seen) < 5 and error(503, "Loading model")) as server:
        assert swept(tmp_path, server.judge(), conditions=JSON_ONLY).causes == {"": 4}


def test_the_calls_in_flight_when_the_quota_runs_out_are_stored_and_no_other_goes_out(tmp_path, monkeypatch):
    together, halted, drain = threading.Barrier(16, timeout=120), threading.Event(), Workers._drain
    monkeypatch.setattr(Workers, "_drain", lambda *arguments: halted.set() or drain(*arguments))

    def slow(messages):
        place = together.wait()
        if place == 0:
            return error(429, "No credit", type="insufficient_quota")
        halted.wait(120)
        return error(503, "Down") if place == 1 else 1

    with ChatServer(slow) as server:
        run = swept(tmp_path, server.judge(concurrency=16), items=20, conditions=JSON_ONLY)
    assert "quota" in run.judge.stopped
    assert (len(server.calls), run.causes[""]) == (16, 14)


@pytest.mark.parametrize(
    ("status", "fields"),
    [
        (403, {"code": 403, "metadata": {"error_type": "refusal"}}),
        (403, {"code": 403, "metadata": {"error_type": "content_policy_violation"}}),
        (403, {"code": 403, "metadata": {"flagged_input": "Is a per-day limit: 0 fair?"}}),
        (400, {"code": "cyber_policy"}),
        (403, {"code": "bio_policy"}),
    ],
)
def test_one_blocked_prompt_is_a_filtered_reply_and_no_bad_key(status, fields):
    assert classify(status, {"error": {"message": "Blocked", **fields}}) == "filtered"


def test_half_a_surrogate_pair_from_the_server_reaches_no_file(tmp_path):
    with ChatServer(first(1, error(401, "Bad \ud83d key")), model="m\udc00") as server:
        run = swept(tmp_path, server.judge(concurrency=1), conditions=JSON_ONLY)
    assert "Bad ? key" in run.judge.stopped and run.judge.served_models == ("m?",)


def test_a_reply_past_the_limit_is_refused_and_not_asked_for_again(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "REPLY_BYTES", 1024**2)
    with ChatServer(first("x" * 2 * 1024**2)) as server:
        run = swept(tmp_path, server.judge(), conditions=JSON_ONLY)
    assert "limit of 1 MB" in run.judge.stopped
    assert (len(server.calls), run.causes) == (4, {"": 3, "unanswered": 1})
