"""A set with a chosen number of each label, such as a balanced one: Rogan and Gladen's correction."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from harness.analyses.selection.judged import JudgedItems, Judges
from harness.analyses.selection.selection import (
    DRAW_A_SHEET,
    JUDGE_ALL_ITEMS,
    Selection,
    TrueShares,
    Withheld,
    Withholding,
)
from harness.corpus.sample import Role
from harness.stats.arrays import MISSING, Bools, Floats, Ints
from harness.stats.estimator import Estimator, PostStrata, Replicated
from harness.stats.post_strata import class_shares, rogan_gladen
from harness.stats.weights import ClusterWeights
from harness.verdicts.by_item import Verdicts

if TYPE_CHECKING:
    from harness.analyses.study import Study

FEWEST_OF_A_LABEL, _MOST_LABELS = 5, 10
_LEAST_SHARE = 1e-4
_CONTRADICTION_LEVEL = 0.002


def weighted_to_true_shares(study: "Study", selection: Selection, pool: str, judges: Judges) -> Selection:
    """Weight each label's items to that label's share of all items, as estimated with the most precise judge."""
    if not judges:
        return _recalls_alone(selection, "no verdicts on unrated items show how common each label is", JUDGE_ALL_ITEMS)
    rated = selection.draws.rated
    label = np.where(rated, study.corpus.by_pool[pool].counts.argmax(axis=1), MISSING)
    counts = np.bincount(label[rated], minlength=len(study.scale.labels))
    # A label that neither people nor any judge gave is taken not to occur.
    occurs = (counts > 0) | np.isin(np.arange(len(counts)), np.concatenate([one.label for one in judges]))
    if not 2 <= occurs.sum() <= _MOST_LABELS or counts[occurs].min() < FEWEST_OF_A_LABEL:
        needs = f"{FEWEST_OF_A_LABEL} items of each label, and {_MOST_LABELS} labels at most"
        return _recalls_alone(selection, f"working out how common each is takes {needs}", DRAW_A_SHEET)
    group = np.where(rated, (occurs.cumsum() - 1)[label], MISSING)
    candidates = [TrueShares(one.judge, group, _shares(study, one, judged, group)) for one, judged in judges.items()]
    if why := _contradiction(study, candidates, counts, occurs):
        return selection.without_figures(why)
    best = min(candidates, key=lambda one: float(np.ptp(_ends(one.shares), axis=0).sum()))
    source = f"The share comes from {best.judge}'s verdicts on all items and its error rates on the labelled ones"
    assumed = f"{source}, which were picked by their label. It holds if those are as hard as the other items."
    if (low := np.minimum(_ends(best.shares)[0], best.shares.estimate)).min() <= 0:
        name = study.scale.labels[np.flatnonzero(occurs)[low.argmin()]]
        fix = f"label more items of each kind, or {DRAW_A_SHEET}"
        withheld = _recalls_alone(selection, f"the true share of “{name}” could be as low as 0", fix)
        return replace(withheld, true_shares=best, no_score=Withholding(), score_warnings=(assumed,))
    return replace(
        selection,
        weight=np.where(rated, (best.shares.estimate / counts[occurs])[group] * rated.sum(), 0),
        post_strata=PostStrata(group, (best.shares.draws.clip(_LEAST_SHARE) / best.shares.estimate).T),
        counts_skips=False,
        true_shares=best,
        warnings=(
            "The labelled items were picked by their label, so the figures weigh them to the labels' true shares.",
        ),
        score_warnings=(assumed,),
    )


def _contradiction(study: "Study", candidates: list[TrueShares], counts: Ints, occurs: Bools) -> Withholding | None:
    """Why the items cannot have been picked by their label alone: the judge's error rates on them would leave a label
    fewer items than people have already given it. Then even the recalls are wrong."""
    for one in candidates:
        most = np.quantile(one.shares.draws, 1 - _CONTRADICTION_LEVEL / len(candidates), axis=0) * len(study.corpus)
        if (most < counts[occurs]).any():
            label = np.flatnonzero(occurs)[(most - counts[occurs]).argmin()]
            problem = (
                f"the labelled items do not look picked by their label alone: {one.judge}'s error rates on them would "
                f"leave fewer “{study.scale.labels[label]}” among all items than the {counts[label]:,} already labelled"
            )
            fix = f"set `sample.labelled: by_verdict` if they were picked by the verdict, or {DRAW_A_SHEET}"
            return Withholding(Withheld.EVERYTHING, problem, fix)
    return None


def _recalls_alone(selection: Selection, lack: str, fix: str) -> Selection:
    """The selection with everything but the recalls withheld, since the true shares are unknown."""
    problem = f"the labelled items were picked by their label, and {lack}"
    return selection.without_figures(Withholding(Withheld.ALL_BUT_RECALL, problem, fix))


def _ends(shares: Replicated) -> Floats:
    return np.quantile(shares.draws, (0.025, 0.975), axis=0)


def _shares(study: "Study", verdicts: Verdicts, judged: JudgedItems, group: Ints) -> Replicated:
    """Each label's true share by Rogan and Gladen's correction of one judge's verdicts, with its bootstrap replicates.

    An unusable reply counts as one more kind of verdict, since it may go with the label. The error rates take the
    bootstrap weights of the rated items, so that a share varies together with the recalls.
    """
    bootstrap, generator, clusters = study.settings.bootstrap, study.generator("true shares"), study.corpus.clusters
    kinds, kind = np.unique(verdicts.label[judged.rows], return_inverse=True)
    observed = class_shares(kind, len(kinds), judged.stands_for, clusters[judged.rows], bootstrap.replicates, generator)
    rated, known = study.sample.role == Role.RATED, group[judged.rows] != MISSING
    shape = (int(group.max()) + 1, len(kinds))
    cells = ((rated.cumsum() - 1)[judged.rows[known]], group[judged.rows[known]] * shape[1] + kind[known])
    matrix = sparse.coo_array((np.ones(known.sum()), cells), shape=(rated.sum(), shape[0] * shape[1]))
    weights = ClusterWeights(np.unique(clusters[rated], return_inverse=True)[1], bootstrap.replicates, bootstrap.seed)
    everything = np.ones(rated.sum(), dtype=bool)
    counts = Estimator(weights, everything * 0).through(lambda totals: totals, matrix, everything)
    # With half a pseudo-item in each cell, an error that the labels do not show is still possible.
    padded = counts.draws + generator.gamma(0.5, size=counts.draws.shape)
    return Replicated(
        rogan_gladen(counts.estimate.reshape(shape), observed[0]), rogan_gladen(padded.reshape(-1, *shape), observed[1])
    )
