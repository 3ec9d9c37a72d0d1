"""A quick version of benchmarks/coverage_study.py."""

from dataclasses import replace

import pytest

from tests.support.coverage import coverage, rejections, truths
from tests.support.world import World

WORLD = World(items=800, raters=8, taste_spread=0.5)
RUNS = 80


def allowance(rate):
    """Three Monte Carlo standard errors, since several rates are held to their bounds at once."""
    return 3 * (rate * (1 - rate) / RUNS) ** 0.5


@pytest.mark.parametrize("world", [WORLD, replace(WORLD, raters=5, per_item=5)], ids=["shared out", "crossed"])
def test_where_raters_have_tastes_only_the_rater_interval_covers_the_lean(world):
    table = coverage(world, ["lean"], truths(world, ["lean"], 30_000), RUNS, sample=600)
    assert (table["clusters"] < 0.7).all()
    assert table["raters"]["lean", "per_rater"] >= 0.92 - allowance(0.92)
    assert (table["raters"] >= 0.9 - allowance(0.9)).all()
    assert (table["width"] < 1.7).all()


def test_the_pool_test_keeps_its_level_where_the_pools_are_alike():
    assert rejections(replace(WORLD, items=200, tastes=(0.4, 0.4)), RUNS) <= 0.05 + allowance(0.05)
