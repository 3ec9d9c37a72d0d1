"""Send each judge the calls that the log lacks, and note what was run."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from harness import limits
from harness.config.judges import AnyJudgeConfig
from harness.errors import InputError, JudgeError
from harness.judges.batches import NO_BATCH_API, Outage
from harness.judges.ceiling import token_ceiling
from harness.judges.judge import Judge, RecordedVerdicts
from harness.judges.tokens import likely_tokens
from harness.messages import private, public
from harness.progress import announce, progress_bar
from harness.store.batches import awaited_keys, batches_in
from harness.store.calls import CallLog, digest
from harness.store.folder import Snapshot
from harness.store.manifest import FORMAT_VERSION, JudgeRecord, Manifest, Spent, library_versions
from harness.store.trials import TRIAL_COLUMNS, as_trials
from harness.sweep.batches import batch_manager_for, wait_for_batches
from harness.sweep.changed_prompts import changed_prompt_warnings
from harness.sweep.cost_cap import Budget, CostMeter, OverBudget, refuse_lost_log
from harness.sweep.costs import cost_of
from harness.sweep.design import Design
from harness.sweep.held_out_in_prompts import held_out_warnings
from harness.sweep.identity import duplicate_judge_warnings, identities, remember_replicas, start_run
from harness.sweep.schedule import Schedule, shortfalls
from harness.sweep.served_model import ModelGuard
from harness.sweep.unrated import unrated_verdicts, with_unrated_items
from harness.trials.condition import Condition
from harness.trials.exchange import Call, Reply


@dataclass(frozen=True)
class _JudgeResult:
    record: JudgeRecord
    trials: pd.DataFrame
    warnings: tuple[str, ...] = ()


class _TrialTables:
    """Each live judge's trials, with their calls' keys. Making one renders every prompt, so it is done once."""

    def __init__(self) -> None:
        self._made: dict[object, pd.DataFrame] = {}

    def of(self, schedule: Schedule) -> pd.DataFrame:
        name = (schedule.design.config.criterion_name, schedule.judge, *schedule.support().values())
        if name not in self._made:
            ids = schedule.design.corpus.items["item"].tolist()
            rows = ((ids[one.item], *one[1:-1], one.call.key, likely_tokens(one.call.request)) for one in schedule)
            columns = ["item", "condition", "order", "repeat", "clipped", "altered", "key", "tokens"]
            self._made[name] = pd.DataFrame(rows, columns=columns)
        return self._made[name]


def sweep(
    designs: Sequence[Design], log: CallLog, recheck: bool = False, wait: bool = False, reprice: Collection[str] = ()
) -> list[Snapshot]:
    """Send every criterion's missing calls, under one cost cap, and return a snapshot for each.

    With `wait`, it starts again whenever a batch has ended. With `recheck`, the capability checks run even if no call
    is missing. The earlier calls of the judges named in `reprice` are valued anew, at the price in the config.
    """
    refuse_lost_log(log)
    for name, identity in identities(designs[0].judges, log).items():
        if isinstance(judge := designs[0].judges[name], Judge):
            # This stops the whole run, or the report would give the old code's figures as the new code's.
            ModelGuard(judge, identity, log).check_code()
    start_run(designs[0].judges, log)
    names = identities(designs[0].judges, log)
    prices = designs[0].prices(names)
    for name in reprice:
        if names.get(name) not in prices:
            raise InputError(f"--reprice: the config has no judge '{name}' with a `price`.")
    Budget(None, log, prices).remember_prices(names, reprice)
    tables = _TrialTables()
    for design in designs:
        _announce_calls_made_again(design, log, tables)
    snapshots = [_sweep_criterion(design, log, recheck, tables) for design in designs]
    while wait and (waiting := {judge.name for one in snapshots for judge in one.manifest.judges if judge.waiting}):
        wait_for_batches(designs[0], log, sorted(waiting))
        snapshots = [
            _with_received_added(one, _sweep_criterion(design, log, False, tables))
            for design, one in zip(designs, snapshots, strict=True)
        ]
    spent = snapshots[-1].manifest.spent
    # A judge's capability checks serve all the criteria, so only the last snapshot counts them.
    return [*(_without_preflight_counts(one, spent) for one in snapshots[:-1]), snapshots[-1]]


def _without_preflight_counts(snapshot: Snapshot, spent: Spent | None) -> Snapshot:
    judges = tuple(replace(judge, preflight=(0, 0, 0)) for judge in snapshot.manifest.judges)
    return replace(snapshot, manifest=replace(snapshot.manifest, judges=judges, spent=spent))


def _with_received_added(earlier: Snapshot, snapshot: Snapshot) -> Snapshot:
    """The snapshot, with the replies of an earlier pass of this run added to each judge's `received`."""
    pairs = zip(earlier.manifest.judges, snapshot.manifest.judges, strict=True)
    judges = tuple(replace(now, received=then.received + now.received) for then, now in pairs)
    return replace(snapshot, manifest=replace(snapshot.manifest, judges=judges))


