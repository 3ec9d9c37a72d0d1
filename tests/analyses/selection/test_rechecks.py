from unittest import mock

import numpy as np
import pandas as pd
import pytest

from benchmarks import recheck_metrics
from harness.analyses.agreement import humans, labels, scores
from harness.analyses.correction import corrected
from harness.analyses.figure import declared
from harness.analyses.inference import row_of
from harness.analyses.keys import Metric, TableKind
from harness.analyses.leaderboards import rankings
from harness.analyses.pools import coefficients, within
from harness.analyses.raters import flags
from harness.analyses.results import ANALYSES as ANALYSES_OF_A_RUN
from harness.analyses.review import routing
from harness.analyses.selection.first_labels import BETWEEN_RATERS
from harness.analyses.selection.widening import widened
from harness.analyses.slices import differences
from harness.analyses.stability import confidence
from harness.analyses.study import Study
from harness.analyses.trust import alternative, skill
from harness.analyses.trust import slices as weak_slices
from harness.comparison.measure import measure
from tests.support.designs import figure_of
from tests.support.rechecks import SharedErrors, analysed, corpus_of, rechecked, settled_sheet, study_of

ANALYSES = (labels, corrected)
KINDS = {
    # The first label, the verdict and the truth, with the number of such items.
    ("fail", "fail", "fail"): 40,
    ("fail", "pass", "fail"): 10,
    ("fail", "pass", "pass"): 10,
    ("pass", "pass", "pass"): 340,
}


@pytest.fixture(scope="module")
def table():
    rows = pd.DataFrame(np.repeat(list(KINDS), list(KINDS.values()), axis=0), columns=["first", "verdict", "truth"])
    return rows.assign(item=[f"q{number:03}" for number in rows.index], response="text")


@pytest.fixture(scope="module")
def first(table):
    return corpus_of(table, table)


@pytest.fixture(scope="module")
def sheet(first, table):
    """All 20 disagreements, 11 of the 40 agreed failures, and 34 of the 340 agreed passes."""
    return settled_sheet(first, table, 65)


def agreed_passes(sheet):
    return sheet.index[(sheet["earlier_label"] == "pass")]


def with_shared_errors(sheet, count):
    return sheet.assign(label=sheet["label"].mask(sheet.index.isin(agreed_passes(sheet)[:count]), "fail"))


def test_a_shared_error_stands_for_those_that_were_not_seen(table, first, sheet):
    assert len(agreed_passes(sheet)) == 34
    found = analysed(rechecked(first, with_shared_errors(sheet, 2)), table, ANALYSES)
    assert figure_of(found, "recall").estimate == pytest.approx(40 / (50 + 2 * 10))
    assert figure_of(found, "corrected_share").estimate == pytest.approx(70 / 400, abs=0.002)
    assert (found.selections["people"].weight > 0.9).all()


def test_the_intervals_allow_for_shared_errors_where_none_was_seen(table, first, sheet):
    found = analysed(rechecked(first, sheet), table, ANALYSES)
    replaced = analysed(corpus_of(table, table, "truth"), table, ANALYSES)
    recall, share = figure_of(found, "recall"), figure_of(found, "corrected_share")
    assert (recall.estimate, share.estimate) == pytest.approx((0.8, 0.125), abs=0.002)
    # Thirty-four passes show no error about once in six draws where 18 of the 340 are failures.
    assert 0.45 < recall.low < 40 / 68 < figure_of(replaced, "recall").low
    assert figure_of(replaced, "corrected_share").high < 68 / 400 < share.high < 0.22


def test_a_later_judge_gets_credit_for_the_shared_errors_that_it_catches(table, first, sheet):
    sheet = with_shared_errors(sheet, 1)
    seen = sheet["item"][agreed_passes(sheet)[:1]]
    unseen = table["item"][(table["first"] == "pass") & ~table["item"].isin(sheet["item"])][:9]
    later = table.assign(later=table["truth"].mask(table["item"].isin([*seen, *unseen]), "fail"))
    found = analysed(rechecked(first, sheet), later, ANALYSES, "later")
    assert (figure_of(found, "recall").estimate, figure_of(found, "precision").estimate) == pytest.approx((1, 1))


@pytest.mark.parametrize("deleted", [False, True])
def test_rechecking_only_the_disagreements_withholds_the_figures(table, first, sheet, deleted):
    missed = sheet["earlier_label"] != sheet["judge_verdict"]
    only = sheet[missed] if deleted else sheet.assign(label=sheet["label"].where(missed, ""))
    found = analysed(rechecked(first, only), table, ANALYSES)
    for metric in ("recall", "corrected_share"):
        assert figure_of(found, metric).withheld
        assert "correcting only the disagreements flatters" in figure_of(found, metric).note


