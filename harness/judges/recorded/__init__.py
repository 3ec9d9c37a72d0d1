"""A judge whose verdicts, or raw replies, were recorded elsewhere."""

from dataclasses import replace

from harness.config.recorded_judges import RecordedConfig
from harness.config.root import Config
from harness.config.sources import PLAIN_TABLE, corpus_of_split
from harness.corpus.corpus import Corpus
from harness.corpus.files.read import FILE_COLUMN, InputFile
from harness.corpus.files.table import Table, listed, map_distinct
from harness.corpus.scale import Scale
from harness.corpus.sources import load_publication, load_source
from harness.corpus.sources.criteria import criterion_columns, filled_in
from harness.corpus.sources.log_files import source_files
from harness.corpus.tables.columns import ITEM_COLUMNS, Columns, expected_columns, tidy
from harness.corpus.tables.group_ids import verdicts_with_group_ids
from harness.judges.judge import RecordedVerdicts
from harness.judges.recorded.confidence import with_confidence_read, without_raters_confidence
from harness.judges.recorded.failures import check_whose_failures
from harness.judges.recorded.logs import narrow_log
from harness.judges.recorded.matching import ItemKeys, no_match
from harness.judges.recorded.scores import scores_as_replies
from harness.judges.recorded.shapes import about_criterion, is_beside_ratings, once_an_item, one_row_a_call
from harness.judges.recorded.trials import NO_TRIALS, combine, on_other_items, read_trials, with_explanations
from harness.messages import public
from harness.spelling import name_key
from harness.trials.parsing import ReplyParser, numbered
from harness.trials.parsing.settings import parser_for


def build(settings: RecordedConfig, config: Config, corpus: Corpus) -> RecordedVerdicts:
    """Read a recorded judge's files, and match their verdicts or replies to the corpus's items."""
    key = f"judges ({settings.name})"
    source = load_source(settings.format)
    if source.pairwise_only and not corpus.scale.paired:
        raise config.error(key, f"a {settings.format} log compares two responses, and this corpus does not.")
    given = settings.model_copy(update=source.judge_settings)
    settings = filled_in(given, config)
    publication = load_publication(config.corpus.name) if config.corpus.name else None
    columns = publication.columns if publication else _item_columns(config)
    files = _files(settings, config, key, columns)
    tables = []
    for table in source.verdicts(files):
        if settings.format == PLAIN_TABLE:
            table = one_row_a_call(table, files[0].expected, given, config)
        table = replace(table, place=f"the judge '{settings.name}' in {config.file}")
        tables.append(tidy(table, settings, {ours: names for ours, names in columns.items() if ours not in table}))
    tables = verdicts_with_group_ids(tables, corpus, config)
    if source.parse_log:
        tables = [narrow_log(table, settings, config) for table in tables]
    if config.criterion and not source.parse_log and any("reply" in table for table in tables):
        settings = config.criterion.reply_options(settings)
    elif config.criterion:
        own = config.criterion.reply_options(settings)
        settings = settings.model_copy(update={"negate_scores": own.negate_scores, "score_range": own.score_range})
    # MT-Bench's published verdicts were combined over both orders, wherever the copy came from.
    if all("judge" in table and (table["judge"] == "gpt4_pair").all() for table in tables):
        settings = settings.model_copy(update={"orders": "combined"})
    parser = _reply_parser(settings, config, key, corpus.scale)
    tables = [about_criterion(table, given, config) for table in _this_judge(tables, settings)]
    if config.criterion and not any(map(len, tables)):
        return RecordedVerdicts(NO_TRIALS, parser, tuple(table.load_report for table in tables))
    if settings.scores:
        settings = settings.model_copy(update={"orders": "as_shown"})
        tables = [scores_as_replies(table, corpus.scale, settings.extracts) for table in tables]
    if is_beside_ratings(given, config) and not source.parse_log:
        for table in tables:
            check_whose_failures(table, settings)
        tables = [once_an_item(without_raters_confidence(table)) for table in tables]
    elif settings.format == PLAIN_TABLE:
        tables = [with_explanations(table, settings) for table in tables]
    tables = [with_confidence_read(table, needed=config.primary.max_error is not None) for table in tables]
    used = [table for table in tables if len(table)] or tables
    items = ItemKeys(corpus)
    parts = [read_trials(table, settings, items, parser, publication.labels if publication else {}) for table in used]
    if all(part.trials.empty for part in parts):
        raise no_match(used[0], items)
    load_reports = [
        *(part.load_report for part in parts),
        *(table.load_report for table in tables if table not in used),
    ]
    rows = combine(parts)
    return RecordedVerdicts(rows, parser, tuple(load_reports), unmatched=on_other_items(parts, rows))


def _item_columns(config: Config) -> Columns:
    """The user's names for item columns, which their table of verdicts is likely to use too.

    An id that is joined from several columns is left out: its parts are matched one by one, in either orientation.
    """
    given = config.corpus
    mappings = [given.columns, *(table.columns for table in (*(given.ratings or ()), given.items) if table)]
    single = {ours: names for found in mappings for ours, names in found.items() if names and len(names) == 1}
    shared = {"item", *ITEM_COLUMNS}
    if config.criterion:
        shared.add("criterion")
    return {ours: names for ours, names in single.items() if ours in shared and names != [FILE_COLUMN]}


def _files(settings: RecordedConfig, config: Config, key: str, columns: Columns) -> list[InputFile]:
    if settings.path is not None:
        expected = expected_columns(columns, settings.columns) | criterion_columns(config)
        stated = settings.format if "format" in settings.model_fields_set else None
        return source_files(config, stated, settings.path, key, settings, expected)
    name = corpus_of_split()[str(settings.split)]
    if config.corpus.name != name:
        problem = f"`split: {settings.split}` is for `corpus: {{name: {name}}}`."
        raise config.error(key, f"{problem} Remove this judge, or give its verdicts as `path`.")
    return [load_publication(name).splits[str(settings.split)]()]


def _reply_parser(settings: RecordedConfig, config: Config, key: str, scale: Scale) -> ReplyParser:
    parser = parser_for(settings, scale, lambda name, problem: config.error(f"{key}.{name}", problem))
    if settings.extracts and settings.codes:
        return replace(parser, words={symbol: code for code, symbol in enumerate(numbered(scale))} | parser.words)
    return parser


def _this_judge(tables: list[Table], settings: RecordedConfig) -> list[Table]:
    """The tables with only this judge's rows, if they name several judges."""
    judges = {name_key(name): name for table in tables if "judge" in table for name in table["judge"].unique()}
    if len(judges) < 2:
        return tables
    if name_key(settings.name) not in judges:
        line = tables[0].setting("where", {"judge": max(judges.values())})
        problem = f"its judges are {listed(sorted(judges.values()))}, and none is called '{settings.name}'."
        raise tables[0].error(problem, fix=f"Give the judge one of those names, or {line}")
    return [
        table.without(map_distinct(table["judge"], name_key) != name_key(settings.name), public("another judge"))
        if "judge" in table
        else table
        for table in tables
    ]
