"""Linear models straight from their definitions; the small ones in exact fractions."""

import itertools
from fractions import Fraction

import numpy as np

exact = np.vectorize(lambda value: Fraction(float(value)), otypes=[object])


def eliminate(matrix, right):
    """Solve a positive definite system by Gauss-Jordan elimination."""
    rows = np.column_stack([matrix, right])
    for i in range(len(rows)):
        rows[i] = rows[i] / rows[i, i]
        for other in range(len(rows)):
            if other != i:
                rows[other] = rows[other] - rows[other, i] * rows[i]
    return rows[:, -1]


def moments(X, y, weights, fit_intercept):
    X, y, weights = exact(X), exact(y), exact(np.ones(len(y)) if weights is None else weights)
    shares = weights / weights.sum() * int(fit_intercept)
    x_mean, y_mean = shares @ X, shares @ y
    weighted = (X - x_mean).T * weights
    return weighted @ (X - x_mean), weighted @ (y - y_mean), x_mean, y_mean, weights.sum()


def exact_ridge(X, y, alpha=0.0, weights=None, fit_intercept=True):
    gram, targets, x_mean, y_mean, _ = moments(X, y, weights, fit_intercept)
    coef = eliminate(gram + exact(alpha * np.eye(len(gram))), targets)
    return coef.astype(float), float(y_mean - x_mean @ coef)


def exact_lasso(X, y, alpha, weights=None, fit_intercept=True):
    """Try every pattern of signs until one meets the conditions for the optimum."""
    gram, targets, x_mean, y_mean, total = moments(X, y, weights, fit_intercept)
    penalty = Fraction(alpha) * total
    for pattern in sorted(itertools.product([0, 1, -1], repeat=len(gram)), key=np.count_nonzero):
        signs = np.array(pattern, dtype=object)
        on = np.flatnonzero(signs)
        coef = exact(np.zeros(len(gram)))
        coef[on] = eliminate(gram[np.ix_(on, on)], targets[on] - penalty * signs[on])
        if (coef * signs >= 0).all() and (abs(targets - gram @ coef) <= penalty).all():
            return coef.astype(float), float(y_mean - x_mean @ coef)
    raise AssertionError("the lasso always has an optimum")


def lasso_gap(X, y, coef, alpha):
    """The primal objective less the dual one at the rescaled residuals, with no intercept."""
    n, residuals = len(y), y - X @ coef
    dual = residuals * min(1, n * alpha / np.abs(X.T @ residuals).max())
    primal = residuals @ residuals / (2 * n) + alpha * np.abs(coef).sum()
    return primal - (y @ y - (y - dual) @ (y - dual)) / (2 * n)


def descent_path(X, y, alphas, gap):
    coef, residuals, path = np.zeros(X.shape[1]), y.copy(), []
    for alpha in alphas:
        while lasso_gap(X, y, coef, alpha) > gap:
            for j, column in enumerate(X.T):
                residuals += coef[j] * column
                pull = column @ residuals
                coef[j] = np.sign(pull) * max(abs(pull) - len(y) * alpha, 0) / (column @ column)
                residuals -= coef[j] * column
        path.append(coef.copy())
    return np.column_stack(path)


def leave_one_out_error(X, y, alpha, weights, fit_intercept=True):
    errors = []
    for row in range(len(y)):
        others = weights * (np.arange(len(y)) != row)
        coef, intercept = exact_ridge(X, y, alpha, others, fit_intercept)
        errors.append((y[row] - X[row] @ coef - intercept) ** 2)
    return np.average(errors, weights=weights)


def forward_selection(X, y, count):
    def error(columns):
        design = np.column_stack([np.ones(len(y)), X[:, columns]])
        return np.square(y - design @ np.linalg.lstsq(design, y)[0]).sum()

    chosen = []
    for _ in range(count):
        others = [column for column in range(X.shape[1]) if column not in chosen]
        chosen.append(min(others, key=lambda column: error([*chosen, column])))
    return chosen
