"""Reads back a sheet that `harness label` wrote, whatever the config says of the user's other tables."""

from pathlib import Path

from harness.config.corpus import RatingsConfig
from harness.config.sources import PLAIN_TABLE
from harness.corpus.corpus import DRAWN_BY, DRAWN_BY_LABEL_COMMAND
from harness.corpus.files.read import InputFile
from harness.corpus.scale import Scale
from harness.corpus.tables.draws import is_sheet
from harness.decoding import read_bytes
from harness.spelling import label_key

_BLANK = b" \r\n[]\xef\xbb\xbf"
_CANNOT_TELL = ("cannot tell", "can't tell", "cant tell")


def is_blank(file: InputFile) -> bool:
    """Whether a file is an empty placeholder for ratings that are yet to come."""
    path = file.content
    return isinstance(path, Path) and path.is_file() and path.stat().st_size < 9 and not path.read_bytes().strip(_BLANK)


def format_of(file: InputFile, named: str) -> str:
    """The format in which to read a file: the one that the config names, unless the file is a labelling sheet."""
    if not isinstance(file.content, Path):
        return named
    if file.content.suffix.lower() in (".xlsx", ".ods", ".xls"):
        return PLAIN_TABLE if named == PLAIN_TABLE or is_sheet(file.table()) else named
    data = read_bytes(file.content)
    if DRAWN_BY.encode() not in data or DRAWN_BY_LABEL_COMMAND.encode() not in data:
        return named
    exported = data.lstrip()[:1] in (b"[", b"{") and (b'"data":' in data or b'"annotator"' in data)
    return "label-studio" if exported else PLAIN_TABLE


def sheet_labels(scale: Scale) -> dict[str, str | None]:
    """The phrases such as "cannot tell" that mean no label on a sheet, unless the scale has them as labels."""
    return {words: None for words in _CANNOT_TELL if words not in map(label_key, scale.labels)}


def sheet_options(inherited: RatingsConfig, given: RatingsConfig, scale: Scale) -> RatingsConfig:
    """The options for a sheet: its own keys, the shared `pool`, and the shared mapping of labels not on the scale."""
    own = set(map(label_key, scale.labels))
    labels = {theirs: ours for theirs, ours in inherited.labels.items() if label_key(theirs) not in own}
    shared = {"pool": inherited.pool, "not_applicable": inherited.not_applicable, "labels": labels | given.labels}
    return given.model_copy(update=shared)
