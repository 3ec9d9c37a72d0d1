"""promptfoo: the results of an eval, as one JSON file or as JSON Lines."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import AliasPath, Field

from harness.corpus.files.pages import read_pages, records_of, warnings_of
from harness.corpus.files.read import InputFile
from harness.corpus.files.records import Record
from harness.corpus.files.typed import cell_text
from harness.corpus.sources.evaluation_log import EvaluationLog, LoggedItem, LoggedScore, log_source, opening
from harness.corpus.sources.log_records import (
    NO_VERDICT_ERROR,
    FoundScore,
    LogRecord,
    from_json,
    has_fields,
    is_missing,
    make_log,
    without_sole_judges,
)

_MODEL_GRADED = {
    "agent-rubric",
    "answer-relevance",
    "classifier",
    "context-faithfulness",
    "context-recall",
    "context-relevance",
    "conversation-relevance",
    "factuality",
    "g-eval",
    "llm-rubric",
    "model-graded-closedqa",
    "model-graded-factuality",
    "moderation",
    "pi",
    "search-rubric",
    "trajectory:goal-success",
}
_RUBRICS = {"agent-rubric", "g-eval", "llm-rubric", "model-graded-closedqa", "pi", "search-rubric"}
"""The types of assertion whose `value` is a criterion. In the others it is one test's reference answer."""
_ERROR = 2
"""The `failureReason` of a result whose response could not be had or graded."""
_MANUAL = "Manual result"


class _Assertion(LogRecord):
    type: str = ""
    value: Any = None
    metric: str = ""
    threshold: float | None = None
    weight: float = 1
    provider: Any = None


class _Grading(LogRecord):
    passed: bool | None = Field(None, alias="pass")
    score: float | None = None
    reason: str = ""
    comment: str = ""
    assertion: _Assertion = Field(default_factory=_Assertion)
    failed: Any = Field(None, validation_alias=AliasPath("metadata", "graderError"))
    components: list["_Grading"] = Field(default_factory=list, alias="componentResults")


class _Result(LogRecord):
    id: str = ""
    test: int = Field(alias="testIdx")
    column: int = Field(alias="promptIdx")
    prompt: Any = Field(None, validation_alias=AliasPath("prompt", "raw"))
    output: Any = Field(None, validation_alias=AliasPath("response", "output"))
    provider: Any = None
    grader: Any = Field(None, validation_alias=AliasPath("testCase", "options", "provider"))
    vars: dict[str, Any] = Field(default_factory=dict)
    failure: int = Field(0, alias="failureReason")
    grading: _Grading = Field(default_factory=_Grading, alias="gradingResult")


class _ReadResult(NamedTuple):
    id: str
    item: LoggedItem
    verdicts: list[tuple[LoggedScore, str]]
    """Each with the text of its assertion."""
    labels: list[LoggedScore]


def _convert(record: Record) -> _ReadResult:
    result = _Result.model_validate(record)
    name = f"{result.test}|{result.column}"
    messages = from_json(result.prompt)
    prompt = messages if isinstance(messages, list) else result.prompt
    # Each repeat of a test takes a new index, so a test is known by its variables.
    test = json.dumps(result.vars or result.test, sort_keys=True)
    cluster = hashlib.sha256(test.encode()).hexdigest()[:12]
    item = LoggedItem(name, prompt or "", cell_text(result.output), _provider_name(result.provider), cluster)
    verdicts = [] if result.failure == _ERROR and result.output is None else list(_verdicts(result, name))
    return _ReadResult(result.id, item, verdicts, list(_labels(result.grading, name)))


def _provider_name(provider: object) -> str:
    if isinstance(provider, dict):
        return cell_text(provider.get("label") or provider.get("id")) or _provider_name(provider.get("text"))
    return cell_text(provider)


def _components(grading: _Grading) -> list[_Grading]:
    """The results of single assertions. Those in a set of assertions may be listed both inside it and beside it."""
    listed = grading.components
    inner = [one for part in listed if not part.assertion.type for one in _components(part) if one not in listed]
    return [one for one in (*listed, *inner) if one.assertion.type]


def _verdicts(result: _Result, item: str) -> Iterator[tuple[LoggedScore, str]]:
    """Yield the judges' verdicts. They are read from the components, since a person's thumb overwrites the rest."""
    for one in _components(result.grading):
        assertion = one.assertion
        kind = assertion.type.removeprefix("not-")
        if kind not in _MODEL_GRADED and not kind.startswith("promptfoo:redteam:"):
            continue
        text = cell_text(assertion.value) if kind in _RUBRICS else ""
        if text and kind != assertion.type:
            text = f"not: {text}"
        text = text or assertion.type
        # With a threshold, `pass` is promptfoo's answer and the score is the judge's.
        value = one.passed if assertion.threshold is None else one.score
        judge = _provider_name(assertion.provider or result.grader)
        score = LoggedScore(item, assertion.metric or text, value, "judge", judge, explanation=one.reason)
        if (
            one.failed
            or is_missing(value)
            or one.reason.startswith(("API error", "API call error", "Could not extract JSON"))
        ):
            score = replace(score, value=None, error=one.reason or NO_VERDICT_ERROR)
        yield score, text


def _labels(grading: _Grading, item: str) -> Iterator[LoggedScore]:
    """Yield a person's thumb, and a score that they typed, which shows only as a total that nothing else explains."""
    components = _components(grading)
    thumbs = [one for one in components if one.assertion.type == "human" and one.passed is not None]
    if thumbs:
        comment = thumbs[-1].comment or grading.comment
        yield LoggedScore(item, "pass", thumbs[-1].passed, "person", explanation=comment, overrides=True)
    if not grading.reason.startswith(_MANUAL) or grading.score is None:
        return
    parts = [(one.score or 0, one.assertion.weight) for one in thumbs[-1:] or components]
    weights = sum(weight for _, weight in parts)
    if not weights or not math.isclose(grading.score, sum(score * weight for score, weight in parts) / weights):
        yield LoggedScore(item, "score", grading.score, "person", explanation=grading.comment, overrides=True)


def parse(files: Sequence[InputFile]) -> EvaluationLog:
    """Read each result as an item. Of two copies of a result, the one that a person has rated is used."""
    pages = read_pages(files, "promptfoo", ["results", "results"], _convert)
    results: dict[object, _ReadResult] = {}
    for result in records_of(pages):
        key = result.id or (result.item.id, result.item.response)
        if key not in results or result.labels:
            results[key] = result
    uses = Counter(result.item.id for result in results.values())
    # Different assertions may share a metric, and are then no repeats of one another.
    shared = {
        score.name
        for result in results.values()
        for score, text in result.verdicts
        if any(other.name == score.name and other_text != text for other, other_text in result.verdicts)
    }
    items = []
    found = []
    for position, result in enumerate(results.values()):
        # Every eval numbers its tests from 0.
        name = result.item.id if uses[result.item.id] == 1 else result.id or f"{result.item.id}|{position}"
        items.append(replace(result.item, id=name))
        verdicts = [
            replace(one, name=f"{one.name}: {text}") if one.name in shared else one for one, text in result.verdicts
        ]
        found += [FoundScore(replace(score, item=name)) for score in (*verdicts, *result.labels)]
    return make_log(items, without_sole_judges(found), warnings_of(pages))


def recognises(file: InputFile) -> bool:
    """Whether a file holds an eval's results."""
    text = opening(file)
    return has_fields(text, "evalId", "results") or has_fields(text, "promptIdx", "testIdx")


SOURCE = log_source(parse, recognises)
