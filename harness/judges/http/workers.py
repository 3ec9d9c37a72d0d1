"""Many calls at once. A worker takes an item and sends its calls in turn, so that each finds the prefix cached."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter

from harness.errors import JudgeError
from harness.judges.http.caller import Caller, Connection
from harness.judges.http.dialect import seed_of
from harness.judges.http.faults import Fault, Rejected, Throttled
from harness.judges.http.replicas import Replica, ReplicaAssignment
from harness.judges.judge import Deliver
from harness.judges.tokens import TruncationDetector
from harness.trials.exchange import Call

_ITEMS_FAILING_IN_A_ROW = 8
_RETRIES_ONCE_FAILED = 2
_SECONDS_BETWEEN_STARTS = 0.003
"""Workers that start together get their replies together, and each then waits while the event loop handles all the
others. So they start one by one, at a little more than the CPU time of a call."""


@dataclass(eq=False)
class _ItemCalls:
    calls: deque[Call]
    assignment: ReplicaAssignment
    failed: bool = False


class Workers:
    """Sends one judge's calls through `concurrency` asynchronous workers."""

    def __init__(
        self,
        caller: Caller,
        replicas: Sequence[Replica],
        truncation: TruncationDetector,
        is_alive: Callable[[Connection], Awaitable[bool]],
    ) -> None:
        self._caller, self._replicas, self._truncation, self._is_alive = caller, replicas, truncation, is_alive
        self._settings = caller.dialect.settings
        self._open: set[_ItemCalls] = set()
        self._failing: set[int] = set()
        """The items on which a call was given up since the last reply."""
        self._given_up, self._last_fault = 0, ""
        self._checking = asyncio.Lock()

    async def run(self, calls: Iterable[Call], deliver: Deliver) -> None:
        """Send all the calls, and deliver each reply. Raises `JudgeError` if any call could not be answered."""
        groups = groupby(calls, attrgetter("group"))
        self._items = (_ItemCalls(deque(group), ReplicaAssignment(self._replicas)) for _, group in groups)
        tasks: list[asyncio.Task[None]] = []
        try:
            # A worker ends when no call is left to start, and then no more are needed.
            while len(tasks) < self._settings.concurrency and not any(task.done() for task in tasks):
                tasks.append(asyncio.create_task(self._work(deliver)))
                await asyncio.sleep(_SECONDS_BETWEEN_STARTS)
            working = set(tasks)
            # A signal handler may set `halted`, from another thread.
            while working and not self._caller.halted:
                done, working = await asyncio.wait(working, timeout=0.05, return_when=asyncio.FIRST_EXCEPTION)
                for task in done:
                    task.result()
            await self._drain(tasks)
            for task in tasks:
                if not task.cancelled():
                    task.result()
        except JudgeError:
            self._caller.halted = True
            await self._drain(tasks)
            raise
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        if self._given_up:
            noun = "calls" if self._given_up > 1 else "call"
            calls_failed = f"{self._given_up:,} {noun} kept failing"
            raise JudgeError(f"{calls_failed}; run again to retry. The last fault: {self._last_fault}")

    async def _drain(self, tasks: Sequence[asyncio.Task[None]]) -> None:
        """Cancel the idle workers, and wait for the calls in flight, which are already paid for."""
        for task in set(tasks) - self._caller.in_flight:
            task.cancel()
        await asyncio.wait(tasks)

    async def _work(self, deliver: Deliver) -> None:
        async with Connection(self._caller.dialect, self._caller.keys) as connection:
            while not self._caller.halted and (item := next(self._items, None)):
                self._open.add(item)
                while item.calls and not self._caller.halted:
                    await self._send(connection, item, item.calls.popleft(), deliver)
                self._open.remove(item)
                item.assignment.release()
            # No item is left to start, so help with the others, from their far end.
            while not self._caller.halted and (item := max(self._open, key=lambda item: len(item.calls), default=None)):
                if not item.calls:
                    break
                await self._send(connection, item, item.calls.pop(), deliver)

    async def _send(self, connection: Connection, item: _ItemCalls, call: Call, deliver: Deliver) -> None:
        request, caller, answered_at = call.request, self._caller, self._caller.answered_at
        retries = min(self._settings.retries, _RETRIES_ONCE_FAILED) if item.failed else self._settings.retries
        output_limit, seed = caller.dialect.output_limit(request), seed_of(call)
        try:
            reply, _ = await caller.ask(
                connection, item.assignment, request, output_limit, seed, retries, marks=call.cache_marks
            )
        except Fault as fault:
            item.failed = True
            await self._give_up(connection, call, fault, answered_at)
            return
        self._failing.clear()
        if self._truncation.is_truncated(request, reply.prompt_tokens):
            reply = replace(reply, ending="truncated")
        deliver(call, reply)

    async def _give_up(self, connection: Connection, call: Call, fault: Fault, answered_at: float) -> None:
        """Leave a failed call for a rerun. Raises `JudgeError` if the fault is the server's and not the call's."""
        self._given_up += 1
        self._last_fault = str(fault)
        self._failing.add(call.group)
        if isinstance(fault, Rejected) and fault.concerns_every_call:
            raise JudgeError(f"{fault} {fault.advice(self._settings.extra_body)}")
        if len(self._failing) > max(_ITEMS_FAILING_IN_A_ROW, self._settings.concurrency):
            raise JudgeError(f"Every call is failing. {fault} Run again to resume.")
        async with self._checking:
            if isinstance(fault, Rejected) or self._caller.answered_at != answered_at or self._caller.halted:
                return
            if isinstance(fault, Throttled) or not await self._is_alive(connection):
                raise JudgeError(f"{fault} Nothing else gets through either. Run again to resume.")
