"""The `field` or `pattern` that would read a judge's replies, found by trying the forms that they hold."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from harness.corpus.files.table import as_yaml
from harness.corpus.scale import Scale
from harness.trials.exchange import Reply
from harness.trials.parsing import ReplyParser, answer_in
from harness.trials.parsing.errors import is_among_error_words, is_error_text
from harness.trials.parsing.fields import JsonObject, as_text, objects_in
from harness.trials.parsing.markers import is_negated
from harness.trials.parsing.text import plain

_TRIED = 200
_CHARACTERS = 4_000
_CANDIDATES = 8
_DEPTH = 5
_ENOUGH, _NEARLY_ALL, _AS_GOOD = 0.5, 0.95, 0.9
_DECISIVE = re.compile("final|overall|verdict|最终")
_NAMES_A_VERDICT = re.compile("label|score|rating|grade|winner|result|decision|judg|choice")
_CUE = re.compile(r"(?:([^\W\d]{2,20}) )?([^\W\d]{2,20}(?: ?[:=]| is)|<\w{1,20}>)\s*$")


class Proposal(NamedTuple):
    """Config keys that would parse a judge's replies."""

    keys: dict[str, Any]
    """`field` or `pattern`, and `verdicts` where what is found needs mapping."""
    share: float
    """The share of the replies tried that it parses."""

    @property
    def line(self) -> str:
        """The keys as entries of a YAML mapping. A pattern takes single quotes, in which a backslash is itself."""
        quoted = {"pattern": "'" + self.keys.get("pattern", "").replace("'", "''") + "'"}
        return ", ".join(f"{key}: {quoted.get(key) or as_yaml(value)}" for key, value in self.keys.items())


