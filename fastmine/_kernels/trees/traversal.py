"""Passes over a grown tree. Nodes are in preorder: a left child follows its parent, and `right`
gives the other child, or 0 at a leaf."""

import numpy as np

from fastmine._runtime.arrays import Bools, Floats, Longs
from fastmine._runtime.kernel import kernel

TIE = 1.0 + 1e-9


@kernel
def sum_upwards(right: Longs, values: Floats) -> None:
    """Add to each inner node's row of `values` the rows of all nodes below it."""
    for node in range(right.size - 1, -1, -1):
        if right[node]:
            for j in range(values.shape[1]):
                values[node, j] += values[node + 1, j] + values[right[node], j]


@kernel(inline=True)
def _inflation(count: float, parameters: float) -> float:
    """How much an error on the training rows understates that on new ones (Quinlan, 1992)."""
    return (count + parameters) / (count - parameters) if parameters < count else np.inf


@kernel
def prune_models(right: Longs, count: Floats, fits: Floats, split_cost: float, kept: Bools) -> None:
    """Clear `kept` for the children of nodes whose subtree is not clearly better than their model.

    A subtree must win on both mean absolute and root mean squared error, with each split counted
    as `split_cost` parameters. A row of `fits` comes in as the absolute error, squared error,
    parameters and splits of the node's own model, and goes out as those of its pruned subtree.
    """
    for node in range(right.size - 1, -1, -1):
        if right[node]:
            own, left, other = fits[node], fits[node + 1], fits[right[node]]
            absolute, squared = left[0] + other[0], left[1] + other[1]
            parameters, splits = left[2] + other[2], left[3] + other[3] + 1.0
            if absolute == 0.0:
                better = own[0] > 0.0 and parameters + splits < count[node]
            else:
                ratio = _inflation(count[node], parameters + split_cost * splits)
                ratio *= TIE / _inflation(count[node], own[2])
                better = absolute * ratio < own[0] and squared * ratio * ratio < own[1]
            kept[node + 1] = kept[right[node]] = better
            if better:
                own[0], own[1], own[2], own[3] = absolute, squared, parameters, splits


@kernel
def prune_errors(right: Longs, errors: Floats, kept: Bools) -> None:
    """As `prune_models`, for errors that are already estimates for new rows."""
    for node in range(right.size - 1, -1, -1):
        left, other = node + 1, right[node]
        if other:
            below = errors[left] + errors[other]
            kept[left] = kept[other] = below * TIE < errors[node]
            if kept[left]:
                errors[node] = below


@kernel
def clear_downwards(parent: Longs, kept: Bools) -> None:
    """Clear `kept` below every node where it is clear."""
    for node in range(1, parent.size):
        kept[node] &= kept[parent[node]]


@kernel
def smooth(parent: Longs, trust: Floats, models: Floats, smoothed: Floats, reach: Floats) -> None:
    """Blend each node's model with its ancestors', as M5 does on the way from a leaf to the root.

    What comes up from a node keeps the share `trust[node]`; its parent's model gives the rest.
    """
    reach[0] = 1.0
    for j in range(models.shape[1]):
        smoothed[0, j] = models[0, j]
    for node in range(1, parent.size):
        above = parent[node]
        reach[node] = reach[above] * trust[node]
        for j in range(models.shape[1]):
            change = models[node, j] - models[above, j]
            smoothed[node, j] = smoothed[above, j] + reach[node] * change


@kernel
def find_leaves(
    right: Longs, column: Longs, threshold: Floats, values: Floats, start: int, leaves: Longs
) -> None:
    """Store the leaf of each row from `start` on; `values` is (columns, rows)."""
    for i in range(leaves.size):
        node = 0
        while right[node]:
            node = node + 1 if values[column[node], start + i] <= threshold[node] else right[node]
        leaves[i] = node
