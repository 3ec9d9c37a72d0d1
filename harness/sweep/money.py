"""What a run folder's calls have cost, and stopping before they cost more than `max_cost`."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain

from harness.config.judge import Price
from harness.errors import JudgeError
from harness.judges.judge import Deliver, Judge
from harness.judges.tokens import most_tokens
from harness.store.calls import CallLog
from harness.trials.exchange import Call, Reply, Request

_PRICE, _PREFLIGHT, _DISCARDED = "price", "preflight", "discarded"
_NOT_CHARGED = ("too_long", "filtered")


def amount(cost: float) -> str:
    """In whatever currency the prices are, with two decimals or else two digits that count."""
    decimals = max(2, 1 - math.floor(math.log10(cost))) if cost > 0 else 2
    return f"{cost:,.{decimals}f}"


def cost_of(reply: Reply, price: Price) -> float:
    return price.cost(reply.prompt_tokens or 0, reply.cached_tokens or 0, reply.reply_tokens or 0)


def worst_case(price: Price, request: Request, room: int) -> float:
    prompt = most_tokens(request)
    return max(price.cost(prompt, 0, room), price.cost(prompt, prompt, room))


def spent(log: CallLog, prices: Mapping[str, Price]) -> float:
    """By every judge that this folder has seen: at today's `prices`, or else at the last that it had."""
    earlier = {identity: Price(**price) for identity, price in log.notes(_PRICE).items()}
    others, total = (log.notes(_PREFLIGHT), log.notes(_DISCARDED)), 0.0
    for identity, price in {**earlier, **prices}.items():
        total += sum(cost_of(reply, price) for reply in log.replies(log.keys(identity)) if reply)
        total += sum(price.cost(tally[identity][1], 0, tally[identity][2]) for tally in others if identity in tally)
    return total


class Budget:
    """Shared by the judges of a run."""

    def __init__(self, limit: float | None, log: CallLog, prices: Mapping[str, Price]) -> None:
        for identity, price in prices.items():
            log.save_note(_PRICE, identity, price.model_dump())
        self.limit = limit
        self.spent = 0.0 if limit is None else spent(log, prices)

    def allows(self, more: float) -> bool:
        return self.limit is None or not more or self.spent + more <= self.limit

    def refusal(self, more: float) -> JudgeError:
        return JudgeError(
            f"This run folder's calls have cost {amount(self.spent)}, and the next could cost {amount(more)}, which "
            f"would pass `max_cost` ({self.limit:g}). Raise `max_cost`, and run again to resume."
        )


class Tab:
    """One judge's spending."""

    def __init__(self, budget: Budget, judge: Judge, identity: str, log: CallLog) -> None:
        self._budget, self._judge, self._identity, self._log = budget, judge, identity, log
        self._price = judge.settings.price if budget.limit is not None else None
        self._in_flight: dict[str, float] = {}
        self._reserved = 0.0

    @property
    def preflight(self) -> tuple[int, int, int]:
        """The calls, prompt tokens and reply tokens of all its probes so far."""
        return self._tally(_PREFLIGHT)

    def meter(self, request: Request, room: int) -> Callable[[Reply], None]:
        worst = worst_case(self._price, request, room) if self._price else 0
        if not self._budget.allows(self._reserved + worst):
            raise self._budget.refusal(worst)

        def account(reply: Reply) -> None:
            self._note(_PREFLIGHT, [reply])
            self._charge(reply, worst)
            if worst and reply.text and not reply.prompt_tokens:
                raise JudgeError(
                    "The server does not say how many tokens it used, so `max_cost` cannot hold. Remove it."
                )

        return account

    def answer(self, calls: Iterable[Call], deliver: Deliver) -> None:
        """A call goes out only if it fits at its worst case, beside the others in flight at theirs. Most cost
        far less, so when those have landed, there is room for another round."""
        if self._price is None:
            self._judge.answer(calls, deliver)
            return

        def settle(call: Call, reply: Reply) -> None:
            worst = self._in_flight.pop(call.key)
            self._reserved -= worst
            self._charge(reply, worst)
            deliver(call, reply)

        remaining = iter(calls)
        waiting = [call] if (call := next(remaining, None)) else []
        while waiting:
            first, self._reserved = waiting.pop(), 0
            if not self._budget.allows(worst := self._worst(first)):
                raise self._budget.refusal(worst)
            self._judge.answer(self._affordable(chain([first], remaining), waiting), settle)

    def discard(self, replies: Mapping[str, Reply]) -> None:
        """Take replies out of the store, but not off the bill."""
        self._note(_DISCARDED, list(replies.values()))
        self._log.forget(replies)

    def _affordable(self, calls: Iterator[Call], waiting: list[Call]) -> Iterator[Call]:
        for call in calls:
            worst = self._worst(call)
            if not self._budget.allows(self._reserved + worst):
                waiting.append(call)
                return
            self._in_flight[call.key] = worst
            self._reserved += worst
            yield call

    def _worst(self, call: Call) -> float:
        assert self._price is not None
        return worst_case(self._price, call.request, self._judge.room(call.request))

    def _charge(self, reply: Reply, worst: float) -> None:
        if self._price:
            unknown = reply.prompt_tokens is None and reply.ending not in _NOT_CHARGED
            self._budget.spent += worst if unknown else cost_of(reply, self._price)

    def _tally(self, kind: str) -> tuple[int, int, int]:
        calls, prompt, written = self._log.notes(kind).get(self._identity, (0, 0, 0))
        return calls, prompt, written

    def _note(self, kind: str, replies: list[Reply]) -> None:
        calls, prompt, written = self._tally(kind)
        prompt += sum(reply.prompt_tokens or 0 for reply in replies)
        written += sum(reply.reply_tokens or 0 for reply in replies)
        self._log.save_note(kind, self._identity, [calls + len(replies), prompt, written])
