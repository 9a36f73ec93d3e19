"""The search alone, and rules."""

from functools import partial

import fim

import fastmine as fm
from benchmarks import itemset_work as work
from benchmarks.harness import best_time, print_ratios
from benchmarks.itemset_race import milliseconds, our_time

ROUNDS = 5  # of the rule jobs, which are short and so noisy; the median ratio is shown


def pyfim_search(baskets, min_count):
    """Its fastest count, less the time of the same call at a support that nothing reaches.

    Its other algorithms are far behind these two on every workload.
    """

    def seconds(mine, count):
        return best_time(partial(mine, baskets, supp=-count, report="#"), enough=0.4)[0]

    nothing = len(baskets) + 1
    return min(
        seconds(mine, min_count) - seconds(mine, nothing) for mine in (fim.eclat, fim.fpgrowth)
    )


def rule_round(baskets, settings):
    seconds, rules = our_time(partial(work.our_rules, baskets, *settings))
    peer, theirs = best_time(partial(work.pyfim_rules, baskets, *settings), repeats=7, enough=1.0)
    return peer / seconds, seconds, peer, f"{len(rules):,} / {len(theirs):,}"


def main():
    rows = []
    for name, min_count in work.WORKLOADS:
        count = partial(fm.count_itemsets, fm.Transactions(work.lists(name)), min_count=min_count)
        ours = [our_time(partial(count, n_jobs=threads))[0] for threads in (1, 2)]
        peer = pyfim_search(work.lists(name), min_count)
        ratios = [peer / seconds for seconds in ours]
        rows.append([f"{name}@{min_count}", *map(milliseconds, [*ours, peer]), *ratios])
    header = ["Workload", "1 thread", "2 threads", "pyfim", "Speed-up, 1", "Speed-up, 2"]
    print_ratios("Search alone (ms)", header, rows)

    rows = []
    for name, *settings in work.RULE_WORKLOADS:
        rounds = [rule_round(work.lists(name), settings) for _ in range(ROUNDS)]
        _, seconds, peer, numbers = sorted(rounds)[ROUNDS // 2]
        label = "{}@{}, confidence {}".format(name, *settings)
        rows.append([label, numbers, milliseconds(seconds), milliseconds(peer), peer / seconds])
    header = ["Workload", "Rules, ours / theirs", "fastmine", "`fim.arules`", "Speed-up"]
    print_ratios("Rules with one-item consequents (ms)", header, rows)
