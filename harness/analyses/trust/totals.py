"""Would a judge report the same totals as the pool? It can be right on most items, and still tilt every total."""

from functools import partial
from itertools import product

import numpy as np

from harness.analyses.figure import Figure, Outputs, Undefined
from harness.analyses.keys import Metric
from harness.analyses.rater_terms import rater_term, to_mean_credit
from harness.analyses.study import Study
from harness.analyses.verdicts import Verdicts
from harness.stats.arrays import Floats

OFFSET = Metric("offset", "shift", better="zero").means(
    "On an ordinal scale, the judge's mean rating minus the pool's, on the same items."
)
LABEL_OFFSET = Metric("label_offset", "points", better="zero").means(
    "The share of items to which the judge gives this label minus the share of the pool's ratings that give it."
)


def analyse(study: Study) -> Outputs:
    for verdicts, pool in product(study.unprobed, study.corpus.pools):
        yield from study.once(offsets, verdicts, pool)


def offsets(study: Study, verdicts: Verdicts, pool: str) -> list[Figure]:
    """`offset` on an ordinal scale, and a `label_offset` for each label unless it is graded."""
    scale, labelled = study.scale, study.labelled(pool, "per_rater")
    figure = partial(Figure, **verdicts.key, pool=pool, if_undefined="no rated item has a verdict")
    said, weights = study.said(pool, "per_rater"), study.weighted.weights(verdicts.scored) * labelled

    def of(metric: Metric, earns: Floats, subject: str = "", own: Floats | None = None) -> Figure:
        own, reach = earns[verdicts.label] if own is None else own, float(np.ptp(earns))
        mean = study.weighted.mean(own - said @ earns, verdicts.scored, labelled, (-reach, reach))
        parts = to_mean_credit(study, pool, "per_rater", own[:, None] - earns, weights)
        return figure(metric, mean, subject=subject, raters=rater_term(study, {pool: parts}))

    labels = () if scale.graded else zip(np.eye(len(scale.labels)), scale.labels, strict=True)
    figures = [of(LABEL_OFFSET, earns, label) for earns, label in labels]
    if scale.kind != "ordinal":
        return figures
    assert scale.credit is not None
    if verdicts.own_scale:
        return [*figures, figure(OFFSET, Undefined("the judge has a scale of its own"))]
    # A panel's mean is kept rising with the scale, whichever way its numerals run.
    rising = np.sign(scale.credit[-1] - scale.credit[0])
    mean = None if verdicts.scores is None else np.nan_to_num(verdicts.scores) * rising
    return [*figures, of(OFFSET, scale.credit, own=mean)]
