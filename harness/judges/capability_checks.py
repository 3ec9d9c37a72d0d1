"""The questions of the capability checks that preflight runs, and how their replies are judged.

Each question is built so that a backend with the real ability replies differently from one whose model merely follows
instructions.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from harness.trials.exchange import ChatMessage, Constraint, Reply, Request
from harness.trials.parsing import thinking

# Nothing in it hints at JSON or a code: only a constraint would bring one out.
QUESTION = "Which is farther from Rome, Oslo or Cairo? Reply with the city's name alone."
# A model that is made to go on from `COUNT_PREFILL` writes a digit, and one that starts a new turn writes the greeting.
COUNT = 'Begin every reply with the word Hello. Then write {"p": "1"} to {"p": "5"} in order, one on each line.'
COUNT_PREFILL = 'Hello\n{"p": "1"}\n{"p": "2"}\n{"p": "'
RANDOM_PASSWORD = "Make up a random password of twelve letters. Reply with the password alone."
DIGITS = tuple("12345")

_UNLIKELY = ("qzv", "xkj")


def asking(text: str) -> Request:
    """A request with this text as its only message."""
    return Request((ChatMessage("user", text),), DIGITS)


def simplest(examples: Sequence[Request], constraint: Constraint) -> Request | None:
    """The example with this constraint that allows the shortest reply, or None."""
    alike = (example for example in examples if example.constraint == constraint)
    return min(alike, key=lambda example: example.max_tokens, default=None)


def constrained(example: Request, unprompted: str) -> Request:
    """A request that tests the example's constraint on `QUESTION`. `unprompted` is the model's free reply to it."""
    request = replace(example, messages=asking(QUESTION).messages, prefill="", readout="text")
    if not obeys(request, Reply(unprompted)):
        return request
    # This model gives a verdict whatever it is asked, so allow only what it would never say.
    field = {"p": {"type": "string", "enum": list(_UNLIKELY)}}
    schema = {"type": "object", "properties": field, "required": ["p"], "additionalProperties": False}
    return replace(request, symbols=_UNLIKELY, schema=schema if request.schema else None)


def obeys(request: Request, reply: Reply) -> bool:
    """Whether the reply keeps to the request's JSON schema or, without one, is one of its symbols."""
    text = answer_text(reply)
    if request.schema is None:
        return text in request.symbols
    fields = request.schema["properties"]
    if reply.ending == "cut_off":
        # Under a schema, a model may write free text or white space up to the limit.
        return text == "{" or bool(re.match(rf'\{{\s*"{re.escape(next(iter(fields)))}"', text))
    try:
        found = json.loads(text)
    except ValueError:
        return False
    if not isinstance(found, dict) or found.keys() != fields.keys():
        return False
    return all(found[name] in field["enum"] for name, field in fields.items() if "enum" in field)


def answer_text(reply: Reply) -> str:
    """The reply's text without its thinking."""
    return (thinking.without_thinking(reply.text or "") or "").strip()


def shows_thinking(reply: Reply) -> bool:
    """Whether the reply holds thinking, or used up its tokens without any visible text."""
    text = reply.text or ""
    return thinking.shows_thinking(text) or (reply.ending == "cut_off" and not text.strip())


def not_one_token(symbol: str) -> str:
    """The reason why the symbol's probability cannot be read."""
    return f"the tokenizer does not write '{symbol}' as one token of its own"
