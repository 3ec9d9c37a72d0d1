"""The judges and prompts that could be shipped, in order of merit."""

from dataclasses import replace

import numpy as np

from harness.analyses.agreement.correlation import MOST_RANKS
from harness.analyses.study import Study
from harness.analyses.trust.grades import Grade, GradeInputs, Limit
from harness.analyses.trust.grading import Ungraded, UngradedCause, grade_inputs
from harness.analyses.trust.skill import skill_of_table
from harness.memo import memoised
from harness.stats.arrays import Bools, Floats, one_hot
from harness.stats.thresholds import binned
from harness.verdicts.by_item import Verdicts

_PROBES = (Limit.PADDING, Limit.INJECTION)


@memoised
def candidates(study: Study) -> list[Verdicts]:
    """Rank the judges and prompts that could be shipped: by grade, and then by skill on the items that all scored.

    Each judge is a candidate under its headline condition, and under each prompt of the user's own.
    """
    baselines = study.manifest.baselines
    found = [
        verdicts
        for verdicts in study.unprobed
        if verdicts.judge not in baselines
        and (verdicts is study.primary[verdicts.judge] or verdicts.condition.template)
    ]
    if len(found) < 2:
        return found
    pool, inputs = study.graded_pool, comparable_inputs(study, found)
    shared = _shared_items([verdicts for verdicts in found if isinstance(inputs[verdicts], GradeInputs)] or found)

    def merit(verdicts: Verdicts) -> tuple[float, float]:
        own = inputs[verdicts]
        if study.withheld(verdicts.judge, pool).problem:
            return _tier(own), own.skill.estimate if isinstance(own, GradeInputs) else 0
        ratings = study.aggregated_labels(pool, "per_rater") * study.weighted.weights(verdicts.scored & shared)[:, None]
        skill = skill_of_table(study.scale, verdict_shares(verdicts).T @ ratings)
        return _tier(own), float(np.nan_to_num(skill).round(10))

    return sorted(found, key=merit, reverse=True)


def comparable_inputs(study: Study, rivals: list[Verdicts]) -> dict[Verdicts, GradeInputs | Ungraded]:
    """Return the rivals' grade inputs without the probes that some did not run, so that being probed costs no rank."""
    inputs = {verdicts: grade_inputs(study, verdicts, study.graded_pool) for verdicts in rivals}
    graded = {verdicts: one for verdicts, one in inputs.items() if isinstance(one, GradeInputs)}
    unshared = [probe for probe in _PROBES if any(probe not in one.weaknesses for one in graded.values())]
    for verdicts, one in graded.items():
        kept = {limit: share for limit, share in one.weaknesses.items() if limit not in unshared}
        inputs[verdicts] = replace(one, weaknesses=kept)
    return inputs


def verdict_shares(verdicts: Verdicts) -> Floats:
    """Items × values: what skill compares with the ratings. On a rating scale, a score counts by its rank."""
    if verdicts.scale.graded and verdicts.scores is not None:
        rank = np.where(verdicts.scored, binned(verdicts.rank, MOST_RANKS), -1)
        return one_hot(rank, max(int(rank.max()), 0) + 1)
    return verdicts.single_call


def _tier(inputs: GradeInputs | Ungraded) -> float:
    """Return the grade as a sort key. A judge that may prove fit ranks above a poor one, and an unmeasured one last."""
    if isinstance(inputs, GradeInputs):
        return inputs.grade()[0]
    return Grade.POOR + 0.5 if inputs.lack in (UngradedCause.PRECISION, UngradedCause.LABELS) else -1


def _shared_items(rivals: list[Verdicts]) -> Bools:
    """Return the items that all rivals scored, or every item where they mostly scored different ones."""
    shared = np.logical_and.reduce([verdicts.scored for verdicts in rivals])
    fewest = min(int(verdicts.scored.sum()) for verdicts in rivals)
    return np.asarray(shared | (shared.sum() < fewest / 2))
