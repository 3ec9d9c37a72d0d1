"""Guess how to read a table of ratings. Nothing here is used unless the user keeps it in the config."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import pandas as pd

from harness.config.tables import TableOptions
from harness.corpus.files.read import FILE_COLUMN
from harness.corpus.files.table import Column, Table, listed, map_distinct
from harness.corpus.scale import PAIRWISE, Scale
from harness.corpus.sources.export import Export
from harness.corpus.sources.own import FEW_RATERS
from harness.corpus.tables.columns import CONVERSATIONS, STANDARD_COLUMNS, USUAL_NAMES, likely_column, tidy
from harness.corpus.tables.messages import parse_chat
from harness.errors import InputError
from harness.init import names
from harness.init.labels import BOTH_SIDES, Keys, guess_failure, guess_scale, header_polarity, lie_on_scale, polarity
from harness.init.verdicts import JudgeKeys, confidence_columns, judge_name, judges_in, likely_judge_columns
from harness.spelling import column_key, text_key

_MOST_POOLS = 6
_NOT_OF_AN_ITEM = {*names.LABEL_WORDS, *names.HUMAN_WORDS, "annotation", "assignment", "row", "user", "worker"}
_BY_A_WORD = {"pool": "", "label": "better best preferred", "prompt": "", "response": "", "rater": ""}


@dataclass
class Guesses:
    """What `harness init` guesses about a table of ratings, for the config and for its advice."""

    keys: Keys = field(default_factory=dict)
    """The keys under `corpus:`, each with the reason for its value."""
    columns: dict[str, list[str] | None] = field(default_factory=dict)
    pools: list[str] = field(default_factory=list)
    scale: Scale = PAIRWISE
    label_header: str = ""
    other_labels: list[str] = field(default_factory=list)
    """Columns that could be the label too."""
    failure: tuple[str, str] | None = None
    criteria: dict[str, dict[str, object]] = field(default_factory=dict)
    judges: list[JudgeKeys] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """Columns that are named like a judge's, and hold nothing that reads as a verdict."""
    unused: list[str] = field(default_factory=list)
    """Columns with few enough values to be labels or verdicts, which are read as neither."""


def guess_table(export: Export, with_judges: bool) -> Guesses:
    """Guess the columns, scale, pools and judges of a table of ratings.

    `with_judges` says that the file is a plain table, so that a recorded judge can read it too.
    """
    table = tidy(export.table, TableOptions(), export.columns)
    if not len(table):
        raise table.error("it has no ratings. Name a table that has some.")
    if table.by_rater and table["rater"].nunique() > max(table["item"].nunique(), FEW_RATERS):
        turned = table.assign(item=table["rater"], rater=table["item"])
        guesses = guess_table(replace(export, table=replace(turned, by_rater=False)), False)
        return replace(guesses, columns=guesses.columns | {"item": ["rater"], "rater": ["item"]})
    guesses = _guess_beside_judges(export, table, with_judges)
    return _instead_of_a_constant(export, table, guesses, with_judges) or guesses


def _instead_of_a_constant(export: Export, table: Table, guesses: Guesses, with_judges: bool) -> Guesses | None:
    """If the column that was taken for the label has only one value, the guesses for a likelier one; or else None."""
    label = column_key(guesses.label_header)
    if label not in table or len(names.keys(table[label])) > 1 or len(guesses.scale.labels) > 1:
        return None
    rest = export.table.with_frame(export.table.frame.drop(columns=label, errors="ignore"))
    if label not in export.table or not any(_holds_usual_labels(rest, column) for column in rest.frame.columns):
        return None
    try:
        return guess_table(replace(export, table=rest), with_judges)
    except InputError:
        return None


def _guess_beside_judges(export: Export, table: Table, with_judges: bool) -> Guesses:
    aside = [column for column in likely_judge_columns(table) if column not in export.answers] if with_judges else []
    confidences = [column for column in confidence_columns(table) if aside and column not in export.answers]
    try:
        guesses = _guess(export, table, [*aside, *confidences])
    except InputError:
        # With no other labels, columns such as `Judge 1` and `Judge 2` are people's.
        headers = [table.header(column) for column in aside]
        if len(headers) == 1 or any(map(names.names_a_model, headers)):
            fix = "An audit needs people's labels too: add them as a column, such as `human_label`."
            raise table.error(f"it has no labels but a judge's, in {listed(headers)}. {fix}") from None
        return _guess(export, table, [])
    # Such a name may be that of the raters' ids, or of the text that a model wrote.
    mistaken = [c for c in aside if table.header(c) in guesses.unread and not _names_an_answer(table.header(c))]
    rest = [column for column in (*aside, *confidences) if column not in mistaken]
    return _guess(export, table, rest) if mistaken else guesses


