"""What the parsers of evaluation tools share: the checks of a record, the texts of a trace, and which scores count."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from harness.corpus.sources.evaluation_log import EvaluationLog, LoggedItem, LoggedScore
from harness.corpus.tables.messages import parse_chat
from harness.messages import Message, public

NO_VERDICT_ERROR = "The judge gave no verdict."
_REQUEST_SETTINGS = {"model", "temperature", "top_p", "max_tokens", "max_completion_tokens", "stream", "seed", "n"}


def _in_utc(time: datetime) -> datetime:
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError as error:
        raise ValueError(error) from None


Time = Annotated[datetime, AfterValidator(_in_utc)]
"""A time, which these tools mean as UTC where they give no zone."""


class LogRecord(BaseModel):
    """The fields that we read of a tool's record. Other fields are ignored, and a null is the same as no field."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, record: Any) -> Any:
        if isinstance(record, dict):
            return {key: value for key, value in record.items() if value is not None}
        return record


def iso(time: datetime | None) -> str:
    """A time as text that sorts in order of time, or "" for none."""
    return time.isoformat() if time else ""


def is_missing(value: object) -> bool:
    """Whether a score's value is null, empty or not a finite number."""
    return value is None or value == "" or (isinstance(value, float) and not math.isfinite(value))


def has_fields(text: str, *names: str) -> bool:
    """Whether the start of a file has all these names, as keys of JSON objects or in the header of a table."""
    if text.lstrip().startswith(("{", "[")):
        return all(re.search(rf'"{re.escape(name)}"\s*:', text) for name in names)
    top = text[:20_000].splitlines()[:10]
    return any(set(names) <= set(re.split(r'["\s,;|]+', line)) for line in top)


def from_json(value: object) -> object:
    """The value that a string holds, if that is a JSON object, list or string. Anything else is unchanged."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            return json.loads(value, strict=False)
    return value


def prompt_of(value: object) -> object:
    """The text or messages in a function's recorded arguments. Several arguments are kept together, as an object."""
    while isinstance(value, dict) and "role" not in value:
        given = {key: part for key, part in value.items() if part not in (None, "", [], {})}
        if "messages" in given:
            given = {key: part for key, part in given.items() if key not in _REQUEST_SETTINGS}
        if len(given) != 1:
            return given or ""
        ((key, value),) = given.items()
        # Positional arguments are a list, and LangChain records a batch of one conversation.
        if isinstance(value, list) and len(value) == 1 and (key == "args" or isinstance(value[0], list)):
            value = value[0]
    return "" if value is None else value


def response_of(value: object) -> object:
    """The text in a function's recorded result, or its messages if they include the results of tools."""
    while isinstance(value, dict) and (inner := _inner_response(value)) is not value:
        value = inner
    if isinstance(value, dict | list) and (chat := parse_chat(json.dumps(value))):
        last = max((index for index, message in enumerate(chat) if message.role == "user"), default=-1)
        if all(message.role == "assistant" for message in chat[last + 1 :]):
            return "\n\n".join(message.text for message in chat[last + 1 :])
        return [{"role": role, "content": text} for role, text in chat[last + 1 :]]
    return "" if value is None else value


def _inner_response(value: dict[str, Any]) -> object:
    """What a provider's reply or an object with one key wraps. Any other object is returned as it is."""
    match value:
        case {"choices": [{"message": message}]}:
            return message
        case {"generations": [[{"text": text, **rest}]]}:
            return text or rest.get("message")
        case {"object": "response", "output": [*entries]} | {"messages": [*entries]}:
            return entries
    return next(iter(value.values())) if len(value) == 1 else value


class FoundScore(NamedTuple):
    """A score as one file has it."""

    score: LoggedScore
    id: str = ""
    """The tool's id for it, by which copies in other files are known."""
    updated: str = ""
    step: str = ""
    """The span that was scored, unless that is the whole trace or its root."""


def make_log(items: Iterable[LoggedItem], found: Iterable[FoundScore], warnings: Sequence[Message]) -> EvaluationLog:
    """The log with the newest copy of each score, and each named rater's last label.

    Scores of several steps of one trace are neither repeats nor a change of mind, so they are left out.
    """
    newest: dict[str | int, FoundScore] = {}
    for position, one in enumerate(found):
        known = newest.setdefault(one.id or position, one)
        if one.updated > known.updated:
            newest[one.id] = one
    groups = defaultdict(list)
    for one in newest.values():
        groups[one.score.item, one.score.name, one.score.origin, one.score.rater].append(one)
    scores = []
    of_steps = 0
    for (_, _, origin, rater), group in groups.items():
        if len(group) > 1:
            if len({one.step for one in group if one.step}) > 1:
                of_steps += sum(bool(one.step) for one in group)
                group = [one for one in group if not one.step]
            if origin == "person" and rater:
                group = sorted(group, key=lambda one: one.updated or one.score.time)[-1:]
            group = sorted(group, key=lambda one: one.score.time)
        scores += [one.score for one in group]
    if of_steps:
        problem = "they rate several steps of one trace under one name, and an item is a whole trace"
        warnings = [*warnings, public(f"{of_steps:,} scores were left out, because {problem}.")]
    return EvaluationLog(list(items), scores, tuple(warnings))


def without_sole_judges(found: Sequence[FoundScore]) -> list[FoundScore]:
    """The scores, with the judge's model removed wherever only one model gave the scores of that name."""
    models = defaultdict(set)
    for one in found:
        if one.score.origin == "judge" and one.score.rater:
            models[one.score.name].add(one.score.rater)
    return [
        one._replace(score=replace(one.score, rater=""))
        if one.score.origin == "judge" and one.score.rater and len(models[one.score.name]) == 1
        else one
        for one in found
    ]


class Span(NamedTuple):
    """One step of a trace, which Langfuse calls an observation and LangSmith a run."""

    id: str
    trace: str
    parent: str
    start: str
    model: str
    input: object
    output: object
    cluster: str = ""


class LoggedTrace(NamedTuple):
    """What is kept of the spans of one trace."""

    root: Span
    model: str
    """The model in the last span that names one."""

    def item(self, name: str) -> LoggedItem:
        """The trace as an item with this id."""
        root = self.root
        return LoggedItem(name, prompt_of(root.input), response_of(root.output), self.model, root.cluster)


def join_spans(spans: Iterable[Span]) -> tuple[dict[str, LoggedTrace], list[Message]]:
    """The traces by their ids, and a warning if some lack their root span. Their first span is used instead."""
    grouped = defaultdict(list)
    for span in spans:
        grouped[span.trace].append(span)
    traces = {}
    for name, group in grouped.items():
        ids = {span.id for span in group}
        root = min(group, key=lambda span: (bool(span.parent), span.parent in ids, not span.output, span.start))
        traces[name] = LoggedTrace(root, max(group, key=lambda span: (bool(span.model), span.start)).model)
    if rootless := sum(bool(trace.root.parent) for trace in traces.values()):
        problem = "have no root span in the export, so their texts are those of an inner step"
        return traces, [public(f"{rootless:,} traces {problem}. Export all of their spans.")]
    return traces, []
