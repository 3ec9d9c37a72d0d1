"""Is a judge right as often as it is sure, and does it flip where it is unsure?"""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.analyses.figure import Caveat, Figure, Measured, Outputs, Table, Undefined
from harness.analyses.inference import with_interval
from harness.analyses.keys import Metric, TableKind
from harness.analyses.rater_terms import rater_term, to_mean_credit
from harness.analyses.selection.recheck_margins import recheck_margins
from harness.analyses.stability.movement import Tally, apart, rerun_noise, tally
from harness.analyses.stability.probabilities import from_logits, is_sampled
from harness.analyses.study import Study, matches
from harness.messages import public
from harness.stats.arrays import MISSING, Bools, Floats, one_hot, row_shares
from harness.stats.statistic import SHARE, SIGNED, Statistic, combine, percentile_interval
from harness.verdicts.by_item import Verdicts

CONFIDENCE = Metric("confidence", "share").means("The mean probability that a judge gives to the label that it picks.")
OVERCONFIDENCE = Metric("overconfidence", "points", better="zero").means(
    "A call's confidence minus its agreement with the pool, on average."
)
CALIBRATION_ERROR = Metric("calibration_error", "share", better="lower").means(
    "The gap between confidence and agreement, whatever its sign, averaged over ten bins of confidence. Noise alone "
    "raises it above zero: the variant `floor` says by about how much."
)
UNSURE_FLIPS = Metric("unsure_flips", "points").means(
    "Whether a judge changes its verdict more where it is unsure: the share of changed labels in the less confident "
    "half of the calls, minus that in the more confident half. The subject says what was changed, the `order` or the "
    "`framing`. The variants `unsure` and `sure` are the two shares."
)
RELIABILITY = TableKind("reliability", "Agreement at each level of confidence.")
_BINS = 10
_FEWEST_REPEATS = 3
_LEAST_MASS = 0.5
_NO_SOURCE = f"it needs the `prefill` format, or {_FEWEST_REPEATS} or more repeats at a temperature above 0"


class CallConfidence(NamedTuple):
    """A judge's confidence in each of its calls, and a note on where that comes from."""

    verdicts: Verdicts
    values: Floats
    """By order and item; NaN where there is none."""
    note: str


def analyse(study: Study) -> Outputs:
    curves = []
    for judge, primary in study.primary.items():
        found = [each for verdicts in study.formats[judge] if (each := confidence_of(verdicts, verdicts is primary))]
        if not found:
            yield Figure(CONFIDENCE, Undefined(_NO_SOURCE), **primary.key)
        for each in found:
            mean = tally(each.values, ~np.isnan(each.values)).mean(study)
            yield Figure(CONFIDENCE, mean, **each.verdicts.key, note=each.note, if_undefined="no reply is usable")
            yield from _flips(study, each)
            yield from _off_the_codes(each.verdicts)
            curves += [_CalibrationCurve(study, each, *key) for key in product(study.corpus.pools, study.main_rules)]
    for curve in curves:
        yield from curve.figures()
    if rows := [row for curve in curves for row in curve.rows()]:
        yield Table(RELIABILITY, pd.DataFrame(rows))


def confidence_of(verdicts: Verdicts, primary: bool) -> CallConfidence | None:
    """Take confidence from the logits or, under the primary condition, from sampled repeats. None without either."""
    labels = verdicts.labels
    if (shares := from_logits(verdicts)) is not None:
        picked = np.take_along_axis(shares, labels[0][..., None], axis=-1)[..., 0]
        return CallConfidence(verdicts, np.where(labels[0] != MISSING, picked, np.nan), "from logits")
    if primary and len(labels) >= _FEWEST_REPEATS and is_sampled(verdicts):
        # A call is left out of its own confidence, which it would otherwise raise.
        note = f"from {len(labels) - 1} further repeats, whose noise flattens the curve"
        return CallConfidence(verdicts, 1 - rerun_noise(labels), note)
    return None


def _off_the_codes(verdicts: Verdicts) -> Iterator[Caveat]:
    """Warn where most of the next token's probability goes to something other than the answer codes.

    The codes' probabilities are scaled to sum to 1, which hides a judge that would rather say something else.
    """
    if (mass := verdicts.rows["mass"].mean()) < _LEAST_MASS:
        yield Caveat(
            public(
                f"{verdicts.judge} under {verdicts.condition.name}: on average the codes hold only {mass:.0%} of the "
                "next token's probability, and the verdicts are read from that part alone. The `reply` column of "
                "verdicts.parquet shows what it would rather say."
            ),
            serious=True,
        )


