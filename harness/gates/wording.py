"""A gate, its figures and its limits, in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.analyses.agreement.labels import RECALL
from harness.analyses.rows import Row
from harness.analyses.trust.skill import RELATIVE_RECALL
from harness.config.settings import Gate
from harness.gates.selection import Gated, key_message, named_parts
from harness.messages import Message, public

_BOUNDS = {
    "low": "the lower bound",
    "high": "the upper bound",
    "rater_low": "the lower bound over raters",
    "rater_high": "the upper bound over raters",
}
_REQUIREMENTS = {"min": "at least", "max": "at most"}


def gate_title(gate: Gate, criteria: Sequence[str]) -> Message:
    """The gate as the config has it, for the list of gates."""
    title = public(gate.metric)
    parts = [(part, value) for part, value in named_parts(gate).items() if value and part != "metric"]
    for place, (part, value) in enumerate(parts):
        title += public(f"{', ' if place else ' ('}{part} ") + key_message(gate.metric, part, value)
    if parts:
        title += public(")")
    if gate.bound != "estimate":
        title = public(f"{_BOUNDS[gate.bound]} of ") + title
    limits = [f"{words} {limit:g}" for key, words in _REQUIREMENTS.items() if (limit := getattr(gate, key)) is not None]
    title += public(f" must be {' and '.join(limits)}")
    return title + public(f" on {', '.join(criteria)}") if criteria else title


@dataclass(frozen=True)
class Wording:
    """The parts of a sentence on one row that a gate selected."""

    gate: Gate
    audit: Gated
    row: Row

    @property
    def figure(self) -> Message:
        """The figure's name, to open a sentence."""
        return public("The ") + self._name

    @property
    def gated_value(self) -> Message:
        """The estimate, or the end of its interval that the gate limits, to open a sentence."""
        if self.gate.bound == "estimate":
            return self.figure
        return public(f"{_BOUNDS[self.gate.bound].capitalize()} of the ") + self._name

    @property
    def _name(self) -> Message:
        """The figure's name, with a pool, a condition or a rule only where that tells it from another figure."""
        row = self.row
        name = public(f"change in {row.metric}" if self.audit.differences else row.metric.name)
        if self._is_a_difference:
            name = public("difference in ") + name
        if row.variant:
            name += public(f" ({row.variant})")
        if row.judge:
            name += public(f" of {row.judge}")
        if row.subject:
            subject = key_message(row.metric.name, "subject", str(row.subject))
            name += public(" on “" if row.judge else " of “") + subject + public("”")
        alike = [other for other in self.audit.rows if other.metric is row.metric and other.judge == row.judge]
        if row.pool and any(other.pool != row.pool for other in alike):
            name += public(f" {'against' if row.judge else 'in'} the {row.pool} pool")
        if row.condition and any(other.condition != row.condition for other in alike):
            name += public(f" under {row.condition}")
        if row.slice:
            name += public(" where ") + key_message(row.metric.name, "slice", str(row.slice))
        if self._is_a_difference:
            name += public(" (the second minus the first)")
        if row.rule not in ("", self.audit.rule):
            name += public(f" by the rule {row.rule}")
        return name

    @property
    def _is_a_difference(self) -> bool:
        """Whether the row is the difference of two models or groups, though its metric is that of a score."""
        return self.row.sides is not None and self.row.metric.unit in ("share", "credit")

    def recall_notes(self) -> Iterator[str]:
        """Why a recall may look lower than the report's verdict on the judge would suggest."""
        row = self.row
        if row.metric is not RECALL or row.slice or self.audit.differences:
            return
        own = (row.judge, row.pool, row.condition, row.subject, row.slice)
        beside = {
            (other.metric, other.variant): other.estimate
            for other in self.audit.rows
            if (other.judge, other.pool, other.condition, other.subject, other.slice) == own
            if other.defined and other.rule in ("", row.rule)
        }
        if not row.variant and (cut := beside.get((RECALL, "cut"))) is not None:
            yield (
                f"That counts only the rating “{row.subject}” itself. With `variant: cut`, which takes all the ratings "
                f"on its side of `primary.failure` together, it is {self.number(cut)}."
            )
        elif row.rule == "per_rater" and (raters := beside.get((RELATIVE_RECALL, "between_raters"), 1)) < 1 - 1e-9:
            yield f"A second rater scores {self.number(raters)}. To allow for that, gate on `relative_recall`."

    def requirement(self, key: str) -> str:
        """Word the limit "min" or "max", such as "at least 80%"."""
        return f"{_REQUIREMENTS[key]} {self.limit(key)}"

    def limit(self, key: str) -> str:
        return self._written(getattr(self.gate, key), 6)

    def number(self, value: float) -> str:
        """Write a value with as many digits as it takes to tell it from a limit that it does not equal."""
        limits = [limit for limit in (self.gate.min, self.gate.max) if limit is not None and abs(limit - value) > 1e-9]
        for digits in range(3, 10):
            if all(self._written(value, digits) != self._written(limit, digits) for limit in limits):
                break
        return self._written(value, digits)

    def _written(self, value: float, digits: int) -> str:
        metric = self.row.metric
        value = round(value, 12) + 0.0
        if value in range(len(metric.value_names)):
            return f"{value:g} ({metric.value_names[int(value)]})"
        if metric.unit == "count":
            return f"{value:,g}"
        if metric.unit == "points" or (metric.unit == "share" and (self.audit.differences or self._is_a_difference)):
            text = f"{100 * value:.{digits}g}"
            text += " point" if text.lstrip("-") == "1" else " points"
        elif metric.unit == "share":
            text = f"{100 * value:.{digits}g}%"
        else:
            text = f"{value:.{digits}g}"
        return f"−{text[1:]}" if value < 0 else text
