"""Parses the stored replies into verdicts.parquet, which has a row for each trial.

Replies are parsed afresh on every run, so a fix to the parser costs no calls.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.corpus.files.typed import cell_text
from harness.corpus.pasted import pasted_items
from harness.corpus.scale import Scale
from harness.store.calls import CallLog
from harness.store.folder import Snapshot
from harness.store.manifest import JudgeRecord
from harness.store.versions import Version, versions_of
from harness.trials.exchange import Reply
from harness.trials.parsing import ReplyParser, Verdict
from harness.trials.parsing.confidence import CONFIDENCE
from harness.verdicts.leaks import KEPT_FROM, without_leaks
from harness.verdicts.panels import with_panels_judged
from harness.verdicts.scores import OUT_OF, with_fractions_divided, with_scores_judged

UNANSWERED = "unanswered"
"""The `cause` of a trial that has no reply yet. It is missing, but it is not an unusable reply."""

_TRIAL = ["judge", "condition", "item", "order", "repeat", "clipped", "altered"]
_DECIDING = ["judge", "condition", "order", "key", "code", "reply"]
"""The columns of a trial on which its parsed reply depends."""
_REPLY_COLUMNS = {
    "code": "Int16",
    "cause": "str",
    "mass": "float",
    "reply": "str",
    "model": "str",
    "prompt_tokens": "Int32",
    "cached_tokens": "Int32",
    "reply_tokens": "Int32",
    "seconds": "float",
}
_PARSE_COLUMNS = {"reply_part": "str", "conflict": "bool", "score": "float", OUT_OF: "float"}
_LONGEST_PART = 200
_ROWS_AT_ONCE = 20_000


def probability_columns(scale: Scale) -> list[str]:
    """The names of the columns that hold each code's probability."""
    return [f"p{code + 1}" for code in range(scale.codes)]


def read_verdicts(snapshot: Snapshot, calls: CallLog) -> pd.DataFrame:
    """Every trial of a snapshot with its verdict, including the verdicts that come from scores and panels.

    After the columns that identify the trial come `label`, `code` (from 1) and the probabilities `p1`…. They are
    un-swapped, so that `A` is the corpus's response A in either order. Then come the `cause` of a missing verdict, the
    raw `reply`, its usage, the `reply_part` that decided, whether the reply's markers `conflict`, and any `score`.
    """
    scale = snapshot.corpus.scale
    parsers = {
        (judge.name, condition.name): condition.reading
        for judge in snapshot.manifest.judges
        for condition in judge.conditions
    }
    verdicts = read_replies(snapshot.trials, parsers, calls, scale).drop(columns=OUT_OF)
    verdicts = _with_leaks_replaced(verdicts, snapshot, calls)
    verdicts = with_panels_judged(with_scores_judged(verdicts, snapshot), snapshot)
    if CONFIDENCE in snapshot.trials:
        verdicts[CONFIDENCE] = snapshot.trials[CONFIDENCE].fillna("")
    label = scale.coarsen(verdicts["code"].fillna(0).to_numpy(int) - 1)
    verdicts.insert(len(_TRIAL), "label", pd.Series(np.array([*scale.labels, None])[label], dtype="str"))
    return verdicts


def version_verdicts(version: Version, trials: pd.DataFrame, snapshot: Snapshot, calls: CallLog) -> pd.DataFrame:
    """The clean verdicts of any version on some of its trials, as `read_verdicts` gives them."""
    condition = version.record.conditions[0].name
    leaked = {condition: tuple(sorted(_contained(version, snapshot)))}
    record = replace(version.record, version=version.number, leaked=leaked)
    manifest = replace(snapshot.manifest, judges=(record,))
    return read_verdicts(replace(snapshot, manifest=manifest, trials=trials), calls)


def _with_leaks_replaced(replies: pd.DataFrame, snapshot: Snapshot, calls: CallLog) -> pd.DataFrame:
    """Replace the replies on leaked items, before any threshold is fitted and any panel votes."""
    manifest = snapshot.manifest
    if not any(ids for judge in manifest.judges for ids in judge.leaked.values()):
        return replies
    replies = replies.assign(**{KEPT_FROM: 0})
    records = {judge.name: judge for judge in manifest.judges}
    parts = []
    for (name, condition), rows in replies.groupby(["judge", "condition"], sort=False):
        judge = records[str(name)]
        ran = set(replies["condition"][replies["judge"] == name].unique())
        primary = judge.primary_condition(ran, manifest.settings.primary.condition)
        # A version keeps the trials of its primary condition alone. A held-out item that leaked is left out.
        is_primary = primary is not None and condition == primary.name
        leaked = judge.leaked.get(str(condition), ())
        others = _clean_replies(judge, snapshot, calls) if is_primary and not manifest.final else ()
        parts.append(without_leaks(rows, leaked, others) if leaked else rows)
    return pd.concat(parts).loc[replies.index]


