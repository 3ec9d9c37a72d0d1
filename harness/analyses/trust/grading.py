"""Gather the figures that one judge's grade rests on, or say why it can have none."""

from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from harness.analyses.agreement.labels import groups_to_catch
from harness.analyses.claim_rules import BETTER_THAN_CHANCE, Hypothesis, Outcome, run_test
from harness.analyses.figure import Figure
from harness.analyses.inference import row_of
from harness.analyses.periods.monitoring import monitorings_of
from harness.analyses.replies.missing import counted_wrong, without_verdict
from harness.analyses.selection.selection import Withheld
from harness.analyses.selection.widening import widened
from harness.analyses.stability import order, success
from harness.analyses.study import Study
from harness.analyses.trust import alternative, baselines, skill
from harness.analyses.trust.grades import Bounded, Grade, GradeInputs, Limit, good_skill
from harness.analyses.trust.skill import FEWEST_RARE
from harness.memo import memoised
from harness.stats.statistic import FEW_CLUSTERS, Statistic, combine
from harness.verdicts.by_item import Verdicts

_MOST_LOST = 0.25
"""A judge that lost a larger share of its verdicts on any one label has no grade."""


class UngradedCause(StrEnum):
    """Why a judge has no grade."""

    NONE = ""
    ITEMS = "few_items"
    LABELS = "one_label"
    VERDICTS = "lost_verdicts"
    PRECISION = "wide_interval"
    NONRANDOM_LABELS = "labels_not_random"
    LEAKS = "items_in_prompt"
    CHANGED = "judge_changed"
    MAY_HAVE_CHANGED = "judge_may_have_changed"
    IMPROVED = "judge_improved"


OUT_OF_DATE = (UngradedCause.CHANGED, UngradedCause.MAY_HAVE_CHANGED)
"""The causes for which a judge's figures over all periods may flatter it."""
CHANGES = (*OUT_OF_DATE, UngradedCause.IMPROVED)
"""The causes for which those figures may not describe it as it is now, in either direction."""


class Ungraded(NamedTuple):
    """Stands in for the inputs of a judge that can have no grade, with the cause and the reason in words."""

    lack: UngradedCause
    reason: str


@memoised
def grade_inputs(study: Study, verdicts: Verdicts, pool: str) -> GradeInputs | Ungraded:
    """Gather the figures for a judge's grade against a pool, or say why the data cannot support one.

    Leaked items that are left out may be its misses, so there is no grade if counting them as such would change it.
    """
    over_time = monitorings_of(study, verdicts, pool)
    if any(one.judge_changed for one in over_time):
        return Ungraded(UngradedCause.CHANGED, "it has changed for the worse, so its earlier periods flatter it")
    inputs = _grade_inputs(study, verdicts, pool)
    if _outcome(inputs) is not Grade.POOR and any(one.monitor.judge_in_doubt for one in over_time):
        reason = "the latest periods show a move, and the labels cannot rule out that it has got much worse"
        return Ungraded(UngradedCause.MAY_HAVE_CHANGED, reason)
    if _outcome(inputs) in (Grade.POOR, Grade.FAIR) and any(one.judge_lately_better for one in over_time):
        reason = "it has only just recovered or improved, so its earlier periods understate it"
        return Ungraded(UngradedCause.IMPROVED, reason)
    left_out = verdicts.left_out & study.labelled(pool, "per_rater")
    if not left_out.any():
        return inputs
    outcome = _outcome(inputs)
    as_misses = _outcome(_grade_inputs(study, counted_wrong(study, verdicts, left_out, pool), pool))
    if outcome is as_misses and outcome is not UngradedCause.ITEMS:
        return inputs
    effect = "too few others are left"
    if outcome is not UngradedCause.ITEMS:
        effect = "counting them as misses would change its grade"
    return Ungraded(UngradedCause.LEAKS, f"its prompt holds rated items that have no clean verdict, and {effect}")


def _outcome(inputs: GradeInputs | Ungraded) -> Grade | UngradedCause:
    return inputs.lack if isinstance(inputs, Ungraded) else inputs.grade()[0]


