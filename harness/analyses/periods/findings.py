"""What an alarm found, as a row of a table and in words, for the gates and the report alike."""

import math
from enum import StrEnum
from typing import NamedTuple

import pandas as pd

from harness.analyses.keys import WHOLE, Slice
from harness.corpus.scale import Scale


class State(StrEnum):
    """What a row of the table `alarms` says. The first six are of the latest period."""

    WORSE = "worse"
    CHANGED = "changed"
    """In a direction that is not known to be worse or better."""
    BETTER = "better"
    QUIET = "quiet"
    MAYBE_WORSE = "maybe_worse"
    """The labels point to a change, short of an alarm, and it is not known to be for the better."""
    MAYBE_BETTER = "maybe_better"
    RECOVERED = "recovered"
    """An earlier alarm, after which the figure came back."""
    ACCEPTED = "accepted"
    """A judge's lasting change for the worse, past which the baseline was moved. Its figures start there."""
    UNEXPLAINED = "unexplained"
    """The judge's own figure has moved, and neither alarm says why."""


class Finding(NamedTuple):
    """A row of the table `alarms`. Figures are shares, or ratings for a mean rating."""

    judge: str
    condition: str
    pool: str
    alarm: str
    """The name of its metric."""
    state: State
    subject: str
    figure: str
    """The watched figure, in words."""
    slice: Slice = WHOLE
    """The period in which the change began."""
    periods: int = 0
    """How many periods it has lasted. For a quiet alarm, the number to which `detectable_recently` refers."""
    baseline_periods: int = 0
    before: float = math.nan
    after: float = math.nan
    low: float = math.nan
    high: float = math.nan
    """The 95% interval of `after` minus `before`."""
    detectable_latest: float = math.nan
    detectable_recently: float = math.nan
    """The smallest change that would have rung by now four times in five, had it begun in the latest period, or
    `periods` ago. Infinite where none would."""
    labels_agree: bool = False
    """For a move in the judge's own figure: whether the labels point the same way, short of an alarm."""
    more_labels: int = 0
    more_baseline_labels: int = 0
    has_direction: bool = True
    """Whether the config says which way is worse."""
    hidden: bool = False
    """Whether the judge's own figure has not moved with this change, which a second change could explain."""
    after_graded_start: bool = False
    """Whether the change, or the recovery from it, came after the first period on which judges are graded."""
    labels_a_period: int = 0
    """For a quiet judge alarm: the labels a period that would catch a large fall soon, or 0 if no more would help."""

    @property
    def key(self) -> dict[str, str]:
        return {"judge": self.judge, "condition": self.condition, "pool": self.pool}


def findings(table: pd.DataFrame) -> list[Finding]:
    """The rows of the table `alarms`, or of a part of it."""
    return [Finding(*row) for row in table.itertuples(index=False)]


def in_ratings(finding: Finding, scale: Scale) -> bool:
    """Whether its figure is a mean rating. Any other is a share."""
    return finding.alarm == "quality_change" and scale.kind == "ordinal"


def movement(finding: Finding, scale: Scale) -> str:
    """Say how the figure moved, as in "from 20% to 35%", with enough digits to tell the two apart."""
    if in_ratings(finding, scale):
        return f"from {finding.before:.2f} to {finding.after:.2f}"
    digits = 0 if abs(finding.after - finding.before) >= 0.05 else 1
    return f"from {finding.before:.{digits}%} to {finding.after:.{digits}%}"


def change(finding: Finding, scale: Scale) -> str:
    """Say what happened, as a clause such as "the share of “fail” rose from 20% to 35%"."""
    return f"{finding.figure} {'rose' if finding.after > finding.before else 'fell'} {movement(finding, scale)}"
