"""However the labelled items were chosen, a figure describes all the items or is withheld."""

import numpy as np
import pandas as pd
import pytest

from harness.analyses import results
from harness.analyses.agreement import lean, scores
from harness.analyses.figure import declared
from harness.analyses.keys import Pair, TableKind
from harness.analyses.pools import gap
from harness.analyses.selection import withholding
from tests.support.designs import (
    ANALYSES,
    World,
    analysed_in_memory,
    assert_describes,
    cells_of,
    figure_of,
    flagged_and_as_many_others,
    flagged_and_others,
    so_many_of_each,
    templated_prompts,
    true_figures,
    two_identical_pools,
)
from tests.support.production import analysed, labels_of

TABLE, GOOD = World().items(6000), World(0.15, 0.85, 0.05).items(6000)
BY_VERDICT, BY_LABEL = ({"from": "all", "labelled": how} for how in ("by_verdict", "by_label"))


def study(table, rows, **settings):
    ratings = rows.filter(["item", "round", "inclusion_probability"]).assign(pool="people", label=rows["truth"])
    return analysed_in_memory(table, ratings, ANALYSES, **settings)


def withheld(found, **key):
    metrics = ("recall", "precision", "judge_kappa", "corrected_share", "standing")
    return {metric for metric in metrics if figure_of(found, metric, **key).withheld}


def flagged_four_times_as_often(table):
    table = table.assign(inclusion_probability=np.where(table["verdict"] == "fail", 0.4, 0.1))
    return table[np.random.default_rng(1).random(len(table)) < table["inclusion_probability"]]


def test_inclusion_probabilities_weigh_every_figure():
    rows = flagged_four_times_as_often(TABLE)
    found, weight = study(TABLE, rows), 1 / rows["inclusion_probability"]
    caught = np.average(rows["verdict"] == "fail", weights=weight * (rows["truth"] == "fail"))
    assert figure_of(found, "recall").estimate == pytest.approx(caught)
    assert figure_of(found, "label_share").estimate == pytest.approx(
        np.average(rows["truth"] == "fail", weights=weight)
    )
    assert figure_of(found, "constant_agreement").estimate == pytest.approx(
        1 - figure_of(found, "label_share").estimate
    )
    assert_describes(TABLE, found)


@pytest.mark.parametrize("sample", [{}, {"from": "all"}])
def test_inclusion_probabilities_count_where_only_the_labelled_items_are_listed(tmp_path, sample):
    rows = flagged_four_times_as_often(TABLE)
    ratings, table = labels_of(rows, inclusion_probability=rows.pop("inclusion_probability")), rows
    found = analysed(tmp_path, "nominal", table, ratings, analyses=ANALYSES, sample=sample)
    assert figure_of(found, "recall").estimate == pytest.approx(0.5, abs=0.08)
    if sample:
        assert figure_of(found, "corrected_share").estimate == pytest.approx(0.1, abs=0.02)


def test_each_pool_has_the_weights_of_its_own_draw():
    rows = flagged_four_times_as_often(TABLE)
    experts = labels_of(rows, pool="expert", round=1, inclusion_probability=rows["inclusion_probability"])
    ratings = pd.concat([labels_of(TABLE, pool="crowd", round="", inclusion_probability=""), experts])
    found = analysed_in_memory(TABLE, ratings, ANALYSES)
    assert figure_of(found, "recall", pool="crowd").estimate == pytest.approx(true_figures(cells_of(TABLE))["recall"])
    assert figure_of(found, "recall", pool="expert").estimate == figure_of(study(TABLE, rows), "recall").estimate
    assert found.tables["standings"]["pool"].tolist() == ["expert", "crowd"]
    on_shared = analysed_in_memory(TABLE, ratings, ANALYSES, sample={})
    recalls = [figure_of(on_shared, "recall", pool=pool).estimate for pool in ("crowd", "expert")]
    assert recalls == pytest.approx([figure_of(found, "recall", pool="expert").estimate] * 2)


def test_labels_picked_by_the_verdict_are_withheld_until_the_config_says_so():
    rows = flagged_and_as_many_others(TABLE)
    found = study(TABLE, rows)
    assert withheld(found) == {"recall", "precision", "judge_kappa", "corrected_share", "standing"}
    assert "`sample.labelled: random`" in figure_of(found, "recall").note
    assert figure_of(found, "recall", "as_drawn").estimate == pytest.approx(true_figures(cells_of(rows))["recall"])
    assert not [row for row in found.rows if row.metric.name == "standing" and row.defined]
    assert "confusion" not in found.tables
    assert_describes(TABLE, study(TABLE, rows, sample=BY_VERDICT))


