"""One call, seen through: limits, the exchange itself, retries, and moving to another replica."""

import asyncio
import json
import random
import ssl
import time
from dataclasses import replace
from functools import cache
from typing import Any

import httpx
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from harness.errors import JudgeError
from harness.judges.http.dialect import Answer, Dialect, Json
from harness.judges.http.faults import Throttled, Transient, Unreachable, ending_or_raise
from harness.judges.http.keys import Keys
from harness.judges.http.limits import Pace, Window
from harness.judges.http.replicas import Placement, Replica, origin
from harness.judges.tokens import likely_tokens
from harness.trials.exchange import Reply, Request

FIRST_BACKOFF, LONGEST_BACKOFF = 0.25, 5.0
SILENCE = 60.0
"""A call is not tried a third time once the server has answered nothing for this many seconds."""
THROTTLED_SILENCE = 90.0
"""Longer than a limit a minute can hold."""
LONGEST_WAIT = 300.0
_CONNECTING = 10.0


class Line:
    """A worker's own connections. One shared pool costs several times the CPU for each call.

    It uses httpx's transport and not its client, which would log each URL, keys and all.
    """

    def __init__(self, caller: "Caller") -> None:
        self._caller = caller
        self._transports: dict[Replica, httpx.AsyncHTTPTransport] = {}

    async def __aenter__(self) -> "Line":
        return self

    async def __aexit__(self, *_: object) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    async def post(self, replica: Replica, url: httpx.URL, body: Json) -> tuple[httpx.Response, Any]:
        """The response, and its JSON or else None."""
        caller, timeout = self._caller, self._caller.dialect.settings.timeout
        if replica not in self._transports:
            self._transports[replica] = httpx.AsyncHTTPTransport(_tls(), proxy=replica.proxy)
        request = httpx.Request(
            "POST",
            url,
            headers=replica.headers,
            content=json.dumps(body).encode(),
            extensions={"timeout": {"connect": _CONNECTING}},
        )
        try:
            async with asyncio.timeout(timeout):
                response = await self._transports[replica].handle_async_request(request)
                try:
                    await response.aread()
                finally:
                    await response.aclose()
        except TimeoutError:
            raise Transient(f"{origin(url)} gave no reply in {timeout:g} s, this judge's `timeout`.") from None
        except httpx.RequestError as error:
            cause = caller.keys.scrub_error(str(error) or type(error).__name__).rstrip(".")
            if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
                raise Unreachable(f"{origin(url)} cannot be reached: {cause}.") from None
            raise Transient(f"The connection to {origin(url)} broke: {cause}.") from None
        try:
            return response, json.loads(response.content.decode(errors="replace"))
        except (ValueError, RecursionError):
            return response, None


class Caller:
    """What the calls of one judge share. It belongs to one event loop."""

    def __init__(self, dialect: Dialect, keys: Keys) -> None:
        self.dialect, self.keys, settings = dialect, keys, dialect.settings
        self.answered_at = time.monotonic()
        self._window = Window(settings.concurrency)
        self._requests = Pace(settings.requests_per_minute) if settings.requests_per_minute else None
        self._tokens = Pace(settings.tokens_per_minute) if settings.tokens_per_minute else None

    async def ask(
        self,
        line: Line,
        placement: Placement,
        request: Request,
        room: int,
        seed: int,
        retries: int,
        probe: bool = False,
    ) -> Answer:
        """Raises the last `Fault`, or a `JudgeError`."""
        body, failures = self.dialect.body(request, room, seed), 0

        async def attempt() -> Answer:
            nonlocal failures
            try:
                answer = await self._attempt(line, placement, failures > 1, request, body, room)
                if request.readout == "logits" and answer.reply.text and not (answer.reply.logprobs or probe):
                    raise Transient("The server answered without log-probabilities.")
            except Transient as fault:
                failures += not isinstance(fault, Throttled)
                raise
            return answer

        def should_stop(state: RetryCallState) -> bool:
            fault, silence = _fault_of(state), time.monotonic() - self.answered_at
            if isinstance(fault, Throttled):
                return state.attempt_number > max(retries, 2) and (state.seconds_since_start or 0) > THROTTLED_SILENCE
            # Before any call has got through, a refused connection is a wrong address or a server not started.
            allowed = min(retries, 3) if probe and isinstance(fault, Unreachable) else retries
            return failures > allowed or (failures > 1 and silence > SILENCE)

        retrying = AsyncRetrying(retry=retry_if_exception_type(Transient), stop=should_stop, wait=_wait, reraise=True)
        return await retrying(attempt)

    async def _attempt(
        self, line: Line, placement: Placement, move: bool, request: Request, body: Json, room: int
    ) -> Answer:
        await self._window.enter()
        try:
            expected = likely_tokens(request) + room if self._tokens else 0
            if self._tokens:
                await self._tokens.take(expected)
            if self._requests:
                await self._requests.take(1)
            answer = await self._exchange(line, placement.replica(move), request, body)
            if self._tokens and answer.reply.prompt_tokens:
                self._tokens.correct(answer.reply.prompt_tokens + (answer.reply.reply_tokens or 0) - expected)
            return answer
        finally:
            self._window.leave()

    async def _exchange(self, line: Line, replica: Replica, request: Request, body: Json) -> Answer:
        sent_at = time.monotonic()
        try:
            response, payload = await line.post(replica, replica.chat, body)
            reply, thought = self._read(response, payload, request, body)
        except Transient as fault:
            if fault.wait > LONGEST_WAIT:
                raise JudgeError(f"{fault} It asks for a wait of {fault.wait:,.0f} s. Run again then.") from None
            if isinstance(fault, Throttled):
                self._window.narrow(sent_at, fault.wait)
            else:
                replica.failed(isinstance(fault, Unreachable))
            raise
        self.answered_at = time.monotonic()
        replica.answered()
        self._window.widen()
        text, model = reply.text and self.keys.scrub_reply(reply.text), self.keys.scrub_reply(reply.model)
        return Answer(replace(reply, text=text, model=model, seconds=round(self.answered_at - sent_at, 4)), thought)

    def _read(self, response: httpx.Response, payload: Any, request: Request, body: Json) -> Answer:
        if response.status_code == 200 and isinstance(payload, dict) and not payload.get("error"):
            try:
                return self.dialect.read(payload, request)
            except (LookupError, TypeError, AttributeError, ValueError):
                pass
        return Answer(Reply(None, ending_or_raise(response, payload, body, self.keys.scrub_error)))


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates takes as long as dozens of calls."""
    return httpx.create_ssl_context()


def _fault_of(state: RetryCallState) -> Transient:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, Transient)
    return fault


def _wait(state: RetryCallState) -> float:
    """Exponential, with jitter so that calls that failed together do not come back together."""
    backoff: float = min(FIRST_BACKOFF * 2 ** min(state.attempt_number - 1, 10), LONGEST_BACKOFF)
    asked = _fault_of(state).wait
    return (
        asked + random.uniform(0, FIRST_BACKOFF)
        if asked >= backoff
        else random.uniform(max(asked, backoff / 2), backoff)
    )
