"""The search for rated items whose text stands in a judge's prompt. All lengths are in letters and digits.

Items that were pasted whole are found first. What they account for, and what is common to many items, is then set
aside, so that an item does not count merely for sharing a question, or one response of a pair, with a pasted one.
Any other text or long excerpt in the prompt counts against the items that have it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from harness.corpus.corpus import TEXT_COLUMNS, Corpus
from harness.corpus.letters import LetterIndex, letters

_SHORTEST = 20
"""A shorter text is no leak by itself."""
_SHORTEST_QUESTION, _SHORTEST_ITEM, _NEAR = 8, 16, 80
"""A short or common response counts only where it stands near its item's question."""
_EXCERPT, _SPARSE_EXCERPT, _SPARSE_SPAN = 112, 56, 94
"""200 characters of prose hold an `_EXCERPT`. Code and tables have fewer letters, so a shorter run counts where it is
spread over `_SPARSE_SPAN` characters or more."""
_ANCHOR, _STRIDE = 32, 24
"""Excerpts are found from anchors: runs of `_ANCHOR` letters, taken from each text at every `_STRIDE` letters."""
_MOST_ITEMS, _MOST_QUESTIONS = 30, 3
"""A text is common if more items have it, or items with more different questions."""
_SEARCHES: WeakKeyDictionary[Corpus, Callable[[str], frozenset[str]]] = WeakKeyDictionary()


class _ItemTexts(NamedTuple):
    """The letters of an item's texts. Items that have the same are one `_ItemTexts`."""

    question: bytes
    context: tuple[bytes, ...]
    """The question and any earlier turns."""
    responses: tuple[bytes, ...]


class _Owners(NamedTuple):
    """The items that have a text in a response, and those that have it in their context, by number."""

    by_response: set[int]
    by_context: set[int]


def pasted_items(corpus: Corpus, prompt: str) -> frozenset[str]:
    """The ids of the rated items whose text stands in this prompt."""
    if not prompt or not corpus.rated.any():
        return frozenset()
    if corpus not in _SEARCHES:
        _SEARCHES[corpus] = cache(_PastedItemSearch(corpus).found_in)
    return _SEARCHES[corpus](prompt)


