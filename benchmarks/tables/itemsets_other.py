"""Python lists in, itemsets in hand, on other shapes of data."""

from benchmarks import itemset_work as work
from benchmarks.harness import print_ratios
from benchmarks.itemset_race import RACE_HEADER, race


def main():
    rows = []
    for name, min_count, kinds in work.OTHER_WORKLOADS:
        for kind in kinds:
            label, *figures = race(name, min_count, kind)
            rows.append([f"{label}, {kind}", *figures])
    print_ratios("Other shapes (ms)", RACE_HEADER, rows)
