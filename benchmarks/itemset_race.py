"""Timing fastmine and every peer on one workload."""

import importlib
from typing import NamedTuple

import fastmine as fm
from benchmarks import itemset_work as work
from benchmarks.harness import best_time, in_capped_process

NAMED = ("apriori", "eclat", "fpgrowth")
FIRST_SECONDS = 60
NAMED_SECONDS = 10


class Lap(NamedTuple):
    """A peer's time: a lower bound where `note` says that it was stopped."""

    seconds: float
    note: str = ""

    def __str__(self):
        shown = milliseconds(self.seconds)
        return {"": shown, "stopped": f"> {shown}", "wrong": f"{shown} (wrong)"}[self.note]


def milliseconds(seconds):
    return f"{1000 * seconds:,.0f}" if seconds >= 0.01 else f"{1000 * seconds:.1f}"


def our_time(call):
    call()  # compiles
    return best_time(call, repeats=7, enough=0.4)


def peer_laps(name, min_count, kind, named=False):
    """Each peer in a process of its own, stopped once it is well behind the fastest so far.

    With `named`, pyfim's counterparts of our algorithms get longer.
    """
    for module in ("fim", "rusket", "mlxtend.frequent_patterns", "mlxtend.preprocessing"):
        importlib.import_module(module)
    baskets, laps = work.lists(name), {}
    right = work.totals(fm.frequent_itemsets(baskets, min_count=min_count, kind=kind), len(baskets))
    for peer, mine in work.peers(kind).items():

        def lap(mine=mine):
            seconds, result = best_time(lambda: mine(baskets, min_count), repeats=3, enough=0.15)
            return Lap(seconds, "" if work.totals(result, len(baskets)) == right else "wrong")

        best = min((lap.seconds for lap in laps.values() if not lap.note), default=FIRST_SECONDS)
        limit = 1.2 * best + 0.3
        if named and peer[0] == "pyfim" and peer[1] in NAMED:
            limit = max(limit, NAMED_SECONDS)
        laps[peer] = in_capped_process(lap, limit) or Lap(limit, "stopped")
    return laps


def fastest(laps, library=None):
    """The (peer, lap) that sets the target; of one library, its best even if that is wrong."""
    chosen = {peer: lap for peer, lap in laps.items() if library in (None, peer[0])}
    return min(
        chosen.items(), key=lambda pair: (("", "wrong", "stopped").index(pair[1].note), pair[1])
    )
