"""Counting the patterns of one set of baskets in another."""

from typing import Any

import numpy as np

from fastmine._runtime.pool import thread_count
from fastmine.data.labels import codes_of, sort_labels
from fastmine.data.packed import Packed
from fastmine.data.transactions import Transactions
from fastmine.patterns.engines.counting import recount
from fastmine.patterns.engines.plan import Found
from fastmine.results.columns import LabelSets


def counted_in(sets: LabelSets, baskets: Any) -> tuple[Found, Transactions]:
    """The sets with the codes and counts of `baskets`; and those, with any labels they lacked."""
    baskets = Transactions(baskets)
    used = np.flatnonzero(np.bincount(sets.codes, minlength=1))
    labels = sets.labels[used].tolist()
    codes = codes_of(baskets._labels, labels, "a pattern")
    if (codes < 0).any():
        baskets = _with_labels(baskets, labels)
        codes = codes_of(baskets._labels, labels, "a pattern")
    recode = np.empty(sets.labels.size, np.int32)
    recode[used] = codes
    found = Found(sets.offsets, recode[sets.codes], np.zeros(len(sets), np.int64))
    if len(sets):
        found.counts[:] = recount(baskets, found.offsets, found.codes, thread_count(None))
    return found, baskets


def _with_labels(baskets: Transactions, labels: list[Any]) -> Transactions:
    codes, merged = sort_labels(baskets._labels.tolist() + labels)
    items = codes[baskets._items]
    packed = Packed(baskets._offsets, items, merged, np.bincount(items, minlength=merged.size))
    return Transactions._from_packed(packed, baskets._ids, baskets._attributes, baskets._bin_edges)
