"""The effects of order, format and probes on a judge's probabilities.

On labels alone, a threshold can make a small shift look like a large one.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from harness.analyses.figure import Figure, Outputs
from harness.analyses.keys import Metric, Pair
from harness.analyses.stability.movement import Tally, between, pooled, tally
from harness.analyses.stability.probed import Probed, ProbeVersion, certain, probed_conditions, shift_span
from harness.analyses.study import Study
from harness.stats.arrays import Floats, Ints, one_hot
from harness.stats.statistic import SIGNED
from harness.verdicts.by_item import Verdicts

PROBABILITY_CHANGE = Metric("probability_change", "share", better="lower").means(
    "The probability that moves from one label to another (the total variation distance), with the subject: `order`, "
    "`format` or `probe`. It equals the share of changed labels if the judge is always certain. From sampled repeats, "
    "the variant `squared` is half the squared distance, which their noise does not inflate."
)
PROBABILITY_SHIFT = Metric("probability_shift", "shift", better="zero").means(
    "The same as `probe_shift`, but computed from the probabilities of the labels and not from the verdicts. They come "
    "from logits, or from all sampled repeats."
)


def analyse(study: Study) -> Outputs:
    for formats in study.formats.values():
        for verdicts in formats:
            yield from _of_order(study, verdicts)
        for first, second in combinations(formats, 2):
            yield from _of_formats(study, first, second)
    for probed in probed_conditions(study):
        yield from _of_probe(study, probed)


def _of_order(study: Study, verdicts: Verdicts) -> Iterator[Figure]:
    if verdicts.one_order:
        return
    if (shares := from_logits(verdicts)) is not None:
        yield Figure(PROBABILITY_CHANGE, _moved(*shares).mean(study), **verdicts.key, subject="order")
    elif is_sampled(verdicts):
        squared = between(verdicts.labels[:, :1], verdicts.labels[:, 1:]).excess.mean(study, SIGNED)
        yield Figure(PROBABILITY_CHANGE, squared, **verdicts.key, subject="order", variant="squared")


def _of_formats(study: Study, first: Verdicts, second: Verdicts) -> Iterator[Figure]:
    condition = Pair(first.condition.name, second.condition.name)
    figure = partial(Figure, PROBABILITY_CHANGE, judge=first.judge, condition=condition, subject="format")
    if (before := from_logits(first)) is not None and (after := from_logits(second)) is not None:
        yield figure(_moved(before, after).mean(study))
    elif is_sampled(first) and is_sampled(second):
        yield figure(between(first.labels, second.labels).excess.mean(study, SIGNED), variant="squared")


def _of_probe(study: Study, probed: Probed) -> Iterator[Figure]:
    pairs = probed.pairs
    logits = all(side.probabilities is not None for pair in pairs for side in (pair.base, pair.probed))
    if not logits and not is_sampled(pairs[0].base):
        return
    shares = [_shares(pair, logits) for pair in pairs]
    if logits:
        moved = pooled(_moved(*sides) for sides in shares).mean(study)
        yield Figure(PROBABILITY_CHANGE, moved, **probed.key, subject="probe")
    else:
        squared = pooled(between(pair.before, pair.probed.labels).excess for pair in pairs).mean(study, SIGNED)
        yield Figure(PROBABILITY_CHANGE, squared, **probed.key, subject="probe", variant="squared")
    for subject in pairs[0].credits:
        shift = pooled(pair.shift(*sides, pair.credits[subject]) for pair, sides in zip(pairs, shares, strict=True))
        yield Figure(
            PROBABILITY_SHIFT,
            shift.mean(study, shift_span(study)),
            **probed.key,
            subject=subject,
            family=probed.key["judge"],
            note="from logits" if logits else "from sampled repeats",
        )


def _shares(pair: ProbeVersion, logits: bool) -> tuple[Floats, Floats]:
    size = len(pair.base.scale.labels)
    before, after = from_logits(pair.base), from_logits(pair.probed)
    if not logits or before is None or after is None:
        return from_repeats(pair.before, size), from_repeats(pair.probed.labels, size)
    return certain(pair.before[0], size) if pair.probed.condition.identical else before, after


def _moved(before: Floats, after: Floats) -> Tally:
    distance = np.abs(after - before).sum(axis=-1) / 2
    return tally(distance, ~np.isnan(distance))


def from_logits(verdicts: Verdicts) -> Floats | None:
    """Return each label's probability as orders × items × labels, with NaN where a call has none."""
    if verdicts.probabilities is None:
        return None
    return verdicts.probabilities @ one_hot(verdicts.scale.label_of_code, len(verdicts.scale.labels))


def from_repeats(labels: Ints, size: int) -> Floats:
    """Return each label's share of the repeats as orders × items × labels, from labels by repeat, order and item."""
    counts = np.stack([(labels == label).sum(axis=0) for label in range(size)], axis=-1)
    totals = counts.sum(axis=-1, keepdims=True)
    shares: Floats = counts / np.where(totals > 0, totals, np.nan)
    return shares


def is_sampled(verdicts: Verdicts) -> bool:
    """Whether any call's repeats differ. Where none do, they say nothing about confidence."""
    labels = verdicts.labels
    return bool(((labels[1:] != labels[0]) & (labels[1:] >= 0) & (labels[0] >= 0)).any())
