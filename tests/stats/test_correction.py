import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness.stats.correction import WeightedItems, corrected_mean, labels_to_halve, predict, standardise
from harness.stats.label_weights import label_weights
from harness.stats.rater_variance import RaterVariance
from tests.support.labelled import corrected, labelled_items, mt_bench, summeval

SPREAD, BLOCK = np.arange(0, 1600, 15), np.arange(320)
ANY = (-np.inf, np.inf)


def figures(mean):
    return pytest.approx((mean.estimate, *mean.interval()), abs=6e-5)


@pytest.mark.parametrize(
    ("rows", "judges", "expected"),
    [
        (SPREAD, 1, (3.2795, 3.1157, 3.4432)),
        (BLOCK, 1, (3.4591, 3.3023, 3.6159)),
        (SPREAD, 2, (3.2759, 3.1111, 3.4407)),
    ],
)
def test_summeval_gives_the_reference_values(data, rows, judges, expected):
    outcome, scores, cluster, _, span = summeval(data)
    assert expected == figures(corrected(labelled_items(cluster, rows), scores[:, :judges], outcome, span))


def test_systems_share_a_slope_and_give_the_reference_values(data):
    outcome, scores, cluster, model, span = summeval(data)
    items = labelled_items(cluster, BLOCK)
    prediction = predict(items, standardise(scores[:, :1], items.stands_for), outcome, pd.factorize(model)[0])
    m20, m22 = (corrected_mean(items[of], prediction[of], outcome[of], span) for of in (model == "M20", model == "M22"))
    assert figures(m20) == (3.3683, 2.8231, 3.9134)
    assert figures(m22) == (4.2052, 3.8195, 4.5908)
    assert figures(m22.minus(m20)) == (0.8369, 0.0793, 1.5945)


def test_mt_bench_gives_the_reference_values(data):
    outcome, scores, cluster, _, span = mt_bench(data)
    items = labelled_items(cluster, np.arange(0, 677, 7))
    assert figures(corrected(items, scores, outcome, span)) == (0.6184, 0.5620, 0.6748)
    assert figures(corrected(items, 1.0 * (scores > 0.5), 1.0 * (outcome > 0.5), span)) == (0.5519, 0.4657, 0.6351)


def slowly(items, scores, outcome, system, member):
    """One regression for each item, and one sum for each cluster."""
    size, weight, rows = items.stands_for, items.weight, range(len(outcome))
    labelled = [i for i in rows if weight[i]]
    z = scores - np.average(scores, axis=0, weights=size)
    z = z / np.sqrt(np.average(z**2, axis=0, weights=size))

    def centred(values, i):
        peers = [j for j in labelled if system[j] == system[i]]
        return values[i] - np.average(values[peers], axis=0, weights=weight[peers])

    z_centred, y_centred = ({i: centred(values, i) for i in labelled} for values in (z, outcome))
    f = np.zeros(len(outcome))
    for i in rows:
        outside = [j for j in labelled if items.cluster[j] != items.cluster[i]]
        left = sum(weight[j] * np.outer(z_centred[j], z_centred[j]) for j in outside) + z.shape[1] * np.eye(z.shape[1])
        f[i] = z[i] @ np.linalg.inv(left) @ sum(weight[j] * z_centred[j] * y_centred[j] for j in outside)
    size, weight = size * member / (size @ member), weight * member / (weight @ member)
    f_mean, r_mean = size @ f, weight @ (outcome - f)
    parts = size * (f - f_mean) + weight * (outcome - f - r_mean)
    count = len(set(items.cluster[weight > 0]))
    variance = count / (count - 1) * sum(parts[items.cluster == g].sum() ** 2 for g in set(items.cluster))
    return f_mean + r_mean, *stats.t.interval(0.95, count - 1, f_mean + r_mean, variance**0.5)


@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(1, 3))
def test_the_estimator_equals_a_slow_and_obvious_one(seed, judges, systems):
    generator = np.random.default_rng(seed)
    cluster, system = generator.integers(25, size=60), np.arange(60) % systems
    scores = generator.normal(size=(60, judges))
    outcome, weight = scores[:, 0] + system + generator.normal(size=60), np.zeros(60)
    weight[:24] = label_weights(generator.uniform(0.1, 1, 24), np.zeros(24, int), 60)
    items = WeightedItems(cluster, 25, np.where(weight > 0, 1, generator.uniform(1, 5)), weight, weight > 0)
    prediction, member = predict(items, standardise(scores, items.stands_for), outcome, system), system == 0
    mean = corrected_mean(items[member], prediction[member], outcome[member], ANY)
    assert (mean.estimate, *mean.interval()) == pytest.approx(slowly(items, scores, outcome, system, member))


def world(size=2000, noise=0.5, seed=0):
    generator = np.random.default_rng(seed)
    outcome = generator.normal(size=size)
    return outcome, (2 + outcome + generator.normal(0, noise, size))[:, None], np.arange(size)