def _announce_calls_made_again(design: Design, log: CallLog, tables: _TrialTables) -> None:
    for name, identity in identities(design.judges, log).items():
        judge = design.judges[name]
        if isinstance(judge, Judge) and (had := log.keys(identity) | awaited_keys(log, identity)):
            own = design.for_judge(name)
            trials = tables.of(Schedule(own, identity, log.capabilities(identity) or judge.declared()))
            for reason in changed_prompt_warnings(own, name, trials, had):
                announce(reason)


def _sweep_criterion(design: Design, log: CallLog, recheck: bool, tables: _TrialTables) -> Snapshot:
    """Run one criterion's judges one after another, so that only one local model is in memory at a time."""
    results = []
    names = identities(design.judges, log)
    budget = Budget(design.config.max_cost, log, design.prices(names))
    for settings in design.config.judges:
        judge, record = design.judges[settings.name], _record(settings)
        record = replace(record, leaked=design.leaks.get(settings.name, {}))
        if isinstance(judge, RecordedVerdicts):
            results.append(_recorded_result(judge, record, design))
        else:
            with closing(judge):
                results.append(_JudgeSweep(judge, design, names[settings.name], budget, tables).run(record, recheck))
            last = results[-1].record
            if last.stopped and not last.waiting and settings is not design.config.judges[-1]:
                announce(f"{settings.name} stopped, and the other judges go on. {last.stopped}")
    parts = [as_trials(outcome.trials.assign(judge=outcome.record.name)) for outcome in results]
    noticed = (text for one in results for text in one.warnings)
    manifest = Manifest(
        FORMAT_VERSION,
        datetime.now(UTC).isoformat(timespec="seconds"),
        design.config.model_dump(mode="json"),
        design.corpus.metadata,
        tuple(outcome.record for outcome in results),
        (
            *(design.prompter.warnings if design.prompter else ()),
            *design.column_warnings,
            *held_out_warnings(design),
            *duplicate_judge_warnings(names),
            *_orphaned_batch_warnings(names, log),
            *noticed,
        ),
        versions=library_versions(),
        spent=budget.spent if budget.prices else None,
        criterion=design.config.criterion_name,
        final=design.config.final,
    )
    trials = pd.concat(parts, ignore_index=True) if parts else as_trials(pd.DataFrame(columns=list(TRIAL_COLUMNS)))
    snapshot = Snapshot(manifest, design.corpus, design.sample, trials)
    unrated = unrated_verdicts(design)
    return with_unrated_items(snapshot, as_trials(unrated)) if len(unrated) else snapshot


def _orphaned_batch_warnings(names: Mapping[str, str], log: CallLog) -> Iterator[str]:
    """A warning for each judge that has left the config, or changed its settings, while a batch of its is out."""
    for name in {batch.name for batch in batches_in(log) if batch.out and batch.judge not in names.values()}:
        yield (
            public(
                f"A batch is still out, and will be billed, for {name} with settings that the config no longer has. "
                "`harness batches` lists it."
            )
        )


def _record(settings: AnyJudgeConfig) -> JudgeRecord:
    family = [settings.family] if isinstance(settings.family, str) else settings.family or []
    return JudgeRecord(settings.name, settings.backend, (), family=tuple(family))


