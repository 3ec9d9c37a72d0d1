"""The files that `--from` names: their format, and which hold the ratings, the items and the verdicts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from harness.config.sources import PLAIN_TABLE
from harness.config.tables import TableOptions
from harness.corpus.files.read import FILE_COLUMN, InputFile, input_files_at
from harness.corpus.files.table import Table, listed, map_distinct
from harness.corpus.sources import load_source, recognise_format
from harness.corpus.sources.export import Export
from harness.corpus.sources.table import of_lists
from harness.corpus.tables.columns import STANDARD_COLUMNS, TEXTS, USUAL_NAMES, VERDICT_COLUMNS, likely_column, tidy
from harness.corpus.tables.lists import RATINGS_LIST_NAME, explode, find_lists
from harness.errors import InputError
from harness.init import names
from harness.init.guess import Guesses, guess_columns
from harness.init.labels import BOTH_SIDES
from harness.init.verdicts import JudgeKeys, judges_in, likely_judge_columns
from harness.spelling import column_key, text_key

# With `key` among them, {rater: {item: label}} would be read as a row for each rater.
_EXPECTED = {*STANDARD_COLUMNS, *VERDICT_COLUMNS, *" ".join(USUAL_NAMES.values()).split()} - {"key"}
_DIFFERING_SHARE = 0.1
_OF_A_JUDGE = {"verdicts", "replies", "judges", "predictions"}


@dataclass(frozen=True)
class InitInput:
    """An input that `--from` names: one file, or several that hold a record each."""

    location: Path
    file: InputFile
    table: Table
    format: str


@dataclass(frozen=True)
class InitInputs:
    """The inputs, sorted by what they hold."""

    ratings: list[InitInput]
    items: InitInput | None
    verdicts: list[InitInput]


def read_inputs(locations: Sequence[Path]) -> list[InitInput]:
    found = []
    for location in locations:
        if not (files := input_files_at(location, Path(), TableOptions(), _EXPECTED)):
            raise InputError(f"No file matches '{location}'. Check the path.")
        for file in files:
            path = file.content if isinstance(file.content, Path) else location
            found.append(InitInput(path, file, file.table(), recognise_format(file)))
    return found


def sorted_by_content(inputs: Sequence[InitInput]) -> InitInputs:
    """Guess which inputs hold ratings, which the items and which a judge's verdicts."""
    found = list(inputs)
    if len(found) == 1:
        return InitInputs(found, None, [])
    verdicts = [one for one in found if holds_verdicts(one)]
    if _is_one_file_a_model(found, has_verdict_files=0 < len(verdicts) < len(found)):
        named = [replace(one, table=one.table.assign(**{FILE_COLUMN: one.file.file_name})) for one in found]
        return InitInputs(named, None, [])
    items = [one for one in found if one not in verdicts and holds_only_items(one)]
    ratings = [one for one in found if one not in verdicts and one not in items]
    return (
        InitInputs(ratings, items[0] if items else None, verdicts)
        if ratings and len(items) < 2
        else InitInputs(found, None, [])
    )


def _is_one_file_a_model(found: Sequence[InitInput], has_verdict_files: bool) -> bool:
    """Whether each file holds another model's responses to the same prompts.

    The files of several raters share their ids too, but they agree on the response and on a judge's verdict.
    """
    if any(one.format != PLAIN_TABLE for one in found):
        return False
    tables = [guess_columns(one.table, Guesses()) for one in found]
    shared = set.intersection(*(set(table.frame.columns) for table in tables))
    key = next((column for column in ("item", "prompt") if column in shared), None)
    if key is None or shared & {"model", *BOTH_SIDES}:
        return False
    of_the_response: list[str] = [column for column in ("response", "conversation") if column in shared]
    if not of_the_response:
        if has_verdict_files:
            return False
        if all(names.names_a_model(one.file.file_name) for one in found):
            return True
        of_the_response = [column for column in likely_judge_columns(tables[0]) if column in shared]
    rows = pd.concat([table.frame[[key, *of_the_response]].drop_duplicates(key) for table in tables])
    rows = rows[rows.duplicated(key, keep=False) & (rows != "").all(axis=1)]
    versions = rows.apply(map_distinct, args=(text_key,)).drop_duplicates()[key].value_counts()
    return bool((versions > 1).sum() > _DIFFERING_SHARE * len(versions))


