"""The winner's curse: the best of many looks better than it is. What should the leader score on new items?

The leader is chosen anew in each resample of clusters, and scored on the clusters that the resample left out: the
bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018).
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from harness.analyses.agreement.labels import RECALL, group_recall, groups_to_catch
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.figure import Figure, Measured, Outputs
from harness.analyses.inference import row_of
from harness.analyses.selection.widening import widened
from harness.analyses.study import Study
from harness.analyses.trust import skill
from harness.analyses.trust.candidates import candidates, comparable_inputs, verdict_shares
from harness.analyses.trust.grades import Bounded, GradeInputs
from harness.analyses.trust.grading import grade_inputs
from harness.memo import memoised
from harness.stats.arrays import Floats
from harness.stats.statistic import Interval
from harness.verdicts.by_item import Verdicts

EXPECTED, FEWEST_CANDIDATES = "expected", 3
_RESAMPLES, _RESAMPLES_A_CHUNK = 400, 100
_SKILL, _AGREEMENT, _RECALLS = 0, 1, slice(2, None)


class Expected(NamedTuple):
    """The leading candidate, and its figures corrected for having been chosen as the best."""

    leader: Verdicts
    figures: list[Figure]
    inputs: GradeInputs
    """The leader's grade inputs, with these figures in place of its own."""


def analyse(study: Study) -> Outputs:
    if study.corpus.pools and (found := expected(study)):
        yield from found.figures


@memoised
def expected(study: Study) -> Expected | None:
    """Estimate the leader's figures on new items. None with fewer than three candidates that have a grade."""
    ranked, pool = candidates(study), study.graded_pool
    rivals = {
        one: inputs for one, inputs in comparable_inputs(study, ranked).items() if isinstance(inputs, GradeInputs)
    }
    if len(rivals) < FEWEST_CANDIDATES or (leader := ranked[0]) not in rivals or rivals[leader].recalls_alone:
        return None
    own, inputs = row_of(skill.skill_figure(study, leader, pool)), grade_inputs(study, leader, pool)
    scores = np.concatenate(list(_left_out_scores(study, pool, rivals)))
    if not (own.defined and isinstance(inputs, GradeInputs) and np.isfinite(scores[:, _SKILL]).any()):
        return None
    figure = partial(Figure, **leader.key, pool=pool, variant=EXPECTED)

    def measured(value: Bounded, n: int = own.n) -> Measured:
        return Measured(value.estimate, n, Interval(value.low, value.high), own.clusters)

    label_shares = study.aggregated_labels(pool, "per_rater")
    agreement = study.weighted.mean(
        (leader.single_call * label_shares).sum(axis=1), leader.scored, study.labelled(pool, "per_rater")
    )
    new_skill = _summary(scores[:, _SKILL], own.estimate)
    divisor = skill.attenuation(study, leader, pool)
    adjusted = Bounded(*(float(np.clip(value / divisor, -1, 1)) for value in new_skill))
    figures = [
        figure(own.metric, measured(new_skill), rule=own.rule),
        figure(skill.ADJUSTED_SKILL, measured(adjusted)),
        figure(AGREEMENT, measured(_summary(scores[:, _AGREEMENT], agreement.estimate)), rule="per_rater"),
    ]
    groups, recalls = groups_to_catch(study), []
    # A poor judge can have a grade although a label is too rare for its recall to count.
    if len(inputs.relative_recalls) == len(groups):
        for group, relative, left_out in zip(groups, inputs.relative_recalls, scores[:, _RECALLS].T, strict=True):
            recall = row_of(Figure(RECALL, group_recall(study, leader, pool, "per_rater", group)[0]))
            # Other resamples' leaders may strike another balance, so the correction stays inside its own interval.
            drop = recall.estimate - float(np.clip(np.nanmean(left_out), recall.low, recall.estimate))
            value = Bounded(recall.estimate - drop, max(recall.low - drop, 0), recall.high)
            figures.append(figure(RECALL, measured(value, recall.n), rule="per_rater", subject=group.subject))
            drop /= _raters_recalls(study, leader, pool)[groups.index(group)]
            recalls.append(Bounded(relative.estimate - drop, relative.low - drop, relative.high))
    adjusted = Bounded.of(widened(study, row_of(figures[1])))
    return Expected(
        leader, figures, replace(inputs, skill=adjusted, relative_recalls=tuple(recalls) or inputs.relative_recalls)
    )


