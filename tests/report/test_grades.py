"""Judges of known worth, and the grade, the words and the next step that each must get."""

import numpy as np
import pytest

from harness.analyses.claim_rules import LOSSES
from harness.analyses.trust.grades import Grade, Limit
from harness.config.settings import Gate
from harness.corpus.scale import Scale
from harness.gates import Gated, apply_gates
from harness.report.context import ReportContext
from harness.report.summary import summarise
from tests.support.reports import results_of, said
from tests.support.studies import corpus_of, figure
from tests.support.trusted import STARS, confused, rated, slipped
from tests.support.verdict_cases import FAILURE, audit, claim_of, grounds, pairs, screen, text_of, with_columns


def standing(results, judge="j"):
    return figure(results.figures, "standing", judge=judge)


def passes(results, least):
    gated = Gated("", results.corpus.scale, results.rows)
    return apply_gates([Gate(metric="standing", min=least)], [gated])[0].passed


def test_a_judge_that_is_right_57_percent_of_the_time_is_poor_and_one_at_95_is_good():
    poor, good = (
        audit(people, j=judge) for people, judge in (confused(143, 107, 108, 142), confused(238, 12, 13, 237))
    )
    assert (standing(poor).estimate, standing(good).estimate) == (0, 2)
    assert claim_of(screen(poor), "grade").headline.startswith("j is poor: it matches people hardly better than chance")
    assert claim_of(screen(good), "grade").headline == "j is good: fit to gate on."
    assert "change its prompt or its model" in screen(poor).next_step
    assert screen(good).next_step.startswith("Nothing")
    assert "a true positive rate of 95%" in text_of(screen(good))
    assert "a true negative rate of 95%" in text_of(screen(good))


def test_a_judge_that_misses_three_failures_in_four_is_poor_though_it_passes_the_alternative_test():
    rng, (truth, judge) = np.random.default_rng(0), confused(20, 60, 0, 920)
    results = audit([slipped(rng, truth, 0.02) for _ in range(3)], j=judge)
    assert figure(results.figures, "alt_winning_rate").estimate == 1
    assert standing(results)[["estimate", "low", "high"]].tolist() == [0, 0, 0]
    assert not passes(results, 1)
    assert grounds(results).limit is Limit.RECALL


@pytest.mark.parametrize(("labels", "failure"), [("12345", "1"), ("54321", "1"), ("12345", "5")])
def test_on_a_rating_scale_a_judge_that_finds_no_failure_is_poor_and_ranks_last(labels, failure):
    scale, truth = Scale("ordinal", tuple(labels)), np.repeat(np.arange(5), (48, 60, 100, 100, 92))
    lenient, rough = np.maximum(truth, 2), np.clip(truth + (np.arange(400) % 3 - 1) * (truth > 0), 0, 4)
    if labels.index(failure):
        truth, lenient, rough = 4 - truth, 4 - lenient, 4 - rough
    results = audit([truth] * 3, scale, failure, j=lenient, k=rough)
    assert (
        figure(results.figures, "correlation", judge="j").estimate
        > figure(results.figures, "correlation", judge="k").estimate
    )
    assert figure(results.figures, "recall", judge="j", subject=failure, variant="cut", rule="per_rater").estimate == 0
    assert "j is poor: it misses 100% of the failures" in said(results, "standing")
    assert screen(results).findings[0].judge == "k"


def test_a_failure_on_a_rating_scale_is_that_rating_or_worse():
    truth = np.arange(200) % 5
    results = audit(truth, STARS, "2", j=np.where(truth < 2, 1 - truth, truth))
    cut = [figure(results.figures, "recall", subject=label, variant="cut", rule="per_rater") for label in "23"]
    assert [(row.estimate, row.n) for row in cut] == [(1, 80), (1, 120)]


def test_flips_earn_no_credit_as_ties():
    truth = np.where(np.arange(400) % 20 < 13, 1, np.arange(400) % 2 * 2)
    first_slot_on_ties = [np.where(truth == 1, slot, truth) for slot in (0, 2)]
    results = results_of(*pairs([truth] * 3, j=first_slot_on_ties))
    kappas = [figure(results.figures, "judge_kappa", rule="per_rater", variant=v).estimate for v in ("", "single_call")]
    assert kappas[0] == pytest.approx(1) and kappas[1] < 0.3
    assert standing(results).estimate == 0
    claim = claim_of(screen(results), "order")
    assert (claim.outcome, claim.rows[0].estimate) == ("found", pytest.approx(0.65))


