"""The data of the item browser: the most disputed items first, cut to a size that opens at once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

from harness.corpus.corpus import TEXT_COLUMNS
from harness.corpus.notes import note_columns, notes_by_item
from harness.corpus.rules import aggregated_labels, split_items
from harness.escaping import printable
from harness.report.context import ReportContext
from harness.report.links import ALL_MISSES
from harness.report.misses import list_name, misses_of
from harness.report.text_layout import TextLayout, text_layout
from harness.report.units import PERCENT
from harness.report.wording import count, formats_or_prompts, joined, judge_label
from harness.stats.arrays import MISSING, Bools, Floats, Ints, row_shares
from harness.store.folder import criterion_folder
from harness.trials.parsing import CAUSES
from harness.verdicts.explanations import explanations

TEXT_BYTES, ITEM_BYTES = 8_000_000, 4_000_000
_LONGEST_TEXT, _LONGEST_REPLY = 30_000, 4_000


@dataclass(frozen=True)
class Browser:
    """The item browser's data, and a sentence on what it leaves out."""

    data: str
    """JSON that is safe inside a script element. assets/items.js reads it."""
    left_out: str


def browser(context: ReportContext, linked: set[str]) -> Browser:
    """Build the data for the sample's items and the `linked` ones.

    Those are the last to be left out, and the judges' surest misses come next.
    """
    flags = _flags(context)
    entries = _Entries(context)
    texts = _Texts()
    sample = context.results.sample
    pinned = context.corpus.items["item"].isin(linked).to_numpy()
    drawn = np.concatenate([sample.in_turn(), np.flatnonzero(pinned & ~sample.drawn)])
    interest = _disagreement(context) + 0.02 * sum(flags[name].any(axis=0) for name in ("order", "format", "unusable"))
    ranked = drawn[np.argsort(-interest[drawn].round(9), kind="stable")]
    kept = {}
    size = 0
    with_text = 0
    flagged = {name: _true_rows(flag) for name, flag in flags.items()}
    for item in ranked[np.lexsort((entries.best_rank[ranked], ~pinned[ranked]))].tolist():
        entry = entries.bare(item) | {name: judges.get(item, ()) for name, judges in flagged.items()}
        if not sample.drawn[item]:
            entry["outside"] = 1
        if texts.size < TEXT_BYTES / context.criteria:
            entry |= entries.texts(item, texts)
            with_text += 1
        kept[item] = _json(entry)
        size += len(kept[item])
        if size > ITEM_BYTES / context.criteria:
            break
    written = [kept[item] for item in ranked.tolist() if item in kept]
    parts = (_json(entries.about()), b",".join(texts.written), _json(texts.layouts), b",".join(written))
    data = (b'{"about":%b,"texts":[%b],"layouts":%b,"items":[%b]}' % parts).decode()
    return Browser(data, _left_out(len(drawn), len(written), with_text, context.results.manifest.criterion))


def _disagreement(context: ReportContext) -> Floats:
    """Score each item for sorting: how far the verdicts lie from the ratings, plus half the raters' disagreement."""
    if not context.has_ratings:
        return np.zeros(len(context.corpus))
    credit = context.scale.credit
    apart = 1 - np.eye(len(context.scale.labels))
    if credit is not None:
        apart *= (1 + np.abs(credit[:, None] - credit) / np.ptp(credit)) / 2
    people = row_shares(np.sum([row_shares(ratings.counts) for ratings in context.corpus.by_pool.values()], axis=0))
    distance = people @ apart
    items = np.arange(len(people))
    judged = [context.verdicts(**context.headline(judge)) for judge in context.real_judges]
    against = [np.where(verdicts.scored, distance[items, verdicts.label], 0.25) for verdicts in judged]
    disagreement: Floats = (distance * people).sum(axis=1) / 2 + np.sum(against, axis=0) / max(len(against), 1)
    return disagreement


def _left_out(drawn: int, listed: int, with_text: int, criterion: str) -> str:
    if with_text == drawn:
        return ""
    return joined(
        f"To keep this file small, it holds the texts and raw replies of the {with_text:,} most telling of "
        f"{count(drawn, 'item')}.",
        f"It lists {listed:,}, and the filters count only those." if listed < drawn else "",
        f"The rest are in {(criterion_folder(Path(), criterion) / 'snapshot/items.parquet').as_posix()} and "
        f"verdicts.parquet.",
    )