@pytest.mark.parametrize("deleted", [False, True])
def test_disagreements_that_were_left_blank_are_not_taken_for_more_slips(table, first, sheet, deleted):
    stands = sheet["item"].isin(table["item"][40:50]) & (sheet.index < len(sheet) - 1)
    rest = sheet[~stands] if deleted else sheet.assign(label=sheet["label"].mask(stands, ""))
    recall = figure_of(analysed(rechecked(first, rest), table, ANALYSES), "recall")
    assert recall.estimate == pytest.approx(0.8)
    assert "covers skipped" in recall.note


def test_a_rater_may_stop_early(table, first, sheet):
    top = with_shared_errors(sheet, 1)[:35]
    missed = top[top["earlier_label"] != top["judge_verdict"]]
    failures = 40 + 20 * (missed["label"] == "fail").mean() + 340 / len(agreed_passes(top))
    found = analysed(rechecked(first, top), table, ANALYSES)
    assert figure_of(found, "recall").estimate == pytest.approx(40 / failures)


def test_a_second_round_draws_from_what_the_first_left_and_stands_for_that(table, first, sheet):
    sheet = with_shared_errors(sheet, 2)
    second = with_shared_errors(settled_sheet(rechecked(first, sheet), table, 66, seed=1), 1)
    assert not second["item"].isin(sheet["item"]).any()
    found = analysed(rechecked(first, second, sheet), table, ANALYSES)
    assert figure_of(found, "recall").estimate == pytest.approx(40 / (50 + 2 + 306 / len(agreed_passes(second))))


def test_the_weights_of_a_set_picked_by_the_verdict_are_multiplied(table, sheet):
    unrated = table[table["verdict"] == "pass"].assign(item=lambda rows: "u" + rows["item"])
    everything = pd.concat([table, unrated], ignore_index=True)
    corpus = rechecked(corpus_of(everything, table), with_shared_errors(sheet, 2))
    found = analysed(corpus, everything, ANALYSES, sample={"from": "all", "labelled": "by_verdict"})
    assert figure_of(found, "recall").estimate == pytest.approx(40 / (40 + 2 * (10 + 2 * 10)))


def of_releases(table, sheet, newer):
    """Two releases with the same labels. If `newer`, the second was labelled after the re-check."""
    everything = pd.concat([table.assign(release="a"), table.assign(release="b", item="b" + table["item"])])
    everything = everything.reset_index(drop=True)
    corpus = corpus_of(everything, everything)
    sheet = sheet if newer else settled_sheet(corpus, everything, 130, by="release")
    found = analysed(rechecked(corpus, sheet), everything, ANALYSES, by="release")
    (difference,) = (row for row in found.rows if row.sides and (row.subject, row.variant) == ("fail", ""))
    return found.selections["people"].second_phase, difference


def test_a_release_with_settled_labels_is_not_compared_with_one_that_has_first_labels(table, sheet):
    second_phase, difference = of_releases(table, sheet, newer=True)
    assert (second_phase.unchecked, second_phase.outside, second_phase.left_out) == (335, 400, {"b"})
    assert difference.withheld
    assert "re-check those too" in difference.note


def test_a_difference_between_releases_allows_for_shared_errors_in_either(table, sheet):
    second_phase, difference = of_releases(table, sheet, newer=False)
    assert (second_phase.unchecked, second_phase.outside) == (670, 0)
    assert difference.estimate == pytest.approx(0, abs=0.002)
    # The labels alone give a margin of under 4 points.
    assert difference.low < -0.05 < 0.05 < difference.high


def test_a_later_judges_precision_allows_for_how_few_shared_errors_speak_for_it(table, first, sheet):
    sheet = with_shared_errors(sheet, 2)
    seen = sheet["item"][agreed_passes(sheet)[:2]]
    unseen = table["item"][(table["first"] == "pass") & ~table["item"].isin(sheet["item"])][:18]
    later = table.assign(later=table["truth"].mask(table["item"].isin([*seen, *unseen]), "fail"))
    precision = figure_of(analysed(rechecked(first, sheet), later, ANALYSES, "later"), "precision")
    # Its 18 flags that nobody re-checked could all be false alarms.
    assert precision.low < 52 / 70 < precision.estimate


def test_a_comparison_allows_for_new_flags_being_shared_errors_that_nobody_rechecked(table, first, sheet):
    unseen = table["item"][(table["first"] == "pass") & ~table["item"].isin(sheet["item"])][:12]
    later = table.assign(later=table["verdict"].mask(table["item"].isin(unseen), "fail"))

    def change(corpus):
        runs = (Study(*study_of(corpus, later, judge)).rated for judge in ("verdict", "later"))
        return figure_of(measure(*runs).results, "agreement")

    replaced, ours = change(corpus_of(table, table, "truth")), change(rechecked(first, sheet))
    assert ours.estimate == pytest.approx(-12 / 400) == replaced.estimate
    assert replaced.high < 0 < ours.high


