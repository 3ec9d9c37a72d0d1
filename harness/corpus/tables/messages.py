"""Parses a cell that holds a chat or an agent's transcript into its messages, as text.

It knows OpenAI's chat completions and Responses items, Anthropic's blocks, LangChain's messages and ShareGPT. A call is
shown as the JSON that the transcript has. Any change to what is shown here makes users pay for their calls again.
"""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from harness.corpus.files.typed import cell_text

OPENING = r"""\s*(\[\s*)?\{\s*["']"""
PLACEHOLDER = re.compile(r"\[(\w+) not shown\]")
"""Stands for a block that is not text."""
STEP = re.compile(rf'"(?:arguments|input|args)": |^(?:Tool|Function)\b.*?:|{PLACEHOLDER.pattern}', re.MULTILINE)
"""Matches a tool call, a tool result or a placeholder in a text."""

_ROLES = {"human": "user", "prompter": "user", "gpt": "assistant", "ai": "assistant", "model": "assistant"}
_MEDIA = re.compile(r"(?:input_|output_|computer_)?(image|audio|video|file|document|screenshot)(?:_url|_file)?")
_PAYLOADS = ("source", "data", "url", "file_data", "file_id")
_OPAQUE = re.compile(r"encrypted_(?:content|index|stdout)|thought_?signature", re.IGNORECASE)
_SIGNED = ("thinking", "reasoning", "compaction")
_OWN_WORDS = ("input", "arguments", "args")
"""The keys of a tool call's arguments. The agent wrote those, so they are shown unchanged."""
_LANGCHAIN = re.compile(r"(human|ai|system|tool|function)(?:Message(?:Chunk)?)?", re.IGNORECASE)
_ENTRY_END = re.compile(r"""('(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|[\]}])(\s++(?=['"\[{]))?""", re.DOTALL)
_BESIDE_A_RESULT = "user (with the tool's result)"
"""The role of text that an agent's program adds to a result. It is a step, and not the person's request."""
_Entry = dict[str, Any]


class TranscriptMessage(NamedTuple):
    role: str
    text: str


Chat = tuple[TranscriptMessage, ...]


def parse_chat(cell: str, past: bool = False) -> Chat:
    """The messages in a cell, or none if it is ordinary text.

    What follows the user's last request is shown as an agent's steps, unless `past` says that all of it is history.
    """
    value = parse_literal(cell) if re.match(OPENING, cell) else None
    entries = _as_list(value)
    if entries and all(map(_is_plain, entries)):
        return tuple(TranscriptMessage(entry["role"], _text(entry["content"])) for entry in entries)
    entries = list(map(_from_langchain, entries))
    if not all(_role(entry) or _kind(entry) for entry in entries) or not any(map(_is_turn, entries)):
        return ()
    try:
        return tuple(_messages(entries, past))
    except RecursionError:
        return ()


def parse_literal(cell: str) -> Any:
    """Parse JSON, or what pandas writes to CSV for a list or a NumPy array. Returns None for any other text."""
    try:
        return json.loads(cell, strict=False)
    except (ValueError, RecursionError):
        try:
            with warnings.catch_warnings(action="ignore"):
                return json.loads(json.dumps(ast.literal_eval(_with_commas(cell.strip()))))
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return None


def _with_commas(cell: str) -> str:
    """Add the commas that NumPy omits between entries, without which Python would join `'a' 'b'` into one text."""
    return _ENTRY_END.sub(lambda found: f"{found[1]}, " if found[2] else found[0], cell)


def is_annotated_content(cell: str) -> bool:
    """Whether a cell is the bare blocks of one message, with a signature, an encrypted copy or a citation in them."""
    blocks = content_blocks(cell)
    return any(map(_is_cited, blocks)) or _without_opaque(blocks) != blocks


def content_blocks(cell: str) -> list[Any]:
    """The blocks in a cell that holds a message's content without the message; none in any other cell."""
    blocks = _as_list(parse_literal(cell)) if re.match(OPENING, cell) else []
    return blocks if all(_kind(block) and not _is_turn(_from_langchain(block)) for block in blocks) else []


