"""DBSCAN against scikit-learn, and dynamic time warping against dtaidistance."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import explore_workloads as work
from benchmarks.harness import best_time, print_table, resident


def growth(call, X, *options):
    call(X[:20], *options)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = resident("VmRSS")
    call(X, *options)
    return resident("VmHWM") - before


def peak_megabytes(*job):
    """How far a call raises resident memory, in a new process that has no freed pages to reuse."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(growth, *job).result() / 1e6


def race(ours, peer, X, *options):
    """The cells for both times and their ratio, and both results."""
    timings = []
    for call in (ours, peer):
        call(X[:20], *options)
        timings.append(best_time(partial(call, X, *options)))
    (our_time, our_result), (peer_time, peer_result) = timings
    cells = [f"{our_time:.3g}", f"{peer_time:.3g}", f"{peer_time / our_time:.1f}×"]
    return cells, our_result, peer_result


def dbscan_row(rows, columns, neighbours, min_samples, blobs):
    X, eps = work.blobs(rows, columns, neighbours, blobs)
    calls = work.our_dbscan, work.sklearn_dbscan
    cells, ours, theirs = race(*calls, X, eps, min_samples)
    np.testing.assert_array_equal(ours, theirs)
    memory = [f"{peak_megabytes(call, X, eps, min_samples):,.0f}" for call in calls]
    return [f"{rows:,} × {columns}", blobs, neighbours, min_samples, *cells, *memory]


def dtw_row(count, length, band, threads):
    series = work.walks(count, length)
    cells, ours, theirs = race(work.our_dtw, work.dtaidistance_dtw, series, band, threads)
    np.testing.assert_allclose(ours, theirs, rtol=1e-12)
    return [f"{count:,} × {length}", "none" if band is None else band, threads, *cells]


def main():
    header = [
        "Size",
        "Blobs",
        "Neighbours",
        "min_samples",
        "fastmine (s)",
        "scikit-learn (s)",
        "Speed-up",
    ]
    header += ["fastmine (MB)", "scikit-learn (MB)"]
    print_table("DBSCAN", header, [dbscan_row(*job) for job in work.DBSCAN_WORK])
    header = ["Series", "Band", "Threads", "fastmine (s)", "dtaidistance (s)", "Speed-up"]
    print_table("All-pairs dynamic time warping", header, [dtw_row(*job) for job in work.DTW_WORK])