def two_raters(table, bobs_label):
    """Ann has every item, and Bob every other one."""
    bobs = table.assign(rater="bob", first=bobs_label)[::2]
    return corpus_of(table, pd.concat([table.assign(rater="ann"), bobs]))


def test_the_raters_errors_are_allowed_for_only_in_the_labels_that_no_recheck_settles(table):
    first = two_raters(table, table["first"].mask(table.index % 20 == 0, "fail"))
    anns = settled_sheet(first, table, 60, rater="ann")
    bobs = settled_sheet(first, table, 60, rater="bob").pipe(lambda rows: rows.assign(label=rows["earlier_label"]))
    for sheets, settled in (([anns], 2 / 3), ([anns, bobs], 1)):
        found = analysed(rechecked(first, *sheets), table, (labels, skill))
        theirs = figure_of(found, "relative_recall", "between_raters").estimate
        expected = figure_of(found, "recall").estimate / (settled + (1 - settled) * theirs)
        assert theirs < 0.95 and figure_of(found, "relative_recall").estimate == pytest.approx(expected)


def test_what_a_recheck_changed_is_no_difference_between_raters(table):
    table = table.assign(first=table["first"].mask(table.index.isin(range(100, 160)), "fail"))
    first = two_raters(table, table["first"])
    found = analysed(rechecked(first, settled_sheet(first, table, rater="ann")), table, ANALYSES)
    share = figure_of(found, "corrected_share")
    assert share.rater_high - share.rater_low < 1.3 * (share.high - share.low)


OF_RATERS_ALONE = {"ceiling", "raw_agreement", "alpha", "kappa", "ac1", "human_agreement", "slice_gap"}
OF_FIRST_LABELS = {"alt_advantage"}
WIDENED_BY_THEIR_ANALYSIS = {"standing", "rank", "judge_tau"}


def every_figure(name):
    """Each figure of a simulated re-check, without its margins and with them."""
    world = recheck_metrics.WORLDS[name]
    data = recheck_metrics.simulated(world, 200, seed=0)
    study = recheck_metrics.study_of(recheck_metrics.rechecked(world, data, 0), data, replicates=200)
    return list(recheck_metrics.rows_of(study).values())


@pytest.mark.parametrize("world", ["Pairs", "Two raters"])
def test_every_metric_that_depends_on_the_labels_is_widened_or_withheld(world):
    rows = [(plain, row) for plain, row in every_figure(world) if plain.interval and row.variant != "between_raters"]
    wider = {
        (row.metric.name, bool(row.slice)) for plain, row in rows if row.withheld or row.interval != plain.interval
    }
    left = {(row.metric.name, bool(row.slice)) for _, row in rows} - wider
    # With one rating an item, nothing can be erased.
    assert {name for name, _ in left} - OF_RATERS_ALONE - OF_FIRST_LABELS - WIDENED_BY_THEIR_ANALYSIS <= {"erasure"}
    assert any(row.withheld for _, row in rows if row.metric.name == "erasure") == (world == "Two raters")


def test_auc_allows_for_shared_errors_among_the_highest_scores(table, first, sheet):
    def auc(corpus):
        snapshot, rows = study_of(corpus, table)
        rows["score"] = (rows["label"] == "pass") + np.arange(len(rows)) / 1000
        study = Study(snapshot, rows).rated
        return widened(study, row_of(next(iter(scores.analyse(study)))))

    ours, replaced = auc(rechecked(first, sheet)), auc(corpus_of(table, table, "truth"))
    assert ours.estimate == pytest.approx(replaced.estimate) == pytest.approx(1)
    # Were the 18 highest scores those of failures, they would outrank every pass.
    assert 0.5 < ours.low < 50 / 68 < replaced.low


def test_all_the_unseen_errors_may_lie_in_one_slice(table, sheet):
    table = table.assign(model=np.where(table.index % 2, "birch", "alder"))
    found = analysed(rechecked(corpus_of(table, table), sheet), table, [weak_slices])
    gap = next(row for row in found.rows if row.metric is weak_slices.RECALL_GAP and row.subject == "fail")
    # Either model catches 20 of 25, and could have 18 more failures.
    assert gap.estimate == pytest.approx(0) and gap.low < 20 / 43 - 0.8 and gap.high > 0.8 - 20 / 43


def test_a_slices_label_share_takes_the_weights(table, sheet):
    table = table.assign(model=np.where(table.index < 50, "alder", "birch"))
    found = analysed(rechecked(corpus_of(table, table), with_shared_errors(sheet, 2)), table, [differences])
    shares = {
        str(row.slice): row.estimate for row in found.rows if (row.metric.name, row.subject) == ("label_share", "fail")
    }
    assert shares["model=birch"] == pytest.approx(20 / 350)


