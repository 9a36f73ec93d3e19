"""Pearson's and Spearman's correlation, on the rows that each pair of columns has."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmine._estimator import check_choice
from fastmine._runtime.arrays import Floats, Longs
from fastmine.explore.memory import check_memory
from fastmine.explore.scaling import unit_factor
from fastmine.explore.variables import (
    ORDINAL,
    QUANTITATIVE,
    Scale,
    Variable,
    as_variables,
    distinct_names,
    objects,
    paired,
)
from fastmine.results import Table

FITTING_SCALES = {"pearson": (QUANTITATIVE,), "spearman": (QUANTITATIVE, ORDINAL)}


class Correlation(Table):
    """`matrix[i, j]` is the coefficient of `names[i]` and `names[j]`, from `counts[i, j]` rows."""

    def __init__(self, names: list[str], matrix: Floats, counts: Longs, title: str) -> None:
        headings = [*distinct_names([*names, "column"])[-1:], *names]
        super().__init__(dict(zip(headings, [objects(names), *matrix], strict=True)), title=title)
        self.names, self.matrix, self.counts = names, matrix, counts


def correlation(
    X: Any, y: Any = None, *, method: str = "pearson", scales: Mapping[Any, Scale] | None = None
) -> Any:
    """The `Correlation` table of the columns of `X`, or one number for two columns `X` and `y`.

    "pearson" takes the quantitative columns and "spearman" the ordinal ones too. Each pair uses
    the rows that have both values, and gets NaN if either column is constant there.
    """
    fitting = FITTING_SCALES[check_choice("method", method, tuple(FITTING_SCALES))]
    if y is not None and scales:
        raise ValueError("scales applies to a table: give both columns as one")
    given = as_variables(X, scales) if y is None else paired(X, y, ("X", "y"))
    variables = [variable for variable in given if variable.scale in fitting]
    unfit = ", ".join(variable.name for variable in given if variable.scale not in fitting)
    if not variables or (unfit and y is not None):
        raise ValueError(f"{method} needs {' or '.join(fitting)} columns, unlike {unfit}")
    matrix, counts = _coefficients(variables, ranked=method == "spearman")
    if y is not None:
        return float(matrix[0, 1])
    title = f"{method.title()} correlation" + (f"; left out: {unfit}" if unfit else "")
    return Correlation([variable.name for variable in variables], matrix, counts, title)


def _coefficients(variables: list[Variable], ranked: bool) -> tuple[Floats, Longs]:
    """Matrix products give every pair; those that they cannot give exactly are redone alone."""
    size = len(variables)
    check_memory(64 * size**2, f"correlating {size:,} columns", "choose fewer columns")
    for variable in variables:
        if not ranked and np.isinf(variable.levels).any():
            raise ValueError(f"{variable.name} contains infinity: replace it, or use spearman")
    cells = [variable.codes if ranked else variable.numbers() for variable in variables]
    present = np.array([variable.codes >= 0 for variable in variables])
    directions, weights = np.zeros(present.shape), present.astype(np.float64)
    for direction, values, rows in zip(directions, cells, present, strict=True):
        direction[rows] = _direction(values[rows], ranked)
    counts, sums, squares = weights @ weights.T, directions @ weights.T, directions**2 @ weights.T
    with np.errstate(invalid="ignore", divide="ignore"):
        spreads = squares - sums**2 / counts
        matrix = (directions @ directions.T - sums * sums.T / counts) / np.sqrt(spreads * spreads.T)
    # Ranks change with the rows; sums lose digits if the shared rows lie far from the mean.
    inexact = counts < counts.diagonal() if ranked else spreads <= squares / 100
    for i, j in np.argwhere(np.triu(inexact | inexact.T)):
        rows = present[i] & present[j]
        pair = _direction(cells[i][rows], ranked) @ _direction(cells[j][rows], ranked)
        matrix[i, j] = matrix[j, i] = pair
    np.fill_diagonal(matrix, matrix.diagonal().round())
    return matrix.clip(-1, 1), counts.astype(np.int64)


def _direction(values: Floats, ranked: bool) -> Floats:
    """The values, or the mid-ranks of these codes, centred and of length 1."""
    if values.size == 0 or values.min() == values.max():
        return np.full(max(values.size, 1), np.nan)
    if ranked:
        ties = np.bincount(values)
        values = (ties.cumsum() - ties / 2)[values]
    centred = values * unit_factor(values)
    centred -= centred[0]  # exact for values far from 0, which their mean is not
    centred -= centred.mean()
    return centred / np.linalg.norm(centred)
