"""Counting the patterns of one set of baskets in another."""

from typing import Any

import numpy as np

from fastmine.data.labels import codes_of, sort_labels
from fastmine.data.packed import Packed
from fastmine.data.transactions import Transactions
from fastmine.patterns.engines.counting import recount
from fastmine.patterns.engines.plan import Found
from fastmine.results.columns import LabelSets


def counted_in(
    sets: LabelSets, source: Transactions, baskets: Any, threads: int
) -> tuple[Found, Transactions]:
    """The sets with the codes and counts of `baskets`; and those, with any labels they lacked."""
    baskets = Transactions(baskets)
    used = np.flatnonzero(np.bincount(sets.codes, minlength=1))
    labels = sets.labels[used].tolist()
    codes = codes_of(baskets._labels, labels, "a pattern")
    if (codes < 0).any():
        check_same_bins(source, baskets, sets.labels[used[codes < 0]].tolist())
        baskets = _with_labels(baskets, labels)
        codes = codes_of(baskets._labels, labels, "a pattern")
    recode = np.empty(sets.labels.size, np.int32)
    recode[used] = codes
    found = Found(sets.offsets, recode[sets.codes], np.zeros(len(sets), np.int64))
    if len(sets):
        found.counts[:] = recount(baskets, found.offsets, found.codes, threads)
    return found, baskets


def check_same_bins(source: Transactions, other: Transactions, lacking: list[Any]) -> None:
    """Raise if items are lacking in one of the two because a column was cut elsewhere."""
    ours, theirs = source._bin_edges, other._bin_edges
    for name in source.attribute_names:
        if name in other._attributes and ours.get(name) != theirs.get(name):
            starts = tuple(f"{name}{sign}" for sign in "=<>")
            if any(str(label).startswith(starts) for label in lacking):
                remedy = "the first baskets' bin_edges" if name in ours else f"{{{name!r}: None}}"
                raise ValueError(
                    f"column {name!r} is cut into other bins than the patterns were found with: "
                    f"make these baskets with from_table, giving {remedy} as bins="
                )


def _with_labels(baskets: Transactions, labels: list[Any]) -> Transactions:
    codes, merged = sort_labels(baskets._labels.tolist() + labels)
    items = codes[baskets._items]
    packed = Packed(baskets._offsets, items, merged, np.bincount(items, minlength=merged.size))
    return Transactions._from_packed(packed, baskets._ids, baskets._attributes, baskets._bin_edges)
