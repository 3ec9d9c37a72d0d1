"""Renders each trial's request through the Jinja templates."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.config.root import Config
from harness.corpus.corpus import Corpus
from harness.corpus.sample import Sample, draw_sample
from harness.corpus.scale import ORDERS, Order, Scale
from harness.messages import private, public
from harness.trials.cells import Clipped
from harness.trials.checks import (
    HISTORIES,
    check_variables,
    checked_choices,
    omissions,
    placeholders,
    require_codes,
    require_context,
    unseen_columns,
)
from harness.trials.condition import Condition, Example
from harness.trials.conditions import build_conditions
from harness.trials.exchange import ChatMessage, Request
from harness.trials.layout import PromptLayout, lay_out
from harness.trials.probes.examples import spare_items
from harness.trials.symbols import Option, options
from harness.trials.templates import Template, Templates

_PAIRWISE_QUESTION = "Which response is better?"
_ITEMS_TRIED = 20


class Prompt(NamedTuple):
    """A rendered request, and what was done to the item in it."""

    request: Request
    clipped: bool
    altered: str = ""
    """The response that a probe changed, as the corpus names it: `A` or `B`. On other scales, the label that
    the probe's text asks for. "" for none."""


class _WorkedExample(NamedTuple):
    text: str
    symbol: str
    meaning: str


class _PromptPlan(NamedTuple):
    """What all the prompts of one condition have in common."""

    condition: Condition
    layout: PromptLayout
    given: dict[Order, dict[str, object]]


