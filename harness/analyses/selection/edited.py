"""Labels that were overwritten after a run had shown the verdicts. If they moved toward a judge, they flatter it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from harness.analyses.selection.judged import real_primary
from harness.analyses.selection.selection import Selection, Withheld, Withholding
from harness.stats.arrays import MISSING, Ints
from harness.verdicts.by_item import Verdicts

if TYPE_CHECKING:
    from harness.analyses.study import Study

_LEVEL = 0.05
_NEGLIGIBLE = 0.02
"""Edits that take less than this share of each label toward the judge, on balance, move no recall by much."""
_FIX = (
    "put the earlier labels back, and draw a re-check with `harness label --recheck --out recheck.html`, which also "
    "looks for the errors that rater and judge share"
)


class Edits(NamedTuple):
    """A pool's overwritten labels, with an entry for each in every array."""

    item: Ints
    first: Ints
    label: Ints


def edits_of(study: "Study", pool: str, selection: Selection) -> Edits:
    """The overwritten labels that no later re-check settles or stands for. `study` is of all the items."""
    corpus, ratings = study.corpus, study.corpus.by_pool[pool]
    rechecks = [one for one in corpus.metadata.rechecks if one.pool == pool and selection.second_phase]
    edits = [
        edit
        for edit in study.manifest.edited_labels
        if edit.pool == pool
        if not any(one.round > edit.after_recheck and one.rater in ("", edit.rater) for one in rechecks)
    ]
    places = pd.Index(ratings.row).get_indexer(pd.Index(corpus.rating_rows(pool, edits)))
    first = np.array([study.scale.labels.index(edit.first) for edit in edits], dtype=int)[places != MISSING]
    places = places[places != MISSING]
    differs = first != ratings.label[places]
    return Edits(ratings.item[places[differs]], first[differs], ratings.label[places[differs]])


def unless_edited_toward_a_judge(study: "Study", pool: str, selection: Selection) -> Selection:
    """The selection, with its figures withheld if overwritten labels go one way, by a sign test, and could matter."""
    if not study.manifest.edited_labels or selection.withholding.what is Withheld.EVERYTHING:
        return selection
    edits, judges = edits_of(study, pool, selection), real_primary(study)
    sizes = study.corpus.by_pool[pool].counts.sum(axis=0)
    for verdicts in sorted(judges, key=lambda one: -_direction(study, edits, one).sum()):
        direction = _direction(study, edits, verdicts)
        toward, away = int((direction > 0).sum()), int((direction < 0).sum())
        moved = np.maximum(*(np.bincount(labels, direction, len(sizes)) for labels in (edits.first, edits.label)))
        if special.bdtr(away, toward + away, 0.5) < _LEVEL and (moved > _NEGLIGIBLE * sizes).any():
            problem = (
                f"{len(direction):,} labels were overwritten after an earlier run, {toward:,} toward the verdict of "
                f"{verdicts.judge} and {away or 'none'} away from it, and correcting only its misses flatters a judge"
            )
            return selection.without_figures(Withholding(Withheld.EVERYTHING, problem, _FIX))
    return selection


def _direction(study: "Study", edits: Edits, verdicts: Verdicts) -> Ints:
    """For each edit, 1 if it brought the label closer to the verdict, -1 if it took it further away, and else 0."""
    verdict = verdicts.label[edits.item]
    before, after = (np.abs(labels - verdict) for labels in (edits.first, edits.label))
    closer = np.sign(before - after) if study.scale.kind != "nominal" else np.sign(before) - np.sign(after)
    return np.where(verdict == MISSING, 0, closer)