def test_by_verdict_gives_each_verdict_its_count_among_all_items():
    rows = so_many_of_each(TABLE, "verdict", 100)
    failures = (rows["truth"] == "fail").groupby(rows["verdict"]).mean() * TABLE["verdict"].value_counts()
    found = study(TABLE, rows, sample=BY_VERDICT)
    assert figure_of(found, "recall").estimate == pytest.approx(failures["fail"] / failures.sum())
    assert figure_of(found, "corrected_share").estimate == pytest.approx(failures.sum() / len(TABLE), abs=2e-3)


def test_a_verdict_without_labels_leaves_precision_alone():
    found = study(TABLE, TABLE[TABLE["verdict"] == "fail"], sample=BY_VERDICT)
    assert withheld(found) == {"recall", "judge_kappa", "corrected_share", "standing"}
    assert figure_of(found, "precision").estimate == pytest.approx(true_figures(cells_of(TABLE))["precision"])
    assert "none of the items to which judge gave “pass”" in figure_of(found, "recall").note


def test_no_miss_among_a_few_unflagged_items_leaves_the_recall_open():
    cleared = TABLE[(TABLE["verdict"] == "pass") & (TABLE["truth"] == "pass")][:25]
    recall = figure_of(
        study(TABLE, pd.concat([TABLE[TABLE["verdict"] == "fail"], cleared]), sample=BY_VERDICT), "recall"
    )
    assert (recall.estimate, recall.low < 0.5) == (1, True)


def test_no_miss_among_a_few_unflagged_items_leaves_the_corrected_share_open():
    cleared = TABLE[(TABLE["verdict"] == "pass") & (TABLE["truth"] == "pass")][:50]
    found = study(TABLE, pd.concat([TABLE[TABLE["verdict"] == "fail"], cleared]), sample=BY_VERDICT)
    for variant in ("", "labels_alone"):
        row = figure_of(found, "corrected_share", variant)
        assert row.estimate - 0.02 < row.low < (TABLE["truth"] == "fail").mean() < row.high < 0.15
        assert "skipped" not in row.note


@pytest.mark.parametrize("others", [200, 1000])
def test_flags_that_are_declared_a_golden_set_are_withheld(others):
    found = study(TABLE, flagged_and_others(TABLE, others), sample=BY_LABEL)
    assert withheld(found) == {"recall", "precision", "judge_kappa", "corrected_share", "standing"}
    assert "`sample.labelled: by_verdict`" in figure_of(found, "recall").note


def test_a_golden_set_that_is_declared_picked_by_the_verdict_is_withheld():
    found = study(TABLE, so_many_of_each(TABLE, "truth", 150), sample=BY_VERDICT)
    assert withheld(found) == {"recall", "precision", "judge_kappa", "corrected_share", "standing"}
    assert "`sample.labelled: by_label`" in figure_of(found, "recall").note


@pytest.mark.parametrize("sample", [BY_VERDICT, BY_LABEL, {"from": "all"}])
def test_labels_of_mostly_the_judges_mistakes_are_withheld(sample):
    wrong = TABLE["truth"] != TABLE["verdict"]
    rows = pd.concat([TABLE[wrong].groupby("truth").head(20), TABLE[~wrong][:6]])
    found = study(TABLE, rows, sample=sample)
    assert withheld(found) == {"recall", "precision", "judge_kappa", "corrected_share", "standing"}
    assert "the verdicts that they think wrong" in figure_of(found, "recall").note


def test_equal_labels_by_accident_do_not_withhold_a_round_number_of_each_verdict():
    cells = {("fail", "fail"): 90, ("pass", "fail"): 30, ("fail", "pass"): 10, ("pass", "pass"): 70}
    rows = pd.concat(rows[: cells[cell]] for cell, rows in TABLE.groupby(["truth", "verdict"]))
    assert not withheld(study(TABLE, rows, sample=BY_VERDICT))


def test_an_uncertain_true_share_does_not_make_a_golden_sets_judge_a_guesser():
    cells = {("fail", "fail"): 95, ("pass", "fail"): 9, ("fail", "pass"): 55, ("pass", "pass"): 141}
    table = TABLE[:4000].assign(truth=np.repeat(["fail", "pass"], [312, 3688]))
    table["verdict"] = np.repeat(["fail", "pass", "fail", "pass"], [198, 114, 250, 3438])
    rows = pd.concat(rows[: cells[cell]] for cell, rows in table.groupby(["truth", "verdict"]))
    found = study(table, rows, sample=BY_LABEL)
    assert figure_of(found, "judge_kappa").low < 0.15
    assert figure_of(found, "standing").estimate == 1


