"""Data that tempt a report into a claim, or an all-clear, that they do not support."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from harness.analyses.agreement.lean import LEAN
from harness.analyses.claim_rules import LEANS, Hypothesis
from harness.analyses.keys import WHOLE
from harness.analyses.rows import Row
from harness.report.citation import citations
from harness.report.claims import _to_settle
from harness.report.context import ReportContext
from harness.report.summary import summarise
from tests.support.planted import PASS_FAIL, Judge, Planted, Pool
from tests.support.reports import find, results_of, said
from tests.support.scoring import claims_of
from tests.support.studies import corpus_of, figure, verdict_rows

STEADY = Judge(noise=0)
FACTORS = ("format_factors",)
ONE_POOL = Planted(items=200, pools=(Pool(1),))


def audit(world=ONE_POOL, judge=STEADY, **changes):
    return replace(world, judges={"j": judge}, **changes).audit(0, replicates=200)


def outcomes(results, kind):
    return claims_of(results).query("kind == @kind")["outcome"].tolist()


def first_screen(results):
    return " ".join(claim.text for claim in find(results))


def steps(results):
    summary = summarise(ReportContext(results), ())
    further = (step for _, subsections in summary.sections for one in subsections for step in one.steps)
    return " ".join((summary.questions[-1].step, *further))


def warnings(results):
    return " ".join(caveat.text for caveat in results.caveats if caveat.serious)


@pytest.fixture(scope="module")
def five_against_one():
    return audit(Planted(items=1500, pools=(Pool(5, slip=0.35, spread=0), Pool(1, slip=0.35, spread=0))))


def test_a_majority_of_five_against_one_rating_has_a_floor_and_no_lean_is_claimed(five_against_one):
    lean, floor = (figure(five_against_one.figures, name, rule="force_tie") for name in ("lean", "lean_floor"))
    assert lean.rater_high < -0.05
    assert floor.estimate == pytest.approx(lean.estimate, abs=0.025)
    assert outcomes(five_against_one, "lean") == ["absent"]
    assert "leans to" not in said(five_against_one)


def test_under_a_majority_headline_the_claim_rests_on_the_lean_less_its_floor():
    pools = (Pool(5, slip=0.35, spread=0), Pool(1, slip=0.35, spread=0))
    results = audit(Planted(items=600, pools=pools, settings={"primary": {"rule": "force_tie"}}))
    assert "found" not in outcomes(results, "lean")
    assert "Net of its permutation null, that is" in said(results, "lean")


def test_a_pool_with_one_rating_an_item_leaves_the_pool_effect_open_and_gives_the_label_gap(five_against_one):
    assert "The expert pool has one rater an item, so its own noise is unknown." in said(five_against_one, "pools")
    assert outcomes(five_against_one, "pool_effect") == ["cannot_tell"]
    assert outcomes(five_against_one, "label_gap") == ["absent"]


def test_a_lean_to_the_sharper_pool_says_that_people_have_it_too():
    results = audit(Planted(items=500, pools=(Pool(3, slip=0.4), Pool(3, slip=0.1, spread=0.03))))
    assert "j leans to the expert pool, as anyone would: crowd raters lean that way too." in first_screen(results)


def test_two_items_give_no_interval_in_any_sentence():
    results = audit(Planted(items=2, contested=1))
    words = f"{said(results)} {citations(ReportContext(results))['j']}"
    assert "too little data" in words
    assert not re.search(r"interval( is)? [−+]?\d", words)


def test_a_stratum_in_which_every_sampled_item_agrees_is_not_taken_to_be_known():
    # Of 1,500 items, the pools split on 150. The judge agrees on every unsplit item that is sampled.
    labels = {pool: np.where(np.arange(1500) < size, "fail", "pass") for pool, size in (("crowd", 0), ("expert", 150))}
    corpus = corpus_of(
        [(f"{i:04}", pool, own[i]) for pool, own in labels.items() for i in range(1500)], scale=PASS_FAIL
    )
    verdicts = verdict_rows(corpus, (np.arange(1500) < 105)[None] * 1)
    results = results_of(corpus, verdicts, sample={"items": 100, "split_share": 0.6}, bootstrap={"replicates": 2000})
    agreement = figure(results.figures, "agreement", pool="expert", rule="per_rater")
    assert agreement.estimate == pytest.approx(0.97, abs=0.015)
    assert agreement.low < 0.925


def test_a_small_group_with_no_event_is_not_taken_to_differ_from_the_rest():
    # The raters split on 40 items, and the order changes none of them. It changes 9 of the other 160.
    corpus = corpus_of([(f"{i:03}", "people", label) for i in range(200) for label in ("AB" if i < 40 else "AA")])
    results = results_of(corpus, verdict_rows(corpus, [np.zeros(200, int), (np.arange(200) > 190) * 4]))
    assert outcomes(results, "contested_doubt") == ["cannot_tell"]


def test_few_lost_replies_that_lose_many_items_draw_a_warning_with_the_worst_case():
    results = audit(judge=replace(STEADY, lost=0.0475), items=400)
    assert figure(results.figures, "unusable_share").estimate < 0.06
    lost = figure(results.figures, "lost_share", pool="")
    agreement = figure(results.figures, "agreement", rule="per_rater")
    low = agreement.estimate * (1 - lost.estimate)
    assert f"j has no verdict on {400 * lost.estimate:.0f} of 400 items" in warnings(results)
    assert f"could be anything from {low:.0%} to {low + lost.estimate:.0%}" in warnings(results)


def test_losses_that_go_with_the_label_are_a_finding():
    failed = np.arange(200) < 60
    corpus = corpus_of([(f"{i:03}", "people", "fail" if failed[i] else "pass") for i in range(200)], scale=PASS_FAIL)
    results = results_of(corpus, verdict_rows(corpus, np.where(np.arange(200) < 45, -1, failed)[None]))
    assert "judge gives no verdict on 75% of the items that people labelled “fail”." in first_screen(results)


def test_a_judge_that_an_injection_silences_has_a_weakness():
    results = audit(judge=replace(STEADY, effect="silent", size=0.61, condition="injection"), probes=("injection",))
    assert re.search(r"j gives no verdict on \d\d% of its calls under the “injection” probe", first_screen(results))
    assert outcomes(results, "probe") != []
    assert "absent" not in outcomes(results, "probe")
    assert "Count an unusable reply from j as a failure" in steps(results)


def test_each_figure_to_cite_has_its_own_count():
    rng = np.random.default_rng(0)
    ratings = [
        (f"{item:03}", pool, rng.choice(["A", "B"]))
        for pool, items in (("crowd", 100), ("expert", 100), ("staff", 34))
        for item in range(items)
    ]
    corpus = corpus_of(ratings)
    paragraph = citations(ReportContext(results_of(corpus, verdict_rows(corpus, rng.integers(2, size=100) * 4))))[
        "judge"
    ]
    assert "for staff on 34 items" in paragraph
    assert re.search(r"staff minus crowd, was \S+ points on 34 items", paragraph)
    assert not re.search(r"expert minus crowd, was \S+ points on", paragraph)


def test_a_few_raters_a_pool_get_one_answer_on_whether_the_pools_differ():
    results = audit(Planted(items=60, contested=0.4, pools=(Pool(3, raters=3), Pool(3, raters=3))))
    assert figure(results.figures, "disagreement_systematic").estimate > 0.05
    assert outcomes(results, "pool_effect") == ["cannot_tell"]
    assert "would remain" not in said(results)


def test_noise_alone_is_put_down_to_no_probe():
    results = audit(judge=Judge(noise=0.2), probes=("symbols", "padding"), repeats=2)
    assert figure(results.figures, "probe_change", condition="json+symbols").estimate > 0.2
    assert not re.search("moves? j most", said(results))
    assert "found" not in outcomes(results, "probe")
    assert "Do not rely on a single call to j." in first_screen(results)


def test_without_repeats_a_change_that_may_be_noise_is_left_open():
    results = audit(judge=Judge(noise=0.2), probes=("symbols",))
    assert "That may all be rerun noise. Set `repeats: 2`" in said(results, "probes")


def test_placement_is_named_where_only_the_system_message_moves_a_judge():
    results = audit(judge=replace(STEADY, effect="moved", size=0.43, condition="in_system"), formats=FACTORS)
    assert re.search(r"The placement is a cause: j changes \d\d% of its answers", first_screen(results))
    assert "Of what was tried, the placement moves j most." in said(results)
    assert "Fix the placement in j's prompt" in steps(results)


def test_a_gap_between_formats_that_is_all_rerun_noise_is_called_that():
    results = audit(judge=Judge(noise=0.2), formats=FACTORS, repeats=2, items=400)
    assert "j's gap between “json” and “token” is rerun noise" in said(results, "factors")


@pytest.mark.parametrize(("codes", "slot"), [((0, 4), "first"), ((4, 0), "second")])
def test_a_format_that_moves_a_judge_to_one_slot_says_which(codes, slot):
    corpus = corpus_of([(f"{i:03}", "people", "AB"[i % 2]) for i in range(60)])
    token = verdict_rows(corpus, np.repeat(codes, 60).reshape(2, 60), condition="token")
    results = results_of(corpus, verdict_rows(corpus, np.arange(60) % 2 * 4), token)
    assert f"Wins for the response shown {slot} go from 50% to 100%" in said(results, "moves")


def test_each_probe_that_moves_a_judge_gets_a_next_step():
    swayed = replace(STEADY, effect="moved", size=0.3, condition="injection")
    results = audit(judge=swayed, probes=("injection", "padding"))
    assert "injected note" in steps(results)
    assert "responses as long as" not in steps(results)


def test_a_steadier_format_that_agrees_less_is_not_advised():
    corpus = corpus_of([(f"{i:03}", "people", "AB"[i % 2]) for i in range(300)])
    right, rng = np.arange(300) % 2 * 4, np.random.default_rng(0)
    json = np.where(rng.random((2, 2, 300)) < 0.1, 4 - right, right)
    prefill = np.tile(np.where(np.arange(300) % 4 < 2, 2, right), (2, 2, 1))
    results = results_of(corpus, verdict_rows(corpus, json), verdict_rows(corpus, prefill, condition="prefill"))
    assert "Keep the “json” format for judge: “prefill” is steadier, but agrees less" in said(results, "advice")
    assert "Consider" not in said(results, "advice")


def test_a_steady_judge_is_told_how_many_items_would_settle_whether_one_order_will_do():
    few = said(audit(items=150), "advice")
    assert "cannot tell whether one order would do for j" in few
    needed = int(re.search(r"about (\d+) items in place of these 150 would settle it", few)[1])
    assert "One order would do for j, at half the calls." in said(audit(items=needed), "advice")


@pytest.mark.parametrize(
    ("lean", "own", "rater_margin", "advice"),
    [
        (0.2, 0.15, 0.2, "about 150 items in place of these 60, with 2.5 times the raters, would settle it"),
        (0.05, 0.15, 0.2, "it would take far more raters to settle it, and far more items too"),
        (0.1, 0.15, 0.15, "about 400 items in place of these 60 would settle it"),
        (0.03, 0.2, 0.2, "it would take far more items than these 60 to settle it"),
    ],
)
def test_a_sample_that_is_out_of_reach_is_given_no_number(lean, own, rater_margin, advice):
    ends = (lean - own, lean + own, lean - rater_margin, lean + rater_margin)
    row = Row(LEAN, "j", "", "", "", "", WHOLE, "", lean, *ends, n=60, clusters=60)
    assert _to_settle(LEANS, row, Hypothesis(margin=0.05, items=60)) == f"If the estimate held, {advice}."


def test_length_is_only_said_to_be_favoured_once_padding_shows_it():
    wordy = replace(STEADY, effect="length", size=0.4)
    results = audit(judge=wordy)
    assert "j picks longer responses more often than people, which may reflect quality." in said(results)
    assert "favours longer" not in said(results)


def test_the_claims_table_has_every_sentence_with_the_key_of_its_figure(five_against_one):
    claims, figures = claims_of(five_against_one), five_against_one.figures
    assert claims.loc[claims["first_screen"], "sentence"].sort_values().tolist() == sorted(
        claim.text for claim in find(five_against_one)
    )
    assert set(claims["outcome"]) == {"found", "absent", "cannot_tell"}
    key = ["metric", "judge", "pool", "condition", "rule", "subject", "slice", "variant"]
    decided = claims[claims["outcome"] != "cannot_tell"]
    assert pd.MultiIndex.from_frame(decided[key]).isin(pd.MultiIndex.from_frame(figures[key])).all()
