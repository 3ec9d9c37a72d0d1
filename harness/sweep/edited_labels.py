"""Notices the labels that were overwritten between two runs in one folder, and keeps what they were at first."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from harness.corpus.corpus import TEXT_COLUMNS, Corpus, EditedLabel
from harness.errors import InputError
from harness.store.folder import Snapshot, criterion_folder, last_table, read_manifest
from harness.store.trials import as_trials
from harness.store.versions import item_contents

_RATING = ["pool", "item", "rater"]
_TRIAL = ["judge", "condition", "item", "order", "repeat"]


def with_edited_labels(snapshots: Sequence[Snapshot], run_folder: Path) -> list[Snapshot]:
    """The snapshots, each with the edits to its labels that the folder has seen. Call it before they are saved."""
    return [replace(one, manifest=replace(one.manifest, edited_labels=_edits(one, run_folder))) for one in snapshots]


def _edits(snapshot: Snapshot, run_folder: Path) -> tuple[EditedLabel, ...]:
    """The stored run's edits and those made since. One stays while its rating is absent, and goes once it is undone."""
    folder = criterion_folder(run_folder, snapshot.manifest.criterion)
    try:
        stored = read_manifest(folder)
    except InputError:
        return ()
    ratings = last_table(folder, "ratings")
    if ratings is None or stored.criteria or stored.corpus.scale != snapshot.corpus.scale:
        return ()
    if _is_another_sheet(snapshot, folder):
        return ()
    edits = {(one.pool, one.item, one.rater): one for one in stored.edited_labels}
    before = Corpus(stored.corpus, pd.DataFrame(), ratings)
    both = _as_first_given(before).merge(_as_first_given(snapshot.corpus), on=_RATING, suffixes=("_then", ""))
    changed = both[both["label"] != both["label_then"]]
    if len(changed) and (items := last_table(folder, "items")) is not None:
        then, now = item_contents(replace(before, items=items)), item_contents(snapshot.corpus)
        for pool, item, rater, earlier, label in changed.itertuples(index=False):
            known = edits.pop((pool, item, rater), None)
            first = known.first if known else earlier
            # An id that has come to stand for other texts is another item.
            if label != first and then.get(item) == now[item]:
                rechecks = max((one.round for one in stored.corpus.rechecks if one.pool == pool), default=0)
                edits[pool, item, rater] = EditedLabel(pool, item, rater, first, rechecks)
    return tuple(edits.values())


def _is_another_sheet(snapshot: Snapshot, folder: Path) -> bool:
    """Whether the ids now stand for other items, where no texts can tell: the verdicts on them have changed too."""
    if any(map(snapshot.corpus.has, TEXT_COLUMNS)) or (stored := last_table(folder, "trials")) is None:
        return False
    then, now = (trials[[*_TRIAL, "code", "reply"]] for trials in (as_trials(stored), snapshot.trials))
    return len(then.merge(now)) < len(then.merge(now, on=_TRIAL))


def _as_first_given(corpus: Corpus) -> pd.DataFrame:
    """The labels before any re-check, without those that their item and rater do not tell apart."""
    ratings = corpus.ratings[[*_RATING, "label"]].drop_duplicates(_RATING, keep=False)
    rechecks = reversed(corpus.metadata.rechecks)
    if first := {(one.pool, label.item, label.rater): label.first for one in rechecks for label in one.labels}:
        return ratings.assign(label=[first.get(row[:-1], row[-1]) for row in ratings.itertuples(False, None)])
    return ratings
