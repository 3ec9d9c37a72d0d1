"""The difference between two models or groups, or the reason why the labels cannot give one.

The report and the gates both read the result, so neither can answer where the other refuses.
"""

import numpy as np

from harness.analyses.correction.estimates import JUDGE_ALONE, Correction, Estimates, ScoreEstimate
from harness.analyses.figure import Undefined
from harness.analyses.keys import Pair
from harness.stats.arrays import MISSING, Ints
from harness.stats.statistic import FEW_CLUSTERS

OTHER_RATERS = Undefined("no rater labelled both, so a difference may be one between their raters")
_ENOUGH_RATERS = 5
"""With fewer on a side, its labels cannot show how much raters differ."""


def differences(correction: Correction, names: Pair, before: Estimates, after: Estimates) -> Estimates:
    """The second side's estimates minus the first's. A reason calls the sides by these `names`."""
    found: Estimates = {}
    for variant, first in before.items():
        second = after[variant]
        if isinstance(first, Undefined):
            found[variant] = Undefined(f"{names.first}: {first.reason}")
        elif isinstance(second, Undefined):
            found[variant] = Undefined(f"{names.second}: {second.reason}")
        elif variant == JUDGE_ALONE:
            found[variant] = second.minus(first)
        else:
            found[variant] = _by_labels(correction, names, first, second)
    return found


def _by_labels(
    correction: Correction, names: Pair, first: ScoreEstimate, second: ScoreEstimate
) -> ScoreEstimate | Undefined:
    for name, side in zip(names, (first, second), strict=True):
        if (clusters := len(side.mean.labelled)) < FEW_CLUSTERS:
            few = f"they are on {clusters} independent prompts, and a difference takes {FEW_CLUSTERS}"
            return Undefined(f"{name}: too few labels: {few}")
    raters = [_raters(correction, side) for side in (first, second)]
    named = [np.setdiff1d(one, MISSING) for one in raters]
    if not all(map(len, named)) or len(np.intersect1d(named[0], named[1])):
        return second.minus(first)
    if min(map(len, named)) < _ENOUGH_RATERS or any(MISSING in one for one in raters):
        return OTHER_RATERS
    return second.minus(first)._replace(other_raters=True)


def _raters(correction: Correction, side: ScoreEstimate) -> Ints:
    """The rater of each rating that the estimate rests on."""
    assert side.raters
    return correction.study.corpus.by_pool[correction.pool].rater[side.raters.counted]
