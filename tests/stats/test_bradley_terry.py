import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph

from harness.stats.bradley_terry import comparable, strengths, strong_components


@given(players=st.sampled_from([3, 4, 7, 14]), seed=st.integers(0, 1000))
def test_strengths_agree_with_a_logistic_regression(players, seed):
    rng = np.random.default_rng(seed)
    first, second = np.triu_indices(players, 1)
    games = rng.uniform(1, 30, (3, len(first)))
    wins = games * rng.uniform(0.02, 0.98, games.shape)
    design = (np.eye(players)[first] - np.eye(players)[second])[:, 1:]
    for ours, won, played in zip(strengths(first, second, wins, games, np.zeros(players)), wins, games, strict=True):
        theirs = np.append(0, sm.GLM(won / played, design, sm.families.Binomial(), var_weights=played).fit().params)
        assert ours == pytest.approx(theirs - theirs.mean(), abs=1e-5)


@pytest.mark.parametrize("links", [4, 14])
def test_lopsided_results_along_a_chain_still_settle(links):
    first, games = np.arange(links), np.full((1, links), 10_000.0)
    fitted = strengths(first, first + 1, games - 1, games, np.zeros(links + 1))[0]
    assert -np.diff(fitted) == pytest.approx([np.log(9999)] * links, abs=1e-5)


def test_a_player_who_only_lost_only_won_or_never_played_is_not_comparable():
    first, second, credit = np.array([[0, 1, 1], [1, 2, 1], [2, 0, 0.5], [0, 3, 1], [1, 4, 0]]).T
    assert comparable(first.astype(int), second.astype(int), credit, 6).tolist() == [True] * 3 + [False] * 3


@given(seed=st.integers(0, 1000))
def test_strong_components_are_those_of_scipy(seed):
    edges = np.random.default_rng(seed).random((12, 12)) < 0.12
    ours, theirs = (
        strong_components(*np.nonzero(edges), 12),
        csgraph.connected_components(edges, connection="strong")[1],
    )
    assert ((ours[:, None] == ours) == (theirs[:, None] == theirs)).all()
