"""The guard against runaway output."""

import math
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from fastmine._options import UNLIMITED, check_count

Result = TypeVar("Result")

MAX_RESULTS = 50_000_000
# A search that has stored this much counts its results before it stores more.
UNCOUNTED_BYTES = 1 << 30


class TooManyPatterns(RuntimeError):
    """There are more results than `max_results` allows. Nothing is ever cut short instead."""


def result_limit(max_results: Any) -> int:
    """Check `max_results`; None lifts the limit."""
    return UNLIMITED if max_results is None else check_count("max_results", max_results, 0)


def working_limit(limit: int) -> int:
    """The limit on patterns that are only a step to the result: a low `limit` is not about them."""
    return max(limit, MAX_RESULTS)


def too_many(limit: int, noun: str, advice: str) -> TooManyPatterns:
    """The error for more than `limit` of `noun`, where `advice` lists ways to get fewer."""
    return TooManyPatterns(
        f"there are more than {limit:,} {noun}: {advice}; "
        "or raise max_results if you have the memory for them"
    )


def too_many_itemsets(limit: int) -> TooManyPatterns:
    return too_many(
        limit,
        "itemsets",
        'raise min_support, set max_length or top_k, ask for kind="closed" or "maximal", '
        "or only count them with count_itemsets",
    )


def too_many_rules(limit: int, noun: str = "rules") -> TooManyPatterns:
    advice = "raise min_support or min_confidence, or set max_length or max_consequent_length"
    return too_many(limit, noun, advice)


class Budget:
    """Counts results as threads find them, and tells them whether to store what they found."""

    def __init__(self, limit: int, error: Callable[[int], Exception], most_bytes: float) -> None:
        self._limit = limit
        self._error = error
        self._lock = threading.Lock()
        self.results = 0
        self.bytes_left = most_bytes

    def spend(self, results: int, n_bytes: int) -> bool:
        with self._lock:
            self.results += results
            self.bytes_left -= n_bytes
        if self.results > self._limit:
            raise self._error(self._limit)
        return self.bytes_left >= 0


def within_budget(
    search: Callable[[Budget], Result], limit: int, error: Callable[[int], Exception]
) -> Result:
    """Run a search. If it outgrows `UNCOUNTED_BYTES` it only counts on, and then runs again."""
    budget = Budget(limit, error, UNCOUNTED_BYTES)
    result = search(budget)
    if budget.bytes_left >= 0:
        return result
    del result
    return search(Budget(limit, error, math.inf))
