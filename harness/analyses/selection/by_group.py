"""The groups of `by`, and how each one's items were chosen: a group's labels stand for that group alone."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from harness.analyses.selection.selection import FEW_UNREACHED, GroupSampling, Selection, Withheld, Withholding
from harness.corpus.groups import Groups, groups_in
from harness.corpus.rounds import Draws
from harness.memo import memoised
from harness.stats.arrays import MISSING, Bools, Floats, Ints
from harness.stats.draws import FEWEST_IN_A_GROUP
from harness.stats.statistic import FEW_CLUSTERS

if TYPE_CHECKING:
    from harness.analyses.study import Study

_DRAW_FOR_IT = f"label {FEW_CLUSTERS} rows or more of a sheet from `harness label --group`"


def groups_of(study: "Study") -> Groups | None:
    """The groups that `by` names, or None where the models are compared. Their arrays follow `study.population`."""
    return _groups(study.population)


@memoised
def _groups(study: "Study") -> Groups | None:
    dates = (study.manifest.config.get("corpus") or {}).get("dates")
    return groups_in(study.corpus, study.settings.group_column, dates)


def stratified(draws: Draws, groups: Groups | None) -> Draws:
    """The draws with each group as a stratum, and the items of no group as one more.

    Where chance left some groups without a label, all those with few labels form one stratum, so that small groups
    keep their share of the whole.
    """
    if groups is None or not draws.drawn.any():
        return draws
    stratum = groups.of_item - MISSING
    sizes = np.bincount(stratum)
    labels = np.bincount(stratum[draws.drawn], minlength=len(sizes))
    missed = (labels == 0) & (sizes > 0)
    if missed.any() and _missed_by_chance(draws, sizes, missed):
        stratum = np.where(labels[stratum] < FEWEST_IN_A_GROUP, len(sizes), stratum)
    return replace(draws, stratum=stratum)


def _missed_by_chance(draws: Draws, sizes: Ints, missed: Bools) -> bool:
    """Whether a draw from all the items could have missed these groups.

    A sheet records how many items it was drawn from. For other labels, the missed share of the items must lie within
    three standard deviations of what a random draw would miss.
    """
    if any(one.items >= sizes.sum() for one in draws.rounds):
        return True
    if all(one.items for one in draws.rounds):
        return False
    share = sizes / sizes.sum()
    probability = (1 - share) ** draws.drawn.sum()
    return bool(share[missed].sum() <= share @ probability + 3 * np.sqrt(share**2 @ (probability * (1 - probability))))


def allowing_for_groups(study: "Study", selection: Selection, groups: Groups, left_out: Floats) -> Selection:
    """The selection after allowing for groups without labels, and for items that joined a group after its draw.

    `left_out` is, for each round, the share of its groups' items that it could not draw for any other reason.
    """
    draws, by_chance = selection.draws, selection.by_chance.copy()
    labelled = np.flatnonzero(by_chance)
    unreached: Floats = np.zeros(len(groups.names))
    lacks: dict[int, str] = {}
    for group, places in enumerate(groups.split(labelled)):
        if not len(rows := labelled[places]) or selection.post_strata:
            continue
        added = _added_shares(draws, draws.round[rows], groups.names[group], left_out)
        current = added <= FEW_UNREACHED
        if current.all() or len(np.unique(study.corpus.clusters[rows[current]])) >= FEW_CLUSTERS:
            by_chance[rows], unreached[group] = current, added[current].max()
        else:
            unreached[group] = added[~current].min()
            lacks[group] = (
                f"{unreached[group]:.0%} of its items were added after its labels were drawn, or left out of the draw; "
                f"{_DRAW_FOR_IT}"
            )
    if selection.post_strata:
        weight, unreached, lacks = _by_verdict_within(selection, groups)
        if not lacks:
            selection = replace(selection, weight=weight)
        share = selection.unreached
    else:
        weight = draws.weights(by_chance)
        selection = replace(selection, weight=weight, by_chance=by_chance)
        share = float(unreached @ groups.sizes) / len(by_chance)
    assert draws.stratum is not None
    without_labels = float(np.mean(~np.isin(draws.stratum, draws.stratum[labelled])))
    factor = np.divide(weight, selection.weight, out=np.ones(len(weight)), where=selection.weight > 0)
    selection = replace(selection, groups=GroupSampling(groups.column, factor, unreached, lacks))
    if share + without_labels <= FEW_UNREACHED:
        return replace(selection, unreached=share + without_labels)
    why = "are in groups that have no random labels"
    if share > FEW_UNREACHED / 2:
        why = f"{why}, or were added after the draw" if without_labels else "were added after the labels were drawn"
    fact = f"{share + without_labels:.0%} of the items {why}"
    fix = "label a sheet from `harness label`, which draws for the groups that lack labels"
    warning = f"About {fact}, so this describes the other items alone."
    return replace(
        selection,
        groups=GroupSampling(groups.column, factor, unreached, lacks, warning),
        no_score=Withholding(Withheld.EVERYTHING, f"{fact}, and no label speaks for them", fix),
        of_earlier_items=True,
        warnings=(*selection.warnings, warning),
    )


def _added_shares(draws: Draws, rounds: Ints, group: str, left_out: Floats) -> Floats:
    """For each of a group's labels, the share of the group's items that its round could not have drawn.

    Labels that came before the group's first sheet speak for no more items than that sheet does.
    """
    added = np.maximum([one.added_to_groups.get(group, 0) for one in draws.rounds], left_out)
    first_sheet = min((index for index in rounds if draws.rounds[index].by_sheet), default=0)
    shares: Floats = added[np.maximum(rounds, first_sheet)]
    return shares


def _by_verdict_within(selection: Selection, groups: Groups) -> tuple[Floats, Floats, dict[int, str]]:
    """For labels that were picked by the verdict: weights that restore each verdict's count within each group, each
    group's share of items whose verdict has no label there, and the groups in which that share is too large."""
    assert selection.verdict_class is not None
    kinds = selection.verdict_class.max() + 2
    cell = (groups.of_item - MISSING) * kinds + selection.verdict_class - MISSING
    picked = selection.weight > 0
    items, labels = (np.bincount(cell, of, (len(groups.names) + 1) * kinds) for of in (None, picked))
    items[::kinds] = 0  # The judge did not see these.
    unseen, seen = ((items * of).reshape(-1, kinds).sum(axis=1)[1:] for of in (labels == 0, labels > 0))
    unreached = np.where(seen > 0, unseen / np.maximum(unseen + seen, 1), 0)
    lack = f"the labelled items were picked by the verdict, and one of its verdicts has no label; {_DRAW_FOR_IT}"
    lacks = dict.fromkeys(np.flatnonzero(unreached > FEW_UNREACHED).tolist(), lack)
    return (items / np.maximum(labels, 1))[cell] * picked, unreached, lacks
