"""Links into the item browser. assets/items.js reads the same names from the address."""

from typing import NamedTuple
from urllib.parse import urlencode

from harness.analyses.keys import WHOLE, Slice
from harness.escaping import printable

ALL_MISSES = "All misses"
"""The title of the list that holds a judge's misses of every kind."""


class Link(NamedTuple):
    """A link in a `PageTable`'s cell, or in a `Subsection`'s list of links."""

    text: str
    address: str
    item: str = ""
    """The one item that it opens, which the browser must then hold."""


def item_link(item: str) -> Link:
    return Link(item, _address(item=printable(item)), item)


def items_link(
    text: str,
    *,
    pool: str = "",
    label: str = "",
    judge: str = "",
    verdict: str = "",
    rule: str = "per_rater",
    only: str = "",
    part: Slice = WHOLE,
) -> Link:
    """Link to the items to which this pool gave this label, and this judge this verdict under its headline condition.

    Under `per_rater` one rating with the label is enough, and under any other rule it takes the pool's majority. `only`
    names one of the browser's filters, and `part` is a slice by one of the items' own columns.
    """
    majority = "1" if label and rule != "per_rater" else ""
    state = {"slice": f"{part[0][0]}={part[0][1]}" if part else "", "only": only}
    return Link(text, _address(pool=pool, label=label, majority=majority, judge=judge, verdict=verdict, **state))


def _address(**state: str) -> str:
    return "#items?" + urlencode({name: value for name, value in state.items() if value}, errors="replace")
