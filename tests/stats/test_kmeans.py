import numpy as np
import pytest
from scipy import sparse
from scipy.cluster.vq import kmeans2

from harness.stats.kmeans import cluster_by_direction, k_means


def test_rows_cluster_by_their_direction_whatever_their_length():
    random, kind = np.random.default_rng(0), np.arange(90) % 3
    rows = np.kron(np.eye(3), np.ones(8))[kind] * random.random((90, 24)) * random.lognormal(0, 2, (90, 1))
    cluster, sums = cluster_by_direction(sparse.csr_array(rows), 3, random)
    assert len(set(cluster)) == len(set(zip(cluster, kind, strict=True))) == 3
    assert (sums.argmax(axis=1)[cluster] // 8 == kind).all()


def test_fewer_directions_than_clusters_give_fewer_clusters():
    rows = sparse.csr_array(np.kron(np.eye(2), np.ones((10, 6))))
    cluster, _ = cluster_by_direction(rows, 4, np.random.default_rng(0))
    assert len(set(cluster[:10])) == len(set(cluster[10:])) == 1
    assert cluster[0] != cluster[10]


@pytest.mark.parametrize("seed", range(10))
def test_k_means_is_scipys(seed):
    points = np.random.default_rng(seed).normal(size=(200, 4 + seed))
    _, expected = kmeans2(points, 4 + seed, minit="++", rng=np.random.default_rng(seed))
    assert (k_means(points, 4 + seed, np.random.default_rng(seed)) == expected).all()
