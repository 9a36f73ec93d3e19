"""Pictures. Each function takes an optional matplotlib `ax` and returns the axes it drew on."""

from fastmine.plot.frequencies import item_frequencies, itemset_frequencies, pattern_counts
from fastmine.plot.graph import rule_graph
from fastmine.plot.linear import coefficient_path
from fastmine.plot.rules import rule_matrix, rule_scatter
from fastmine.plot.simpson import simpson_groups

__all__ = [
    "coefficient_path",
    "item_frequencies",
    "itemset_frequencies",
    "pattern_counts",
    "rule_graph",
    "rule_matrix",
    "rule_scatter",
    "simpson_groups",
]
