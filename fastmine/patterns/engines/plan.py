"""From what the user asked for to a search over ranked items."""

from typing import NamedTuple

import numpy as np

from fastmine._kernels.itemsets.walk import Goal, Roots
from fastmine._options import UNLIMITED
from fastmine._runtime.arrays import Array, Bools, Ints, Longs
from fastmine._runtime.pool import stop_flag
from fastmine.data.transactions import Transactions
from fastmine.patterns.thresholds import KINDS, lenient
from fastmine.results.columns import offsets_of

NO_CODES = np.empty(0, np.int64)


class Query(NamedTuple):
    """Checked options, with items as codes; -1 is an item that no basket holds."""

    min_count: int
    kind: str = "all"
    shortest: int = 1
    longest: int = UNLIMITED
    required: Longs = NO_CODES
    excluded: Longs = NO_CODES
    min_cross_support: float = 0.0
    # A hint: itemsets with none of these items are of no use, and need not be found.
    touching: Longs | None = None


class Run(NamedTuple):
    """How a search is run."""

    threads: int
    limit: int = UNLIMITED
    title: str | None = None  # of the progress bar
    stop: Longs | None = None  # lets another thread end the search

    def flag(self) -> Longs:
        return stop_flag() if self.stop is None else self.stop


class Found(NamedTuple):
    """Itemset i is `codes[offsets[i]:offsets[i + 1]]`."""

    offsets: Longs
    codes: Ints
    counts: Longs

    @staticmethod
    def empty(rows: int, items: int) -> "Found":
        if 16 * rows + 4 * items >= UNLIMITED:
            raise MemoryError(f"{rows:,} itemsets cannot be stored; count_itemsets counts them")
        offsets = np.empty(rows + 1, np.int64)
        offsets[0] = 0
        return Found(offsets, np.empty(items, np.int32), np.empty(rows, np.int64))

    def where(self, keep: Bools) -> "Found":
        if keep.all():
            return self
        lengths = np.diff(self.offsets)
        codes = self.codes[np.repeat(keep, lengths)]
        return Found(offsets_of(lengths[keep]), codes, self.counts[keep])


class Plan(NamedTuple):
    """A search among the baskets that hold the required items, for the rest of each itemset."""

    baskets: Transactions
    code_of: Ints  # by rank
    roots: Roots
    goal: Goal
    required: Ints
    required_is_result: bool  # whether the required items by themselves are one

    @property
    def counts(self) -> Longs:
        return self.baskets._item_counts[self.code_of]


def make_plan(baskets: Transactions, query: Query) -> Plan:
    return plan_among(holders(baskets, query), baskets._item_counts, query)


def holders(baskets: Transactions, query: Query) -> Transactions:
    """The baskets that hold the required items."""
    required = np.unique(query.required)
    if not required.size:
        return baskets
    impossible = required[0] < 0 or np.isin(required, query.excluded).any()
    return baskets[:0] if impossible else baskets[baskets._packed.holding(required)]


def plan_among(baskets: Transactions, overall: Longs, query: Query) -> Plan:
    """Plan from the number of `holders` and their item counts, and the counts in all baskets."""
    required = np.unique(query.required[query.required >= 0])
    counts = baskets._item_counts
    frequent = counts >= query.min_count
    frequent[query.excluded[query.excluded >= 0]] = frequent[required] = False
    codes = np.flatnonzero(frequent)
    if query.min_cross_support:
        codes = codes[np.argsort(-overall[codes], kind="stable")]
        roots = _roots_within_ratio(overall[codes], overall[required], query.min_cross_support)
    else:
        codes, roots = _roots_touching(codes, counts, query.touching, required)
    goal = Goal(
        query.min_count,
        KINDS.index(query.kind),
        query.shortest - required.size,
        query.longest - required.size,
    )
    balanced = _passes(overall[required], query.min_cross_support)
    if goal.longest < 1 or not balanced:
        roots = Roots(NO_CODES, NO_CODES)
    bar = {"all": UNLIMITED, "closed": len(baskets), "maximal": query.min_count}[query.kind]
    required_is_result = (
        goal.shortest <= 0 <= goal.longest
        and balanced
        and len(baskets) >= query.min_count
        and not (counts[codes] >= bar).any()
    )
    return Plan(
        baskets, codes.astype(np.int32), roots, goal, required.astype(np.int32), required_is_result
    )


def _roots_touching(
    codes: Longs, counts: Longs, touching: Longs | None, required: Longs
) -> tuple[Longs, Roots]:
    """Rank the items. With those of `touching` last, only they need be roots."""
    is_root = np.ones(codes.size, bool)
    if touching is not None and not np.isin(required, touching).any():
        is_root = np.isin(codes, touching)
    order = np.lexsort([-counts[codes], is_root])
    ranks = np.flatnonzero(is_root[order])[::-1].copy()
    return codes[order], Roots(ranks, np.zeros_like(ranks))


def _passes(counts: Longs, min_ratio: float) -> bool:
    return counts.size == 0 or bool(
        counts.min() >= 1 and counts.min() / counts.max() >= lenient(min_ratio)
    )


def _roots_within_ratio(counts: Longs, required: Longs, min_ratio: float) -> Roots:
    """A root is the rarest item of its itemsets, so the ratio bounds the ranks that may join it."""
    bar = lenient(min_ratio)
    rarest: Array = np.minimum(counts, required.min(initial=UNLIMITED))
    most = np.floor(np.minimum(rarest, bar * 2**32) / bar) + 1
    for _ in range(2):  # the quotient may be off by one either way
        most -= rarest / np.maximum(most, 1) < bar
    lowest = np.searchsorted(-counts, -most)
    usable = (counts <= most) & (required.max(initial=0) <= most)
    ranks = np.flatnonzero(usable)[::-1].copy()
    return Roots(ranks, lowest[ranks].astype(np.int64))
