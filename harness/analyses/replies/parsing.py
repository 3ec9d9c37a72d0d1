"""How was each judge's reply parsed, and should it be parsed another way?"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.analyses.figure import Caveat, Outputs, Table
from harness.analyses.keys import TableKind
from harness.analyses.replies.missing import MANY_LOST
from harness.analyses.study import Study
from harness.corpus.scale import Scale
from harness.messages import Message, private, public, spaced
from harness.trials.condition import Condition
from harness.trials.parsing import CAUSES
from harness.trials.parsing.proposals import propose
from harness.verdicts.leaks import IN_PROMPT
from harness.verdicts.table import UNANSWERED

READINGS = TableKind("readings", "Replies by what they were read as, with an example and the part that decided it.")
_COLUMNS = ["judge", "condition", "read_as", "usable", "replies", "conflicting", "item", "reply", "reply_part"]
_END_LENGTH = 60
_PARSING_CAUSES = ("unreadable", "ambiguous", "no_field", "no_match", "off_scale", "no_number")
_USE_A_CONSTRAINT = "use a format with a constraint that the backend honours"
_FIXES_FOR_OWN_CODE = {
    "unreadable": "return a label of the scale",
    "ambiguous": "return one label",
    "empty": "return one",
    "failed_call": "fix the error that `harness run` printed, or raise `timeout` or `retries`",
}
_FIXES = {
    "built_in": {"unreadable": _USE_A_CONSTRAINT, "ambiguous": _USE_A_CONSTRAINT},
    "recorded": {"empty": "record those again", "cut_off": "record those again with more room"},
    **dict.fromkeys(("function", "command", "endpoint"), _FIXES_FOR_OWN_CODE),
}
"""By `Replies.source` and then by cause, the advice to give where the usual advice in `CAUSES` does not apply."""


class Replies(NamedTuple):
    """One judge's replies under one condition."""

    judge: str
    backend: str
    condition: Condition
    rows: pd.DataFrame
    """As in verdicts.parquet, of every repeat. None is unanswered."""

    @property
    def causes(self) -> dict[str, int]:
        """The number of unusable replies for each cause, the commonest first."""
        return {str(cause): count for cause, count in self.rows["cause"].value_counts().items() if cause}

    @property
    def source(self) -> str:
        """Whose prompt they answer: "own" for the user's, "built_in", or else the name of the judge's backend."""
        return "own" if self.condition.template else "built_in" if self.condition.instruction else self.backend


def analyse(study: Study) -> Outputs:
    backends = {judge.name: judge.backend for judge in study.manifest.judges}
    every = [
        Replies(
            one.judge, backends[one.judge], one.condition, one.rows[~one.rows["cause"].isin([UNANSWERED, IN_PROMPT])]
        )
        for one in study.verdicts
    ]
    yield from (Caveat(text, serious=True) for text in warnings_on(every, study.scale))
    if len(table := readings(every, study.scale)):
        yield Table(READINGS, table)


def readings(every: list[Replies], scale: Scale) -> pd.DataFrame:
    """Count the replies by what they were parsed as, with an example of each.

    A label is as the judge saw the pair. Probes are left out, and so are judges with no reply to parse.
    """
    rows = []
    for replies in every:
        found = replies.rows
        bare = replies.condition.reading.scores and (found["reply"] == found["reply_part"]).all()
        if replies.condition.base or bare or (found[["reply", "reply_part"]] == "").all(axis=None):
            continue
        code, swapped = found["code"].fillna(0).to_numpy(int) - 1, scale.paired & (found["order"] == "ba").to_numpy()
        shown = np.array([*scale.labels, ""])[
            scale.coarsen(np.where(swapped & (code >= 0), scale.codes - 1 - code, code))
        ]
        read_as = np.where(
            found["cause"] != "", found["cause"], "a score" if replies.condition.reading.scores else shown
        )
        # A label may be spelt as a cause is.
        groups = found.groupby([found["cause"].to_numpy() == "", read_as]).indices
        for outcome in [*((True, label) for label in (*scale.labels, "a score")), *((False, one) for one in CAUSES)]:
            if outcome in groups:
                some = found.iloc[groups[outcome]]
                example = some.iloc[int(some["conflict"].argmax())]
                counts = outcome[1], outcome[0], len(some), int(some["conflict"].sum())
                texts = example["item"], _both_ends(example["reply"]), example["reply_part"]
                rows.append((replies.judge, replies.condition.name, *counts, *texts))
    return pd.DataFrame(rows, columns=_COLUMNS)


