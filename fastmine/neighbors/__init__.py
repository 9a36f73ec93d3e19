"""Exact nearest-neighbour and radius search."""

from fastmine.neighbors.index import NeighborIndex

__all__ = ["NeighborIndex"]
