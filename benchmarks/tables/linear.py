"""Linear models against scikit-learn, celer and skglm."""

from functools import partial

from threadpoolctl import threadpool_limits

from benchmarks.harness import best_time, print_table
from benchmarks.linear_workloads import OURS, PATHS, THREADS, WORKLOADS, worst_gap


def measure(workload):
    """Each solver's seconds and result, after a small run that compiles it."""
    X, y = workload.data()
    timings = {}
    for name, call in workload.calls.items():
        call(X[:100, :20].copy("K"), y[:100])
        timings[name] = best_time(partial(call, X, y), repeats=9)
    return timings


def main():
    rows, path_rows = [], []
    with threadpool_limits(THREADS):
        for workload in WORKLOADS.values():
            timings = measure(workload)
            size = "{:,} × {:,}".format(*workload.shape)
            if workload.calls is PATHS:
                path_rows += [
                    [size, name, f"{seconds:.3g}", f"{worst_gap(*workload.data(), coefs):.0e}"]
                    for name, (seconds, coefs) in timings.items()
                ]
            ours = timings.pop(OURS)[0]
            theirs, peer = min((seconds, name) for name, (seconds, _) in timings.items())
            times = [f"{ours:.3g}", peer, f"{theirs:.3g}", f"{theirs / ours:,.1f}×"]
            rows.append([workload.title, size, *times])
    header = ["Work", "Size", "fastmine (s)", "Fastest peer", "Peer (s)", "Speed-up"]
    print_table("Linear models", header, rows)
    print_table("Lasso paths", ["Size", "Solver", "Seconds", "Worst gap / mean y²"], path_rows)