def as_shown(table: pd.DataFrame) -> pd.DataFrame:
    """Format rows of `READINGS` for people to read."""
    read_as = table["read_as"].where(table["usable"], "unusable: " + table["read_as"].str.replace("_", " "))
    dropped = ["usable"] if table["conflicting"].any() else ["usable", "conflicting"]
    headers = {"read_as": "read as", "item": "example", "reply": "its reply", "reply_part": "the part that decided"}
    return table.assign(read_as=read_as).drop(columns=dropped).rename(columns=headers)


def _both_ends(reply: str) -> str:
    text = " ".join(reply.split())
    return text if len(text) <= 2 * _END_LENGTH + 3 else f"{text[:_END_LENGTH]} … {text[-_END_LENGTH:]}"


def warnings_on(every: list[Replies], scale: Scale) -> Iterator[Message]:
    """Warn of each judge with many lost or unclear replies: its worst condition in full, and the others by name."""
    troubled: dict[str, list[Replies]] = {}
    for replies in sorted(every, key=_trouble, reverse=True):
        if _trouble(replies) > (False, MANY_LOST):
            troubled.setdefault(replies.judge, []).append(replies)
    for judge in dict.fromkeys(replies.judge for replies in every if replies.judge in troubled):
        worst, *others = troubled[judge]
        fate = "lost" if all(other.causes for other in others) else "lost or unclear"
        also = f"Replies were also {fate} under {', '.join(other.condition.name for other in others)}."
        sentences = [
            public(f"{judge} under {worst.condition.name}:"),
            public(_losses(worst)),
            public(_conflicts(worst)),
        ]
        yield spaced(*sentences, _advice(worst, scale), public(also if others else ""))


def _trouble(replies: Replies) -> tuple[bool, float]:
    """Return whether any prompt was truncated, and the share of lost or conflicting replies, as a sort key.

    A prompt that was silently cut would pass for position bias, so even one is worth saying.
    """
    causes = replies.causes
    return "truncated" in causes, max(sum(causes.values()), replies.rows["conflict"].sum()) / max(len(replies.rows), 1)


def _losses(replies: Replies) -> str:
    if not (causes := replies.causes):
        return ""
    fixes: Mapping[str, str] = _FIXES.get(replies.source, {})
    reasons = []
    for cause, count in causes.items():
        why, fix = CAUSES[cause].split("; ")
        reasons.append(f"In {count:,} of them, {why}; {fixes.get(cause, fix)}.")
    lost = f"{sum(causes.values()):,} of {len(replies.rows):,} replies gave no verdict, and are left out."
    return " ".join([lost, *reasons])


def _conflicts(replies: Replies) -> str:
    conflict = replies.rows["conflict"]
    if conflict.sum() <= MANY_LOST * len(conflict):
        return ""
    won = (conflict & (replies.rows["cause"] == "")).sum()
    risk = f"; in {won:,} the last one won, and may not be the verdict" if won else ""
    return f"{conflict.sum():,} of {len(conflict):,} replies hold markers that conflict{risk}."


def _advice(replies: Replies, scale: Scale) -> str:
    """Suggest a setting that would parse more of the replies, if there is one."""
    misread = replies.rows["conflict"] | replies.rows["cause"].isin(_PARSING_CAUSES)
    if replies.source not in ("own", "recorded") or misread.mean() <= MANY_LOST:
        return ""
    place = "format" if replies.source == "own" else "judge"
    if proposal := propose(replies.rows["reply"].tolist(), scale, replies.condition.reading):
        line = private(f"`{proposal.line}`", instead="the setting that `harness report` prints")
        return (
            public(f"Give the {place} ")
            + line
            + public(f", which reads {proposal.share:.0%} of those tried and costs no calls.")
        )
    conflicts = _conflicts(replies) and "ambiguous" not in replies.causes
    return public(f"Say where the verdict stands with `field` or `pattern` on the {place}.") if conflicts else ""
