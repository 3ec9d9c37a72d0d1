"""Names the values of a column as groups and puts them in order. Numbers, weeks, months and dates are periods."""

import calendar
import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from harness.corpus.files.table import Column, Table, listed, map_distinct, quoted
from harness.corpus.tables.times import read_times
from harness.errors import InputError
from harness.spelling import label_key, name_key

_Place = tuple[float, ...]

_MONTHS = {name.lower(): n for names in (calendar.month_name, calendar.month_abbr) for n, name in enumerate(names) if n}
_MONTHS["sept"] = 9
_MONTH = "|".join(_MONTHS)
_YEAR = r"(?:19|20)\d\d"
_DATE = (
    rf"{_YEAR}[-/]\d\d?[-/]\d\d?(\D.*)?|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?(\D.*)?|\d\d?\. ?\d\d?\. ?{_YEAR}(\D.*)?"
    rf"|{_YEAR}(0[1-9]|1[0-2])[0-3]\d(t?\d{{6}}z?)?"
    rf"|(\w+,? )?(\d\d?[ -]({_MONTH})\.?[ -]\d\d|({_MONTH})\.? \d\d?,? .*{_YEAR}).*"
)
_COUNTED_TIME = r"([3-7]\d{4}|1\d{9}|1\d{12})([.,]\d+)?"
"""A spreadsheet's day number, or Unix time in seconds or milliseconds."""
_DATE_IN_A_NAME = re.compile(rf"(?<!\d)({_YEAR})[-_.]?(0[1-9]|1[0-2])[-_.]?([0-3]\d)(?!\d)")
_OF_TIME = re.compile(r"date|time|day|week|created|(^|_)(ts|at)$")
OF_VERSIONS = re.compile(r"release|version|build")
_WEEK_WORD = r"(?:w|wk|cw|kw|week)"
_WEEK = (
    rf"(?P<year>{_YEAR})[-_ ]?{_WEEK_WORD}[-_ ]?(?P<n>\d\d?)",
    rf"{_WEEK_WORD}[-_ ]?(?P<n>\d\d?)[-_ ,/]+(?P<year>{_YEAR})",
)
_PARTS_OF_A_YEAR = (
    *_WEEK,
    rf"(?P<year>{_YEAR})[-_/ ]?[mq]?(?<!\d{{4}}(?=\d))(?P<n>\d\d?|{_MONTH})",
    rf"q?(?P<n>\d\d?|{_MONTH})[-_/ .]+(?P<year>{_YEAR})",
    rf"(?P<n>{_MONTH})[- ](?P<year>\d\d)",
)
_IN_A_NAME = re.compile(rf"(.*?[-_ /])??((?:{_WEEK_WORD}[-_ ]?\d\d?[-_ ])?{_YEAR}.*?)([-_ /]\D*)?")
_WITHOUT_A_YEAR = re.compile(rf"(?:.*[-_ /])?(?:{_WEEK_WORD}|month|day|sprint|period)[-_ ]?(\d+)(?:[-_ /]\D*)?")
_NOTHING = ("na", "n/a", "#n/a", "nan", "nat", "null", "none", "-")
_EARLIER = {"old", "before", "previous", "baseline", "control", "prod", "production", "main", "stable"}
_WEEKS_A_YEAR = 53


class NamedValues(NamedTuple):
    """The groups that a column's distinct values form."""

    of_value: Column
    """Each value's group, or "" for one that says that it is missing."""
    names: list[str]
    """The groups in order."""
    periods: bool


def named_values(values: Column, column: str, dates: str | None) -> NamedValues:
    """Group the distinct, filled `values` of a column. `dates` is the config's key of that name."""
    keys = values.str.lower()
    stated = ~keys.isin(_NOTHING)
    if stated.any() and (days := _as_dates(keys[stated], values[stated], column)) is not None:
        weeks = _iso_weeks(days, column, dates)
        return NamedValues(weeks.reindex(values.index, fill_value=""), sorted(weeks.unique()), periods=True)
    keys = map_distinct(values, name_key)
    places = _places_in_time(list(keys[stated].unique()), column)
    order: Callable[[str], object] = places.get if places else _natural_order
    spellings: dict[object, str] = {}
    for key, value in sorted(zip(keys.tolist(), values.tolist(), strict=True), key=lambda one: (len(one[1]), one[1])):
        spellings.setdefault(order(key), value)
    spellings.pop(None, None)
    names = [spellings[place] for place in sorted(spellings)]  # type: ignore[type-var]
    return NamedValues(map_distinct(keys, lambda key: spellings.get(order(key), "")), names, bool(places))


def _natural_order(key: str) -> tuple[bool, tuple[str | int, ...], str]:
    """Sorts `v9` before `v10`, and `old` or `control` before the group that is compared with it."""
    parts = re.split(r"([0-9]{1,30})", key)
    later = _EARLIER.isdisjoint(re.findall("[a-z]+", key))
    return later, tuple(int(part) if place % 2 else part for place, part in enumerate(parts)), key


