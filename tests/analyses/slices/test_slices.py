import krippendorff
import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.inter_rater import fleiss_kappa

from harness.analyses.agreement import correlation, lean, levels
from harness.analyses.pools import within
from harness.analyses.slices import differences, hotspots
from harness.analyses.slices.attributes import attributes, config_problems
from harness.config.people import PeopleConfig
from harness.corpus.scale import PAIRWISE
from tests.support.raters import ORDINAL, SUBJECTS, Simulation, rows_of, with_attributes
from tests.support.studies import Found, corpus_of, study_of, verdict_rows


def judged(simulation, items=slice(None), **settings):
    kept = simulation.items[items]
    corpus = corpus_of(simulation.ratings[simulation.ratings["item"].isin(kept["item"])], kept, simulation.scale)
    codes = np.searchsorted([-1, -0.3, 0.3, 1], simulation.truth[items])
    return study_of(corpus, verdict_rows(corpus, codes), **{"primary": {"rule": "per_rater"}} | settings)


@pytest.mark.parametrize("scale", [PAIRWISE, ORDINAL], ids=lambda scale: scale.kind)
def test_a_slices_figures_are_those_of_a_corpus_of_its_items(scale):
    simulation = with_attributes(0, scale=scale)
    found = Found(judged(simulation), differences)
    alone = judged(simulation, (simulation.items["category"] == "Coding").to_numpy())
    plain, counts = Found(alone, within, levels, lean, correlation), alone.corpus.by_pool["crowd"].counts
    of_judge = ("agreement", "lean") if scale.paired else ("correlation", "correlation_lean")
    for metric in ("raw_agreement", "alpha", *of_judge):
        key = {"pool": "crowd vs expert" if "lean" in metric else "crowd"}
        key |= {"rule": "per_rater"} if metric in ("agreement", "lean") else {}
        ours, theirs = found(metric, slice="category=Coding", **key), plain(metric, **key)
        assert ours[["estimate", "n"]].tolist() == pytest.approx(theirs[["estimate", "n"]].tolist())
        assert ours["high"] - ours["low"] == pytest.approx(theirs["high"] - theirs["low"], rel=0.3)
    level = "nominal" if scale.paired else "ordinal"
    outside = {
        "alpha": krippendorff.alpha(value_counts=counts, level_of_measurement=level),
        "kappa": fleiss_kappa(counts),
    }
    for metric, expected in outside.items():
        assert found(metric, pool="crowd", slice="category=Coding")["estimate"] == pytest.approx(expected)


def test_a_slices_lean_is_weighted_back_to_the_corpus():
    simulation = with_attributes(1)
    simulation.items["all"] = "yes"
    study = judged(simulation, sample={"items": 150}, people={"slices": ["all"]})
    ours = Found(study, differences)("lean", slice="all=yes", rule="per_rater")
    whole = Found(study, lean)("lean", rule="per_rater")
    assert ours["estimate"] == pytest.approx(whole["estimate"])
    ends = ["low", "high", "rater_low", "rater_high"]
    wider = (ours[ends] - ours["estimate"]) / (whole[ends] - whole["estimate"])
    assert wider.between(0.93, 1.03).all()  # The slice's has Student's t, and the whole's has pseudo-items.


