"""What a shared report says in place of each private value: a rater, a file, a sheet, an item id or a slice.

Whether a column or an id is private is decided here, from the data, before any sentence is written. In doubt, it is.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import pandas as pd

from harness.analyses.correction.group_sizes import GROUP_SIZES
from harness.analyses.keys import Name, Pair, Slice
from harness.analyses.results import Results
from harness.analyses.slices.attributes import holds_labels
from harness.analyses.slices.words import topic_attribute
from harness.corpus.corpus import TEXT_COLUMNS, Corpus, CorpusMetadata
from harness.corpus.groups import FILE, GROUP_MARK
from harness.corpus.tables.columns import USUAL_NAMES
from harness.messages import Message, Segment, public, segments_of
from harness.report.names import Names
from harness.spelling import label_key
from harness.store.manifest import Manifest

UNNAMED = "Audit"
"""The title of a run whose name is private."""
_PLAIN_ID = re.compile(r"[!-~]{1,100}")
_PERSON = (
    r"(?:.*_)?(?:rater|annotator|reviewer|worker|labell?er|evaluator|grader|coder|participant|user|author|person"
    r"|assignee|judge|expert|by|who)(?:_?(?:id|name|login|initials|\d+))?|(?:(?:first|last|full|display|sur|nick)_?)?"
    r"name|.*mail.*|login|initials"
)
_CUSTOMER = (
    r"(?:.*_)?(?:(?:cust(?:omer)?|client|tenant|acct|account|org|organi[sz]ation|workspace|merchant|vendor|seller|buyer"
    r"|patient|contact|request[eo]r|caller|sender|recipient|employee|member|owner|subscriber|student|applicant)s?"
    r"|company|companies)"
    r"(?:_?(?:id|uuid|name|login|initials|number|num|no|code|ref|slug|domain|\d+))?"
)
_TEXTS = "|".join(" ".join(USUAL_NAMES[name] for name in ("prompt", "response", "response_a", "response_b")).split())
_TEXT = (
    rf"(?:.*_)?(?:{_TEXTS}|prompt|response|reference|gold|expected|truth|title|subject_line|description|content|body"
    r"|message|passage|document|snippet|rubric|comment|note|remark|feedback|critique|rationale|explanation|reason"
    r"|justification)s?"
)
_SECRET = r".*(?:keys?(?![a-z])|token(?![a-z])|secret|passw(?:or)?d|passphrase|pwd|credential|authorization|cookie).*"
_PRIVATE_COLUMN = re.compile(f"{_PERSON}|{_CUSTOMER}|{_TEXT}|{_SECRET}")
_KEY_PREFIX = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:[spr]k|gsk|hf|gh[opsu]|github_pat|glpat|xox[a-z]|xai|pplx)[-_]|AKIA|AIza|eyJ|Bearer )\S{8}"
)
_RANDOM_LETTERS = re.compile(r"(?=[A-Za-z]{0,30}\d)(?=\d{0,30}[A-Za-z])[A-Za-z\d]{12}|(?i:key|token|secret|password)=")
_PROSE = re.compile(r"(?:\S+\s+){5}\S|\s\S+[.?!]$|[。？！@]|\S{30}")
_ISO_WEEK = re.compile(r"\d{4}-W\d\d")
_SHORTEST_WORD = 3
_SHORTEST_QUOTE = 10
_IDS_COMPARED = 300


def numbered(names: Iterable[str], pattern: str = "#{}") -> dict[str, str]:
    """Give each name a numbered alias.

    They are numbered in the order of a salted hash, since sorted order would give r061 away as #61.
    """
    names = sorted({name for name in names if name})
    salt = hashlib.sha256(repr(names).encode()).digest()
    names.sort(key=lambda name: hashlib.sha256(salt + repr(name).encode()).digest())
    return {name: pattern.format(number) for number, name in enumerate(names, 1)}


def shared_title(metadata: CorpusMetadata, built_in: bool) -> str:
    """Return the corpus's title if it is built in. That of a user's own corpus is made of its files' names."""
    return metadata.title if built_in else "The corpus"


def shared_run_name(name: str, manifest: Manifest, corpus: Corpus, instead: str = UNNAMED) -> str:
    """Return the name of a run or its folder, or `instead` if it gives away a rater or a file.

    `harness init` names a run after its file.
    """
    stems = (segment.text.partition(".")[0] for segment in _sources(manifest) if segment.kind != "public")
    own = [*corpus.ratings["rater"].unique(), *(stem for stem in stems if _bare(stem)[:40] in _bare(name))]
    return instead if Names(own, corpus.pools).are_among(name) else name


