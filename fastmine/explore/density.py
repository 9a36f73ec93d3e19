"""DBSCAN. Clusters are numbered by their first core row, and the first to reach a row keeps it."""

import threading

import numpy as np
from threadpoolctl import threadpool_limits

from fastmine._kernels.dbscan import CLOSED, Ball, Growth, count_neighbors, grow_clusters
from fastmine._kernels.neighbors.kdtree import LEAF
from fastmine._runtime.arrays import Bools, Floats, Longs
from fastmine._runtime.lanes import WIDTH
from fastmine._runtime.pool import even_ranges, run_tasks, stop_flag, thread_count
from fastmine.explore.clusters import NOISE
from fastmine.explore.spaces import Screened, Space
from fastmine.neighbors import NeighborIndex

TASK_ROWS, TRIAL_ROWS = 4096, 32
# A pair costs a matrix product as much as this many columns cost the tree, plus its own columns at
# this many times the tree's speed.
PRODUCT_COLUMNS, PRODUCT_SPEEDUP = 20, 10


def dbscan_of_points(
    points: Floats, metric: str, eps: float, min_samples: int, n_jobs: int | None
) -> tuple[Longs, Bools]:
    """Return each row's label, and whether it is a core row."""
    index = NeighborIndex(points, metric=metric, n_jobs=n_jobs)
    if metric == "euclidean" and _tree_loses(index, points, eps, min_samples):
        with threadpool_limits(1, user_api="blas"):
            return dbscan_by_blocks(Screened(points, eps, n_jobs), eps, min_samples)
    return _dbscan_in_tree(index, eps, min_samples)


def _tree_loses(index: NeighborIndex, points: Floats, eps: float, min_samples: int) -> bool:
    """Whether the tree would measure so many rows, in so many columns, that products are faster."""
    n, n_columns = points.shape
    if n_columns <= PRODUCT_COLUMNS:
        return False
    tree, trial = index.tree, points[:: -(-n // TRIAL_ROWS)]
    leaves = np.flatnonzero(tree.nodes.left == LEAF)
    lower, upper, sizes = (
        tree.lower[leaves],
        tree.upper[leaves],
        (tree.nodes.end - tree.nodes.start)[leaves],
    )
    gaps = [np.square(row.clip(lower, upper) - row).sum(axis=1) for row in trial * index.scale]
    in_reach = (np.array(gaps) <= index.reduced_radius(eps)) @ sizes / n
    measured = in_reach * np.minimum(min(min_samples, n) / index.count_radius(trial, eps), 1)
    return bool(measured.mean() * n_columns > PRODUCT_COLUMNS + n_columns / PRODUCT_SPEEDUP)


def _dbscan_in_tree(index: NeighborIndex, eps: float, min_samples: int) -> tuple[Longs, Bools]:
    tree, bound, n = index.tree, index.reduced_radius(eps), len(index)
    n_nodes, stop = tree.nodes.left.size, stop_flag()

    def ball() -> Ball:
        stack = np.empty(n_nodes + 1, np.int64)
        return Ball(bound, index.metric == "manhattan", np.empty(len(tree.columns)), stack)

    counts, enough = np.empty(n, np.int64), min(min_samples, n + 1)
    run_tasks(
        lambda ends: count_neighbors(tree, ball(), *ends, enough, counts, stop),
        even_ranges(n, -(-n // TASK_ROWS)),
        thread_count(index.n_jobs),
        stop=stop,
        title="neighbours",
    )
    reach = np.full(n + WIDTH, CLOSED)
    reach[:n][counts >= min(enough, 2)] = bound  # nothing can reach a row that is alone
    spent, frontier = np.zeros(n_nodes, bool), np.empty(n, np.int64)
    growth = Growth(counts >= enough, np.full(n, NOISE, np.int64), reach, spent, frontier)
    positions = np.empty(n, np.int64)
    positions[tree.rows] = np.arange(n)
    core = growth.core[positions]
    run_tasks(
        lambda seeds: grow_clusters(tree, ball(), growth, seeds, stop),
        [positions[core]],
        1,
        stop=stop,
    )
    return growth.labels[positions], core


def dbscan_by_blocks(space: Space, eps: float, min_samples: int) -> tuple[Longs, Bools]:
    """The same for any distance, in linear memory, measuring each pair about twice."""
    counts = _neighbor_counts(space, eps)
    core, labels = counts >= min_samples, np.full(space.size, NOISE, np.int64)
    unclaimed, label = counts > 1, 0
    for seed in np.flatnonzero(core):
        if labels[seed] == NOISE:
            labels[seed], unclaimed[seed] = label, False
            frontier = np.array([seed] if counts[seed] > 1 else [], np.int64)
            while frontier.size and unclaimed.any():
                reached = _reached(space, frontier, np.flatnonzero(unclaimed), eps)
                labels[reached], unclaimed[reached] = label, False
                frontier = reached[core[reached]]
            label += 1
    return labels, core


def _neighbor_counts(space: Space, eps: float) -> Longs:
    counts, lock = np.zeros(space.size, np.int64), threading.Lock()

    def tally(part: slice, block: Floats) -> None:
        close = block <= eps
        across, down = close.sum(axis=1), close[:, len(close) :].sum(axis=0)
        with lock:
            counts[part] += across
            counts[part.stop :] += down

    space.blocks(np.arange(space.size), None, tally)
    return counts


def _reached(space: Space, frontier: Longs, candidates: Longs, eps: float) -> Longs:
    found = np.zeros(candidates.size, bool)

    def mark(part: slice, block: Floats) -> None:
        found[np.flatnonzero((block <= eps).any(axis=0))] = True

    space.blocks(frontier, candidates, mark)
    return candidates[found]