def _flags(context: ReportContext) -> dict[str, Bools]:
    """Return the mask behind each of the browser's filters, with shape (real judges, items)."""
    shape = (len(context.real_judges), len(context.corpus))
    order, formats, unusable, missed = (np.zeros(shape, dtype=bool) for _ in range(4))
    counts = context.corpus.by_pool[context.pool].counts if context.pools else np.zeros((shape[1], 1))
    split = (counts > 0).sum(axis=1) > 1
    several = counts.sum(axis=1) > 1
    for index, judge in enumerate(context.real_judges):
        every = [context.verdicts(judge, condition) for condition in context.formats(judge)]
        order[index] = every[0].both_orders & ~every[0].order_consistent
        missed[index] = every[0].scored & (counts[np.arange(len(counts)), every[0].label] < counts.max(axis=1))
        labels = np.stack([verdicts.labels[0] for verdicts in every])
        formats[index] = ((labels != MISSING) & (labels != labels.max(axis=0))).any(axis=(0, 1))
        for verdicts in every:
            unusable[index] |= verdicts.replies(*CAUSES) > 0
    misses = {"clear": missed & several & ~split, "contested": missed & split}
    return misses | {"order": order, "format": formats, "unusable": unusable}


def _true_rows(mask: Bools) -> dict[int, list[int]]:
    """The rows that are true in each column that has any."""
    found: dict[int, list[int]] = {}
    for row, column in np.argwhere(mask).tolist():
        found.setdefault(column, []).append(row)
    return found


def _json(value: object) -> bytes:
    """Compact JSON that is safe inside a script element. The standard library takes five times as long."""
    return to_json(value).replace(b"<", b"\\u003c")


class _Texts:
    """A table of JSON strings that holds each text once, however many items or replies share it."""

    def __init__(self) -> None:
        self.written: list[bytes] = []
        self.layouts: dict[int, TextLayout] = {}
        self.size = 0
        self._index: dict[tuple[str, bool], int] = {}

    def add(self, text: str, longest: int, rendered: bool = False) -> int:
        index = self._index.setdefault((text, rendered), len(self.written))
        if index == len(self.written):
            cut = f"\n[… {len(text) - longest:,} more characters]" if len(text) > longest else ""
            shown = printable(text[:longest]) + cut
            if rendered and (layout := text_layout(shown)):
                self.layouts[index] = layout
                self.size += len(_json(layout))
            self.written.append(_json(shown))
            self.size += len(self.written[-1])
        return index


