"""People rated what the judge flagged, and some of the rest: post-stratification by the verdict."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from harness.analyses.selection.judged import JudgedItems, Judges
from harness.analyses.selection.selection import DRAW_A_SHEET, JUDGE_ALL_ITEMS, Selection, Withheld, Withholding
from harness.stats.arrays import MISSING, Bools, Ints
from harness.stats.estimator import PostStrata
from harness.stats.post_strata import class_shares, explains_picking, selection_cuts, selection_deviance
from harness.verdicts.by_item import Verdicts

if TYPE_CHECKING:
    from harness.analyses.study import Study

FEWEST_LABELS = 10
"""The labels that each verdict needs, or half its proportional share of all the labels if that is fewer."""
_ROUND_FOR_A_LABEL, _ROUND_FOR_A_VERDICT = 5, 10
"""A count of items looks chosen by a person if it is a multiple of this."""
_PICKED = "the labelled items were picked by the verdict"


def post_stratified(study: "Study", selection: Selection, pool: str, picked: Bools, judges: Judges) -> Selection:
    """Weighs the `picked` items of each verdict up to that verdict's count among all items."""
    if not judges:
        real = [judge.name for judge in study.manifest.judges if judge.backend != "baseline"]
        problem = f"{_PICKED}, and no verdicts on unrated items show how common each verdict is"
        why = Withholding(Withheld.ALL_BUT_PRECISION, problem, JUDGE_ALL_ITEMS)
        return selection.without_figures(why, real[0] if len(real) == 1 else "")
    pickers, classes = _picking_judges(picked, judges)
    verdicts, rows = pickers[0], judges[pickers[0]].rows
    if any((one.left_out & picked).any() for one in pickers):
        problem = f"{_PICKED}, and some have no clean verdict to weigh them by, since they stand in the judge's prompt"
        fix = "run the judge once without them in its prompt, under the same name"
        return selection.without_figures(Withholding(Withheld.EVERYTHING, problem, fix))
    stands_for = judges[verdicts].stands_for
    unusable = ~verdicts.scored[rows]
    items, labels = np.bincount(classes, stands_for), np.bincount(classes, picked[rows])
    if balanced := _balanced_by_label(study, pool, picked, np.bincount(classes), labels):
        return selection.without_figures(balanced)
    thin = labels < np.clip(labels.sum() * items / items.sum() / 2, 1, FEWEST_LABELS)
    if (lacking := thin[classes] & ~unusable).any() or not labels.any():
        alone = len(pickers) == 1 and not verdicts.own_scale
        why = _too_few(verdicts, rows[lacking], picked, named=alone)
        return selection.without_figures(why, verdicts.judge if alone else "")
    weight, verdict_class = np.zeros(len(picked)), np.full(len(picked), MISSING)
    weight[rows] = (items / np.maximum(labels, 1))[classes] * picked[rows]
    verdict_class[rows] = classes
    replicates, generator = study.settings.bootstrap.replicates, study.generator("verdict shares")
    shares, draws = class_shares(classes, len(items), stands_for, study.corpus.clusters[rows], replicates, generator)
    judge = verdicts.judge
    warning = f"The labelled items were picked by {judge}'s verdicts, so the figures weigh them up to all items."
    return replace(
        selection,
        weight=weight,
        post_strata=PostStrata(np.where(picked, verdict_class, MISSING), (draws / shares).T),
        verdict_class=verdict_class,
        unreached=float(items[labels == 0].sum() / items.sum()),
        warnings=(warning,),
    )


def _balanced_by_label(study: "Study", pool: str, picked: Bools, items: Ints, labels: Ints) -> Withholding | None:
    """The reason to withhold figures for a set that is stated to be picked by the verdict, but looks balanced by label.

    The sign is that each label has the same round number of items, while no verdict has a number of `labels` that
    someone would choose: all of its `items`, a round number, or as many as every other. Nothing else tells the two
    designs apart, since any mix of labels within a verdict is possible.
    """
    counts = study.corpus.by_pool[pool].counts[picked]
    of_label = np.unique(counts[counts.any(axis=1)].argmax(axis=1), return_counts=True)[1]
    if len(of_label) < 2 or np.ptp(of_label) or of_label[0] % _ROUND_FOR_A_LABEL or of_label[0] < FEWEST_LABELS:
        return None
    items, labels = items[labels > 0], labels[labels > 0]
    if (labels == items).any() or (labels % _ROUND_FOR_A_VERDICT == 0).any() or not np.ptp(labels):
        return None
    problem = f"the labelled items look picked by their label, not the verdict: each label has exactly {of_label[0]:,}"
    fix = "set `sample.labelled: by_label` if they were, or else label a few more items of any verdict"
    return Withholding(Withheld.EVERYTHING, problem, fix)


def _picking_judges(picked: Bools, judges: Judges) -> tuple[list[Verdicts], Ints]:
    """The judges whose verdicts explain which items were picked, the best first, and the post-strata that they form.

    A further judge counts only if it clearly explains more. The strata cross the judges' verdicts, and follow the first
    one's `JudgedItems.rows`.
    """
    classes = {verdicts: _classes(verdicts, judged, picked) for verdicts, judged in judges.items()}

    def explained(verdicts: Verdicts) -> float:
        rows = judges[verdicts].rows
        alike = selection_deviance(np.zeros(len(rows), dtype=int), picked[rows])
        return 1 - selection_deviance(classes[verdicts][rows], picked[rows]) / max(alike, 1e-9)

    first, *others = sorted(judges, key=explained, reverse=True)
    pickers, rows = [first], judges[first].rows
    cells = np.unique(classes[first][rows], return_inverse=True)[1]
    for other in others:
        crossed = np.unique(cells * (classes[other].max() + 1) + classes[other][rows], return_inverse=True)[1]
        if np.isin(rows, judges[other].rows).all() and explains_picking(cells, crossed, picked[rows]):
            pickers, cells = [*pickers, other], crossed
    return pickers, cells


def _classes(verdicts: Verdicts, judged: JudgedItems, picked: Bools) -> Ints:
    """Each item's post-stratum: its verdict from 1, or 0 for none. A score is cut where the rate of picking changes."""
    if not verdicts.own_scale or verdicts.scores is None or verdicts.scale.paired:
        return verdicts.label - MISSING
    known = judged.rows[np.isfinite(verdicts.scores[judged.rows])]
    cuts = selection_cuts(verdicts.scores[known], picked[known])
    return np.where(np.isfinite(verdicts.scores), 1 + np.digitize(verdicts.scores, cuts), 0)


def _too_few(verdicts: Verdicts, lacking: Ints, picked: Bools, named: bool) -> Withholding:
    """The reason to withhold figures where the `lacking` items' verdicts have too few labels."""
    which = "some verdicts"
    if named and len(lacking):
        which = " or ".join(f"“{verdicts.scale.labels[label]}”" for label in np.unique(verdicts.label[lacking]))
    have = f"only {count:,}" if (count := int(picked[lacking].sum())) else "none"
    problem = f"{_PICKED}, and {have} of the items to which {verdicts.judge} gave {which} got a label"
    return Withholding(Withheld.ALL_BUT_PRECISION, problem, f"label some items of every verdict, or {DRAW_A_SHEET}")