def _names_an_answer(header: str) -> bool:
    found = names.words(header)
    return bool(found & (names.LABEL_WORDS | names.NOTE_WORDS)) or (len(found) > 1 and "judge" in found)


def _guess(export: Export, whole: Table, aside: Sequence[str]) -> Guesses:
    """Guess how to read the table.

    The columns `aside` are a judge's, and neither a rater nor a label.
    """
    guesses = Guesses()
    table = guess_columns(whole.with_frame(whole.frame.drop(columns=aside)), guesses, _answers(export, whole, guesses))
    if "pool" in table and (table["pool"] != "").any():
        # A row of totals would add its sum to the labels. A run then names that row, for the user to delete.
        table = table.without(table["pool"] == "", "no pool")
    raters = [] if "label" in table else _rater_columns(table)
    if "label" not in table and not raters:
        _ask_if_labels(table)
        raise table.error("no column has few enough values to be the labels. Name a table of ratings.")
    # Columns such as `correct` and `concise` are answers to several questions, and not several raters'.
    if len(raters) == 1 or any(header_polarity(name) is not None for name in _names_apart(raters)):
        table = _renamed(table, {"label": raters[0]}, guesses)
        raters = []
    _guess_item(table, bool(raters), guesses)
    table, models = _without_models(table, guesses)
    _guess_pools(table.with_frame(table.frame.drop(columns=export.spare, errors="ignore")), raters, guesses)
    labels = pd.concat([table[column] for column in raters or ["label"]])
    if (in_lists := labels.str.match(r"\[.*,.*\]$")).mean() > 0.5:
        problem = f"its labels are lists, such as {labels[in_lists].iloc[0]}. Is each entry another rater's?"
        raise table.error(f"{problem} If so, call that column `ratings`. If not, give each tick a column of its own.")
    guesses.label_header = "" if raters else table.header("label")
    guesses.scale, keys = guess_scale(table, _with_unused(labels, [*(whole[column] for column in aside), *models]))
    guesses.keys |= keys
    guesses.failure = guess_failure(guesses.scale, labels, guesses.label_header)
    for ours, found in guesses.columns.items():
        # The config names a column as the file does, even one that the format has a shorter name for.
        guesses.columns[ours] = [export.table.header(export.columns.get(name, [name])[0]) for name in found or ()]
    _guess_judges(whole, table, aside, guesses)
    guesses.unused = _unused_columns(export, whole, raters, guesses)
    return guesses


def _may_be_labels(table: Table, column: str) -> bool:
    """Whether a column has few values, and they are not ids, times or counts."""
    cells = table[column]
    return names.has_few_values(cells) and not names.holds_ids_times_or_counts(table.header(column), cells)


def _ask_if_labels(table: Table) -> None:
    """Raise a question if the only columns with few values hold ids, times or counts."""
    few = [table.header(c) for c in table.frame.columns if c not in STANDARD_COLUMNS and names.has_few_values(table[c])]
    if few:
        problem = f"its only columns with few values seem to hold ids, times or counts: {listed(few)}."
        raise table.error(f"{problem} Does one hold people's labels? If so, call it `label`.")


def _names_apart(columns: Sequence[str]) -> list[str]:
    """The columns' names without the words that they all share: `ann` and `ben` of `ann_correct` and `ben_correct`."""
    shared = set.intersection(*map(names.words, columns)) if columns else set()
    return [" ".join(sorted(names.words(column) - shared)) for column in columns]


def _unused_columns(export: Export, table: Table, raters: Sequence[str], guesses: Guesses) -> list[str]:
    mappings = [guesses.columns, *(judge["columns"] for judge in guesses.judges)]
    mapped = [found for mapping in mappings for found in mapping.values() if found]
    named = [name for found in mapped for name in ([found] if isinstance(found, str) else found)]
    used = {
        *STANDARD_COLUMNS,
        *raters,
        *export.spare,
        *map(column_key, [*named, *guesses.other_labels, *guesses.unread]),
    }
    unused = []
    for column in table.frame.columns.drop(list(used), errors="ignore"):
        header = table.header(column)
        cells = table[column]
        few = names.has_few_values(cells) and not cells.is_unique
        is_score = header in guesses.columns and not names.words(header) & names.NOTE_WORDS
        if len(names.keys(cells)) > 1 and (few or is_score):
            unused.append(header)
    return unused


