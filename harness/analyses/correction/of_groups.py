"""The estimates of each group of `by`. A judge may err differently on each, so each rests on its own labels alone."""

from dataclasses import replace
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from harness.analyses.correction.estimates import JUDGE_ALONE, LABELS_ALONE, UNSEEN, Correction, Estimates, ItemSubset
from harness.analyses.correction.labelled import SkippedItems
from harness.analyses.correction.sides import Side
from harness.analyses.figure import Undefined
from harness.analyses.selection.by_group import groups_of
from harness.analyses.selection.judged import FEWEST_UNRATED
from harness.analyses.selection.selection import DRAW_A_SHEET, FEW_UNREACHED
from harness.analyses.study import Study
from harness.corpus.groups import Groups
from harness.memo import memoised
from harness.stats.arrays import Ints
from harness.stats.correction import WeightedItems
from harness.stats.randomness import randomness_p
from harness.verdicts.by_item import Verdicts

MOST_COMPARED = 30
"""The most models or groups between which all differences are given."""
_MOST_PERIODS_COMPARED = 6
_PICKED_LEVEL = 0.0002
"""The significance level at which one group's labels count as picked. Among 52 random ones, 1% of runs have one."""
_PICKED = Undefined(
    "its labelled items look picked: the verdicts on them differ from those on the rest; set `sample.labelled: random` "
    f"if they were drawn at random, or {DRAW_A_SHEET}"
)
_NOT_JUDGED = Undefined("the judge has no verdict on its items")


class GroupScore(NamedTuple):
    """One group's items and estimates. `part` is None where the judge saw none of the items."""

    name: str
    part: ItemSubset | None
    estimates: Estimates


def compared_groups(groups: Groups) -> list[tuple[int, int]]:
    """The pairs of groups whose differences are given: all of them or, among many periods, each with the one before."""
    numbers = range(len(groups.names))
    if groups.periods and len(numbers) > _MOST_PERIODS_COMPARED:
        return list(pairwise(numbers))
    return list(combinations(numbers, 2)) if len(numbers) <= MOST_COMPARED else []


def group_scores(
    study: Study, verdicts: Verdicts, pool: str, label: int | None, side: Side | None = None
) -> list[GroupScore]:
    """The score of each group of `groups_of`, in order. `verdicts` is a key of `judges_of_all_items`.

    It is the share of a `label` of a nominal scale or, with None, the mean credit. On pairs, that is the win rate of
    response A, or of `side`.
    """
    return _group_scores(study.population, verdicts, pool, label, side)


@memoised
def _group_scores(
    study: Study, verdicts: Verdicts, pool: str, label: int | None, side: Side | None
) -> list[GroupScore]:
    groups, correction = groups_of(study), Correction(study, verdicts, pool, label)
    assert groups
    whole, scores = correction.all_items(), []
    for name, (rows, found) in zip(groups.names, _samples(study, verdicts, pool), strict=True):
        if found is None:
            scores.append(GroupScore(name, None, dict.fromkeys(("", JUDGE_ALONE, LABELS_ALONE), _NOT_JUDGED)))
            continue
        part = whole.take(rows)._replace(items=found.items, skips=found.skips)
        part = correction.predicted(correction.seen_from(part, side.model, side.is_reference) if side else part)
        scores.append(GroupScore(name, part, correction.estimates(part, of_a_group=True) | found.lacks))
    return scores


def score_since(correction: Correction, first: int, model: int | None = None) -> tuple[ItemSubset | None, Estimates]:
    """The items and the estimates of the periods from `first` on, together. Each period's labels stand for its items.

    On pairs, it is the win rate of response A, or of `model` in its own pairs.
    """
    groups = groups_of(correction.study)
    assert groups
    samples, sizes = _samples(correction.study, correction.verdicts, correction.pool)[first:], groups.sizes[first:]
    judged = [(rows, sample) for rows, sample in samples if sample]
    if not judged:
        return None, dict.fromkeys(("", JUDGE_ALONE, LABELS_ALONE), _NOT_JUDGED)
    size, lacks = len(correction.judged.rows), Estimates()
    stands_for, weight, skipped = np.zeros((3, size))
    drawn, unlisted, unreached, lacking = np.zeros(size, dtype=bool), 0.0, 0.0, 0
    for (rows, sample), items in zip(samples, sizes.tolist(), strict=True):
        if sample:
            stands_for[rows] = sample.items.stands_for
        if sample is None or sample.lacks or not sample.items.weight.any():
            lacking += items
            lacks |= _lacks_of(sample)
            continue
        scale = items / (sample.items.weight.sum() + sample.skips.weight.sum() + sample.skips.unlisted)
        weight[rows], skipped[rows], drawn[rows] = (
            scale * sample.items.weight,
            scale * sample.skips.weight,
            sample.items.drawn,
        )
        unlisted, unreached = unlisted + scale * sample.skips.unlisted, unreached + sample.skips.unreached
    mean = weight[weight > 0].mean() if weight.any() else 1
    whole = correction.all_items()
    whole = whole._replace(
        items=replace(whole.items, stands_for=stands_for, weight=weight / mean, drawn=drawn),
        skips=SkippedItems(skipped / mean, unlisted / mean, unreached + lacking),
    )
    places = np.sort(np.concatenate([rows for rows, _ in judged]))
    if model is not None:
        sides = correction.study.corpus.models[1][correction.judged.rows[places]]
        if not len(places := places[(sides == model).sum(axis=1) == 1]):
            return None, dict.fromkeys(("", JUDGE_ALONE, LABELS_ALONE), _NOT_JUDGED)
    part = whole.take(places)
    part = correction.predicted(part if model is None else correction.seen_from(part, model))
    return part, correction.estimates(part, of_a_group=True) | (lacks if lacking > FEW_UNREACHED * sizes.sum() else {})