def holds_verdicts(found: InitInput) -> bool:
    stem = found.location.name.partition(".")[0]
    table = found.table
    if any(names.names_a_persons_label(table.header(column)) for column in table.frame.columns):
        return False
    named = names.names_a_judge(stem) or bool(names.words(stem) & _OF_A_JUDGE - names.HUMAN_WORDS)
    return named or ("reply" in table and not likely_column("label", table.frame.columns))


def holds_only_items(found: InitInput) -> bool:
    named = guess_columns(found.table, Guesses())
    rated = "label" in named or "rater" in named or found.format != PLAIN_TABLE or _rated_lists(found.table)
    return not rated and "item" in named and named["item"].is_unique and any(text in named for text in TEXTS)


def read_ratings(files: Sequence[InitInput]) -> tuple[Export, str]:
    """The files as one export, and their format."""
    format_name = files[0].format
    if format_name == PLAIN_TABLE:
        exports = [_plain(one.table) for one in files]
    else:
        exports = load_source(format_name).ratings([one.file for one in files])
    if len(exports) == 1:
        return exports[0], format_name
    frame = pd.concat([export.table.frame for export in exports]).fillna("").reset_index(drop=True)
    headers = {column: header for export in exports for column, header in export.table.headers.items()}
    table = replace(exports[0].table, name=listed((one.table.name for one in files), 3), frame=frame, headers=headers)
    return replace(exports[0], table=table), format_name


def _rated_lists(table: Table) -> list[str]:
    return [
        column
        for column, fields in find_lists(table).items()
        if RATINGS_LIST_NAME.search(column) or likely_column("label", fields) or likely_column("rater", fields)
    ]


def _plain(table: Table) -> Export:
    lists = _rated_lists(table)
    people = [column for column in lists if not names.names_a_judge(column)]
    if not people or ("label" in table and not any(map(RATINGS_LIST_NAME.search, people))):
        return Export(table)
    spread_out, fields = explode(table, people)
    if len(people) == 1 and len(lists) > 1:
        # A field's short name would take in the judge's list too.
        long = {field: f"{table.header(people[0])}.{spread_out.header(field)}" for field in fields}
        spread_out = replace(spread_out, headers={**spread_out.headers, **long} | {"rater": "rater"})
    export = of_lists(spread_out, fields)
    return replace(
        export, possible_answers=[field for field in fields if field == "label" or field not in STANDARD_COLUMNS]
    )


def guess_items(found: InitInput) -> dict[str, str]:
    """Guess the `columns` of a table of items."""
    guesses = Guesses()
    guess_columns(found.table, guesses)
    return {ours: found.table.header(theirs[0]) for ours, theirs in guesses.columns.items() if theirs}


def guess_verdicts(found: InitInput, guesses: Guesses) -> Iterator[JudgeKeys]:
    """Guess the config of each judge in a file that holds only verdicts."""
    table = tidy(found.table, TableOptions(), {})
    answers = [c for c in table.frame.columns if names.words(c) & {"reply", "output", "raw", *names.LABEL_WORDS}]
    columns = list(dict.fromkeys([*answers, *likely_judge_columns(table)]))
    judges = list(judges_in(table, columns, guesses.scale, guesses.label_header))
    ids = guesses.columns.get("item") or ["item"]
    if not all(column_key(name) in table for name in ids):
        ids = [table.header(likely_column("item", table.frame.columns) or "item")]
    named = "rater" if table.by_rater else "judge"
    several = [name for name in table[named].unique().tolist() if name] if named in table else []
    for judge in judges:
        own = {
            ours: theirs for ours, theirs in (judge["columns"] | {"item": ids}).items() if theirs not in (ours, [ours])
        }
        keys = (
            judge | {"columns": own} | ({"orders": "combined"} if guesses.scale.paired and "order" not in table else {})
        )
        stem = found.location.name.partition(".")[0].replace("*", "").strip("-_ ") or "judge"
        for name in several if several and len(judges) == 1 else [stem if len(judges) == 1 else judge["name"]]:
            yield keys | {"name": name}
