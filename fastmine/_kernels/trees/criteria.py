"""The cost of each cut of one sorted list: `cost[i]` is for sending entries 0..i to the left.

Running sums come first and the costs in a second loop, which the compiler can vectorise.
"""

import math
from typing import NamedTuple

import numpy as np

from fastmine._kernels.trees.sample import Sample, row_of, tied
from fastmine._runtime.arrays import Floats, Longs
from fastmine._runtime.kernel import kernel

SDR, GINI, ERRORS, LINES = range(4)

# Under a square root, the rounding error of a side with one value would be large enough to decide
# between cuts. This factor makes that side's spread exactly zero.
BELOW_ROUNDING = 1.0 - 1e-11
# Of two cuts with equally many errors, the purer wins.
PURITY_SHARE = 1e-7


class Scan(NamedTuple):
    """Work arrays as long as the largest node, or as the number of classes."""

    weight: Floats  # the running weight; 1, 2, 3... for unweighted rows
    first: Floats
    second: Floats
    cost: Floats
    cost_bits: Longs  # the same memory: integers order like non-negative floats, and vectorise
    node_classes: Floats
    left_classes: Floats


@kernel(inner=True)
def target_spread(sample: Sample, entries: Longs) -> tuple[float, float, float]:
    """The weight, mean and standard deviation of a node's targets; exactly 0 if all are equal."""
    origin = sample.target[row_of(entries[0])]
    total = shift = squares = 0.0
    for i in range(entries.size):
        row = row_of(entries[i])
        weight = sample.weight[row] if sample.weighted else 1.0
        total += weight
        shift += weight * (sample.target[row] - origin)
    mean = origin + shift / total
    for i in range(entries.size):
        row = row_of(entries[i])
        weight = sample.weight[row] if sample.weighted else 1.0
        deviation = sample.target[row] - mean
        squares += weight * deviation * deviation
    return total, mean, math.sqrt(squares / total)


@kernel(inline=True)
def sdr_costs(sample: Sample, entries: Longs, mean: float, scan: Scan) -> None:
    """Each side's weight times its standard deviation, summed (Quinlan, 1992)."""
    target, weights, sums, squares = sample.target, scan.weight, scan.first, scan.second
    total = total_sum = total_squares = 0.0
    if sample.weighted:
        for i in range(entries.size):
            row = row_of(entries[i])
            deviation = target[row] - mean
            total += sample.weight[row]
            total_sum += sample.weight[row] * deviation
            total_squares += sample.weight[row] * deviation * deviation
            weights[i], sums[i], squares[i] = total, total_sum, total_squares
    else:
        total = float(entries.size)
        for i in range(entries.size):
            deviation = target[row_of(entries[i])] - mean
            total_sum += deviation
            total_squares += deviation * deviation
            sums[i], squares[i] = total_sum, total_squares
    cost, following = scan.cost, entries[1:]
    for i in range(following.size):
        right_sum = total_sum - sums[i]
        left = BELOW_ROUNDING * weights[i] * squares[i] - sums[i] * sums[i]
        right = BELOW_ROUNDING * (total - weights[i]) * (total_squares - squares[i])
        right -= right_sum * right_sum
        both = math.sqrt(left if left > 0.0 else 0.0) + math.sqrt(right if right > 0.0 else 0.0)
        cost[i] = np.inf if tied(entries[i], following[i]) else both


@kernel(inner=True)
def class_impurity(sample: Sample, entries: Longs, scan: Scan) -> tuple[float, float]:
    """Weigh a node's classes; return its Gini impurity times its weight, and its errors."""
    classes = scan.node_classes
    for label in range(classes.size):
        classes[label] = 0.0
    for i in range(entries.size):
        row = row_of(entries[i])
        classes[np.uint64(sample.target[row])] += sample.weight[row] if sample.weighted else 1.0
    total = largest = impurity = 0.0
    for label in range(classes.size):
        total += classes[label]
        largest = classes[label] if classes[label] > largest else largest
    for label in range(classes.size):
        impurity += classes[label] * (total - classes[label])
    return impurity / total, total - largest


@kernel(inline=True)
def gini_costs(sample: Sample, entries: Longs, scan: Scan) -> None:
    """Each side's weight times its Gini impurity, summed (Breiman et al., 1984)."""
    node, left = scan.node_classes, scan.left_classes
    weights, squares, products = scan.weight, scan.first, scan.second
    total = left_squares = product = node_squares = 0.0
    for k in range(node.size):
        left[k] = 0.0
        node_squares += node[k] * node[k]
    for i in range(entries.size):
        row = row_of(entries[i])
        label = np.uint64(sample.target[row])
        weight = sample.weight[row] if sample.weighted else 1.0
        total += weight
        left_squares += weight * (2.0 * left[label] + weight)
        product += weight * node[label]
        left[label] += weight
        weights[i], squares[i], products[i] = total, left_squares, product
    cost, following = scan.cost, entries[1:]
    for i in range(following.size):
        right_squares = node_squares - 2.0 * products[i] + squares[i]
        right = total - weights[i]
        right_purity = right_squares / right
        # Rounding can break these bounds where one side has almost no weight.
        right_purity = right_purity if 0.0 <= right_purity <= right else right
        both = abs(total - squares[i] / weights[i] - right_purity)
        cost[i] = np.inf if tied(entries[i], following[i]) else both


@kernel(inner=True)
def error_costs(sample: Sample, entries: Longs, scan: Scan) -> None:
    """Turn Gini costs into the weight misclassified when each side takes its largest class."""
    node, left = scan.node_classes, scan.left_classes
    total = scan.weight[entries.size - 1]
    for k in range(node.size):
        left[k] = 0.0
    for i in range(entries.size - 1):
        row = row_of(entries[i])
        left[np.uint64(sample.target[row])] += sample.weight[row]
        most_left = most_right = 0.0
        for k in range(node.size):
            most_left = left[k] if left[k] > most_left else most_left
            most_right = node[k] - left[k] if node[k] - left[k] > most_right else most_right
        scan.cost[i] = abs(total - most_left - most_right) + PURITY_SHARE * scan.cost[i]
