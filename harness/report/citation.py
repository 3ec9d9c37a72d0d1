"""A paragraph for each judge, ready to paste into a paper or a model card."""

from collections.abc import Iterator

from harness.analyses.agreement.labels import RECALL
from harness.analyses.keys import Pair
from harness.analyses.pools.gap import POOL_GAP
from harness.analyses.rows import Row
from harness.analyses.stability.order import ORDER_CHANGE
from harness.analyses.trust.expected import EXPECTED
from harness.analyses.trust.totals import OFFSET
from harness.corpus.sample import SPLIT
from harness.report.context import ReportContext
from harness.report.provenance import temperature
from harness.report.topics import correction
from harness.report.topics.agreement.lean import lean_claim, lean_decision
from harness.report.topics.groups import answer as groups
from harness.report.topics.periods.span import graded_from
from harness.report.topics.pools import gap_claim
from harness.report.topics.trust.ranking import headline_of, skill_row
from harness.report.topics.trust.rates import quotable, unsettled
from harness.report.units import FINE_PERCENT, NUMBER, PERCENT, SIGNED_NUMBER, SIGNED_POINTS, p_value
from harness.report.wording import condition_name, corpus_name, count, item_noun, joined, listed, manner, people

_MOST_LABELS = 5
_FIGURE_NAMES = {
    "agreement": "agreement",
    "correlation": "correlation",
    "correlation_lean": "the lean",
    "judge_kappa": "kappa",
    "lean": "the lean",
    "offset": "the difference in mean rating",
    "pool_gap": "the gap between pools",
    "recall": "recall",
}


def citations(context: ReportContext) -> dict[str, str]:
    """Return a paragraph for each judge, by its name. With no judge, return one paragraph on the pools."""
    if not context.has_ratings:
        return {}
    judges = [
        judge
        for judge in context.real_judges or context.judges
        if context.verdicts(**context.headline(judge)).scored.any()
    ]
    if judges:
        return {judge: joined(*_of_judge(context, judge)) for judge in judges}
    return {"The pools": joined(*_of_pools(context))} if context.index.all(POOL_GAP) else {}


def _of_judge(context: ReportContext, judge: str) -> Iterator[str]:
    key = context.headline(judge)
    record = context.records[judge]
    model = listed(record.served_models) or record.model
    name = f"{judge} ({model})" if model and model != judge else judge
    pools = f"the {listed(context.pools)} pools of raters" if context.pairs else "people's ratings"
    yield f"We compared {name} with {pools} in {corpus_name(context)}, on {_sample(context, judge)}."
    yield _procedure(context, judge)
    rows = _skill(context, judge) | _figures(context, judge) | _beyond_agreement(context, judge)
    yield from rows.values()
    yield from dict.fromkeys(context.copied(row) for row in rows if isinstance(row.pool, str))
    if label := context.only_label(**key):
        yield f"Every verdict was “{label}”, so these figures reflect only people's label frequencies."
    if change := context.index.one(ORDER_CHANGE, **key):
        when = "the two responses changed places" if context.scale.paired else "the options were listed in reverse"
        yield f"Its verdict changed on {PERCENT.figure(change, 'of items')} when {when}."
    if rows:
        yield _method(context, list(rows))
    # As on the first screen, a comparison of groups takes the place of one score for them all.
    yield groups.to_cite(context, judge) or correction.to_cite(context, judge)
    if record.stopped:
        yield "The run was unfinished."
    yield from context.corpus.metadata.warnings


def _sample(context: ReportContext, judge: str) -> str:
    sample = context.results.sample
    scored = context.verdicts(**context.headline(judge)).scored
    drawn = sample.drawn.sum()
    eligible = (sample.stratum >= 0).sum()
    words = f"all {count(drawn, item_noun(context))}"
    if drawn < eligible:
        split = (sample.drawn & (sample.stratum == SPLIT)).sum()
        strata = f", stratified so that the pools split on {split:,} of them and weighted back" if split else ""
        words = f"a random sample of {drawn:,} of the {eligible:,} eligible {item_noun(context)}s{strata}"
    if first := graded_from(context):
        words += f" from {first} on"
    return words + (f" (leaving out {drawn - scored.sum():,} with no usable verdict)" if scored.sum() < drawn else "")


def _procedure(context: ReportContext, judge: str) -> str:
    verdicts = context.verdicts(**context.headline(judge))
    record = context.records[judge]
    condition = verdicts.condition.name
    source = {"recorded": "Verdicts were recorded beforehand", "baseline": "Verdicts followed a fixed rule"}.get(
        condition, f"Verdicts were given with {condition_name(context, judge, condition)}"
    )
    if (sampling_temperature := temperature(record)) is not None:
        source += f" at temperature {sampling_temperature:g}"
    if condition in record.support:
        source += ", unconstrained"
    if verdicts.one_order:
        return f"{source}; {verdicts.one_order}." if context.scale.paired else f"{source}."
    if context.scale.paired:
        return f"{source}, with each pair shown in both orders and the two answers averaged."
    return f"{source}, with the options in scale order; they were also listed in reverse, as a check."


