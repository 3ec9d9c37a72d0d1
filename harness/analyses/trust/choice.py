"""Is one judge closer to the pool than another, in what exact agreement would misjudge?

On an ordinal scale it rewards using the same end, and on skewed labels it rewards always giving the commonest.
"""

from functools import partial
from itertools import combinations, product

import numpy as np

from harness.analyses.agreement import correlation
from harness.analyses.figure import Figure, Outputs
from harness.analyses.keys import Metric, Pair, one_or_pair
from harness.analyses.rater_terms import Contributions, rater_term
from harness.analyses.study import Study
from harness.analyses.trust import chance
from harness.analyses.verdicts import Verdicts
from harness.stats.statistic import Statistic

CORRELATION_CHANGE = Metric("correlation_change", "coefficient", better="higher").means(
    "The second judge's correlation with the pool minus the first's, on the items that both scored."
)
KAPPA_CHANGE = Metric("kappa_change", "coefficient", better="higher").means(
    "The second judge's `judge_kappa` minus the first's, on the items that both scored."
)


def analyse(study: Study) -> Outputs:
    for judges, pool in product(combinations(study.primary.values(), 2), study.corpus.pools):
        items = (judges[0].scored & judges[1].scored).tobytes()
        figure = partial(
            Figure,
            judge=Pair(*(one.judge for one in judges)),
            condition=one_or_pair(*(one.condition.name for one in judges)),
            pool=pool,
            family=pool,
        )
        changes = []
        if study.scale.measure == "correlation":
            changes += [(partial(figure, CORRELATION_CHANGE, if_undefined=correlation.CONSTANT), _correlation)]
        if study.scale.categorical:
            changes += [(partial(figure, KAPPA_CHANGE, rule="per_rater", if_undefined=chance.NO_KAPPA), _kappa)]
        for change, measure in changes:
            # Most judges score the same items, so each side serves many pairs.
            (before, less), (after, more) = (study.once(measure, one, pool, items) for one in judges)
            parts = Contributions(more.values - less.values, more.counted)
            yield change(after - before, raters=rater_term(study, {pool: parts}))


def skill_figure(study: Study, verdicts: Verdicts, pool: str) -> Figure:
    """What is zero for a judge that guesses."""
    if not study.scale.graded:
        return study.once(chance.kappa_figure, verdicts, pool, "per_rater")
    value, parts = study.once(_correlation, verdicts, pool, verdicts.scored.tobytes())
    return Figure(correlation.CORRELATION, value, **verdicts.key, pool=pool, raters=rater_term(study, {pool: parts}))


def _correlation(study: Study, verdicts: Verdicts, pool: str, items: bytes) -> tuple[Statistic, Contributions]:
    where = np.frombuffer(items, bool) & study.corpus.by_pool[pool].rated
    return correlation.with_pool(study, verdicts, pool, where)


def _kappa(study: Study, verdicts: Verdicts, pool: str, items: bytes) -> tuple[Statistic, Contributions]:
    return chance.judge_kappa(study, verdicts.label, np.frombuffer(items, bool), pool, "per_rater")