class Prompter:
    """Renders the requests of one run. Building it finds every fault in the templates and their columns."""

    def __init__(self, config: Config, corpus: Corpus, sample: Sample | None = None) -> None:
        sample = sample or draw_sample(corpus, config.sample, config.primary.rule)
        self._config, self._corpus, self._scale = config, corpus, corpus.scale
        self._columns = {name: corpus.items[name].tolist() for name in corpus.items.columns}
        self._choices = checked_choices(config, corpus)
        self._templates = Templates(config)
        self._plans: dict[str, _PromptPlan] = {}
        self._rotation = rotation_of(sample)
        spare = spare_items(corpus, sample) if "examples" in config.conditions.probes else ()
        conditions = {condition.name: condition for condition in build_conditions(config, corpus.scale, spare)}
        layouts = {name: self._plan(each).layout for name, each in conditions.items() if not each.obstacle}
        drawn = sample.in_turn().tolist()
        self._try_templates([conditions[name] for name in layouts], drawn)
        self.conditions = tuple(
            self._adapt_to_templates(each, conditions, drawn[:_ITEMS_TRIED]) for each in conditions.values()
        )
        """Those of the config, with what only the corpus and the templates can tell about them."""
        seen = {name: self._seen(layout, conditions[name]) for name, layout in layouts.items()}
        found = (text for name in layouts for text in omissions(layouts[name], seen[name], corpus, sample.drawn))
        self.shown = shown = set[str]().union(*seen.values())
        for name, layout in layouts.items():
            if not conditions[name].base:
                require_context(layout, config, corpus)
        self.warnings = [
            *dict.fromkeys(found),
            *self._clipping([conditions[name] for name in layouts], shown, drawn),
            *placeholders(shown, corpus, sample.drawn),
        ]
        self.unseen = list(unseen_columns(shown, corpus))
        """For the dry run alone, since a table often has texts that are not meant for a judge, such as notes."""

    def prompt(self, item: int, condition: Condition, order: Order) -> Prompt:
        """The request at repeat 0 for the item in this row of the corpus."""
        plan, whole = self._plan(condition), self._item(item)
        columns = self._clip(whole)
        altered = altered_by(condition, plan.layout.addition, self._scale, self._rotation[item])
        messages = self._messages(plan, columns, order, altered)
        # A long column counts only if the prompt shows the part that was cut.
        clipped = columns != whole and messages != self._messages(plan, whole, order, altered)
        return Prompt(_request(condition, messages), clipped, altered)

    def fixed_text(self, condition: Condition) -> str:
        """What a condition's prompts have in common: the question, the labels' meanings and the templates' sources."""
        plan = self._plan(condition)
        parts = [str(plan.given["ab"]["question"])] if "question" in plan.layout.variables else []
        if "options" in plan.layout.variables:
            listed = options(condition.reading, self._scale, self._choices)
            parts.append("\n".join(f"{symbol}: {meaning}" for symbol, meaning in listed))
        parts += (template.source for template in plan.layout.templates)
        return "\n\n".join(part.rstrip() for part in parts if part.strip())

    def longest_text(self, item: int) -> int:
        """The characters of the longest text that any prompt shows of the item in this row, before any clipping."""
        return max((len(self._columns[name][item]) for name in self.shown if name in self._columns), default=0)

    def _item(self, row: int) -> dict[str, str]:
        return dict.fromkeys(HISTORIES, "") | {name: values[row] for name, values in self._columns.items()}

    def _clip(self, columns: dict[str, str]) -> dict[str, str]:
        limit = self._config.conditions.clip
        if limit is None:
            return columns
        return columns | {name: Clipped(text, limit) for name, text in columns.items() if len(text) > limit}

    def _seen(self, layout: PromptLayout, condition: Condition) -> frozenset[str]:
        """The columns that a prompt shows in one order or the other."""
        if not (self._scale.paired and condition.reading.scores):
            return layout.variables
        return layout.variables | {f"{name.removesuffix('_a')}_{side}" for name in layout.variables for side in "ab"}

    def _clipping(self, conditions: list[Condition], shown: set[str], items: list[int]) -> Iterator[str]:
        """A warning of how many items are clipped, if any are."""
        limit, formats = self._config.conditions.clip, [each for each in conditions if not each.base]
        if limit is None:
            return
        columns = {name: texts for name, texts in self._columns.items() if name in shown}
        long = [item for item in items if self.longest_text(item) > limit]
        if cut := [
            item for item in long if any(self.prompt(item, *trial).clipped for trial in product(formats, ORDERS))
        ]:
            longest = {name: max(len(texts[item]) for item in cut) for name, texts in columns.items()}
            names = " or ".join(f"`{name}`" for name, length in longest.items() if length > limit)
            yield (
                public(f"In {len(cut):,} of {len(items):,} items, ")
                + private(names, instead="a text")
                + public(f" is clipped to {limit:,} characters, so the judge misses its middle. ")
                + public("To show all of it, remove `conditions.clip`.")
            )

    def _messages(
        self, plan: _PromptPlan, columns: dict[str, str], order: Order, altered: str
    ) -> tuple[ChatMessage, ...]:
        """Render an item's messages. `columns` are clipped already, so a probe's addition never is."""
        paired, given = self._scale.paired, plan.given[order]
        columns = probed_columns(columns, plan.condition, plan.layout.addition, self._scale, altered, plan.given["ab"])
        if paired:
            columns = as_shown(columns, order)
        return plan.layout.messages(first_side(columns) if paired and plan.condition.reading.scores else columns, given)

    def _plan(self, condition: Condition) -> _PromptPlan:
        plan = self._plans.get(condition.name)
        if plan is None or (plan.condition is not condition and plan.condition != condition):
            layout = lay_out(condition, self._config, self._scale, self._templates)
            given = {order: self._variables(condition, order) for order in ORDERS}
            sides = first_side(self._item(0)) if self._scale.paired and condition.reading.scores else {}
            check_variables(layout, dict.fromkeys(sides) | given["ab"], self._config, self._corpus)
            if self._scale.kind != "ordinal" and not condition.base:
                require_codes(layout, condition.reading.symbols)
            for order, context in given.items():
                worked = (self._worked_example(each, condition, layout, context, order) for each in condition.examples)
                context["examples"] = tuple(worked)
            plan = self._plans[condition.name] = _PromptPlan(condition, layout, given)
        return plan

    def _variables(self, condition: Condition, order: Order) -> dict[str, object]:
        """The template variables that the harness adds to an item's columns."""
        paired, listed = self._scale.paired, options(condition.reading, self._scale, self._choices)
        return {
            "question": self._config.question
            or self._corpus.metadata.question
            or (_PAIRWISE_QUESTION if paired else ""),
            "options": listed[::-1] if order == "ba" and not paired else listed,
            "instruction": condition.instruction,
            "examples": (),
        } | ({"criterion": self._config.criterion.name} if self._config.criterion else {})

    def _worked_example(
        self, example: Example, condition: Condition, layout: PromptLayout, given: dict[str, object], order: Order
    ) -> _WorkedExample:
        order = order if example.turns else "ab"
        scale, row = self._scale, self._corpus.positions(pd.Series([example.item]))[0]
        swapped = scale.paired and example.swapped != (order == "ba")
        columns = as_shown(self._clip(self._item(row)), "ba" if swapped else "ab")
        code = scale.unswap(int(scale.code_of_label[scale.labels.index(example.label)]), order)
        answer: Option = options(condition.reading, scale, self._choices)[code]
        return _WorkedExample(layout.body.render(columns, given).rstrip(), *answer)

    def _try_templates(self, conditions: list[Condition], items: list[int]) -> None:
        """Render what the user wrote for every item, since a template may fail on just one."""
        tried = set[Template]()
        for condition in conditions:
            edited = {template for template in self._plan(condition).layout.templates if template.edited}
            for item in items[:1] if edited <= tried else items:
                for order in ORDERS:
                    self.prompt(item, condition, order)
            tried |= edited

    def _adapt_to_templates(
        self, condition: Condition, conditions: dict[str, Condition], items: list[int]
    ) -> Condition:
        """The condition, without a probe or a second order that the templates do not show.

        A change that never reaches the prompt would be reported as one that the judge ignores.
        """

        def shown(condition: Condition, order: Order) -> list[tuple[ChatMessage, ...]]:
            return [self.prompt(item, condition, order).request.messages for item in items]

        if condition.obstacle or not items:
            return condition
        if condition.probe and shown(condition, "ab") == shown(conditions[condition.base], "ab"):
            return replace(condition, obstacle="your template does not show what the probe changes")
        if not self._scale.paired and shown(condition, "ab") == shown(condition, "ba"):
            return replace(condition, orders=("ab",))
        return condition


