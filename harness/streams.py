"""Standard output and error, set up for files and pipes."""

import io
import sys
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Pipe(io.FileIO):
    """Drops what is written once the reader has gone, as `head` does after its lines.

    The command then finishes its work, and its exit status still says whether the gates passed.
    """

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return memoryview(data).nbytes


def prepare_streams() -> None:
    sys.stdout, sys.stderr = _prepared(sys.stdout), _prepared(sys.stderr)


def _prepared(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if stream in (sys.__stdout__, sys.__stderr__) and not stream.isatty():
        stream = io.TextIOWrapper(io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False)), line_buffering=True)
    # Output to a file or a pipe otherwise takes the locale's encoding, which may lack "−" or the letters of a name.
    stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    return stream
