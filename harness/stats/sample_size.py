"""Sample size: how much more data would settle a question."""

import math
from collections.abc import Callable, Iterator

from scipy.special import ndtri

from harness.stats.arrays import Floats, Ints

POWER = 0.8
_MOST_GROWTH, _MOST_ADVISED_GROWTH = 100, 10
_ALWAYS_WITHIN_REACH = 2000
_ROUND_FIGURES = (1, 1.5, 2, 3, 4, 5, 6, 8)


def size_to_settle(size: int, settles: Callable[[float], bool]) -> int | None:
    """Return the least round number of items above `size` at which `settles` holds, or None if over 100 times as many.

    `settles` is given the factor by which standard errors shrink at that number: the square root of `size` over it.
    """
    for larger in _round_figures():
        if larger > _MOST_GROWTH * size:
            break
        if larger >= 1.2 * size and settles(math.sqrt(size / larger)):
            return larger
    return None


def is_within_reach(needed: int, size: int) -> bool:
    """Whether it is sensible to advise going from `size` items or labels to `needed`.

    A larger number comes from an estimate so close to its threshold that a slightly different one would multiply it.
    """
    return needed <= max(_MOST_ADVISED_GROWTH * size, _ALWAYS_WITHIN_REACH)


def labels_to_detect(effect: float, level: float, fixed: float, variances: Floats, labels: Ints) -> int | None:
    """Return the least round number of labels in each group that would detect a difference, or None if none would.

    The difference's variance is `fixed`, plus each group's part in `variances`, which shrinks with its `labels`. The
    test is two-sided, at this significance `level`.
    """
    allowed = (effect / (ndtri(1 - level / 2) + ndtri(POWER))) ** 2 - fixed
    enough = (size for size in _round_figures() if variances @ (labels / labels.clip(min=size)) <= allowed)
    return next(enough, None)


def _round_figures() -> Iterator[int]:
    for exponent in range(1, 12):
        yield from (round(figure * 10**exponent) for figure in _ROUND_FIGURES)
