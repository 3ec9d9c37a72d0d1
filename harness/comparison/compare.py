"""Two run folders -> compare.csv, and the gates on it."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harness.analyses.rows import Row, rows_of, tabulate
from harness.analyses.study import Study
from harness.comparison.differences import differences
from harness.comparison.pairing import common_ground, differences_of_corpus, pair_up, unseen_strata
from harness.gates import Gated, GateOutcome, apply_gates
from harness.report.data_files import write_csv
from harness.report.replacing import replacing
from harness.store.folder import open_existing
from harness.store.verdicts import read_verdicts


@dataclass(frozen=True)
class Differences:
    a: Path
    b: Path
    rows: list[Row]
    figures: pd.DataFrame
    """The columns of results.csv, where each estimate is B minus A; then each run's own figure, `a` and `b`."""
    rule: str
    """The rule of B's headline."""
    warnings: tuple[str, ...]
    gates: tuple[GateOutcome, ...]

    @property
    def status(self) -> int:
        return 0 if all(gate.passed for gate in self.gates) else 1


def compare_runs(a: Path, b: Path) -> Differences:
    earlier, later = _study(a), _study(b)
    study, pairs = common_ground(earlier, later), pair_up(earlier, later)
    found = [difference for pair in pairs for difference in differences(study, pair)]
    own = pd.DataFrame([(one.a, one.b) for one in found], columns=["a", "b"], dtype=float)
    rows = rows_of(one.figure for one in found)
    figures = tabulate(rows).join(own)
    unfinished = [
        f"{judge.name} did not finish in {folder}."
        for folder, run in ((a, earlier), (b, later))
        for judge in run.manifest.judges
        if judge.stopped
    ]
    with open_existing(b), replacing(b, "compare") as draft:
        write_csv(figures, draft / "compare.csv")
    warnings = (*differences_of_corpus(earlier, later), *unseen_strata(study, pairs), *unfinished)
    return Differences(
        a,
        b,
        rows,
        figures,
        later.rule,
        warnings,
        apply_gates(later.settings.compare_gates, [Gated("", later.scale, rows)]),
    )


def _study(path: Path) -> Study:
    with open_existing(path) as folder:
        snapshot = folder.load()
        return Study(snapshot, read_verdicts(snapshot, folder.calls))
