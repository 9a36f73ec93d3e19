"""Grow an M5' tree, fit a model at each node, prune, and smooth."""

import itertools
from typing import NamedTuple

import numpy as np

from fastmine._kernels.trees import node_models, traversal
from fastmine._kernels.trees.criteria import LINES, SDR
from fastmine._kernels.trees.growth import Limits
from fastmine._kernels.trees.node_models import Models, Nodes, Rows, Work
from fastmine._kernels.trees.sample import Sample
from fastmine._runtime.arrays import Bools, Floats, Ints
from fastmine._runtime.pool import run_tasks, stop_flag
from fastmine._trees.growing import SMALL_WORK, TASKS_A_THREAD, Grown, grow_tree
from fastmine._trees.terms import Terms
from fastmine._trees.training import Training
from fastmine._trees.tree import Rules, Tree

# A split is the best of many, so pruning counts it as several parameters.
SPLIT_COST = 3.0
# A node with this many rows a parameter is offered every column.
ROWS_A_PARAMETER = 3
# In smoothing, a parent's model counts as up to this many rows.
PARENT_ROWS = 10.0
# With this many rows to spare, an exact fit is no accident.
PROOF_ROWS = 10
MOST_LINE_COLUMNS = 12
HASH_MULTIPLIER = 0x9E3779B97F4A7C15
NODE_OVERHEAD = 32  # in rows


class Regressors(NamedTuple):
    """The columns that node models may use; none for a regression tree."""

    values: Floats  # (regressors, rows)
    variance: Floats  # of each, and then of the target
    split_term: list[int]  # for each one's feature
    is_original: Bools  # by row: not a copy of an earlier one


class Method(NamedTuple):
    regressors: Regressors
    limits: Limits
    prune: bool
    smoothing: bool
    threads: int
    split_cost: float = SPLIT_COST


def regressors_of(training: Training) -> Regressors:
    terms, sample = training.terms, training.sample
    values = terms.matrix(terms.regressors, training.values)
    variance = np.array([variance_of(row, sample.weight) for row in (*values, sample.target)])
    split_term = [terms.split_term(term.feature) for term in terms.regressors]
    is_original = _originals(sample) if split_term else np.ones(sample.target.size, bool)
    return Regressors(values, variance, split_term, is_original)


def _originals(sample: Sample) -> Bools:
    """Copies are found by a 64-bit hash: a collision would only cost a node one row of evidence."""
    hashes = np.zeros(sample.target.size, np.uint64)
    for column in (*sample.values, sample.target):
        hashes ^= (column + 0.0).view(np.uint64)  # adding 0 turns -0 into 0
        hashes ^= hashes >> 32
        hashes *= HASH_MULTIPLIER
        hashes ^= hashes >> 32
    is_original = np.zeros(hashes.size, bool)
    is_original[np.unique(hashes, return_index=True)[1]] = True
    return is_original


def variance_of(values: Floats, weight: Floats) -> float:
    total = weight.sum()
    deviations = values - np.einsum("i,i", values, weight) / total
    return np.einsum("i,i", deviations * deviations, weight) / total


def fit_tree(sample: Sample, method: Method) -> Tree:
    """This reorders the sample's lists."""
    limits = method.limits
    if limits.criterion == LINES:
        sample = sample._replace(line_columns=_line_columns(sample, method))
        limits = limits._replace(min_leaf=max(limits.min_leaf, 2.0 * sample.line_columns.size + 2))
    return finish_tree(grow_tree(sample, limits, method.threads), sample, method)


def finish_tree(grown: Grown, sample: Sample, method: Method) -> Tree:
    tree, (coefficients, fits, spread, line_gain) = grown.tree, _fit_models(grown, sample, method)
    inner = np.flatnonzero(tree.right)
    # Splits by lines are credited like the others, with the fall in standard deviation.
    tree.gain[inner] = (spread[inner] - spread[inner + 1] - spread[tree.right[inner]]).clip(0)
    tree = tree._replace(value=coefficients, line_gain=line_gain)
    if method.prune:
        kept = np.ones(tree.right.size, bool)
        traversal.prune_models(tree.right, tree.n_rows, fits.copy(), method.split_cost, kept)
        tree = tree.keeping(kept)
        fits = fits[kept]
    return _smoothed(tree, fits[:, 0], fits[:, 2]) if method.smoothing else tree


