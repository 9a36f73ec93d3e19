"""A grown tree, and a list of rules, as plain arrays."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastmine._kernels.trees.traversal import clear_downwards, find_leaves, sum_upwards
from fastmine._runtime.arrays import Bools, Floats, Longs
from fastmine._runtime.pool import even_ranges, run_tasks

ROWS_A_TASK = 50_000


class Rules(NamedTuple):
    """A row falls to the first rule with `low < value <= high` for all split terms."""

    low: Floats  # (rules, terms)
    high: Floats
    n_rows: Floats
    value: Floats  # as in Tree

    def locate(self, matrix: Floats, threads: int) -> Longs:
        """The rule of each row; `matrix` has a row for each split term."""

        def search(start: int, found: Longs) -> None:
            waiting = np.arange(found.size)
            for rule in range(len(self.n_rows)):
                matches = self.covers(rule, matrix, start + waiting)
                found[waiting[matches]] = rule
                waiting = waiting[~matches]

        return _in_parts(search, matrix.shape[1], threads)

    def covers(self, rule: int, matrix: Floats, rows: Longs) -> Bools:
        low, high = self.low[rule], self.high[rule]
        matches = np.ones(rows.size, bool)
        for term in np.flatnonzero(np.isfinite(low) | np.isfinite(high)):
            cells = matrix[term, rows]
            matches &= (low[term] < cells) & (cells <= high[term])
        return matches


class Tree(NamedTuple):
    """Nodes in preorder: a left child follows its parent, and takes values up to the threshold."""

    parent: Longs
    right: Longs  # 0 at a leaf
    depth: Longs
    term: Longs
    threshold: Floats
    gain: Floats
    n_rows: Floats
    value: Floats  # a row a node: weights of the regressors and then the intercept, or of classes
    line_gain: Floats  # (nodes, regressors): what each lowers the spread by in the node's model

    @property
    def leaves(self) -> Longs:
        return np.flatnonzero(self.right == 0)

    def locate(self, matrix: Floats, threads: int) -> Longs:
        """The leaf of each row; `matrix` has a row for each split term."""

        search = functools.partial(find_leaves, self.right, self.term, self.threshold, matrix)
        return _in_parts(search, matrix.shape[1], threads)

    def summed_upwards(self, values: Floats) -> Floats:
        """Each node's row of `values` plus those of all nodes below it, in place."""
        sum_upwards(self.right, values)
        return values

    def keeping(self, kept: Bools) -> "Tree":
        """The tree without the unmarked nodes, which come as siblings, and all below them.

        `kept` is changed to mark just the nodes that remain.
        """
        clear_downwards(self.parent, kept)
        number = np.cumsum(kept) - 1
        tree = Tree(*(field[kept] for field in self))
        inner = (tree.right > 0) & kept[tree.right]
        return tree._replace(
            parent=number[tree.parent],
            right=number[tree.right] * inner,
            gain=tree.gain * inner,
        )

    def gains(self, n_terms: int) -> Floats:
        """What each split term gains, and then what each regressor gains in the leaves."""
        splits = np.bincount(self.term, self.gain, n_terms)
        return np.concatenate([splits, self.line_gain[self.leaves].sum(axis=0)])

    def ancestors(self, node: int) -> list[int]:
        path = []
        while node:
            path.append(node := int(self.parent[node]))
        return path

    def rules(self, n_terms: int, nodes: Longs | None = None) -> Rules:
        """A rule for each of `nodes`, or for each leaf."""
        nodes = self.leaves if nodes is None else nodes
        low, high = (np.full((nodes.size, n_terms), bound) for bound in (-np.inf, np.inf))
        rule, child = np.arange(nodes.size), nodes
        while (climbing := child > 0).any():
            rule, child = rule[climbing], child[climbing]
            parent = self.parent[child]
            place, threshold = (rule, self.term[parent]), self.threshold[parent]
            left = child == parent + 1
            high[place] = np.minimum(high[place], np.where(left, threshold, np.inf))
            low[place] = np.maximum(low[place], np.where(left, -np.inf, threshold))
            child = parent
        return Rules(low, high, self.n_rows[nodes], self.value[nodes])


def _in_parts(search: Callable[[int, Longs], None], n_rows: int, threads: int) -> Longs:
    found = np.empty(n_rows, np.int64)
    parts = even_ranges(n_rows, 1 + n_rows // ROWS_A_TASK)
    run_tasks(lambda part: search(part[0], found[slice(*part)]), parts, threads)
    return found
