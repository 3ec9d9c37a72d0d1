"""Turns a table of recorded verdicts into a row for each trial."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness import limits
from harness.config.recorded_judges import RecordedConfig
from harness.corpus.corpus import LoadReport
from harness.corpus.files.table import ROWS_SHOWN, Column, Table, listed, map_distinct, quoted
from harness.corpus.scale import ORDERS, Scale
from harness.corpus.tables.columns import missing_column
from harness.corpus.tables.ids import without_decimals
from harness.corpus.tables.labels import label_codes
from harness.corpus.tables.lists import LIST_POSITION
from harness.errors import InputError
from harness.judges.recorded.failures import without_fallback_verdicts
from harness.judges.recorded.matching import ItemKeys, match_items, other_ids
from harness.judges.recorded.scores import one_side_a_trial
from harness.messages import public
from harness.spelling import name_key
from harness.stats.arrays import MISSING
from harness.trials.exchange import Reply
from harness.trials.formats import built_in_formats
from harness.trials.parsing import ReplyParser
from harness.trials.parsing.confidence import CONFIDENCE

EXPLANATION = "its explanation"
"""The column of the judge's reasons for its `label`, from which no verdict is read."""
_EXPLANATION_NAMES = ("explanation", "reasoning", "rationale", "critique", "justification", "reason")
_TRIAL = ["item", "condition", "order", "repeat"]
NO_TRIALS = pd.DataFrame(columns=[*_TRIAL, "code", "reply"], dtype="str")


class FileTrials(NamedTuple):
    """The trials that were read from one file, with its table and its load report."""

    table: Table
    trials: pd.DataFrame
    load_report: LoadReport
    unmatched: pd.DataFrame
    """The trials of the items that the corpus lacks."""


def read_trials(
    table: Table, settings: RecordedConfig, items: ItemKeys, parser: ReplyParser, labels: Mapping[str, str | None]
) -> FileTrials:
    """Read each row's condition, order, repeat and verdict, and match the row to its item."""
    corpus = items.corpus
    if settings.extracts:
        table = _replies_alone(table)
    table = without_fallback_verdicts(table)
    if "label" not in table and "reply" not in table:
        raise missing_column(table, "label", "If it holds the judge's raw text, map that column to `reply`.")
    if not len(table):
        raise table.error("it has no verdicts. Name the file that has them.")
    rows = pd.DataFrame(
        {
            "condition": map_distinct(table["format"], name_key).replace("", "recorded")
            if "format" in table
            else "recorded",
            "order": _orders(table, settings),
            "repeat": _repeats(table),
            "code": label_codes(table, corpus.scale, settings, labels) if "label" in table else MISSING,
            "reply": table.frame.get("reply", ""),
            "score_b": table.frame.get("score_b", ""),
        },
        index=table.frame.index,
    )
    if EXPLANATION in table and not (settings.extracts or settings.scores):
        # Where a row has no label, its reply would be read for a verdict.
        rows["reply"] = rows["reply"].mask((rows["code"] != MISSING) & (rows["reply"] == ""), table[EXPLANATION])
    if CONFIDENCE in table:
        rows[CONFIDENCE] = table[CONFIDENCE]
    if corpus.scale.paired and not (settings.codes or settings.verdicts or settings.extracts or settings.scores):
        unknown = (rows["code"] == MISSING) & ~rows["condition"].isin(list(built_in_formats(corpus.scale, "user")))
        _refuse_unclear_numbers(table, rows["reply"].where(unknown, ""), parser)
    says_repeats = settings.orders == "as_shown" and "orders" in settings.model_fields_set
    if (
        corpus.scale.paired
        and LIST_POSITION in table
        and "order" not in table
        and not (says_repeats or settings.scores)
    ):
        _ask_if_orders(table, rows, parser, corpus.scale)
    matches = match_items(table, items)
    trials = rows.iloc[matches["row"].to_numpy()].reset_index(names="number").join(matches.reset_index(drop=True))
    trials = _prefer_own_rows(_orient(trials, corpus.scale, parser))
    if settings.scores and "score_b" in table:
        trials = one_side_a_trial(trials)
    unmatched = ~np.isin(np.arange(len(table)), matches["row"])
    others = rows.reset_index(drop=True).assign(item=other_ids(table, items) if unmatched.any() else "")
    others = others[unmatched & (others["item"] != "")]
    return FileTrials(table, trials, table.without(unmatched, public("matched no item")).load_report, others)


