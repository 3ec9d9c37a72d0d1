"""Labels that were re-checked: a two-phase sample, in which the changes that were found stand for those that were not.

A re-check draws the labels that a judge disagrees with, and some of those that it agrees with. An item whose label
changed then weighs 1 / its inclusion probability times as much as before. That extra weight is taken from similar items
that were not re-checked, among which the same errors lie unseen. So every item keeps an ordinary label and a weight of
zero or more, and all the labels still count for slices, for models and for other judges.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from harness.analyses.selection.by_group import groups_of
from harness.analyses.selection.judged import real_primary
from harness.analyses.selection.selection import (
    FoundErrors,
    SecondPhase,
    Selection,
    UncheckedStratum,
    Withheld,
    Withholding,
)
from harness.corpus.corpus import DISAGREEMENTS, Corpus, Recheck, RecheckedLabel
from harness.stats.arrays import MISSING, Bools, Floats, Ints, Numbers, row_shares
from harness.stats.statistic import Z_95
from harness.store.folder import Snapshot

if TYPE_CHECKING:
    from harness.analyses.study import Study

FEWEST_AGREEMENTS = 10
_MOST_UNANSWERED = 0.2
"""The share of a re-check's agreements that may be skipped or deleted. More withhold the figures."""
_FAR_LESS = 1 / 3
"""A group counts as left out of a re-check if it had less than this part of the usual share re-checked."""
_FEW_AGREEMENTS = Withholding(
    Withheld.EVERYTHING,
    "a re-check changed labels but left out too many of those that the judge agrees with, and correcting only the "
    "disagreements flatters a judge",
    "answer every row of the re-check sheet from the top, or take the sheet out of `corpus.ratings`",
)
_UNKNOWN_MIX = (
    "a re-check changed some of the labels by which the items were picked, and how much that matters depends on how "
    "common each label is"
)


class _Ratings(NamedTuple):
    """One pool's ratings, with an entry for each in every array."""

    item: Ints
    first: Ints
    """The label before any re-check."""
    checked: Bools
    changed: Bools


def rechecked_labels(corpus: Corpus, pool: str) -> list[tuple[Recheck, Ints]]:
    """The pool's re-checks of items that this corpus has, in order, each with its labels' places in `by_pool`."""
    found = []
    for one in corpus.metadata.rechecks:
        if one.pool == pool:
            places = pd.Index(corpus.by_pool[pool].row).get_indexer(pd.Index(corpus.rating_rows(pool, one.labels)))
            labels = tuple(label for label, place in zip(one.labels, places, strict=True) if place != MISSING)
            if labels:
                found.append((replace(one, labels=labels), places[places != MISSING]))
    return found


def before_rechecks(study: "Study") -> "Study":
    """The study with the labels as they were first given, by which its items may have been picked."""
    first = with_first_labels(study.corpus)
    return type(study)(Snapshot(study.manifest, first, study.sample, pd.DataFrame()), study.verdict_rows)


def with_first_labels(corpus: Corpus) -> Corpus:
    labels = corpus.ratings["label"].copy()
    for pool in corpus.pools:
        for one, places in reversed(rechecked_labels(corpus, pool)):
            labels.iloc[corpus.by_pool[pool].row[places]] = [label.first for label in one.labels]
    return replace(corpus, ratings=corpus.ratings.assign(label=labels))


