"""Draws the items for a labelling sheet, with known inclusion probabilities."""

import zlib
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.config.narrowing import for_each_criterion
from harness.config.root import Config
from harness.corpus.corpus import ROUND, Corpus
from harness.corpus.groups import Groups
from harness.errors import InputError
from harness.labelling.quotas import GroupQuotas
from harness.stats.arrays import MISSING, Bools, Floats, Ints
from harness.stats.draws import draw, inclusion_probabilities, priorities
from harness.store.folder import criterion_folder, open_existing
from harness.verdicts.by_item import Verdicts, gather
from harness.verdicts.table import read_verdicts


class SheetDraw(NamedTuple):
    """The items that were drawn for a sheet."""

    rows: Ints
    """The items' rows in the corpus, in random order."""
    inclusion_probability: Floats
    swapped: Bools
    round: int
    groups: Groups | None = None
    drawn_from: Bools | None = None
    """Under `by`, all the items of the groups that were drawn from."""


def draw_items(
    corpus: Corpus,
    config: Config,
    eligible: Bools,
    size: int,
    name: str,
    priority: "pd.Series[float]",
    quotas: GroupQuotas | None = None,
) -> SheetDraw:
    """Draw `size` of the eligible items, with inclusion probabilities that follow their `priority`.

    The sheet's `name` is part of the seed, so that two sheets that are out together hold different items.

    An item that has no `priority` gets the usual one. With `quotas`, each group is drawn by itself.
    """
    rounds = pd.to_numeric(corpus.ratings.get(ROUND, pd.Series(dtype="str")), errors="coerce")
    number = 1 + int(rounds[rounds.between(0, 1e6)].to_numpy().max(initial=0))
    generator = np.random.default_rng([abs(config.sample.seed), number, zlib.crc32(name.encode(errors="replace"))])
    odds = priority.reindex(corpus.items["item"]).fillna(priority.mean()).fillna(1).to_numpy(float)
    probability = np.zeros(len(corpus))

    def drawn_among(items: Bools, count: int, spread_over: Ints) -> Ints:
        rows = np.flatnonzero(items)
        probability[rows] = inclusion_probabilities(odds[rows], spread_over[rows], count)
        return rows[draw(probability[rows], spread_over[rows], generator)]

    drawn_from = None
    if quotas is None:
        drawn = drawn_among(eligible, size, corpus.models[1])
    elif quotas.counts is None:
        drawn = drawn_among(eligible, size, quotas.groups.of_item[:, None])
    else:
        members = ((quotas.groups.of_item == group, count) for group, count in quotas.counts.items())
        parts = [drawn_among(eligible & items, count, corpus.models[1]) for items, count in members]
        drawn = generator.permutation(np.concatenate(parts))
        drawn_from = np.isin(quotas.groups.of_item, list(quotas.counts))
    swapped = (generator.random(size) < 0.5) & corpus.scale.paired
    return SheetDraw(drawn, probability[drawn], swapped, number, quotas and quotas.groups, drawn_from)


def priority_by_verdicts(config: Config) -> "pd.Series[float]":
    """Each item's priority for `--targeted`, from the verdicts of the last run.

    It is the mean over the judges and the criteria, so that all criteria draw the same items.
    """
    return pd.concat(for_each_criterion(config, _of_one_criterion), axis=1).mean(axis=1)


def _of_one_criterion(config: Config) -> "pd.Series[float]":
    path = config.run_folder
    if not (criterion_folder(path, config.criterion_name) / "manifest.json").is_file():
        raise InputError(f"`--targeted` goes by the judges' verdicts, and {path} has none. Do `harness run` first.")
    with open_existing(path) as folder:
        snapshot = folder.load(config.criterion_name)
        rows = read_verdicts(snapshot, folder.calls)
    judged = snapshot.corpus
    rows = rows[~judged.rated[judged.positions(rows["item"])]]
    conditions = {(judge.name, one.name): one for judge in snapshot.manifest.judges for one in judge.conditions}
    found = [
        _of_one_judge(gather(judge, condition, own, judged))
        for (judge, name), condition in conditions.items()
        if len(own := rows[(rows["judge"] == judge) & (rows["condition"] == name)])
    ]
    if not found:
        raise InputError(
            f"`--targeted` goes by the judges' verdicts on unrated items, and {path} has none. "
            "Give the config a judge and `sample: {from: all}`, and do `harness run` first."
        )
    return pd.concat(found, axis=1).mean(axis=1).set_axis(judged.items["item"])


def _of_one_judge(verdicts: Verdicts) -> "pd.Series[float]":
    """Each item's priority from one judge, which is higher for a rare verdict and for an uncertain one.

    Uncertainty is a change of verdict between the orders, or the probability that is left for other labels.
    """
    uncertainty = (verdicts.both_orders & ~verdicts.order_consistent).astype(float)
    if verdicts.probabilities is not None:
        same = verdicts.scale.label_of_code == verdicts.label[:, None]
        uncertainty = np.fmax(uncertainty, np.minimum(2 * (verdicts.probabilities[0] * ~same).sum(axis=1), 1))
    asked = verdicts.replies() > 0
    priority = np.full(len(uncertainty), np.nan)
    if asked.any():
        priority[asked] = priorities(verdicts.label[asked] - MISSING, uncertainty[asked])
    return pd.Series(priority)
