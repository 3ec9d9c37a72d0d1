"""Which pool does each judge follow?"""

from collections.abc import Iterator

from harness.analyses.agreement.lean import LEAN, LEAN_EXCESS, LEAN_FLOOR, SPLIT_FIRST, SPLIT_NEITHER, SPLIT_SECOND
from harness.analyses.agreement.subsample import subsample_variant
from harness.analyses.claim_rules import (
    BASELINE_LEANS,
    CORRELATION_MARGIN,
    LEANS,
    SILENT,
)
from harness.analyses.keys import Metric, Name, Pair
from harness.analyses.replies.unusable import UNUSABLE_SHARE
from harness.analyses.rows import Row
from harness.memo import memoised
from harness.report.charts.canvas import Series, series_for
from harness.report.charts.forest import Forest, Line, Mark
from harness.report.charts.stacks import Stack, Stacks
from harness.report.charts.style import FAINT, INK, MUTED
from harness.report.claims import Claim, Decision, decide, observe
from harness.report.context import ReportContext
from harness.report.gauge import difference_gauge
from harness.report.subsection import MOST_PAIRS, Subsection, difference_axis, marks
from harness.report.topics.agreement.levels import ONE_PERSON, judge_lines
from harness.report.units import FINE_PERCENT, NUMBER, POINTS, ROUNDS_TO_ZERO, SIGNED_NUMBER, SIGNED_POINTS, Unit
from harness.report.wording import RULES, count, joined, judge_label, judge_subject, listed, sentence


def subsections(context: ReportContext) -> Iterator[Subsection]:
    judged = [judge for judge in context.judges if context.verdicts(**context.headline(judge)).scored.any()]
    yield Subsection("judges", "", claims=[_silent(context, judge) for judge in context.judges if judge not in judged])
    varied = [judge for judge in judged if not context.only_label(**context.headline(judge))]
    for pair in context.pairs if context.judges else ():
        yield _lean(context, pair).answered(lean_claim(context, judge, pair) for judge in varied)


def splits(context: ReportContext) -> Iterator[Subsection]:
    """Yield, for each pair of pools, a chart of whose side each judge takes where the pools disagree."""
    return (_split(context, pair) for pair in context.pairs[:MOST_PAIRS])


def _silent(context: ReportContext, judge: str) -> Claim:
    record = context.records[judge]
    if record.waiting:
        outcome = "is waiting, with no"
    elif record.stopped:
        outcome = "stopped before it had a"
    else:
        outcome = "gave no usable"
    claim = f"{judge_subject(context, judge)} {outcome} verdict on any item."
    return observe(
        SILENT, [context.index.row(UNUSABLE_SHARE, **context.headline(judge))], claim, "Nothing can be said about it."
    )


def lean_decision(context: ReportContext, judge: str, pair: Pair) -> Decision:
    """Test whether the judge leans to one of two pools, under the headline rule and condition alone."""
    kind = BASELINE_LEANS if context.is_baseline(judge) else LEANS
    peers = sum(context.is_baseline(other) == context.is_baseline(judge) for other in context.judges)
    margin = kind.margin if context.measure.lean is LEAN else CORRELATION_MARGIN
    row = _net(context, context.measure.lean, **context.headline(judge), pool=pair, rule=context.measure.rule)
    return decide(kind, context, row, comparisons=peers * len(context.pairs), margin=margin)


def _net(context: ReportContext, metric: Metric, variant: Name = "", **key: object) -> Row:
    """Return the row net of its permutation null where there is one, and otherwise the plain row."""
    net = subsample_variant("net") if variant else "net"
    return context.index.one(metric, **key, variant=net) or context.index.row(metric, **key, variant=variant)


