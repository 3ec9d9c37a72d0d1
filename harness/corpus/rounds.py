"""The sampling design of a pool's ratings: each item's round, inclusion probability and weight."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from harness.corpus.corpus import INCLUSION_PROBABILITY, REVIEWED, ROUND, Corpus, Round
from harness.stats.arrays import MISSING, Bools, Floats, Ints
from harness.stats.label_weights import label_weights, stratified_weights

_RATED = 0
_SKIPPED = 1
_NOT_APPLICABLE = 2


@dataclass(frozen=True)
class Draws:
    """How one pool's items were sampled. The arrays have an entry for every item of the corpus, unless noted."""

    rounds: list[Round]
    """The rounds, in the order in which they were drawn."""
    round: Ints
    """An index into `rounds`: the first that drew the item, or `MISSING`."""
    inclusion_probability: Floats
    """The inclusion probability in that round; NaN where none is on record."""
    rated: Bools
    skipped: Bools
    """A drawn item that is neither rated nor skipped is one to which the question does not apply."""
    unlisted: Ints
    """For each round, how many skipped items are unknown or not in the corpus."""
    reviewed: Bools
    """For each of the pool's ratings, whether it comes from the review queue, which is not a random sample."""
    stratum: Ints | None = None
    """Under `by`, each item's sampling stratum. A label represents only its own, and a round may cover only some."""

    @property
    def drawn(self) -> Bools:
        return np.asarray(self.round != MISSING)

    @property
    def recorded(self) -> Bools:
        """For each item, whether its inclusion probability is on record."""
        return ~np.isnan(self.inclusion_probability)

    @cached_property
    def by_sheet(self) -> Bools:
        """For each item, whether `harness label` drew it."""
        return self.in_rounds([one.by_sheet for one in self.rounds])

    @property
    def only_reviewed(self) -> bool:
        """Whether all of the pool's ratings come from the review queue."""
        return bool(self.reviewed.any() and not self.rated.any())

    def in_rounds(self, chosen: list[bool]) -> Bools:
        """For each item, whether its round is chosen. `chosen` has an entry for each round."""
        items: Bools = np.array([*chosen, False])[self.round]
        return items

    def weights(self, at_random: Bools, among: Bools | None = None) -> Floats:
        """Inverse probability weights, with a mean of 1 over the drawn items (or those `among`), and 0 for the rest.

        An item that was not drawn at random, according to `at_random`, stands only for itself.
        """
        items = self.drawn if among is None else among
        weights = np.zeros(len(self.round))
        if items.any():
            rounds = np.where(at_random, self.round, MISSING)[items]
            probability = np.nan_to_num(self.inclusion_probability[items], nan=1)
            if self.stratum is None:
                found = label_weights(probability, rounds, self._population())
            else:
                found = stratified_weights(probability, rounds, self.stratum[items], self._stratum_sizes(self.stratum))
            weights[items] = 1 if np.ptp(found) < 1e-9 else found
        return weights

    def drawn_from(self, index: int) -> Bools:
        """The items of the strata in which a round has labels, or all the items where there are no strata."""
        if self.stratum is None:
            return np.ones(len(self.round), dtype=bool)
        return np.isin(self.stratum, self.stratum[self.round == index])

    def _stratum_sizes(self, stratum: Ints) -> Floats:
        """The size of each stratum. If the corpus lists only drawn items, the stratum's last round gives it."""
        if not self.drawn.all():
            return np.bincount(stratum).astype(float)
        stands_for = 1 / np.nan_to_num(self.inclusion_probability, nan=1)
        # Raters may have stopped before the end of a sheet.
        filled = np.bincount(self.round, stands_for, len(self.rounds)).clip(min=1)
        stands_for *= np.maximum([one.candidates for one in self.rounds] / filled, 1)[self.round]
        last = pd.Series(self.round).groupby(stratum).transform("max").to_numpy()
        return np.bincount(stratum, np.where(self.round == last, stands_for, 1)).astype(float)

    def _population(self) -> float:
        """The size of the sampled population. If the corpus lists only drawn items, the last round gives it."""
        if not self.drawn.all():
            return len(self.round)
        last = self.round == self.round.max()
        implied = (~last).sum() + np.nansum(1 / self.inclusion_probability[last])
        return max(len(self.round), self.rounds[self.round.max()].items or float(implied))


