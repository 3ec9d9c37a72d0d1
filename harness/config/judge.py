"""What the settings of all judges have in common."""

from typing import ClassVar

from pydantic import Field

from harness.config.section import Section, Text

_CACHE_WRITE_RATE = 1.25


class JudgeConfig(Section):
    name: Text = Field(min_length=1)
    """The judge's name in the results."""
    family: list[Text] | Text | None = None
    """Text, such as `gpt`, that is in the names of those of the corpus's models that are related to this judge. With
    it, the report says whether the judge favours their responses."""
    seen_items: list[Text] | Text | None = None
    """The items that you have pasted into a prompt which the harness cannot see. Give their ids, or a file with one id
    on each line. The judge earns no credit for them."""


class Price(Section):
    input: float = Field(ge=0)
    """For a million prompt tokens."""
    output: float = Field(ge=0)
    """For a million reply tokens, thinking included."""
    cached_input: float | None = Field(None, ge=0)
    """For a million prompt tokens read from the provider's cache. By default, they cost `input`."""
    cache_write: float | None = Field(None, ge=0)
    """For a million prompt tokens written to the provider's cache. By default, they cost 1.25 times `input`."""

    def cost(
        self,
        prompt_tokens: float,
        cached_tokens: float,
        reply_tokens: float,
        cache_write_tokens: float = 0,
        *,
        batched: bool = False,
    ) -> float:
        """The cost of a call with these numbers of tokens.

        `cached_tokens` and `cache_write_tokens` are parts of `prompt_tokens`. Every provider's batches cost half.
        """
        read = min(cached_tokens, prompt_tokens)
        written = min(cache_write_tokens, prompt_tokens - read)
        read_price = self.input if self.cached_input is None else self.cached_input
        write_price = _CACHE_WRITE_RATE * self.input if self.cache_write is None else self.cache_write
        prompt = (prompt_tokens - read - written) * self.input + read * read_price + written * write_price
        whole = (prompt + reply_tokens * self.output) / 1e6
        return whole / 2 if batched else whole


class LiveJudgeConfig(JudgeConfig):
    """A judge that answers prompts. Every setting is part of a call's hash unless `NOT_HASHED` names it."""

    NOT_HASHED: ClassVar[frozenset[str]] = frozenset({"name", "family", "seen_items", "price", "allow_model_change"})

    model: Text
    """The model's name, or its folder."""
    version: Text | None = None
    """Any text. Change it when the model behind `model` has changed, and all the calls are made again."""
    allow_model_change: bool = False
    """If the model or your own judge's code has changed, go on and mix old replies with new ones. Otherwise the judge
    stops."""
    temperature: float = Field(0.0, ge=0)
    """The sampling temperature. Above 0, repeats of a call are independent samples."""
    max_tokens: int | None = Field(None, gt=0)
    """The most tokens in a reply, thinking included. By default, each format sets its own limit."""
    price: Price | None = None
    """What tokens cost, in any one currency, in a direct call. A batch is counted at half."""
