"""Reads a reply that came as server-sent events. Nothing is shown while it arrives, so it is read at its end."""

import json
import re
from collections.abc import Iterator

from harness.judges.http.dialect import MALFORMED_PAYLOAD, HttpApi, Json

DONE: Json = {"type": "[DONE]"}
"""Stands for the event that ends a stream of chat completions, which is not JSON."""
_STREAM_START = re.compile(r"\s*(?:data|event|id|retry|):")
# A reply's text may hold other line breaks, such as U+2028, at which `str.splitlines` would split.
_LINE_END = re.compile(r"\r\n|\r|\n")


def join_stream(api: HttpApi, content: bytes) -> Json | None:
    """The JSON that the call would have returned unstreamed, or None if the content is not a stream.

    A stream that fails, is damaged or is cut off gives an error without usage. So its text is never a verdict, and
    the call stays charged at its worst case.
    """
    text = content.decode("utf-8-sig", errors="replace")
    if not _STREAM_START.match(text):
        return None
    try:
        events = []
        for event in _events(text):
            if event.get("error") or event.get("type") == "error":
                return {"error": event.get("error") or event}
            events.append(event)
        payload = api.join_events(events)
    except (*MALFORMED_PAYLOAD, RecursionError):
        payload = None
    return payload or {"error": {"message": "its stream was cut off or damaged"}}


def _events(text: str) -> Iterator[Json]:
    """The JSON of each event. An event's `data` lines end at an empty line, and other lines are skipped."""
    lines: list[str] = []
    for line in (*_LINE_END.split(text), ""):
        if line.startswith("data:"):
            lines.append(line.removeprefix("data:"))
        elif not line:
            if data := "\n".join(lines).strip():
                yield DONE if data == "[DONE]" else json.loads(data)
            lines = []