def _skill(context: ReportContext, judge: str) -> dict[Row, str]:
    """Word the kappa or the correlation on which the judge is graded."""
    row = skill_row(context, headline_of(context, judge))
    if not row.defined:
        return {}
    name = "Cohen's kappa in single calls" if context.scale.paired else "Cohen's kappa"
    whom = people(context, context.pool)
    if context.scale.graded:
        name, whom = "Spearman's correlation", f"single ratings by {whom}"
    words = f"{name} with {whom} was {NUMBER.figure(row)}"
    if expected := context.index.one(row.metric, **context.headline(judge), pool=context.pool, variant=EXPECTED):
        words += f"; as the best of several, it is expected to be {NUMBER.figure(expected, 'on new items')}"
    return {row: f"{words}."}


def _figures(context: ReportContext, judge: str) -> dict[Row, str]:
    key = context.headline(judge)
    levels = context.index.all(context.measure.closeness, **key, rule=context.measure.rule)
    if context.scale.graded and not (context.pairs or context.corpus.by_pool[context.pool].overlaps):
        levels = []  # The mean of one rating is that rating, so this would repeat the skill.
    leans = [row for pair in context.pairs if (row := lean_decision(context, judge, pair).row).defined]
    if context.scale.measure == "correlation":
        opening = "Spearman's correlation with the mean rating"
        unit = NUMBER
        signed = SIGNED_NUMBER
    else:
        opening = f"Agreement{manner(context, context.rule)}{',' if manner(context, context.rule) else ''}"
        unit = FINE_PERCENT
        signed = SIGNED_POINTS
    words = dict.fromkeys(levels, "")
    if levels:
        each = [
            unit.figure(row, joined(f"for {row.pool}" if context.pairs else "", _own_items(context, row)))
            for row in levels
        ]
        words[levels[0]] = f"{opening} was {listed(each, len(each))}."
    for row in leans:
        lean = signed.figure(row, _own_items(context, row))
        basis = " in correlation with single ratings"
        if row.rule:
            basis = " net of its permutation null" if row.variant and row.rule != "per_rater" else ""
        claim = "" if context.only_label(**key) else lean_claim(context, judge, Pair(*row.pool)).headline
        words[row] = joined(f"The lean{basis}, {' minus '.join(reversed(row.pool))}, was {lean}.", claim)
    return words


def _beyond_agreement(context: ReportContext, judge: str) -> dict[Row, str]:
    """Word the figures that agreement alone would hide: the recalls, or the offset.

    A judge that always passes agrees well, and one that is a point too kind correlates well.
    """
    key = {**context.headline(judge), "pool": context.pool}
    whom = people(context, context.pool)
    if context.scale.graded:
        return {
            row: f"Its mean rating minus that of {whom} was {SIGNED_NUMBER.figure(row)}."
            for row in context.index.all(OFFSET, **key)
        }
    if context.scale.paired or len(context.scale.labels) > _MOST_LABELS:
        return {}
    recalls = map(quotable, context.index.all(RECALL, **key, rule="per_rater"))
    return {
        row: f"Recall of “{row.subject}” was {unsettled(row)}, counting the items with no verdict."
        if unsettled(row)
        else f"Recall of “{row.subject}” was {PERCENT.figure(row, 'on ' + count(row.n, 'item'))}."
        for row in recalls
    }


def _own_items(context: ReportContext, row: Row) -> str:
    """Return "on N items" where a figure rests on fewer items than the judge scored, and otherwise ""."""
    scored = int(context.verdicts(row.judge, row.condition).scored.sum())
    return f"on {count(row.n, 'item')}" if row.n < scored else ""


def _of_pools(context: ReportContext) -> Iterator[str]:
    corpus = context.corpus
    gaps = context.index.all(POOL_GAP)
    yield f"We compared the {listed(corpus.pools)} pools of raters in {corpus_name(context)}."
    for pair in context.pairs:
        if row := context.index.one(POOL_GAP, pool=pair):
            shared = count(context.shared_items(pair), "item")
            test = f", one-sided permutation {p_value(row.p)}" if row.p > 0 else ""
            yield (
                f"On the {shared} that both {listed(pair)} rated, disagreement between the pools minus the mean of "
                f"that within them was {context.signed_points.figure(row)}{test}."
            )
            yield gap_claim(context, pair).headline
    yield _method(context, gaps)
    yield from corpus.metadata.warnings


def _method(context: ReportContext, rows: list[Row]) -> str:
    replicates = context.results.manifest.settings.bootstrap.replicates
    over_raters = dict.fromkeys(_FIGURE_NAMES[row.metric.name] for row in rows if row.covers_raters)
    raters = "They hold for these raters only."
    if all(row.covers_raters for row in rows):
        raters = "They also allow for the sampling of raters."
    elif over_raters:
        raters = (
            f"Where the ratings name enough raters, those for {listed(list(over_raters))} also allow for the sampling "
            "of raters; the others hold for these raters only."
        )
    method = f"Intervals come from a paired bootstrap over clusters of items ({replicates:,} replicates). {raters}"
    if any(row.unreliable for row in rows):
        method += " Those that rest on too few clusters to be trusted are left out."
    return method
