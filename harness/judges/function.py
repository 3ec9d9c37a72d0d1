"""A Python function as a judge, sync or async. Its parameters say which kind it is.

With the parameter `messages`, it is a chat model, and returns the reply's text. Otherwise its parameters name item
columns, or `row` takes them all, and it returns a label as shown, a score, text or a dict.
"""

import asyncio
import dataclasses
import inspect
import json
import math
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from enum import Enum
from typing import Any, SupportsFloat

import numpy as np
from pydantic import BaseModel

from harness.config.judges import FunctionConfig
from harness.config.replies import ReplyOptions
from harness.config.root import Config
from harness.corpus.corpus import Corpus
from harness.corpus.files.table import quoted
from harness.errors import suggest
from harness.judges.http.faults import Transient
from harness.judges.importing import import_function, users_traceback
from harness.judges.judge import Ability, Capabilities, Judge
from harness.judges.own import OwnJudge, column_input
from harness.judges.source_code import function_fingerprint, source_digest, source_text
from harness.trials.columns import ColumnInput, offered_columns
from harness.trials.exchange import Reply, Request

_TEXT_ONLY: dict[Ability, str] = {
    "schema": "a function is given the messages alone",
    "choice": "a function is given the messages alone",
    "prefill": "a function returns text, not probabilities",
    "logprobs": "a function returns text, not probabilities",
}
_Arguments = Callable[[Request], dict[str, object]]


def build(settings: FunctionConfig, config: Config, corpus: Corpus) -> Judge:
    key, function = f"judges ({settings.name})", settings.function
    if isinstance(function, str):
        function = import_function(function, config, f"{key}.function")
    parameters = inspect.signature(function).parameters
    if "messages" in parameters:
        _check_chat_settings(settings, config, key)
        return _FunctionJudge(settings, config, function, None, _chat_arguments, corpus.scale.paired)
    known = offered_columns(config, corpus, settings.scores)
    named = [name for name in parameters if name in known]
    takes_row = "row" in parameters
    takes_any = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
    for one in parameters.values():
        required = one.default is one.empty and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
        if required and one.name not in (*known, "row"):
            hint = suggest(one.name, ["messages", "row", *known])
            raise config.error(key, f"the parameter '{one.name}' is neither `messages` nor an item column. {hint}")
    if named == ["prompt"] and not (takes_row or takes_any):
        raise config.error(key, "`prompt` is the item's prompt alone. To get our whole prompt, take `messages`.")

    def arguments(request: Request) -> dict[str, object]:
        columns = request.columns or {}
        given: dict[str, object] = {name: text for name, text in columns.items() if takes_any or name in named}
        return given | {"row": dict(columns)} if takes_row and "row" not in known else given

    takes = column_input(settings, config, corpus.scale, named, takes_any or (takes_row and "row" not in known))
    # The harness sees no tokens of a function that builds its own prompt.
    unpriced = settings.model_copy(update={"price": None})
    return _FunctionJudge(unpriced, config, function, takes, arguments, corpus.scale.paired)


def _check_chat_settings(settings: FunctionConfig, config: Config, key: str) -> None:
    if settings.scores and not all(getattr(one, "scores", False) for one in config.conditions.formats):
        fix = "Give each format a `template` that asks for a number, and `scores: true`."
        raise config.error(f"{key}.scores", f"a function of `messages` answers as its format asks. {fix}")
    for name in ReplyOptions.model_fields:
        if name != "scores" and getattr(settings, name):
            fix = "Move this key to a format of your own, under `conditions.formats`."
            raise config.error(f"{key}.{name}", f"a function of `messages` answers as its format asks. {fix}")


def _chat_arguments(request: Request) -> dict[str, object]:
    return {"messages": [message._asdict() for message in request.messages]}


