"""The values through which an item enters a run's figures.

Items that are equal in all of them add the same to every total, so the bootstrap of a large run can keep one weight for
them together. See `ClusterWeights.find_patterns`.
"""

from collections.abc import Iterator

import numpy as np

from harness.analyses.review.routing import folds
from harness.analyses.slices.attributes import attributes
from harness.analyses.study import Study
from harness.stats.arrays import Numbers

_FEW_RATERS = 5


def item_traits(study: Study) -> Iterator[Numbers]:
    """Yield arrays with an entry for each item, for `ClusterWeights.find_patterns`.

    A trait that is missing here costs a large run time, and changes no result.
    """
    corpus = study.corpus
    yield from (study.sample.stratum, study.sample.weight)
    if study.scale.credit is not None:
        if corpus.has(*study.scale.models):
            yield from corpus.models[1].T
        if corpus.has(*study.scale.responses):
            first, *second = (corpus.items[name].str.len().to_numpy(int) for name in study.scale.responses)
            yield np.sign(first - (second[0] if second else np.median(first)))
    for ratings in corpus.by_pool.values():
        yield from ratings.counts.T
        for rater in range(len(ratings.raters)) if len(ratings.raters) <= _FEW_RATERS else ():
            yield np.bincount(ratings.item, (ratings.label + 1) * (ratings.rater == rater), len(corpus))
    for verdicts in study.verdicts:
        yield from verdicts.codes.reshape(-1, len(corpus))
        yield from (verdicts.rank, verdicts.lost)
        if verdicts.probabilities is not None:
            yield from verdicts.probabilities.max(axis=-1)
    yield from (folds(study, verdicts.scored) for verdicts in study.primary.values())
    yield from (attribute.codes for attribute in attributes(study) if attribute.of_items)
