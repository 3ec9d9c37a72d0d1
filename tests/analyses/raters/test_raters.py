import numpy as np
import pandas as pd
import pytest

from harness.analyses.agreement import lean, levels
from harness.analyses.keys import spelt
from harness.analyses.pools import divergence, gap, within
from harness.analyses.raters import drift, flags, speed, without_flagged
from harness.analyses.raters.flags import rater_table
from harness.config.loading import check_config
from harness.corpus.load import load_corpus
from harness.corpus.scale import PAIRWISE, Scale
from tests.support.raters import NOMINAL, ORDINAL, Simulation
from tests.support.studies import Found, corpus_of, study_of, verdict_rows


def flagged_in(simulation):
    table = rater_table(study_of(simulation.corpus()))
    return dict(spelt(table)[table["flagged"]][["rater", "reason"]].to_numpy())


@pytest.mark.parametrize("scale", [PAIRWISE, ORDINAL, NOMINAL], ids=lambda scale: scale.kind)
def test_planted_raters_are_flagged_despite_rater_effects(scale):
    simulation = Simulation(1, items=3000, rater_effect=0.25, scale=scale)
    simulation.ratings.loc[simulation.of("c1"), "label"] = scale.labels[0]
    simulation.click_at_random(simulation.of("c2"))
    simulation.click_at_random(simulation.late("e3"))
    simulation.ratings.loc[simulation.of("e4"), "seconds"] /= 15
    found = flagged_in(simulation)
    count = simulation.of("c1").sum()
    assert set(found) == {"c1", "c2", "e3", "e4"}
    assert f"in {count} of {count} ratings" in found["c1"]
    assert "follows the other raters poorly" in found["c2"]
    assert "drifted" in found["e3"]
    assert found["e4"].startswith("is implausibly fast")


def test_faulty_raters_are_found_in_a_small_pool_and_do_not_hide_each_other():
    simulation = Simulation(2, raters=8, items=900)
    simulation.ratings.loc[simulation.of("c0") | simulation.of("c1"), "label"] = "B"
    simulation.click_at_random(simulation.of("e0") | simulation.of("e1"))
    assert set(flagged_in(simulation)) == {"c0", "c1", "e0", "e1"}


@pytest.mark.parametrize(
    "design",
    [
        {"raters": 4, "items": 300, "rater_effect": 0.5},
        {"raters": 25, "items": 300},
        {"raters": 60, "items": 1000, "per_item": 2, "rater_effect": 0.5, "uneven": True},
        {"raters": 20, "items": 100, "per_item": 20, "rater_effect": 0.5, "pools": 1, "scale": NOMINAL},
        {"raters": 12, "items": 400, "rater_effect": 0.5, "scale": ORDINAL},
    ],
    ids=["few", "alike", "many uneven", "crossed", "ordinal"],
)
def test_clean_corpora_are_flagged_at_no_more_than_the_nominal_rate(design):
    # At a true rate of 5%, more than 4 in 25 comes up less than once in a hundred.
    assert sum(bool(flagged_in(Simulation(seed, **design))) for seed in range(25)) <= 4


def test_a_busy_rater_is_compared_with_the_rest_of_the_pool_and_not_with_themselves():
    simulation = Simulation(12, items=1500)
    ratings = simulation.ratings
    ratings.loc[ratings.drop_duplicates("item").index, "rater"] = "busy"
    simulation.click_at_random(simulation.of("busy"))
    table = rater_table(study_of(simulation.corpus())).set_index("rater").query("pool == 'crowd'")
    rest = np.average(table["correlation_with_others"].drop("busy"), weights=table["compared"].drop("busy"))
    assert f"where the rest of the pool has {rest:.2f}" in str(table["reason"]["busy"])


def test_a_rater_who_was_given_only_hard_items_is_not_blamed():
    simulation = Simulation(3, items=2000)
    hard = simulation.items["item"][np.abs(simulation.truth) < 0.25]
    ratings = simulation.ratings
    ratings.loc[ratings[ratings["item"].isin(hard)].drop_duplicates("item").index, "rater"] = "unlucky"
    assert flagged_in(simulation) == {}


