"""The guard against runaway output."""

from typing import Any

from fastmine.patterns.thresholds import UNLIMITED, whole_number

MAX_RESULTS = 50_000_000
# A search that has stored this much counts its results before it stores more.
UNCOUNTED_BYTES = 1 << 30


class TooManyPatterns(RuntimeError):
    """There are more results than `max_results` allows. Nothing is ever cut short instead."""


def result_limit(max_results: Any) -> int:
    """Check `max_results`; None lifts the limit."""
    return UNLIMITED if max_results is None else whole_number("max_results", max_results, 0)


def too_many(limit: int, noun: str, advice: str) -> TooManyPatterns:
    """The error for more than `limit` of `noun`, where `advice` lists ways to get fewer."""
    return TooManyPatterns(
        f"there are more than {limit:,} {noun}: {advice}; "
        "or raise max_results if you have the memory for them"
    )
