"""The judge behind a server or a hosted API."""

import gc
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import wait
from contextlib import ExitStack
from typing import Any, TypeVar

import httpx
from anyio.from_thread import start_blocking_portal

from harness.config.root import Config
from harness.config.secrets import SECRET_NAME
from harness.errors import JudgeError
from harness.judges.batches import NO_BATCH_API
from harness.judges.http.cache_marks import with_cache_marks
from harness.judges.http.caller import Caller, Connection
from harness.judges.http.dialect import Dialect
from harness.judges.http.faults import Fault
from harness.judges.http.key_command import KeyCommand
from harness.judges.http.keys import Keys, check_key_settings, key_variable, unset_variables
from harness.judges.http.preflight import Preflight, explain
from harness.judges.http.replicas import Replica, base_urls, origin, proxy_for
from harness.judges.http.workers import Workers
from harness.judges.judge import Capabilities, Deliver, Judge
from harness.judges.tokens import TruncationDetector
from harness.messages import private
from harness.trials.exchange import Call, Request

T = TypeVar("T")
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_OUR_FIELDS = {
    "model": "use `model`",
    "temperature": "use `temperature`",
    "max_tokens": "use `max_tokens`",
    "max_completion_tokens": "use `max_tokens`",
    "num_predict": "use `max_tokens`",
    "num_ctx": "use `num_ctx`",
    **dict.fromkeys(("messages", "system"), "use `template` or `system`"),
    **dict.fromkeys(("response_format", "format", "grammar", "structured_outputs"), "each format sets its constraint"),
    **dict.fromkeys(("stream", "n", "logprobs", "top_logprobs", "truncate", "shift"), "remove it"),
}