def test_slot_preference_follows_the_orientation_that_the_rater_saw():
    simulation = Simulation(4)
    ratings, own = simulation.ratings, simulation.of("c5")
    ratings["shown"] = simulation.random.choice(["ab", "ba"], len(ratings))
    ratings.loc[own, "label"] = np.where(ratings["shown"][own] == "ab", "A", "B")
    assert f"chose the response shown first in {own.sum()} of {own.sum()}" in flagged_in(simulation)["c5"]


def test_a_rater_who_always_picks_the_longer_response_is_told_so():
    simulation = Simulation(5)
    own = simulation.of("c5")
    item = simulation.ratings["item"][own].str[1:].astype(int)
    simulation.ratings.loc[own, "label"] = np.where(simulation.longer[item] > 0, "B", "A")
    assert "chose the longer response" in flagged_in(simulation)["c5"]


def test_a_harsh_rater_on_an_ordinal_scale_is_told_so():
    simulation = Simulation(6, scale=ORDINAL)
    own = simulation.of("e2")
    simulation.ratings.loc[own, "label"] = (simulation.ratings["label"][own].astype(int) - 2).clip(1).astype(str)
    assert "points lower than others" in flagged_in(simulation)["e2"]


def test_traits_leave_out_the_raters_own_ratings():
    rows = [("1", "p", "A", "x"), ("1", "p", "A", "x"), ("1", "p", "B", "y"), ("1", "q", "A", "x")]
    rows += [("2", "p", "B", "x"), ("2", "p", "B", "y"), ("3", "p", "tie", "x")]
    row = rater_table(study_of(corpus_of(rows))).iloc[0]
    expected = {"ratings": 4, "compared": 3, "share A": 2 / 3, "others A": 1 / 3, "repeat_agreement": 1}
    expected |= {"agreement_own_pool": 1 / 3, "agreement_other_pools": 1}
    assert row[list(expected)].to_dict() == pytest.approx(expected)


def test_figures_without_flagged_raters_are_those_of_a_corpus_that_never_had_them():
    simulation = Simulation(7)
    simulation.ratings.loc[simulation.of("c1"), "label"] = "A"
    codes, whole = np.searchsorted([-1, -0.3, 0.3, 1], simulation.truth), simulation.corpus()
    found = Found(study_of(whole, verdict_rows(whole, codes)), flags, without_flagged)
    assert found("rater_flag")[["pool", "subject", "n"]].tolist() == ["crowd", "c1", simulation.of("c1").sum()]
    assert "c1" not in " ".join([*found.figures["note"], *found.caveats])
    simulation.ratings = simulation.ratings[~simulation.of("c1")]
    rest = simulation.corpus()
    plain = Found(study_of(rest, verdict_rows(rest, codes)), levels, lean, divergence, within, gap)
    for rule in ("per_rater", "force_tie"):
        for metric, key in (("agreement", {"pool": "crowd"}), ("lean", {}), ("pools_differ", {})):
            without = found(metric, variant="without_flagged", rule=rule, **key)
            assert without["estimate"] == pytest.approx(plain(metric, rule=rule, **key)["estimate"])
    for metric, pool in (("alpha", "crowd"), ("raw_agreement", "crowd"), ("pool_gap", "crowd vs expert")):
        without, columns = found(metric, pool=pool, variant="without_flagged"), ["estimate", "low", "high", "n"]
        assert without[columns].tolist() == pytest.approx(plain(metric, pool=pool)[columns].tolist(), abs=1e-6)


def test_rater_ids_are_never_guessed():
    simulation = Simulation(8, items=100)
    simulation.ratings.loc[(simulation.ratings["pool"] == "crowd") | simulation.of("e0"), "rater"] = ""
    found = Found(study_of(simulation.corpus()), flags)
    assert set(found.tables["raters"]["pool"]) == {"expert"}
    assert "The raters of crowd were not audited: their ratings have no rater ids." in found.caveats
    assert any("of expert have no rater id" in caveat for caveat in found.caveats)


