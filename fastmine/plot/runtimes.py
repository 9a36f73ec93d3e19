"""Runtime against support."""

import itertools

from fastmine.plot._canvas import Axes, axes, plain
from fastmine.results.table import Table


def runtimes(comparison: Table, ax: Axes | None = None) -> Axes:
    """A line for each algorithm of `compare_algorithms`; the work grows to the right."""
    ax = axes(ax)
    names = dict.fromkeys(comparison["algorithm"])
    for name, marker in zip(names, itertools.cycle("osD^v")):
        runs = comparison[comparison["algorithm"] == name].sort("min_support")
        unfinished = runs[runs["status"] != "ok"]
        note = (
            f" ({unfinished[0].status} from {unfinished[0].min_support:.3g})" if unfinished else ""
        )
        ax.plot(runs["min_support"], runs["seconds"], marker=marker, label=plain(name) + note)
    ax.set(xscale="log", xlabel="minimum support", ylabel="seconds")
    if (comparison["seconds"] > 0).any():
        ax.set_yscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    supports = comparison["min_support"]
    if supports.size and supports.max() < 10 * supports.min():
        ax.xaxis.set_minor_formatter("{x:g}")
    ax.xaxis.set_inverted(True)
    ax.grid(alpha=0.3)
    ax.legend()
    return ax
