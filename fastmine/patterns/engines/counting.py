"""Counting given itemsets in baskets."""

import numpy as np

from fastmine._kernels.itemsets import counting
from fastmine._kernels.itemsets.rows import Rows
from fastmine._runtime.arrays import Ints, Longs, aligned_empty
from fastmine._runtime.pool import even_ranges, run_tasks, stop_flag
from fastmine._runtime.vectors import WORD_BLOCK
from fastmine.data.transactions import Transactions
from fastmine.patterns.engines.rows import sorted_rows
from fastmine.patterns.remote import Remote
from fastmine.results.columns import LabelSets

BITSET_WORDS = 1 << 18
SETS_PER_TASK = 50_000
COMMON_SHARE = 1 / 8


def count_ranked(rows: Rows, offsets: Longs, ranks: Ints, stop: Longs) -> Longs:
    """Count non-empty itemsets that are in order of root, each with its highest rank first."""
    holders = np.diff(rows.first)
    common = int(np.argmax(np.append(holders[:-1] < COMMON_SHARE * holders[-1], True)))
    columns = min(holders.size, offsets[-1] - offsets[0] + 1)
    bits = aligned_empty(max(BITSET_WORDS, 2 * columns * WORD_BLOCK), np.uint64)
    sets = counting.Sets(offsets, ranks, np.zeros(offsets.size - 1, np.int64))
    counting.count_sets(rows, common, sets, counting.Space(np.zeros_like(holders), bits), stop)
    return sets.counts


def recount(baskets: Transactions, offsets: Longs, codes: Ints, threads: int) -> Longs:
    """How many baskets hold each of these non-empty sets of distinct item codes."""
    if isinstance(baskets, Remote):
        return baskets._on_cluster().recount(offsets, codes)
    is_used = np.zeros(baskets._item_counts.size, bool)
    is_used[codes] = True
    used = np.flatnonzero(is_used)
    rarest_first = used[np.argsort(baskets._item_counts[used], kind="stable")].astype(np.int32)
    place = np.empty(baskets._item_counts.size, np.int32)
    place[rarest_first] = np.arange(used.size)
    sets = LabelSets(offsets, place[codes], rarest_first)
    order = np.argsort(-np.minimum.reduceat(sets.codes, offsets[:-1]), kind="stable")
    rows = sorted_rows(baskets, rarest_first[::-1], threads)
    counts, stop = np.empty(len(sets), np.int64), stop_flag()

    def count(span: tuple[int, int]) -> None:
        chosen = order[slice(*span)]
        part = sets[chosen]
        ranks = np.int32(used.size - 1) - part.sorted_codes()
        counts[chosen] = count_ranked(rows, part.offsets, ranks, stop)

    tasks = even_ranges(len(sets), max(threads, len(sets) // SETS_PER_TASK))
    run_tasks(count, tasks, threads, stop=stop)
    return counts
