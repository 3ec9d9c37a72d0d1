"""What a sheet holds: all that a rater needs, and nothing that tells who wrote a response or what a judge said."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.config.root import Config
from harness.corpus.corpus import DRAWN_BY, DRAWN_BY_LABEL_COMMAND, INCLUSION_PROBABILITY, RATING_COLUMNS, ROUND, Corpus
from harness.corpus.groups import given_ids
from harness.corpus.tables.checksums import CHECKSUM, DRAW, checksums, draw_name, with_groups
from harness.corpus.tables.draws import POSITION, SHEET_RECORD, SWAPPED, opaque_id
from harness.corpus.tables.masked_cells import masked_probability
from harness.corpus.tables.mirrors import MergedCorpus, swap_sides
from harness.corpus.tables.pools import ONLY_POOL
from harness.labelling.draw import SheetDraw
from harness.stats.arrays import Bools
from harness.trials.checks import checked_choices
from harness.trials.condition import own
from harness.trials.templates import Templates

_ASKED = ("history", "history_a", "history_b", "prompt")
_USUAL_CONTEXT = ("context", "reference")
_PAIR_CHOICES = {"A": "response A is better", "tie": "neither is better", "B": "response B is better"}
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_REWRITTEN = re.compile(rf"\W.*|true|false|(?![1-9]\d{{0,10}}$|0$)([\d\W]|(?<=\d)e|{_MONTH}|[ap]m)+", re.I | re.S)


class SheetQuestion(NamedTuple):
    text: str
    choices: dict[str, str]
    """Every label, with what it means or else ""."""


@dataclass(frozen=True)
class LabellingSheet:
    """The rows of a labelling sheet, and the questions that its raters answer."""

    items: "pd.Series[str]"
    record: pd.DataFrame
    """How each item was drawn. Raters need not see it."""
    texts: pd.DataFrame
    questions: dict[str, SheetQuestion]
    """The question of each criterion. With criteria, `texts` has each row's `criterion` and `question`."""
    reveal: pd.DataFrame | None = None
    """On a re-check, what the rater may see of each row once it has a blind label: `earlier_label`, `judge_verdict`
    and `judge_explanation`, as text. A pair's labels follow the sides as the row shows them."""
    rater: str = ""
    """Whom the sheet is for, or "" if its raters give their own names."""
    proposed_rater: str = ""
    """The name that a page offers, and that its rater may change."""
    name: str = "labels"
    """The name that the user gave the sheet's file, without its ending."""

    @property
    def spreadsheet_ids(self) -> "pd.Series[str]":
        """The column `item` of a CSV, which cannot say that `007` or `3-4` is text. Such ids become opaque ones."""
        return self.items.map(lambda item: opaque_id(item) if _REWRITTEN.fullmatch(item) else item).rename("item")

    def with_masked_probabilities(self) -> "LabellingSheet":
        """The sheet for a format in which a rater can see the record.

        Inclusion probabilities that differ would sort its rows by group, model or verdict, so they are masked.
        """
        if INCLUSION_PROBABILITY not in self.record or self.record[INCLUSION_PROBABILITY].nunique() < 2:
            return self
        cells = list(map(masked_probability, self.record[INCLUSION_PROBABILITY], self.items))
        return replace(self, record=self.record.assign(**{INCLUSION_PROBABILITY: cells}))

    @property
    def criteria(self) -> list[str]:
        """Each row's criterion."""
        return [""] * len(self.items) if "" in self.questions else self.texts["criterion"].tolist()

    @property
    def choices(self) -> dict[str, str]:
        """The labels of all the criteria, each with its meaning, or "" if the criteria give it different meanings."""
        every = [entry for question in self.questions.values() for entry in question.choices.items()]
        ambiguous = {label for label, meaning in every for same, other in every if same == label and other != meaning}
        return {label: "" if label in ambiguous else meaning for label, meaning in every}


