"""Reads a corpus from the user's own files of ratings, items and raters."""

from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from harness.config.corpus import CorpusConfig, ItemsConfig, RatingOptions, RatingsConfig
from harness.config.root import Config
from harness.config.sources import PLAIN_TABLE
from harness.config.tables import TableConfig, TableOptions
from harness.corpus.corpus import CorpusMetadata
from harness.corpus.files.read import awaits_files, matching_files
from harness.corpus.files.table import Column, Table, is_in, listed
from harness.corpus.scale import PAIRWISE, Scale
from harness.corpus.sources import load_source
from harness.corpus.sources.criteria import criterion_columns, filled_in, of_criterion, varies
from harness.corpus.sources.export import Export
from harness.corpus.sources.joins import check_task_numbers, count_once
from harness.corpus.sources.log_files import source_files
from harness.corpus.sources.log_tables import check_one_score
from harness.corpus.sources.sheet import format_of, is_blank, sheet_labels, sheet_options
from harness.corpus.sources.unread_saves import unread_save_warnings
from harness.corpus.tables.build import Inputs
from harness.corpus.tables.columns import (
    STANDARD_COLUMNS,
    Columns,
    applicable_columns,
    expected_columns,
    find_column,
    tidy,
)
from harness.corpus.tables.draws import is_recheck, is_sheet
from harness.corpus.tables.group_ids import with_group_ids
from harness.corpus.tables.ratings import BLANK, LABELLED, RESPONSE, ratings_among, read_responses, unlabelled_rows
from harness.corpus.tables.rechecks import read_answers
from harness.corpus.tables.saves import newest_answers
from harness.corpus.tables.sheets import with_further_raters, with_own_rounds
from harness.spelling import column_key

FEW_RATERS = 5


class _CheckedRatings(NamedTuple):
    """The parts of `Inputs` that one table of ratings gives."""

    ratings: Table
    unlabelled: Table
    responses: Table


def read_own(config: Config) -> Inputs:
    """Read and check the files that `corpus.ratings`, `corpus.items` and `corpus.raters` name."""
    corpus = filled_in(config.corpus, config)
    scale = _scale(config.corpus)
    exports, exported_items = _read_sources(config, scale)
    items = _side_tables(config, corpus.items, "items") or exported_items
    raters = _side_tables(config, corpus.raters, "raters")
    if len(raters) > 1:
        raise config.error("corpus.raters", f"it matches {len(raters)} files. Put the raters in one table.")
    _check_shared_columns(config, [*(export.table for export, _ in exports), *items, *raters])
    if config.criterion:
        exports = of_criterion(exports, config.criterion, config)
    item_options = corpus.items or TableOptions()
    rater_options = corpus.raters or TableOptions()
    tidied = [_tidied(export, options, corpus) for export, options in exports]
    items = [tidy(table, item_options, corpus.columns) for table in items]
    of_items = {column for table in (*items, *tidied) if not is_sheet(table) for column in table.frame.columns}
    for place, (table, (export, _)) in enumerate(zip(tidied, exports, strict=True)):
        if export.named_scores:
            check_one_score(table)
        if is_sheet(table) and not export.task_number:
            tidied[place] = with_further_raters(table, scale, of_items)
    items, tidied = with_group_ids(items, newest_answers(tidied), config)
    rechecks = [
        read_answers(table, options, scale, sheet_labels(scale))
        for table, (_, options) in zip(tidied, exports, strict=True)
        if is_recheck(table)
    ]
    exports = [source for table, source in zip(tidied, exports, strict=True) if not is_recheck(table)]
    tidied = [table for table in tidied if not is_recheck(table)]
    read = [
        _ratings(table, *source, corpus, scale) for table, source in zip(with_own_rounds(tidied), exports, strict=True)
    ]
    ratings = count_once([one.ratings for one in read])
    numbered = [table.header("item") == export.task_number for table, (export, _) in zip(ratings, exports, strict=True)]
    item_files = listed((table.short_name for table in items), 3)
    title = item_files if items and (config.sample.takes_unrated or not exports) else _title(exports)
    keyed = [options.columns for export, options in exports if not is_sheet(export.table)] or [item_options.columns]
    warnings = (*check_task_numbers(ratings, numbered, items, config), *unread_save_warnings(config))
    return Inputs(
        CorpusMetadata(title, scale, (), warnings=warnings),
        ratings,
        items,
        tidy(raters[0], rater_options, corpus.columns) if raters else None,
        raters_set_pool=any(
            "pool" in applicable_columns(corpus.columns, table) | rater_options.columns for table in raters
        ),
        merge=corpus.merge_mirrored,
        keyed_by_models=all(_is_keyed_by_models(corpus.columns | columns) for columns in keyed),
        unlabelled=[one.unlabelled for one in read if len(one.unlabelled)],
        responses=[one.responses for one in read],
        rechecks=rechecks,
    )


