"""What is the true score, and what was the judge worth in finding it?"""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from harness.analyses.correction.corrected import (
    CORRECTED_SCORE,
    CORRECTED_SHARE,
    JUDGE_ALONE,
    LABEL_WORTH,
    LABELS_ALONE,
)
from harness.analyses.keys import WHOLE, Metric, Name, Slice
from harness.analyses.rows import Row
from harness.corpus.tables.pools import ONLY_POOL
from harness.report.charts.canvas import Axis, Series
from harness.report.charts.forest import Forest, Line
from harness.report.charts.style import GREEN, MUTED, PURPLE
from harness.report.claims import Claim, Kind, Outcome, Weights
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit, marks
from harness.report.gauge import share_gauge
from harness.report.units import FINE_PERCENT, NUMBER, Unit
from harness.report.wording import count, joined, listed, sentence

_TRUE_SCORE = Kind("true score")
_ADDS_NOTHING = 1.1
"""A judge that multiplies the labels' worth by less."""
_SERIES = (
    Series("the judge alone", MUTED, "s", hollow=True),
    Series("the labels alone", PURPLE, "D", hollow=True),
    Series("corrected", GREEN),
)


class _Score(NamedTuple):
    """One figure in its three forms. Any may be undefined."""

    judge: Row
    labels: Row
    corrected: Row
    key: dict[str, object]
    model: str


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    rows = [row for row in evidence.results.rows if row.metric in (CORRECTED_SCORE, CORRECTED_SHARE)]
    pool = evidence.results.manifest.settings.primary.pool_among(evidence.pools)
    conditions: dict[Name, Name] = {row.judge: row.condition for row in reversed(rows)}
    conditions |= {judge: name for judge, name in evidence.results.primary.items() if judge in conditions}
    judges = sorted((judge for judge in evidence.records if judge in conditions), key=evidence.is_baseline)
    if not judges:
        return
    models = [model for model in dict.fromkeys(map(_model, rows)) if model and isinstance(model, str)]

    def score(judge: str, model: str, pool: str = pool) -> _Score:
        return _score(evidence, {"judge": judge, "condition": conditions[judge], "pool": pool}, model)

    # The judge's own order, so that the model in the sentence is not one that the labels happened to favour.
    by_model = sorted(
        (score(judges[0], model) for model in models), key=lambda one: -one.judge.estimate if one.judge.defined else 0
    )
    leading = by_model[0].model if by_model and evidence.scale.paired else ""
    scores = [score(judge, leading, each) for each in dict.fromkeys((pool, *evidence.pools)) for judge in judges]
    lines = [_line(str(one.key["judge"]), one, f"{leading or 'All items'}, for {one.key['pool']}") for one in scores]
    lines += [_line(one.model, one, f"Each model, by {judges[0]}, for {pool}") for one in by_model if len(by_model) > 1]
    lacking = [one.model for one in by_model if not one.corrected.defined] if scores[0].corrected.defined else []
    yield Exhibit(
        "corrected",
        "What is the true score?",
        Forest(
            lines,
            Axis(
                sentence(_measure(evidence, scores[0]._replace(model="")))[:-1], _unit(evidence), _unit(evidence).tick
            ),
        ),
        "The corrected figure is the judge's prediction for all items, plus its mean error on the labelled ones. "
        "Each line is a 95% interval; the judge's own makes no allowance for its bias.",
        notes=(f"Too few labels for a corrected figure of their own: {listed(lacking)}.",) * bool(lacking),
        claims=[_claim(evidence, one, weight=99 * (one is scores[0])) for one in scores],
    )


def _model(row: Row) -> Name:
    return row.subject if row.metric is CORRECTED_SCORE else dict(row.slice).get("model", "")


def _score(evidence: Evidence, key: dict[str, object], model: str) -> _Score:
    if evidence.scale.credit is None:
        label = evidence.results.manifest.settings.primary.failure or evidence.scale.labels[0]
        key = key | {"subject": label, "slice": Slice([("model", model)]) if model else WHOLE}
    else:
        key = key | {"subject": model, "slice": WHOLE}
    judge, labels, corrected = (
        evidence.row(_metric(evidence), **key, variant=v) for v in (JUDGE_ALONE, LABELS_ALONE, "")
    )
    return _Score(judge, labels, corrected, key, model)


