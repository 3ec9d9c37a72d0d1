"""The two alarms on simulated weeks. benchmarks/alarms.py measures their rates precisely."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from harness.stats.periods.series import Recall
from tests.support.weeks import Drawn, Weeks

CLEAR = Weeks(20, items=400, labels=100)
"""With this many labels, a large change shows in every draw."""


def monitor(world, seed=0):
    return world.monitor(world.draw(np.random.default_rng(seed)))


def ever(watches):
    return any(watch.rang.any() for watch in watches)


def test_a_year_without_change_seldom_rings():
    years = [monitor(Weeks(items=200), seed) for seed in range(60)]
    assert sum(ever(one.quality) for one in years) <= 4 and sum(ever(one.judge) for one in years) <= 4


def test_the_judges_own_figure_is_compared_by_students_t_where_periods_vary_widely():
    own = monitor(Weeks(10, items=5000, failures=0.4, weekly_sd=0.1), seed=0).quality[0].series.own
    sets, look = (own.sums[:6].sum(axis=0), own.sums[6:].sum(axis=0)), np.array([9])
    variance, degrees_of_freedom = own.period_variance(*sets, look)
    pooled = (5 * own.mean[:6].var(ddof=1) + 3 * own.mean[6:].var(ddof=1)) / 8
    assert variance + own.item_variance[9] / 5000 == pytest.approx(pooled) and degrees_of_freedom == 8 + 1
    expected = stats.norm.ppf(stats.t.cdf(stats.ttest_ind(own.mean[6:], own.mean[:6]).statistic, 9))
    assert own.compare(*sets, look).z == pytest.approx(expected, rel=0.04)


def test_an_earlier_change_in_the_judge_is_not_taken_for_variation_between_periods():
    (watch,) = monitor(CLEAR.changed(6, false_alarms=0.4).changed(16, failures=0.45)).quality
    assert watch.ringing.start == 16


@pytest.mark.parametrize("kind", ["nominal", "ordinal", "pairwise"])
@pytest.mark.parametrize("change", [{"failures": 0.45}, {"recall": 0.3}, {"false_alarms": 0.4}], ids=str)
def test_a_change_rings_its_own_alarm_from_its_start_for_as_long_as_it_lasts(kind, change):
    found = monitor(replace(CLEAR, kind=kind).changed(8, **change))
    own, other = (found.quality, found.judge) if "failures" in change else (found.judge, found.quality)
    assert {watch.ringing.start for watch in own if watch.ringing} == {8}
    assert np.any([watch.rang for watch in own], axis=0)[10:].all() and not ever(other)
    assert found.unexplained is None


def test_a_look_uses_only_the_periods_up_to_it():
    world = Weeks(16).changed(8, 12, failures=0.4)
    drawn = world.draw(np.random.default_rng(1))
    whole = world.monitor(drawn).quality[0].rang
    looks = [Weeks(n).monitor(Drawn(*(one[drawn.week < n] for one in drawn))).quality[0] for n in range(1, 17)]
    assert whole.any() and [bool(one.ringing) for one in looks] == list(whole)


def test_an_alarm_stops_after_a_recovery_which_is_no_improvement():
    (watch,) = monitor(CLEAR.changed(8, 12, failures=0.45)).quality
    assert [(one.start, one.end) for one in watch.alarms] == [(8, 12)]
    assert not watch.ringing and not watch.improved


def test_an_improvement_is_found_and_rings_nothing():
    found = monitor(replace(CLEAR, failures=0.4).changed(8, failures=0.15))
    assert found.quality[0].improved.start == 8 and not ever(found.quality) and found.unexplained is None


def test_a_move_without_labels_is_unexplained_even_while_an_older_alarm_rings():
    found = monitor(CLEAR.changed(8, failures=0.45).changed(18, recall=0.3, labels=0))
    assert found.quality[0].ringing and found.unexplained.start == 18 and found.judge_in_doubt
    assert found.unexplained.more_labels >= 20 and found.unexplained.more_baseline_labels == 0


def test_periods_that_a_finished_alarm_explains_are_no_move_in_the_judges_own_figure():
    repaired = Weeks(12, items=700, labels=80, recall=0.93).changed(6, 8, recall=0.25)
    runs = [monitor(repaired, seed) for seed in range(40)]
    assert not any(one.unexplained and one.unexplained.start in (6, 7) for one in runs)
    assert sum(one.judge_baseline == 8 and not one.judge_in_doubt for one in runs) >= 37


@pytest.mark.parametrize("start", [8, 12])
def test_a_second_move_at_or_after_a_recovery_is_measured_without_the_bad_periods(start):
    world = replace(CLEAR, weeks=16, items=1000).changed(6, 8, recall=0.2).changed(start, false_alarms=0.17)
    drawn = world.changed(10, labels=0).changed(8, 10, labels=30).draw(np.random.default_rng(0))
    shift = world.monitor(drawn).unexplained
    assert shift.start == start
    assert (shift.before, shift.after) == pytest.approx((0.22, 0.316), abs=0.02)


def test_the_test_of_a_recall_is_the_g_test_with_a_continuity_correction():
    before, after = np.array([50.0, 50, 45]), np.array([20.0, 20, 8])
    change = Recall.__new__(Recall).compare(before, after, np.array([0]))
    table = [[44.8, 5.2], [8.2, 11.8]]
    expected = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    assert (change.before, change.after, change.z.item()) == pytest.approx((0.9, 0.4, -np.sqrt(expected)))


def test_the_labels_asked_for_before_any_are_given_allow_for_a_judge_that_changed():
    def asked(labels):
        world = Weeks(9, items=500).changed(8, recall=0.15, labels=labels)
        shifts = (monitor(world, seed).unexplained for seed in range(30))
        return labels + np.median([shift.more_labels for shift in shifts if shift])

    assert asked(30) <= asked(0) <= 2 * asked(30)