class Aliases:
    """The replacement for each private value of a run. One numbering serves all its criteria."""

    def __init__(self, audits: Sequence[Results]) -> None:
        self._corpora = corpora = [audit.corpus for audit in audits]
        self.raters = numbered(rater for corpus in corpora for rater in corpus.ratings["rater"].unique())
        sources = [segment for audit in audits for segment in _sources(audit.manifest)]
        self._files = _in_order((one.text for one in sources if one.kind == "file"), "file {}")
        self._sheets = _in_order((one.text for one in sources if one.kind == "sheet"), "{}")
        shown = [name for audit in audits for name in (*audit.corpus.pools, audit.manifest.criterion)]
        people = [*self.raters, *(name for audit in audits for name in _other_raters(audit))]
        self._people = Names(people, shown)
        # A file is often named after its judge, its model or what all its ids start with.
        subjects = [name for audit in audits for name in _subjects(audit)]
        self._sources = Names([*self._files, *self._sheets], [*shown, *subjects])
        columns = {name for corpus in corpora for name in (*corpus.items, *corpus.ratings)}
        hidden = numbered(filter(self._is_named_after_someone, columns), "column #{}")
        self._columns = {name: name for name in columns} | hidden
        self._by_file = any(audit.manifest.settings.group_column == FILE for audit in audits)
        groups = list(dict.fromkeys(part for audit in audits for part in _groups_of(audit)))
        self.slices = self._slices({part for audit in audits for part in _slices_of(audit)}, groups)
        self.items: dict[str, str] = {}
        if any(map(self._ids_may_be_private, corpora)) or any(map(self._ids_name_a_private_group, audits)):
            self.items = numbered((item for corpus in corpora for item in corpus.items["item"]), "item #{}")
        self._by_kind = {
            "file": self._files,
            "sheet": self._sheets,
            "rater": self.raters,
            "column": self._columns,
            "slice": {str(part): str(alias) for part, alias in self.slices.items()},
        }

    def message(self, text: str) -> Message:
        """The message with each private segment replaced. All of a plain string is private."""
        return public("".join(map(self._shared, segments_of(text))))

    def source(self, name: str) -> Message:
        """Return the numbered alias of a file, and of its sheet."""
        return self.message(Message(_as_source(name)))

    def _shared(self, segment: Segment) -> str:
        if segment.kind == "public":
            return segment.text
        return self._by_kind.get(segment.kind, {}).get(segment.text, segment.instead)

    def _is_named_after_someone(self, column: str) -> bool:
        """Whether a column's name may give a rater away, as `Anna confidence` does.

        A file, a sheet or any column of labels may be named after its rater too.
        """
        if any(holds_labels(corpus, column) for corpus in self._corpora):
            return True
        return self._people.are_within(column) or self._sources.are_within(column)

    def _slices(self, found: set[Slice], groups: list[Slice]) -> dict[Slice, Slice]:
        """The alias of each slice. Private `groups` are numbered in their order, so that a reader can tell which is the
        newer, unless they are people or customers."""
        values: dict[str, set[str]] = {}
        for attribute, value in (entry for part in found for entry in part):
            values.setdefault(attribute, set()).update(value if isinstance(value, Pair) else [value])
        hidden = {name: numbered(self._private_values(name, seen)) for name, seen in values.items()}
        if self._by_file and FILE in values and not all(map(_ISO_WEEK.fullmatch, values[FILE])):
            hidden[FILE] = numbered(values[FILE])  # A group may be named after a folder, which no source is.
        if groups and hidden[column := groups[0][0][0]] and not _PRIVATE_COLUMN.fullmatch(column):
            names = [str(part[0][1]) for part in groups]
            if column == FILE or not any(map(self._people.are_among, names)):
                hidden[column] = _in_order([*names, *hidden[column]], "#{}")

        def alias(name: str, value: Name) -> Name:
            if isinstance(value, Pair):
                return Pair(*(hidden[name].get(one, one) for one in value))
            return hidden[name].get(value, value)

        return {
            part: Slice((self._columns.get(name, name), alias(name, value)) for name, value in part) for part in found
        }

    def _ids_name_a_private_group(self, audit: Results) -> bool:
        """Whether ids end in the name of a group that is not shown, as those that several groups share do."""
        column = audit.manifest.settings.group_column
        hides = any(alias != part for part, alias in self.slices.items() if column in dict(part))
        unknown = column is not None and not any(column in dict(part) for part in self.slices)
        return (hides or unknown) and bool(audit.corpus.items["item"].str.contains(GROUP_MARK, regex=False).any())

    def _private_values(self, attribute: str, values: set[str]) -> set[str]:
        if attribute in (*map(topic_attribute, self._corpora), "cluster") or _PRIVATE_COLUMN.fullmatch(attribute):
            return values
        corpora = [corpus for corpus in self._corpora if corpus.has(attribute) or attribute in corpus.ratings]
        if not corpora or attribute in corpora[0].scale.models:
            return set()
        # Without ids, nothing tells a column of the raters' names from one of their countries.
        if not self.raters and not all(corpus.has(attribute) for corpus in corpora):
            return values
        if self._columns[attribute] != attribute or any(map(self._looks_private, values)):
            return values
        return {value for corpus in corpora for value in values & _values_of_one_rater(corpus, attribute)}

    def _looks_private(self, value: str) -> bool:
        if any(pattern.search(value) for pattern in (_PROSE, _KEY_PREFIX, _RANDOM_LETTERS)):
            return True
        return value in self._whole_texts or self._names_someone(value)

    def _names_someone(self, value: str) -> bool:
        return self._people.are_among(value) or self._sources.are_among(value)

    @cached_property
    def _whole_texts(self) -> set[str]:
        texts = (column for corpus in self._corpora for _, column in corpus.items.filter(TEXT_COLUMNS).items())
        return {text for column in texts for text in column[column.str.len() < 200].str.strip().tolist()}

    def _ids_may_be_private(self, corpus: Corpus) -> bool:
        """Whether the item ids may be private. An id may be joined from columns, or made of a text's first words."""
        some = _some_items(corpus)
        models = set(corpus.models[0])
        quoted_words = set()
        if not all(map(_PLAIN_ID.fullmatch, corpus.items["item"].tolist())):
            return True
        if any(map(self._names_someone, some["item"])) or any(map(_KEY_PREFIX.search, some["item"])):
            return True
        for name, texts in zip(some["item"], some.filter(TEXT_COLUMNS).to_numpy(), strict=True):
            for part in set(name.split("|")) - models:
                if len(letters := _bare(re.sub(r"^[\W\d_]+|[\W\d_]+$", "", part))) < _SHORTEST_WORD:
                    continue
                bare = list(map(_bare, texts))
                if any(letters in text for text in bare):
                    if len(letters) >= _SHORTEST_QUOTE or _bare(part) in bare:
                        return True
                    quoted_words.add(letters)
        # A few words, as in `maths-12`, are categories. Many are the texts' own.
        return len(quoted_words) > len(some) / 5