def test_with_every_item_labelled_it_is_the_peoples_mean_whatever_the_chances():
    outcome, scores, cluster = world(50)
    items = labelled_items(cluster, cluster, np.linspace(0.1, 1, 50), cluster // 20)
    assert corrected(items, scores, outcome, ANY).estimate == pytest.approx(outcome.mean())


def test_a_constant_judge_leaves_the_labels_as_they_are():
    outcome, _, cluster = world()
    mean = corrected(labelled_items(cluster, cluster[:40]), np.full((2000, 1), 3.0), outcome, ANY)
    assert mean.interval() == pytest.approx(tuple(stats.ttest_1samp(outcome[:40], 0).confidence_interval()))


def test_a_missing_score_is_zero_with_an_indicator_of_its_own():
    z = standardise(np.array([[1.0], [3.0], [np.nan], [np.nan]]), np.ones(4))
    assert z.tolist() == [[-1, -1], [1, -1], [0, 1], [0, 1]]


def test_one_labelled_cluster_gives_no_interval():
    outcome, scores, cluster = world()
    assert corrected(labelled_items(cluster // 10, cluster[:10]), scores, outcome, ANY).interval() is None


def test_labels_that_all_agree_give_wilsons_interval_at_their_clusters():
    _, scores, cluster = world()
    items = labelled_items(cluster // 2, cluster[:40])
    passed = corrected(items, scores, np.ones(2000), (0, 1))
    assert passed.interval() == pytest.approx((20 / (20 + stats.t.ppf(0.975, 19) ** 2), 1))
    low, high = passed.minus(passed).interval()
    assert -low == high > 0.1


def test_a_mean_with_few_labels_borrows_no_degrees_of_freedom():
    outcome, _, cluster = world()
    items = labelled_items(cluster, np.r_[0:5, 1000:1500])
    few, many = (corrected_mean(items[of], np.zeros(1000), outcome[of], ANY) for of in np.split(cluster, 2))
    assert 4 <= many.minus(few).degrees_of_freedom < 4.5


def test_the_interval_for_raters_in_general_is_wider():
    outcome, scores, cluster = world()
    mean = corrected(labelled_items(cluster, cluster[:100]), scores, outcome, ANY)
    margin = stats.t.ppf(0.975, 4 * 3) * (2 * mean.variance) ** 0.5
    assert mean.interval(RaterVariance(mean.variance, 3)) == pytest.approx(mean.estimate + np.array([-margin, margin]))


def test_rounds_of_equal_chances_weigh_as_one_draw():
    chance, round_ = np.repeat([0.3, 0.1, 0.5], [30, 7, 20]), np.repeat([0, 1, 2], [30, 7, 20])
    assert label_weights(chance, round_, 100) == pytest.approx(np.ones(57))


def test_a_second_round_is_not_biased_by_what_the_first_took():
    # The first round takes 40 of the 50 failures, so the second sees few: 10 among 140 items.
    failed = np.repeat([1, 0, 1, 0], [40, 20, 5, 65])
    chance = np.repeat([40 / 50, 20 / 150, 0.5], [40, 20, 70])
    assert np.average(failed, weights=label_weights(chance, np.repeat([0, 1], [60, 70]), 200)) == pytest.approx(0.25)


def test_labels_picked_by_hand_speak_for_their_own_items():
    weight = label_weights(np.ones(30), np.repeat([-1, 0], [20, 10]), 120)
    assert weight / weight[0] == pytest.approx(np.repeat([1, 10], [20, 10]))


def test_the_labels_said_to_halve_the_interval_do():
    outcome, scores, cluster = world(40_000)
    items = labelled_items(cluster, cluster[:1000])
    prediction = predict(items, standardise(scores, items.stands_for), outcome)
    before = corrected_mean(items, prediction, outcome, ANY).variance
    more = labels_to_halve(items, prediction, outcome, before)
    assert more > 4000
    after = corrected(labelled_items(cluster, cluster[: 1000 + more]), scores, outcome, ANY).variance
    assert (after / before) ** 0.5 == pytest.approx(0.5, abs=0.02)


def test_no_number_of_labels_halves_it_in_a_small_corpus():
    outcome, scores, cluster = world(300)
    items = labelled_items(cluster, cluster[:100])
    prediction = predict(items, standardise(scores, items.stands_for), outcome)
    assert labels_to_halve(items, prediction, outcome, corrected_mean(items, prediction, outcome, ANY).variance) is None


def test_the_difference_of_two_shares_has_newcombes_interval():
    def share(events, size, first_cluster):
        items = WeightedItems(first_cluster + np.arange(size), 200, np.ones(size), np.ones(size), np.ones(size, bool))
        return corrected_mean(items, np.zeros(size), (np.arange(size) < events) * 1.0, (0, 1))

    # By Newcombe's method, 56/70 − 48/80 gives 0.052 to 0.334. Student's t makes ours slightly wider.
    assert share(56, 70, 0).minus(share(48, 80, 100)).interval() == pytest.approx((0.052, 0.334), abs=0.005)
    # Two failures in 25 labels are no proof of fewer than 20%.
    assert share(2, 25, 0).minus(share(34, 170, 25)).interval().high > 0.05
