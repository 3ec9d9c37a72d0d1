"""Does a judge agree with itself under another format, and on a plain repeat, the floor for every other change?"""

from itertools import combinations

import numpy as np
import pandas as pd

from harness.analyses.figure import Figure, Outputs, Table, Undefined
from harness.analyses.keys import Metric, Pair, TableKind
from harness.analyses.study import Study
from harness.analyses.verdicts import Verdicts, matching
from harness.stats.arrays import MISSING, cross_count

SELF_AGREEMENT = Metric("self_agreement", "share", better="higher").means(
    "The share of calls with the same label under two conditions, for the same item and order."
)
MOVES = TableKind("moves", "Each answer under one format against that under another.")
_MOVE_COLUMNS = ["judge", "condition", "from", "to", "calls", "share"]
REPEAT_AGREEMENT = Metric("repeat_agreement", "share", better="higher").means(
    "The share of pairs of repeats of one call that give the same label."
)


def analyse(study: Study) -> Outputs:
    moves = []
    for judge, formats in study.formats.items():
        for before, after in combinations(formats, 2):
            condition = Pair(before.condition.name, after.condition.name)
            same, pairs = matching(before.labels[0], after.labels[0])
            yield Figure(
                SELF_AGREEMENT,
                study.weighted.ratio(same, pairs, pairs > 0),
                judge=judge,
                condition=condition,
                if_undefined="no call is usable under both conditions",
            )
            moves += [(judge, condition, *move) for move in _moves(study, before, after)]
    if moves:
        yield Table(MOVES, pd.DataFrame(moves, columns=_MOVE_COLUMNS))
    yield from _repeats(study)


def _moves(study: Study, before: Verdicts, after: Verdicts) -> list[tuple[str, str, int, float]]:
    """`calls` counts the sample as drawn; `share` is weighted to the corpus, like `self_agreement`."""
    usable = (before.labels[0] != MISSING) & (after.labels[0] != MISSING)
    if not usable.any():
        return []
    labels, cells = study.scale.labels, (before.labels[0][usable], after.labels[0][usable])
    weights = study.weighted.weights(usable.any(axis=0))[np.nonzero(usable)[1]]
    calls = cross_count(*cells, (len(labels), len(labels)))
    shares = cross_count(*cells, (len(labels), len(labels)), weights / weights.sum())
    return [(labels[i], labels[j], int(calls[i, j]), float(shares[i, j])) for i, j in np.ndindex(calls.shape)]


def _repeats(study: Study) -> Outputs:
    for verdicts in study.verdicts:
        if len(verdicts.labels) == 1:
            if not verdicts.condition.base:
                yield Figure(REPEAT_AGREEMENT, Undefined("no call was repeated"), **verdicts.key)
            continue
        counts = np.stack([(verdicts.labels == label).sum(axis=0) for label in range(len(study.scale.labels))])
        usable = (verdicts.labels != MISSING).sum(axis=0)
        same, pairs = (counts * (counts - 1) // 2).sum(axis=(0, 1)), (usable * (usable - 1) // 2).sum(axis=0)
        agreement = study.weighted.ratio(same, pairs, verdicts.scored | (pairs > 0))
        yield Figure(REPEAT_AGREEMENT, agreement, **verdicts.key, if_undefined="no call has two usable replies")
