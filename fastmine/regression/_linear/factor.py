"""Factorisations of a design that reveal its rank, whatever the units of its columns.

The common paths call only NumPy's LAPACK. SciPy's wheels bring a second BLAS, and the idle threads
of each spin on the cores that the other needs, which doubles the time of a fit.
"""

import copy
from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy.linalg.lapack import dpstrf

from fastmine._runtime.arrays import Floats, Longs
from fastmine.regression._linear.design import EPSILON, Design

# A Gram matrix is trusted for directions that hold at least this share of its scale, which leaves
# them about ten digits. Fainter ones are measured on the data themselves.
TRUSTED_SHARE = 1e-6


class Root(NamedTuple):
    """An upper trapezoid with a row for each independent column, whose Gram matrix is that of
    `Z[:, columns]`. Columns of zeros are left out."""

    matrix: Floats
    columns: Longs


class Spectrum(NamedTuple):
    """The singular values of `Z` above noise, falling, and a singular vector for each."""

    values: Floats
    vectors: Floats


def square_root(design: Design, penalty: float = 0.0) -> Root:
    """Factorise `Z`, under which a ridge `penalty` adds the rows of a multiple of the identity."""
    columns = np.flatnonzero(design.norms)
    if columns.size == 0:
        return Root(np.empty((0, 0)), columns)
    if design.is_wide and not penalty:
        return _drop_noise(design.stored[:, columns], columns, design.noise)
    gram = design.gram[np.ix_(columns, columns)]
    norms = np.sqrt(gram.diagonal() + penalty)
    gram /= np.outer(norms, norms)
    np.fill_diagonal(gram, 1.0)
    factor, order, trusted = _cholesky(gram)
    columns, matrix = columns[order], factor * norms[order]
    if trusted < columns.size:
        _measure_faint_columns(design, penalty, matrix, columns, trusted)
    elif _is_precise(design):
        return Root(matrix, columns)
    return _drop_noise(matrix, columns, design.noise)


def _cholesky(gram: Floats) -> tuple[Floats, Longs, int]:
    """The upper factor of a correlation matrix, its order of columns, and how many to trust."""
    size = len(gram)
    try:
        np.linalg.cholesky(gram - TRUSTED_SHARE * np.eye(size))  # fails on any faint direction
    except np.linalg.LinAlgError:
        factor, order, trusted, _ = dpstrf(gram, tol=TRUSTED_SHARE)
        return np.triu(factor), order - 1, trusted
    return np.linalg.cholesky(gram).T, np.arange(size), size


def invert_triangle(upper: Floats) -> Floats:
    if len(upper) <= 64:
        return np.linalg.inv(upper)
    half, inverse = len(upper) // 2, np.zeros(upper.shape)
    inverse[:half, :half] = first = invert_triangle(upper[:half, :half])
    inverse[half:, half:] = second = invert_triangle(upper[half:, half:])
    inverse[:half, half:] = -first @ upper[:half, half:] @ second
    return inverse


def _is_precise(design: Design) -> bool:
    """Whether the rounding of the data is too small to pass for a trusted direction."""
    return bool((design.noise <= TRUSTED_SHARE * design.norms).all())


def _measure_faint_columns(
    design: Design, penalty: float, matrix: Floats, columns: Longs, trusted: int
) -> None:
    """Redo the last columns of `matrix` by block Gram-Schmidt, twice over, and Householder QR."""
    leading, faint = columns[:trusted], columns[trusted:]
    triangle = matrix[:trusted, :trusted]
    # Z @ mix is what the trusted columns leave unexplained of the faint ones.
    mix = np.zeros((design.n_columns, faint.size))
    mix[faint, np.arange(faint.size)] = 1.0
    mix[leading] = -scipy.linalg.solve_triangular(triangle, matrix[:trusted, trusted:])
    overlap = penalty * mix
    for _, block in design.blocks(faint.size):
        overlap += block.correlate(block.times(mix))
    mix[leading] -= scipy.linalg.cho_solve((triangle, False), overlap[leading])
    corner = np.sqrt(penalty) * mix
    for _, block in design.blocks(faint.size):
        corner = np.linalg.qr(np.vstack([corner, block.times(mix)]), mode="r")
    matrix[:trusted, trusted:] = -triangle @ mix[leading]
    matrix[trusted:, trusted:] = corner


