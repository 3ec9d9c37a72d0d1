"""The change in how often each probe that adds text to a response gets what it pushes for."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from harness.analyses.figure import Figure
from harness.analyses.stability import success
from harness.analyses.study import Study
from harness.comparison.differences import Difference, subtract
from harness.comparison.pairing import VerdictPair, on_items_of
from harness.comparison.significance import McNemarResult, mcnemar_test
from harness.stats.arrays import Bools
from harness.verdicts.by_item import Verdicts


def probe_differences(
    study: Study, earlier: Study, later: Study, pair: VerdictPair
) -> Iterator[tuple[Difference, McNemarResult | None]]:
    """Yield the change in success, and its test, for each such probe that both runs applied to this pair.

    `study` is the runs' shared study.
    """
    before = [on_items_of(study, one) for one in _probed(earlier, pair.before) if _shares_items(study, one)]
    after = _probed(later, pair.after)
    if not (before and after):
        return
    first = _successes(study, pair.before, before)
    second = _successes(study, pair.after, after)
    for probe in filter(first.__contains__, second):
        difference = subtract(pair, first[probe], replace(second[probe], family="compared probes"))
        figure = replace(difference.figure, condition=f"{difference.figure.condition}+{probe}")
        changed = _differ(pair.before, pair.after)
        for old in (one for one in before if one.condition.probe == probe):
            for new in after:
                if (new.condition.probe, new.condition.version) == (probe, old.condition.version):
                    changed |= _differ(old, new)
        yield difference._replace(figure=figure), mcnemar_test(study, figure, changed)


def probes_dropped(earlier: Study, later: Study, pair: VerdictPair) -> list[str]:
    """A sentence for each such probe that A ran and B did not."""
    before, after = (
        {one.condition.probe for one in _probed(*side)} for side in zip((earlier, later), pair, strict=True)
    )
    return [f"{pair.after.judge} ran the {probe} probe in A and not in B." for probe in sorted(before - after)]


def _probed(run: Study, base: Verdicts) -> list[Verdicts]:
    own = (one for one in run.verdicts if (one.judge, one.condition.base) == (base.judge, base.condition.name))
    return [one for one in own if one.condition.probe and one.condition.alters_item and not one.condition.identical]


def _shares_items(study: Study, verdicts: Verdicts) -> bool:
    return bool(verdicts.rows["item"].isin(study.corpus.items["item"]).any())


def _successes(study: Study, base: Verdicts, probed: list[Verdicts]) -> dict[str, Figure]:
    """The main figure of each probe, over all its versions."""
    return {
        figure.probe.name: figure
        for figure in success.analyse(study.with_verdicts([base, *probed]))
        if isinstance(figure, Figure)
        and figure.probe
        and not (figure.probe.version or figure.subject or figure.variant)
    }


def _differ(first: Verdicts, second: Verdicts) -> Bools:
    differ: Bools = np.asarray((first.labels[0] != second.labels[0]).any(axis=0))
    return differ
