"""What a run folder's calls have cost, and stopping before they cost more than `max_cost`.

A priced call is entered in the ledger at its worst case before it goes out, and corrected once its usage is known. So
whatever becomes of the call or of this process, the ledger is never below the bill.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from harness.config.judge import Price
from harness.errors import JudgeError
from harness.judges.judge import Deliver, Judge, Settle
from harness.judges.tokens import Size
from harness.store.calls import CallLog, Certainty, Entry, Purpose
from harness.store.manifest import Spent
from harness.trials.exchange import Call, Reply, Request

_PRICE = "price"


class OverBudget(JudgeError):
    """The next call does not fit under `max_cost`."""


def amount(cost: float) -> str:
    """In whatever currency the prices are, with two decimals or else two digits that count."""
    decimals = max(2, 1 - math.floor(math.log10(cost))) if cost > 0 else 2
    return f"{cost:,.{decimals}f}"


def guessed_tokens(reply: Reply, likely: int) -> tuple[int, int]:
    """Prompt and reply tokens that a reply surely took, but whose count it does not give."""
    if reply.text is None:
        return 0, 0
    counted = reply.reply_tokens or (reply.prompt_tokens and reply.reply_tokens is not None)
    return 0 if reply.prompt_tokens else likely, 0 if counted else len(reply.text) // 4 + 1


def cost_of(reply: Reply, likely: int, price: Price) -> float:
    prompt, written = guessed_tokens(reply, likely)
    tokens = (reply.prompt_tokens or prompt, reply.cached_tokens or 0, reply.reply_tokens or written)
    return price.cost(*tokens, batched=reply.batched)


class Budget:
    """Over every judge that the folder has seen: at today's prices, or else at the last that it had."""

    def __init__(self, limit: float | None, log: CallLog, prices: Mapping[str, Price]) -> None:
        self.limit, self.log, self._today = limit, log, prices
        self.prices = {identity: Price(**price) for identity, price in log.notes(_PRICE).items()} | dict(prices)

    def remember_prices(self) -> None:
        for identity, price in self._today.items():
            self.log.save_note(_PRICE, identity, price.model_dump())

    def cost(self, entries: Iterable[Entry]) -> float:
        total = 0.0
        for entry in entries:
            if price := self.prices.get(entry.judge):
                # Where nothing is known of a prompt, it may all have been cached, and that may be the dearer way.
                cached = (entry.cached, entry.prompt * (entry.certainty == "possible"))
                total += max(price.cost(entry.prompt, part, entry.written, batched=entry.batched) for part in cached)
        return total

    @property
    def spent(self) -> Spent:
        ledger = self.log.ledger()
        possible = self.cost(entry for entry in ledger if entry.certainty == "possible")
        return Spent(self.cost(entry for entry in ledger if entry.certainty != "possible"), possible)

    @property
    def left(self) -> float:
        return math.inf if self.limit is None else max(self.limit - self.cost(self.log.ledger()), 0)

    def refusal(self, more: float) -> OverBudget:
        return OverBudget(
            f"This run folder's calls have cost {in_words(self.spent)}, and the next could cost {amount(more)}, which "
            f"would pass `max_cost` ({self.limit:g}). Raise `max_cost`, and run again to resume."
        )


def in_words(spent: Spent) -> str:
    unknown = f" (and up to {amount(spent.possible)} more, in calls whose usage has not come)"
    return amount(spent.known) + unknown * bool(spent.possible)


class Account(NamedTuple):
    """Turns what is known of a call into entries of the ledger."""

    judge: str
    purpose: Purpose
    batched: bool = False

    def worst(self, size: Size, sign: int = 1) -> Entry:
        return self._entry("possible", 0, sign * size.most, 0, sign * size.room)

    def billed(self, size: Size, reply: Reply | None) -> list[Entry]:
        """A count that the reply lacks stays at its worst case. Some servers give zeros for counts they lack."""
        if reply is None:
            return []
        prompt, written = reply.prompt_tokens or 0, reply.reply_tokens or 0
        entries = [self._entry("counted", 1, prompt, min(reply.cached_tokens or 0, prompt), written)]
        lacks_written = not written and (reply.reply_tokens is None or not prompt)
        if lacks_written or not prompt:
            guess = guessed_tokens(reply, size.likely)
            rest = (max(size.most * (not prompt) - guess[0], 0), max(size.room * lacks_written - guess[1], 0))
            entries.append(self._entry("guessed", 0, guess[0], 0, guess[1]))
            entries.append(self._entry("possible", 0, rest[0], 0, rest[1]))
        return entries

    def _entry(self, certainty: Certainty, calls: int, prompt: int, cached: int, written: int) -> Entry:
        return Entry(self.judge, self.purpose, self.batched, certainty, calls, prompt, cached, written)


class Tab:
    """One judge's direct calls. A call goes out only if it fits at its worst case, beside those in flight at theirs."""

    def __init__(self, budget: Budget, judge: Judge, identity: str, purpose: Purpose = "trial") -> None:
        self._budget, self._judge = budget, judge
        self._calls = Account(identity, purpose)
        self._probes = Account(identity, "preflight" if purpose == "trial" else purpose)
        self._in_flight = 0
        judge.meter = self._meter

    @property
    def preflight(self) -> tuple[int, int, int]:
        """The calls, prompt tokens and reply tokens of all its probes so far."""
        counted = (entry for entry in self._budget.log.ledger() if entry[:4] == (*self._probes, "counted"))
        return next(((entry.calls, entry.prompt, entry.written) for entry in counted), (0, 0, 0))

    def answer(self, calls: Iterable[Call], deliver: Deliver) -> None:
        """A judge with servers meters each attempt itself. Another gets as many calls as fit, and since most cost
        far less than they might, there is then room for another round."""
        if self._judge.servers:
            self._judge.answer(calls, deliver)
            return
        remaining, held, waiting = iter(calls), dict[str, Settle](), list[Call]()

        def affordable(some: Iterator[Call]) -> Iterator[Call]:
            for call in some:
                if not (settle := self._meter(call.request, self._judge.room(call.request), False)):
                    waiting.append(call)
                    return
                held[call.key] = settle
                yield call

        def settled(call: Call, reply: Reply) -> None:
            held.pop(call.key)(None if reply.ending == "too_long" else reply)
            deliver(call, reply)

        while first := waiting.pop() if waiting else next(remaining, None):
            self._judge.answer(affordable(chain([first], remaining)), settled)

    def _meter(self, request: Request, room: int, probe: bool) -> Settle | None:
        budget, size, account = self._budget, Size.of(request, room), self._probes if probe else self._calls
        worst = budget.cost([account.worst(size)])
        if worst:
            if worst > budget.left:
                if self._in_flight:
                    return None
                raise budget.refusal(worst)
            budget.log.enter([account.worst(size)])
        self._in_flight += 1

        def settle(reply: Reply | None) -> None:
            self._in_flight -= 1
            budget.log.enter([account.worst(size, -1)] * bool(worst) + account.billed(size, reply))
            if probe and worst and budget.limit is not None and reply and reply.text and not reply.prompt_tokens:
                raise JudgeError(
                    "The server does not say how many tokens it used, so every call would count against `max_cost` "
                    "at its worst case. Remove `max_cost`."
                )

        return settle
