"""The lasso, ½‖y - Zb‖² + penalty · ‖b‖₁, by coordinate descent and exact steps on the support.

Descent (Friedman, Hastie and Tibshirani 2010) finds which weights are non-zero and their signs.
Given those, the optimum solves a linear system (Osborne, Presnell and Turlach 2000), which settles
in one step what descent on correlated columns does not in millions.
"""

import math
from typing import NamedTuple

import numpy as np

from fastmine._kernels.linear.cholesky import (
    Factor,
    append,
    remove,
    solve_lower,
    solve_upper,
    subtract_multiple,
)
from fastmine._runtime.arrays import Floats, Longs
from fastmine._runtime.intrinsics import is_set
from fastmine._runtime.kernel import kernel

# A bound on the error of a computed correlation, relative to the sizes of the terms in it.
ROUNDING = 4 * float(np.finfo(np.float64).eps)
# An epoch of descent costs about as much as adding this many features to the factor.
FEATURES_AN_EPOCH = 4
# Updated correlations drift by rounding, so they are computed afresh this often.
EPOCHS_A_REFRESH = 8


class State(NamedTuple):
    """A value a feature: its norm, its product with the target, its weight, and its product with
    the residuals."""

    norms: Floats
    targets: Floats
    coef: Floats
    correlations: Floats


@kernel
def assess(state: State, y_norm: float, penalty: float, tol: float) -> tuple[bool, float, float]:
    """Return whether to stop, the duality gap, and the noise in a correlation of unit norm.

    It is time to stop when the gap is within `tol` of twice the objective, which is at most ‖y‖²,
    or when the conditions for the optimum hold to within rounding.
    """
    norms, targets, coef, correlations = state
    magnitude, length, aligned, squared_error = y_norm, 0.0, 0.0, y_norm * y_norm
    for j in range(coef.size):
        magnitude += abs(coef[j]) * norms[j]
        length += abs(coef[j])
        aligned += coef[j] * correlations[j]
        squared_error -= coef[j] * (targets[j] + correlations[j])
    noise, squared_error = ROUNDING * magnitude, max(squared_error, 0.0)
    feasible, optimal = 1.0, True  # the residuals times `feasible` are a point of the dual
    for j in range(coef.size):
        slack = noise * norms[j]
        if abs(correlations[j]) > penalty + slack:
            feasible, optimal = min(feasible, penalty / abs(correlations[j])), False
        elif coef[j] != 0 and abs(correlations[j] - math.copysign(penalty, coef[j])) > slack:
            optimal = False
    gap = (1 - feasible) ** 2 * squared_error / 2 + penalty * length - feasible * aligned
    small = gap + noise * magnitude <= tol * (squared_error + 2 * penalty * length)
    return optimal or small, max(gap, 0.0), noise


@kernel(inline=True)
def best_weight(
    weight: float, correlation: float, norm: float, penalty: float, noise: float
) -> float:
    """The soft-thresholded weight of one feature, with the others fixed."""
    pull = correlation + weight * norm * norm
    if abs(pull) <= penalty + (noise * norm if weight == 0 else 0.0):
        return 0.0
    return (pull - math.copysign(penalty, pull)) / (norm * norm)


@kernel(inner=True)
def descend(gram: Floats, state: State, penalty: float, noise: float) -> None:
    """One epoch of coordinate descent, with covariance updates."""
    norms, _, coef, correlations = state
    for j in range(coef.size):
        weight = best_weight(coef[j], correlations[j], norms[j], penalty, noise)
        if weight != coef[j]:
            subtract_multiple(correlations, weight - coef[j], gram[j])
            coef[j] = weight


@kernel(inner=True)
def recompute_correlations(gram: Floats, state: State) -> None:
    for j in range(state.coef.size):
        state.correlations[j] = state.targets[j]
    for j in range(state.coef.size):
        if state.coef[j] != 0:
            subtract_multiple(state.correlations, state.coef[j], gram[j])


@kernel(inner=True)
def count_unfactored(coef: Floats, factor: Factor) -> int:
    count = 0
    for j in range(coef.size):
        count += (coef[j] != 0) != factor.is_member[j]
    return count


