import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from harness.analyses.agreement import correlation, scores
from harness.corpus.scale import Scale
from tests.support.scored import PASS_FAIL, STARS, judged, numbered, panel, recorded
from tests.support.studies import Found, corpus_of, study_of, verdict_rows

BOTH = ("gpt-4o", "llama-31")
RNG = np.random.default_rng(0)
QUALITY = RNG.normal(size=600)
NOISY = QUALITY + RNG.normal(size=600)
PASSES = np.where(QUALITY > -1, "pass", "fail")


def test_auc_is_scikit_learns_and_the_threshold_gives_the_pools_share(tmp_path):
    found = Found(judged(tmp_path, PASSES, PASS_FAIL, recorded("j", True, score=NOISY)), scores)
    auc, threshold = found("auc"), found("threshold")
    assert auc.estimate == pytest.approx(roc_auc_score(PASSES == "pass", NOISY))
    assert 0.02 < auc.high - auc.estimate < 0.06 and not found.caveats
    assert (threshold.estimate > NOISY).sum() == (PASSES == "fail").sum()
    assert threshold.low < threshold.estimate < threshold.high


def test_each_of_an_items_ratings_counts_by_its_share(tmp_path):
    ratings = pd.concat([numbered(label=PASSES), numbered(label=np.where(NOISY[:200] > 0, "pass", "fail"))])
    found = Found(judged(tmp_path, ratings, PASS_FAIL, recorded("j", True, score=NOISY.round())), scores)
    item = ratings.index.to_numpy()
    expected = roc_auc_score(ratings["label"] == "pass", NOISY.round()[item], sample_weight=1 / (1 + (item < 200)))
    assert found("auc").estimate == pytest.approx(expected)


def test_probabilities_have_an_auc_too():
    corpus = corpus_of(numbered(label=PASSES, pool="p"), scale=Scale("nominal", ("pass", "fail")))
    first = 1 / (1 + np.exp(-NOISY))
    rows = verdict_rows(corpus, (first < 0.5) * 1, probabilities=np.stack([np.column_stack([first, 1 - first])] * 2))
    assert Found(study_of(corpus, rows), scores)("auc").estimate == pytest.approx(
        roc_auc_score(PASSES == "pass", NOISY)
    )


def test_the_correlation_is_of_the_raw_scores(tmp_path):
    stars = np.digitize(QUALITY, [-1, 0, 0.5, 1]) + 1
    found = Found(judged(tmp_path, stars, STARS, recorded("j", True, score=NOISY)), correlation, scores)
    row = found("correlation")
    assert row.estimate == pytest.approx(spearmanr(NOISY, stars).statistic) and row.low < row.estimate < row.high
    assert found.figures["subject"][found.figures["metric"] == "threshold"].tolist() == list("2345")


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("scale", "labels"),
    [(PASS_FAIL, PASSES), (STARS, np.where(QUALITY > 0, 4, 2)), ("pairwise", np.where(QUALITY > 0, "A", "B"))],
)
def test_a_score_that_runs_the_other_way_draws_a_warning(tmp_path, scale, labels, sign):
    columns = {"score_a": sign * NOISY, "score_b": 0} if scale == "pairwise" else {"score": sign * NOISY}
    caveats = Found(judged(tmp_path, labels, scale, recorded("j", True, **columns)), scores).caveats
    assert ["scores run the other way" in caveat for caveat in caveats] == [True] * (sign < 0)


@pytest.mark.parametrize(("labels", "score"), [(["pass"] * 4, [1, 2, 3, 4]), (["pass", "fail"] * 2, [None] * 4)])
def test_one_label_or_no_score_has_no_auc(tmp_path, labels, score):
    found = Found(judged(tmp_path, labels, PASS_FAIL, recorded("j", True, score=score)), scores)
    assert found.figures["estimate"].isna().all()


def test_on_summeval_as_pass_or_fail_gpt_4o_has_its_auc(tmp_path, data):
    rows = pd.read_json(data / "summeval/model_annotations.aligned.paired.jsonl.gz", lines=True)
    passes = [ratings[0]["consistency"] >= 4 for ratings in rows["expert_annotations"]]
    ratings = pd.DataFrame({"item": rows["id"] + rows["model_id"], "label": np.where(passes, "pass", "fail")})
    judge = {"name": "gpt-4o", "backend": "recorded", "path": data / "summeval/judge_scores.csv", "scores": True}
    given = pd.read_csv(judge["path"]).query("aspect == 'consistency'")
    judge["path"] = given.assign(item=given["id"] + given["model_id"])
    assert Found(judged(tmp_path, ratings, PASS_FAIL, judge), scores)("auc").estimate == pytest.approx(0.9099, abs=5e-5)


def test_on_summeval_the_panel_of_both_judges_has_its_correlation(tmp_path, data):
    corpus = {"name": "summeval", "path": data / "summeval/model_annotations.aligned.paired.jsonl.gz"}
    judges = [{"name": name, "backend": "recorded", "path": data / "summeval/judge_scores.csv"} for name in BOTH]
    study = judged(tmp_path, [], None, *judges, panel("jury", *BOTH), corpus=corpus | {"aspect": "coherence"})
    found = Found(study, correlation)("correlation", judge="jury", pool="expert")
    assert found.estimate == pytest.approx(0.5179, abs=5e-5)
