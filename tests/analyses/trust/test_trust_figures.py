import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score, recall_score

from harness.analyses.agreement import labels
from harness.analyses.trust import alternative, chance, choice, errors, skill, standing, totals
from harness.corpus.scale import PAIRWISE, Scale
from tests.support.scored import STARS as STARS_CONFIG
from tests.support.scored import judged, panel, recorded
from tests.support.studies import Found, corpus_of, study_of, verdict_rows
from tests.support.trusted import PASS_FAIL, STARS, ZERO_ONE, confused, rated, slipped


def found(analysis, *arguments, **judges):
    return Found(study_of(*rated(*arguments, **judges)), analysis)


def noisy(rng, truth, size, slips=0.4):
    return np.where(rng.random(len(truth)) < slips, rng.integers(size, size=len(truth)), truth)


@pytest.mark.parametrize(("scale", "weights"), [(Scale("nominal", tuple("abcde")), None), (STARS, "quadratic")])
def test_kappa_and_recall_are_scikit_learns(scale, weights):
    rng = np.random.default_rng(0)
    truth = rng.choice(5, 200, p=[0.05, 0.1, 0.15, 0.2, 0.5])
    raters, judge = np.stack([noisy(rng, truth, 5) for _ in range(2)]), noisy(rng, truth, 5)
    figure, pairs = Found(study_of(*rated(raters, scale, j=judge)), chance, labels), (raters.ravel(), np.tile(judge, 2))
    kappa = figure("judge_kappa", rule="per_rater")
    assert kappa.estimate == pytest.approx(cohen_kappa_score(*pairs, weights=weights))
    assert kappa.rater_low <= kappa.low < kappa.estimate < kappa.high <= kappa.rater_high
    recalls = [figure("recall", rule="per_rater", subject=label).estimate for label in scale.labels]
    assert recalls == pytest.approx(recall_score(*pairs, average=None))
    assert figure("constant_agreement", rule="per_rater").estimate == pytest.approx((raters == 4).mean())


def test_an_empty_cell_does_not_pin_kappa_down():
    people, judge = confused(0, 8, 2, 90)
    assert found(chance, people, j=judge)("judge_kappa", rule="per_rater").high > 0.15


def test_a_few_shared_items_with_no_disagreement_do_not_pin_the_adjustment_down():
    people, judge = confused(500, 100, 100, 1300)
    ids = {"item": [f"{number:04}" for number in range(2000)]}
    first = pd.DataFrame(ids).assign(pool="people", rater="a", label=np.array(PASS_FAIL.labels)[people])
    corpus = corpus_of(pd.concat([first, first[::100].assign(rater="b")]), ids, PASS_FAIL)
    figure = Found(study_of(corpus, verdict_rows(corpus, judge, "j")), skill)
    assert figure("adjusted_skill", variant="between_raters").estimate == pytest.approx(1)
    adjusted = figure("adjusted_skill", variant="")
    assert adjusted.high - adjusted.estimate > 2 * (adjusted.estimate - adjusted.low)


def test_changes_between_judges_rest_on_the_items_that_both_scored():
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=200)
    first, second = noisy(rng, truth, 5, 0.6), np.where(np.arange(200) < 150, noisy(rng, truth, 5, 0.1), -1)
    change = found(choice, truth, STARS, a=first, b=second)("correlation_change", judge="a vs b")
    before, after = (spearmanr(one[:150], truth[:150]).statistic for one in (first, second))
    assert change.estimate == pytest.approx(after - before) and change.n == 150 and change.low > 0
    change = found(choice, truth, Scale("nominal", STARS.labels), a=first, b=second)("kappa_change")
    before, after = (cohen_kappa_score(one[:150], truth[:150]) for one in (first, second))
    assert change.estimate == pytest.approx(after - before)


def test_the_offset_is_in_ratings_and_a_panels_is_its_means(tmp_path):
    judges = recorded("a", label=[2, 3, 5]), recorded("b", label=[1, 2, 4]), recorded("s", True, score=[0, 7, 9])
    figure = Found(judged(tmp_path, [1, 2, 3], STARS_CONFIG, *judges, panel("jury", "a", "b")), totals)
    assert [figure("offset", judge=judge).estimate for judge in ("a", "jury")] == pytest.approx([4 / 3, 5 / 6])
    assert "a scale of its own" in figure("offset", judge="s").note