def blind_sheet(corpus: Corpus, config: Config, draw: SheetDraw, pool: str) -> LabellingSheet:
    """A sheet of the drawn items, without the models' names or the judges' verdicts."""
    scale = corpus.scale
    items = corpus.items.iloc[draw.rows].reset_index(drop=True)
    ids, flipped = as_the_user_gave(corpus, items["item"])
    by = config.group_column
    drawn_from = given_ids(corpus.items if draw.drawn_from is None else corpus.items[draw.drawn_from], by)
    sums = checksums(swap_sides(items, flipped).assign(item=given_ids(items, by)), drawn_from)
    if groups := draw.groups:
        sums = with_groups(sums, items, groups.column, np.append(groups.sizes, 0)[groups.of_item[draw.rows]])
    # Even a running number can tell a rater which release an item is from.
    if _tell_models(ids, corpus) or (groups and not groups.periods) or not given_ids(items, by).equals(items["item"]):
        ids = ids.map(opaque_id)
    record = {
        ROUND: draw.round,
        INCLUSION_PROBABILITY: draw.inclusion_probability,
        SWAPPED: draw.swapped ^ flipped,
        DRAWN_BY: DRAWN_BY_LABEL_COMMAND,
    }
    record |= {POSITION: np.arange(1, len(ids) + 1), DRAW: draw_name(items["item"], len(drawn_from)), CHECKSUM: sums}
    meanings = (_PAIR_CHOICES if scale.paired else {}) | dict(checked_choices(config, corpus))
    usual = "Which response is better?" if scale.paired else "Which label fits the response?"
    offered = {label: meanings.get(label, "") for label in scale.labels}
    if config.corpus.not_applicable:
        offered.setdefault(config.corpus.not_applicable[0], "the question does not apply")
    question = SheetQuestion(config.question or corpus.metadata.question or usual, offered)
    texts = swap_sides(items, draw.swapped)[_shown_columns(corpus, config)]
    if config.criterion:
        choices = "".join(
            f"\n{label}: {meaning}" if meaning else f"\n{label}" for label, meaning in question.choices.items()
        )
        texts = texts.assign(criterion=config.criterion.name, question=question.text + choices)
    pools = {} if pool == ONLY_POOL else {"pool": pool}
    return LabellingSheet(ids, pd.DataFrame(record | pools), texts, {config.criterion_name: question})


def interleaved(sheets: Sequence[LabellingSheet]) -> LabellingSheet:
    """Merge the criteria's sheets, taking a row from each in turn.

    An item that several criteria drew in the same place is then read once, and the top half is still a random sample.
    """

    def merged(parts: list[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(parts).sort_index(kind="stable").reset_index(drop=True).fillna("")

    reveals = [one.reveal for one in sheets if one.reveal is not None]
    return LabellingSheet(
        merged([one.items.to_frame("item") for one in sheets])["item"],
        merged([one.record for one in sheets]),
        merged([one.texts for one in sheets]),
        {name: one for sheet in sheets for name, one in sheet.questions.items()},
        merged(reveals) if reveals else None,
    )


def as_the_user_gave(corpus: Corpus, ids: "pd.Series[str]") -> tuple["pd.Series[str]", Bools]:
    """The items' ids in the user's tables, and whether their sides are flipped there.

    A sheet needs those, since it is read back before mirrored pairs are merged.
    """
    if not isinstance(corpus, MergedCorpus):
        return ids, np.zeros(len(ids), dtype=bool)
    aliases = (
        corpus.aliases.rename_axis("given").reset_index().drop_duplicates("item").set_index("item").loc[ids.tolist()]
    )
    return aliases["given"].reset_index(drop=True), aliases["flipped"].to_numpy(bool)


def _tell_models(ids: "pd.Series[str]", corpus: Corpus) -> bool:
    """Whether any id holds a model's name, or a word of it that sets the model apart."""
    names = {name.lower() for name in corpus.models[0]}
    words = [set(re.findall(r"[^\W\d_]{3,}", name)) for name in names]
    telling = names | (set().union(*words) - set.intersection(*words) if words else set())
    patterns = (re.escape(p) if len(p) > 3 else rf"(?<![^\W\d_]){re.escape(p)}(?![^\W\d_])" for p in telling)
    pattern = re.compile("|".join(patterns), re.IGNORECASE)
    return bool(telling) and any(map(pattern.search, ids))


def _shown_columns(corpus: Corpus, config: Config) -> list[str]:
    """The item columns that raters see: the texts, and whatever else the user's templates show a judge."""
    templates = Templates(config)
    scale = corpus.scale
    files = [config.template, *(getattr(one, "template", None) for one in config.conditions.formats)]
    further = [name for file in files if file for name in templates.get(own(file), verbatim=True).variables]
    never = (*RATING_COLUMNS, *scale.models, *scale.responses, "cluster", *SHEET_RECORD)
    columns = (*_ASKED, *(name for name in (*_USUAL_CONTEXT, *further) if name not in never), *scale.responses)
    return [column for column in dict.fromkeys(columns) if corpus.has(column) and (corpus.items[column] != "").any()]
