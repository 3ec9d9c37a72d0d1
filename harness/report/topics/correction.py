"""What is the true score, and what was the judge worth in finding it?"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd

from harness.analyses.claim_rules import MODEL_GAP, TRUE_SCORE, Outcome, p_from_interval
from harness.analyses.correction.corrected import CORRECTED_SCORE, CORRECTED_SHARE, LABEL_WORTH
from harness.analyses.correction.differences import OTHER_RATERS
from harness.analyses.keys import Name, Pair, Slice
from harness.analyses.rows import Row
from harness.memo import memoised
from harness.report.charts.canvas import Axis
from harness.report.charts.forest import Forest, Line
from harness.report.claims import Claim, decide, describe
from harness.report.context import ReportContext
from harness.report.gauge import share_gauge
from harness.report.subsection import Subsection
from harness.report.topics.corrected_scores import (
    Score,
    gap_unit,
    interval_width,
    measure_name,
    range_with_lost,
    score_at,
    score_range,
    score_unit,
    scored_conditions,
    whose_score,
)
from harness.report.topics.periods.span import current_labels_rechecked, current_span, judge_moved
from harness.report.units import OVER_RATERS, Unit
from harness.report.wording import count, joined, listed, sentence
from harness.stats.arrays import MISSING
from harness.stats.statistic import FEW_CLUSTERS

_ADDS_NOTHING = 1.1
"""A judge adds next to nothing if it multiplies the effective number of labels by less than this."""
_BY_MEAN_ERROR = (
    "The corrected figure is the judge's prediction for all items, plus its mean error on the labelled ones."
)
_BY_ERROR_RATES = (
    "The corrected figure is the one that would give the judge's verdicts on all items, at its error rates."
)
_RECHECKED = "It uses the settled labels of a re-check, and allows for the labels that were not re-checked."


def subsections(context: ReportContext) -> Iterator[Subsection]:
    if subsection := _subsection(context):
        yield subsection


@memoised
def _subsection(context: ReportContext) -> Subsection | None:
    rows = [row for row in context.results.rows if row.metric in (CORRECTED_SCORE, CORRECTED_SHARE)]
    pool = context.pool
    conditions = scored_conditions(context, rows)
    judges = sorted((judge for judge in context.records if judge in conditions), key=context.is_baseline)
    if not judges:
        return None
    models = [model for model in dict.fromkeys(map(_model, rows)) if model and isinstance(model, str)]

    def score(judge: str, model: Name, pool: str = pool) -> Score:
        return _score(context, {"judge": judge, "condition": conditions[judge], "pool": pool}, model)

    # The judge that helps most comes first: the one that leaves the narrowest interval.
    judges.sort(key=lambda judge: not score(judge, "").judge.defined)
    judges.sort(key=lambda judge: (context.is_baseline(judge), interval_width(score(judge, "").corrected)))
    judges.sort(key=lambda judge: (context.is_baseline(judge), judge_moved(context, judge, pool)))
    if context.selection.true_shares:
        judges.sort(key=context.selection.true_shares.judge.__ne__)
    # The judge's own order, so that the model in the sentence is not one that the labels happened to favour.
    by_model = sorted(
        (score(judges[0], model) for model in models), key=lambda one: -one.judge.estimate if one.judge.defined else 0
    )
    leading = by_model[0].model if by_model and context.scale.paired and not context.selection.true_shares else ""
    scores = [score(judge, leading, each) for each in dict.fromkeys((pool, *context.pools)) for judge in judges]
    lines = [_line(context, str(one.key["judge"]), one, str(leading or "All items")) for one in scores]
    if len(by_model) > 1:
        lines += [_line(context, str(one.model), one, f"Each model, by {judges[0]}") for one in by_model]
    by_label = context.selection.true_shares is not None
    method = _BY_ERROR_RATES if by_label else _BY_MEAN_ERROR
    return Subsection(
        "corrected",
        "What is the true score?",
        Forest(
            lines,
            Axis(
                sentence(measure_name(context, scores[0]._replace(model="")))[:-1],
                score_unit(context),
                score_unit(context).tick,
            ),
        ),
        joined(
            method if context.has_ratings else "",
            "Each line is a 95% interval; the judge's own makes no allowance for its bias.",
        ),
        claims=[
            *(() if context.has_ratings else _across_judges(context, scores)),
            *(_claim(context, one) for one in scores),
            *(
                _of_models(context, by_model)
                if len(by_model) > 1 and not (by_label or scores[0].corrected.unreliable)
                else ()
            ),
        ],
    )


def to_cite(context: ReportContext, judge: str) -> str:
    """The sentences to cite for the true score by this judge, and for any two models that it has backward."""
    claims = [claim for subsection in subsections(context) for claim in subsection.claims if claim.judge == judge]
    claim = next((claim for claim in claims if claim.kind is TRUE_SCORE), None)
    if claim is None or not claim.found:
        return ""
    figure = score_unit(context).figure(claim.rows[0])
    method = "Rogan and Gladen's correction" if context.selection.true_shares else "prediction-powered inference"
    backward = (one.text for one in claims if one.leads and one.found)
    return joined(f"{claim.headline} That estimate, {figure}, is by {method} with clustered errors.", *backward)


def _across_judges(context: ReportContext, scores: list[Score]) -> Iterator[Claim]:
    """The claim on the range of the judges' uncorrected scores, if they differ."""
    unit = score_unit(context)
    rows = [one.judge for one in scores if one.judge.defined and one.judge.judge in context.real_judges]
    rows.sort(key=lambda row: row.estimate)
    if len({unit(row.estimate) for row in rows}) < 2:
        return
    low, high = (f"{unit(row.estimate)} ({row.judge})" for row in (rows[0], rows[-1]))
    headline = f"The judges put {measure_name(context, scores[0])} between {low} and {high}, uncorrected."
    losses = (f"{row.judge} says {unit(row.estimate)}{_with_lost(row, unit)}." for row in rows if row.worst)
    detail = joined("The true figure is unknown without labels, and may lie outside that range.", *losses)
    yield Claim(TRUE_SCORE, Outcome.CANNOT_TELL, (scores[0].corrected, *rows), headline, detail)


