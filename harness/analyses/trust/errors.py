"""Does a judge go wrong on items that are clear to people, and does it know which ones are not?"""

from functools import partial
from itertools import product

import numpy as np

from harness.analyses.figure import Figure, Outputs, Undefined
from harness.analyses.keys import Metric
from harness.analyses.selection.recheck_margins import recheck_margins
from harness.analyses.stability import confidence
from harness.analyses.study import Study, matches
from harness.stats.arrays import Bools, Floats, one_hot
from harness.verdicts.by_item import Verdicts

CLEAR_MISSES = Metric("clear_misses", "share", better="lower").means(
    "Of the items that two or more of the pool's raters all gave one label, the share to which the judge gave another."
)
CONTESTED_DOUBT = Metric("contested_doubt", "points", better="higher").means(
    "The judge's doubt on items where the pool's raters split, minus that where they all agree. Doubt is one minus "
    "`confidence` or, without that, a change of verdict between orders."
)


def analyse(study: Study) -> Outputs:
    for verdicts, (pool, ratings) in product(study.unprobed, study.corpus.by_pool.items()):
        figure = partial(Figure, **verdicts.key, pool=pool)
        if not ratings.overlaps:
            yield figure(CONTESTED_DOUBT, Undefined("no item has two ratings from this pool"))
            continue
        split = (ratings.counts > 0).sum(axis=1) > 1
        clear = ~split & (ratings.per_item > 1)
        missed = study.weighted.mean(1 - matches(study, verdicts.label, pool, "per_rater"), verdicts.scored, clear)
        credit, weights = 1 - one_hot(verdicts.label, len(study.scale.labels)), study.weighted.weights(verdicts.scored)
        # An item that a re-check has split would be clear again once its other raters were re-checked.
        margins = recheck_margins(study, pool, study.majority, credit, weights * (ratings.per_item > 1))
        yield figure(
            CLEAR_MISSES, missed, margins=margins, if_undefined="the raters all agree on no item with a verdict"
        )
        doubt, known, source = _doubt(study, verdicts)
        on_split, on_clear = (study.weighted.mean(doubt, known, where) for where in (split, clear))
        lacks = "it needs both split and clear items" if known.any() else "it needs confidence, or both orders"
        yield figure(CONTESTED_DOUBT, on_split - on_clear, family=pool, note=source, if_undefined=lacks)


def _doubt(study: Study, verdicts: Verdicts) -> tuple[Floats, Bools, str]:
    """Return the judge's doubt on each item, the items on which that is known, and its source in words."""
    if sure := confidence.confidence_of(verdicts, verdicts is study.primary[verdicts.judge]):
        calls = np.isfinite(sure.values).sum(axis=0)
        return 1 - np.nansum(sure.values, axis=0) / np.maximum(calls, 1), calls > 0, "from confidence"
    return 1.0 - verdicts.order_consistent, verdicts.both_orders, "from changes between orders"
