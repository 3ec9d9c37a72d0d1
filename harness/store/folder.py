"""The run folder, runs/NAME: its lock, and the snapshots from which results are rebuilt with no model or network."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from harness.corpus.corpus import Corpus
from harness.corpus.sample import Sample
from harness.errors import InputError, UnfinishedError
from harness.spelling import slug
from harness.store.calls import CallLog
from harness.store.manifest import FORMAT_VERSION, Manifest, with_messages, with_segments

CALL_LOG = "calls.sqlite"
_CRITERIA = "criteria"
_MANIFEST = TypeAdapter(Manifest)
_TABLES = ("items", "ratings", "sample", "trials")


class InUse(InputError):
    """Another process holds the folder."""


@dataclass(frozen=True)
class Snapshot:
    """All that the analyses need for one criterion, apart from the replies in the call log."""

    manifest: Manifest
    corpus: Corpus
    sample: Sample
    trials: pd.DataFrame
    """One row for each `judge`, `condition`, `item`, `order` and `repeat`, with `clipped` and `altered`. A
    live judge's rows have the call's `key`; the others have a `reply` or a `code`."""


@dataclass(frozen=True)
class RunFolder:
    """An open run folder. It holds a snapshot for each criterion, and all of them share one call log."""

    path: Path
    calls: CallLog

    def save_all(self, snapshots: Sequence[Snapshot], config: dict[str, Any]) -> None:
        """Store each criterion's snapshot, and remove those of an earlier run that these do not replace.

        `config` is the whole config, before it was narrowed to each criterion.
        """
        folders = {one.manifest.criterion: criterion_folder(self.path, one.manifest.criterion) for one in snapshots}
        for snapshot, folder in zip(snapshots, folders.values(), strict=True):
            _save_snapshot(snapshot, folder)
        if self.path not in folders.values():
            self._save_index(snapshots[-1].manifest, folders, config)
        for stale in {self.path, *(self.path / _CRITERIA).glob("*/")} - set(folders.values()):
            shutil.rmtree(stale / "snapshot", ignore_errors=True)
            with suppress(OSError):
                if stale != self.path:
                    (stale / "manifest.json").unlink()
                    stale.rmdir()

    def _save_index(self, last: Manifest, folders: dict[str, Path], config: dict[str, Any]) -> None:
        """Write the top manifest of a run whose snapshots are in criteria/. It lists them, with their hashes."""
        hashes = {name: sha256(folder / "manifest.json") for name, folder in folders.items()}
        index = replace(
            last, config=config, judges=(), warnings=(), data_hashes=hashes, criteria=tuple(folders), criterion=""
        )
        draft = self.path / "manifest.draft"
        draft.write_bytes(_as_json(replace(index, edited_labels=())))
        draft.replace(self.path / "manifest.json")

    def load_all(self) -> Iterator[Snapshot]:
        """Each criterion's snapshot. They are loaded one at a time, to save memory."""
        manifest = read_manifest(self.path)
        for name in manifest.criteria:
            _check_hash(self.path, manifest, name, criterion_folder(self.path, name) / "manifest.json")
        return (self.load(name) for name in manifest.criterion_names)

    def load(self, criterion: str = "") -> Snapshot:
        """One criterion's snapshot. Raises `InputError` if its files have changed, or the log lacks its replies."""
        folder = criterion_folder(self.path, criterion)
        manifest = read_manifest(folder)
        if manifest.criteria:
            raise InputError(f"The last run in {folder} had `criteria`, and this config has none. Do `harness run`.")
        for name in _TABLES:
            _check_hash(folder, manifest, name, _table_file(folder, name))
        try:
            _ = manifest.settings
        except ValidationError:
            raise _damaged(folder) from None
        items, ratings, sample, trials = (pd.read_parquet(_table_file(folder, name)) for name in _TABLES)
        self._check_replies(manifest, trials)
        drawn = Sample(**{name: sample[name].to_numpy() for name in sample.columns})
        return Snapshot(manifest, Corpus(manifest.corpus, items, ratings), drawn, trials)

    def would_lose_results(self, snapshots: Sequence[Snapshot]) -> bool:
        """Whether saving these snapshots would drop a finished judge's results in favour of a run that failed.

        Here a run has failed if any of its judges stopped before its first reply.
        """
        judges = [judge for snapshot in snapshots for judge in snapshot.manifest.judges]
        if not {judge.name for judge in judges if judge.stopped} - {judge.name for judge in judges if judge.received}:
            return False
        try:
            had = [last.trials["key"][last.trials["judge"].isin(_finished(last.manifest))] for last in self.load_all()]
        except InputError:
            return False
        return not pd.concat(had).isin(pd.concat(snapshot.trials["key"] for snapshot in snapshots)).all()

    def _check_replies(self, manifest: Manifest, trials: pd.DataFrame) -> None:
        for name in _finished(manifest):
            keys = trials["key"][trials["judge"] == name].tolist()
            if lacking := sum(reply is None for reply in self.calls.replies(keys)):
                raise InputError(
                    f"{self.calls.file} lacks {lacking:,} of the {len(keys):,} replies that {name} gave: the file is "
                    "missing, damaged, or older than the rest of the folder. Restore it from a copy, or let "
                    "`harness run --buy-again` ask for them again."
                )


