"""Guess which columns hold a judge's verdicts, and how to read each."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from harness.corpus.files.table import Table, map_distinct
from harness.corpus.scale import Scale
from harness.corpus.tables.columns import OURS, likely_column
from harness.corpus.tables.labels import NO_VERDICT
from harness.spelling import label_key
from harness.starter import names
from harness.starter.labels import asks_for_a_fault, pair_meaning, polarity, says_yes_or_no
from harness.trials.exchange import Reply
from harness.trials.reading import Reading
from harness.trials.reading.proposals import propose

Judge = dict[str, Any]
"""A recorded judge's keys."""

_REPLIES_TRIED = 300
_NUMBER = r"[-+−(]?[.,]?\d[\d.,]*([eE][-+]?\d+)?[-)]?"
_TEXT_WORDS = {"reply", "output", "response", "answer", "raw", "text", "completion"}
_NOT_VERDICTS = {"id", "name", "confidence", "latency", "seconds", "ms", "tokens", "cost", "version", "prompt"}


def suspects(table: Table) -> list[str]:
    """The columns whose names suggest a judge."""
    columns = [c for c in table.frame.columns if c not in OURS and not names.words(table.header(c)) & _NOT_VERDICTS]
    found = [column for column in columns if names.names_a_judge(table.header(column))]
    others = [column for column in table.frame.columns if column != "reply"]
    if "reply" in table and likely_column("response", others):
        found.append("reply")
    # Beside `human_label`, a bare `verdict` is not a person's.
    if any("human" in names.words(table.header(c)) for c in columns) and not likely_column("rater", others):
        found += [column for column in ("label", "verdict", "score", "grade") if column in table]
    return found


def judges_in(table: Table, columns: Sequence[str], scale: Scale, header: str) -> Iterator[Judge]:
    """A judge for each of those columns that reads on the scale. `header` is that of people's labels."""
    by_name: dict[str, list[str]] = {}
    for column in columns:
        by_name.setdefault(judge_name(table.header(column)), []).append(column)
    for name, group in by_name.items():
        notes = [column for column in group if names.words(table.header(column)) & names.NOTE_WORDS]
        found = [keys for column in group if (keys := _reading(table, column, scale, header))]
        labelled = [keys for keys in found if "label" in keys["columns"]]
        if labelled:
            # Its reasons are then shown beside each error.
            texts = [keys["columns"]["reply"] for keys in found if "reply" in keys["columns"]]
            if texts := texts or list(map(table.header, notes)):
                labelled[0]["columns"]["reply"] = texts[0]
        for keys in (labelled or found)[:1]:
            yield {"name": name, **keys}


def judge_name(header: str) -> str:
    spare = names.LABEL_WORDS | names.NOTE_WORDS | _TEXT_WORDS
    stem = re.sub(r"^(\w*reply|\w*output|\w*response)\..*", r"\1", header)
    parts = [part for part in re.split(r"[\s_]+|\.(?!\d)", stem) if not names.words(part) <= spare]
    return "-".join(parts).replace(" vs ", "-") or "judge"


def _reading(table: Table, column: str, scale: Scale, header: str) -> Judge | None:
    cells, spelt = table[column][table[column] != ""], table.header(column)
    if cells.empty:
        return None
    if names.has_few_values(cells, max(names.MOST_LABELS, len(scale.labels))):
        meanings = {label: _meaning(label, table, scale, spelt, header) for label in names.spellings(cells)}
        known = [label_key(label) for label, ours in meanings.items() if ours or label_key(label) in NO_VERDICT]
        if any(meanings.values()) and map_distinct(cells, label_key).isin(known).mean() >= 0.8:
            mapped = {label: ours for label, ours in meanings.items() if label_key(label) != label_key(ours or "")}
            return {"columns": {"label": spelt}} | ({"labels": mapped} if mapped else {})
    # A stray `n/a` must not hide the judge: the reader then names that row.
    numbers = cells[cells.str.fullmatch(_NUMBER)]
    if len(numbers) == len(cells) or (len(numbers) >= 0.8 * len(cells) and not numbers.isin(scale.labels).all()):
        is_score = cells.nunique() > 2 and bool(names.words(spelt) & {"reward", "prob", *names.LABEL_WORDS})
        fits = not scale.paired and (scale.kind == "ordinal" or len(scale.labels) == 2)
        return {"columns": {"score": spelt}, "scores": True} if is_score and fits else None
    # What a model wrote for people to rate is no reply, whatever could be read from it.
    if names.words(spelt) & _TEXT_WORDS and not names.words(spelt) & {"judge", "grader", "eval", "reply", "raw"}:
        return None
    replies = cells.iloc[:: max(len(cells) // _REPLIES_TRIED, 1)].tolist()
    if (proposal := propose(replies, scale)) and proposal.share >= 0.5:
        return {"columns": {"reply": spelt}, **proposal.keys}
    reading = Reading.by_convention(scale)
    usable = sum(reading.read(Reply(reply)).code is not None for reply in replies)
    return {"columns": {"reply": spelt}} if 2 * usable >= len(replies) else None


def _meaning(label: str, table: Table, scale: Scale, own_header: str, header: str) -> str | None:
    if scale.paired:
        return pair_meaning(label, table) if len(label.split()) < 5 and "[" not in label and "{" not in label else None
    if same := [ours for ours in scale.labels if label_key(ours) in map(label_key, (label, label.rstrip(".!")))]:
        return same[0]

    def is_good(text: str, under: str) -> bool | None:
        found = polarity(text)
        return not found if says_yes_or_no(text) and asks_for_a_fault(under) else found

    # The judge may say `true` where people say `pass`.
    sides = {is_good(ours, header): ours for ours in scale.labels}
    return sides.get(is_good(label, own_header)) if len(scale.labels) == 2 and None not in sides else None
