"""Which periods two runs are compared on, where their judges are not graded on the same ones."""

from typing import NamedTuple

from harness.analyses.periods.monitoring import in_graded_periods
from harness.analyses.study import Study
from harness.comparison.pairing import in_both_samples
from harness.stats.arrays import Bools


class ComparedPeriods(NamedTuple):
    """The two runs' studies to compare, and what to say if those reach back before B's graded periods."""

    earlier: Study
    later: Study
    cautions: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    """Why the comparison is incomplete, if no compared item is of B's graded periods."""


def compared_periods(earlier: Study, later: Study) -> ComparedPeriods:
    """Keep to the graded periods if they hold the same shared items in both runs, and otherwise take all periods.

    The sentences name no period, since a period's name may be private.
    """
    a, b = earlier.with_all_periods, later.with_all_periods
    shared = in_both_samples(a, b)
    items = b.corpus.items["item"][shared]
    in_a, in_b = _graded(a)[a.corpus.positions(items)], _graded(b)[shared]
    if in_b.any() and (in_a == in_b).all():
        return ComparedPeriods(earlier, later)
    if in_b.all():
        return ComparedPeriods(a, b)
    if in_b.any():
        caution = (
            f"Only {in_b.sum():,} of the {len(items):,} items compared are of B's graded periods, so the earlier ones "
            "can hide a loss there."
        )
        return ComparedPeriods(a, b, (caution,))
    caution = "All the items compared come before B's graded periods, so they do not show how B does now."
    return ComparedPeriods(a, b, (caution,), ("No item of B's graded periods was compared.",))


def _graded(study: Study) -> Bools:
    return in_graded_periods(study)[study.population.corpus.positions(study.corpus.items["item"])]
