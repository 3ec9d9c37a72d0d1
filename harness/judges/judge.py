"""The two kinds of judge: one answers requests, and the other already has its verdicts."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from harness.config.judge import LiveJudgeConfig
from harness.corpus.corpus import LoadReport
from harness.judges.batches import BatchApi
from harness.trials.columns import ColumnInput
from harness.trials.exchange import Call, Reply, Request
from harness.trials.parsing import ReplyParser

Ability = Literal["schema", "choice", "prefill", "logprobs", "temperature", "no_thinking"]
Deliver = Callable[[Call, Reply], None]
"""Receives each reply as it arrives."""
Settle = Callable[[Reply | None], None]
"""Enters a finished attempt in the ledger, by the reply's token counts. None means that it surely cost nothing."""
Meter = Callable[[Request, int, bool], Settle | None]
"""Applies the cost cap to one attempt, given the request, its output token limit and whether it is a capability
check. It returns None while the attempt must wait for others to finish, and raises `JudgeError` if it would pass the
cap."""

THINKING_TOKENS = 8192
"""The tokens that are added to the output limit of a model that thinks before it answers."""


@dataclass(frozen=True)
class Capabilities:
    """What the capability checks found: the model that is served, and what the backend cannot do.

    The values of `lacks` and `unreadable` are reasons, in words that follow "not run: ".
    """

    lacks: dict[Ability, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    """Symbols whose probability cannot be read, as when the tokenizer splits one or merges it with the prefill."""
    model: str = ""
    """The model that the backend says it serves."""
    weights: dict[str, str] = field(default_factory=dict)
    """Whatever else it tells of the model's files, such as their `digest` or `size`."""

    def differing_weights(self, other: "Capabilities") -> list[str]:
        """The names of the facts in `weights` that both have, and on which they differ."""
        return [name for name, value in self.weights.items() if other.weights.get(name, value) != value]


class Judge(ABC):
    """A live judge. Making one is cheap: it loads nothing and sends nothing before `preflight`."""

    servers: Sequence[str] = ()
    """The address of each replica, without what could be a key. A judge that has any passes each attempt
    through `meter`."""
    hosted = False
    """Whether its calls may cost money."""
    batched = False
    """Whether its missing calls go out through `batch_api`."""
    batch_api: BatchApi | None = None
    """Its provider's batch API, if it may have one. Batches that are out are collected even if `batched` is off."""
    warnings: Sequence[str] = ()
    """What it noticed while it ran."""
    halted = False
    takes: ColumnInput | None = None
    """What it is given, if it builds its own prompt from an item's columns."""
    source: str | None = None
    """For the user's own judge without a `version`: a hash of its source. Its replies are reused only to resume."""
    fingerprint: str | None = None
    """For the user's own judge with a `version`: a hash of its code, to notice an edit, or "" if it cannot be read."""
    has_answered = False
    """Whether it has given any reply, in this run or an earlier one."""
    failed_before: Set[str] = frozenset()
    """The keys of the calls that failed in an earlier run."""

    def __init__(self, config: LiveJudgeConfig) -> None:
        self.settings = config
        self.meter: Meter = lambda request, output_limit, is_preflight: lambda reply: None

    def identity(self) -> dict[str, Any]:
        """The settings that could change a reply, which go into each call's hash.

        A setting at its default is left out, so that adding a setting to a backend keeps stored replies valid.
        """
        return self.settings.model_dump(mode="json", exclude=set(self.settings.NOT_HASHED), exclude_defaults=True)

    def source_text(self) -> str:
        """The code of the user's own judge, which is searched for rated items. It is never stored."""
        return ""

    def declared(self) -> Capabilities:
        """The capabilities that are known without loading a model or sending a request."""
        return Capabilities()

    def model_version(self, name: str) -> str:
        """The part of a reply's `model` that tells one model from another. A local model's is after an `@`."""
        return name.rpartition("@")[2] if "@" in name else ""

    def with_cache_marks(self, calls: Iterable[Call]) -> Iterable[Call]:
        """The calls, marked for the provider's prompt cache if it needs that."""
        return calls

    def unset_variables(self) -> list[str]:
        """The environment variables that it needs and lacks."""
        return []

    def output_limit(self, request: Request) -> int:
        """The output token limit: the most tokens that a reply to this request can take."""
        return self.settings.max_tokens or request.max_tokens + (THINKING_TOKENS if request.thinking else 0)

    @abstractmethod
    def preflight(self, examples: Sequence[Request]) -> Capabilities:
        """Load or connect, and run the capability checks for requests like these."""

    @abstractmethod
    def answer(self, calls: Iterable[Call], deliver: Deliver) -> None:
        """Pass each reply to `deliver` as it arrives, from one thread at a time.

        `calls` is lazy, and may be very long. Raises `JudgeError` if some could not be answered.
        """

    def halt(self) -> None:
        """Start no more calls, so that `answer` ends with those in flight. A signal handler calls this."""
        self.halted = True

    def close(self) -> None:  # noqa: B027
        """Free whatever `preflight` took."""


@dataclass(frozen=True)
class RecordedVerdicts:
    """The verdicts of a judge that makes no calls."""

    rows: pd.DataFrame
    """One row for each `item`, `condition`, `order` (`ab`, `ba` or `combined`) and `repeat`. It has the raw
    `reply`, or else the `code` as shown (nullable, an index from 0); a row with neither is unusable.
    The rows have a `confidence` if the recorded table has one."""
    parser: ReplyParser
    accounts: tuple[LoadReport, ...] = ()
    members: tuple[str, ...] = ()
    """For a panel, the names of the judges from whose verdicts its own are worked out."""
    unmatched: pd.DataFrame | None = None
    """As `rows`, for the recorded verdicts on items that the corpus lacks."""
