"""Decides which version of each judge a run used, and records it."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain

import pandas as pd

from harness.corpus.groups import groups_in
from harness.errors import InputError
from harness.judges.judge import Judge
from harness.store.calls import CallLog, call_key, digest
from harness.store.folder import RunFolder, Snapshot, criterion_folder, read_manifest
from harness.store.manifest import JudgeRecord
from harness.store.versions import CONTENT, Version, item_contents, record_version, versions_of
from harness.sweep.design import Design
from harness.sweep.fixed_text import fixed_text
from harness.sweep.held_out_in_prompts import held_out_in
from harness.sweep.identity import identities
from harness.trials.condition import Condition
from harness.trials.exchange import Reply
from harness.trials.parsing import Verdict

_TRIAL = ["item", CONTENT, "condition", "order", "repeat"]


def record_versions(
    designs: Sequence[Design], snapshots: Sequence[Snapshot], folder: RunFolder, held_out: bool = False
) -> list[Snapshot]:
    """Record the version of each judge that finished, and return the snapshots with the versions' numbers.

    Call it before the snapshots are saved. With `held_out`, their items are the held-out ones, and no trial is kept.
    """
    numbered = []
    for design, snapshot in zip(designs, snapshots, strict=True):
        _record_stored_run(design, folder)
        judges = []
        for record in snapshot.manifest.judges:
            number = _record(design, snapshot, record, folder.calls, held_out)
            hidden = _hidden_prompts(design, record.name, folder.calls)
            judges.append(replace(record, version=number, hidden_prompts=hidden))
        numbered.append(replace(snapshot, manifest=replace(snapshot.manifest, judges=tuple(judges))))
    return numbered


def _hidden_prompts(design: Design, judge: str, calls: CallLog) -> tuple[int, ...]:
    versions = versions_of(calls, design.config.criterion_name, judge) if design.held_out else []
    return tuple(version.number for version in versions if held_out_in(design, version.prompt))


def _leaked(design: Design, version: Version) -> frozenset[str]:
    """The ids of the rated items whose text today's prompt contains, under this version's condition or else any."""
    leaks = design.leaks.get(version.judge, {})
    name = version.record.conditions[0].name
    if any(condition.name == name for condition in design.conditions):
        return frozenset(leaks.get(name, ()))
    return frozenset(leaks.get(name) or chain.from_iterable(leaks.values()))


def _has_versions(record: JudgeRecord) -> bool:
    """Whether to record a judge's version: not for a panel or a baseline, and not until it has finished."""
    return not (record.stopped or record.members or record.backend == "baseline")


def _record(design: Design, snapshot: Snapshot, record: JudgeRecord, calls: CallLog, held_out: bool) -> int:
    """Record one judge's version, and return its number, or 0 if it has none."""
    seen = as_version(snapshot, record) if _has_versions(record) else None
    if seen is None:
        return 0
    condition = seen.record.conditions[0]
    prompt = fixed_text(design, record.name, condition)
    identity = _identity(design, record.name, condition, prompt, calls)
    seen = replace(seen, identity=identity, prompt=prompt, leaked=_leaked(design, seen))
    if held_out:
        seen = replace(seen, trials=seen.trials.iloc[:0], leaked=frozenset())
    known = versions_of(calls, seen.criterion, seen.judge)
    if same := _same_version(seen, known, calls) or _with_periods_replaced(seen, known, snapshot, calls):
        kept = same.trials[~same.trials["item"].isin(seen.trials["item"])]
        leaked = seen.leaked | (same.leaked - set(seen.trials["item"]))
        trials = pd.concat([seen.trials, kept], ignore_index=True)
        seen = replace(seen, number=same.number, created=same.created, finals=same.finals, trials=trials, leaked=leaked)
    else:
        seen = replace(seen, number=len(known) + 1)
    record_version(calls, seen)
    return seen.number


def as_version(snapshot: Snapshot, record: JudgeRecord) -> Version | None:
    """What a snapshot tells of a judge's version, as if it were the first. None if the judge has no trials."""
    manifest, trials = snapshot.manifest, snapshot.trials[snapshot.trials["judge"] == record.name]
    condition = record.primary_condition(set(trials["condition"].unique()), manifest.settings.primary.condition)
    if condition is None:
        return None
    trials = trials[trials["condition"] == condition.name].reset_index(drop=True)
    trials[CONTENT] = trials["item"].map(item_contents(snapshot.corpus))
    kept = JudgeRecord(record.name, record.backend, (condition,), model=record.model, temperature=record.temperature)
    return Version(manifest.criterion, record.name, 1, "", manifest.created, manifest.created, "", kept, trials)


