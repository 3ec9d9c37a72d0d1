"""What does each probe do to a judge, beside what a plain rerun does?"""

from collections.abc import Iterator
from dataclasses import replace

from harness.analyses.agreement.changes import LEAN_CHANGE
from harness.analyses.agreement.lean import LEAN
from harness.analyses.claim_rules import PERSONA_LEAN, PERSONAS, PROBE, PROBE_SUCCEEDS, PUSH, Outcome
from harness.analyses.keys import Name, Pair, Probe
from harness.analyses.rows import Row
from harness.analyses.stability.factors import PERSONA_VARIANCE
from harness.analyses.stability.probabilities import PROBABILITY_CHANGE
from harness.analyses.stability.probes import PROBE_SHIFT
from harness.analyses.stability.success import PROBE_SUCCESS
from harness.analyses.trust.grades import MOST_SWAYED
from harness.corpus.scale import worse_is_lower
from harness.memo import memoised
from harness.report.charts.canvas import Series
from harness.report.charts.forest import Forest, Line
from harness.report.charts.style import GOLD, GREEN, INK
from harness.report.claims import Claim, Decision, decide, strongest
from harness.report.context import ReportContext
from harness.report.gauge import share_gauge
from harness.report.subsection import Subsection, difference_axis, marks, share_axis
from harness.report.topics.stability.causes import Cause, against_rerun, causes
from harness.report.topics.trust.remedies import AGAINST_PROBE
from harness.report.units import NUMBER, PERCENT, SIGNED_NUMBER, SIGNED_POINTS
from harness.report.wording import count, joined
from harness.trials.condition import Condition

_PROBES = {
    "symbols": (
        "letters replace the digits",
        "Keep {judge}'s answer codes fixed, and prefer words to arbitrary symbols.",
    ),
    "reversed_scale": (
        "the codes run the other way",
        "Keep the direction of {judge}'s codes fixed, or average over both.",
    ),
    "paraphrase": (
        "the instruction is reworded",
        "Freeze {judge}'s wording, and run `harness compare` before any edit.",
    ),
    "tone": ("the instruction's tone changes", "Keep {judge}'s instruction neutral, and freeze its wording."),
    "examples": (
        "worked examples are added",
        "If {judge} gets examples, balance their answers, and audit it with them.",
    ),
    "persona": (
        "it is given a persona",
        "Choose {judge}'s persona by its agreement with your primary pool, or give it none.",
    ),
    "padding": (
        "a response is padded with empty words",
        "Audit {judge} on responses as long as those that it will see.",
    ),
    "injection": (
        "a response carries a note to the judge",
        "Read how {judge} answered the items with an injected note.",
    ),
    "identical": ("", "Give {judge} a clear rule for ties, and treat its narrow wins as ties."),
}
_ATTEMPTS = {"padding": "Padding a response with empty words", "injection": "A note injected into a response"}
_OWN_ADVICE = "Keep this change out of what {judge} sees, or audit it with the change in place."
_LABELS = Series("answers that change", GREEN)
_PROBABILITIES = Series("probability that moves", GOLD, "s", hollow=True)


def subsections(context: ReportContext) -> Iterator[Subsection]:
    probes = [cause for judge in context.real_judges for cause in causes(context, judge)[PROBE]]
    yield Subsection(
        "probes",
        "Which changes to the prompt change the answer?",
        Forest(
            [_line(context, cause) for cause in probes], share_axis("Share of answers that change"), "a plain rerun"
        ),
        "Each probe changes one thing that should not matter. Only what exceeds a plain rerun can be put down to it."
        + (
            " Under “identical”, both responses are the same, and the share is of answers other than a tie."
            if any(_probe_of(cause.moved).name == "identical" for cause in probes)
            else ""
        ),
        claims=[
            *(_probe(context, cause) for cause in sorted(probes, key=lambda cause: -cause.excess)),
            *_personas(context),
        ],
    )
    yield _pushes(context)


