"""The k most frequent patterns, found by searching for the threshold that gives them."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from fastmine.patterns.limits import TooManyPatterns, too_many
from fastmine.results.table import Table

Patterns = TypeVar("Patterns", bound=Table)

SPARE_RESULTS = 20_000
FIRST_STEPS = 32  # of the first length would span all counts


def most_frequent(
    mine: Callable[[int, int], Patterns], k: int, counts: tuple[int, int], limit: int
) -> Patterns:
    """The patterns whose count reaches the k-th highest: ties at the cut are kept.

    `mine(min_count, limit)` raises `TooManyPatterns` soon after it passes the limit, which keeps
    trials at too low a threshold cheap. A lower threshold must only add patterns. `counts` gives
    the least count that is wanted and the greatest that is possible.
    """
    floor, ceiling = counts
    too_low, too_high = floor - 1, max(floor, ceiling) + 1
    # A trial far too low can cost much before it fails, as when many itemsets stand behind few
    # rules. So the first steps down are short.
    step = 1 + ceiling // FIRST_STEPS
    while too_low + 1 < too_high:
        count = max((too_low + too_high) // 2, too_high - step)
        step += (step + 1) // 2
        try:
            found = mine(count, min(limit, 2 * k + SPARE_RESULTS))
        except TooManyPatterns:
            too_low = count
            continue
        if len(found) >= k or count == floor:
            return highest(found, k, "count", limit)
        too_high = count
    return highest(mine(too_low, limit), k, "count", limit)


def highest(table: Patterns, k: int, by: str, limit: int) -> Patterns:
    """The rows that reach the k-th highest value of a column, highest first."""
    values = table[by]
    if values.size > k:
        table = table[values >= np.partition(values, -k)[-k]]
    if len(table) > limit:
        raise too_many(limit, f"{table._noun}s in the top {k:,} with their ties", "lower top_k")
    return table.sort(by)
