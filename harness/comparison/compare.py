"""Compare two run folders on each criterion, apply `compare_gates`, and write the comparison's files."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from harness.analyses.study import Study
from harness.comparison.alarms import new_alarms
from harness.comparison.findings import Findings, find
from harness.comparison.grades import grade_changes
from harness.comparison.measure import Compared, measure
from harness.comparison.page import comparison_html
from harness.comparison.pairing import items_left_out
from harness.comparison.periods import compared_periods
from harness.comparison.runs import read_run
from harness.comparison.summary import comparison_markdown
from harness.errors import InputError
from harness.gates import Gated, GateOutcome, apply_gates
from harness.report.data_files import by_criterion, write_csv
from harness.report.holdout import figures_only
from harness.report.replacing import replacing
from harness.report.wording import listed
from harness.spelling import column_key
from harness.store.folder import open_existing


@dataclass(frozen=True)
class Differences:
    """The result of `harness compare`."""

    figures: pd.DataFrame
    """The columns of results.csv, where each estimate is B minus A; then each run's own figure, `a` and `b`."""
    items: pd.DataFrame
    findings: Findings

    @property
    def gates(self) -> tuple[GateOutcome, ...]:
        return tuple(self.findings.gates)

    @property
    def warnings(self) -> tuple[str, ...]:
        """The warnings, and the first screen's sentences on new alarms and on what was not compared."""
        found = self.findings
        not_compared = (*found.other_periods, *found.unchecked, *found.items_left_out)
        return (*found.alarms, *not_compared, *found.changes_of_setup, *found.warnings)

    @property
    def status(self) -> int:
        return 0 if all(gate.passed for gate in self.gates) else 1


def compare_runs(a: Path, b: Path, fail_if_worse: bool = False) -> Differences:
    """Compare run B with run A, and write compare.html, compare.md and the two CSV files into B's folder."""
    earlier, later = read_run(a), read_run(b)
    shared = _shared(earlier, later)
    parts = dict[str, Compared]()
    faults = dict[str, InputError]()
    for name, old in shared.items():
        try:
            periods = compared_periods(earlier[old], later[name])
            measured = measure(periods.earlier, periods.later)
            if earlier[old].manifest.final or later[name].manifest.final:
                measured = replace(measured, results=figures_only(measured.results))
            parts[name] = replace(
                measured,
                grades=grade_changes(earlier[old], later[name]),
                alarms=new_alarms(earlier[old], later[name]),
                items_left_out=items_left_out(periods.earlier, periods.later),
                other_periods=periods.cautions,
                unchecked=[*periods.unchecked, *measured.unchecked],
            )
        except InputError as error:
            faults[name] = error
    if not parts:
        raise next(iter(faults.values()))
    gated = [parts[name].gated if name in parts else Gated(name, later[name].scale, []) for name in shared]
    left_out = [f"Only A has {name}, so it was not compared." for name in earlier if name not in shared.values()]
    left_out += (f"{name} was not compared. {error}" for name, error in faults.items())
    findings_of = partial(
        find,
        (a, b),
        parts,
        apply_gates(next(iter(later.values())).settings.compare_gates, gated),
        criteria_left_out=left_out,
        criteria_added=[f"Only B has {name}, so it was not compared." for name in later if name not in shared],
        fail_if_worse=fail_if_worse,
    )
    studies = [*earlier.values(), *later.values()]
    findings = findings_of()
    to_share = findings_of(redacted=True, studies=studies)
    redact = any(study.settings.report.redact for study in studies)
    figures = by_criterion({name: part.figures for name, part in parts.items()})
    items = by_criterion({part.criterion: part.items for part in findings.parts})
    with open_existing(b), replacing(b, "compare") as draft:
        write_csv(figures, draft / "compare.csv")
        write_csv(items, draft / "compare_items.csv")
        (draft / "compare.md").write_text(comparison_markdown(to_share), encoding="utf-8")
        (draft / "compare.html").write_text(comparison_html(to_share if redact else findings), encoding="utf-8")
    return Differences(figures, items, findings)


def _shared(earlier: Mapping[str, Study], later: Mapping[str, Study]) -> dict[str, str]:
    """Map each of B's criteria to A's name for it. A run without criteria is matched with a run that has just one."""
    if len(earlier) == len(later) == 1 and "" in {*earlier, *later}:
        return dict(zip(later, earlier, strict=True))
    known = {column_key(name): name for name in earlier}
    if shared := {name: known[column_key(name)] for name in later if column_key(name) in known}:
        return shared
    first, second = (listed(list(run)) or "none" for run in (earlier, later))
    raise InputError(
        f"No criterion is in both runs: A has {first}, and B has {second}. List the same under `criteria`."
    )
