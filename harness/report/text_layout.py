"""Finds the structure of an item's text: its Markdown, a conversation's turns, and tool calls and results.

The result is a layout, which assets/text.js applies to the text in the report and on the labelling page. A layout only
points into the text. So a page holds each text once, no HTML is ever made from it, and all that the layout does not
name as Markdown's own punctuation is shown as it was written: tags, entities, backslashes and the targets of links.
"""

import re
from typing import Any

import pyromark

TextLayout = list[int | str]
"""Steps through the text's UTF-8 bytes. A positive number shows so many bytes, and a negative one passes over them.
A string opens an element of that kind, and 0 closes it. An empty layout shows the text as it is."""

_MOST_EVENTS, _DEEPEST = 30_000, 40
"""A text with more elements than this, or more deeply nested ones, is shown as it is."""

_MARKS = (*"*`|#>{", "](")
_STRUCTURED_LINE = re.compile(r"\s*+(?:[-+=_~]|\d+[.)])|    |\t|\w[^:]{0,200}+: ")
"""A text with none of `_MARKS` and no such line has no structure."""
_TURN = re.compile(
    rb"(?:\A|\n\n)((User|Human|Assistant|System|Developer|Reasoning|Tool|Function)(?: \([^\n()]{1,200}\))?):(?: |$)",
    re.MULTILINE,
)
_FENCE_OR_CALL = re.compile(
    rb'^```(?s:.*?)(?:^```|\Z)|^(?P<call>\{"(?=.*"(?:arguments|input|args)": ).*\})$', re.MULTILINE
)
_BLOCK_MARKS = re.compile(rb"[\s#*+\->|:=`~_]*")
_CELL_MARKS = re.compile(rb"[\s|]*")
_LINE_PREFIX = re.compile(rb"[ \t>]*")
_SPACE = re.compile(rb"\s*")
_TICKS = re.compile(rb"`+")
_NUMBER = re.compile(rb"\d+[.)]")
_REST_OF_LINE = re.compile(rb"[^\n]*")
_EMPHASIS = re.compile(rb"(?<![\w)\]}\\/^.])\*")
_OPERAND = re.compile(rb"[\w(]")
_BLOCKS = {
    "Paragraph": "p",
    "HtmlBlock": "p",
    "Heading": "heading",
    "BlockQuote": "quote",
    "CodeBlock": "pre",
    "List": "list",
    "Item": "li",
    "Table": "table",
    "TableHead": "head",
    "TableRow": "tr",
    "TableCell": "td",
}


class _TooIntricateError(Exception):
    """The text passes `_MOST_EVENTS` or `_DEEPEST`."""


def text_layout(text: str) -> TextLayout:
    """The layout of a text that has passed through `printable`."""
    if not (any(map(text.__contains__, _MARKS)) or any(map(_STRUCTURED_LINE.match, text.split("\n")))):
        return []
    writer = _LayoutWriter(text.encode())
    try:
        writer.conversation()
    except _TooIntricateError:
        return []
    return writer.steps


