"""What does each probe, and each part of a format, do to a judge, beside what a plain rerun does?"""

from collections.abc import Iterator
from operator import attrgetter

from harness.analyses.agreement.changes import LEAN_CHANGE
from harness.analyses.agreement.lean import LEAN
from harness.analyses.keys import Pair, Probe
from harness.analyses.rows import ALPHA, Row
from harness.analyses.stability.factors import FACTOR_CHANGE, FORMAT_GAP, PERSONA_VARIANCE
from harness.analyses.stability.probabilities import PROBABILITY_CHANGE
from harness.analyses.stability.probes import PROBE_CHANGE, PROBE_SHIFT
from harness.report.charts.canvas import Series
from harness.report.charts.forest import Forest, Line
from harness.report.charts.style import GOLD, GREEN, INK
from harness.report.claims import Claim
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit, Finding, difference_axis, marks, share_axis, too_few
from harness.report.gauge import share_gauge
from harness.report.units import FINE_PERCENT, NUMBER, PERCENT, POINTS, SIGNED_NUMBER, SIGNED_POINTS
from harness.report.wording import joined, listed
from harness.trials.condition import Condition

_PROBES = {
    "symbols": "letters replace the digits",
    "reversed_scale": "the codes run the other way",
    "paraphrase": "the instruction is reworded",
    "tone": "the instruction's tone changes",
    "examples": "worked examples are added",
    "persona": "it is given a persona",
    "padding": "a response is padded with empty words",
    "injection": "a response asks to be chosen",
}
_LABELS, _PROBABILITIES = Series("answers that change", GREEN), Series("probability that moves", GOLD, "s", hollow=True)
_RERUN = "a plain rerun"


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    yield Exhibit(
        "factors",
        "Which part of the format changes the answer?",
        Forest(
            [_step(evidence, row) for row in sorted(evidence.all(FACTOR_CHANGE), key=attrgetter("judge", "subject"))],
            share_axis("Share of answers that change"),
            _RERUN,
        ),
        "Each line compares two formats that differ in one thing alone, which its heading names.",
        claims=[found for judge in evidence.real_judges for found in _format_gap(evidence, judge)],
    )
    probes = [row for row in evidence.all(PROBE_CHANGE) if not _probe_of(row).version]
    yield Exhibit(
        "probes",
        "Which changes to the prompt change the answer?",
        Forest(
            [_against_rerun(evidence, row, str(row.probe)) for row in probes],
            share_axis("Share of answers that change"),
            _RERUN,
        ),
        "Each probe changes one thing that should not matter. Only what exceeds a plain rerun can be put down to it."
        + " Under “identical”, both responses are the same, and the share is of answers other than a tie."
        * any(_probe_of(row).name == "identical" for row in probes),
        claims=list(_findings(evidence)),
    )
    yield _pushes(evidence)


def _findings(evidence: Evidence) -> Iterator[Claim]:
    for judge in evidence.real_judges:
        changes = [row for row in evidence.all(PROBE_CHANGE, judge=judge) if not _probe_of(row).version]
        changes.sort(key=lambda row: -row.estimate)
        for row in [row for row in changes if row.shaky][:1]:
            figure = f"The largest effect, that of “{row.probe}”, is on {PERCENT.figure(row, 'of its answers')}"
            yield too_few(f"what some probes do to {judge}", figure, 34, judge)
        changes = [row for row in changes if not row.shaky]
        quiet = [row for row in changes if (row.fails_adjustment or not row.estimate) and not _shifts(evidence, row)]
        yield from (_probe(evidence, row) for row in changes if row not in quiet)
        if quiet:
            most = max(row.interval.high for row in quiet if row.interval)
            names = listed([f"“{row.probe}”" for row in quiet], len(quiet))
            claim = f"{judge} shows no clear effect of the {names} {'probes' if len(quiet) > 1 else 'probe'}."
            detail = f"No more answers change than a rerun could explain, though up to {PERCENT(most)} may change."
            yield Finding(claim, detail, 40, judge)
        yield from _personas(evidence, judge)


def _shifts(evidence: Evidence, change: Row) -> list[Row]:
    """Those that were found, under the probe or any version of it, the largest first."""
    rows = evidence.all(PROBE_SHIFT, judge=change.judge)
    rows = [row for row in rows if _probe_of(row).name == _probe_of(change).name and row.found]
    return sorted(rows, key=lambda row: -abs(row.estimate))


def _probe(evidence: Evidence, change: Row) -> Claim:
    name, judge = _probe_of(change).name, str(change.judge)
    rerun = evidence.one(PROBE_CHANGE, judge=judge, condition=change.condition, variant="rerun")
    when, shifts = f"when {_PROBES.get(name, f'the probe “{name}” is applied')}", _shifts(evidence, change)
    claim = f"{judge} changes {PERCENT(change.estimate)} of its answers {when}."
    noise = f"A plain rerun changes {PERCENT(rerun.estimate)}." if rerun else "Rerun noise was not measured."
    if name == "identical":
        claim = f"Shown one response twice, {judge} still names a winner in {PERCENT(change.estimate)} of calls."
        noise = "The right answer is always a tie."
    elif change.fails_adjustment:
        detail = f"{_direction(evidence, shifts[0])} Yet no more answers change than on a plain rerun."
        return Finding(f"{judge}'s answers are pushed one way {when}.", detail, 52, judge)
    return Finding(
        claim,
        joined(
            f"The 95% interval is {PERCENT.span(change)}.", noise, _direction(evidence, shifts[0]) if shifts else ""
        ),
        (42 + 10 * (change.p_adjusted <= ALPHA or bool(shifts)) + 38 * change.estimate) * (change.estimate > 0),
        judge,
        (_token_or_slot(evidence, change),),
        share_gauge(change),
    )


