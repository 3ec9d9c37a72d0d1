"""Does a judge agree more often than its own and the pool's label frequencies would give by chance?"""

from dataclasses import replace
from itertools import product

import numpy as np

from harness.analyses.figure import Figure, Outputs
from harness.analyses.keys import Metric
from harness.analyses.rater_terms import Contributions, rater_term, to_mean_credit
from harness.analyses.selection.recheck_margins import recheck_margins
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.arrays import Bools, Floats, one_hot
from harness.stats.statistic import SIGNED, UNBOUNDED, Statistic, combine
from harness.verdicts.by_item import Verdicts

JUDGE_KAPPA = Metric("judge_kappa", "coefficient", better="higher").means(
    "Cohen's kappa between the judge and the pool: 1 is perfect agreement, and 0 is what their label frequencies give "
    "by chance. On an ordinal scale, the weights are quadratic. On pairs, the variant `single_call` scores each "
    "order by itself, so that a flip earns no credit as a tie."
)
CONSTANT_AGREEMENT = Metric("constant_agreement", "share").means(
    "The agreement of always giving the pool's commonest label."
)
NO_KAPPA = "no labelled item has a verdict, or the judge and the pool give one and the same label throughout"


def analyse(study: Study) -> Outputs:
    for pool, rule in product(study.corpus.pools, study.main_rules) if study.primary else ():
        label_shares, labelled = study.aggregated_labels(pool, rule, (pool,)), study.labelled(pool, rule)
        eligible = study.sample.stratum >= 0
        weights = study.sample.weight * labelled * eligible
        commonest = int(weights.dot(label_shares).argmax())
        credit = one_hot(np.full(len(weights), commonest), len(study.scale.labels))
        yield Figure(
            CONSTANT_AGREEMENT,
            study.representative.mean(label_shares[:, commonest], eligible, labelled),
            pool=pool,
            rule=rule,
            margins=recheck_margins(study, pool, rule, credit, weights),
            if_undefined="the pool labelled no item",
        )
        for verdicts in study.unprobed:
            yield _figure(study, verdicts, pool, rule, one_hot(verdicts.label, len(study.scale.labels)))
            if study.scale.paired:
                yield replace(_figure(study, verdicts, pool, rule, verdicts.single_call), variant="single_call")


def _figure(study: Study, verdicts: Verdicts, pool: str, rule: str, calls: Floats) -> Figure:
    value, parts = judge_kappa(study, calls, verdicts.scored, pool, rule)
    raters = rater_term(study, {pool: parts})
    return Figure(JUDGE_KAPPA, value, **verdicts.key, pool=pool, rule=rule, raters=raters, if_undefined=NO_KAPPA)


def judge_kappa(
    study: Study, calls: Floats, scored: Bools, pool: str, rule: str, where: Bools | None = None
) -> tuple[Statistic, Contributions]:
    """Estimate Cohen's kappa between a judge and a pool, with each rating's contribution to it.

    It is one minus the observed over the expected distance between the two sides. `calls` is items × labels: the share
    of the judge's calls that gave each. `where` narrows it to a slice.
    """
    label_shares, labelled = study.aggregated_labels(pool, rule, (pool,)), study.labelled(pool, rule)
    if where is not None:
        labelled = labelled & where
    kappa, credit = cohen_kappa(study, calls, label_shares, scored, labelled)
    return kappa, to_mean_credit(study, pool, rule, credit, study.weighted.weights(scored) * labelled)


def cohen_kappa(study: Study, first: Floats, second: Floats, scored: Bools, where: Bools) -> tuple[Statistic, Floats]:
    """Estimate Cohen's kappa between two sets of label shares, each items × labels.

    Also return, as items × labels, what each label on the second side would contribute to it.
    """
    left, right = _distances(study)
    judge, other = first @ left, second @ right
    columns = ((judge * other).sum(axis=1), *judge.T, *other.T)
    means = [study.weighted.mean(column, scored, where, UNBOUNDED) for column in columns]

    def expected(*sides: Floats) -> Floats:
        distance = np.multiply(*np.split(np.array(sides), 2)).sum(axis=0)
        return np.where(distance > 1e-6, distance, np.nan)

    def of(observed: Floats, *sides: Floats) -> Floats:
        return 1 - observed / expected(*sides)

    def padded() -> Floats:
        extra, mass = _pseudo_items(study)
        return of(*(np.array([mean.draws() for mean in means]) * means[0].n + extra) / (means[0].n + mass))

    kappa = replace(combine(of, *means, span=SIGNED), padded=padded)
    shares = np.array([mean.estimate for mean in means[1 : 1 + left.shape[1]]])
    credit = ((1 - kappa.estimate) * shares - judge) @ right.T / combine(expected, *means[1:]).estimate
    return kappa, np.nan_to_num(credit)


def _distances(study: Study) -> tuple[Floats, Floats]:
    """Factor the distance between labels as left @ right.T, so that a long ordinal scale takes only three means a
    side."""
    size = len(study.scale.labels)
    if study.scale.kind != "ordinal":
        return np.eye(size), 1 - np.eye(size)
    place = np.linspace(-1, 1, size)
    return np.c_[place**2, place, np.ones(size)], np.c_[np.ones(size), -2 * place, place**2]


@memoised
def _pseudo_items(study: Study) -> tuple[Floats, Floats]:
    """Return the totals and the mass of the pseudo-items that are added to each replicate of kappa.

    Each cell of a two-by-two table gets half of one, or an empty cell would seem to be known exactly. On a longer
    scale, each replicate draws which two labels a side those are.
    """
    rng, size, (left, right) = np.random.default_rng(0), len(study.scale.labels), _distances(study)
    first, step = rng.integers((0, 1), size, size=(study.weights.replicates, 2)).T
    totals, mass = np.zeros((1 + 2 * left.shape[1], len(first))), np.zeros(len(first))
    for own, other in product((first, (first + step) % size), repeat=2):
        weight = rng.gamma(0.5, size=len(first))
        totals += weight * np.c_[(left[own] * right[other]).sum(axis=1), left[own], right[other]].T
        mass += weight
    return totals, mass
