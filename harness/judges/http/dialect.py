"""What differs between chat APIs: the address, the body of a request, and the shape of an answer."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import httpx

from harness.config.served_judges import HostedJudgeConfig, HttpJudgeConfig
from harness.judges.batches import BatchApi
from harness.judges.http.key_command import KeyCommand
from harness.judges.judge import THINKING_TOKENS, Ability
from harness.trials.exchange import SPACE_MARKS, CacheMark, Call, Reply, Request

Json = dict[str, Any]
RequestOption = Callable[[Request], Json]
"""Gives the request fields that ask for one ability. Servers differ in which option they take."""

MALFORMED_PAYLOAD = (LookupError, TypeError, AttributeError, ValueError)
"""The errors that reading JSON of an unexpected shape can raise."""
VERDICT_TOOL = {"name": "verdict", "description": "Give your verdict."}
_TOOL_CALL_TOKENS = 64
"""The output tokens that a tool call may take besides its arguments."""
_TOP_TOKENS_KEPT = 20


class ServerReply(NamedTuple):
    """A reply, with what else the server's response says about it."""

    reply: Reply
    thought: bool = False
    """Whether the server says that the model thought first."""


class HttpApi:
    """What a connection must know of any HTTP API: its settings, how it takes a key, and how it streams."""

    HEADERS: ClassVar[Mapping[str, str]] = {}

    def __init__(self, settings: HttpJudgeConfig) -> None:
        self.settings = settings
        self.key_command: KeyCommand | None = None
        """The judge's `api_key_command`, which its direct calls and its batches share."""

    def key_header(self, url: httpx.URL, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"}

    def join_events(self, events: Sequence[Json]) -> Json | None:
        """The JSON of a whole response, from a stream's events, or None if they stop short.

        It may raise one of `MALFORMED_PAYLOAD`.
        """
        return None


class Dialect(HttpApi, ABC):
    """How one chat API writes a request and its response.

    The capability checks set `chosen`, `dropped`, `thinking_tokens`, `token_ids` and `marks_cache`, by what the server
    does.
    """

    DEFAULT_URL: ClassVar[str]
    PAID: ClassVar[bool] = False
    """Whether calls cost money as a rule, even through a gateway on loopback."""
    SMALLEST_CUT: ClassVar[int] = 0
    """A lower count of prompt tokens than this says nothing of truncation."""
    SMALLEST_OUTPUT_LIMIT: ClassVar[int] = 1
    OPTIONAL: ClassVar[frozenset[str]] = frozenset({"max_tokens", "temperature", "seed"})
    """Fields of our own that can be left out or put another way."""

    def __init__(self, settings: HttpJudgeConfig) -> None:
        super().__init__(settings)
        self.chosen: dict[Ability, RequestOption] = {}
        self.dropped: set[str] = set()
        """Fields of our own that the server rejects."""
        self.thinking_tokens = 0 if settings.reasoning_effort in (None, "none") else THINKING_TOKENS
        self.token_ids: dict[str, set[int]] = {}
        self.marks_cache = False
        """Whether calls tell the provider's prompt cache what to keep."""
        self.streams = isinstance(settings, HostedJudgeConfig) and settings.stream
        self.uses_tool = isinstance(settings, HostedJudgeConfig) and settings.tool_call

    @abstractmethod
    def chat_path(self, base: str) -> str:
        """The path of the chat endpoint, given that of `base_url` without a final slash."""

    @abstractmethod
    def request_options(self, ability: Ability) -> Sequence[RequestOption]:
        """The request options that may give this ability, in the order in which the capability checks try them."""

    @abstractmethod
    def fields(self, request: Request, output_limit: int, seed: int) -> Json:
        """The part of the body that does not depend on an ability."""

    @abstractmethod
    def read(self, payload: Any, request: Request) -> ServerReply:
        """The reply in a response's JSON. Raises one of `MALFORMED_PAYLOAD` if it holds none."""

    def check_settings(self, urls: Sequence[httpx.URL]) -> None:
        """Raise `ValueError`, with the fix, for settings that this API cannot take."""

    def reserved_fields(self) -> dict[str, str]:
        """The fields that `extra_body` cannot set here, besides those that it never can, each with what to do."""
        reserved = {}
        if isinstance(self.settings, HostedJudgeConfig):
            reserved["stream"] = "remove it, and use this judge's `stream`"
        if self.uses_tool:
            reserved |= dict.fromkeys(("tools", "tool_choice"), "`tool_call` sends a tool of its own")
        return reserved

    def calls_tool(self, request: Request) -> bool:
        """Whether this request asks for its verdict in a tool call."""
        return self.uses_tool and request.constraint == "schema"

    def stream_fields(self) -> Json:
        """The fields that ask for a stream, with its usage."""
        return {"stream": True}

    def lacks(self) -> dict[Ability, str]:
        """What this API is documented not to do."""
        return {}

    def batch_api(self, urls: Sequence[httpx.URL]) -> BatchApi | None:
        """The provider's batch API, or None if the server is known to have none."""
        return None

    def usage(self, payload: Any) -> Reply:
        """The counts of tokens, which a failed call may have too. It may raise as `read` does."""
        return Reply()

    def refunds_unused_tokens(self, url: httpx.URL) -> bool:
        """Whether the provider's rate limit counts the tokens that a reply used, and not its output token limit."""
        return True

    def tokenize_path(self, base: str) -> str | None:
        return None

    def model_paths(self, url: httpx.URL) -> Sequence[str]:
        """Where the server at this `base_url` may describe its model's files."""
        return ()

    def weights(self, payload: Any) -> Json:
        """What a page of `model_paths` says of the model's files. It may raise as `read` does."""
        return {}

    def may_take_cache_marks(self, url: httpx.URL, plain: Reply) -> bool:
        """Whether preflight should try a cache mark, given the server's reply to a plain question."""
        return False

    def with_cache_marks(self, body: Json, marks: Sequence[CacheMark]) -> Json:
        return body

    def output_limit(self, request: Request) -> int:
        """The output token limit to send with this request."""
        if request.readout == "logits":
            return self.SMALLEST_OUTPUT_LIMIT
        thinking = self.thinking_tokens if request.thinking else 0
        tool_call = _TOOL_CALL_TOKENS if self.calls_tool(request) else 0
        return self.settings.max_tokens or max(request.max_tokens + thinking + tool_call, self.SMALLEST_OUTPUT_LIMIT)

    def body(self, request: Request, output_limit: int, seed: int, marks: Sequence[CacheMark] = ()) -> Json:
        """The whole JSON body, with the chosen request option for each ability that the request needs."""
        needs: dict[Ability, bool] = {
            "schema": request.constraint == "schema",
            "choice": request.constraint == "choice",
            "prefill": bool(request.prefill),
            "logprobs": request.readout == "logits",
            "no_thinking": not request.thinking,
        }
        body = merged(self.fields(request, output_limit, seed), self.settings.extra_body)
        for ability, option in self.chosen.items():
            if needs[ability]:
                body = merged(body, option(request))
        return self.with_cache_marks(body, marks) if self.marks_cache else body

    def sampling(self, seed: int) -> Json:
        """The fields for temperature and seed. Each call has its own seed, so that repeats are independent samples."""
        temperature = self.settings.temperature
        fields = {"temperature": temperature, "seed": seed} if temperature else {"temperature": 0}
        return {name: value for name, value in fields.items() if name not in self.dropped}

    def effort(self, request: Request) -> str | None:
        """The user's reasoning effort, unless a request option that turns thinking off takes its place."""
        return self.settings.reasoning_effort if request.thinking or "no_thinking" not in self.chosen else None


def seed_of(call: Call) -> int:
    """A call's sampling seed, from its hash. It has 31 bits, which every server takes."""
    return int(call.key[:8], 16) >> 1


def fixed(**fields: Any) -> RequestOption:
    """A request option that always adds these fields."""
    return lambda request: fields


def merged(base: Json, more: Mapping[str, Any]) -> Json:
    """`base` updated with `more`. Mappings are merged in depth, and null removes a field."""
    whole = dict(base)
    for name, value in more.items():
        if value is None:
            whole.pop(name, None)
        elif isinstance(value, dict) and isinstance(whole.get(name), dict):
            whole[name] = merged(whole[name], value)
        else:
            whole[name] = value
    return whole


def messages(request: Request) -> list[Json]:
    """The request's chat messages as JSON, with any prefill as the assistant's last turn."""
    turns = [{"role": role, "content": content} for role, content in request.messages]
    return [*turns, {"role": "assistant", "content": request.prefill}] if request.prefill else turns


def count(value: object) -> int | None:
    """The value if it is a valid count of tokens, or else None."""
    return value if type(value) is int and 0 <= value < 2**31 else None


def generated(content: object, request: Request) -> str | None:
    """The generated text, without the prefill that llama-server repeats before it."""
    if content is not None and not isinstance(content, str):
        raise TypeError("the content is not text")
    return content and content.removeprefix(request.prefill)


def next_tokens(entries: Sequence[Json] | None, request: Request) -> tuple[tuple[str, float], ...]:
    """The log-probabilities to store: those of the likeliest first tokens, and of the symbols wherever they rank."""
    if request.readout != "logits" or not entries:
        return ()
    candidates = sorted(_finite(entries[0].get("top_logprobs") or ()), key=lambda candidate: -candidate[1])
    rest = (pair for pair in candidates[_TOP_TOKENS_KEPT:] if pair[0].strip(SPACE_MARKS) in request.symbols)
    return (*candidates[:_TOP_TOKENS_KEPT], *rest)


def _finite(candidates: Iterable[Json]) -> Iterable[tuple[str, float]]:
    for candidate in candidates:
        if candidate["logprob"] is not None and -math.inf < candidate["logprob"] < 1e-3:
            yield str(candidate["token"]), float(candidate["logprob"])
