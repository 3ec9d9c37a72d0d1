"""Results with every private value replaced. Whatever is shared is written from these alone."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from harness.analyses.figure import Caveat
from harness.analyses.keys import TableKind
from harness.analyses.raters.flags import RATER_FLAG
from harness.analyses.results import Results
from harness.analyses.review.queue import REVIEW_TABLE
from harness.analyses.rows import Row
from harness.corpus.corpus import Corpus, CorpusMetadata, LoadReport
from harness.gates import GateOutcome
from harness.messages import Message, marked, public
from harness.report.aliases import Aliases, shared_run_name, shared_title
from harness.report.wording import count
from harness.store.manifest import JudgeRecord

_TEXT_COLUMN = re.compile(r"(?:prompt|response|history|example|topic|reply)(?:_(?!tokens$)\w+)?|explanation .+")
_IN_THE_TERMINAL = "The reason could name a rater or quote an item, so only the terminal gives it."


def redact(audits: Sequence[Results], gates: Sequence[GateOutcome] = ()) -> tuple[list[Results], list[GateOutcome]]:
    """Return copies of each criterion's results, and of the gates, with every private value replaced."""
    aliases = Aliases(audits)
    return [_results(audit, aliases) for audit in audits], [_gate(gate, aliases) for gate in gates]


def _results(results: Results, aliases: Aliases) -> Results:
    corpus, manifest = results.corpus, results.manifest
    metadata = _metadata(corpus.metadata, aliases, built_in=bool((manifest.config.get("corpus") or {}).get("name")))
    items = corpus.items.filter(["item", *corpus.scale.models]).assign(cluster=corpus.clusters.astype(str))
    ratings = corpus.ratings[["item", "pool", "label", "rater"]]
    return replace(
        results,
        manifest=replace(
            manifest,
            config=manifest.config | {"name": shared_run_name(manifest.settings.name, manifest, corpus)},
            corpus=metadata,
            judges=tuple(_judge(judge, aliases) for judge in manifest.judges),
            warnings=_warnings(manifest.warnings, aliases),
        ),
        corpus=Corpus(metadata, _table(items, aliases), _table(ratings, aliases)),
        caveats=_caveats(results.caveats, aliases),
        verdicts=_table(results.verdicts, aliases).assign(reply=""),
        all_verdicts=pd.DataFrame(),
        history=tuple(replace(judge, edits=()) for judge in results.history),
        rows=[_row(row, aliases) for row in results.rows],
        typed_tables={
            kind: _table(_without_attributes(kind, table, corpus), aliases)
            for kind, table in results.typed_tables.items()
        },
    )


def _metadata(metadata: CorpusMetadata, aliases: Aliases, built_in: bool) -> CorpusMetadata:
    return replace(
        metadata,
        title=shared_title(metadata, built_in),
        warnings=_warnings(metadata.warnings, aliases),
        accounts=tuple(_load_report(load_report, aliases) for load_report in metadata.accounts),
    )


def _load_report(load_report: LoadReport, aliases: Aliases) -> LoadReport:
    left_out = Counter[str]()
    for reason, rows in load_report.left_out.items():
        left_out[aliases.message(marked(reason, "for a reason that is not shown"))] += rows
    return replace(load_report, source=aliases.source(load_report.source), left_out=dict(left_out), folder="")


def _judge(judge: JudgeRecord, aliases: Aliases) -> JudgeRecord:
    known = judge.capabilities
    return replace(
        judge,
        leaked={},
        stopped=aliases.message(marked(judge.stopped, _IN_THE_TERMINAL)),
        accounts=tuple(_load_report(load_report, aliases) for load_report in judge.accounts),
        support={name: replace(one, reason=aliases.message(one.reason)) for name, one in judge.support.items()},
        capabilities=known and replace(known, lacks=dict.fromkeys(known.lacks, "…"), unreadable={}),
    )


def _warnings(warnings: Iterable[str], aliases: Aliases) -> tuple[str, ...]:
    caveats = [Caveat(marked(warning, ""), serious=True) for warning in warnings]
    return tuple(caveat.text for caveat in _caveats(caveats, aliases))


def _caveats(caveats: Sequence[Caveat], aliases: Aliases) -> tuple[Caveat, ...]:
    """Redact the caveats.

    Those of which nothing can be shown, such as the unmarked warnings in run folders of formats 1 and 2, are replaced
    by one that counts them.
    """
    shared = [caveat._replace(text=aliases.message(marked(caveat.text, ""))) for caveat in caveats]
    shown = [caveat for caveat in shared if caveat.text]
    if hidden := [caveat for caveat in shared if not caveat.text]:
        text = (
            f"This leaves out {count(len(hidden), 'warning')} that could name a rater or quote an item. "
            "Read what the terminal prints before you rely on these figures."
        )
        shown.append(Caveat(public(text), any(caveat.serious for caveat in hidden)))
    return tuple(dict.fromkeys(shown))


def _row(row: Row, aliases: Aliases) -> Row:
    if row.slice:
        row = row._replace(slice=aliases.slices[row.slice])
    if row.metric is RATER_FLAG:
        row = row._replace(subject=aliases.raters[str(row.subject)])
    return row._replace(note=aliases.message(row.note)) if isinstance(row.note, Message) else row


def _without_attributes(kind: TableKind, table: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """Drop the items' attributes from the review queue, which repeats them after four columns of its own."""
    if kind != REVIEW_TABLE:
        return table
    attributes = (f"{name}{mark}" for name in corpus.items if name != "item" for mark in ("", " (item)"))
    return table.drop(columns=[name for name in attributes if name in table.columns[4:]])


def _table(table: pd.DataFrame, aliases: Aliases) -> pd.DataFrame:
    table = table.drop(columns=[name for name in table if _TEXT_COLUMN.fullmatch(str(name))])
    known: dict[str, Any] = {"rater": aliases.raters, "item": aliases.items, "slice": aliases.slices}
    return table.assign(**{name: _renamed(table[name], found) for name, found in known.items() if name in table})


def _renamed(column: "pd.Series[Any]", aliases: dict[Any, Any]) -> "pd.Series[Any]":
    return column.map(lambda name: aliases.get(name, name)).astype(column.dtype) if aliases else column


def _gate(gate: GateOutcome, aliases: Aliases) -> GateOutcome:
    return replace(
        gate,
        gate=aliases.message(marked(gate.gate, "A gate")),
        failures=tuple(aliases.message(marked(failure, _IN_THE_TERMINAL)) for failure in gate.failures),
        warnings=tuple(aliases.message(marked(warning, _IN_THE_TERMINAL)) for warning in gate.warnings),
    )
