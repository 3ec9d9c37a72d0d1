"""MLflow: traces with their assessments, from its command line, from `Trace.to_json()` or from a DataFrame."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import AliasChoices, AliasPath, Field

from harness.corpus.files.pages import check_last_page, check_page_numbers, read_pages, records_of, warnings_of
from harness.corpus.files.read import InputFile
from harness.corpus.files.records import Record
from harness.corpus.sources.evaluation_log import EvaluationLog, LoggedItem, LoggedScore, Origin, log_source, opening
from harness.corpus.sources.log_records import (
    NO_VERDICT_ERROR,
    FoundScore,
    LogRecord,
    Time,
    from_json,
    has_fields,
    is_missing,
    iso,
    make_log,
    prompt_of,
    response_of,
)
from harness.messages import public

# `CODE` is the default for any feedback, so it may be a check, a wrapped judge or a person's label.
_ORIGINS: dict[str, Origin] = {"HUMAN": "person", "LLM_JUDGE": "judge", "AI_JUDGE": "judge"}


class _Feedback(LogRecord):
    value: Any = None
    error: dict[str, Any] | None = None


class _Author(LogRecord):
    source_type: str
    source_id: str = ""


class _Assessment(LogRecord):
    assessment_id: str = ""
    name: str = Field(validation_alias=AliasChoices("assessment_name", "name"))
    source: _Author
    feedback: _Feedback | None = None
    rationale: str = ""
    span_id: str = ""
    create_time: Time | None = None
    last_update_time: Time | None = None
    overrides: str = ""
    valid: bool = True
    scorer: str | None = Field(None, validation_alias=AliasPath("metadata", "mlflow.assessment.scorerDigest"))


class _Info(LogRecord):
    trace_id: str
    assessments: list[_Assessment] = Field(default_factory=list)


class _Span(LogRecord):
    parent: str = Field("", validation_alias=AliasChoices("parent_span_id", "parent_id"))
    start: int = Field(0, alias="start_time_unix_nano")
    attributes: dict[str, Any] = Field(default_factory=dict)


class _Trace(LogRecord):
    info: _Info
    spans: list[_Span] | None = Field(None, validation_alias=AliasPath("data", "spans"))


class _ReadTrace(NamedTuple):
    item: LoggedItem
    has_root: bool
    scores: list[tuple[FoundScore, str]]
    """Each with the digest of the scorer that gave it."""
    superseded: list[str]
    """The ids of people's labels that were overridden. An older file may have them as valid."""


def _convert(record: Record) -> _ReadTrace:
    trace = _Trace.model_validate(from_json(record["trace"]) if "trace" in record else record)
    spans = sorted(trace.spans or (), key=lambda span: span.start)
    root = next((span.attributes for span in spans if not span.parent), None)
    # The previews in `info` may be cut short, so they never stand in for the root's texts.
    given, returned = (_attribute(root or {}, f"mlflow.span{name}") for name in ("Inputs", "Outputs"))
    model = next(filter(None, (_model(span.attributes) for span in reversed(spans))), "")
    item = LoggedItem(trace.info.trace_id, prompt_of(given), response_of(returned), model)
    superseded = [
        one.assessment_id for one in trace.info.assessments if not one.valid and one.source.source_type == "HUMAN"
    ]
    return _ReadTrace(item, root is not None, list(_scores(trace.info)), superseded)


def _attribute(attributes: Record, name: str) -> object:
    value = attributes.get(name)
    return None if value == "null" else from_json(value)


def _model(attributes: Record) -> str:
    kind = _attribute(attributes, "mlflow.spanType")
    model = _attribute(attributes, "mlflow.llm.model")
    if not model and kind in ("LLM", "CHAT_MODEL"):
        given = _attribute(attributes, "mlflow.spanInputs")
        model = given.get("model") if isinstance(given, dict) else None
    return model if isinstance(model, str) and kind != "EMBEDDING" else ""


def _scores(info: _Info) -> Iterator[tuple[FoundScore, str]]:
    """Yield the trace's feedback. A judge's verdict counts even if it was overridden, and a person's label does not."""
    by_id = {one.assessment_id: one for one in info.assessments if one.assessment_id}
    for one in info.assessments:
        origin = _ORIGINS.get(one.source.source_type, "unknown")
        if one.feedback is None:
            continue
        error = ""
        if one.feedback.error or is_missing(one.feedback.value):
            error = str((one.feedback.error or {}).get("error_message") or NO_VERDICT_ERROR)
        if origin == "person" and (error or not one.valid):
            continue
        rater = "" if one.source.source_id == "default" or (origin == "unknown" and error) else one.source.source_id
        value = None if error else one.feedback.value
        overrides = origin == "person" and _overrides_verdict(one, by_id)
        time = iso(one.create_time)
        score = LoggedScore(info.trace_id, one.name, value, origin, rater, time, one.rationale, error, overrides)
        updated = iso(one.last_update_time) or time
        yield FoundScore(score, one.assessment_id, updated, one.span_id), one.scorer or ""


def _overrides_verdict(label: _Assessment, by_id: dict[str, _Assessment]) -> bool:
    """Whether a label, or an earlier label that it replaced, overrides anything but a person's label."""
    for _ in range(len(by_id) + 1):
        if not label.overrides:
            return False
        if label.overrides not in by_id or (label := by_id[label.overrides]).source.source_type != "HUMAN":
            return True
    return True


def _with_failures_assigned(scores: Sequence[tuple[FoundScore, str]]) -> Iterator[FoundScore]:
    """Give each failed call to its judge. MLflow records it as `CODE`, under the scorer's name."""
    authors = defaultdict(set)
    for one, scorer in scores:
        if one.score.origin != "person" and not one.score.error:
            authors[one.score.name, scorer].add((one.score.origin, one.score.rater))
            authors[one.score.name, ""].add((one.score.origin, one.score.rater))
    for one, scorer in scores:
        if one.score.error and one.score.origin == "unknown":
            candidates = authors[one.score.name, scorer] or authors[one.score.name, ""]
            if len(candidates) == 1:
                ((origin, rater),) = candidates
                one = one._replace(score=replace(one.score, origin=origin, rater=rater))
        yield one


def parse(files: Sequence[InputFile]) -> EvaluationLog:
    """Read each trace as an item, with its assessments as scores."""
    pages = read_pages(files, "MLflow", ["traces"], _convert)
    check_page_numbers(files)
    check_last_page(
        pages, lambda wrapper: wrapper.get("next_page_token"), "Export again with `--output jsonl --all-pages`."
    )
    traces = list(records_of(pages))
    whole = {trace.item.id: trace.item for trace in traces if trace.has_root}
    items = {trace.item.id: whole.get(trace.item.id, trace.item) for trace in traces}
    superseded = {name for trace in traces for name in trace.superseded if name}
    scores = [score for trace in traces for score in trace.scores if score[0].id not in superseded]
    warnings = list(warnings_of(pages))
    if rootless := len(items) - len(whole):
        warnings.append(public(f"{rootless:,} MLflow traces have no root span, and so no texts. Export their spans."))
    return make_log(items.values(), _with_failures_assigned(scores), warnings)


def recognises(file: InputFile) -> bool:
    """Whether a file holds traces, as JSON or in a DataFrame's `trace` column."""
    text = opening(file)
    return (
        has_fields(text, "info", "trace_id", "trace_location")
        or has_fields(text, "trace_id", "trace", "request_time")
        or has_fields(text, "traces", "next_page_token")
    )


SOURCE = log_source(parse, recognises)