@memoised
def lean_claim(context: ReportContext, judge: str, pair: Pair) -> Claim:
    decision = lean_decision(context, judge, pair)
    metric, rule = context.measure.lean, context.measure.rule
    key: dict[str, Name] = {**context.headline(judge), "pool": pair}
    lean = context.index.row(metric, **key, rule=rule)
    who = judge_subject(context, judge)
    unit, verb = (POINTS, "leans to") if metric is LEAN else (NUMBER, "follows")
    near, far = pair.favoured(decision.sign)
    either = "either pool" if len(context.pairs) == 1 else f"the {' or the '.join(pair)} pool"
    rather = f" rather than the {far} pool" if len(context.pairs) > 1 else ""
    qualifier, people = _beside_people(context, decision, unit) if decision.found else ("", "")
    reach = max(map(abs, decision.row.interval or (0,)))
    missed = advice = ""
    if not decision.found and not decision.absent:
        missed = f"A lean of up to {unit.amount(reach)} could have been missed."
    if not qualifier and not context.is_baseline(judge):
        advice = (
            f"If the {far} pool is the one to follow, put its guidelines into {judge}'s prompt, "
            "or choose another judge."
        )
    return decision.claim(
        f"which of the {listed(pair)} pools {judge} follows",
        f"{who} {verb} the {near} pool{rather}{qualifier}.",
        f"{who} has no lean to {either} as large as {'5 points' if metric is LEAN else '0.1 in correlation'}.",
        unclear=f"{who} shows no clear lean to {either}, but these data cannot rule one out.",
        toward=f"The data point toward a lean of {judge} to the {near} pool, but it is not settled.",
        figure=joined(
            _figures(context, decision, lean, unit),
            people,
            _label_frequencies(context, decision),
            _two_people(context, decision),
            missed,
        )
        if decision.trusted
        else "",
        more=_checks(context, lean),
        gauge=difference_gauge(decision.row, unit, pair) if decision.trusted else None,
        advice=advice,
    ).resting_on(lean)


def _toward(row: Row, unit: Unit = POINTS) -> str:
    if abs(row.estimate) < ROUNDS_TO_ZERO:
        return unit.figure(row)
    return unit.figure(
        row.toward(1 if row.estimate > 0 else -1), f"toward {Pair(*row.pool).favoured(row.estimate).first}"
    )


def _figures(context: ReportContext, decision: Decision, lean: Row, unit: Unit) -> str:
    """Word the lean's size, with each pool's own figure if the two add up to it.

    They do not if they rest on more items than the lean does.
    """
    pair = Pair(*lean.pool)
    exact = lean.metric is LEAN
    key = {"judge": lean.judge, "condition": lean.condition, "rule": lean.rule}
    first, second = (
        context.index.row(context.measure.closeness, **key, pool=pool, variant="" if exact else "per_rater")
        for pool in pair
    )
    size = _toward(lean if lean.rule not in ("", "per_rater") else decision.row, unit)
    figure = f"On the {count(lean.n, 'item')} that both pools rated, its lean is {size}."
    if abs(second.estimate - first.estimate - lean.estimate) <= ROUNDS_TO_ZERO:
        one, other = (first, second) if decision.sign < 0 or not decision.found else (second, first)
        figure = (
            f"It agrees with the {one.pool} pool {FINE_PERCENT(one.estimate)} of the time and with the {other.pool} "
            f"pool {FINE_PERCENT(other.estimate)}: a lean of {size}."
            if exact
            else f"Its ratings correlate {NUMBER(one.estimate)} with single {one.pool} ratings and "
            f"{NUMBER(other.estimate)} with {other.pool} ones: a difference of {size}."
        )
    if lean.rule in ("", "per_rater"):
        return figure
    return f"{figure} Net of its permutation null, that is {_toward(decision.row)}."


def _beside_people(context: ReportContext, decision: Decision, unit: Unit) -> tuple[str, str]:
    """Compare the judge's lean with a rater's, and return a qualifier for the headline and a sentence.

    A less noisy pool agrees more with any competent judge, and then with the other pool's raters too.
    """
    lean = decision.row
    near, far = Pair(*decision.row.pool).favoured(decision.sign)
    person = context.index.row(
        context.measure.human_lean, pool=lean.pool, subject=far, rule="per_rater" if lean.rule else ""
    )
    maybe = ", but people may lean that way too"
    if person.unreliable or not person.interval:
        return (
            maybe,
            f"A less noisy pool agrees more with anyone, and to tell that from a real preference takes two {far} "
            f"ratings of an item.",
        )
    size = person.toward(decision.sign)
    figure = f"Scored like a judge, one {far} rater leans {_toward(person, unit)}."
    if size.high < abs(lean.estimate) / 5 and size.low < 0:
        return "", ""
    if size.low > 0:
        return (
            f", as anyone would: {far} raters lean that way too",
            f"{figure} The {near} pool is the less noisy, and only the rest is the judge's own preference.",
        )
    return maybe, figure


def _label_frequencies(context: ReportContext, decision: Decision) -> str:
    """Say so if most of the lean comes from how often the judge gives each label."""
    lean = decision.row
    excess = context.index.one(LEAN_EXCESS, judge=lean.judge, condition=lean.condition, pool=lean.pool, rule=lean.rule)
    if not (decision.found and excess and excess.estimate * decision.sign < abs(lean.estimate) / 2):
        return ""
    return f"It often gives the labels that this pool often gives; allowing for that, {_toward(excess)} remain."


def _two_people(context: ReportContext, decision: Decision) -> str:
    alone = all(len(context.corpus.by_pool[pool].raters) == 1 for pool in decision.row.pool)
    return "Each pool is one person, so this speaks of those two." if alone and decision.found else ""


