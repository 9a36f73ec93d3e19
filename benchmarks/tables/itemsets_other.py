"""Shapes of data unlike the usual benchmark files."""

from benchmarks import itemset_work as work
from benchmarks.harness import print_ratios
from benchmarks.tables.itemsets_closed import HEADER, race


def main():
    rows = []
    for name, min_count in work.OTHER_WORKLOADS:
        for kind in work.TARGET:
            label, *rest = race(name, min_count, kind)
            rows.append([f"{label}, {kind}", *rest])
    print_ratios("Other shapes (ms)", HEADER, rows)
