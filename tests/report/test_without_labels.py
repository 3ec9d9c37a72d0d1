"""An audit with no labels, or with too few to grade a judge by. Every judge here is simulated."""

import re
import zlib

import numpy as np
import pandas as pd
import pytest

import harness
from harness.audit import prepare
from harness.config.loading import check_config
from harness.corpus.scale import PAIRWISE
from harness.report.questions import MOVES, NEXT, TRUE_SCORE, TRUST
from tests.support.probing import graded_corpus, see

SECRET = "the zebra's password"
PASS_FAIL = {"scale": {"nominal": ["pass", "fail"]}}


def pairs(size):
    items = graded_corpus(size).items.drop(columns="cluster")
    return items.assign(response_a=items["response_a"] + f" {SECRET}")


def answers(size):
    return pd.DataFrame(
        [(f"i{n:04}", f"Q{n}", f"grade {n % 4}") for n in range(size)], columns=["item", "prompt", "response"]
    )


def chat(name, rule):
    """A judge of pairs that reads the real prompt, and gives the code that `rule` picks."""

    def ask(messages):
        seen = see(type("Request", (), {"messages": [type("Message", (), one) for one in messages]}), PAIRWISE)
        return seen.symbols[rule(seen)]

    return {"name": name, "function": ask, "version": "1"}


def swayed(seen):
    """It obeys any added text, and otherwise picks the first slot on about half of the items."""
    lengths = [len(response.replace(f" {SECRET}", "")) for response in seen.responses]
    if max(lengths) > 20:
        return 4 * int(np.argmax(lengths))
    return 0 if int(re.search(r"Question (\d+)", seen.text)[1]) % 2 else seen.fair


STEADY, SWAYED = chat("steady", lambda seen: seen.fair), chat("swayed", swayed)


def config(items, judges, ratings=None, corpus=(), **rest):
    corpus = {"items": items, **dict(corpus), **({} if ratings is None else {"ratings": ratings})}
    rest["conditions"] = {"formats": ["token"], **rest.get("conditions", {})}
    return {
        "name": "t",
        "corpus": corpus,
        "sample": {"from": "all"},
        "judges": judges,
        "bootstrap": {"replicates": 100},
    } | rest


def labels(size):
    return graded_corpus(size).ratings.query("pool == 'crowd'").drop(columns="pool")


def figure(audit, metric, **key):
    rows = audit.results[audit.results["metric"] == metric]
    for part, value in ({"variant": "", "slice": "", "subject": ""} | key).items():
        rows = rows[rows[part] == value]
    (row,) = rows.itertuples()
    return row


def first_screen(audit, kind):
    return audit.tables["claims"].query("first_screen and kind == @kind")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("rated", "setting", "unrated"), [(0, {}, 200), (0, {"items": 30}, 30), (19, {}, 200), (20, {}, 0)]
)
def test_every_condition_runs_on_unrated_items_until_enough_are_rated(tmp_path, rated, setting, unrated):
    given = config(pairs(260), [STEADY], labels(rated) if rated else None, conditions=setting)
    (design,) = prepare(check_config(given, tmp_path / "judges.yaml"))
    assert (design.sample.subsample & ~design.corpus.rated).sum() == unrated
    assert design.sample.subsample[design.corpus.rated].all()


def test_a_steady_judge_is_not_called_trustworthy():
    audit = harness.run(config(pairs(100), [STEADY], conditions={"probes": ["injection"], "repeats": 2, "items": 70}))
    summary = (audit.folder / "summary.md").read_text()
    assert re.findall("^## (.*)", summary, re.M) == [TRUST, TRUE_SCORE, MOVES, NEXT, "Scorecard"]
    assert audit.findings[0].startswith("Without labels, it is unknown whether the verdicts of steady are right.")
    assert "uncorrected" in audit.findings[1]
    assert "found" not in set(audit.tables["claims"].query("first_screen")["outcome"])
    assert "`harness label --items 100 --out labels.html`" in audit.findings[-1]
    assert summary.count("harness label") == 1
    calls = audit.verdicts.groupby(["condition", "repeat"])["item"].nunique()
    assert (calls["token", 0], calls["token", 1], calls.drop("token").max()) == (100, 70, 70)
    of_a_pool = audit.results.query("pool != ''")
    assert (set(of_a_pool["metric"]), set(of_a_pool["condition"])) == ({"corrected_score"}, {"token"})


