"""What is said of raters, slices, leaderboards and reviews, on data made to mislead."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from harness.analyses.claim_rules import ClaimRule, Outcome
from harness.config.settings import Gate
from harness.corpus.scale import PAIRWISE, Scale
from harness.gates import Gated, apply_gates
from harness.report.context import ReportContext
from harness.report.topics import leaderboards, raters, review, slices
from tests.support.raters import ORDINAL, Simulation
from tests.support.reports import results_of
from tests.support.studies import corpus_of, verdict_rows

PASS_FAIL = Scale("nominal", ("pass", "fail"))


def told(corpus, *verdicts):
    context = ReportContext(results_of(corpus, *verdicts))
    subsections = {
        one.name: one for topic in (leaderboards, raters, review, slices) for one in topic.subsections(context)
    }
    claims = {claim.kind.name: claim for subsection in subsections.values() for claim in subsection.claims}
    return SimpleNamespace(context=context, subsections=subsections, **claims)


def test_each_kind_takes_little_of_the_first_screens_allowance():
    kinds = [one for topic in (raters, review, slices) for one in vars(topic).values() if isinstance(one, ClaimRule)]
    assert max(kind.screen_level for kind in kinds) <= 0.003
    assert leaderboards.POOL_DECIDES.screen_level <= 0.005


def test_a_weak_spot_that_copied_ratings_make_is_withheld():
    simulation = Simulation(0, items=400, per_item=5, scale=ORDINAL, pools=1)
    ratings, items = simulation.ratings, simulation.items
    items["category"] = np.where(np.arange(400) % 4, "copied", "honest")
    simulation.click_at_random(ratings["item"].notna())
    copied = ratings["item"].isin(items["item"][items["category"] == "copied"])
    ratings["label"] = ratings["label"].mask(copied, ratings.groupby("item")["label"].transform("first"))
    said = told(simulation.corpus())
    assert said.context.results.tables["weak_slices"]["slice"].tolist() == ["category=honest"]
    for claim in (said.weak_slice, said.hotspot):
        assert (claim.outcome, claim.passes_screen_level) == (Outcome.CANNOT_TELL, False)
        assert "look copied on 302 items" in claim.detail
    assert "tables/suspect_items.csv" in said.copied.advice


def test_two_groups_of_models_that_never_met_have_no_joint_ranking():
    simulation = Simulation(0, items=120, raters=6)
    row = np.arange(120)
    simulation.items["model_a"] = [f"m{3 * (each % 2) + each % 3}" for each in row]
    simulation.items["model_b"] = [f"m{3 * (each % 2) + (each + 1) % 3}" for each in row]
    said = told(simulation.corpus())
    assert said.uncompared_models.headline == "The 6 models have no joint ranking."
    assert said.leaderboard.outcome is Outcome.CANNOT_TELL
    assert "2 groups that were never compared" in said.leaderboard.detail
    assert said.context.results.figures.query("metric == 'rank'")["estimate"].max() == 3


def test_a_review_names_the_signs_that_picked_its_items():
    simulation = Simulation(0, items=200, raters=6, pools=1)
    corpus, codes = simulation.corpus(), np.searchsorted([-0.35, 0.35], simulation.truth) * 2
    plain = told(corpus, verdict_rows(corpus, codes)).review_gain
    assert "by the label given alone, since the judge showed no sign of doubt" in plain.detail
    flipping = told(corpus, verdict_rows(corpus, [codes, np.where(np.arange(200) % 4, codes, 4 - codes)]))
    assert "whether the judge changes with the order." in flipping.review_gain.detail


@pytest.mark.parametrize("drifting", ["crowd", "expert"])
def test_of_two_pools_only_the_one_that_drifts_is_said_to(drifting):
    rng, rows = np.random.default_rng(0), []
    for item, passes in enumerate(rng.random(400) < 0.5):
        for pool in ("crowd", "expert"):
            for rater in rng.choice(10, 2, replace=False):
                lenient = pool == drifting and item >= 200 and rng.random() < 0.6
                rows.append((item, pool, "pass" if lenient or passes != (rng.random() < 0.1) else "fail", rater))
    ratings = pd.DataFrame(rows, columns=["item", "pool", "label", "rater"])
    ratings = ratings.assign(
        rater=ratings["pool"] + ratings["rater"].astype(str), time=pd.to_datetime(ratings["item"], unit="h", utc=True)
    )
    assert told(corpus_of(ratings, scale=PASS_FAIL)).label_drift.headline in (
        f"The pools move apart over time: {drifting} says “pass” more often.",
        f"The pools move apart over time: {drifting} says “fail” less often.",
    )


def test_one_of_three_raters_who_always_passes_is_shown_though_too_few_to_test():
    rows = [
        (item, "people", "pass" if rater == "cy" or (item + (rater == "bo") * (item < 6)) % 3 else "fail", rater)
        for item in range(60)
        for rater in ("ann", "bo", "cy")
    ]
    said = told(corpus_of(rows, scale=PASS_FAIL))
    assert "cy, who chose 'pass' in 60 of 60 ratings" in said.rater.detail
    assert "too few raters to test" in said.rater.detail
    assert said.rater.passes_screen_level
    assert said.subsections["raters"].page_table.rows[0][:2] == ["cy", "too few raters to test"]


def test_a_small_category_with_little_agreement_is_no_all_clear():
    agrees = [item % 6 == 0 if item < 6 else item != 7 for item in range(24)]
    rows = [
        (item, "people", ("pass", "fail")[(item + (rater == "bo" and not agrees[item])) % 2], rater)
        for item in range(24)
        for rater in ("ann", "bo")
    ]
    claim = told(corpus_of(rows, {"item": range(24), "category": np.repeat(list("abcd"), 6)}, PASS_FAIL)).weak_slice
    assert claim.outcome is Outcome.CANNOT_TELL
    assert claim.headline == (
        "There is too little data to say whether agreement is lower in some slice, such as “category: a”."
    )


@pytest.mark.parametrize("expert_ratings", [3, 1])
def test_slices_come_under_both_rules_and_a_gate_that_names_none_takes_the_headline(expert_ratings):
    simulation = Simulation(0, items=120, raters=6)
    simulation.items["part"] = np.repeat(["x", "y"], 60)
    turn, pool = simulation.ratings.groupby(["item", "pool"]).cumcount(), simulation.ratings["pool"]
    simulation.ratings = simulation.ratings[(pool == "crowd") | (turn < expert_ratings)]
    corpus = simulation.corpus()
    rows = results_of(corpus, verdict_rows(corpus, np.zeros(120, int))).rows
    for rule in (None, "per_rater", "force_tie"):
        gate = Gate(metric="agreement", pool="crowd", slice="part=x", rule=rule, min=1)
        (outcome,) = apply_gates([gate], [Gated("", PAIRWISE, rows)])
        assert ["force_tie" in failure for failure in outcome.failures] == [rule == "force_tie"]
