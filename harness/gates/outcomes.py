"""Whether each gate passed. A figure that is missing or undefined fails, since it shows nothing."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.analyses.rows import Row
from harness.analyses.selection.withholding import CORRECTED, reason_not_to_gate
from harness.config.settings import Gate
from harness.gates.alarms import doubt_over_time, out_of_date, stale_score, why_it_rings
from harness.gates.checks import limit_problem, value_range
from harness.gates.selection import Gated, selected, unmatched
from harness.gates.wording import Wording, gate_title
from harness.messages import Message, public, spaced
from harness.stats.statistic import FEW_CLUSTERS

_PARTS_OF_A_SCALE = ("metric", "rule", "subject")
_TOLERANCE = 1e-12
"""Sums of weights are inexact, and a figure that sits on its limit passes."""


@dataclass(frozen=True)
class GateOutcome:
    """Whether one gate passed, and why not."""

    gate: str
    """The gate as it was written, such as "order_change (judge small) must be at most 0.2"."""
    rows: int
    """How many results it selected."""
    failures: tuple[str, ...]
    """Why it failed: for each row that did, a sentence that stands alone."""
    warnings: tuple[str, ...] = ()
    """Why a pass shows less than it seems to, such as an interval that crosses the limit."""

    @property
    def passed(self) -> bool:
        return not self.failures


def apply_gates(gates: Sequence[Gate], audits: Sequence[Gated]) -> tuple[GateOutcome, ...]:
    """Check each gate against the results on the criteria that it applies to."""
    return tuple(_apply(gate, [one for one in audits if gate.criterion in (None, one.criterion)]) for gate in gates)


def _apply(gate: Gate, audits: Sequence[Gated]) -> GateOutcome:
    held = _held_to(gate, audits)
    failures = [] if audits else [public(f"No result has criterion '{gate.criterion}'.")]
    count = 0
    warnings = list[str]()
    for audit in held:
        rows = selected(gate, audit)
        prefix = public(f"{audit.criterion}: " if audit.criterion else "")
        count += len(rows)
        failures += (prefix + failure for failure in _failures(gate, audit, rows))
        warnings += (prefix + warning for row in rows if (warning := _warning(gate, audit, row)))
    criteria = [one.criterion for one in held] if gate.criterion or len(held) < len(audits) else []
    title = gate_title(gate, criteria)
    if failures or not warnings:
        return GateOutcome(title, count, tuple(failures))
    first, *others = dict.fromkeys(warnings)
    if others:
        first += public(f" So it is for {len(others):,} more of this gate's {count:,} figures.")
    return GateOutcome(title, count, (), (first,))


def _held_to(gate: Gate, audits: Sequence[Gated]) -> list[Gated]:
    """Return the criteria on which the gate must hold.

    One that names no criterion must hold on each, except where its metric or label belongs to another scale.
    """
    lacking = {one.criterion: unmatched(gate, one.rows)[0] for one in audits}
    matched = [one for one in audits if not lacking[one.criterion]]

    def exempt(audit: Gated) -> bool:
        if lacking[audit.criterion] not in _PARTS_OF_A_SCALE or any(one.scale == audit.scale for one in matched):
            return False
        judged = {row.judge for row in audit.rows if row.defined}
        return bool(matched) and all(row.judge in judged for one in matched for row in selected(gate, one))

    return [one for one in audits if not exempt(one)]


def _failures(gate: Gate, audit: Gated, rows: Sequence[Row]) -> Iterator[str]:
    if gate.judge and gate.judge in audit.judges_left_out:
        yield public(f"{audit.judges_left_out[gate.judge]} So the gate on {gate.metric} cannot pass.")
        return
    if problem := unmatched(gate, audit.rows)[1]:
        yield problem
    elif not rows:
        yield public(f"No result for {gate.metric} covers all items. Name a `subject` in the gate.")
    yield from filter(None, (_failure(gate, audit, row) for row in rows))
    if gate.judge is None and gate.condition is None and any(row.judge for row in rows):
        for reason in audit.judges_left_out.values():
            yield public(f"{reason} So the gate on {gate.metric} cannot pass.")


def _failure(gate: Gate, audit: Gated, row: Row) -> str:
    """Return why this row fails the gate, or "" if it passes."""
    words = Wording(gate, audit, row)
    value = getattr(row, gate.bound)
    if reason := stale_score(audit, row):
        return words.gated_value + reason
    if math.isnan(value):
        reason = row.note
        if not isinstance(reason, Message):
            reason = public(reason.replace("`", "").rstrip(".") or "this figure has no such interval")
        # The note of a withheld figure begins "withheld:".
        return words.gated_value + public(" is " if row.withheld else " is undefined: ") + reason + public(".")
    if reason := reason_not_to_gate(audit.selections, row):
        return words.gated_value + public(f" is not known for all items: {reason.replace('`', '')}.")
    if row.few_clusters and (gate.bound != "estimate" or row.metric.name in CORRECTED):
        what = "a corrected score" if gate.bound == "estimate" else "an interval"
        return words.gated_value + public(
            f" cannot be trusted: {what} needs {FEW_CLUSTERS} independent prompts or more."
        )
    limit = _broken_limit(gate, value)
    if reason := out_of_date(audit, row, within_limits=not limit):
        return words.gated_value + reason
    if limit:
        failure = words.gated_value + public(f" is {words.number(value)}, and must be {words.requirement(limit)}.")
        return spaced(failure, why_it_rings(audit, row), *map(public, words.recall_notes()))
    for possible in _with_missing_verdicts(gate, audit, row):
        if row.metric.value_names and possible > 0:
            continue  # A few wrong verdicts can cost a grade by biasing its totals. That is only a doubt.
        if limit := _broken_limit(gate, possible):
            return words.gated_value + (
                public(
                    f" is {words.number(value)} only because the items with no verdict are left out. "
                    f"With them it could be {words.number(possible)}, and it must be {words.requirement(limit)}."
                )
            )
    return ""


def _with_missing_verdicts(gate: Gate, audit: Gated, row: Row) -> list[float]:
    """Return the values that the gated column could have had if every item had a verdict, in rising order."""
    values = [end + getattr(row, gate.bound) - row.estimate for end in row.worst or ()]
    if (wrong := audit.if_wrong.get(row.key)) is not None:
        values.append(getattr(wrong, gate.bound))
    return sorted(value for value in values if not math.isnan(value))


def _warning(gate: Gate, audit: Gated, row: Row) -> str:
    """Return why a row that passes does not show that the true value is within the limits, or ""."""
    if problem := limit_problem(gate, row.metric, audit.scale, audit.differences):
        return public(f"A gate passes, but {problem}")
    least, most = value_range(gate, row.metric, audit.scale, audit.differences)
    if not (_broken_limit(gate, least) or _broken_limit(gate, most)):
        return public(f"A gate passes, but no value could fail it: {gate.metric} runs from {least:g} to {most:g}.")
    if doubt := doubt_over_time(audit, row):
        return doubt
    words = Wording(gate, audit, row)
    passes = words.figure + public(f" passes its gate at {words.number(row.estimate)}")
    for possible in _with_missing_verdicts(gate, audit, row):
        if _broken_limit(gate, possible):
            return passes + public(
                f", but that leaves out the items with no verdict. With them it could be {words.number(possible)}."
            )
    interval = (row.low, row.high) if gate.bound in ("low", "high") else row.interval or ()
    for end in interval:
        if limit := _broken_limit(gate, end):
            ends = " to ".join(map(words.number, interval))
            return passes + (
                public(
                    f", but its 95% interval ({ends}) crosses the limit of {words.limit(limit)}, so the true "
                    "value may fail."
                )
            )
    if interval and row.few_clusters:
        return passes + public(
            f", but rests on too few independent items ({row.clusters}) for its interval to be trusted."
        )
    return ""


def _broken_limit(gate: Gate, value: float) -> str:
    """Return "min" or "max" if the value lies beyond that limit, and otherwise ""."""
    if gate.min is not None and value < gate.min - _TOLERANCE:
        return "min"
    if gate.max is not None and value > gate.max + _TOLERANCE:
        return "max"
    return ""