def with_second_phase(study: "Study", first: "Study", pool: str, selection: Selection) -> Selection:
    """The selection after allowing for the pool's re-checks. `first` is the study `before_rechecks`."""
    rechecks, now = rechecked_labels(study.corpus, pool), study.corpus.by_pool[pool]
    if not rechecks or selection.withholding.what is Withheld.EVERYTHING:
        return selection
    answered = [places[[bool(label.settled) for label in one.labels]] for one, places in rechecks]
    first_label, everyone = first.corpus.by_pool[pool].label, np.arange(len(now.item))
    ratings = _Ratings(now.item, first_label, np.isin(everyone, np.concatenate(answered)), first_label != now.label)
    if selection.withholding.what is Withheld.ALL_BUT_RECALL and ratings.changed.any():
        return selection.without_figures(Withholding(Withheld.EVERYTHING, _UNKNOWN_MIX, selection.withholding.fix))
    verdicts = np.column_stack([np.zeros(len(study.corpus), int), *(one.label for one in real_primary(first))])
    agreed = ((verdicts[now.item, 1:] == first_label[:, None]) | (verdicts[now.item, 1:] == MISSING)).all(axis=1)
    share = selection.weight[now.item] / now.per_item[now.item]
    stands_for, strata = np.ones(len(everyone)), list[UncheckedStratum]()
    left, spoken_for = np.ones(len(everyone), dtype=bool), np.zeros(len(everyone), dtype=bool)
    judged, covered = (verdicts[now.item, 1:] != MISSING).any(axis=1), 0
    groups, too_early = groups_of(study), np.zeros(len(everyone), dtype=bool)
    # The latest re-check was drawn from all that the others left, so the others' labels stand for themselves.
    for number, (one, places) in reversed(list(enumerate(rechecks))):
        of_rater = np.ones(len(everyone), dtype=bool)
        if one.rater:
            of_rater = (study.corpus.ratings["rater"].iloc[now.row] == one.rater).to_numpy()
        scope = left & of_rater
        settled_before = np.isin(everyone, [place for earlier in answered[:number] for place in earlier])
        if groups and groups.periods:
            period = groups.of_item[now.item]
            before = period < _first_period(period[places], period[of_rater & judged & ~settled_before], one.candidates)
            scope, too_early = scope & ~before, too_early | before
        own = (scope & ~settled_before)[places]
        if not (_is_complete(one) or ratings.changed[places[own]].any()):
            continue
        if not _is_complete(one):
            return selection.without_figures(_FEW_AGREEMENTS)
        labels = [label for label, kept in zip(one.labels, own, strict=True) if kept]
        stands_for[places[own]] = [1 / label.inclusion_probability for label in labels]
        strata += _strata(
            number, labels, places[own], one.deleted, ratings, share, scope & ~ratings.checked, agreed, len(verdicts)
        )
        covered += min(int((scope & (judged | ratings.checked)).sum()), one.candidates + (scope & settled_before).sum())
        spoken_for, left = spoken_for | scope, left & ~scope
    if not spoken_for.any():
        return selection
    likeness: list[Numbers] = [verdicts, row_shares(first.corpus.by_pool[pool].counts)]
    likeness += [groups.of_item if groups else study.corpus.models[1], selection.draws.round]
    weight = _reweighted(selection.weight, ratings, stands_for, spoken_for & ~ratings.checked, likeness)
    outside = int((judged | ratings.checked).sum() - covered)
    checked, wrong = int((ratings.checked & spoken_for).sum()), ratings.changed
    votes = now.item * len(study.scale.labels) + first_label
    unconfirmed = np.isin(votes, votes[spoken_for & ~ratings.checked])
    most_stood_for = np.zeros(len(weight))
    np.maximum.at(most_stood_for, now.item, stands_for)
    second_phase = SecondPhase(
        first_weight=selection.weight,
        strata=tuple(strata),
        found=FoundErrors(
            now.item[wrong], first_label[wrong], now.label[wrong], share[wrong], stands_for[wrong], unconfirmed[wrong]
        ),
        weight_if_wrong=selection.weight * most_stood_for,
        last_period=int(groups.of_item[now.item[ratings.checked]].max(initial=0)) if groups and groups.periods else 0,
        unchecked=max(int(covered) - checked, 0),
        outside=outside,
        left_out=_left_out(study, ratings, checked / covered) if outside and wrong.any() else frozenset(),
        first_label=first_label,
        covered=int(covered),
        earlier=np.bincount(now.item, judged & too_early & ~spoken_for, len(weight)).astype(float),
    )
    return replace(selection, weight=weight, second_phase=second_phase)


def _first_period(drawn: Ints, available: Ints, candidates: int) -> int:
    """The first period that a re-check was drawn from, given the periods of its rows and of the labels it could take.

    A sheet records only how many labels it was drawn from. So this is the period of its earliest row, or an earlier one
    if there are fewer labels than that from there on.
    """
    return int(min(drawn.min(), np.sort(available)[-candidates:].min(initial=drawn.min())))