def fold_fixed_terms(member: Tree | Rules, terms: Terms) -> None:
    """Move into the intercept each 0/1 term that a leaf's own conditions settle.

    Smoothing brings such terms down from the nodes above, and they only lengthen a printed line.
    """
    indicators = [(k, term) for k, term in enumerate(terms.regressors) if term.kind != "number"]
    if not indicators:
        return
    rules = member.rules(len(terms.splits)) if isinstance(member, Tree) else member
    rows = member.leaves if isinstance(member, Tree) else np.arange(len(rules.low))
    for k, term in indicators:
        # A feature's term for missing values comes just before that for its number.
        split = terms.split_term(term.feature) - (term.kind == "missing")
        always, never = rules.low[:, split] >= term.level, rules.high[:, split] < term.level + 1
        member.value[rows[always], -1] += member.value[rows[always], k]
        member.value[rows[always | never], k] = 0


def _line_columns(sample: Sample, method: Method) -> Ints:
    """All split terms, or those from which an ordinary tree gains most."""
    n_terms = len(sample.lists)
    if n_terms <= MOST_LINE_COLUMNS:
        return np.arange(n_terms, dtype=np.int32)
    limits = method.limits._replace(criterion=SDR)
    tree = grow_tree(sample._replace(lists=sample.lists.copy()), limits, method.threads).tree
    gains = tree.gains(n_terms)
    return np.argsort(-gains, kind="stable")[:MOST_LINE_COLUMNS].astype(np.int32)


def _candidates(tree: Tree, sample: Sample, regressors: Regressors) -> Bools:
    """M5' offers a node the features that its splits use. One with rows to spare gets them all."""
    if not regressors.split_term:
        return np.zeros((tree.right.size, 0), bool)
    tests = np.zeros((tree.right.size, len(sample.lists)))
    tests[np.arange(len(tests)), tree.term] = tree.right > 0
    tests[:, sample.line_columns] = 1
    candidates = (tree.summed_upwards(tests) > 0).take(regressors.split_term, axis=1)
    candidates[tree.n_rows >= ROWS_A_PARAMETER * (len(regressors.split_term) + 1)] = True
    return candidates


def _fit_models(grown: Grown, sample: Sample, method: Method) -> Models:
    tree, order, regressors = grown.tree, grown.rows, method.regressors
    width, n_nodes = len(regressors.values), tree.right.size
    values = np.empty((width + 1, order.size))
    regressors.values.take(order, axis=1, out=values[:-1], mode="clip")
    values[-1] = sample.target[order]
    rows = Rows(values, sample.weight[order], regressors.variance, sample.target.size)
    candidates = _candidates(tree, sample, regressors)
    nodes = Nodes(grown.start, grown.end, grown.totals(regressors.is_original), candidates)
    models = Models(*(np.zeros((n_nodes, *shape)) for shape in ([width + 1], [4], [], [width])))
    size, stop = int(candidates[0].sum()) + 1, stop_flag()

    def fit(part: tuple[int, int]) -> None:
        column, used = np.empty(size, np.int64), np.zeros(size, bool)
        mean, spread = np.empty((2, size))
        gram, block = np.empty((size, size)), np.empty((size + 1, node_models.BLOCK))
        work = Work(column, mean, spread, used, gram, block)
        node_models.fit_node_models(rows, nodes, *part, models, work, stop)

    if values.size <= SMALL_WORK:
        fit((0, n_nodes))
        return models
    cost = np.cumsum(grown.end - grown.start + NODE_OVERHEAD)
    shares = np.linspace(0, cost[-1], TASKS_A_THREAD * method.threads + 1)
    edges = np.searchsorted(cost, shares, side="right").tolist()
    run_tasks(fit, list(itertools.pairwise(edges)), method.threads, stop=stop)
    return models


def _smoothed(tree: Tree, error: Floats, parameters: Floats) -> Tree:
    """M5's smoothing, with a parent weighed by how little its subtree improves on it.

    A parent counts for nothing above exact leaves, so exact fits stay exact.
    """
    below = tree.summed_upwards((error * (tree.right == 0))[:, None])[:, 0]
    remaining = np.divide(below, error, out=np.zeros_like(error), where=error > 0).clip(0, 1)
    trust = tree.n_rows / (tree.n_rows + PARENT_ROWS * remaining[tree.parent] * np.sqrt(parameters))
    smoothed = np.empty_like(tree.value)
    traversal.smooth(tree.parent, trust, tree.value, smoothed, np.empty_like(trust))
    exact = (error == 0) & ((tree.n_rows >= parameters + PROOF_ROWS) | (below[0] == 0))
    smoothed[exact] = tree.value[exact]
    return tree._replace(value=smoothed)