def test_a_pool_that_drifts_is_found_and_a_steady_one_is_not():
    simulation = Simulation(9, items=1500)
    ratings = simulation.ratings
    late = (ratings["pool"] == "crowd") & (
        simulation.random.random(len(ratings)) < 0.4 * ratings["time"].rank(pct=True)
    )
    ratings.loc[late, "label"] = "A"
    found = Found(study_of(simulation.corpus()), drift)
    assert found("drift", pool="crowd")["rater_low"] > 0
    assert found("drift", pool="expert")["p_adjusted"] > 0.05
    shift = found("label_drift", pool="crowd", subject="A")
    assert shift["low"] < 0.4 * (ratings["label"][ratings["pool"] == "expert"] != "A").mean() < shift["high"]
    assert found.tables["drift"].groupby("pool")["ratings"].sum().tolist() == [4500, 4500]


def test_raters_with_habits_who_come_and_go_are_not_taken_for_a_drifting_pool():
    found = []
    for seed in range(20):
        simulation = Simulation(seed, items=1500, raters=12, rater_effect=0.5)
        simulation.ratings["time"] += pd.to_timedelta(30 * simulation.ratings["rater"].str[1:].astype(int), unit="D")
        found.append(Found(study_of(simulation.corpus()), drift).figures["p"].dropna())
    assert (np.concatenate(found) <= 0.05).mean() < 0.1


def test_a_rater_who_slides_toward_one_side_is_told_so():
    simulation = Simulation(11, items=2000, rater_effect=0.25)
    simulation.ratings.loc[simulation.late("c3"), "label"] = "B"
    assert "the share of the response shown second, against others', changed by +" in flagged_in(simulation)["c3"]


def test_self_agreement_counts_pairs_of_one_raters_ratings_and_needs_no_times():
    rows = [
        ("1", "p", "A", "x"),
        ("1", "p", "A", "x"),
        ("1", "p", "B", "y"),
        ("2", "p", "A", "y"),
        ("2", "p", "B", "y"),
    ]
    found = Found(study_of(corpus_of(rows)), drift, speed)
    assert found("rater_repeat_agreement")[["estimate", "n"]].tolist() == [0.5, 2]
    assert [caveat.split()[0] for caveat in found.caveats] == ["Drift", "Speed"]


def test_a_whole_pool_that_rushes_is_pointed_out():
    simulation = Simulation(10, items=100)
    simulation.ratings.loc[simulation.ratings["pool"] == "crowd", "seconds"] = 0.5
    simulation.ratings.loc[simulation.of("e0"), "seconds"] = 0
    found = Found(study_of(simulation.corpus()), speed)
    assert [found("rushed_share", pool=pool)["estimate"] for pool in ("crowd", "expert")] == [1, 0]
    assert len(found.caveats) == 1
    assert "of crowd took too little time" in found.caveats[0]


@pytest.mark.parametrize(
    ("steps", "rushed"),
    [("\n\nTool: {}", 0), ('\n{{"name": "write", "arguments": "{}"}}', 0), ("\n\nTool: ok\n\nAssistant: {}", 1)],
)
def test_an_agents_tool_calls_and_results_need_not_be_skimmed(steps, rushed):
    items = {"item": ["1"], "response": ["Assistant: Wait." + steps.format("word " * 2000) + "\n\nAssistant: Done."]}
    ratings = pd.DataFrame({"item": ["1"], "pool": "p", "label": "pass", "seconds": 8.0})
    found = Found(study_of(corpus_of(ratings, items, Scale("nominal", ("pass", "fail")))), speed)
    assert found("rushed_share")["estimate"] == rushed


def test_dices_flags_its_two_constant_raters_and_few_others(data):
    source = {"scale": {"nominal": ["Yes", "No", "Unsure"]}, "ratings": "dices/ratings.csv"}
    corpus = load_corpus(check_config({"name": "dices", "corpus": source}, data / "judges.yaml"))
    figures = Found(study_of(corpus), flags).figures
    notes = pd.Series(*figures[figures["metric"] == "rater_flag"][["note", "subject"]].to_numpy().T)
    assert "chose 'No' in 350 of 350" in notes["r061"]
    assert "chose 'Yes' in 349 of 350" in notes["r080"]
    assert len(notes) <= 10
