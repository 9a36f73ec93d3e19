"""DBSCAN and dynamic time warping beside their peers, and on small data the naive references."""

import pytest

from benchmarks import explore_workloads as work
from tests.naive import explore as naive


def naive_dbscan(X, eps, min_samples):
    return naive.dbscan(X.tolist(), naive.euclidean, eps, min_samples)


def naive_dtw(series, band):
    rows = series.tolist()
    return [[naive.dtw(a, b, band) for b in rows[:i]] for i, a in enumerate(rows)]


@pytest.mark.parametrize(
    ("rows", "call"),
    [
        (200_000, work.our_dbscan),
        (200_000, work.sklearn_dbscan),
        (1000, work.our_dbscan),
        (1000, naive_dbscan),
    ],
)
def test_dbscan(benchmark, rows, call):
    benchmark.group = f"explore: DBSCAN, {rows:,} × 2"
    X, eps = work.blobs(rows, 2, rows // 400)
    call(X[:100], eps, 5)
    benchmark.pedantic(call, (X, eps, 5), rounds=5 if call is work.our_dbscan else 1)


@pytest.mark.parametrize(
    ("count", "call"),
    [(500, work.our_dtw), (500, work.dtaidistance_dtw), (8, work.our_dtw), (8, naive_dtw)],
)
def test_dtw(benchmark, count, call):
    benchmark.group = f"explore: DTW, {count} series of 200"
    series = work.walks(count, 200)
    call(series[:2], None)
    benchmark.pedantic(call, (series, None), rounds=3 if call is work.our_dtw else 1)
