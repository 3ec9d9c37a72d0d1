"""What the backends `function`, `command` and `endpoint` share: concurrency, timeouts, retries and failing calls."""

import asyncio
import os
import textwrap
import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any

from rich.console import Console
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from harness.config.judges import FunctionConfig, OwnJudgeConfig
from harness.config.recorded_judges import RecordedConfig
from harness.config.root import Config
from harness.corpus.scale import Scale
from harness.errors import InputError, JudgeError, suggest
from harness.escaping import terminal_text
from harness.judges.http.caller import THROTTLED_SILENCE, backoff
from harness.judges.http.faults import QUOTED_CHARACTERS, Fault, Throttled, Transient
from harness.judges.judge import Capabilities, Deliver, Judge
from harness.messages import public
from harness.progress import announce
from harness.trials.columns import ColumnInput
from harness.trials.exchange import Call, Reply, Request
from harness.trials.parsing import ReplyParser
from harness.trials.parsing.errors import reports_error
from harness.trials.parsing.fields import JsonObject, absent_key, parsed_whole, steps_of
from harness.trials.parsing.settings import parser_for

_FIRST_ITEMS_FAILING, _LATER_ITEMS_FAILING = 5, 10
"""The judge stops when the calls of this many items have failed, with no reply since."""
_FAILURES_RETRIED = 3
"""After this many calls in a row were given up, the next ones get one attempt each, until there is a reply."""
_POLL_SECONDS = 0.02
_CLEAN_UP_SECONDS = 5


class OwnJudge(Judge):
    """The user's own code or service. A backend implements `_ask`, which makes one attempt.

    The message of a `Fault` may hold the user's keys. It is shown on the terminal, and is never stored.
    """

    settings: OwnJudgeConfig

    def __init__(self, settings: OwnJudgeConfig, config: Config, takes: ColumnInput | None) -> None:
        super().__init__(settings)
        self.takes, self._config = takes, config
        self._concurrency = settings.concurrency or 8
        self._timeout: float | None = settings.timeout
        # The cost cap counts one attempt for each call.
        self._retries = 0 if settings.price else settings.retries
        self._for_calling_thread: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._error: BaseException | None = None
        self._in_flight = self._replies = 0
        self._failing: list[Call] = []
        """The calls that were both started and given up since the last reply."""
        self._held: list[Call] = []
        """Failed calls that are not delivered until the judge has shown that it can answer at all."""
        self._lacking_field: set[object] | None = set()
        """The items whose replies were objects that lack `field`. None once any reply was not."""
        self._field_problem = ""
        self._last_fault = ""
        self._fault_shown = False
        if takes and config.max_cost is not None:
            self.warnings = [public("`max_cost` does not cover it, since the harness cannot see what its calls cost.")]

    @abstractmethod
    async def _ask(self, request: Request) -> str | None:
        """Make one attempt, and return the reply's text. Raises a `Fault`, which is retried if it is `Transient`."""

    def identity(self) -> dict[str, Any]:
        return {**super().identity(), "name": self.settings.name}

    def preflight(self, examples: Sequence[Request]) -> Capabilities:
        return self.declared()

    def answer(self, calls: Iterable[Call], deliver: Deliver) -> None:
        ended = threading.Event()

        async def work() -> None:
            try:
                remaining = iter(calls)
                async with asyncio.TaskGroup() as workers:
                    for _ in range(self._concurrency):
                        workers.create_task(self._work(remaining, deliver))
            finally:
                ended.set()
                self._for_calling_thread.put(lambda: None)

        future = asyncio.run_coroutine_threadsafe(work(), event_loop())
        try:
            while not ended.is_set():
                with suppress(Empty):
                    self._for_calling_thread.get(timeout=0.1)()
            future.result()
        finally:
            future.cancel()
            ended.wait(_CLEAN_UP_SECONDS)
        if self._error:
            raise self._error
        if self._held and not self.halted:
            raise self._stop()

    async def _work(self, calls: Iterator[Call], deliver: Deliver) -> None:
        try:
            while not (self.halted or self._error):
                lacks_field = len(self._lacking_field or ()) >= _FIRST_ITEMS_FAILING
                if lacks_field or self._is_failing():
                    # Failures can come sooner than replies do, so the calls in flight decide.
                    if not self._in_flight:
                        raise self._invalid("field", self._field_problem) if lacks_field else self._stop()
                    await asyncio.sleep(_POLL_SECONDS)
                elif call := next(calls, None):
                    await self._send(call, deliver)
                else:
                    return
        except asyncio.CancelledError:
            raise
        except BaseException as error:
            # `answer` raises it, once the other workers have stored the replies that they wait for.
            self._error = self._error or error

    async def _send(self, call: Call, deliver: Deliver) -> None:
        replies_before = self._replies
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Transient), stop=self._gives_up, wait=backoff, reraise=True
        )
        self._in_flight += 1
        try:
            reply: Reply = await retrying(self._attempt, call.request)
        except Fault as fault:
            self._last_fault = str(fault)
            if self.halted or self._error:
                return
            self._held.append(call)
            if replies_before == self._replies and call.key not in self.failed_before:
                self._failing.append(call)
        else:
            self._check_readable(reply)
            self._note_absent_field(call, reply)
            self._replies += 1
            self._failing.clear()
            self.has_answered = True
            deliver(call, reply)
        finally:
            self._in_flight -= 1
        while self._held and self.has_answered:
            if not self._fault_shown:
                self._show_fault("a call failed. It counts as unusable, and the run goes on.")
            deliver(self._held.pop(), Reply(ending="failed_call"))

    async def _attempt(self, request: Request) -> Reply:
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._timeout):
                text = await self._ask(request)
        except TimeoutError:
            raise Transient(f"It gave no reply in {self._timeout:g} s, this judge's `timeout`.") from None
        if text and self.takes and self.takes.parser.error_fails and reports_error(text):
            raise Transient(f"Its reply has an `error`, so any verdict in it is a fallback: {text[:QUOTED_CHARACTERS]}")
        # Half of a surrogate pair can be neither printed nor written to a table.
        return Reply(text and text.encode(errors="replace").decode(), seconds=round(time.monotonic() - started, 4))

    def _gives_up(self, state: RetryCallState) -> bool:
        if self.halted or self._error or len(self._failing) >= _FAILURES_RETRIED:
            return True
        if state.outcome and isinstance(state.outcome.exception(), Throttled):
            return (state.seconds_since_start or 0) > THROTTLED_SILENCE
        return state.attempt_number > self._retries

    def _is_failing(self) -> bool:
        items = len({call.group for call in self._failing})
        return items >= (_LATER_ITEMS_FAILING if self.has_answered else _FIRST_ITEMS_FAILING)

    def _stop(self) -> JudgeError:
        which = "latest" if self.has_answered else "first"
        if not self._error:
            self._show_fault(f"its {which} calls all failed.")
        return JudgeError(f"Its {which} calls all failed, and `harness run` printed why. Fix that, and run again.")

    def _show_fault(self, outcome: str) -> None:
        self._fault_shown = True
        announce(f"{self.settings.name}: {outcome} This is not stored, since it may hold a key:")
        Console(stderr=True).print(terminal_text(textwrap.indent(self._last_fault, "  ")), soft_wrap=True)

    def _check_readable(self, reply: Reply) -> None:
        """Stop at once if the first reply is a JSON object and nothing says where its verdict is."""
        if self.has_answered or not self.takes or self.takes.parser.field or self.takes.parser.pattern:
            return
        fields = parsed_whole((reply.text or "").strip())
        if isinstance(fields, JsonObject) and self.takes.parser.parse(reply).cause:
            keys = ", ".join(name for name, _ in list(fields)[:10])
            problem = f"its reply is an object, with the keys: {keys}."
            raise self._invalid("field", f"{problem} Name the one that holds the verdict, as in `field: verdict`.")

    def _note_absent_field(self, call: Call, reply: Reply) -> None:
        """Count the first items whose replies lack `field`, so that a misspelt one does not cost every call."""
        if self._lacking_field is None or not self.takes or not (field := self.takes.parser.field):
            return
        absent = absent_key(parsed_whole((reply.text or "").strip()), steps_of(field))
        if not absent or self.takes.parser.parse(reply).cause != "no_field":
            self._lacking_field = None
        elif call.key not in self.failed_before:
            key, keys = absent
            self._lacking_field.add(call.group)
            hint = suggest(key, keys) if keys else "The object that should hold it is empty."
            self._field_problem = f"none of its replies on the first items has the key '{key}'. {hint}"

    def _invalid(self, key: str, problem: str) -> InputError:
        return self._config.error(f"judges ({self.settings.name}).{key}", problem)