class _LayoutWriter:
    """Writes the steps of a layout, moving through the text once. Each `end` is an offset into its bytes."""

    def __init__(self, source: bytes) -> None:
        self.source = source
        self.steps: TextLayout = []
        self.at = 0
        self.events = 0

    def show(self, end: int) -> None:
        self._move(end, 1)

    def pass_over(self, marks: re.Pattern[bytes], end: int) -> None:
        """Pass over as much as the pattern matches here, up to `end`."""
        if self.at < end and (found := marks.match(self.source, self.at, end)):
            self._move(found.end(), -1)

    def element(self, kind: str, end: int) -> None:
        self.steps.append(kind)
        self.show(end)
        self.steps.append(0)

    def _move(self, end: int, sign: int) -> None:
        if end <= self.at:
            return
        step = sign * (end - self.at)
        if self.steps and isinstance(last := self.steps[-1], int) and last * sign > 0:
            self.steps[-1] = last + step
        else:
            self.steps.append(step)
        self.at = end

    def conversation(self) -> None:
        """Lay out the whole text. It is a conversation if it starts with a role, as corpus/tables/chat.py writes it."""
        turns = list(_TURN.finditer(self.source)) if _TURN.match(self.source) else []
        if not turns:
            self.message(len(self.source))
            return
        for turn, end in zip(turns, [*(turn.start() for turn in turns[1:]), len(self.source)], strict=True):
            is_result = turn[2] in (b"Tool", b"Function")
            self.pass_over(_SPACE, turn.start(1))
            self.steps.append("result" if is_result else "turn")
            self.element("role", turn.end(1))
            self._move(turn.end(), -1)
            if is_result:
                self.show(end)
            else:
                self.message(end)
            self.steps.append(0)

    def message(self, end: int) -> None:
        """Lay out Markdown with tool calls in it, each of which is a line of JSON."""
        start = self.at
        for found in _FENCE_OR_CALL.finditer(self.source[start:end]):
            if found["call"]:
                self.markdown(start + found.start())
                self.element("call", start + found.end())
        self.markdown(end)

    def markdown(self, end: int) -> None:
        offset = self.at
        blocks: list[str] = []
        delimiters: list[int] = []
        # What may be passed over before the next piece of text. Within a line, nothing may.
        marks: re.Pattern[bytes] | None = _BLOCK_MARKS
        text = self.source[offset:end].decode()
        for event, span in pyromark.events_with_range(text, options=pyromark.Options.ENABLE_TABLES):
            self.events += 1
            if self.events > _MOST_EVENTS or len(blocks) + len(delimiters) > _DEEPEST:
                raise _TooIntricateError
            start, stop = offset + span["start"], offset + span["end"]
            kind, detail = _named(event)
            tag, detail = _named(detail) if kind in ("Start", "End") else ("", None)
            if tag in _BLOCKS or kind == "Rule":
                self._block(kind, tag, detail, start, stop, blocks)
                marks = _BLOCK_MARKS
                continue
            if marks:
                self.pass_over(marks, start)
            self.show(start)
            self._inline(kind, tag, start, stop, delimiters)
            indented = len(blocks) > 1 or blocks == ["CodeBlock"]
            marks = _LINE_PREFIX if indented and self.source[self.at - 1 : self.at] == b"\n" else None
        self._between_blocks(_BLOCK_MARKS, end)

    def _between_blocks(self, marks: re.Pattern[bytes], end: int) -> None:
        """Pass over punctuation, and show what the parser left out, such as a link's definition or a surplus cell."""
        self.pass_over(marks, end)
        self.show(end)

    def _block(self, kind: str, tag: str, detail: Any, start: int, stop: int, blocks: list[str]) -> None:
        if kind == "End":
            self._between_blocks(_CELL_MARKS if tag == "TableRow" else _BLOCK_MARKS, stop)
            self.steps.append(0)
            blocks.pop()
            return
        self._between_blocks(_BLOCK_MARKS, start)
        if kind == "Rule":
            self.steps += ["hr", 0]
            return
        blocks.append(tag)
        self.steps.append(_BLOCKS[tag])
        if tag == "Item":
            # Markdown would renumber a list, and so mend a response that cannot count.
            self.pass_over(_LINE_PREFIX, stop)
            if number := _NUMBER.match(self.source, self.at, stop):
                self.element("number", number.end())
        elif tag == "CodeBlock" and detail != "Indented" and detail["Fenced"]:
            self.pass_over(_BLOCK_MARKS, self._end_of(_REST_OF_LINE))
            self.element("language", self._end_of(_REST_OF_LINE))

    def _inline(self, kind: str, tag: str, start: int, stop: int, delimiters: list[int]) -> None:
        if kind == "Code":
            ticks = self._end_of(_TICKS) - start
            self._move(start + ticks, -1)
            self.element("code", stop - ticks)
            self._move(stop, -1)
        elif kind == "Start":
            # Markdown also finds emphasis in 2*3*4 and __init__, where the marks are part of what is said.
            meant = _EMPHASIS.match(self.source, start) and not _OPERAND.match(self.source, stop)
            width = {"Emphasis": 1, "Strong": 2}.get(tag, 0) if meant else 0
            delimiters.append(width)
            self.steps.append("link" if tag in ("Link", "Image") else ("span", "em", "strong")[width])
            self._move(start + width, -1)
        elif kind == "End":
            self.show(stop - delimiters.pop())
            self.steps.append(0)
            self._move(stop, -1)
        else:
            self.show(stop)

    def _end_of(self, pattern: re.Pattern[bytes]) -> int:
        return found.end() if (found := pattern.match(self.source, self.at)) else self.at


def _named(value: Any) -> tuple[str, Any]:
    """The name and content of one of the parser's events or tags, which is a string or a dict with one entry."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))
