"""Score cuts by the residuals of a least-squares fit on each side.

A fit at every cut would be too slow. Each column is tried at a grid of cuts, and the grid is
narrowed around the best one until it holds neighbouring cuts.
"""

import math
from typing import NamedTuple

import numpy as np

from fastmine._kernels.trees.sample import Sample, row_of
from fastmine._runtime.arrays import Floats, Longs
from fastmine._runtime.kernel import kernel

GRID = 12
COLLINEAR = 1e-9
EXACT = 1e-13


class Lines(NamedTuple):
    """Work arrays. The terms are 1, the line columns, the split column and the target."""

    centre: Floats
    terms: Floats
    node: Floats  # sums of products of terms, in the lower triangle
    left: Floats
    before: Floats  # `left` at the start of the stretch being searched
    factor: Floats


@kernel(inner=True)
def _combine(out: Floats, first: Floats, scale: float, second: Floats) -> None:
    for i in range(out.shape[0]):
        for j in range(i + 1):
            out[i, j] = first[i, j] + scale * second[i, j]


@kernel(inner=True)
def _add_rows(sample: Sample, column: int, entries: Longs, lines: Lines, sums: Floats) -> None:
    terms, centre, columns = lines.terms, lines.centre, sample.line_columns
    size = terms.size
    for entry in entries:
        row = row_of(entry)
        for j in range(columns.size):
            terms[j + 1] = sample.values[columns[j], row] - centre[j + 1]
        terms[size - 2] = sample.values[column, row] - centre[size - 2]
        terms[size - 1] = sample.target[row] - centre[size - 1]
        for i in range(size):
            scaled, line = sample.weight[row] * terms[i], sums[i]
            for j in range(i + 1):
                line[j] += scaled * terms[j]


@kernel(inner=True)
def _residual_cost(factor: Floats, node: Floats) -> float:
    """Weight times the residuals' standard deviation, by elimination in place."""
    last = factor.shape[0] - 1
    weight = factor[0, 0]
    for k in range(last):
        if factor[k, k] > COLLINEAR * node[k, k]:
            for i in range(k + 1, last + 1):
                ratio = factor[i, k] / factor[k, k]
                for j in range(k + 1, i + 1):
                    factor[i, j] -= ratio * factor[j, k]
    squares = weight * (factor[last, last] - EXACT * node[last, last])
    return math.sqrt(squares) if squares > 0.0 else 0.0


@kernel(inner=True)
def line_cost(sample: Sample, column: int, entries: Longs, lines: Lines) -> float:
    """Sum the node's products for cuts of `column`, and return the cost of not cutting."""
    size, middle = lines.terms.size, row_of(entries[entries.size // 2])
    lines.terms[0] = 1.0
    for j in range(sample.line_columns.size):
        lines.centre[j + 1] = sample.values[sample.line_columns[j], middle]
    lines.centre[size - 2] = sample.values[column, middle]
    lines.centre[size - 1] = sample.target[middle]
    for i in range(size):
        for j in range(size):
            lines.node[i, j] = lines.before[i, j] = 0.0
    _add_rows(sample, column, entries, lines, lines.node)
    _combine(lines.factor, lines.node, 0.0, lines.node)
    return _residual_cost(lines.factor, lines.node)


@kernel(inner=True)
def best_line_cut(
    sample: Sample, column: int, entries: Longs, cuts: Longs, tie: float, lines: Lines
) -> tuple[float, int]:
    """The least cost found among `cuts`, which count entries on the left, and its cut.

    `line_cost` must have been called for this node and column.
    """
    best_cost, best = np.inf, 0
    low, high, start = 0, cuts.size, 0
    while True:
        step = (high - low - 1) // GRID + 1
        _add_rows(sample, column, entries[start : cuts[low]], lines, lines.before)
        _combine(lines.left, lines.before, 0.0, lines.before)
        done = start = cuts[low]
        for i in range(low, high, step):
            _add_rows(sample, column, entries[done : cuts[i]], lines, lines.left)
            done = cuts[i]
            _combine(lines.factor, lines.left, 0.0, lines.left)
            cost = _residual_cost(lines.factor, lines.node)
            _combine(lines.factor, lines.node, -1.0, lines.left)
            cost += _residual_cost(lines.factor, lines.node)
            if cost < best_cost - tie:
                best_cost, best = cost, i
        if step == 1:
            return best_cost, cuts[best]
        low = best - step + 1 if best - step >= low else low
        high = best + step if best + step < high else high
