"""The versions of each judge that a run folder has seen, kept in calls.sqlite."""

import io
import json
from dataclasses import dataclass, replace

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from harness.corpus.corpus import Corpus
from harness.errors import InputError
from harness.store.calls import CallLog, digest_of_json
from harness.store.manifest import JudgeRecord

CONTENT = "content"
"""The column of a version's trials that has a digest of the item's texts, as they were when it was judged."""


@dataclass(frozen=True, eq=False)
class Version:
    """One version of a judge on one criterion: a prompt, with the settings under which it was sent."""

    criterion: str
    judge: str
    number: int
    """From 1, in the order first seen. Going back to an earlier version adds none."""
    identity: str
    """A digest of the judge's settings and prompt. It is "" where only the replies tell versions apart."""
    created: str
    last_run: str
    prompt: str
    """The fixed part of its prompts, or "" where we cannot see it."""
    record: JudgeRecord
    trials: pd.DataFrame
    """Its own trials under its primary condition, with the columns of `Snapshot.trials` and `CONTENT`."""
    leaked: frozenset[str] = frozenset()
    """The ids of the rated items whose text it contains."""
    finals: int = 0
    """How often it was scored on held-out items."""

    def trials_on(self, corpus: Corpus) -> pd.DataFrame:
        """Its trials of the items that this corpus has with the same texts, in the form of `Snapshot.trials`."""
        same = self.trials["item"].map(item_contents(corpus)) == self.trials[CONTENT]
        return self.trials[same].drop(columns=CONTENT).reset_index(drop=True)


@dataclass(frozen=True)
class _Details:
    identity: str
    created: str
    last_run: str
    prompt: str
    record: JudgeRecord
    leaked: frozenset[str] = frozenset()
    finals: int = 0


_DETAILS = TypeAdapter(_Details)


def item_contents(corpus: Corpus) -> dict[str, str]:
    """A digest of each item's texts and of the scale, by id. A stored verdict applies only while it is unchanged."""
    labels, rows = json.dumps(corpus.scale.labels), zip(corpus.items["item"].tolist(), corpus.json_texts, strict=True)
    return {item: digest_of_json(f"[{labels}, [{texts}]]")[:12] for item, texts in rows}


def versions_of(calls: CallLog, criterion: str, judge: str) -> list[Version]:
    """The judge's versions, in the order in which they were last run."""
    try:
        return [
            Version(
                criterion,
                judge,
                number,
                trials=pd.read_parquet(io.BytesIO(trials)),
                **vars(_DETAILS.validate_json(details)),
            )
            for number, details, trials in calls.versions(criterion, judge)
        ]
    except (ValidationError, ValueError, OSError):
        raise InputError(f"{calls.file}: the history of {judge} is damaged. Restore the file from a copy.") from None


def record_version(calls: CallLog, version: Version) -> None:
    """Store a version as the judge's latest, in place of any with its number."""
    details = _Details(**{name: getattr(version, name) for name in _Details.__dataclass_fields__})
    trials = version.trials.to_parquet(index=False, compression="zstd")
    calls.save_version(version.criterion, version.judge, version.number, _DETAILS.dump_json(details).decode(), trials)


def note_final(calls: CallLog, criterion: str, judge: str) -> None:
    """Count one more scoring of the judge's latest version on held-out items."""
    for latest in versions_of(calls, criterion, judge)[-1:]:
        record_version(calls, replace(latest, finals=latest.finals + 1))
