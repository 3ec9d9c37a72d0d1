"""Withholds the figures that would mislead about all items, given how the labelled ones were chosen."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from harness.analyses.figure import Analysis, Caveat, Figure, Outputs, Table
from harness.analyses.keys import CURRENT, Name, Pair, Slice, names_in
from harness.analyses.rows import Row
from harness.analyses.selection.first_labels import run_analysis
from harness.analyses.selection.selection import Selection, Withheld
from harness.analyses.study import Study
from harness.memo import memoised

AS_DRAWN = "as_drawn"
_RECALLS = ("recall", "relative_recall", "recall_change")
_RECHECKED = (
    "a re-check went by the judges' verdicts, which brings that pool closer to them than the other; to compare the "
    "pools, run without the re-check sheet"
)
_RECHECKED_UNEVENLY = (
    "a re-check corrected the labels of one side and left out most of the other's, which alone could make a "
    "difference; re-check those too, with `harness label --recheck`, or run without the re-check sheet"
)
_SPLIT_BY_RECHECK = (
    "a re-check corrects one rater at a time, so the raters seem to split on items where they share an error; to see "
    "this figure, run without the re-check sheets"
)

STILL_VALID = {
    Withheld.ALL_BUT_RECALL: {*_RECALLS, "auc", "lost_share", "refusal_share", "loss_gap", "refusals", "standing"},
    Withheld.ALL_BUT_PRECISION: {"precision"},
    Withheld.EVERYTHING: set[str](),
}
"""Every figure or table that compares a judge with a pool depends on which items were labelled. These are conditional
on the label or on the verdict, so they hold where the items were chosen by that alone. `standing` then rests on the
recalls."""
OF_THE_MIX = {"label_share", "constant_agreement", "score", "rank"}
"""Figures of a pool alone, or of a judge alone, that a reader would take for those of all items."""
OF_SHARED_ITEMS = {"ceiling", "human_agreement", "score", "rank", "judge_tau"}
"""Figures of one pool that rest on the items which it shares with another."""
OF_SPLIT_ITEMS = {"erasure", "contested_doubt"}
"""Figures of a judge that rest on the items on which a pool's raters split."""
CORRECTED = {"corrected_score", "corrected_share", "label_worth"}
"""The corrected figures, which are withheld for the reason in `Selection.no_score`."""
NEVER_WITHHELD = {"standings", "quality_change", "judge_change", "alarms", "periods"}
"""Results whose own analyses check how the labels were chosen, and then say why there is no grade or no alarm."""


def outputs_of(study: Study, analysis: Analysis) -> Outputs:
    """What the analysis yields, without the withheld rows of its tables.

    An item has one weight in a study. So where pools drew their items in different ways, the analysis runs once for
    each set of weights, and every result is taken from the run that has its own pool's.
    """
    studies = {pool: study.weighted_for(pool) for pool in study.corpus.pools}
    if not _withholds(study) and all(one is study for one in studies.values()):
        yield from run_analysis(study, analysis)
        return
    tables: dict[object, Table] = {}
    for one in dict.fromkeys((study, *studies.values())):
        for output in run_analysis(one, analysis):
            if isinstance(output, Table):
                own = [studies[_weighing_pool(study, pool)] is one for pool in _column(output, "pool")]
                rows = output.rows.loc[np.array(own, dtype=bool)]
                earlier = [tables[output.kind].rows] if output.kind in tables else []
                tables[output.kind] = Table(output.kind, pd.concat([*earlier, rows], ignore_index=True))
            elif (isinstance(output, Caveat) and one is study) or (
                isinstance(output, Figure) and studies[_weighing_pool(study, output.pool)] is one
            ):
                yield output
    for table in tables.values():
        keys = zip(_column(table, "judge"), _column(table, "pool"), strict=True)
        kept = [not reason_to_withhold(study, table.kind.name, judge, pool) for judge, pool in keys]
        if any(kept) or not kept:
            yield Table(table.kind, table.rows.loc[np.array(kept, dtype=bool)].reset_index(drop=True))


def _column(table: Table, name: str) -> list[Name]:
    return table.rows[name].tolist() if name in table.rows else [""] * len(table.rows)


def _weighing_pool(study: Study, pool: Name) -> str:
    """The pool whose weights a result takes. For a pair it is the smaller, which chose the items that they share, and
    for a result with no pool it is the largest."""
    sizes = _sizes(study)
    if pools := [one for one in names_in(pool) if one in sizes]:
        return min(pools, key=sizes.__getitem__)
    return max(sizes, key=sizes.__getitem__)


@memoised
def _sizes(study: Study) -> dict[str, int]:
    return {pool: int(ratings.rated.sum()) for pool, ratings in study.corpus.by_pool.items()}


