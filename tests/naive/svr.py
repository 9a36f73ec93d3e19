"""Support vector regression on the whole kernel matrix, by first-order pair steps."""

import numpy as np


def kernel_matrix(A, B, gamma=None):
    """Linear when `gamma` is None."""
    if gamma is None:
        return A @ B.T
    return np.exp(-gamma * np.square(A[:, None] - B).sum(axis=2))


def fit(K, y, limits, epsilon, tol):
    """Return the coefficients and intercept, from the usual dual with two variables a row."""
    signs, rows = np.repeat([1.0, -1.0], len(y)), np.tile(np.arange(len(y)), 2)
    alpha, limits = np.zeros(signs.size), limits[rows]
    score = y[rows] - signs * epsilon
    while True:
        can_rise = np.where(signs > 0, limits - alpha, alpha)
        can_fall = np.where(signs > 0, alpha, limits - alpha)
        i = np.where(can_rise > 1e-12, score, -np.inf).argmax()
        j = np.where(can_fall > 1e-12, score, np.inf).argmin()
        if score[i] - score[j] < tol:
            return np.bincount(rows, signs * alpha), (score[i] + score[j]) / 2
        change = K[rows[i]] - K[rows[j]]
        curvature = max(change[rows[i]] - change[rows[j]], 1e-12)
        step = min((score[i] - score[j]) / curvature, can_rise[i], can_fall[j])
        alpha[i] += signs[i] * step
        alpha[j] -= signs[j] * step
        score -= step * change[rows]
