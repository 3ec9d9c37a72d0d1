"""Settings of the judges behind a server or a hosted API, and of vLLM."""

import os
import re
from typing import Any, ClassVar, Literal

from pydantic import Field, JsonValue, field_serializer

from harness.config.judge import LiveJudgeConfig
from harness.config.secrets import HIDDEN, SECRET_NAME
from harness.config.section import Text


class HttpJudgeConfig(LiveJudgeConfig):
    """Settings of a judge that is called over HTTP.

    When they are dumped as JSON, as for the manifest, anything that could be an API key is hidden.
    """

    # `base_url` and `headers` do count, but not as they are written: see `HttpJudge`.
    NOT_HASHED: ClassVar[frozenset[str]] = LiveJudgeConfig.NOT_HASHED | {
        "base_url",
        "headers",
        "api_key_env",
        "api_key_command",
        "stream",
        "concurrency",
        "timeout",
        "retries",
        "requests_per_minute",
        "tokens_per_minute",
        "batch",
        "batch_model",
    }

    base_url: list[Text] | Text | None = Field(None, min_length=1)
    """The server, or a list of replicas that serve the same model. By default, the backend's usual address."""
    api_key_env: Text | None = None
    """The environment variable that holds the key. By default, a provider's own host gets its usual variable, and any
    other host gets no key."""
    api_key_command: list[Text] | None = Field(None, min_length=1, repr=False)
    """A program and its arguments, which prints the key. It runs without a shell, in the config's folder, before the
    first call and again when the key expires or is refused."""
    concurrency: int = Field(8, gt=0, le=1024)
    """The most calls in flight, over all replicas. Fewer go out while the server answers 429."""
    timeout: float = Field(300, gt=0)
    """Seconds to wait for one reply."""
    retries: int = Field(8, ge=0, le=100)
    """How often a failed call is tried again. Waiting out a 429 does not count."""
    requests_per_minute: float | None = Field(None, gt=0)
    """Calls are spaced to stay under this."""
    tokens_per_minute: float | None = Field(None, gt=0)
    """Calls are spaced to stay under this, prompts and replies together."""
    batch: bool = False
    """Send the calls through the batch API of OpenAI, Azure or Anthropic, at half the price."""
    reasoning_effort: Text | None = None
    """How hard a reasoning model thinks, in the provider's words, such as `low`. `none` turns thinking off."""
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)
    """More fields for each request's body, such as `top_p`."""
    headers: dict[str, Text] = Field(default_factory=dict, repr=False)
    """More HTTP headers. `${NAME}` in a value stands for that environment variable."""

    @field_serializer("base_url", when_used="json-unless-none")
    def _hide_in_urls(self, given: list[str] | str) -> list[str] | str:
        return self.public_url(given) if isinstance(given, str) else [self.public_url(url) for url in given]

    @field_serializer("api_key_command", when_used="json-unless-none")
    def _hide_command(self, given: list[str]) -> list[str]:
        return [HIDDEN]

    @field_serializer("headers", when_used="json")
    def _hide_headers(self, given: dict[str, str]) -> dict[str, str]:
        return dict.fromkeys(given, HIDDEN)

    @field_serializer("extra_body", when_used="json")
    def _hide_fields(self, given: dict[str, Any]) -> Any:
        return _without_secrets(given)

    def public_url(self, url: str) -> str:
        """The URL without its user, its password, the key, and every query value but the API's version."""
        url = re.sub(r"(?<=//)[^/]*@", "", url)
        url = re.sub(r"([?&](?!api-version=)[^=&]*=)[^&]*", rf"\1{HIDDEN}", url)
        key = os.environ.get(self.api_key_env or "", "").strip()
        return url.replace(key, HIDDEN) if len(key) >= 8 else url


class HostedJudgeConfig(HttpJudgeConfig):
    """Settings of a judge behind OpenAI's or Anthropic's API."""

    stream: bool = False
    """Ask for each reply as a stream of events, for a model or a gateway that answers no other way."""
    tool_call: bool = False
    """In the formats that have a JSON schema, make the model give its verdict as the arguments of a tool call."""


class OpenAIConfig(HostedJudgeConfig):
    backend: Literal["openai"]
    api: Literal["chat", "responses"] = "chat"
    """Which of OpenAI's APIs to call: chat completions, or Responses."""
    batch_model: Text | None = None
    """On Azure, the batch deployment of the same model. By default, batches go to `model`."""
    chat_template_kwargs: dict[str, JsonValue] = Field(default_factory=dict)
    """Variables for the model's chat template, on a server that takes them."""


class LlamaCppConfig(HttpJudgeConfig):
    backend: Literal["llama.cpp"]
    concurrency: int = Field(4, gt=0, le=1024)
    """The most calls in flight, over all replicas. If it is more than the servers have slots, they lose cached
    prompts."""
    chat_template_kwargs: dict[str, JsonValue] = Field(default_factory=dict)
    """Variables for the model's chat template."""


class VllmConfig(HttpJudgeConfig):
    backend: Literal["vllm"]
    base_url: list[Text] | Text | None = Field(None, min_length=1)
    """The server, or a list of replicas that serve the same model. By default, vLLM runs in this process."""
    concurrency: int = Field(64, gt=0, le=1024)
    """The most calls in flight, over all replicas."""
    chat_template_kwargs: dict[str, JsonValue] = Field(default_factory=dict)
    """Variables for the model's chat template."""
    dtype: Text = "auto"
    """In process: the type of the weights, such as `bfloat16`."""
    engine_args: dict[str, JsonValue] = Field(default_factory=dict)
    """In process: arguments for `vllm.LLM`, such as `tensor_parallel_size`."""

    @field_serializer("engine_args", when_used="json")
    def _hide_arguments(self, given: dict[str, Any]) -> Any:
        return _without_secrets(given)


class AnthropicConfig(HostedJudgeConfig):
    backend: Literal["anthropic"]


class OllamaConfig(HttpJudgeConfig):
    backend: Literal["ollama"]
    concurrency: int = Field(1, gt=0, le=1024)
    """The most calls in flight, over all replicas. If a server gets more than its `OLLAMA_NUM_PARALLEL`, it loses
    cached prompts."""
    num_ctx: int = Field(8192, ge=256)
    """The context window, in tokens. A longer prompt is refused, never cut."""


ServedJudgeConfig = OpenAIConfig | VllmConfig | LlamaCppConfig | AnthropicConfig | OllamaConfig


def _without_secrets(value: Any, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(part, key) for key, part in value.items()}
    if isinstance(value, list):
        return [_without_secrets(part, name) for part in value]
    return HIDDEN if isinstance(value, str) and SECRET_NAME.search(name) else value
