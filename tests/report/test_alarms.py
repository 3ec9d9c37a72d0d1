"""What the first screen and the gates say of periods."""

import re
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import harness
from harness.analyses import results
from harness.analyses.agreement import labels
from harness.analyses.correction import corrected
from harness.analyses.periods import alarms
from harness.analyses.periods.findings import State, findings
from harness.analyses.review import automatic
from harness.analyses.trust import skill, standing
from harness.analyses.trust.grades import Grade
from harness.analyses.trust.grading import UngradedCause
from harness.config.loading import check_config
from harness.errors import InputError
from harness.gates import apply_gates
from harness.gates.selection import gated
from harness.report.context import ReportContext
from harness.report.next_step import step_for_alarms, with_routine
from harness.report.questions import OVER_TIME, Answer, Question
from harness.report.topics.periods.alarms import on_first_screen, subsections
from harness.report.topics.periods.span import graded_periods_in_words
from harness.report.topics.trust.ranking import grounds_of, headline_of
from harness.report.topics.trust.remedies import remedy
from harness.store.folder import open_folder
from harness.sweep.design import design_run
from harness.sweep.send import sweep
from harness.sweep.versions import record_versions
from harness.verdicts.table import read_verdicts
from tests.support import production, rechecks
from tests.support.weeks import Weeks

ANALYSES = [labels, corrected, alarms]
GATES = [{"metric": "quality_change", "max": 0}, {"metric": "judge_change", "max": 0}]
USUAL = Weeks(8, items=200, labels=80)
WORSE_QUALITY, WORSE_JUDGE = USUAL.changed(4, failures=0.5), USUAL.changed(4, recall=0.2)


@pytest.fixture
def watch(tmp_path, monkeypatch):
    """The alarms' claims and the gates' outcomes for a world, without the other analyses or a report."""
    monkeypatch.setattr("harness.report.topics.periods.alarms.recommendation", lambda _: None)

    def run(world, gates=GATES, analyses=ANALYSES, **more):
        config = check_config(world.settings(gates=gates, **more), tmp_path / "judges.yaml")
        with open_folder(tmp_path / "run") as folder, mock.patch.object(results, "ANALYSES", analyses):
            snapshot = sweep([design_run(config)], folder.calls)[0]
            found = results.analyse(snapshot, read_verdicts(snapshot, folder.calls))
        (subsection,) = subsections(ReportContext(found))
        return subsection.claims, apply_gates(config.gates, [gated(found, snapshot)]), found

    return run


def passed(gates):
    return [gate.passed for gate in gates]


def test_quiet_alarms_say_what_they_could_have_missed(watch):
    (quality, judge), gates, _ = watch(USUAL)
    assert passed(gates) == [True, True] and not (quality.found or judge.found)
    assert quality.headline == "No change in quality is found as of 2026-W08."
    drawn = USUAL.draw(np.random.default_rng(0))
    own = np.bincount(drawn.week, drawn.verdict) / 200
    low, high = map(int, re.match(r"Its own figure has ranged from (\d+)% to (\d+)%", judge.detail).groups())
    assert (low, high) == pytest.approx((100 * own.min(), 100 * own.max()), abs=0.51)
    assert "in its recall of “fail” of up to " in judge.detail
    assert re.search(r"About 1\d0 labels a period would catch a fall of 25 points within 4 periods", judge.detail)


def test_worse_quality_fails_its_gate_with_the_figures_of_the_statistics_alone(watch):
    pooled = {"metric": "corrected_share", "subject": "fail", "max": 0.45}
    (quality, _), gates, found = watch(WORSE_QUALITY, [*GATES, pooled])
    assert passed(gates) == [False, True, False] and "only those from week=2026-W05 on" in gates[2].failures[0]
    assert quality.headline.startswith("Quality has got worse since 2026-W05: the share of “fail” rose from")
    assert quality.advice.endswith("set `baseline_from` to 2026-W05. Judges are then graded from there too.")
    (direct,) = WORSE_QUALITY.monitor(WORSE_QUALITY.draw(np.random.default_rng(0))).quality
    expected, finding = direct.estimate(direct.ringing.baseline, 4, 8), findings(found.typed_tables[alarms.ALARMS])[0]
    assert (finding.before, finding.after) == pytest.approx(expected[:2], abs=1e-3)
    assert finding.low < 0.3 < finding.high


