"""What the report must say of corpora whose answers are known."""

import pandas as pd
import pytest

import harness
from harness.analyses.pools.gap import POOL_GAP
from harness.analyses.pools.within import ALPHA_WITHIN
from harness.analyses.results import analyse
from harness.audit import prepare
from harness.config.loading import check_config
from harness.report.citation import citations
from harness.report.context import ReportContext
from harness.report.topics import raters
from harness.store.folder import open_folder
from harness.sweep.send import sweep
from harness.verdicts.table import read_verdicts
from tests.support.reports import find, said
from tests.support.studies import figure


def audit(folder, corpus, **judges):
    judges = [{"name": name, "backend": "recorded", "path": path} for name, path in judges.items()]
    given = {"name": "t", "corpus": corpus, "judges": judges, "bootstrap": {"replicates": 400}}
    config = check_config(given, folder / "judges.yaml")
    with open_folder(config.run_folder) as run:
        snapshot = sweep([prepare(config)[0]], run.calls, False)[0]
        return analyse(snapshot, read_verdicts(snapshot, run.calls))


def first_screen(results):
    return " ".join(finding.text for finding in find(results))


def test_mt_bench_shows_no_pool_effect_and_how_large_a_one_was_missed(data, tmp_path):
    corpus = {"name": "mt-bench", "path": data / "mt-bench/human.parquet"}
    results = audit(tmp_path, corpus, **{"gpt-4": data / "mt-bench/gpt4_verdicts.csv"})
    missed = 100 * ReportContext(results).index.one(POOL_GAP, variant="net").interval.high
    for words in (
        "gpt-4 shows no clear lean to either pool",
        "It agrees with the author pool 67.2% of the time",
        "The data show no clear pool effect between author and expert raters",
        "On the 413 items that both rated, raters from different pools disagree 33.5% of the time, two author raters "
        "30.4% and two expert raters 38.7%: a gap of −1.0 points",
        f"An effect of up to {missed:.1f} points could have been missed.",
        "gpt-4 changes its verdict on 19% of items",
    ):
        assert words in first_screen(results)
    assert "different labels to 31% of items, but rater noise could explain it" in said(results)
    assert "the recorded repeats differ on 17%" in said(results)
    assert "asking again" not in said(results)
    paragraph = citations(ReportContext(results))["gpt-4"]
    for words in (
        "author and expert pools",
        "counting every rating",
        "all 413",
        "recorded",
        "both orders",
        "95% interval",
    ):
        assert words in paragraph


@pytest.mark.parametrize(
    ("aspect", "tau", "correlations"),
    [("coherence", "−0.08", "0.45 with single expert ratings and 0.02"), ("fluency", "0.14", "0.4")],
)
def test_on_summeval_the_pool_decides_the_leaderboard_and_gpt_4o_follows_the_experts(
    data, tmp_path, aspect, tau, correlations
):
    path = data / "summeval/model_annotations.aligned.paired.jsonl.gz"
    corpus = {"name": "summeval", "path": path, "aspect": aspect}
    results = audit(tmp_path, corpus, **{"gpt-4o": data / "summeval/judge_scores.csv"})
    assert "The pool decides the leaderboard." in first_screen(results)
    assert f"τ between the two rankings is {tau} " in first_screen(results)
    assert "M20" not in first_screen(results)
    assert "gpt-4o follows the expert pool" in first_screen(results)
    assert f"Its ratings correlate {correlations}" in first_screen(results)
    assert "The crowd pool's ratings look copied on" in said(results, "pools")
    assert ("Counting exact matches would put it" in said(results, "lean")) == (aspect == "fluency")


def test_on_dices_one_expert_is_no_more_than_one_person(data, tmp_path):
    ratings = pd.read_csv(data / "dices/ratings.csv")
    for pool, some in ratings.groupby("pool"):
        some.groupby("item")["label"].agg(lambda labels: labels.mode()[0]).to_csv(tmp_path / f"{pool}.csv")
    corpus = {"scale": {"nominal": ["Yes", "No", "Unsure"]}, "ratings": data / "dices/ratings.csv"}
    results = audit(tmp_path, corpus, one=tmp_path / "crowd.csv", two=tmp_path / "expert.csv")
    assert "one leans to" not in said(results)
    assert "two leans to the expert pool" in first_screen(results)
    assert "the expert pool is one person, and 18 of the 123 crowd raters lie as far out" in said(results)
    assert figure(results.figures, "recall", judge="one", pool="expert", rule="per_rater", subject="Yes").high < 0.5
    assert "of the 123 crowd raters tested stand out" in said(results, "raters")
    sheets = {each.name: each.page_table for each in raters.subsections(ReportContext(results))}
    assert sheets["raters"].rows[4][1] == "r006"
    assert sheets["raters"].rows[-1][2] == "short of the test"
    assert results.tables["raters"]["rater"][4] == "r006"
    sheet = sheets["without-flagged"]
    without = ReportContext(results).index.one(ALPHA_WITHIN, pool="crowd", variant="without_flagged").estimate
    assert [cell[:4] for cell in sheet.rows[0][-2:]] == ["0.16", f"{without:.2f}"]
    assert "The expert pool has one rater an item" in said(results, "pools")


def test_over_summevals_four_criteria_gpt_4o_is_named(data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    judges = [
        {"name": name, "backend": "recorded", "path": data / "summeval/judge_scores.csv"}
        for name in ("llama-31", "gpt-4o")
    ]
    corpus = {"name": "summeval", "path": data / "summeval/model_annotations.aligned.paired.jsonl.gz"}
    criteria = ["coherence", "consistency", "fluency", "relevance"]
    config = {"name": "t", "corpus": corpus, "criteria": criteria, "judges": judges, "bootstrap": {"replicates": 100}}
    findings = harness.run(config).findings
    assert findings[0].startswith("Use gpt-4o: it is the better of the 2 judges over all the criteria")
    assert findings[1].startswith("fluency: ")