class _FunctionJudge(OwnJudge):
    def __init__(
        self,
        settings: FunctionConfig,
        config: Config,
        function: Callable[..., object],
        takes: ColumnInput | None,
        arguments: _Arguments,
        paired: bool,
    ) -> None:
        super().__init__(settings, config, takes)
        self._function, self._arguments, self._paired = function, arguments, paired
        self._is_async = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
        if not self._is_async:
            # It may not be thread-safe, so it leaves the caller's thread only if the config asks for that.
            self._concurrency = settings.concurrency or 1
            self._timeout = settings.timeout if "timeout" in settings.model_fields_set else None
        if settings.version:
            self.fingerprint = function_fingerprint(function, settings.function, config)
        else:
            self.source = source_digest(function)

    def source_text(self) -> str:
        return source_text(self._function)

    def declared(self) -> Capabilities:
        return Capabilities() if self.takes else Capabilities(_TEXT_ONLY)

    async def _ask(self, request: Request) -> str | None:
        arguments = self._arguments(request)
        try:
            answer = self._function(**arguments) if self._is_async else await self._call_in_thread(arguments)
            if inspect.isawaitable(answer):
                answer = await answer
        except (Exception, SystemExit) as error:
            raise Transient(users_traceback(error)) from None
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise Transient(users_traceback(error)) from None
        return self._as_text(answer)

    async def _call_in_thread(self, arguments: dict[str, object]) -> object:
        """Call a function that blocks. One that passes its timeout is left behind, since no thread can be ended."""
        outcome: Future[tuple[object, BaseException | None]] = Future()
        outcome.set_running_or_notify_cancel()
        in_calling_thread = self._concurrency == 1 and self._timeout is None

        def call() -> None:
            try:
                outcome.set_result((self._function(**arguments), None))
            except BaseException as error:
                outcome.set_result((None, error))

        if in_calling_thread:
            self._for_calling_thread.put(call)
        else:
            threading.Thread(target=call, daemon=True).start()
        answer, error = await asyncio.wrap_future(outcome)
        if error:
            raise error
        return answer

    def _as_text(self, answer: object) -> str | None:
        """What the function returned, as the text of a reply."""
        parser = self.takes.parser if self.takes else None
        if parser and parser.scores and not (parser.field or parser.pattern):
            score = self._as_score(answer)
            if score is not None and parser.parse(Reply(score)).cause not in ("", "out_of_range"):
                fix = "Return a number or None, find it with `field` or `pattern`, or remove `scores`."
                raise self._invalid("scores", f"the function returned {quoted(score)}. {fix}")
            return score
        return self._serialised(answer)

    def _as_score(self, answer: object) -> str | None:
        """The score of the response that is shown first. None if the function returned None or NaN."""
        if self._paired and isinstance(answer, tuple | list | np.ndarray) and len(answer) == 2:
            answer = answer[0]
        if isinstance(answer, SupportsFloat) and not isinstance(answer, str) and np.ndim(answer) == 0:  # type: ignore[arg-type]
            return None if math.isnan(answer) else repr(float(answer))
        return self._serialised(answer)

    def _serialised(self, answer: object) -> str | None:
        if isinstance(answer, Enum):
            answer = answer.value
        if answer is None:
            return None
        if isinstance(answer, bytes):
            return answer.decode(errors="replace")
        if isinstance(answer, Mapping | list | tuple | BaseModel) or dataclasses.is_dataclass(answer):
            try:
                return json.dumps(answer, default=_as_json, ensure_ascii=False, skipkeys=True)
            except (ValueError, RecursionError):
                raise self._invalid("function", "it returned a structure that holds itself. Return a dict.") from None
        if isinstance(answer, str | int | float) or type(answer).__str__ is not object.__str__:
            return str(answer)
        problem = f"it returned a value of type {type(answer).__name__}."
        raise self._invalid("function", f"{problem} Return a label, a number, text, a dict or None.")


def _as_json(value: Any) -> object:
    """A value within a returned structure, as something that JSON can hold."""
    if isinstance(value, BaseModel | Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Enum):
        return value.value
    return value.tolist() if hasattr(value, "tolist") else str(value)
