"""What the report must say of corpora whose answers are known."""

import pandas as pd
import pytest

from harness.analyses.pools.gap import POOL_GAP
from harness.analyses.pools.within import ALPHA_WITHIN
from harness.analyses.results import analyse
from harness.audit import prepare
from harness.config.reading import check_config
from harness.report.citation import citations
from harness.report.evidence import Evidence
from harness.report.topics import raters
from harness.store.folder import open_folder
from harness.store.verdicts import read_verdicts
from harness.sweep.send import sweep
from tests.support.reports import find, said


def audit(folder, corpus, **judges):
    judges = [{"name": name, "backend": "recorded", "path": path} for name, path in judges.items()]
    given = {"name": "t", "corpus": corpus, "judges": judges, "bootstrap": {"replicates": 400}}
    config = check_config(given, folder / "judges.yaml")
    with open_folder(config.run_folder) as run:
        snapshot = sweep(prepare(config)[0], run.calls, False)
        return analyse(snapshot, read_verdicts(snapshot, run.calls))


def first_screen(results):
    return " ".join(finding.text for finding in find(results))


def test_mt_bench_shows_no_pool_effect_and_how_large_a_one_was_missed(data, tmp_path):
    corpus = {"name": "mt-bench", "path": data / "mt-bench/human.parquet"}
    results = audit(tmp_path, corpus, **{"gpt-4": data / "mt-bench/gpt4_verdicts.csv"})
    missed = 100 * Evidence(results).one(POOL_GAP).interval.high
    for words in (
        "gpt-4 shows no clear lean to either pool. It agrees with the author pool 66.6% of the time",
        "The data show no pool effect: author and expert raters do not clearly differ.",
        "different pools disagree 33.5% of the time, and two from the same pool 37.6%: a gap of −4.0 points",
        f"An effect of up to {missed:.1f} points could have been missed.",
        "gpt-4 changes its verdict on 19% of items",
    ):
        assert words in first_screen(results)
    assert "different labels to 31% of items, but rater noise could explain it" in said(results)
    paragraph = citations(Evidence(results))["gpt-4"]
    for words in ("author and expert pools", "rule force_tie", "all 413", "recorded", "both orders", "95% interval"):
        assert words in paragraph


@pytest.mark.parametrize(
    ("aspect", "tau", "correlations"),
    [("coherence", "−0.08", "0.53 with that pool's and 0.03"), ("fluency", "0.14", "0.46 with that pool's and 0.05")],
)
def test_on_summeval_the_pool_decides_the_leaderboard_and_gpt_4o_follows_the_experts(
    data, tmp_path, aspect, tau, correlations
):
    path = data / "summeval/model_annotations.aligned.paired.jsonl.gz"
    corpus = {"name": "summeval", "path": path, "aspect": aspect}
    results = audit(tmp_path, corpus, **{"gpt-4o": data / "summeval/judge_scores.csv"})
    assert find(results)[0].headline == "The pool decides the leaderboard."
    assert f"the two rankings score {tau} " in first_screen(results)
    assert "M20" not in first_screen(results)
    assert f"gpt-4o follows the expert pool. Its ratings correlate {correlations}" in first_screen(results)
    assert ("Counting exact matches would put it" in said(results, "lean")) == (aspect == "fluency")


def test_on_dices_a_judge_that_copies_a_majority_leans_to_that_pool(data, tmp_path):
    ratings = pd.read_csv(data / "dices/ratings.csv")
    for pool, some in ratings.groupby("pool"):
        some.groupby("item")["label"].agg(lambda labels: labels.mode()[0]).to_csv(tmp_path / f"{pool}.csv")
    corpus = {"scale": {"nominal": ["Yes", "No", "Unsure"]}, "ratings": data / "dices/ratings.csv"}
    results = audit(tmp_path, corpus, one=tmp_path / "crowd.csv", two=tmp_path / "expert.csv")
    assert "one leans to the crowd pool." in first_screen(results)
    assert "two leans to the expert pool." in first_screen(results)
    assert "one misses most of the items that the expert pool labels “Yes”." in first_screen(results)
    assert "of the 123 crowd raters tested stand out" in said(results, "raters")
    sheets = {each.name: each.sheet for each in raters.exhibits(Evidence(results))}
    assert sheets["raters"].rows[4][1:3] == ["r006", "short of the test"]
    assert results.tables["raters"]["rater"][4] == "r006"
    sheet = sheets["without-flagged"]
    without = Evidence(results).one(ALPHA_WITHIN, pool="crowd", variant="without_flagged").estimate
    assert [cell[:4] for cell in sheet.rows[0][-2:]] == ["0.16", f"{without:.2f}"]
    assert "The expert pool has one rater an item" in said(results, "pools")
