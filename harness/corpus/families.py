"""Finds families of prompts that are variants of one seed prompt.

Their items are no more independent than the items of a single prompt, so each family is one cluster.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from harness.stats.arrays import Floats, Ints

FEWEST_FAMILIES = 20
_LEAST_SHARED, _LEAST_OVERLAP = 3, 0.5
"""Two variants share at least this many pairs of adjacent words, and at least this share of each one's pairs."""
_HASHES = 16
_SCREENING_SAMPLE = 2000
_CHARACTERS = 800


def prompt_families(prompts: Sequence[str]) -> Ints | None:
    """For each of these distinct prompts, the index of the first prompt of its family; or None without families.

    The prompts count as having families if there are 20 or more, which hold half of the prompts. Most corpora have
    none, and a sample of a large one is enough to show that.
    """
    if len(prompts) > _SCREENING_SAMPLE:
        part = np.random.default_rng(0).choice(len(prompts), _SCREENING_SAMPLE, replace=False)
        if _families([prompts[index] for index in part], least_share=0.1) is None:
            return None
    return _families(prompts, least_share=0.5) if len(prompts) >= 2 * FEWEST_FAMILIES else None


def _families(prompts: Sequence[str], least_share: float) -> Ints | None:
    """Group the prompts by shared wording, or return None if too few of them fall into families.

    Wording that most prompts share is a template, and is ignored. If the families then still run together, as where
    each seed stands in each of a few wrappers, wording that is too common for one family is ignored too.
    """
    shingles = _shingles(prompts)
    frequency = np.bincount(shingles.indices, minlength=shingles.shape[1])
    for most in (len(prompts) / 2, len(prompts) / FEWEST_FAMILIES):
        lengths = shingles @ (frequency <= most).astype(np.float32)
        family = _components(shingles[:, np.flatnonzero((frequency > 1) & (frequency <= most))], lengths)
        sizes = np.bincount(family)
        many = (sizes > 1).sum() >= FEWEST_FAMILIES and sizes[sizes > 1].sum() >= least_share * len(prompts)
        if many and sizes.max() <= len(prompts) / 4:
            first: Ints = np.unique(family, return_index=True)[1][family]
            return first
    return None


def _shingles(prompts: Sequence[str]) -> sparse.csr_array:
    """A prompts × word bigrams matrix, with 1 where a prompt has a bigram.

    All numbers count as one word, and only the two ends of a long prompt are used.
    """
    ends = [one if len(one) <= 2 * _CHARACTERS else f"{one[:_CHARACTERS]} {one[-_CHARACTERS:]}" for one in prompts]
    texts = pc.utf8_lower(pa.array(ends, pa.large_string()))
    # Chinese and Japanese have no spaces, so each character is a word.
    for pattern, replacement in (
        ("[0-9]+", "0"),
        ("[[:punct:]]+", " "),
        (r"[\p{Han}\p{Hiragana}\p{Katakana}]", r" \0 "),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(texts))
    prompt = np.asarray(pc.list_parent_indices(words))
    word = np.asarray(pc.list_flatten(words).dictionary_encode().indices).astype(np.int64)
    adjacent = prompt[1:] == prompt[:-1]
    pairs, pair = np.unique((word[:-1] * len(word) + word[1:])[adjacent], return_inverse=True)
    entries = (np.ones(len(pair), np.float32), (prompt[1:][adjacent], pair))
    shingles = sparse.csr_array(entries, shape=(len(prompts), len(pairs)))
    shingles.data[:] = 1
    return shingles


def _components(shingles: sparse.csr_array, lengths: Floats) -> Ints:
    """The connected component of each prompt, where similar prompts are linked.

    `lengths` also count the shingles that no other prompt has. As in MinHash, a prompt is compared only with one that
    has the same lowest shingle in some random order: the one before it, among those that do.
    """
    from scipy.sparse import csgraph  # It imports all of SciPy's linear algebra, which a run without texts can skip.

    generator = np.random.default_rng(0)
    links = [np.empty((2, 0), dtype=int)]
    rows = np.flatnonzero(np.diff(shingles.indptr))
    for _ in range(_HASHES if len(rows) else 0):
        lowest = np.minimum.reduceat(generator.permutation(shingles.shape[1])[shingles.indices], shingles.indptr[rows])
        order = np.lexsort((generator.random(len(rows)), lowest))
        one, other = (rows[side][np.diff(lowest[order]) == 0] for side in (order[:-1], order[1:]))
        shared = shingles[one].multiply(shingles[other]).sum(axis=1)
        alike = shared >= np.maximum(_LEAST_SHARED, _LEAST_OVERLAP * np.maximum(lengths[one], lengths[other]))
        links.append(np.array([one[alike], other[alike]]))
    ends = np.concatenate(links, axis=1)
    graph = sparse.coo_array((np.ones(ends.shape[1]), (ends[0], ends[1])), shape=(len(lengths), len(lengths)))
    family: Ints = csgraph.connected_components(graph, directed=False)[1]
    return family
