"""Guess which columns hold a judge's verdicts, and how to read each."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from harness.corpus.files.table import Column, Table, map_distinct
from harness.corpus.scale import MOST_LABELS, Scale
from harness.corpus.tables.columns import STANDARD_COLUMNS, likely_column
from harness.corpus.tables.labels import NO_VERDICT
from harness.init import names
from harness.init.labels import header_polarity, is_neutral, pair_meaning, polarity, says_yes_or_no
from harness.spelling import label_key
from harness.trials.exchange import Reply
from harness.trials.parsing import ReplyParser
from harness.trials.parsing.confidence import word_rank
from harness.trials.parsing.proposals import propose

JudgeKeys = dict[str, Any]
"""The keys of a recorded judge in the config."""

_REPLIES_TRIED = 300
_NUMBER = r"[-+−(]?[.,]?\d[\d.,]*([eE][-+]?\d+)?[-)]?"
_SHARE = r"0|0?[.,]\d+([eE]-\d+)?|\d[.,]?\d*[eE]-\d+|1([.,]0+)?"
_NOT_SCORES = {"time", "duration", "elapsed", "temperature", "price", "usd", "threshold", "top"}
_FAILED_CALL = re.compile(r"error|exception|time(d )?out|refus|unpars|parse|failed to")
_THINKING = re.compile(r"(?:^|_)(?:reasoning_(?:content|details)|thoughts?$|thinking(?:_blocks)?$)")
_TEXT_WORDS = {"reply", "output", "response", "answer", "raw", "text", "completion"}
_CONFIDENCE_WORDS = {"confidence", "conf", "certainty"}
_NOT_VERDICTS = {"id", "name", "confidence", "latency", "seconds", "ms", "tokens", "cost", "version", "prompt"}


def likely_judge_columns(table: Table) -> list[str]:
    """The columns whose names suggest a judge."""
    columns = [
        column for column in table.frame.columns if column not in STANDARD_COLUMNS and _may_hold_verdicts(table, column)
    ]
    found = [column for column in columns if names.names_a_judge(table.header(column))]
    others = [column for column in table.frame.columns if column != "reply"]
    if "reply" in table and likely_column("response", others):
        found.append("reply")
    # Beside `human_label`, a bare `verdict` is not a person's.
    if any(_holds_human_labels(table, column) for column in columns) and not likely_column("rater", others):
        found += [column for column in ("label", "verdict", "score", "grade") if column in table]
    return found


def confidence_columns(table: Table) -> list[str]:
    """The columns that may hold a judge's confidence."""
    return [column for column in table.frame.columns if _is_a_confidence(table, column)]


def _is_a_confidence(table: Table, column: str) -> bool:
    """Whether a column is named as a confidence, not a person's, and holds mostly numbers or words like `high`."""
    words = names.words(table.header(column))
    if not words & _CONFIDENCE_WORDS or words & names.HUMAN_WORDS:
        return False
    cells = table[column][table[column] != ""].head(_REPLIES_TRIED).tolist()
    return 2 * sum(bool(re.match(_NUMBER, cell)) or word_rank(cell) > 0 for cell in cells) > len(cells)


def _may_hold_verdicts(table: Table, column: str) -> bool:
    """Whether a column's name and values allow it to hold verdicts.

    `judge_prompt` holds none, but `judge_prompt_b` does if it is full of `pass` and `fail`.
    """
    header = table.header(column)
    if _is_a_confidence(table, column):
        return False
    if not names.words(header) & _NOT_VERDICTS and not names.holds_ids_times_or_counts(header, table[column]):
        return True
    return {polarity(value) for value in names.keys(table[column]) if not value.isdigit()} >= {True, False}


def _holds_human_labels(table: Table, column: str) -> bool:
    """Whether a column holds people's labels, unlike `human_notes` or a `human_reviewed` that is always yes."""
    header = table.header(column)
    cells = table[column]
    varied = names.has_few_values(cells) and len(names.keys(cells)) > 1 and not names.words(header) & names.NOTE_WORDS
    return "human" in names.words(header) and (varied or names.names_a_persons_label(header))


def judges_in(table: Table, columns: Sequence[str], scale: Scale, header: str) -> Iterator[JudgeKeys]:
    """Yield the config of each judge whose column can be read on the scale. `header` names the people's labels."""
    by_name: dict[str, list[str]] = {}
    confidences = confidence_columns(table)
    for column in (column for column in columns if column not in confidences):
        by_name.setdefault(judge_name(table.header(column)), []).append(column)
    for name, group in by_name.items():
        notes = [column for column in group if names.words(table.header(column)) & names.NOTE_WORDS]
        found = [keys for column in group if (keys := _judge_keys(table, column, scale, header))]
        labelled = [keys for keys in found if "label" in keys["columns"]]
        if labelled:
            # Its reasons are then shown beside each error.
            texts = [keys["columns"]["reply"] for keys in found if "reply" in keys["columns"]]
            if texts := texts or list(map(table.header, notes)):
                labelled[0]["columns"]["reply"] = texts[0]
        for keys in (labelled or found)[:1]:
            own = [column for column in confidences if judge_name(table.header(column)) == name]
            if not own and len(by_name) == len(confidences) == 1:
                own = confidences
            if own and not keys.get("scores"):
                keys["columns"]["confidence"] = table.header(own[0])
            elif "confidence" in table:
                keys["columns"]["confidence"] = None
            yield {"name": name, **keys}