def test_doubt_and_misses_are_kept_apart_on_clear_and_split_items():
    raters, split = np.array([[0] * 40, [0] * 30 + [2] * 10]), np.arange(40) >= 30
    (corpus,) = rated(raters, PAIRWISE)
    first = np.where(np.arange(40) < 3, 4, 0)
    figure = Found(study_of(corpus, verdict_rows(corpus, [first, np.where(split, 4, first)])), errors)
    assert [figure(metric).estimate for metric in ("clear_misses", "contested_doubt")] == pytest.approx([0.1, 1])
    (corpus,), sure = rated(raters // 2), np.where(split, 0.6, 0.9)
    rows = verdict_rows(corpus, np.zeros(40, int), probabilities=np.stack([np.c_[sure, 1 - sure]] * 2))
    assert Found(study_of(corpus, rows), errors)("contested_doubt").estimate == pytest.approx(0.3)


@pytest.mark.parametrize("scale", [PASS_FAIL, ZERO_ONE])
@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ((100, 100, 100, 100), 0),
        ((0, 40, 0, 160), 0),
        ((5, 95, 95, 5), 0),
        ((2625, 2375, 2375, 2625), 0),
        ((50, 5, 45, 200), 1),
        ((50, 10, 10, 230), 2),
        ((30, 0, 0, 30), 2),
        ((1, 17, 0, 182), 0),
        ((12, 8, 8, 12), 0),
        ((7, 3, 3, 7), "cannot tell it from chance"),
        ((3, 0, 0, 97), "fewer than 5"),
        ((1, 0, 0, 1), "takes 20 independent items"),
    ],
)
def test_the_standing_with_one_rating_an_item(scale, table, expected):
    people, judge = confused(*table)
    row = found(standing, people, scale, j=judge)("standing")
    assert expected in row.note and np.isnan(row.estimate) if isinstance(expected, str) else row.estimate == expected


def test_a_judge_that_skips_most_failures_has_no_standing():
    people, judge = confused(60, 0, 0, 240)
    assert "no verdict on 75%" in found(standing, people, j=np.where(np.arange(300) < 45, -1, judge))("standing").note


@pytest.mark.parametrize(
    ("items", "failures", "people", "judge", "bar"),
    [
        (300, 0.5, 0.1, 0.1, ""),
        (300, 0.5, 0.05, 0.25, "trails_raters"),
        (40, 0.5, 0.1, 0.15, "unproven"),
        (25, 0.5, 0.05, 0.0, "few_shared_items"),
        (600, 0.5, 0.3, 0.1, "unreliable_pool"),
        (600, 0.05, 0.01, (0.05, 0.1), "constant_as_good"),
    ],
)
def test_what_bars_a_judge_from_standing_in(items, failures, people, judge, bar):
    rng = np.random.default_rng(1)
    truth = (rng.random(items) < failures) * 1
    figure = found(standing, [slipped(rng, truth, people) for _ in range(3)], j=slipped(rng, truth, judge))
    assert figure.tables["standings"]["bar"][0] == bar and (figure("standing").estimate == 3) == (not bar)


def test_where_no_rater_qualifies_the_alternative_test_cannot_tell():
    row = found(alternative, np.arange(50) % 2, j=np.arange(50) % 2)("alt_winning_rate")
    assert np.isnan(row.estimate) and "no item has two raters" in row.note


def test_a_few_shared_failures_that_were_all_confirmed_do_not_pin_the_relative_recall_down():
    people, judge = confused(500, 100, 100, 1300)
    ids = {"item": [f"{number:04}" for number in range(2000)]}
    first = pd.DataFrame(ids).assign(pool="people", rater="a", label=np.array(PASS_FAIL.labels)[people])
    corpus = corpus_of(pd.concat([first, first[::100].assign(rater="b")]), ids, PASS_FAIL)
    relative = Found(study_of(corpus, verdict_rows(corpus, judge, "j")), skill)("relative_recall", subject="fail")
    assert relative.high - relative.estimate > 2 * (relative.estimate - relative.low)
