"""The pipeline: judges.yaml -> corpus -> trials -> judges -> store -> verdicts -> analyses -> report.

Every step works on a list with one entry for each criterion. A config without `criteria` makes a list of one.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from harness.analyses.results import Results, analyse_study, metrics
from harness.analyses.slices.attributes import config_problems
from harness.analyses.study import Study
from harness.comparison.differences import METRICS as COMPARED_METRICS
from harness.comparison.history import MeasuredHistory, measure_history, with_histories
from harness.config.root import Config
from harness.errors import UnfinishedError
from harness.gates import Gated, GateOutcome, apply_gates, check_gates, doomed_gates, gated
from harness.progress import announce, working
from harness.report.contents import Report, build_report
from harness.report.holdout import figures_only
from harness.report.publish import publish
from harness.store.batches import Batch, batches_in
from harness.store.calls import CallLog
from harness.store.folder import CALL_LOG, InUse, RunFolder, Snapshot, open_existing, open_folder
from harness.store.shown import note_shown
from harness.sweep.batches import review_batches
from harness.sweep.check import DriftCheck, check_judges
from harness.sweep.cost_cap import accept_lost_log, refuse_lost_log
from harness.sweep.design import Design, design_runs
from harness.sweep.edited_labels import with_edited_labels
from harness.sweep.finals import count_final, warn_of_earlier_finals
from harness.sweep.identity import finish_run
from harness.sweep.leaks import find_leaks
from harness.sweep.scores import check_live_scores, check_recorded_scores
from harness.sweep.send import sweep
from harness.sweep.versions import record_versions
from harness.verdicts.table import read_verdicts


@dataclass(frozen=True)
class AuditOutcome:
    """What `harness run` or `harness report` produced."""

    folder: Path
    audits: tuple[Results, ...]
    """The results of each criterion."""
    gates: tuple[GateOutcome, ...]
    report: Report
    published: bool = True
    """False if a judge stopped before its first reply, so that the folder keeps the results of an earlier run."""

    @property
    def status(self) -> int:
        """The exit status: 3 if a judge has calls left to make, or else 1 if a gate failed."""
        if any(judge.stopped for results in self.audits for judge in results.manifest.judges):
            return UnfinishedError.status
        return 0 if all(gate.passed for gate in self.gates) else 1


def prepare(config: Config) -> list[Design]:
    """Read the corpus, draw the sample and check everything, for each criterion. Nothing is loaded, sent or written."""
    _check_gates(config)
    with working("Reading the corpus"):
        designs = design_runs(config)
    _check_gates(config, designs)
    for design in designs:
        for key, problem in config_problems(config.people, design.corpus).items():
            raise config.error(key, problem)
        check_recorded_scores(design)
    return [replace(design, leaks=find_leaks(design)) for design in designs]


def _check_gates(config: Config, designs: Sequence[Design] = ()) -> None:
    check_gates(config, "gates", metrics().values(), designs)
    check_gates(config, "compare_gates", COMPARED_METRICS, designs)


def check_call_log(config: Config) -> None:
    """Raise `InputError`, as a run would, if the call log lacks calls that the folder has made. Nothing is written."""
    with closing(CallLog(config.run_folder / CALL_LOG, read_only=True)) as log:
        refuse_lost_log(log)


def run_audit(
    config: Config, recheck: bool = False, wait: bool = False, buy_again: bool = False, reprice: Sequence[str] = ()
) -> AuditOutcome:
    """Send the missing calls, store the run, analyse it and write the report."""
    designs = prepare(config)
    for warning in dict.fromkeys(warning for design in designs for warning in doomed_gates(design)):
        announce(warning)
    with open_folder(config.run_folder) as folder:
        if buy_again:
            accept_lost_log(folder.calls)
        snapshots = sweep(designs, folder.calls, recheck, wait, reprice)
        check_live_scores(designs, snapshots, folder.calls)
        snapshots = with_edited_labels(snapshots, folder.path)
        if folder.would_lose_results(snapshots):
            return _conclude(folder, _note_items_used(designs, snapshots, folder))
        snapshots = _note_items_used(designs, record_versions(designs, snapshots, folder, config.final), folder)
        folder.save_all(snapshots, config.model_dump(mode="json"))
        del designs, snapshots  # The analyses load the corpus anew, and need the memory.
        outcome = _conclude(folder)
        if outcome.status != UnfinishedError.status:
            finish_run(folder.calls)
        return outcome


def _note_items_used(designs: Sequence[Design], snapshots: list[Snapshot], folder: RunFolder) -> list[Snapshot]:
    """Record which items an ordinary run shows, or which versions a final run scores on the held-out ones."""
    if designs[0].config.final:
        return [count_final(design, one, folder.calls) for design, one in zip(designs, snapshots, strict=True)]
    note_shown(folder, [design.corpus for design in designs])
    return [warn_of_earlier_finals(snapshot, folder.calls) for snapshot in snapshots]


def rebuild_audit(path: Path) -> AuditOutcome:
    """Analyse a stored run again and rewrite its report, without calling any judge."""
    with open_existing(path) as folder:
        return _conclude(folder)


def _conclude(folder: RunFolder, unsaved: Sequence[Snapshot] = ()) -> AuditOutcome:
    """Analyse the folder's snapshots, apply the gates and publish. `unsaved` snapshots are only summarised.

    A run ends by reading its own folder, so `harness report` cannot give other results than the run did.
    """
    analysed = (_analysed(snapshot, folder) for snapshot in unsaved or folder.load_all())
    results, to_gate, histories = zip(*analysed, strict=True)
    audits = with_histories(results, histories)
    gates = apply_gates(audits[0].manifest.settings.gates, to_gate)
    report = build_report(audits, gates) if unsaved else publish(audits, gates, folder.path)
    return AuditOutcome(folder.path, audits, gates, report, published=not unsaved)


def _analysed(snapshot: Snapshot, folder: RunFolder) -> tuple[Results, Gated, MeasuredHistory | None]:
    study, final = Study(snapshot, read_verdicts(snapshot, folder.calls)), snapshot.manifest.final
    results = analyse_study(study)
    history = None if final else measure_history(snapshot, study, folder.calls)
    study.rated.weights.forget()  # A study refers to itself, so Python would free them only after the report.
    return figures_only(results) if final else results, gated(results, snapshot), history


def check_audit(config: Config, trials: int) -> list[DriftCheck]:
    """Ask each live judge some of its stored trials again."""
    designs = prepare(config)
    with open_existing(config.run_folder) as folder:
        return check_judges(designs, folder.calls, trials)


def audit_batches(config: Config, cancel: bool) -> list[Batch]:
    """The run's batches with their current states. With `cancel`, those still at the provider are cancelled."""
    design = prepare(config)[0]
    if not config.run_folder.is_dir():
        return []
    check_call_log(config)
    try:
        with open_folder(config.run_folder) as folder:
            return review_batches(design, folder.calls, cancel)
    except InUse:
        if cancel:
            fix = "Stop it first, or it would submit what is cancelled again."
            raise InUse(f"{config.run_folder} is in use by a run. {fix}") from None
        with closing(CallLog(config.run_folder / CALL_LOG, read_only=True)) as log:
            return batches_in(log)
