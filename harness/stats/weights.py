"""The bootstrap weights of a run. Every statistic uses the same ones, which keeps comparisons paired."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import IO, Any

import numpy as np
from scipy import sparse

from harness.stats.arrays import Floats, Ints, Numbers

_REPLICATES_A_CHUNK = 500
_BYTES_IN_MEMORY, _BYTES_ON_DISK = 128_000_000, 2_000_000_000
_MOST_PATTERNS, _CLUSTERS_A_BLOCK = 3000, 2000


class ClusterWeights:
    """The Bayesian bootstrap (Rubin, 1981) of clusters: one Exp(1) weight for each cluster in each replicate.

    Unlike resampling with replacement, no cluster ever drops out, so a rare label or model is defined in every
    replicate. A run reads the weights some thirty times, and drawing them takes longer than using them. So the first
    chunks are kept in memory and the next in a temporary file; only the rest are drawn again.

    Many clusters often have few patterns of labels and verdicts. Then only each pattern's total weight is kept.
    """

    def __init__(self, clusters: Ints, replicates: int, seed: int) -> None:
        self.clusters, self.replicates = clusters, replicates
        self.count = int(clusters.max(initial=-1)) + 1
        self._seed = seed
        self._kept: dict[int, Floats] = {}
        self._offsets: dict[int, int] = {}
        self.patterns: Ints | None = None
        """Each cluster's pattern, where `find_patterns` found few."""

    def find_patterns(self, traits: Iterable[Numbers]) -> None:
        """Group the clusters whose items have the same traits, if the weights are many.

        It makes `totals_by_pattern` possible, and changes no weight. Each trait has an entry for each item.
        """
        if self.patterns is not None or self._bytes <= _BYTES_IN_MEMORY:
            return
        of_items = np.zeros(len(self.clusters), dtype=np.int64)
        for trait in traits:
            values, codes = np.unique(trait, return_inverse=True)
            found, of_items = np.unique(of_items * len(values) + codes, return_inverse=True)
            if len(found) > _MOST_PATTERNS:
                return
        # Clusters with the same items, in any order, get the same sum of random numbers.
        marks = np.random.default_rng(0).integers(2**32, size=of_items.max() + 1)
        found, patterns = np.unique(np.bincount(self.clusters, marks[of_items]), return_inverse=True)
        self.patterns = patterns if len(found) <= _MOST_PATTERNS else None

    def totals(self, values: "sparse.csc_array[Any]", stride: int = 1) -> Iterator[Floats]:
        """Yield the weighted totals of the rows of `values` (rows × clusters), as rows × some of the replicates.

        With a `stride`, only one replicate in that many of each chunk is computed.
        """
        by_pattern = self.totals_by_pattern(values)
        if by_pattern is None:
            return (values @ chunk[:, ::stride] for chunk in self.chunks())
        return self.in_chunks(by_pattern, stride)

    def in_chunks(self, replicated: Floats, stride: int = 1) -> Iterator[Floats]:
        """Cut an array of rows × replicates as `totals` cuts its own."""
        return (replicated[:, start : start + _REPLICATES_A_CHUNK : stride] for start in self._starts)

    def totals_by_pattern(self, values: "sparse.csc_array[Any]") -> Floats | None:
        """Return the weighted totals as rows × replicates, or None unless clusters of one pattern have equal values."""
        if self.patterns is None:
            return None
        examples = values[:, self._examples]
        return None if (examples[:, self.patterns] - values).count_nonzero() else examples @ self._pattern_weights

    def chunks(self) -> Iterator[Floats]:
        """Yield the weights as arrays of clusters × replicates, some replicates at a time."""
        return map(self._chunk, self._starts)

    def forget(self) -> None:
        """Free the memory. Whatever is read later is drawn again, and is the same."""
        self._kept.clear()

    @property
    def _bytes(self) -> int:
        return 4 * self.count * self.replicates

    @property
    def _starts(self) -> range:
        return range(0, self.replicates, _REPLICATES_A_CHUNK)

    @cached_property
    def _examples(self) -> Ints:
        """The first cluster of each pattern."""
        assert self.patterns is not None
        return np.unique(self.patterns, return_index=True)[1]

    @cached_property
    def _pattern_weights(self) -> Floats:
        """Patterns × replicates: the sums of the weights that `chunks` yields, drawn a few clusters at a time."""
        assert self.patterns is not None
        members = sparse.csc_array((np.ones(self.count, np.float32), (self.patterns, np.arange(self.count))))
        blocks = [members[:, first : first + _CLUSTERS_A_BLOCK] for first in range(0, self.count, _CLUSTERS_A_BLOCK)]
        sums = np.zeros((members.shape[0], self.replicates))
        for start in self._starts:
            generator, part = self._generator(start), sums[:, start : start + _REPLICATES_A_CHUNK]
            for block in blocks:
                part += block @ generator.standard_exponential((block.shape[1], part.shape[1]), dtype=np.float32)
        return sums

    def _generator(self, start: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, start])

    def _chunk(self, start: int) -> Floats:
        if start in self._kept:
            return self._kept[start]
        shape = (self.count, min(_REPLICATES_A_CHUNK, self.replicates - start))
        if start in self._offsets:
            self._file.seek(self._offsets[start])
            return np.fromfile(self._file, np.float32, shape[0] * shape[1]).reshape(shape)
        chunk = self._generator(start).standard_exponential(shape, dtype=np.float32)
        so_far = (start + shape[1]) * self.count * chunk.itemsize
        if so_far <= _BYTES_IN_MEMORY:
            self._kept[start] = chunk
        elif so_far <= _BYTES_ON_DISK:
            self._offsets[start] = self._file.seek(0, 2)
            self._file.write(chunk.data)
        return chunk

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
