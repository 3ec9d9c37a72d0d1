"""The columns that a corpus can be sliced by, and their values."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harness.analyses.figure import Caveat, Outputs
from harness.analyses.keys import Slice
from harness.analyses.study import Study
from harness.config.people import PeopleConfig
from harness.corpus.corpus import OVERRIDES, RATING_COLUMNS, TEXT_COLUMNS, Corpus
from harness.errors import suggest
from harness.memo import memoised
from harness.messages import private, public
from harness.spelling import column_key, label_key, name_key
from harness.stats.arrays import MISSING, Bools, Ints

MOST_VALUES = 20
MOST_NAMED_VALUES = 100
FEWEST_ITEMS = 5
_LONGEST_VALUE = 80
_MOSTLY_LABELS = 0.8
_COPY_CORRELATION = 0.3
_ON_REQUEST = ("cluster", "model_a", "model_b", "batch", "shown", "comment", OVERRIDES)
_NEVER = (*TEXT_COLUMNS, *(name for name in RATING_COLUMNS if name not in _ON_REQUEST))


class Attribute(NamedTuple):
    """A column by which the corpus can be sliced."""

    name: str
    of_items: bool
    """Whether it describes items. Otherwise it describes ratings or their raters."""
    values: tuple[str, ...]
    codes: Ints
    """For each item or each rating, an index into `values`, or `MISSING`."""
    left_out: int
    """How many values were too rare to keep."""

    @property
    def slices(self) -> list[Slice]:
        return [Slice([(self.name, value)]) for value in self.values]


def config_problems(people: PeopleConfig, corpus: Corpus) -> dict[str, str]:
    """What the `people:` section names that the corpus lacks, by key."""
    problems, known = {}, _columns(corpus)
    if unknown := [name for name in people.slices or () if column_key(name) not in known]:
        hint = suggest(unknown[0], known) if known else "The corpus has none."
        problems["people.slices"] = f"'{unknown[0]}' is not an attribute of the items or the ratings. {hint}"
    if people.review_pool and name_key(people.review_pool) not in map(name_key, corpus.pools):
        problems["people.review_pool"] = (
            f"'{people.review_pool}' is not a pool. {suggest(people.review_pool, corpus.pools)}"
        )
    return problems


@memoised
def attributes(study: Study) -> list[Attribute]:
    """Return the attributes that the config names, or else every one that can usefully be sliced by."""
    corpus, named = study.corpus, study.settings.people.slices
    known = _columns(corpus)
    if named is not None:
        return [_attribute(corpus, name) for name in dict.fromkeys(map(column_key, named)) if name in known]
    found = (_attribute(corpus, name) for name in known if name not in _ON_REQUEST and _is_modest(corpus, name))
    return [attribute for attribute in found if attribute.values and not _copies_the_label(corpus, attribute.name)]


def items_in(study: Study, part: Slice) -> Bools:
    """For each item of the population, rated or not, whether it is in this slice of one of the study's attributes."""
    ((name, value),) = part
    attribute = next(one for one in attributes(study) if one.name == name)
    own = study.corpus.items[name][attribute.codes == attribute.slices.index(part)]
    column = study.population.corpus.items[name]
    if (own == value).all():
        return (column == value).to_numpy(dtype=bool)
    band = pd.to_numeric(own)
    return pd.to_numeric(column, errors="coerce").between(band.min(), band.max()).to_numpy(dtype=bool)


def holds_labels(corpus: Corpus, name: str) -> bool:
    """Whether a column of the user's own mostly holds the scale's labels, as another rater's column would."""
    if name in ("turn", *_ON_REQUEST) or name not in _columns(corpus):
        return False
    column = corpus.items[name] if corpus.has(name) else corpus.ratings[name]
    return bool(_label_positions(corpus, column[column != ""]).notna().mean() >= _MOSTLY_LABELS)


def _label_positions(corpus: Corpus, column: "pd.Series[str]") -> "pd.Series[float]":
    """The place of each cell's label on the scale, or NaN."""
    positions = {label_key(label): position for position, label in enumerate(corpus.scale.labels)}
    return column.map({cell: positions.get(label_key(str(cell))) for cell in column.unique()}).astype(float)


