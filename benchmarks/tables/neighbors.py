"""NeighborIndex and LocalRegression against their peers."""

from functools import partial

from numpy.testing import assert_allclose

from benchmarks.harness import best_time, print_table
from benchmarks.neighbor_workloads import (
    SEARCHERS,
    SEARCHES,
    SMOOTHERS,
    local_data,
    runs_in_time,
    search_data,
)


def search_row(search):
    X, Q = search_data(*search)
    expected, _ = SEARCHERS["fastmine"](X, Q)
    seconds = {}
    for library, run in SEARCHERS.items():
        if runs_in_time(library, search):
            seconds[library], (distances, _) = best_time(partial(run, X, Q), enough=1.0)
            assert_allclose(distances, expected, atol=1e-6)
    cells = [f"{seconds[name]:.3f}" if name in seconds else "not run" for name in SEARCHERS]
    ours = seconds.pop("fastmine")
    draw, n_rows, n_columns, n_queries = search
    gain = f"{min(seconds.values()) / ours:.1f}×"
    return [f"{n_rows:,} × {n_columns}", draw, f"{n_queries:,}", *cells, gain]


def main():
    header = ["Table", "Values", "Queries", *SEARCHERS, "Gain over the best"]
    print_table("Build and query, k = 10 (seconds)", header, map(search_row, SEARCHES))
    (ours, fitted), (peer, expected) = (
        best_time(partial(run, *local_data()), enough=30) for run in SMOOTHERS.values()
    )
    assert_allclose(fitted, expected, atol=1e-8)
    print_table(
        "Local regression: fit and predict 20,000 rows, one feature, k = 200 (seconds)",
        ["fastmine", "statsmodels LOWESS, `it=0`", "Gain"],
        [[f"{ours:.4f}", f"{peer:.3f}", f"{peer / ours:.0f}×"]],
    )