def _answers(export: Export, table: Table, guesses: Guesses) -> list[str]:
    """The format's answers that could be the label, the likeliest first."""
    found = [column for column in map(column_key, export.answers) if column in table]
    found = [c for c in found if _may_be_labels(table, c) and not likely_column("rater", [c])]
    found = [column for column in found if not names.words(column) & {"id", *names.NOTE_WORDS}] or found
    # A task's own `label` is a gold label, and what follows it a control.
    found.sort(key=lambda column: (column == "label", not names.words(column) & names.LABEL_WORDS))
    guesses.other_labels = [export.table.header(column) for column in found[1:]]
    return found


def _with_unused(labels: Column, others: Iterable[Column]) -> Column:
    """The people's labels, and any further points of the same scale that only a judge used."""
    own = names.keys(labels)
    for cells in others:
        theirs = names.keys(cells)
        numbers = all(key.isdigit() for key in own | theirs) and len(own) > 2
        near = numbers and lie_on_scale(theirs, own)
        if near or (len(own) == 1 and len(own | theirs) == 2):
            labels = pd.concat([labels, cells.drop_duplicates()])
    return labels


def _without_models(table: Table, guesses: Guesses) -> tuple[Table, list[Column]]:
    """The table without the raters who are judges, such as one called `gpt-4o`; and each such judge's labels."""
    raters = table["rater"].unique().tolist() if "rater" in table and "label" in table else []
    models = [rater for rater in raters if names.names_a_model(rater) or rater.lower() == "judge"]
    people = [rater for rater in raters if rater not in models]
    if not models or not people:
        return table, []
    column = table.header("rater")
    guesses.keys["where"] = ({column: people}, f"the people; judges are {listed(models)}")
    label = {"label": table.header("label"), "judge": None}
    guesses.judges += [{"name": model, "columns": dict(label), "where": {column: model}} for model in models]
    labels = [table["label"][table["rater"] == model] for model in models]
    return table.without(table["rater"].isin(models), "a judge's"), labels


def _guess_judges(whole: Table, table: Table, aside: Sequence[str], guesses: Guesses) -> None:
    sides = {side: table.header(side) for side in BOTH_SIDES if side in table}
    verdicts = replace(whole.assign(**dict.fromkeys(sides, "")), headers={**whole.headers, **sides})
    guesses.judges += judges_in(verdicts, aside, guesses.scale, guesses.label_header)
    used = [column_key(header) for judge in guesses.judges for header in judge["columns"].values() if header]
    named = {judge["name"] for judge in guesses.judges}
    spare = [
        column
        for column in aside
        if judge_name(whole.header(column)) in named
        or column in confidence_columns(whole)
        or any(column == one or column.startswith(f"{one}_") for one in used)
    ]
    guesses.unread = [whole.header(column) for column in aside if column not in spare]
    # Left in, they would be attributes of the items, and the judge would be sliced by its own verdicts.
    guesses.columns |= {whole.header(column): None for column in spare if column not in guesses.columns}
    taken = {column_key(found[0]) for found in guesses.columns.values() if found}
    for judge in guesses.judges:
        if len(item := guesses.columns.get("item") or []) > 1:
            judge["columns"]["item"] = item
        # In a sheet of ratings, these names mean something else.
        judge["columns"] |= {c: None for c in ("judge", "order", "format", "repeat") if c in whole and c not in used}
        if "reply" in whole and "reply" not in {*taken, *judge["columns"]}:
            judge["columns"]["reply"] = None
        if "judge" not in whole and judge["columns"].get("judge", "") is None:
            del judge["columns"]["judge"]
        if guesses.scale.paired:
            judge["orders"] = "combined"


