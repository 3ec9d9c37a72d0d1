"""Inspect AI: its logs, as `.eval` archives or as JSON."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import AliasPath, Field

from harness.corpus.files.archive import read_members
from harness.corpus.files.pages import checking, read_pages
from harness.corpus.files.read import InputFile
from harness.corpus.files.records import Record
from harness.corpus.files.typed import cell_text
from harness.corpus.sources.evaluation_log import EvaluationLog, LoggedItem, LoggedScore, log_source, opening
from harness.corpus.sources.log_records import (
    NO_VERDICT_ERROR,
    FoundScore,
    LogRecord,
    Time,
    has_fields,
    is_missing,
    iso,
    make_log,
    response_of,
)
from harness.decoding import read_bytes
from harness.errors import InputError
from harness.messages import Message, private, public

_TOOL = "Inspect"
_CODE_SCORERS = {"answer", "choice", "exact", "f1", "includes", "match", "math", "pattern", "perplexity"}
_HEADER = "header.json"
_FIRST_HEADER = "_journal/start.json"
"""The only header of a log whose eval has not ended."""
_ATTACHMENT = "attachment://"


class _Scorer(LogRecord):
    name: str
    options: dict[str, Any] = Field(default_factory=dict)


class _Eval(LogRecord):
    eval_id: str = ""
    run_id: str = ""
    task: str
    model: str
    model_roles: dict[str, Any] = Field(default_factory=dict)
    scorers: list[_Scorer] = Field(default_factory=list)


class _Header(LogRecord):
    status: str = "started"
    eval: _Eval


class _Provenance(LogRecord):
    author: str = ""
    timestamp: Time | None = None
    reason: str = ""


class _Score(LogRecord):
    value: Any = None
    explanation: str = ""
    reason: str = ""
    provenance: _Provenance | None = None
    history: list["_Score"] = Field(default_factory=list)


class _Message(LogRecord):
    role: str
    content: Any = ""
    tool_calls: Any = None


class _Sample(LogRecord):
    id: str
    epoch: int
    uuid: str = ""
    input: str | list[_Message]
    messages: list[_Message] = Field(default_factory=list)
    completion: str | None = Field(None, validation_alias=AliasPath("output", "completion"))
    reply: _Message | None = Field(None, validation_alias=AliasPath("output", "choices", 0, "message"))
    scores: dict[str, _Score] = Field(default_factory=dict)
    attachments: dict[str, str] = Field(default_factory=dict)
    completed_at: Time | None = None


class _ReadSample(NamedTuple):
    item: LoggedItem
    """Its id is the sample's, without the model and the epoch."""
    epoch: int
    uuid: str
    scores: list[LoggedScore]
    """They have no item yet. A verdict's `rater` is its scorer."""


class _Log(NamedTuple):
    file: str
    header: _Header
    samples: list[_ReadSample]


def _convert(record: Record) -> _ReadSample:
    sample = _Sample.model_validate(record)

    def resolved(value: Any) -> Any:
        if isinstance(value, str) and value.startswith(_ATTACHMENT):
            return sample.attachments.get(value.removeprefix(_ATTACHMENT), value)
        if isinstance(value, dict):
            return {key: resolved(part) for key, part in value.items()}
        return list(map(resolved, value)) if isinstance(value, list) else value

    response = resolved(sample.completion)
    if not response and sample.reply:
        response = response_of(resolved(sample.reply.model_dump()))
    item = LoggedItem(sample.id, resolved(_prompt(sample)), response or "")
    scores = [
        replace(score, explanation=resolved(score.explanation))
        for scorer, given in sample.scores.items()
        for score in _scores(scorer, given, iso(sample.completed_at))
    ]
    return _ReadSample(item, sample.epoch, sample.uuid, scores)


def _prompt(sample: _Sample) -> object:
    """The sample's input or, if the solver added user turns, the conversation up to the last of them."""
    given = sample.input
    asked = 1 if isinstance(given, str) else sum(message.role == "user" for message in given)
    turns = [index for index, message in enumerate(sample.messages) if message.role == "user"]
    if len(turns) > asked:
        given = sample.messages[: turns[-1] + 1]
    return given if isinstance(given, str) else [message.model_dump(exclude_none=True) for message in given]


