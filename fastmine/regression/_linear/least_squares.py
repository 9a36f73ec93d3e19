"""Least squares with an optional ridge penalty, refined to the exact solution's digits."""

import warnings
from typing import NamedTuple

import numpy as np
import scipy.sparse.linalg
from sklearn.exceptions import ConvergenceWarning

from fastmine._kernels.linear.compensated import add_rows, add_sparse_rows, centre_and_weigh
from fastmine._runtime.arrays import Floats, kernel_array
from fastmine.regression._linear.design import EPSILON, Design
from fastmine.regression._linear.factor import right_spectrum, whitener

# Sparse data with more columns are solved iteratively, with no square matrix.
MOST_FACTORISED_SPARSE_COLUMNS = 2000
MOST_REFINEMENTS = 12
TILE = 256


class Solution(NamedTuple):
    """`inverse` and `basis` are from `whitener`, if the Gram matrix was factorised."""

    coef: Floats
    intercept: float
    squared_error: float
    inverse: Floats | None = None
    basis: Floats | None = None


def least_squares(design: Design, penalty: float = 0.0) -> Solution:
    """Minimise the squared error plus `penalty` times the squared weights."""
    if is_iterative(design):
        return _solution(design, _iterate(design, penalty))
    if penalty and design.is_wide:
        return _solution(design, ridge_path(design, np.array([penalty]))[:, 0])
    inverse, basis = whitener(design, penalty)
    return Solution(*_refine(design, penalty, inverse), inverse, basis)


def ridge_path(design: Design, penalties: Floats) -> Floats:
    """The weights for each penalty, one a column."""
    if is_iterative(design):
        return np.column_stack([_iterate(design, penalty) for penalty in penalties])
    values, vectors = right_spectrum(design, penalties.min())
    correlations = design.Z.correlate(design.y) @ vectors
    return vectors @ (correlations[:, None] / np.add.outer(values**2, penalties))


def is_iterative(design: Design) -> bool:
    return design.is_sparse and design.n_columns > MOST_FACTORISED_SPARSE_COLUMNS


def _solution(design: Design, coef: Floats) -> Solution:
    residuals = design.y - design.Z.times(coef)
    return Solution(coef, float(design.intercept(coef)), float(residuals @ residuals))


def _refine(design: Design, penalty: float, inverse: Floats) -> tuple[Floats, float, float]:
    """Corrected semi-normal equations (Björck 1987), with gradients in twice the precision."""
    coef = inverse @ (design.Z.correlate(design.y) @ inverse)
    # A step leaves at most about this share of its own size as error.
    rate = 256 * EPSILON * np.square(inverse * design.norms[:, None]).sum()
    last_size = np.inf
    for _ in range(MOST_REFINEMENTS):
        gradient, intercept, squared_error = long_gradient(
            design, np.stack([coef, np.zeros_like(coef)])
        )
        whitened = (gradient.sum(axis=0) - penalty * coef) @ inverse
        step = inverse @ whitened
        coef = coef + step
        size = float(np.linalg.norm(whitened))
        error = rate * np.linalg.norm(step * design.norms)
        settled = error <= EPSILON * np.abs(coef) * design.norms
        if size >= last_size / 4 or settled[design.norms > 0].all():
            break
        last_size = size
    return coef, float(intercept - design.means @ step), squared_error


def long_gradient(design: Design, coef: Floats) -> tuple[Floats, float, float]:
    """For long `coef`, from the data as given: long `Z.T @ residuals`, the best intercept and the
    squared error."""
    X, y = design.data.X, design.data.y
    residuals = np.stack([y, np.zeros_like(y)])
    _add_long_product(X.T, -coef, residuals)
    weights = kernel_array(design.weights, np.float64)
    intercept, squared_error = centre_and_weigh(residuals, weights, design.data.fit_intercept)
    gradient = np.zeros(coef.shape)
    _add_long_product(X, residuals, gradient)
    return gradient, intercept, squared_error


def _add_long_product(matrix: Floats, factors: Floats, totals: Floats) -> None:
    """`totals += factors @ matrix` for long vectors, a tile of the matrix at a time."""
    if scipy.sparse.issparse(matrix):
        rows = scipy.sparse.csr_array(matrix)
        starts, places = (kernel_array(part, np.int64) for part in (rows.indptr, rows.indices))
        add_sparse_rows(starts, places, kernel_array(rows.data, np.float64), factors, totals)
        return
    n_rows, n_columns = matrix.shape
    height, width = (max(TILE, TILE**2 // max(other, 1)) for other in (n_columns, n_rows))
    for top in range(0, n_rows, height):
        for left in range(0, n_columns, width):
            tile = kernel_array(matrix[top : top + height, left : left + width], np.float64)
            add_rows(tile, factors, totals, top, left)


def _iterate(design: Design, penalty: float) -> Floats:
    """LSQR on standardised columns, until rounding stops it."""
    Z, n_rows, root = design.Z, design.n_rows, np.sqrt(penalty)
    scales = np.zeros(design.n_columns)
    np.divide(1.0, np.hypot(design.norms, root), out=scales, where=design.norms > 0)
    stacked = scipy.sparse.linalg.LinearOperator(
        (n_rows + scales.size, scales.size),
        matvec=lambda coef: np.append(Z.times(scales * coef), root * scales * coef),
        rmatvec=lambda rows: scales * (Z.correlate(rows[:n_rows]) + root * rows[n_rows:]),
        dtype=np.float64,
    )
    target = np.append(design.y, np.zeros(scales.size))
    most_steps = 100 * min(n_rows, scales.size) + 1000
    coef, _, steps, *_ = scipy.sparse.linalg.lsqr(
        stacked, target, atol=4 * EPSILON, btol=4 * EPSILON, conlim=0, iter_lim=most_steps
    )
    if steps >= most_steps:
        message = "the sparse columns are too nearly dependent to converge: raise the ridge penalty"
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return scales * coef