def _identity(design: Design, name: str, condition: Condition, prompt: str, calls: CallLog) -> str:
    """A digest of all that a judge is sent, apart from the items. It is "" if we cannot know that this is all."""
    judge = design.judges[name]
    if not isinstance(judge, Judge) or judge.source is not None:
        return ""
    settings = identities(design.judges, calls)[name]
    if judge.takes:
        return settings
    assert design.prompter
    request = design.prompter.prompt(int(design.sample.in_turn()[0]), condition, "ab").request
    sent = call_key(settings, replace(request, messages=()))
    return digest([sent, prompt, condition.placement, design.config.conditions.clip])


def _same_version(seen: Version, known: Sequence[Version], calls: CallLog) -> Version | None:
    """The known version that this run repeats, if any.

    Where one of the two has no identity, they are the same if they agree on all the trials that they share. A judge
    that shares no trial with its latest version has shown no change, nor has a recorded one with the same verdicts.
    """
    if seen.identity and (same := [one for one in known if one.identity == seen.identity]):
        return same[-1]
    for one in reversed(known):
        if one.identity and seen.identity:
            continue
        both = seen.trials.merge(one.trials, on=_TRIAL, suffixes=("", "_then"))
        if both.empty:
            same_calls, same_replies = False, one is known[-1] and not one.identity
        else:
            same_calls = both["key"].equals(both["key_then"]) and bool((both["key"] != "").all())
            same_replies = replies_of(both, "", calls) == replies_of(both, "_then", calls)
            if not same_replies and seen.record.backend == one.record.backend == "recorded":
                same_replies = _recorded_verdicts(seen, both, "") == _recorded_verdicts(one, both, "_then")
        if same_calls or (same_replies and not seen.identity):
            return one
    return None


def _with_periods_replaced(
    seen: Version, known: Sequence[Version], snapshot: Snapshot, calls: CallLog
) -> Version | None:
    """The latest version, if only replies tell versions apart and these differ in at most half of the periods.

    A new version answers anew in all the periods. A change in a few is a replaced file, which is for the alarms.
    """
    if not known or seen.identity or known[-1].identity:
        return None
    manifest, corpus = snapshot.manifest, snapshot.corpus
    groups = groups_in(corpus, manifest.settings.group_column, (manifest.config.get("corpus") or {}).get("dates"))
    both = seen.trials.merge(known[-1].trials, on=_TRIAL, suffixes=("", "_then"))
    if groups is None or not groups.periods or both.empty:
        return None
    period = both["item"].map(pd.Series(groups.of_item, index=corpus.items["item"]))
    now, then = replies_of(both, "", calls), replies_of(both, "_then", calls)
    if seen.record.backend == known[-1].record.backend == "recorded":
        now, then = _recorded_verdicts(seen, both, ""), _recorded_verdicts(known[-1], both, "_then")
    differs = [one != other for one, other in zip(now, then, strict=True)]
    return known[-1] if 2 * period[differs].nunique() <= period.nunique() else None


def _recorded_verdicts(version: Version, trials: pd.DataFrame, suffix: str) -> list[tuple[object, ...]]:
    """Each trial's code and score, whatever else its reply says."""
    parser = version.record.conditions[0].reading
    pairs = list(zip(trials[f"code{suffix}"].fillna(-1).tolist(), trials[f"reply{suffix}"].tolist(), strict=True))
    found = {(code, text): Verdict(code) if code >= 0 else parser.parse(Reply(text)) for code, text in set(pairs)}
    return [(found[pair].code, found[pair].score) for pair in pairs]


def replies_of(trials: pd.DataFrame, suffix: str, calls: CallLog) -> Collection[tuple[object, ...]]:
    """For each trial, its stored reply (or None), and its recorded code and reply."""
    keys, codes, texts = (trials[f"{name}{suffix}"] for name in ("key", "code", "reply"))
    stored = (reply.text if reply else None for reply in calls.replies(keys.tolist()))
    return list(zip(stored, codes.fillna(-1).tolist(), texts.tolist(), strict=True))


def _record_stored_run(design: Design, folder: RunFolder) -> None:
    """Record the folder's last run as each judge's first version, if it was made before versions were kept.

    Its prompt was not stored, so it is taken to have contained the items that today's prompt does.
    """
    criterion = design.config.criterion_name
    try:
        records = [
            record
            for record in read_manifest(criterion_folder(folder.path, criterion)).judges
            if record.name in design.judges and _has_versions(record)
            if not record.version and not folder.calls.versions(criterion, record.name)
        ]
        if not records:
            return
        stored = folder.load(criterion)
    except InputError:
        return
    for record in records:
        if first := as_version(stored, record):
            record_version(folder.calls, replace(first, leaked=_leaked(design, first)))
