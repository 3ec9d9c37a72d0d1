"""Arize Phoenix: spans and their annotations, as pages of its API or as its client's DataFrames."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from pydantic import AliasChoices, AliasPath, Field

from harness.corpus.files.pages import ExportPage, check_page_numbers, missing_page, read_pages, records_of, warnings_of
from harness.corpus.files.read import InputFile
from harness.corpus.files.records import Record
from harness.corpus.sources.evaluation_log import EvaluationLog, LoggedScore, log_source, opening
from harness.corpus.sources.log_records import (
    NO_VERDICT_ERROR,
    FoundScore,
    LogRecord,
    Span,
    Time,
    from_json,
    has_fields,
    is_missing,
    iso,
    join_spans,
    make_log,
    without_sole_judges,
)
from harness.corpus.tables.messages import parse_literal
from harness.messages import Message, public

_CLIENT_LIMIT = 1000
"""The number of spans at which the client stops unless it is told otherwise."""


def _nested(outer: str, inner: str) -> AliasChoices:
    """A field that is nested in the API's JSON, and is a dotted column in a DataFrame."""
    return AliasChoices(AliasPath(outer, inner), f"{outer}.{inner}")


class _Span(LogRecord):
    id: str = ""
    span_id: str = Field(validation_alias=_nested("context", "span_id"))
    trace_id: str = Field(validation_alias=_nested("context", "trace_id"))
    parent_id: str = ""
    start_time: Time | None = None
    attributes: dict[str, Any] = Field(default_factory=dict)


class _Annotation(LogRecord):
    id: str = ""
    target: str = Field(validation_alias=AliasChoices("span_id", "context.span_id", "trace_id"))
    name: str = Field(validation_alias=AliasChoices("annotation_name", "name"))
    annotator_kind: Literal["HUMAN", "LLM", "CODE"]
    label: bool | str | None = Field(None, validation_alias=_nested("result", "label"), union_mode="smart")
    score: float | None = Field(None, validation_alias=_nested("result", "score"))
    explanation: str | None = Field(None, validation_alias=_nested("result", "explanation"))
    user_id: str = ""
    identifier: str = ""
    metadata: Any = None
    updated_at: Time | None = None


class _ReadRecord(NamedTuple):
    id: str
    """The id that a page's cursor names."""
    span: Span | None = None
    score: FoundScore | None = None
    may_overwrite: bool = False
    """Whether it is a person's label that was written where a judge's verdict is written by default."""


def _convert(record: Record) -> _ReadRecord:
    if "annotator_kind" in record:
        if "session_id" in record and "span_id" not in record:
            return _ReadRecord(str(record.get("id")))
        return _read_annotation(_Annotation.model_validate(record))
    span = _Span.model_validate(record)
    columns = {key.removeprefix("attributes."): cell for key, cell in record.items() if key.startswith("attributes.")}
    attributes = span.attributes | columns
    model = str(attributes.get("llm.model_name") or "")
    given, returned = (_content(attributes, side) for side in ("input", "output"))
    start = iso(span.start_time)
    return _ReadRecord(span.id, Span(span.span_id, span.trace_id, span.parent_id, start, model, given, returned))


def _content(attributes: Record, side: str) -> object:
    """A span's input or output: the messages of a call to a model, or else its plain value."""
    if messages := _messages(attributes, f"llm.{side}_messages"):
        return messages
    value = attributes.get(f"{side}.value")
    return value if attributes.get(f"{side}.mime_type") == "text/plain" else from_json(value)


def _messages(attributes: Record, name: str) -> list[Record]:
    """The messages that the API flattens to `NAME.0.message.role`, and that a DataFrame holds as a list."""
    listed = attributes.get(name)
    if isinstance(listed, str):
        listed = parse_literal(listed)
    if not isinstance(listed, list):
        listed = _entries(attributes, name)
    messages = []
    for entry in filter(lambda entry: isinstance(entry, dict), listed):
        fields = _flattened(entry)
        blocks = _entries(fields, "message.contents")
        texts = [str(block.get("message_content.text") or "[image not shown]") for block in blocks]
        message = {"role": fields.get("message.role"), "content": fields.get("message.content") or "\n".join(texts)}
        if calls := _entries(fields, "message.tool_calls"):
            message["tool_calls"] = [
                {key: call.get(f"tool_call.function.{key}") for key in ("name", "arguments")} for call in calls
            ]
        messages.append(message)
    return messages


