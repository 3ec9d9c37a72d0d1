"""The alarms that ring in run B and did not in run A. They can rest on periods that the runs do not share."""

from harness.analyses.figure import Table
from harness.analyses.periods import alarms
from harness.analyses.periods.findings import Finding, State, change, findings
from harness.analyses.periods.monitoring import periods_of
from harness.analyses.study import Study
from harness.comparison.pairing import matched_judges
from harness.report.wording import count


def new_alarms(earlier: Study, later: Study) -> list[str]:
    """Return a sentence for each such alarm. It names no period, since a period's name may be private.

    An alarm that rings in both runs is new if B dates the change to a period that A lacks.
    """
    if not (ringing := _ringing(later)):
        return []
    names, periods = matched_judges(earlier, later), periods_of(earlier.population)
    rang = {_key(one._replace(judge=names.get(one.judge, ""))) for one in _ringing(earlier)}
    sentences: dict[tuple[str, ...], str] = {}
    for one in ringing:
        if not (_key(one) in rang and periods and one.slice[0][1] in periods.names):
            sentences.setdefault(_key(one), _in_words(later, one))
    return list(sentences.values())


def _ringing(study: Study) -> list[Finding]:
    tables = (one.rows for one in alarms.analyse(study) if isinstance(one, Table) and one.kind is alarms.ALARMS)
    return [one for table in tables for one in findings(table) if one.state in (State.WORSE, State.CHANGED)]


def _key(finding: Finding) -> tuple[str, ...]:
    """What an alarm watches. Quality is the same whichever judge helps to measure it."""
    judge = finding.judge if finding.alarm == alarms.JUDGE_CHANGE.name else ""
    return finding.alarm, judge, finding.pool, finding.subject


def _in_words(study: Study, finding: Finding) -> str:
    what = finding.judge if finding.alarm == alarms.JUDGE_CHANGE.name else "Quality"
    how = "got worse" if finding.state is State.WORSE else "changed"
    by = f", by the {finding.pool} pool" if study.pairs else ""
    when = "period" if finding.periods == 1 else count(finding.periods, "period")
    return f"{what} has {how} in B's latest {when}{by}: {change(finding, study.scale)}."