def _recorded_result(judge: RecordedVerdicts, record: JudgeRecord, design: Design) -> _JudgeResult:
    rows = design.recorded_rows(judge)
    listed = [condition.name for condition in design.conditions]
    found = set(judge.rows["condition"].unique())
    names = [name for name in listed if name in found] + sorted(found - set(listed))
    conditions = tuple(Condition(name, judge.parser) for name in names)
    return _JudgeResult(replace(record, conditions=conditions, accounts=judge.accounts, members=judge.members), rows)


class _JudgeSweep:
    """One live judge's part of a sweep."""

    def __init__(self, judge: Judge, design: Design, identity: str, budget: Budget, tables: _TrialTables) -> None:
        self._judge, self._name, self._identity, self._log = judge, judge.settings.name, identity, budget.log
        self._meter = CostMeter(budget, judge, identity)
        self._batch_manager = batch_manager_for(design, self._name, budget)
        self._budget = budget
        self._capabilities = self._log.capabilities(identity)
        self._guard = ModelGuard(judge, identity, self._log)
        if judge.settings.allow_model_change:
            self._log.release_held(identity)
        self._schedule = Schedule(design.for_judge(self._name), identity, self._capabilities or judge.declared())
        self._tables = tables
        self._trials = tables.of(self._schedule)
        self._stored = self._log.keys(identity)
        judge.has_answered, judge.failed_before = bool(self._stored), self._log.failed_keys(identity)

    def run(self, record: JudgeRecord, recheck: bool) -> _JudgeResult:
        """Get the missing replies, and complete the judge's record. A `JudgeError` is recorded, and not raised."""
        had = len(self._stored)
        manager = self._batch_manager
        error = None
        try:
            if recheck or self._missing(set()) or (manager and manager.out):
                with self._budget.buying():
                    self._get_replies(recheck)
            else:
                remember_replicas(self._judge, self._identity, self._log)
        except JudgeError as raised:
            error = raised
        if manager:
            manager.delete_results()
        stopped, waiting = str(error or ""), False
        if manager and self._missing(set()):
            # What is out is counted at its worst case, so there may well be room once it is in.
            error = None if isinstance(error, OverBudget) and manager.out else error
            waiting = not error or (isinstance(error, Outage) and bool(manager.out))
            sentences = [str(error or "")]
            if manager.out or not error:
                sentences.append(manager.status_text())
            if not error:
                sentences.append(f"Run again to {'collect' if manager.out else 'resume'}, or add --wait.")
            stopped = " ".join(filter(None, sentences))
        elif manager and not recheck:
            # Only a batch that these results do not need can have failed.
            stopped = ""
        stopped = private(stopped, instead=_shared_reason(error, waiting))
        record = replace(record, stopped=stopped, waiting=waiting, received=max(len(self._stored) - had, 0))
        warnings = tuple(public(f"{self._name}: ") + text for text in self._judge.warnings)
        return _JudgeResult(self._completed(record), self._trials, warnings)

    def _get_replies(self, recheck: bool) -> None:
        """Collect the batches that have ended, check the backend's capabilities, and send what is still missing."""
        judge, manager, log = self._judge, self._batch_manager, self._log
        if manager and manager.out:
            try:
                manager.collect()
            finally:
                self._stored = log.keys(self._identity)
        awaited = awaited_keys(log, self._identity)
        batching = manager if judge.batched else None
        if recheck or (self._missing(awaited) and (not batching or batching.can_submit())):
            self._preflight(recheck)
        remember_replicas(judge, self._identity, log)
        if recheck:
            keys = self._trials["key"].tolist()
            self._mark_truncated([reply.prompt_tokens if reply else None for reply in log.replies(keys)])
            # These depend on the server's context size, which is not in a call's hash and may have been raised.
            replies = zip(keys, log.replies(keys), strict=True)
            unread = {key for key, reply in replies if reply and reply.ending in ("too_long", "truncated")}
            log.forget(unread)
            self._stored -= unread
        if not (missing := self._missing(awaited)) or (batching and not batching.can_submit()):
            return
        for shortfall in shortfalls(self._schedule.support()):
            announce(f"{self._name}: {shortfall}")
        if batching:
            batching.submit(self._missing_calls)
            return
        criterion = self._schedule.design.config.criterion_name
        with progress_bar(f"{self._name}, {criterion}" if criterion else self._name, missing, "calls") as advance:

            def deliver(call: Call, reply: Reply) -> None:
                if len(reply.text or "") > limits.REPLY_BYTES:
                    raise JudgeError(f"A reply is past the limit of {limits.REPLY_BYTES // 1024**2} MB. Shorten it.")
                try:
                    self._guard.check_reply(reply)
                except JudgeError:
                    log.hold(call.key, self._identity, reply)
                    raise
                log.save(call.key, self._identity, reply)
                self._stored.add(call.key)
                advance()

            self._meter.answer(self._missing_calls(), deliver)

    def _missing_calls(self) -> Iterator[Call]:
        awaited = awaited_keys(self._log, self._identity)
        calls = (trial.call for trial in self._schedule)
        return (call for call in calls if call.key not in self._stored and call.key not in awaited)

    def _missing(self, awaited: set[str]) -> int:
        """How many calls are neither stored nor among the `awaited` keys."""
        return sum(key not in self._stored and key not in awaited for key in self._trials["key"].tolist())

    def _preflight(self, recheck: bool) -> None:
        """Run the capability checks, and rebuild the schedule by what they found."""
        api = self._judge.batch_api if self._judge.batched else None
        if api and api.ready and not recheck:
            return
        if api and not api.exists():
            raise self._schedule.design.config.error(f"judges ({self._name})", NO_BATCH_API)
        if not self._judge.takes:
            announce(f"Finding out what {self._name} can do…")
        self._capabilities = self._guard.check_preflight(self._judge.preflight(self._schedule.examples()))
        self._log.save_capabilities(self._identity, self._capabilities)
        self._schedule = replace(self._schedule, capabilities=self._capabilities)
        self._trials = self._tables.of(self._schedule)
        if api:
            api.ready = True

    def _completed(self, record: JudgeRecord) -> JudgeRecord:
        """The record, with the conditions, models and costs of the stored replies."""
        settings, keys = self._judge.settings, self._trials["key"].tolist()
        models, costs, counts = set(), defaultdict[str, float](float), []
        trials = zip(self._trials["condition"].tolist(), self._trials["tokens"].tolist(), strict=True)
        for (condition, likely), reply in zip(trials, self._log.replies(keys), strict=True):
            counts.append(reply.prompt_tokens if reply else None)
            if reply:
                models.add(reply.model)
                if settings.price:
                    costs[condition] += cost_of(reply, likely, settings.price)
        self._mark_truncated(counts)
        return replace(
            record,
            conditions=self._schedule.design.conditions,
            support={name: found for name, found in self._schedule.support().items() if found.status != "run"},
            model=settings.model,
            served_models=tuple(sorted(models - {""})),
            temperature=settings.temperature,
            price=settings.price,
            capabilities=self._capabilities,
            preflight=self._meter.preflight,
            prompts_hash=digest(keys),
            costs=dict(costs),
        )

    def _mark_truncated(self, prompt_tokens: Sequence[int | None]) -> None:
        """Make the replies unusable whose prompts the server cut, given its count for each trial."""
        counts = np.array(prompt_tokens, dtype=float)
        # A count above the prompt's bytes is a placeholder, which some gateways give for every call.
        counts[counts > 4 * self._trials["tokens"].to_numpy()] = np.nan
        if most := token_ceiling(self._trials.assign(length=self._trials["tokens"], prompt_tokens=counts)):
            keys = self._trials["key"][counts == most].tolist()
            for key, reply in zip(keys, self._log.replies(keys), strict=True):
                if reply and reply.ending != "truncated":
                    self._log.save(key, self._identity, replace(reply, ending="truncated"))


def _shared_reason(error: JudgeError | None, waiting: bool) -> str:
    """Why a judge stopped, for a shared report. A server's own error may quote the prompt."""
    if isinstance(error, OverBudget):
        return str(error)
    if waiting:
        return "It is waiting for a batch. Run again to collect it, or add --wait."
    return "It met an error, which `harness report` prints."