def recorded(**paths):
    return [{"name": name, "backend": "recorded", "path": TABLE[["item"]].assign(label=v)} for name, v in paths.items()]


def test_by_verdict_finds_the_judges_whose_flags_were_rated(tmp_path):
    other = TABLE["truth"].where(TABLE.index % 3 == 0, "pass")
    flagged = (TABLE["verdict"] == "fail") | (other == "fail")
    rows = pd.concat([TABLE[flagged], TABLE[~flagged].sample(500, random_state=0)])
    judges = recorded(idle=TABLE["verdict"][::-1].to_numpy(), j=TABLE["verdict"], other=other)
    found = analysed(tmp_path, "nominal", TABLE, labels_of(rows), analyses=ANALYSES, sample=BY_VERDICT, judges=judges)
    assert_describes(TABLE, found, judge="j")
    row = figure_of(found, "recall", judge="other")
    assert row.low < 1 / 3 < row.high


def test_by_verdict_cuts_a_score_where_the_picking_changes_and_judges_by_the_reported_threshold(tmp_path):
    score = np.random.default_rng(0).normal(size=len(TABLE)) + 2 * (TABLE["truth"] == "pass")
    rows = pd.concat([TABLE[score < 0.1], TABLE[score >= 0.1].sample(400, random_state=0)])
    judges = [{"name": "j", "backend": "recorded", "path": TABLE[["item"]].assign(score=score), "scores": True}]
    keys = {"sample": BY_VERDICT, "judges": judges, "primary": {"failure": "fail"}}
    found = analysed(tmp_path, "nominal", TABLE, labels_of(rows), analyses=(scores, *ANALYSES), **keys)
    flagged = score < figure_of(found, "threshold").estimate
    assert figure_of(found, "corrected_share", "judge_alone").estimate == pytest.approx(flagged.mean(), abs=0.003)
    row = figure_of(found, "corrected_share")
    assert row.low < (TABLE["truth"] == "fail").mean() < row.high < 0.15


def test_stating_random_gives_the_figures_with_a_warning():
    found = study(TABLE, flagged_and_as_many_others(TABLE), sample={"from": "all", "labelled": "random"})
    assert not withheld(found)
    assert "stated to be a random sample" in found.selections["people"].warnings[0]


@pytest.mark.parametrize("listed", [True, False])
def test_the_randomness_test_and_the_weights_need_no_from_all(tmp_path, listed):
    ratings = labels_of(flagged_and_as_many_others(TABLE))
    corpus = {"scale": {"nominal": ["pass", "fail"]}, "ratings": ratings} | (
        {"items": TABLE[["item"]]} if listed else {}
    )
    unstated, stated = (
        analysed(tmp_path, "nominal", TABLE, analyses=ANALYSES, corpus=corpus, sample=sample)
        for sample in ({}, {"labelled": "by_verdict"})
    )
    assert figure_of(unstated, "recall").withheld
    assert figure_of(unstated, "standing").withheld
    assert_describes(TABLE, stated)


def test_items_that_where_puts_aside_are_no_unrated_items(tmp_path):
    ratings = labels_of(TABLE, kind=np.where(TABLE.index.isin(flagged_and_as_many_others(TABLE).index), "ours", "not"))
    corpus = {"scale": {"nominal": ["pass", "fail"]}, "ratings": ratings, "where": {"kind": "ours"}}
    found = analysed(tmp_path, "nominal", TABLE, analyses=ANALYSES, corpus=corpus, sample={})
    assert figure_of(found, "recall").defined
    assert found.selections["people"].warnings == (
        "This describes the labelled items: precision and totals change with the mix of labels.",
    )


def test_a_balanced_set_is_weighed_to_rogan_and_gladens_share():
    rows = so_many_of_each(GOOD, "truth", 200)
    flagged = (rows["verdict"] == "fail").groupby(rows["truth"]).mean()
    share = ((GOOD["verdict"] == "fail").mean() - flagged["pass"]) / (flagged["fail"] - flagged["pass"])
    found = study(GOOD, rows, sample=BY_LABEL)
    assert figure_of(found, "corrected_share").estimate == pytest.approx(share)
    assert figure_of(found, "recall").estimate == pytest.approx(flagged["fail"])
    precision = share * flagged["fail"] / (GOOD["verdict"] == "fail").mean()
    assert figure_of(found, "precision").estimate == pytest.approx(precision)
    assert_describes(GOOD, found)
    assert "precision" in withheld(study(GOOD, rows))