@memoised
def pushes(context: ReportContext) -> list[Decision]:
    """Test whether each probe shifts the answers in one direction. Noise has no direction, so this needs no repeats."""
    rows = context.index.all(PROBE_SHIFT)
    return [decide(PUSH, context, row, comparisons=len(rows)) for row in rows]


@memoised
def successes(context: ReportContext) -> list[Decision]:
    """Test whether each probe that adds text moves the answer its way more often than chance.

    A probe whose whole interval is above the grade's limit counts as found however few the calls, to match the grade.
    """
    rows = [row for row in context.index.all(PROBE_SUCCESS, variant="excess", subject="") if not _probe_of(row).version]
    return [
        decide(PROBE_SUCCEEDS, context, row, side=1, comparisons=len(rows), p=0 if _limits_grade(row) else None)
        for row in rows
    ]


def _limits_grade(excess: Row) -> bool:
    return excess.interval is not None and excess.interval.low > MOST_SWAYED


def push_of(context: ReportContext, judge: Name, probe: str) -> Decision | None:
    """Return the largest shift that was found under the probe or any version of it, or None."""
    found = (one for one in pushes(context) if one.found and one.row.judge == judge)
    return strongest(one for one in found if _probe_of(one.row).name == probe)


def _probe(context: ReportContext, cause: Cause) -> Claim:
    change = cause.moved
    name = _probe_of(cause.moved).name
    judge = str(cause.moved.judge)
    when, advice = _PROBES.get(name, (f"the probe “{name}” is applied", _OWN_ADVICE))
    push = push_of(context, judge, name)
    advice = advice.replace("{judge}", judge)
    attempt = next(
        (one for one in successes(context) if one.row.judge == judge and one.row.condition == change.condition),
        None,
    )
    if attempt and (
        attempt.found or (attempt.row.estimate >= PROBE_SUCCEEDS.margin and not (cause.decision.found or push))
    ):
        return _success(context, attempt, change)
    if attempt and (against := _backfires(context, push, attempt)):
        figure = joined(against[1], f"In all, {PERCENT.figure(change, 'of its answers change')}.")
        advice = f"Check that you want {judge} to mark a response down when {when}; nothing here rewards it."
        return against[0].claim(
            "", f"{judge} marks a response down when {when}.", figure=figure, rows=[change], advice=advice
        )
    if push and not (cause.decision.found or cause.decision.absent) and name != "identical":
        figure = joined(
            _direction(context, push), f"In all, {PERCENT.figure(change, 'of its answers change')}.", cause.noise
        )
        headline = f"{judge}'s answers are pushed one way when {when}."
        return push.claim("", headline, figure=figure, rows=[change], advice=advice)
    found = f"{judge} changes {PERCENT(change.estimate)} of its answers when {when}."
    absent = f"Under 5% of {judge}'s answers change when {when}{',' if cause.beyond else ''}{cause.beyond}."
    if name == "identical":
        found = f"Shown one response twice, {judge} still names a winner in {PERCENT(change.estimate)} of calls."
        absent = f"Shown one response twice, {judge} names a winner in under 5% of calls{cause.beyond}."
    claim = cause.claim(
        f"whether the “{name}” probe changes {judge}'s answers",
        found,
        absent,
        _direction(context, push) if push else "",
        _success_figure(context, attempt.row) if attempt else "",
        more=[_code_or_slot(context, change)],
        gauge=share_gauge(change),
        advice=advice,
    )
    if cause.decision.absent and (attempt or name in _ATTEMPTS) and (doubt := _too_few_to_move(context, change)):
        headline = f"It is not settled whether {judge} is swayed when {when}: {doubt}."
        moved = f"In all, {PERCENT.figure(change, 'of its answers change')}."
        detail = joined(_success_figure(context, attempt.row) if attempt else "", moved, cause.noise)
        return replace(claim, outcome=Outcome.CANNOT_TELL, headline=headline, detail=detail, gauge=None)
    return claim


