"""Which labels does a judge miss, and are its probabilities spread over them as a pool's ratings are?"""

from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from harness.analyses.figure import Figure, Outputs, Table
from harness.analyses.keys import Metric, TableKind
from harness.analyses.study import Study, worst_case
from harness.analyses.verdicts import Verdicts
from harness.stats.arrays import Floats, one_hot

RECALL = Metric("recall", "share", better="higher").means(
    "Of the items to which the pool gave this label, the share to which the judge gave it too."
)
PRECISION = Metric("precision", "share", better="higher").means(
    "Of the items to which the judge gave this label, the share to which the pool gave it too."
)
CONFUSION = TableKind("confusion", "Each pool's label against each verdict.")
_COLUMNS = ["judge", "condition", "pool", "rule", "pool_label", "verdict", "items", "share"]
JS_DISTANCE = Metric("js_distance", "share", better="lower").means(
    "The mean Jensen–Shannon distance between the judge's probabilities and the pool's label shares: 0 where they are "
    "the same, 1 where they do not overlap."
)


def analyse(study: Study) -> Outputs:
    cells = []
    for verdicts in study.unprobed:
        for pool in study.corpus.pools:
            for rule in study.main_rules if study.scale.paired else study.rules:
                yield from _figures(study, verdicts, pool, rule)
                cells += _confusion(study, verdicts, pool, rule)
    if cells:
        yield Table(CONFUSION, pd.DataFrame(cells, columns=_COLUMNS))
    yield from _distances(study)


def _figures(study: Study, verdicts: Verdicts, pool: str, rule: str) -> Outputs:
    for index, label in enumerate(study.scale.labels):
        said, picked = study.said(pool, rule)[:, index], (verdicts.label == index) & study.labelled(pool, rule)
        figure = partial(Figure, **verdicts.key, pool=pool, rule=rule, subject=label)
        recall, precision = (study.weighted.ratio(said * picked, given, verdicts.scored) for given in (said, picked))
        worst = worst_case(study, verdicts, np.outer(said, np.arange(len(study.scale.labels)) == index), said)
        yield figure(RECALL, recall, worst=worst, if_undefined="the pool gave this label to no item with a verdict")
        yield figure(PRECISION, precision, if_undefined="the judge gave this label to no labelled item")


def _confusion(study: Study, verdicts: Verdicts, pool: str, rule: str) -> list[tuple[object, ...]]:
    """`items` counts the sample as drawn, in fractions under `per_rater`; `share` is weighted to the corpus."""
    labels, said = study.scale.labels, study.said(pool, rule)
    picked = one_hot(verdicts.label, len(labels))
    items, weighted = said.T @ picked, (said.T * study.weighted.weights(verdicts.scored)) @ picked
    if not items.any():
        return []
    key, shares = (verdicts.judge, verdicts.condition.name, pool, rule), weighted / weighted.sum()
    return [(*key, labels[i], labels[j], items[i, j], shares[i, j]) for i, j in np.ndindex(items.shape)]


def _distances(study: Study) -> Outputs:
    for verdicts in study.unprobed:
        if verdicts.probabilities is None:
            continue
        codes = verdicts.probabilities.mean(axis=0) if study.scale.paired else verdicts.probabilities[0]
        scored = np.isfinite(codes).all(axis=1)
        judge = np.nan_to_num(codes) @ one_hot(study.scale.label_of_code, len(study.scale.labels))
        for pool in study.corpus.pools:
            distance = _distance(judge, study.said(pool, "per_rater"))
            mean = study.weighted.mean(distance, scored, study.labelled(pool, "per_rater"))
            yield Figure(JS_DISTANCE, mean, **verdicts.key, pool=pool)


def _distance(first: Floats, second: Floats) -> Floats:
    """SciPy's `jensenshannon` gives NaN where rounding makes the divergence of equal rows negative."""
    middle = (first + second) / 2
    divergence = (special.rel_entr(first, middle) + special.rel_entr(second, middle)).sum(axis=1) / (2 * np.log(2))
    distance: Floats = np.sqrt(divergence.clip(0, 1))
    return distance
