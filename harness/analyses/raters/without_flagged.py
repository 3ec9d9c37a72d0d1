"""A sensitivity analysis: the headline figures without the flagged raters, or without the ratings that look copied.

The main figures keep all ratings.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from harness.analyses.agreement import correlation, lean, levels
from harness.analyses.agreement.correlation import CORRELATION, CORRELATION_LEAN
from harness.analyses.agreement.lean import LEAN
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.figure import Figure, Outputs
from harness.analyses.keys import Metric, Pair
from harness.analyses.leaderboards.rankings import board_taus
from harness.analyses.pools import divergence, gap, within
from harness.analyses.pools.divergence import POOLS_DIFFER, POOLS_REVERSE
from harness.analyses.pools.gap import POOL_GAP
from harness.analyses.pools.within import ALPHA_WITHIN, RAW_AGREEMENT
from harness.analyses.raters.flags import flagged_ratings
from harness.analyses.raters.identical import suspect_ratings
from harness.analyses.selection.first_labels import for_comparing_raters
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.statistic import Statistic

LEAN_SHIFT = Metric("lean_shift", "shift", better="zero").means(
    "The lean on single ratings without some of them, minus that with all. The variant `without_flagged` leaves out "
    "the raters who stand out, and `without_suspect` the ratings that look copied."
)
WITHOUT_FLAGGED, WITHOUT_SUSPECT = "without_flagged", "without_suspect"
_HEADLINES = {AGREEMENT, LEAN, CORRELATION, CORRELATION_LEAN, RAW_AGREEMENT, ALPHA_WITHIN, POOL_GAP}
_HEADLINES |= {POOLS_DIFFER, POOLS_REVERSE}
_OF_POOLS = (within.analyse, gap.analyse, divergence.shares)
_Key = tuple[tuple[str, Any], ...]


def analyse(study: Study) -> Outputs:
    first = for_comparing_raters(study)
    for variant, left_out in ((WITHOUT_FLAGGED, flagged_ratings(first)), (WITHOUT_SUSPECT, suspect_ratings(first))):
        if not left_out.any():
            continue
        rest = study.subset(ratings=~left_out)
        for figure in _headlines(rest, levels.analyse, lean.analyse, correlation.analyse, *_OF_POOLS):
            yield replace(figure, variant=variant, family=figure.family and f"{figure.family} {variant}")
            if isinstance(figure.value, Statistic) and (whole := _leans(study).get(_key(figure))):
                yield Figure(LEAN_SHIFT, figure.value - whole, **dict(_key(figure)[1:]), variant=variant)
        if variant == WITHOUT_SUSPECT:
            yield from (replace(figure, variant=variant) for figure in board_taus(rest))


def _headlines(study: Study, *analyses: Callable[[Study], Outputs]) -> Iterator[Figure]:
    outputs = (output for analysis in analyses for output in analysis(study))
    return (one for one in outputs if isinstance(one, Figure) and one.metric in _HEADLINES and not one.variant)


@memoised
def _leans(study: Study) -> dict[_Key, Statistic]:
    """Return each judge's lean on single ratings, with all the ratings kept."""
    analysis = correlation.analyse if study.scale.measure == "correlation" else lean.analyse
    figures: list[Figure] = []
    for verdicts in study.primary.values():
        # A subset by verdicts shares the study's memo, so the main analyses' work is not done again.
        one_judge = study.subset(verdicts=verdicts)
        one_judge.rules = ("per_rater",)
        figures += _headlines(one_judge, analysis)
    return {_key(one): one.value for one in figures if isinstance(one.pool, Pair) and isinstance(one.value, Statistic)}


def _key(figure: Figure) -> _Key:
    return tuple((part, getattr(figure, part)) for part in ("metric", "judge", "pool", "condition", "rule"))