def _flattened(value: object, path: str = "") -> Record:
    if not isinstance(value, dict | list):
        return {path[1:]: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: leaf for key, part in parts for name, leaf in _flattened(part, f"{path}.{key}").items()}


def _entries(fields: Record, name: str) -> list[Record]:
    """The list whose entries' fields are flattened to `NAME.0.FIELD`, `NAME.1.FIELD` and so on."""
    entries: dict[str, Record] = defaultdict(dict)
    prefix = f"{name}."
    for key, value in fields.items():
        if key.startswith(prefix):
            number, _, field = key.removeprefix(prefix).partition(".")
            entries[number][field] = value
    return [entries[number] for number in sorted(entries, key=lambda number: (len(number), number))]


def _read_annotation(one: _Annotation) -> _ReadRecord:
    value = one.score if is_missing(one.label) else one.label
    time = iso(one.updated_at)
    explanation = one.explanation or ""
    if one.annotator_kind == "LLM":
        metadata = parse_literal(one.metadata) if isinstance(one.metadata, str) else one.metadata
        model = str(metadata.get("model") or "") if isinstance(metadata, dict) else ""
        score = LoggedScore(one.target, one.name, value, "judge", model, time, explanation)
        if is_missing(value):
            score = replace(score, value=None, error=explanation or NO_VERDICT_ERROR)
    elif one.annotator_kind == "HUMAN" and not is_missing(value):
        score = LoggedScore(one.target, one.name, value, "person", one.user_id or one.identifier, time, explanation)
    else:
        return _ReadRecord(one.id)
    may_overwrite = score.origin == "person" and not one.identifier
    return _ReadRecord(one.id, score=FoundScore(score, one.id, time), may_overwrite=may_overwrite)


def _check_pages(pages: Sequence[ExportPage[_ReadRecord]]) -> None:
    """Refuse an export that lacks a page. A page's cursor is the id of the record that starts the next one."""
    ids = {record.id for record in records_of(pages)}
    for page in pages:
        if page.wrapper and (cursor := page.wrapper.get("next_cursor")) and str(cursor) not in ids:
            fix = "Follow `next_cursor` until it is null, and put all pages in one folder."
            raise missing_page(page.file, "the page that follows this one was not given", fix)


def _warnings(pages: Sequence[ExportPage[_ReadRecord]]) -> list[Message]:
    warnings = list(warnings_of(pages))
    if any(len(page.records) == _CLIENT_LIMIT and page.wrapper is None and page.records[0].span for page in pages):
        problem = f"has exactly {_CLIENT_LIMIT:,} spans, which is where the client stops by default"
        warnings.append(public(f"The Phoenix export {problem}. Export again with a higher `limit`."))
    judged = {one.score.score.name for one in records_of(pages) if one.score and one.score.score.origin == "judge"}
    if count := len(
        {one.id for one in records_of(pages) if one.score and one.may_overwrite and one.score.score.name in judged}
    ):
        problem = "have a judge's score name and no `identifier`, so each may have overwritten the judge's verdict"
        warnings.append(public(f"{count:,} labels in Phoenix {problem}. Give people's labels an `identifier`."))
    return warnings


def parse(files: Sequence[InputFile]) -> EvaluationLog:
    """Join annotations to the root spans of their traces."""
    pages = read_pages(files, "Phoenix", ["data"], _convert)
    check_page_numbers(files)
    _check_pages(pages)
    spans = [record.span for record in records_of(pages) if record.span]
    traces, warnings = join_spans(spans)
    root_of = {name: traces[span.trace].root.id for span in spans for name in (span.id, span.trace)}
    found = []
    for one in (record.score for record in records_of(pages) if record.score):
        target = one.score.item
        if (root := root_of.get(target, target)) != target:
            one = one._replace(score=replace(one.score, item=root), step="" if target in traces else target)
        found.append(one)
    items = (trace.item(trace.root.id) for trace in traces.values())
    return make_log(items, without_sole_judges(found), [*_warnings(pages), *warnings])


def recognises(file: InputFile) -> bool:
    """Whether a file holds spans or annotations."""
    text = opening(file)
    kinds = (
        ("annotator_kind", "span_id"),
        ("annotator_kind", "trace_id"),
        ("span_kind", "context", "span_id"),
        ("span_kind", "context.span_id"),
    )
    return any(has_fields(text, *names) for names in kinds)


SOURCE = log_source(parse, recognises)
