"""Seeded inputs for DBSCAN and dynamic time warping, and the calls that are timed on them."""

import numpy as np
from sklearn.cluster import DBSCAN
from threadpoolctl import threadpool_limits

from fastmine.explore import cluster, pairwise_distances

THREADS = 2


def blobs(rows, columns, neighbours, count=20):
    """`count` Gaussian blobs, and the radius that holds about `neighbours` points on average."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-30, 30, (count, columns))[rng.integers(count, size=rows)]
    X += rng.normal(size=X.shape)
    nearest = [np.sort(np.linalg.norm(X - x, axis=1))[: 10 * neighbours].copy() for x in X[:100]]
    return X, float(np.quantile(nearest, 0.1))


def walks(count, length):
    return np.random.default_rng(0).normal(size=(count, length)).cumsum(axis=1)


def our_dbscan(X, eps, min_samples, threads=THREADS):
    return cluster(X, "dbscan", eps=eps, min_samples=min_samples, n_jobs=threads).labels


def sklearn_dbscan(X, eps, min_samples, threads=THREADS):
    with threadpool_limits(threads):
        return DBSCAN(eps, min_samples=min_samples, n_jobs=threads).fit_predict(X)


def our_dtw(series, band, threads=THREADS):
    return pairwise_distances(series, metric="dtw", band=band, n_jobs=threads)


def dtaidistance_dtw(series, band, threads=THREADS):
    from dtaidistance import dtw

    window = None if band is None else band + 1
    with threadpool_limits(threads):
        return dtw.distance_matrix_fast(series, window=window, parallel=threads > 1)


# (rows, columns, neighbours, min_samples, blobs)
DBSCAN_WORK = [
    (200_000, 2, 500, 5, 20),
    (200_000, 2, 500, 400, 20),
    (200_000, 2, 10, 5, 20),
    (50_000, 8, 50, 10, 20),
    (20_000, 64, 50, 10, 20),
    (20_000, 64, 10, 10, 1),
    (20_000, 32, 200, 5, 1),
    (5000, 768, 10, 10, 1),
]
# (series, length, band, threads)
DTW_WORK = [(500, 200, None, 2), (500, 200, None, 1), (500, 200, 10, 2), (2000, 24, None, 2)]
