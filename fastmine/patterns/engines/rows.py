"""Recoding baskets as sorted rows of ranks, on threads."""

import numpy as np

from fastmine._kernels.itemsets.rows import Rows, SortSpace, list_starts, write_rows
from fastmine._runtime.arrays import Ints
from fastmine._runtime.pool import even_ranges, run_tasks
from fastmine._runtime.vectors import BLOCK
from fastmine.data.limits import check_limit
from fastmine.data.transactions import Transactions
from fastmine.results.columns import offsets_of

MAX_CELLS = 2**32 - 1 - BLOCK  # rows are found by 32-bit positions
ITEMS_PER_THREAD = 50_000


def threads_for(baskets: Transactions, threads: int) -> int:
    """How many threads one pass over the baskets is worth."""
    return max(1, min(threads, baskets._items.size // ITEMS_PER_THREAD))


def sorted_rows(baskets: Transactions, code_of: Ints, threads: int) -> Rows:
    """The baskets with only the items in `code_of`, each renamed to its position there."""
    offsets, end = baskets._offsets, code_of.size
    check_limit(baskets._items.size + len(baskets), MAX_CELLS, "items and baskets in one search")
    rank_of = np.full(baskets._item_counts.size, end, np.uint32)
    rank_of[code_of] = np.arange(end)
    cells = np.empty(baskets._items.size + len(baskets) + BLOCK, np.uint32)
    parts = even_ranges(len(baskets), threads_for(baskets, threads))
    begins = [int(offsets[first]) + first for first, _ in parts]
    counts = np.zeros((len(parts), end + 1), np.int64)
    longest = baskets._longest

    def write(part: int) -> int:
        first, last = parts[part]
        space = SortSpace(np.empty(longest + BLOCK, np.uint32), np.zeros(end // 64 + 1, np.uint64))
        out = cells[begins[part] :]
        return write_rows(
            offsets[first : last + 1], baskets._items, rank_of, out, counts[part], space
        )

    sizes = run_tasks(write, range(len(parts)), threads)
    first = offsets_of(counts.sum(axis=0))
    cursors = first[:-1] + np.cumsum(counts, axis=0) - counts
    starts = np.empty(first[-1], np.uint32)

    def index(part: int) -> None:
        list_starts(cells, begins[part], begins[part] + sizes[part], cursors[part], starts)

    run_tasks(index, range(len(parts)), threads)
    return Rows(cells, starts, first)
