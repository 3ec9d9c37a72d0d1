"""The Python API. These names, with the errors, are all that is public; the rest of the package may change."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from harness.audit import AuditOutcome, rebuild_audit, run_audit
from harness.comparison.compare import compare_runs
from harness.config.loading import check_config, read_config
from harness.config.root import Config
from harness.gates import GateOutcome
from harness.planning.planner import make_plans
from harness.report.contents import build_report
from harness.report.data_files import data_of
from harness.report.markdown import summary_markdown
from harness.report.redaction import redact

_Path = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Audit:
    """The outcome of `run` or `rebuild`."""

    folder: Path
    """The run folder, which holds report.html."""
    status: int
    """As the command's exit status: 0 done, 1 a gate failed, 3 unfinished."""
    findings: tuple[str, ...]
    """The answers of the first screen, in its order. The last says what to do next."""
    warnings: tuple[str, ...]
    """Whatever undermines the run, such as a judge that stopped or a condition that was not run."""
    failed_gates: tuple[str, ...]
    """A sentence for each figure that failed a gate."""
    results: pd.DataFrame = field(repr=False)
    """results.csv: one row for each figure."""
    verdicts: pd.DataFrame = field(repr=False)
    """verdicts.parquet: one row for each trial."""
    tables: Mapping[str, pd.DataFrame] = field(repr=False)
    """The tables by name, such as `moves` and `review`."""
    _first_screen: str = field(default="", repr=False)

    def _repr_markdown_(self) -> str:
        """What a notebook shows: this audit's summary.md, whatever has happened to its folder since."""
        return self._first_screen


@dataclass(frozen=True, eq=False)
class Comparison:
    """The outcome of `compare`."""

    status: int
    """1 if `fail_if_worse` or one of B's `compare_gates` failed, and otherwise 0."""
    warnings: tuple[str, ...]
    """What was not compared, and whatever differs between the runs apart from their verdicts."""
    failed_gates: tuple[str, ...]
    """A sentence for each difference that failed a gate."""
    results: pd.DataFrame = field(repr=False)
    """compare.csv: one row for each difference, B minus A."""
    findings: tuple[str, ...] = ()
    """What got worse, what got better, what else changed, and what to do next."""
    items: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    """compare_items.csv: the items that were broken or fixed."""


def run(
    config: _Path | Mapping[str, Any],
    *,
    recheck: bool = False,
    wait: bool = False,
    buy_again: bool = False,
    reprice: Sequence[str] = (),
    final: bool = False,
) -> Audit:
    """Run an audit, as `harness run` does.

    `config` is a YAML file, or a mapping with the same keys, whose paths are then relative to the working
    directory. In a mapping, a DataFrame may stand for any table, and a function for a judge.

    Raises `InputError` for a bad config or table, and `UnfinishedError` if the run folder cannot be written.
    A judge that stops does not raise: the others finish, and `status` is 3. So it is while a batch is out, unless
    `wait` is set. `buy_again` and `reprice`, which takes names of judges, are as on the command line.
    `final` scores the held-out items, and gives figures only: `verdicts` is then empty.
    """
    read = _config(config)
    return _audit(run_audit(read.for_final_run() if final else read, recheck, wait, buy_again, reprice))


def rebuild(folder: _Path) -> Audit:
    """Rebuild the results and the report from a run folder alone, as `harness report` does."""
    return _audit(rebuild_audit(Path(folder)))


def compare(a: _Path | Audit, b: _Path | Audit, *, fail_if_worse: bool = False) -> Comparison:
    """Paired differences between two runs, B minus A, as `harness compare` gives them.

    With `fail_if_worse`, `status` is 1 if anything is shown to be worse, or could not be compared.
    """
    earlier, later = (one.folder if isinstance(one, Audit) else Path(one) for one in (a, b))
    found = compare_runs(earlier, later, fail_if_worse)
    failures = _failures(found.gates)
    return Comparison(found.status, found.warnings, failures, found.figures, found.findings.sentences, found.items)


def plan(config: _Path | Mapping[str, Any]) -> pd.DataFrame:
    """The power of each design, as `harness plan` writes it to plan.csv."""
    return make_plans(_config(config))[1]


def _config(given: _Path | Mapping[str, Any]) -> Config:
    return check_config(dict(given), Path("config")) if isinstance(given, Mapping) else read_config(Path(given))


def _audit(outcome: AuditOutcome) -> Audit:
    data, summary = data_of(outcome.audits), outcome.report.first_screen
    return Audit(
        outcome.folder.absolute(),
        outcome.status,
        (*(finding.text for finding in summary.findings), summary.next_step),
        tuple(summary.warnings),
        _failures(outcome.gates),
        data.figures,
        data.verdicts,
        data.tables | {"claims": outcome.report.claims()},
        _first_screen(outcome),
    )


def _first_screen(outcome: AuditOutcome) -> str:
    """The redacted summary, since notebooks are shared with their outputs."""
    if outcome.published:
        return outcome.report.markdown
    return summary_markdown(build_report(*redact(outcome.audits, outcome.gates)))


def _failures(gates: tuple[GateOutcome, ...]) -> tuple[str, ...]:
    return tuple(failure for gate in gates for failure in gate.failures)
