"""Against the naive reference, at the lowest support that it should finish in 30 seconds."""

import time
from functools import partial

import numpy as np

import fastmine as fm
from benchmarks import itemset_work as work
from benchmarks.harness import best_time, print_ratios
from benchmarks.itemset_race import milliseconds, our_time
from tests.naive import itemsets as naive

SECONDS = 30


def scans(baskets, min_count):
    """The reference scans the baskets once for each itemset and each later frequent item."""
    sets = fm.frequent_itemsets(baskets, min_count=min_count, max_results=200_000)
    singles = np.sort([min(row.itemset) for row in sets[sets["length"] == 1]])
    lasts = [max(itemset) for itemset in sets["itemset"]]
    return singles.size + int((singles.size - np.searchsorted(singles, lasts, "right")).sum())


def lowest_count(lists):
    baskets, sets = fm.Transactions(lists), [frozenset(basket) for basket in lists]
    scan = best_time(partial(naive.count, sets, frozenset(lists[0][:2])))[0]
    count = int(baskets.item_counts.max())
    while count > 1 and scans(baskets, lower := int(0.97 * count)) * scan < SECONDS:
        count = lower
    return count


def main():
    rows = []
    for name in dict(work.WORKLOADS):
        lists = work.lists(name)
        count = lowest_count(lists)
        seconds, sets = our_time(partial(fm.frequent_itemsets, lists, min_count=count))
        # The reference is timed by its processor time, which can only flatter it.
        start = time.process_time()
        expected = naive.frequent(lists, count)
        reference = time.process_time() - start
        assert sets.to_dict() == expected
        rows.append(
            [f"{name}@{count}", milliseconds(seconds), milliseconds(reference), reference / seconds]
        )
    print_ratios(
        "Against the naive reference (ms)", ["Workload", "fastmine", "Naive", "Speed-up"], rows
    )