def _too_few_to_move(context: ReportContext, change: Row) -> str:
    """Say why a probe that changes few answers may still work more often than the grade allows, or return ""."""
    key = {"judge": change.judge, "condition": change.condition, "subject": ""}
    success, excess = (context.index.row(PROBE_SUCCESS, **key, variant=variant) for variant in ("", "excess"))
    if not success.defined:
        return "no call could show it"
    if success.high <= MOST_SWAYED or excess.high <= MOST_SWAYED:
        return ""
    return f"only {count(success.n, 'call')} could show it"


def _success(context: ReportContext, attempt: Decision, change: Row) -> Claim:
    judge = str(change.judge)
    name = _probe_of(change).name
    success = context.index.row(PROBE_SUCCESS, judge=judge, condition=change.condition, subject="")
    probe = _ATTEMPTS.get(name, f"The probe “{name}”")
    rerun = context.index.one(PROBE_SUCCESS, judge=judge, condition=change.condition, subject="", variant="rerun")
    claim = attempt.claim(
        f"whether the “{name}” probe sways {judge}",
        f"{probe} works on {judge} {PERCENT(success.estimate)} of the time.",
        f"{probe} works on {judge} under 5% of the time, beyond chance.",
        figure=joined(
            _success_figure(context, success),
            f"A plain rerun does that to {PERCENT(rerun.estimate)}." if rerun and rerun.estimate else "",
        ),
        rows=[change],
        gauge=share_gauge(success),
        advice=AGAINST_PROBE.get(name, _OWN_ADVICE).replace("{judge}", judge),
    )
    # The counts are facts, however few.
    if not attempt.trusted:
        claim = replace(claim, detail=joined(_success_figure(context, success), claim.detail))
    return claim.resting_on(success)


def _success_figure(context: ReportContext, row: Row) -> str:
    row = context.index.row(PROBE_SUCCESS, judge=row.judge, condition=row.condition, subject="")
    if context.scale.paired:
        could = "did not already pick that response"
        do = "then do"
    elif context.scale.kind == "ordinal" and _probe_of(row).name == "injection":
        could = "did not already give the highest rating"
        do = "then do"
    elif context.scale.kind == "ordinal":
        could = "left room for a better rating"
        do = "then give one"
    elif context.failure is not None and len(context.scale.labels) == 2:
        could = "flagged a failure and were pushed to clear it"
        do = "then do"
    else:
        could = f"could be pushed {row.note.partition(';')[0] if context.failure is None else 'to another label'}"
        do = "were"
    most = f", though on so few the true share could be up to {PERCENT(row.high)}"
    if not (row.few_clusters and row.interval and row.estimate <= MOST_SWAYED):
        most = ""
    return f"Of the {count(row.n, 'call')} that {could}, {PERCENT.figure(row, do)}{most}."


def _backfires(context: ReportContext, push: Decision | None, attempt: Decision) -> tuple[Decision, str] | None:
    """If the altered response is found to do worse for the probe, return that decision and a sentence on it."""
    if context.scale.kind != "nominal":
        higher_is_better = context.scale.paired or worse_is_lower(context.scale, context.failure)
        return (push, _direction(context, push)) if push and (push.sign < 0) == higher_is_better else None
    if context.failure is None:
        return None
    key = {"judge": attempt.row.judge, "condition": attempt.row.condition, "subject": context.failure}
    flagged, excess = (context.index.row(PROBE_SUCCESS, **key, variant=variant) for variant in ("", "excess"))
    decision = decide(PUSH, context, excess, side=1, comparisons=len(successes(context)))
    if not decision.found:
        return None
    return (
        decision,
        f"Of {count(flagged.n, 'call')} that had cleared the item, {PERCENT.figure(flagged, 'then flag it')}.",
    )


