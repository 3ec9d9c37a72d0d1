"""One live judge's trials, in the order in which they go out, each with its call."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from harness.corpus.scale import ORDERS, Order
from harness.judges.judge import Capabilities
from harness.judges.support import Support, support
from harness.store.calls import call_key, digest
from harness.sweep.design import Design
from harness.trials.condition import Condition
from harness.trials.exchange import Call, Request
from harness.trials.prompts import Prompt


class Trial(NamedTuple):
    """An item under a condition, in an order, at a repeat, with the call that asks it."""

    item: int
    condition: str
    order: Order
    repeat: int
    clipped: bool
    altered: str
    call: Call


@dataclass(frozen=True)
class Schedule:
    """One live judge's trials. Iterating renders the prompts anew, so that a long sweep never holds them all."""

    design: Design
    judge: str
    """The digest of the judge's identity."""
    capabilities: Capabilities

    def support(self) -> dict[str, Support]:
        """Whether the judge can run each condition, by name."""
        return {condition.name: support(condition, self.capabilities) for condition in self.design.conditions}

    def examples(self) -> list[Request]:
        """A request for each condition that the corpus allows, from which to choose the capability checks."""
        item = int(self.design.sample.in_turn()[0])
        possible = (condition for condition in self.design.conditions if not condition.obstacle)
        return [self._prompt(item, condition, "ab").request for condition in possible]

    def __iter__(self) -> Iterator[Trial]:
        design, seen = self.design, Counter[str]()
        conditions = self._runnable()
        # If the backend cannot run the primary condition, the next one takes the whole sample.
        whole = [condition for condition in conditions if condition.name == design.primary] or conditions[:1]
        routed_by_calls = any(map(self._routes_by_calls, whole))
        for item in design.sample.in_turn().tolist():
            # Most unrated items need only a verdict, which takes no repeat, and two orders only on a pair.
            in_full = design.corpus.rated[item] or design.sample.subsample[item] or routed_by_calls
            for order in ORDERS if in_full or design.corpus.scale.paired else ORDERS[:1]:
                for condition in conditions if design.sample.subsample[item] else whole:
                    if order not in condition.orders:
                        continue
                    request, clipped, altered = self._prompt(item, condition, order)
                    for repeat in range(design.config.conditions.repeats if in_full else 1):
                        request = replace(request, repeat=repeat) if repeat else request
                        key = call_key(self.judge, request)
                        # Two trials never share a reply, even to the same words: they would agree by construction.
                        seen[key] += 1
                        key = key if seen[key] == 1 else digest([key, seen[key]])
                        yield Trial(item, condition.name, order, repeat, clipped, altered, Call(key, item, request))

    def _routes_by_calls(self, condition: Condition) -> bool:
        """Whether unrated items need all their calls, because agreement among them serves as the confidence.

        That is so under `primary.max_error`, where the replies give no probabilities, scores or graded ratings.
        """
        primary, parser = self.design.config.primary, condition.reading
        by_rating = self.design.corpus.scale.graded and primary.failure is not None
        return primary.max_error is not None and parser.readout == "text" and not (parser.scores or by_rating)

    def _runnable(self) -> list[Condition]:
        status = {name: found.status for name, found in self.support().items()}
        return [
            condition if status[condition.name] == "run" else replace(condition, constraint="none")
            for condition in self.design.conditions
            if status[condition.name] != "not_run"
        ]

    def _prompt(self, item: int, condition: Condition, order: Order) -> Prompt:
        assert self.design.prompter is not None
        return self.design.prompter.prompt(item, condition, order)


def shortfalls(found: Mapping[str, Support]) -> list[str]:
    """A sentence for each condition that will not run as it was asked for."""
    return [
        f"{name} {'is not run' if one.status == 'not_run' else 'runs unconstrained'}: {one.reason}."
        for name, one in found.items()
        if one.status != "run"
    ]
