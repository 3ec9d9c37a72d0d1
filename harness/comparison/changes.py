"""Decide which differences are changes for the worse or the better, adjusting for multiple comparisons."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from harness.analyses.agreement.correlation import CORRELATION, CORRELATION_LEAN
from harness.analyses.agreement.labels import RECALL
from harness.analyses.agreement.lean import LEAN
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.claim_rules import (
    AGREEMENT_MARGIN,
    CORRELATION_MARGIN,
    FAILURE_CHANGE,
    LABEL_CHANGE,
    OVERALL_CHANGE,
    SLICE_CHANGE,
    ClaimRule,
    p_from_interval,
)
from harness.analyses.keys import Name, Pair
from harness.analyses.replies.unusable import UNUSABLE_SHARE
from harness.analyses.rows import Row
from harness.analyses.stability.order import ORDER_CHANGE
from harness.comparison.differences import NO_VERDICT_SHARE
from harness.comparison.grades import GradeChange
from harness.comparison.measure import Compared, VerdictCounts
from harness.comparison.significance import McNemarResult
from harness.report.claims import Decision, decide
from harness.report.context import ReportContext
from harness.report.units import FINE_PERCENT, NUMBER, SIGNED_NUMBER, SIGNED_POINTS, Unit
from harness.report.wording import people, slice_name
from harness.spelling import slug
from harness.stats.multiple_comparisons import bonferroni

_MARGINS = {AGREEMENT: AGREEMENT_MARGIN, CORRELATION: CORRELATION_MARGIN}


class ComparedFigure(NamedTuple):
    """One figure's difference between the runs and, if it was tested, whether it got worse or better."""

    row: Row
    a: float | None
    b: float | None
    test: McNemarResult | None = None
    worse: Decision | None = None
    better: Decision | None = None

    @property
    def judge(self) -> str:
        return self.row.judge.second if isinstance(self.row.judge, Pair) else self.row.judge

    @property
    def units(self) -> tuple[Unit, Unit]:
        """The unit of the figure itself, and the unit of its difference."""
        return (NUMBER, SIGNED_NUMBER) if self.row.metric.unit == "coefficient" else (FINE_PERCENT, SIGNED_POINTS)

    @property
    def direction(self) -> int:
        """By its interval alone: 1 for better, -1 for worse, and 0 if it is open or neither side is better."""
        return self.row.sign * {"higher": 1, "lower": -1}.get(self.row.metric.better, 0)

    @property
    def conclusion(self) -> str:
        """The word in the tables' "Reading" column, such as "worse", "maybe better" or "no real loss"."""
        if not (self.worse and self.better):
            return {1: "higher", -1: "lower", 0: ""}[self.row.sign]
        if self.worse.found or self.better.found:
            return "worse" if self.worse.found else "better"
        if self.direction:
            return "maybe better" if self.direction > 0 else "maybe worse"
        return "no real loss" if self.worse.absent else "unclear"


class CriterionComparison(NamedTuple):
    """The comparison on one criterion."""

    criterion: str
    context: ReportContext
    lines: list[ComparedFigure]
    items: pd.DataFrame
    tallies: dict[str, VerdictCounts]
    label_words: dict[str, str]
    """For a recall across the failure's cut, the ratings that it covers."""
    grades: Sequence[GradeChange]

    @property
    def anchor(self) -> str:
        return f"{slug(self.criterion)}--figures" if self.criterion else "figures"

    def labels(self, row: Row) -> str:
        """The label or labels that the row is about, in words."""
        label = str(row.subject)
        return self.label_words[label] if row.variant == "cut" or row.metric is NO_VERDICT_SHARE else f"“{label}”"

    def figure_name(self, row: Row) -> str:
        if row.slice:
            return slice_name(row.slice)
        if row.probe:
            return f"success of the {row.probe.name} probe"
        if row.metric is RECALL:
            return f"recall of {self.labels(row)}"
        if row.metric in (AGREEMENT, CORRELATION):
            return f"{row.metric} with {people(self.context, str(row.pool))}"
        if row.metric in (LEAN, CORRELATION_LEAN):
            return f"lean, {row.pool}"
        if row.metric is NO_VERDICT_SHARE:
            return "failures with no verdict" if row.subject else "items with no verdict"
        return "unusable replies" if row.metric is UNUSABLE_SHARE else "changes with the order"

    def conditions(self, judge: str) -> set[Name]:
        """The conditions under which the judge is compared, without probes."""
        return {line.row.condition for line in self.lines if line.judge == judge and not line.row.probe}

    def main_lines(self) -> list[ComparedFigure]:
        """Return the figures of the main table.

        They are those of the whole corpus under the headline rule, with the failure's recall and any other recall that
        changed.
        """
        shown = (*((CORRELATION, CORRELATION_LEAN) if self.context.scale.graded else (LEAN,)), AGREEMENT, ORDER_CHANGE)

        def is_main(line: ComparedFigure) -> bool:
            row = line.row
            if line.worse and row.subject:
                return row.subject == self.context.failure or line.conclusion in ("worse", "better")
            wanted = (
                row.metric in shown
                or row.probe
                or (row.metric in (UNUSABLE_SHARE, NO_VERDICT_SHARE) and (line.a or line.b))
            )
            headline = row.rule in ("", self.context.rule) and not (row.slice or row.variant)
            return bool(wanted and headline and row.defined)

        return list(filter(is_main, self.lines))