def _from_langchain(entry: Any) -> Any:
    """Gives a role to a message that LangChain's `model_dump`, `messages_to_dict` or `dumpd` wrote."""
    if not _kind(entry) or _role(entry):
        return entry
    fields = next((entry[key] for key in ("kwargs", "data") if isinstance(entry.get(key), dict)), entry)
    kind = _as_list(entry.get("id") or "")[-1] if _kind(entry) == "constructor" else _kind(entry)
    if not (role := _LANGCHAIN.fullmatch(str(kind))) or "content" not in fields:
        return entry
    extra = fields["additional_kwargs"] if isinstance(fields.get("additional_kwargs"), dict) else {}
    calls = fields.get("tool_calls") or extra.get("tool_calls") or extra.get("function_call")
    # Anthropic's models have each call among the blocks too.
    in_content = any(_kind(block) in ("tool_use", "tool_call") for block in _as_list(fields["content"]))
    return {
        "role": role[1],
        "content": fields["content"],
        "tool_calls": None if in_content else calls,
        "refusal": extra.get("refusal"),
        "context": extra.get("context"),
        "tool_call_id": fields.get("tool_call_id"),
        "is_error": fields.get("status") == "error",
    }


def _is_plain(entry: Any) -> bool:
    """Whether an entry is a simple role and text. Most chats hold nothing else, and are parsed ten times as fast."""
    plain = isinstance(entry, dict) and len(entry) == 2 and isinstance(entry.get("content"), str)
    return plain and entry.get("role") in ("system", "user", "assistant")


def _role(entry: Any) -> str:
    """A message's role under its usual name, or "" if the entry is not a message."""
    bodies = {"role": ("content", "text", "tool_calls", "function_call", "refusal", "audio"), "from": ("value",)}
    for key, names in bodies.items() if isinstance(entry, dict) else ():
        if isinstance(entry.get(key), str) and any(name in entry for name in names):
            role: str = entry[key].strip().lower()
            return _ROLES.get(role, role) or " "
    return ""


def _kind(entry: Any) -> str:
    return kind if isinstance(entry, dict) and isinstance(kind := entry.get("type"), str) else ""


def _is_turn(entry: _Entry) -> bool:
    """Whether an entry is a message or a tool's result.

    Typed objects with no message or result among them are a model's answer, such as a call that it wrote.
    """
    return bool(_role(entry)) or _kind(entry).endswith("_call_output")


def _content(entry: _Entry) -> Any:
    return next((entry[key] for key in ("content", "value", "text") if key in entry), None)


def _as_list(content: Any) -> list[Any]:
    return content if isinstance(content, list) else [content]


def _results(entry: _Entry) -> list[_Entry]:
    """The tool results inside a user's message, which is where Anthropic's API takes them."""
    blocks = _as_list(_content(entry)) if _role(entry) == "user" else []
    return [block for block in blocks if _kind(block) == "tool_result"]


def _messages(entries: list[_Entry], past: bool) -> Iterator[TranscriptMessage]:
    requests = [index for index, entry in enumerate(entries) if _role(entry) == "user" and not _results(entry)]
    first_step = len(entries) if past else max(requests, default=-1) + 1
    entries = _without_opaque(entries)
    named = _is_out_of_turn(entries)
    for index, entry in enumerate(entries):
        role = _role(entry)
        results = _results(entry) if index >= first_step else []
        if results:
            yield from (_result(block, block.get("content"), named) for block in results)
            if rest := [block for block in _as_list(_content(entry)) if _kind(block) != "tool_result"]:
                yield TranscriptMessage(_BESIDE_A_RESULT, _text(rest))
        elif role == "tool" or _kind(entry).endswith("_call_output"):
            yield _result(entry, _content(entry) if role else entry.get("output"), named)
        elif role:
            yield TranscriptMessage(role, _message_text(entry))
        elif _kind(entry) != "reasoning":
            yield TranscriptMessage("assistant", _text([_filled(entry)]))
        elif thought := _text(entry.get("content") or entry.get("summary")):
            yield TranscriptMessage("reasoning", thought)


def _message_text(entry: _Entry) -> str:
    parts = [
        _text(_content(entry)),
        *(_text(entry.get(key) or "") for key in ("refusal", "function_call", "tool_calls")),
    ]
    # Azure OpenAI gives the passages that it retrieved beside the message.
    if isinstance(context := entry.get("context"), dict):
        parts += _cited_passages([context])
    if entry.get("audio"):
        parts.append("[audio not shown]")
    return "\n".join(filter(None, parts))