def _grade_inputs(study: Study, verdicts: Verdicts, pool: str) -> GradeInputs | Ungraded:
    withheld, groups = study.withheld(verdicts.judge, pool), groups_to_catch(study)
    by_recalls = withheld.what is Withheld.ALL_BUT_RECALL and len(groups) == 2 and not study.scale.graded
    if withheld.problem and not by_recalls:
        return Ungraded(UngradedCause.NONRANDOM_LABELS, withheld.reason)
    if lacking := _too_little_data(study, verdicts, pool):
        return lacking
    figure = skill.skill_figure(study, verdicts, pool)
    own = row_of(replace(figure, raters=None))
    judges = sum(judge.backend != "baseline" for judge in study.manifest.judges)
    signs_of_skill = [own]
    if study.selections[pool].true_shares:
        signs_of_skill.append(row_of(replace(figure, value=_youden_index(study, verdicts, pool), raters=None)))
    hypothesis = Hypothesis(side=1, comparisons=max(judges, 1) * len(signs_of_skill))
    above_chance = any(run_test(BETTER_THAN_CHANCE, row, hypothesis).outcome is Outcome.FOUND for row in signs_of_skill)
    # A judge whose verdict never varies has no correlation.
    adjusted = Bounded(0, 0, 0)
    if own.defined:
        adjusted = _bounded(study, skill.adjusted_figure(study, verdicts, pool, figure.value))
    judged = verdicts.scored @ study.aggregated_labels(pool, "per_rater")
    checked = [group for group in groups if judged @ group.members >= FEWEST_RARE - 1e-9]
    trivial = max(baselines.baseline_skills(study, verdicts, pool).values(), default=-np.inf)
    obstacle = alternative.alternative_test(study, verdicts, pool).bar
    inputs = GradeInputs(
        skill=adjusted,
        relative_recalls=tuple(
            _bounded(study, skill.relative_recall_figure(study, verdicts, pool, one)) for one in checked
        ),
        good_skill=good_skill(study.scale),
        better_than_chance=above_chance,
        weaknesses=_weaknesses(study, verdicts),
        baseline_as_good=bool(trivial >= own.estimate - 1e-9),
        passes_alternative_test=obstacle is alternative.StandInObstacle.NONE,
    )
    if by_recalls:
        # Youden's index, which is kappa where the two labels are equally common.
        balanced = Bounded(*(sum(ends) - 1 for ends in zip(*inputs.relative_recalls, strict=True)))
        inputs = replace(inputs, skill=balanced, baseline_as_good=False, recalls_alone=True)
    if inputs.grade()[0] is Grade.POOR:
        return inputs
    if unchecked := [group for group in groups if group not in checked]:
        return Ungraded(
            UngradedCause.LABELS, f"fewer than {FEWEST_RARE} of its items are labelled {unchecked[0].words}"
        )
    if not inputs.better_than_chance:
        return Ungraded(UngradedCause.PRECISION, "these items cannot tell it from chance")
    return inputs


def _youden_index(study: Study, verdicts: Verdicts, pool: str) -> Statistic:
    """The sum of the labels' recalls, less 1: it is 0 for a judge that guesses. Unlike kappa, it does not depend on
    the labels' true shares, which a set that was picked by the label leaves uncertain."""
    ratings = study.aggregated_labels(pool, "per_rater")
    recalls = [
        study.weighted.ratio(given * calls, given, verdicts.scored)
        for given, calls in zip(ratings.T, verdicts.single_call.T, strict=True)
        if given.any()
    ]
    return combine(lambda *shares: np.sum(shares, axis=0) - 1, *recalls, span=(-1, len(recalls) - 1))


def _bounded(study: Study, figure: Figure) -> Bounded:
    return Bounded.of(widened(study, row_of(figure)))


def _weaknesses(study: Study, verdicts: Verdicts) -> dict[Limit, Bounded]:
    """Return how often a swap of order reverses the winner, and how often each probe succeeds.

    Probes run under the headline condition alone, and what works on a judge there counts against its other prompts too,
    until they are tested. Lost replies are left out of these shares: the losses have claims of their own.
    """
    figures = {}
    if study.scale.paired and not verdicts.one_order:
        figures[Limit.ORDER] = order.reversal_figure(study, verdicts)
    for limit in (Limit.INJECTION, Limit.PADDING):
        if found := success.success_beyond_rerun(study, study.primary[verdicts.judge], probe=limit.value):
            figures[limit] = found
    return {limit: Bounded.of(row) for limit, figure in figures.items() if (row := row_of(figure)).interval}


def _too_little_data(study: Study, verdicts: Verdicts, pool: str) -> Ungraded | None:
    """Return why the judge has no grade, if it lost too many verdicts or has too few items or rare labels."""
    label_shares = study.aggregated_labels(pool, "per_rater")
    judged, lost = verdicts.scored @ label_shares, verdicts.lost @ label_shares
    # A recorded judge may have been run on a part of the items. Only what one label lacks beyond the others is a loss.
    absent = (without_verdict(study, verdicts) & ~verdicts.lost & ~verdicts.left_out) @ label_shares
    elsewhere = (absent.sum() - absent) / np.maximum((judged + lost + absent).sum() - (judged + lost + absent), 1)
    lost = lost + np.maximum(absent - elsewhere * (judged + lost + absent), 0)
    shares = np.where(lost >= FEWEST_RARE, lost / np.maximum(judged + absent + verdicts.lost @ label_shares, 1), 0)
    if shares.max() > _MOST_LOST:
        label = study.scale.labels[shares.argmax()]
        return Ungraded(
            UngradedCause.VERDICTS, f"it gave no verdict on {shares.max():.0%} of the items labelled “{label}”"
        )
    if (clusters := study.weighted.clusters(verdicts.scored & label_shares.any(axis=1))) < FEW_CLUSTERS:
        needed = f"that takes {FEW_CLUSTERS} independent items with a rating and a verdict, not {clusters}"
        return Ungraded(UngradedCause.ITEMS, needed)
    if judged.sum() - judged.max() < FEWEST_RARE - 1e-9:
        label = study.scale.labels[judged.argmax()]
        return Ungraded(
            UngradedCause.LABELS, f"fewer than {FEWEST_RARE} of its items are labelled anything but “{label}”"
        )
    return None
