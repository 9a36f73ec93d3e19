"""Memory, growth with the data, and start-up."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial

import fastmine as fm
from benchmarks import itemset_work as work
from benchmarks.harness import best_time, print_table
from benchmarks.itemset_race import milliseconds, our_time

SMALL_JOB = "import fastmine as fm; print(fm.association_rules([[1, 2], [1, 2, 3], [2]], 0.5, 0.5))"


def peak_bytes(call):
    """Kernels allocate nothing, so tracing sees it all, even what is reserved but never touched."""
    tracemalloc.start()
    result = call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, result


def memory_rows():
    for name, min_count in work.WORKLOADS:
        baskets = fm.Transactions(work.lists(name))
        fm.frequent_itemsets(baskets, min_count=min_count)
        peak, sets = peak_bytes(partial(fm.frequent_itemsets, baskets, min_count=min_count))
        result = 16 * len(sets) + 4 * sets["length"].sum()
        encoded = baskets.offsets.nbytes + baskets.items.nbytes
        sizes = encoded, result, peak, 2 * result + 4 * encoded + 64e6
        yield [f"{name}@{min_count}", *(f"{size / 1e6:.0f}" for size in sizes)]


def growth_rows():
    shapes = {"sparse": ((1000, 10), {}, 0.001), "dense": ((60, 25), {"n_patterns": 20}, 0.2)}
    for name, (shape, options, support) in shapes.items():
        large = fm.random_baskets(1_000_000, *shape, **options)
        calls = [partial(fm.frequent_itemsets, each, support) for each in (large[:100_000], large)]
        small_time, large_time = (our_time(call)[0] for call in calls)
        small_peak, large_peak = (peak_bytes(call)[0] for call in calls)
        growth = (f"{ratio:.1f}×" for ratio in (large_time / small_time, large_peak / small_peak))
        yield [
            f"{name}, support {support}",
            milliseconds(small_time),
            milliseconds(large_time),
            *growth,
        ]


def start_up_rows():
    with tempfile.TemporaryDirectory() as cache:

        def seconds(*arguments, repeats=5):
            environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
            options = {"env": environment, "check": True, "capture_output": True}
            run = partial(subprocess.run, [sys.executable, *arguments], **options)
            return f"{best_time(run, repeats)[0]:.2f}"

        yield ["`fastmine demo`, the very first run", seconds("-m", "fastmine", "demo", repeats=1)]
        seconds("-c", SMALL_JOB, repeats=1)
        yield ["Rules from a few lists, cache warm", seconds("-c", SMALL_JOB)]
        yield ["`import numba`", seconds("-c", "import numba")]


def main():
    header = ["Workload", "Encoded input", "Result", "Peak", "2 × result + 4 × input + 64"]
    print_table("Extra memory (MB)", header, list(memory_rows()))
    header = ["Generated data", "100,000 baskets (ms)", "1,000,000 (ms)", "Time", "Memory"]
    print_table("Ten times the baskets", header, list(growth_rows()))
    print_table("A new process (s)", ["Job", "Seconds"], list(start_up_rows()))
