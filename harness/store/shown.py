"""Which items a run folder has shown. They, and the rest of their clusters, can no longer be a clean test."""

from collections.abc import Sequence
from contextlib import closing
from json.encoder import encode_basestring_ascii as as_json
from pathlib import Path

import numpy as np

from harness.corpus.corpus import Corpus
from harness.corpus.holdout import split_keys
from harness.errors import InputError
from harness.stats.arrays import Bools
from harness.store.calls import CallLog, digest_of_json
from harness.store.folder import CALL_LOG, RunFolder, criterion_folder, last_table, read_manifest

_NOTE = "shown"


def note_shown(folder: RunFolder, corpora: Sequence[Corpus]) -> None:
    """Add the items of an ordinary run to those that were shown. Call it before the run's snapshots are saved."""
    marks = _stored_marks(folder.path, folder.calls).union(*map(_marks_of_shown, corpora))
    folder.calls.save_note(_NOTE, "items", sorted(marks))


def already_shown(folder: Path, corpus: Corpus) -> Bools:
    """For each item, whether an earlier run showed it, or another item with the same key for the split."""
    with closing(CallLog(folder / CALL_LOG, read_only=True)) as calls:
        marks = _stored_marks(folder, calls)
    if not marks:
        return np.zeros(len(corpus), dtype=bool)
    keys, own = _marks(corpus)
    marks |= {key for key, mark in zip(keys, own, strict=True) if mark in marks}
    return np.array([key in marks for key in keys], dtype=bool)


def _marks(corpus: Corpus) -> tuple[list[str], list[str]]:
    """Digests of each item's key for the split, and of its id and texts, which hold if the clusters change."""
    rows = zip(map(as_json, corpus.items["item"].tolist()), corpus.json_texts, strict=True)
    own = [digest_of_json(f"[{item}, {texts}]" if texts else f"[{item}]")[:12] for item, texts in rows]
    return [digest_of_json(as_json(key))[:12] for key in split_keys(corpus)], own


def _marks_of_shown(corpus: Corpus) -> set[str]:
    """A report shows the rated items or, where there are none, the unrated ones."""
    keys, own = _marks(corpus.with_items(corpus.rated) if 0 < corpus.rated.sum() < len(corpus) else corpus)
    return {*keys, *own}


def _stored_marks(folder: Path, calls: CallLog) -> set[str]:
    """The marks in the call log. A folder that has none, as those of earlier releases, is taken by its last run."""
    if (noted := calls.notes(_NOTE).get("items")) is not None:
        return set(noted)
    marks = set[str]()
    try:
        for criterion in read_manifest(folder).criterion_names:
            place = criterion_folder(folder, criterion)
            manifest = read_manifest(place)
            items, ratings = last_table(place, "items"), last_table(place, "ratings")
            if items is not None and ratings is not None and not manifest.final:
                marks |= _marks_of_shown(Corpus(manifest.corpus, items, ratings))
    except InputError:
        pass
    return marks