@kernel(inner=True)
def factor_support(
    gram: Floats, coef: Floats, factor: Factor, scratch: Floats, stop: Longs
) -> None:
    for position in range(factor.size[0] - 1, -1, -1):
        if coef[factor.members[position]] == 0 and not is_set(stop):
            remove(factor, position)
    for j in range(coef.size):
        if coef[j] != 0 and not factor.is_member[j] and not is_set(stop):
            append(factor, j, gram[j], scratch)


@kernel(inner=True)
def solve_support(state: State, factor: Factor, penalty: float, step: Floats, stop: Longs) -> None:
    """Move to the optimum for the present signs, dropping each weight that reaches zero.

    The correlations of the support are kept up, and the rest go stale.
    """
    coef, correlations, members = state.coef, state.correlations, factor.members
    while not is_set(stop):
        size = factor.size[0]
        for i in range(size):
            step[i] = correlations[members[i]] - math.copysign(penalty, coef[members[i]])
        solve_lower(factor, step)
        solve_upper(factor, step)
        share, blocker = 1.0, -1
        for i in range(size):
            weight = coef[members[i]]
            if (weight > 0) != (step[i] > 0) and abs(weight) < share * abs(step[i]):
                share, blocker = -weight / step[i], i
        for i in range(size):
            j = members[i]
            correlations[j] -= share * (correlations[j] - math.copysign(penalty, coef[j]))
            coef[j] += share * step[i]
        if blocker < 0:
            return
        coef[members[blocker]] = 0.0
        remove(factor, blocker)


@kernel
def solve_on_gram(
    gram: Floats,
    state: State,
    factor: Factor,
    scratch: Floats,
    y_norm: float,
    penalty: float,
    tol: float,
    most_epochs: int,
    stop: Longs,
) -> tuple[int, bool, float]:
    """Improve `state.coef` until `assess` is content; return the epochs, its verdict and the gap.

    Descent has stalled once it has cost as much as bringing the factor up to date would. Along a
    path the factor is nearly up to date already, so exact steps follow at once.
    """
    epochs = unfinished = 0
    while True:
        if epochs % EPOCHS_A_REFRESH == 0:
            recompute_correlations(gram, state)
        if count_unfactored(state.coef, factor) <= FEATURES_AN_EPOCH * (unfinished + 2):
            factor_support(gram, state.coef, factor, scratch, stop)
            solve_support(state, factor, penalty, scratch, stop)
            recompute_correlations(gram, state)
            unfinished = 0
        done, gap, noise = assess(state, y_norm, penalty, tol)
        if done or epochs >= most_epochs or is_set(stop):
            return epochs, done, gap
        descend(gram, state, penalty, noise)
        epochs += 1
        unfinished += 1


class SparseColumns(NamedTuple):
    """Compressed columns, each still to lose its `pending` mean; `sums` is that times the total
    weight."""

    starts: Longs
    rows: Longs
    values: Floats
    pending: Floats
    sums: Floats


@kernel
def descend_sparse(
    columns: SparseColumns,
    state: State,
    residuals: Floats,
    penalty: float,
    noise: float,
    history: Floats,
) -> None:
    """An epoch of descent for each row of `history`, which records the weights after it.

    `residuals` are kept up but for the pending means, whose share is `shift` in every row.
    """
    coef, shift = state.coef, 0.0
    for epoch in range(history.shape[0]):
        for j in range(coef.size):
            start, end = columns.starts[j], columns.starts[j + 1]
            rows, values = columns.rows[start:end], columns.values[start:end]
            correlation = shift * columns.sums[j]
            for i in range(rows.size):
                correlation += values[i] * residuals[np.uint64(rows[i])]
            weight = best_weight(coef[j], correlation, state.norms[j], penalty, noise)
            change = weight - coef[j]
            if change != 0:
                for i in range(rows.size):
                    residuals[np.uint64(rows[i])] -= change * values[i]
                shift += change * columns.pending[j]
            coef[j] = history[epoch, j] = weight
