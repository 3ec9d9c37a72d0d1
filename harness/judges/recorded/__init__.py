"""A judge whose verdicts, or raw replies, were recorded elsewhere."""

from dataclasses import replace
from pathlib import Path

from harness.config.recorded_judges import RecordedConfig
from harness.config.root import Config
from harness.corpus.corpus import Corpus
from harness.corpus.files.read import Source, find_sources
from harness.corpus.files.table import Table, listed, map_distinct
from harness.corpus.load import NAMED
from harness.corpus.scale import Scale
from harness.corpus.sources.mt_bench import GPT4_PAIR
from harness.corpus.tables.columns import ITEM_COLUMNS, Columns, expected_columns, tidy
from harness.corpus.tables.lists import PLACE, spread_lists
from harness.judges.judge import Given
from harness.judges.recorded.logs import LOGS
from harness.judges.recorded.matching import no_match
from harness.judges.recorded.scores import SIDES, scores_as_replies
from harness.judges.recorded.trials import combine, read_trials
from harness.spelling import column_key, name_key
from harness.trials.reading import Reading, numbered
from harness.trials.reading.settings import reading_of

_ANSWERS = ("label", "reply")
_TRIAL_COLUMNS = ("judge", "order", "format", "repeat")


def build(settings: RecordedConfig, config: Config, corpus: Corpus) -> Given:
    key = f"judges ({settings.name})"
    if log := LOGS.get(settings.format):
        if not corpus.scale.paired:
            raise config.error(key, f"a {settings.format} log compares two responses, and this corpus does not.")
        settings = settings.model_copy(update=log.settings)
    named = NAMED.get(config.corpus.name or "")
    columns = named.columns if named else _item_columns(config)
    tables = []
    for source in _sources(settings, config, key, columns):
        table = log.read(source, settings.format) if log else _verdicts(source, settings, config)
        table = replace(table, place=f"the judge '{settings.name}' in {config.file}")
        tables.append(tidy(table, settings, {ours: names for ours, names in columns.items() if ours not in table}))
    # MT-Bench's published verdicts were combined over both orders, wherever the copy came from.
    if all("judge" in table and (table["judge"] == "gpt4_pair").all() for table in tables):
        settings = settings.model_copy(update={"orders": "combined"})
    reading = _reading(settings, config, key, corpus.scale)
    tables = _this_judge([_this_aspect(table, config.corpus.aspect) for table in tables], settings)
    if settings.scores:
        settings = settings.model_copy(update={"orders": "as_shown"})
        tables = [scores_as_replies(table, corpus.scale, settings.picks) for table in tables]
    tables = [_once_an_item(table) for table in tables] if _is_beside_ratings(settings, config) else tables
    used = [table for table in tables if len(table)] or tables
    parts = [read_trials(table, settings, corpus, reading, named.labels if named else {}) for table in used]
    if all(part.trials.empty for part in parts):
        raise no_match(used[0], corpus)
    accounts = [*(part.account for part in parts), *(table.account for table in tables if table not in used)]
    return Given(combine(parts), reading, tuple(accounts))


def _verdicts(source: Source, settings: RecordedConfig, config: Config) -> Table:
    """A row for each call, however the file nests them."""
    answers = (*_ANSWERS, "score", *SIDES) if settings.scores else _ANSWERS
    named = {ours: names for ours in answers if (names := settings.columns.get(ours))}
    wanted = [column_key(names[0]) for names in named.values()] or answers
    table, fields = spread_lists(source.table(), wanted, source.expected)
    if fields:
        apart = {*_TRIAL_COLUMNS, "rater", *map(column_key, settings.where)}.intersection(fields)
        if not apart and not settings.columns.keys() & _TRIAL_COLUMNS and "repeat" not in table:
            table = table.assign(repeat=table[PLACE])
        if len(fields) == 1 and not named and fields[0] not in answers:
            table = table.assign(label=table[fields[0]])
    if (table.by_rater or "rater" in fields) and "judge" not in table:
        table = table.assign(judge=table["rater"])
    if (table.by_rater or fields) and not named and "reply" not in table and settings.verdicts:
        table = table.holding(table.frame.rename(columns={"label": "reply"}))
    if (named or settings.scores or settings.picks) and "label" not in named and _is_beside_ratings(settings, config):
        # That `label` is a person's.
        table = table.holding(table.frame.drop(columns={"label"} - set(wanted if named else ()), errors="ignore"))
    return table


def _is_beside_ratings(settings: RecordedConfig, config: Config) -> bool:
    def same(one: object, other: object) -> bool:
        return one is other or (isinstance(one, Path) and isinstance(other, Path) and one == other)

    return any(same(settings.path, source.path) for source in config.corpus.ratings or ())


def _once_an_item(table: Table) -> Table:
    """Beside the ratings, an item's verdict stands on each of its rows, or on one of them."""
    answers = [column for column in _ANSWERS if column in table]
    if "item" not in table or not answers:
        return table
    trial = [column for column in ("item", "model_a", "response_a", *_TRIAL_COLUMNS) if column in table]
    blank = (table.frame[answers] == "").all(axis=1)
    has_one = (~blank).groupby([table[column].to_numpy() for column in trial]).transform("any")
    return table.without(table.frame.duplicated([*trial, *answers]) | (blank & has_one), "its item's verdict again")


def _item_columns(config: Config) -> Columns:
    """The user's names for item columns are likely to be the same in their verdicts.

    An id that is joined from several columns is not: its parts match by themselves, and then in either orientation.
    """
    given = config.corpus
    mappings = [given.columns, *(table.columns for table in (*(given.ratings or ()), given.items) if table)]
    single = {ours: names for found in mappings for ours, names in found.items() if names and len(names) == 1}
    return {ours: names for ours, names in single.items() if ours in ("item", *ITEM_COLUMNS)}


def _sources(settings: RecordedConfig, config: Config, key: str, columns: Columns) -> list[Source]:
    if settings.path is not None:
        return find_sources(config, settings.path, key, settings, expected_columns(columns, settings.columns))
    if config.corpus.name != "mt-bench":
        raise config.error(key, "`split` is for `corpus: {name: mt-bench}`. Give the verdicts as `path`.")
    return [GPT4_PAIR.fetch()]


def _reading(settings: RecordedConfig, config: Config, key: str, scale: Scale) -> Reading:
    reading = reading_of(settings, scale, lambda name, problem: config.error(f"{key}.{name}", problem))
    if settings.picks and settings.codes:
        return replace(reading, words={symbol: code for code, symbol in enumerate(numbered(scale))} | reading.words)
    return reading


def _this_aspect(table: Table, aspect: str | None) -> Table:
    if aspect is None or "aspect" not in table:
        return table
    return table.without(map_distinct(table["aspect"], name_key) != aspect, "another aspect")


def _this_judge(tables: list[Table], settings: RecordedConfig) -> list[Table]:
    """Where the rows name several judges, those that name this one."""
    judges = {name_key(name): name for table in tables if "judge" in table for name in table["judge"].unique()}
    if len(judges) < 2:
        return tables
    if name_key(settings.name) not in judges:
        line = tables[0].setting("where", {"judge": max(judges.values())})
        problem = f"its judges are {listed(sorted(judges.values()))}, and none is called '{settings.name}'."
        raise tables[0].error(problem, fix=f"Give the judge one of those names, or {line}")
    return [
        table.without(map_distinct(table["judge"], name_key) != name_key(settings.name), "another judge")
        if "judge" in table
        else table
        for table in tables
    ]
