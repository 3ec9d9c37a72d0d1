"""What the alarms for periods add to a gate: why one rings, and which figures it makes out of date."""

from harness.analyses.periods.alarms import ALARM_METRICS, JUDGE_CHANGE, QUALITY_CHANGE
from harness.analyses.periods.findings import Finding, State, change, movement
from harness.analyses.rows import Row
from harness.analyses.selection.withholding import CORRECTED
from harness.gates.selection import Gated, key_message
from harness.messages import Message, public


def why_it_rings(audit: Gated, row: Row) -> str:
    """A sentence on the change behind this row, if it is an alarm that rings, and otherwise ""."""
    for finding in _findings(audit, row, State.WORSE):
        if finding.alarm == row.metric.name:
            return _since(finding) + public(f", {change(finding, audit.scale)}.")
    return ""


def doubt_over_time(audit: Gated, row: Row) -> str:
    """A warning for a row that passes although the latest periods differ from the earlier ones, and otherwise ""."""
    for finding in _findings(audit, row, State.UNEXPLAINED):
        moved = f"by the verdicts of {row.judge}, {finding.figure} has moved {movement(finding, audit.scale)}"
        labels = "point the same way" if finding.labels_agree else "cannot yet say what changed"
        return _since(finding) + public(f", {moved}. A gate passes, but the labels {labels}.")
    for finding in _findings(audit, row, State.WORSE, State.CHANGED) if row.metric.name in CORRECTED else ():
        if finding.alarm == QUALITY_CHANGE.name and _pools_periods(row, finding):
            passes = public(f"A gate on {row.metric.name} passes, but pools periods before and after quality changed. ")
            return passes + _since(finding) + public(f", {change(finding, audit.scale)}.")
    return ""


def out_of_date(audit: Gated, row: Row) -> str:
    """Why this figure of a judge over all periods passes no gate, if the judge has changed, and otherwise "".

    A corrected score and a single period's figures allow for the change.
    """
    if row.metric in ALARM_METRICS or row.metric.name in CORRECTED or not row.metric.better:
        return ""
    for finding in _findings(audit, row, State.WORSE, State.ACCEPTED):
        if finding.alarm == JUDGE_CHANGE.name and _pools_periods(row, finding):
            pooled = public(" pools periods before and after the judge changed. ")
            return pooled + _since(finding) + public(f", {change(finding, audit.scale)}.")
    return ""


def _findings(audit: Gated, row: Row, *states: State) -> list[Finding]:
    key = {"judge": row.judge, "condition": row.condition, "pool": row.pool}
    return [finding for finding in audit.alarms if finding.key == key and finding.state in states]


def _since(finding: Finding) -> Message:
    return public("Since ") + key_message(finding.alarm, "slice", str(finding.slice))


def _pools_periods(row: Row, finding: Finding) -> bool:
    return dict(row.slice).keys().isdisjoint(dict(finding.slice))
