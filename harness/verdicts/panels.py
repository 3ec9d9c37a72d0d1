"""Works out a panel's verdicts from its members', under their primary conditions. Nothing is fitted to the labels."""

from graphlib import TopologicalSorter

import numpy as np
import pandas as pd

from harness.corpus.corpus import Corpus
from harness.corpus.scale import Scale
from harness.stats.arrays import MISSING, Floats, Ints
from harness.store.folder import Snapshot
from harness.store.manifest import JudgeRecord
from harness.verdicts.leaks import IN_PROMPT, KEPT_FROM
from harness.verdicts.orders import combine_orders, order_index, scores_by_order


def with_panels_judged(verdicts: pd.DataFrame, snapshot: Snapshot) -> pd.DataFrame:
    """Fill in the `code` and `cause` of the panels' trials, and the members' mean as `score`."""
    corpus, records = snapshot.corpus, {judge.name: judge for judge in snapshot.manifest.judges}
    wanted = snapshot.manifest.settings.primary.condition
    for name in TopologicalSorter({name: judge.members for name, judge in records.items()}).static_order():
        panel = records[name]
        if not panel.members:
            continue
        members = [_member_verdicts(verdicts, records[member], wanted, corpus) for member in panel.members]
        labels, scores = (np.array(part) for part in zip(*members, strict=True))
        label, mean = _aggregate(labels, scores, corpus.scale, panel.conditions[0].reading.scores)
        rows = verdicts.index[verdicts["judge"] == name]
        item = corpus.positions(verdicts["item"][rows])
        verdicts.loc[rows, "code"] = pd.array([*corpus.scale.code_of_label + 1, None], dtype="Int16")[label[item]]
        verdicts.loc[rows, "cause"] = np.where(label[item] == MISSING, "no_member", "")
        verdicts.loc[rows, "score"] = mean[item]
        if KEPT_FROM in verdicts:
            _take_on_leaks(verdicts, panel, [records[member] for member in panel.members], wanted)
    return verdicts


def _take_on_leaks(verdicts: pd.DataFrame, panel: JudgeRecord, members: list[JudgeRecord], wanted: str | None) -> None:
    """Give a panel its members' leaks. An item on which any member has no clean verdict is left out.

    The other members could still vote on it, but losing a wrong vote would flatter the panel.
    """
    votes = pd.concat(_votes(verdicts, member, wanted) for member in members)
    left_out = [*votes["item"][votes["cause"] == IN_PROMPT], *panel.leaked.get(panel.conditions[0].name, ())]
    own = verdicts["judge"] == panel.name
    verdicts.loc[own, KEPT_FROM] = (
        verdicts["item"][own].map(votes.groupby("item")[KEPT_FROM].max()).fillna(0).astype(int)
    )
    rows = own & verdicts["item"].isin(left_out)
    for column, value in (("code", pd.NA), ("cause", IN_PROMPT), ("score", np.nan), (KEPT_FROM, 0)):
        verdicts.loc[rows, column] = value


def _votes(verdicts: pd.DataFrame, judge: JudgeRecord, wanted: str | None) -> pd.DataFrame:
    """A member's trials under its primary condition, at repeat 0."""
    rows = verdicts[verdicts["judge"] == judge.name]
    primary = judge.primary_condition(set(rows["condition"].unique()), wanted)
    return rows[(rows["condition"] == primary.name) & (rows["repeat"] == 0)] if primary else rows.iloc[:0]


def _member_verdicts(
    verdicts: pd.DataFrame, judge: JudgeRecord, wanted: str | None, corpus: Corpus
) -> tuple[Ints, Floats]:
    """One member's label for each item, with the orders combined, and its score or NaN."""
    rows = _votes(verdicts, judge, wanted)
    positions = corpus.positions(rows["item"])
    codes = np.full((2, len(corpus)), MISSING)
    codes[order_index(rows), positions] = rows["code"].fillna(0).to_numpy(int) - 1
    scores = scores_by_order(rows, positions, len(corpus))
    one_order = rows["item"].is_unique
    return combine_orders(codes, corpus.scale, one_order), np.fmax(*scores) if one_order else scores[0]


def _aggregate(labels: Ints, scores: Floats, scale: Scale, by_rank: bool) -> tuple[Ints, Floats]:
    """The panel's label and mean for each item, from members × items of labels and scores.

    Nominal labels go by plurality vote. Others go by the members' mean or, with `by_rank`, by their mean rank. Only the
    members that have a verdict on an item count for it.
    """
    given = labels != MISSING
    anyone, count = given.any(axis=0), np.where(given.any(axis=0), given.sum(axis=0), np.nan)
    if scale.credit is None:
        # Of labels with as many votes, that of the member listed first wins.
        votes = ((labels[:, None] == labels) & given).sum(axis=1)
        return np.take_along_axis(labels, votes.argmax(axis=0)[None], 0)[0], np.full(len(anyone), np.nan)
    credit = scale.credit if scale.paired else scale.credit * np.sign(scale.credit[-1] - scale.credit[0])
    if not by_rank:
        mean = (np.where(given, credit[labels], 0).sum(axis=0) / count).round(10)
        # Midway between two labels, the one nearer the middle of the scale favours neither end.
        distance = np.abs(mean[:, None] - credit) + 1e-12 * np.abs(np.arange(len(credit)) - (len(credit) - 1) / 2)
        return np.where(anyone, distance.argmin(axis=1), MISSING), mean
    values = np.where(given, np.where(np.isnan(scores), labels, scores), np.nan)
    mean = (np.nansum(_rank_shares(values), axis=0) / count).round(10)
    # A mean rank becomes a label by the shares in which the members give each.
    ends = np.bincount(labels[given], minlength=len(credit)).cumsum()[:-1] / max(given.sum(), 1)
    return np.where(anyone, np.searchsorted(ends, _rank_shares(mean)), MISSING), mean


def _rank_shares(values: Floats) -> Floats:
    """Mid-ranks along the last axis, between 0 and 1."""
    known = np.maximum(np.isfinite(values).sum(axis=-1, keepdims=True), 1)
    shares: Floats = (pd.DataFrame(values.T).rank().to_numpy().T.reshape(values.shape) - 0.5) / known
    return shares