def ids_left_out_by_where(config: Config) -> Column:
    """The ids of the items that `where` drops from the tables of ratings and items, which the user has put aside."""
    corpus = filled_in(config.corpus, config)
    found = [pd.Series(dtype="str")]
    if corpus.where or any(options.where for options in corpus.ratings or ()):
        exports, _ = _read_sources(config, _scale(corpus))
        for export, options in exports:
            whole, kept = (_tidied(export, one, corpus) for one in (options.model_copy(update={"where": {}}), options))
            found.append(whole["item"][~is_in(whole["item"], kept["item"])])
    if corpus.items and corpus.items.where:
        for table in _side_tables(config, corpus.items, "items"):
            whole = tidy(table, corpus.items.model_copy(update={"where": {}}), corpus.columns)
            kept = tidy(table, corpus.items, corpus.columns)
            found.append(whole["item"][~is_in(whole["item"], kept["item"])])
    ids: Column = pd.concat(found)
    return ids


def _title(exports: list[tuple[Export, RatingsConfig]]) -> str:
    if any(isinstance(options.path, pd.DataFrame) for _, options in exports):
        return "the ratings table"
    return listed(dict.fromkeys(export.table.short_name for export, _ in exports), 3)


def _named_columns(export: Export, options: RatingsConfig, corpus: CorpusConfig) -> Columns:
    return applicable_columns({} if is_sheet(export.table) else corpus.columns, export.table) | options.columns


def _tidied(export: Export, options: RatingsConfig, corpus: CorpusConfig) -> Table:
    given = _named_columns(export, options, corpus)
    if len(export.answers) > 1 and "label" not in given:
        questions = [export.table.header(column_key(name)) for name in export.answers]
        # Among several, one called `label` is likely to be a gold label.
        example = next(name for name in questions if column_key(name) != "label")
        fix = f"To choose one, {export.table.setting('columns', {'label': example})}"
        raise export.table.error(f"it has answers to several questions: {listed(questions)}.", fix=fix)
    taken = {column_key(names[0]) for names in given.values() if names and len(names) == 1}
    usual = {
        c: names
        for c, names in export.usual_columns.items()
        if c in STANDARD_COLUMNS or column_key(names[0]) not in taken
    }
    table = tidy(export.table, options, {**usual, **given})
    if export.to_pairs and corpus.scale != "pairwise":
        raise table.error("its rankings become pairs. Set `scale: pairwise`.")
    return export.to_pairs(table) if export.to_pairs else table


def _ratings(
    tidied: Table, export: Export, options: RatingsConfig, corpus: CorpusConfig, scale: Scale
) -> _CheckedRatings:
    given = _named_columns(export, options, corpus)
    usual = {**(export.labels if scale.paired else {}), **(sheet_labels(scale) if is_sheet(tidied) else {})}
    responses = read_responses(tidied, options, scale, usual)
    table = ratings_among(responses, options)
    if not is_sheet(responses):
        responses = responses.with_frame(responses.frame[~responses[RESPONSE].isin([LABELLED, BLANK])])
    if table.by_rater and "rater" not in given:
        _check_levels(table)
    spare = [column for column in export.spare if column not in (*STANDARD_COLUMNS, *given)]
    # A wide table's columns may be mere places, such as first and second opinion, and no raters.
    if "rater" in given and given["rater"] is None:
        spare.append("rater")
    table = table.with_frame(table.frame.drop(columns=spare, errors="ignore"))
    return _CheckedRatings(table, unlabelled_rows(tidied, table), responses)


def _check_levels(table: Table) -> None:
    """Refuse a JSON object that was read as `{rater: {item: label}}` but may be `{item: {rater: label}}`.

    Only the numbers of raters and items tell the two apart.
    """
    raters = table["rater"].nunique()
    items = table["item"].nunique()
    if raters > max(items, FEW_RATERS):
        raise table.error(
            f"read as {{rater: {{item: label}}}}, it has {raters:,} raters and only {items:,} items.",
            fix=f"If its outer keys are the items, {table.setting('columns', {'item': 'rater', 'rater': 'item'})}\n"
            "If they are the raters, add this instead:\n  columns: {rater: rater}",
        )


def _is_keyed_by_models(columns: Columns) -> bool:
    models = {column_key(name) for side in PAIRWISE.models for name in columns.get(side) or [side]}
    return models < set(map(column_key, columns.get("item") or ()))