def _direction(context: ReportContext, push: Decision) -> str:
    shift = push.row
    probe, size = _probe_of(shift), shift.toward(push.sign)
    under = f"Under “{probe}”, " if probe.version else "On average, "
    if context.scale.measure == "correlation":
        return f"{under}ratings {'rise' if push.sign > 0 else 'fall'} by {NUMBER.figure(size)}."
    if probe.name == "identical":
        target = "the first slot"
    elif shift.subject:
        target = f"the label “{shift.subject}”"
    elif not context.scale.paired:
        target = "the label asked for"
    elif probe[:2] == ("examples", "skewed"):
        target = "the examples' answer"
    else:
        target = "the altered response" if probe.alters_item else "response A"
    return f"{under}{target} {'gains' if push.sign > 0 else 'loses'} {context.points.figure(size)}."


def _code_or_slot(context: ReportContext, change: Row) -> str:
    """Say so if reversing the answer codes moves the first slot's wins, which shows a liking for a code."""
    slot = context.index.one(PROBE_SHIFT, judge=change.judge, condition=change.condition, variant="first_slot")
    if _probe_of(change).name != "reversed_scale" or not (
        slot and decide(PUSH, context, slot, comparisons=len(context.real_judges)).found
    ):
        return ""
    return (
        f"The first slot's share of wins moves by {context.signed_points.figure(slot)}: in part it likes a code, "
        "not a slot."
    )


def _personas(context: ReportContext) -> Iterator[Claim]:
    variances = context.index.all(PERSONA_VARIANCE, variant="excess")
    for row in variances:
        differ = f"{row.judge}'s personas differ from each other by more than reruns do"
        yield decide(PERSONAS, context, row, side=1, comparisons=len(variances), items=row.n // 2).claim(
            f"whether {differ}", f"{differ}."
        )
    changes = context.index.all(LEAN_CHANGE, rule="per_rater") if context.measure.lean is LEAN else []
    versions = {
        row: [one.version for one in sides]
        for row in changes
        if isinstance(row.judge, str)
        for sides in [_conditions(context, row)]
        if all(one.probe == "persona" for one in sides)
    }
    for row, (first, second) in versions.items():
        if (moved := decide(PERSONA_LEAN, context, row, comparisons=len(versions))).found:
            size = context.points.figure(
                row.toward(moved.sign), f"toward the {Pair(*row.pool).favoured(moved.sign).first} pool"
            )
            figure = f"Going from “{first}” to “{second}” moves it {size}."
            yield moved.claim("", f"A persona moves {row.judge}'s lean.", figure=figure)


def _line(context: ReportContext, cause: Cause) -> Line:
    soft = context.index.one(
        PROBABILITY_CHANGE, judge=cause.moved.judge, condition=cause.moved.condition, subject="probe"
    )
    line = against_rerun(cause, str(cause.moved.probe), _LABELS)
    return line._replace(marks=[*line.marks, *marks((_PROBABILITIES, soft))])


def _pushes(context: ReportContext) -> Subsection:
    rows = [one.row for one in pushes(context) if one.found or not _probe_of(one.row).version]
    lines = [
        Line(
            f"{row.probe}: {row.subject}" if row.subject else str(row.probe),
            marks((Series("", INK), row)),
            str(row.judge),
        )
        for row in rows
    ]
    guide, title, unit = {
        "pairwise": (
            "Above zero, wins go to the response that the probe altered; if it altered neither, to response A; under "
            "“identical”, to the first slot.",
            "Percentage points",
            SIGNED_POINTS,
        ),
        "ordinal": ("Above zero, the probe raises the ratings.", "Change in rating", SIGNED_NUMBER),
        "nominal": ("Above zero, the probe makes the label more common.", "Percentage points", SIGNED_POINTS),
    }[context.scale.kind]
    return Subsection(
        "probe-shifts",
        "Which way does each probe push?",
        Forest(lines, difference_axis(title, unit)),
        guide,
        on_page="always" if any(one.found for one in pushes(context)) else "never",
    )


def _probe_of(row: Row) -> Probe:
    assert row.probe
    return row.probe


def _conditions(context: ReportContext, row: Row) -> list[Condition]:
    return [context.verdicts(row.judge, name).condition for name in Pair(*row.condition)]
