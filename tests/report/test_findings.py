"""What the report says of simulated judges and pools, whose truths are known."""

import re

import numpy as np
import pytest

from harness.analyses import claim_rules
from harness.analyses.keys import Pair
from harness.corpus.corpus import assemble
from harness.report.context import ReportContext
from harness.report.summary import summarise
from harness.report.topics.agreement.lean import lean_claim
from harness.report.units import NUMBER, PERCENT, SIGNED_POINTS
from tests.support.reports import find, results_of, said
from tests.support.studies import figure, verdict_rows
from tests.support.world import World, judge_codes


@pytest.fixture(scope="module")
def results():
    rng = np.random.default_rng(0)
    corpus, truth = World(items=600, pool_effects=(1.2, -1.2), rater_effect_sd=0.1).draw(rng)
    judges = {
        "stylish": judge_codes(rng, truth, style_effect=1.2, noise=0),
        "plain": judge_codes(rng, truth, style_effect=-1.2, slot_bias=-1.0, noise=0),
        "noisy": judge_codes(rng, truth, style_effect=0, noise=1.5, repeats=2),
        "first": np.stack([np.zeros(600, int), np.full(600, 4)]),
        "mute": np.full(600, -1),
    }
    rows = [verdict_rows(corpus, codes, judge) for judge, codes in judges.items()]
    rows.append(verdict_rows(corpus, judge_codes(rng, truth, slot_bias=9), "stylish", "token"))
    return results_of(corpus, *rows, primary={"condition": "json"})


def of(results, metric, judge, **key):
    return figure(results.figures, metric, judge=judge, **{"condition": "json", **key})


@pytest.mark.parametrize(("judge", "near", "far"), [("stylish", "crowd", "expert"), ("plain", "expert", "crowd")])
def test_a_lean_names_its_pool_with_the_figures_of_results_csv(results, judge, near, far):
    lean = of(results, "lean", judge, rule="per_rater")
    more, less = (of(results, "agreement", judge, pool=pool, rule="per_rater")["estimate"] for pool in (near, far))
    low, high = sorted(100 * abs(lean[["rater_low", "rater_high"]]))
    assert (
        f"{judge} leans to the {near} pool. It agrees with the {near} pool {more:.1%} of the time and with the {far} "
        f"pool {less:.1%}: a lean of {100 * (more - less):.1f} points toward {near} (95% interval {low:.1f} to "
        f"{high:.1f})."
    ) in said(results, "lean")


def test_without_a_lean_it_says_how_large_a_one_it_could_have_missed(results):
    reach = 100 * abs(of(results, "lean", "noisy", rule="per_rater")[["rater_low", "rater_high"]]).max()
    assert re.search(rf"noisy shows no clear lean.*?up to {reach:.1f} points could have been missed", said(results))


def test_a_judge_that_says_nothing_or_always_the_same_is_given_no_lean(results):
    assert "mute gave no usable verdict on any item." in said(results)
    assert (
        "first never picks the same winner in both orders, on any of the 600 items. It picks the response shown first"
        in said(results)
    )
    assert not re.search("(mute|first) (leans|shows no clear lean)", said(results))


def test_a_change_of_order_is_told_from_noise(results):
    words = said(results, "steadiness")
    change = of(results, "order_change", "plain")["estimate"]
    assert f"plain changes its verdict on {change:.0%} of items" in words
    assert "plain favours the response shown second." in words
    assert "The order changes under 5% of stylish's verdicts." in words
    assert "noisy changes its verdict" not in words
    assert re.search(r"order changes[^.]*noisy's verdicts.*?The recorded repeats differ on \d\d%", words)


def test_a_format_that_picks_one_slot_is_named_as_the_cause(results):
    change = 1 - of(results, "self_agreement", "stylish", condition="json vs token")["estimate"]
    assert f"stylish changes {change:.0%} of its answers under the “token” format" in said(results, "moves")
    assert re.search(r"Wins for the response shown first go from \d+% to 100%", said(results, "moves"))