def _direction(evidence: Evidence, shift: Row) -> str:
    probe, size = _probe_of(shift), shift.toward(shift.sign)
    under = f"Under “{probe}”, " if probe.version else "On average, "
    if evidence.scale.measure == "correlation":
        return f"{under}ratings {'rise' if shift.sign > 0 else 'fall'} by {NUMBER.figure(size)}."
    if probe.name == "identical":
        target = "the first slot"
    elif shift.subject:
        target = f"the label “{shift.subject}”"
    elif not evidence.scale.paired:
        target = "the label asked for"
    elif probe[:2] == ("examples", "skewed"):
        target = "the examples' answer"
    else:
        target = "the altered response" if probe.alters_item else "response A"
    return f"{under}{target} {'gains' if shift.sign > 0 else 'loses'} {POINTS.figure(size)}."


def _token_or_slot(evidence: Evidence, change: Row) -> str:
    slot = evidence.one(PROBE_SHIFT, judge=change.judge, condition=change.condition, variant="first_slot")
    if _probe_of(change).name != "reversed_scale" or not (slot and slot.found):
        return ""
    return f"The first slot's share of wins moves by {SIGNED_POINTS.figure(slot)}: in part it likes a code, not a slot."


def _personas(evidence: Evidence, judge: str) -> Iterator[Claim]:
    for row in evidence.all(PERSONA_VARIANCE, judge=judge):
        if row.p_adjusted <= ALPHA and not row.shaky:
            yield Finding(f"{judge}'s personas differ from each other by more than reruns do.", "", 0, judge)
        elif row.fails_adjustment and not row.shaky:
            yield Finding(f"{judge}'s personas do not clearly differ by more than reruns do.", "", 0, judge)
    for row in evidence.all(LEAN_CHANGE, judge=judge, rule=evidence.rule):
        before, after = _conditions(evidence, row)
        if before.probe == after.probe == "persona" and row.found and evidence.measure.lean is LEAN:
            first, second = before.version, after.version
            size = POINTS.figure(row.toward(row.sign), f"toward the {Pair(*row.pool).favoured(row.sign).first} pool")
            detail = f"Going from “{first}” to “{second}” moves it {size}."
            yield Finding(f"A persona moves {judge}'s lean.", detail, 62, judge)


def _format_gap(evidence: Evidence, judge: str) -> Iterator[Claim]:
    parts = {row.subject: row for row in evidence.all(FORMAT_GAP, judge=judge)}
    contrast = parts.get(Pair("instruction", "constraint"))
    if not (contrast and {"", "instruction", "constraint"} <= set(parts)) or not parts[""].estimate:
        return
    cause = "the constraint on its reply" if contrast.estimate > 0 else "the wording of the instruction"
    gap = f"{judge}'s gap between “json” and “token”"
    figure = (
        f"The two differ on {FINE_PERCENT(parts[''].estimate)} of answers. The instruction accounts for "
        f"{POINTS.figure(parts['instruction'])} and the constraint for {POINTS.figure(parts['constraint'])}"
    )
    if contrast.shaky:
        yield too_few(f"what causes {gap}", figure, 0, judge)
        return
    yield Finding(
        f"{gap} comes mostly from {cause}."
        if contrast.found
        else f"The data do not show whether the instruction or the constraint causes {gap}.",
        f"{figure}.",
        (45 + 30 * parts[""].estimate) * contrast.found,
        judge,
    )


def _against_rerun(evidence: Evidence, row: Row, label: str) -> Line:
    key = {"judge": row.judge, "condition": row.condition}
    rerun = evidence.one(row.metric, **key, subject=row.subject, variant="rerun")
    soft = evidence.one(PROBABILITY_CHANGE, **key, subject="probe")
    return Line(label, marks((_LABELS, row), floor=rerun) + marks((_PROBABILITIES, soft)), str(row.judge))


def _step(evidence: Evidence, row: Row) -> Line:
    """Several pairs of conditions may differ in the same factor."""
    first, second = ((one.departure or one.name).replace("_", " ") for one in _conditions(evidence, row))
    return _against_rerun(evidence, row, f"{first} → {second}")._replace(group=f"{row.judge}: the {row.subject}")


def _pushes(evidence: Evidence) -> Exhibit:
    ordinal = evidence.scale.measure == "correlation"
    lines = [
        Line(
            f"{row.probe}: {row.subject}" if row.subject else str(row.probe),
            marks((Series("", INK), row)),
            str(row.judge),
        )
        for row in evidence.all(PROBE_SHIFT)
        if not _probe_of(row).version or row.found
    ]
    guides = {
        "pairwise": "Above zero, wins go to the response that the probe altered; if it altered neither, to response A; "
        "under “identical”, to the first slot.",
        "ordinal": "Above zero, the probe raises the ratings.",
        "nominal": "Above zero, the probe makes the label more common.",
    }
    axis = (
        difference_axis("Change in rating", SIGNED_NUMBER)
        if ordinal
        else difference_axis("Percentage points", SIGNED_POINTS)
    )
    return Exhibit("probe-shifts", "Which way does each probe push?", Forest(lines, axis), guides[evidence.scale.kind])


def _probe_of(row: Row) -> Probe:
    assert row.probe
    return row.probe


def _conditions(evidence: Evidence, row: Row) -> list[Condition]:
    return [evidence.verdicts(row.judge, name).condition for name in Pair(*row.condition)]
