import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from harness.stats import weights as weights_module
from harness.stats.estimator import Estimator
from harness.stats.multiple_comparisons import holm
from harness.stats.rankings import spearman
from harness.stats.statistic import Statistic, p_value, percentile_interval
from harness.stats.weights import ClusterWeights

seeds = st.integers(0, 10_000)


def slow_ratio(numerator, denominator, scored, strata, item_weights):
    above = below = 0.0
    for stratum in set(strata[scored]) - {-1}:
        members = strata == stratum
        scale = item_weights[members].sum() / item_weights[members & scored].sum()
        above += scale * (item_weights * numerator)[members & scored].sum()
        below += scale * (item_weights * denominator)[members & scored].sum()
    return above / below


def design(seed, items=60):
    rng = np.random.default_rng(seed)
    weights = ClusterWeights(rng.integers(15, size=items), 120, seed)
    return rng, weights, rng.integers(-1, 3, size=items), rng.random(items) < 0.5


@given(seeds)
def test_a_ratio_and_its_replicates_equal_the_slow_sums(seed):
    rng, weights, strata, scored = design(seed)
    denominator = rng.integers(1, 3, size=60)
    numerator = rng.random(60) * denominator
    ratio = Estimator(weights, strata).ratio(numerator, denominator, scored)
    by_item = np.hstack(list(weights.chunks()))[weights.clusters].astype(float)
    assert ratio.estimate == pytest.approx(slow_ratio(numerator, denominator, scored, strata, np.ones(60)))
    slow = [slow_ratio(numerator, denominator, scored, strata, replicate) for replicate in by_item.T]
    assert ratio.draws() == pytest.approx(slow, rel=1e-5)


@given(seeds)
def test_a_function_of_totals_sees_the_same_replicates_as_a_ratio(seed):
    rng, weights, strata, scored = design(seed)
    values, estimator = rng.random(60), Estimator(weights, strata)
    found = estimator.through(lambda t: t[:, :1] / t[:, 1:], np.column_stack([values, np.ones(60)]), scored)
    mean = estimator.mean(values, scored)
    assert found.estimate[0] == pytest.approx(mean.estimate)
    assert found.draws[:, 0] == pytest.approx(mean.draws(), rel=1e-5)


