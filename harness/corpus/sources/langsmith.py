"""LangSmith: the runs and the feedback that its SDK lists, dumped as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import AliasChoices, AliasPath, Field

from harness.corpus.files.pages import check_last_page, check_page_numbers, read_pages, records_of, warnings_of
from harness.corpus.files.read import InputFile
from harness.corpus.files.records import Record
from harness.corpus.sources.evaluation_log import EvaluationLog, LoggedScore, Origin, log_source, opening
from harness.corpus.sources.log_records import (
    NO_VERDICT_ERROR,
    FoundScore,
    LogRecord,
    Span,
    Time,
    has_fields,
    is_missing,
    iso,
    join_spans,
    make_log,
)
from harness.messages import Message, public

_ORIGINS: dict[str, Origin] = {"app": "person", "model": "judge", "auto_eval": "judge"}


class _Statistics(LogRecord):
    n: int = 0


class _Run(LogRecord):
    id: str
    run_type: str
    trace_id: str = ""
    parent_run_id: str = ""
    start_time: Time | None = None
    reference_example_id: str = ""
    model: str | None = Field(None, validation_alias=AliasPath("extra", "metadata", "ls_model_name"))
    inputs: dict[str, Any] = Field(default_factory=dict)
    outputs: dict[str, Any] = Field(default_factory=dict)
    feedback_stats: dict[str, _Statistics] = Field(default_factory=dict)
    child_runs: list["_Run"] = Field(default_factory=list)


class _Author(LogRecord):
    type: str = ""
    name: str = Field("", validation_alias=AliasChoices("user_name", "user_id"))


class _Feedback(LogRecord):
    id: str
    key: str
    run_id: str = ""
    trace_id: str = ""
    score: bool | float | None = None
    value: Any = None
    comment: str = ""
    correction: Any = None
    created_at: Time | None = None
    modified_at: Time | None = None
    feedback_source: _Author = Field(default_factory=_Author)
    comparative_experiment_id: str = ""
    error: Any = Field(None, validation_alias=AliasPath("extra", "error"))


class _ReadRecord(NamedTuple):
    spans: Sequence[Span] = ()
    counts: Sequence[tuple[str, int]] = ()
    """How much feedback of each key the run says that it has."""
    scores: Sequence[FoundScore] = ()
    comparisons: int = 0


def _convert(record: Record) -> _ReadRecord:
    if "key" in record:
        feedback = _Feedback.model_validate(record)
        if feedback.comparative_experiment_id:
            return _ReadRecord(comparisons=1)
        return _ReadRecord(scores=tuple(_scores(feedback)))
    run = _Run.model_validate(record)
    counts = [(key, statistics.n) for key, statistics in run.feedback_stats.items() if not run.parent_run_id]
    return _ReadRecord(tuple(_spans(run, run.trace_id or run.parent_run_id or run.id)), counts)


def _spans(run: _Run, trace: str) -> Iterator[Span]:
    model = (run.model or "") if run.run_type == "llm" else ""
    start = iso(run.start_time)
    yield Span(
        run.id, trace, run.parent_run_id, start, model, run.inputs, run.outputs or None, run.reference_example_id
    )
    for child in run.child_runs:
        yield from _spans(child, trace)


def _label(score: object, value: object) -> object:
    """The category if there is one, since its score is only a code; or else the score."""
    if isinstance(value, str) and value:
        return value
    if is_missing(score) and isinstance(value, int | float):
        score = value
    return int(score) if isinstance(score, bool) else score


def _scores(feedback: _Feedback) -> Iterator[FoundScore]:
    """Yield the feedback's own score, and a person's correction of it."""
    if not (trace := feedback.trace_id or feedback.run_id):
        return
    origin = _ORIGINS.get(feedback.feedback_source.type, "unknown")
    rater = feedback.feedback_source.name if origin == "person" else ""
    value = _label(feedback.score, feedback.value)
    score = LoggedScore(trace, feedback.key, value, origin, rater, iso(feedback.created_at), feedback.comment)
    updated = iso(feedback.modified_at or feedback.created_at)
    step = "" if feedback.run_id == trace else feedback.run_id
    if origin != "person" and (feedback.error or (origin == "judge" and is_missing(value))):
        yield FoundScore(
            replace(score, value=None, error=feedback.comment or NO_VERDICT_ERROR), feedback.id, updated, step
        )
    elif not is_missing(value):
        yield FoundScore(score, feedback.id, updated, step)
    if isinstance(correction := feedback.correction, dict):
        value = _label(correction.get("score"), correction.get("value"))
        if not is_missing(value):
            corrected = LoggedScore(trace, feedback.key, value, "person", time=updated, overrides=True)
            yield FoundScore(corrected, f"correction of {feedback.id}", updated, step)


def _missing_feedback(records: Sequence[_ReadRecord], found: Sequence[FoundScore]) -> list[Message]:
    """Warn if the runs count more feedback than was given. Pages of feedback do not say whether more follow."""
    given = Counter((one.score.item, one.score.name) for one in {one.id: one for one in found}.values())
    names = {name for _, name in given}
    short = {
        record.spans[0].trace
        for record in records
        for name, count in record.counts
        if name in names and count > given[record.spans[0].trace, name]
    }
    if not short:
        return []
    problem = "count more feedback than the export has, so a page of feedback may be missing"
    return [public(f"{len(short):,} LangSmith runs {problem}. Export all that `list_feedback` gives.")]


def _next_page(wrapper: Record) -> object:
    cursors = wrapper.get("cursors")
    return cursors.get("next") if isinstance(cursors, dict) else None


def parse(files: Sequence[InputFile]) -> EvaluationLog:
    """Join feedback to root runs. A run's `feedback_stats` averages judges with people, and is never a score."""
    pages = read_pages(files, "LangSmith", ["runs"], _convert)
    check_page_numbers(files)
    check_last_page(pages, _next_page, "Follow `cursors.next` until there is none.")
    records = list(records_of(pages))
    trace_of = {span.id: span.trace for record in records for span in record.spans}
    traces, warnings = join_spans(span for record in records for span in record.spans)
    found = []
    for one in (score for record in records for score in record.scores):
        # Older feedback names only the run that was scored.
        if (trace := trace_of.get(one.score.item, one.score.item)) != one.score.item:
            one = one._replace(score=replace(one.score, item=trace), step=one.score.item)
        found.append(one)
    if comparisons := sum(record.comparisons for record in records):
        warnings.append(public(f"{comparisons:,} scores of pairwise experiments were left out: they rate no one run."))
    warnings += _missing_feedback(records, found)
    return make_log((trace.item(name) for name, trace in traces.items()), found, [*warnings_of(pages), *warnings])


def recognises(file: InputFile) -> bool:
    """Whether a file holds runs or feedback."""
    text = opening(file)
    return has_fields(text, "run_type", "start_time", "id") or has_fields(text, "feedback_source", "key", "run_id")


SOURCE = log_source(parse, recognises)
