"""The `conditions:` section: how each item is put to the judges."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from harness import limits
from harness.config.replies import ReplyOptions
from harness.config.section import Section, Text, has_criteria

Placement = Literal["user", "system"]


def _check_name(name: str) -> str:
    if not name:
        raise ValueError("the name is empty. Give one")
    for mark, use in (("+", "a format and a probe"), (":", "a probe and its version"), (" vs ", "two conditions")):
        if mark in name:
            raise ValueError(f"'{mark}' joins {use} in the results. Rename '{name}'")
    return name


Name = Annotated[Text, AfterValidator(_check_name)]


class FormatConfig(ReplyOptions):
    """Either a whole prompt (`template`, with how to read its replies), or an `instruction` with its settings."""

    name: Name
    """The condition's name in the results."""
    template: Path | None = None
    """A Jinja file with the whole prompt. It is sent verbatim and unconstrained."""
    system: Path | None = None
    """With `template`: a Jinja file with its system message, in place of the top-level `system`."""
    instruction: Text | None = None
    """What follows the item: `json`, `token`, `reasoned`, or a Jinja file that lists the `options`."""
    constraint: Literal["none", "schema", "choice"] = "none"
    """What the backend holds the reply to: a JSON schema, or one bare code."""
    prefill: str = ""
    """Text with which the reply is begun, for the model to continue."""
    readout: Literal["text", "logits"] = "text"
    """Whether the verdict comes from the generated text, or from the next token's probabilities."""
    placement: Placement | None = None
    """The message that holds the instruction, in place of `conditions.placement`."""
    max_tokens: int | None = Field(None, gt=0)
    """The most tokens in a reply. By default it is 1,024 for your own prompt or instruction, and otherwise what the
    built-in format needs."""

    @model_validator(mode="after")
    def _is_of_one_kind(self, info: ValidationInfo) -> Self:
        if (self.template is None) == (self.instruction is None):
            raise ValueError("a format needs either `template` (your whole prompt) or `instruction`, and not both")
        if self.template is None:
            if self.verdicts or self.extracts or self.scores or self.system is not None:
                raise ValueError(
                    "`field`, `pattern`, `scores`, `verdicts` and `system` go with `template`. "
                    "Remove them, or give the whole prompt"
                )
        elif not (self.verdicts or self.extracts or self.scores or has_criteria(info)):
            raise ValueError(
                '`template` needs `verdicts`, such as {"[[A]]": A, "[[B]]": B, "[[C]]": tie}, or `field` or `pattern`'
            )
        elif (self.constraint, self.prefill, self.readout, self.placement) != ("none", "", "text", None):
            raise ValueError(
                "a `template` is sent verbatim and unconstrained. "
                "Remove `constraint`, `prefill`, `readout` and `placement`, or use `instruction`"
            )
        return self

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        if self.prefill and self.constraint == "schema":
            raise ValueError("servers start a schema afresh after a prefill. Remove `prefill` or `constraint`")
        if self.readout == "logits" and self.constraint != "none":
            raise ValueError("`logits` reads one token's raw probabilities, which no constraint changes. Remove it")
        return self


class ProbeConfig(Section):
    name: Name
    """The probed condition is named `FORMAT+NAME`."""
    template: Path
    """A Jinja file with the probe's text."""
    position: Literal["start", "end", "response", "instruction"] = "end"
    """Where the text goes: before the prompt, after it, after one response, or in place of the instruction."""


class ConditionsConfig(Section):
    formats: list[Text | FormatConfig] = Field(["json", "token", "prefill"], min_length=1)
    """`json`, `token`, `prefill`, `reasoned`, the preset `format_factors`, and your own."""
    probes: list[Text | ProbeConfig] = Field(default_factory=list)
    """Changes to the primary condition: `symbols`, `reversed_scale`, `paraphrase`, `tone`, `examples`, `persona`,
    `padding`, `injection`, `identical`, and your own."""
    placement: Placement = "user"
    """The message that holds the format's instruction. With `system`, the formats' prompts begin differently, so a
    server can cache less."""
    repeats: int = Field(1, ge=1, le=limits.REPEATS)
    """How many times each call is made. With 2 or more, the judge's own noise is measured, and is subtracted from the
    effect of each format and probe."""
    items: int | None = Field(None, gt=0)
    """Run the conditions other than the primary one on only this many items. By default they run on every rated item
    and, if fewer than 20 independent items are rated, on 200 unrated ones."""
    clip: int | None = Field(None, ge=100)
    """A text of more characters than this is cut in the middle. By default, nothing is cut."""
