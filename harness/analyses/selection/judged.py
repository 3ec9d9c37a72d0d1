"""The judges' verdicts on all the items, and the test of whether the labelled ones are a random sample by them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from harness.analyses.selection.by_group import groups_of
from harness.corpus.corpus import Corpus
from harness.memo import memoised
from harness.stats.arrays import MISSING, Bools, Floats, Ints, one_hot
from harness.stats.correction import WeightedItems
from harness.stats.randomness import randomness_p
from harness.verdicts.by_item import Verdicts

if TYPE_CHECKING:
    from harness.analyses.study import Study

FEWEST_UNRATED = 20
"""The unrated items that a judge must have seen for its verdicts to stand for the rest."""


@dataclass(frozen=True)
class JudgedItems:
    """The items that a judge was asked about. Arrays follow `rows`."""

    rows: Ints
    """Their positions in the whole corpus."""
    stands_for: Floats
    """How many items of the corpus each stands for."""
    scores: Floats
    """Items × columns: all that the verdict tells of the item. NaN where it is missing. On pairs, 0 is a tie."""
    shares: Floats
    """Items × labels: the share of the verdict's calls that gave each label. NaN where it is missing."""
    too_few: bool
    """Whether too few of the unrated items are among them to speak for the rest."""
    left_out: Bools
    """The rated items that have no verdict because they stand in the judge's prompt."""


Judges = dict[Verdicts, JudgedItems]


@memoised
def judges_of_all_items(study: "Study") -> Judges:
    """The judged items of the primary verdicts, and of any recorded ones that reach unrated items.

    A live judge's other conditions run on a subsample at most. `study` has all items.
    """
    live = {judge.name for judge in study.manifest.judges if judge.prompts_hash}
    primary, rated = list(study.primary.values()), study.corpus.rated
    reaching = (
        one for one in study.verdicts if one in primary or not (one.judge in live or rated[one.rows["position"]].all())
    )
    judges = {verdicts: judged_items(study.corpus, study.sample.drawn, verdicts) for verdicts in reaching}
    return {verdicts: judged for verdicts, judged in judges.items() if len(judged.rows)}


def real_primary(study: "Study") -> list[Verdicts]:
    """The headline verdicts of each judge that is not a baseline."""
    baselines = study.manifest.baselines
    return [verdicts for judge, verdicts in study.primary.items() if judge not in baselines]


def as_items(study: "Study", judged: JudgedItems, weight: Floats, by_chance: Bools) -> WeightedItems:
    """The judged items, with these weights of all the items scaled to a mean of 1."""
    own = weight[judged.rows]
    own = own / own[own > 0].mean() if own.any() else own
    clusters = study.corpus.clusters[judged.rows]
    return WeightedItems(clusters, len(study.corpus), judged.stands_for, own, by_chance[judged.rows] & (own > 0))


def random_sample_p(study: "Study", weight: Floats, by_chance: Bools, judges: Judges) -> float:
    """The p-value of the weighted items' being a random sample, by Bonferroni's adjustment over the judges.

    Where every item is labelled, there is no rest with which to compare them. Under `by`, labels are compared with
    their own group's items. Periods are tested again as each one is added, so the adjustment covers them too.
    """
    if weight.all():
        return 1
    groups, found = groups_of(study) if study.settings.sample.takes_unrated else None, []
    for judged in judges.values():
        items = as_items(study, judged, weight, by_chance)
        kept: Bools | slice = slice(None)
        if groups:
            items, kept = _within_groups(items, groups.of_item[judged.rows] - MISSING)
        found.append(max(randomness_p(items, scores[kept]) for scores in _possible_scores(judged)))
    looks = len(groups.names) if groups and groups.periods else 1
    return min(found) * len(found) * looks if found else 1


def _within_groups(items: WeightedItems, group: Ints) -> tuple[WeightedItems, Bools]:
    """The items of the groups that have labels, with each group's weights summing to its size; and which they are."""
    sizes, weights = np.bincount(group, items.stands_for), np.bincount(group, items.weight)
    kept = weights[group] > 0
    return replace(items, weight=items.weight * (sizes / np.where(weights > 0, weights, 1))[group])[kept], kept


