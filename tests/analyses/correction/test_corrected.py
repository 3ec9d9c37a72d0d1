import math

import numpy as np
import pandas as pd
import pytest

from harness.config.settings import Gate
from harness.gates import Gated, apply_gates
from tests.support.labelled import mt_bench, summeval
from tests.support.production import analysed, labels_of, traffic
from tests.support.releases import Group, groups_of_items

CREDIT = {"A": 1, "tie": 0.5, "B": 0}


def row(results, subject="", variant="", model=""):
    wanted = (subject, variant, f"model={model}" if model else "")
    (found,) = (one for one in results.rows if (str(one.subject), one.variant, str(one.slice)) == wanted)
    return found


def figures(one):
    return pytest.approx((one.estimate, one.low, one.high), abs=6e-5)


def covers(one, truth):
    return one.low < truth < one.high


def warnings(results):
    selection = results.selections["people"]
    return " ".join([*(caveat.text for caveat in results.caveats), *selection.warnings, *selection.score_warnings])


def ratings_with_means(items, means, each):
    """`each` whole ratings of every item, with those means."""
    totals = (np.asarray(means) * each).round().astype(int)
    labels = (totals[:, None] + np.arange(each)) // each
    return pd.DataFrame({"item": np.repeat(items, each), "label": labels.ravel()})


def test_summeval_gives_the_reference_values_from_its_tables(data, tmp_path):
    outcome, scores, cluster, model, _ = summeval(data)
    table = pd.DataFrame(
        {"item": range(1600), "cluster": cluster, "model": model, "truth": "", "verdict": scores[:, 0]}
    )
    results = analysed(tmp_path, "ordinal", table, ratings_with_means(range(320), outcome[:320], 3))
    assert figures(row(results)) == (3.4591, 3.3023, 3.6159)
    assert figures(row(results, "M20")) == (3.3683, 2.8231, 3.9134)
    assert figures(row(results, "M20 vs M22")) == (0.8369, 0.0793, 1.5945)
    assert [row(results, name, "judge_alone").estimate for name in ("", "M20")] == pytest.approx(
        [3.1669, 2.38], abs=6e-5
    )


def test_mt_bench_gives_the_reference_values_from_its_tables(data, tmp_path):
    model, pair = "gpt-3.5-turbo", ["question_id", "turn", "model_a", "model_b"]
    votes = pd.read_parquet(data / "mt-bench/human.parquet", columns=[*pair, "winner"])
    verdicts = pd.read_csv(data / "mt-bench/gpt4_verdicts.csv").query("repeat == 0").dropna()
    for table in (votes, verdicts):
        opponent = table["model_a"].where(table["model_a"] != model, table["model_b"])
        table["item"] = (table["question_id"] + 100).astype(str) + table["turn"].astype(str) + opponent
    votes, verdicts = (table[(table[pair[2:]] == model).any(axis=1)] for table in (votes, verdicts))
    items = verdicts[verdicts.duplicated("item")].sort_values("item")[["item", *pair[2:]]].assign(truth="", verdict="")
    votes = votes[votes["item"].isin(items["item"][::7])]
    ratings = votes[["item", *pair[2:]]].assign(
        label=votes["winner"].map({"model_a": "A", "model_b": "B"}).fillna("tie")
    )
    judges = [{"name": "j", "backend": "recorded", "path": verdicts[["item", *pair[2:], "label"]]}]
    results = analysed(tmp_path, "pairwise", items.assign(cluster=items["item"].str[:3]), ratings, judges=judges)
    assert len(items) == len(mt_bench(data).outcome) == 677
    assert figures(row(results, model)) == (0.6184, 0.5620, 0.6748)
    assert row(results, model, "judge_alone").estimate == pytest.approx(0.6233, abs=6e-5)


def test_a_harsh_judges_pass_rate_is_corrected_overall_by_model_and_between_models(tmp_path):
    table = traffic("nominal", 3000)
    results, passed = analysed(tmp_path, "nominal", table, labels_of(table[:300])), table["truth"] == "pass"
    by_model = passed.groupby(table["model"]).mean()
    both, judge, labels = (row(results, "pass", variant) for variant in ("", "judge_alone", "labels_alone"))
    assert covers(both, passed.mean())
    assert judge.estimate == pytest.approx((table["verdict"] == "pass").mean())
    assert judge.high < both.low
    assert labels.estimate == pytest.approx(passed[:300].mean())
    assert both.high - both.low < labels.high - labels.low
    assert row(results, "fail").estimate == pytest.approx(1 - both.estimate)
    assert covers(row(results, "pass", model="cedar"), by_model["cedar"])
    assert covers(row(results, "pass", model="alder vs cedar"), by_model["cedar"] - by_model["alder"])


