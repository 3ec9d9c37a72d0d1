"""Replacing the files that a command wrote last time, without losing one that a user has edited since."""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from harness.errors import UnfinishedError
from harness.progress import announce
from harness.store.folder import sha256

_SHEET, _NEXT_SHEET = "review.csv", "review.new.csv"
"""People fill in review.csv, and a config may name it, so an edited one stays where it is."""
_UNEDITED_HEADER = re.compile(rb'rank,item,worth,reason(,"?(ratings |verdict )[^,]*)*(,prompt)?(,response(_a|_b)?)*\s*')
"""The header of a review.csv to which nobody has added a column. It decides where the folder has no checksums."""


@contextmanager
def replacing(folder: Path, command: str, unrecorded: Sequence[str] = ()) -> Iterator[Path]:
    """Yields an empty folder to write in, whose files then take the place of the last ones in `folder`.

    If a file cannot be written or replaced, all the last ones stay. `unrecorded` are globs of those that a folder may
    hold from before there was a record of them.
    """
    draft = folder / f".{command}.draft"
    last = folder / f".{command}.last"
    try:
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        yield draft
        _swap(folder, draft, last, folder / f".{command}.json", unrecorded)
        shutil.rmtree(last, ignore_errors=True)
    except OSError as error:
        raise UnfinishedError(
            f"{_culprit(error, draft, folder)} could not be written: {error.strerror or error}. The files of the last "
            f"{command} stay as they were. Close it if another program has it open, check the disk's space and the "
            "folder's permissions, and run again."
        ) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _swap(folder: Path, draft: Path, last: Path, record: Path, unrecorded: Sequence[str]) -> None:
    """Move the last files to `last`, or to kept/ if they were edited, and the draft's files into their place."""
    kept = folder / "kept" / datetime.now(UTC).strftime("%Y-%m-%dT%H%M%S.%f")
    written, moves = _read(record), dict[Path, Path]()
    present = (file for glob in unrecorded for file in folder.glob(glob) if not written)
    for name in sorted({file.relative_to(folder).as_posix() for file in present} | written.keys()):
        file = folder / name
        if not file.is_file() or not file.resolve().is_relative_to(folder.resolve()):
            continue
        if sha256(file) == written.get(name):
            moves[file] = last / name
        elif name != _SHEET or (not written and _UNEDITED_HEADER.fullmatch(file.read_bytes().partition(b"\n")[0])):
            moves[file] = kept / name
    new = {file.relative_to(draft).as_posix(): file for file in draft.rglob("*") if file.is_file()}
    if sheet_stays := _SHEET in new and (folder / _SHEET).exists() and folder / _SHEET not in moves:
        new[_NEXT_SHEET] = new.pop(_SHEET)
    for name in new:
        if (folder / name).exists():
            moves.setdefault(folder / name, kept / name)
    for part in draft.iterdir():
        if part.is_dir():
            (folder / part.name).mkdir(exist_ok=True)
    (draft / record.name).write_text(json.dumps({name: sha256(file) for name, file in sorted(new.items())}, indent=0))
    if record.exists():
        moves[record] = last / record.name
    moves[draft / record.name] = record
    _move_all(moves | {file: folder / name for name, file in new.items()})
    if sheet_stays:
        announce(f"{folder / _SHEET} was edited, so it stays as it is. The new queue is {_NEXT_SHEET}.")
    if kept.exists():
        announce(f"Files that {'were' if written else 'may have been'} edited are now in {kept}.")


def _move_all(moves: dict[Path, Path]) -> None:
    """Move each file to its target. If one move fails, undo those before it."""
    with ExitStack() as undo:
        for file, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
            undo.callback(target.replace, file)
        undo.pop_all()


def _culprit(error: OSError, draft: Path, folder: Path) -> Path:
    """The file that failed, under the name by which the user knows it."""
    if error.filename:
        file = Path(error.filename)
    else:
        # A write to a full disk names no file.
        files = (file for file in draft.rglob("*") if file.is_file())
        file = max(files, key=lambda file: file.stat().st_mtime_ns, default=folder)
    return folder / file.relative_to(draft) if file.is_relative_to(draft) else file


def _read(record: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(record.read_bytes()))
    return {}
