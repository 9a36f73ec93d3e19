"""A first look at a table: summaries, distances and clusters."""

from fastmine.explore.clustering import Elbow, cluster, elbow
from fastmine.explore.clusters import MISSING, NOISE, Clusters
from fastmine.explore.correlations import Correlation, correlation
from fastmine.explore.counts import Contingency, Frequencies, contingency, frequencies
from fastmine.explore.distances import distance, pairwise_distances
from fastmine.explore.summary import Description, describe

__all__ = [
    "MISSING",
    "NOISE",
    "Clusters",
    "Contingency",
    "Correlation",
    "Description",
    "Elbow",
    "Frequencies",
    "cluster",
    "contingency",
    "correlation",
    "describe",
    "distance",
    "elbow",
    "frequencies",
    "pairwise_distances",
]
