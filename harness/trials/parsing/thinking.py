"""Separates a model's thinking from its answer, for live, local and recorded replies alike.

Thinking stands either between marks in the text, or in a field of its own in a message that was logged as JSON.
"""

import json
import re
from functools import cache
from typing import Any, NamedTuple

from harness.corpus.tables.messages import OPENING, parse_literal


class Thinking(NamedTuple):
    """The marks around a block of thinking, as a model writes them."""

    opening: str
    closing: str


_TAGS = (
    *("think", "thinking", "thought", "thoughts", "reasoning", "scratchpad", "analysis", "reflection"),
    *("seed:think", "mm:think", "ifm|think", "longcat_think"),
)
_HARMONY = Thinking("<|channel|>analysis<|message|>", "<|channel|>final<|message|>")
_GRANITE = Thinking("Here is my thought process:", "Here is my response:")
_OTHER_MARKS = (
    Thinking("[THINK]", "[/THINK]"),
    Thinking("◁think▷", "◁/think▷"),
    Thinking("<|channel>thought", "<channel|>"),
    Thinking("<|START_THINKING|>", "<|END_THINKING|>"),
    Thinking("<|begin_of_thought|>", "<|end_of_thought|>"),
    Thinking("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
    Thinking("<|open|>think<|sep|>", "<|close|>think<|sep|>"),
    Thinking("<|content_thinking|>", "<|content_text|>"),
)
THINKING_MARKS = (*(Thinking(f"<{tag}>", f"</{tag}>") for tag in _TAGS), *_OTHER_MARKS, _GRANITE, _HARMONY)

_TAG_NAMES = (*(tag for tag in _TAGS if tag.isalpha()), r"\w{1,20}[_:|-](?:think|thinking|thoughts?)")
_ATTRIBUTES = r"(?:\s++[\w-]++=[^<>\n]{0,200}?)?\s*+"
_PATTERNS = (
    *(
        Thinking(f"{left}{name}{_ATTRIBUTES}{right}", f"{left}/{name}{right}")
        for name in _TAG_NAMES
        for left, right in (("<", ">"), ("&lt;", "&gt;"))
    ),
    *(Thinking(re.escape(marks.opening), re.escape(marks.closing)) for marks in _OTHER_MARKS),
    # gpt-oss's channels are also found with their special tokens stripped: "analysis…assistantfinal…".
    Thinking(
        r"<\|channel\|> ?(?:analysis|commentary)(?:<\|message\|>)?|\A\s*+(?-i:(?:assistant)?analysis)(?=[^\s:=_,.])",
        r"<\|channel\|> ?final(?:[^\n]{0,30}?<\|message\|>)?|(?-i:assistantfinal)",
    ),
    # As `ollama run` prints it.
    Thinking(r"\A\s*+Thinking(?:\.\.\.|…)", r"(?:\.\.\.|…)done thinking\."),
)
_THINKING_WORD = "(?:think|thinking|thoughts?|reasoning|scratchpad)"
THINKING_FENCE = rf"```+ ?{_THINKING_WORD}[^\S\n]*+\n"
_UP_TO_A_FENCE = r"(?:[^`]|`(?!``))*+"
_WITH_ORDINARY_CLOSINGS = (
    Thinking(rf"\A\s*+{_GRANITE.opening}", _GRANITE.closing),
    Thinking(
        rf"""<details(?:[^<>]{{0,200}}type=["']?{_THINKING_WORD}[^<>]{{0,200}}>|>\s*+<summary>\W*+{_THINKING_WORD})""",
        "</details>",
    ),
    # The opening takes in any blocks of code within the thinking, whose fences do not close it.
    Thinking(rf"{THINKING_FENCE}(?:{_UP_TO_A_FENCE}```\w++\n{_UP_TO_A_FENCE}(?:```)?)*+", r"```++(?!\w)"),
)
"""Any answer may hold these closing marks, so they count only after their opening."""
_OPENINGS, _CLOSINGS = zip(*_PATTERNS, *_WITH_ORDINARY_CLOSINGS, strict=True)
_ANY_MARK = "|".join([*_OPENINGS, *(marks.closing for marks in _PATTERNS)])
# A search for these is a hundred times as fast as one for the marks, each of which has one of them.
_CLUES = ("<", "&lt;", "```", "think", "analysis", "assistantfinal", "here is my")
_SPECIAL_TOKENS = re.compile(
    r"<\|(?:(?:START|END)_(?:RESPONSE|TEXT)|(?:begin|end)_of_(?:solution|box)|end|end_message|im_end|return)\|>|"
    r"<\|(?:open|close)\|>\w+<\|sep\|>|<\|start\|>assistant|<\|message_model\|>|<turn\|>"
)
"""Those that stand around an answer."""
_BEFORE_A_MENTION = re.compile(r" (?:an?|the|stray) $")

_THINKING_KEYS = {"reasoning_content", "reasoning", "reasoning_details", "thinking", "thinking_blocks"}
_THINKING_PARTS = {"thinking", "redacted_thinking", "reasoning", "reasoning_content", "reasoning_text", "thought"}
_TEXT_PARTS = {"text", "output_text", "message"}
_MESSAGE_FIELD = re.compile(r"""["'](?:role|content|text|thinking|reasoning_content|type)["']\s*+:""")
_THINKING_FIELD = re.compile(
    r"""["'](?:reasoning_content["']\s*+:|thought["']: ?[tT]rue|model["']:.{1,200}["']thinking["']:|"""
    r"""(?:type|role)["']: ?["'](?:thinking|reasoning|assistant)["'])"""
)
CUT_OFF = {"length", "max_tokens", "MAX_TOKENS", "max_output_tokens"}


class _CutOffError(Exception):
    """A logged message says that it ended at the token limit."""


@cache
def _compiled(marks: str) -> re.Pattern[str]:
    """A pattern of marks, compiled on first use: they are many, and most runs meet none."""
    return re.compile(marks, re.IGNORECASE)


def without_thinking(text: str) -> str | None:
    """The text outside the marks of thinking. None if a block of thinking never ends."""
    lower = text.lower()
    if not any(clue in lower for clue in _CLUES):
        return text
    kept: list[str] = []
    start = position = 0
    while mark := _compiled(_ANY_MARK).search(text, position):
        position = mark.end()
        if _is_mentioned(mark):
            continue
        opens = next((kind for kind, one in enumerate(_OPENINGS) if _compiled(one).match(text, mark.start())), None)
        if opens is None:
            # Some chat templates write the opening mark themselves.
            kept, start = [], position
            continue
        # Only its own mark closes a block: the thinking may quote any other.
        closings = _compiled(_CLOSINGS[opens]).finditer(text, position)
        closing = next((one for one in closings if not _is_mentioned(one)), None)
        if closing is None:
            return None
        kept.append(text[start : mark.start()])
        start = position = closing.end()
    return _SPECIAL_TOKENS.sub("", "".join(kept) + text[start:])


def shows_thinking(text: str) -> bool:
    """Whether a text holds any thinking. An empty block, which is how some models skip it, holds none."""
    answer = without_thinking(text)
    if answer is None:
        return True
    unmarked = (_compiled(_ANY_MARK).sub("", one).replace(_GRANITE.closing, "") for one in (text, answer))
    whole, kept = (_SPECIAL_TOKENS.sub("", one).split() for one in unmarked)
    return whole != kept


def closing_marks_in(text: str) -> str:
    """The marks that end a block of thinking and occur in the text, joined."""
    return "".join(marks.closing for marks in THINKING_MARKS if marks.closing in text)


def _is_mentioned(mark: re.Match[str]) -> bool:
    """Whether a mark is only talked about, as in "It leaked a </think> tag", and so opens or closes nothing."""
    before, after = mark.string[max(mark.start() - 8, 0) : mark.start()], mark.string[mark.end() : mark.end() + 8]
    quoted = before[-1:] == after[:1] and after.startswith(("`", '"', "'"))
    return quoted or bool(_BEFORE_A_MENTION.search(before) and re.match(" [a-z]", after))


def message_text(reply: str) -> str | None:
    """What the model said, where a reply was logged as a provider's message or as a list of its parts.

    Any other reply is returned as it is. None if the message was cut off.
    """
    if not (re.match(OPENING, reply) and _MESSAGE_FIELD.search(reply)):
        return reply
    if (value := parse_literal(reply)) is None:
        return None if _THINKING_FIELD.search(reply) else reply
    try:
        return _text_of(value) if _is_message(value) else reply
    except _CutOffError:
        return None
    except RecursionError:
        return reply


def _is_message(value: Any) -> bool:
    """Whether JSON is a provider's message, as opposed to an object that the judge was asked to write."""
    if isinstance(value, list):
        return is_parts(value) or any(map(_is_message, value))
    if not isinstance(value, dict):
        return False
    if "reasoning_content" in value or value.get("role") in ("assistant", "model") or value.get("type") == "ai":
        return True
    if "content" in value and len(value) > 1 and value.keys() - {"content"} <= _THINKING_KEYS:
        return True
    if {"response", "thinking", "done"} <= value.keys():
        return True
    return any(
        _is_message(value.get(key)) for key in ("choices", "candidates", "message", "output", "content", "parts")
    )


def is_parts(value: Any) -> bool:
    """Whether JSON is the list of one message's parts."""
    parts = value if isinstance(value, list) else []
    return any(isinstance(part, dict) and (is_thinking_part(part) or _is_text_part(part)) for part in parts)


def is_thinking_part(part: dict[str, Any]) -> bool:
    return str(part.get("type")) in _THINKING_PARTS or part.get("thought") is True or "reasoningContent" in part


def _is_text_part(part: dict[str, Any]) -> bool:
    return str(part.get("type")) in _TEXT_PARTS and ("text" in part or "content" in part)


def _text_of(value: Any) -> str:
    """The text of a message, and the arguments of any tool that it calls."""
    if isinstance(value, list):
        return "".join(map(_text_of, value))
    if not isinstance(value, dict):
        return value if isinstance(value, str) else ""
    if is_thinking_part(value) or value.get("role") in ("system", "developer", "user"):
        return ""
    if any(str(value.get(key)) in CUT_OFF for key in ("finish_reason", "stop_reason", "finishReason", "done_reason")):
        raise _CutOffError
    if isinstance(choices := value.get("choices") or value.get("candidates"), list):
        return _text_of(choices[:1])
    if "name" in value and (arguments := value.get("arguments") or value.get("input") or value.get("args")):
        return "\n" + (arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False))
    keys = ("message", "output", "content", "parts", "text", "response", "function")
    return next(filter(None, (_text_of(value.get(key)) for key in keys)), "") + _text_of(value.get("tool_calls"))