def test_a_rare_value_among_many_clusters_has_the_replicates_of_the_slow_sums():
    rng, weights = np.random.default_rng(0), ClusterWeights(np.arange(600) // 2, 30, 0)
    strata, scored, rare = rng.integers(-1, 3, size=600), rng.random(600) < 0.8, np.arange(600) % 90 == 0
    values, by_item = rng.random(600), next(weights.chunks())[weights.clusters].astype(float)
    slow = [slow_ratio(values * rare, rare, scored, strata, replicate) for replicate in by_item.T]
    assert Estimator(weights, strata).mean(values, scored, rare).draws() == pytest.approx(slow, rel=1e-5)


@pytest.mark.parametrize("foreseen", [True, False])
def test_summing_weights_by_pattern_changes_no_replicate(monkeypatch, foreseen):
    rng = np.random.default_rng(0)
    clusters, strata, values, scored = np.arange(400) // 2, *rng.integers(2, size=(2, 400)), rng.random(400) < 0.8
    plain, by_pattern = ClusterWeights(clusters, 700, 3), ClusterWeights(clusters, 700, 3)
    monkeypatch.setattr(weights_module, "_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(weights_module, "_CLUSTERS_A_BLOCK", 33)
    by_pattern.find_patterns([strata, scored, values] if foreseen else [strata, scored])
    assert by_pattern.patterns.max() < 36
    if foreseen:
        monkeypatch.setattr(by_pattern, "chunks", None)
    expected, estimator = Estimator(plain, strata).mean(values, scored).draws(), Estimator(by_pattern, strata)
    assert estimator.mean(values, scored).draws() == pytest.approx(expected, rel=1e-5)
    found = estimator.through(lambda t: t[:, :1] / t[:, 1:], np.column_stack([values, np.ones(400)]), scored, stride=3)
    assert found.draws[:, 0] == pytest.approx([*expected[:500:3], *expected[500::3]], rel=1e-5)


def test_weights_in_memory_on_disk_and_drawn_again_are_alike(monkeypatch):
    kept = np.hstack(list(ClusterWeights(np.arange(10), 1700, 3).chunks()))
    monkeypatch.setattr(weights_module, "_BYTES_IN_MEMORY", 20_000)
    monkeypatch.setattr(weights_module, "_BYTES_ON_DISK", 60_000)
    weights = ClusterWeights(np.arange(10), 1700, 3)
    assert kept.shape == (10, 1700)
    assert all((np.hstack(list(weights.chunks())) == kept).all() for _ in range(2))
    weights.forget()
    assert (np.hstack(list(weights.chunks())) == kept).all()


def mean_of(values, clusters=None, strata=None):
    size = len(values)
    weights = ClusterWeights(np.arange(size) if clusters is None else clusters, 4000, 0)
    mean = Estimator(weights, np.zeros(size, int) if strata is None else strata).mean(values, np.ones(size, bool))
    return mean, percentile_interval(mean, mean.draws())


def test_the_interval_agrees_with_scipy_on_independent_items():
    values = np.random.default_rng(0).random(400)
    reference = stats.bootstrap((values,), np.mean, method="percentile", n_resamples=4000, rng=0).confidence_interval
    assert mean_of(values)[1] == pytest.approx(tuple(reference), abs=0.003)


def test_copies_within_a_cluster_do_not_narrow_the_interval():
    values = np.random.default_rng(0).random(100)
    assert mean_of(values.repeat(5), np.arange(100).repeat(5))[1] == pytest.approx(mean_of(values)[1], abs=1e-5)


def test_the_share_of_a_stratum_itself_has_an_interval_of_the_usual_width():
    split = np.arange(400) < 100
    low, high = mean_of(split, strata=split.astype(int))[1]
    assert high - low == pytest.approx(2 * 1.96 * (0.25 * 0.75 / 400) ** 0.5, rel=0.1)


@pytest.mark.parametrize("successes", [0, 40])
def test_a_share_of_0_or_1_gets_the_exact_binomial_interval(successes):
    reference = stats.binomtest(successes, 40).proportion_ci()
    assert mean_of(np.full(40, successes / 40))[1] == pytest.approx(tuple(reference))


def test_one_cluster_gives_no_interval():
    assert mean_of(np.array([0.0, 1.0, 1.0]), np.zeros(3, int))[1] is None


def test_p_counts_replicates_that_stray_as_far_as_the_estimate_is_from_zero():
    assert p_value(0.2, np.array([0.2, 0.3, 0.45, -0.1, 0.1])) == 3 / 6


@pytest.mark.parametrize("p", [[0.04], [0.01, 0.04, 0.03, 0.005], [0.02, 0.9, 0.02, 0.5, 0.6]])
def test_holm_agrees_with_statsmodels(p):
    assert holm(np.array(p)) == pytest.approx(multipletests(p, method="holm")[1])


@given(seeds)
def test_spearman_from_a_table_agrees_with_scipy(seed):
    table = np.random.default_rng(seed).integers(0, 5, size=(4, 7)) + np.eye(4, 7, dtype=int)
    rows, columns = (index.ravel().repeat(table.ravel()) for index in np.indices(table.shape))
    assert spearman(table.astype(float)) == pytest.approx(stats.spearmanr(rows, columns).statistic)


def test_an_interval_holds_its_estimate():
    draws = np.linspace(-0.6, 1, 100)
    assert percentile_interval(Statistic(-0.9, lambda: draws, 30, 30, (-1.0, 1.0)), draws).low == -0.9
