"""What the batch APIs share: the exchange with the provider, and the reading of a line of results."""

import json
import re
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from typing import IO, Any

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from harness import limits
from harness.errors import JudgeError
from harness.judges.batches import BatchApi, BatchResult, NotCreated, NotFound, Outage, QueueFull, RemoteBatch, TooLarge
from harness.judges.http import caller
from harness.judges.http.dialect import MALFORMED_PAYLOAD, Dialect, Json, seed_of
from harness.judges.http.faults import (
    QUOTED_CHARACTERS,
    Fault,
    Rejected,
    Throttled,
    Transient,
    Unreachable,
    ending_or_raise,
    error_message,
)
from harness.judges.http.keys import Keys
from harness.judges.http.replicas import proxy_for
from harness.trials.exchange import Call, Request

FULL = re.compile(r"token_limit_exceeded|enqueued", re.IGNORECASE)
_TOO_LARGE = re.compile(
    r"too[ _](?:large|big)|maximum (?:\w+ )?size|size limit|at most [\d,]+ (?:items|requests)", re.I
)
_NO_SUCH_PATH = (404, 405, 501)


class BatchClient(BatchApi):
    """The HTTP client that the batch APIs share. `root` is the path under which the API's own paths lie."""

    BATCHES = "/batches"

    def __init__(self, dialect: Dialect, url: httpx.URL, root: str) -> None:
        self._dialect, self._url, self._root = dialect, url, root

    @abstractmethod
    def _remote(self, batch: Json) -> RemoteBatch: ...

    @abstractmethod
    def _outcome(self, line: Json) -> tuple[int, Any] | str:
        """The status and the body that a direct call would have had, or else why the call was not made."""

    @cached_property
    def _keys(self) -> Keys:
        return Keys(self._dialect, [self._url])

    def exists(self) -> bool:
        try:
            listing = self._ask("GET", self.BATCHES, params={"limit": 1})
        except NotFound:
            return False
        return isinstance(listing.get("data"), list)

    def status(self, batch: str) -> RemoteBatch:
        return self._read(self._ask("GET", f"{self.BATCHES}/{batch}"))

    def cancel(self, batch: str) -> RemoteBatch:
        return self._read(self._ask("POST", f"{self.BATCHES}/{batch}/cancel"))

    def download(self, remote: RemoteBatch, file: IO[bytes]) -> None:
        for path in remote.files:
            self._ask("GET", path, into=(file, file.tell()))
            file.write(b"\n")

    def delete(self, path: str) -> None:
        try:
            self._exchange("DELETE", path)
        except Transient as fault:
            raise Outage(str(fault)) from None
        except Rejected as fault:
            if fault.status != 404:
                raise JudgeError(str(fault)) from None

    def results(self, file: IO[bytes], request_of: Callable[[str], Request | None]) -> Iterator[BatchResult]:
        sent = list(self._dialect.body(Request((), ()), 1, 0))
        file.seek(0)
        while text := file.readline(limits.REPLY_BYTES):
            try:
                line = json.loads(text.decode("utf-8-sig", errors="replace"))
                key, outcome = line["custom_id"] + "", self._outcome(line)
            except (*MALFORMED_PAYLOAD, RecursionError):
                continue
            if not (request := request_of(key)):
                yield BatchResult(key)
            elif isinstance(outcome, str):
                yield BatchResult(key, fault=f"The provider did not make the call: {self._quote(outcome)}.")
            else:
                yield self._result(key, request, sent, *outcome)._replace(answered=outcome[0] == 200)

    def _result(self, key: str, request: Request, sent: list[str], status: int, body: Any) -> BatchResult:
        billed = caller.billed_for(self._dialect, status, body)
        try:
            reply, _ = caller.read_answer(self._dialect, self._keys, httpx.Response(status), body, request, sent)
        except Rejected as fault:
            advice = fault.advice(self._dialect.settings.extra_body) if fault.concerns_every_call else ""
            return BatchResult(key, None, billed, f"{fault} {advice}".strip(), lasting=True)
        except (Fault, JudgeError) as fault:
            return BatchResult(key, None, billed, str(fault), lasting=isinstance(fault, JudgeError))
        if request.readout == "logits" and reply.text and not reply.logprobs:
            return BatchResult(key, None, billed, caller.NO_LOGPROBS)
        return BatchResult(key, replace(reply, batched=True), billed and reply)

    def _body(self, call: Call) -> Json:
        return self._dialect.body(
            call.request, self._dialect.output_limit(call.request), seed_of(call), call.cache_marks
        )

    def _quote(self, wording: object) -> str:
        return " ".join(self._keys.scrub_error(str(wording)).split())[:QUOTED_CHARACTERS].rstrip(".")

    def _read(self, batch: Json) -> RemoteBatch:
        with suppress(*MALFORMED_PAYLOAD):
            # The id goes into addresses.
            if re.fullmatch(r"\w[\w.:-]*", (remote := self._remote(batch)).id):
                return remote
        raise Outage("The provider's answer does not describe a batch. Run again.")

    def _listed(self, cursor: str) -> Iterator[Json]:
        """Every batch of the account, page by page."""
        params: Json = {"limit": 100}
        while True:
            page = self._ask("GET", self.BATCHES, params=params)
            batches = page.get("data")
            if not isinstance(batches, list) or not all(isinstance(one, dict) and "id" in one for one in batches):
                raise Outage("The provider's answer is no list of batches. Run again.")
            yield from batches
            if not (batches and page.get("has_more")) or params.get(cursor) == batches[-1]["id"]:
                return
            params[cursor] = batches[-1]["id"]

    def _buy(self, **parts: Any) -> RemoteBatch:
        """Send the request that creates a batch, once. The error says whether the batch may exist all the same."""
        try:
            return self._read(self._exchange("POST", self.BATCHES, **parts))
        except Fault as fault:
            if isinstance(fault, Throttled) or FULL.search(str(fault)):
                raise QueueFull(str(fault)) from None
            if isinstance(fault, Unreachable) or (isinstance(fault, Rejected) and 400 <= fault.status < 500):
                raise NotCreated(f"The batch was not created. {fault}") from None
            raise Outage(str(fault)) from None
        except (Outage, NotCreated):
            raise
        except JudgeError as error:
            raise NotCreated(str(error)) from None

    def _ask(self, method: str, path: str, **parts: Any) -> Json:
        """Send a request with retries. Use it only for requests that do no harm if they arrive twice."""
        retrying = Retrying(
            retry=retry_if_exception_type(Transient),
            stop=stop_after_attempt(self._dialect.settings.retries + 1),
            wait=lambda state: min(caller.backoff(state), caller.LONGEST_WAIT),
            reraise=True,
        )
        try:
            return retrying(self._exchange, method, path, **parts)
        except Transient as fault:
            raise Outage(f"{fault} Run again to resume.") from None
        except Rejected as fault:
            raise (NotFound if fault.status in _NO_SUCH_PATH else JudgeError)(str(fault)) from None

    def _exchange(
        self,
        method: str,
        path: str,
        into: tuple[IO[bytes], int] | None = None,
        params: Json | None = None,
        **parts: Any,
    ) -> Json:
        """Send a request once, and return its JSON.

        With `into`, the body goes to a file from a given offset instead. If a key from `api_key_command` is refused,
        the request is sent once more, with a new key.
        """
        url = self._url.copy_with(userinfo=b"", path=self._root + path).copy_merge_params(params or {})
        headers = httpx.Headers(self._keys.headers[self._url])
        headers.update(parts.pop("headers", {}))
        if "files" in parts:
            del headers["content-type"]
        timeout = httpx.Timeout(self._dialect.settings.timeout, connect=caller.CONNECTING).as_dict()
        command, key = self._dialect.key_command, None
        for _ in range(2 if command else 1):
            key = command.key(refused=key) if command else None
            sent = self._keys.with_fetched_key(headers, self._url, key) if key else headers
            request = httpx.Request(method, url, headers=sent, extensions={"timeout": timeout}, **parts)
            response, payload = self._send(request, into)
            if response.status_code != 401:
                break
        if response.is_success and isinstance(payload, dict):
            return payload
        if response.status_code == 204:
            return {}
        if response.is_client_error:
            wording = f"{self._quote(error_message(response, payload))}."
            if FULL.search(response.text):
                raise QueueFull(wording)
            if response.status_code == 413 or (response.status_code == 400 and _TOO_LARGE.search(response.text)):
                raise TooLarge(wording)
        ending = ending_or_raise(response, payload, (), self._keys.scrub_error, self._keys.advice)
        raise Rejected(f"The server answered {response.status_code}: {ending}.", response.status_code, ())

    def _send(self, request: httpx.Request, into: tuple[IO[bytes], int] | None) -> tuple[httpx.Response, Any]:
        content = bytearray()
        try:
            with (
                httpx.HTTPTransport(caller.tls(), proxy=proxy_for(request.url)) as transport,
                closing(transport.handle_request(request)) as streamed,
            ):
                if into and streamed.status_code == 200:
                    file, start = into
                    file.truncate(file.seek(start))
                    file.writelines(streamed.iter_bytes())
                    return streamed, {}
                for part in streamed.iter_bytes():
                    caller.extend(content, part)
        except httpx.RequestError as error:
            raise caller.broken(error, request.url, self._keys) from None
        return caller.whole(streamed, content)
