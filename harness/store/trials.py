"""The columns of a snapshot's table of trials."""

import pandas as pd

from harness.trials.parsing.confidence import CONFIDENCE

TRIAL_COLUMNS = {
    "judge": "str",
    "condition": "str",
    "item": "str",
    "order": "str",
    "repeat": "int16",
    "clipped": "bool",
    "altered": "str",
    "key": "str",
    "code": "Int16",
    "reply": "str",
}
_DEFAULTS: dict[str, bool | str | None] = {"clipped": False, "altered": "", "key": "", "code": None, "reply": ""}


def as_trials(trials: pd.DataFrame) -> pd.DataFrame:
    """The table with all the columns of `Snapshot.trials`. Absent ones get their defaults, except `confidence`."""
    absent = {name: value for name, value in _DEFAULTS.items() if name not in trials}
    return trials.assign(**absent).filter([*TRIAL_COLUMNS, CONFIDENCE]).astype(TRIAL_COLUMNS).fillna({"reply": ""})
