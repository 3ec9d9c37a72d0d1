"""How a labelling sheet's rows are shared among the groups of `by`."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from harness.analyses.selection.selection import FEW_UNREACHED
from harness.config.root import Config
from harness.corpus.corpus import Corpus
from harness.corpus.files.table import listed
from harness.corpus.groups import Groups, groups_in
from harness.corpus.rounds import draws_of
from harness.errors import InputError, suggest
from harness.labelling.graded_periods import first_graded, first_of_baseline, last_run_if_readable
from harness.spelling import name_key
from harness.stats.arrays import MISSING, Bools, Ints
from harness.stats.draws import FEWEST_IN_A_GROUP, LABELS_A_MODEL, allocated

NEWEST = "newest"


class GroupQuotas(NamedTuple):
    """What a sheet may draw from each group."""

    groups: Groups
    labels: Ints
    """How many labels each group already has. The last entry is for the items of no group."""
    allowed: Bools
    """For each item, whether its group may be drawn from."""
    counts: dict[int, int] | None = None
    """The rows for each group that gets any. It is None where they are too few to share out, and are drawn from all."""
    note: str = ""
    """What to tell the user if earlier periods are left out."""

    def sharing(self, size: int, eligible: Bools) -> "GroupQuotas":
        """The quotas for `size` of the eligible items. The items of no group get only their share of the labels."""
        group = self.groups.of_item % len(self.labels)
        room = np.bincount(group[eligible], minlength=len(self.labels))
        fair = math.ceil((size + self.labels.sum()) * np.mean(self.groups.of_item == MISSING)) - self.labels[-1]
        room[-1] = min(room[-1], max(fair, size - room[:-1].sum(), 0))
        if self.allowed.all() and np.minimum(FEWEST_IN_A_GROUP - self.labels, room).clip(min=0).sum() > size:
            return self
        counts = zip(
            (*range(len(self.groups.names)), MISSING), allocated(size, self.labels, room).tolist(), strict=True
        )
        return self._replace(counts={number: count for number, count in counts if count})

    def amounts(self) -> str:
        """The words that say which groups the rows are from, or ""."""
        counts = {
            self.groups.names[number]: count for number, count in (self.counts or {}).items() if number != MISSING
        }
        return f" ({listed((f'{count:,} of {name}' for name, count in counts.items()), 6)})" if counts else ""

    def warnings(self, drawn: Ints) -> Iterator[str]:
        """A warning if groups that were drawn from will still have few labels."""
        groups = self.groups
        labels = self.labels + np.bincount(groups.of_item[drawn] % len(self.labels), minlength=len(self.labels))
        short = np.minimum(groups.sizes, LABELS_A_MODEL) - labels[:-1]
        few = [one for one in np.unique(groups.of_item[self.allowed]) if one != MISSING and short[one] > 0]
        if few:
            yield (
                f"{len(few):,} of {len(groups.names):,} groups will have fewer than {LABELS_A_MODEL} labels, too few "
                f"to say much of each: {listed((groups.names[one] for one in few), 4)}. "
                f"That takes {short[few].sum():,} more, or draw for one group with --group."
            )


def group_quotas(corpus: Corpus, config: Config, pool: str, wanted: str | None) -> GroupQuotas | None:
    """The groups that a sheet draws from: the `wanted` one, the graded periods, or else all. None without `by`."""
    groups = groups_in(corpus, config.group_column, config.corpus.dates)
    if groups is None:
        if wanted is not None:
            raise InputError(f"--group {wanted}: name the column of the groups in {config.file}, as in `by: week`.")
        return None
    labels = _current_labels(corpus, groups, pool)
    if wanted is not None:
        return GroupQuotas(groups, labels, groups.of_item == _named(groups, wanted, config))
    if not groups.periods or not (first := first_graded(groups, config, last_run_if_readable(config))):
        return GroupQuotas(groups, labels, np.ones(len(corpus), dtype=bool))
    note = f"It draws from {groups.names[first]} on, where judges are graded"
    # The true score can reach further back than the grade, and needs labels in each of its periods.
    unlabelled = [period for period in range(first_of_baseline(groups, config), first) if not labels[period]]
    if unlabelled:
        note += ", and from earlier periods that lack labels"
    allowed = (groups.of_item >= first) | np.isin(groups.of_item, unlabelled)
    return GroupQuotas(groups, labels, allowed, note=f"{note}. For another period, give --group.")


def _named(groups: Groups, wanted: str, config: Config) -> int:
    keys = [name_key(name) for name in groups.names]
    if name_key(wanted) in keys:
        return keys.index(name_key(wanted))
    if name_key(wanted) != NEWEST:
        raise InputError(f"--group {wanted}: `{config.by}` has no such value. {suggest(wanted, groups.names)}")
    if not groups.periods and len(keys) > 1:
        problem = f"the values of `{config.by}` are no numbers or dates, so none is the newest."
        raise InputError(f"--group {NEWEST}: {problem} Name one: {listed(groups.names, 10)}.")
    return len(keys) - 1


def _current_labels(corpus: Corpus, groups: Groups, pool: str) -> Ints:
    """How many of the pool's labels each group has, without those that were drawn before the group grew."""
    counts = np.zeros(len(groups.names) + 1, dtype=int)
    if pool in corpus.pools:
        draws = draws_of(corpus, pool)
        for group, index in zip(groups.of_item[draws.rated], draws.round[draws.rated], strict=True):
            grown = group != MISSING and draws.rounds[index].added_to_groups.get(groups.names[group], 0) > FEW_UNREACHED
            counts[group] += not grown
    return counts
