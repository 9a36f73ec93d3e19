"""Patterns as a prefix tree, so that each costs the same memory however long it is."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from fastmine._kernels.sequences.stacks import COUNT, LENGTH, STEP
from fastmine._kernels.sequences.tree import (
    STEP_BITS,
    Children,
    find_twins,
    link_cuts,
    link_nodes,
    spell,
    sum_along_paths,
)
from fastmine._runtime.arrays import Array, Bools, Ints, Longs, kernel_array
from fastmine._runtime.extras import optional_module
from fastmine.data.events import Events
from fastmine.results.columns import LabelSets, NestedColumn, offsets_of, polars_lists, split_runs


class PatternTree:
    """Nodes in preorder, from the rows that the search writes. A count of 0 marks a mere prefix."""

    def __init__(self, rows: Ints, labels: Array) -> None:
        self.steps = kernel_array(rows[:, STEP], np.int32)
        self.lengths = kernel_array(rows[:, LENGTH], np.int32)
        self.counts = kernel_array(rows[:, COUNT], np.int32)
        self.labels = labels
        self.parents = np.empty(len(rows), np.int64)
        self.subtree_ends = np.empty(len(rows), np.int64)
        path = np.empty(self.lengths.max(initial=0) + 1, np.int64)
        link_nodes(self.lengths, path, self.parents, self.subtree_ends)

    def spell(self, nodes: Longs) -> Events:
        """The patterns of these nodes, written out as sequences."""
        offsets = offsets_of(self.lengths[nodes])
        steps = np.empty(offsets[-1], np.int32)
        spell(self.steps, self.parents, nodes, offsets, steps)
        event_offsets = np.append(np.flatnonzero(steps & 1 == 0), steps.size)
        steps >>= 1
        return Events(np.searchsorted(event_offsets, offsets), event_offsets, steps, self.labels)

    def rows_after(self, node: int) -> Ints:
        """The rows of the later nodes, after the path to this one as mere prefixes."""
        path = np.flatnonzero(self.subtree_ends[: node + 1] > node)
        nodes = np.append(path, np.arange(node + 1, self.steps.size))
        rows = np.empty((nodes.size, 3), np.int32)
        rows[:, STEP], rows[:, LENGTH] = self.steps[nodes], self.lengths[nodes]
        rows[:, COUNT] = self.counts[nodes] * (nodes > node)
        return rows

    def holds_any(self, marked: Bools) -> Bools:
        """Which nodes' patterns have an item that is marked."""
        sums = np.empty(self.steps.size, np.int32)
        sum_along_paths(self.steps, self.parents, marked, sums)
        return sums > 0

    def cuts(self) -> tuple[Longs, Longs]:
        """Each pattern without its last event, and without its first, which must be in the tree."""
        heads, tails = np.empty((2, self.steps.size), np.int64)
        link_cuts(self.steps, self.parents, self._children(), heads, tails)
        return heads, tails

    def find(self, patterns: "PatternColumn") -> Longs:
        """The nodes of patterns from another tree, all of which must be in this one."""
        twins = np.empty(patterns.tree.steps.size, np.int64)
        if len(patterns):
            find_twins(patterns.tree.steps, patterns.tree.parents, self._children(), twins)
        return twins[patterns.nodes]

    def _children(self) -> Children:
        keys = (self.parents + 1) << STEP_BITS | self.steps
        order = np.argsort(keys)
        return Children(keys[order], order)


class PatternColumn(NestedColumn):
    """Row `i` is the pattern of node `nodes[i]`: a list of events, each a set of labels."""

    def __init__(self, tree: PatternTree, nodes: Longs) -> None:
        self.tree = tree
        self.nodes = nodes

    def __len__(self) -> int:
        return self.nodes.size

    def __getitem__(self, rows: Longs) -> Self:
        return type(self)(self.tree, self.nodes[rows])

    def lengths(self) -> Longs:
        return self.tree.lengths[self.nodes].astype(np.int64)

    def counts(self) -> Longs:
        return self.tree.counts[self.nodes].astype(np.int64)

    def _spelled(self) -> tuple[Longs, LabelSets]:
        events = self.tree.spell(self.nodes)
        return events.sequence_offsets, LabelSets(events.event_offsets, events.items, events.labels)

    def _rows(self, convert: Callable[[LabelSets], list[Any]], join: Callable[..., Any]) -> Any:
        """Convert each event, and join those of a row. Equal one-item events share an object."""
        offsets, sets = self._spelled()
        first_items = sets.codes[sets.offsets[:-1]]
        keys = np.where(sets.lengths() == 1, -1 - first_items, np.arange(len(sets)))
        _, distinct, which = np.unique(keys, return_index=True, return_inverse=True)
        events = np.fromiter(convert(sets[distinct]), object, distinct.size)
        return list(map(join, split_runs(events[which].tolist(), offsets)))

    def to_objects(self) -> list[tuple[frozenset[Any], ...]]:
        return self._rows(LabelSets.to_objects, tuple)

    def to_texts(self) -> list[str]:
        return self._rows(LabelSets.to_texts, " > ".join)

    def to_lists(self) -> list[list[list[Any]]]:
        offsets, sets = self._spelled()
        return list(split_runs(sets.to_lists(), offsets))

    def to_arrow(self) -> Any:
        offsets, sets = self._spelled()
        lists = optional_module("pyarrow", "tables").LargeListArray
        return lists.from_arrays(offsets, sets.to_arrow())

    def to_polars(self) -> Any:
        offsets, sets = self._spelled()
        return polars_lists(sets.to_polars(), offsets)
