"""Python lists in, all itemsets and their counts in hand."""

from functools import partial

import fastmine as fm
from benchmarks import itemset_work as work
from benchmarks.harness import best_time, print_ratios
from benchmarks.itemset_race import NAMED, fastest, milliseconds, our_time, peer_laps


def main():
    overall, named = [], []
    for name, min_count in work.WORKLOADS:
        mine = partial(fm.frequent_itemsets, work.lists(name), min_count=min_count)
        seconds, sets = our_time(mine)
        ours = {each: our_time(partial(mine, algorithm=each))[0] for each in NAMED}
        with_dict = seconds + best_time(sets.to_dict, repeats=3, enough=0.5)[0]
        laps = peer_laps(name, min_count, "all", named=True)
        best = fastest(laps)[1].seconds
        libraries = [fastest(laps, library)[1] for library in ("pyfim", "rusket", "mlxtend")]
        label = f"{name}@{min_count}"
        row = [label, f"{len(sets):,}", milliseconds(seconds), milliseconds(with_dict), *libraries]
        overall.append([*row, best / seconds, best / with_dict])
        pairs = [f"{milliseconds(ours[each])} / {laps['pyfim', each]}" for each in NAMED]
        ratios = [laps["pyfim", each].seconds / ours[each] for each in NAMED]
        named.append([label, *pairs, *ratios, seconds / min(ours.values())])
    header = ["Workload", "Itemsets", "fastmine", "with `to_dict()`", "pyfim", "rusket", "mlxtend"]
    print_ratios("All itemsets (ms)", [*header, "Speed-up", "with `to_dict()`"], overall)
    header = ["Workload", *NAMED, *(f"Speed-up, {each}" for each in NAMED), "`auto` over our best"]
    print_ratios("Each algorithm / pyfim's of that name (ms)", header, named)
