"""The pipeline: judges.yaml -> corpus -> trials -> judges -> store -> analyses -> report."""

from dataclasses import dataclass, replace
from pathlib import Path

from harness.analyses.figure import Caveat
from harness.analyses.results import Results, analyse, metrics
from harness.analyses.slices.attributes import config_problems
from harness.comparison.differences import METRICS as COMPARED_METRICS
from harness.config.root import Config
from harness.gates import GateOutcome, apply_gates, check_gates, doomed_gates, gate_warnings
from harness.progress import announce
from harness.report.publish import publish
from harness.store.batches import Batch
from harness.store.folder import RunFolder, Snapshot, open_existing, open_folder
from harness.store.verdicts import read_verdicts
from harness.sweep.batches import review_batches
from harness.sweep.check import Check, check_judges
from harness.sweep.design import Design, design_run
from harness.sweep.send import sweep


@dataclass(frozen=True)
class Outcome:
    folder: Path
    results: Results
    gates: tuple[GateOutcome, ...]
    published: bool = True
    """False if a judge got nowhere, so that the folder still has the results of an earlier run."""

    @property
    def status(self) -> int:
        """The exit status: 3 if a judge has calls left to make, or else 1 if a gate failed."""
        if any(judge.stopped for judge in self.results.manifest.judges):
            return 3
        return 0 if all(gate.passed for gate in self.gates) else 1


def prepare(config: Config) -> Design:
    """Read the corpus, draw the sample and check everything. Nothing is loaded, sent or written."""
    check_gates(config, "gates", metrics().values())
    check_gates(config, "compare_gates", COMPARED_METRICS)
    design = design_run(config)
    for key, problem in config_problems(config.people, design.corpus).items():
        raise config.error(key, problem)
    return design


def run_audit(config: Config, recheck: bool = False, wait: bool = False) -> Outcome:
    design = prepare(config)
    for doom in doomed_gates(design):
        announce(doom)
    with open_folder(config.run_folder) as folder:
        snapshot = sweep(design, folder.calls, recheck, wait)
        if folder.would_lose_results(snapshot):
            return _conclude(folder, snapshot)
        folder.save(snapshot)
        del design, snapshot  # The analyses load the corpus anew, and need the room.
        return _conclude(folder)


def rebuild_audit(path: Path) -> Outcome:
    with open_existing(path) as folder:
        return _conclude(folder)


def _conclude(folder: RunFolder, unsaved: Snapshot | None = None) -> Outcome:
    """A run ends by reading its own folder, so `harness report` cannot give other results than it did."""
    snapshot = unsaved or folder.load()
    results = analyse(snapshot, read_verdicts(snapshot, folder.calls))
    gates = apply_gates(snapshot.manifest.settings.gates, results.rows)
    doubts = gate_warnings(snapshot.manifest.settings.gates, results.corpus.scale, results.rows)
    results = replace(results, caveats=(*results.caveats, *(Caveat(text, serious=True) for text in doubts)))
    if not unsaved:
        publish(results, gates, folder.path)
    return Outcome(folder.path, results, gates, published=not unsaved)


def check_audit(config: Config, trials: int) -> list[Check]:
    """Ask each live judge some of its stored trials again."""
    design = prepare(config)
    with open_existing(config.run_folder) as folder:
        return check_judges(design, folder.calls, trials)


def audit_batches(config: Config, cancel: bool) -> list[Batch]:
    design = prepare(config)
    if not config.run_folder.is_dir():
        return []
    with open_folder(config.run_folder) as folder:
        return review_batches(design, folder.calls, cancel)
