"""Find the config keys and commands that our sentences set between backticks, and leave users' backticks alone."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from harness.analyses.results import Results
from harness.analyses.rows import KEY
from harness.messages import segments_of

_CODE = re.compile("`([^`]+)`")


def around_code(text: str, names: Sequence[str]) -> list[str]:
    """Split a sentence into words and code, by turns. A backtick inside one of `names` is part of that name."""
    masked = text
    for name in names:
        masked = masked.replace(name, "_" * len(name))
    parts, start = [], 0
    for code in _CODE.finditer(masked):
        parts += [text[start : code.start()], text[code.start(1) : code.end(1)]]
        start = code.end()
    return [*parts, text[start:]]


def names_with_backticks(audits: Iterable[Results], *others: str) -> list[str]:
    """Return the user's names and values that a sentence may quote and that hold a backtick, the longest first."""
    texts = _texts([*others, *(name for results in audits for name in _names(results))])
    return sorted({text for text in texts if "`" in text}, key=len, reverse=True)


def _names(results: Results) -> Iterator[Any]:
    """Yield names, alone or nested in tuples, lists and mappings."""
    corpus = results.corpus
    yield from (results.manifest.criterion, results.manifest.config, corpus.metadata.title, corpus.scale.labels)
    yield from (*corpus.items, *corpus.ratings, *((pool, one.raters) for pool, one in corpus.by_pool.items()))
    yield from (judge.name for judge in results.manifest.judges)
    yield from {row[1 : len(KEY)] for row in results.rows if row.subject or row.slice or row.condition}
    for caveat in results.caveats:
        segments = segments_of(caveat.text)
        yield from (segment.text for segment in segments if segment.kind != "public" and len(segments) > 1)


def _texts(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, tuple | list | dict):
            yield from _texts(value.items() if isinstance(value, dict) else value)