def _as_dates(keys: Column, values: Column, column: str) -> "Column | None":
    """The values as dates that `read_times` can read, or None if they are not mostly dates."""
    if keys.str.fullmatch(_DATE).mean() > 0.5:
        return values
    if keys.str.fullmatch(_COUNTED_TIME).all() and (_OF_TIME.search(column) or keys.str.len().min() >= 10):
        return values
    if column == "file" and all(found := [_DATE_IN_A_NAME.search(key) for key in keys.tolist()]):
        return pd.Series(["-".join(one.groups()) for one in found if one], index=values.index, dtype="str")
    return None


def _iso_weeks(days: Column, column: str, dates: str | None) -> Column:
    """Each date's ISO week in UTC, such as 2026-W09. The first days of January may belong to the year before."""
    try:
        times = read_times(Table("", days.to_frame("time")), dates)
    except InputError:
        raise _unreadable(days, column) from None
    parts = times.dt.isocalendar()
    numbers = (parts["year"] * 100 + parts["week"]).astype("str")
    return map_distinct(numbers, lambda number: f"{number[:4]}-W{number[4:]}")


def _unreadable(days: Column, column: str) -> InputError:
    try:
        read_times(Table("", days.to_frame("time")), "day_first")
    except InputError:
        odd = days[~days.str.lower().str.fullmatch(_DATE)]
        example = quoted((odd if len(odd) else days).iloc[0])
        return InputError(
            f"`{column}` holds dates such as {example}, and not all can be read. Write each as 2026-01-31."
        )
    return InputError(
        f"the dates in `{column}`, such as {quoted(days.iloc[0])}, do not show whether the day or the month is first. "
        "Set `corpus.dates` to day_first or month_first."
    )


def _places_in_time(keys: list[str], column: str) -> dict[str, _Place]:
    """Each key's place in time if all are periods of some kind, and otherwise nothing."""
    if places := _numbers(keys, column):
        if column in ("week", "month"):
            _refuse_a_year_end(places, column)
        return places
    if all(found := [_part_of_a_year(key) for key in _without_shared_words(keys)]):
        return {key: place for key, place in zip(keys, found, strict=True) if place}
    if all(key in _MONTHS for key in keys):
        places = {key: (_MONTHS[key],) for key in keys}
    elif all(counted := [_WITHOUT_A_YEAR.fullmatch(key) for key in keys]):
        places = {key: (int(one[1]),) for key, one in zip(keys, counted, strict=True) if one}
        # `eu_week_1` and `us_week_1` are no single series.
        if len({re.sub(r"[\W\d_]", "", key) for key in keys}) > 1:
            return {}
    _refuse_a_year_end(places, column)
    return places


def _numbers(keys: list[str], column: str) -> dict[str, _Place]:
    """The keys as numbers or, where they are versions, as their parts, so that 1.10 follows 1.9."""
    if all(re.fullmatch(r"[0-9]{1,30}(\.[0-9]{1,30})*", key) for key in keys):
        decimals = [key.partition(".")[2] for key in keys]
        padded = any(len(part) > 1 and part.endswith("0") for part in decimals) and len(set(map(len, decimals))) > 1
        if padded or any("." in part for part in decimals) or OF_VERSIONS.search(column):
            return {key: tuple(map(int, re.sub(r"(\.0+)+$", "", key).split("."))) for key in keys}
    numbers = {key: label_key(key) for key in keys}
    if all(re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", number) for number in numbers.values()):
        return {key: (float(number),) for key, number in numbers.items()}
    return {}


def _without_shared_words(keys: list[str]) -> list[str]:
    """The keys without the words that all begin or end with, as the names of weekly files do."""
    if any(map(_part_of_a_year, keys)):
        return keys
    found = [_IN_A_NAME.fullmatch(key) for key in keys]
    shared = len({one and (one[1], one[3]) for one in found}) == 1
    return [one[2] if one and shared else key for key, one in zip(keys, found, strict=True)]


def _part_of_a_year(key: str) -> _Place | None:
    """The year and the number of a week, month or quarter."""
    for pattern in _PARTS_OF_A_YEAR:
        if found := re.fullmatch(pattern, key):
            year = int(found["year"])
            return year + 2000 if year < 100 else year, _MONTHS.get(found["n"]) or int(found["n"])
    return None


def _refuse_a_year_end(places: dict[str, _Place], column: str) -> None:
    """Refuse weeks or months that have no year and seem to cross one's end, as 51, 52, 1 and 2 do."""
    numbers = sorted({place[0] for place in places.values()})
    if len(numbers) < 2 or numbers[0] != 1 or numbers[-1] not in (12, _WEEKS_A_YEAR - 1, _WEEKS_A_YEAR):
        return
    of_months = column == "month" or all(key in _MONTHS for key in places)
    gap, after = max((later - earlier, later) for earlier, later in pairwise(numbers))
    if gap > numbers[-1] / 4 and of_months == (numbers[-1] == 12):
        before = [key for key, place in places.items() if place[0] >= after]
        raise InputError(
            f"`{column}` seems to cross the end of a year, and does not say whether {listed(sorted(before), 3)} came "
            "first or last. Add the year, as in 2026-W52 or 2026-12."
        )