def with_explanations(table: Table, settings: RecordedConfig) -> Table:
    """The table with `EXPLANATION`, if a column is named like one. Beside a `rater`, it may be that person's."""
    names = [name for name in _EXPLANATION_NAMES if name in table]
    if not names or "rater" in table or "reply" in table or "reply" in settings.columns:
        return table
    return table.assign(**{EXPLANATION: table[names[0]]})


def _replies_alone(table: Table) -> Table:
    """The table with a `reply` and no `label`, for a judge whose verdicts `field` or `pattern` finds."""
    if "reply" not in table and "label" not in table:
        raise missing_column(table, "reply", "`field` and `pattern` are looked for in the judge's raw replies.")
    replies = table["reply" if "reply" in table else "label"]
    return table.with_frame(table.frame.drop(columns="label", errors="ignore")).assign(reply=replies)


def _refuse_unclear_numbers(table: Table, replies: Column, parser: ReplyParser) -> None:
    """Refuse replies that are bare numbers of unclear meaning.

    A bare `2` is our code for A, but many prompts mean B by it. A 4 or a 5 shows that the codes are ours.
    """
    as_number = ReplyParser(parser.symbols)
    codes = {text: as_number.parse(Reply(text)).code for text in replies.unique()}
    found = set(codes.values())
    unclear = [text for text, code in codes.items() if code in (1, 2) and "{" not in text]
    if unclear and not found & {3, 4}:
        fix = (
            f"If 2 means B, {table.setting('verdicts', {'1': 'A', '2': 'B', '3': 'tie'})}\n"
            "If they run from 1 (A is clearly better) to 5 (B is clearly better), add this instead:\n"
            "  codes: five_point"
        )
        rows = replies.isin(unclear)
        raise table.error("its replies are numbers that do not show their meaning.", rows, fix, ["item", "reply"])


