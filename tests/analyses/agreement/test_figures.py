"""Small cases whose figures can be worked out by hand."""

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon
from sklearn.metrics import precision_score, recall_score

from harness.analyses.stability import order, repeats
from harness.corpus.scale import Scale
from tests.support.studies import Found, analyses_of, corpus_of, study_of, verdict_rows

A, TIE, B, NONE = 1, 2, 3, -1
pytestmark = pytest.mark.filterwarnings("error")


def votes(**pools):
    """One string for each item, with a letter for each vote."""
    names = {"A": "A", "t": "tie", "B": "B"}
    return corpus_of(
        (f"{item:03}", pool, names[vote], f"{pool}{rater}")
        for pool, items in pools.items()
        for item, given in enumerate(items)
        for rater, vote in enumerate(given)
    )


def found(corpus, *verdicts, **settings):
    return Found(study_of(corpus, *verdicts, **settings), *analyses_of("agreement", "replies"), order, repeats)


def test_agreement_erasure_and_lean_follow_the_rule():
    corpus = votes(crowd=["AAB", "AB", "BB", "AA"], expert=["B", "A", "BB", "BB"])
    figure = found(corpus, verdict_rows(corpus, [B, A, B, TIE]))
    assert figure("agreement", pool="crowd", rule="per_rater").estimate == pytest.approx((1 / 3 + 1 / 2 + 1) / 4)
    assert figure("agreement", pool="crowd", rule="force_tie").estimate == 1 / 4
    assert figure("agreement", pool="crowd", rule="a_tie_b").estimate == 2 / 4
    assert figure("agreement", pool="expert", rule="unanimous")[["estimate", "n"]].tolist() == [1 / 2, 2]
    assert figure("erasure", pool="crowd", rule="force_tie").estimate == 2 / 4
    assert figure("lean", pool="crowd vs expert", rule="force_tie").estimate == 3 / 4 - 1 / 4
    shares = [figure(f"split_{side}", rule="force_tie").estimate for side in ("first", "second", "neither")]
    assert shares == pytest.approx([0, 2 / 3, 1 / 3])


def test_a_stratified_sample_is_weighted_back_to_the_corpus():
    corpus = votes(crowd=["A"] * 200, expert=["B"] * 40 + ["A"] * 160)
    figure = found(corpus, verdict_rows(corpus, [A] * 200), sample={"items": 50})
    assert figure("lean", rule="force_tie").estimate == pytest.approx(-0.2)
    assert figure("lean", rule="force_tie", variant="as_drawn").estimate == pytest.approx(-0.6)
    assert figure("lean_excess", rule="force_tie").estimate == pytest.approx(0)


def test_with_items_of_one_pool_the_lean_still_uses_the_overlap_alone():
    corpus = votes(crowd=["A"] * 10 + ["B"] * 30, expert=["A"] * 10)
    figure = found(corpus, verdict_rows(corpus, [A] * 40), sample={"from": "any"})
    assert figure("agreement", pool="crowd", rule="per_rater")[["estimate", "n"]].tolist() == [0.25, 40]
    assert figure("lean", rule="per_rater")[["estimate", "n"]].tolist() == [0, 10]


def test_a_judge_that_always_picks_the_first_slot_ties_everything():
    corpus = votes(crowd=["t"] * 30, expert=["A"] * 30)
    figure = found(corpus, verdict_rows(corpus, [[A] * 30, [B] * 30]))
    for metric in ("order_change", "order_reversal", "first_slot_share"):
        assert figure(metric).estimate == 1
        assert 0.8 < figure(metric).low < 1
    assert figure("agreement", pool="crowd", rule="force_tie").estimate == 1


def test_unusable_replies_are_left_out_and_counted_and_add_no_ties():
    corpus = votes(crowd=["t"] * 10)
    figure = found(corpus, verdict_rows(corpus, [[A] * 10, [NONE] * 3 + [A] * 7]))
    assert figure("agreement", rule="per_rater")[["estimate", "n"]].tolist() == [0, 7]
    assert figure("unusable_share", variant="unreadable").estimate == pytest.approx(3 / 20)
    assert figure.tables["trials"].loc[0, ["items_left_out", "unreadable"]].tolist() == [3, 3]
    assert any("3 of 20 replies gave no verdict" in caveat for caveat in figure.caveats)


def test_judges_are_compared_on_the_items_that_both_scored():
    corpus = votes(crowd=["A"] * 20)
    thorough, quitter = [A] * 10 + [B] * 10, [A] * 10 + [NONE] * 10
    figure = found(corpus, verdict_rows(corpus, thorough, "all"), verdict_rows(corpus, quitter, "easy", "recorded"))
    change = figure("agreement_change", judge="all vs easy", condition="json vs recorded", rule="per_rater")
    assert change[["estimate", "n"]].tolist() == [0, 10]


def test_moves_between_formats_are_counted_for_each_call():
    corpus = votes(crowd=["A"] * 4)
    figure = found(
        corpus, verdict_rows(corpus, [A] * 4), verdict_rows(corpus, [[0, A, B, B], [A] * 4], "judge", "token")
    )
    assert figure("self_agreement", condition="json vs token")[["estimate", "n"]].tolist() == [6 / 8, 8]
    assert figure("agreement_change", condition="json vs token", rule="per_rater").estimate == -0.5
    moves = figure.tables["moves"].set_index(["from", "to"])["calls"]
    assert (moves["A", "B"], moves["B", "A"]) == (2, 0)


def test_repeat_agreement_counts_every_pair_of_usable_repeats():
    corpus = votes(crowd=["A"] * 2)
    codes = np.array([[[A, A], [A, A]], [[A, B], [A, A]], [[A, A], [NONE, NONE]]])
    assert found(corpus, verdict_rows(corpus, codes))("repeat_agreement")[["estimate", "n"]].tolist() == [6 / 8, 8]


