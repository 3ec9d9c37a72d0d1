"""All that a comparison says: its first screen, its gates, and each criterion's figures and items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from harness.analyses.study import Study
from harness.comparison.answers import questions
from harness.comparison.changes import Change, ComparedFigure, CriterionComparison, MultipleComparisons, shown_changes
from harness.comparison.items import BROKEN
from harness.comparison.measure import Compared
from harness.gates import GateOutcome
from harness.report.aliases import shared_run_name
from harness.report.code_spans import names_with_backticks
from harness.report.context import ReportContext
from harness.report.questions import Question
from harness.report.redaction import redact
from harness.report.summary import failed_gates, gate_tally, gate_warnings
from harness.report.wording import across_criteria, count


@dataclass(frozen=True)
class Findings:
    """What a comparison says, ready for the terminal, compare.md or compare.html."""

    runs: tuple[Path, Path]
    names: tuple[str, ...]
    """The names of the two runs, for a title."""
    questions: list[Question]
    worse: list[Change]
    better: list[Change]
    parts: list[CriterionComparison]
    """One for each criterion, the most harmed first. In each, the items behind the greatest loss come first."""
    warnings: list[str]
    unchecked: list[str]
    """Sentences on what was not compared."""
    changes_of_setup: list[str]
    gates: Sequence[GateOutcome]
    redacted: bool
    alarms: list[str]
    """Sentences on the alarms that ring in B and did not in A."""
    items_left_out: list[str]
    other_periods: list[str]

    @property
    def names_with_backticks(self) -> list[str]:
        """The user's names whose backticks must not be taken for the marks of code."""
        return names_with_backticks((part.context.results for part in self.parts), *self.names)

    @property
    def failed_gates(self) -> list[str]:
        return failed_gates(self.gates)

    @property
    def gate_tally(self) -> str:
        return gate_tally(self.gates)

    @property
    def sentences(self) -> tuple[str, ...]:
        """The first screen's answers, in its order."""
        answers = (answer.claim.text for question in self.questions for answer in question.answers)
        return (*answers, self.questions[-1].step)


def find(
    runs: tuple[Path, Path],
    compared: Mapping[str, Compared],
    gates: Sequence[GateOutcome] = (),
    *,
    criteria_left_out: Sequence[str] = (),
    criteria_added: Sequence[str] = (),
    fail_if_worse: bool = False,
    redacted: bool = False,
    studies: Sequence[Study] = (),
) -> Findings:
    """Decide which differences are changes, and word the findings.

    `criteria_left_out` and `criteria_added` are sentences. `studies` are those of both runs, whose raters and files a
    redacted comparison must not name.
    """
    search = MultipleComparisons(compared.values())
    parts = []
    names = _run_names(runs)
    if redacted:
        for study in studies:
            pairs = zip(names, ("the first run", "the second run"), strict=True)
            names = tuple(shared_run_name(name, study.manifest, study.corpus, instead) for name, instead in pairs)
        audits, gates = redact([one.results for one in compared.values()], gates)
        compared = {name: replace(compared[name], results=audit) for name, audit in zip(compared, audits, strict=True)}
    for criterion, one in compared.items():
        # A context indexes an audit's rows, and these are differences, so they go in `lines` alone.
        context = ReportContext(replace(one.results, rows=[]))
        entries = zip(one.results.rows, one.own, one.tests, strict=True)
        lines = [search.decided(context, ComparedFigure(row, *own, test)) for row, own, test in entries]
        parts.append(
            CriterionComparison(criterion, context, lines, one.items, one.tallies, one.label_words, one.grades)
        )
    worse = shown_changes(parts, "worse")
    better = shown_changes(parts, "better")
    harmed = [change.part.criterion for change in worse]
    parts.sort(key=lambda part: harmed.index(part.criterion) if part.criterion in harmed else len(harmed))
    parts = [part._replace(items=_by_harm(part, worse)) for part in parts]
    unchecked = [*criteria_left_out, *_of_each({name: one.unchecked for name, one in compared.items()})]
    setup = [*criteria_added, *_of_each({name: one.changes_of_setup for name, one in compared.items()})]
    warnings = across_criteria({name: [text for text, _ in one.results.caveats] for name, one in compared.items()})
    alarms = _of_each({name: one.alarms for name, one in compared.items()})
    left_out = _of_each({name: one.items_left_out for name, one in compared.items()})
    periods = _of_each({name: one.other_periods for name, one in compared.items()})
    gate_failed = not all(gate.passed for gate in gates)
    asked = questions(parts, worse, better, unchecked, setup, gate_failed, alarms, left_out, periods)
    if fail_if_worse:
        gates = [*gates, _nothing_worse(parts, worse, bool(unchecked), bool(alarms))]
    shown = [*gate_warnings(gates), *warnings]
    return Findings(
        runs, names, asked, worse, better, parts, shown, unchecked, setup, gates, redacted, alarms, left_out, periods
    )


def _run_names(runs: tuple[Path, Path]) -> tuple[str, ...]:
    """Name each run by as much of the end of its path as tells the two apart."""
    a, b = (path.resolve().parts for path in runs)
    depth = next((n for n in range(1, min(len(a), len(b))) if a[-n] != b[-n]), 1)
    return tuple("/".join(parts[-depth:]) for parts in (a, b))


def _of_each(sentences: Mapping[str, Sequence[str]]) -> list[str]:
    """Merge the criteria's sentences. Each is given once, after the names of its criteria unless it holds for all."""
    messages = []
    for text in dict.fromkeys(text for some in sentences.values() for text in some):
        criteria = [name for name, some in sentences.items() if text in some]
        messages.append(text if len(criteria) == len(sentences) else f"{', '.join(criteria)}: {text}")
    return messages


def _by_harm(part: CriterionComparison, worse: Sequence[Change]) -> pd.DataFrame:
    """Sort the changed items: the broken ones first, in the order of the losses that they belong to."""
    items = part.items
    rank = np.full(len(items), len(worse))
    for place, (where, line) in enumerate(worse):
        if where.criterion == part.criterion and line.test:
            behind = items.index.isin(line.test.changed) & (items["judge"] == line.judge).to_numpy()
            rank[behind] = np.minimum(rank[behind], place)
    is_fixed = (items["change"] != BROKEN).to_numpy()
    return items.iloc[np.lexsort((np.where(is_fixed, 0, rank), is_fixed))].reset_index(drop=True)


def _nothing_worse(
    parts: Sequence[CriterionComparison], worse: Sequence[Change], incomplete: bool, alarm: bool
) -> GateOutcome:
    """Return the outcome of `--fail-if-worse`, in the form of a gate."""
    searched = sum(line.worse is not None for part in parts for line in part.lines)
    failures = []
    if worse:
        failures.append(f"{count(len(worse), 'figure')} got worse, and --fail-if-worse allows none.")
    if alarm:
        failures.append("An alarm rings in B that did not ring in A, and --fail-if-worse allows none.")
    if incomplete:
        failures.append("The comparison is incomplete, so it cannot show that nothing got worse.")
    return GateOutcome("nothing may be shown to be worse", searched, tuple(failures))
