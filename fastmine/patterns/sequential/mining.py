"""Frequent, closed and maximal sequential patterns."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from fastmine._options import check_choice
from fastmine._runtime.arrays import Longs
from fastmine._runtime.pool import thread_count
from fastmine.data.labels import named_codes
from fastmine.data.sequences import Sequences
from fastmine.data.time_limits import TimeLimits, time_limits
from fastmine.patterns.counted import CountedPatterns
from fastmine.patterns.limits import MAX_RESULTS, result_limit, working_limit
from fastmine.patterns.remote import Remote, locate
from fastmine.patterns.sequential.search import Query, mine
from fastmine.patterns.sequential.tree import PatternColumn
from fastmine.patterns.thresholds import KINDS, frequency, length_limits
from fastmine.patterns.top_k import highest, most_frequent
from fastmine.results.table import Table

Result = TypeVar("Result", bound=Table)

TRIAL_ROOM = 10


class SequencePatterns(CountedPatterns):
    """Sequential patterns: each is a tuple of events, and each event a frozenset of items."""

    _noun = "sequential pattern"
    _pattern_column = "pattern"

    def __init__(self, patterns: PatternColumn, source: Sequences, query: Query) -> None:
        super().__init__(patterns, patterns.counts(), source)
        self._query = query

    @property
    def sequences(self) -> Sequences:
        """The sequences that were counted."""
        return self._source


def frequent_sequences(
    sequences: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    top_k: int | None = None,
    kind: str = "all",
    min_length: int = 1,
    max_length: int | None = None,
    require: Any = None,
    exclude: Any = None,
    max_gap: Any = None,
    min_gap: Any = None,
    max_span: Any = None,
    max_results: int | None = MAX_RESULTS,
    n_jobs: int | None = None,
    progress: bool = True,
    client: Any = None,
) -> SequencePatterns:
    """Find the patterns of events that enough sequences hold, in order.

    sequences: `Sequences`, or the nested lists that it takes.
    min_support, min_count: the least share, or number, of sequences that must hold a pattern.
    top_k: keep only the most frequent patterns, and those that tie with the last of them.
    kind: "all"; "closed" (no longer pattern has the same count); or "maximal" (none is frequent).
    min_length, max_length, require: select among those by number of items, and by items held.
    exclude: items to remove before mining.
    max_gap, min_gap, max_span: inclusive limits on the time from one event of a match to the next,
        and from its first to its last. For dates they are timedeltas, or text such as "30min".
    max_results: more patterns than this raise `TooManyPatterns`; None allows any number.
    client: a Dask client to search on; `sequences` may then be a bag, or `from_long` of a frame.
    """
    sequences, searched = locate(sequences, client, Sequences)
    query = checked_query(
        searched,
        min_support,
        top_k,
        max_results,
        min_count=min_count,
        kind=kind,
        min_length=min_length,
        max_length=max_length,
        require=require,
        exclude=exclude,
        max_gap=max_gap,
        min_gap=min_gap,
        max_span=max_span,
        n_jobs=n_jobs,
        progress=progress,
    )

    def find(query: Query) -> SequencePatterns:
        return SequencePatterns(mine(searched, query), sequences, query)

    return most_frequent_of(find, sequences, query)


def checked_query(
    sequences: Sequences,
    min_support: Any,
    top_k: Any,
    max_results: Any,
    *,
    min_count: Any = None,
    kind: Any = "all",
    min_length: Any = 1,
    max_length: Any = None,
    require: Any = None,
    exclude: Any = None,
    max_gap: Any = None,
    min_gap: Any = None,
    max_span: Any = None,
    n_jobs: Any = None,
    progress: Any = True,
) -> Query:
    if kind == "maximal" and min_support is None and min_count is None:
        raise ValueError("maximal patterns depend on a threshold: give min_support or min_count")
    return Query(
        *frequency(len(sequences), min_support, min_count, top_k),
        check_choice("kind", kind, KINDS),
        *length_limits(min_length, max_length),
        required=item_codes(sequences, require, "require"),
        excluded=item_codes(sequences, exclude, "exclude"),
        limits=_limits_for(sequences, min_gap, max_gap, max_span),
        max_results=result_limit(max_results),
        max_candidates=working_limit(result_limit(max_results)),
        threads=thread_count(n_jobs),
        progress=bool(progress),
    )


def _limits_for(sequences: Sequences, *given: Any) -> TimeLimits:
    if isinstance(sequences, Remote):
        return sequences._on_cluster().time_limits(*given)
    return time_limits(sequences._events, *given)


def most_frequent_of(
    find: Callable[[Query], Result], sequences: Sequences, query: Query, is_fixed: bool = False
) -> Result:
    """What `find` gives, or its `top_k`. `is_fixed` says that it ignores the threshold."""
    if query.top_k is None:
        return find(query)
    if is_fixed or query.kind == "maximal":  # those change with the threshold
        found = find(query._replace(max_results=query.max_candidates))
        return highest(found, query.top_k, "count", query.max_results)

    def attempt(min_count: int, limit: int) -> Result:
        trial = query._replace(min_count=min_count, max_results=limit)
        if limit < query.max_results:  # a trial that gives up early costs only another trial
            trial = trial._replace(max_candidates=min(query.max_candidates, TRIAL_ROOM * limit))
        return find(trial)

    counts = query.min_count, int(sequences._item_counts.max(initial=0))
    return most_frequent(attempt, query.top_k, counts, query.max_results)


def item_codes(sequences: Sequences, items: Any, option_name: str) -> Longs:
    if items is None:
        return np.empty(0, np.int64)
    return np.unique(named_codes(sequences._events.labels, items, option_name))
