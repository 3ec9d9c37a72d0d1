"""One judge's verdicts under one condition, as arrays over the items of the corpus."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypedDict

import numpy as np
import pandas as pd

from harness.corpus.corpus import Corpus
from harness.corpus.scale import Scale
from harness.stats.arrays import MISSING, Bools, Floats, Ints, one_hot
from harness.trials.condition import Condition
from harness.trials.parsing import CAUSES
from harness.verdicts.leaks import IN_PROMPT, KEPT_FROM
from harness.verdicts.orders import combine_orders, order_index, scores_by_order
from harness.verdicts.table import UNANSWERED, probability_columns


class JudgeKey(TypedDict):
    """The keys of a figure that name a judge and a condition."""

    judge: str
    condition: str


@dataclass(frozen=True, eq=False)
class Verdicts:
    """One judge's verdicts under one condition. The items are in the order of the corpus."""

    judge: str
    condition: Condition
    scale: Scale
    rows: pd.DataFrame
    """Its part of verdicts.parquet, with each item's row in the corpus as `position`."""
    codes: Ints
    """Repeats × orders (`ab`, `ba`) × items, un-swapped; `MISSING` where unusable or not asked."""
    probabilities: Floats | None
    """Orders × items × codes at repeat 0, un-swapped; NaN where there are none."""
    one_order: str
    """Why each item has one verdict in place of one for each order; "" if it has both."""

    @property
    def key(self) -> JudgeKey:
        return {"judge": self.judge, "condition": self.condition.name}

    @cached_property
    def trials(self) -> pd.DataFrame:
        """`position`, `cause` and `clipped` of each trial at repeat 0."""
        return self.rows[["position", "cause", "clipped"]][self.rows["repeat"] == 0]

    def replies(self, *causes: str) -> Ints:
        """How many replies each item has at repeat 0: all of them, or those unusable for one of these causes."""
        counted = self.trials["cause"].isin(causes) if causes else self.trials["cause"] != UNANSWERED
        return np.bincount(self.trials["position"][counted], minlength=self.codes.shape[-1])

    @cached_property
    def labels(self) -> Ints:
        """Repeats × orders × items: `codes` as labels."""
        return self.scale.coarsen(self.codes)

    def label_at(self, repeat: int) -> Ints:
        """Each item's verdict, with its orders combined."""
        return combine_orders(self.codes[repeat], self.scale, bool(self.one_order))

    @cached_property
    def label(self) -> Ints:
        """Each item's verdict at repeat 0, with its orders combined."""
        return self.label_at(0)

    @cached_property
    def scored(self) -> Bools:
        """Whether each item has a verdict."""
        scored: Bools = self.label != MISSING
        return scored

    @property
    def own_scale(self) -> bool:
        """Whether its `scores` are on a scale of its own, and its labels only made from them."""
        return self.condition.reading.scores

    @cached_property
    def scores(self) -> Floats | None:
        """Each item's score (on pairs, A's minus B's) or a panel's mean, with NaN for none. None for other judges."""
        first = self.rows[["position", "order", "score"]][(self.rows["repeat"] == 0) & self.rows["score"].notna()]
        if first.empty:
            return None
        scores = scores_by_order(first, first["position"].to_numpy(), len(self.label))
        found: Floats = scores[0] - scores[1] if self.own_scale and self.scale.paired else scores[0]
        return found

    @cached_property
    def rank(self) -> Ints:
        """The values for a rank correlation: the dense rank of each item's score or, without scores, its label."""
        if self.scores is None:
            return self.label
        return np.where(self.scored, np.unique(self.scores, return_inverse=True)[1], MISSING)

    @cached_property
    def lost(self) -> Bools:
        """Items that an unusable reply left with no verdict."""
        return ~self.scored & (self.replies(*CAUSES) > 0)

    @cached_property
    def left_out(self) -> Bools:
        """Items that stand in the judge's prompt, and have no clean verdict."""
        return self.replies(IN_PROMPT) > 0

    @cached_property
    def leaked(self) -> Bools:
        """Items that stand in the judge's prompt: those left out, and those that keep another version's verdict."""
        leaked = self.left_out.copy()
        if KEPT_FROM in self.rows:
            leaked[self.rows["position"][self.rows[KEPT_FROM] > 0]] = True
        return leaked

    @cached_property
    def single_call(self) -> Floats:
        """Items × labels: the probability of each label from one call in a random order, as a deployed judge makes."""
        if self.one_order or not self.scale.paired:
            return one_hot(self.label, len(self.scale.labels))
        shares: Floats = one_hot(self.labels[0], len(self.scale.labels)).mean(axis=0)
        return shares

    @cached_property
    def both_orders(self) -> Bools:
        """Items with a usable verdict in each order."""
        both: Bools = np.asarray((self.codes[0] != MISSING).all(axis=0))
        return both

    @cached_property
    def order_consistent(self) -> Bools:
        """Items that got the same label in both orders."""
        consistent: Bools = self.both_orders & (self.labels[0, 0] == self.labels[0, 1])
        return consistent


def gather(judge: str, condition: Condition, rows: pd.DataFrame, corpus: Corpus) -> Verdicts:
    """Arrange the rows of verdicts.parquet for one judge and condition as arrays."""
    item, repeat = corpus.positions(rows["item"]), rows["repeat"].to_numpy()
    order = order_index(rows)
    codes = np.full((repeat.max() + 1, 2, len(corpus)), MISSING, dtype=np.int16)
    codes[repeat, order, item] = rows["code"].fillna(0).to_numpy(int) - 1
    first = repeat == 0
    shares = rows[probability_columns(corpus.scale)].to_numpy()[first]
    probabilities = None
    if np.isfinite(shares).any():
        probabilities = np.full((2, len(corpus), corpus.scale.codes), np.nan)
        probabilities[order[first], item[first]] = shares
    one_order = ""
    if (rows["order"] == "combined").any():
        one_order = "the recorded verdicts already combine both orders"
    elif condition.reading.scores and corpus.scale.paired:
        one_order = "it scores each response by itself"
    elif np.bincount(item[first], minlength=1).max() < 2:
        one_order = "each item was judged in one order only"
    return Verdicts(judge, condition, corpus.scale, rows.assign(position=item), codes, probabilities, one_order)


def matching(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """For each item, the pairs of calls that give the same label, and the pairs in which both are usable.

    The last axis is the items, and the others are summed over.
    """
    usable = ((first != MISSING) & (second != MISSING)).reshape(-1, first.shape[-1])
    same = (first == second).reshape(usable.shape) & usable
    return same.sum(axis=0), usable.sum(axis=0)
