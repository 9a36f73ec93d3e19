"""Itemsets on a cluster, after parallel FP-Growth (Li et al. 2008).

The client plans one search from the item counts. A shard is some of its roots, and gets the baskets
that hold them, in ranks. Its log comes back, and is spelled out like a thread's.
"""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from fastmine._kernels.itemsets.shards import project_on_roots
from fastmine._kernels.itemsets.walk import ALL, HEADER, Roots
from fastmine._runtime.arrays import Ints, Longs, kernel_array
from fastmine._runtime.pool import even_ranges
from fastmine.distributed.parts import BasketPart, joined, narrow
from fastmine.distributed.shards import Spread
from fastmine.distributed.tasks import Graph, results, until_cancelled
from fastmine.patterns.engines import depth_first
from fastmine.patterns.engines.apriori import wanted_levels
from fastmine.patterns.engines.counting import recount
from fastmine.patterns.engines.depth_first import Piece
from fastmine.patterns.engines.mining import prepare_walkers
from fastmine.patterns.engines.plan import Found, Plan, Query, Run, holders, plan_among
from fastmine.patterns.engines.rows import sorted_rows
from fastmine.patterns.limits import Budget, TooManyPatterns, too_many_itemsets

CODES_A_COUNT = 1 << 19


class Job(NamedTuple):
    """What the shards of a search share. The plan comes without its baskets."""

    plan: Plan
    algorithm: str
    limit: int
    most_bytes: float = math.inf  # of log; past that, a shard only counts


class Outcome(NamedTuple):
    number: int  # of itemsets
    pieces: list[Piece] | None  # None if they were only counted


