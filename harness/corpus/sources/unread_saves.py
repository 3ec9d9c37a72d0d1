"""Finds the files that a labelling page saved, which lie beside the config and which it does not read."""

from collections.abc import Iterator
from pathlib import Path

from harness.config.criteria import PLACEHOLDER
from harness.config.root import Config
from harness.config.tables import paths_of
from harness.corpus.files.read import matching_files
from harness.corpus.tables.saves import PAGE
from harness.messages import private, public

_HEADER_BYTES = 4000


def unread_save_warnings(config: Config) -> Iterator[str]:
    """A warning that names them, if there are any."""
    folder = config.locate(".")
    if not (saved := sorted(filter(_is_saved_by_a_page, folder.glob("*-by-*.csv")))):
        return
    patterns = (path for ratings in config.corpus.ratings or () for path in paths_of(ratings.path))
    read = {
        path.resolve()
        for pattern in patterns
        for path in matching_files(Path(str(pattern).replace(PLACEHOLDER, "*")), folder)
    }
    if unread := [path.name for path in saved if not {path.resolve(), folder.resolve()} & read]:
        files, them = ("files", "them") if unread[1:] else ("file", "it")
        yield (
            public(f"`corpus.ratings` leaves out {len(unread):,} {files} that a labelling page saved")
            + private(f" ({', '.join(unread)})", instead="")
            + public(f", so no figure uses the answers in {them}. List {them} there, or move {them} to another folder.")
        )


def _is_saved_by_a_page(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return PAGE.encode() in file.read(_HEADER_BYTES).replace(b"\0", b"").partition(b"\n")[0]
    except OSError:
        return False