def test_a_gate_that_names_no_subject_bounds_the_score_of_all_items(tmp_path):
    table = traffic("ordinal")
    results = analysed(tmp_path, "ordinal", table, labels_of(table[:150]))
    gates = [Gate(metric="corrected_score", min=3), Gate(metric="corrected_score", subject="alder vs cedar", min=0)]
    outcomes = apply_gates(gates, [Gated("", results.corpus.scale, results.rows)])
    assert [(one.passed, one.rows) for one in outcomes] == [(True, 1), (True, 1)]


def test_a_models_win_rate_counts_both_sides(tmp_path):
    table = traffic("pairwise", 3000)
    results, credit = analysed(tmp_path, "pairwise", table, labels_of(table[:300])), table["truth"].map(CREDIT)
    won = pd.concat([credit[table["model_a"] == "cedar"], 1 - credit[table["model_b"] == "cedar"]])
    assert covers(row(results, "cedar"), won.mean())
    assert row(results, "cedar", "labels_alone").estimate == pytest.approx(won[won.index < 300].mean())
    assert covers(row(results), credit.mean())


def test_other_figures_are_those_of_a_run_on_the_rated_items(tmp_path):
    table = traffic("nominal", 300).assign(prompt=[f"Task {n % 50}" for n in range(300)])
    ratings = pd.concat([labels_of(table.sample(40, random_state=0), rater=name) for name in ("ann", "ben")])
    alone = analysed(tmp_path, "nominal", table, ratings, analyses=None, sample={}).figures
    drawn = ratings.assign(round=np.arange(80) % 2, inclusion_probability=0.1)
    beside = analysed(tmp_path, "nominal", table, drawn, analyses=None).figures
    assert len(alone) > 20
    pd.testing.assert_frame_equal(beside[beside["metric"] != "corrected_share"].reset_index(drop=True), alone)


def test_a_sample_of_the_unrated_items_stands_for_them_all(tmp_path):
    table = traffic("ordinal", 3000)
    results = analysed(tmp_path, "ordinal", table, labels_of(table[:200]), sample={"from": "all", "items": 500})
    judged = table["verdict"].astype(int)[results.whole_sample.drawn]
    assert row(results, variant="judge_alone").estimate == pytest.approx(
        (judged[:200].sum() + judged[200:].mean() * 2800) / 3000
    )
    assert covers(row(results), table["truth"].astype(int).mean())


def test_a_judge_that_saw_no_unrated_item_corrects_nothing(tmp_path):
    table = traffic("ordinal")
    verdicts = table[:100].rename(columns={"verdict": "label"})[["item", "label"]]
    judges = [{"name": "j", "backend": "recorded", "path": verdicts}]
    results = analysed(tmp_path, "ordinal", table, labels_of(table[:100]), judges=judges)
    assert row(results).note == row(results, variant="judge_alone").note == "the judge saw too few of the unrated items"
    assert row(results, variant="labels_alone").n == 100


@pytest.mark.parametrize("as_rows", [True, False])
def test_items_that_the_judge_gives_up_on_stay_in_the_score(tmp_path, as_rows):
    table = traffic("ordinal", 2000)
    verdicts = table.assign(label=table["verdict"].where(table["truth"] > "2", ""))[["item", "label"]]
    judges = [{"name": "j", "backend": "recorded", "path": verdicts if as_rows else verdicts[verdicts["label"] != ""]}]
    results = analysed(tmp_path, "ordinal", table, labels_of(table[:200]), judges=judges)
    assert covers(row(results), table["truth"].astype(int).mean())
    assert row(results).n == 200
    assert "no usable verdict on" in warnings(results)


def test_a_raw_score_corrects_as_well_on_any_scale_of_its_own(tmp_path):
    table = traffic("ordinal")
    scores = table[["item"]].assign(score=table["verdict"].astype(int) * 20 - 7)
    judges = [{"name": "j", "backend": "recorded", "path": scores, "scores": True}]
    raw, plain = (
        row(analysed(tmp_path, "ordinal", table, labels_of(table[:99]), **k)) for k in ({"judges": judges}, {})
    )
    assert figures(raw) == (plain.estimate, plain.low, plain.high)


def test_lenient_and_strict_raters_widen_the_interval_for_raters_in_general(tmp_path):
    table = traffic("ordinal")
    ratings = labels_of(table[:200], rater=np.arange(200) % 4)
    ratings["label"] = (ratings["label"].astype(int) + ratings["rater"] % 2 * 2 - 1).clip(1, 5)
    found = row(analysed(tmp_path, "ordinal", table, ratings))
    assert found.rater_high - found.rater_low > 4 * (found.high - found.low)


def oversampled(table):
    chance = np.where(table["verdict"] == "fail", 0.2, 0.02)
    return labels_of(table, inclusion_probability=chance)[np.random.default_rng(0).random(len(table)) < chance]


