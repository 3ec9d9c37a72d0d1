"""Makes one HTTP call: waits for the rate limits and the cost cap, sends it, and retries, on another replica too."""

import asyncio
import json
import random
import ssl
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import httpx
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type

from harness import limits
from harness.errors import JudgeError
from harness.judges.http.dialect import MALFORMED_PAYLOAD, Dialect, HttpApi, Json, ServerReply
from harness.judges.http.faults import Fault, Rejected, Throttled, Transient, Unreachable, ending_or_raise
from harness.judges.http.key_command import FetchedKey, KeyCommand, KeyCommandFailed
from harness.judges.http.keys import Keys
from harness.judges.http.rate_limits import ConcurrencyLimit, RateLimiter
from harness.judges.http.replicas import Replica, ReplicaAssignment, origin
from harness.judges.http.streams import join_stream
from harness.judges.judge import Meter, Settle
from harness.judges.tokens import likely_tokens
from harness.trials.exchange import CacheMark, Reply, Request

FIRST_BACKOFF, LONGEST_BACKOFF = 0.25, 5.0
SILENCE = 60.0
"""A call is not tried a third time once the server has answered nothing for this many seconds."""
THROTTLED_SILENCE = 90.0
"""Seconds for which a throttled call is retried. It is longer than a per-minute rate limit can last."""
LONGEST_WAIT = 300.0
NO_LOGPROBS = "The server answered without log-probabilities."
CONNECTING = 10.0
_STREAM_OVERHEAD = 8
"""A stream wraps each token in an event, so it may be this many times as large as another answer."""
_MAYBE_BILLED = (408, 502, 504, 524)
"""Statuses with which a gateway gives up, while the model behind it may have gone on and been billed."""


class Connection:
    """One worker's connection to each replica. A shared pool would cost several times the CPU for each call.

    It uses httpx's transport and not its client, which would log each URL, keys and all.
    """

    def __init__(self, api: HttpApi, keys: Keys) -> None:
        self._api, self._keys = api, keys
        self._transports: dict[Replica, httpx.AsyncHTTPTransport] = {}

    async def __aenter__(self) -> "Connection":
        return self

    async def __aexit__(self, *_: object) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    async def send(self, replica: Replica, url: httpx.URL, body: Json | None = None) -> tuple[httpx.Response, Any]:
        """Post the body, or without one get the page. Returns the response, and its JSON or else None.

        If a key from `api_key_command` is refused, the request is sent once more, with a new key.
        """
        if not (command := self._api.key_command):
            return await self._send(replica, url, body, replica.headers)
        key = None
        for _ in range(2):
            key = await _key_from(command, refused=key)
            headers = self._keys.with_fetched_key(replica.headers, replica.chat, key)
            response, payload = await self._send(replica, url, body, headers)
            if response.status_code != 401:
                break
        return response, payload

    async def _send(
        self, replica: Replica, url: httpx.URL, body: Json | None, headers: httpx.Headers
    ) -> tuple[httpx.Response, Any]:
        timeout = self._api.settings.timeout
        if replica not in self._transports:
            self._transports[replica] = httpx.AsyncHTTPTransport(tls(), proxy=replica.proxy)
        request = httpx.Request(
            "GET" if body is None else "POST",
            url,
            headers=headers,
            content=None if body is None else json.dumps(body).encode(),
            extensions={"timeout": {"connect": CONNECTING}},
        )
        try:
            async with asyncio.timeout(timeout):
                response = await self._transports[replica].handle_async_request(request)
                try:
                    content = bytearray()
                    streamed = response.headers.get("content-type", "").startswith("text/event-stream")
                    async for part in response.aiter_bytes():
                        extend(content, part, _STREAM_OVERHEAD if streamed else 1)
                finally:
                    await response.aclose()
        except TimeoutError:
            raise Transient(f"{origin(url)} gave no reply in {timeout:g} s, this judge's `timeout`.") from None
        except httpx.RequestError as error:
            raise broken(error, url, self._keys) from None
        response, payload = whole(response, content)
        if payload is None and response.status_code == 200:
            payload = join_stream(self._api, response.content)
        return response, payload


