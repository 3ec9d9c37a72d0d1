"""K-means clustering of sparse rows by their direction, as in cosine similarity."""

from typing import Any

import numpy as np
from scipy import sparse

from harness.stats.arrays import Floats, Ints

_ROUNDS = 10


def cluster_by_direction(
    rows: "sparse.csr_array[Any, Any]", count: int, generator: np.random.Generator
) -> tuple[Ints, Floats]:
    """Return each row's cluster, of `count` at most, and the sum of the normalised rows in each cluster.

    It is k-means on the rows' leading singular directions. There must be more than `count` rows and columns, and no row
    may be all zero.
    """
    from scipy.sparse import linalg  # It is slow to import, and a run without texts has no topics.

    unit = sparse.diags_array(1 / linalg.norm(rows, axis=1)) @ rows
    left, sizes, _ = linalg.svds(unit, count, tol=1e-2, rng=generator)
    points = left * sizes
    # Rounded, or equal rows would be parted by their last digits.
    points = (points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-6)).round(6)
    varied = len(np.unique(points[:, 0])) >= count  # Sorting whole rows is slow.
    nearest = k_means(points, count if varied else min(count, len(np.unique(points, axis=0))), generator)
    return nearest, (_members(nearest, count).tocsr() @ unit).toarray()


def k_means(points: Floats, count: int, generator: np.random.Generator) -> Ints:
    """Return each point's cluster, by Lloyd's algorithm from k-means++ seeds (Arthur and Vassilvitskii, 2007).

    SciPy's `kmeans2` does the same, but is slow to import.
    """
    centres, distance = points[[generator.integers(len(points))]], np.full(len(points), np.inf)
    for _ in range(count - 1):
        offsets = points - centres[-1]
        distance = np.minimum(distance, np.einsum("ij,ij->i", offsets, offsets))
        centres = np.vstack(
            [centres, points[np.searchsorted((distance / distance.sum()).cumsum(), generator.uniform())]]
        )
    for _ in range(_ROUNDS):
        nearest: Ints = ((centres**2).sum(axis=1) - points @ (2 * centres).T).argmin(axis=1)
        sizes = np.bincount(nearest, minlength=count)[:, None]
        centres = np.where(sizes > 0, _members(nearest, count) @ points / np.maximum(sizes, 1), centres)
    return nearest


def _members(nearest: Ints, count: int) -> "sparse.csc_array[Any]":
    """Clusters × points: 1 where the point is in the cluster."""
    return sparse.csc_array((np.ones(len(nearest)), nearest, np.arange(len(nearest) + 1)), (count, len(nearest)))
