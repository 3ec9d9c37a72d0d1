"""Groups of items found in their text: by one word, and by broad topic. Neither looks at a label."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute
from scipy import sparse

from harness.analyses.keys import Slice
from harness.analyses.slices.groups import ItemGroups, partitions
from harness.corpus.corpus import Corpus
from harness.stats.arrays import MISSING
from harness.stats.kmeans import cluster_by_direction

_OPENING = 400
"""The characters read of each text. A prompt names its subject early, and the cost stays the same for long texts."""
_WORD = r"([^\W\d_]{3,})"
_FEWEST_TEXTS = 3
_MOST_WORDS = 3000
_MOST_TOPICS = 20
_TEXTS_A_TOPIC = 25
_FUNCTION_WORDS = frozenset(
    """about after again all also and any are because been before being between both but can could did does doing don
    down each few for from had has have her here him his how into its just like may more most much must not now off
    once one only other our out over own please same she should some such than that the their them then there these
    they this those through too under until use very was were what when where which while who why will with would you
    your""".split()  # noqa: SIM905
)


def item_texts(corpus: Corpus) -> "pd.Series[str] | None":
    """What an item is about: its prompt or, where prompts are absent or all the same, its response."""
    names = [name for name in ("prompt", corpus.scale.responses[0]) if corpus.has(name)]
    return next(
        (corpus.items[name] for name in names if (corpus.items[name] != corpus.items[name].iloc[0]).any()), None
    )


def topic_attribute(corpus: Corpus) -> str:
    """The attribute under which the groups found in the text are named. It is none of the user's own columns."""
    name = "topic"
    while corpus.has(name) or name in corpus.ratings:
        name = f"text_{name}"
    return name


def text_groups(
    texts: "pd.Series[str]", attribute: str, generator: np.random.Generator
) -> tuple[ItemGroups, ItemGroups]:
    """Group the items by broad topic, each named by its three most telling words, and then by single words."""
    text_of_item, openings = pd.factorize(texts.str.slice(0, _OPENING))
    words, present = _words(openings)
    by_word = ItemGroups(_topics(attribute, words), present[text_of_item])
    count = min(_MOST_TOPICS, max(len(openings) // _TEXTS_A_TOPIC, 4))
    wordy = np.flatnonzero(np.diff(present.indptr))
    if min(len(wordy), len(words)) < 2 * count:
        return partitions(len(texts), ()), by_word
    rarity = np.log(len(openings) / present.sum(axis=0))
    topic = np.full(len(openings), MISSING)
    topic[wordy], centres = cluster_by_direction(present[wordy] @ sparse.diags_array(rarity), count, generator)
    names = [", ".join(words[index] for index in np.argsort(-centre)[:3] if centre[index]) for centre in centres]
    codes, names_once = pd.factorize(np.array(names))
    return partitions(
        len(texts), [(_topics(attribute, names_once.tolist()), np.append(codes, MISSING)[topic[text_of_item]])]
    ), by_word


def _topics(attribute: str, names: list[str]) -> list[Slice]:
    return [Slice([(attribute, name)]) for name in names]


def _words(texts: "pd.Index[str]") -> tuple[list[str], "sparse.csr_array[Any, Any]"]:
    """The words that are neither rare nor in most texts, in alphabetical order, and texts × words."""
    tokens = compute.utf8_split_whitespace(pa.array(texts.str.lower()))
    token, spellings = pd.factorize(pd.Series(compute.list_flatten(tokens), dtype="str"))
    found = spellings.str.extract(_WORD, expand=False)
    word_of_token, words = pd.factorize(found.where(~found.isin(_FUNCTION_WORDS)), sort=True)
    word, text = word_of_token[token], np.asarray(compute.list_parent_indices(tokens))
    places = tuple(index[word != MISSING].astype(np.int32) for index in (text, word))
    entries: Any = (np.ones(len(places[0])), places)
    # By column, the entries come already sorted.
    present = sparse.csc_array(entries, shape=(len(texts), len(words))).sign()
    counts = present.sum(axis=0)
    usable = np.flatnonzero((counts >= _FEWEST_TEXTS) & (counts <= 0.6 * len(texts)))
    kept = np.sort(usable[np.argsort(-counts[usable], kind="stable")[:_MOST_WORDS]])
    return words[kept].tolist(), present[:, kept].tocsr()
