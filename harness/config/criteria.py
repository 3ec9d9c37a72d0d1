"""The `criteria:` section: what differs between the criteria of one run."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from harness import limits
from harness.config.corpus import AnyScale, is_on
from harness.config.replies import ReplyOptions
from harness.config.section import Section, Text
from harness.spelling import column_key

PLACEHOLDER = "{criterion}"
"""In a path, a column's name, a question or a field, this stands for each criterion's name."""

_S = TypeVar("_S", bound=Section)
_R = TypeVar("_R", bound=ReplyOptions)


class CriterionConfig(ReplyOptions):
    """What differs for one criterion.

    Each key overrides the config's key of the same name. The keys about replies apply to recorded replies and to the
    user's own formats.
    """

    question: Text | None = None
    """The question that the built-in prompt asks a model about each item."""
    choices: dict[Text, Text] | None = None
    """What each label means."""
    template: Path | None = None
    """A Jinja file that shows the item."""
    scale: AnyScale | None = None
    """Its own scale: `pairwise`, `{ordinal: [...]}` or `{nominal: [...]}`."""
    label: Text | None = Field(None, min_length=1)
    """Its own column of ratings."""
    labels: dict[Text, Text | None] | None = None
    """Maps your labels to those of its scale."""
    failure: Text | None = None
    """The label that matters to catch."""


class Criterion(NamedTuple):
    """A criterion's name and its own keys."""

    name: str
    keys: CriterionConfig

    @property
    def column(self) -> str:
        """The `column_key` of the column that holds this criterion's labels, if a table has one for each criterion."""
        return column_key(self.keys.label or self.name)

    def reply_options(self, given: _R) -> _R:
        """A judge's options for parsing replies, overridden by this criterion's own.

        Verdict markers that belong to another scale are dropped.
        """
        own = self.keys
        changes = dict[str, object]()
        if own.extracts:
            changes |= {"field": own.field, "pattern": own.pattern}
        if "negate_scores" in own.model_fields_set and given.scores:
            changes["negate_scores"] = own.negate_scores
        if own.score_range and given.scores:
            changes["score_range"] = own.score_range
        marked = (given.verdicts or {}).values()
        if own.verdicts or (own.scale and not all(is_on(own.scale, label) for label in marked)):
            changes["verdicts"] = own.verdicts
        return self.filled_in(given.model_copy(update=changes), "field", "pattern")

    def filled_in(self, section: _S, *keys: str) -> _S:
        """A copy of the section in which this criterion's name replaces `{criterion}` under the given keys."""
        return section.model_copy(update={key: self.filled(getattr(section, key)) for key in keys})

    def filled(self, value: Any) -> Any:
        """The value with this criterion's name in place of `{criterion}`, also inside lists and mappings."""
        if isinstance(value, str | Path):
            return type(value)(str(value).replace(PLACEHOLDER, self.name))
        if isinstance(value, dict):
            return {key: self.filled(entry) for key, entry in value.items()}
        return list(map(self.filled, value)) if isinstance(value, list) else value


def _as_mapping(given: object) -> object:
    names = [given] if isinstance(given, str) else given
    if isinstance(names, list | tuple):
        pairs = [pair for one in names for pair in (one.items() if isinstance(one, dict) else [(str(one), None)])]
        _check_names([str(name) for name, _ in pairs])
        given = dict(pairs)
    return {name: {} if keys is None else keys for name, keys in given.items()} if isinstance(given, dict) else given


def _check_names(names: Any) -> Any:
    if not 0 < len(names) <= limits.CRITERIA:
        raise ValueError(f"a run has 1 to {limits.CRITERIA} criteria, and this has {len(names)}. List each")
    seen: dict[str, str] = {}
    for name in names:
        if not column_key(name):
            raise ValueError("one name is empty. Give it one")
        if column_key(name) in seen:
            raise ValueError(f"'{seen[column_key(name)]}' and '{name}' are the same criterion. Remove one")
        seen[column_key(name)] = name
    return names


Criteria = Annotated[dict[Text, CriterionConfig], BeforeValidator(_as_mapping), AfterValidator(_check_names)]