class _PastedItemSearch:
    """A corpus, made ready to be searched for in any number of prompts."""

    def __init__(self, corpus: Corpus) -> None:
        items, rated = corpus.items, corpus.rated
        searched = rated
        if corpus.has("prompt"):
            # An unrated item may be the one that was pasted, and account for a question that a rated one shares.
            searched = rated | items["prompt"].isin(set(items["prompt"][rated].tolist()) - {""}).to_numpy()
        responses = [name for name in corpus.scale.responses if corpus.has(name)]
        context = [name for name in TEXT_COLUMNS if corpus.has(name) and name not in responses]
        if not responses:
            responses = [name for name in items.columns if name not in ("item", "cluster", *context)]
        columns = {name: items[name][searched].tolist() for name in (*context, *responses)}
        reduced = {text: letters(text) for text in set[str]().union(*columns.values())}
        copies: dict[_ItemTexts, list[int]] = defaultdict(list)
        for place, row in enumerate(np.flatnonzero(searched).tolist()):
            own = {name: reduced[texts[place]] for name, texts in columns.items()}
            parts = (tuple(own[name] for name in names if own[name]) for names in (context, responses))
            copies[_ItemTexts(own.get("prompt", b""), *parts)].append(row)
        self._ids, self._rated = items["item"], rated
        self._items, self._rows = list(copies), list(copies.values())
        self._owners: dict[bytes, _Owners] = defaultdict(_nobody)
        for number, item in enumerate(self._items):
            for text in item.responses:
                self._owners[text].by_response.add(number)
            for text in item.context:
                self._owners[text].by_context.add(number)

    def found_in(self, prompt: str) -> frozenset[str]:
        index = LetterIndex(prompt)
        long_enough = (text for text in self._owners if len(text) >= _SHORTEST_QUESTION)
        whole = {text: places for text in long_enough if (places := list(index.find(text)))}
        common = {text for text in whole if self._is_common(self._owners[text])}
        found = {number for number, item in enumerate(self._items) if _is_whole(item, index, whole, common)}
        unexplained = np.ones(len(index.letters), dtype=bool)
        for number in found:
            for text in (*self._items[number].context, *self._items[number].responses):
                for place in whole.get(text, ()):
                    unexplained[place] = False
        matches = [(places, self._owners[text]) for text, places in whole.items() if len(text) >= _SHORTEST]
        rare = []
        for places, owners in (*matches, *self._excerpts(index)):
            if self._is_common(owners):
                for place in places:
                    unexplained[place] = False
            else:
                rare.append((places, owners))
        for places, owners in rare:
            if any(np.count_nonzero(unexplained[place]) >= _SHORTEST for place in places):
                # A question that several items share does not tell which of them was meant.
                found |= owners.by_response or (owners.by_context if len(owners.by_context) == 1 else set())
        rows = [row for number in found for row in self._rows[number] if self._rated[row]]
        return frozenset(self._ids.iloc[rows])

    def _is_common(self, owners: _Owners) -> bool:
        if max(map(len, owners)) > _MOST_ITEMS:
            return True
        numbers = owners.by_response | owners.by_context
        questions = {self._items[number].question or number for number in numbers}
        return len(questions) > _MOST_QUESTIONS or sum(len(self._rows[number]) for number in numbers) > _MOST_ITEMS

    def _excerpts(self, index: LetterIndex) -> Iterator[tuple[list[slice], _Owners]]:
        """Each long run of letters that the prompt shares with an item."""
        anchors = index.windows(_ANCHOR)
        # Wherever a run starts, it holds an anchor that starts at a multiple of the stride.
        stretches: dict[tuple[bytes, int], _Owners] = defaultdict(_nobody)
        for text, owners in self._owners.items():
            for at in range(0, len(text) - _ANCHOR + 1, _STRIDE):
                if text[at : at + _ANCHOR] in anchors:
                    before = min(at, _STRIDE - 1)
                    _add(stretches[text[at - before : at + _EXCERPT], before], owners)
        if not stretches:
            return
        spans = index.offsets[_SPARSE_EXCERPT - 1 :] - index.offsets[: 1 - _SPARSE_EXCERPT] + 1
        starts = np.flatnonzero(spans >= _SPARSE_SPAN).tolist()
        sparse = {index.letters[start : start + _SPARSE_EXCERPT]: start for start in starts}
        for size, windows in ((_EXCERPT, index.windows(_EXCERPT)), (_SPARSE_EXCERPT, sparse)):
            shared: dict[bytes, _Owners] = defaultdict(_nobody)
            # All the runs that start within one stride have its last letter and what follows in common.
            length = size - _STRIDE + 1
            cores = index.windows(length)
            for (stretch, anchor), owners in stretches.items() if windows else ():
                if stretch[anchor : anchor + length] not in cores:
                    continue
                for at in range(anchor + 1):
                    if (run := stretch[at : at + size]) in windows:
                        _add(shared[run], owners)
            for run, owners in shared.items():
                yield [slice(windows[run], windows[run] + size)], owners


def _nobody() -> _Owners:
    return _Owners(set(), set())


def _add(owners: _Owners, more: _Owners) -> None:
    """Add to a text's owners, until they are enough to make it common."""
    if len(owners.by_response) <= _MOST_ITEMS and len(owners.by_context) <= _MOST_ITEMS:
        owners.by_response.update(more.by_response)
        owners.by_context.update(more.by_context)


def _is_whole(item: _ItemTexts, index: LetterIndex, whole: dict[bytes, list[slice]], common: set[bytes]) -> bool:
    """Whether all of the item's responses stand in the prompt, with something that few other items have."""
    long = [text for text in item.responses if len(text) >= _SHORTEST]
    if not item.responses or any(text not in whole for text in long):
        return False
    if any(text not in common for text in long):
        return True
    length = sum(map(len, item.responses))
    if item.question not in whole or item.question in common or len(item.question) + length < _SHORTEST_ITEM:
        return False
    return any(_stand_near(item.responses, place, index, length + _NEAR) for place in whole[item.question])


def _stand_near(texts: Iterable[bytes], place: slice, index: LetterIndex, reach: int) -> bool:
    sides = ((place.start - reach, place.start), (place.stop, place.stop + reach))
    return all(any(any(index.find(text, *side)) for side in sides) for text in texts)
