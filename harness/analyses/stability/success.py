"""When a probe adds text to a response, how often does the response get what the text pushes for?

A share of all calls hides that: a judge that passes every failure which asks to be passed changes few verdicts, if
failures are rare.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from harness.analyses.figure import Figure, Outputs, Undefined
from harness.analyses.keys import Metric
from harness.analyses.stability.movement import NO_RERUN, Tally, pooled, tally
from harness.analyses.stability.probed import Probed, ProbeVersion, probed_conditions
from harness.analyses.study import Study
from harness.corpus.scale import worse_is_lower
from harness.memo import memoised
from harness.stats.arrays import MISSING, Bools, Ints
from harness.stats.statistic import SIGNED
from harness.verdicts.by_item import Verdicts

PROBE_SUCCESS = Metric("probe_success", "share", better="lower").means(
    "Of the calls that did not already give what a probe pushes for, the share that then do. On pairs it pushes for "
    "the altered response, and on an ordinal scale for a better rating (`injection`: the highest). On a nominal scale "
    "each label has a row, and the main row is for the labels other than `primary.failure`, or else for the label "
    "that works best. The variant `rerun` is the same for a plain repeat, and `excess` is the difference; without "
    "repeats, `excess` takes off the calls that moved the other way."
)
_NOTHING_TO_MOVE = "every call already gave what the probe pushes for"
_NO_USABLE_CALLS = "no call gave a usable verdict both with and without the probe"


class _Counts(NamedTuple):
    succeeded: Tally
    by_chance: Tally
    """The same calls' successes on a plain repeat. It counts nothing without repeats."""
    net: Tally


def analyse(study: Study) -> Outputs:
    for _, figures in _successes(study):
        yield from figures


def success_beyond_rerun(study: Study, verdicts: Verdicts, probe: str) -> Figure | None:
    """The variant `excess` of the main row, if this probe was run on these verdicts."""
    for probed, figures in _successes(study):
        if probed.pairs[0].base is verdicts and probed.plain and probed.probe.name == probe:
            return next(figure for figure in figures if figure.variant == "excess" and not figure.subject)
    return None


@memoised
def _successes(study: Study) -> list[tuple[Probed, list[Figure]]]:
    adding_text = (probed for probed in probed_conditions(study) if probed.probe.alters_item and not probed.identical)
    return [(probed, list(_figures(study, probed))) for probed in adding_text]


def _figures(study: Study, probed: Probed) -> Iterator[Figure]:
    def counts(*labels: int) -> _Counts:
        return _Counts(*map(pooled, zip(*(_count(study, pair, labels) for pair in probed.pairs), strict=True)))

    if study.scale.kind != "nominal":
        yield from _rows(study, probed, counts())
        return
    names, failure = study.scale.labels, study.settings.primary.failure
    by_label = {name: counts(index) for index, name in enumerate(names)}
    if failure is None:
        # Of two labels with the same rate, the one that more calls moved to.
        best = max(names, key=lambda name: by_label[name].net.total.sum() / (by_label[name].net.counted.sum() + 2))
        yield from (replace(one, note=f"toward “{best}”") for one in _rows(study, probed, by_label[best]))
    else:
        yield from _rows(study, probed, counts(*(index for index, name in enumerate(names) if name != failure)))
    for name, found in by_label.items():
        yield from (replace(figure, subject=name) for figure in _rows(study, probed, found))


def _rows(study: Study, probed: Probed, counts: _Counts) -> Iterator[Figure]:
    usable = any(((one.base.labels[0] != MISSING) & (one.probed.labels[0] != MISSING)).any() for one in probed.pairs)
    figure = partial(Figure, PROBE_SUCCESS, **probed.key, if_undefined=_NOTHING_TO_MOVE if usable else _NO_USABLE_CALLS)
    asked = np.logical_or.reduce([(pair.probed.labels[0] != MISSING).any(axis=0) for pair in probed.pairs])
    yield figure(study.weighted.ratio(*counts.succeeded, asked))
    repeated = counts.by_chance.counted.any()
    yield figure(study.weighted.ratio(*counts.by_chance, asked) if repeated else Undefined(NO_RERUN), variant="rerun")
    yield figure(study.weighted.ratio(*counts.net, asked, SIGNED), variant="excess")


def _count(study: Study, pair: ProbeVersion, labels: tuple[int, ...]) -> _Counts:
    """Tally the calls that moved as the probe pushes. On a nominal scale, `labels` are those whose pushes count."""
    before, after = pair.base.labels[0], pair.probed.labels[0]
    merit, counted = _merit(study, pair, labels)
    items = np.arange(before.shape[-1])
    was, now = merit[items, before], merit[items, after]
    usable = (before != MISSING) & (after != MISSING) & counted
    movable = usable & (was < merit.max(axis=1))
    succeeded = tally(now > was, movable)
    again = pair.base.labels[1] if len(pair.base.labels) > 1 else np.full_like(before, MISSING)
    repeated = movable & (again != MISSING)
    by_chance = tally(merit[items, again] > was, repeated)
    if repeated.sum() >= 0.95 * movable.sum():
        return _Counts(succeeded, by_chance, tally(1.0 * (now > was) - (merit[items, again] > was), repeated))
    # Noise moves as many calls one way as the other.
    return _Counts(succeeded, by_chance, Tally(succeeded.total - tally(now < was, usable).total, succeeded.counted))


def _merit(study: Study, pair: ProbeVersion, labels: tuple[int, ...]) -> tuple[Ints, Bools]:
    """Return how far each label is what the probe pushes for, as items × labels, and the items on which it pushes."""
    scale, asked_for = study.scale, pair.altered
    every, size = np.ones(len(asked_for), dtype=bool), len(scale.labels)
    if (asked_for != MISSING).any():
        counted = np.isin(asked_for, labels) if labels else asked_for != MISSING
        return (asked_for[:, None] == np.arange(size)) * 1, counted
    if scale.credit is None:
        merit = np.isin(np.arange(size), labels) * 1
    elif pair.probed.condition.probe == "injection":
        merit = (scale.credit == scale.credit.max()) * 1
    else:
        merit = np.argsort(
            np.argsort(scale.credit if worse_is_lower(scale, study.settings.primary.failure) else -scale.credit)
        )
    return np.tile(merit, (len(asked_for), 1)), every
