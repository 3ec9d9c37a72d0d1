"""What stands in a redacted report for each name that could give away a text or a rater. In doubt, it is hidden."""

import hashlib
import re
from collections.abc import Collection, Iterable
from functools import cached_property

import pandas as pd

from harness.analyses.keys import Slice
from harness.analyses.slices.words import TOPIC
from harness.corpus.corpus import TEXT_COLUMNS, Corpus
from harness.corpus.files.table import quoted
from harness.corpus.tables.columns import USUAL_NAMES
from harness.corpus.tables.ratings import MISSED_RATERS
from harness.spelling import column_key, label_key

_PLAIN_ID = re.compile(r"[!-~]{1,100}")
_PERSON = (
    r"(?:.*_)?(?:rater|annotator|reviewer|worker|labell?er|evaluator|grader|coder|participant|user|author|person"
    r"|assignee|judge|expert|by|who)(?:_?(?:id|name|login|initials|\d+))?|(?:(?:first|last|full|display|sur|nick)_?)?"
    r"name|.*mail.*|login|initials"
)
_TEXTS = "|".join(" ".join(USUAL_NAMES[name] for name in ("prompt", "response", "response_a", "response_b")).split())
_TEXT = rf"(?:.*_)?(?:{_TEXTS}|prompt|response|reference|gold|title|comment|note|rationale|explanation|reason)s?"
_PRIVATE_COLUMN = re.compile(f"{_PERSON}|{_TEXT}")
_PROSE = re.compile(r"(?:\S+\s+){5}\S|\s\S+[.?!]$|[。？！@]|\S{30}")
_QUOTED = re.compile(r"""(?<![\w`])(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")(?!\w)""")
_SHORTEST_QUOTE, _IDS_COMPARED = 10, 1000


def numbered(names: Iterable[str], pattern: str = "#{}") -> dict[str, str]:
    """In the order of a hash of them all, since the names' own order would give r061 away as #61."""
    names = sorted({name for name in names if name})
    salt = hashlib.sha256(repr(names).encode()).digest()
    names.sort(key=lambda name: hashlib.sha256(salt + repr(name).encode()).digest())
    return {name: pattern.format(number) for number, name in enumerate(names, 1)}


class Aliases:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self._texts = corpus, corpus.items.filter(TEXT_COLUMNS)
        self.raters = numbered(corpus.ratings["rater"].unique())
        # A rater who is called 1 or A is not named by every 1 or A.
        self._named = {name.casefold(): alias for name, alias in self.raters.items() if _is_name(name)}
        self.items = numbered(corpus.items["item"], "item #{}") if self._ids_tell() else {}

    def slices(self, found: Collection[Slice]) -> dict[Slice, Slice]:
        """Those that change."""
        values: dict[str, set[str]] = {}
        for attribute, value in (entry for part in found for entry in part):
            values.setdefault(attribute, set()).add(str(value))
        hidden = {name: numbered(self._private(name, seen)) for name, seen in values.items()}
        names = numbered(filter(self._is_a_raters, values), "column #{}")
        changed = {
            part: Slice((names.get(name, name), hidden[name].get(str(value), value)) for name, value in part)
            for part in found
        }
        return {part: alias for part, alias in changed.items() if alias != part}

    def in_warning(self, text: str) -> str:
        """Whatever it quotes goes, unless the report shows that anyway."""
        text = re.sub(f"(?<={re.escape(MISSED_RATERS)}).*(?=\\. )", "…", text, flags=re.DOTALL)
        text = _QUOTED.sub(lambda found: self._quotes.get(found[0], "…"), text)
        return re.sub(r"\S*\w\.[a-z]{3,7}\b", lambda file: self.in_file_name(file[0]), text)

    def in_file_name(self, text: str) -> str:
        """Each rater may have a file or a sheet."""
        for name in sorted((name for name in self._named if name in text.casefold()), key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", self._named[name], text, flags=re.IGNORECASE)
        return text

    @cached_property
    def _quotes(self) -> dict[str, str]:
        corpus = self._corpus
        models = (name for column in corpus.items.filter(corpus.scale.models) for name in corpus.items[column].unique())
        shown = (*corpus.pools, *corpus.scale.labels, *models, *(() if self.items else corpus.items["item"]))
        hidden = {quoted(name): alias for name, alias in (*self.items.items(), *self.raters.items())}
        return {quoted(name): quoted(name) for name in shown} | hidden

    def _ids_tell(self) -> bool:
        """An id may be joined from columns, or made of the first words of a text."""
        ids = self._corpus.items["item"]
        if not all(map(_PLAIN_ID.fullmatch, ids)):
            return True
        step = max(len(ids) // _IDS_COMPARED, 1)
        for name, texts in zip(ids[::step], self._texts.to_numpy()[::step], strict=True):
            bare = list(filter(None, map(_bare, texts)))
            for part in name.split("|"):
                letters = _bare(re.sub(r"^[\W\d_]+|[\W\d_]+$", "", part))
                quotes = len(letters) >= _SHORTEST_QUOTE and any(letters in text for text in bare)
                if quotes or (letters and _bare(part) in bare) or self.in_file_name(part) != part:
                    return True
        return False

    def _private(self, attribute: str, values: set[str]) -> set[str]:
        corpus = self._corpus
        if attribute == TOPIC or _PRIVATE_COLUMN.fullmatch(attribute) or attribute == "cluster":
            return values
        if corpus.has(attribute):
            given = corpus.ratings["item"].map(corpus.items.set_index("item")[attribute])
        elif attribute in corpus.ratings and self.raters:
            given = corpus.ratings[attribute]
        else:
            # Without ids, nothing tells a column of the raters' names from one of their countries.
            return values if attribute in corpus.ratings else set()
        raters = corpus.ratings["rater"].groupby(given).nunique()
        if any(_PROSE.search(value) or value.casefold() in self._named or value in self._whole for value in values):
            return values
        return values & set(raters.index[raters == 1]) if len(self.raters) > 1 else set()

    @cached_property
    def _whole(self) -> set[str]:
        return set(pd.Series(self._texts.to_numpy().ravel(), dtype="str").str.strip())

    def _is_a_raters(self, attribute: str) -> bool:
        """A column that `rater_columns` missed is an attribute, under the rater's name."""
        corpus = self._corpus
        for warning in corpus.about.warnings:
            if missed := warning.partition(MISSED_RATERS)[2].rpartition(". ")[0]:
                values = corpus.items[attribute].unique() if corpus.has(attribute) else ["?"]
                labels = set(map(label_key, values)) <= set(map(label_key, ("", *corpus.scale.labels)))
                if labels or attribute in map(column_key, missed.split(", ")):
                    return True
        return attribute in map(column_key, self._named)


def _is_name(rater: str) -> bool:
    return len(rater) > 2 and any(map(str.isalpha, rater))


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text[:2000].casefold())
