"""Records which items the reports of a run folder have shown, so that a final test on held-out items leaves them out.

A judge may have been tuned on such an item, so neither it nor the rest of its cluster is a clean test.
"""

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
    digests = _stored_digests(folder.path, folder.calls).union(*map(_digests_of_shown, corpora))
    folder.calls.save_note(_NOTE, "items", sorted(digests))


def already_shown(folder: Path, corpus: Corpus) -> Bools:
    """For each item, whether an earlier run showed it, or another item with the same key for the split."""
    with closing(CallLog(folder / CALL_LOG, read_only=True)) as calls:
        digests = _stored_digests(folder, calls)
    if not digests:
        return np.zeros(len(corpus), dtype=bool)
    keys, own = _digests(corpus)
    digests |= {key for key, mark in zip(keys, own, strict=True) if mark in digests}
    return np.array([key in digests for key in keys], dtype=bool)


def _digests(corpus: Corpus) -> tuple[list[str], list[str]]:
    """Two digests for each item: of its key for the holdout split, and of its id and texts.

    The second still finds the item if the clusters change.
    """
    rows = zip(map(as_json, corpus.items["item"].tolist()), corpus.json_texts, strict=True)
    own = [digest_of_json(f"[{item}, {texts}]" if texts else f"[{item}]")[:12] for item, texts in rows]
    return [digest_of_json(as_json(key))[:12] for key in split_keys(corpus)], own


def _digests_of_shown(corpus: Corpus) -> set[str]:
    """The digests of the items that a report shows: the rated ones or, if none is rated, all."""
    keys, own = _digests(corpus.with_items(corpus.rated) if 0 < corpus.rated.sum() < len(corpus) else corpus)
    return {*keys, *own}


def _stored_digests(folder: Path, calls: CallLog) -> set[str]:
    """The digests in the call log or, in a folder of an earlier release, those of its last run's items."""
    if (noted := calls.notes(_NOTE).get("items")) is not None:
        return set(noted)
    digests = set[str]()
    try:
        for criterion in read_manifest(folder).criterion_names:
            place = criterion_folder(folder, criterion)
            manifest = read_manifest(place)
            items, ratings = last_table(place, "items"), last_table(place, "ratings")
            if items is not None and ratings is not None and not manifest.final:
                digests |= _digests_of_shown(Corpus(manifest.corpus, items, ratings))
    except InputError:
        pass
    return digests