def _copies_the_label(corpus: Corpus, name: str) -> bool:
    """Whether a column holds labels that follow the ratings. A `difficulty` from 1 to 5 holds labels too, but does
    not."""
    if not holds_labels(corpus, name):
        return False
    ratings = corpus.ratings
    column = ratings["item"].map(corpus.items.set_index("item")[name]) if corpus.has(name) else ratings[name]
    both = pd.DataFrame({"own": _label_positions(corpus, ratings["label"]), "other": _label_positions(corpus, column)})
    return bool(both.corr().to_numpy()[0, 1] > _COPY_CORRELATION)


def left_out(study: Study) -> Outputs:
    """Yield a caveat for each attribute or value that could not be sliced by."""
    people = study.settings.people
    for key, problem in config_problems(people, study.corpus).items():
        yield Caveat(
            public(f"{key}: ") + private(problem, instead="it names something that the corpus lacks."), serious=True
        )
    if people.slices is None and not attributes(study):
        yield Caveat(public(f"Nothing was sliced: no item or rating attribute has 2 to {MOST_VALUES} values."))
    for attribute in attributes(study):
        name = private(attribute.name, kind="column")
        if attribute.left_out:
            unit = "items" if attribute.of_items else "ratings"
            rule = f"a slice needs {FEWEST_ITEMS} {unit}"
            if len(attribute.values) == MOST_NAMED_VALUES:
                rule = f"the commonest {MOST_NAMED_VALUES} are kept"
            yield Caveat(
                public("Slices by ") + name + public(f" leave out {attribute.left_out:,} of its values: {rule}.")
            )
        elif not attribute.values:
            yield Caveat(public("There are no slices by ") + name + public(": the column is empty."))


def _columns(corpus: Corpus) -> list[str]:
    return [
        name for name in dict.fromkeys((*corpus.items, *corpus.ratings)) if isinstance(name, str) and name not in _NEVER
    ]


def _is_modest(corpus: Corpus, name: str) -> bool:
    """Whether a column has a few short values, and is not the label under another name."""
    column = corpus.items[name] if corpus.has(name) else corpus.ratings[name]
    values = column[column != ""].unique()
    if not 2 <= len(values) <= MOST_VALUES or max(len(str(value)) for value in values) > _LONGEST_VALUE:
        return False
    return corpus.has(name) or bool(
        corpus.ratings["label"].groupby(column).nunique().drop("", errors="ignore").max() > 1
    )


def _attribute(corpus: Corpus, name: str) -> Attribute:
    column = corpus.items[name] if corpus.has(name) else corpus.ratings[name]
    codes, values = pd.factorize(_banded(column.mask(column == "")), sort=True)
    sizes = np.bincount(codes[codes != MISSING], minlength=len(values))
    kept = np.sort(np.argsort(-sizes, kind="stable")[:MOST_NAMED_VALUES])
    kept = kept[sizes[kept] >= FEWEST_ITEMS]
    renumbered = np.full(len(values) + 1, MISSING)
    renumbered[kept] = np.arange(len(kept))
    names = tuple(str(value) for value in values[kept])
    return Attribute(name, corpus.has(name), names, renumbered[codes], len(values) - len(kept))


def _banded(column: "pd.Series[str]") -> "pd.Series[str]":
    """Numbers with many values fall into quartiles, each named for its lowest and highest value."""
    if column.name in _ON_REQUEST or column.nunique() <= MOST_VALUES:
        return column
    numbers = pd.to_numeric(column, errors="coerce")
    if (np.isfinite(numbers) != column.notna()).any():
        return column
    quartile = 4 * (numbers.rank() - 0.5) // numbers.count()
    ends = numbers.groupby(quartile).agg(["min", "max"])
    names = [f"{low:.10g} to {high:.10g}" for low, high in ends.to_numpy()]
    bands: Any = quartile.map(dict(zip(ends.index, names, strict=True)))
    banded: pd.Series[str] = bands.astype(pd.CategoricalDtype(names))
    return banded
