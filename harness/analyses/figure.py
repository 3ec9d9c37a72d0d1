"""What an analysis yields: figures, tables and caveats."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

import pandas as pd

from harness.analyses.keys import WHOLE, Metric, Name, Probe, Slice, TableKind
from harness.analyses.rows import Margins
from harness.messages import Message
from harness.stats.rater_variance import RaterVariance
from harness.stats.statistic import Interval, Statistic

if TYPE_CHECKING:
    from harness.analyses.study import Study

T = TypeVar("T")


class Undefined(NamedTuple):
    """Stands in for a value that cannot be computed, and says why."""

    reason: str


class Measured(NamedTuple):
    """A value that is not bootstrapped, such as a count or the mean of a permutation null."""

    estimate: float
    n: int | None = None
    interval: Interval | Undefined | None = None
    clusters: int | None = None
    rater_interval: Interval | Undefined | None = None


@dataclass(frozen=True)
class Figure:
    """One result as an analysis yields it. `inference.rows_of` adds its intervals and tests, and makes it a `Row`."""

    metric: Metric
    value: Statistic | Measured | Undefined
    _: KW_ONLY
    judge: Name = ""
    pool: Name = ""
    condition: Name = ""
    rule: str = ""
    subject: Name = ""
    slice: Slice = WHOLE
    variant: str = ""
    probe: Probe | None = None
    raters: RaterVariance | Undefined | None = None
    """The variance from rater effects, which gives `rater_low` and `rater_high`."""
    margins: Margins | None = None
    """From `recheck_margins`, for a figure that depends on the labels but does not follow from a confusion table."""
    family: str = ""
    """If set, the figure is tested against zero, and Holm-adjusted among those with the same metric and family."""
    p: float | None = None
    """A p-value from the analysis's own test, in place of the bootstrap's."""
    p_adjusted: float | None = None
    """A p-value from the analysis's own adjustment, in place of Holm's."""
    least_p: float = 0
    """About the smallest p that its test could have given, with so few raters."""
    worst: Interval | None = None
    """The lowest and the highest estimate that the items whose replies gave no verdict could make it."""
    note: str = ""
    if_undefined: str = "no item has both of the things compared"
    """The note where the estimate turns out not to be a number."""


class Table(NamedTuple):
    """A table of results, saved as tables/NAME.csv. An analysis yields each name once."""

    kind: TableKind
    rows: pd.DataFrame


class Caveat(NamedTuple):
    """A sentence for the report: `serious` if it undermines the run, and otherwise a note on what was skipped."""

    text: Message
    serious: bool = False


Outputs = Iterable[Figure | Table | Caveat]


class Analysis(Protocol):
    """A module with an `analyse` function."""

    def analyse(self, study: "Study") -> Outputs: ...


def declared(analyses: Iterable[Analysis], kind: type[T]) -> list[T]:
    """Return the metrics, or the kinds of table, that these analyses define or import at module level."""
    return list(dict.fromkeys(one for analysis in analyses for one in vars(analysis).values() if isinstance(one, kind)))