def _lacks_of(sample: "_GroupSample | None") -> Estimates:
    """The estimates that a period without a usable sample takes from any span of periods that it is in."""
    if sample is None:
        return dict.fromkeys(("", JUDGE_ALONE, LABELS_ALONE), Undefined("the judge has no verdict in some periods"))
    return sample.lacks or dict.fromkeys(("", LABELS_ALONE), Undefined("not every period has random labels"))


class _GroupSample(NamedTuple):
    """One group's judged items with weights of their own, and the estimates that its sample cannot give."""

    items: WeightedItems
    skips: SkippedItems
    lacks: Estimates


@memoised
def _samples(study: Study, verdicts: Verdicts, pool: str) -> list[tuple[Ints, _GroupSample | None]]:
    """Each group's places among the judged items, and its sample."""
    groups, correction = groups_of(study), Correction(study, verdicts, pool, None)
    assert groups
    rated = groups.split(np.flatnonzero(study.corpus.rated))
    return [
        (rows, _sample(correction, groups, group, rows, len(rated[group])) if len(rows) else None)
        for group, rows in enumerate(groups.split(correction.judged.rows))
    ]


def _sample(correction: Correction, groups: Groups, group: int, rows: Ints, rated: int) -> _GroupSample:
    study, judged = correction.study, correction.judged
    selection, positions = study.selections[correction.pool], judged.rows[rows]
    sampling, draws = selection.groups, selection.draws
    is_rated = study.corpus.rated[positions].astype(int)
    sizes, seen = np.array([groups.sizes[group] - rated, rated]), np.bincount(is_rated, minlength=2)
    stands_for = (sizes / np.maximum(seen, 1))[is_rated]
    drawn = selection.weight_in_group[positions]
    weight = drawn * ~draws.skipped[positions]
    if weight.any():
        drawn, weight = (one / weight[weight > 0].mean() for one in (drawn, weight))
    if not sizes[0]:
        stands_for = stands_for * np.where(weight > 0, weight, 1)
    by_chance = selection.by_chance[positions] & (weight > 0)
    items = replace(correction.labelled.items[rows], stands_for=stands_for, weight=weight, drawn=by_chance).compact()
    rounds = draws.round[positions]
    unlisted = sum(draws.unlisted[one] * drawn[rounds == one].mean() for one in np.unique(rounds[by_chance]))
    unreached = sampling.unreached[group] * groups.sizes[group] if sampling else 0
    skips = SkippedItems(drawn * draws.skipped[positions], float(unlisted), float(unreached))
    lacks: Estimates = {}
    if sampling and group in sampling.lacks:
        lacks = dict.fromkeys(("", LABELS_ALONE), Undefined(sampling.lacks[group]))
    elif _is_picked(correction, items, rows):
        lacks = dict.fromkeys(("", LABELS_ALONE), _PICKED)
    if seen[0] < min(sizes[0], FEWEST_UNRATED):
        lacks |= dict.fromkeys(("", JUDGE_ALONE), UNSEEN)
    return _GroupSample(items, skips, lacks)


def _is_picked(correction: Correction, items: WeightedItems, rows: Ints) -> bool:
    """Whether the verdicts show that this group's labels are no random sample. A test of all groups can miss that."""
    study, judged = correction.study, correction.judged
    from_sheets = study.selections[correction.pool].draws.by_sheet[judged.rows[rows[items.drawn]]].all()
    if from_sheets or study.settings.sample.labelled or items.weight.all() or judged.left_out[rows].any():
        return False
    return randomness_p(items, judged.scores[rows]) < _PICKED_LEVEL