class _Entries:
    """Builds each item's JSON entry, whose values are indices into the lists that `about` returns."""

    def __init__(self, context: ReportContext) -> None:
        self.context = context
        corpus = context.corpus
        calls = context.results.verdicts
        self.runs = [(judge, condition) for judge in context.judges for condition in context.conditions(judge)]
        self.verdicts = (
            np.array([context.verdicts(*run).label for run in self.runs]).reshape(len(self.runs), len(corpus)).T
        )
        groups = calls.groupby(["judge", "condition", "repeat", "order"], sort=True)
        self.calls = list(groups.size().index)
        self.row = np.full((len(corpus), len(self.calls)), MISSING)
        self.row[corpus.positions(calls["item"]), groups.ngroup()] = np.arange(len(calls))
        outcome, self.outcomes = pd.factorize(
            calls["label"].fillna("no verdict: " + calls["cause"].str.replace("_", " "))
        )
        self.outcome: Ints = np.append(outcome, MISSING)
        self.replies = np.append(calls["reply"].to_numpy(object), "")
        self.fields = [name for name in corpus.items if name not in ("item", "cluster")]
        self.values = corpus.items[self.fields].to_numpy(object)
        self.ids = corpus.items["item"].tolist()
        pools = corpus.by_pool.values()
        labels = [aggregated_labels(corpus, pool, context.majority) for pool in corpus.pools]
        self.majority_labels = np.column_stack(
            [np.where(each.any(axis=1), each.argmax(axis=1), MISSING) for each in labels]
        )
        self.split = np.zeros(len(corpus), bool)
        for pair in context.pairs:
            self.split |= split_items(corpus, *pair, context.majority)
        self.ratings = [
            (np.searchsorted(one.item, np.arange(len(corpus) + 1)).tolist(), one.label.tolist(), one.rater.tolist())
            for one in pools
        ]

        self.notes = notes_by_item(corpus)
        self.note_fields = [self.fields.index(name) for name in note_columns(corpus)]
        self.misses = misses_of(context)
        self.members = [{ALL_MISSES: misses.missed} | misses.lists for misses in self.misses]
        self.lists = list(dict.fromkeys(title for members in self.members for title in members))
        self.rank = np.full((len(self.misses), len(corpus)), len(corpus))
        for rank, misses in zip(self.rank, self.misses, strict=True):
            rank[misses.order] = np.arange(len(misses.order))
        self.best_rank = self.rank.min(axis=0, initial=len(corpus))
        self.explanations = [
            dict(zip(misses.order.tolist(), explanations(misses.verdicts, misses.order), strict=True))
            for misses in self.misses
        ]

    def about(self) -> dict[str, Any]:
        context = self.context
        return {
            "paired": context.scale.paired,
            "labels": context.scale.labels,
            "pools": [{"name": pool, "raters": ratings.raters} for pool, ratings in context.corpus.by_pool.items()],
            "judges": context.real_judges,
            "runs": [
                {
                    "judge": judge_label(context, judge),
                    "name": judge,
                    "condition": condition,
                    "headline": condition == context.results.primary[judge],
                    "calls": [
                        {"column": column, "repeat": int(call[2]), "order": call[3]}
                        for column, call in enumerate(self.calls)
                        if call[:2] == (judge, condition)
                    ],
                }
                for judge, condition in self.runs
            ],
            "lists": [[list_name(title), title] for title in self.lists],
            "graded": context.pools.index(context.pool) if self.misses else None,
            "outcomes": self.outcomes.tolist(),
            "fields": self.fields,
            "format": formats_or_prompts(context).capitalize(),
            "named": any(ratings.raters for ratings in context.corpus.by_pool.values()),
        }

    def bare(self, item: int) -> dict[str, Any]:
        return {
            "id": printable(self.ids[item]),
            "split": int(self.split[item]),
            "said": self.majority_labels[item].tolist(),
            "ratings": [
                [labels[starts[item] : starts[item + 1]], raters[starts[item] : starts[item + 1]]]
                for starts, labels, raters in self.ratings
            ],
            "verdicts": self.verdicts[item].tolist(),
            "calls": self.outcome[self.row[item]].tolist(),
            "misses": [self._miss(index, item) for index in self._listed_by(item)],
        }

    def _listed_by(self, item: int) -> list[int]:
        """The indices of the judges that have this item in one of their lists."""
        return [index for index, explained in enumerate(self.explanations) if item in explained]

    def _miss(self, index: int, item: int) -> dict[str, Any]:
        misses = self.misses[index]
        miss = {
            "judge": self.context.real_judges.index(misses.judge),
            "lists": [self.lists.index(title) for title, items in self.members[index].items() if items[item]],
            "rank": int(self.rank[index, item]),
        }
        if np.isfinite(misses.confidence[item]):
            miss["confidence"] = PERCENT(misses.confidence[item])
        if misses.in_prompt[item]:
            miss["pasted"] = 1
        return miss

    def texts(self, item: int, texts: _Texts) -> dict[str, Any]:
        replies = self.replies[self.row[item]].tolist()
        # A table that holds both labels and verdicts may have the judge's explanation among the item's attributes.
        notes = {note: who for note, who in self.notes.get(self.ids[item], {}).items() if note not in replies}
        return {
            "fields": [
                texts.add(value, _LONGEST_TEXT, rendered=name in TEXT_COLUMNS)
                for name, value in zip(self.fields, self.values[item].tolist(), strict=True)
            ],
            "replies": [texts.add(reply, _LONGEST_REPLY) for reply in replies],
            "notes": [texts.add(f"{who}: {note}", _LONGEST_REPLY) for note, who in notes.items()],
            "inNotes": [field for field in self.note_fields if self.values[item, field] in notes],
            "why": [texts.add(self.explanations[index][item], _LONGEST_REPLY) for index in self._listed_by(item)],
        }
