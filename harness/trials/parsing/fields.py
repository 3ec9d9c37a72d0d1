"""Parses a JSON verdict: finds the JSON objects in a reply, and the value at the path that `field` gives."""

import ast
import json
import re
import warnings
from collections.abc import Iterator
from typing import Any

from harness.spelling import label_key
from harness.trials.parsing.thinking import is_thinking_part, without_thinking
from harness.trials.parsing.verdict import Value

_OPENING = re.compile(r"""\{\s*+(?:(')|"|/[/*]|\w++\s*+:)""")
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}]', re.DOTALL)
_PYTHON_TOKEN = re.compile(rf"'(?:[^'\\]++|\\.)*+'?|{_JSON_TOKEN.pattern}", re.DOTALL)
_AS_VALUE = re.compile(r'"\s*:[\s\[]*$')


class JsonObject(list[tuple[str, Any]]):
    """A JSON object as a list of its pairs, since a dict would hide a key that is given twice."""


_DECODER = json.JSONDecoder(object_pairs_hook=JsonObject, parse_int=str, parse_float=str, strict=False)


def steps_of(path: str) -> list[str]:
    """Split a path into its keys and indices. `a.b[0]` and `$.a.b.0` are the same path."""
    return re.sub(r"\[(\d+)\]", r".\1", path).removeprefix("$.").removeprefix(".").split(".")


def read_field(text: str, path: str, steps: list[str]) -> Value:
    """Parse the JSON in a reply, and return the value at `path`, whose `steps` come from `steps_of`.

    The JSON may stand among other text. Every object that has the path must agree, since any of them may be a
    quotation. If they differ, or a broken object mentions the path's first key, the cause is `ambiguous`. If none has a
    value there, it is `no_field`.
    """
    values, broken = list[str](), False
    for source, parsed in objects_in(text):
        if parsed is None:
            broken |= steps[0] in source
        else:
            values += map(as_text, _follow(parsed, steps))
    if len(set(map(label_key, values))) > 1 or (broken and any(values)):
        return Value(cause="ambiguous")
    return Value(values[0], f"{path}: {values[0]}") if any(values) else Value(cause="no_field")


def objects_in(text: str) -> Iterator[tuple[str, Any]]:
    """Each outermost object as written and as parsed, or with None if it is broken."""
    if (whole := parsed_whole(text)) is not None:
        yield text, whole
        return
    for start, end in object_spans(text):
        source = text[start:end]
        yield source, parsed_whole(source) or _python_object(source)


def object_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each outermost object starts and ends. Only braces count, so one inside a broken object is not listed."""
    end = 0
    while opening := _OPENING.search(text, end):
        start = opening.start()
        if key := _AS_VALUE.search(text[max(start - 20, end) : start]):
            # It follows a key, so the brace of the object that holds it is lost, as after a prefill.
            yield start - len(key[0]), len(text)
            return
        depth, end = 0, len(text)
        for token in (_PYTHON_TOKEN if opening[1] else _JSON_TOKEN).finditer(text, start):
            depth += (token[0] == "{") - (token[0] == "}")
            if not depth:
                end = token.end()
                break
        yield start, end


def parsed_whole(text: str) -> Any:
    """Parse a text that is one JSON object or list and nothing else. None for any other text."""
    try:
        return _DECODER.decode(text) if text[:1] + text[-1:] in ("{}", "[]") else None
    except (ValueError, RecursionError):
        return None


def _python_object(source: str) -> Any:
    """Parse a Python dict literal, as pandas writes to CSV for a cell that is a dict. None if it is not one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval")
        tables = [node for node in ast.walk(tree) if isinstance(node, ast.Dict)]
        if all(len({ast.dump(key) for key in table.keys if key}) == len(table.keys) for table in tables):
            return parsed_whole(json.dumps(ast.literal_eval(tree)))
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        pass
    return None


def _follow(node: Any, steps: list[str]) -> Iterator[Any]:
    """Each value at the end of the path. JSON within a string is parsed too, and thinking is skipped."""
    if isinstance(node, str):
        node = node if parsed_whole(node.strip()) else without_thinking(node) or ""
    if not steps:
        yield node
    elif isinstance(node, JsonObject):
        for key, value in node:
            if key == steps[0]:
                yield from _follow(value, steps[1:])
    elif isinstance(node, list):
        if steps[0].isdecimal() and int(steps[0]) < len(node):
            entry = node[int(steps[0])]
            if not (isinstance(entry, JsonObject) and is_thinking_part(dict(entry))):
                yield from _follow(entry, steps[1:])
    elif isinstance(node, str):
        # A tool call's arguments are JSON within a string.
        yield from _follow(parsed_whole(node.strip()), steps)


def absent_key(node: Any, steps: list[str]) -> tuple[str, list[str]] | None:
    """The first step of the path that an object lacks, with the keys that it has. None if there is no such step."""
    for depth, step in enumerate(steps):
        parent = next(_follow(node, steps[:depth]), None)
        if isinstance(parent, JsonObject) and step not in dict(parent):
            return step, list(dict(parent))
    return None


def as_text(value: Any) -> str:
    """A JSON value as text. It is empty for null, a list or an object."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return value.strip() if isinstance(value, str) else ""