def test_a_rank_is_open_where_unseen_errors_could_change_it():
    def ranks(sheet_rows):
        world = recheck_metrics.WORLDS["Ratings"]._replace(rows=sheet_rows)
        data = recheck_metrics.simulated(world, 600, seed=0)
        study = recheck_metrics.study_of(recheck_metrics.rechecked(world, data, 0), data, replicates=200).rated
        figures = [one for one in rankings.analyse(study) if getattr(one, "metric", None) is rankings.RANK and one.pool]
        return {row.subject: row.interval for row in map(row_of, figures) if row.rule == "per_rater"}

    assert ranks(600)["elm"].low >= 3 > ranks(40)["elm"].low


def before_and_after_two_sheets(world, analyses):
    table = world.items(300)
    first = corpus_of(table, pd.concat([table.assign(rater="ann"), table.assign(rater="bob", first=table["bob"])]))
    sheets = [settled_sheet(first, table, 80, rater, rater=rater) for rater in ("ann", "bob")]
    return [analysed(corpus, table, analyses) for corpus in (first, rechecked(first, *sheets))]


def test_a_recheck_moves_no_figure_of_the_raters_agreement():
    analyses = [within, humans, coefficients, flags, differences]
    both = before_and_after_two_sheets(SharedErrors(0.4, subtle=0.3, slips=0.02), analyses)
    before, after = ({row.key: row.estimate for row in found.rows if row.defined} for found in both)
    moved = {key[0].name for key in before if after[key] != pytest.approx(before[key])}
    assert moved == {"ceiling", "label_share", "agreement"}
    assert {"alpha", "kappa", "human_agreement", "slice_gap"} <= {key[0].name for key in before}
    pd.testing.assert_frame_equal(*(found.tables["raters"] for found in both))


def test_the_results_taken_from_the_first_labels_all_exist():
    assert {one.name for kind in (Metric, TableKind) for one in declared(ANALYSES_OF_A_RUN, kind)} >= BETWEEN_RATERS


def test_a_shared_error_that_one_rater_corrected_is_no_disagreement_between_raters():
    both = before_and_after_two_sheets(SharedErrors(0.4, subtle=0.3, slips=0.02), [skill, alternative, weak_slices])
    before, after = (
        [
            number
            for row in found.rows
            if row.metric.name.startswith("alt_") or (row.variant == "between_raters" and not row.slice)
            for number in (row.estimate, row.low, row.high)
        ]
        for found in both
    )
    assert len(before) == 3 * 9 and after == pytest.approx(before, nan_ok=True)
    # No slip is left in settled labels, so none excuses the model whose failures were missed.
    gaps = (row for row in both[1].rows if (str(row.slice), row.subject) == ("model=birch", "fail"))
    gap = {row.variant: row.estimate for row in gaps}
    assert gap["inside"] < 0.6 and gap["between_raters"] == pytest.approx(1)


@pytest.mark.parametrize(("analysis", "name"), [(confidence, "agreement"), (routing, "gain")])
def test_the_intervals_in_tables_allow_for_unseen_errors(analysis, name):
    world = recheck_metrics.WORLDS["Pass or fail"]
    data = recheck_metrics.simulated(world, 200, seed=0)
    study = recheck_metrics.study_of(recheck_metrics.rechecked(world, data, 0), data, replicates=200).rated

    def intervals():
        *_, table = analysis.analyse(study)
        return table.rows[[f"{name}_low", f"{name}_high"]].to_numpy()

    ours = intervals()
    with mock.patch.object(analysis, "recheck_margins", return_value=None):
        plain = intervals()
    assert (ours[:, 0] <= plain[:, 0]).all() and (ours[:, 1] >= plain[:, 1]).all()
    assert np.ptp(ours, axis=1).sum() > 1.05 * np.ptp(plain, axis=1).sum()
    if analysis is routing:
        (headline,) = (one for one in routing.analyse(study) if getattr(one, "metric", None) is routing.REVIEW_GAIN)
        assert ours[3] == pytest.approx(widened(study, row_of(headline)).interval, abs=0.002)


def test_a_models_score_allows_for_all_the_unseen_errors_being_its_own(table, sheet):
    table = table.assign(model=np.array(list("abcdefgh"))[table.index % 8])
    found = analysed(rechecked(corpus_of(table, table), sheet), table, [corrected])
    rows = {str(row.slice): row for row in found.rows if (row.subject, row.variant) == ("fail", "")}
    # The 18 failures that a sheet could well have missed are 36% of one model's items.
    assert rows["model=a"].high > rows["model=a"].estimate + 18 / 50
    assert rows["model=a vs b"].low < -18 / 50 and rows["model=a vs b"].high > 18 / 50