def propose(replies: Sequence[str], scale: Scale, current: ReplyParser | None = None) -> Proposal | None:
    """Propose a `field` or `pattern` for these replies.

    None if nothing parses half of them, or if `current`, by default the usual markers, does as well.
    """
    filled = [reply for reply in replies if reply.strip() and len(reply) <= 5 * _CHARACTERS]
    tried = filled[:: len(filled) // _TRIED + 1]
    usual, current = ReplyParser.by_convention(scale), current or ReplyParser.by_convention(scale)
    verdicts = [current.parse(Reply(reply)) for reply in tried]
    settled = sum(not (verdict.cause or verdict.conflict) for verdict in verdicts)
    if settled >= _NEARLY_ALL * len(tried):
        return None
    labels = usual.words or {label: code for code, label in enumerate(scale.labels)}
    if current.scores:
        labels = {"0": 0, "10": 1}  # Any numerals will do, for patterns that look for a number.
    own = {} if current == usual else current.markers or current.words
    texts = [answer_in(reply) or "" for reply in tried]
    candidates = [*_fields(texts, labels, own, scale), *_patterns(texts, labels, own)]
    if current.scores:
        candidates = [replace(candidate, words={}, scores=True) for candidate in candidates]
    read = [sum(not candidate.parse(Reply(reply)).cause for reply in tried) for candidate in candidates]
    needed = max(_AS_GOOD * max(read, default=0), _ENOUGH * len(tried), settled + 1)
    for candidate, count in zip(candidates, read, strict=True):
        if count >= needed and not _misreads(candidate, filled):
            return Proposal(_keys(candidate, labels, own, scale), count / len(tried))
    return None


def _misreads(candidate: ReplyParser, replies: Sequence[str]) -> bool:
    """Whether a pattern would read, in any reply, the `pass` of "This does not pass." or the 3 of "Retry 3"."""
    if not candidate.pattern:
        return False
    pattern = re.compile(candidate.pattern)
    for reply in set(replies):
        text = "" if is_error_text(reply) else plain(answer_in(reply) or "")
        matches = list(pattern.finditer(text))
        if matches and is_negated(text.lower(), *matches[-1].span(1)):
            return True
        if matches and matches[-1][1].isdecimal() and is_among_error_words(text, matches[-1].start(1)):
            return True
    return False


def _keys(parser: ReplyParser, labels: dict[str, int], own: dict[str, int], scale: Scale) -> dict[str, Any]:
    keys: dict[str, Any] = {"field": parser.field} if parser.field else {"pattern": parser.pattern}
    mapped = {word: code for word, code in parser.words.items() if labels.get(word) != code}
    if not mapped.items() <= own.items():
        keys["verdicts"] = {word: scale.labels[scale.label_of_code[code]] for word, code in mapped.items()}
    return keys


def _preference(name: str) -> tuple[bool, bool]:
    """A sort key that puts first the names that sound like a final verdict."""
    return not _DECISIVE.search(name.lower()), not _NAMES_A_VERDICT.search(name.lower())


def _fields(texts: list[str], labels: dict[str, int], own: dict[str, int], scale: Scale) -> Iterator[ReplyParser]:
    """A parser for each JSON path that is common in the texts, the likeliest first."""
    values: dict[tuple[str, ...], Counter[str]] = {}
    for text in texts:
        for _, parsed in objects_in(text):
            for path, value in _leaves(parsed, ()):
                values.setdefault(path, Counter())[value] += 1
    known = ReplyParser(words=labels | own)
    common = [path for path, found in values.items() if found.total() >= _ENOUGH * len(texts)]
    for path in sorted(common, key=lambda path: (*_preference(".".join(path)), len(path)))[: 3 * _CANDIDATES]:
        unknown = (value for value in values[path] if known.code_of(value) is None)
        meanings = {value: _meaning(path[-1], value, known, own, scale) for value in sorted(unknown, reverse=True)}
        mapped = {value: code for value, code in meanings.items() if code is not None}
        yield ReplyParser(words=labels | (mapped or own), field=".".join(path))


def _leaves(node: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(node, JsonObject) and len(path) < _DEPTH:
        for key, value in node:
            if re.fullmatch(r"[\w -]{1,40}", key):
                yield from _leaves(value, (*path, key))
    elif path and 0 < len(text := as_text(node)) <= 40:
        yield path, text


def _meaning(key: str, value: str, known: ReplyParser, own: dict[str, int], scale: Scale) -> int | None:
    """The code for a JSON value: by the user's markers or, with two labels, as true or false of a key that is one."""
    if own and (code := ReplyParser(words=own).code_of(f"{json.dumps(key)}: {value}")) is not None:
        return code
    named = known.code_of(re.sub("^is_|ed$", "", key)) if known.code_of(key) is None else known.code_of(key)
    if len(scale.labels) != 2 or named is None or value not in ("true", "false"):
        return None
    return named if value == "true" else 1 - named


def _patterns(texts: list[str], labels: dict[str, int], own: dict[str, int]) -> Iterator[ReplyParser]:
    """Parsers with patterns to try: after words that announce a verdict, as a fraction, and by place in the reply."""
    words = sorted(own or [word for word in labels if not set(word) & set("<>=")] or labels, key=len, reverse=True)
    numeric = all(re.fullmatch(r"-?\d+(\.\d+)?", word) for word in words)
    # A lone letter in another case is an article.
    flags = "(?i)" if not numeric and min(map(len, words)) > 1 else ""
    edges = [r"\b" if all(word[place].isalnum() for word in words) else "" for place in (0, -1)]
    group = r"(\d+)" if numeric else f"({'|'.join(map(_literal, words))}){edges[1]}"
    answer = re.compile(flags + edges[0] + group)
    cues = Counter(cue for text in texts for cue in _cues(plain(text)[-_CHARACTERS:], answer))
    common = sorted((cue for cue, _ in cues.most_common(_CANDIDATES)), key=lambda cue: (*_preference(cue), len(cue)))
    patterns = [rf"{_literal(cue)}\s*{group}" for cue in common]
    if numeric:
        patterns.append(rf"{group}\s*(?:/|out of)\s*{max(words, key=float)}")
    patterns += [f"{edges[0]}{group} is better", rf"^\W*{group}", rf"{edges[0]}{group}\W*$"]
    return (ReplyParser(words=labels | own, pattern=flags + pattern) for pattern in patterns)


def _cues(text: str, answer: re.Pattern[str]) -> list[str]:
    """What stands before each answer in a text, the last one first."""
    cues = []
    for found in answer.finditer(text):
        before = text[max(found.start() - 50, 0) : found.start()]
        if cue := _CUE.search(before):
            cues.append(cue[2])
            if cue[1]:
                cues.append(f"{cue[1]} {cue[2]}")
        elif (word := "".join(before.split()[-1:])).isalpha() and _DECISIVE.search(word.lower()):
            cues.append(word)
    return list(dict.fromkeys(reversed(cues)))


def _literal(text: str) -> str:
    return re.sub(r"([\\.^$*+?()\[\]{}|])", r"\\\1", text)