def draws_of(corpus: Corpus, pool: str) -> Draws:
    """Work out a pool's sampling design from its ratings and the corpus's record of rounds."""
    ratings = corpus.by_pool[pool]
    known = {one.name: one for one in corpus.metadata.rounds if one.pool == pool}
    if INCLUSION_PROBABILITY not in corpus.ratings and not known:
        return Draws(
            [Round(pool, "")],
            np.where(ratings.rated, 0, MISSING),
            np.full(len(corpus), np.nan),
            ratings.rated,
            np.zeros(len(corpus), dtype=bool),
            np.zeros(1, dtype=int),
            np.zeros(len(ratings.item), dtype=bool),
        )
    rows = corpus.ratings.reindex(columns=[ROUND, INCLUSION_PROBABILITY], fill_value="").iloc[ratings.row].fillna("")
    rows = rows.assign(
        item=ratings.item,
        response=_RATED,
        **{INCLUSION_PROBABILITY: pd.to_numeric(rows[INCLUSION_PROBABILITY], errors="coerce")},
    )
    reviewed = (rows[ROUND] == REVIEWED).to_numpy()
    rows = pd.concat([rows[~reviewed], _unrated(corpus, list(known.values()))], ignore_index=True)
    rows = rows[rows[ROUND] != REVIEWED].astype({INCLUSION_PROBABILITY: float, "item": int})
    # Ratings without a round come first, then numbers, then names.
    number = pd.to_numeric(rows[ROUND].replace("", "-inf"), errors="coerce").astype(float).fillna(np.inf)
    grouped = rows.assign(number=number, recorded=rows[INCLUSION_PROBABILITY].notna()).groupby(
        ["number", ROUND, "recorded"]
    )
    rows = rows.assign(index=grouped.ngroup()).sort_values(["index", INCLUSION_PROBABILITY], kind="stable")
    heads = rows.drop_duplicates("index")
    rounds = [
        known[name] if name in known and not np.isnan(inclusion_probability) else Round(pool, name)
        for name, inclusion_probability in zip(heads[ROUND], heads[INCLUSION_PROBABILITY], strict=True)
    ]
    lost = rows["index"][(rows["item"] == MISSING) & (rows["response"] == _SKIPPED)].to_numpy(int)
    unlisted = np.bincount(lost, minlength=len(rounds)) + np.array([one.deleted for one in rounds], dtype=int)
    first = rows[rows["item"] != MISSING].drop_duplicates("item").set_index("item").reindex(range(len(corpus)))
    return Draws(
        rounds,
        first["index"].fillna(MISSING).to_numpy(int),
        first[INCLUSION_PROBABILITY].to_numpy(float),
        (first["response"] == _RATED).to_numpy(),
        (first["response"] == _SKIPPED).to_numpy(),
        unlisted,
        reviewed,
    )


def _unrated(corpus: Corpus, rounds: list[Round]) -> pd.DataFrame:
    entries = [
        (one.name, np.nan if inclusion_probability is None else inclusion_probability, item, response)
        for one in rounds
        for response, items in ((_SKIPPED, one.skipped), (_NOT_APPLICABLE, one.not_applicable))
        for item, inclusion_probability in items.items()
    ]
    rows = pd.DataFrame(entries, columns=[ROUND, INCLUSION_PROBABILITY, "item", "response"])
    return rows.assign(item=corpus.positions(rows["item"].astype("str"))).astype(
        {ROUND: "str", INCLUSION_PROBABILITY: float}
    )
