"""Which model is best, and does the answer depend on who was asked?"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from harness.analyses.figure import Caveat, Figure, Measured, Outputs, Table, Undefined
from harness.analyses.keys import Metric, Pair, TableKind
from harness.analyses.leaderboards import scores
from harness.analyses.leaderboards.board import Entrants, Leaderboard, LeaderboardPair, entrants_of, pair_boards
from harness.analyses.leaderboards.permutation_null import LeaderboardNull, leaderboard_nulls
from harness.analyses.pools.gap import NO_OVERLAP
from harness.analyses.pools.permutation_null import pool_permutations, why_no_null
from harness.analyses.study import Study, labelled_by_both
from harness.messages import public
from harness.stats.arrays import Bools, one_hot
from harness.verdicts.by_item import Verdicts

SCORE = Metric("score", "credit").means(
    "A model's mean credit (win 1, tie ½) or mean rating, on the items that the pools share. The variant "
    "`bradley_terry` is its strength in log-odds, centred on zero, which allows for whom it met."
)
RANK = Metric("rank", "count").means("A model's place by `score`, from 1 for the highest. Equal scores share a rank.")
BOARD_TAU = Metric("board_tau", "coefficient").means(
    "Kendall's τ-b between two pools' leaderboards: 1 is the same order, and 0 is unrelated. Its one-sided p "
    "is against `board_tau_floor`."
)
BOARD_TAU_FLOOR = Metric("board_tau_floor", "coefficient").means(
    "The permutation null of `board_tau`: its mean when each item's ratings are reassigned to the pools at random."
)
MODELS_DISPLACED = Metric("models_displaced", "count").means(
    "How many models have a different rank on the two pools' leaderboards."
)
MODELS_DISPLACED_FLOOR = Metric("models_displaced_floor", "count").means(
    "The permutation null of `models_displaced`: its mean when each item's ratings are reassigned to the pools at "
    "random."
)
DISPLACEMENT = Metric("displacement", "share").means(
    "The share of resamples in which two pools' leaderboards order some pair of models differently."
)
JUDGE_TAU = Metric("judge_tau", "coefficient", better="higher").means(
    "Kendall's τ-b between a judge's leaderboard and a pool's."
)
_OF_TWO_POOLS = (BOARD_TAU, BOARD_TAU_FLOOR, MODELS_DISPLACED, MODELS_DISPLACED_FLOOR, DISPLACEMENT)
MODEL_GROUPS = TableKind("model_groups", "Where some models never met, even through others: the group of each.")
ADJACENT_PAIRS = TableKind("adjacent_pairs", "Neighbours on the first pool's board, and how often they swap.")
DISPLACEMENT_BY_SIZE = TableKind("displacement_by_size", "`displacement` on subsets of the models.")
DISPLACEMENT_PROJECTED = TableKind("displacement_projected", "`displacement` on imagined longer boards.")


def analyse(study: Study) -> Outputs:
    entrants = entrants_of(study.corpus)
    if isinstance(entrants, Undefined):
        yield Caveat(public(f"There is no leaderboard: {entrants.reason}."))
        for pools in study.pairs:
            for rule in study.rules:
                yield from _uncompared(pools, rule, entrants)
        return
    if left_out := int((~entrants.entered).sum()):
        reason = "lack a model or set one against itself" if study.scale.paired else "lack a model"
        yield Caveat(
            public(f"The leaderboards leave out the items that {reason}: {left_out:,} of {len(study.corpus):,}.")
        )
    yield from _Leaderboards(study, entrants).outputs()


def board_taus(study: Study) -> Iterator[Figure]:
    """`board_tau` alone, under the rule of the report's boards."""
    entrants, rule = entrants_of(study.corpus), study.scale.board_rule(study.rule)
    if isinstance(entrants, Undefined):
        return
    for pools in study.pairs:
        items = labelled_by_both(study, pools, rule)
        boards = (
            Leaderboard(entrants, study.plain, study.aggregated_labels(pool, rule, (pool,)), items | True, items)
            for pool in pools
        )
        pair = _incomparable(study, pools) or pair_boards(*boards)
        yield Figure(BOARD_TAU, pair if isinstance(pair, Undefined) else pair.tau(), pool=pools, rule=rule)