def guess_columns(table: Table, guesses: Guesses, answers: Sequence[str] = ()) -> Table:
    """The table with our names for the columns that their names or values identify, which are added to `guesses`."""
    persons = [c for c in table.frame.columns if names.names_a_persons_label(table.header(c))]
    persons = [column for column in persons if names.has_few_values(table[column])]
    found = {"model": FILE_COLUMN} if FILE_COLUMN in table else {}
    if answers:
        found["label"] = answers[0]
    elif len(persons) == 1 and "label" not in table and not likely_column("rater", table.frame.columns):
        found["label"] = persons[0]
    for ours, likely in [*product(USUAL_NAMES, [likely_column]), *product(_BY_A_WORD, [_column_with_a_word])]:
        free = [c for c in table.frame.columns if c not in (*STANDARD_COLUMNS, *found.values(), *answers)]
        paired = any(side in table or side in found for side in BOTH_SIDES)
        if ours in table or ours in found or (paired and ours in ("response", "model")):
            continue
        if ours == "label":
            free = [column for column in free if _may_be_labels(table, column)]
        elif ours == "pool":
            free = [column for column in free if names.has_few_values(table[column], _MOST_POOLS)]
        if theirs := likely(ours, free if ours == "label" else [c for c in free if c not in persons]):
            found[ours] = theirs
    named = _renamed(table, found | _transcript_column(table, found), guesses)
    if "label" not in named and "rater" in named:
        few = [c for c in named.frame.columns if c not in STANDARD_COLUMNS and _may_be_labels(named, c)]
        if few:
            likeliest = max(few, key=lambda c: (not _is_of_rater(named, c), *_likeness(named, c)))
            named = _renamed(named, {"label": likeliest}, guesses)
    return named


def _transcript_column(table: Table, found: dict[str, str]) -> dict[str, str]:
    """The mapping for a column of message lists: it is the conversation or, beside a response, the prompt."""
    have = {*found, *table.frame.columns}
    ours = "prompt" if have & {"response", *BOTH_SIDES[:2]} else "conversation"
    free = [column for column in table.frame.columns if column not in (*STANDARD_COLUMNS, *found.values())]
    chats = [column for column in free if len(table) and all(map(parse_chat, table[column].head(5)))]
    return {ours: chats[0]} if len(chats) == 1 and not have & {ours, *CONVERSATIONS} else {}


def _renamed(table: Table, found: dict[str, str], guesses: Guesses) -> Table:
    guesses.columns |= {ours: [theirs] for ours, theirs in found.items()}
    frame = table.frame.drop(columns=[ours for ours, theirs in found.items() if ours != theirs], errors="ignore")
    headers = {**table.headers, **{ours: table.header(theirs) for ours, theirs in found.items()}}
    return replace(table, frame=frame.rename(columns={theirs: ours for ours, theirs in found.items()}), headers=headers)


def _column_with_a_word(ours: str, columns: Iterable[str]) -> str | None:
    """The only column whose name contains a usual word for one of ours, if there is one.

    `Customer question` is the prompt. `Rater 1` and `Rater 2` are not the rater, but a wide table's columns.
    """
    usual = {ours, *USUAL_NAMES[ours].split(), *_BY_A_WORD[ours].split()}
    other = names.NOTE_WORDS | (names.LABEL_WORDS if ours == "rater" else {"id"})
    found = [column for column in columns if names.words(column) & usual and not names.words(column) & other]
    return found[0] if len(found) == 1 else None


def _holds_usual_labels(table: Table, column: str) -> bool:
    usual, varied, _ = _likeness(table, column)
    return varied and names.has_few_values(table[column]) and (usual or bool(likely_column("label", [column])))


def _likeness(table: Table, column: str) -> tuple[bool, bool, int]:
    """A sort key for how much a column looks like labels: its values are usual ones, they vary, and they fill rows."""
    values = names.keys(table[column])
    usual = all(value.isdigit() or polarity(value) is not None for value in values)
    return usual and not table[column].is_unique, len(values) > 1, int((table[column] != "").sum())


def _is_of_rater(table: Table, column: str) -> bool:
    """Whether a column is an attribute of the rater: raters recur, and each always has the same value."""
    if "rater" not in table or table["rater"].is_unique:
        return False
    return table.frame[["rater", column]].drop_duplicates()["rater"].is_unique


def _rater_columns(table: Table) -> list[str]:
    """The largest set of columns that share their few values."""
    few = [column for column in table.frame.columns if column not in STANDARD_COLUMNS and _may_be_labels(table, column)]
    values = {column: names.keys(table[column]) for column in few}
    groups = {column: [other for other in few if values[other] <= values[column]] for column in few}
    return groups[max(few, key=lambda column: (len(groups[column]), _likeness(table, column)))] if few else []


