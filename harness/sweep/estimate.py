"""What a run would send and what that would cost, worked out without sending or writing anything."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from harness.judges.judge import Judge
from harness.judges.support import Support
from harness.judges.tokens import likely_tokens
from harness.store.batches import awaited_keys
from harness.store.calls import CallLog
from harness.store.manifest import Spent
from harness.sweep.design import Design
from harness.sweep.identity import identities, twins
from harness.sweep.money import Budget
from harness.sweep.schedule import Schedule
from harness.trials.exchange import Request

_BARE_CODE, _SMALL_OBJECT, _SHORT_FORMAT = 2, 9, 32
_REPLIES_LOOKED_AT = 500


@dataclass
class ConditionEstimate:
    support: Support
    calls: int = 0
    stored: int = 0
    out: int = 0
    """In batches."""
    prompt_tokens: float = 0
    """Of the calls that are still to make, like `reply_tokens`."""
    reply_tokens: float = 0
    seen: list[tuple[str, int]] = field(default_factory=list)
    """Some stored calls, each with the prompt tokens that we would have guessed."""

    @property
    def missing(self) -> int:
        return self.calls - self.stored - self.out


@dataclass(frozen=True)
class JudgeEstimate:
    conditions: dict[str, ConditionEstimate]
    probed: bool
    """Whether an earlier run has found out what the backend can do."""


@dataclass(frozen=True)
class Estimate:
    judges: dict[str, JudgeEstimate]
    """The live ones."""
    spent: Spent
    warnings: tuple[str, ...]


def estimate(design: Design) -> Estimate:
    file = design.config.run_folder / "calls.sqlite"
    with ExitStack() as stack:
        log = stack.enter_context(closing(CallLog(file, read_only=True))) if file.is_file() else None
        names = identities(design.judges, log)
        live = ((name, judge) for name, judge in design.judges.items() if isinstance(judge, Judge))
        judges = {name: _of_judge(design, judge, names[name], log) for name, judge in live}
        spent = Budget(None, log, design.prices(names)).spent if log else Spent(0, 0)
        return Estimate(judges, spent, tuple(twins(names)))


def _of_judge(design: Design, judge: Judge, identity: str, log: CallLog | None) -> JudgeEstimate:
    known, stored = (log.capabilities(identity), log.keys(identity)) if log else (None, set())
    awaited = awaited_keys(log, identity) if log else set()
    schedule = Schedule(design, identity, known or judge.declared())
    conditions = {name: ConditionEstimate(support) for name, support in schedule.support().items()}
    for trial in schedule:
        found, request = conditions[trial.condition], trial.call.request
        found.calls += 1
        if trial.call.key in awaited:
            found.out += 1
            continue
        if trial.call.key not in stored:
            found.prompt_tokens += likely_tokens(request)
            found.reply_tokens += _likely_reply(request)
            continue
        found.stored += 1
        if len(found.seen) < _REPLIES_LOOKED_AT:
            found.seen.append((trial.call.key, likely_tokens(request)))
    if log:
        for found in conditions.values():
            _calibrate(found, log)
    return JudgeEstimate(conditions, known is not None)


def _likely_reply(request: Request) -> float:
    if request.readout == "logits":
        return 1
    if request.max_tokens > _SHORT_FORMAT:
        return request.max_tokens / 3
    return _SMALL_OBJECT if request.max_tokens == _SHORT_FORMAT else _BARE_CODE


def _calibrate(found: ConditionEstimate, log: CallLog) -> None:
    """Stored replies show how this model's tokenizer counts, and how long it thinks."""
    replies = log.replies(key for key, _ in found.seen)
    counted = [
        (guess, reply.prompt_tokens, reply.reply_tokens or 0)
        for (_, guess), reply in zip(found.seen, replies, strict=True)
        if reply and reply.prompt_tokens
    ]
    if counted:
        guessed, prompt, written = map(sum, zip(*counted, strict=True))
        found.prompt_tokens *= prompt / guessed
        found.reply_tokens = found.missing * written / len(counted)