def _by_criterion(scorer: str, value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {scorer: value}


def _scores(scorer: str, score: _Score, time: str) -> Iterator[LoggedScore]:
    """Yield the scorer's own verdicts, and each editor's last labels. After an edit, `value` is the editor's."""
    first = score.history[0] if score.history else score
    was_scored = first.provenance is None
    if was_scored:
        # Older versions record a grade that they could not parse as incorrect.
        failed = first.reason in ("grader_failed", "scoring_failed") or first.explanation.startswith("Grade not found")
        for name, value in _by_criterion(scorer, first.value).items():
            verdict = LoggedScore("", name, value, "judge", scorer, time, first.explanation)
            if failed or is_missing(value):
                verdict = replace(verdict, value=None, error=first.explanation or NO_VERDICT_ERROR)
            yield verdict
    labels = {}
    for edit in score.history:
        if (source := edit.provenance) and edit.value != "UNCHANGED":
            for name, value in _by_criterion(scorer, edit.value).items():
                labels[source.author, name] = LoggedScore(
                    "", name, value, "person", source.author, iso(source.timestamp), source.reason, overrides=was_scored
                )
    yield from (label for label in labels.values() if not is_missing(label.value))


def _read_logs(file: InputFile) -> Iterator[_Log]:
    if isinstance(file.content, Path) and opening(file).startswith("PK"):
        yield _read_archive(read_bytes(file.content), file.name)
        return

    def convert(record: Record) -> _ReadSample:
        if "eval" in record:
            raise _no_samples(file.name)
        return _convert(record)

    for page in read_pages([file], _TOOL, ["samples"], convert):
        if page.wrapper is not None or page.records:
            with checking(file.name, _TOOL):
                header = _Header.model_validate(page.wrapper or {})
            yield _Log(file.name, header, page.records)


def _no_samples(name: str) -> InputError:
    return InputError(f"{name}: this Inspect log has no samples. Use a whole log, written without `--no-log-samples`.")


def _read_archive(data: bytes, name: str) -> _Log:
    def wanted(member: str) -> bool:
        return member in (_HEADER, _FIRST_HEADER) or (member.startswith("samples/") and member.endswith(".json"))

    headers = {}
    samples = []
    for member, content in read_members(data, name, wanted):
        with checking(f"{name}, {member}", _TOOL):
            try:
                record = json.loads(content)
            except ValueError:
                raise InputError(f"{name}, {member}: this is not valid JSON. Copy the log again.") from None
            if member in (_HEADER, _FIRST_HEADER):
                headers[member] = _Header.model_validate(record)
            else:
                samples.append(_convert(record))
    if not headers:
        raise InputError(f"{name}: this archive is not an Inspect log, since it has no {_HEADER}.")
    if not samples:
        raise _no_samples(name)
    return _Log(name, headers.get(_HEADER) or headers[_FIRST_HEADER], samples)


def _grader(spec: _Eval, scorer: str) -> str:
    """The model that a scorer was given, or else the model in its role."""
    options = next((one.options for one in spec.scorers if one.name.rpartition("/")[2] == scorer), {})
    model = options.get("model") or spec.model_roles.get(str(options.get("model_role", "grader")))
    return cell_text(model.get("model") if isinstance(model, dict) else model)


def _is_code(scorer: str) -> bool:
    """Whether a scorer is one of Inspect's own that use no model. A second use of one has a number added."""
    return scorer in _CODE_SCORERS or (scorer[:-1] in _CODE_SCORERS and scorer[-1].isdigit())


def _unfinished(logs: Sequence[_Log]) -> list[Message]:
    return [
        private(Path(log.file).name, kind="file")
        + public(" is the log of an eval that did not finish, so it may lack samples.")
        for log in logs
        if log.header.status != "success"
    ]


def _distinct_samples(logs: Sequence[_Log]) -> list[tuple[_Eval, _ReadSample]]:
    """Each sample once. A retried or converted log repeats samples, and the copy with the latest edit is used."""

    def last_edit(sample: _ReadSample) -> tuple[str, int]:
        return max((one.time for one in sample.scores if one.origin == "person"), default=""), len(sample.scores)

    samples: dict[object, tuple[_Eval, _ReadSample]] = {}
    for log in logs:
        spec = log.header.eval
        for sample in log.samples:
            key = sample.uuid or (spec.run_id, spec.task, spec.model, sample.item.id, sample.epoch)
            if key not in samples or last_edit(sample) > last_edit(samples[key][1]):
                samples[key] = spec, sample
    return list(samples.values())


def parse(files: Sequence[InputFile]) -> EvaluationLog:
    """Read each epoch of each sample as an item. A judge is named for its scorer."""
    logs = [log for file in files for log in _read_logs(file)]
    samples = _distinct_samples(logs)
    uses = Counter((sample.item.id, spec.model, sample.epoch) for spec, sample in samples)
    several_tasks = len({spec.task for spec, _ in samples}) > 1
    criteria: dict[str, dict[str, None]] = defaultdict(dict)
    graders = defaultdict(set)
    for spec, sample in samples:
        for score in sample.scores:
            if score.origin == "judge" and not score.error:
                criteria[score.rater][score.name] = None
                graders[score.rater].add(_grader(spec, score.rater))
    items = []
    found = []
    for spec, sample in samples:
        name = f"{sample.item.id}|{spec.model}|{sample.epoch}"
        if uses[sample.item.id, spec.model, sample.epoch] > 1:
            name += f"|{spec.eval_id or sample.uuid or spec.run_id + spec.task}"
        cluster = f"{spec.task}|{sample.item.id}" if several_tasks else sample.item.id
        items.append(replace(sample.item, id=name, model=spec.model, cluster=cluster))
        for score in sample.scores:
            if score.origin == "person":
                found.append(FoundScore(replace(score, item=name)))
            elif not _is_code(scorer := score.rater):
                judge = f"{scorer} {_grader(spec, scorer)}".strip() if len(graders[scorer]) > 1 else scorer
                # A scorer of several criteria that fails leaves one NaN for them all.
                names = list(criteria[scorer]) if score.error and score.name == scorer else []
                found += [FoundScore(replace(score, item=name, name=one, rater=judge)) for one in names or [score.name]]
    return make_log(items, found, _unfinished(logs))


def recognises(file: InputFile) -> bool:
    """Whether a file is a log. An archive's first member is named in its first bytes."""
    text = opening(file)
    if text.startswith("PK"):
        return file.name.endswith(".eval") or any(name in text[:200] for name in (_FIRST_HEADER, _HEADER, "_epoch_"))
    return has_fields(text, "eval", "run_id", "task", "task_id")


SOURCE = log_source(parse, recognises)