class _Leaderboards:
    def __init__(self, study: Study, entrants: Entrants) -> None:
        self.study, self.entrants = study, entrants
        self.tables: dict[TableKind, list[dict[str, Any]]] = {}
        # Boards are all made before any is read, so that their replicates come from one matrix product.
        self.of_pools: dict[tuple[str, str], Leaderboard] = {}
        for pool, rule in product(study.corpus.pools, study.rules):
            self.of_pools[pool, rule] = self._board(pool, rule, self._items(pool, rule))
        self.of_judges = {found: self._judge_board(found) for found in study.unprobed}

    def outputs(self) -> Outputs:
        for (pool, rule), board in self.of_pools.items():
            yield from self._pool(pool, rule, board)
        for pools in self.study.pairs:
            yield from self._two_pools(pools)
        for verdicts, board in self.of_judges.items():
            yield from self._judge(verdicts, board)
        yield from (Table(name, pd.DataFrame(rows)) for name, rows in self.tables.items())

    def _alone(self, pool: str) -> bool:
        by_pool = self.study.corpus.by_pool
        return not any((by_pool[pool].rated & by_pool[other].rated).any() for other in by_pool if other != pool)

    def _items(self, pool: str, rule: str) -> Bools:
        """Return the items of a pool's leaderboard: those that another pool labelled too, unless it shares none."""
        study = self.study
        others = [study.labelled(other, rule) for other in study.corpus.pools if other != pool]
        return study.labelled(pool, rule) & (self._alone(pool) or np.logical_or.reduce(others))

    def _board(self, pool: str, rule: str, items: Bools) -> Leaderboard:
        """Return the pool's leaderboard on these items. Only its own is kept, since those of pairs would fill the
        memory. Rules that give the same labels, as all do with one rating an item, share one.
        """
        label_shares = self.study.aggregated_labels(pool, rule, (pool,))
        for other in self.study.rules:
            own = self.of_pools.get((pool, other))
            same_items = own is not None and np.array_equal(own.items, items & self.entrants.entered)
            if own and same_items and np.array_equal(self.study.aggregated_labels(pool, other, (pool,)), label_shares):
                return own
        board = Leaderboard(self.entrants, self.study.representative, label_shares, np.ones_like(items), items)
        if self.study.selections[pool].second_phase:
            board.margins = scores.score_margins(self.study, board, pool, rule)
        return board

    def _judge_board(self, verdicts: Verdicts) -> Leaderboard:
        label_shares = one_hot(verdicts.label, len(self.study.scale.labels))
        return Leaderboard(self.entrants, self.study.weighted, label_shares, verdicts.scored, verdicts.scored)

    def _pool(self, pool: str, rule: str, board: Leaderboard) -> Outputs:
        study, figure = self.study, partial(Figure, pool=pool, rule=rule)
        apart = len(study.corpus.pools) > 1 and self._alone(pool)
        raters = partial(scores.score_raters, study, board, pool, rule)
        yield from scores.score_figures(
            board, partial(figure, SCORE), raters, "on items that no other pool rated" if apart else ""
        )
        yield from scores.rank_figures(board, partial(figure, RANK))
        for number, group in enumerate(board.groups, 1) if len(board.groups) > 1 else ():
            rows = ({"model": self.entrants.models[model], "group": number} for model in group)
            self._add_rows({"pool": pool, "rule": rule}, MODEL_GROUPS, rows)
        if rule in study.main_rules:
            yield from scores.strength_figures(study, board, partial(figure, SCORE), pool, rule)

    def _judge(self, verdicts: Verdicts, board: Leaderboard) -> Outputs:
        study, figure = self.study, partial(Figure, **verdicts.key)
        yield from scores.score_figures(
            board, partial(figure, SCORE), note=verdicts.one_order if study.scale.paired else ""
        )
        yield from scores.rank_figures(board, partial(figure, RANK))
        if verdicts is study.primary[verdicts.judge]:
            yield from scores.strength_figures(study, board, partial(figure, SCORE))
        for pool in study.corpus.pools:
            for rule in study.main_rules:
                pair = pair_boards(self.of_pools[pool, rule], board)
                yield figure(JUDGE_TAU, pair if isinstance(pair, Undefined) else pair.tau(), pool=pool, rule=rule)

    def _two_pools(self, pools: Pair) -> Outputs:
        study = self.study
        if reason := _incomparable(study, pools):
            for rule in study.rules:
                yield from _uncompared(pools, rule, reason)
            return
        permutable = [rule for rule in study.rules if not why_no_null(rule)]
        nulls = leaderboard_nulls(
            self.entrants, pool_permutations(study, pools), permutable, study.generator("board_floors")
        )
        boards = [
            [self._board(pool, rule, labelled_by_both(study, pools, rule)) for pool in pools] for rule in study.rules
        ]
        for rule, (first, second) in zip(study.rules, boards, strict=True):
            pair = pair_boards(first, second)
            if isinstance(pair, Undefined):
                yield from _uncompared(pools, rule, pair)
                continue
            yield from _compared(pools, rule, pair, why_no_null(rule) or nulls[rule])
            if pair.clusters > 1 and rule in study.main_rules:
                add = partial(self._add_rows, {"pool": pools, "rule": rule})
                add(ADJACENT_PAIRS, pair.adjacent_pairs())
                add(DISPLACEMENT_BY_SIZE, pair.measured_by_size(study.generator("sub-boards")))
                add(DISPLACEMENT_PROJECTED, pair.projected_by_size())

    def _add_rows(self, key: dict[str, Any], table: TableKind, rows: Iterable[dict[str, Any]]) -> None:
        self.tables.setdefault(table, []).extend(key | row for row in rows)


