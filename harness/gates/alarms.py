"""What the alarms for periods add to a gate: why one rings, and which figures it makes out of date."""

from harness.analyses.keys import CURRENT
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
    for finding in _findings(audit, row, State.MAYBE_WORSE):
        if row.metric.name == finding.alarm or (row.metric not in ALARM_METRICS and _pools_periods(row, finding)):
            what = "quality" if finding.alarm == QUALITY_CHANGE.name else row.judge
            doubt = f"A gate passes, but the labels point to a change in {what}, short of an alarm. "
            return public(doubt) + _since(finding) + public(f", {change(finding, audit.scale)}.")
    return ""


def stale_score(audit: Gated, row: Row) -> str:
    """Why this corrected score of all periods passes no gate, if it is not that of the current ones, or else ""."""
    start = audit.current_from.get(str(row.pool))
    if start is None or row.metric.name not in CORRECTED or row.slice:
        return ""
    return (
        public(" averages all the periods, and only those from ")
        + key_message(row.metric.name, "slice", str(start))
        + public(" on are current: the baseline starts there, or quality may have changed there.")
        + public(f" To gate on those, add `slice: {CURRENT}` to the gate.")
    )


def out_of_date(audit: Gated, row: Row, within_limits: bool) -> str:
    """Why this figure of a judge over all periods passes no gate, if the judge has changed, and otherwise "".

    A corrected score and a single period's figures allow for the change. A judge that has got better passes if even
    the pooled figure is `within_limits`.
    """
    if row.metric in ALARM_METRICS or row.metric.name in CORRECTED or not row.metric.better:
        return ""
    better = [] if within_limits else _findings(audit, row, State.BETTER, State.RECOVERED)
    for finding in (*_findings(audit, row, State.WORSE), *(one for one in better if one.after_graded_start)):
        if finding.alarm == JUDGE_CHANGE.name and _pools_periods(row, finding):
            if finding.state is State.RECOVERED:
                return public(" pools periods before and after the judge recovered, and is out of date.")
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
