"""Sequential patterns against effspm, prefixspan and the naive reference."""

import functools
import os
import time
import tracemalloc

import fastmine as fm
from benchmarks import sequence_workloads as work
from benchmarks.harness import best_time, in_capped_process, print_ratios, print_table
from tests.naive import sequences as naive

# A peer that passes this limit counts as taking that long.
PEER_SECONDS = int(os.environ.get("PEER_SECONDS", 60))
NAIVE_PATTERNS = 30


def ours(data, count, **options):
    fm.frequent_sequences(data, min_count=count, **options)
    return best_time(lambda: fm.frequent_sequences(data, min_count=count, **options), 7, 1.0)


def milliseconds(seconds):
    return f"{seconds * 1e3:,.0f} ms"


def fastest_peer(lists, count):
    """Its time, name and result size. Short tries come first, as some peers never finish."""
    for cap in sorted({min(cap, PEER_SECONDS) for cap in (5, 15, PEER_SECONDS)}):
        best = cap, None, None
        for name, miner in work.PEERS.items():
            timed = functools.partial(best_time, functools.partial(miner, lists, count), 1)
            if (run := in_capped_process(timed, best[0])) and run[0] < best[0]:
                best = run[0], name, run[1]
        if best[1]:
            break
    return best


def peer_row(name):
    lists, count = work.workload(name)
    one, found = ours(lists, count, n_jobs=1)
    two = ours(lists, count, n_jobs=2)[0]
    objects = best_time(lambda: fm.frequent_sequences(lists, min_count=count, n_jobs=2).to_dict())
    seconds, peer, size = fastest_peer(lists, count)
    cell = f"{peer}: {seconds:.2f} s, {size:,} patterns" if peer else f"none within {seconds} s"
    ratios = [seconds / own for own in (one, two, objects[0])]
    return [f"{name}@{count}", f"{len(found):,}", milliseconds(one), cell, *ratios]


def print_peers(rows):
    header = ["Workload", "Patterns", "fastmine, 1 thread", "Fastest peer"]
    header += ["Lead, 1 thread", "2 threads", "2 threads and `to_dict()`"]
    print_ratios("All sequential patterns, from lists", header, rows)


def own_row(name):
    lists, count = work.workload(name)
    data = fm.Sequences(lists)
    everything = ours(data, count, n_jobs=1)[0]
    kinds = [ours(data, count, kind=kind, n_jobs=1)[0] for kind in ("closed", "maximal")]
    speedup = everything / ours(data, count, n_jobs=2)[0]
    return [name, milliseconds(everything), *(seconds / everything for seconds in kinds), speedup]


def print_own():
    header = [
        "Workload",
        "All, 1 thread",
        "Closed over all",
        "Maximal over all",
        "Gain of 2 threads",
    ]
    print_ratios("Kinds and threads, from `Sequences`", header, list(map(own_row, work.names())))


def naive_row(name):
    data = fm.Sequences(work.workload(name)[0])
    count = int(fm.frequent_sequences(data, top_k=NAIVE_PATTERNS)["count"].min())
    seconds, found = ours(data, count, n_jobs=1)
    sets = naive.by_position(data)
    slow, expected = best_time(lambda: naive.all_frequent(sets, count), 1)
    assert found.to_dict() == expected
    return [f"{name}@{count}", f"{seconds * 1e3:.1f} ms", f"{slow:.1f} s", slow / seconds]


def print_naive():
    title = f"Against the naive reference, at the count of the {NAIVE_PATTERNS}th pattern"
    header = ["Workload", "fastmine, 1 thread", "Naive", "Lead"]
    print_ratios(title, header, list(map(naive_row, work.names())))


def cost(data, **options):
    """The time, and the peak of the memory that is asked for."""
    seconds = ours(data, len(data) // 500, n_jobs=1, **options)[0]
    tracemalloc.start()
    fm.frequent_sequences(data, min_count=len(data) // 500, n_jobs=1, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def print_growth():
    rows = []
    for name, event_size, options in [
        ("All", 1, {}),
        ("Closed", 1, {"kind": "closed"}),
        ("Events of 2 items, `max_gap=2`", 2, {"max_gap": 2}),
    ]:
        small, large = (
            cost(fm.random_sequences(size, event_size=event_size), **options)
            for size in (20_000, 200_000)
        )
        growth = [f"{after / before:.1f}×" for before, after in zip(small, large, strict=True)]
        rows.append([name, milliseconds(small[0]), milliseconds(large[0]), *growth])
    header = ["Generated, support 0.002", "20,000 sequences", "200,000", "Time", "Memory"]
    print_table("Ten times the sequences", header, rows)


def print_explosion():
    rows = []
    routes = [[*range(60), 100 + i % 7] for i in range(1000)]
    for kind in ("all", "closed", "maximal"):
        start = time.perf_counter()
        try:
            outcome = f"{len(fm.frequent_sequences(routes, 0.1, kind=kind)):,}"
        except fm.TooManyPatterns:
            outcome = "`TooManyPatterns`"
        rows.append([kind, outcome, milliseconds(time.perf_counter() - start)])
    print_table("1,000 sequences that share 60 events", ["Kind", "Patterns", "Time"], rows)


def main():
    print_peers(list(map(peer_row, work.names())))
    print_own()
    print_naive()
    print_growth()
    print_explosion()
