"""Isotonic regression by its min-max formula, and by a plain stack."""

import numpy as np


def min_max(y, weights):
    """fit[i] is the greatest, over starts up to i, of the least mean to an end from i on."""
    fitted = np.full(len(y), -np.inf)
    for start in range(len(y)):
        means = np.cumsum(y[start:] * weights[start:]) / np.cumsum(weights[start:])
        fitted[start:] = np.maximum(fitted[start:], np.minimum.accumulate(means[::-1])[::-1])
    return fitted


def stack(y, weights):
    blocks = []
    for value, weight in zip(y.tolist(), weights.tolist(), strict=True):
        total, size = value * weight, 1
        while blocks and blocks[-1][0] / blocks[-1][1] > total / weight:
            top = blocks.pop()
            total, weight, size = total + top[0], weight + top[1], size + top[2]
        blocks.append((total, weight, size))
    totals, weights, sizes = map(np.array, zip(*blocks, strict=True))
    return np.repeat(totals / weights, sizes)


def fit_and_predict(x, y, weights, queries):
    points = np.unique(x[weights > 0])
    means = np.array([np.average(y[x == point], weights=weights[x == point]) for point in points])
    totals = np.array([weights[x == point].sum() for point in points])
    return np.interp(queries, points, min_max(means, totals))
