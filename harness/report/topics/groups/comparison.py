"""The scores that the comparison of groups speaks of, and the words for them."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from harness.analyses.claim_rules import p_from_interval
from harness.analyses.correction.group_sizes import GROUP_SIZES
from harness.analyses.keys import Name, Pair, Slice
from harness.corpus.periods import OF_VERSIONS
from harness.corpus.scale import worse_is_lower
from harness.memo import memoised
from harness.report.context import ReportContext
from harness.report.topics.corrected_scores import (
    Score,
    interval_width,
    measure_name,
    score_at,
    score_metric,
    scored_conditions,
)

_NEEDS_ITS_COLUMN = re.compile(r"[#\d.\-]+|\w")


@dataclass(frozen=True)
class GroupComparison:
    """The groups' scores by one judge and one pool, on one label's share or on the mean credit."""

    context: ReportContext
    column: str
    groups: list[str]
    pairs: list[Pair]
    conditions: dict[Name, Name]
    """Each judge that has scores, and the condition of them."""
    judge: Name
    pool: str
    subject: Name
    """The label, or "" for the mean credit."""
    subjects: int
    """How many labels were searched for it."""

    def score(self, name: Name, judge: Name = "") -> Score:
        """The score of a group, or the difference of a pair."""
        judge = judge or self.judge
        key = {"judge": judge, "condition": self.conditions[judge], "pool": self.pool, "subject": self.subject}
        return score_at(self.context, key | {"slice": self._slice(name)}, self.subject)

    def sizes(self, name: Name) -> dict[Any, Any]:
        """The row of the table `groups`."""
        return _sizes(self.context)[self.pool, self._slice(name)]

    @cached_property
    def lacking(self) -> list[str]:
        """The groups that have no corrected score, or one on too few labels."""
        return [group for group in self.groups if self.score(group).corrected.unreliable]

    @cached_property
    def testable(self) -> list[Pair]:
        """The pairs of groups that both have a score, the clearest difference first."""
        pairs = (pair for pair in self.pairs if not set(pair) & set(self.lacking))
        return sorted((pair for pair in pairs if self.score(pair).corrected.interval), key=self.p)

    @cached_property
    def refused(self) -> list[Pair]:
        """The pairs of groups that both have a score, but no difference. Its row says why."""
        pairs = (pair for pair in self.pairs if not set(pair) & set(self.lacking))
        return [pair for pair in pairs if not self.score(pair).corrected.interval]

    def p(self, pair: Pair) -> float:
        return p_from_interval(self.score(pair).corrected, 0)

    @cached_property
    def whose_wins(self) -> str:
        """On pairs, what follows "the win rate", such as "against reference". Otherwise ""."""
        return str(self.sizes(self.groups[0]).get("win_rate", ""))

    @cached_property
    def measure(self) -> str:
        if self.whose_wins:
            return f"the win rate {self.whose_wins}"
        return measure_name(self.context, self.score(self.groups[0]))

    @property
    def better(self) -> int:
        """1 or -1 where `primary.failure` shows that a higher or a lower score is the better, and otherwise 0."""
        scale, failure = self.context.scale, self.context.failure
        if failure is None or scale.paired:
            return 0
        return 1 if scale.credit is not None and worse_is_lower(scale, failure) else -1

    @property
    def sides(self) -> tuple[str, str] | None:
        """The words for a negative and for a positive difference, if either is the better."""
        return {0: None, 1: ("worse", "better"), -1: ("better", "worse")}[self.better]

    def name(self, group: str, opening: bool = False) -> str:
        """The group's name, after that of its column if it is a bare number or letter."""
        if not _NEEDS_ITS_COLUMN.fullmatch(group):
            return group
        return f"{self.column.capitalize() if opening else self.column} {group}"

    def _slice(self, name: Name) -> Slice:
        return Slice([(self.column, name)])


def comparison_of(context: ReportContext) -> GroupComparison | None:
    """The comparison by the graded pool, or None if there is none to make.

    Periods have alarms instead. Numbered releases are periods too, and the newest is compared with the one before.
    """
    table = context.index.table(GROUP_SIZES, pool=context.pool)
    if not len(table):
        return None
    column, names = table["slice"].iloc[0][0][0], [part[0][1] for part in table["slice"]]
    groups, pairs = [one for one in names if isinstance(one, str)], [one for one in names if isinstance(one, Pair)]
    rows = context.index.every(score_metric(context), pool=context.pool, slice=table["slice"].iloc[0])
    if not rows or len(groups) < 2 or ((periods := table["period"].any()) and not OF_VERSIONS.search(column)):
        return None
    if periods:
        groups, pairs = groups[-2:], pairs[-1:]
    conditions = scored_conditions(context, rows)
    subjects = _subjects(context)
    first = GroupComparison(context, column, groups, pairs, conditions, "", context.pool, subjects[0], len(subjects))
    judges = (replace(first, judge=judge) for judge in context.records if judge in conditions)
    best = min(judges, key=_helpfulness)
    of_subjects = (replace(best, subject=subject) for subject in subjects)
    return min(of_subjects, key=lambda one: one.p(one.testable[0]) if one.testable else 1)


@memoised
def _sizes(context: ReportContext) -> dict[tuple[str, Slice], dict[Any, Any]]:
    return {(row["pool"], row["slice"]): row for row in context.index.table(GROUP_SIZES).to_dict("records")}


def _subjects(context: ReportContext) -> list[Name]:
    """The labels whose shares are compared, or "" alone on a scale that has a mean credit."""
    if context.scale.credit is not None:
        return [""]
    labels = context.scale.labels
    return [context.failure] if context.failure else [*labels[: 1 if len(labels) == 2 else None]]


def _helpfulness(one: GroupComparison) -> tuple[bool, int, int, float]:
    """Sorts first the judge that scores the most groups, with the narrowest intervals. The differences play no part."""
    scores = [one.score(group) for group in one.groups]
    widths = sum(interval_width(score.corrected) for score in scores if not score.corrected.unreliable)
    unjudged = sum(not score.judge.defined for score in scores)
    return one.context.is_baseline(str(one.judge)), len(one.lacking), unjudged, widths
