"""Time and memory of reading files and encoding lists."""

import gzip
import itertools
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import fastmine as fm
from benchmarks.harness import best_time, in_capped_process, print_table, public_file, resident
from benchmarks.reading_workloads import encoded_size, write_basket_file, write_long_file
from tests.naive.baskets import split_loop

PUBLIC = ["retail", "T10I4D100K", "connect", "bms2"]
LARGE_BASKETS = 10_000_000


def main():
    with tempfile.TemporaryDirectory() as folder:
        print_memory(Path(folder))
        print_times(dict(integer_files(Path(folder))))


def integer_files(folder):
    yield "generated", write_basket_file(folder / "generated.dat", 100_000)
    for name in PUBLIC:
        if packed := public_file(f"itemsets/{name}.dat.gz"):
            (folder / name).write_bytes(gzip.decompress(packed.read_bytes()))
            yield name, folder / name


def print_times(files):
    rows = []
    for name, path in files.items():
        ours, baskets = best_time(partial(fm.read_baskets, path))
        loop, lists = best_time(partial(split_loop, path), repeats=3)
        assert list(baskets) == [sorted(set(basket)) for basket in lists]
        words = [list(map(str, basket)) for basket in lists]
        calls = [
            partial(fm.Transactions, lists),
            partial(flatten, lists),
            partial(fm.Transactions, words),
        ]
        times = [f"{best_time(call)[0] * 1e3:.1f}" for call in calls]
        rows.append([name, f"{ours * 1e3:.1f}", f"{loop * 1e3:.0f}", f"{loop / ours:.1f}×", *times])
    header = ["Data", "read_baskets", "split loop", "Ratio"]
    header += ["Transactions(integer lists)", "np.fromiter alone", "Transactions(text lists)"]
    print_table("Reading and encoding, in ms", header, rows)


def flatten(lists):
    return np.fromiter(itertools.chain.from_iterable(lists), np.int64)


def print_memory(folder):
    rows, write_text_file = [], partial(write_long_file, basket="INV{:07}", item="P")
    for name, write, columns in [
        ("one basket a line", write_basket_file, []),
        ("one item a row", write_long_file, ["basket", "item"]),
        ("the same, with text ids and items", write_text_file, ["basket", "item"]),
    ]:
        fm.read_baskets(write(folder / "large", 10), *columns)
        path = write(folder / "large", LARGE_BASKETS)
        seconds, peak, size = in_capped_process(partial(measure_reading, path, columns), 900)
        sizes = [f"{number / 1e6:,.0f}" for number in (path.stat().st_size, size, peak)]
        rows.append([name, f"{seconds:.1f}", *sizes, f"{peak / size:.2f}×"])
    header = ["File", "Seconds", "File MB", "Encoded MB", "Peak extra MB", "Peak over encoded"]
    print_table(f"Reading {LARGE_BASKETS:,} baskets of ten items", header, rows)


def measure_reading(path, columns):
    """In a new process, whose peak so far is its present size."""
    before = resident("VmHWM")
    start = time.perf_counter()
    baskets = fm.read_baskets(path, *columns)
    return time.perf_counter() - start, resident("VmHWM") - before, encoded_size(baskets)
