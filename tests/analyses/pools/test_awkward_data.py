"""Thin, lopsided or constant data gives a stated reason, never a crash or a confident number."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.analyses.leaderboards import rankings
from harness.analyses.pools import divergence, gap, within
from harness.corpus.scale import PAIRWISE, Scale
from tests.support.studies import Found, corpus_of, study_of, verdict_rows
from tests.support.world import World

CORPUS = World(items=120, raters=8).draw(np.random.default_rng(0)).corpus
RATINGS, ITEMS = CORPUS.ratings, CORPUS.items
SCALES = (PAIRWISE, Scale("ordinal", PAIRWISE.labels), Scale("nominal", PAIRWISE.labels))


def explained(ratings=RATINGS, items=ITEMS, codes=None, analyses=(), **options):
    """Every row has a finite estimate, or else a reason; and every interval is in order."""
    corpus = corpus_of(ratings, items, **options)
    verdicts = [] if codes is None else [verdict_rows(corpus, codes)]
    found = Found(
        study_of(corpus, *verdicts, bootstrap={"replicates": 100}), *analyses or (within, gap, divergence, rankings)
    )
    rows = found.figures
    assert (np.isfinite(rows["estimate"]) | (rows["note"] != "")).all()
    assert not np.isinf(rows[["estimate", "low", "high", "rater_low", "rater_high"]]).any(axis=None)
    assert not ((rows["low"] > rows["high"]) | (rows["rater_low"] > rows["low"])).any()
    assert not rows.duplicated(["metric", "judge", "pool", "rule", "subject", "variant"]).any()
    return found


def reason(row):
    assert np.isnan(row.estimate)
    return row.note


@pytest.mark.filterwarnings("error")
@settings(max_examples=20)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 3), st.sampled_from("pqr"), st.sampled_from(PAIRWISE.labels), st.sampled_from(["", *"uv"])
        ),
        min_size=1,
        max_size=14,
    ),
    st.lists(st.sampled_from(["", *"xyz"]), min_size=8, max_size=8),
    st.lists(st.integers(-1, 2), min_size=4, max_size=4),
    st.sampled_from(SCALES),
)
def test_any_handful_of_ratings_is_explained(rows, models, codes, scale):
    items = {"item": range(4), "model_a": models[:4], "model_b": models[4:], "model": models[:4]}
    assert len(explained(rows, items, codes, scale=scale).figures)


def test_one_pool_gets_its_agreement_and_its_board():
    figure = explained(RATINGS[RATINGS["pool"] == "crowd"])
    assert 0 < figure("alpha").estimate < 1
    assert figure("score", rule="per_rater", subject="5").estimate > 0.5
    assert not figure.figures["pool"].str.contains(" vs ").any()
    assert not figure.caveats


def test_a_third_pool_leaves_the_first_pair_as_it_was():
    third = RATINGS[RATINGS["pool"] == "crowd"].iloc[::3].assign(pool="staff", label="tie")
    three, two = explained(pd.concat([RATINGS, third])), explained()
    assert set(three.figures.query("metric == 'pool_gap'")["pool"]) == {
        "crowd vs expert",
        "crowd vs staff",
        "expert vs staff",
    }
    columns = ["metric", "rule", "estimate", "low", "high", "rater_low", "p"]
    pair = [found.figures.query("pool == 'crowd vs expert'")[columns].reset_index(drop=True) for found in (three, two)]
    pd.testing.assert_frame_equal(*pair, atol=1e-6)
    assert "the staff pool has one rater an item" in reason(three("pool_gap", pool="crowd vs staff"))
    twice = pd.concat([RATINGS, RATINGS[RATINGS["pool"] == "crowd"].assign(pool="staff", label="tie")])
    tested = explained(twice, analyses=[gap])("pool_gap", pool="crowd vs staff")
    assert tested.p_adjusted > tested.p


def test_pools_that_share_no_item_are_not_compared_but_keep_their_boards():
    figure = explained(RATINGS[(RATINGS["item"].astype(int) < 60) == (RATINGS["pool"] == "crowd")])
    paired = figure.figures[figure.figures["pool"] == "crowd vs expert"]
    assert paired["estimate"].isna().all()
    assert set(paired["note"]) == {gap.NO_OVERLAP}
    assert "no other pool rated" in figure("score", pool="crowd", rule="per_rater", subject="0").note


def test_constant_labels_have_no_alpha_no_gap_and_no_order():
    figure = explained(RATINGS.assign(label="tie"))
    assert "same label" in reason(figure("alpha", pool="crowd"))
    assert "same label" in reason(figure("pool_gap"))
    assert "same label" in reason(figure("board_tau", rule="per_rater"))
    differ = figure("pools_differ", rule="per_rater")
    assert differ.estimate == differ.low == 0 < differ.high


def test_one_rating_a_pool_cannot_tell_a_pool_effect_from_noise():
    figure = explained(RATINGS.drop_duplicates(["item", "pool"]))
    assert "cannot be told from rater noise" in reason(figure("pool_gap"))
    floor = figure("pools_differ_floor", rule="force_tie")
    assert floor.estimate == pytest.approx(figure("pools_differ", rule="force_tie").estimate)
    assert floor.note.startswith("120 of 120 items")


def test_two_raters_a_pool_are_too_few_for_the_test():
    rows = [(item, pool, "AB"[pool == "q"], rater) for item in range(50) for pool in "pq" for rater in "uv"]
    figure = explained(rows, None)
    assert figure("pool_gap").estimate == 1
    assert figure("pool_gap").p == pytest.approx(1 / 3, abs=0.04)
    assert any(gap.TOO_FEW_RATERS in caveat for caveat in figure.caveats)


def test_without_rater_ids_there_is_no_rater_interval():
    figure = explained(RATINGS.drop(columns="rater"))
    assert "permutes ratings within items" in figure("pool_gap").note
    differ = figure("pools_differ", rule="force_tie")
    assert np.isnan(differ.rater_low)
    assert "lacks rater ids" in differ.note


def test_without_models_the_leaderboard_is_skipped_with_a_reason():
    figure = explained(items=ITEMS[["item", "cluster"]])
    assert figure("pools_differ", rule="per_rater").estimate > 0
    assert "`model_a`" in reason(figure("board_tau", rule="per_rater"))
    assert any(caveat.startswith("There is no leaderboard") for caveat in figure.caveats)


def test_a_model_with_two_losses_is_flagged_and_leaves_the_other_strengths_alone():
    extra = ITEMS.iloc[:2].assign(item=["x1", "x2"], model_a="loser")
    lost = pd.DataFrame(
        [(item, pool, "B", "z") for item in extra["item"] for pool in CORPUS.pools],
        columns=["item", "pool", "label", "rater"],
    )
    figure = explained(pd.concat([RATINGS, lost]), pd.concat([ITEMS, extra.assign(cluster=["0", "1"])]))
    key, before = {"pool": "crowd", "rule": "per_rater"}, explained(analyses=[rankings])
    assert "no finite strength" in reason(figure("score", **key, subject="loser", variant="bradley_terry"))
    score, rank = (figure(metric, **key, subject="loser") for metric in ("score", "rank"))
    assert score.estimate == 0 < 0.5 < score.high
    assert rank.low < rank.estimate == 7
    assert "few clusters" in score.note
    for model in "012345":
        strengths = [found("score", **key, subject=model, variant="bradley_terry") for found in (figure, before)]
        assert strengths[0].estimate == pytest.approx(strengths[1].estimate, abs=1e-5)


def test_bradley_terry_allows_for_whom_a_model_met():
    """The middle model plays the weak one four times as often as the strong one."""
    games = [("strong", "middle", "AAB"), ("middle", "weak", "AAAAAB" * 2)]
    played = [(a, b, label) for a, b, labels in games for label in labels * 4]
    items = pd.DataFrame(played, columns=["model_a", "model_b", "label"]).reset_index(names="item")
    figure = explained(items[["item", "label"]].assign(pool="p"), items.drop(columns="label"))

    def lead(**key):
        strong, middle = (
            figure("score", rule="per_rater", subject=one, **key).estimate for one in ("strong", "middle")
        )
        return strong - middle

    assert lead() < 0
    assert lead(variant="bradley_terry") == pytest.approx(np.log(2), abs=1e-5)


def test_one_cluster_gives_no_interval_and_no_displacement():
    figure = explained(items=ITEMS.assign(cluster="all"))
    assert "one cluster" in figure("pools_differ", rule="per_rater").note
    assert "one cluster" in reason(figure("displacement", rule="per_rater"))


def test_a_judge_that_always_ties_has_no_order_to_compare():
    figure = explained(codes=np.full(120, 2))
    assert "same score" in reason(figure("judge_tau", pool="crowd", rule="per_rater"))


def test_pools_split_more_where_the_models_are_close():
    corpus = World(items=4000, pool_effects=(0, 0), rater_effect_sd=0).draw(np.random.default_rng(0)).corpus
    figure = Found(study_of(corpus, bootstrap={"replicates": 100}), divergence)
    bands = figure.tables["divergence_by_quality_gap"].query("rule == 'per_rater'")
    assert bands["items"].sum() == 4000
    assert np.average(bands["differ"], weights=bands["items"]) == pytest.approx(
        figure("pools_differ", rule="per_rater").estimate
    )
    assert bands["differ"].iloc[0] > bands["high"].iloc[-1]


def test_the_pool_test_finds_a_real_pool_effect():
    world = replace(World(items=600, raters=12), pool_effects=(1.2, -0.2), rater_effect_sd=0.3)
    found = Found(study_of(world.draw(np.random.default_rng(0)).corpus), gap)("pool_gap")
    assert found.p < 0.01
    assert found.rater_low > 0