def judge_name(header: str) -> str:
    """A judge's name from its column's header, without words such as `verdict` or `score`."""
    spare = names.LABEL_WORDS | names.NOTE_WORDS | _TEXT_WORDS | _CONFIDENCE_WORDS
    stem = re.sub(r"^(\w*reply|\w*output|\w*response)\..*", r"\1", header)
    parts = [part for part in re.split(r"[\s_]+|\.(?!\d)", stem) if not names.words(part) <= spare]
    return "-".join(parts).replace(" vs ", "-") or "judge"


def _judge_keys(table: Table, column: str, scale: Scale, header: str) -> JudgeKeys | None:
    """The keys that read a column as a judge's labels, scores or raw replies; or None if it holds none of these."""
    cells = table[column][table[column] != ""]
    spelt = table.header(column)
    if cells.empty or _THINKING.search(column):
        return None
    if names.has_few_values(cells, max(MOST_LABELS, len(scale.labels))):
        meanings = _meanings(cells, table, scale, spelt, header)
        known = [label_key(label) for label, ours in meanings.items() if ours or _is_no_verdict(label)]
        if any(meanings.values()) and map_distinct(cells, label_key).isin(known).mean() >= 0.8:
            mapped = {label: ours for label, ours in meanings.items() if label_key(label) != label_key(ours or "")}
            return {"columns": {"label": spelt}} | ({"labels": mapped} if mapped else {})
    # A stray `#DIV/0!` must not hide the judge: the reader then names that row.
    cells_read = cells[~map_distinct(cells, label_key).isin(NO_VERDICT)]
    numbers = cells_read[cells_read.str.fullmatch(_NUMBER)]
    mostly_numbers = len(numbers) >= 0.8 * len(cells_read) and not numbers.isin(scale.labels).all()
    if len(numbers) == len(cells_read) or mostly_numbers:
        is_score = cells.nunique() > 2 and _is_a_score(spelt, numbers)
        fits = not scale.paired and (scale.kind == "ordinal" or len(scale.labels) == 2)
        return {"columns": {"score": spelt}, "scores": True} if is_score and fits else None
    # What a model wrote for people to rate is no reply, whatever could be read from it.
    if names.words(spelt) & _TEXT_WORDS and not names.words(spelt) & {"judge", "grader", "eval", "reply", "raw"}:
        return None
    replies = cells.iloc[:: max(len(cells) // _REPLIES_TRIED, 1)].tolist()
    if (proposal := propose(replies, scale)) and proposal.share >= 0.5:
        return {"columns": {"reply": spelt}, **proposal.keys}
    parser = ReplyParser.by_convention(scale)
    usable = sum(parser.parse(Reply(reply)).code is not None for reply in replies)
    return {"columns": {"reply": spelt}} if 2 * usable >= len(replies) else None


def _is_a_score(header: str, numbers: Column) -> bool:
    """Whether a column holds scores: by its name or, as for `judge_faithfulness`, by numbers all from 0 to 1."""
    words = names.words(header)
    if words & {"reward", "prob", *names.LABEL_WORDS}:
        return True
    return not words & _NOT_SCORES and numbers.nunique() > 2 and bool(numbers.str.fullmatch(_SHARE).all())


def _is_no_verdict(label: str) -> bool:
    return label_key(label) in NO_VERDICT or bool(_FAILED_CALL.search(label_key(label)))


def _meanings(cells: Column, table: Table, scale: Scale, own_header: str, header: str) -> dict[str, str | None]:
    """The scale's label for each of a judge's values, or None where it is no verdict."""
    meanings: dict[str, str | None] = dict.fromkeys(names.spellings(cells))
    on_scale = {label_key(label): label for label in scale.labels}
    for label in meanings:
        if not scale.paired:
            meanings[label] = on_scale.get(label_key(label)) or on_scale.get(label_key(label.rstrip(".!")))
        elif not _is_no_verdict(label) and len(label.split()) < 5 and "[" not in label and "{" not in label:
            meanings[label] = pair_meaning(label, table)
    if len(scale.labels) != 2:
        return meanings
    # A judge has one word for each label. Beside its `fail` or `false`, an `invalid` is a call that went wrong.
    counts = map_distinct(cells, label_key).value_counts()
    others = [label for label, ours in meanings.items() if ours is None and not _is_no_verdict(label)]
    for label in sorted(others, key=lambda label: (not says_yes_or_no(label), -counts.get(label_key(label), 0))):
        if (ours := _translated(label, scale, own_header, header)) not in meanings.values():
            meanings[label] = ours
    return meanings


def _translated(label: str, scale: Scale, own_header: str, header: str) -> str | None:
    """The scale's label with the same polarity as a judge's, as where the judge says `true` and people say `pass`."""

    def is_good(text: str, under: str) -> bool | None:
        found = polarity(text)
        return not found if says_yes_or_no(text) and header_polarity(under) is False else found

    unclear = header_polarity(header) is None and not is_neutral(header)
    if unclear and all(map(says_yes_or_no, scale.labels)) and not says_yes_or_no(label):
        return None
    sides = {is_good(ours, header): ours for ours in scale.labels}
    return None if None in sides else sides.get(is_good(label, own_header))