@pytest.mark.parametrize("typed", ["2026-w5", "2026-01-28"])
def test_moving_the_baseline_accepts_a_change_and_no_average_over_it_passes_a_gate(watch, typed):
    pooled = {"metric": "corrected_share", "subject": "fail", "max": 0.42}
    current = pooled | {"slice": "periods=current"}
    (quality, _), gates, _ = watch(
        WORSE_QUALITY, [*GATES, pooled, current, current | {"max": 0.6}], baseline_from=typed
    )
    assert passed(gates) == [True, True, False, False, True] and "`slice: periods=current`" in gates[2].failures[0]
    assert quality.headline == "No change in quality is found from the baseline, 2026-W05, to 2026-W08."


def current_rows(found, subject="fail"):
    rows = (row for row in found.rows if row.metric.name.startswith("corrected") and not row.variant)
    return {str(row.slice): row for row in rows if row.subject == subject}


def test_the_current_score_is_that_of_all_periods_while_nothing_changes(watch):
    rows = current_rows(watch(USUAL)[2])
    assert rows["periods=current"].interval == rows[""].interval


@pytest.mark.parametrize("kind", ["nominal", "ordinal", "pairwise"])
def test_the_current_score_weighs_periods_by_their_items_and_needs_no_earlier_labels(watch, kind):
    world = Weeks(6, items=[200] * 5 + [1000], labels=[0, 60, 60, 60, 200, 60], failures=0.3, kind=kind)
    world = world.changed(0, 3, failures=0.05)
    rows = current_rows(watch(world, baseline_from="2026-W04")[2], subject="fail" if kind == "nominal" else "")
    current, weeks = rows["periods=current"], [rows[f"week=2026-W0{week}"].estimate for week in (4, 5, 6)]
    assert not rows[""].defined and current.n == 320
    assert current.estimate == pytest.approx(np.average(weeks, weights=[200, 200, 1000]), rel=0.03)


def test_a_current_period_without_labels_leaves_no_current_score(watch):
    rows = current_rows(watch(USUAL.changed(7, labels=0), baseline_from="2026-W05")[2])
    assert rows["periods=current"].note == "not every period has random labels"


def test_a_fall_back_is_measured_from_the_improvement_before_it(watch):
    world = Weeks(14, items=300, labels=60, failures=0.3).changed(5, 11, failures=0.05)
    (finding, *_) = findings(watch(world)[2].typed_tables[alarms.ALARMS])
    assert (finding.state, finding.periods, finding.baseline_periods) == (State.WORSE, 3, 6) and finding.before < 0.08