def test_a_flip_is_called_a_flip_and_is_no_bias():
    truth, flips = np.arange(400) % 2 * 2, np.arange(400) % 20 < 2
    results = results_of(*pairs(truth, j=[np.where(flips, slot, truth) for slot in (0, 2)]))
    assert "j flips its winner on 10% of items" in text_of(screen(results))
    assert "“tie”" not in text_of(screen(results))
    assert not grounds(results).biased and standing(results).estimate == 2


def test_a_winner_that_reverses_on_over_a_fifth_of_swaps_is_fair_at_best():
    truth, flips = np.arange(1000) % 2 * 2, np.arange(1000) % 100 < 28
    results = results_of(*pairs(truth, j=[np.where(flips, slot, truth) for slot in (0, 2)]))
    assert figure(results.figures, "adjusted_skill").low > 0.6
    assert claim_of(screen(results), "grade").headline.endswith(
        "its winner flips on 28% of pairs when the responses change places."
    )
    assert "and also a winner that flips on at most 20% of pairs" in claim_of(screen(results), "grade").detail
    assert standing(results).estimate == 1 and "both orders" in screen(results).next_step


def test_a_judge_that_only_knows_the_model_is_no_better_than_that_rule():
    model = np.arange(600) % 2
    truth = np.where(np.arange(600) % 20 < 2, 1 - model, model)
    corpus, verdicts = rated(truth, j=model)
    results = results_of(with_columns(corpus, model=np.array(["a", "b"])[model]), verdicts, **FAILURE)
    assert figure(results.figures, "baseline_skill", subject="model").estimate == pytest.approx(0.8)
    assert grounds(results).grade is Grade.FAIR
    assert (
        "since guessing from which model wrote the response does as well" in claim_of(screen(results), "grade").headline
    )
    assert "poor within “model: a” and “model: b”" in claim_of(screen(results), "poor_slice").headline


