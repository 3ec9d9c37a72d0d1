from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from harness.stats.rankings import chance_of_any_swap, compare, ranks

TWO_BOARDS = arrays(int, st.tuples(st.just(2), st.integers(2, 5), st.integers(1, 11)), elements=st.integers(0, 3))


def any_swapped(first, second, things):
    pairs = list(combinations(things, 2))
    return np.any([np.sign(first[a] - first[b]) != np.sign(second[a] - second[b]) for a, b in pairs], axis=0).mean()


@given(TWO_BOARDS)
def test_tau_and_ranks_agree_with_scipy(boards):
    first, second = boards.astype(float)
    expected = [stats.kendalltau(one, other).statistic for one, other in zip(first.T, second.T, strict=True)]
    assert compare(first, second).tau == pytest.approx(expected, nan_ok=True)
    assert (ranks(first) == stats.rankdata(-first, method="min", axis=0)).all()


@given(TWO_BOARDS)
def test_swaps_are_those_found_pair_by_pair(boards):
    first, second = boards.astype(float)
    found, things = compare(first, second), range(len(first))
    assert found.any_swapped() == pytest.approx(any_swapped(first, second, things))
    assert found.swapped(1, 0) == pytest.approx(any_swapped(first, second, (0, 1)))
    by_size = {
        size: np.mean([any_swapped(first, second, some) for some in combinations(things, size)])
        for size in range(2, len(first) + 1)
    }
    assert found.any_swapped_by_size(np.random.default_rng(0)) == pytest.approx(by_size)


def test_tau_of_a_board_that_takes_several_chunks_agrees_with_scipy():
    first, second = np.random.default_rng(0).integers(20, size=(2, 47, 3)).astype(float)
    expected = [stats.kendalltau(one, other).statistic for one, other in zip(first.T, second.T, strict=True)]
    assert compare(first, second).tau == pytest.approx(expected)


def test_random_subsets_of_a_large_board_come_close_to_all_subsets():
    rng = np.random.default_rng(0)
    first, second = np.arange(9)[:, None] + rng.normal(0, 0.5, (2, 9, 200))
    found = compare(first, second).any_swapped_by_size(rng)
    for size in (2, 5, 9):
        shares = [any_swapped(first, second, some) for some in combinations(range(9), size)]
        assert found[size] == pytest.approx(np.mean(shares), abs=3 * np.std(shares) / 200**0.5 + 1e-9)


def test_scores_within_the_tolerance_are_tied():
    first, second = np.array([[1.0], [1 + 1e-7], [2]]), np.array([[1 + 1e-7], [1.0], [2]])
    assert (compare(first, second).any_swapped(), compare(first, second, 1e-6).any_swapped()) == (1, 0)
    assert ranks(first, 1e-6).ravel().tolist() == [2, 2, 1]


@pytest.mark.parametrize(("things", "chance"), [(6, 0.293), (10, 0.918), (20, 1.0)])
def test_the_projection_for_multiprefs_span_and_shift(things, chance):
    assert chance_of_any_swap(things, 0.20027, 0.0186) == pytest.approx(chance, abs=0.002)


@pytest.mark.parametrize(("things", "shift"), [(2, 0.5), (5, 0.1), (30, 0.01), (50, 0.0)])
def test_the_projection_agrees_with_simulation(things, shift):
    moved = np.linspace(0, 1, things) + np.random.default_rng(0).normal(0, shift, (40_000, things))
    assert chance_of_any_swap(things, 1, shift) == pytest.approx((np.diff(moved) < 0).any(axis=1).mean(), abs=0.008)
