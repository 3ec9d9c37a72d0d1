"""Which part of a format changes the answer?"""

from collections.abc import Iterator
from itertools import groupby

from harness.analyses.claim_rules import FACTOR, FORMAT, SHARED_GAP
from harness.analyses.keys import Pair
from harness.analyses.rows import Row
from harness.analyses.stability.factors import FORMAT_GAP
from harness.analyses.stability.repeats import FORMAT_CHANGE
from harness.report.charts.canvas import Series
from harness.report.charts.forest import Forest
from harness.report.charts.style import GREEN
from harness.report.claims import Claim, decide, strongest
from harness.report.context import ReportContext
from harness.report.gauge import share_gauge
from harness.report.subsection import Subsection, share_axis
from harness.report.topics.stability.causes import Cause, against_rerun, causes
from harness.report.units import FINE_PERCENT, PERCENT

_CHANGES = {
    "instruction": "the instruction asks for another form of reply",
    "constraint": "its reply is held to another form",
    "prefill": "its reply is begun for it",
    "readout": "its answer is read from probabilities",
    "placement": "the instruction moves between the user's and the system message",
}
_ANSWERS = Series("", GREEN)


def subsections(context: ReportContext) -> Iterator[Subsection]:
    lines = []
    claims = list[Claim]()
    for judge in context.real_judges:
        steps = sorted(causes(context, judge)[FACTOR], key=lambda cause: cause.name)
        lines += [against_rerun(one, _step(context, one.moved), _ANSWERS, f"{judge}: {one.name}") for one in steps]
        claims += [_factor(context, judge, list(some)) for _, some in groupby(steps, key=lambda cause: cause.name)]
        claims += _gap(context, judge)
    yield Subsection(
        "factors",
        "Which part of the format changes the answer?",
        Forest(lines, share_axis("Share of answers that change"), "a plain rerun"),
        "Each line compares two formats that differ in one thing alone, which its heading names.",
        claims=claims,
    )


def _step(context: ReportContext, row: Row) -> str:
    conditions = (context.verdicts(row.judge, name).condition for name in Pair(*row.condition))
    return " → ".join(f"{one.base} ({one.departure.replace('_', ' ')})" if one.base else one.name for one in conditions)


def _factor(context: ReportContext, judge: str, steps: list[Cause]) -> Claim:
    worst = strongest(cause.decision for cause in steps)
    cause = next(cause for cause in steps if cause.decision is worst)
    factor = str(cause.moved.subject)
    formats = context.formats(judge)
    # Between two formats, the claim on formats has the advice already.
    is_a_step = any(name not in formats for name in cause.moved.condition)
    return cause.claim(
        f"whether the {factor} changes {judge}'s answers",
        f"The {factor} is a cause: {judge} changes {PERCENT(cause.moved.estimate)} of its answers when "
        f"{_CHANGES[factor]}.",
        f"The {factor} changes under 5% of {judge}'s answers{cause.beyond}.",
        rows=[one.moved for one in steps],
        gauge=share_gauge(cause.moved),
        advice=f"Fix the {factor} in {judge}'s prompt, and audit it again whenever that changes." if is_a_step else "",
    )


def _gap(context: ReportContext, judge: str) -> Iterator[Claim]:
    parts = {row.subject: row for row in context.index.all(FORMAT_GAP, judge=judge)}
    contrast = parts.get(Pair("instruction", "constraint"))
    if not (contrast and {"", "instruction", "constraint"} <= set(parts)) or not parts[""].estimate:
        return
    gap = f"{judge}'s gap between “json” and “token”"
    whole = f"The two differ on {FINE_PERCENT(parts[''].estimate)} of answers."
    excess = context.index.one(FORMAT_CHANGE, judge=judge, condition=parts[""].condition, variant="excess")
    if excess and "rerun" in parts and not (real := decide(FORMAT, context, excess, side=1)).found:
        yield real.claim(
            f"whether {gap} is more than rerun noise",
            "",
            f"{gap} is rerun noise, or within 5 {context.points.noun} of it.",
            figure=f"{whole} A plain rerun changes {FINE_PERCENT(parts['rerun'].estimate)}.",
        )
        return
    cause = "the constraint on its reply" if contrast.estimate > 0 else "the wording of the instruction"
    yield decide(SHARED_GAP, context, contrast, comparisons=len(context.real_judges), items=contrast.n // 2).claim(
        f"whether the instruction or the constraint does more to cause {gap}",
        f"{gap} comes mostly from {cause}.",
        figure=f"{whole} The instruction accounts for {context.points.figure(parts['instruction'])} and the "
        f"constraint for {context.points.figure(parts['constraint'])}.",
        rows=list(parts.values()),
    )