class SpreadBaskets(Spread):
    noun = "baskets"
    bytes_an_item = 28

    def collect(self, query: Query, algorithm: str, run: Run) -> Found:
        plan, shards = self._plan(query)
        job = Job(plan._replace(baskets=None), algorithm, run.limit)  # type: ignore[arg-type]
        budget = Budget(run.limit, too_many_itemsets, 0)
        budget.spend(plan.required_is_result, 0)

        def check(outcome: Outcome) -> None:
            budget.spend(outcome.number, 0)

        trial = functools.partial(_log_of, job._replace(most_bytes=self._room() / 2))
        outcomes = results(self._client, _start(plan, shards, trial), run.title, check)
        again = [shard for shard, (_, log) in zip(shards, outcomes, strict=True) if log is None]
        futures = _start(plan, again, functools.partial(_log_of, job))
        pieces = []
        for _, logged in outcomes + results(self._client, futures, run.title):
            code_of = plan.code_of[logged[0].code_of] if logged else plan.code_of
            pieces += [
                piece._replace(log=kernel_array(piece.log, np.int32), code_of=code_of)
                for piece in logged or []
            ]
        return depth_first.spell_out(plan, pieces, run.threads)

    def count_by_length(self, query: Query, algorithm: str, run: Run) -> dict[int, int]:
        plan, shards = self._plan(query)
        job = Job(plan._replace(baskets=None), algorithm, run.limit)  # type: ignore[arg-type]
        futures = _start(plan, shards, functools.partial(_lengths_in, job))
        counts = Counter({plan.required.size: int(plan.required_is_result)})
        return dict(sorted(sum(results(self._client, futures, run.title), +counts).items()))

    def recount(self, offsets: Longs, codes: Ints) -> Longs:
        counts = np.empty(offsets.size - 1, np.int64)
        for first, last in even_ranges(counts.size, 1 + codes.size // CODES_A_COUNT):
            sets = offsets[first : last + 1] - offsets[first], codes[offsets[first] : offsets[last]]
            graph, count = Graph(), functools.partial(_count_in, self._labels.size, *sets)
            total = graph.reduce("add", _sum, [graph.add("count", count, p) for p in self._parts])
            (counts[first:last],) = results(self._client, graph.start(self._client, [total]))
        return counts

    def _plan(self, query: Query) -> tuple[Plan, list[Longs]]:
        """The search, and the descending ranks of each shard's roots."""
        among: Any = self
        if query.required.size:
            parts = self._map("require", functools.partial(_holders_in, self._labels.size, query))
            among = SpreadBaskets(self._client, parts, self._labels)
        plan = plan_among(among, self._item_counts, query)
        ranks, counts = plan.roots.ranks, plan.counts
        before = counts.cumsum()[ranks] / counts.sum()
        sent = before if plan.goal.kind == ALL else 1.0
        groups = among._shards(plan.code_of[ranks], plan.code_of, query.min_count, sent, before)
        return plan, [ranks[group] for group in groups]


def _start(plan: Plan, shards: list[Longs], search: Callable[..., Any]) -> list[Any]:
    baskets: Any = plan.baskets
    whole = plan.goal.kind != ALL  # any item may show that a set is not closed
    cut = functools.partial(project, baskets._labels.size, plan.code_of, whole)
    return baskets._exchange(shards, cut, search)


def project(
    n_labels: int, code_of: Ints, whole: bool, shards: list[Longs], part: BasketPart
) -> list[BasketPart]:
    """What each shard needs of a part."""
    rows = sorted_rows(part.opened(n_labels), code_of, 1)
    sizes, ranks = np.empty(part.sizes.size, np.int32), np.empty(part.items.size, np.int32)

    def piece(roots: Longs) -> BasketPart:
        roots, taken = kernel_array(roots, np.int64), np.zeros(rows.cells.size, np.uint8)
        n_rows, n_ranks = project_on_roots(rows, roots, whole, taken, sizes, ranks)
        return BasketPart(narrow(sizes[:n_rows]), narrow(ranks[:n_ranks]))

    return list(map(piece, shards))


def _plan_of_shard(plan: Plan, roots: Longs, pieces: tuple[BasketPart, ...]) -> Plan:
    """The search from those of `roots`, and among those ranks, that are frequent in the pieces."""
    baskets = joined(pieces).opened(plan.code_of.size)
    kept = np.flatnonzero(baskets._item_counts >= plan.goal.min_count)
    is_mine = np.isin(plan.roots.ranks, np.intersect1d(roots, kept))
    mine = Roots(*(np.searchsorted(kept, ranks[is_mine]) for ranks in plan.roots))
    return Plan(baskets, kept.astype(np.int32), mine, plan.goal, plan.required, False)


def _log_of(job: Job, roots: Longs, *pieces: BasketPart) -> Outcome:
    """Too many are reported and not raised, which the worker would log as a failure."""

    def search(stop: Longs) -> Outcome:
        run = Run(1, job.limit, stop=stop)
        budget = Budget(job.limit, too_many_itemsets, job.most_bytes)
        if job.algorithm == "apriori":
            plan = _plan_of_shard(job.plan, job.plan.roots.ranks, pieces)
            logged = [depth_first.keep(plan, budget, log) for log in _levels(plan, roots, run)]
        else:
            plan = _plan_of_shard(job.plan, roots, pieces)
            logged = depth_first.gather(plan, prepare_walkers(plan, job.algorithm, 1), run, budget)
        number = sum(piece.rows for piece in logged)
        return Outcome(number, logged if budget.bytes_left >= 0 else None)

    try:
        return until_cancelled(search)
    except TooManyPatterns:
        return Outcome(job.limit + 1, None)


def _levels(plan: Plan, roots: Longs, run: Run) -> Iterator[Ints]:
    """Apriori's itemsets as logs. It needs the subsets with other roots too, which are dropped."""
    is_mine = np.isin(plan.code_of, roots)
    for ranks, counts in wanted_levels(plan, run):
        headers = np.zeros((counts.size, HEADER), np.int32)
        headers[:, 0], headers[:, 1] = counts, ranks.shape[1]
        yield np.hstack([headers, ranks])[is_mine[ranks[:, 0]]].ravel()


def _lengths_in(job: Job, roots: Longs, *pieces: BasketPart) -> Counter[int]:
    def search(stop: Longs) -> Counter[int]:
        plan = _plan_of_shard(job.plan, roots, pieces)
        walkers = prepare_walkers(plan, job.algorithm, 1)
        return Counter(depth_first.count_by_length(plan, walkers, Run(1, stop=stop)))

    return until_cancelled(search)


def _holders_in(n_labels: int, query: Query, part: BasketPart) -> BasketPart:
    return BasketPart.of(holders(part.opened(n_labels), query))


def _count_in(n_labels: int, offsets: Longs, codes: Ints, part: BasketPart) -> Longs:
    return recount(part.opened(n_labels), offsets, codes, 1)


def _sum(*counts: Longs) -> Longs:
    return np.sum(counts, axis=0)