class _CalibrationCurve:
    """One judge's calibration against one pool."""

    def __init__(self, study: Study, confidence: CallConfidence, pool: str, rule: str) -> None:
        verdicts, values, note = confidence
        orders = slice(None) if study.scale.paired else slice(1)
        labels, values = verdicts.labels[0, orders], values[orders]
        self._study, self._scored = study, np.asarray(~np.isnan(values).all(axis=0))
        self._key = {"judge": verdicts.judge, "condition": verdicts.condition.name, "pool": pool, "rule": rule}
        self._figure = partial(
            Figure, **verdicts.key, pool=pool, rule=rule, note=note, if_undefined="no labelled item has a verdict"
        )
        usable = ~np.isnan(values) & study.labelled(pool, rule)
        hits = np.array([matches(study, label, pool, rule) for label in labels])
        self._over = self._mean(tally(values - hits, usable), SIGNED)
        weights, calls = study.weighted.weights(self._scored), usable.sum(axis=0)
        picked = one_hot(labels, len(study.scale.labels))
        credit = row_shares((picked * usable[..., None]).sum(axis=0))
        self._raters = rater_term(study, {pool: -to_mean_credit(study, pool, rule, credit, weights * calls)})
        self._margins = recheck_margins(study, pool, rule, -credit, weights * calls)
        bins = np.minimum(np.floor(np.nan_to_num(values) * _BINS + 1e-9), _BINS - 1)
        self._bins, self._gaps = [], []
        for index in np.unique(bins[usable]):
            inside = usable & (bins == index)
            total, counted = tally(values, inside)
            mean = float(weights @ total / (weights @ counted))
            credit = row_shares((picked * inside[..., None]).sum(axis=0))
            margins = recheck_margins(study, pool, rule, credit, weights * counted)
            self._bins.append((index, mean, self._mean(tally(hits, inside), SHARE), margins))
            self._gaps.append(self._mean(Tally(tally(values - hits, inside).total, calls * 1.0), SIGNED))

    def _mean(self, found: Tally, span: tuple[float, float]) -> Statistic:
        return self._study.weighted.ratio(*found, self._scored, span)

    def figures(self) -> Iterator[Figure]:
        family = f"{self._key['pool']} {self._key['rule']}"
        yield self._figure(OVERCONFIDENCE, self._over, raters=self._raters, margins=self._margins, family=family)
        if not self._gaps:
            yield self._figure(CALIBRATION_ERROR, self._over)
            return
        error = combine(lambda *gaps: np.abs(gaps).sum(axis=0), *self._gaps, span=SHARE)
        from_noise = sum(float(np.abs(gap.draws() - gap.estimate).mean()) for gap in self._gaps)
        value: Statistic | Measured = error
        if interval := percentile_interval(error, error.for_interval()):
            # Noise raises a sum of absolute gaps, and its replicates with it, by up to the floor.
            lowered = interval._replace(low=max(interval.low - from_noise, 0))
            value = Measured(error.estimate, error.n, lowered, error.clusters)
        # Other labels move it no further than they move the overconfidence, but in either direction.
        yield self._figure(CALIBRATION_ERROR, value, margins=self._margins and self._margins.either_way())
        yield self._figure(CALIBRATION_ERROR, Measured(from_noise, self._over.n), variant="floor")

    def rows(self) -> Iterator[dict[str, object]]:
        for index, confidence, agreement, margins in self._bins:
            edges = {"bin_low": index / _BINS, "bin_high": (index + 1) / _BINS, "confidence": confidence}
            yield self._key | edges | with_interval("agreement", agreement, margins) | {"calls": agreement.n}


def _flips(study: Study, confidence: CallConfidence) -> Iterator[Figure]:
    verdicts, values, note = confidence
    labels = verdicts.labels[0]
    flips = {} if verdicts.one_order else {"order": apart(labels, labels[::-1])[None]}
    others = [
        other.labels[0]
        for other in study.verdicts
        if other.judge == verdicts.judge and other is not verdicts and not other.condition.alters_item
    ]
    if others:
        flips["framing"] = apart(labels, np.array(others))
    for subject, flipped in flips.items():
        figure = partial(Figure, UNSURE_FLIPS, **verdicts.key, subject=subject, note=note)
        figure = partial(figure, if_undefined="the calls that can be compared are all equally confident")
        usable = ~np.isnan(flipped + values)
        unsure = _less_confident(values, np.asarray(usable.any(axis=0)))
        low, high = (
            study.weighted.ratio(*tally(flipped, usable & half), np.asarray(usable.any(axis=(0, 1))))
            for half in (unsure, ~unsure)
        )
        yield figure(low - high, family="flips")
        yield figure(low, variant="unsure")
        yield figure(high, variant="sure")


def _less_confident(values: Floats, compared: Bools) -> Bools:
    """Return the calls below the median confidence. Those at the median go to the half that would be the smaller."""
    median = np.median(values[compared]) if compared.any() else 0.0
    below, above = values < median, values > median
    return np.asarray(below if below[compared].sum() >= above[compared].sum() else ~above)