class Change(NamedTuple):
    """A compared figure, with the criterion that it belongs to."""

    part: CriterionComparison
    line: ComparedFigure


class MultipleComparisons:
    """The Bonferroni adjustment over all the figures that a comparison tests, on every criterion."""

    def __init__(self, compared: Iterable[Compared]) -> None:
        tested = [
            (_rule_of(row, one.results.manifest.settings.primary.failure), test)
            for one in compared
            for row, test in zip(one.results.rows, one.tests, strict=True)
            if test
        ]
        # Without a failure's recall to test, its half of the 5% goes to the other figures.
        self._factor = 1 if any(rule is FAILURE_CHANGE for rule, _ in tested) else 2
        # A figure on which too few clusters changed could never be found, whichever way they went, so it costs nothing.
        self._comparisons = Counter(
            rule for rule, test in tested if test.least_p <= rule.significance_level * self._factor
        )

    def decided(self, context: ReportContext, line: ComparedFigure) -> ComparedFigure:
        """Return the figure with its two decisions filled in: whether it got worse, and whether it got better."""
        # Both runs are scored against the same ratings, so the interval that counts is the one for these raters.
        line = line._replace(row=line.row.for_these_raters())
        row, test = line.row, line.test
        if test is None:
            return line
        rule = _rule_of(row, context.failure)
        comparisons = max(self._comparisons[rule], 1)
        level = rule.significance_level * self._factor
        margin = _MARGINS.get(row.metric, rule.margin) if rule is OVERALL_CHANGE else rule.margin
        obstacle = "A correlation needs more independent items." if row.metric is CORRELATION and row.unreliable else ""

        def on(side: int, margin: float) -> Decision:
            p = max(test.p, p_from_interval(row, 0, side)) if row.interval and row.estimate * side > 0 else 1
            if rule is FAILURE_CHANGE and row.sign == side:
                # The interval already agrees. Its own p-value is conservative on few failures, and would cost power.
                p = test.p
            if row.unreliable or p <= bonferroni(level, comparisons):
                margin = 0  # A change that is shown is reported, however small.
            own_rule = replace(rule, significance_level=level)
            return decide(
                own_rule, context, row, side=side, comparisons=comparisons, p=p, margin=margin, obstacle=obstacle
            )

        good = 1 if row.metric.better == "higher" else -1
        return line._replace(worse=on(-good, margin), better=on(good, 0))


def _rule_of(row: Row, failure: str | None) -> ClaimRule:
    if row.slice:
        return SLICE_CHANGE
    if row.metric is RECALL and row.subject == failure:
        return FAILURE_CHANGE
    return LABEL_CHANGE if row.subject else OVERALL_CHANGE


def largest_first(changes: Iterable[Change]) -> list[Change]:
    """Sort changes by size, over all judges and criteria. On a tie, the failure's comes first, and a slice's last."""

    def size(change: Change) -> tuple[float, bool, bool]:
        row = change.line.row
        return round(abs(row.estimate), 9), row.subject == change.part.context.failure, not row.slice

    return sorted(changes, key=size, reverse=True)


def shown_changes(parts: Sequence[CriterionComparison], conclusion: str) -> list[Change]:
    """Return the changes with this conclusion, "worse" or "better".

    Each judge's largest on each criterion comes before any judge's second largest.
    """
    changes: list[Change] = []
    for part in parts:
        lines = [line for line in part.lines if line.conclusion == conclusion]
        changes += (Change(part, line) for line in lines if not _is_part_of_another(line, lines))
    first: dict[tuple[str, str], Change] = {}
    rest = []
    for change in largest_first(changes):
        if first.setdefault((change.part.criterion, change.line.judge), change) is not change:
            rest.append(change)
    return [*first.values(), *rest]


def _is_part_of_another(line: ComparedFigure, shown: Sequence[ComparedFigure]) -> bool:
    """Whether a change only repeats one on all the items.

    That is so for a slice, or for the failures' lost verdicts, if it moved no further than all items did.
    """
    row = line.row
    if not (row.slice or (row.metric is NO_VERDICT_SHARE and row.subject)):
        return False
    wholes = (one.row for one in shown if one.judge == line.judge and not (one.row.slice or one.row.subject))
    return any(whole.metric is row.metric and row.side_of(whole.estimate) * whole.estimate <= 0 for whole in wholes)
