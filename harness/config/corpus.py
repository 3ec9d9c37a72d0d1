"""The `corpus:` section."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from harness.config.section import Section, Text, has_criteria
from harness.config.sources import PLAIN_TABLE, SOURCES, formats_giving, published_corpora
from harness.config.tables import LabelOptions, Location, TableConfig, Texts, as_table
from harness.spelling import label_key

_MAX_LABELS = 101

if TYPE_CHECKING:
    RatingsFormat = str
    ItemsFormat = str
    CorpusName = str
else:
    RatingsFormat = Literal[formats_giving("ratings")]
    ItemsFormat = Literal[(PLAIN_TABLE, *formats_giving("items"))]
    CorpusName = Literal[published_corpora()]


class ScaleConfig(Section):
    ordinal: list[Text] | None = None
    """The labels of an ordered scale, lowest first."""
    nominal: list[Text] | None = None
    """The labels of an unordered scale."""

    @field_validator("ordinal", "nominal")
    @classmethod
    def _labels_differ(cls, labels: list[str] | None) -> list[str] | None:
        if labels is not None and not 2 <= len(labels) <= _MAX_LABELS:
            raise ValueError(f"a scale has 2 to {_MAX_LABELS} labels, and this has {len(labels)}. List each label")
        seen: dict[str, str] = {}
        for label in labels or ():
            if not label:
                raise ValueError("one label is empty. Name it or remove it")
            if label_key(label) in seen:
                raise ValueError(f"'{seen[label_key(label)]}' and '{label}' are the same label. Remove one")
            seen[label_key(label)] = label
        return labels

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if (self.ordinal is None) == (self.nominal is None):
            raise ValueError("give either `ordinal` or `nominal`, as in `scale: {ordinal: [1, 2, 3, 4, 5]}`")
        return self


def _as_scale(scale: object) -> object:
    if isinstance(scale, str) and label_key(scale) == "pairwise":
        return "pairwise"
    if not isinstance(scale, dict | ScaleConfig):
        raise ValueError("give pairwise, or a kind with its labels: {ordinal: [1, 2, 3]} or {nominal: [Yes, No]}")
    return scale


AnyScale = Annotated[Literal["pairwise"] | ScaleConfig, BeforeValidator(_as_scale)]
Aspect = Literal["coherence", "consistency", "fluency", "relevance"]


def labels_of(scale: str | ScaleConfig) -> list[str]:
    """The labels of a scale as the config gives it."""
    return (scale.ordinal or scale.nominal or []) if isinstance(scale, ScaleConfig) else ["A", "tie", "B"]


def is_on(scale: str | ScaleConfig, label: str) -> bool:
    """Whether a label is on the scale, whatever its letter case."""
    return label_key(label) in map(label_key, labels_of(scale))


class RatingOptions(LabelOptions):
    """How to read ratings. Each key may stand beside one file of ratings, or under `corpus:` for all of them."""

    format: RatingsFormat = PLAIN_TABLE
    """A plain table, or the export of a labelling or evaluation tool."""
    human_scores: Texts | None = None
    """In an evaluation tool's export, the names of the scores of unknown origin that people gave. By default, no such
    score is taken for a person's."""
    pool: Text | None = Field(None, min_length=1)
    """The pool of every rating in the source, in place of a `pool` column."""
    rater_columns: Texts | dict[Text, Texts] | None = None
    """For a wide table, the columns that each hold one rater's labels; `*` matches any text. Give them by pool,
    as in `{crowd: "worker*", expert: [Ann, Ben]}`, unless the pool comes from elsewhere."""
    not_applicable: Texts | None = None
    """Labels which mean that the question does not apply to the item, such as `N/A`. Figures leave such items out,
    whereas a label that is mapped to null counts as skipped, and widens the intervals."""
    dates: Literal["day_first", "month_first"] | None = None
    """How to read a date such as 01/02/2026, where the column itself does not show it."""


class RatingsConfig(RatingOptions):
    path: Location
    """The file, a glob, or the folder of an evaluation tool's export."""


class ItemsConfig(TableConfig):
    format: ItemsFormat = PLAIN_TABLE
    """A plain table, or an evaluation tool's export, whose `path` may be a folder."""


def _as_sources(value: object) -> object:
    return [as_table(source) for source in (value if isinstance(value, list | tuple) else [value])]


class CorpusConfig(RatingOptions):
    name: CorpusName | None = None
    """A corpus that the harness knows. Leave it out to bring your own tables."""
    path: Location | None = None
    """A local copy of the named corpus."""
    aspect: Aspect | None = None
    """Which of SummEval's four ratings to audit. For several, list them under `criteria`."""
    scale: AnyScale = "pairwise"
    """`pairwise`, `{ordinal: [...]}` or `{nominal: [...]}`."""
    ratings: Annotated[list[RatingsConfig], BeforeValidator(_as_sources), Field(min_length=1)] | None = None
    """People's labels. Give a path, a mapping with the keys of `corpus.ratings`, or a list of either. With
    `sample.from: all`, you can leave it out."""
    items: Annotated[ItemsConfig, BeforeValidator(as_table)] | None = None
    """A table with a row for each item, unless the item columns are beside the ratings."""
    raters: Annotated[TableConfig, BeforeValidator(as_table)] | None = None
    """A table with a row for each rater. Its columns are attributes, and any of them can be the `pool`."""
    merge_mirrored: bool = True
    """Treat two rated pairs as one item if they are the same responses with A and B exchanged."""
    repeated_ratings: bool = False
    """Whether raters labelled items again on purpose, so that all their labels count. Otherwise, repeats that nearly
    all differ from the first label stop the run, since they look like corrections."""

    @model_validator(mode="after")
    def _keys_fit(self, info: ValidationInfo) -> Self:
        given = {
            key
            for key, field in type(self).model_fields.items()
            if (value := getattr(self, key)) is not None
            and (key == "path" or value != field.get_default(call_default_factory=True))
        }
        if self.name is None:
            if self.ratings is None and self.items is None:
                raise ValueError("give your own table as `ratings: FILE`, or a known corpus as `name: mt-bench`")
            if misplaced := sorted(given & {"path", "aspect"}):
                raise ValueError(f"`{misplaced[0]}` belongs to a named corpus. Remove it")
            return self
        entry = SOURCES[self.name]
        if misplaced := sorted(given - {"name", *entry.optional_keys, *entry.required_keys}):
            raise ValueError(f"`{misplaced[0]}` does not apply to {self.name}. Remove it, or remove `name`")
        if has_criteria(info):
            given.add("aspect")
        for key, description in entry.required_keys.items():
            if key not in given:
                raise ValueError(f"{self.name} needs `{key}`: {description}")
        return self
