"""Replacing the files that a command wrote last time, without losing one that a user has edited since."""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from harness.progress import announce
from harness.store.folder import sha256

_SHEET, _NEXT_SHEET = "review.csv", "review.new.csv"
"""People fill it in, and a config may name it, so it stays where it is."""
_FIRST_HEADER = re.compile(rb'rank,item,worth,reason(,"?(ratings |verdict )[^,]*)*(,prompt)?(,response(_a|_b)?)*\s*')


@contextmanager
def replacing(folder: Path, command: str, unrecorded: Sequence[str] = ()) -> Iterator[Path]:
    """Yields an empty folder to write in, whose files then move into `folder`.

    The last files go first, so that after a failure none can pass for new. `unrecorded` are globs of those that a
    folder may hold from before there was a record of them.
    """
    record, draft = folder / f".{command}.json", folder / f".{command}.draft"
    kept = folder / "kept" / datetime.now(UTC).strftime("%Y-%m-%dT%H%M%S.%f")
    written = _read(record)
    present = (file for glob in unrecorded for file in folder.glob(glob) if not written)
    found = {file.relative_to(folder).as_posix() for file in present} | written.keys()
    for name in sorted(found):
        file = folder / name
        if not file.is_file() or not file.resolve().is_relative_to(folder.resolve()):
            continue
        if sha256(file) == written.get(name):
            file.unlink()
        elif name != _SHEET or (not written and _FIRST_HEADER.fullmatch(file.read_bytes().partition(b"\n")[0])):
            _move(file, kept / name)
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
        new = {file.relative_to(draft).as_posix(): file for file in draft.rglob("*") if file.is_file()}
        if _SHEET in new and (folder / _SHEET).exists():
            new[_NEXT_SHEET] = new.pop(_SHEET)
            announce(f"{folder / _SHEET} was edited, so it stays as it is. The new queue is {_NEXT_SHEET}.")
        record.write_text(json.dumps({name: sha256(file) for name, file in sorted(new.items())}, indent=0))
        for name, file in new.items():
            if (folder / name).exists():
                _move(folder / name, kept / name)
            _move(file, folder / name)
        for empty in draft.iterdir():
            (folder / empty.name).mkdir(exist_ok=True)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if kept.exists():
            announce(f"Files that {'were' if written else 'may have been'} edited are now in {kept}.")


def _read(record: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(record.read_bytes()))
    return {}


def _move(file: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(file, target)