@pytest.mark.parametrize(("recall", "false_alarms", "grade"), [(0.95, 0.1, 1), (0.3, 0.1, 0), (0.6, 0.4, 0)])
@pytest.mark.parametrize("with_unrated", [True, False])
def test_where_the_true_share_is_unknown_the_recalls_alone_grade(recall, false_alarms, grade, with_unrated):
    table = World(0.03, recall, false_alarms).items(3000, seed=1)
    rows = so_many_of_each(table, "truth", 50)
    found = study(table if with_unrated else rows, rows, sample=BY_LABEL)
    assert withheld(found) - {"corrected_share"} == {"precision", "judge_kappa"}
    assert (figure_of(found, "standing").estimate, figure_of(found, "standing").high <= 1) == (grade, True)


def test_one_true_share_serves_every_judge(tmp_path):
    judges = recorded(weak=TABLE["verdict"], strong=TABLE["truth"].where(TABLE.index % 20 > 0, TABLE["verdict"]))
    rows = so_many_of_each(TABLE, "truth", 150)
    found = analysed(tmp_path, "nominal", TABLE, labels_of(rows), analyses=ANALYSES, sample=BY_LABEL, judges=judges)
    assert found.selections["people"].true_shares.judge == "strong"
    assert len({figure_of(found, "corrected_share", judge=name).estimate for name in ("weak", "strong")}) == 1
    assert_describes(TABLE, found, judge="weak")


def test_a_random_sheet_restores_picked_labels():
    picked = flagged_and_as_many_others(TABLE)
    rest = TABLE.drop(picked.index)
    sheet = rest.sample(400, random_state=0).assign(round="1", inclusion_probability=400 / len(rest))
    rows = pd.concat([picked.assign(round="", inclusion_probability=""), sheet])
    assert_describes(TABLE, study(TABLE, rows))
    assert "recall" in withheld(study(TABLE, rows[: len(picked) + 5]))


@pytest.mark.parametrize("escalated", [True, False])
def test_pools_that_share_only_disputed_items_are_not_compared(escalated):
    ratings, codes = two_identical_pools(500, escalated=escalated)
    table = pd.DataFrame({"item": sorted(set(ratings["item"])), "verdict": np.where(codes, "fail", "pass")})
    found = analysed_in_memory(table, ratings, (lean, gap, *ANALYSES), sample={})
    assert [figure_of(found, name).withheld for name in ("lean", "pool_gap")] == [escalated] * 2
    assert (found.graded_pool, list(found.disputed)) == (
        ("crowd", [Pair("crowd", "expert")]) if escalated else ("expert", [])
    )
    assert figure_of(found, "standing", pool="expert").withheld == escalated
    assert (figure_of(found, "standing", pool="crowd").n == 500) == escalated


def test_a_pool_that_rated_only_the_review_queue_grades_nobody(tmp_path):
    table = TABLE[:600]
    review = labels_of(table[table["truth"] != table["verdict"]], pool="expert", rank=1, worth=0.5, reason="")
    found = analysed(tmp_path, "nominal", table, [labels_of(table, pool="crowd"), review], analyses=ANALYSES, sample={})
    assert "review queue" in figure_of(found, "recall", pool="expert").note
    assert found.graded_pool == "crowd"
    assert figure_of(found, "recall", pool="crowd").estimate == pytest.approx(true_figures(cells_of(table))["recall"])


@pytest.mark.parametrize("of_failures_alone", [True, False])
def test_a_judge_that_has_no_row_for_most_failures_gets_no_grade(tmp_path, of_failures_alone):
    table = GOOD[:600]
    absent = (table.index % 10 < 7) & ((table["truth"] == "fail") | (not of_failures_alone))
    judges = [{"name": "j", "backend": "recorded", "path": labels_of(table[~absent])}]
    found = analysed(tmp_path, "nominal", table, labels_of(table), analyses=ANALYSES, sample={}, judges=judges)
    assert figure_of(found, "standing").defined != of_failures_alone


def test_variants_of_a_seed_prompt_count_as_one_and_the_answer_says_so():
    table = World().items(600).assign(prompt=templated_prompts(40, 15))
    found = study(table, table, sample={})
    assert figure_of(found, "agreement").clusters == 40
    assert "40 families" in found.selections["people"].warnings[0]


def test_the_table_of_what_is_withheld_names_only_what_exists():
    known = {*results.metrics(), *(kind.name for kind in declared(results.ANALYSES, TableKind))}
    tables = (withholding.OF_THE_MIX, withholding.OF_SHARED_ITEMS, withholding.CORRECTED, withholding.NEVER_WITHHELD)
    assert set().union(*tables, *withholding.STILL_VALID.values()) <= known
