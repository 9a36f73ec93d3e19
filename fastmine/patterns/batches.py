"""Results that are too large to hold, a table at a time."""

import functools
import os
from collections.abc import Callable, Iterator
from typing import Any

from fastmine._options import check_count
from fastmine._runtime.extras import optional_module
from fastmine.data.sequences import Sequences
from fastmine.data.transactions import Transactions
from fastmine.patterns.engines.plan import Found, make_plan
from fastmine.patterns.engines.streaming import found_in_batches
from fastmine.patterns.itemsets import Itemsets, checked_frequency, checked_query
from fastmine.patterns.limits import MAX_RESULTS, TooManyPatterns
from fastmine.patterns.rule_table import Rules
from fastmine.patterns.rules import association_rules
from fastmine.patterns.sequential import mining, search
from fastmine.patterns.sequential.mining import SequencePatterns
from fastmine.patterns.sequential.tree import PatternTree
from fastmine.results import files


class Batches:
    """Tables with the same columns, none of them empty. Each pass over them searches again."""

    def __init__(self, tables: Callable[[], Iterator[Any]], no_rows: Any, size: int) -> None:
        self._tables, self._no_rows, self._size = tables, no_rows, size

    def __iter__(self) -> Iterator[Any]:
        return self._tables()

    def __repr__(self) -> str:
        return f"<Batches of {self._no_rows._noun}s: iterate over them, or call to_parquet>"

    def rules(
        self,
        min_confidence: float = 0.0,
        *,
        min_lift: float = 0.0,
        antecedent: Any = None,
        consequent: Any = None,
        max_consequent_length: int | None = None,
    ) -> "Batches":
        """The rules of these itemsets, in batches. The options are those of `association_rules`."""
        if isinstance(self._no_rows, SequencePatterns):
            raise TypeError("sequential rules do not come in batches: use sequential_rules")
        if not isinstance(self._no_rows, Itemsets):
            raise TypeError("these batches are rules already")
        split = functools.partial(
            association_rules,
            min_confidence=min_confidence,
            min_lift=min_lift,
            antecedent=antecedent,
            consequent=consequent,
            max_consequent_length=max_consequent_length,
            progress=False,
        )
        tables = functools.partial(_rules_of, self, split, self._size)
        return Batches(tables, split(self._no_rows), self._size)

    def to_parquet(self, path: str | os.PathLike[str]) -> int:
        """Write all batches to one file, which appears once it is whole; return its rows."""
        parquet, rows = optional_module("pyarrow.parquet", "tables"), 0
        schema = self._no_rows.to_arrow().schema
        with files.replacing(path) as draft, parquet.ParquetWriter(draft, schema) as writer:
            for table in self:
                writer.write_table(table.to_arrow())
                rows += len(table)
        return rows


def itemset_batches(
    baskets: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    kind: str = "all",
    min_length: int = 1,
    max_length: int | None = None,
    require: Any = None,
    exclude: Any = None,
    min_cross_support: float = 0.0,
    batch_size: int = 250_000,
) -> Batches:
    """The result of `frequent_itemsets` as `Itemsets` of at most `batch_size` rows each.

    The search advances as they are taken, so their number has no limit.
    """
    baskets = Transactions(baskets)
    frequency = checked_frequency(baskets, min_support, min_count, None, kind)
    query = checked_query(
        baskets, frequency, kind, (min_length, max_length), require, exclude, min_cross_support
    )
    size = check_count("batch_size", batch_size)

    def tables() -> Iterator[Itemsets]:
        for found in found_in_batches(make_plan(baskets, query), size):
            yield Itemsets._wrap(found, baskets)

    return Batches(tables, Itemsets._wrap(Found.empty(0, 0), baskets), size)


def sequence_batches(
    sequences: Any,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    kind: str = "all",
    min_length: int = 1,
    max_length: int | None = None,
    require: Any = None,
    exclude: Any = None,
    max_gap: Any = None,
    min_gap: Any = None,
    max_span: Any = None,
    batch_size: int = 250_000,
) -> Batches:
    """The result of `frequent_sequences` as `SequencePatterns` of at most `batch_size` rows each.

    The search advances as they are taken, so their number has no limit. With a time limit, `kind`
    must be "all".
    """
    sequences = Sequences(sequences)
    query = mining.checked_query(
        sequences,
        min_support,
        None,
        None,
        min_count=min_count,
        kind=kind,
        min_length=min_length,
        max_length=max_length,
        require=require,
        exclude=exclude,
        max_gap=max_gap,
        min_gap=min_gap,
        max_span=max_span,
    )._replace(is_batch=True, max_candidates=MAX_RESULTS)
    size = check_count("batch_size", batch_size)
    if query.compares_afterwards:
        raise ValueError(
            f"under a time limit, {kind} patterns are found by comparing all candidates, so they "
            'cannot come in batches: use frequent_sequences, or kind="all"'
        )

    def tables() -> Iterator[SequencePatterns]:
        for patterns in search.mine_in_batches(sequences, query, size):
            yield SequencePatterns(patterns, sequences, query)

    nothing = search.settle(PatternTree(search.NO_ROWS, sequences._events.labels), query)
    return Batches(tables, SequencePatterns(nothing, sequences, query), size)


def _rules_of(batches: Batches, split: Callable[..., Rules], size: int) -> Iterator[Rules]:
    """Take fewer itemsets at a time while their rules overflow a batch, and more while not."""
    step = size
    for itemsets in batches:
        start = 0
        while start < len(itemsets):
            some = itemsets[start : start + step]
            try:
                rules = split(some, max_results=size) if len(some) > 1 else split(some)
            except TooManyPatterns:
                if len(some) == 1:
                    raise
                step = len(some) // 2
                continue
            start += len(some)
            step = min(size, 2 * step) if 4 * len(rules) < size else step
            yield from (rules[at : at + size] for at in range(0, len(rules), size))
