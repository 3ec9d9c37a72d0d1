"""Takes away the credit for leaks, which are the rated items whose text stands in a judge's prompt.

People paste the judge's misses, so leaving those out would flatter it too. A leaked item therefore keeps its verdict
from the last version that did not contain it, and is left out only where there is none.
"""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

IN_PROMPT = "in_prompt"
"""The `cause` of a leaked item's trial that has no clean verdict. It is missing, but it is not an unusable reply."""
KEPT_FROM = "kept_from"
"""The column with the number of the version whose verdict a leaked item keeps, or 0. A run without leaks lacks it."""
TRIAL = ["item", "order", "repeat"]
_OF_THE_CALL = ("clipped", "altered", "model", "prompt_tokens", "cached_tokens", "reply_tokens", "seconds")
"""These describe what this run sent and paid for, so they stay."""
_SLACK = 0.25
"""Two versions' scores are on one scale if their lowest, and their highest, differ by at most this share of the range.
"""


def without_leaks(rows: pd.DataFrame, leaked: Collection[str], others: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One judge's parsed replies under one condition, with those on the `leaked` items replaced.

    `others` are the clean replies of other versions, the preferred one first. An item takes all its trials from the
    first that answered it in every order. Where none did, its trials get the cause `IN_PROMPT`.
    """
    is_leaked = rows["item"].isin(list(leaked))
    waiting, parts = rows[is_leaked], [rows[~is_leaked]]
    parsed_columns = [name for name in rows.columns if name not in (*TRIAL, "judge", "condition", *_OF_THE_CALL)]
    for other in others:
        if not on_one_scale(parts[0]["score"], other["score"][~other["item"].isin(list(leaked))]):
            continue
        given = other.set_index(TRIAL)[parsed_columns].assign(answered=True)
        offered = waiting.drop(columns=parsed_columns).join(given, on=TRIAL)
        answered = offered.pop("answered").notna()
        taken = ~offered["item"].isin(offered["item"][~answered & (offered["repeat"] == 0)])
        parts += [offered[taken & answered], _left_out(waiting[taken & ~answered], parsed_columns)]
        waiting = waiting[~taken]
        if waiting.empty:
            break
    parts.append(_left_out(waiting, parsed_columns))
    return pd.concat([part[rows.columns].astype(rows.dtypes) for part in parts]).loc[rows.index]


def _left_out(rows: pd.DataFrame, parsed_columns: list[str]) -> pd.DataFrame:
    blank: dict[str, str | float] = {"cause": IN_PROMPT, "reply": "", "reply_part": "", "conflict": False, KEPT_FROM: 0}
    return rows.assign(**{name: blank.get(name, np.nan) for name in parsed_columns})


def on_one_scale(first: "pd.Series[float]", second: "pd.Series[float]") -> bool:
    """Whether two versions' scores have about the same range, or neither gives scores."""
    if first.isna().all() or second.isna().all():
        return bool(first.isna().all() and second.isna().all())
    slack = _SLACK * (max(first.max(), second.max()) - min(first.min(), second.min()))
    return bool(abs(first.min() - second.min()) <= slack and abs(first.max() - second.max()) <= slack)
