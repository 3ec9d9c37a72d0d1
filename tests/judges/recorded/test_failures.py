"""A row that is marked as failed gives no verdict, and neither does an error code."""

import pandas as pd
import pytest

from harness.audit import prepare
from harness.trials.exchange import Reply
from harness.trials.parsing import ReplyParser
from harness.trials.parsing.proposals import propose
from tests.support.files import refused
from tests.support.replies import PASSING
from tests.support.scored import PASS_FAIL, config_with, judged, recorded

CORPUS = {"ratings": pd.DataFrame({"item": ["1", "2"], "pool": "p", "label": ["pass", "fail"]}), "scale": PASS_FAIL}
LABELS = ["fail", "pass", "pass"] * 8


def causes(given):
    rows = given.rows.to_dict("records")
    return [given.parser.parse(Reply(row["reply"])).cause if pd.isna(row["code"]) else "" for row in rows]


@pytest.mark.parametrize(
    ("answer", "value", "settings"), [("label", "fail", {}), ("reply", "[[fail]]", {}), ("score", 3, {"scores": True})]
)
@pytest.mark.parametrize(
    ("column", "good", "bad", "cause"),
    [
        ("status", "ok", "ERROR", "failed_call"),
        ("status", "passed", "failed", ""),
        ("error", "", "RateLimitError", "failed_call"),
        ("Error", "False", "True", "failed_call"),
        ("finish_reason", "stop", "length", "cut_off"),
    ],
)
def test_a_marked_row_is_unusable(folder, answer, value, settings, column, good, bad, cause):
    file = folder.write("v.csv", f"item,{answer},{column}\n1,{value},{good}\n2,{value},{bad}\n")
    assert causes(folder.judge(CORPUS, file, **settings)) == ["", cause]
    assert causes(folder.judge(CORPUS, file, columns={column: None}, **settings)) == ["", ""]


def test_beside_the_ratings_the_user_says_whose_error_it_is(folder):
    file = folder.write("r.csv", "item,pool,label,gpt,error\n1,p,pass,pass,\n2,p,fail,fail,timeout\n")
    corpus = CORPUS | {"ratings": file}
    with refused("error marks some rows as failed"):
        folder.judge(corpus, file, columns={"label": "gpt"})
    assert causes(folder.judge(corpus, file, columns={"label": "gpt", "error": "error"})) == ["", "failed_call"]
    assert causes(folder.judge(corpus, file, columns={"label": "gpt", "error": None})) == ["", ""]


@pytest.mark.parametrize("code", [-1, 99, 500, 999])
def test_an_error_code_among_scores_stops_the_run_until_the_range_is_given(tmp_path, code):
    scores = [2 if label == "fail" else 10 if n % 4 else code for n, label in enumerate(LABELS)]
    with refused("look like error codes", "score_range: [2, 10]"):
        prepare(config_with(tmp_path, LABELS, PASS_FAIL, recorded("j", True, score=scores)))
    for limits, lost in (([1, 10], scores.count(code)), ([-1, 999], 0)):
        judge = recorded("j", True, score=scores) | {"score_range": limits}
        prepare(config_with(tmp_path, LABELS, PASS_FAIL, judge))
        assert (judged(tmp_path, LABELS, PASS_FAIL, judge).verdict_rows["cause"] == "out_of_range").sum() == lost


@pytest.mark.parametrize("reply", ["Score: 10", '{"why": "Good.", "score": 10}', "It holds.\n**Final score:** 10/10"])
def test_a_named_score_is_read(reply):
    assert ReplyParser(scores=True).parse(Reply(reply)).score == 10


@pytest.mark.parametrize("reply", ["Error code: 429", "HTTP 503", "Request timed out after 60", "openai.APIError: 5"])
def test_no_pattern_reads_an_apis_error(reply):
    assert ReplyParser(scores=True, pattern=r"(\d+)").parse(Reply(reply)).cause == "failed_call"


def test_no_pattern_is_proposed_that_would_read_other_error_text():
    replies = ["I give it 7", "Surely 3"] * 5
    assert propose(replies, PASSING, ReplyParser(scores=True))
    assert not propose([*replies, "Upstream failed with 7"], PASSING, ReplyParser(scores=True))