class HttpJudge(Judge):
    """A judge that is called over HTTP, in the given dialect."""

    def __init__(self, dialect: Dialect, config: Config) -> None:
        super().__init__(dialect.settings)
        self._dialect = dialect
        try:
            self._urls = base_urls(dialect.settings, dialect.DEFAULT_URL)
            check_key_settings(dialect.settings)
            dialect.check_settings(self._urls)
            _check_extra_body(dialect, config.conditions.repeats)
            self.batched, self.batch_api = dialect.settings.batch, dialect.batch_api(self._urls)
            if self.batched and not self.batch_api:
                raise ValueError(NO_BATCH_API.rstrip("."))
            if self.batched and len(self._urls) > 1:
                raise ValueError("batches go to one address. List one in `base_url`, or remove `batch`")
        except ValueError as error:
            raise config.error(f"judges ({self.settings.name})", f"{error}.") from None
        self.servers = [self._public(url) for url in self._urls]
        if command := dialect.settings.api_key_command:
            dialect.key_command = KeyCommand(command, config.file.parent)
        self.hosted = dialect.PAID or bool(command) or any(key_variable(dialect.settings, url) for url in self._urls)
        self._open = ExitStack()
        self._replicas: list[Replica] = []
        self._truncation = TruncationDetector()

    def identity(self) -> dict[str, Any]:
        """The settings and headers that could change a reply.

        Headers count because one can choose a model. Those that hold a key are left out.
        """
        headers = self._dialect.settings.headers
        counted = {name.lower(): value for name, value in headers.items() if not SECRET_NAME.search(name)}
        return {name: value for name, value in (super().identity() | {"headers": counted}).items() if value != {}}

    def model_version(self, name: str) -> str:
        """The model's name without a router's provider, since all its providers serve the same model."""
        return name.partition(" via ")[0]

    def with_cache_marks(self, calls: Iterable[Call]) -> Iterable[Call]:
        return with_cache_marks(calls) if self._dialect.marks_cache else calls

    def unset_variables(self) -> list[str]:
        return unset_variables(self._dialect.settings, self._urls)

    def output_limit(self, request: Request) -> int:
        return self._dialect.output_limit(request)

    def declared(self) -> Capabilities:
        return Capabilities(self._dialect.lacks())

    def preflight(self, examples: Sequence[Request]) -> Capabilities:
        self.close()
        keys = Keys(self._dialect, self._urls)
        self._caller = Caller(self._dialect, keys, self.meter)
        # The loop has a thread of its own, since the caller's may already run one, as in a notebook.
        self._portal = self._open.enter_context(start_blocking_portal())
        return self._run(lambda: self._check_replicas([self._replica(url, keys) for url in self._urls], examples))

    def answer(self, calls: Iterable[Call], deliver: Deliver) -> None:
        marked = self.with_cache_marks(calls)
        self._run(lambda: Workers(self._caller, self._replicas, self._truncation, self._is_alive).run(marked, deliver))

    def halt(self) -> None:
        super().halt()
        self._caller.halted = True

    def close(self) -> None:
        self._open.close()

    def _run(self, work: Callable[[], Awaitable[T]]) -> T:
        """Run a coroutine on the judge's event loop, and wait for its result."""
        # At its usual pace, the collector goes over the calls in flight again and again, for a sixth of the CPU.
        usual, future = gc.get_threshold(), self._portal.start_task_soon(work)
        try:
            gc.set_threshold(max(usual[0], _OBJECTS_BETWEEN_COLLECTIONS))
            # A wait without a time-out misses a Ctrl-C that lands on another thread, and any on Windows.
            while not future.done():
                wait([future], 0.1)
            return future.result()
        finally:
            future.cancel()
            gc.set_threshold(*usual)

    async def _check_replicas(self, replicas: Sequence[Replica], examples: Sequence[Request]) -> Capabilities:
        """Run the capability checks on every replica. One that fails them is left out, and the others must agree."""
        found: dict[Replica, Capabilities] = {}
        faults: dict[Replica, Fault] = {}
        async with Connection(self._caller.dialect, self._caller.keys) as connection:
            for replica in replicas:
                settled, self._dialect.chosen = self._dialect.chosen, {}
                preflight = Preflight(self._caller, connection, [replica])
                try:
                    found[replica] = await preflight.run(examples)
                    self._truncation = preflight.truncation
                except Fault as fault:
                    faults[replica], self._dialect.chosen = fault, settled
                if settled and (settled != self._dialect.chosen):
                    raise _unlike(replica)
        if not found:
            raise explain(next(iter(faults.values())), list(self._dialect.settings.extra_body))
        self._replicas, first = list(found), next(iter(found.values()))
        for replica, other in found.items():
            if other.lacks.keys() != first.lacks.keys():
                raise _unlike(replica)
            renamed = self.model_version(other.model) != self.model_version(first.model)
            if (renamed or other.differing_weights(first)) and not self.settings.allow_model_change:
                raise JudgeError(
                    f"{origin(replica.chat)} serves another model, or another file, than the other replicas. Make it "
                    "a judge of its own. If they count as one model, set `allow_model_change: true`."
                )
        self.warnings = [
            private(
                f"{origin(replica.chat)} was left out. {fault}", instead="One of its servers failed, and was left out."
            )
            for replica, fault in faults.items()
        ]
        return first

    async def _is_alive(self, connection: Connection) -> bool:
        return await Preflight(self._caller, connection, self._replicas).is_alive()

    def _replica(self, url: httpx.URL, keys: Keys) -> Replica:
        path = self._dialect.tokenize_path(url.path.rstrip("/"))
        tokenize = url.copy_with(userinfo=b"", path=path) if path else None
        model_pages = [url.copy_with(userinfo=b"", path=path) for path in self._dialect.model_paths(url)]
        return Replica(self._chat(url), tokenize, keys.headers[url], proxy_for(url), model_pages)

    def _public(self, url: httpx.URL) -> str:
        """The chat address without anything that could be a key."""
        kept = [(name, value) for name, value in url.params.multi_items() if not SECRET_NAME.search(name)]
        return str(self._chat(url).copy_with(params=tuple(kept)))

    def _chat(self, url: httpx.URL) -> httpx.URL:
        return url.copy_with(userinfo=b"", path=self._dialect.chat_path(url.path.rstrip("/")))


def _unlike(replica: Replica) -> JudgeError:
    return JudgeError(
        f"{origin(replica.chat)} does not honour the same requests as the other replicas. "
        "Start them alike, or make it a judge of its own."
    )


def _check_extra_body(dialect: Dialect, repeats: int) -> None:
    extra = dialect.settings.extra_body
    options, reserved = extra.get("options"), _OUR_FIELDS | dialect.reserved_fields()
    for name in (*extra, *(options if isinstance(options, dict) else ())):
        if name in reserved:
            raise ValueError(f"`extra_body` cannot set `{name}`: {reserved[name]}")
        if name == "seed" and repeats > 1:
            raise ValueError("one `seed` in `extra_body` would make the repeats alike. Remove it")
