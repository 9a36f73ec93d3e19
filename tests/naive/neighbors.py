"""Neighbour search and the learners on it, by sorting every distance."""

import itertools

import numpy as np


def distances_from(X, query, metric="euclidean"):
    total = np.zeros(len(X))
    for column, value in zip(X.T, query, strict=True):
        total += np.abs(column - value) if metric == "manhattan" else (column - value) ** 2
    order = np.argsort(total, kind="stable")
    return (total if metric == "manhattan" else np.sqrt(total))[order], order


def nearest(X, Q, k, metric="euclidean"):
    ranked = (distances_from(X, query, metric) for query in Q)
    distances, rows = zip(*((d[:k].copy(), r[:k].copy()) for d, r in ranked), strict=True)
    return np.array(distances), np.array(rows)


def within(X, Q, radius, metric="euclidean"):
    ranked = [distances_from(X, query, metric) for query in Q]
    return [d[d <= radius] for d, _ in ranked], [r[d <= radius] for d, r in ranked]


def local_regression(X, y, Q, k, degree):
    predicted = []
    for query, distances, rows in zip(Q, *nearest(X, Q, k), strict=True):
        radius = distances[-1]
        inside = distances < radius
        weights = (1 - (distances[inside] / radius) ** 3) ** 3 if inside.any() else np.ones(k)
        rows = rows[inside] if inside.any() else rows
        points = (np.vstack([X[rows], query]) - X[rows[0]]) / (radius or 1)
        root = np.sqrt(weights)
        design = independent_terms(points, root, degree)
        solution = np.linalg.lstsq(design[:-1] * root[:, None], y[rows] * root, rcond=1e-15)[0]
        predicted.append(design[-1] @ solution)
    return np.array(predicted)


def independent_terms(points, root, degree):
    """Terms that raise the rank without the last point: features greedily, then products."""
    design = np.ones((len(points), 1))

    def unexplained(term):
        weighted, target = design[:-1] * root[:, None], term[:-1] * root
        return np.linalg.norm(target - weighted @ np.linalg.lstsq(weighted, target)[0])

    def extended(term):
        wider = np.column_stack([design, term])
        return wider if np.linalg.matrix_rank(wider[:-1], tol=1e-11) == wider.shape[1] else design

    waiting = list(points.T) if degree else []
    while waiting:
        sizes = np.array([unexplained(feature) for feature in waiting])
        design = extended(waiting.pop(np.argmax(sizes >= sizes.max() * (1 - 1e-6))))
    for a, b in itertools.combinations_with_replacement(points.T if degree == 2 else [], 2):
        design = extended(a * b)
    return design
