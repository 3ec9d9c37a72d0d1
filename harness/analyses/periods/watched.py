"""Which figures the alarms watch on each kind of scale."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from harness.corpus.scale import Scale, failing_labels, worse_is_lower
from harness.stats.arrays import Bools, Floats
from harness.stats.statistic import SHARE, Span

if TYPE_CHECKING:
    from harness.stats.periods.monitor import Monitor
    from harness.stats.periods.series import PeriodItems


class QualityFigure(NamedTuple):
    """A figure of quality: the share of one label or, with an empty `subject`, the mean rating or A's win rate."""

    subject: str
    words: str
    credit: Floats
    """What each label earns, from 0 at the low end of `span` to 1 at the high end."""
    span: Span = SHARE


class RecallFigure(NamedTuple):
    """A figure of the judge: how often it is right on the items of some labels."""

    subject: str
    words: str
    right: Bools
    """Labels × verdicts."""


@dataclass(frozen=True)
class WatchedFigures:
    quality: list[QualityFigure]
    worse: int
    """The direction in which quality is worse: 1, −1, or 0 where the config does not say."""
    recalls: list[RecallFigure]
    """The recall of the failure comes first, if there is one."""

    def monitor(self, items: "PeriodItems", level: float) -> "Monitor":
        from harness.stats.periods.monitor import Monitor

        credit, right = [one.credit for one in self.quality], [one.right for one in self.recalls]
        return Monitor(items, credit, self.worse, right, level)


def watched_figures(scale: Scale, failure: str | None) -> WatchedFigures:
    recalls, credit = _recalls(scale, failure), scale.credit
    if credit is None:
        labels = [failure] if failure else scale.labels[-1:] if len(scale.labels) == 2 else scale.labels
        shares = [QualityFigure(one, f"the share of “{one}”", 1.0 * failing_labels(scale, one)) for one in labels]
        return WatchedFigures(shares, int(failure is not None), recalls)
    low, high = float(credit.min()), float(credit.max())
    words = "the win rate of response A" if scale.paired else "the mean rating"
    worse = -1 if worse_is_lower(scale, failure) else 1
    if scale.paired and failure in (None, "tie"):
        worse = 0
    return WatchedFigures([QualityFigure("", words, (credit - low) / (high - low), (low, high))], worse, recalls)


def _recalls(scale: Scale, failure: str | None) -> list[RecallFigure]:
    """The recall on each side of the failure, or else of each label, and on more than two labels the agreement too.

    A rating scale without a failure is cut in the middle.
    """
    labels, credit = scale.labels, scale.credit
    if scale.graded and credit is not None and failure is None:
        failure = labels[int(np.argsort(credit)[len(labels) // 2 - 1])]
    if failure is None or scale.paired or len(labels) == 2:
        ordered = sorted(labels, key=lambda label: label != failure)
        sides = [(label, f"“{label}”", failing_labels(scale, label)) for label in ordered]
    else:
        failing = failing_labels(scale, failure)
        words = f"“{failure}” or worse" if failing.sum() > 1 else f"“{failure}”"
        others = f"ratings better than “{failure}”" if scale.graded else f"labels other than “{failure}”"
        sides = [(failure, words, failing), (f"not {failure}", others, ~failing)]
    found = [RecallFigure(subject, f"its recall of {words}", np.outer(side, side)) for subject, words, side in sides]
    if len(labels) > 2:
        found.append(RecallFigure("", "its exact agreement with the labels", np.eye(len(labels), dtype=bool)))
    return found