def _with_lost(own: Row, unit: Unit) -> str:
    """The words that follow a judge's own score if it lost many items: its denominator, and the range they allow."""
    if own.worst is None:
        return ""
    return f" on the {count(own.n, 'item')} that it judged{range_with_lost(own, unit)}"


def _of_models(context: ReportContext, by_model: list[Score]) -> Iterator[Claim]:
    """The claims on which of the judge's best two models people put ahead, and on which have too few labels."""
    of_failure = bool(context.scale.credit is None and context.results.manifest.settings.primary.failure)
    judged = [one for one in by_model if one.judge.defined]
    best = judged[::-1][:2] if of_failure else judged[:2]
    if backward := _reversal(context, judged):
        yield backward
    elif len(best) == 2 and not any(one.corrected.unreliable for one in best):
        pairs = map(Pair._make, permutations(str(one.model) for one in best))
        gaps = ((pair, _score(context, best[0].key, pair).corrected) for pair in pairs)
        end = "lowest" if of_failure else "highest"
        why = f"{best[0].judge.judge} ranks these two {end} of the {len(judged):,} models." if len(judged) > 2 else ""
        told = ((pair, gap) for pair, gap in gaps if gap.defined or gap.note == OTHER_RATERS.reason)
        yield from (_gap(context, best[0], pair, gap, why) for pair, gap in told)
    if lacking := [one for one in by_model if one.corrected.unreliable]:
        models = listed([str(one.model) for one in lacking])
        detail = f"Each takes labels on {FEW_CLUSTERS} independent prompts or more."
        rows = tuple(one.corrected for one in lacking)
        headline = f"There are too few labels to give a true score of its own to {models}."
        yield Claim(TRUE_SCORE, Outcome.CANNOT_TELL, rows, headline, detail, judge=rows[0].judge)