def _guess_item(table: Table, wide: bool, guesses: Guesses) -> None:
    """Guess the columns that make the item's id, which must tell apart items whose models, turn or texts differ."""
    key = ["item"] if "item" in table else _numbering(table, wide) or _unique_id(table)
    if FILE_COLUMN in (guesses.columns.get("model") or ()) and not key and "prompt" in table:
        key = ["prompt"]
    for group in (["cluster"], ["turn"], ["model_a", "model_b"], ["model"], ["prompt"], ["response"], BOTH_SIDES[:2]):
        if all(column in table for column in group) and not (key and _is_fixed_by(table, key, list(group))):
            key += group
    if not key:
        spare = [column for column in table.frame.columns if column not in STANDARD_COLUMNS]
        key = spare[:1] if wide else sorted(spare, key=lambda column: not table[column].duplicated().any())[:1]
    if "item" in key[:1] and len(key) > 1 and "cluster" not in table:
        guesses.columns["cluster"] = guesses.columns.get("item", ["item"])
    if key and key != ["item"]:
        guesses.columns["item"] = [(guesses.columns.get(column) or [column])[0] for column in key]


def _numbering(table: Table, wide: bool) -> list[str]:
    """The first column, such as `Ticket #`, if it identifies items and does not just number a long table's rows."""
    first = table.frame.columns[0]
    if first in STANDARD_COLUMNS or not (
        first.endswith("id") or table[first].str.fullmatch(r"\D{0,12}\d\S{0,30}").all()
    ):
        return []
    texts = [column for column in ("prompt", "response", *BOTH_SIDES) if column in table]
    long = not wide and ("rater" in table or "pool" in table or (texts and table.frame.duplicated(texts).mean() > 0.3))
    return [first] if not (table[first].is_unique if long else wide and not table[first].is_unique) else []


def _unique_id(table: Table) -> list[str]:
    """A column such as `Ticket ID`, wherever it stands, if each row has an id and texts of its own."""
    texts = [column for column in ("prompt", "response", *BOTH_SIDES) if column in table]
    if not texts or table.frame.duplicated(texts).any():
        return []
    for column in table.frame.columns.drop(list(STANDARD_COLUMNS), errors="ignore"):
        words = names.words(table.header(column))
        if "id" in words and not words & _NOT_OF_AN_ITEM and table[column].is_unique and (table[column] != "").all():
            return [column]
    return []


def _is_fixed_by(table: Table, key: list[str], group: list[str]) -> bool:
    """Whether the `key` columns determine the `group` columns.

    Two sides that only change places count as fixed, since such pairs are merged.
    """
    cells = table.frame[[*key, *group]].drop_duplicates().apply(map_distinct, args=(text_key,))
    cells = cells[(cells[group] != "").any(axis=1)]
    if len(group) == 2:
        a, b = cells[group[0]], cells[group[1]]
        cells = cells.assign(**{group[0]: a.where(a < b, b), group[1]: b.where(a < b, a)})
    return not cells.drop_duplicates().duplicated(key).any()


def _guess_pools(table: Table, raters: list[str], guesses: Guesses) -> None:
    if raters:
        headers = [table.header(column) for column in raters]
        by_pool: dict[str, list[str]] = {}
        for header in headers:
            by_pool.setdefault(re.sub(r"[\W_]*\d+$|_.*", "", header).lower(), []).append(header)
        if len(alone := [pool for pool, members in by_pool.items() if len(members) == 1]) > 1:
            by_pool["others"] = [by_pool.pop(pool)[0] for pool in alone]
        pooled = "pool" not in table and "" not in by_pool and 1 < len(by_pool) <= min(_MOST_POOLS, len(raters) - 1)
        guesses.keys["rater_columns"] = (
            by_pool if pooled else headers,
            "a column for each rater; if they are questions, list them under `criteria`",
        )
        if pooled:
            guesses.pools = sorted(by_pool)
            return
    others = [column for column in table.frame.columns if column not in STANDARD_COLUMNS and column not in raters]
    attributes = [c for c in others if 1 < len(names.keys(table[c])) <= _MOST_POOLS and _is_of_rater(table, c)]
    if "pool" not in table and attributes:
        guesses.columns["pool"] = attributes[:1]
    if pool := next((column for column in ("pool", *attributes) if column in table), None):
        guesses.pools = names.spellings(table[pool])
