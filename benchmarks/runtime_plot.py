"""Draw docs/images/runtimes.png: `python -m benchmarks.runtime_plot`, with FASTMINE_DATA set."""

from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import fastmine as fm
from benchmarks import itemset_work as work
from benchmarks.harness import best_time
from benchmarks.itemset_race import NAMED, our_time
from fastmine.plot.runtimes import runtimes

FILES = [("chess", "dense", 2800, 1600), ("retail", "sparse", 880, 9)]


def runs(name, highest, lowest):
    """Lists in, itemsets in hand; pyfim's time is that of the faster of its Eclat and FP-Growth."""
    baskets = work.lists(name)
    for count in np.geomspace(highest, lowest, 8).round().astype(int).tolist():
        mine = partial(fm.frequent_itemsets, baskets, min_count=count)
        seconds = {each: our_time(partial(mine, algorithm=each))[0] for each in NAMED}
        peers = [partial(work.with_pyfim, each, "all", baskets, count) for each in NAMED[1:]]
        seconds["pyfim"] = min(best_time(peer, enough=0.1)[0] for peer in peers)
        yield from ((count / len(baskets), each, seconds[each], "ok") for each in seconds)


def main():
    figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    for ax, (name, shape, *counts) in zip(axes, FILES, strict=True):
        header = ("min_support", "algorithm", "seconds", "status")
        table = fm.Table(dict(zip(header, zip(*runs(name, *counts), strict=True), strict=True)))
        runtimes(table, ax).set_title(f"{name} ({shape})")
    figure.savefig(Path(__file__).parent.parent / "docs" / "images" / "runtimes.png", dpi=90)


if __name__ == "__main__":
    main()
