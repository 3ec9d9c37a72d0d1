"""The typed names of results: metrics, pairs, slices and probes. `str` spells them for files and people."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import pandas as pd

from harness.corpus.scale import Scale
from harness.stats.statistic import SHARE, SIGNED, Span


@dataclass(frozen=True, eq=False)
class Metric:
    """A kind of figure, as named in the `metric` column of results.csv."""

    name: str
    unit: Literal["share", "points", "coefficient", "count", "score", "credit", "preference", "shift"]
    """`points` are a difference of shares. The last three are in the scale's own ratings where it has such, and
    otherwise a share, a share and points."""
    better: Literal["higher", "lower", "zero", ""] = ""
    meaning: str = ""
    value_names: tuple[str, ...] = ()
    """For a graded metric, the words for the values 0, 1, 2 and so on. They also declare its range."""

    def means(self, meaning: str) -> "Metric":
        """Return the metric with its definition for the glossary."""
        return replace(self, meaning=meaning)

    def __str__(self) -> str:
        return self.name

    def span(self, scale: Scale | None) -> Span:
        """Return the range of its values on this scale, or on any scale if none is given.

        A difference of differences could in theory reach twice as far.
        """
        if self.value_names:
            return 0, len(self.value_names) - 1
        if self.unit == "count":
            return 0, math.inf
        of_scale = self.unit in ("credit", "preference", "shift")
        if self.unit == "score" or (of_scale and scale is None):
            return -math.inf, math.inf
        if of_scale and scale and scale.measure == "correlation":
            assert scale.credit is not None
            low, high = float(scale.credit.min()), float(scale.credit.max())
            reach = max(2, (high - low) / 2) * (high - low)
            return (low, high) if self.unit == "credit" else (-reach, reach)
        return SHARE if self.unit in ("share", "credit", "preference") else SIGNED


class TableKind(NamedTuple):
    """The name of a file in tables/, and what it holds."""

    name: str
    meaning: str

    def of_unrated_items(self) -> "TableKind":
        """The same table for `UNRATED_ITEMS`."""
        return TableKind(f"{self.name}_unrated", f"{self.meaning} These are of the unrated items.")


class Pair(NamedTuple):
    """Two pools, judges, conditions or subjects that are compared. A difference is the second minus the first."""

    first: str
    second: str

    def __str__(self) -> str:
        return f"{self.first} vs {self.second}"

    def favoured(self, difference: float) -> "Pair":
        """Return the pair with the one that this difference favours first."""
        return Pair(self.second, self.first) if difference > 0 else self


Name = str | Pair


def names_in(name: Name) -> tuple[str, ...]:
    """The two names of a pair, or the one name."""
    return tuple(name) if isinstance(name, Pair) else (name,)


def one_or_pair(first: str, second: str) -> Name:
    return first if first == second else Pair(first, second)


class Slice(tuple[tuple[str, Name], ...]):
    """A part of the corpus, named by the (attribute, value) pairs of its items or ratings. Empty for the whole."""

    def __str__(self) -> str:
        return " & ".join(f"{attribute}={value}" for attribute, value in self)


WHOLE = Slice()
UNRATED_ITEMS = Slice([("items", "unrated")])
"""The slice of the figures that are measured on unrated items, in a run that has a few rated ones too."""
CURRENT = Slice([("periods", "current")])
"""The slice of the corrected scores of the latest periods: those since the baseline or the last change in quality."""


class Probe(NamedTuple):
    """A perturbation of the prompt, by name and version."""

    name: str
    version: str
    """Empty where a figure pools all its versions."""
    alters_item: bool

    def __str__(self) -> str:
        return f"{self.name}:{self.version}" if self.version else self.name


def having(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """Select the rows that have these values in these columns. pandas' own `==` would take a pair for a column."""
    if not (values and len(table)):
        return table
    wanted, cells = tuple(values.values()), zip(*(table[column].tolist() for column in values), strict=True)
    return table.take([row for row, found in enumerate(cells) if found == wanted])


def spelt(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with its typed names as text."""
    objects = (name for name, column in table.items() if column.dtype == object)
    typed = (name for name in objects if name in ("slice", "pool") or any(isinstance(x, tuple) for x in table[name]))
    return table.assign(**{str(name): table[name].astype("str") for name in typed})
