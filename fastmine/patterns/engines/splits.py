"""Running the rule kernel, and counting the subsets that it finds it needs."""

from typing import NamedTuple

import numpy as np

from fastmine._kernels.itemsets import rules
from fastmine._kernels.itemsets.index import Index
from fastmine._kernels.itemsets.rules import Bars
from fastmine._runtime.arrays import Bytes, Ints
from fastmine._runtime.pool import even_ranges, run_tasks, stop_flag
from fastmine.data.transactions import Transactions
from fastmine.patterns.engines.counting import recount
from fastmine.patterns.engines.index import build_index
from fastmine.patterns.engines.plan import Found, Run
from fastmine.patterns.limits import Budget, too_many_rules, within_budget, working_limit

FIRST_RULES = 1 << 16
SETS_PER_THREAD = 2_000
ITEMS_PER_RULE = 2  # of subsets to count, that the limit on results allows for


class Splits(NamedTuple):
    sets: Found  # those given, and then any further subsets
    rules: Ints  # [i]: the numbers of a rule's union, antecedent and consequent


class _Uncounted(Exception):
    """A rule needs the count of a set that is not in the index."""


def split(baskets: Transactions, sets: Found, allowed: Bytes, bars: Bars, run: Run) -> Splits:
    """The rules whose union is in `sets`; `allowed` has the sides that each item may be on."""
    splitter = _Splitter(sets, allowed, bars, run)
    try:
        return splitter.write_rules()
    except _Uncounted:
        splitter.count_subsets(baskets)
        return splitter.write_rules()


class _Splitter:
    def __init__(self, sets: Found, allowed: Bytes, bars: Bars, run: Run) -> None:
        self._allowed, self._bars, self._run = allowed, bars, run
        self._unions = self._n_sets = sets.counts.size
        self._longest = int(np.diff(sets.offsets).max(initial=0))
        self._index: Index = build_index(sets)

    def _sets(self) -> Found:
        offsets = self._index.offsets[: self._n_sets + 1]
        return Found(offsets, self._index.codes[: offsets[-1]], self._index.counts[: self._n_sets])

    def _space(self, first: int) -> rules.Space:
        state = np.zeros(1, rules.STATE)
        state["union"], state["n_sets"] = first, self._n_sets
        depths = min(self._longest, rules.DEEPEST) + 2
        return rules.Space(
            state,
            self._allowed,
            side=np.zeros_like(self._allowed),
            passed=np.empty((depths, self._longest + 1), np.int32),
            tried=np.empty((depths, 2), np.int32),
            rules=np.empty((FIRST_RULES, 3), np.int32),
        )

    def write_rules(self) -> Splits:
        threads = min(self._run.threads, 1 + self._unions // SETS_PER_THREAD)
        spans = even_ranges(self._unions, min(16 * threads, 1 + self._unions // SETS_PER_THREAD))

        def search(budget: Budget) -> list[list[Ints]]:
            stop = stop_flag()
            return run_tasks(
                lambda span: self._rules_of(span, budget, stop),
                spans,
                threads,
                stop=stop,
                title=self._run.title,
            )

        parts = within_budget(search, self._run.limit, too_many_rules)
        pieces = [np.empty((0, 3), np.int32), *(piece for part in parts for piece in part)]
        return Splits(self._sets(), np.concatenate(pieces))

    def _rules_of(self, span: tuple[int, int], budget: Budget, stop: np.ndarray) -> list[Ints]:
        space, pieces = self._space(span[0]), []
        while True:
            status = rules.split_sets(self._index, span[1], space, self._bars, stop)
            if status == rules.UNCOUNTED:
                raise _Uncounted
            written = space.rules[: space.state["n_rules"][0]]
            space.state["n_rules"] = 0
            if budget.spend(len(written), written.nbytes):
                pieces.append(written.copy())
            if status == rules.DONE:
                return pieces
            if status == rules.ENDLESS or (not written.size and len(space.rules) > self._run.limit):
                raise too_many_rules(self._run.limit)
            if not written.size:  # one itemset has more rules than fit
                space = space._replace(rules=np.empty((2 * len(space.rules), 3), np.int32))

    def count_subsets(self, baskets: Transactions) -> None:
        """Each round counts the sides of the splits one item further than the last."""
        most_items = self._index.codes.size + ITEMS_PER_RULE * working_limit(self._run.limit)
        while True:
            known = self._n_sets
            self._learn(most_items)
            if self._n_sets == known:
                return
            offsets, codes, counts = self._sets()
            new_offsets, new_codes = offsets[known:] - offsets[known], codes[offsets[known] :]
            counts[known:] = recount(baskets, new_offsets, new_codes, self._run.threads)

    def _learn(self, most_items: int) -> None:
        space, bars = self._space(0), self._bars._replace(learning=True)
        while True:
            stop = stop_flag()
            (status,) = run_tasks(
                lambda flag: rules.split_sets(self._index, self._unions, space, bars, flag),
                [stop],
                1,
                stop=stop,
            )
            self._n_sets = int(space.state["n_sets"][0])
            if status == rules.DONE:
                return
            sets = self._sets()
            if status == rules.ENDLESS or sets.codes.size + self._longest > most_items:
                raise too_many_rules(self._run.limit, "rules, or subsets to count for them")
            spare_items = min(sets.codes.size + 4096, most_items - sets.codes.size)
            self._index = build_index(sets, self._n_sets + 1024, max(spare_items, self._longest))