def labels_contradict_judges(study: "Study", pool: str, items: Bools, judges: Judges, level: float) -> bool:
    """Whether, on these items, the pool's labels agree with some judge less than by chance, and with none more.

    Each is a one-sided binomial test at this significance `level`, on one item of each cluster.
    """
    labels = study.aggregated_labels(pool, "per_rater")
    below = above = False
    for verdicts in judges:
        both = study.corpus.one_per_cluster(items & verdicts.scored & labels.any(axis=1))
        if len(both) and not verdicts.own_scale:
            said = verdicts.single_call[both]
            agreeing, chance = round((labels[both] * said).sum()), labels[both].mean(axis=0) @ said.mean(axis=0)
            below |= bool(special.bdtr(agreeing, len(both), min(chance, 1)) < level)
            above |= bool(special.bdtrc(agreeing - 1, len(both), min(chance, 1)) < level)
    return below and not above


def _possible_scores(judged: JudgedItems) -> Iterator[Floats]:
    """The scores or, if leaked items are left out, several ways of filling theirs in, from low to high.

    Only rated items leak, so their gaps would otherwise look like a sign that the labelled items were picked.
    """
    gaps, known = int(judged.left_out.sum()), judged.scores[~np.isnan(judged.scores).any(axis=1)]
    if not gaps or not len(known):
        yield judged.scores
        return
    rising = known[np.lexsort(known.T[::-1])]
    for power in 2.0 ** np.arange(-6, 6.5, 0.5):
        scores = judged.scores.copy()
        scores[judged.left_out] = rising[(((np.arange(gaps) + 0.5) / gaps) ** power * (len(known) - 1)).astype(int)]
        yield scores


def judged_items(corpus: Corpus, drawn: Bools, verdicts: Verdicts) -> JudgedItems:
    """The items that a judge was asked about, with how many items of the corpus each stands for.

    An item without a reply counts as not asked, unless rated items lack replies about as often as unrated ones. Then
    the judge skips some kind of item, which must not drop out of the corpus.
    """
    asked, rated = verdicts.replies() > 0, corpus.rated
    absent = drawn & (np.bincount(verdicts.rows["position"], minlength=len(corpus)) == 0)
    of_rated, of_unrated = (absent[part].sum() / max(drawn[part].sum(), 1) for part in (rated, ~rated))
    too_few = (asked & ~rated).sum() < min((~rated).sum(), FEWEST_UNRATED)
    if of_rated >= of_unrated / 2:
        asked |= absent
    rows = np.flatnonzero(asked)
    sizes, seen = (np.bincount(part, minlength=2) for part in (rated, rated[rows]))
    stands_for = (sizes / np.maximum(seen, 1))[rated[rows].astype(int)]
    scores, shares = (np.where(verdicts.scored[:, None], values, np.nan) for values in _scores(verdicts))
    if verdicts.scores is not None:
        tie = 0.5 if verdicts.scale.paired and not verdicts.own_scale else 0
        columns = [verdicts.scores - tie]
        if verdicts.scale.credit is None:
            # A label's share is not linear in a raw score, so the verdict stays as a predictor beside it.
            columns.append(scores[:, 0])
        scores = np.column_stack(columns)
    return JudgedItems(rows, stands_for, scores[rows], shares[rows], bool(too_few), verdicts.left_out[rows])


def _scores(verdicts: Verdicts) -> tuple[Floats, Floats]:
    """The finest scores that the verdicts give (probabilities where there are any), and each label's share of calls."""
    scale = verdicts.scale
    orders = 2 if scale.paired else 1
    codes = sum(one_hot(verdicts.codes[0, order], scale.codes) for order in range(orders))
    codes = finest = codes / np.maximum(np.sum(codes, axis=1, keepdims=True), 1)
    if verdicts.probabilities is not None:
        read = verdicts.probabilities[:orders].mean(axis=0)
        finest = np.where(np.isnan(read), codes, read)
    shares = codes @ one_hot(scale.label_of_code, len(scale.labels))
    if scale.credit is None:
        return finest, shares
    return (finest @ (np.linspace(1, -1, scale.codes) if scale.paired else scale.credit))[:, None], shares
