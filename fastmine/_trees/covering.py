"""Rules from partial model trees (Holmes, Hall and Frank, 1999)."""

import numpy as np

from fastmine._kernels.trees.sample import Sample
from fastmine._runtime.arrays import Floats
from fastmine._trees.growing import Grower, Node, rows_of
from fastmine._trees.m5 import Method, finish_tree, variance_of
from fastmine._trees.tree import Rules, Tree

# The search goes down to no smaller share of the rows, since small subtrees give small rules.
LEAST_SHARE = 0.25
# Every rule is another search for splits, so they cost a little more than in one tree.
SPLIT_COST = 3.5


def fit_rules(sample: Sample, method: Method) -> tuple[Rules, Floats]:
    """Separate and conquer. Returns the rules, and their gains as in `Tree.gains`."""
    method = method._replace(split_cost=SPLIT_COST)
    lists, n_terms = sample.lists, len(sample.lists)
    found, split_gains = [], np.zeros(n_terms)
    line_gains = np.zeros(len(method.regressors.values))
    uncovered = np.ones(sample.target.size, bool)
    while lists.size:
        grower = Grower(sample._replace(lists=lists.copy()), method.limits, method.threads)
        top, node, subtree = _partial_tree(grower, sample, method)
        leaf = subtree.leaves[subtree.n_rows[subtree.leaves].argmax()]
        upper, rule = top.rules(n_terms, np.array([node])), subtree.rules(n_terms, np.array([leaf]))
        rule = rule._replace(low=np.maximum(rule.low, upper.low))
        rule = rule._replace(high=np.minimum(rule.high, upper.high))
        found.append(rule)
        line_gains += subtree.line_gain[leaf]
        for tree, path in (top, top.ancestors(node)), (subtree, subtree.ancestors(leaf)):
            np.add.at(
                split_gains, tree.term[path], tree.gain[path] * rule.n_rows / tree.n_rows[path]
            )
        rows = rows_of(lists[0])
        uncovered[rows] = ~rule.covers(0, sample.values, rows)
        lists = np.compress(uncovered.take(rows_of(lists)).ravel(), lists).reshape(n_terms, -1)
    rules = Rules(*map(np.concatenate, zip(*found, strict=True)))
    return rules, np.concatenate([split_gains, line_gains])


def _partial_tree(grower: Grower, sample: Sample, method: Method) -> tuple[Tree, int, Tree]:
    """Expand the child of lower variance first, until a subtree survives pruning.

    Returns the tree as grown, the node at which that subtree stands, and the pruned subtree.
    """

    def variance(node: Node) -> float:
        rows = grower.rows(node)
        return variance_of(sample.target[rows], sample.weight[rows])

    least = LEAST_SHARE * sample.repeats[grower.rows(grower.root)].sum()
    node, passed = grower.root, []
    while children := grower.split(node):
        calmer, other = children
        if variance(other) < variance(calmer) * (1 - 1e-9):
            calmer, other = other, calmer
        if sample.repeats[grower.rows(calmer)].sum() < least:
            grower.grow(*children)
            break
        passed.append((node, other))
        node = calmer
    subtree = finish_tree(grower.grown(node), sample, method)
    while subtree.right.size == 1 and passed:
        node, other = passed.pop()
        grower.grow(other)
        subtree = finish_tree(grower.grown(node), sample, method)
    top = grower.grown(grower.root)
    return top.tree, int(np.argmax((top.start == node.start) & (top.end == node.end))), subtree
