"""What makes a call a new one."""

import pytest

from tests.support.server import ChatServer
from tests.support.sweeps import JSON_ONLY, pairs, swept


@pytest.fixture
def server():
    with ChatServer() as server:
        yield server


def sent(folder, server, *others, items=1, conditions=JSON_ONLY, **settings):
    before = sum(len(each.calls) for each in (server, *others))
    swept(folder, server.judge(**settings), items, conditions=conditions)
    return sum(len(each.calls) for each in (server, *others)) - before


@pytest.mark.parametrize(
    "change",
    [
        {"model": "other"},
        {"temperature": 0.5},
        {"extra_body": {"top_p": 0.5}},
        {"headers": {"X-Model": "other"}},
        {"items": [pairs(1)[0] | {"prompt": "Another question."}]},
    ],
)
def test_what_could_change_a_reply_makes_new_calls(tmp_path, server, change):
    assert [sent(tmp_path, server), sent(tmp_path, server, **change)] == [2, 2]


def test_what_could_not_change_a_reply_makes_none(tmp_path, server, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "a-test-key")
    sent(tmp_path, server)
    limits = {"concurrency": 3, "timeout": 9, "retries": 1, "requests_per_minute": 5, "tokens_per_minute": 5}
    keys = {"api_key_env": "TEST_KEY", "headers": {"X-Api-Key": "new"}, "base_url": f"{server.url}/?key=new"}
    assert sent(tmp_path, server, name="renamed", price={"input": 1, "output": 1}, **limits, **keys) == 0


def test_three_repeats_are_three_calls_and_none_on_a_rerun(tmp_path, server):
    assert [sent(tmp_path, server, conditions=JSON_ONLY | {"repeats": 3}) for _ in range(2)] == [6, 0]


def test_another_server_is_another_model(tmp_path, server):
    with ChatServer() as other:
        assert [sent(tmp_path, server), sent(tmp_path, other), sent(tmp_path, server)] == [2, 2, 0]


def test_adding_reordering_or_losing_a_replica_costs_no_calls(tmp_path, server):
    with ChatServer() as other:
        lists = ([server.url], [other.url, server.url], [other.url], [server.url])
        assert [sent(tmp_path, server, other, base_url=urls) for urls in lists] == [2, 0, 0, 0]


def test_former_replicas_that_become_two_judges_do_not_share_replies(tmp_path, server):
    with ChatServer(lambda messages: 5) as other:
        sent(tmp_path, server)
        sent(tmp_path, server, base_url=[server.url, other.url])
        run = swept(tmp_path, [other.judge("other"), server.judge()], 1, conditions=JSON_ONLY)
    assert run.verdicts["reply"].tolist() == ['{"p": "5"}'] * 2 + ['{"p": "1"}'] * 2


def test_judges_that_differ_only_in_name_are_warned_of(tmp_path, server):
    judges = [server.judge(name, temperature=heat) for name, heat in (("one", 1), ("two", 1), ("cold", 0))]
    (warning,) = swept(tmp_path, judges, 1, conditions=JSON_ONLY).snapshot.manifest.warnings
    assert warning.startswith("one and two differ in nothing") and "`conditions.repeats`" in warning
