"""How closely does each judge match the people?"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from harness.analyses.agreement.humans import HUMAN_AGREEMENT
from harness.analyses.agreement.lean import LEAN
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.agreement.subsample import SUBSAMPLE
from harness.analyses.claim_rules import CONSTANT, LEVEL
from harness.analyses.keys import Metric
from harness.analyses.stability.order import FIRST_SLOT_SHARE, ORDER_CHANGE
from harness.report.charts.canvas import Axis
from harness.report.charts.forest import Forest, Line, Mark
from harness.report.claims import Claim, describe, observe
from harness.report.context import ReportContext
from harness.report.gauge import correlation_gauge, share_gauge
from harness.report.subsection import Subsection, marks, pool_series
from harness.report.topics.stability.flips import favoured_slot
from harness.report.units import FINE_PERCENT, NUMBER, PERCENT
from harness.report.wording import count, joined, judge_label, judge_subject, manner, people

ONE_PERSON = "For scale: one person, scored like a judge"


def subsections(context: ReportContext) -> Iterator[Subsection]:
    if context.judges:
        yield _agreement(context).answered(_findings(context))


def _findings(context: ReportContext) -> Iterator[Claim]:
    constant = {judge: context.only_label(**context.headline(judge)) for judge in context.judges}
    yield from (_constant(context, judge, label) for judge, label in constant.items() if label)
    yield from (found for judge, label in constant.items() if not label for found in _levels(context, judge))


def _constant(context: ReportContext, judge: str, label: str) -> Claim:
    key = context.headline(judge)
    items = count(context.verdicts(**key).scored.sum(), "item")
    slot, change = (context.index.one(metric, **key) for metric in (FIRST_SLOT_SHARE, ORDER_CHANGE))
    cause, gauge = "", None
    if label == "tie" and slot and abs(slot.estimate - 0.5) > 0.4:
        place, share = favoured_slot(slot)
        cause = f"It picks the response shown {place} in {PERCENT.figure(share, 'of the calls that name a winner')}, "
        cause += "so its two orders cancel out."
        gauge = share_gauge(share)
    elif label == "tie" and change and change.estimate > 0.5:
        cause = f"Its answer changes with the order on {PERCENT.figure(change, 'of items')}, "
        cause += "so its two orders cancel out."
        gauge = share_gauge(change)
    row = context.index.row(AGREEMENT, **key, pool=context.pool, rule=context.rule)
    always = f"gives the same verdict, “{label}”, on all {items}"
    if cause:
        always = f"never picks the same winner in both orders, on any of the {items}"
    claim = observe(
        CONSTANT,
        [row],
        f"{judge_subject(context, judge)} {always}.",
        joined(cause, f"Its agreement is only how often people say “{label}”."),
    )
    return replace(claim, gauge=gauge)


def _levels(context: ReportContext, judge: str) -> Iterator[Claim]:
    key = context.headline(judge)
    ordinal = context.scale.measure == "correlation"
    if context.index.one(LEAN, **key, rule=context.rule) and (ordinal or context.is_baseline(judge)):
        return
    who = judge_subject(context, judge)
    unit = NUMBER if ordinal else FINE_PERCENT
    for row in context.index.all(context.measure.closeness, **key, rule=context.measure.rule):
        whom = people(context, str(row.pool))
        reference = ""
        if ordinal:
            theirs = "the mean ratings" if context.corpus.by_pool[str(row.pool)].overlaps else "those"
            claim = f"{who}'s ratings correlate {unit(row.estimate)} with {theirs} of {whom}."
            reference = "A correlation of 1 is perfect, and 0 is no relation."
        else:
            claim = f"{who} agrees with {whom} {unit(row.estimate)} of the time."
            person = context.index.one(HUMAN_AGREEMENT, pool=row.pool, subject=row.pool, rule=row.rule)
            if person and not person.unreliable:
                reference = f"One of these raters agrees with the others {unit.figure(person, 'of the time')}."
        yield describe(LEVEL, context, row).claim(
            f"how well {judge} matches {whom}",
            claim,
            figure=joined(f"The 95% interval is {unit.interval(row)}.", reference),
            gauge=correlation_gauge(row) if ordinal else share_gauge(row),
        )


def judge_lines(context: ReportContext, of: Callable[[str, str, str], list[Mark]]) -> list[Line]:
    """Return a forest plot's line for each judge or, where one has several formats, a group of lines for each.

    `of` returns the marks for a judge, a condition and a variant.
    """
    if all(len(context.formats(judge)) == 1 for judge in context.judges):
        return [
            Line(judge_label(context, judge), of(judge, context.results.primary[judge], "")) for judge in context.judges
        ]
    lines = []
    for judge in context.judges:
        headline, *others = context.formats(judge)
        if context.is_baseline(judge):
            lines.append(Line(judge, of(judge, headline, ""), "Baselines"))
            continue
        lines.append(Line(_condition_label(context, judge, headline), of(judge, headline, ""), judge))
        group = judge
        if others and (on_fewer := of(judge, headline, SUBSAMPLE)):
            group = f"{judge}, on the {context.results.sample.subsample.sum():,} items that every format saw"
            lines.append(Line(_condition_label(context, judge, headline), on_fewer, group))
        lines += [Line(_condition_label(context, judge, other), of(judge, other, ""), group) for other in others]
    return lines


def _condition_label(context: ReportContext, judge: str, condition: str) -> str:
    """Label a condition, and say so if its verdict never varies, since that can still look like a lean."""
    label = context.only_label(judge, condition)
    return f"{condition} (always “{label}”)" if label else condition


def _agreement(context: ReportContext) -> Subsection:
    ordinal = context.scale.measure == "correlation"
    series = pool_series(context)
    metric = context.measure.closeness
    rule = context.measure.rule

    def with_each_pool(metric: Metric, **key: str) -> list[Mark]:
        return marks(
            *((series[pool], context.index.one(metric, pool=pool, rule=rule, **key)) for pool in context.pools)
        )

    lines = judge_lines(
        context,
        lambda judge, condition, variant: with_each_pool(metric, judge=judge, condition=condition, variant=variant),
    )
    if ordinal:
        axis = Axis("Rank correlation with the mean rating", NUMBER, NUMBER.tick, (0, 1))
        guide = "At 1 the judge ranks the items just as people do, and at 0 the two are unrelated."
    else:
        if any(line.marks for line in lines):
            lines += [
                Line(
                    f"{pool} rater" if context.pairs else "a rater",
                    with_each_pool(HUMAN_AGREEMENT, subject=pool),
                    ONE_PERSON,
                )
                for pool in context.pools
            ]
        axis = Axis("Agreement with people's labels", FINE_PERCENT, PERCENT.tick, (0, 1))
        guide = f"How often the verdict is people's label{manner(context, rule)}. "
        guide += "People disagree too, so even a good judge falls short of 100%."
    # With a line for each judge and nothing else to compare, the scorecard has it all.
    in_scorecard = not context.pairs and sum(bool(line.marks) for line in lines) <= len(context.judges)
    constant = any(context.only_label(**context.headline(judge)) for judge in context.judges)
    return Subsection(
        "agreement",
        "How closely does each judge match the people?",
        Forest(lines, axis),
        guide,
        on_page="never" if in_scorecard and not constant else "always",
    )
