"""On pairs, whose win rate is the score of a group of `by`."""

import re
from typing import NamedTuple

import numpy as np

from harness.analyses.selection.by_group import groups_of
from harness.analyses.study import Study
from harness.corpus.groups import Groups
from harness.corpus.periods import OF_VERSIONS
from harness.stats.arrays import MISSING

AGAINST = "against "
_OF_A_REFERENCE = re.compile(r"(?<![a-z])(reference|ref|baseline|control|gold)(?![a-z])", re.IGNORECASE)


class Side(NamedTuple):
    """The side whose wins count, told by a model that is in every pair."""

    model: int
    name: str
    is_reference: bool
    """Whether the model is the fixed opponent of each group, so that the other side's wins count."""
    moves: bool
    """Whether it is response A in some pairs, and response B in others."""

    @property
    def words(self) -> str:
        """What follows "the win rate"."""
        return f"{AGAINST}{self.name}" if self.is_reference else f"of {self.name}"


def scored_side(study: Study) -> Side | None:
    """The side that is each group's own, or None where that is taken to be response A.

    A model that is in every pair is the product under test, unless it is named as a reference, or its opponents change
    with the group, as releases do.
    """
    (names, models), groups = study.population.corpus.models, groups_of(study)
    if not (study.scale.paired and names and groups):
        return None
    everywhere = sorted(int(one) for one in models[0] if one >= 0 and ((models == one).sum(axis=1) == 1).all())
    if not everywhere:
        return None
    named = [one for one in everywhere if _OF_A_REFERENCE.search(names[one])]
    model = (named or everywhere)[0]
    moves = len(np.unique(models[:, 0] == model)) > 1
    of_time = groups.periods and not OF_VERSIONS.search(groups.column)
    if not moves and (of_time or (len(everywhere) > 1 and not named)):
        return None
    is_reference = bool(named) or (not of_time and _opponents_change(study, groups, model))
    return Side(model, names[model], is_reference, moves)


def _opponents_change(study: Study, groups: Groups, model: int) -> bool:
    """Whether the model has named opponents, none of which is in every group."""
    opponent = study.population.corpus.models[1].sum(axis=1) - model
    met = [set(np.unique(opponent[rows]).tolist()) for rows in groups.split(np.arange(len(opponent)))]
    return bool(met) and MISSING not in set.union(*met) and not set.intersection(*met)