def _left_out(study: "Study", ratings: _Ratings, usual_share: float) -> frozenset[str]:
    """The groups and models that had far less than the usual share of their labels re-checked."""
    names, models = study.corpus.models
    members = [(name, (models == number).any(axis=1)) for number, name in enumerate(names)]
    if groups := groups_of(study):
        members += [(name, groups.of_item == number) for number, name in enumerate(groups.names)]
    checked = ((name, ratings.checked[items[ratings.item]]) for name, items in members)
    return frozenset(name for name, own in checked if own.sum() < _FAR_LESS * usual_share * len(own))


def _is_complete(recheck: Recheck) -> bool:
    """Whether enough of a re-check's agreements were answered to stand for the others."""
    agreements = [label for label in recheck.labels if label.stratum != DISAGREEMENTS]
    answered = sum(bool(label.settled) for label in agreements)
    given = len(agreements) + (recheck.deleted if recheck.agreements else 0)
    return answered >= max(min(FEWEST_AGREEMENTS, recheck.agreements / 2), (1 - _MOST_UNANSWERED) * given)


def _reweighted(
    weight: Floats, ratings: _Ratings, stands_for: Floats, unchecked: Bools, likeness: list[Numbers]
) -> Floats:
    """The items' weights after each changed item has taken its extra weight from the most similar unchecked ones.

    Those had the same first label and, as far as their weight suffices, the same row in each array of `likeness`. The
    last array is given up first.
    """
    result, size = weight.copy(), len(weight)
    changes = np.bincount(ratings.item, ratings.changed, size)
    kinds = [np.unique(values, axis=0, return_inverse=True)[1].ravel() for values in likeness]
    for rating in np.flatnonzero(ratings.changed & (stands_for > 1)):
        item = ratings.item[rating]
        extra = weight[item] * (stands_for[rating] - 1) / changes[item]
        result[item] += extra
        same_label = np.unique(ratings.item[unchecked & (ratings.first == ratings.first[rating])])
        similar = [same_label[changes[same_label] == 0]]
        for kind in kinds:
            similar.append(similar[-1][kind[similar[-1]] == kind[item]])
        for items in reversed(similar):
            if (available := result[items].sum()) > 0:
                taken = min(extra, available)
                result[items] *= 1 - taken / available
                extra -= taken
    return result


def _strata(
    sheet: int,
    labels: list[RecheckedLabel],
    places: Ints,
    deleted: int,
    ratings: _Ratings,
    share: Floats,
    unchecked: Bools,
    agreed: Bools,
    size: int,
) -> Iterator[UncheckedStratum]:
    """What each stratum of one re-check may still hide. `share` is each rating's part of its item's weight."""

    def by_item(members: Bools) -> Floats:
        return np.bincount(ratings.item, share * members, size).astype(float)

    stratum = np.array([label.stratum for label in labels], dtype=int)
    stands_for = share[places] / np.array([label.inclusion_probability for label in labels])
    skipped = np.array([not label.settled for label in labels], dtype=bool)
    for number in np.unique(stratum):
        own = stratum == number
        members = ~agreed if number == DISAGREEMENTS else ratings.first == ratings.first[places[own][0]]
        rest, changed = (stands_for - share[places])[own], ratings.changed[places[own]]
        yield UncheckedStratum(
            sheet,
            by_item(unchecked & members),
            unseen=float(rest.sum()) * _unseen_rate(int(changed.sum()), len(changed)),
            skipped=float(stands_for[own & skipped].sum()),
        )
    for label in np.setdiff1d(ratings.first[unchecked & agreed], ratings.first[places[stratum != DISAGREEMENTS]]):
        # The rater stopped before any agreement with this label, so nothing is known of them.
        weight = by_item(unchecked & agreed & (ratings.first == label))
        yield UncheckedStratum(sheet, weight, unseen=float(weight.sum()))
    if deleted:
        yield UncheckedStratum(sheet, by_item(unchecked), skipped=deleted * float(stands_for.max(initial=0)))


def _unseen_rate(changed: int, drawn: int) -> float:
    """How far the rate of errors could lie above the one seen, beyond what the bootstrap allows for.

    The bootstrap's margin is about Wald's, which is zero where no label changed. This is the part of the margin of
    Jeffreys's interval that remains when the two are subtracted as variances are.
    """
    rate = changed / drawn
    margin = max(float(special.betaincinv(changed + 0.5, drawn - changed + 0.5, 0.975)) - rate, 0)
    return math.sqrt(max(margin**2 - Z_95**2 * rate * (1 - rate) / drawn, 0))