def _reversal(context: ReportContext, judged: list[Score]) -> Claim | None:
    """The claim on the clearest pair of models that the judge alone has in one order, and the labels in the other."""
    pairs = map(Pair._make, permutations((str(one.model) for one in judged if not one.corrected.unreliable), 2))
    gaps = [gap for pair in pairs if (gap := _score(context, judged[0].key, pair)).corrected.defined]
    backward = [gap for gap in gaps if gap.judge.estimate * gap.corrected.sign < 0]
    if not backward:
        return None
    gap = min(backward, key=lambda one: p_from_interval(one.corrected, 0))
    decision = decide(MODEL_GAP, context, gap.corrected, comparisons=len(gaps), margin=_margin(context))
    if not (decision.found or decision.suggestive):
        return None
    pair, judge = Pair(*gap.model), gap.corrected.judge
    (higher, lower), unit = pair.favoured(decision.sign), gap_unit(context)
    truth = (
        f"for {whose_score(context, gap.corrected)}, {_gap_measure(context, judged[0])} is higher for {higher} "
        f"than for {lower}"
    )
    claim = decision.claim(
        "",
        f"{judge} alone has it backward: {truth}.",
        toward=f"{judge} alone may have it backward, though that is not settled: the labels suggest that, {truth}.",
        figure=f"Corrected, {pair.second} minus {pair.first} is {unit.figure(gap.corrected)}; by {judge} "
        f"alone it is {unit.amount(gap.judge.estimate)}{range_with_lost(gap.judge, unit)}.",
        rows=[gap.judge],
    )
    return replace(claim, leads=True)


def _gap_measure(context: ReportContext, score: Score) -> str:
    return "the win rate" if context.scale.paired else measure_name(context, score)


def _margin(context: ReportContext) -> float:
    return MODEL_GAP.margin * score_range(context)


def _gap(context: ReportContext, best: Score, pair: Pair, gap: Row, why_these: str) -> Claim:
    whose, unit, measure = whose_score(context, gap), gap_unit(context), _gap_measure(context, best)
    higher, lower = pair.favoured(gap.estimate)
    return decide(MODEL_GAP, context, gap, margin=_margin(context)).claim(
        f"whether, for {whose}, {measure} is higher for {pair.second} or for {pair.first}",
        f"For {whose}, {measure} is higher for {higher} than for {lower}.",
        f"For {whose}, {measure} is about the same for {pair.first} and {pair.second}.",
        figure=joined(f"Corrected, {pair.second} minus {pair.first} is {unit.figure(gap)}.", why_these),
    )


def _model(row: Row) -> Name:
    return row.subject if row.metric is CORRECTED_SCORE else dict(row.slice).get("model", "")


def _score(context: ReportContext, key: dict[str, object], model: Name) -> Score:
    items = current_span(context, str(key["pool"])).slice
    if context.scale.credit is None:
        label = context.results.manifest.settings.primary.failure or context.scale.labels[0]
        key = key | {"subject": label, "slice": Slice([("model", model)]) if model else items}
    else:
        key = key | {"subject": model, "slice": items}
    return score_at(context, key, model)


def _line(context: ReportContext, label: str, score: Score, group: str) -> Line:
    group += f", for {score.key['pool']}" if context.has_ratings else ", uncorrected"
    if span := current_span(context, str(score.key["pool"])).words:
        group += f", {span}"
    return Line(label, score.marks, group)


def _claim(context: ReportContext, score: Score) -> Claim:
    unit, measure, (own, labels, corrected) = score_unit(context), measure_name(context, score), score[:3]
    decision = describe(TRUE_SCORE, context, corrected)
    whose = whose_score(context, corrected)
    measure = f"{measure} {current_span(context, corrected.pool).words}".rstrip()
    if not (decision.found and own.defined):
        # The judge's own figure is all there is, and a reader who came for a number must learn what it is worth.
        said = f"gives no figure for {measure}"
        if own.defined:
            said = f"puts {measure} at {unit(own.estimate)}{_with_lost(own, unit)}, uncorrected"
        headline, rows = f"{own.judge} {said}.", (corrected, own, labels)
        return Claim(TRUE_SCORE, Outcome.CANNOT_TELL, rows, headline, _why_not(context, score, whose), own.judge)
    fitted = (
        any(each.reading.scores for each in context.records[str(own.judge)].conditions) and not context.scale.paired
    )
    judge = f"{own.judge}, by thresholds fitted to the labels," if fitted else f"{own.judge} alone"
    rest = ""
    if context.scale.credit is None and len(context.scale.labels) == 2:
        other = next(label for label in context.scale.labels if label != corrected.subject)
        rest = f" (and of “{other}” {unit(1 - corrected.estimate)})"
    by_judge = f"; {judge} says {unit(own.estimate)}{_with_lost(own, unit)}"
    if judge_moved(context, own.judge, corrected.pool):
        by_judge = f", by labels that correct for the change in {own.judge}"
    warnings = context.results.selections[str(corrected.pool)].score_warnings
    if current_labels_rechecked(context, str(corrected.pool)):
        warnings += (_RECHECKED,)
    return decision.claim(
        f"what {measure} is",
        f"For {whose}, {measure} is about {unit(corrected.estimate)}{rest}{by_judge}.",
        figure=joined(
            _beside_labels_alone(unit, corrected, labels),
            *_worth(context, score),
            _of_one_rater(context, corrected),
            *warnings,
        ),
        rows=(own, labels),
        gauge=None if context.scale.kind == "ordinal" else share_gauge(corrected, unit),
    )


