"""What a run would send and what that would cost, worked out without sending or writing anything."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, field

import pandas as pd

from harness.judges.judge import Judge, RecordedVerdicts
from harness.judges.support import Support
from harness.judges.tokens import likely_tokens
from harness.store.batches import awaited_keys
from harness.store.calls import CallLog
from harness.store.folder import CALL_LOG
from harness.store.manifest import Spent
from harness.store.trials import as_trials
from harness.sweep.changed_prompts import changed_prompt_warnings
from harness.sweep.cost_cap import Budget
from harness.sweep.design import Design
from harness.sweep.identity import duplicate_judge_warnings, identities
from harness.sweep.schedule import Schedule
from harness.trials.exchange import Request
from harness.trials.formats import INSTRUCTIONS
from harness.trials.parsing import ReplyParser
from harness.verdicts.table import read_replies

_BARE_CODE_TOKENS = 2
_JSON_VERDICT_TOKENS = 9
_REPLIES_LOOKED_AT = 500
LONG_TEXT = 6000
"""The length in characters above which a text is long. The dry run shows what such items cost."""


@dataclass
class ConditionEstimate:
    """The calls and tokens of one judge under one condition."""

    support: Support
    calls: int = 0
    stored: int = 0
    out: int = 0
    """Calls that are out in batches."""
    shared: int = 0
    """Calls that are still to make, but are counted under an earlier criterion, which uses the same reply."""
    prompt_tokens: float = 0
    """The estimated tokens of the calls that are still to make. So is `reply_tokens`."""
    reply_tokens: float = 0
    long_tokens: float = 0
    """The part of `prompt_tokens` that is for long items."""
    seen: list[tuple[str, int]] = field(default_factory=list)
    """Some stored calls, each with the prompt tokens that we would have guessed."""

    @property
    def missing(self) -> int:
        return self.calls - self.stored - self.out - self.shared


@dataclass(frozen=True)
class JudgeEstimate:
    """What a run would send to one live judge."""

    conditions: dict[str, ConditionEstimate]
    preflight_done: bool
    """Whether an earlier run has found out what the backend can do."""
    replies: pd.DataFrame
    """Its stored replies, parsed."""
    again: tuple[str, ...]
    """Warnings about calls that would be paid for a second time."""
    long_items: int
    """The items that have calls to make, and a text of more than `LONG_TEXT` characters that is shown whole."""


@dataclass(frozen=True)
class RunEstimate:
    """What a run would send for one criterion, and what the folder has spent so far."""

    judges: dict[str, JudgeEstimate]
    """The live judges, by name."""
    spent: Spent
    warnings: tuple[str, ...]


def estimate(design: Design, planned: set[tuple[str, str]] | None = None) -> RunEstimate:
    """Count one criterion's calls and tokens.

    `planned` holds the judge and key of each call counted for an earlier criterion. This one's are added to it.
    """
    file = design.config.run_folder / CALL_LOG
    with ExitStack() as stack:
        log = stack.enter_context(closing(CallLog(file, read_only=True))) if file.is_file() else None
        names = identities(design.judges, log, next_run=True)
        live = ((name, judge) for name, judge in design.judges.items() if isinstance(judge, Judge))
        judges = {name: _of_judge(design.for_judge(name), judge, names[name], log, planned) for name, judge in live}
        spent = Budget(None, log, design.prices(names)).spent if log else Spent(0, 0)
        return RunEstimate(
            judges, spent, (*duplicate_judge_warnings(names), *(text for one in judges.values() for text in one.again))
        )


def _of_judge(
    design: Design, judge: Judge, identity: str, log: CallLog | None, planned: set[tuple[str, str]] | None
) -> JudgeEstimate:
    known, stored = (log.capabilities(identity), log.keys(identity)) if log else (None, set())
    awaited = awaited_keys(log, identity) if log else set()
    schedule = Schedule(design, identity, known or judge.declared())
    conditions = {name: ConditionEstimate(support) for name, support in schedule.support().items()}
    ids, rows = design.corpus.items["item"].tolist(), []
    long_items = set[int]()
    for trial in schedule:
        rows.append((trial.condition, ids[trial.item], trial.order, trial.repeat, trial.call.key))
        found, request = conditions[trial.condition], trial.call.request
        found.calls += 1
        if trial.call.key in awaited:
            found.out += 1
            continue
        if trial.call.key not in stored:
            if planned is not None:
                if (call := (judge.settings.name, trial.call.key)) in planned:
                    found.shared += 1
                    continue
                planned.add(call)
            tokens = likely_tokens(request)
            found.prompt_tokens += tokens
            if design.prompter and not trial.clipped and design.prompter.longest_text(trial.item) > LONG_TEXT:
                found.long_tokens += tokens
                long_items.add(trial.item)
            found.reply_tokens += _likely_reply(request)
            continue
        found.stored += 1
        if len(found.seen) < _REPLIES_LOOKED_AT:
            found.seen.append((trial.call.key, likely_tokens(request)))
    if log:
        for found in conditions.values():
            _calibrate(found, log)
    name, trials = judge.settings.name, pd.DataFrame(rows, columns=["condition", "item", "order", "repeat", "key"])
    answered = trials.loc[[key in stored for key in trials["key"].tolist()]]
    replies = _parse(design, name, answered, {one.name: one.reading for one in design.conditions}, log)
    again = tuple(changed_prompt_warnings(design, name, trials, stored | awaited))
    return JudgeEstimate(conditions, known is not None, replies, again, len(long_items))


def recorded_replies(design: Design, name: str, judge: RecordedVerdicts) -> pd.DataFrame:
    """The parsed replies of a judge that makes no calls."""
    rows = design.recorded_rows(judge)
    return _parse(design, name, rows, dict.fromkeys(rows["condition"].unique(), judge.parser), None)


def _parse(
    design: Design, name: str, trials: pd.DataFrame, parsers: dict[str, ReplyParser], log: CallLog | None
) -> pd.DataFrame:
    whole = as_trials(trials.assign(judge=name)).reset_index(drop=True)
    return read_replies(whole, {(name, one): parser for one, parser in parsers.items()}, log, design.corpus.scale)


def _likely_reply(request: Request) -> float:
    if request.readout == "logits":
        return 1
    if request.max_tokens > INSTRUCTIONS["json"]:
        return request.max_tokens / 3
    return _JSON_VERDICT_TOKENS if request.max_tokens == INSTRUCTIONS["json"] else _BARE_CODE_TOKENS


def _calibrate(found: ConditionEstimate, log: CallLog) -> None:
    """Correct the estimate by the stored replies, which show how the tokenizer counts and how long replies are."""
    replies = log.replies(key for key, _ in found.seen)
    counted = [
        (guess, reply.prompt_tokens, reply.reply_tokens or 0)
        for (_, guess), reply in zip(found.seen, replies, strict=True)
        if reply and reply.prompt_tokens
    ]
    if counted:
        guessed, prompt, written = map(sum, zip(*counted, strict=True))
        found.prompt_tokens *= prompt / guessed
        found.long_tokens *= prompt / guessed
        found.reply_tokens = found.missing * written / len(counted)