def test_the_commonest_label_is_fitted_without_the_items_own_cluster():
    truth = np.arange(100) % 2
    corpus, verdicts = rated(truth, j=truth)
    results = results_of(
        with_columns(corpus, model=[f"m{n // 4 * 2 + n % 2}" for n in range(100)], cluster=np.arange(100) // 4),
        verdicts,
    )
    assert grounds(results).grade is Grade.GOOD


def test_on_pairs_the_longer_response_is_always_tried():
    truth = np.arange(200) % 2 * 2
    corpus, verdicts = pairs(truth, j=[truth, truth])
    longer = np.where(truth == 0, "a long answer", "short"), np.where(truth == 0, "short", "a long answer")
    results = results_of(with_columns(corpus, response_a=longer[0], response_b=longer[1]), verdicts)
    assert "since always picking the longer response does as well" in claim_of(screen(results), "grade").headline


def test_a_large_slice_on_which_a_good_judge_is_poor_is_named():
    rng, truth, spanish = np.random.default_rng(0), np.arange(1000) % 2, np.arange(1000) < 100
    corpus, verdicts = rated(truth, j=np.where(spanish, rng.integers(2, size=1000), truth))
    summary = screen(results_of(with_columns(corpus, language=np.where(spanish, "es", "en")), verdicts))
    assert (
        claim_of(summary, "poor_slice").headline == "But j is poor within “language: es”, so do not rely on it there."
    )
    assert "“language: es”" in summary.next_step


def by_topic(billing, others, raters=1):
    """The first screen for a judge with one two-by-two table on billing, and another on the other items."""
    people, judge = np.hstack([confused(*billing), confused(*others)])
    corpus, verdicts = rated([people] * raters, j=judge)
    topic = np.repeat(["billing", "other"], [sum(billing), sum(others)])
    return screen(results_of(with_columns(corpus, topic=topic), verdicts, **FAILURE))


@pytest.mark.parametrize(
    ("billing", "raters", "fault", "figures"),
    [
        ((10, 20, 7, 114), 1, "misses far more of the failures", ("catches 33% of the failures", "95% elsewhere")),
        ((10, 20, 7, 114), 2, "misses far more of the failures", ("catches 33% of the failures", "95% elsewhere")),
        ((48, 2, 40, 60), 1, "raises far more false alarms", ("clears 60% of the other items", "97% elsewhere")),
    ],
)
def test_a_slice_with_a_far_lower_recall_is_named_though_it_is_not_shown_to_be_poor(billing, raters, fault, figures):
    summary = by_topic(billing, (53, 3, 5, 188), raters)
    claim = claim_of(summary, "slice_recall")
    assert claim.headline == f"But j {fault} within “topic: billing”, so do not rely on it there."
    assert all(figure in claim.detail for figure in figures)
    assert summary.next_step.startswith("Read the misses of j on “topic: billing”")


@pytest.mark.parametrize(
    ("billing", "others"),
    [
        pytest.param((22, 8, 5, 116), (45, 11, 7, 186), id="chance"),
        pytest.param((30, 30, 0, 940), (380, 19, 0, 601), id="one rate of rater's slips, where failures are rare"),
        pytest.param((830, 170, 0, 1000), (990, 10, 0, 1000), id="good there too"),
    ],
)
def test_a_lower_recall_in_a_slice_is_not_always_the_judges_fault(billing, others):
    assert not {"slice_recall", "poor_slice"} & {claim.kind.name for claim in by_topic(billing, others).findings}


def test_a_slice_on_which_the_raters_do_no_better_is_not_held_against_the_judge():
    rng, truth, hard = np.random.default_rng(0), np.arange(1200) % 2, np.arange(1200) < 400
    corpus, verdicts = rated([np.where(hard, slipped(rng, truth, 0.25), truth) for _ in range(2)], j=truth)
    results = results_of(with_columns(corpus, topic=np.where(hard, "hard", "easy")), verdicts, **FAILURE)
    assert results.figures.query("metric == 'recall_gap' and variant == ''")["high"].min() < -0.15
    assert "far more" not in said(results, "standing")


@pytest.mark.parametrize(
    ("table", "bars"),
    [
        ((63, 23, 12, 302), "good takes 0.6, and also a true positive rate of 80%."),
        ((40, 60, 0, 300), "fair takes 0.4, and also a true positive rate of 50%."),
        ((195, 5, 50, 150), "good takes 0.6, and also a true negative rate of 80%."),
        ((18, 2, 3, 77), "good takes 0.6, and also a true positive rate of 80%."),
        ((238, 12, 13, 237), "fair takes 0.4, and good 0.6."),
    ],
)
def test_the_bar_that_decides_the_grade_is_quoted(table, bars):
    people, judge = confused(*table)
    assert bars in claim_of(screen(audit(people, j=judge)), "grade").detail


def test_a_judge_that_is_level_with_the_raters_is_not_told_that_items_lack_a_second_rating():
    rng, truth = np.random.default_rng(0), np.arange(40) % 2
    *people, judge = (truth ^ np.isin(np.arange(40), wrong) for wrong in rng.permutation(40)[:16].reshape(4, 4))
    detail = claim_of(screen(audit(people, j=judge)), "grade").detail
    assert "the test, which takes one rater at a time, cannot rule out that it trails them" in detail


def test_beside_one_careless_rater_a_perfect_judge_is_told_to_recheck_the_labels():
    people, judge = confused(20, 34, 0, 446)
    summary = screen(audit(people, j=judge))
    assert "unless the misses are the rater's own mistakes" in claim_of(summary, "grade").headline
    assert summary.next_step.startswith("Have a second person re-check the failures that j missed, on a page")


def test_beside_three_careless_raters_a_perfect_judge_is_not_poor():
    rng, (truth, _) = np.random.default_rng(0), confused(40, 0, 0, 960)
    results = audit([slipped(rng, truth, 0.07) for _ in range(3)], j=truth)
    assert figure(results.figures, "recall", rule="per_rater", subject="fail").high < 0.5
    assert grounds(results).grade >= Grade.GOOD
    assert "A second rater would score" in text_of(screen(results))


def test_raters_who_barely_agree_do_not_make_a_guess_fair():
    rng = np.random.default_rng(0)
    *people, guess = (rng.random((4, 1500)) < 0.12) * 1
    assert grounds(audit(people, j=guess)).grade is Grade.POOR


def test_rare_failures_leave_a_judge_with_both_rates_at_95_percent_fair():
    people, judge = confused(38, 2, 198, 3762)
    results = audit(people, j=judge)
    assert figure(results.figures, "adjusted_skill").estimate == pytest.approx(0.26, abs=0.005)
    assert claim_of(screen(results), "grade").headline.endswith("but not as a gate, since 84% of its flags are false.")


def test_biased_totals_leave_the_grade_alone_and_hold_the_standing_at_1():
    rng, (truth, judge) = np.random.default_rng(0), confused(500, 0, 100, 400)
    results = audit([slipped(rng, truth, 0.1) for _ in range(3)], j=judge)
    assert (grounds(results).grade, standing(results).estimate) == (Grade.STANDS_IN, 1)
    assert not passes(results, 2)
    assert claim_of(screen(results), "biased_totals").sign == 1


@pytest.mark.parametrize("table", [(60, 12, 25, 103), (21, 1, 9, 369)])
def test_an_offset_that_is_only_unsure_is_called_unsettled(table):
    people, judge = confused(*table)
    results = audit(people, j=judge)
    claim = claim_of(screen(results), "biased_totals")
    assert (claim.outcome, claim.rows[0].sign) == ("cannot_tell", 1)
    assert "point toward a bias in the totals, but it is not settled" in claim.headline


def test_a_grade_whose_interval_reaches_another_is_probable_and_says_what_would_settle_it():
    def scaled(times):
        people, judge = confused(*(times * np.array([18, 2, 3, 77])))
        return audit(people, j=judge)

    few = scaled(1)
    assert standing(few)[["estimate", "low", "high"]].tolist() == [2, 1, 2]
    assert claim_of(screen(few), "grade").headline.endswith(
        "is probably good: likely fit to gate on. More labels could show that it misses too many items of one label."
    )
    needed = grounds(few).items_to_settle
    assert f"about {needed:,} labelled items" in text_of(screen(few))
    assert standing(scaled(needed // 100)).low == 2


def test_a_judge_is_not_good_at_catching_failures_that_the_labels_lack():
    truth = np.arange(200) % 4 + 1
    results = audit(truth, STARS, "1", j=truth)
    assert "fewer than 5 of its items are labelled “1”" in standing(results).note
    assert not passes(results, 1)


def test_verdicts_that_are_missing_on_the_failures_alone_are_no_all_clear():
    people, judge = confused(126, 0, 0, 474)
    corpus, verdicts = rated(people, j=judge)

    def without(items):
        return results_of(corpus, verdicts[~items[corpus.positions(verdicts["item"])]], **FAILURE)

    summary = screen(without(np.arange(600) < 18))
    (claim,) = (claim for claim in summary.findings if claim.kind is LOSSES)
    assert (claim.outcome, claim.rows[0].subject) == ("found", "fail")
    assert claim.rows[1].estimate == pytest.approx(18 / 126)
    assert not summary.next_step.startswith("Nothing")
    assert "no verdict on 50%" in standing(without(np.arange(600) < 63)).note
    assert standing(without(np.arange(600) % 2 == 0)).estimate == 2


def test_a_good_judge_whose_calls_often_fail_gets_no_all_clear():
    people, judge = confused(900, 0, 0, 2100)
    corpus, verdicts = rated(people, j=judge)
    failed = np.arange(len(verdicts)) % 16 == 0
    verdicts.loc[failed, ["label", "code", "cause"]] = [None, None, "failed_call"]
    step = screen(results_of(corpus, verdicts, **FAILURE)).next_step
    assert step.startswith("Before you gate on j, decide what becomes of the 6% of items that get no verdict.")


def test_a_failed_gate_leaves_something_to_do():
    people, judge = confused(238, 12, 13, 237)
    results = audit(people, j=judge)
    failed = apply_gates([Gate(metric="standing", min=3)], [Gated("", results.corpus.scale, results.rows)])
    assert summarise(ReportContext(results), failed).next_step.startswith("Look into the failed gate")


def test_where_the_raters_are_the_weak_link_the_labels_are_mended_first():
    rng, (truth, _) = np.random.default_rng(0), confused(150, 0, 0, 1350)
    summary = screen(audit([slipped(rng, truth, 0.17) for _ in range(2)], j=slipped(rng, truth, 0.1)))
    assert summary.next_step.startswith("Sharpen the raters' guidelines")
    assert "are false" not in text_of(summary)


def test_a_good_judge_that_could_be_poor_is_not_yet_fit_to_gate_on():
    people, judge = confused(5, 1, 0, 94)
    summary = screen(audit(people, j=judge))
    assert claim_of(summary, "grade").headline.endswith("so do not gate on it yet.")
    assert summary.next_step.startswith("Label more items")


def test_a_good_grade_with_a_recall_under_80_percent_says_that_the_bar_is_relative():
    first, judge = confused(450, 150, 150, 1250)
    corpus, verdicts = rated([first, first ^ (np.arange(2000) % 400 == 0)], j=judge)
    ratings = corpus.ratings[(corpus.ratings["rater"] == "0") | (corpus.ratings["item"].astype(int) % 80 == 0)]
    grade = claim_of(screen(results_of(corpus_of(ratings, corpus.items, corpus.scale), verdicts, **FAILURE)), "grade")
    assert "good relative to a second rater" in grade.headline
    assert "Its own true positive rate is under 80%, but that bar for a good grade is relative" in grade.detail