def _save_snapshot(snapshot: Snapshot, folder: Path) -> None:
    """Write drafts, and rename them only once all are written, so that a full disk leaves the last snapshot whole."""
    corpus = snapshot.corpus
    tables = (corpus.items, corpus.ratings, pd.DataFrame(asdict(snapshot.sample)), snapshot.trials)
    files = [*(_table_file(folder, name) for name in _TABLES), folder / "manifest.json"]
    drafts = [file.with_suffix(".draft") for file in files]
    files[0].parent.mkdir(parents=True, exist_ok=True)
    for table, draft in zip(tables, drafts, strict=False):
        table.to_parquet(draft, index=False, compression="zstd")
    hashes = {name: sha256(draft) for name, draft in zip(_TABLES, drafts, strict=False)}
    drafts[-1].write_bytes(_as_json(replace(snapshot.manifest, data_hashes=hashes)))
    for draft, file in zip(drafts, files, strict=True):
        draft.replace(file)


def _check_hash(folder: Path, manifest: Manifest, name: str, file: Path) -> None:
    if name not in manifest.data_hashes:
        raise _damaged(folder)
    if not file.is_file() or sha256(file) != manifest.data_hashes[name]:
        raise InputError(f"{file} is missing or has changed. `harness run` writes it anew.")


def _table_file(folder: Path, name: str) -> Path:
    return folder / "snapshot" / f"{name}.parquet"


def _finished(manifest: Manifest) -> list[str]:
    """The names of the live judges that have all their replies."""
    return [judge.name for judge in manifest.judges if judge.prompts_hash and not judge.stopped]


def last_table(folder: Path, name: str) -> pd.DataFrame | None:
    """One table of the last run's snapshot, if it is there and whole."""
    try:
        return pd.read_parquet(_table_file(folder, name))
    except (OSError, ValueError):
        return None


def criterion_folder(folder: Path, criterion: str) -> Path:
    """The folder of one criterion's snapshot: criteria/NAME, or the run folder itself for the unnamed criterion."""
    return folder / _CRITERIA / slug(criterion) if criterion else folder


def _as_json(manifest: Manifest) -> bytes:
    return _MANIFEST.dump_json(with_segments(manifest), indent=2)


def read_manifest(folder: Path) -> Manifest:
    """Read manifest.json. Raises `InputError` if it is missing, damaged or of a newer format."""
    file = folder / "manifest.json"
    if not file.is_file():
        raise InputError(f"{folder} holds no run: it has no manifest.json. `harness run` makes or resumes one.")
    try:
        stored = json.loads(file.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder} was written by a newer harness. Upgrade to open it.")
        return with_messages(_MANIFEST.validate_python(stored))
    except (ValueError, KeyError, TypeError, ValidationError):
        raise _damaged(folder) from None


def _damaged(folder: Path) -> InputError:
    return InputError(f"{folder / 'manifest.json'} is damaged. Delete it, and `harness run` writes it anew.")


@contextmanager
def open_folder(path: Path) -> Iterator[RunFolder]:
    """Open or create a run folder, locked for this process. The system frees the lock when a process dies."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        with FileLock(path / ".lock", blocking=False):
            if (path / "manifest.json").exists():
                read_manifest(path)
            with closing(CallLog(path / CALL_LOG)) as calls:
                yield RunFolder(path, calls)
    except Timeout:
        raise InUse(f"{path} is in use by another run. Wait for it, or change `name`.") from None
    except OSError as error:
        raise UnfinishedError(
            f"{error.filename or path}: {error.strerror or error}. The replies so far are safe. "
            "Check the disk's space and the folder's permissions, then run again."
        ) from None


def open_existing(path: Path) -> AbstractContextManager[RunFolder]:
    """Like `open_folder`, but a mistyped path is an error, not a new folder."""
    if criterion := read_manifest(path).criterion:
        raise InputError(f"{path} holds one criterion of a run, '{criterion}'. Give the run's folder, two levels up.")
    return open_folder(path)


def sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
