"""Distances and DBSCAN straight from their definitions."""

import math


def dtw(a, b, band=None):
    n, m = len(a), len(b)
    table = {(-1, -1): 0.0}
    for i in range(n):
        for j in range(m):
            if band is None or -band - max(n - m, 0) <= j - i <= band + max(m - n, 0):
                steps = [(i - 1, j), (i, j - 1), (i - 1, j - 1)]
                before = min(table.get(step, math.inf) for step in steps)
                table[i, j] = (a[i] - b[j]) * (a[i] - b[j]) + before
    return math.sqrt(table[n - 1, m - 1])


def edit(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        above, row = row, [i]
        for j, y in enumerate(b, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (x != y)))
    return row[-1]


def hamming(a, b):
    return sum(x != y for x, y in zip(a, b, strict=True))


def manhattan(a, b):
    return sum(abs(x - y) for x, y in zip(a, b, strict=True))


def euclidean(a, b):
    return math.sqrt(sum((x - y) * (x - y) for x, y in zip(a, b, strict=True)))


def dbscan(rows, measure, eps, min_samples):
    """Each row's label (-1 is noise), and whether it is a core row."""
    near = [[j for j, b in enumerate(rows) if measure(a, b) <= eps] for a in rows]
    core = [len(found) >= min_samples for found in near]
    labels, label = [-1] * len(rows), 0
    for seed in range(len(rows)):
        if core[seed] and labels[seed] == -1:
            queue = [seed]
            for row in queue:
                if labels[row] == -1:
                    labels[row] = label
                    queue += near[row] if core[row] else []
            label += 1
    return labels, core
