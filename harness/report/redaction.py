"""Results without item texts, raw replies and rater ids. Nothing that is shared is built from anything else."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from harness.analyses.keys import Name, Slice
from harness.analyses.raters.flags import RATER_FLAG
from harness.analyses.results import Results
from harness.analyses.slices.words import TOPIC
from harness.corpus.corpus import TEXT_COLUMNS, Account, Corpus
from harness.corpus.files.table import quoted
from harness.gates import GateOutcome

_TEXT_COLUMN = re.compile(r"(?:prompt|response|history|example|topic|reply)(?:_(?!tokens$)\w+)?")


def redact(results: Results, gates: Sequence[GateOutcome]) -> tuple[Results, list[GateOutcome]]:
    corpus = results.corpus
    raters = _aliases(corpus.ratings["rater"].unique(), "#{}")
    texts = {text for column in TEXT_COLUMNS if corpus.has(column) for text in corpus.items[column]}
    items = _aliases(texts.intersection(corpus.items["item"]), "item #{}")
    slices = _slice_aliases(results, set(raters), texts)

    def clean(table: pd.DataFrame) -> pd.DataFrame:
        table = table.drop(columns=[name for name in table if _TEXT_COLUMN.fullmatch(str(name))])
        aliases: dict[str, Any] = {"rater": raters, "item": items, "slice": slices}
        return table.assign(**{name: _renamed(table[name], found) for name, found in aliases.items() if name in table})

    def reworded(warning: str) -> str:
        """A warning about the input may quote an id."""
        for name, alias in (*raters.items(), *items.items()):
            warning = warning.replace(quoted(name), alias)
        return warning

    about = replace(
        corpus.about,
        warnings=tuple(map(reworded, corpus.about.warnings)),
        accounts=tuple(map(_account, corpus.about.accounts)),
    )
    subjects: dict[Name, str] = dict(raters.items())
    rows = [row._replace(slice=slices.get(row.slice, row.slice)) for row in results.rows]
    rows = [row._replace(subject=subjects[row.subject]) if row.metric is RATER_FLAG else row for row in rows]
    redacted = replace(
        results,
        corpus=Corpus(
            about,
            clean(corpus.items.filter(["item", *corpus.scale.models])).assign(cluster=corpus.clusters.astype(str)),
            clean(corpus.ratings[["item", "pool", "label", "rater"]]),
        ),
        caveats=tuple(caveat._replace(text=reworded(caveat.text)) for caveat in results.caveats),
        verdicts=clean(results.verdicts).assign(reply=""),
        all_verdicts=pd.DataFrame(),
        rows=rows,
        typed_tables={kind: clean(table) for kind, table in results.typed_tables.items()},
    )
    return redacted, [_gate(gate, slices) for gate in gates]


def _aliases(names: Iterable[str], pattern: str) -> dict[str, str]:
    """Numbered in the order of a hash of them all, since the names' own order would give r061 away as #61."""
    names = sorted(name for name in names if name)
    salt = hashlib.sha256(repr(names).encode()).digest()
    names.sort(key=lambda name: hashlib.sha256(salt + repr(name).encode()).digest())
    return {name: pattern.format(number) for number, name in enumerate(names, 1)}


def _slice_aliases(results: Results, raters: set[str], texts: set[str]) -> dict[Slice, Slice]:
    """Topics are words from the texts, and an attribute may repeat a text or a rater's id."""
    columns = (table["slice"] for table in results.typed_tables.values() if "slice" in table)
    hidden: dict[str, dict[str, Slice]] = {}
    for part in {row.slice for row in results.rows}.union(*columns):
        for attribute, value in part:
            if attribute == TOPIC or value in texts or (attribute in results.corpus.ratings and value in raters):
                hidden.setdefault(attribute, {})[str(part)] = part
    return {
        parts[name]: Slice([(attribute, alias)])
        for attribute, parts in hidden.items()
        for name, alias in _aliases(parts, "#{}").items()
    }


def _renamed(column: "pd.Series[Any]", aliases: dict[Any, Any]) -> "pd.Series[Any]":
    return column.map(lambda name: aliases.get(name, name)).astype(column.dtype) if aliases else column


def _account(account: Account) -> Account:
    """`where:` may choose rows by a rater's id, and the reason then lists the values that it asks for."""
    reasons = {
        re.sub("(?<= is not )(?!among).*", "as `where:` asks", why, flags=re.DOTALL): n
        for why, n in account.left_out.items()
    }
    return replace(account, left_out=reasons)


def _gate(gate: GateOutcome, slices: dict[Slice, Slice]) -> GateOutcome:
    words = " ".join((gate.gate, *gate.failures))
    if not any(secret in words for secret in (RATER_FLAG.name, f"{TOPIC}=", *map(str, slices))):
        return gate
    why = ("The reason would name a rater or a text; the terminal has it.",) * (not gate.passed)
    return replace(gate, gate=re.sub(r" \(.*\)", "", gate.gate, flags=re.DOTALL), failures=why)
