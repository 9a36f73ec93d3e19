"""Places for the boxes of a small graph."""

import numpy as np
from scipy.sparse.csgraph import connected_components, shortest_path

from fastmine._runtime.arrays import Array, Floats

ROUNDS = 300
STARTS = 6
EDGE = 0.3  # the length of an edge between the rims of its boxes, in inches
GAP = 0.1


def layout(edges: Array, sizes: Floats, aspect: float) -> Floats:
    """The centre of each box of (width, height), with connected parts on shelves from the top."""
    lengths = np.zeros((len(sizes), len(sizes)))
    lengths[*edges.T] = EDGE + sizes[edges].mean(axis=2).sum(axis=1) / 2
    part_of = connected_components(lengths, directed=False)[1]
    distances = shortest_path(lengths, directed=False)
    parts = [np.flatnonzero(part_of == part) for part in range(part_of.max() + 1)]
    places, extents = np.empty_like(sizes), []
    for nodes in parts:
        centres = _arranged(distances[np.ix_(nodes, nodes)], sizes[nodes])
        places[nodes] = centres - (centres - sizes[nodes] / 2).min(axis=0)
        extents.append((places[nodes] + sizes[nodes] / 2).max(axis=0) + 3 * GAP)
    for nodes, corner in zip(parts, _shelved(np.array(extents), aspect), strict=True):
        places[nodes] += corner
    return places


def _arranged(distances: Floats, sizes: Floats) -> Floats:
    """Stress majorisation (Gansner, Koren and North 2004), then boxes pushed apart."""
    weights = np.divide(1, distances**2, out=np.zeros_like(distances), where=distances > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    tries = np.random.default_rng(0).normal(size=(STARTS, len(sizes), 2))
    for _ in range(ROUNDS):
        gaps = np.linalg.norm(tries[:, :, None] - tries[:, None], axis=3)
        pull = weights * distances / np.maximum(gaps, 1e-9)
        tries = solve @ (pull.sum(axis=2)[..., None] * tries - pull @ tries)
    places = tries[(weights * (gaps - distances) ** 2).sum(axis=(1, 2)).argmin()]
    places = places @ np.linalg.svd(places, full_matrices=False)[2].T  # the long way lies flat
    for _ in range(ROUNDS):
        apart = places[:, None] - places
        overlap = np.maximum((sizes[:, None] + sizes) / 2 + GAP - abs(apart), 0)
        overlap[np.diag_indices(len(sizes))] = 0
        if overlap.min(axis=2).max() < GAP / 10:
            break
        is_shorter_way = overlap == overlap.min(axis=2, keepdims=True)
        places = places + 0.5 * (np.sign(apart) * overlap * is_shorter_way).sum(axis=1)
    return places


def _shelved(extents: Floats, aspect: float) -> Floats:
    """A corner for each rectangle, at the shelf width that best fills a frame of this aspect."""
    widths = np.linspace(extents[:, 0].max(), extents[:, 0].sum(), 50)
    options = [_on_shelves(extents, width) for width in widths]
    return min(options, key=lambda corners: ((corners + extents).max(axis=0) / (aspect, 1)).max())


def _on_shelves(extents: Floats, width: float) -> Floats:
    shelves: list[list[int]] = []
    for part in np.argsort(-extents[:, 1], kind="stable"):
        fitting = (shelf for shelf in shelves if extents[[*shelf, part], 0].sum() <= width + 1e-9)
        if (shelf := next(fitting, None)) is None:
            shelves.append(shelf := [])
        shelf.append(int(part))
    corners, top = np.empty_like(extents), 0.0
    for shelf in shelves:
        widths, heights = extents[shelf].T
        spare = (width - widths.sum()) / (len(shelf) + 1)
        corners[shelf, 0] = np.cumsum(widths + spare) - widths
        corners[shelf, 1] = top + (heights[0] - heights) / 2
        top += heights[0]
    return corners
