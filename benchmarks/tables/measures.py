"""Measures and pruning against the time to mine, mlxtend, and what cross-support saves."""

import tracemalloc
from functools import partial

import numpy as np

import fastmine as fm
from benchmarks import measure_workloads as work
from benchmarks.harness import best_time, in_capped_process, print_ratios, print_table

PEER_SECONDS = 60


def warm_time(call):
    call()
    return best_time(call, repeats=3, enough=0.5)


def peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def against_mining():
    rows = []
    for workload in work.WORKLOADS:
        mining, rules = warm_time(partial(work.mine, *workload))
        steps = [
            partial(rules.with_measures, work.OF_THE_TABLE),
            partial(work.one_at_a_time, rules),
            rules.non_redundant,
            partial(rules.with_measures, "improvement"),
            partial(rules.with_measures, "fisher_p"),
        ]
        ratios = [warm_time(step)[0] / mining for step in steps]
        memory = f"{peak_bytes(rules.non_redundant) / len(rules):.0f}"
        label = "{}@{}, {}".format(*workload)
        rows.append([label, f"{len(rules):,}", f"{1000 * mining:.0f}", *ratios, memory])
    header = ["Workload, confidence", "Rules", "Mining (ms)", "15 measures", "one at a time"]
    header += ["`non_redundant`", "improvement", "Fisher's p", "Pruning, bytes a rule"]
    print_ratios("Time as a multiple of mining the rules (lower is better)", header, rows)


def against_mlxtend():
    rows = []
    for workload in work.WORKLOADS:
        ours, mlxtend = work.from_itemsets(*workload)
        seconds, size = warm_time(ours)
        lap = in_capped_process(partial(best_time, mlxtend, repeats=1), PEER_SECONDS)
        peer, theirs = (lap[0], f"{lap[1]:,}") if lap else (PEER_SECONDS, "stopped")
        times = [f"{1000 * each:,.0f}" for each in (seconds, peer)]
        rows.append(["{}@{}, {}".format(*workload), f"{size:,} / {theirs}", *times, peer / seconds])
    header = ["Workload, confidence", "Rules, ours / theirs", "fastmine", "mlxtend", "Speed-up"]
    print_ratios("From itemsets to rules with ten measures (ms)", header, rows)


def cross_support():
    def cell(min_count, ratio):
        options = {"min_count": min_count, "min_cross_support": ratio}
        try:
            seconds, sets = warm_time(partial(fm.frequent_itemsets, baskets, **options))
        except fm.TooManyPatterns:
            return "over 50,000,000"
        return f"{len(sets):,} in {1000 * seconds:,.0f} ms"

    baskets, ratios = work.baskets(work.SKEWED), (0, 0.05, 0.2, 0.5)
    rows = [[count, *(cell(count, ratio) for ratio in ratios)] for count in (9, 5, 3, 2)]
    header = ["Least count", *(f"`min_cross_support={ratio}`" for ratio in ratios)]
    print_table(f"Itemsets of {work.SKEWED}", header, rows)


def other_steps():
    rows = []
    for workload in work.WORKLOADS:
        rules = work.mine(*workload)
        baskets, some = rules.baskets, rules.baskets[:1000]
        steps = [
            rules.significant,
            partial(rules.rescore, baskets),
            partial(fm.simpson_scan, rules, np.arange(len(baskets)) % 10),
            lambda rules=rules, some=some: rules[:].recommend(some),  # a copy is filed anew
            partial(rules.recommend, some),
        ]
        times = [f"{1000 * warm_time(step)[0]:,.0f}" for step in steps]
        rows.append(["{}@{}, {}".format(*workload), *times])
    header = ["Workload, confidence", "`significant`", "`rescore`", "`simpson_scan`, 10 groups"]
    print_table("Other steps (ms)", [*header, "`recommend`, 1,000 baskets", "again"], rows)


def main():
    against_mining()
    against_mlxtend()
    cross_support()
    other_steps()