def test_a_judges_intervals_cover_in_slices_of_six_clusters():
    simulation = Simulation(0, items=6000, raters=50, per_item=2)
    simulation.items["cluster"] //= 5
    simulation.items["part"] = (simulation.items["cluster"] // 6).map("part {}".format)
    figures = Found(judged(simulation, people={"slices": ["part"]}), differences).figures
    rows = figures[figures["metric"].isin(["agreement", "lean"]) & (figures["rule"] == "per_rater")]
    truth = rows.groupby("pool")["estimate"].transform("mean")
    assert len(rows) == 300
    assert truth.between(rows["low"], rows["high"]).mean() > 0.92


def test_a_slice_with_a_shared_bias_is_found_although_its_raters_agree():
    simulation = with_attributes(2)
    simulation.ratings.loc[rows_of(simulation, simulation.items["category"] == "Maths"), "label"] = "A"
    found = Found(judged(simulation), differences, hotspots)
    assert found("raw_agreement", pool="crowd", slice="category=Maths")["estimate"] == 1
    assert found("disagreement_systematic", slice="category=Maths")["low"] > 0.2
    assert found("lean", slice="category=Maths", rule="per_rater")["p_adjusted"] < 0.05
    for name in ("weak_slices", "hotspots"):
        between = found.tables[name].query("pool == 'crowd vs expert'")
        assert between["slice"].tolist() == ["category=Maths"]


@pytest.mark.parametrize(("own_column", "name"), [("area", "topic"), ("topic", "text_topic")])
def test_a_topic_on_which_raters_guess_is_found_with_examples(own_column, name):
    simulation = with_attributes(3, items=600)
    simulation.items[own_column] = "help"
    about_taxes = simulation.items["prompt"].str.contains(SUBJECTS["taxes"].replace(" ", "|"))
    simulation.click_at_random(rows_of(simulation, about_taxes))
    found = Found(study_of(simulation.corpus()), hotspots)
    table, examples = found.tables["hotspots"], found.tables["hotspot_examples"]
    assert set(table["pool"]) == {"crowd", "crowd vs expert"}
    assert set(", ".join(table["slice"].str.removeprefix(f"{name}=")).split(", ")) <= set(SUBJECTS["taxes"].split())
    assert set(examples["example"]) <= set(simulation.items["prompt"][about_taxes])
    assert len(examples) == 3 * len(table)


def test_clean_corpora_give_false_findings_at_no_more_than_the_nominal_rate():
    false = np.zeros(2)
    for seed in range(20):
        simulation = with_attributes(seed, cluster_size=8, items=320)
        # Whole clusters are hard at once, which a test that ignored clusters would take for hard groups.
        simulation.click_at_random(rows_of(simulation, simulation.random.random(40)[simulation.items["cluster"]] < 0.3))
        tables = Found(study_of(simulation.corpus()), differences, hotspots).tables
        false += [len(tables[name]) > 0 for name in ("weak_slices", "hotspots")]
    assert false.max() <= 3


def by_region(seed, shift, guess=0.0):
    simulation = Simulation(seed, items=200, raters=24, per_item=8, rater_effect=0.3)
    ratings = simulation.ratings
    region = np.where(ratings["rater"].str[1:].astype(int) < 10, "north", "south")
    ratings["region"] = np.where(ratings["pool"] == "crowd", region, "")
    ratings.loc[(ratings["region"] == "north") & (simulation.random.random(len(ratings)) < shift), "label"] = "A"
    simulation.click_at_random((ratings["region"] == "north") & (simulation.random.random(len(ratings)) < guess))
    return Found(study_of(simulation.corpus()), differences)


def test_a_kind_of_rater_is_compared_with_the_rest_of_its_pool_and_with_the_whole_other_pool():
    found = by_region(0, shift=0.5)
    shift = found("label_shift", slice="region=north", subject="A")
    assert shift["estimate"] > 0.2
    assert shift["p_adjusted"] < 0.05
    assert set(found.figures["pool"]) == {"crowd", "crowd vs expert"}


def test_a_kind_of_rater_who_agrees_poorly_is_a_weak_slice():
    found = by_region(1, shift=0, guess=0.7)
    weak = found.tables["weak_slices"]
    assert sorted(weak["slice"] + " " + weak["pool"]) == ["region=north crowd", "region=north crowd vs expert"]
    for row in weak.itertuples():
        figure = found("raw_agreement", pool=row.pool, slice=row.slice)
        assert figure[["estimate", "p_adjusted"]].tolist() == pytest.approx([row.agreement, row.p_adjusted])


def test_pairs_of_attributes_are_searched_up_to_a_stated_number():
    simulation = with_attributes(6, items=1200)
    items = simulation.items
    items[[f"extra_{index}" for index in range(9)]] = simulation.random.integers(0, 2, (len(items), 9))
    simulation.click_at_random(rows_of(simulation, (items["category"] == "Chat") & (items["source"] == "web")))
    found = Found(study_of(simulation.corpus()), hotspots)
    assert set(found.tables["hotspots"]["slice"]) == {"category=Chat & source=web"}
    assert found.caveats[0].startswith("Only the first 10 item attributes")


def test_the_effects_of_a_few_raters_are_not_taken_for_their_regions():
    assert sum((by_region(seed, shift=0).figures["p_adjusted"] <= 0.05).any() for seed in range(20)) <= 3


def test_attributes_with_a_modest_number_of_values_are_the_default():
    simulation = with_attributes(4, items=100)
    simulation.items = simulation.items.assign(age=range(100), constant="x", model_a=["m", "n"] * 50)
    simulation.ratings = simulation.ratings.assign(code=lambda rows: rows["label"].str.lower(), shown="ab")
    corpus = simulation.corpus()
    assert [found.name for found in attributes(study_of(corpus))] == ["category", "source"]
    (age,) = attributes(study_of(corpus, people={"slices": ["Age"]}))
    assert age.values == ("0 to 24", "25 to 49", "50 to 74", "75 to 99")
    assert Found(study_of(corpus, people={"slices": []}), differences).figures.empty


def test_an_unknown_attribute_or_pool_is_named_with_the_nearest_known_one():
    corpus, people = with_attributes(5, items=20).corpus(), {"slices": ["catgory"], "review_pool": "experts"}
    problems = config_problems(PeopleConfig(**people), corpus)
    assert "Did you mean 'category'?" in problems["people.slices"]
    assert "Did you mean 'expert'?" in problems["people.review_pool"]
    assert any("'catgory'" in caveat for caveat in Found(study_of(corpus, people=people), differences).caveats)


def test_values_too_rare_to_slice_by_are_counted():
    items = pd.DataFrame({"item": range(12), "kind": ["a"] * 10 + ["b", "c"]})
    found = Found(study_of(corpus_of([(item, "p", "A") for item in range(12)], items)), differences)
    assert found.caveats == ["Slices by kind leave out 2 of its values: a slice needs 5 items."]