async def _key_from(command: KeyCommand, refused: FetchedKey | None) -> FetchedKey:
    """A valid key. The command runs on another thread, so that the calls in flight go on."""
    return command.valid_key(refused) or await asyncio.to_thread(command.key, refused)


class Caller:
    """Sends one judge's calls, and holds the limits that they share. It belongs to one event loop."""

    def __init__(self, dialect: Dialect, keys: Keys, meter: Meter) -> None:
        self.dialect, self.keys, self._meter = dialect, keys, meter
        settings = dialect.settings
        self.halted = False
        """Once set, no call is started or tried again."""
        self.in_flight: set[asyncio.Task[Any] | None] = set()
        self._paying = asyncio.Lock()
        self.answered_at = time.monotonic()
        self._concurrency = ConcurrencyLimit(settings.concurrency)
        self._requests = RateLimiter(settings.requests_per_minute) if settings.requests_per_minute else None
        self._tokens = RateLimiter(settings.tokens_per_minute) if settings.tokens_per_minute else None

    async def ask(
        self,
        connection: Connection,
        assignment: ReplicaAssignment,
        request: Request,
        output_limit: int,
        seed: int,
        retries: int,
        is_preflight: bool = False,
        marks: Sequence[CacheMark] = (),
    ) -> ServerReply:
        """Send a request, and retry transient faults with backoff. Raises the last `Fault`, or a `JudgeError`."""
        body = self.dialect.body(request, output_limit, seed, marks)
        if self.dialect.streams:
            body |= self.dialect.stream_fields()
        failures = 0

        async def attempt() -> ServerReply:
            nonlocal failures
            try:
                return await self._attempt(
                    connection, assignment, failures > 1, request, body, output_limit, is_preflight
                )
            except Transient as fault:
                if not isinstance(fault, Throttled):
                    failures += 1
                raise

        def should_stop(state: RetryCallState) -> bool:
            fault, silence = _fault_of(state), time.monotonic() - self.answered_at
            if self.halted:
                return True
            if isinstance(fault, Throttled):
                return state.attempt_number > max(retries, 2) and (state.seconds_since_start or 0) > THROTTLED_SILENCE
            # Before any call has got through, a refused connection is a wrong address or a server not started.
            allowed = min(retries, 3) if is_preflight and isinstance(fault, Unreachable) else retries
            return failures > allowed or (failures > 1 and silence > SILENCE)

        retrying = AsyncRetrying(retry=retry_if_exception_type(Transient), stop=should_stop, wait=backoff, reraise=True)
        return await retrying(attempt)

    async def _attempt(
        self,
        connection: Connection,
        assignment: ReplicaAssignment,
        move: bool,
        request: Request,
        body: Json,
        output_limit: int,
        is_preflight: bool,
    ) -> ServerReply:
        await self._concurrency.enter()
        try:
            expected = likely_tokens(request) + output_limit if self._tokens else 0
            if self._tokens:
                await self._tokens.take(expected)
            if self._requests:
                await self._requests.take(1)
            settle = await self._admit(request, output_limit, is_preflight)
            replica = assignment.replica(move)
            answer = await self._exchange(connection, replica, request, body, settle)
            if request.readout == "logits" and answer.reply.text and not (answer.reply.logprobs or is_preflight):
                raise Transient(NO_LOGPROBS)
            if self._tokens and (prompt := answer.reply.prompt_tokens):
                returned = self.dialect.refunds_unused_tokens(replica.chat)
                more = prompt + ((answer.reply.reply_tokens or 0) if returned else output_limit) - expected
                self._tokens.correct(more if returned else max(more, 0))
            return answer
        finally:
            self._concurrency.leave()

    async def _admit(self, request: Request, output_limit: int, is_preflight: bool) -> Settle:
        """Wait until the cost cap admits the attempt."""
        async with self._paying:
            while not (settle := self._meter(request, output_limit, is_preflight)):
                await asyncio.sleep(0.005)
        return settle

    async def _exchange(
        self, connection: Connection, replica: Replica, request: Request, body: Json, settle: Settle
    ) -> ServerReply:
        # Until an answer says otherwise, the call may have cost anything.
        billed: Reply | None = Reply()
        self.in_flight.add(asyncio.current_task())
        sent_at = time.monotonic()
        try:
            response, payload = await connection.send(replica, replica.chat, body)
            billed = billed_for(self.dialect, response.status_code, payload)
            reply, thought = read_answer(self.dialect, self.keys, response, payload, request, body)
            billed = billed and reply
        except KeyCommandFailed:
            billed = None
            raise
        except Transient as fault:
            billed = None if isinstance(fault, Unreachable) else billed
            if fault.wait > LONGEST_WAIT:
                raise JudgeError(f"{fault} It asks for a wait of {fault.wait:,.0f} s. Run again then.") from None
            if isinstance(fault, Throttled):
                self._concurrency.narrow(sent_at, fault.wait)
            else:
                replica.failed(isinstance(fault, Unreachable))
            raise
        finally:
            self.in_flight.discard(asyncio.current_task())
            settle(billed)
        self.answered_at = time.monotonic()
        replica.answered()
        self._concurrency.widen()
        return ServerReply(replace(reply, seconds=round(self.answered_at - sent_at, 4)), thought)


