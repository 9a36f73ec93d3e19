"""The linear model of each node of an M5' tree (Wang and Witten, 1997).

Columns enter a node's centred Gram matrix by the sweep operator (Goodnight, 1979), most useful
first, and are then dropped while that lowers the estimated error.
"""

import math
from typing import NamedTuple

from fastmine._kernels.dot import dot
from fastmine._runtime.arrays import Bools, Floats, Longs
from fastmine._runtime.intrinsics import is_set
from fastmine._runtime.kernel import kernel

BLOCK = 256
# Shares of a variance. A column that adds less than COLLINEAR of its own to the
# others in a node adds nothing. One that adds less than NARROW of the whole table's could take a
# wild weight, and needs STRONG_EVIDENCE, a squared t statistic.
COLLINEAR = 1e-9
NARROW = 1e-4
EXACT = 1e-14
CONSTANT = 1e-25  # of the squared mean
STRONG_EVIDENCE = 25.0
# A node with few rows to spare also needs evidence in step with each weight, measured in standard
# deviations of the whole table. This is a normal prior with a scale of STEEP.
FEW_ROWS = 60
STEEP = 5.0
TIE = 1.0 + 1e-7
ROUNDING = 2.0**-51


class Rows(NamedTuple):
    """The rows in the tree's order, so that each node is a stretch of them."""

    values: Floats  # (columns + 1, rows), with the target last
    weight: Floats
    variance: Floats  # of each of those in the whole table
    table_size: int  # a rule's tree holds only some of the table's rows


class Nodes(NamedTuple):
    start: Longs
    end: Longs
    n_distinct: Floats  # copies of a row are no evidence that a line through it is right
    candidates: Bools  # (nodes, columns)


class Models(NamedTuple):
    coefficients: Floats  # (nodes, columns + 1), zero at first, with the intercept last
    fits: Floats  # rows of absolute error, squared error (both 0 if exact), parameters and 0
    spread: Floats  # the weight times the targets' standard deviation
    line_gain: Floats  # (nodes, columns), zero at first: each one's part in lowering that


class Work(NamedTuple):
    """Arrays by a node's candidate columns, with the target after them."""

    column: Longs
    mean: Floats
    spread: Floats  # the sum of squared deviations
    used: Bools
    gram: Floats
    block: Floats  # (columns + 2, BLOCK)


@kernel(inner=True, reassociate=True)
def _mean(values: Floats, weight: Floats) -> tuple[float, float]:
    """The weighted mean, exact for equal values, and the total weight."""
    total = shift = 0.0
    for i in range(values.size):
        total += weight[i]
        shift += weight[i] * _minus(values[i], values[0])
    return values[0] + shift / total, total


@kernel(inline=True)
def _minus(value: float, centre: float) -> float:
    """A subtraction that the compiler may not reorder with the sum around it."""
    return value - centre


@kernel(inner=True)
def _fill_gram(rows: Rows, start: int, end: int, size: int, work: Work, stop: Longs) -> None:
    gram, block = work.gram, work.block
    for j in range(size + 1):
        for k in range(j + 1):
            gram[j, k] = 0.0
    for first in range(start, end, BLOCK):
        if is_set(stop):
            break
        length = BLOCK if first + BLOCK < end else end - first
        weight, weighted = rows.weight[first:], block[size + 1][:length]
        for j in range(size + 1):
            values, centred, mean = rows.values[work.column[j]][first:], block[j], work.mean[j]
            for i in range(length):
                centred[i] = values[i] - mean
                weighted[i] = weight[i] * centred[i]
            for k in range(j + 1):
                gram[j, k] += dot(weighted, block[k])
    for j in range(size + 1):
        work.spread[j], work.used[j] = gram[j, j], False
        for k in range(j):
            gram[k, j] = gram[j, k]


@kernel(inner=True)
def _sweep(work: Work, size: int, k: int) -> None:
    """Put column `k` into the model, or take it out."""
    pivot_row = work.gram[k][: size + 1]
    inverse = 1.0 / pivot_row[k]
    pivot_row[k] = 1.0
    for j in range(size + 1):
        pivot_row[j] *= inverse
    for i in range(size + 1):
        if i != k:
            row = work.gram[i]
            ratio, row[k] = row[k], 0.0
            for j in range(size + 1):
                row[j] -= ratio * pivot_row[j]
    work.used[k] = not work.used[k]


@kernel(inner=True)
def _enter_columns(work: Work, size: int, count: float, weight: float) -> int:
    """Enter the columns that add anything, while rows outnumber parameters; return how many."""
    gram, entered = work.gram, 0
    while entered + 3 <= count and gram[size, size] > EXACT * work.spread[size]:
        best, best_gain = -1, 0.0
        for k in range(size):
            floor = COLLINEAR * work.spread[k] + CONSTANT * weight * work.mean[k] * work.mean[k]
            if not work.used[k] and gram[k, k] > floor:
                gain = gram[k, size] / gram[k, k] * gram[k, size]
                if gain > best_gain * TIE:
                    best, best_gain = k, gain
        if best < 0:
            break
        _sweep(work, size, best)
        entered += 1
    return entered