def _clean_replies(judge: JudgeRecord, snapshot: Snapshot, calls: CallLog) -> Iterator[pd.DataFrame]:
    """The replies of each other version on the items that it did not contain. The last one before this comes first."""
    versions = versions_of(calls, snapshot.manifest.criterion, judge.name)
    place = next((place for place, one in enumerate(versions) if one.number == judge.version), len(versions))
    for version in (*reversed(versions[:place]), *versions[place + 1 :]):
        trials, condition = version.trials_on(snapshot.corpus), version.record.conditions[0]
        trials = trials[~trials["item"].isin(list(_contained(version, snapshot)))].reset_index(drop=True)
        replies = read_replies(trials, {(judge.name, condition.name): condition.reading}, calls, snapshot.corpus.scale)
        yield replies[replies["cause"] != UNANSWERED].assign(**{KEPT_FROM: version.number})


def _contained(version: Version, snapshot: Snapshot) -> frozenset[str]:
    """The items that a version's prompt contains. Some may have been rated only after it ran."""
    return version.leaked | pasted_items(snapshot.corpus, version.prompt)


def read_replies(
    trials: pd.DataFrame, parsers: dict[tuple[str, str], ReplyParser], calls: CallLog | None, scale: Scale
) -> pd.DataFrame:
    """Parse each trial's own reply, with the parser for its judge and condition. Scores are not yet made verdicts."""
    types = _REPLY_COLUMNS | dict.fromkeys(probability_columns(scale), "float") | _PARSE_COLUMNS
    # A recorded judge gives the same few replies over and over.
    kind = trials.groupby(_DECIDING, sort=False, dropna=False).ngroup().to_numpy()
    distinct = trials.iloc[np.unique(kind, return_index=True)[1]]
    # `astype` leaves each column apart, and pandas warns of a hundred such. `copy` joins them.
    parts = [
        pd.DataFrame(_rows(distinct.iloc[start : start + _ROWS_AT_ONCE], parsers, calls, scale), columns=list(types))
        .astype(types)
        .copy()
        for start in range(0, max(len(distinct), 1), _ROWS_AT_ONCE)
    ]
    parsed = pd.concat(parts).take(kind).reset_index(drop=True)
    return with_fractions_divided(pd.concat([trials[_TRIAL], parsed], axis=1))


def _rows(
    trials: pd.DataFrame, parsers: dict[tuple[str, str], ReplyParser], calls: CallLog | None, scale: Scale
) -> Iterator[tuple[object, ...]]:
    """Each trial's parsed row. A live judge's reply is in the log, and a recorded one has its text or code at hand."""
    stored = calls.replies(key for key in trials["key"].tolist() if key) if calls else iter(())
    unknown = (None,) * scale.codes
    nothing = Reply()
    columns = (trials[name].tolist() for name in _DECIDING)
    for judge, condition, order, key, code, text in zip(*columns, strict=True):
        if key:
            reply = next(stored)
            verdict = parsers[judge, condition].parse(reply) if reply else Verdict(cause=UNANSWERED)
        elif code is pd.NA:
            reply = Reply(text)
            verdict = parsers[judge, condition].parse(reply)
        else:
            reply, verdict = Reply(text) if text else None, Verdict(code)
        reply = reply or nothing
        shares = verdict.probabilities
        yield (
            None if verdict.code is None else scale.unswap(verdict.code, order) + 1,
            verdict.cause,
            verdict.mass,
            cell_text(reply.text),
            reply.model,
            reply.prompt_tokens,
            reply.cached_tokens,
            reply.reply_tokens,
            reply.seconds,
            *([shares[scale.unswap(code, order)] for code in range(scale.codes)] if shares else unknown),
            cell_text(verdict.part[:_LONGEST_PART]),
            verdict.conflict,
            verdict.score,
            verdict.out_of,
        )