def _metric(evidence: Evidence) -> Metric:
    return CORRECTED_SHARE if evidence.scale.credit is None else CORRECTED_SCORE


def _unit(evidence: Evidence) -> Unit:
    return NUMBER if evidence.scale.kind == "ordinal" else FINE_PERCENT


def _measure(evidence: Evidence, score: _Score) -> str:
    if evidence.scale.credit is None:
        return f"the share of “{score.key['subject']}”"
    return f"the win rate of {score.model or 'response A'}" if evidence.scale.paired else "the mean rating"


def _line(label: str, score: _Score, group: str) -> Line:
    return Line(
        label, marks(*((series, row) for series, row in zip(_SERIES, score[:3], strict=True) if row.defined)), group
    )


def _claim(evidence: Evidence, score: _Score, weight: float) -> Claim:
    unit, measure, (own, labels, corrected) = _unit(evidence), _measure(evidence, score), score[:3]
    decision = _TRUE_SCORE.describe(evidence, corrected)
    whose = "people" if evidence.pools == (ONLY_POOL,) else f"the {corrected.pool} pool"
    if not (decision.found and own.defined):
        # The judge's own figure is all there is, and a reader who came for a number must learn what it is worth.
        said = (
            f"puts {measure} at {unit(own.estimate)}, uncorrected" if own.defined else f"gives no figure for {measure}"
        )
        headline, rows = f"{own.judge} {said}.", (corrected, own, labels)
        return Claim(
            _TRUE_SCORE, Outcome.CANNOT_TELL, rows, headline, _why_not(evidence, score, whose), weight, own.judge
        )
    fitted = (
        any(each.reading.scores for each in evidence.records[str(own.judge)].conditions) and not evidence.scale.paired
    )
    judge = f"{own.judge}, by thresholds fitted to the labels," if fitted else f"{own.judge} alone"
    alone = f"the {count(corrected.n, 'label')} alone give {unit.cell(labels)}"
    return decision.claim(
        f"what {measure} is",
        f"For {whose}, {measure} is about {unit(corrected.estimate)}; {judge} says {unit(own.estimate)}.",
        figure=joined(f"Corrected, it is {unit.figure(corrected)}, and {alone}.", *_worth(evidence, score)),
        weights=Weights(weight),
        rows=(own, labels),
        gauge=None if evidence.scale.kind == "ordinal" else share_gauge(corrected),
    )


def _why_not(evidence: Evidence, score: _Score, whose: str) -> str:
    lack = "" if score.judge.defined else sentence(score.judge.note)
    if not len(evidence.corpus):
        return joined(
            lack, "For the true figure, have people rate a random hundred: `harness label --out labels.xlsx`."
        )
    if lack:
        return lack
    row = score.corrected
    reason = f"too few labels: {row.n:,}, on {count(row.clusters, 'prompt')}" if row.interval else row.note
    return f"The figure for {whose} is unknown ({reason}). `harness label` draws items to rate."


def _worth(evidence: Evidence, score: _Score) -> Iterator[str]:
    for row in evidence.table(LABEL_WORTH, **score.key).to_dict("records"):
        if row["labels"] >= row["items"]:
            yield "Every item is labelled, so the judge adds nothing."
            continue
        adds = row["worth"] >= _ADDS_NOTHING * row["labels"]
        yield f"With the judge they are worth {row['worth']:,}." if adds else "The judge adds next to nothing to them."
        if row["rare_outcome"]:
            yield "Nearly all labels are the same, so the interval may be too narrow."
        elif pd.isna(more := row["more_to_halve"]):
            yield f"To halve the interval would take more items than these {row['items']:,}, even with all labelled."
        else:
            these = " for these raters" * score.corrected.covers_raters
            about = f"{'at least' if row['clustered'] else 'about'} {round(int(more), 2 - len(str(int(more)))):,}"
            yield f"To halve the interval{these} would take {about} more."