def _ask_if_orders(table: Table, rows: pd.DataFrame, parser: ReplyParser, scale: Scale) -> None:
    """Refuse lists of two verdicts that look like the two orders, until the config says what they are.

    Two reruns choose different sides at most half of the time. The two orders of a good judge mostly do.
    """
    if (
        set(table[LIST_POSITION].unique()) != {"0", "1"}
        or not (rows["repeat"] == table[LIST_POSITION].astype(int)).all()
    ):
        return
    read = [
        parser.parse(Reply(reply)).code if code == MISSING else code
        for code, reply in zip(rows["code"].tolist(), rows["reply"].tolist(), strict=True)
    ]
    side = np.sign(np.array(read, dtype=float) - scale.codes // 2)
    second = np.flatnonzero(rows["repeat"].to_numpy()[1:] == 1) + 1
    alike = side[second] * side[second - 1]
    if (opposite := int((alike < 0).sum())) > (alike > 0).sum():
        problem = f"each row lists two verdicts, and in {opposite:,} of {len(second):,} they choose opposite sides."
        fix = (
            f"Are they the two orders? If the second call showed B first, {table.setting('orders', 'listed')}\n"
            "If they are reruns of one order, set this instead:\n  orders: as_shown"
        )
        raise table.error(problem, fix=fix)


def _orders(table: Table, settings: RecordedConfig) -> "pd.Series[str] | str":
    if "order" not in table:
        return "combined" if settings.orders == "combined" else "ab"
    order = table["order"].str.lower().str.replace(r"\W", "", regex=True)
    if settings.orders == "combined":
        if (swapped := order == "ba").any():
            fix = f"Remove `orders: combined` from {table.place}."
            raise table.error("its rows have orders, so they are not final verdicts.", swapped, fix, ["item", "order"])
        return "combined"
    if (odd := ~order.isin([*ORDERS, "combined"])).any():
        fix = f"Correct them or, if the column means something else, {table.setting('columns', {'order': None})}"
        raise table.error("an order is ab, or ba where B was shown first.", odd, fix, ["item", "order"])
    return order


def _repeats(table: Table) -> "pd.Series[int] | int":
    """Each row's repeat number. `combine` renumbers them from 0, whatever number the file starts at."""
    if "repeat" not in table:
        return 0
    text = without_decimals(table["repeat"]).replace("", "0")
    if (odd := ~text.str.fullmatch(r"[0-9]{1,9}")).any() or text.nunique() > limits.REPEATS:
        fix = f"Number each call's repeats 0, 1, 2…, up to {limits.REPEATS} of them."
        raise table.error("a repeat is a small whole number.", odd if odd.any() else ~odd, fix, ["item", "repeat"])
    return text.astype(int)


def _orient(trials: pd.DataFrame, scale: Scale, parser: ReplyParser) -> pd.DataFrame:
    """State each order against the corpus's own sides. A final verdict has no order, so its label turns instead."""
    flipped = trials["flipped"]
    crossed = trials["crossed"]
    order = trials["order"]
    # Where `ba` stands on exactly the rows whose models are swapped, both say the same thing.
    sole = ~trials["row"].duplicated(keep=False)
    if (crossed & sole).any() and (crossed == (order == "ba"))[sole].all():
        order = order.replace("ba", "ab")
    turned = (flipped & (order == "combined")).to_numpy()
    code = trials["code"].to_numpy(copy=True)
    for row in np.flatnonzero(turned & (code == MISSING)):
        read = parser.parse(Reply(trials["reply"].iloc[row])).code
        code[row] = MISSING if read is None else read
    code = np.where(turned & (code != MISSING), scale.codes - 1 - code, code)
    return trials.assign(order=order.mask(flipped, order.replace({"ab": "ba", "ba": "ab"})), code=code)


def _prefer_own_rows(trials: pd.DataFrame) -> pd.DataFrame:
    """Drop an item's trials that come from its unmerged mirror's rows, where it has rows of its own."""
    borrowed = trials["crossed"] & trials["row"].duplicated(keep=False)
    has_own = (~borrowed).groupby([trials[column] for column in _TRIAL]).transform("any")
    return trials[~(borrowed & has_own)]


def combine(parts: Sequence[FileTrials]) -> pd.DataFrame:
    """Join the trials of all files into the rows of a `RecordedVerdicts`, and refuse duplicates."""
    trials = pd.concat([part.trials.assign(part=index) for index, part in enumerate(parts)], ignore_index=True)
    if (twice := trials.duplicated(_TRIAL, keep=False)).any():
        raise _duplicates(trials[twice], parts)
    if ((trials["order"] == "combined").groupby(trials["condition"]).nunique() > 1).any():
        names = listed(part.table.name for part in parts)
        raise InputError(f"{names}: some rows are final verdicts and some are of one order. Make them two judges.")
    repeat = trials.groupby("condition")["repeat"].rank(method="dense").astype(int) - 1
    return _as_recorded(trials.assign(repeat=repeat)).sort_values(_TRIAL, ignore_index=True)


def _as_recorded(trials: pd.DataFrame) -> pd.DataFrame:
    """The columns of `RecordedVerdicts.rows`."""
    code = trials["code"].astype("Int16").mask(trials["code"] == MISSING)
    return trials.assign(code=code).filter([*_TRIAL, "code", "reply", CONFIDENCE])


def on_other_items(parts: Sequence[FileTrials], rows: pd.DataFrame) -> pd.DataFrame | None:
    """The first repeat of the trials that matched no item, under the conditions that `rows` have."""
    trials = pd.concat([part.unmatched for part in parts], ignore_index=True).sort_values("repeat", kind="stable")
    trials = trials[trials["condition"].isin(rows["condition"].unique())].drop_duplicates(_TRIAL[:-1])
    return _as_recorded(trials.assign(repeat=0)) if len(trials) else None


def _duplicates(twice: pd.DataFrame, parts: Sequence[FileTrials]) -> InputError:
    first = twice.iloc[0]
    same = twice[(twice[_TRIAL] == first[_TRIAL]).all(axis=1)].head(ROWS_SHOWN)
    tables = [parts[index].table for index in same["part"]]
    places = [f"  {table.name}, {table.unit} {number}" for table, number in zip(tables, same["number"], strict=True)]
    trial = f"item {quoted(first['item'], 80)} in order {first['order']}"
    fix = (
        "Keep one row for each call, or tell them apart with a column `order`, `repeat`, `format` or `judge`. "
        f"To use some rows only, {tables[0].setting('where', {'YOUR_COLUMN': 'VALUE'})}"
    )
    return InputError(
        "\n".join([f"Several rows give the verdict on {trial} ({len(twice):,} such rows):", *places, fix])
    )