def _scale(corpus: CorpusConfig) -> Scale:
    if corpus.scale == "pairwise":
        return PAIRWISE
    if corpus.scale.ordinal:
        return Scale("ordinal", tuple(corpus.scale.ordinal))
    return Scale("nominal", tuple(corpus.scale.nominal or ()))


def _read_sources(config: Config, scale: Scale) -> tuple[list[tuple[Export, RatingsConfig]], list[Table]]:
    """Read the files of `corpus.ratings`: their ratings, each with the options that apply, and any tables of items."""
    exports = []
    items: list[Table] = []
    seen = set()
    for index, given in enumerate(config.corpus.ratings or ()):
        key = f"corpus.ratings[{index}]"
        options = filled_in(_inherit(given, config.corpus), config)
        shared = filled_in(config.corpus, config).columns
        alone = varies(given, config.corpus)
        given = filled_in(given, config)
        expected = expected_columns(shared, given.columns) | criterion_columns(config)
        settings = options.model_dump_json(exclude={"path"})
        for path in matching_files(given.path, config.locate("")) if isinstance(given.path, Path) else ():
            if path.suffix.lower() == ".html":
                raise config.error(key, f"{path} is a web page, and holds no labels. List only the CSV that it saves.")
            if (path.resolve(), settings) in seen:
                raise config.error(key, f"{path} is listed twice, so it would count twice. Remove one.")
            seen.add((path.resolve(), settings))
        if config.by and config.sample.takes_unrated and awaits_files(given.path, config.locate("")):
            continue
        # Whether to spread a list depends on the label's column, wherever the config names it.
        label = (shared | options.columns).get("label")
        if config.criterion:
            label = [*(label or ["label"]), config.criterion.column]
        file_options = options.model_copy(update={"columns": options.columns | ({"label": label} if label else {})})
        stated = "format" in given.model_fields_set | config.corpus.model_fields_set
        files = source_files(config, options.format if stated else None, given.path, key, file_options, expected)
        if config.sample.takes_unrated:
            files = [file for file in files if not is_blank(file)]
        for format_name, group in groupby(files, partial(format_of, named=options.format)):
            source = load_source(format_name)
            own_files = list(group)
            items += source.items(own_files)
            for export in source.ratings(own_files):
                table = replace(export.table, place=_place(config, given, key))
                own = sheet_options(options, given, scale) if is_sheet(table) else options
                exports.append((replace(export, table=table, of_one_criterion=alone), own))
    return exports, items


def _inherit(given: RatingsConfig, corpus: CorpusConfig) -> RatingsConfig:
    """One file's options, with the keys under `corpus:` that it does not set.

    The shared `columns` are left out: they are applied later, to the tables that have those columns.
    """
    shared = {key: getattr(corpus, key) for key in RatingOptions.model_fields if key not in given.model_fields_set}
    return given.model_copy(update=shared | {"columns": given.columns, "labels": corpus.labels | given.labels})


def _side_tables(config: Config, given: TableConfig | None, key: str) -> list[Table]:
    if given is None:
        return []
    options = given.model_copy(update={"encoding": given.encoding or config.corpus.encoding})
    expected = expected_columns(config.corpus.columns, given.columns)
    format_name: str | None = PLAIN_TABLE
    if isinstance(given, ItemsConfig):
        format_name = given.format if "format" in given.model_fields_set else None
    files = source_files(config, format_name, given.path, f"corpus.{key}", options, expected)
    if format_name and format_name != PLAIN_TABLE:
        tables = load_source(format_name).items(files)
    else:
        tables = [file.table() for file in files]
    tables = [replace(table, place=_place(config, given, f"corpus.{key}")) for table in tables]
    for table in tables:
        if not len(table):
            raise table.error(f"it has no rows. Fill it in, or remove `corpus.{key}`.")
    return tables


def _place(config: Config, given: TableOptions, key: str) -> str:
    """Where in the config to add a key for this table. For a bare path, which has no keys, that is under `corpus:`."""
    alone = given.model_fields_set == {"path"} and (len(config.corpus.ratings or ()) == 1 or "[" not in key)
    return f"`{'corpus' if alone else key}` in {config.file}"


def _check_shared_columns(config: Config, tables: list[Table]) -> None:
    for ours, names in filled_in(config.corpus, config).columns.items():
        if not any(ours in applicable_columns({ours: names}, table) for table in tables):
            table = replace(tables[0], place=f"`corpus` in {config.file}")
            find_column(table, next(name for name in names or () if column_key(name) not in table), "`columns`")