def column_input(
    settings: OwnJudgeConfig, config: Config, scale: Scale, names: Sequence[str] = (), takes_all: bool = True
) -> ColumnInput:
    """Describe a judge of item columns, with the parser that its settings and the criterion ask for."""
    if config.criterion and not _criterion_keys_are_for_others(settings, config):
        settings = config.criterion.reply_options(settings)
    parser = parser_for(settings, scale, lambda key, problem: config.error(f"judges ({settings.name}).{key}", problem))
    if not (settings.scores or settings.extracts or settings.verdicts):
        # A judge that returns 1 or 2 for a pair more likely means A or B than the first two of five codes.
        parser = ReplyParser.by_convention(scale, numbered_codes=False)
    # One reply may hold every criterion's verdict.
    verdict_keys = [steps_of(parser.field)[0], *(config.criteria or ())]
    error_is_verdict = "error" in map(str.lower, verdict_keys) or "error" in parser.pattern.lower()
    return ColumnInput(settings.backend, replace(parser, error_fails=not error_is_verdict), names, takes_all)


def _criterion_keys_are_for_others(settings: OwnJudgeConfig, config: Config) -> bool:
    """Whether a function returns plain answers, beside a recorded judge or a format that uses the criteria's keys."""
    if not isinstance(settings, FunctionConfig) or settings.extracts or settings.verdicts:
        return False
    recorded = any(isinstance(judge, RecordedConfig) for judge in config.judges)
    return recorded or any(getattr(one, "template", None) for one in config.conditions.formats)


def event_loop() -> asyncio.AbstractEventLoop:
    """The loop on which these judges are called.

    It has a thread of its own, since the caller's may already run a loop, as in a notebook. It lasts as long as the
    process, because an async client that the user's module keeps is bound to the first loop that uses it.
    """
    return _loop_of_process(os.getpid())


@cache
def _loop_of_process(process_id: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="judge calls", daemon=True).start()
    return loop
