"""Report each judge's grade, as the metric `standing` and the table `standings`.

`GradeInputs.grade` in `grades.py` has the rule. This adds the correction for choosing the best of several judges, and
holds `standing` at fair where totals are biased. It is done here, and not in the report, so that a gate and a sentence
cannot differ.
"""

from itertools import product
from typing import NamedTuple

import pandas as pd

from harness.analyses.claim_rules import Outcome
from harness.analyses.figure import Figure, Measured, Outputs, Table, Undefined
from harness.analyses.keys import Metric, TableKind
from harness.analyses.study import Study
from harness.analyses.trust import alternative, totals
from harness.analyses.trust.alternative import StandInObstacle
from harness.analyses.trust.candidates import candidates, comparable_inputs
from harness.analyses.trust.expected import expected
from harness.analyses.trust.grades import Grade, GradeInputs, Limit
from harness.analyses.trust.grading import Ungraded, UngradedCause, grade_inputs
from harness.memo import memoised
from harness.stats.sample_size import size_to_settle
from harness.stats.statistic import Interval
from harness.verdicts.by_item import Verdicts

STANDING = Metric(
    "standing",
    "count",
    better="higher",
    value_names=("poor", "fair, or better but with biased totals", "good", "able to stand in for a rater"),
).means(
    "The grade, for gates. 0: poor. 1: fair, or better but with biased totals. 2: good. 3: it can stand in for a "
    "rater. `low` and `high` are the grades at the ends of the intervals. Undefined where there is too little data."
)
STANDINGS = TableKind("standings", "Each judge's grade, and why it has it.")
_STRETCH_FOR_POWER = (1.96 + 0.84) / 1.96
"""The factor that turns a 95% interval's margin into the smallest distance from a threshold that has 80% power."""


class GradeDetails(NamedTuple):
    """A judge's grade against one pool and the reasons for it: a row of `STANDINGS`."""

    judge: str
    condition: str
    pool: str
    lack: UngradedCause = UngradedCause.NONE
    biased: bool = False
    label: str = ""
    """The label whose total is furthest off."""
    bar: StandInObstacle = StandInObstacle.NONE
    """What keeps it from standing in for a rater."""
    grade: Grade | None = None
    lowest: Grade | None = None
    highest: Grade | None = None
    """The grades at the worse and the better ends of the intervals."""
    limit: Limit = Limit.NONE
    risk: Limit = Limit.NONE
    """What would keep it from the next grade at the worse ends of the intervals."""
    items_to_settle: int | None = None
    totals: Outcome = Outcome.CANNOT_TELL
    """Whether its totals are biased."""
    totals_margin: float = 0
    rank: int | None = None
    """From 1, among the judges and prompts that could be shipped. Only the primary pool ranks them."""
    ranked_as: Grade | None = None
    """Its grade without the probes that some of the others did not run."""


def analyse(study: Study) -> Outputs:
    table = []
    for verdicts, pool in product(study.unprobed, study.corpus.pools):
        value, grounds = _standing(study, verdicts, pool)
        yield Figure(STANDING, value, **verdicts.key, pool=pool)
        table.append(grounds)
    if table:
        yield Table(STANDINGS, pd.DataFrame(table, dtype=object))


def _standing(study: Study, verdicts: Verdicts, pool: str) -> tuple[Measured | Undefined, GradeDetails]:
    ranked = candidates(study) if pool == study.graded_pool else []
    grounds = GradeDetails(**verdicts.key, pool=pool, rank=ranked.index(verdicts) + 1 if verdicts in ranked else None)
    inputs = grade_inputs(study, verdicts, pool)
    if isinstance(inputs, Ungraded):
        return Undefined(inputs.reason), grounds._replace(lack=inputs.lack)
    ceiling = Grade.STANDS_IN
    if verdicts in ranked:
        inputs, ceiling, ranked_as = _among_candidates(study, verdicts, inputs)
        grounds = grounds._replace(ranked_as=ranked_as)
    (grade, limit), lowest, highest = inputs.grade(), inputs.grade(-1)[0], inputs.grade(1)[0]
    if grade > ceiling:
        grade, limit, lowest = ceiling, Limit.WINNERS_CURSE, min(lowest, ceiling)
    items = int((verdicts.scored & study.labelled(pool, "per_rater")).sum())
    bias, skips = totals.bias(study, verdicts, pool), study.selections[pool].skips
    grounds = grounds._replace(
        biased=bias.outcome is Outcome.FOUND,
        label=bias.label,
        bar=alternative.alternative_test(study, verdicts, pool).bar,
        grade=grade,
        lowest=lowest,
        highest=highest,
        limit=limit,
        risk=inputs.grade(-1)[1],
        items_to_settle=_items_to_settle(inputs, items) if lowest < highest and not skips else None,
        totals=bias.outcome,
        totals_margin=bias.margin,
    )
    value, low, high = (int(min(one, Grade.FAIR) if grounds.biased else one) for one in (grade, lowest, highest))
    return Measured(value, items, Interval(low, high)), grounds


def _among_candidates(study: Study, verdicts: Verdicts, inputs: GradeInputs) -> tuple[GradeInputs, Grade, Grade]:
    """Return a candidate's grade inputs, the best grade that it may have, and the grade by which it is ranked.

    The leader of three or more is graded on its expected figures. Those behind it owe as much to luck, so none of them
    is graded higher.
    """
    comparable, ceiling = _comparable(study), Grade.STANDS_IN
    if found := expected(study):
        ceiling = comparable[found.leader].with_figures_of(found.inputs).grade()[0]
        if verdicts is found.leader:
            inputs = found.inputs
    return inputs, ceiling, min(comparable[verdicts].with_figures_of(inputs).grade()[0], ceiling)


@memoised
def _comparable(study: Study) -> dict[Verdicts, GradeInputs]:
    found = comparable_inputs(study, candidates(study))
    return {verdicts: inputs for verdicts, inputs in found.items() if isinstance(inputs, GradeInputs)}


def _items_to_settle(inputs: GradeInputs, items: int) -> int | None:
    """Return how many items would make both ends of the intervals give one grade, or None if too many would."""

    def settles(shrinkage: float) -> bool:
        position = _STRETCH_FOR_POWER * shrinkage
        return inputs.grade(-position)[0] == inputs.grade(position)[0]

    return size_to_settle(items, settles)