def _result(entry: _Entry, content: Any, named: bool) -> TranscriptMessage:
    notes = []
    if named:
        notes.append(_answered(entry))
    if entry.get("is_error") is True:
        notes.append("error")
    return TranscriptMessage(f"tool ({', '.join(notes)})" if any(notes) else "tool", _text(content))


def _answered(entry: _Entry) -> str:
    return cell_text(entry.get("tool_call_id") or entry.get("tool_use_id") or entry.get("call_id"))


def _is_out_of_turn(entries: list[_Entry]) -> bool:
    """Whether results come in another order than their calls. Only then must each name its call."""
    calls, results = [], []
    for entry in entries:
        for part in (entry, *_as_list(entry.get("tool_calls")), *_as_list(_content(entry))):
            if _kind(part) in ("function", "custom", "tool_use", "tool_call", "function_call", "custom_tool_call"):
                calls.append(cell_text(part.get("call_id") or part.get("id")))
            elif isinstance(part, dict) and _answered(part):
                results.append(_answered(part))
    both = set(calls) & set(results) - {""}
    return [call for call in calls if call in both] != [result for result in results if result in both]


def _text(content: Any) -> str:
    """A message's content as text, with a line for each block. Blocks that a citation split apart are joined again."""
    if isinstance(content, str):
        return cell_text(content).replace("\r\n", "\n").replace("\r", "\n")
    blocks = _as_list(content)
    parts = list(map(_block, blocks[:1]))
    for before, block in pairwise(blocks):
        one_text = _kind(before) == _kind(block) == "text" and (_is_cited(before) or _is_cited(block))
        parts.append(_block(block) if one_text else f"\n{_block(block)}")
    parts += [f"\n{line}" for line in _cited_passages(list(filter(_is_cited, blocks)))]
    return "".join(parts).replace("\r\n", "\n").replace("\r", "\n")


def _cited_passages(holders: list[_Entry]) -> list[str]:
    """A line for each passage in their `citations`, numbered in order, as Azure's `[doc2]` counts them."""
    citations = [one for holder in holders for one in _as_list(holder.get("citations")) if isinstance(one, dict)]
    passages = (cell_text(one.get("cited_text") or one.get("content")) for one in citations)
    return [f"Cited passage {number}: {text}" for number, text in enumerate(passages, 1) if text]


def _is_cited(block: _Entry) -> bool:
    return _kind(block) == "text" and bool(block.get("citations"))


def _block(block: Any) -> str:
    # In Parquet, every block has the keys of all kinds of block.
    if isinstance(block, dict) and "text" in block and (block["text"] is not None or _kind(block) in ("", "text")):
        return cell_text(block["text"])
    return cell_text(_without_media(block))


def _without_media(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_media, value))
    if not isinstance(value, dict):
        return value
    kind = _kind(value)
    media = _MEDIA.fullmatch(kind)
    # A tool may well list files by their type, so a block is told by what it carries.
    carries = media and (len(value) == 1 or any(key in _PAYLOADS or _MEDIA.fullmatch(key) for key in value))
    if media and carries and _kind(value.get("source")) not in ("text", "content"):
        return f"[{media[1]} not shown]"
    if kind in ("redacted_thinking", "compaction") and not value.get("content"):
        return f"[{kind} not shown]"
    if kind == "image_generation_call":
        return value | {"result": "[image not shown]"}
    return {key: part if key in _OWN_WORDS else _without_media(part) for key, part in value.items()}


def _filled(entry: _Entry) -> _Entry:
    return {key: value for key, value in entry.items() if value is not None}


def _without_opaque(value: Any) -> Any:
    """A value without its signatures and encrypted copies, which tell a judge nothing and use up its context."""
    if isinstance(value, list):
        return [_without_opaque(part) for part in value]
    if not isinstance(value, dict):
        return value
    signed = _kind(value).startswith(_SIGNED) or "thinking" in value or value.get("signature", "") is None
    kept = (
        (key, part) for key, part in value.items() if not (_OPAQUE.fullmatch(key) or (signed and key == "signature"))
    )
    return {key: part if key in _OWN_WORDS else _without_opaque(part) for key, part in kept}