def _withholds(study: Study) -> bool:
    return bool(study.disputed) or any(
        one.withholding.problem
        or one.no_score.problem
        or (one.second_phase and (study.pairs or one.second_phase.left_out or _partly_settled(study, pool)))
        for pool, one in study.selections.items()
    )


def _partly_settled(study: Study, pool: str) -> bool:
    """Whether the pool has items with several ratings, and a re-check that left some labels out."""
    second_phase = study.selections[pool].second_phase
    return bool(second_phase and second_phase.unchecked and study.corpus.by_pool[pool].overlaps)


def withhold(study: Study, rows: Sequence[Row]) -> list[Row]:
    """The rows with each withheld figure emptied. Its values go to a new row, whose variant ends in `as_drawn`."""
    if not _withholds(study):
        return list(rows)
    keys = {row.key for row in rows}
    return [kept for row in rows for kept in _withheld(study, row, keys)]


def _withheld(study: Study, row: Row, keys: set[tuple[object, ...]]) -> Iterator[Row]:
    name = row.metric.name
    # One side of a rating scale's cut is a mix of labels.
    of_a_mix = study.scale.graded and name in _RECALLS and (name != "recall" or bool(row.variant))
    reason = reason_to_withhold(study, "" if of_a_mix else name, row.judge, row.pool)
    of_a_model = name in CORRECTED and bool(row.subject if name == "corrected_score" else "model" in dict(row.slice))
    if name in CORRECTED:
        selection = study.selections[str(row.pool)]
        if (of_a_model and selection.models_keep_scores) or _of_a_group(selection, row.slice):
            reason = ""
        if not reason and _rechecked_unevenly(selection, row):
            reason = _RECHECKED_UNEVENLY
    if not reason or row.variant == "judge_alone":
        yield row
        return
    drawn = row._replace(p=math.nan, p_adjusted=math.nan, as_drawn=True)
    if row.variant.endswith(AS_DRAWN):
        yield drawn
        return
    yield row.emptied(reason)
    if name == "standing" or (name in CORRECTED and not row.variant):
        return
    drawn = drawn._replace(variant=f"{row.variant}_{AS_DRAWN}" if row.variant and name not in CORRECTED else AS_DRAWN)
    if row.defined and drawn.key not in keys:
        yield drawn


def reason_to_withhold(study: Study, name: str, judge: Name, pool: Name) -> str:
    """Why the metric or table of this name is withheld for this judge and pool, or "" where it can be given."""
    if name in NEVER_WITHHELD:
        return ""
    if name in CORRECTED:
        return study.selections[str(pool)].no_score.reason
    for pair, reason in study.disputed.items():
        if (pool == pair and not judge) or (name in OF_SHARED_ITEMS and pool in pair):
            return reason
    if not (judge and pool) and name not in OF_THE_MIX:
        return ""
    for one_pool in names_in(pool or _weighing_pool(study, pool)):
        for one_judge in names_in(judge):
            why = study.withheld(one_judge, one_pool)
            if why.what is not Withheld.NOTHING and name not in STILL_VALID[why.what]:
                return why.reason
    if judge and isinstance(pool, Pair) and any(study.selections[one].second_phase for one in pool):
        return _RECHECKED
    if name in OF_SPLIT_ITEMS and _partly_settled(study, str(pool)):
        return _SPLIT_BY_RECHECK
    return ""


def reason_not_to_gate(selections: Mapping[str, Selection], row: Row) -> str:
    """Why a figure that is given may still not pass a gate: it leaves out items that were added after labelling.

    It is empty for any other figure, such as one of a model whose items were all there from the start.
    """
    if row.as_drawn or row.variant == "judge_alone" or not (row.judge or row.metric.name in OF_THE_MIX):
        return ""
    if row.metric.name in NEVER_WITHHELD:
        return ""
    of_a_model = "model" in dict(row.slice) or (row.metric.name in ("corrected_score", "score") and bool(row.subject))
    for selection in (selections[pool] for pool in names_in(row.pool) if pool in selections):
        stands = (of_a_model and selection.models_keep_scores) or _of_a_group(selection, row.slice)
        if selection.of_earlier_items and not stands:
            return selection.no_score.reason
    return ""


def _of_a_group(selection: Selection, part: Slice) -> bool:
    """Whether this slice is a group of `by`, or a pair of them, whose figures rest on its own labels alone.

    So do those of the current periods, which need no labels from any others.
    """
    if part == CURRENT:
        return selection.of_earlier_items or selection.gaps_are_ungraded
    return selection.groups is not None and selection.groups.column in dict(part)


def _rechecked_unevenly(selection: Selection, row: Row) -> bool:
    """Whether the row is the difference of two groups or models, of which a re-check left out just one."""
    left_out = selection.second_phase.left_out if selection.second_phase else frozenset[str]()
    return row.defined and len(left_out.intersection(row.sides or ())) == 1
