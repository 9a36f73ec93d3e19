"""Tables of results: every one selects, sorts, prints and exports through this code."""

from fastmine.results.columns import LabelSets, NestedColumn
from fastmine.results.table import Table

__all__ = ["LabelSets", "NestedColumn", "Table"]
