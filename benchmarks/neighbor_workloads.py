"""Workloads and contenders for neighbour search and local regression."""

import numpy as np

from fastmine.neighbors import NeighborIndex
from fastmine.regression import LocalRegression

K = 10
LOCAL_ROWS, LOCAL_K = 20_000, 200

DRAWS = {
    "uniform": lambda rng, shape: rng.random(shape),
    "normal": lambda rng, shape: rng.normal(size=shape),
    "5 values a column": lambda rng, shape: rng.integers(0, 5, shape) * 1.0,
    "5% ones": lambda rng, shape: (rng.random(shape) < 0.05) * 1.0,
    "90% one row": lambda rng, shape: rng.normal(size=shape) * (rng.random((shape[0], 1)) < 0.1),
}
SIZES = [(1_000_000, 3, 100_000), (100_000, 8, 20_000), (50_000, 64, 5_000)]
# (values, rows, columns, queries)
SEARCHES = [(draw, *size) for size in SIZES for draw in ("uniform", "normal")]
SEARCHES += [("5 values a column", 200_000, 3, 20_000), ("90% one row", 100_000, 8, 5_000)]
SEARCHES += [("5 values a column", 50_000, 64, 5_000), ("5% ones", 50_000, 64, 5_000)]


def search_data(draw, n_rows, n_columns, n_queries):
    points = DRAWS[draw](np.random.default_rng(0), (n_rows + n_queries, n_columns))
    return points[:n_rows], points[n_rows:]


def _pykdtree(X, Q):
    from pykdtree.kdtree import KDTree

    return KDTree(X).query(Q, K)


def _scipy(X, Q):
    from scipy.spatial import KDTree

    return KDTree(X, balanced_tree=False).query(Q, K, workers=-1)


def _sklearn(X, Q):
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=K, n_jobs=-1).fit(X).kneighbors(Q)


SEARCHERS = {
    "fastmine": lambda X, Q: NeighborIndex(X).query(Q, K),
    "pykdtree": _pykdtree,
    "scipy": _scipy,
    "sklearn": _sklearn,
}


def local_data():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, LOCAL_ROWS)
    return x, np.sin(x) + rng.normal(size=LOCAL_ROWS) / 3


def _our_local(x, y):
    return LocalRegression(LOCAL_K).fit(x[:, None], y).predict(x[:, None])


def _lowess(x, y):
    from statsmodels.nonparametric.smoothers_lowess import lowess

    return lowess(y, x, frac=LOCAL_K / x.size, it=0, return_sorted=False)


SMOOTHERS = {"fastmine": _our_local, "statsmodels": _lowess}


def runs_in_time(library, search):
    """The peers that have only a kd-tree are left out where it must visit every row."""
    return library not in ("pykdtree", "scipy") or search[2] < 32