def _incomparable(study: Study, pools: Pair) -> Undefined | None:
    """Return why two pools' leaderboards cannot be compared, or None.

    A pool that always says A would rank the models by how often each stands in that slot.
    """
    shared = study.corpus.rated_by_both(pools)
    if not shared.any():
        return Undefined(NO_OVERLAP)
    constant = (pool for pool in pools if np.count_nonzero(study.corpus.by_pool[pool].counts[shared].sum(axis=0)) < 2)
    return next((Undefined(f"every rating of {pool} has the same label") for pool in constant), None)


def _compared(pools: Pair, rule: str, pair: LeaderboardPair, null: LeaderboardNull | Undefined) -> Outputs:
    figure = partial(Figure, pool=pools, rule=rule, if_undefined="no permutation gave both boards an order")
    tau = pair.tau()
    yield figure(BOARD_TAU, tau, p=None if isinstance(null, Undefined) else null.p(tau.estimate))
    yield figure(MODELS_DISPLACED, pair.models_displaced())
    yield figure(DISPLACEMENT, pair.displacement())
    if isinstance(null, Undefined):
        yield from (figure(metric, null) for metric in (BOARD_TAU_FLOOR, MODELS_DISPLACED_FLOOR))
        return
    note = f"the mean of {len(null.taus):,} permutations"
    yield figure(BOARD_TAU_FLOOR, Measured(null.tau, len(pair.models)), note=note)
    yield figure(MODELS_DISPLACED_FLOOR, Measured(null.models_displaced, len(pair.models)), note=note)


def _uncompared(pools: Pair, rule: str, reason: Undefined) -> Outputs:
    return (Figure(metric, reason, pool=pools, rule=rule) for metric in _OF_TWO_POOLS)
