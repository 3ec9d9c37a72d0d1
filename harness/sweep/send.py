"""Send each judge the calls that the log lacks, and note what was run."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import pandas as pd

from harness.config.judges import AnyJudgeConfig
from harness.errors import JudgeError
from harness.judges.judge import Given, Judge
from harness.progress import announce, progress_bar
from harness.store.calls import CallLog, digest
from harness.store.folder import Snapshot
from harness.store.manifest import FORMAT_VERSION, JudgeRecord, Manifest, library_versions
from harness.sweep.design import Design
from harness.sweep.identity import identities, remember_replicas
from harness.sweep.money import Budget, Tab
from harness.sweep.schedule import Schedule, shortfalls
from harness.trials.conditions import Condition
from harness.trials.exchange import Call, Reply

_COLUMNS = {
    "judge": "str",
    "condition": "str",
    "item": "str",
    "order": "str",
    "repeat": "int16",
    "clipped": "bool",
    "altered": "str",
    "key": "str",
    "code": "Int16",
    "reply": "str",
}
_UNLESS_GIVEN: dict[str, bool | str | None] = {"clipped": False, "altered": "", "key": "", "code": None, "reply": ""}


@dataclass(frozen=True)
class _Outcome:
    record: JudgeRecord
    trials: pd.DataFrame
    warnings: tuple[str, ...] = ()


def sweep(design: Design, log: CallLog, recheck: bool = False) -> Snapshot:
    """Judges take turns, so that only one local model is in memory at a time."""
    outcomes, names = [], identities(design.judges, log)
    budget = Budget(design.config.max_cost, log, design.prices(names))
    for settings in design.config.judges:
        judge, record = design.judges[settings.name], _record(settings)
        if isinstance(judge, Given):
            outcomes.append(_given(judge, record, design))
        else:
            with closing(judge):
                outcomes.append(_live(judge, record, design, names[settings.name], log, budget, recheck))
            if (stopped := outcomes[-1].record.stopped) and settings is not design.config.judges[-1]:
                announce(f"{settings.name} stopped, and the other judges go on. {stopped}")
    tables = [_complete(outcome.trials.assign(judge=outcome.record.name)) for outcome in outcomes]
    manifest = Manifest(
        FORMAT_VERSION,
        datetime.now(UTC).isoformat(timespec="seconds"),
        design.config.model_dump(mode="json"),
        design.corpus.about,
        tuple(outcome.record for outcome in outcomes),
        (*(design.prompter.warnings if design.prompter else ()), *(text for one in outcomes for text in one.warnings)),
        versions=library_versions(),
    )
    trials = pd.concat(tables, ignore_index=True) if tables else _complete(pd.DataFrame(columns=list(_COLUMNS)))
    return Snapshot(manifest, design.corpus, design.sample, trials)


def _record(settings: AnyJudgeConfig) -> JudgeRecord:
    family = [settings.family] if isinstance(settings.family, str) else settings.family or []
    return JudgeRecord(settings.name, settings.backend, (), family=tuple(family))


def _complete(trials: pd.DataFrame) -> pd.DataFrame:
    absent = {name: value for name, value in _UNLESS_GIVEN.items() if name not in trials}
    return trials.assign(**absent)[list(_COLUMNS)].astype(_COLUMNS).fillna({"reply": ""})


def _given(judge: Given, record: JudgeRecord, design: Design) -> _Outcome:
    rows = judge.rows[design.sample.drawn[design.corpus.positions(judge.rows["item"])]]
    listed = [condition.name for condition in design.conditions]
    found = set(judge.rows["condition"].unique())
    names = [name for name in listed if name in found] + sorted(found - set(listed))
    conditions = tuple(Condition(name, judge.reading) for name in names)
    return _Outcome(replace(record, conditions=conditions, accounts=judge.accounts, members=judge.members), rows)


def _live(
    judge: Judge, record: JudgeRecord, design: Design, identity: str, log: CallLog, budget: Budget, recheck: bool
) -> _Outcome:
    known, tab = log.capabilities(identity), Tab(budget, judge, identity, log)
    schedule = Schedule(design, identity, known or judge.declared())
    trials, stored, stopped = _tabulate(schedule), log.keys(identity), ""
    judge.meter = tab.meter
    try:
        if recheck or not stored.issuperset(trials["key"].tolist()):
            announce(f"Finding out what {record.name} can do…")
            known = judge.preflight(schedule.examples())
            log.save_capabilities(identity, known)
            before, schedule = schedule, replace(schedule, capabilities=known)
            trials = trials if schedule.support() == before.support() else _tabulate(schedule)
        remember_replicas(judge, identity, log)
        if recheck:
            tab.discard(unread := _unread_prompts(trials["key"].tolist(), log))
            stored -= unread.keys()
        if missing := sum(key not in stored for key in trials["key"].tolist()):
            for shortfall in shortfalls(schedule.support()):
                announce(f"{record.name}: {shortfall}")
            _send(tab, schedule, log, stored, progress_bar(record.name, missing, "calls"))
    except JudgeError as error:
        stopped = str(error)
    keys = trials["key"].tolist()
    record = replace(
        record,
        conditions=design.conditions,
        support={name: found for name, found in schedule.support().items() if found.status != "run"},
        model=judge.settings.model,
        served_models=tuple(sorted({reply.model for reply in log.replies(keys) if reply and reply.model})),
        temperature=judge.settings.temperature,
        price=judge.settings.price,
        capabilities=known,
        preflight=tab.preflight,
        prompts_hash=digest(keys),
        stopped=stopped,
    )
    return _Outcome(record, trials, tuple(f"{record.name}: {text}" for text in judge.warnings))


def _tabulate(schedule: Schedule) -> pd.DataFrame:
    ids = schedule.design.corpus.items["item"].tolist()
    rows = ((ids[trial.item], *trial[1:-1], trial.call.key) for trial in schedule)
    return pd.DataFrame(rows, columns=["item", "condition", "order", "repeat", "clipped", "altered", "key"])


def _unread_prompts(keys: list[str], log: CallLog) -> dict[str, Reply]:
    """These depend on the server's context size, which is not in a call's hash and may have been raised."""
    replies = zip(keys, log.replies(keys), strict=True)
    return {key: reply for key, reply in replies if reply and reply.ending in ("too_long", "truncated")}


def _send(
    tab: Tab, schedule: Schedule, log: CallLog, stored: set[str], bar: AbstractContextManager[Callable[[], None]]
) -> None:
    with bar as advance:

        def deliver(call: Call, reply: Reply) -> None:
            log.save(call.key, schedule.judge, reply)
            advance()

        tab.answer((trial.call for trial in schedule if trial.call.key not in stored), deliver)