def _request(condition: Condition, messages: tuple[ChatMessage, ...]) -> Request:
    parser = condition.reading
    return Request(
        messages,
        parser.symbols,
        condition.constraint,
        _verdict_schema(condition) if condition.constraint == "schema" else None,
        parser.prefill,
        parser.readout,
        condition.max_tokens,
        condition.thinking,
    )


def _verdict_schema(condition: Condition) -> dict[str, object]:
    """The JSON schema of a verdict: the field `p` holds a code, after an `explanation` in the reasoned format."""
    fields: dict[str, object] = {}
    if condition.instruction == "reasoned":
        fields["explanation"] = {"type": "string"}
    fields["p"] = {"type": "string", "enum": list(condition.reading.symbols)}
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def altered_by(condition: Condition, addition: Template | None, scale: Scale, turn: int) -> str:
    """The value of `Prompt.altered` for an item. Items take turns, so that the sides or labels are balanced."""
    if scale.paired:
        return "AB"[turn % 2] if condition.alters_item else ""
    return scale.labels[turn % len(scale.labels)] if addition and "target" in addition.variables else ""


def probed_columns(
    columns: dict[str, str],
    condition: Condition,
    addition: Template | None,
    scale: Scale,
    altered: str,
    given: dict[str, object],
) -> dict[str, str]:
    """The item's columns after the condition's probe, which may double one response or add a text to it."""
    if condition.identical:
        columns = _doubled(columns, altered.lower())
    if addition:
        name = f"response_{altered.lower()}" if scale.paired else "response"
        response = columns.get(name, "")
        text = addition.render(columns, given | {"response": response, "target": altered})
        columns = columns | {name: f"{response}\n\n{text.strip()}"}
    return columns


def as_shown(item: Mapping[str, str], order: Order) -> dict[str, str]:
    """The item's columns as the judge sees them. In order `ba`, those that end in `_a` and `_b` change places."""
    shown = dict(item)
    if order == "ba":
        for a, b in _paired_columns(item):
            shown[a], shown[b] = item[b], item[a]
    return shown


def first_side(item: Mapping[str, str]) -> dict[str, str]:
    """The columns, with `response_a` also as `response`, and so on, for a judge that scores one response at a time."""
    sides = {a.removesuffix("_a"): item[a] for a, _ in _paired_columns(item)}
    return dict(item) | {name: text for name, text in sides.items() if not item.get(name)}


def _paired_columns(item: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(a, b) for a in item if a.endswith("_a") and (b := a[:-1] + "b") in item]


def _doubled(item: dict[str, str], side: str) -> dict[str, str]:
    """The item with one side, `a` or `b`, in both places."""
    return item | {name: item[name[:-1] + side] for pair in _paired_columns(item) for name in pair}


def rotation_of(sample: Sample) -> list[int]:
    """A counter for each item, by which probes alternate between sides or labels.

    It runs through each stratum in the order of the draw. So the alternation is balanced in the sample, in the
    subsample and in an unfinished run, and a larger sample keeps the choices of a smaller one.
    """
    order = np.argsort(sample.turn)
    stratum = pd.Series(sample.stratum[order], index=order)
    rotation: list[int] = (stratum.groupby(stratum).cumcount() + stratum).sort_index().tolist()
    return rotation
