"""The `judges:` section: each entry is one backend's settings."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, field_serializer, field_validator, model_validator

from harness.config.judge import JudgeConfig, LiveJudgeConfig
from harness.config.local_judges import TransformersConfig
from harness.config.recorded_judges import RecordedConfig
from harness.config.replies import ReplyOptions
from harness.config.secrets import HIDDEN, SECRET_NAME, may_hold_key
from harness.config.section import Text
from harness.config.served_judges import HttpJudgeConfig, ServedJudgeConfig


class BaselineConfig(JudgeConfig):
    backend: Literal["baseline"]
    prefers: Literal["longer", "first"] = "longer"
    """The fixed rule: it picks the `longer` response, in characters, or the one that is shown `first`."""


class PanelConfig(JudgeConfig):
    backend: Literal["panel"]
    members: list[Text] = Field(min_length=2)
    """Other judges, by name. Its verdict is the mean of theirs, or on a nominal scale the commonest."""

    @field_validator("members")
    @classmethod
    def _members_differ(cls, members: list[str]) -> list[str]:
        if twice := [name for name in members if members.count(name) > 1]:
            raise ValueError(f"'{twice[0]}' is listed twice. List each member once")
        return members


class OwnJudgeConfig(LiveJudgeConfig, ReplyOptions):
    """Settings of the user's own function, command or service."""

    NOT_HASHED: ClassVar[frozenset[str]] = LiveJudgeConfig.NOT_HASHED | {
        *ReplyOptions.model_fields,
        *("concurrency", "timeout", "retries", "headers", "api_key_env"),
    }

    backend: str
    model: Text = ""
    """The model behind the judge, for the report."""
    version: Text | None = None
    """Any text. Stored replies are reused while it stays the same. Without it, they serve only to resume an unfinished
    run."""
    concurrency: int | None = Field(None, gt=0, le=1024)
    """The most calls in flight. By default, 8, or 1 for a function that is not async."""
    timeout: float = Field(300, gt=0)
    """Seconds to wait for one reply. A function that is not async has no limit unless you set one."""
    retries: int = Field(2, ge=0, le=100)
    """How often a failed call is tried again, before it counts as unusable."""

    @model_validator(mode="after")
    def _sets_nothing_of_a_prompt(self) -> Self:
        for key in ("price", "temperature", "max_tokens"):
            if self.backend != "function" and getattr(self, key):
                raise ValueError(f"`{key}` does not apply to a judge that calls its model by itself. Remove it")
        return self


def _check_function(given: object) -> object:
    if not (callable(given) or (isinstance(given, str) and re.fullmatch(r"(.+\.py|\w+(\.\w+)*):\w+(\.\w+)*", given))):
        raise ValueError("name a file or a module and then its function, as in app/judges.py:grade or app.judges:grade")
    return given


class FunctionConfig(OwnJudgeConfig):
    backend: Literal["function"]
    function: Annotated[Callable[..., object] | str, BeforeValidator(_check_function)]
    """`app/judges.py:grade` or `package.module:grade`. In the Python API, it can be the function itself."""

    @field_serializer("function", when_used="json")
    def _by_name(self, function: Callable[..., object] | str) -> str:
        return function if isinstance(function, str) else _name_of(function)


def _check_command(given: object) -> object:
    if isinstance(given, str) and len(given.split()) > 1:
        raise ValueError("no shell is used, so list the program and each argument apart, as in [node, judge.js]")
    return [given] if isinstance(given, str) else given


class CommandConfig(OwnJudgeConfig):
    backend: Literal["command"]
    command: Annotated[list[Text], BeforeValidator(_check_command), Field(min_length=1)]
    """The program and its arguments. It runs in the config's folder, without a shell."""

    @field_serializer("command", when_used="json")
    def _hide_keys(self, command: list[str]) -> list[str]:
        return [
            HIDDEN if may_hold_key(argument) or (before.startswith("-") and SECRET_NAME.search(before)) else argument
            for before, argument in pairwise(["", *command])
        ]


class EndpointConfig(OwnJudgeConfig):
    backend: Literal["endpoint"]
    url: Text
    """The address to which each item's columns are posted."""
    api_key_env: Text | None = None
    """The environment variable that holds a key, which is sent as a bearer token."""
    headers: dict[str, Text] = Field(default_factory=dict, repr=False)
    """More HTTP headers. `${NAME}` in a value stands for that environment variable."""

    @property
    def http(self) -> HttpJudgeConfig:
        """These settings as the HTTP layer takes them."""
        shared = self.model_dump(include={"name", "model", "api_key_env", "headers", "timeout"})
        return HttpJudgeConfig(base_url=self.url, **shared)

    @field_serializer("url", when_used="json")
    def _hide_in_url(self, url: str) -> str:
        return self.http.public_url(url)

    @field_serializer("headers", when_used="json")
    def _hide_headers(self, given: dict[str, str]) -> dict[str, str]:
        return dict.fromkeys(given, HIDDEN)


def _name_of(function: object) -> str:
    if isinstance(function, str):
        return function.rpartition(":")[2]
    return getattr(function, "__name__", type(function).__name__)


def _spell_out(given: Any) -> Any:
    """Expand the short forms of a function judge: a bare function, or a mapping without `backend` or `name`."""
    given = {"function": given} if callable(given) else given
    if isinstance(given, dict) and "function" in given:
        return {"backend": "function", "name": _name_of(given["function"]), **given}
    return given


AnyJudgeConfig = Annotated[
    TransformersConfig
    | ServedJudgeConfig
    | RecordedConfig
    | BaselineConfig
    | PanelConfig
    | FunctionConfig
    | CommandConfig
    | EndpointConfig,
    Field(discriminator="backend"),
    BeforeValidator(_spell_out),
]
