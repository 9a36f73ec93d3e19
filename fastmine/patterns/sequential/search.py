"""Run the search for sequential patterns on threads, and settle what it leaves open.

`find_nodes` may be run on parts of the work and its rows joined; `settle` then gives the result.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fastmine._kernels.sequences.containment import Rivals, collect_grades, mark_contained
from fastmine._kernels.sequences.database import Database
from fastmine._kernels.sequences.search import Goal
from fastmine._kernels.sequences.stacks import COUNT, STEP
from fastmine._options import UNLIMITED
from fastmine._runtime.arrays import Bools, Ints, Longs
from fastmine._runtime.pool import run_tasks, stop_flag
from fastmine.data.events import Events
from fastmine.data.sequences import Sequences
from fastmine.data.time_limits import TimeLimits
from fastmine.patterns.limits import Budget, TooManyPatterns, too_many, within_budget
from fastmine.patterns.remote import Remote
from fastmine.patterns.sequential.layout import Workspace, Workspaces, batches_of, database_of
from fastmine.patterns.sequential.runaway import NO_SIEVE, Lookout
from fastmine.patterns.sequential.tree import PatternColumn, PatternTree

NO_ROWS = np.empty((0, 3), np.int32)
# These choose between two exact ways to tell closed and maximal patterns, by their measured costs.
FEW_SEQUENCES = 16
PARTS_A_SEQUENCE = 50
MOST_TO_COMPARE = 5_000_000


class Query(NamedTuple):
    """Checked options. Items are codes, and a required code of -1 is in no sequence."""

    min_count: int
    top_k: int | None
    kind: str
    min_length: int
    max_length: int
    required: Longs
    excluded: Longs
    limits: TimeLimits
    max_results: int
    max_candidates: int  # the most patterns to hold on the way to the result
    threads: int
    progress: bool
    is_batch: bool = False  # whether the result is only a run of the tree
    look_inside: bool = True  # without time limits, settle closed and maximal during the search

    @property
    def compares_afterwards(self) -> bool:
        """Whether the search gives only candidates, which must be compared with each other.

        Under time limits the nearest frequent pattern that contains another may be much longer.
        """
        return self.kind != "all" and (self.limits.are_set or not self.look_inside)


class Plan(NamedTuple):
    """A search among the items that a pattern can have, which are renumbered from 0."""

    database: Database
    goal: Goal
    roots: Ints  # the most frequent first
    codes: Longs  # of the items

    def restore_codes(self, rows: Ints) -> Ints:
        old_steps = (2 * self.codes[:, None] + np.arange(2)).astype(np.int32).ravel()
        rows[:, STEP] = old_steps[rows[:, STEP]]
        return rows


def mine(sequences: Sequences, query: Query) -> PatternColumn:
    labels = sequences._events.labels
    if _comparing_may_be_quicker(query):
        most = min(2 * query.max_results + 1000, MOST_TO_COMPARE)
        hasty = query._replace(look_inside=False, max_candidates=most)
        with contextlib.suppress(TooManyPatterns):
            tree = PatternTree(find_nodes(sequences, hasty), labels)
            if _comparing_is_quicker(tree):
                return settle(tree, hasty)
    return settle(PatternTree(find_nodes(sequences, query), labels), query)


def _comparing_may_be_quicker(query: Query) -> bool:
    is_optional = query.kind != "all" and not query.compares_afterwards
    return is_optional and query.min_count >= FEW_SEQUENCES and query.max_length == UNLIMITED


def _comparing_is_quicker(tree: PatternTree) -> bool:
    """To look inside a pattern costs its sequences; to compare it, its parts in the tree."""
    parts = np.minimum(1 << np.minimum(tree.lengths[tree.counts > 0], 30), tree.lengths.size)
    return parts.sum(dtype=np.int64) <= PARTS_A_SEQUENCE * tree.counts.sum(dtype=np.int64)


def find_nodes(
    sequences: Sequences, query: Query, first_items: Longs | None = None, stop: Longs | None = None
) -> Ints:
    """The tree rows of the patterns that start with `first_items`, or with any item.

    A pattern's first item is the lowest code of its first event. `sequences` need be only those
    that hold one of `first_items`, whole: so do all that hold a longer pattern around one.
    """
    if isinstance(sequences, Remote):
        return sequences._on_cluster().find_nodes(query)
    if (plan := _plan(sequences, query, first_items)) is None:
        return NO_ROWS
    search = functools.partial(_search, plan, query, stop_flag() if stop is None else stop)
    return plan.restore_codes(within_budget(search, *node_limit(query)))


def mine_in_batches(sequences: Sequences, query: Query, size: int) -> Iterator[PatternColumn]:
    """The patterns of a query that compares none afterwards, at most `size` at a time."""
    if (plan := _plan(sequences, query)) is None:
        return
    space, stop = Workspace(plan.database, plan.goal.required.size, size), stop_flag()
    runs = space.search(query.kind, plan.goal, plan.roots, stop)

    def take_enough(held: list[Ints]) -> PatternColumn:
        """Add to the rows that are held until they make a batch, or the search ends."""
        number = sum(np.count_nonzero(rows[:, COUNT]) for rows in held)
        while number < size and (rows := next(runs, None)) is not None:
            held.append(plan.restore_codes(rows.copy()))
            number += np.count_nonzero(rows[:, COUNT])
        tree = PatternTree(np.concatenate(held), sequences._events.labels)
        return PatternColumn(tree, np.flatnonzero(tree.counts))

    left = NO_ROWS
    # The kernel runs on another thread, which leaves this one free for Ctrl-C.
    while len(found := run_tasks(take_enough, [[left]], 1, stop=stop)[0]):
        yield PatternColumn(found.tree, found.nodes[:size])
        left = found.tree.rows_after(found.nodes[:size][-1])


def _plan(sequences: Sequences, query: Query, first_items: Longs | None = None) -> Plan | None:
    kept = kept_items(sequences._item_counts, query)
    if not kept.any():
        return None
    codes = np.flatnonzero(kept)
    database = database_of(_holding_all(sequences._events, query.required), kept, query.limits)
    sizes = np.diff(database.holder_bounds).astype(np.int64)
    roots = np.argsort(-sizes, kind="stable").astype(np.int32)
    if first_items is not None:
        roots = roots[np.isin(codes[roots], first_items)]
    goal = _goal(query, np.searchsorted(codes, query.required).astype(np.int32))
    return Plan(database, goal, roots, codes)


def kept_items(item_counts: Longs, query: Query) -> Bools:
    """The items that a pattern can have: none, unless the required ones are among them."""
    kept = item_counts >= query.min_count
    kept[query.excluded[query.excluded >= 0]] = False
    return kept & ((query.required >= 0).all() and kept[query.required].all())


def node_limit(query: Query) -> tuple[int, Callable[[int], Exception]]:
    """The most patterns that `find_nodes` may find, and the error for more."""
    if query.compares_afterwards:
        return query.max_candidates, _too_many_candidates
    return query.max_results, lambda limit: _too_many(query)


def settle(tree: PatternTree, query: Query) -> PatternColumn:
    """The patterns of a whole tree that answer the query."""
    is_pattern = tree.counts > 0
    if query.compares_afterwards:
        is_pattern &= ~_contained(tree, query) & (tree.lengths <= query.max_length)
    if np.count_nonzero(is_pattern) > query.max_results:
        raise _too_many(query)
    return PatternColumn(tree, np.flatnonzero(is_pattern))


def _holding_all(events: Events, required: Longs) -> Events:
    for code in required:
        events = events.take(np.unique(events.sequences_of(events.with_item(code))))
    return events


def _goal(query: Query, required: Ints) -> Goal:
    return Goal(
        min_count=query.min_count,
        min_length=query.min_length,
        max_length=UNLIMITED if query.compares_afterwards else query.max_length,
        required=required,
        maximal=query.kind == "maximal",
        timed=query.limits.are_set,
        has_max_gap=query.limits.max_gap is not None,
        has_max_span=query.limits.max_span is not None,
        look_inside=not query.compares_afterwards,
        sieve=NO_SIEVE,
    )


def _search(plan: Plan, query: Query, stop: Longs, budget: Budget) -> Ints:
    database, goal, roots, _ = plan
    limit, error = node_limit(query)
    # The budget hears of a full output, so a low limit needs a short one.
    space = Workspaces(database, goal.required.size, limit)
    lookout = Lookout(database, query.kind, goal, roots, limit, stop)

    def search_batch(roots: Ints) -> list[Ints]:
        chunks = []
        for rows in space.search(query.kind, goal, roots, stop):
            if budget.spend(int(np.count_nonzero(rows[:, COUNT])), rows.nbytes):
                chunks.append(rows.copy())
            if lookout.sees_too_many(budget.results):
                raise error(limit)
        return chunks

    sizes = np.diff(database.holder_bounds).astype(np.int64)
    batches = batches_of(roots, sizes[roots], query.threads)
    title = "sequences" if query.progress else None
    found = run_tasks(search_batch, batches, query.threads, stop=stop, title=title)
    chunks = [chunk for chunks in found for chunk in chunks] if budget.bytes_left >= 0 else []
    return np.concatenate([NO_ROWS, *chunks])


def _contained(tree: PatternTree, query: Query) -> Bools:
    """Mark the patterns that a longer one contains; for closed ones, with the same count."""
    grades = tree.counts if query.kind == "closed" else np.sign(tree.counts)
    nodes, roots = np.flatnonzero(grades), np.flatnonzero(tree.lengths == 1)
    database = database_of(tree.spell(nodes), np.ones(tree.labels.size, bool), TimeLimits())
    contained, below = np.zeros(grades.size, bool), np.zeros(grades.size, np.int64)
    collect_grades(grades, tree.parents, below)
    rivals = Rivals(tree.steps, tree.subtree_ends, grades, grades[nodes], below, contained)
    space, stop = Workspaces(database), stop_flag()

    def mark(roots: Longs) -> None:
        advance = functools.partial(mark_contained, database, rivals, roots)
        list(space.run(lambda stacks: advance(stacks, space.found, stop)))

    batches = batches_of(roots, tree.subtree_ends[roots] - roots, query.threads)
    title = query.kind if query.progress else None
    run_tasks(mark, batches, query.threads, stop=stop, title=title)
    return contained


def _too_many(query: Query) -> TooManyPatterns:
    narrower = {"all": 'kind="closed" or ', "closed": 'kind="maximal" or ', "maximal": ""}
    advice = f"raise the threshold, or set {narrower[query.kind]}max_length or max_gap"
    return too_many(query.max_results, "sequential patterns", advice)


def _too_many_candidates(limit: int) -> TooManyPatterns:
    noun = "patterns to compare with each other under these time limits"
    return too_many(limit, noun, "raise the threshold, or narrow the limits")
