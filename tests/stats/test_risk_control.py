import numpy as np
import pytest
from scipy import stats

from harness.stats.risk_control import Labelled, assess_thresholds, rate_interval, rounded_down, weighted_rate


def independent(confidence, error):
    return Labelled(np.asarray(confidence, float), np.asarray(error, float), np.ones(len(error)), np.arange(len(error)))


@pytest.mark.parametrize(("events", "size"), [(0, 30), (26, 275), (9, 9)])
def test_independent_items_get_clopper_and_pearsons_interval(events, size):
    found = rate_interval(1.0 * (np.arange(size) < events), np.full(size, 3.0), np.arange(size))
    assert found == pytest.approx(tuple(stats.binomtest(events, size).proportion_ci()))


@pytest.mark.parametrize("events", [0, 4])
def test_copies_within_a_cluster_add_no_evidence(events):
    values = 1.0 * (np.arange(40) < events)
    once = weighted_rate(values, np.ones(40), np.arange(40))
    assert weighted_rate(values.repeat(5), np.ones(200), np.arange(40).repeat(5)) == pytest.approx(once)


def test_a_level_is_handed_on_only_by_a_candidate_that_passes():
    rank = np.arange(1000)
    candidates = assess_thresholds(independent(-rank, rank >= 640), 0.1)
    assert [one.level for one in candidates[:16]] == pytest.approx([0, *[0.01] * 4, *[0.035] * 6, *[0.05] * 3, 0, 0])
    assert [one.threshold for one in candidates if one.safe][-1] == -649
    wrong_at_first = assess_thresholds(independent(-rank, rank < 15), 0.1)
    assert [one.level for one in wrong_at_first[1:6]] == pytest.approx([0.01, 0, 0, 0, 0.025])


def test_equal_confidences_stay_together_and_unknown_ones_are_never_taken():
    confidence = [*[3] * 200, *[2] * 100, *[np.nan] * 50]
    candidates = assess_thresholds(independent(confidence, np.arange(350) >= 250), 0.1)
    assert [(one.threshold, one.safe) for one in candidates] == [(3, True), (2, False)]
    assert candidates[1].error.estimate == pytest.approx(50 / 300)


@pytest.mark.parametrize(("size", "safe"), [(28, False), (29, True)])
def test_a_flawless_judge_needs_the_labels_that_the_binomial_asks(size, safe):
    assert any(one.safe for one in assess_thresholds(independent(np.arange(size), np.zeros(size)), 0.1)) is safe


def test_the_limit_is_seldom_broken_where_errors_lie_in_rarely_drawn_clusters():
    generator, broken = np.random.default_rng(0), 0
    for _ in range(150):
        hard = generator.random(400) < 0.2  # They are half of the population, whose error rate is 10.5%.
        columns = generator.random(400), 1.0 * (hard & (generator.random(400) < 0.21)), 1 + 3.0 * hard, np.arange(400)
        broken += any(one.safe for one in assess_thresholds(Labelled(*(one.repeat(3) for one in columns)), 0.1))
    assert broken <= 7


def test_a_threshold_has_no_more_digits_than_it_needs():
    cases = [(0.85, 0.7), (0.96784, 0.9), (0.99983, 0.99971), (-2.3456, -3)]
    assert [rounded_down(*case) for case in cases] == [0.85, 0.967, 0.9998, -2.35]