def _drop_noise(matrix: Floats, columns: Longs, noise: Floats) -> Root:
    """Pivoted QR, with each column in units of its own noise, so that the cut-off is 1."""
    triangle, order = scipy.linalg.qr(matrix / noise[columns], mode="r", pivoting=True)
    rank = np.count_nonzero(np.abs(triangle.diagonal()) > 1)
    return Root(triangle[:rank] * noise[columns[order]], columns[order])


def whitener(design: Design, penalty: float) -> tuple[Floats, Floats | None]:
    """Return `W` such that `W @ W.T` inverts the Gram matrix, with `penalty` on its diagonal.

    Short of rank it is the pseudo-inverse for standardised columns, and an orthonormal basis of
    the standardised weights that the data determine comes with it.
    """
    if design.is_wide and not penalty and _is_precise(design):
        standardised = copy.copy(design)
        norms = np.where(design.norms > 0, design.norms, 1.0)
        standardised.stored = design.stored / norms
        if left := left_spectrum(standardised):
            vectors = standardised.Z.correlate(left.vectors / left.values)
            return vectors / left.values / norms[:, None], vectors
    root = square_root(design, penalty)
    rank = len(root.matrix)
    inverse = np.zeros((design.n_columns, rank))
    if rank == 0:
        return inverse, inverse
    if rank == design.n_columns:
        inverse[root.columns] = invert_triangle(root.matrix)
        return inverse, None
    norms = design.norms[root.columns]
    basis = np.zeros_like(inverse)
    basis[root.columns], triangle = scipy.linalg.qr((root.matrix / norms).T, mode="economic")
    inverse[root.columns] = basis[root.columns] @ invert_triangle(triangle).T / norms[:, None]
    return inverse, basis


def compress(design: Design) -> tuple[Floats, Floats]:
    """`Z` and `y` in an orthonormal basis of the columns of `Z`: a row for each independent one."""
    matrix, columns = square_root(design)
    rank = len(matrix)
    Z = np.zeros((rank, design.n_columns))
    Z[:, columns] = matrix
    targets = design.Z.correlate(design.y)[columns[:rank]]
    return Z, targets @ invert_triangle(matrix[:, :rank])


def left_spectrum(design: Design, penalty: float = 0.0) -> Spectrum | None:
    """The quick way for wide data, with left singular vectors; None where it would lose digits."""
    squares, vectors = np.linalg.eigh(design.row_gram())
    # Centring takes away one dimension, and so does each row without weight.
    rank = np.count_nonzero(design.weights) - design.data.fit_intercept
    squares, vectors = squares[::-1][:rank], vectors[:, ::-1][:, :rank]
    if rank and squares[-1] + penalty <= TRUSTED_SHARE / 100 * squares[0]:
        return None
    kept = squares > 16 * EPSILON * squares[:1]
    return Spectrum(np.sqrt(squares[kept]), vectors[:, kept])


def right_spectrum(design: Design, penalty: float = 0.0) -> Spectrum:
    """The spectrum with right singular vectors, for use with ridge penalties from `penalty` up."""
    if design.is_wide and (left := left_spectrum(design, penalty)):
        return Spectrum(left.values, design.Z.correlate(left.vectors / left.values))
    matrix, columns = square_root(design)
    vectors = np.zeros((design.n_columns, len(matrix)))
    vectors[columns], values, _ = np.linalg.svd(matrix.T, full_matrices=False)
    if values.size and values[-1] < TRUSTED_SHARE * values[0]:
        # QR iteration after pivoting keeps small singular values accurate beside huge columns
        # (Drmač 2017); divide and conquer does not.
        matrix, order = scipy.linalg.qr(matrix, mode="r", pivoting=True)
        vectors[columns[order]], values, _ = scipy.linalg.svd(
            matrix.T, full_matrices=False, lapack_driver="gesvd"
        )
    return Spectrum(values, vectors)


def orthogonalise(vectors: Floats, basis: Floats) -> Floats:
    """Take the orthonormal rows of `basis` out of a vector, or each row of a matrix, in place.

    Returns how much of each was taken. The second pass removes what rounding left.
    """
    taken = np.zeros((*vectors.shape[:-1], len(basis)))
    for _ in range(2):
        overlap = vectors @ basis.T
        vectors -= overlap @ basis
        taken += overlap
    return taken
