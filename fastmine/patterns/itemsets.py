"""Frequent itemsets."""

from typing import Any, Self

import numpy as np

from fastmine._options import check_choice, check_number
from fastmine._runtime.arrays import kernel_array
from fastmine._runtime.pool import thread_count
from fastmine.data.labels import named_codes
from fastmine.data.transactions import Transactions
from fastmine.patterns import thresholds
from fastmine.patterns.counted import CountedPatterns
from fastmine.patterns.engines.mining import (
    ALGORITHMS,
    count_by_length,
    cross_support_ratios,
    find_itemsets,
)
from fastmine.patterns.engines.plan import NO_CODES, Found, Query, Run
from fastmine.patterns.limits import MAX_RESULTS, result_limit, working_limit
from fastmine.patterns.remote import locate
from fastmine.patterns.rescoring import counted_in
from fastmine.patterns.selection import matching
from fastmine.patterns.top_k import highest, most_frequent
from fastmine.results.columns import Column, LabelSets


class Itemsets(CountedPatterns):
    """Itemsets with their counts. Columns: itemset, length, count, support.

    `all_confidence` and `cross_support_ratio` are there on demand.
    """

    _noun = "itemset"
    _pattern_column = "itemset"
    _n_jobs: int | None = None

    @classmethod
    def _wrap(cls, found: Found, baskets: Transactions, n_jobs: int | None = None) -> "Itemsets":
        sets = cls(LabelSets(found.offsets, found.codes, baskets._labels), found.counts, baskets)
        sets._n_jobs = n_jobs
        return sets

    @property
    def _found(self) -> Found:
        arrays: Any = self._patterns.offsets, self._patterns.codes, self._stored["count"]
        return Found(*map(kernel_array, arrays, (np.int64, np.int32, np.int64)))

    @property
    def baskets(self) -> Transactions:
        """The baskets that were counted."""
        return self._source

    def _derive(self, name: str) -> Column:
        item_counts = self._source._item_counts
        with np.errstate(invalid="ignore"):  # rescored itemsets may not occur at all
            if name == "cross_support_ratio":
                return cross_support_ratios(item_counts, *self._found[:2])
            if name == "all_confidence":
                offsets, codes, counts = self._found
                return counts / np.maximum.reduceat(item_counts[codes], offsets[:-1])
            return super()._derive(name)

    def select(self, items: Any, match: str = "all") -> Self:
        """The itemsets with "all", "any" or "none" of these items, "only" or "exactly" those."""
        return self[matching(self._patterns, items, match, "items")]

    def rescore(self, baskets: Any) -> "Itemsets":
        """The same itemsets in the same order, counted in other baskets."""
        counted = counted_in(self._patterns, self._source, baskets, thread_count(self._n_jobs))
        rescored = self._wrap(*counted, self._n_jobs)
        rescored._ranked_by = self._ranked_by
        return rescored

    def plot(self, ax: Any = None, top: int = 20) -> Any:
        """Draw the support of the most frequent itemsets as bars; return the axes."""
        from fastmine.plot.frequencies import itemset_frequencies

        return itemset_frequencies(self, top, ax)


