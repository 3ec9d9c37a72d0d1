"""A pool's selection as it holds for the periods on which judges are graded, where those are not all the periods."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from harness.analyses.selection.by_group import groups_of
from harness.analyses.selection.selection import FEW_UNREACHED, Selection, Withheld, Withholding
from harness.stats.arrays import Bools

if TYPE_CHECKING:
    from harness.analyses.study import Study

NO_LABELS_SINCE = Withholding(
    Withheld.EVERYTHING,
    "no period from `baseline_from` on has labels",
    "label a sheet from `harness label --out FILE`, which draws from those periods",
)
NO_VERDICTS_SINCE = Withholding(
    Withheld.EVERYTHING,
    "no labelled item from `baseline_from` on has a verdict",
    "add the judge's verdicts on those periods",
)


def in_periods(study: "Study", selection: Selection, graded: Bools) -> Selection:
    """The selection for the `graded` items, whose figures need neither labels nor a re-check of the others."""
    groups, stratum = groups_of(study), selection.draws.stratum
    if second_phase := selection.second_phase:
        outside = max(second_phase.outside - int(second_phase.earlier[~graded].sum()), 0)
        too_early = groups and second_phase.last_period < groups.of_item[graded].min(initial=len(groups.names))
        covered = 0 if too_early else second_phase.covered
        selection = replace(selection, second_phase=second_phase._replace(outside=outside, covered=covered))
    if not (groups and selection.groups and selection.of_earlier_items and stratum is not None):
        return selection
    has_labels = np.isin(stratum, stratum[selection.by_chance])
    if np.where(has_labels, selection.groups.unreached[groups.of_item], 1)[graded].mean() > FEW_UNREACHED:
        return selection
    warnings = tuple(one for one in selection.warnings if one != selection.groups.warning)
    return replace(selection, of_earlier_items=False, gaps_are_ungraded=True, warnings=warnings)
