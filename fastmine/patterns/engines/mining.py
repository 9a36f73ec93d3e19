"""Choosing an algorithm and running a query with it."""

import math
from collections.abc import Callable, Collection

import numpy as np

from fastmine._kernels.itemsets.walk import ALL
from fastmine._options import UNLIMITED
from fastmine._runtime.arrays import Floats, Ints, Longs
from fastmine.data.transactions import Transactions
from fastmine.patterns.engines import depth_first
from fastmine.patterns.engines.apriori import collect_apriori
from fastmine.patterns.engines.eclat import prepare_eclat
from fastmine.patterns.engines.fpgrowth import fits_table, prepare_fpgrowth
from fastmine.patterns.engines.index import covered
from fastmine.patterns.engines.plan import Found, Plan, Query, Run, make_plan
from fastmine.patterns.engines.rows import sorted_rows
from fastmine.patterns.limits import TooManyPatterns, too_many, too_many_itemsets, working_limit
from fastmine.patterns.remote import Remote
from fastmine.patterns.thresholds import lenient

ALGORITHMS = ("apriori", "eclat", "fpgrowth")

# Where FP-Growth overtakes Eclat, as measured on generated data.
FEW_ITEMS = 32
MANY_BASKETS = 20_000
TABLE_BREAK_EVEN = 25
TREE_BREAK_EVEN = 10_000


def choose_algorithm(plan: Plan) -> str:
    """Eclat, unless few items and many baskets promise a deep search.

    Eclat's work is about the sum of all itemsets' counts, estimated here as if items were
    independent. FP-Growth pays more for each basket, but then soon works on tables alone.
    """
    ranks, rows, goal = plan.code_of.size, len(plan.baskets), plan.goal
    if goal.kind != ALL or not 0 < ranks <= FEW_ITEMS:
        return "eclat"
    cells = int(plan.counts.sum())
    counts = [rows * (cells / rows / ranks) ** k for k in range(min(ranks, goal.longest) + 1)]
    work = sum(
        math.comb(ranks, k) * count for k, count in enumerate(counts) if count >= goal.min_count
    )
    break_even = TABLE_BREAK_EVEN if fits_table(plan) else TREE_BREAK_EVEN
    return "fpgrowth" if rows >= MANY_BASKETS and work > break_even * cells else "eclat"


def prepare_walkers(plan: Plan, algorithm: str, threads: int) -> Callable[[], depth_first.Walker]:
    name = choose_algorithm(plan) if algorithm == "auto" else algorithm
    prepare = prepare_eclat if name == "eclat" else prepare_fpgrowth
    return prepare(plan, threads)


def find_itemsets(baskets: Transactions, query: Query, algorithm: str, run: Run) -> Found:
    if query.kind != "all" and algorithm in ("apriori", "fpgrowth"):
        return _filter_from_all(baskets, query, algorithm, run)
    if algorithm == "apriori":  # it needs every subset of a candidate
        query = query._replace(touching=None)
    if isinstance(baskets, Remote):
        return baskets._on_cluster().collect(query, algorithm, run)
    plan = make_plan(baskets, query)
    if algorithm == "apriori":
        return collect_apriori(plan, run)
    return depth_first.collect(plan, prepare_walkers(plan, algorithm, run.threads), run)


def count_by_length(
    baskets: Transactions, query: Query, algorithm: str, run: Run
) -> dict[int, int]:
    if algorithm == "apriori" or (algorithm == "fpgrowth" and query.kind != "all"):
        found = find_itemsets(baskets, query, algorithm, run)
        numbers = np.bincount(np.diff(found.offsets)).tolist()
        return {length: number for length, number in enumerate(numbers) if number}
    if isinstance(baskets, Remote):
        return baskets._on_cluster().count_by_length(query, algorithm, run)
    plan = make_plan(baskets, query)
    return depth_first.count_by_length(plan, prepare_walkers(plan, algorithm, run.threads), run)


def compile_algorithms(algorithms: Collection[str], kind: str) -> None:
    """Load or compile each kernel that these algorithms could need, whatever the data."""
    one, many = Transactions([range(3)]), Transactions([range(3)] * 3)  # a tree, and a table
    sorted_rows(one, np.arange(3, dtype=np.int32), 1)  # Eclat's, for sparse data
    helpers = {"auto": ["eclat", "fpgrowth"], "apriori": ["apriori", "eclat"]}
    for name in {name for algorithm in algorithms for name in helpers.get(algorithm, [algorithm])}:
        for baskets in (one, many):
            find_itemsets(baskets, Query(1, kind), name, Run(1))


def cross_support_ratios(item_counts: Longs, offsets: Longs, codes: Ints) -> Floats:
    """Each set's least item count over its greatest."""
    counts = item_counts[codes]
    return np.minimum.reduceat(counts, offsets[:-1]) / np.maximum.reduceat(counts, offsets[:-1])


def selected(found: Found, baskets: Transactions, query: Query) -> Found:
    """Those of the itemsets that meet a query, its kind aside."""
    offsets, codes, counts = found
    lengths = np.diff(offsets)
    keep = (counts >= query.min_count) & (lengths >= query.shortest) & (lengths <= query.longest)
    required = np.unique(query.required)
    for items, wanted in ((required, required.size), (query.excluded, 0)):
        if items.size:
            keep &= np.add.reduceat(np.isin(codes, items), offsets[:-1], dtype=np.int64) == wanted
    if query.min_cross_support:
        ratios = cross_support_ratios(baskets._item_counts, offsets, codes)
        keep &= ratios >= lenient(query.min_cross_support)
    return found.where(keep)


def _filter_from_all(baskets: Transactions, query: Query, algorithm: str, run: Run) -> Found:
    longer = min(query.longest + 1, UNLIMITED)
    wider = query._replace(kind="all", longest=longer, min_cross_support=0.0)
    limit = working_limit(run.limit)
    try:
        found = find_itemsets(baskets, wider, algorithm, run._replace(limit=limit))
    except TooManyPatterns:
        advice = f'use algorithm="auto", which finds {query.kind} sets directly'
        raise too_many(limit, f"itemsets for {algorithm} to filter", advice) from None
    found = found.where(~covered(found, baskets._item_counts.size, query.kind == "maximal", run))
    found = selected(found, baskets, query)
    if found.counts.size > run.limit:
        raise too_many_itemsets(run.limit)
    return found
