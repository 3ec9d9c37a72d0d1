"""Preflight: the capability checks that find out what a server really does, before any trial is sent.

A server that ignores a field still answers 200, so only its behaviour counts.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import httpx

from harness.errors import JudgeError
from harness.judges import capability_checks
from harness.judges.capability_checks import (
    COUNT,
    COUNT_PREFILL,
    DIGITS,
    QUESTION,
    RANDOM_PASSWORD,
    answer_text,
    asking,
)
from harness.judges.http.caller import Caller, Connection
from harness.judges.http.dialect import MALFORMED_PAYLOAD, Json, ServerReply
from harness.judges.http.faults import Fault, Rejected, Throttled, Transient, Unreachable, remedy
from harness.judges.http.replicas import Replica, ReplicaAssignment
from harness.judges.judge import THINKING_TOKENS, Ability, Capabilities
from harness.judges.tokens import TruncationDetector
from harness.trials.exchange import CacheMark, Request

_SHORT_REPLY_TOKENS, _LONG_REPLY_TOKENS = 32, 512
# A model may think about a hard question and not about a capability check, but these give it away.
_REJECTED_BY_THINKERS = {"max_tokens", "temperature"}
_NAMES: dict[Ability, str] = {
    "schema": "a JSON schema",
    "choice": "a constraint to the codes",
    "prefill": "a prefill",
    "logprobs": "a request for log-probabilities",
}


_PREFILL_CHECK = replace(asking(COUNT), prefill=COUNT_PREFILL, thinking=False)


class Preflight:
    """Runs the capability checks on a server, and sets the dialect to the request options that work."""

    def __init__(self, caller: Caller, connection: Connection, replicas: Sequence[Replica]) -> None:
        self._caller, self._connection, self._replicas = caller, connection, replicas
        self._dialect, self._settings = caller.dialect, caller.dialect.settings
        self._lacks = self._dialect.lacks()
        self._counts: list[tuple[Request, int]] = []
        self._checks_sent = 0

    @property
    def truncation(self) -> TruncationDetector:
        return TruncationDetector.learn(self._counts, self._dialect.SMALLEST_CUT)

    async def run(self, examples: Sequence[Request]) -> Capabilities:
        """Check the abilities that the examples need. Raises a `Fault` if not even a plain question is answered."""
        plain = await self._plain()
        unprompted = answer_text(plain.reply)
        if _thinks(plain) or self._dialect.thinking_tokens or self._dialect.dropped & _REJECTED_BY_THINKERS:
            await self._allow_thinking_tokens()
            if not all(example.thinking for example in examples):
                await self._turn_thinking_off()
        possible = [example for example in examples if example.thinking or "no_thinking" not in self._lacks]
        for constraint in ("schema", "choice"):
            if example := capability_checks.simplest(possible, constraint):
                await self._constrain(example, unprompted)
        possible = [example for example in possible if example.readout == "text" or "logprobs" not in self._lacks]
        if any(example.prefill for example in possible):
            await self._prefill(unprompted)
        possible = [example for example in possible if not example.prefill or "prefill" not in self._lacks]
        of_logits = [example for example in possible if example.readout == "logits"]
        unreadable = await self._logprobs(of_logits) if of_logits else {}
        await self._temperature()
        if self._dialect.may_take_cache_marks(self._replicas[0].chat, plain.reply):
            await self._try_cache_marks()
        return Capabilities(self._lacks, unreadable, plain.reply.model, await self._weights())

    async def is_alive(self) -> bool:
        """Whether the server answers a plain question."""
        try:
            await self._ask(asking(QUESTION), _SHORT_REPLY_TOKENS, retries=min(self._settings.retries, 2))
        except Fault:
            return False
        return True

    async def _plain(self) -> ServerReply:
        """Ask a plain question, dropping each of our fields that the server rejects. What the user set is kept."""
        chosen_by_user = self._settings.model_fields_set & {"temperature"}
        while True:
            try:
                return await self._question(thinking=True)
            except Rejected as fault:
                optional = self._dialect.OPTIONAL - chosen_by_user - self._dialect.dropped
                # OpenRouter does not say which of the parameters no provider takes.
                suspects = fault.named
                if not suspects and "requested parameters" in str(fault):
                    suspects = ("temperature", "seed")
                if not (name := next((name for name in suspects if name in optional), None)):
                    raise
                self._dialect.dropped.add(name)
                if name == "temperature":
                    self._lacks["temperature"] = "the model rejects a temperature, and samples at its own"

    async def _question(self, thinking: bool) -> ServerReply:
        request = replace(asking(QUESTION), thinking=thinking)
        answer = await self._ask(request, _SHORT_REPLY_TOKENS)
        if answer.reply.ending != "cut_off" or _thinks(answer):
            return answer
        # Where the template opens the block of thinking, only its end shows in the reply.
        longer = await self._ask(request, _LONG_REPLY_TOKENS)
        return answer if longer.reply.ending == "too_long" else longer

    async def _allow_thinking_tokens(self) -> None:
        """Set the extra output tokens for thinking, to at most half of what the server accepts.

        A server may count the output token limit against its context, which the prompt needs too.
        """
        if self._settings.reasoning_effort == "none":
            return
        self._dialect.thinking_tokens = THINKING_TOKENS
        while not self._settings.max_tokens and self._dialect.thinking_tokens > _LONG_REPLY_TOKENS:
            try:
                if (await self._ask(asking(QUESTION), 2 * self._dialect.thinking_tokens)).reply.ending != "too_long":
                    return
            except Rejected:
                pass
            self._dialect.thinking_tokens //= 2

    async def _turn_thinking_off(self) -> None:
        async def works() -> bool:
            return not _thinks(await self._question(thinking=False))

        await self._find("no_thinking", works)
        if "no_thinking" in self._lacks:
            self._lacks["no_thinking"] = "the model thinks before it answers, and that cannot be turned off"

    async def _constrain(self, example: Request, unprompted: str) -> None:
        request = capability_checks.constrained(example, unprompted)

        async def works() -> bool:
            return capability_checks.obeys(request, (await self._ask(request, self._output_limit(request))).reply)

        await self._find("schema" if request.constraint == "schema" else "choice", works)
        if self._dialect.calls_tool(request) and (reason := self._lacks.get("schema")):
            advice = remedy(reason) or "Remove `tool_call` from this judge's settings."
            raise JudgeError(f"The verdict cannot come in a tool call: {reason}. {advice}")

    async def _prefill(self, unprompted: str) -> None:
        async def continues() -> bool:
            first = ((await self._ask(_PREFILL_CHECK, 1)).reply.text or "").strip()[:1]
            return first in DIGITS and first != unprompted[:1]

        await self._find("prefill", continues)

    async def _logprobs(self, examples: Sequence[Request]) -> dict[str, str]:
        """Check for log-probabilities. Returns the symbols whose probability cannot be read, with the reasons."""
        unreadable = await self._find_token_ids(examples)
        request = _PREFILL_CHECK if any(example.prefill for example in examples) else asking(COUNT)
        request = replace(request, readout="logits", thinking=False, symbols=tuple(self._dialect.token_ids) or DIGITS)

        async def gives_alternatives() -> bool:
            return len((await self._ask(request, 1)).reply.logprobs) > 1

        await self._find("logprobs", gives_alternatives)
        return unreadable

    async def _find_token_ids(self, examples: Sequence[Request]) -> dict[str, str]:
        """Give the dialect each symbol's token ids. Returns the symbols that are not one token, with the reasons."""
        ids: dict[str, set[int]] = {}
        unreadable = {}
        for prefill, symbol in dict.fromkeys((one.prefill, symbol) for one in examples for symbol in one.symbols):
            # On its own, a symbol may be given a leading space mark that it would not have in a reply.
            lead = prefill or COUNT_PREFILL
            before = await self._tokenize(lead)
            after = before and await self._tokenize(lead + symbol)
            if not after:
                return {}
            if after[:-1] != before:
                unreadable[symbol] = capability_checks.not_one_token(symbol)
                continue
            alone = [] if prefill else await self._tokenize(symbol) or []
            ids.setdefault(symbol, set()).update([after[-1], *alone] if len(alone) == 1 else after[-1:])
        self._dialect.token_ids = ids
        return unreadable

    async def _tokenize(self, text: str) -> list[int] | None:
        """The text's tokens, if the server can give them. vLLM reads the field `prompt`, and llama-server `content`."""
        if not (url := self._replicas[0].tokenize):
            return None
        body = {"model": self._settings.model, "prompt": text, "content": text, "add_special_tokens": False}
        tokens = (await self._look_up(url, body)).get("tokens")
        return tokens if isinstance(tokens, list) and all(type(token) is int for token in tokens) else None

    async def _weights(self) -> dict[str, str]:
        """What the server says of its model's files."""
        found: Json = {}
        for url in self._replicas[0].model_pages:
            page = await self._look_up(url)
            with suppress(*MALFORMED_PAYLOAD):
                found |= self._dialect.weights(page)
        return {name: self._caller.keys.scrub_reply(str(value)) for name, value in found.items() if value}

    async def _look_up(self, url: httpx.URL, body: Json | None = None) -> Json:
        """The answer of an endpoint that is free, and that the server may lack. Empty if it gives none."""
        for _ in range(self._settings.retries + 1):
            try:
                response, payload = await self._connection.send(self._replicas[0], url, body)
            except Fault:
                continue
            if response.is_success and isinstance(payload, dict) and "error" not in payload:
                return payload
            if response.is_client_error and response.status_code != 429:
                break
        return {}

    async def _try_cache_marks(self) -> None:
        async def accepted() -> bool:
            await self._ask(asking(QUESTION), _SHORT_REPLY_TOKENS, marks=[CacheMark(0, len(QUESTION))])
            return True

        self._dialect.marks_cache = True
        try:
            await self._despite_outage(accepted)
        except Rejected:
            self._dialect.marks_cache = False

    async def _temperature(self) -> None:
        """Check that temperature 0 is honoured.

        Rounding can change one greedy reply, so the check fails only on three that all differ. Above temperature 0
        there is nothing to check, but `truncation` still needs to see one prompt twice.
        """
        if "temperature" in self._lacks:
            return
        request = replace(asking(RANDOM_PASSWORD), thinking="no_thinking" not in self._dialect.chosen, max_tokens=16)
        replies: list[str] = []
        while len(set(replies)) == len(replies) < (2 if self._settings.temperature else 3):
            replies.append(answer_text((await self._ask(request, self._output_limit(request))).reply))
        if len(set(replies)) == 3:
            self._lacks["temperature"] = "at temperature 0, the same prompt got three different replies"

    async def _find(self, ability: Ability, works: Callable[[], Awaitable[bool]]) -> None:
        """Choose the first request option that gives the ability, or record why the last one failed."""
        if ability in self._lacks:
            return
        name = "a forced tool call" if ability == "schema" and self._dialect.uses_tool else _NAMES.get(ability, ability)
        reason = f"the server has no way to take {name}"
        for option in self._dialect.request_options(ability):
            self._dialect.chosen[ability] = option
            try:
                if await self._despite_outage(works):
                    return
                ignored = "starts a new turn after" if ability == "prefill" else "ignores"
                reason = f"the server {ignored} {name}"
            except Rejected as fault:
                reason = f"the server refuses {name} ({str(fault).removeprefix('The server answered ').rstrip('.')})"
        self._dialect.chosen.pop(ability, None)
        self._lacks[ability] = reason

    async def _despite_outage(self, works: Callable[[], Awaitable[bool]]) -> bool:
        """Run a check, and take a 500 for a refusal if it lasts while plain questions are answered.

        Some servers refuse a field with that status.
        """
        try:
            return await works()
        except Transient as fault:
            if fault.status < 500 or isinstance(fault, Throttled | Unreachable) or not await self.is_alive():
                raise
        try:
            return await works()
        except Transient as fault:
            if fault.status != 500:
                raise
            raise Rejected(str(fault), fault.status, ()) from None

    def _output_limit(self, request: Request) -> int:
        if (request.thinking and self._dialect.thinking_tokens) or self._dialect.calls_tool(request):
            return self._dialect.output_limit(request)
        return min(request.max_tokens, _SHORT_REPLY_TOKENS)

    async def _ask(
        self, request: Request, output_limit: int, retries: int | None = None, marks: Sequence[CacheMark] = ()
    ) -> ServerReply:
        self._checks_sent += 1
        assignment = ReplicaAssignment(self._replicas)
        retries = self._settings.retries if retries is None else retries
        try:
            answer = await self._caller.ask(
                self._connection,
                assignment,
                request,
                max(output_limit, self._dialect.SMALLEST_OUTPUT_LIMIT),
                self._checks_sent,
                retries,
                is_preflight=True,
                marks=marks,
            )
        finally:
            assignment.release()
        if answer.reply.prompt_tokens is not None:
            self._counts.append((request, answer.reply.prompt_tokens))
        return answer


def _thinks(answer: ServerReply) -> bool:
    return answer.thought or capability_checks.shows_thinking(answer.reply)


def explain(fault: Fault, extra_body: Sequence[str]) -> JudgeError:
    """The error that tells the user why a judge cannot start."""
    if isinstance(fault, Rejected):
        return JudgeError(f"{fault} {fault.advice(extra_body)}")
    advice = (
        "Start the server or correct `base_url`, and run again." if isinstance(fault, Unreachable) else "Run again."
    )
    return JudgeError(f"{fault} {advice}")