def _summary(left_out: Floats, own: float) -> Bounded:
    """The mean, which is never put above the leader's own figure, and the middle 95%."""
    estimate = min(float(np.nanmean(left_out)), own)
    low, high = np.nanquantile(left_out, (0.025, 0.975)).tolist()
    return Bounded(estimate, min(low, estimate), max(high, estimate))


def _left_out_scores(study: Study, pool: str, rivals: dict[Verdicts, GradeInputs]) -> Iterator[Floats]:
    """Resamples × measures, a chunk at a time: the score of each resample's leader on the clusters left out."""
    rated = study.labelled(pool, "per_rater") & np.logical_or.reduce([verdicts.scored for verdicts in rivals])
    clusters, rng = np.unique(study.corpus.clusters[rated]), study.generator("expected")
    scorers = [_CandidateScorer(study, verdicts, pool, clusters, inputs) for verdicts, inputs in rivals.items()]
    for _ in range(_RESAMPLES // _RESAMPLES_A_CHUNK):
        drawn = rng.multinomial(len(clusters), np.full(len(clusters), 1 / len(clusters)), _RESAMPLES_A_CHUNK)
        chosen = np.argmax([scorer.merit(drawn * 1.0) for scorer in scorers], axis=0)
        left_out = np.stack([scorer.measures((drawn == 0) * 1.0) for scorer in scorers])
        yield left_out[chosen, np.arange(len(chosen))]


def _raters_recalls(study: Study, verdicts: Verdicts, pool: str) -> Floats:
    return np.array([skill.recall_divisor(study, verdicts, pool, group) for group in groups_to_catch(study)])


class _CandidateScorer:
    """One candidate's figures, for any weights on the clusters."""

    def __init__(self, study: Study, verdicts: Verdicts, pool: str, clusters: np.ndarray, inputs: GradeInputs) -> None:
        self._scale, self._inputs = study.scale, inputs
        self._divisor = skill.attenuation(study, verdicts, pool)
        self._raters_recalls = _raters_recalls(study, verdicts, pool)
        ratings = study.aggregated_labels(pool, "per_rater") * study.weighted.weights(verdicts.scored)[:, None]
        used = ratings.any(axis=1)
        cluster, ratings = np.searchsorted(clusters, study.corpus.clusters[used]), ratings[used]
        self._table = skill.joint_table(len(clusters), cluster, verdict_shares(verdicts)[used], ratings)
        calls, members = verdicts.single_call[used], [np.array(one.members) for one in groups_to_catch(study)]
        above = [(calls * ratings).sum(axis=1), *((calls @ inside) * (ratings @ inside) for inside in members)]
        below = [ratings.sum(axis=1), *(ratings @ inside for inside in members)]
        self._above, self._below = (
            sparse.csr_array(np.column_stack([np.bincount(cluster, column, len(clusters)) for column in columns]))
            for columns in (above, below)
        )

    def measures(self, weights: Floats) -> Floats:
        """Resamples × (skill, agreement, each recall), from weights that are resamples × clusters."""
        tables = (weights @ self._table).reshape(len(weights), -1, len(self._scale.labels))
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = (weights @ self._above) / (weights @ self._below)
        return np.column_stack([skill.skill_of_table(self._scale, tables), shares])

    def merit(self, weights: Floats) -> Floats:
        """Higher for a better grade, and within a grade for more skill."""
        measures = np.nan_to_num(self.measures(weights))
        skills, recalls = measures[:, _SKILL] / self._divisor, measures[:, _RECALLS] / self._raters_recalls
        grades = [
            replace(self._inputs, skill=_exactly(one), relative_recalls=tuple(map(_exactly, some))).grade()[0]
            for one, some in zip(skills.tolist(), recalls.tolist(), strict=True)
        ]
        merit: Floats = 4 * np.array(grades) + measures[:, _SKILL]
        return merit


def _exactly(value: float) -> Bounded:
    return Bounded(value, value, value)