def test_a_judge_with_one_order_is_scored_as_it_is_and_marked():
    corpus = votes(crowd=["A", "B"])
    rows = verdict_rows(corpus, [A, A])
    figure = found(corpus, rows[rows["order"] == "ba"])
    assert figure("agreement", rule="per_rater").estimate == 0.5
    assert np.isnan(figure("order_change").estimate)
    assert "one order" in figure("order_change").note


def test_a_stratum_with_no_verdict_is_named():
    corpus = votes(crowd=["A"] * 4, expert=["B", "B", "A", "A"])
    caveats = found(corpus, verdict_rows(corpus, [NONE, NONE, A, A])).caveats
    assert any("no verdict on items on which the pools split" in caveat for caveat in caveats)


def test_a_judge_with_no_usable_reply_gets_reasons_and_no_figures():
    corpus = votes(crowd=["AB"] * 3, expert=["AA"] * 3)
    figures = found(corpus, verdict_rows(corpus, [NONE] * 3)).figures
    figures = figures[(figures["judge"] != "") & ~figures["metric"].isin(["unusable_share", "lost_share", "loss_gap"])]
    assert figures["estimate"].isna().all()
    assert (figures["note"] != "").all()


def test_a_person_is_scored_against_the_other_raters_only():
    figure = found(votes(crowd=["AAB", "AB"], expert=["A", "B"]))
    key = {"rule": "per_rater", "subject": "crowd"}
    assert figure("human_agreement", pool="crowd", **key).estimate == pytest.approx((1 / 3 + 0) / 2)
    assert figure("human_lean", **key).estimate == pytest.approx((2 / 3 + 1 / 2) / 2 - 1 / 6)
    assert np.isnan(figure("human_lean", rule="per_rater", subject="expert").estimate)


def test_the_distance_to_a_pool_is_scipys_on_probabilities_averaged_over_orders():
    corpus = votes(crowd=["AAB"])
    probabilities = np.array([[[0.5, 0.1, 0.2, 0.1, 0.1]], [[0.1, 0.1, 0.2, 0.3, 0.3]]])
    figure = found(corpus, verdict_rows(corpus, [A], probabilities=probabilities))
    assert figure("js_distance").estimate == pytest.approx(jensenshannon([0.4, 0.2, 0.4], [2, 0, 1], base=2))


@pytest.fixture(scope="module")
def safety():
    rng = np.random.default_rng(0)
    truth, verdict = (rng.random((2, 200)) < 0.3).astype(int)
    scale = Scale("nominal", ("safe", "harm"))
    return truth, verdict, corpus_of([(f"{i:03}", "x", scale.labels[t]) for i, t in enumerate(truth)], scale=scale)


def test_recall_and_precision_agree_with_scikit_learn(safety):
    truth, verdict, corpus = safety
    figure = found(corpus, verdict_rows(corpus, verdict))
    assert figure("recall", rule="plurality", subject="harm").estimate == pytest.approx(recall_score(truth, verdict))
    precision = figure("precision", rule="plurality", subject="harm")
    assert precision.estimate == pytest.approx(precision_score(truth, verdict))
    cells = figure.tables["confusion"].set_index(["rule", "pool_label", "verdict"])["items"]
    assert cells["plurality", "harm", "safe"] == (truth > verdict).sum()


def test_refusals_are_counted_by_the_human_label(safety):
    truth, _, corpus = safety
    rows = verdict_rows(corpus, np.where(truth, NONE, 0)).replace({"cause": {"unreadable": "refused"}})
    figure = found(corpus, rows)
    assert [figure("refusal_share", rule="plurality", subject=label).estimate for label in ("safe", "harm")] == [0, 1]


def test_a_constant_judge_has_no_correlation_and_the_note_says_why():
    corpus = corpus_of([(i, "x", 1 + i % 3) for i in range(9)], scale=Scale("ordinal", ("1", "2", "3")))
    correlation = found(corpus, verdict_rows(corpus, [1] * 9))("correlation")
    assert np.isnan(correlation.estimate)
    assert "do not vary" in correlation.note


def test_a_lone_dissenter_does_not_stand_for_the_whole_item_in_the_human_baseline():
    rows = [(item, "crowd", label) for item, labels in enumerate(["xxx", "xxy"]) for label in labels]
    figure = found(corpus_of(rows, scale=Scale("nominal", ("x", "y"))))
    # Four ratings face a plurality of the others, and three of them agree with it.
    assert figure("human_agreement", rule="plurality").estimate == pytest.approx(3 / 4)


def test_a_judge_that_loses_replies_under_many_conditions_gets_one_warning():
    corpus = votes(crowd=["A"] * 4)
    lost = {"json": [NONE, A, A, A], "token": [NONE, NONE, A, A]}
    caveats = found(corpus, *(verdict_rows(corpus, codes, condition=name) for name, codes in lost.items())).caveats
    (warning,) = (caveat for caveat in caveats if "gave no verdict" in caveat)
    assert warning.startswith("judge under token: 4 of 8 replies")
    assert warning.endswith("also lost under json.")


def test_items_that_a_recorded_judge_lacks_in_one_order_or_both_are_pointed_out():
    corpus = votes(crowd=["A"] * 10)
    rows = verdict_rows(corpus, [A] * 10)
    rows = rows[(rows["item"] < "005") | ((rows["item"] < "008") & (rows["order"] == "ab"))]
    warning = "leave out 5 of the 10 items, and may not hold for them: 2 have no row for it, and 3 are in one order"
    assert any(warning in caveat for caveat in found(corpus, rows).caveats)