def _in_order(names: Iterable[str], pattern: str) -> dict[str, str]:
    return {name: pattern.format(number) for number, name in enumerate(dict.fromkeys(names), 1)}


def _sources(manifest: Manifest) -> Iterator[Segment]:
    """The files and sheets that were read, in that order."""
    for accounts in (manifest.corpus.accounts, *(judge.accounts for judge in manifest.judges)):
        for load_report in accounts:
            yield from _as_source(load_report.source)


def _subjects(audit: Results) -> Iterator[str]:
    """Names that a report shows anyway: of judges, of models, and the word that starts every id."""
    yield from (judge.name for judge in audit.manifest.judges)
    yield from audit.corpus.models[0]
    prefixes = {re.split(r"[\W\d_]", item)[0] for item in _some_items(audit.corpus)["item"]}
    if len(prefixes) == 1:
        yield from prefixes


def _some_items(corpus: Corpus) -> pd.DataFrame:
    """Return an evenly spaced sample of the items, large enough to show how the ids are made."""
    return corpus.items[:: max(len(corpus) // _IDS_COMPARED, 1)]


def _as_source(name: str) -> tuple[Segment, ...]:
    """Split a source's name into segments. Run folders of formats 1 and 2 hold a file and its sheet as one name."""
    return name.segments if isinstance(name, Message) else (Segment(name, "file"),)


def _other_raters(audit: Results) -> Iterator[str]:
    """Raters who have no rating here: those that a warning names, and the columns of labels in a wide table."""
    corpus = audit.corpus
    options = audit.manifest.config.get("corpus") or {}
    for warning in corpus.metadata.warnings:
        yield from (segment.text for segment in segments_of(warning) if segment.kind == "rater")
    given = [table.get("rater_columns") for table in (options, *(options.get("ratings") or ()))]
    for columns in filter(None, given):
        for names in columns.values() if isinstance(columns, dict) else [columns]:
            yield from names
    if any(given):
        labels = set(map(label_key, ("", *corpus.scale.labels)))
        for name, cells in corpus.items.drop(columns=["item", "cluster"]).items():
            if all(label_key(cell) in labels for cell in cells.unique()):
                yield str(name)


def _slices_of(audit: Results) -> set[Slice]:
    columns = (table["slice"] for table in audit.typed_tables.values() if "slice" in table)
    return {row.slice for row in audit.rows}.union(*columns)


def _groups_of(audit: Results) -> list[Slice]:
    """The groups of `by`, in their order."""
    table = audit.typed_tables.get(GROUP_SIZES)
    return [] if table is None else [part for part in table["slice"] if not isinstance(part[0][1], Pair)]


def _values_of_one_rater(corpus: Corpus, attribute: str) -> set[str]:
    """The values that point to one rater among several, as a country may."""
    raters = corpus.ratings["rater"]
    if raters.nunique() < 2:
        return set()
    given: pd.Series[str]
    if corpus.has(attribute):
        given = corpus.items[attribute].take(corpus.item_of_rating).set_axis(raters.index)
    else:
        given = corpus.ratings[attribute]
    counts = raters.groupby(given).nunique()
    return set(counts.index[counts == 1])


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text[:2000].casefold())
