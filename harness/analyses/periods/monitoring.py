"""One judge's verdicts and one pool's labels, period by period, and whether that judge has changed for the worse."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from harness.analyses.claim_rules import JUDGE_ALARM
from harness.analyses.correction.estimates import JUDGE_ALONE, LABELS_ALONE
from harness.analyses.correction.of_groups import GroupScore, group_scores
from harness.analyses.correction.sides import Side, scored_side
from harness.analyses.figure import Undefined
from harness.analyses.periods.watched import QualityFigure, WatchedFigures, watched_figures
from harness.analyses.selection.by_group import groups_of
from harness.analyses.selection.judged import judges_of_all_items
from harness.analyses.selection.selection import Withheld
from harness.analyses.study import Study
from harness.corpus.first_period import place_of
from harness.corpus.groups import Groups
from harness.memo import memoised
from harness.stats.arrays import MISSING, Bools
from harness.stats.multiple_comparisons import bonferroni
from harness.verdicts.by_item import Verdicts

if TYPE_CHECKING:
    from harness.stats.periods.monitor import Monitor
    from harness.stats.periods.series import PeriodItems

NO_LABELS = "no labels"


def periods_of(study: Study) -> Groups | None:
    """The groups of `by`, if they are periods."""
    groups = groups_of(study)
    return groups if groups and groups.periods else None


def watched_verdicts(study: Study) -> list[Verdicts]:
    """The verdicts that have alarms: those that reach all items, other than a fixed rule's."""
    fixed = study.manifest.baselines
    return [verdicts for verdicts in judges_of_all_items(study.population) if verdicts.judge not in fixed]


def monitorings_of(study: Study, verdicts: Verdicts, pool: str) -> list["Monitoring"]:
    """The monitoring that applies to these verdicts, if there are periods.

    A condition that is not monitored itself takes that of its judge's other conditions.
    """
    if periods_of(study) is None:
        return []
    own = [one for one in watched_verdicts(study) if one.judge == verdicts.judge]
    own = [one for one in own if one.condition.name == verdicts.condition.name] or own
    return [monitoring(study.population, one, pool) for one in own]


def first_current_period(study: Study, pool: str) -> int:
    """The first of the latest periods that one score describes: after `baseline_from`, and after any change in quality.

    A change that one judge's verdicts show holds for the others too.
    """
    groups, whole = periods_of(study), study.population
    assert groups
    watched = (monitoring(whole, verdicts, pool) for verdicts in watched_verdicts(whole))
    changes = (one.first + one.monitor.steady_from for one in watched if not one.picked_by_label)
    return max((_first_of_baseline(study, groups), *changes))


def first_graded_period(study: Study) -> int:
    """The first period on which judges are measured: that of `baseline_from`, or of a later recovery or improvement
    that has lasted. It is the same for all judges, so that they are compared on the same items."""
    return _first_graded_period(study.population)


@memoised
def _first_graded_period(study: Study) -> int:
    groups = periods_of(study)
    if groups is None or not (watched := watched_verdicts(study)):
        return 0
    monitors = (monitoring(study, verdicts, pool).monitor for verdicts in watched for pool in study.corpus.pools)
    return _first_of_baseline(study, groups) + max((monitor.judge_baseline for monitor in monitors), default=0)


def in_graded_periods(study: Study) -> Bools:
    """For each of all the items, whether judges are measured on it: see `first_graded_period`."""
    groups, first = periods_of(study), first_graded_period(study)
    return groups.of_item >= first if groups and first else np.ones(len(study.population.corpus), dtype=bool)


def _first_of_baseline(study: Study, groups: Groups) -> int:
    start = study.settings.baseline_from
    return 0 if start is None else place_of(groups, start) or 0


@memoised
def monitoring(study: Study, verdicts: Verdicts, pool: str) -> "Monitoring":
    groups = periods_of(study)
    assert groups
    whole = study
    if study.corpus.metadata.rechecks:
        study = _without_rechecks(study)
        verdicts = next(one for one in watched_verdicts(study) if one.key == verdicts.key)
    return Monitoring(study, groups, verdicts, pool, whole)


@memoised
def _without_rechecks(study: Study) -> Study:
    """The study without its re-checks. They mend the labels of some periods, which would make the rest look worse."""
    from harness.analyses.selection.rechecked import before_rechecks

    return before_rechecks(study)