def read_answer(
    dialect: Dialect, keys: Keys, response: httpx.Response, payload: Any, request: Request, sent: Collection[str]
) -> ServerReply:
    """The reply in a response, with keys removed. Raises a `Fault` or a `JudgeError` if it holds none."""
    if response.status_code == 200 and isinstance(payload, dict) and not payload.get("error"):
        with suppress(*MALFORMED_PAYLOAD):
            reply, thought = dialect.read(payload, request)
            text, model = reply.text and keys.scrub_reply(reply.text), keys.scrub_reply(reply.model)
            return ServerReply(replace(reply, text=text, model=model), thought)
    ending = ending_or_raise(response, payload, sent, keys.scrub_error, keys.advice)
    return ServerReply(replace(billed_for(dialect, response.status_code, payload) or Reply(), ending=ending))


def billed_for(dialect: Dialect, status: int, payload: Any) -> Reply | None:
    """The usage to enter in the ledger for a response. It has no counts if unknown, and is None if nothing is due."""
    with suppress(*MALFORMED_PAYLOAD):
        if (usage := dialect.usage(payload)).prompt_tokens or usage.reply_tokens:
            return usage
    return Reply() if status < 300 or status in _MAYBE_BILLED else None


def extend(content: bytearray, part: bytes, overhead: int = 1) -> None:
    """Append a part of a response's body. Raises `Rejected` if the body passes `overhead` times the size limit."""
    content += part
    if len(content) > overhead * limits.REPLY_BYTES:
        limit = f"{overhead * limits.REPLY_BYTES // 1024**2} MB"
        raise Rejected(f"The server's answer is past the limit of {limit}, and was not read to its end.", 200, ())


def whole(response: httpx.Response, content: bytearray) -> tuple[httpx.Response, Any]:
    """Rebuild a streamed response with its body. Returns it, and its JSON or None."""
    read = httpx.Response(response.status_code, content=bytes(content))
    read.headers = response.headers
    try:
        return read, json.loads(content.decode(errors="replace"))
    except (ValueError, RecursionError):
        return read, None


def broken(error: httpx.RequestError, url: httpx.URL, keys: Keys) -> Fault:
    """The `Fault` for a connection that failed, with keys removed from its message."""
    cause = keys.scrub_error(str(error) or type(error).__name__).rstrip(".")
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return Unreachable(f"{origin(url)} cannot be reached: {cause}.")
    return Transient(f"The connection to {origin(url)} broke: {cause}.")


@cache
def tls() -> ssl.SSLContext:
    """The shared TLS context. Loading the certificates takes as long as dozens of calls."""
    return httpx.create_ssl_context()


def _fault_of(state: RetryCallState) -> Transient:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, Transient)
    return fault


def backoff(state: RetryCallState) -> float:
    """Seconds before a retry: exponential backoff with jitter, and at least the wait that the server asked for."""
    usual: float = min(FIRST_BACKOFF * 2 ** min(state.attempt_number - 1, 10), LONGEST_BACKOFF)
    asked = _fault_of(state).wait
    return asked + random.uniform(0, FIRST_BACKOFF) if asked >= usual else random.uniform(max(asked, usual / 2), usual)