def test_labels_that_move_while_the_judges_own_figure_is_flat_are_never_no_change(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    audit = harness.run(Weeks(9, items=200).changed(8, failures=0.45, recall=0.42).settings(0, gates=GATES))
    said = " ".join(audit.findings)
    assert "j may have got worse since 2026-W09" in said and "cannot grade j" in said and not audit.failed_gates
    assert "No change" not in said and "For people" not in said
    assert "more random labels from 2026-W09 on" in audit.findings[-1]
    assert "the labels point to a change in j" in (audit.folder / "summary.md").read_text()


def test_a_new_or_replaced_period_is_no_new_version_but_new_verdicts_throughout_are(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world = Weeks(4, items=60)
    table = world.table(world.draw(np.random.default_rng(0)))

    def run(rows, flipped=False):
        rows = rows.assign(verdict=rows["verdict"].mask(flipped & (rows["verdict"] == "fail"), "pass"))
        ratings = production.labels_of(rows[rows["chance"] > 0])
        config = production.settings("nominal", rows.drop(columns="chance"), ratings, by="week")
        design = design_run(check_config(config, tmp_path / "judges.yaml"))
        with open_folder(tmp_path / "run") as folder:
            (snapshot,) = record_versions([design], sweep([design], folder.calls), folder)
        return snapshot.manifest.judges[0].version

    last = table["week"] == "2026-W04"
    assert [run(table[~last]), run(table), run(table, last), run(table, True)] == [1, 1, 1, 2]


@pytest.mark.parametrize(("more", "message"), [({}, "none of the periods"), ({"by": None}, "needs periods")])
def test_a_baseline_that_is_no_period_is_refused(watch, more, message):
    with pytest.raises(InputError, match=message):
        watch(USUAL, baseline_from="2026-W40", **more)


def test_an_improvement_is_reported_and_fails_no_gate(watch):
    (quality, _), gates, _ = watch(replace(USUAL, failures=0.5).changed(4, failures=0.2))
    assert passed(gates) == [True, True] and quality.headline.startswith("Quality has improved since 2026-W05")


def test_a_recall_passes_no_gate_while_the_baseline_is_before_the_judges_change(watch):
    recalls = [{"metric": "recall", "subject": "fail", "min": least} for least in (0.1, 0.9)]
    (judge, _), gates, _ = watch(WORSE_JUDGE, recalls, baseline_from="2026-W04")
    assert all("pools periods before and after" in gate.failures[0] for gate in gates)
    assert judge.advice.endswith("set `baseline_from` to 2026-W05.")


@pytest.mark.parametrize(
    ("world", "baseline", "first"),
    [
        (USUAL, "2026-W05", 4),
        (USUAL.changed(0, 3, recall=0.1), "2026-W02", 3),
        (USUAL.changed(3, 5, recall=0.1), None, 5),
    ],
)
def test_a_judge_is_measured_from_the_baseline_or_from_a_lasting_repair(watch, world, baseline, first):
    drawn = world.draw(np.random.default_rng(0))
    found = watch(world, baseline_from=baseline)[2]
    rows = found.figures.query("metric == 'recall' and subject == 'fail'")
    assert set(rows["n"]) == {drawn.truth[(drawn.chance > 0) & (drawn.week >= first)].sum()}
    said = graded_periods_in_words(ReportContext(found))
    assert f"2026-W0{first + 1}" in said and ("started a new baseline" in said) == (baseline != "2026-W05")


GRADING = [*ANALYSES, skill, standing]
RECALL_GATE = {"metric": "recall", "subject": "fail", "min": 0.75}


def grade_of(found):
    context = ReportContext(found)
    candidate = headline_of(context, "j")
    return grounds_of(context, candidate), remedy(context, candidate)


def test_a_judge_that_has_just_improved_is_not_graded_on_its_broken_periods(watch):
    _, (gate,), found = watch(USUAL.changed(0, 6, recall=0.2), [RECALL_GATE], GRADING)
    grounds, advice = grade_of(found)
    assert grounds.lack is UngradedCause.IMPROVED and advice.startswith("Leave j as it is")
    assert "pools periods before and after" in gate.failures[0]


@pytest.mark.parametrize(("labels", "reason"), [(0, "no period from baseline_from on has labels"), (8, "not 8")])
def test_too_few_labels_since_the_baseline_give_no_grade_and_no_threshold(watch, labels, reason):
    gates = [{"metric": "standing", "min": 1}, {"metric": "auto_share", "min": 0.1}]
    more = {"baseline_from": "2026-W08", "primary": {"failure": "fail", "max_error": 0.3}}
    _, gates, found = watch(USUAL.changed(7, labels=labels), gates, [*GRADING, automatic], **more)
    assert passed(gates) == [False, False] and reason in gates[0].failures[0]
    assert "`harness label --out FILE`" in grade_of(found)[1]


def test_a_quiet_judge_is_graded_from_the_baseline_though_its_history_dates_the_change_later(watch):
    world = Weeks(12, items=200, labels=[80] * 9 + [5, 40, 40]).changed(10, recall=0.2)
    assert world.monitor(world.draw(np.random.default_rng(0))).judge[0].ringing.start == 10
    claims, _, found = watch(world, GATES, GRADING, baseline_from="2026-W10")
    assert grade_of(found)[0].grade is Grade.FAIR and not any("baseline_from" in claim.advice for claim in claims)


def test_periods_without_labels_before_the_baseline_fail_no_gate(watch):
    current = {"metric": "corrected_share", "subject": "fail", "slice": "periods=current", "max": 0.4}
    _, gates, found = watch(USUAL.changed(0, 3, labels=0), [RECALL_GATE, current], baseline_from="2026-W05")
    assert passed(gates) == [True, True] and not found.selections["people"].warnings
    assert not current_rows(found)[""].defined


def test_an_accepted_judge_is_graded_and_gated_on_the_periods_since(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world = Weeks(8, items=150, labels=100, failures=0.4, recall=1).changed(4, recall=0.6)
    gates = [*GATES, {"metric": "recall", "subject": "fail", "min": 0.5}]
    config = world.settings(gates=gates, baseline_from="2026-W05", primary={"failure": "fail", "max_error": 0.3})
    config["judges"][0]["path"]["confidence"] = np.arange(1200) % 7
    audit, drawn = harness.run(config), world.draw(np.random.default_rng(0))
    since = (drawn.chance > 0) & (drawn.week >= 4)
    recalls = audit.results.query("metric == 'recall' and subject == 'fail' and rule == 'per_rater'")
    recalls = recalls.set_index("slice")["estimate"]
    assert recalls[""] == pytest.approx(drawn.verdict[since & (drawn.truth == 1)].mean())
    assert recalls["week=2026-W01"] == 1 and not audit.failed_gates
    error = audit.results.query("metric == 'auto_error' and variant == ''")["estimate"].item()
    assert error == pytest.approx((drawn.verdict != drawn.truth)[since].mean())
    said = " ".join(audit.findings)
    assert "fair: use it for trends" in said and "This rests on the periods from the baseline, 2026-W05, on." in said
    assert "The baseline was moved past a change that lasts" in said


def test_without_a_failure_a_change_has_no_direction_and_passes_no_gate(watch):
    (quality, _), gates, _ = watch(WORSE_QUALITY, primary={})
    assert passed(gates) == [False, True] and quality.advice.startswith("Set `primary.failure`")


@pytest.mark.parametrize(
    ("world", "reason"),
    [
        (USUAL.changed(7, labels=0), "the latest period has no labels"),
        (replace(USUAL, labels=0), "no period has labels"),
        (replace(USUAL, weeks=2), "too few periods: it takes 3 with labels, and there are 2"),
        (replace(USUAL, labels=4), "too few labels"),
    ],
)
def test_too_little_data_gives_a_reason_and_passes_no_gate(watch, world, reason):
    (claim,), gates, _ = watch(world)
    assert claim.headline == "The alarms cannot say whether quality or j has changed."
    assert reason in claim.detail.lower() and all(reason in gate.failures[0] for gate in gates)


def test_a_move_that_the_labels_support_short_of_an_alarm_passes_with_a_warning(watch):
    (claim, *_), gates, _ = watch(Weeks(9, items=400, labels=40).changed(8, failures=0.38))
    assert claim.headline.startswith("Quality has probably changed since 2026-W09: by the verdicts of j, the share")
    assert passed(gates) == [True, True] and gates[0].warnings[0].endswith("the labels point the same way.")


def test_a_move_in_another_judges_own_figure_is_on_the_first_screen(watch):
    moved, *_ = watch(USUAL.changed(7, false_alarms=0.5, labels=0))[0]
    steady = [replace(claim, judge="k") for claim in watch(USUAL)[0]]
    assert "has moved" in moved.headline and on_first_screen([*steady, moved], "k")[0] is moved


def test_dates_with_missing_and_unlabelled_weeks_on_a_rating_scale(watch):
    days = tuple(str(day.date()) for day in pd.date_range("2025-12-01", periods=8, freq="14D"))
    world = replace(WORSE_QUALITY, kind="ordinal", names=days).changed(2, 3, labels=0)
    (quality, _), gates, found = watch(world)
    assert quality.headline.startswith("Quality has got worse since 2026-W05: the mean rating fell from 3.")
    assert passed(gates) == [False, True] and list(found.tables["periods"]["corrected"].isna()).index(True) == 2


def test_the_alarms_go_by_the_labels_as_first_given_since_a_recheck_mends_only_some_periods():
    table = USUAL.table(USUAL.draw(np.random.default_rng(0)))
    careless = (np.arange(len(table)) % 3 == 0) & (table["truth"] == "pass")
    table = table.assign(first=table["truth"].mask(careless, "fail"), release=table["week"])
    corpus = rechecks.corpus_of(table, table[table["chance"] > 0])
    sheet = rechecks.settled_sheet(corpus, table, by="release")
    before, after = (
        rechecks.analysed(one, table, [alarms], by="release").typed_tables[alarms.ALARMS]
        for one in (corpus, rechecks.rechecked(corpus, sheet))
    )
    assert set(after["state"]) == {State.QUIET} and list(after["before"]) == pytest.approx(list(before["before"]))


def test_a_judge_whose_own_figure_fell_has_no_grade_until_labels_say_why(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    world = Weeks(5, items=400, failures=0.4).changed(4, recall=0.3, labels=0)
    config = world.settings(primary={"failure": "fail", "max_error": 0.3})
    config["judges"][0]["path"]["confidence"] = np.arange(2000) % 7
    audit = harness.run(config)
    assert "may have changed" in audit.results.query("metric == 'auto_threshold'")["note"].item()
    assert "the labels cannot yet say whether quality or the judge changed" in audit.findings[0]
    assert "These data cannot grade j" in " ".join(audit.findings)
    assert re.search(r"\| no grade( \| withheld){4} \|", (audit.folder / "summary.md").read_text())
    assert "more random labels from 2026-W05 on" in audit.findings[-1]


@pytest.mark.parametrize(("items", "labels", "asked"), [(40, 10, 30), (20, 0, 20), (10, 10, None)])
def test_the_advised_sheet_has_no_more_items_than_the_latest_period_has_unrated(watch, items, labels, asked):
    world = replace(USUAL, failures=0.5).changed(7, items=items, labels=labels, recall=0.3)
    claims, _, found = watch(world)
    assert ReportContext(found).index.table(alarms.PERIODS)["unrated"].iloc[-1] == items - labels
    advice = " ".join(claim.advice for claim in claims)
    assert advice and max(map(int, re.findall(r"--items (\d+)", advice)), default=None) == asked


def test_with_criteria_and_two_judges_the_change_leads_and_private_period_names_stay_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = tuple(f"acme-2026-W{week:02}" for week in range(1, 9))
    steady, fallen = (
        world.table(world.draw(np.random.default_rng(0))).rename(columns={"week": "customer"})
        for world in (replace(USUAL, names=names, items=100), replace(WORSE_JUDGE, names=names, items=100))
    )

    def long(column, **tables):
        parts = [table[["item"]].assign(criterion=name, label=table[column]) for name, table in tables.items()]
        return pd.concat(parts, ignore_index=True)

    labelled = steady[steady["chance"] > 0]
    config = USUAL.settings(by="customer", criteria=["tone", "facts"], gates=GATES)
    config["corpus"] |= {"items": steady[["item", "customer"]], "ratings": long("truth", tone=labelled, facts=labelled)}
    config["judges"] = [
        {"name": name, "backend": "recorded", "path": long("verdict", tone=steady, facts=facts)}
        for name, facts in {"j": fallen, "k": steady}.items()
    ]
    audit = harness.run(config)
    assert audit.findings[0].startswith("facts: j has got worse since acme-2026-W05") and len(audit.failed_gates) == 1
    assert audit.findings[-1].startswith("facts: Stop relying on the verdicts of j")
    said = " ".join(audit.findings)
    assert "Use k" in said and "ranked by their lowest grade, and j has got worse on facts." in said
    assert "may have got worse" not in said
    assert re.search(r"facts: For people, [^;]* from acme-2026-W01 to acme-2026-W08 [^;]*; k alone says", said)
    summary = (audit.folder / "summary.md").read_text()
    assert "has got worse since period 5" in summary and "acme" not in summary
    assert re.search(r"No grade[^|]*has got worse", summary)


def test_the_chart_has_bars_in_both_panels_and_draws_no_step_without_a_change(watch):
    (subsection,) = subsections(ReportContext(watch(USUAL)[2]))
    for panel in subsection.drawing.panels:
        values, intervals = panel.traces[0][1:3]
        assert not panel.levels and all(low <= one <= high for one, (low, high) in zip(values, intervals, strict=True))


def test_the_next_step_covers_each_alarm_that_rings_and_is_never_nothing(watch):
    def screen(world):
        return [Question(OVER_TIME, [Answer(claim, "") for claim in watch(world)[0]])]

    step = step_for_alarms(screen(WORSE_QUALITY.changed(4, recall=0.2)))
    assert "Find what changed in the product" in step and "Stop relying" in step
    assert with_routine("Nothing: use j.", screen(USUAL)).startswith("Keep labelling")


def test_a_quiet_alarm_whose_recent_interval_excludes_zero_does_not_say_no_change(watch):
    found = watch(USUAL)[2]
    table = found.typed_tables[alarms.ALARMS]
    table.loc[0, ["before", "after", "low", "high"]] = 0.2, 0.27, 0.005, 0.135
    (subsection,) = subsections(ReportContext(found))
    assert subsection.claims[0].headline == (
        "No alarm rings for quality as of 2026-W08, though over the last 4 periods the share of “fail” rose from 20% "
        "to 27%."
    )
