"""Python lists in, closed or maximal itemsets in hand."""

from benchmarks import itemset_work as work
from benchmarks.harness import print_ratios
from benchmarks.itemset_race import RACE_HEADER, race


def main():
    for kind in ("closed", "maximal"):
        rows = [race(name, min_count, kind) for name, min_count in work.WORKLOADS]
        print_ratios(f"{kind.capitalize()} itemsets (ms)", RACE_HEADER, rows)
