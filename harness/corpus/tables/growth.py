"""How many items have joined the corpus, and each of its groups, since a labelling sheet was drawn."""

from functools import cached_property

import numpy as np
import pandas as pd

from harness.corpus.corpus import Corpus
from harness.corpus.groups import Groups, given_ids
from harness.corpus.tables.checksums import CHECKSUM, added_per_item, digests_of_groups, id_hashes, recorded_groups
from harness.stats.arrays import MISSING, Ints


class Growth:
    """Compares sheets with today's corpus, whose ids are hashed once for all of them."""

    def __init__(self, corpus: Corpus, groups: Groups | None) -> None:
        self._corpus, self._groups = corpus, groups

    @cached_property
    def _hashes(self) -> Ints:
        return id_hashes(given_ids(self._corpus.items, self._groups.column if self._groups else None))

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self._hashes)

    def since(self, rows: pd.DataFrame, items: int) -> tuple[float, dict[str, float]]:
        """How many items were added since a sheet was drawn, and under `by` the share of each group that is new.

        These are `Round.added` and `Round.added_to_groups`. `rows` are the sheet's distinct rows, and `items` is the
        number of items that it was drawn from.

        A sheet represents only the groups of its rows, so a new group is no growth. Each row records the size of its
        group. Growth that those sizes do not account for could be in any of the sheet's groups.
        """
        if not items:
            return 0.0, {}
        groups, positions, order = self._groups, self._corpus.positions(rows["item"]), self._order
        known = positions != MISSING
        own = np.where(known, self._hashes[positions], id_hashes(rows["item"]))
        if groups is None:
            return items * added_per_item(rows[CHECKSUM], own, self._hashes[order]), {}
        group = groups.of_item[positions[known]]
        hashes = self._hashes[order[np.isin(groups.of_item, group)[order]]]
        added = items * added_per_item(rows[CHECKSUM], own, hashes)
        digests, sizes = recorded_groups(rows[CHECKSUM][known])
        recorded = digests.to_numpy() == digests_of_groups(self._corpus.items.iloc[positions[known]], groups.column)
        grown = dict.fromkeys(group[group != MISSING].tolist(), 0)
        for number, size in zip(group[recorded], sizes[recorded], strict=True):
            if number != MISSING:
                grown[number] = max(int(groups.sizes[number]) - size, 0)
        elsewhere = max(max(len(hashes) - items, added) - sum(grown.values()), 0) / max(len(hashes), 1)
        shares = {groups.names[one]: float(min(new / groups.sizes[one] + elsewhere, 1)) for one, new in grown.items()}
        return added, {name: share for name, share in shares.items() if share}
