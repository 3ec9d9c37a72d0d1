"""Guess whether a table rates several criteria: each on rows of its own, or in a column beside a judge's."""

import re
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from harness.config.criteria import PLACEHOLDER
from harness.corpus.files.table import Column, Table, map_distinct
from harness.corpus.sources.export import Export
from harness.corpus.tables.columns import STANDARD_COLUMNS
from harness.init import names
from harness.init.guess import Guesses, guess_table
from harness.init.labels import guess_failure, guess_scale
from harness.init.verdicts import judge_name, likely_judge_columns
from harness.spelling import column_key, label_key

_NAMING = ("criterion", "aspect", "dimension", "criteria", "metric")


def guess_with_criteria(export: Export, with_judges: bool) -> Guesses:
    """Guess how to read a table of ratings, and its criteria if it has several."""
    table = export.table
    if naming := next((column for column in _NAMING if column in table and _names_criteria(table[column])), None):
        return _by_rows(export, naming, with_judges)
    paired = _paired_columns(table) if with_judges else {}
    return _by_columns(export, paired) if len(paired) > 1 else guess_table(export, with_judges)


def _names_criteria(cells: Column) -> bool:
    return names.has_few_values(cells) and len(names.keys(cells)) > 1


def _by_rows(export: Export, naming: str, with_judges: bool) -> Guesses:
    table = export.table
    guesses = guess_table(replace(export, table=table.with_frame(table.frame.drop(columns=naming))), with_judges)
    if naming != "criterion":
        guesses.columns["criterion"] = [table.header(naming)]
    guesses.criteria = {name.strip(): {} for name in names.spellings(table[naming])}
    if (label := column_key(guesses.label_header)) in table:
        keys = map_distinct(table[naming], label_key)
        _own_scales(guesses, table, {name: table[label][keys == label_key(name)] for name in guesses.criteria})
    return guesses


def _paired_columns(table: Table) -> dict[str, tuple[str, list[str]]]:
    """For each criterion, the people's column and the judges' columns, such as `human_tone` and `judge_tone`."""
    judged = likely_judge_columns(table)
    found = {}
    for column in table.frame.columns.drop([*judged, *STANDARD_COLUMNS], errors="ignore"):
        parts = [part for part in column.split("_") if part not in names.HUMAN_WORDS | names.LABEL_WORDS]
        name = "_".join(parts)
        theirs = [other for other in judged if f"_{name}_" in f"_{other}_"]
        if theirs and not name.isdigit() and names.has_few_values(table[column]):
            found[name] = (column, theirs)
    return found


def _by_columns(export: Export, paired: Mapping[str, tuple[str, list[str]]]) -> Guesses:
    """Guess how to read a table that has columns for each criterion.

    The first criterion is guessed as if it were the only one, and the others follow its pattern.
    """
    table = export.table
    (first, (label, _)), *others = paired.items()
    rest = [column for _, (own, theirs) in others for column in (own, *theirs)]
    alone = table.with_frame(table.frame.drop(columns=rest))
    guesses = guess_table(replace(export, table=alone, questions=[label]), with_judges=True)
    del guesses.columns["label"]
    guesses.columns |= {table.header(column): None for _, (_, theirs) in others for column in theirs}
    for judge in guesses.judges:
        if confidence := judge["columns"].get("confidence"):
            pattern = _with_placeholder(confidence, first)
            is_complete = all(pattern.replace(PLACEHOLDER, name) in table for name in paired)
            judge["columns"]["confidence"] = pattern if is_complete else None
        for ours in judge["columns"].keys() & {"label", "reply", "score"}:
            if theirs := judge["columns"][ours]:
                judge["columns"][ours] = _with_placeholder(theirs, first)
                judge["name"] = judge_name(judge["columns"][ours].replace(PLACEHOLDER, ""))
    guesses.criteria = {name: {"label": table.header(own)} for name, (own, _) in paired.items()}
    _own_scales(guesses, table, {name: table[own] for name, (own, _) in paired.items()})
    return guesses


def _with_placeholder(header: str, criterion: str) -> str:
    return re.sub(rf"(?<![^_]){re.escape(criterion)}(?![^_])", PLACEHOLDER, column_key(header))


def _own_scales(guesses: Guesses, table: Table, labels: Mapping[str, Column]) -> None:
    """Guess each criterion's scale and failure label.

    Criteria whose labels are of one kind share a scale, since one of them may lack a label by chance.
    """
    found = {name: names.keys(cells) for name, cells in labels.items()}
    fullest = max(found.values(), key=len)
    numbers = all(len(keys) > 2 and all(map(str.isdigit, keys)) for keys in found.values())
    shared = guess_scale(table, pd.concat(labels.values()))
    if shared.scale.paired or numbers or all(keys <= fullest for keys in found.values()):
        guesses.keys |= shared.keys
        scales = dict.fromkeys(labels, shared.scale)
    else:
        guesses.keys = {key: value for key, value in guesses.keys.items() if key not in shared.keys}
        own = {name: guess_scale(table, cells) for name, cells in labels.items()}
        for name, guess in own.items():
            if "not_applicable" in guess.keys:
                guesses.keys["not_applicable"] = guess.keys.pop("not_applicable")
            guesses.criteria[name] |= {key: value for key, (value, _) in guess.keys.items()}
        scales = {name: guess.scale for name, guess in own.items()}
    guesses.failure = None
    for name, cells in labels.items():
        if failure := guess_failure(scales[name], cells, name):
            guesses.criteria[name]["failure"] = failure[0]