@kernel(inner=True)
def _drop_columns(
    rows: Rows, work: Work, size: int, entered: int, count: float, weight: float, is_whole: bool
) -> None:
    """Drop the least useful column for as long as the estimated error does not rise."""
    gram, target_variance = work.gram, rows.variance[work.column[size]]
    while entered:
        v = entered + 1.0
        squares = gram[size, size] if gram[size, size] > 0.0 else 0.0
        squares += EXACT * work.spread[size]
        squares += 1e-6 * CONSTANT * weight * work.mean[size] * work.mean[size]
        noise = squares / (count - v)
        saving = (count + v) / (count - v) * (count - v + 1.0) / (count + v - 1.0)
        worst, worst_loss = -1, 1.0
        for k in range(size):
            if work.used[k]:
                slope, variance = gram[k, size], rows.variance[work.column[k]]
                allowed = squares * (saving * saving - 1.0)
                if gram[k, k] * NARROW * weight * variance > 1.0:
                    allowed += noise * STRONG_EVIDENCE
                if count - v < FEW_ROWS and not is_whole:
                    allowed += noise * slope * slope * variance / (STEEP * STEEP * target_variance)
                loss = slope / gram[k, k] * slope / allowed
                if loss < worst_loss * TIE:
                    worst, worst_loss = k, loss
        if worst < 0:
            break
        _sweep(work, size, worst)
        entered -= 1


@kernel(inner=True)
def _errors(rows: Rows, start: int, end: int, size: int, work: Work) -> tuple[float, float]:
    """The weighted sums of absolute and of squared residuals."""
    residuals, squares = work.block[0], work.block[1]
    absolute = squared = 0.0
    for first in range(start, end, BLOCK):
        length = BLOCK if first + BLOCK < end else end - first
        target, mean = rows.values[work.column[size]][first:], work.mean[size]
        for i in range(length):
            residuals[i] = target[i] - mean
        for k in range(size):
            if work.used[k]:
                values, mean = rows.values[work.column[k]][first:], work.mean[k]
                slope = work.gram[k, size]
                for i in range(length):
                    residuals[i] -= slope * (values[i] - mean)
        for i in range(length):
            residuals[i], squares[i] = abs(residuals[i]), residuals[i] * residuals[i]
        absolute += dot(residuals[:length], rows.weight[first:])
        squared += dot(squares[:length], rows.weight[first:])
    return absolute, squared


@kernel(inner=True)
def _store_model(
    rows: Rows,
    start: int,
    end: int,
    size: int,
    weight: float,
    work: Work,
    models: Models,
    node: int,
) -> None:
    absolute, squared = _errors(rows, start, end, size, work)
    spread = math.sqrt(weight * (work.spread[size] if size else squared))
    coefficients, gains = models.coefficients[node], models.line_gain[node]
    intercept, magnitude, effects, parameters = work.mean[size], abs(work.mean[size]), 0.0, 1
    for k in range(size):
        if work.used[k]:
            slope = coefficients[work.column[k]] = work.gram[k, size]
            intercept -= slope * work.mean[k]
            magnitude += abs(slope * work.mean[k])
            effects += slope * slope * work.spread[k]
            parameters += 1
    coefficients[coefficients.size - 1] = intercept
    for k in range(size):
        if work.used[k]:
            share = work.gram[k, size] * work.gram[k, size] * work.spread[k] / effects
            gains[work.column[k]] = share * (spread - math.sqrt(weight * squared))
    if parameters > 1 and absolute <= 1e-10 * spread + ROUNDING * magnitude * weight:
        absolute = squared = 0.0
    fit = models.fits[node]
    fit[0], fit[1], fit[2], models.spread[node] = absolute, squared, parameters, spread


@kernel
def fit_node_models(
    rows: Rows, nodes: Nodes, first: int, last: int, models: Models, work: Work, stop: Longs
) -> None:
    """Fit the models of nodes `first` to `last - 1`."""
    target = rows.values.shape[0] - 1
    for node in range(first, last):
        if is_set(stop):
            return
        start, end, count = nodes.start[node], nodes.end[node], nodes.n_distinct[node]
        size, weight = 0, 0.0
        for column in range(target + 1):
            if column == target or nodes.candidates[node, column]:
                values = rows.values[column][start:end]
                work.column[size] = column
                work.mean[size], weight = _mean(values, rows.weight[start:end])
                size += column < target
        if size:
            _fill_gram(rows, start, end, size, work, stop)
            entered = _enter_columns(work, size, count, weight)
            _drop_columns(rows, work, size, entered, count, weight, end - start == rows.table_size)
        _store_model(rows, start, end, size, weight, work, models, node)
