"""Langfuse: scores and observations from its API, and the exports of its scores, observations and traces tables."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from pydantic import AliasChoices, Field, TypeAdapter

from harness.corpus.files.pages import (
    ExportPage,
    check_last_page,
    check_page_numbers,
    checking,
    missing_page,
    read_pages,
    records_of,
    warnings_of,
)
from harness.corpus.files.read import InputFile
from harness.corpus.files.records import Record
from harness.corpus.sources.evaluation_log import EvaluationLog, LoggedScore, Origin, log_source, opening
from harness.corpus.sources.log_records import (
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
)
from harness.messages import public

_TOOL = "Langfuse"
_ORIGINS: dict[str, Origin] = {"ANNOTATION": "person", "EVAL": "judge", "API": "unknown"}
_NUMBER = TypeAdapter(float)
_BOOLEAN = TypeAdapter(bool)
_NUMBER_OR_BOOLEAN: TypeAdapter[float | bool] = TypeAdapter(float | bool)


class _Subject(LogRecord):
    kind: str = ""
    id: str = ""
    trace: str = Field("", alias="traceId")


class _Score(LogRecord):
    id: str
    name: str
    source: Literal["ANNOTATION", "EVAL", "API"]
    data_type: Literal["NUMERIC", "BOOLEAN", "CATEGORICAL", "TEXT", "CORRECTION"] = Field(alias="dataType")
    value: Any = None
    category: str = Field("", alias="stringValue")
    comment: str = ""
    timestamp: Time | None = None
    updated: Time | None = Field(None, alias="updatedAt")
    subject: _Subject | None = None
    trace: str = Field("", alias="traceId")
    observation: str = Field("", alias="observationId")
    author_id: str = Field("", alias="authorUserId")
    author_name: str = Field("", alias="authorUserName")


class _Observation(LogRecord):
    id: str
    trace: str = Field(alias="traceId")
    parent: str = Field("", alias="parentObservationId")
    is_root: bool = Field(False, alias="isRootObservation")
    type: str = ""
    start: Time | None = Field(None, alias="startTime")
    model: str = Field("", validation_alias=AliasChoices("model", "providedModelName"))
    input: Any = None
    output: Any = None


class _Meta(LogRecord):
    cursor: str = ""
    page: int = 0
    pages: int = Field(0, alias="totalPages")


class _ReadScore(NamedTuple):
    found: FoundScore | None
    """None for a record that is no label of a trace."""
    author_id: str = ""
    author_name: str = ""


def _convert(record: Record) -> Span | _ReadScore:
    if "dataType" in record or "source" in record:
        return _read_score(_Score.model_validate(record))
    if "traceId" not in record and "timestamp" in record:
        # A row of the traces table stands for the trace's root.
        record = record | {"traceId": record.get("id")}
    step = _Observation.model_validate(record)
    parent = "" if step.is_root else step.parent
    model = "" if step.type == "EMBEDDING" else step.model
    return Span(step.id, step.trace, parent, iso(step.start), model, from_json(step.input), from_json(step.output))


def _read_score(score: _Score) -> _ReadScore:
    trace, step = score.trace, score.observation
    if score.subject and score.subject.kind == "trace":
        trace = score.subject.id
    elif score.subject and score.subject.kind == "observation":
        trace, step = score.subject.trace, score.subject.id
    if not trace or score.data_type in ("TEXT", "CORRECTION") or is_missing(value := _value(score)):
        return _ReadScore(None)
    origin = _ORIGINS[score.source]
    rater = (score.author_id or score.author_name) if origin == "person" else ""
    logged = LoggedScore(trace, score.name, value, origin, rater, iso(score.timestamp), score.comment)
    found = FoundScore(logged, score.id, iso(score.updated or score.timestamp), step)
    return _ReadScore(found, score.author_id, score.author_name)


def _value(score: _Score) -> object:
    """A score's label. Outside version 3 of the API, a category's `value` is only a code."""
    if score.data_type == "CATEGORICAL":
        return score.category or (score.value if score.subject else None)
    if is_missing(score.value):
        return None
    if score.data_type == "BOOLEAN":
        return _BOOLEAN.validate_python(_NUMBER_OR_BOOLEAN.validate_python(score.value))
    return _NUMBER.validate_python(score.value)


def _check_pages(pages: Sequence[ExportPage[Span | _ReadScore]]) -> None:
    def meta(wrapper: Record) -> _Meta:
        with checking(pages[0].file, _TOOL):
            return _Meta.model_validate(wrapper.get("meta") or {})

    for kind in (Span, _ReadScore):
        # An empty last page may belong to either listing.
        listing = [page for page in pages if not page.records or isinstance(page.records[0], kind)]
        check_last_page(listing, lambda wrapper: meta(wrapper).cursor, "Follow `meta.cursor` until there is none.")
        numbered = [(page.file, meta(page.wrapper)) for page in listing if page.wrapper and page.records]
        numbers = {found.page for _, found in numbered}
        for file, found in numbered:
            if absent := next((number for number in range(1, found.pages + 1) if number not in numbers), None):
                raise missing_page(file, f"page {absent} of {found.pages} was not given", "Fetch every page.")


def _rater_names(scores: Sequence[_ReadScore]) -> dict[str, str]:
    """Raters' names by id. The API gives ids and the table names, so a score that is in both links the two."""
    by_score = {one.found.id: one.author_name for one in scores if one.found and one.author_name}
    names = {
        one.author_id: by_score[one.found.id]
        for one in scores
        if one.found and one.author_id and one.found.id in by_score
    }
    uses = Counter(names.values())
    return {author: name for author, name in names.items() if uses[name] == 1}


def parse(files: Sequence[InputFile]) -> EvaluationLog:
    """Join scores to traces, whichever level of a trace was scored."""
    pages = read_pages(files, _TOOL, ["data"], _convert)
    check_page_numbers(files)
    _check_pages(pages)
    traces, warnings = join_spans(record for record in records_of(pages) if isinstance(record, Span))
    scores = [record for record in records_of(pages) if isinstance(record, _ReadScore)]
    names = _rater_names(scores)
    names_authors = any(score.author_id or score.author_name for score in scores)
    found = []
    for one in (score.found for score in scores if score.found):
        if one.score.rater in names:
            one = one._replace(score=replace(one.score, rater=names[one.score.rater]))
        elif one.score.origin == "person" and not one.score.rater and names_authors:
            # A program may prefill an annotation, which then has no author.
            one = one._replace(score=replace(one.score, origin="unknown"))
        if one.step and one.score.item in traces and one.step == traces[one.score.item].root.id:
            one = one._replace(step="")
        found.append(one)
    if not found:
        warnings.append(
            public(
                "The Langfuse export has no scores of traces. Export the scores table too, since the traces table "
                "pools judges with people; or ask the API for `fields=details,subject,annotation`."
            )
        )
    return make_log((trace.item(name) for name, trace in traces.items()), found, [*warnings_of(pages), *warnings])


def recognises(file: InputFile) -> bool:
    """Whether a file holds scores, observations or traces, or is an empty last page."""
    text = opening(file)
    kinds = (
        ("dataType", "source", "name", "timestamp"),
        ("traceId", "startTime", "parentObservationId"),
        ("traceId", "startTime", "projectId", "type"),
        ("id", "timestamp", "input", "output", "sessionId", "userId", "release"),
    )
    is_empty_page = re.match(r'\s*\{\s*"data":\s*\[\s*\],\s*"meta":', text)
    return bool(is_empty_page) or any(has_fields(text, *names) for names in kinds)


SOURCE = log_source(parse, recognises)