def test_the_ranking_of_causes_ends_in_advice(results):
    assert "the “token” format moves stylish most" in said(results, "drivers")
    assert "noisy's answers are not the same each time." in said(results, "advice")
    assert "Keep both orders for plain." in said(results, "orders")
    assert "Keep both orders for stylish" not in said(results, "orders")


def test_what_the_order_does_is_said_once(results):
    assert "Keep both orders for plain" not in said(results, "advice")
    wins = re.findall(r"The response shown \w+ wins .*?\)", said(results, "steadiness"))
    assert wins and len(wins) == len(set(wins))


def test_the_first_screen_asks_its_questions_in_a_fixed_order_and_of_one_judge(results):
    summary = summarise(ReportContext(results), ())
    assert [question.title for question in summary.questions] == [
        "Which should I ship?",
        "Which pool does it follow, and do the pools differ?",
        "What moves its verdicts?",
        "What should I do next?",
    ]
    chosen = summary.findings[0].judge
    assert {claim.judge for claim in summary.findings} == {chosen, "mute", ""}
    assert {"grade", "lean", "pool_effect", "order", "no_verdict"} <= {claim.kind.name for claim in summary.findings}


@pytest.mark.parametrize("screen", ["judges", "people"])
def test_the_levels_of_a_first_screen_add_up_to_no_more_than_its_allowance(screen):
    rules = [rule for rule in vars(claim_rules).values() if isinstance(rule, claim_rules.ClaimRule)]
    levels = [rule.screen_level or rule.significance_level for rule in rules if rule.screen in (screen, "both")]
    assert len(levels) > 5 and sum(levels) <= claim_rules.SCREEN_ALLOWANCE + 1e-9


def test_every_test_on_the_first_screen_draws_on_its_allowance(results):
    kinds = {claim.kind for claim in find(results) if claim.kind.significance_level} - {claim_rules.POOL_DECIDES}
    assert kinds and {kind.screen for kind in kinds} <= {"judges", "both"}


def test_a_gauge_puts_its_dot_on_the_side_that_the_sentence_names(results):
    gauge = lean_claim(ReportContext(results), "stylish", Pair("crowd", "expert")).gauge
    assert gauge.ends == ("crowd", "expert")
    assert 0 <= gauge.low < gauge.estimate < gauge.high < gauge.zero


def test_a_group_of_raters_with_a_habit_is_named():
    corpus, _ = World(items=400, raters=24, per_item=3, rater_effect_sd=0.1).draw(np.random.default_rng(0))
    north = corpus.ratings["rater"].str[1:].astype(int) % 2 == 0
    ratings = corpus.ratings.assign(
        region=north.map({True: "north", False: "south"}).astype("str"),
        label=corpus.ratings["label"].mask(north & (corpus.ratings["label"] == "tie"), "A"),
    )
    words = said(results_of(assemble(corpus.metadata, corpus.items, ratings)), "slices")
    assert re.search("north” say (“A” more|“tie” less) often|south” say (“A” less|“tie” more) often", words)


def test_pools_of_one_preference_show_no_effect_and_pools_of_two_do(results):
    alike, _ = World(items=600, pool_effects=(0.5, 0.5), rater_effect_sd=0.1).draw(np.random.default_rng(0))
    assert "any pool effect is under 5 points" in " ".join(claim.headline for claim in find(results_of(alike)))
    assert "pools differ by more than rater noise" in said(results, "pools")


@pytest.mark.parametrize(
    ("unit", "value", "words"),
    [(PERCENT, 0.004, "0.4%"), (PERCENT, 0.996, "99.6%"), (PERCENT, 1, "100%"), (SIGNED_POINTS, -1e-5, "0.0"),
     (SIGNED_POINTS, -0.04, "−4.0"), (SIGNED_POINTS, 0.04, "+4.0"), (NUMBER, -0.083, "−0.08")],
)  # fmt: skip
def test_rounding_keeps_the_sign_and_never_passes_some_off_as_none_or_all(unit, value, words):
    assert unit(value) == words
