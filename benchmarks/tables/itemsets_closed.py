"""Python lists in, closed or maximal itemsets in hand."""

from functools import partial

import fastmine as fm
from benchmarks import itemset_work as work
from benchmarks.harness import best_time, print_ratios
from benchmarks.itemset_race import fastest, milliseconds, our_time, peer_laps

HEADER = ["Workload", "Itemsets", "fastmine", "Fastest peer", "Speed-up", "with `to_dict()`"]


def race(name, min_count, kind):
    mine = partial(fm.frequent_itemsets, work.lists(name), min_count=min_count, kind=kind)
    seconds, sets = our_time(mine)
    with_dict = seconds + best_time(sets.to_dict, repeats=3, enough=0.3)[0]
    peer, lap = fastest(peer_laps(name, min_count, kind))
    row = [f"{name}@{min_count}", f"{len(sets):,}", milliseconds(seconds)]
    return [*row, f"{lap} ({' '.join(peer)})", lap.seconds / seconds, lap.seconds / with_dict]


def main():
    for kind in ("closed", "maximal"):
        rows = [race(name, min_count, kind) for name, min_count in work.WORKLOADS]
        print_ratios(f"{kind.capitalize()} itemsets (ms)", HEADER, rows)
