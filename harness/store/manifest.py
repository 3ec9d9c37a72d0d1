"""manifest.json: what was run. Later releases read it, so a new field needs a default."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields, replace
from functools import cache
from importlib import metadata
from typing import Annotated, Any

from pydantic import SerializerFunctionWrapHandler, WrapSerializer

from harness.config.judge import Price
from harness.config.settings import Settings
from harness.corpus.corpus import CorpusMetadata, EditedLabel, LoadReport
from harness.judges.judge import Capabilities
from harness.judges.support import Support
from harness.messages import Message, Segment
from harness.trials.condition import Condition

FORMAT_VERSION = 3
_LIBRARIES = ("judge-audit-harness", "numpy", "scipy", "pandas", "jinja2", "torch", "transformers", "vllm")
_FIRST_CONDITION_KEYS = (
    *("name", "reading", "instruction", "template", "constraint", "constraint_required", "max_tokens", "thinking"),
    *("base", "obstacle", "placement", "system", "orders", "step"),
)


def _in_stored_order(condition: Condition, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
    """A condition's keys with its name first, and its base classes' fields where every manifest has them."""
    stored: dict[str, Any] = serialise(condition)
    return {key: stored[key] for key in _FIRST_CONDITION_KEYS} | stored


@dataclass(frozen=True)
class JudgeRecord:
    """What a run stores about one judge."""

    name: str
    backend: str
    conditions: tuple[Annotated[Condition, WrapSerializer(_in_stored_order)], ...]
    support: dict[str, Support] = field(default_factory=dict)
    """Why a condition was not run or ran unconstrained, by condition. The others are not listed."""
    model: str = ""
    served_models: tuple[str, ...] = ()
    """Every model that its stored replies name."""
    family: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    """If the judge is a panel, the names of its members."""
    temperature: float | None = None
    price: Price | None = None
    capabilities: Capabilities | None = None
    preflight: tuple[int, int, int] = (0, 0, 0)
    """The calls, prompt tokens and reply tokens of all its capability checks."""
    accounts: tuple[LoadReport, ...] = ()
    """For a recorded judge, how many rows were read and used from each file."""
    prompts_hash: str = ""
    stopped: str = ""
    """Why it has calls left to make, or "" if it has none."""
    waiting: bool = False
    """Whether it only has to wait: a batch is out, or the provider's queue is full."""
    received: int = 0
    """How many replies this run stored."""
    costs: dict[str, float] = field(default_factory=dict)
    """By condition, what the replies that the results rest on cost. The first format has none."""
    version: int = 0
    """Its number among this judge's versions in the call log, or 0 if it is not one of them."""
    leaked: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By condition, the ids of the rated items whose text stands in its prompt."""
    hidden_prompts: tuple[int, ...] = ()
    """The numbers of its versions whose prompts quote an item that this run holds out."""

    def primary_condition(self, ran: Collection[str], wanted: str | None) -> Condition | None:
        """Of its unprobed conditions that `ran`, the `wanted` one or else the first. None if none ran."""
        formats = [condition for condition in self.conditions if not condition.base and condition.name in ran]
        return next((condition for condition in formats if condition.name == wanted), formats[0] if formats else None)

    def conditions_by_support(self) -> dict[Support, list[str]]:
        """The conditions in `support`, grouped by their status and reason."""
        alike: dict[Support, list[str]] = {}
        for condition, support in self.support.items():
            alike.setdefault(support, []).append(condition)
        return alike


@dataclass(frozen=True)
class Spent:
    """An amount of money spent on calls."""

    known: float
    possible: float
    """What may come on top of `known` at worst, for calls whose usage never came and batches that are out."""


@dataclass(frozen=True)
class Manifest:
    """The contents of manifest.json."""

    format_version: int
    created: str
    config: dict[str, Any]
    """The whole config, with its defaults filled in."""
    corpus: CorpusMetadata
    judges: tuple[JudgeRecord, ...]
    warnings: tuple[str, ...] = ()
    """What was noticed while sending, and cannot be found again from the tables."""
    data_hashes: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file in snapshot/."""
    versions: dict[str, str] = field(default_factory=dict)
    spent: Spent | None = None
    """The cost of all the priced calls that the folder has ever made."""
    criteria: tuple[str, ...] = ()
    """The named criteria. Each has a manifest and a snapshot in criteria/, and `data_hashes` are of those manifests."""
    criterion: str = ""
    """In the manifest of a named criterion, its name."""
    final: bool = False
    """Whether the items are the held-out ones, so that no output may show any of them."""
    edited_labels: tuple[EditedLabel, ...] = ()
    messages: tuple[tuple[Segment, ...], ...] = ()
    """In the file only: the segments of each text above that was a `Message`. The first two formats have none."""

    @property
    def criterion_names(self) -> tuple[str, ...]:
        """The run's criteria. A config without `criteria` has one, whose name is empty."""
        return self.criteria or ("",)

    @property
    def baselines(self) -> set[str]:
        """The names of the judges that follow a fixed rule."""
        return {judge.name for judge in self.judges if judge.backend == "baseline"}

    @property
    def settings(self) -> Settings:
        return Settings.model_validate({key: self.config[key] for key in Settings.model_fields if key in self.config})


def with_segments(manifest: Manifest) -> Manifest:
    """The manifest as it is written: JSON keeps only a `Message`'s text, so its segments go into `messages`."""
    found: dict[str, tuple[Segment, ...]] = {}

    def note(text: str) -> str:
        if isinstance(text, Message):
            found[text] = text.segments
        return text

    _map_texts(manifest, note)
    return replace(manifest, messages=tuple(found.values()))


def with_messages(stored: Manifest) -> Manifest:
    """The reverse of `with_segments`: each text whose segments were listed becomes a `Message` again."""
    messages: dict[str, str] = {message: message for message in map(Message, stored.messages)}
    restored: Manifest = _map_texts(replace(stored, messages=()), lambda text: messages.get(text, text))
    return restored


def _map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy with `change` applied to each text, in the records that can hold messages."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Manifest | CorpusMetadata | LoadReport | JudgeRecord | Support):
        names = (one.name for one in fields(value) if one.name != "config")
        return replace(value, **{name: _map_texts(getattr(value, name), change) for name in names})
    if isinstance(value, dict):
        return {_map_texts(key, change): _map_texts(entry, change) for key, entry in value.items()}
    if type(value) is tuple:
        return tuple(_map_texts(entry, change) for entry in value)
    return value


@cache
def library_versions() -> dict[str, str]:
    return {name: found.version for name in _LIBRARIES for found in metadata.distributions(name=name)}