def _checks(context: ReportContext, lean: Row) -> Iterator[str]:
    """Yield the lean under other rules and on other items.

    These are not tested, since a search of them would find a lean by chance.
    """
    key = {"judge": lean.judge, "condition": lean.condition, "pool": lean.pool}
    for rule in context.rules[1:] if lean.metric is LEAN else ():
        other = _net(context, LEAN, **key, rule=rule)
        if context.index.one(LEAN_FLOOR, **key, rule=rule) and other.defined and not other.unreliable:
            net = ", and net of its permutation null" if other.variant else ""
            yield f"{sentence(RULES[rule].manner)[:-1]}{net}, the lean is {_toward(other)}."
    steady = context.index.one(lean.metric, **key, rule=lean.rule, variant="order_consistent")
    if steady and steady.n < lean.n and not steady.unreliable:
        unit = POINTS if lean.metric is LEAN else NUMBER
        yield f"On the {count(steady.n, 'item')} where both orders agree, it is {_toward(steady, unit)}."
    exact, excess = (context.index.one(metric, **key, rule=context.rule) for metric in (LEAN, LEAN_EXCESS))
    if lean.metric is not LEAN and exact and excess and exact.sign and exact.sign != lean.sign:
        yield (
            f"Counting exact matches would put it {_toward(exact, context.points)}, but that also measures who uses "
            f"which end of the scale. Allowing for that, the figure is {_toward(excess, context.points)}."
        )


def _lean(context: ReportContext, pair: Pair) -> Subsection:
    metric = context.measure.lean
    human_metric = context.measure.human_lean
    ordinal = not context.measure.rule
    series = {"": Series("")} if ordinal else _rule_series(context)

    def under_each_rule(metric: Metric, **key: Name) -> list[Mark]:
        rows = {look: _net(context, metric, pool=pair, rule=rule, **key) for rule, look in series.items()}
        return marks(*((look, row) for look, row in rows.items() if row.defined))

    lines = judge_lines(
        context,
        lambda judge, condition, variant: under_each_rule(metric, judge=judge, condition=condition, variant=variant),
    )
    if any(line.marks for line in lines):
        lines += [Line(f"{pool} rater", under_each_rule(human_metric, subject=pool)[:1], ONE_PERSON) for pool in pair]
    axis = (
        difference_axis("Difference in correlation", SIGNED_NUMBER, pair)
        if ordinal
        else difference_axis("Lean, in percentage points", SIGNED_POINTS, pair)
    )
    measure = context.scale.measure
    return Subsection(
        context.subsection_name("lean", pair),
        "Which pool does each judge follow?"
        if len(context.pairs) == 1
        else f"Is each judge closer to {' or to '.join(pair)}?",
        Forest(lines, axis) if pair in context.pairs[:MOST_PAIRS] else None,
        f"A judge's lean is its {measure} with the {pair.second} pool minus its {measure} with the {pair.first} pool. "
        "An interval that crosses zero shows no clear lean."
        + (
            " A majority's lean is drawn net of its permutation null: what it would be with the ratings permuted "
            "between the pools."
            if not ordinal
            else ""
        ),
        on_page="always" if context.pool in pair else "if found",
    )


def _rule_series(context: ReportContext) -> dict[str, Series]:
    headline, *others = context.rules
    return {headline: Series(f"{RULES[headline].name} (headline)", INK)} | {
        rule: Series(RULES[rule].name, MUTED, marker, hollow=True) for rule, marker in zip(others, "Ds", strict=False)
    }


def _split(context: ReportContext, pair: Pair) -> Subsection:
    series = series_for(context.pools)
    rule = context.majority
    stacks = []
    for judge in context.judges if context.scale.measure == "agreement" else ():
        key = {**context.headline(judge), "pool": pair, "rule": rule}
        rows = [row for side in (SPLIT_FIRST, SPLIT_NEITHER, SPLIT_SECOND) if (row := context.index.one(side, **key))]
        if rows:
            label = f"{judge_label(context, judge)}, on {count(rows[0].n, 'item')}"
            stacks.append(Stack(label, [row.estimate for row in rows]))
    first, second = (series[pool]._replace(name=f"sides with {pool}") for pool in pair)
    return Subsection(
        context.subsection_name("split", pair),
        f"When {' and '.join(pair)} disagree, whose side does each judge take?",
        Stacks(stacks, (first, Series("neither", FAINT), second)),
        f"Only the items on which the two pools' labels differ, {RULES[rule].manner}. The bars show no intervals, so "
        "a small difference may be chance.",
        on_page="never",
    )
