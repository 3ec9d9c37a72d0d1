"""One reply, token by token. An engine supplies the logits; what is made of them is decided here."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch

from harness.errors import JudgeError
from harness.judges.transformers.vocabulary import Constraint, Vocabulary
from harness.trials.exchange import Call, Ending, Reply
from harness.trials.parsing.thinking import Thinking

_LONGEST_MARK = 32
_MATCHES = (4, 3, 2, 1)


@dataclass(eq=False)
class Completion:
    """A reply that is being generated."""

    call: Call
    tokens: list[int]
    """The prompt, and then the reply so far."""
    tokens_left: int
    """How many tokens may still be added."""
    vocabulary: Vocabulary
    temperature: float = 0.0
    constraint: Constraint | None = None
    thinking: Thinking | None = None
    """The block that is open. The constraint waits until it closes."""
    marks: Sequence[Thinking] = ()
    """The blocks that an unconstrained reply may open by itself."""
    ending: Ending | None = None
    cached_tokens: int = 0
    started: float = field(default_factory=time.perf_counter)
    logprobs: tuple[tuple[str, float], ...] = ()

    def __post_init__(self) -> None:
        self.prompt_tokens = self._answer_start = len(self.tokens)

    def reply(self, model: str) -> Reply:
        assert self.ending is not None
        answer = [token for token in self.tokens[self._answer_start :] if token not in self.vocabulary.stops]
        return Reply(
            "" if self.thinking else self.vocabulary.text(answer),
            self.ending,
            self.logprobs,
            model,
            self.prompt_tokens,
            self.cached_tokens,
            len(self.tokens) - self.prompt_tokens,
            time.perf_counter() - self.started,
        )

    def guess(self, most: int) -> list[int]:
        """Draft up to `most` tokens for speculative decoding, by prompt lookup.

        The draft is what followed the latest tokens when they last occurred, since a judge quotes the item and itself.
        The longer the match, the longer the draft.
        """
        if (most := min(most, self.tokens_left - 1)) > 0:
            text = "".join(map(chr, self.tokens))
            for length in _MATCHES:
                if (start := text.rfind(text[-length:], 0, -1)) >= 0:
                    return self.tokens[start + length :][: min(most, 2 * length - 1)]
        return []

    def _read_out(self, logits: torch.Tensor) -> None:
        tokens = self.vocabulary.spelling(self.call.request.symbols)
        found = zip(tokens, logits.log_softmax(-1)[tokens].tolist(), strict=True)
        self.logprobs = tuple((self.vocabulary.text([token]), value) for token, value in found if value > -math.inf)
        self.ending = "stop"

    def _sample(self, logits: torch.Tensor) -> int:
        weights = (logits.cpu().double() / self.temperature).softmax(-1).numpy()
        return int(self._random.choice(len(weights), p=weights))

    @cached_property
    def _random(self) -> np.random.Generator:
        """This reply's own random generator, which makes it independent of what else is in the batch."""
        return np.random.default_rng(list(self.call.key.encode()))

    def _add(self, token: int) -> None:
        self.tokens.append(token)
        self.tokens_left -= 1
        if token in self.vocabulary.stops:
            self.ending = "stop"
        elif self.thinking:
            if self.thinking.closing in self.vocabulary.text(self.tokens[self.prompt_tokens :][-_LONGEST_MARK:]):
                self.thinking, self._answer_start = None, len(self.tokens)
        elif self.constraint:
            self.constraint.take([token])
            if self.constraint.complete:
                self.ending = "stop"
        elif self.marks and len(self.tokens) - self.prompt_tokens <= _LONGEST_MARK and not self.call.request.prefill:
            begun = self.vocabulary.text(self.tokens[self._answer_start :]).lstrip()
            self.thinking = next((marks for marks in self.marks if begun.startswith(marks.opening)), None)
        if not self.tokens_left and self.ending is None:
            self.ending = "cut_off"


def advance(completions: Sequence[Completion], logits: torch.Tensor) -> None:
    """Add a token to each completion, from its row of logits.

    All are chosen together, since each read from a GPU is a wait.
    """
    held = {row: one.constraint.allowed() for row, one in enumerate(completions) if one.constraint and not one.thinking}
    logits = logits.to(torch.float32, copy=True)
    if not logits.amax(-1).isfinite().all():
        raise JudgeError("The model's logits are not finite numbers. Set `dtype: float32` or `dtype: bfloat16`.")
    for row, completion in enumerate(completions):
        if completion.call.request.readout == "logits":
            completion._read_out(logits[row])
    if rows := list(held):
        allowed = torch.from_numpy(np.stack(list(held.values()))).to(logits.device)
        logits[rows] = logits[rows].where(allowed, -math.inf)
    for row, (completion, likeliest) in enumerate(zip(completions, logits.argmax(-1).tolist(), strict=True)):
        completion._add(completion._sample(logits[row]) if completion.temperature else likeliest)