def frequent_itemsets(
    baskets: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    top_k: int | None = None,
    kind: str = "all",
    algorithm: str = "auto",
    min_length: int = 1,
    max_length: int | None = None,
    require: Any = None,
    exclude: Any = None,
    min_cross_support: float = 0.0,
    max_results: int | None = MAX_RESULTS,
    n_jobs: int | None = None,
    progress: bool = True,
    client: Any = None,
) -> Itemsets:
    """Find the itemsets that at least a share `min_support`, or `min_count`, of baskets hold.

    baskets: `Transactions`, or lists of labels.
    top_k: only the k most frequent, and their ties; it needs no other threshold.
    kind: "all", "closed" (no superset has the same count) or "maximal" (none is frequent).
    algorithm: "auto", "apriori", "eclat" or "fpgrowth". All give the same itemsets.
    require: items that every itemset must have. Like the lengths, it selects among those of `kind`.
    exclude: items to remove before mining.
    min_cross_support: the least ratio of an itemset's rarest item count to its commonest.
    max_results: past this many, raise `TooManyPatterns`; None for no limit.
    n_jobs: threads; None for as many as the process may use.
    progress: show a bar on long work, in terminals and notebooks.
    client: a Dask client to search on; `baskets` may then be a Dask bag, or `from_long` of a frame.
    """
    baskets, searched = locate(baskets, client, Transactions)
    frequency = checked_frequency(baskets, min_support, min_count, top_k, kind)
    query = checked_query(
        baskets, frequency, kind, (min_length, max_length), require, exclude, min_cross_support
    )
    run = checked_run("itemsets", n_jobs, max_results, progress)
    algorithm = checked_algorithm(algorithm)

    def mine(min_count: int, limit: int) -> Itemsets:
        at_count = query._replace(min_count=min_count)
        found = find_itemsets(searched, at_count, algorithm, run._replace(limit=limit))
        return Itemsets._wrap(found, baskets, n_jobs)

    if frequency.top_k is None:
        return mine(query.min_count, run.limit)
    if kind == "maximal":  # they change with the threshold
        maximal = mine(query.min_count, working_limit(run.limit))
        return highest(maximal, frequency.top_k, "count", run.limit)
    return most_frequent(mine, frequency.top_k, possible_counts(baskets, query), run.limit)


def count_itemsets(
    baskets: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    kind: str = "all",
    algorithm: str = "auto",
    min_length: int = 1,
    max_length: int | None = None,
    require: Any = None,
    exclude: Any = None,
    min_cross_support: float = 0.0,
    n_jobs: int | None = None,
    progress: bool = True,
    client: Any = None,
) -> dict[int, int]:
    """How many itemsets of each length `frequent_itemsets` would find, without storing them.

    Apriori, and FP-Growth for closed or maximal sets, cannot count without storing.
    """
    baskets, searched = locate(baskets, client, Transactions)
    frequency = checked_frequency(baskets, min_support, min_count, None, kind)
    query = checked_query(
        baskets, frequency, kind, (min_length, max_length), require, exclude, min_cross_support
    )
    run = checked_run("counting", n_jobs, MAX_RESULTS, progress)
    return count_by_length(searched, query, checked_algorithm(algorithm), run)


def possible_counts(baskets: Transactions, query: Query) -> tuple[int, int]:
    return query.min_count, int(baskets._item_counts.max(initial=0))


def checked_frequency(
    baskets: Transactions, min_support: Any, min_count: Any, top_k: Any, kind: Any
) -> thresholds.Frequency:
    if kind == "maximal" and min_support is None and min_count is None:
        raise ValueError("maximal itemsets depend on a threshold: give min_support or min_count")
    return thresholds.frequency(len(baskets), min_support, min_count, top_k)


def checked_query(
    baskets: Transactions,
    frequency: thresholds.Frequency,
    kind: Any,
    lengths: tuple[Any, Any],
    require: Any,
    exclude: Any,
    min_cross_support: Any,
) -> Query:
    return Query(
        frequency.min_count,
        check_choice("kind", kind, thresholds.KINDS),
        *thresholds.length_limits(*lengths),
        NO_CODES if require is None else named_codes(baskets._labels, require, "require"),
        NO_CODES if exclude is None else named_codes(baskets._labels, exclude, "exclude"),
        check_number("min_cross_support", min_cross_support or 0.0, most=1),
    )


def checked_algorithm(algorithm: Any) -> str:
    return check_choice("algorithm", algorithm, ("auto", *ALGORITHMS))


def checked_run(title: str, n_jobs: Any, max_results: Any, progress: bool) -> Run:
    return Run(thread_count(n_jobs), result_limit(max_results), title if progress else None)
