"""Sequential rules: a pattern, and what follows it."""

import math
from typing import Any

import numpy as np

from fastmine._kernels.sequences.rules import Bars, Cuts, cut_rules
from fastmine._options import UNLIMITED, check_count, check_number
from fastmine._runtime.arrays import Bools, Longs
from fastmine._runtime.pool import even_ranges, run_tasks, stop_flag
from fastmine.data.sequences import Sequences
from fastmine.patterns.limits import MAX_RESULTS, TooManyPatterns, result_limit, too_many
from fastmine.patterns.remote import locate
from fastmine.patterns.sequential.mining import (
    SequencePatterns,
    checked_query,
    item_codes,
    most_frequent_of,
)
from fastmine.patterns.sequential.search import Query, mine
from fastmine.patterns.sequential.tree import PatternColumn, PatternTree
from fastmine.patterns.thresholds import lenient
from fastmine.results.columns import Column
from fastmine.results.table import Table

NODES_A_TASK = 1 << 16


class SequentialRules(Table):
    """Rules "the antecedent is followed by the consequent", where each side is a pattern."""

    _noun = "sequential rule"
    _ranked_by = "lift"
    _printed_rows = 10

    def __init__(self, tree: PatternTree, nodes: Longs, source: Sequences) -> None:
        before, after, whole = (PatternColumn(tree, row) for row in nodes)
        super().__init__({"antecedent": before, "consequent": after, "count": whole.counts()})
        self._source = source

    @property
    def columns(self) -> tuple[str, ...]:
        return ("antecedent", "consequent", "count", "support", "confidence", "lift")

    @property
    def sequences(self) -> Sequences:
        """The sequences that were counted."""
        return self._source

    @property
    def _sides(self) -> Any:
        return self._stored["antecedent"], self._stored["consequent"]

    def _derive(self, name: str) -> Column:
        before, after = self._sides
        if name in ("antecedent_count", "consequent_count"):
            return (before if name == "antecedent_count" else after).counts()
        if name == "support":
            return self["count"] / len(self._source)
        if name == "confidence":
            return self["count"] / before.counts()
        if name == "lift":
            return self["count"] * len(self._source) / (before.counts() * after.counts())
        return super()._derive(name)

    def to_dict(self) -> dict[Any, int]:
        """The count of each (antecedent, consequent)."""
        pairs = zip(*(side.to_objects() for side in self._sides), strict=True)
        return dict(zip(pairs, self["count"].tolist(), strict=True))


def sequential_rules(
    sequences: Any,
    min_support: float | None = None,
    min_confidence: float = 0.0,
    *,
    min_lift: float = 0.0,
    antecedent: Any = None,
    consequent: Any = None,
    max_consequent_length: int | None = None,
    top_k: int | None = None,
    max_results: int | None = MAX_RESULTS,
    client: Any = None,
    **options: Any,
) -> SequentialRules:
    """Cut frequent patterns, between two events, into rules P ⇒ Q.

    Confidence is the count of P > Q over that of P, and lift is confidence over the support of Q.
    Time limits apply to each of the three.

    sequences: what `frequent_sequences` takes, with its `options`; or a result of it.
    antecedent, consequent: the items allowed on that side.
    top_k: only the k rules of highest count, and their ties.
    """
    given = sequences if isinstance(sequences, SequencePatterns) else None
    if given is None:
        sequences, searched = locate(sequences, client, Sequences)
        query = checked_query(searched, min_support, top_k, max_results, **options)
    elif options or min_support is not None:
        name = next(iter(options), "min_support")
        raise TypeError(f"{name} is for mining: select among the patterns, or pass the sequences")
    else:
        top_k = None if top_k is None else check_count("top_k", top_k)
        sequences = searched = given.sequences
        query = given._query._replace(top_k=top_k, max_results=result_limit(max_results))
    confidence = lenient(check_number("min_confidence", min_confidence or 0.0, most=1))
    bars = Bars(
        confidence,
        lenient(check_number("min_lift", min_lift or 0.0, most=math.inf)),
        len(sequences),
    )
    longest = UNLIMITED if max_consequent_length is None else max_consequent_length
    longest = check_count("max_consequent_length", longest)
    not_before = _other_items(sequences, antecedent, "antecedent")
    not_after = _other_items(sequences, consequent, "consequent")
    if given is None and query.kind == "all":  # otherwise it would change which are closed
        unused = np.flatnonzero(not_before & not_after)
        query = query._replace(excluded=np.append(query.excluded, unused))

    def find(query: Query) -> SequentialRules:
        roomy = query._replace(max_results=query.max_candidates)
        patterns = mine(searched, roomy) if given is None else given._patterns
        tree, nodes = _among_all(patterns, searched, roomy)
        may_follow = ~tree.holds_any(not_after) & (tree.lengths <= longest)
        cuts = Cuts(*tree.cuts(), tree.counts, ~tree.holds_any(not_before), may_follow)
        return SequentialRules(tree, _cut(cuts, bars, nodes, query), sequences)

    return most_frequent_of(find, sequences, query, is_fixed=given is not None)


def _other_items(sequences: Sequences, items: Any, option_name: str) -> Bools:
    codes = np.arange(sequences._events.labels.size)
    return ~np.isin(codes, codes if items is None else item_codes(sequences, items, option_name))


def _among_all(
    patterns: PatternColumn, sequences: Sequences, query: Query
) -> tuple[PatternTree, Longs]:
    """A tree that also counts every side of a rule, and the nodes of the patterns in it."""
    is_selection = query.is_batch or query.min_length > 1 or query.required.size
    if query.kind == "all" and not is_selection:
        return patterns.tree, patterns.nodes
    used = patterns.tree.steps >> 1
    everything = query._replace(
        min_count=int(patterns.counts().min(initial=len(sequences))),
        kind="all",
        min_length=1,
        max_length=int(patterns.lengths().max(initial=1)),
        required=query.required[:0],
        excluded=np.setdiff1d(np.arange(patterns.tree.labels.size), used),
    )
    try:
        tree = mine(sequences, everything).tree
    except TooManyPatterns:
        noun = "parts of these patterns, which their rules need counted"
        raise too_many(query.max_results, noun, "raise the threshold, or set max_length") from None
    return tree, tree.find(patterns)


def _cut(cuts: Cuts, bars: Bars, nodes: Longs, query: Query) -> Longs:
    """Count the rules, and then write them, as rows of antecedent, consequent and whole nodes."""
    parts = [nodes[a:b] for a, b in even_ranges(nodes.size, 1 + nodes.size // NODES_A_TASK)]
    stop, title = stop_flag(), "rules" if query.progress else None

    def cut(task: tuple[Longs, Longs]) -> int:
        chain = np.empty(cuts.heads.size, np.int64)
        return cut_rules(cuts, bars, task[0], chain, task[1], stop)

    def run(outputs: list[Longs]) -> list[int]:
        tasks = list(zip(parts, outputs, strict=True))
        return run_tasks(cut, tasks, query.threads, stop=stop, title=title)

    sizes = run([np.empty((0, 3), np.int64)] * len(parts))
    if sum(sizes) > query.max_results:
        advice = "raise min_confidence or the threshold, or set max_length or consequent"
        raise too_many(query.max_results, "sequential rules", advice)
    rules = np.empty((sum(sizes), 3), np.int64)
    run(np.split(rules, np.cumsum(sizes))[:-1])
    return np.ascontiguousarray(rules.T)
