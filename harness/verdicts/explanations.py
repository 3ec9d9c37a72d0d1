"""A judge's explanation of its verdict: its reply, without its thinking and without the bare verdict."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np

from harness.stats.arrays import Ints
from harness.trials.parsing import answer_in
from harness.trials.parsing.fields import JsonObject, parsed_whole
from harness.verdicts.by_item import Verdicts

_BREAK = re.compile(r"\n|(?<=[.!?])\s|\s[-–—]\s|\s(?=\[\[)")
_OUT_OF = re.compile(r"(?:/|out of) ?\d+")
_AROUND_A_VERDICT = {"my", "final", "is", "verdict", "answer", "rating", "score", "grade", "label", "result", "p"}
_EXPLAINS = re.compile("expla|reason|rationale|critique|justif|comment|feedback", re.IGNORECASE)
_LONGEST_VERDICT = 60


def explanations(verdicts: Verdicts, items: Ints) -> list[str]:
    """Return the judge's explanation for each of these items, or "" where it gave none.

    Where the two orders gave one verdict, one explanation stands for both. Otherwise each is given, with its order.
    """
    rows = verdicts.rows
    rows = rows[(rows["repeat"] == 0) & np.isin(rows["position"], items)].sort_values("order", kind="stable")
    calls = rows.reindex(columns=["position", "order", "label", "reply", "reply_part"]).fillna("")
    found: dict[int, dict[str, str]] = {}
    explain = cache(explanation_in)
    for item, order, label, reply, part in zip(*(column.tolist() for _, column in calls.items()), strict=True):
        if text := explain(reply, label, part):
            found.setdefault(item, {})[order] = text
    return [_of_item(verdicts, item, found.get(item, {})) for item in items.tolist()]


def _of_item(verdicts: Verdicts, item: int, by_order: dict[str, str]) -> str:
    if verdicts.scale.paired and verdicts.own_scale:
        headings = {"ab": "On response A", "ba": "On response B"}
    else:
        headings = {"ab": "With the options in order", "ba": "With the options reversed"}
        if verdicts.scale.paired:
            headings = {"ab": "With A shown first", "ba": "With B shown first, so that its “A” or “first” is B"}
        if "ab" in by_order and (verdicts.order_consistent[item] or not verdicts.both_orders[item]):
            return by_order["ab"]
    return "\n\n".join(
        f"[{headings[order]}]\n{text}" if order in headings else text for order, text in by_order.items()
    )


def explanation_in(reply: str, label: str, part: str) -> str:
    """Return what a reply says besides its verdict, which is `label` and was read from the text `part`."""
    text = answer_in(reply) or ""
    verdict = _words(label) | (_words(part) if len(part) <= _LONGEST_VERDICT else set())
    if isinstance(fields := parsed_whole(text), JsonObject):
        found = [(path, value) for path, value in _prose_fields(fields, "") if not _is_bare(value, verdict)]
        return found[0][1] if len(found) == 1 else "\n".join(f"{path}: {value}" for path, value in found)
    if _is_bare(text, verdict) or not any(map(str.isalpha, text)):
        return ""
    breaks = list(_BREAK.finditer(text))
    # The longest ending that is only a verdict, since "Verdict:" may have a line of its own.
    for end in breaks[-3:]:
        if _is_bare(text[end.end() :], verdict):
            return text[: end.start()].strip()
    if breaks and _is_bare(text[: breaks[0].start()], verdict):
        return text[breaks[0].end() :].strip()
    return text


def _prose_fields(value: object, path: str) -> Iterator[tuple[str, str]]:
    """Yield the path and the text of each JSON field that is named as an explanation, or holds three words or more."""
    if isinstance(value, JsonObject):
        for name, inner in value:
            yield from _prose_fields(inner, f"{path}.{name}" if path else name)
    elif isinstance(value, list):
        for inner in value:
            yield from _prose_fields(inner, path)
    elif isinstance(value, str):
        is_named = _EXPLAINS.search(path.rpartition(".")[2]) and any(map(str.isalpha, value))
        if is_named or len(value.split()) > 2:
            yield path, value.strip()


def _is_bare(text: str, verdict: set[str]) -> bool:
    """Whether a text holds the verdict's words and nothing else of meaning, as "Final rating: 4/5" does."""
    words = _words(_OUT_OF.sub("", text))
    return bool(words & verdict) and words <= verdict | _AROUND_A_VERDICT


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