def test_unequal_chances_are_allowed_for_only_if_they_are_on_record(tmp_path):
    table = traffic("nominal", 3000)
    results = analysed(tmp_path, "nominal", table, oversampled(table))
    assert covers(row(results, "pass"), (table["truth"] == "pass").mean())
    assert "unequal chances" in warnings(results)
    results = analysed(tmp_path, "nominal", table, oversampled(table).drop(columns="inclusion_probability"))
    assert all(math.isnan(one.estimate) for one in results.rows if not one.variant)
    assert row(results, "pass", "labels_alone").withheld
    assert all(words in row(results, "pass").note for words in ("look picked", "`sample.labelled: random`"))
    assert row(results, "pass", "as_drawn").estimate < 0.6
    assert row(results, "pass", "judge_alone").defined


def test_labels_picked_by_one_judge_correct_no_other(tmp_path):
    table = traffic("nominal", 3000)
    paths = {"j": table["verdict"], "other": table["verdict"][::-1].to_numpy()}
    judges = [{"name": j, "backend": "recorded", "path": table[["item"]].assign(label=v)} for j, v in paths.items()]
    results = analysed(tmp_path, "nominal", table, labels_of(table.sort_values("verdict")[:100]), judges=judges)
    assert {(one.judge, one.withheld) for one in results.rows if not one.variant} == {("j", True), ("other", True)}


def test_a_random_round_mends_labels_that_were_picked(tmp_path):
    table = traffic("nominal", 3000)
    picked = table.sort_values("verdict")[:200]
    drawn = labels_of(table.drop(picked.index).sample(150, random_state=0), round=1, inclusion_probability=150 / 2800)
    results = analysed(tmp_path, "nominal", table, [labels_of(picked), drawn])
    assert covers(row(results, "pass", "labels_alone"), (table["truth"] == "pass").mean())
    assert covers(row(results, "pass"), (table["truth"] == "pass").mean())
    assert "200 are no random sample of all items" in warnings(results)


def test_the_review_queues_labels_are_left_out(tmp_path):
    table = traffic("nominal")
    review = labels_of(table[:40], rank=range(40), worth=0.5, reason="divided", rater="ben").assign(label="fail")
    before, after = (analysed(tmp_path, "nominal", table, [labels_of(table[:99]), *more]) for more in ([], [review]))
    assert row(after, "pass").estimate == row(before, "pass").estimate
    assert "the review queue (40)" in warnings(after)


def test_a_model_without_labels_gets_no_score_and_neither_does_the_whole(tmp_path):
    table = traffic("ordinal")
    results = analysed(tmp_path, "ordinal", table, labels_of(table[table["model"] != "birch"][:100]))
    assert math.isnan(row(results, "birch").estimate)
    assert (row(results, "birch").note, row(results, "alder vs birch").note) == ("no labels", "birch: no labels")
    assert row(results, "birch", "judge_alone").n == 200
    assert row(results, "alder").interval
    assert not row(results).defined
    assert "leave out birch" in row(results).note


def test_few_labels_give_no_figure_or_one_that_is_marked(tmp_path):
    table = traffic("ordinal")
    four, fifteen = (row(analysed(tmp_path, "ordinal", table, labels_of(table[:size]))) for size in (4, 15))
    assert math.isnan(four.estimate)
    assert four.note.startswith("too few labels")
    assert fifteen.unreliable


def test_a_judge_that_shows_no_error_on_a_rare_outcome_does_not_narrow_the_interval(tmp_path):
    table = traffic("nominal", 1000).assign(truth=np.where(np.arange(1000) % 12, "pass", "fail"))
    results = analysed(tmp_path, "nominal", table.assign(verdict=table["truth"]), labels_of(table[:48]))
    both, alone = (row(results, "fail", variant) for variant in ("", "labels_alone"))
    assert both.high - both.low == pytest.approx(alone.high - alone.low, rel=0.1)


@pytest.mark.parametrize("column", ["release", "model"])
def test_a_few_labels_with_none_of_a_judges_errors_allow_for_some_and_still_gain_from_it(tmp_path, column):
    table = groups_of_items({"a": Group(0.2, 1, 0, 800), "b": Group(0.2, 1, 0, 800)}, column=column)
    # With seven failures in forty labels the outcome counts as rare, and with eight it does not.
    counts = {("a", "fail"): 8, ("a", "pass"): 32, ("b", "fail"): 7, ("b", "pass"): 33}
    labelled = table[
        table.groupby([column, "truth"]).cumcount()
        < [counts[one] for one in zip(table[column], table["truth"], strict=True)]
    ]
    rows = analysed(
        tmp_path, "nominal", table, labels_of(labelled), **{"by": column} if column == "release" else {}
    ).rows
    found = {(row.slice[0][1], row.variant): row for row in rows if row.slice and row.subject == "fail"}
    for name in "ab":
        both, alone = found[name, ""], found[name, "labels_alone"]
        assert both.high - both.estimate > 0.06 and both.high - both.low < 0.7 * (alone.high - alone.low)
