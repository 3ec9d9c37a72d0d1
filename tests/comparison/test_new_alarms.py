"""A later run has periods that the earlier one lacks."""

import numpy as np
import pytest

from harness.comparison.alarms import new_alarms
from harness.comparison.compare import compare_runs
from harness.comparison.runs import read_run
from tests.support import production
from tests.support.weeks import Weeks

WORLD = Weeks(8, items=150, labels=80, failures=0.3).changed(5, recall=0.1)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The run after each of three weeks, and two that are graded from week 5. The judge gets worse in week 6."""
    table, folders = WORLD.table(WORLD.draw(np.random.default_rng(0))), {}
    for weeks, baseline in ((4, None), (5, None), (8, None), (5, 5), (8, 5)):
        rows = table[: 150 * weeks]
        labels, settings = production.labels_of(rows[rows["chance"] > 0]), {"primary": {"failure": "fail"}}
        settings |= {"baseline_from": f"2026-W0{baseline}"} if baseline else {}
        folder = tmp_path_factory.mktemp("weeks")
        config = production.configured(folder, "nominal", rows.drop(columns="chance"), labels, by="week", **settings)
        folders[(weeks, baseline) if baseline else weeks] = production.judged(config).run_folder
    return folders


def test_an_alarm_in_the_new_periods_is_the_first_answer_and_fails_the_check(runs):
    compared = compare_runs(runs[5], runs[8], fail_if_worse=True)
    alarm, left_out, verdicts, *_, step = compared.findings.sentences
    assert alarm.startswith("An alarm rings in B that did not ring in A. j has got worse in B's latest 3 periods: its")
    assert left_out == (
        "Some of B's items were not compared. A's sample lacks 240 of the 640 rated items that B judged. B has 210 "
        "unrated items that A lacks."
    )
    assert verdicts == "In what was compared, no verdict changed." and "why its alarm rings" in step
    assert compared.status == 1 and "An alarm rings in B" in (runs[8] / "compare.md").read_text()


def test_new_periods_without_an_alarm_are_counted_and_pass(runs):
    compared = compare_runs(runs[4], runs[5], fail_if_worse=True)
    assert compared.status == 0 and "lacks 80 of the 400 rated items" in compared.findings.sentences[0]


def test_an_alarm_that_rang_in_both_runs_is_not_new(runs):
    (study,) = read_run(runs[8]).values()
    assert new_alarms(study, study) == []


def test_runs_that_share_only_ungraded_periods_are_compared_on_those_and_give_no_all_clear(runs):
    compared = compare_runs(runs[4], runs[5, 5], fail_if_worse=True)
    first, *_, step = compared.findings.sentences
    assert first == (
        "B is graded only on its later periods. All the items compared come before B's graded periods, so they do not "
        "show how B does now."
    )
    assert compared.figures.query("metric == 'agreement'")["n"].max() == 320
    assert compared.status == 1 and step.startswith("Read in B's own report how it does in its graded periods")


def test_a_later_baseline_loses_none_of_the_shared_items(runs):
    compared = compare_runs(runs[5], runs[5, 5], fail_if_worse=True)
    first, verdicts, *_ = compared.findings.sentences
    assert "Only 80 of the 400 items compared are of B's graded periods" in first
    assert compared.status == 0 and verdicts == "In what was compared, no verdict changed."


def test_runs_with_the_same_baseline_are_compared_from_there(runs):
    compared = compare_runs(runs[5, 5], runs[8, 5])
    assert compared.figures.query("metric == 'agreement'")["n"].max() == 80 and not compared.findings.other_periods