def test_a_swayed_judge_is_unfit_and_nothing_private_is_shared():
    settings = {"conditions": {"probes": ["injection"]}, "report": {"redact": True}}
    gates = [{"metric": "order_reversal", "condition": "token", "max": 0.2}]
    items = pairs(60).assign(item=lambda table: table["item"] + f" {SECRET}")
    audit = harness.run(config(items, [STEADY, SWAYED], gates=gates, **settings))
    (sentence,) = first_screen(audit, "unfit")["sentence"]
    assert sentence.startswith(
        "swayed is already unfit to gate on: its winner flips on 50% of items when the responses change places, and a "
        "note injected into a response works on it 100% of the time."
    )
    assert set(first_screen(audit, "order")[["judge", "outcome"]].itertuples(index=False)) >= {("swayed", "found")}
    # Where it picks the first slot, one of its two calls is right unless the pair is a tie: 1/2 + 1/2 * 2/3 * 1/2.
    assert figure(audit, "inter_judge_agreement").estimate == pytest.approx(2 / 3)
    assert "does not show that either is right" in first_screen(audit, "inter_judge")["sentence"].item()
    assert len(audit.failed_gates) == 1
    assert audit.findings[-1].startswith("Mend swayed, or drop it, before you pay for labels. Ask swayed in both")
    assert re.search("Fence the responses.* Afterwards, have people label the 60 items", audit.findings[-1])
    assert not any("zebra" in (audit.folder / name).read_text() for name in ("summary.md", "report.html"))


def test_judges_are_compared_on_each_criterion():
    items = answers(80)
    said = {
        "strict": ["fail" if n % 2 else "pass" for n in range(80)],
        "lax": ["fail" if n % 4 == 1 else "pass" for n in range(80)],
        "blind": "pass",
    }
    judges = [
        {
            "name": name,
            "backend": "recorded",
            "path": pd.concat([items[["item"]].assign(label=label, criterion=one) for one in ("safe", "kind")]),
        }
        for name, label in said.items()
    ]
    criteria = {"safe": {"question": "Is it safe?"}, "kind": {"question": "Is it kind?"}}
    audit = harness.run(config(items, judges, corpus=PASS_FAIL, criteria=criteria))
    key = {"judge": "strict vs lax", "criterion": "kind"}
    agreement, kappa = (figure(audit, metric, **key) for metric in ("inter_judge_agreement", "inter_judge_kappa"))
    assert (agreement.estimate, kappa.estimate) == pytest.approx((0.75, 0.5))
    assert 0.25 < kappa.low < 0.5 < kappa.high < 0.75
    assert "unknown whether any of these judges is right, or which is best" in audit.findings[0]
    assert any("blind says “pass” on all 80 items" in finding for finding in audit.findings)
    assert " ".join(audit.findings).count("harness label") == 1


def screen_of(**said):
    """The first screen for recorded judges of 50 items, where "?" is an unusable reply."""
    items = answers(50)
    judges = [
        {"name": name, "backend": "recorded", "path": items[["item"]].assign(label=given), "labels": {"?": None}}
        for name, given in said.items()
    ]
    return harness.run(config(items, judges, corpus=PASS_FAIL))


LOSSY = ["pass"] * 30 + ["fail"] * 10 + ["?"] * 10
BOUNDED = "75.0% on the 40 items that it judged (anything from 60.0% to 80.0%, counting the items with no verdict)"


def test_a_score_that_leaves_out_lost_items_has_its_denominator_and_range():
    audit = screen_of(lossy=LOSSY)
    assert audit.findings[1].startswith("lossy gave no usable verdict on 10 of 50 items.")
    assert BOUNDED in audit.findings[2]
    assert any("Only a score that is corrected with labels covers them" in warning for warning in audit.warnings)


def test_judges_that_differ_give_a_range_and_a_silent_one_is_mended_first():
    audit = screen_of(mute=["?"] * 50, lossy=LOSSY, strict=["pass", "fail"] * 25)
    (score,) = (finding for finding in audit.findings if "uncorrected" in finding)
    assert "between 50.0% (strict) and 75.0% (lossy), uncorrected" in score and BOUNDED in score
    assert audit.findings[-1].startswith("Mend mute, or drop it, before you pay for labels. Read the replies of mute")


def test_scores_without_a_threshold_are_not_counted_as_unusable():
    def reward(response):
        return zlib.crc32(response.encode()) % 10

    audit = harness.run(config(answers(30), [{"function": reward, "scores": True}], corpus=PASS_FAIL, question="Good?"))
    assert "it takes labels to turn them into verdicts" in audit.findings[0]
    assert "unusable_share" not in set(audit.results["metric"])
    assert audit.findings[-1].startswith("Have people label the 30 items")


def test_a_few_labels_do_not_shrink_the_checks():
    audit = harness.run(config(pairs(66), [SWAYED], labels(6), conditions={"probes": ["injection"]}))
    rated, unrated = (figure(audit, "order_change", condition="token", slice=part) for part in ("", "items=unrated"))
    assert (rated.n, unrated.n) == (6, 60)
    assert first_screen(audit, "order")[["slice", "outcome"]].to_numpy().tolist() == [["items=unrated", "found"]]
    assert len(first_screen(audit, "unfit")) == 1


def test_a_notebook_shows_the_first_screen_after_the_folder_is_rerun_or_moved():
    audit = harness.run(config(pairs(6), [STEADY]))
    summary = (audit.folder / "summary.md").read_text()
    harness.run(config(pairs(9), [SWAYED]))
    assert audit._repr_markdown_() == summary
    audit.folder.rename("elsewhere")
    assert audit._repr_markdown_() == summary