def _beside_labels_alone(unit: Unit, corrected: Row, labels: Row) -> str:
    """The corrected score's interval, beside the labels alone. The two are compared for these raters."""
    figure = f"The corrected figure has a 95% interval of {unit.interval(corrected)}"
    if not labels.defined:
        return f"{figure}."
    alone = f"the {count(corrected.n, 'label')} alone give {unit.cell(labels.for_these_raters())}"
    if OVER_RATERS not in figure:
        return f"{figure}, and {alone}."
    with_judge = unit.span(corrected.for_these_raters())
    against = "" if with_judge in figure else f", against {with_judge} with the judge"
    return f"{figure}. For these raters, {alone}{against}."


def _of_one_rater(context: ReportContext, corrected: Row) -> str:
    """A sentence if the score rests on one rater. Two named raters would have given it a rater interval."""
    pool = str(corrected.pool)
    if corrected.covers_raters or context.results.selections[pool].true_shares:
        return ""
    named = (context.corpus.by_pool[pool].rater != MISSING).all()
    return "One rater gave all these labels, so the interval is for that rater alone." if named else ""


def _why_not(context: ReportContext, score: Score, whose: str) -> str:
    """Why there is no corrected score, and what would give one."""
    lack = "" if score.judge.defined else sentence(score.judge.note)
    if not context.has_ratings:
        return lack or "The true figure is unknown without labels, and may be far from that."
    if lack:
        return lack
    row = score.corrected
    if row.withheld:
        return (
            f"The figure for {whose} is withheld, since {context.results.selections[str(row.pool)].no_score.problem}."
        )
    few = f"too few labels: {row.n:,}, on {count(row.clusters, 'independent prompt')}, and it takes {FEW_CLUSTERS}"
    reason = few if row.interval else row.note.removeprefix("no interval: ")
    return f"The figure for {whose} is unknown ({reason}). `harness label` draws items to rate."


def _worth(context: ReportContext, score: Score) -> Iterator[str]:
    """Sentences on how many labels the judge is worth, and how many more would halve the interval."""
    corrected, span = score.corrected, score_unit(context).span
    for_these = span(corrected._replace(rater_low=np.nan))
    these = " for these raters" if for_these != span(corrected) else ""
    for row in context.index.table(LABEL_WORTH, **score.key).to_dict("records"):
        if row["labels"] >= row["items"]:
            yield "Every item is labelled, so the judge adds nothing."
            continue
        if row["rare_outcome"]:
            yield "Nearly all labels are the same, so they cannot show the judge's errors, and it narrows nothing."
            continue
        adds = row["worth"] >= _ADDS_NOTHING * row["labels"]
        worth = f"With the judge they are worth {row['worth']:,} labels."
        yield worth if adds else "The judge adds next to nothing to them."
        if context.results.selections[str(corrected.pool)].skips:
            continue
        if pd.isna(more := row["more_to_halve"]):
            yield (
                f"Even labelling all {row['items']:,} items would not halve the interval{these}: they are themselves "
                "only a sample."
            )
        else:
            about = f"{'at least' if row['clustered'] else 'about'} {round(int(more), 2 - len(str(int(more)))):,}"
            yield f"To halve the interval{these} would take {about} more."