@dataclass(frozen=True)
class Monitoring:
    """The inputs and the alarms of one judge against one pool. `study` has all items."""

    study: Study
    groups: Groups
    verdicts: Verdicts
    pool: str
    rechecked: Study
    """The same study with its re-checks, which the alarms leave out."""

    @cached_property
    def first(self) -> int:
        """The first period of the baseline."""
        return _first_of_baseline(self.study, self.groups)

    @cached_property
    def _side(self) -> Side | None:
        """Whose win rate is watched, if not that of response A. On fixed sides, `primary.failure` names one."""
        side = scored_side(self.study)
        return side if side and side.moves else None

    @cached_property
    def figures(self) -> WatchedFigures:
        if self._side is None:
            return watched_figures(self.study.scale, self.study.settings.primary.failure)
        # The labels A and B name places, and this model takes both.
        found = watched_figures(self.study.scale, None)
        return replace(found, quality=[found.quality[0]._replace(words=f"the win rate {self._side.words}")])

    @cached_property
    def monitor(self) -> "Monitor":
        """The alarms, on the periods from `first`."""
        return self.figures.monitor(self.items.since(self.first), self._level) if self.first else self.of_all_periods

    @cached_property
    def of_all_periods(self) -> "Monitor":
        return self.figures.monitor(self.items, self._level)

    @property
    def judge_changed(self) -> bool:
        """Whether the judge is now worse than it was, so that the periods on which it is graded flatter it."""
        return any(watch.ringing for watch in self.monitor.judge)

    @property
    def judge_lately_better(self) -> bool:
        """Whether the judge has recovered or improved too lately for the graded periods to start there."""
        return self.first + self.monitor.judge_steady_from > first_graded_period(self.rechecked)

    @property
    def _level(self) -> float:
        """The yearly rate of false alarms, shared among the run's judges, pools and criteria."""
        study = self.study
        criteria = len(study.manifest.config.get("criteria") or ())
        comparisons = len(watched_verdicts(study)) * max(len(study.corpus.pools), 1) * max(criteria, 1)
        return bonferroni(JUDGE_ALARM.significance_level, comparisons)

    def scores(self, figure: QualityFigure) -> list[GroupScore]:
        """Each period's own estimates of this figure."""
        label = self.study.scale.labels.index(figure.subject) if figure.subject else None
        return group_scores(self.study, self.verdicts, self.pool, label, self._side)

    @property
    def picked_by_label(self) -> bool:
        """Whether the labels hold for recalls, but not for the mix of labels."""
        selection = self.study.selections[self.pool]
        return bool(selection.true_shares) or selection.withheld(self.verdicts.judge).what is Withheld.ALL_BUT_RECALL

    @cached_property
    def lacks(self) -> list[str]:
        """For each period, why its labels cannot be used, or "" if they can."""
        withheld, found = self.study.withheld(self.verdicts.judge, self.pool), []
        for _, part, estimates in self.scores(self.figures.quality[0]):
            labels = estimates[LABELS_ALONE]
            if part is None or np.isnan(part.own).all():
                found.append("the judge has no verdict on its items")
            elif not part.items.weight.any():
                found.append(NO_LABELS)
            elif self.picked_by_label:
                found.append("")
            else:
                found.append(withheld.reason or (labels.reason if isinstance(labels, Undefined) else ""))
        return found

    @cached_property
    def items(self) -> "PeriodItems":
        from harness.stats.periods.series import PeriodItems

        study, judged = self.study, judges_of_all_items(self.study)[self.verdicts]
        period, stands_for, weight = np.full(len(judged.rows), MISSING), *np.zeros((2, len(judged.rows)))
        ratings, verdicts = study.aggregated_labels(self.pool, "per_rater")[judged.rows], np.nan_to_num(judged.shares)
        for number, (_, part, estimates) in enumerate(self.scores(self.figures.quality[0])):
            if part is None:
                continue
            period[part.rows] = number
            if not self.lacks[number]:
                weight[part.rows] = part.items.weight * ~np.isnan(part.outcome)
            # Where the judge saw little but the labelled items, only their weights make them stand for the period.
            unseen = isinstance(estimates[JUDGE_ALONE], Undefined)
            stands_for[part.rows] = weight[part.rows] if unseen else part.items.stands_for
            for labels in (ratings, verdicts):
                labels[part.rows[part.sign < 0]] = labels[part.rows[part.sign < 0], ::-1]
        clusters, asked = study.corpus.clusters[judged.rows], (self.verdicts.scored | self.verdicts.lost)[judged.rows]
        return PeriodItems(
            period, len(self.groups.names), clusters, stands_for, weight, ratings, verdicts, asked
        ).since(0)
