"""Splits lists of chat messages into the last user turn, the final replies, and a transcript of what came before."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from harness.corpus.files.table import Column, Table, map_distinct, starting_with
from harness.corpus.scale import Scale
from harness.corpus.tables.columns import CONVERSATIONS
from harness.corpus.tables.messages import (
    OPENING,
    STEP,
    Chat,
    TranscriptMessage,
    content_blocks,
    is_annotated_content,
    parse_chat,
    parse_literal,
)


class _Exchange(NamedTuple):
    history: str
    prompt: str
    response: str


def unfold_chats(table: Table, scale: Scale) -> Table:
    """Replace a table's message lists with the text columns `history`, `prompt` and the responses.

    A table without message lists is returned as it is.
    """
    own = [column for column in scale.responses if column in table]
    table = _conversations_as_responses(table, scale)
    sides = [column for column in scale.responses if column in table]
    if all(starting_with(table[name], "[", "{").empty for name in ("history", "prompt", *sides) if name in table):
        return table
    if _holds_turn_lists(table, sides):
        table = _turn_lists_as_chats(table, sides)
    table = table.assign(**{side: _content_as_messages(table[side]) for side in sides})
    parse = cache(parse_chat)
    if "history" in table and table["history"].str.match(OPENING).any():
        table = table.assign(history=[_transcript(parse(cell, past=True)) or cell for cell in table["history"]])
    chats = [side for side in sides if _holds_chats(table, side, parse, is_conversation=side not in own)]
    prompted = "prompt" in table and any(map(parse, table["prompt"][table["prompt"].str.match(OPENING)]))
    if not chats and not prompted:
        return table
    prompts = table["prompt"].tolist() if "prompt" in table else [""] * len(table)
    contexts = [parse(prompt) or ((TranscriptMessage("user", prompt),) if prompt else ()) for prompt in prompts]
    exchanges = {
        side: [
            _exchange(context, (side in chats and parse(cell)) or (TranscriptMessage("assistant", cell),))
            for context, cell in zip(contexts, table[side].tolist() if side else [""] * len(table), strict=True)
        ]
        for side in sides or [""]
    }
    return _with_exchanges(table, exchanges)


def _content_as_messages(cells: Column) -> Column:
    """Wrap each cell in an assistant's message if the column holds a provider's content blocks.

    Typed objects may be a model's answer. A signature or a citation shows that they are a provider's blocks.
    """
    if not any(map(is_annotated_content, cells[cells.str.contains(r"signature|encrypted_|citations")])):
        return cells

    def as_message(cell: str) -> str:
        return json.dumps([{"role": "assistant", "content": content_blocks(cell) or cell}])

    return map_distinct(cells, lambda cell: cell if parse_chat(cell) else as_message(cell))


def _holds_chats(table: Table, side: str, parse: Callable[[str], Chat], is_conversation: bool) -> bool:
    """Whether a column of responses holds message lists that are to be parsed.

    A rare response that is a message list is a model's answer, such as sample code, and stays as it is. But
    conversations and an agent's steps are meant as messages, so there a cell that only looks like them is an error.
    """
    listed = table[side].str.match(OPENING).to_numpy()
    chats = [parse(cell) for cell in table[side][listed].tolist()]
    whole = sum(map(bool, chats))
    if not whole or whole == (filled := (table[side] != "").sum()):
        return whole > 0
    with_steps = (any(STEP.search(message.text) for message in chat) for chat in chats)
    if not is_conversation and not (2 * whole >= filled and any(with_steps)):
        return False
    broken = listed & table[side].str.match(r"\s*\[").to_numpy()
    broken[listed] &= np.array([not chat for chat in chats])
    if broken.any():
        fix = "Each entry needs a `role` and `content`, or a `type`. If the cell was cut short, export it again."
        raise table.error("a transcript is not a whole list of messages.", broken, fix, ["item", side])
    return True


def _conversations_as_responses(table: Table, scale: Scale) -> Table:
    names = dict(zip(CONVERSATIONS[1:] if scale.paired else CONVERSATIONS[:1], scale.responses, strict=True))
    names = {whole: side for whole, side in names.items() if whole in table and side not in table}
    return table.with_frame(table.frame.rename(columns=names).drop(columns=list(CONVERSATIONS), errors="ignore"))


def _with_exchanges(table: Table, exchanges: dict[str, list[_Exchange]]) -> Table:
    sides = list(exchanges.values())
    first = sides[0]
    last = sides[-1]
    asked = [(one.prompt, other.prompt) for one, other in zip(first, last, strict=True)]
    if (differ := np.array([one.strip() != other.strip() and "" not in (one, other) for one, other in asked])).any():
        fix = "Both responses must answer the same last user message. Correct these rows, or delete them."
        raise table.error("two conversations end on different user messages.", differ, fix, ["item"])
    columns = {side: [exchange.response for exchange in found] for side, found in exchanges.items() if side}
    columns["prompt"] = [one or other for one, other in asked]
    before = [[exchange.history for exchange in side] for side in (first, last)]
    if before[0] != before[1]:
        columns["history_a"], columns["history_b"] = before
    elif any(before[0]):
        columns["history"] = before[0]
    return table.assign(**columns)


def _exchange(context: Chat, side: Chat) -> _Exchange:
    """Split one side of an item into history, prompt and response. A side with a user message needs no `context`."""
    whole = side if any(message.role == "user" for message in side) else context + side
    last = max((index for index, message in enumerate(whole) if message.role == "user"), default=-1)
    after = whole[last + 1 :]
    plain = all(message.role == "assistant" for message in after)
    response = "\n\n".join(message.text for message in after if message.text) if plain else _transcript(after)
    return _Exchange(_transcript(whole[: max(last, 0)]), whole[last].text if last >= 0 else "", response)


def _transcript(messages: Sequence[TranscriptMessage]) -> str:
    return "\n\n".join(f"{role[0].upper()}{role[1:]}: {text}" for role, text in messages)


def _holds_turn_lists(table: Table, sides: list[str]) -> bool:
    """Whether a table has Chatbot Arena's layout: the prompt and each response are lists with a text for each turn."""
    columns = ["prompt", *sides]
    if not sides or not all(column in table and table[column].str.match(r'\[\s*["\'n]').all() for column in columns):
        return False
    rows = zip(*(map(parse_literal, table[column]) for column in columns), strict=True)
    return all(isinstance(turns, list) and len(turns) == len(row[0]) for row in rows for turns in row)


def _turn_lists_as_chats(table: Table, sides: list[str]) -> Table:
    def chat(prompts: str, replies: str) -> str:
        turns = zip(parse_literal(prompts), parse_literal(replies), strict=True)
        roles = ("user", "assistant")
        return json.dumps([{"role": r, "content": c} for turn in turns for r, c in zip(roles, turn, strict=True)])

    return table.assign(**{side: list(map(chat, table["prompt"], table[side])) for side in sides})
